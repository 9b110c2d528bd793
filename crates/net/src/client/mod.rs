//! HTTP/1.1 to other servers.
//!
//! A request is written, and its response read, by the task that makes it. hyper's client has a task and two channels
//! for each connection, and a map of headers each way, which together cost a gateway's call about a third more.

mod pool;
mod response;

use std::io::{self, ErrorKind};
use std::sync::Arc;

use hyper::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use hyper::{HeaderMap, Method, Uri};
use pool::Origin;
pub use response::Response;
use tokio::io::AsyncWriteExt;

use crate::LARGE;

/// A URL, and the headers that every request to it has.
pub struct Target {
    origin: Arc<Origin>,
    /// What follows the method.
    head: Vec<u8>,
}

/// Those of one request.
#[derive(Clone, Default)]
pub struct Headers(Vec<u8>);

impl Headers {
    /// `name` is a token. A value that could end its line is left out.
    pub fn add(&mut self, name: &str, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        if value.iter().all(|byte| *byte == b'\t' || !byte.is_ascii_control()) {
            self.0.reserve(128);
            for part in [name.as_bytes(), b": ", value, b"\r\n"] {
                self.0.extend_from_slice(part);
            }
        }
    }
}

impl Target {
    pub fn new(url: &str, fixed: &HeaderMap) -> io::Result<Target> {
        let unsound = || io::Error::other("a URL must start with http:// or https://, and hold no password");
        let url: Uri = url.parse().map_err(|_| unsound())?;
        let authority = url.authority().filter(|it| !it.as_str().contains('@')).ok_or_else(unsound)?;
        let (is_secure, usual_port) = match url.scheme_str() {
            Some("http") => (false, 80),
            Some("https") => (true, 443),
            _ => return Err(unsound()),
        };
        let mut headers = Headers::default();
        if !fixed.contains_key(HOST) {
            headers.add("host", authority.as_str());
        }
        for (name, value) in
            fixed.iter().filter(|(name, _)| ![CONTENT_LENGTH, TRANSFER_ENCODING].contains(name))
        {
            headers.add(name.as_str(), value);
        }
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let port = authority.port_u16().unwrap_or(usual_port);
        Ok(Target {
            origin: Arc::new(Origin { host: authority.host().into(), port, is_secure }),
            head: [format!(" {}{query} HTTP/1.1\r\n", url.path()).into_bytes(), headers.0].concat(),
        })
    }

    /// It is sent once, no redirect is followed, and only connecting has a time limit. An error of the kind
    /// `NotConnected` means that nothing was sent.
    pub async fn send(&self, method: Method, headers: &Headers, body: &[u8]) -> io::Result<Response> {
        let mut connection = match pool::take(&self.origin) {
            Some(kept) => kept,
            None => Box::pin(pool::dial(&self.origin))
                .await
                .map_err(|error| io::Error::new(ErrorKind::NotConnected, error))?,
        };
        let (joined, apart) = if body.len() < LARGE { (body, &[][..]) } else { (&[][..], body) };
        let length = if method == Method::POST {
            format!("content-length: {}\r\n", body.len())
        } else {
            String::new()
        };
        let request =
            [method.as_str().as_bytes(), &self.head, &headers.0, length.as_bytes(), b"\r\n", joined].concat();
        let wire = &mut connection.wire;
        let written = async {
            wire.write_all(&request).await?;
            wire.write_all(apart).await?;
            wire.flush().await
        };
        match written.await {
            Ok(()) => Response::read(connection).await,
            // A server that refuses a long body may say why before it hangs up.
            Err(error) => Box::pin(Response::read(connection)).await.map_err(|_| io::Error::other(error)),
        }
    }
}
