//! Responses and their bodies.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use hyper::body::{Frame, SizeHint};
use hyper::header::{self, AsHeaderName, HeaderMap, HeaderValue};
use hyper::{Response, StatusCode};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::LARGE;
use crate::server::Account;

pub struct Body(Source);

enum Source {
    Whole(Bytes),
    Channel(UnboundedReceiver<Bytes>),
}

/// Feeds a [`Body`], which ends when the last clone is dropped.
#[derive(Clone)]
pub struct Sender {
    chunks: UnboundedSender<Bytes>,
    account: Arc<Account>,
}

/// The peer has gone, or takes nothing.
#[derive(Debug)]
pub struct Gone;

/// Why a request goes no further.
#[derive(Clone, Debug)]
pub struct Denied {
    pub status: StatusCode,
    pub code: &'static str,
    pub message: String,
}

impl Body {
    pub(crate) fn channel(account: Arc<Account>) -> (Sender, Body) {
        let (chunks, receiver) = mpsc::unbounded_channel();
        (Sender { chunks, account }, Body(Source::Channel(receiver)))
    }

    /// A large one is charged to the account until it is written. A channel's chunks are charged as they are sent.
    pub(crate) fn charged_to(self, account: &Arc<Account>) -> Body {
        match self.0 {
            Source::Whole(bytes) if bytes.len() >= LARGE => Body::from(account.hold(bytes)),
            Source::Whole(_) | Source::Channel(_) => self,
        }
    }
}

impl Default for Body {
    fn default() -> Body {
        Body::from(Bytes::new())
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Body {
        Body(Source::Whole(bytes.into()))
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let chunk = match &mut self.0 {
            Source::Whole(bytes) => Poll::Ready(Some(std::mem::take(bytes)).filter(|it| !it.is_empty())),
            Source::Channel(chunks) => chunks.poll_recv(context),
        };
        chunk.map(|chunk| chunk.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.0, Source::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Source::Whole(bytes) => SizeHint::with_exact(bytes.len() as u64),
            Source::Channel(_) => SizeHint::default(),
        }
    }
}

impl Sender {
    /// It never waits. What the peer has not taken counts against the server's backlog.
    pub fn send(&self, chunk: impl Into<Bytes>) -> Result<(), Gone> {
        if self.is_closed() {
            return Err(Gone);
        }
        self.chunks.send(self.account.hold(chunk.into())).map_err(|_| Gone)
    }

    pub fn is_closed(&self) -> bool {
        self.chunks.is_closed() || self.account.is_evicted()
    }

    pub async fn closed(&self) {
        self.chunks.closed().await;
    }
}

impl Denied {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Denied {
        Denied { status, code, message: message.into() }
    }

    pub(crate) fn unauthorized(message: &str) -> Denied {
        Denied::new(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", message)
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::json!({"error": {"code": self.code, "message": self.message}}).to_string()
    }

    pub fn response(&self) -> Response<Body> {
        let mut response = json(self.status, self.to_json());
        // The server reads it to choose a challenge.
        response.extensions_mut().insert(self.clone());
        response
    }
}

pub fn json(status: StatusCode, body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Two such headers could be read one way by a proxy and another way here, so they count as none.
pub fn one_header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
