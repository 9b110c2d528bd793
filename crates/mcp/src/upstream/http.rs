//! A client's side of Streamable HTTP.

use std::io;
use std::sync::Arc;

use aontu_net::Bytes;
use aontu_net::client::{Headers, Response, Target};
use aontu_net::hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue, USER_AGENT};
use aontu_net::hyper::{HeaderMap, Method, StatusCode};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::wire::events::{self, Events, TooLong};
use crate::wire::headers::{JSON, METHOD, NAME, SESSION, VERSION, has_media_type};
use crate::wire::lines::MAX_LINE;

/// Only so many of a server's messages that are longer than this are read at once. The rest wait in their sockets.
const LONG: usize = 512 << 10;
const MOST_LONG: usize = 4;

pub struct Remote {
    /// With the headers of its entry. Nothing of a caller's request is among them.
    target: Target,
    long_turns: Arc<Semaphore>,
}

/// The messages in the body of a response.
pub struct Messages {
    pub response: Response,
    form: Form,
    piece: Bytes,
    pub events: Events,
    long_turns: Arc<Semaphore>,
    turn: Option<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Json,
    Stream,
    /// An error page, say.
    Other,
}

impl Remote {
    pub fn new(url: &str, mut headers: HeaderMap) -> io::Result<Remote> {
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static("aontu"));
        [&METHOD, &NAME, &SESSION, &VERSION].into_iter().for_each(|own| _ = headers.remove(own));
        Ok(Remote { target: Target::new(url, &headers)?, long_turns: Arc::new(Semaphore::new(MOST_LONG)) })
    }

    pub async fn send(&self, method: Method, headers: &Headers, body: &str) -> io::Result<Messages> {
        let response = self.target.send(method, headers, body.as_bytes()).await?;
        let form = match response.header("content-type").map(str::as_bytes) {
            Some(stated) if has_media_type(stated, JSON) => Form::Json,
            Some(stated) if has_media_type(stated, events::MEDIA_TYPE) => Form::Stream,
            _ => Form::Other,
        };
        let (piece, events, long_turns) = (Bytes::new(), Events::default(), self.long_turns.clone());
        Ok(Messages { response, form, piece, events, long_turns, turn: None })
    }
}

fn too_long() -> io::Error {
    io::Error::other(format!("a message is longer than the limit of {} MiB", MAX_LINE >> 20))
}

impl Messages {
    /// Goes on with the response to a request that had `Last-Event-ID`.
    pub fn resume(&mut self, next: Messages) {
        self.events.break_off();
        *self = Messages { events: std::mem::take(&mut self.events), ..next };
    }

    pub fn status(&self) -> StatusCode {
        self.response.status
    }

    pub fn is_stream(&self) -> bool {
        self.form == Form::Stream
    }

    /// `None` at the end of the body, and where a stream's connection is lost.
    pub async fn next(&mut self) -> io::Result<Option<Bytes>> {
        self.turn = None;
        match self.form {
            Form::Json => self.whole().await,
            Form::Stream => self.next_event().await,
            Form::Other => Ok(None),
        }
    }

    async fn whole(&mut self) -> io::Result<Option<Bytes>> {
        let mut json = Vec::new();
        while let Some(piece) = self.response.piece().await? {
            if json.is_empty() && self.response.has_ended() {
                return Ok(Some(piece));
            }
            json.extend_from_slice(&piece);
            if json.len() > MAX_LINE {
                return Err(too_long());
            }
            if json.len() > LONG && self.turn.is_none() {
                self.await_turn(json.len()).await;
                let stated = self.response.header("content-length").and_then(|length| length.parse().ok());
                json.reserve_exact(MAX_LINE.min(stated.unwrap_or(0)).saturating_sub(json.len()));
            }
        }
        Ok((!json.is_empty()).then(|| json.into()))
    }

    async fn next_event(&mut self) -> io::Result<Option<Bytes>> {
        loop {
            let mut rest = &self.piece[..];
            let message = self.events.next(&mut rest).map_err(|TooLong| too_long())?;
            self.piece = self.piece.slice(self.piece.len() - rest.len()..);
            if let Some(message) = message {
                return Ok(Some(message.into()));
            }
            self.await_turn(self.events.held()).await;
            let Ok(Some(piece)) = self.response.piece().await else { return Ok(None) };
            self.piece = piece;
        }
    }

    async fn await_turn(&mut self, held: usize) {
        if held > LONG && self.turn.is_none() {
            self.turn = Box::pin(self.long_turns.clone().acquire_owned()).await.ok();
        }
    }
}
