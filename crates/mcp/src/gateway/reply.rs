//! The response to one HTTP request: a JSON object if the answer is the first thing to say, and otherwise a stream.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use aontu_net::hyper::header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use aontu_net::hyper::{Response, StatusCode};
use aontu_net::{Body, Caller, Connection, Sender, json};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::Visit;
use crate::lock;
use crate::relay::{Client, Outlet};
use crate::wire::events::{self, COMMENT};
use crate::wire::headers::SESSION;
use crate::wire::rpc;

/// Proxies on the way close a response that is silent for a minute or so.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// The relay's end.
pub struct Reply {
    /// A legacy call outlasts its connection, and must not keep it counted.
    connection: Weak<Connection>,
    is_modern: bool,
    can_stream: bool,
    call_began: OnceLock<Instant>,
    state: Mutex<State>,
}

enum State {
    Silent(oneshot::Sender<Start>),
    Streaming { events: Sender, _end: oneshot::Sender<()> },
    Over,
}

enum Start {
    Whole(StatusCode, String),
    Stream { body: Body, events: Sender, end: oneshot::Receiver<()> },
}

/// The connection's end. Dropping it before the answer cancels a modern request.
pub struct Wait {
    start: oneshot::Receiver<Start>,
    reply: Weak<Reply>,
    client: Arc<Client>,
    caller: Arc<Caller>,
    connection: Weak<Connection>,
    cancels: bool,
    /// The stream has no end of its own.
    pub is_standing: bool,
    pub expects_answer: bool,
    pub session: Option<HeaderValue>,
}

impl Reply {
    pub fn new(visit: &Visit, client: Arc<Client>, is_modern: bool) -> (Arc<Reply>, Wait) {
        let takes_streams = |accept: &HeaderValue| {
            accept.to_str().is_ok_and(|types| {
                [events::MEDIA_TYPE, "*/*", "text/*"].iter().any(|one| types.contains(one))
            })
        };
        let can_stream =
            !visit.headers.contains_key(ACCEPT) || visit.headers.get_all(ACCEPT).iter().any(takes_streams);
        let ((sender, start), connection) = (oneshot::channel(), Arc::downgrade(&visit.connection));
        let state = Mutex::new(State::Silent(sender));
        let reply = Arc::new(Reply {
            connection: connection.clone(),
            is_modern,
            can_stream,
            call_began: OnceLock::new(),
            state,
        });
        let wait = Wait {
            start,
            reply: Arc::downgrade(&reply),
            client,
            caller: visit.caller.clone(),
            connection,
            cancels: is_modern,
            is_standing: false,
            expects_answer: false,
            session: None,
        };
        (reply, wait)
    }

    /// The time from then until the answer is a call's latency.
    pub fn time_from(&self, began: Option<Instant>) {
        began.into_iter().for_each(|began| _ = self.call_began.set(began));
    }

    pub fn begin_stream(&self) -> bool {
        self.send(COMMENT.into())
    }

    fn send(&self, chunk: Vec<u8>) -> bool {
        let mut state = lock(&self.state);
        if matches!(*state, State::Silent(_))
            && let Some(connection) = self.connection.upgrade().filter(|_| self.can_stream)
        {
            let ((events, body), (_end, end)) = (connection.channel(), oneshot::channel());
            if let State::Silent(start) =
                std::mem::replace(&mut *state, State::Streaming { events: events.clone(), _end })
            {
                let _ = start.send(Start::Stream { body, events, end });
            }
        }
        matches!(&*state, State::Streaming { events, .. } if events.send(chunk).is_ok())
    }
}

impl Outlet for Reply {
    fn tell(&self, message: &str) -> bool {
        self.send(events::event(message))
    }

    fn answer(&self, message: Cow<'_, str>, code: Option<i32>) {
        if let Some((began, connection)) = self.call_began.get().zip(self.connection.upgrade()) {
            connection.metrics().answered(began.elapsed());
        }
        let status = match code {
            Some(rpc::PARSE_ERROR | rpc::INVALID_REQUEST) => StatusCode::BAD_REQUEST,
            Some(rpc::MISSING_CAPABILITY) if self.is_modern => StatusCode::BAD_REQUEST,
            Some(rpc::METHOD_NOT_FOUND) if self.is_modern => StatusCode::NOT_FOUND,
            _ => StatusCode::OK,
        };
        let state = std::mem::replace(&mut *lock(&self.state), State::Over);
        match state {
            State::Silent(start) => _ = start.send(Start::Whole(status, message.into_owned())),
            State::Streaming { events, .. } => _ = events.send(events::event(&message)),
            State::Over => {}
        }
    }
}

impl Wait {
    pub fn standing(mut self) -> Wait {
        self.is_standing = true;
        self
    }

    pub async fn response(mut self) -> Response<Body> {
        let start = loop {
            match timeout(LONGEST_SILENCE, &mut self.start).await {
                Ok(start) => break start.ok(),
                Err(_) => _ = self.reply.upgrade().map(|reply| reply.begin_stream()),
            }
        };
        self.cancels &= matches!(start, Some(Start::Stream { .. }));
        let session = self.session.take();
        let mut response = match start {
            Some(Start::Whole(status, answer)) => json(status, answer),
            Some(Start::Stream { body, events, end }) => {
                tokio::spawn(self.tend(events, end));
                stream(body)
            }
            // A request that was cancelled gets no answer.
            None if self.expects_answer => stream(Body::default()),
            None => {
                let mut accepted = Response::default();
                *accepted.status_mut() = StatusCode::ACCEPTED;
                accepted
            }
        };
        response.headers_mut().extend(session.map(|id| (SESSION.clone(), id)));
        response
    }

    /// Keeps a stream alive. One that has no end gets one when the gateway stops, or the caller's token lapses.
    async fn tend(mut self, events: Sender, mut end: oneshot::Receiver<()>) {
        let Some(stopping) = self.connection.upgrade().map(|connection| connection.stopping()) else {
            return;
        };
        loop {
            let time_left = self.caller.time_left().filter(|_| self.is_standing);
            tokio::select! {
                biased;
                _ = &mut end => return self.cancels = false,
                () = events.closed() => return,
                () = stopping.wait(), if self.is_standing => return,
                () = sleep(time_left.map_or(LONGEST_SILENCE, |left| left.min(LONGEST_SILENCE))) => {}
            }
            if (self.is_standing && self.caller.has_expired()) || events.send(COMMENT).is_err() {
                return;
            }
        }
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if self.is_standing {
            self.client.stop_listening(|outlet| std::ptr::addr_eq(Arc::as_ptr(outlet), self.reply.as_ptr()));
        }
        if self.cancels {
            self.client.cancel(None);
        }
    }
}

fn stream(body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(events::MEDIA_TYPE));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}
