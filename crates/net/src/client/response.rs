//! A response, framed as RFC 9112, section 6.3, says.

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;

use bytes::{Buf, Bytes};
use httparse::Status;
use hyper::StatusCode;
use tokio::io::AsyncReadExt;

use super::pool::{self, Connection};

const MOST_HEADERS: usize = 128;
/// Also of a chunk's size, and of a trailer.
const LONGEST_HEAD: usize = 64 << 10;
const LEAST_READ: usize = 2 << 10;
const MOST_READ: usize = 64 << 10;

/// Dropping it before the end of its body closes the connection.
pub struct Response {
    pub status: StatusCode,
    head: Bytes,
    /// `None` once the body has ended.
    connection: Option<Connection>,
    rest: Rest,
    is_reusable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rest {
    Length(u64),
    UntilClosed,
    ChunkSize,
    Chunk(u64),
    ChunkEnd,
    Trailers,
}

fn malformed(what: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, format!("the response has a malformed {what}"))
}

impl Connection {
    /// Whether more came.
    async fn fill(&mut self, expected: u64) -> io::Result<bool> {
        self.buffer.reserve(usize::try_from(expected).unwrap_or(MOST_READ).clamp(LEAST_READ, MOST_READ));
        // No error may say now that nothing was sent.
        Ok(self.wire.read_buf(&mut self.buffer).await.map_err(io::Error::other)? > 0)
    }

    async fn require_more(&mut self, expected: u64) -> io::Result<()> {
        if self.buffer.len() > LONGEST_HEAD {
            return Err(malformed("line"));
        }
        if self.fill(expected).await? {
            return Ok(());
        }
        Err(io::Error::new(ErrorKind::UnexpectedEof, "the connection closed before the response ended"))
    }
}

/// The head's length, the status, how the body ends, and whether the connection outlasts it.
fn parse_head(bytes: &[u8]) -> io::Result<Option<(usize, StatusCode, Rest, bool)>> {
    let (mut head, mut headers) =
        (httparse::Response::new(&mut []), [const { MaybeUninit::uninit() }; MOST_HEADERS]);
    let parsed =
        httparse::ParserConfig::default().parse_response_with_uninit_headers(&mut head, bytes, &mut headers);
    let Status::Complete(length) = parsed.map_err(|_| malformed("head"))? else { return Ok(None) };
    let status = StatusCode::from_u16(head.code.unwrap_or_default()).map_err(|_| malformed("status"))?;
    let (mut stated, mut is_chunked, mut is_reusable) = (None, false, head.version == Some(1));
    for header in &*head.headers {
        let (is, value) = (|name: &str| header.name.eq_ignore_ascii_case(name), header.value.trim_ascii());
        if is("content-length") {
            let digits = str::from_utf8(value).ok().filter(|_| value.iter().all(u8::is_ascii_digit));
            let length = digits.and_then(|digits| digits.parse().ok());
            stated = Some(
                length
                    .filter(|new| stated.is_none_or(|old| old == *new))
                    .ok_or_else(|| malformed("length"))?,
            );
        } else if is("transfer-encoding") {
            // No other coding was asked for.
            if !value.eq_ignore_ascii_case(b"chunked") {
                return Err(malformed("coding"));
            }
            is_chunked = true;
        } else if is("connection") {
            is_reusable &=
                !value.split(|byte| *byte == b',').any(|one| one.trim_ascii().eq_ignore_ascii_case(b"close"));
        }
    }
    Ok(Some(match stated {
        _ if matches!(status.as_u16(), 204 | 304) => (length, status, Rest::Length(0), is_reusable),
        _ if is_chunked => (length, status, Rest::ChunkSize, is_reusable && stated.is_none()),
        Some(stated) => (length, status, Rest::Length(stated), is_reusable),
        None => (length, status, Rest::UntilClosed, false),
    }))
}

impl Response {
    pub(super) async fn read(mut connection: Connection) -> io::Result<Response> {
        loop {
            let parsed = if connection.buffer.is_empty() { None } else { parse_head(&connection.buffer)? };
            match parsed {
                None => connection.require_more(0).await?,
                Some((length, status, ..)) if status.is_informational() => connection.buffer.advance(length),
                Some((length, status, rest, is_reusable)) => {
                    let head = connection.buffer.split_to(length).freeze();
                    let mut response =
                        Response { status, head, connection: Some(connection), rest, is_reusable };
                    response.release_if_ended();
                    return Ok(response);
                }
            }
        }
    }

