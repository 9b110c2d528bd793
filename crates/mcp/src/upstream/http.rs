//! A client's side of Streamable HTTP.

use std::io;

use aontu_net::Bytes;
use aontu_net::hyper::body::Incoming;
use aontu_net::hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use aontu_net::hyper::{HeaderMap, Method, Request, Response, Uri};
use http_body_util::BodyExt;

use crate::wire::events::{self, Events, TooLong};
use crate::wire::headers::{JSON, has_media_type};
use crate::wire::lines::MAX_LINE;

pub struct Remote {
    url: Uri,
    /// Those of its entry. Nothing of a caller's request is among them.
    headers: HeaderMap,
}

/// The messages in the body of a response.
pub struct Messages {
    body: Option<Incoming>,
    is_stream: bool,
    piece: Bytes,
    pub events: Events,
}

impl Remote {
    pub fn new(url: Uri, mut headers: HeaderMap) -> Remote {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        Remote { url, headers }
    }

    pub async fn send(
        &self,
        method: Method,
        mut headers: HeaderMap,
        body: Bytes,
    ) -> io::Result<Response<Incoming>> {
        for (name, value) in &self.headers {
            headers.insert(name, value.clone());
        }
        let mut request = Request::new(body);
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, self.url.clone(), headers);
        aontu_net::client::send(request).await
    }
}

impl Messages {
    pub fn of(response: Response<Incoming>) -> Messages {
        let is_stream = has_media_type(response.headers().get(CONTENT_TYPE), events::MEDIA_TYPE);
        let is_json = has_media_type(response.headers().get(CONTENT_TYPE), JSON);
        let body = (is_stream || is_json).then(|| response.into_body());
        Messages { body, is_stream, piece: Bytes::new(), events: Events::default() }
    }

    /// Goes on with the response to a request that had `Last-Event-ID`.
    pub fn resume(&mut self, response: Response<Incoming>) {
        self.events.break_off();
        *self = Messages { events: std::mem::take(&mut self.events), ..Messages::of(response) };
    }

    /// An error page holds none.
    pub fn may_hold_any(&self) -> bool {
        self.body.is_some()
    }

    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// `None` at the end of the body, and where a stream's connection is lost.
    pub async fn next(&mut self) -> io::Result<Option<Bytes>> {
        if !self.is_stream {
            let Some(body) = self.body.take() else { return Ok(None) };
            return Ok(Some(aontu_net::client::read(body, MAX_LINE).await?).filter(|json| !json.is_empty()));
        }
        loop {
            let mut rest = &self.piece[..];
            let message = self.events.next(&mut rest).map_err(|TooLong| {
                io::Error::other(format!("a message is longer than the limit of {} MiB", MAX_LINE >> 20))
            })?;
            self.piece = self.piece.slice(self.piece.len() - rest.len()..);
            if let Some(message) = message {
                return Ok(Some(message.into()));
            }
            let Some(body) = &mut self.body else { return Ok(None) };
            match body.frame().await {
                Some(Ok(frame)) => self.piece = frame.into_data().unwrap_or_default(),
                Some(Err(_)) | None => self.body = None,
            }
        }
    }
}
