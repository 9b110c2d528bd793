//! Server-sent events.

use std::time::Duration;

use super::lines::MAX_LINE;
use super::text::push_one_line;

pub const MEDIA_TYPE: &str = "text/event-stream";
pub const COMMENT: &str = ":\n\n";

pub fn event(message: &str) -> Vec<u8> {
    let mut event = Vec::with_capacity(message.len() + 32);
    event.extend_from_slice(b"event: message\ndata: ");
    push_one_line(&mut event, message);
    event.extend_from_slice(b"\n\n");
    event
}

/// Reads a stream that comes in pieces.
#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    is_foreign: bool,
    /// A line feed that follows a carriage return ends no second line.
    follows_return: bool,
    id: Option<String>,
    /// Where the stream can be resumed, and how long the server wants a client to wait first.
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

pub struct TooLong;

impl Events {
    /// Takes bytes off the front of `piece`, up to the end of the next event that holds a message.
    pub fn next(&mut self, piece: &mut &[u8]) -> Result<Option<Vec<u8>>, TooLong> {
        while let Some((&first, rest)) = piece.split_first() {
            if std::mem::take(&mut self.follows_return) && first == b'\n' {
                *piece = rest;
                continue;
            }
            let (text, rest) = piece.split_at(memchr::memchr2(b'\n', b'\r', piece).unwrap_or(piece.len()));
            if self.held() + text.len() > MAX_LINE + "data: ".len() {
                return Err(TooLong);
            }
            self.line.extend_from_slice(text);
            *piece = rest;
            if let Some(end) = piece.split_off_first() {
                self.follows_return = *end == b'\r';
                if let Some(message) = self.end_line() {
                    return Ok(Some(message));
                }
            }
        }
        Ok(None)
    }

    /// The length of the event that is being read.
    pub fn held(&self) -> usize {
        self.line.len() + self.data.len()
    }

    /// Forgets an event that its connection did not finish.
    pub fn break_off(&mut self) {
        *self = Events { last_id: self.last_id.take(), retry: self.retry, ..Events::default() };
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        if self.line.is_empty() {
            self.last_id = self.id.take().or(self.last_id.take());
            let (data, is_foreign) = (std::mem::take(&mut self.data), std::mem::take(&mut self.is_foreign));
            return (!is_foreign && !data.trim_ascii().is_empty()).then_some(data);
        }
        let (field, value) = self.line.split_at(memchr::memchr(b':', &self.line).unwrap_or(self.line.len()));
        let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or_default();
        match field.strip_prefix("\u{feff}".as_bytes()).unwrap_or(field) {
            // A long message is one line, which is not copied again.
            b"data" if self.data.is_empty() => {
                self.line.drain(..self.line.len() - value.len());
                std::mem::swap(&mut self.data, &mut self.line);
            }
            b"data" => self.data.extend([b'\n'].iter().chain(value)),
            b"event" => self.is_foreign = !matches!(value, b"message" | b""),
            b"id" => self.id = String::from_utf8(value.into()).ok(),
            b"retry" => {
                let milliseconds = str::from_utf8(value).ok().and_then(|digits| digits.parse().ok());
                self.retry = milliseconds.map(Duration::from_millis).or(self.retry);
            }
            _ => {}
        }
        self.line.clear();
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_reads_the_same_wherever_it_is_cut() {
        let stream =
            b": hello\r\nid: 1\r\nretry: 5\r\ndata:\r\n\r\nevent: other\ndata: 0\n\ndata: [1,\rdata:2]\r\r\
                       event: message\nid: 2\ndata: 3\n\nid: 3\ndata: 4";
        for size in 1..stream.len() {
            let (mut events, mut messages) = (Events::default(), Vec::new());
            for mut piece in stream.chunks(size) {
                while let Ok(Some(message)) = events.next(&mut piece) {
                    messages.push(String::from_utf8(message).unwrap());
                }
            }
            assert_eq!(messages, ["[1,\n2]", "3"]);
            assert_eq!(
                (events.last_id.as_deref(), events.retry),
                (Some("2"), Some(Duration::from_millis(5)))
            );
        }
    }
}