    /// The first of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.split(|byte| *byte == b'\n').find_map(|line| {
            let (_, rest) = line
                .split_at_checked(name.len())
                .filter(|(own, _)| own.eq_ignore_ascii_case(name.as_bytes()))?;
            str::from_utf8(rest.strip_prefix(b":")?.trim_ascii()).ok()
        })
    }

    /// The next piece of the body, as soon as it has come.
    pub async fn piece(&mut self) -> io::Result<Option<Bytes>> {
        while let Some(connection) = &mut self.connection {
            let buffer = &mut connection.buffer;
            match self.rest {
                Rest::Length(left) | Rest::Chunk(left) if buffer.is_empty() => {
                    connection.require_more(left).await?
                }
                Rest::Length(left) | Rest::Chunk(left) => {
                    let piece =
                        buffer.split_to(usize::try_from(left).unwrap_or(usize::MAX).min(buffer.len()));
                    self.rest = match (self.rest, left - piece.len() as u64) {
                        (Rest::Length(_), left) => Rest::Length(left),
                        (_, 0) => Rest::ChunkEnd,
                        (_, left) => Rest::Chunk(left),
                    };
                    self.release_if_ended();
                    return Ok(Some(piece.freeze()));
                }
                Rest::UntilClosed if !buffer.is_empty() => return Ok(Some(buffer.split().freeze())),
                Rest::UntilClosed => {
                    if !connection.fill(4 * LEAST_READ as u64).await? {
                        self.connection = None;
                    }
                }
                Rest::ChunkSize => {
                    match httparse::parse_chunk_size(buffer).map_err(|_| malformed("chunk"))? {
                        Status::Complete((length, size)) => {
                            buffer.advance(length);
                            self.rest = if size == 0 { Rest::Trailers } else { Rest::Chunk(size) };
                        }
                        Status::Partial => connection.require_more(0).await?,
                    }
                }
                Rest::ChunkEnd | Rest::Trailers => match buffer.iter().position(|byte| *byte == b'\n') {
                    Some(end) => {
                        self.rest = match (self.rest, buffer.split_to(end + 1).trim_ascii().is_empty()) {
                            (Rest::ChunkEnd, true) => Rest::ChunkSize,
                            (Rest::ChunkEnd, false) => return Err(malformed("chunk")),
                            (_, true) => Rest::Length(0),
                            (_, false) => Rest::Trailers,
                        };
                        self.release_if_ended();
                    }
                    None => connection.require_more(0).await?,
                },
            }
        }
        Ok(None)
    }

    pub async fn body(&mut self, limit: usize) -> io::Result<Bytes> {
        let mut body = Vec::new();
        while let Some(piece) = self.piece().await? {
            if body.len() + piece.len() > limit {
                return Err(io::Error::other(format!(
                    "the response is longer than the limit of {limit} bytes"
                )));
            }
            body.extend_from_slice(&piece);
        }
        Ok(body.into())
    }

    pub fn has_ended(&self) -> bool {
        self.connection.is_none()
    }

    fn release_if_ended(&mut self) {
        if self.rest == Rest::Length(0)
            && let Some(connection) =
                self.connection.take().filter(|it| self.is_reusable && it.buffer.is_empty())
        {
            pool::keep(connection);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};

    use hyper::{HeaderMap, Method};

    use crate::client::{Headers, Target};

    /// What two requests get from a server that answers each so, a byte at a time, and how many connections they took.
    fn twice(response: &'static str) -> ([Option<String>; 2], usize) {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let target =
            Target::new(&format!("http://{}", listener.local_addr().unwrap()), &HeaderMap::new()).unwrap();
        let (count, counted) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take(2) {
                count.send(()).unwrap();
                stream.set_nodelay(true).unwrap();
                let lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
                for _ in lines.filter(String::is_empty).take(if response.ends_with('$') { 1 } else { 2 }) {
                    for byte in response.trim_end_matches('$').bytes() {
                        let _ = stream.write_all(&[byte]);
                        std::thread::sleep(std::time::Duration::from_micros(50));
                    }
                }
            }
        });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let get = async || {
            let body = target.send(Method::GET, &Headers::default(), b"").await.ok()?.body(5).await.ok()?;
            String::from_utf8(body.into()).ok()
        };
        ([runtime.block_on(get()), runtime.block_on(get())], counted.try_iter().count())
    }

    /// A `$` closes the connection.
    #[test]
    fn each_framing_is_read_and_a_connection_serves_again_only_if_it_may() {
        for (response, body, connections) in [
            ("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello", Some("hello"), 1),
            ("HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 204 None\r\n\r\n", Some(""), 1),
            (
                "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\nA: b\r\n\r\n",
                Some("hello"),
                1,
            ),
            ("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhe", Some("he"), 2),
            ("HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nhe", Some("he"), 2),
            ("HTTP/1.1 200 OK\r\n\r\nhello$", Some("hello"), 2),
            ("HTTP/1.1 200 OK\r\n\r\nhello!$", None, 2),
            ("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhe$", None, 2),
            ("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nhe", None, 2),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n$", None, 2),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nhe\r\n0\r\n\r\n", None, 2),
        ] {
            let body = body.map(String::from);
            assert_eq!(twice(response), ([body.clone(), body], connections), "{response}");
        }
    }
}
