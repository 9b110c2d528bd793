//! A link to a server over Streamable HTTP. Each request is a task, on the thread that decided it.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use aontu_net::client::Headers;
use aontu_net::hyper::{Method, StatusCode};
use aontu_net::{LARGE, aside};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::opening::PAUSE;
use super::{GRACE, Link, Outgoing};
use crate::relay::client::Asker;
use crate::relay::results::Outcome;
use crate::upstream::{Messages, Transport};
use crate::wire::headers::{self, METHOD, NAME, SESSION, VERSION};
use crate::wire::rpc::{self, Id};
use crate::{lock, log};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How often in a row a stream is resumed that brings nothing new.
const MOST_RESUMPTIONS: usize = 10;

/// Which headers a request has.
pub enum Framing {
    /// `initialize`, whose response may name a session.
    Hello,
    InSession,
    Modern(Headers),
}

/// What a legacy server has said in its handshake.
#[derive(Clone, Default)]
pub struct Session {
    id: Option<Arc<str>>,
    version: Option<Arc<str>>,
}

impl Session {
    fn headers(&self) -> Headers {
        let mut headers = Headers::default();
        for (name, value) in [(&SESSION, &self.id), (&VERSION, &self.version)] {
            value.iter().for_each(|value| headers.add(name.as_str(), &**value));
        }
        headers
    }
}

impl Link {
    async fn send(&self, method: Method, headers: &Headers, body: &str) -> io::Result<Messages> {
        match &self.server.transport {
            Transport::Http(remote) => remote.send(method, headers, body).await,
            Transport::Stdio(_) => Err(ErrorKind::NotConnected.into()),
        }
    }

    /// They are worked out from what is sent, which may have identity and defaults that the client never saw.
    pub(super) fn modern_headers(&self, outgoing: Outgoing<'_>, asker: Option<&Asker>) -> Headers {
        let (mut headers, method) = (Headers::default(), outgoing.request.method);
        headers.add(VERSION.as_str(), rpc::STATELESS);
        headers.add(METHOD.as_str(), method);
        let Some(key) = headers::naming_parameter(method) else { return headers };
        outgoing.with_param(key, |name| {
            let name = name.and_then(|name| name.as_str()).unwrap_or_default();
            headers.add(NAME.as_str(), &*headers::encode(name));
            let marks = lock(&self.server.marks);
            let marks = marks.as_ref().filter(|_| method == "tools/call").and_then(|marks| marks.get(name));
            let marks = marks.map_or(&[][..], Vec::as_slice);
            for (name, value) in asker.iter().flat_map(|asker| &asker.channel.passed) {
                if marks.iter().all(|mark| mark.header != name) {
                    headers.add(name.as_str(), value);
                }
            }
            if !marks.is_empty() {
                outgoing.with_param("arguments", |arguments| {
                    for mark in marks {
                        mark.value(arguments)
                            .into_iter()
                            .for_each(|value| headers.add(mark.header.as_str(), &*value));
                    }
                });
            }
        });
        headers
    }

    pub(super) fn post(
        self: &Arc<Self>,
        id: Id,
        request: String,
        framing: Framing,
        hung_up: oneshot::Receiver<()>,
        may_wait: bool,
    ) {
        let link = self.clone();
        self.spawn(async move {
            tokio::select! {
                biased;
                failure = link.exchange(&id, &request, framing, may_wait) => {
                    if let Err(error) = failure {
                        let link = link.clone();
                        let id = id.clone();
                        let _ = aside(may_wait, move || link.fail(&id, &error)).await;
                    }
                }
                Ok(()) = hung_up => {}
            }
        });
    }

    /// The cause may name an address, which is for the operator.
    fn fail(self: &Arc<Self>, id: &Id, error: &io::Error) {
        let title = &self.server.title;
        let is_own = lock(&self.state).open.get(id).is_some_and(|pending| pending.exchange().is_none());
        if is_own {
            return self.finish(id, Outcome::Lost(&error.to_string()));
        }
        log(format!("a request to {title} failed: {error}"));
        match error.kind() {
            ErrorKind::NotConnected => {
                self.finish(id, Outcome::Unsent(&format!("{title} cannot be reached")))
            }
            _ => self.finish(id, Outcome::Lost(&format!("{title} failed before it answered"))),
        }
    }

    async fn exchange(
        self: &Arc<Self>,
        id: &Id,
        request: &str,
        framing: Framing,
        may_wait: bool,
    ) -> io::Result<()> {
        let is_legacy = !matches!(framing, Framing::Modern(_));
        let (session, is_hello) = match framing {
            Framing::InSession => (lock(&self.session).clone(), false),
            Framing::Hello | Framing::Modern(_) => (Session::default(), is_legacy),
        };
        let headers = if let Framing::Modern(headers) = framing { headers } else { session.headers() };
        let mut messages = self.send(Method::POST, &headers, request).await?;
        if is_hello && messages.status().is_success() {
            let id = messages.response.header(SESSION.as_str()).map(Arc::from);
            *lock(&self.session) = Session { id, version: None };
        } else if session.id.is_some()
            && matches!(messages.status(), StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)
        {
            messages = self.clone().send_in_new_session(session, messages, request).await?;
        }
        let status = messages.status();
        let (mut resumptions, mut resumed_at) = (0, None);
        loop {
            while let Some(message) = messages.next().await? {
                let (link, own) = (self.clone(), id.clone());
                aside(may_wait || message.len() > LARGE, move || {
                    link.receive(message.trim_ascii(), Some(&own))
                })
                .await?;
                if !lock(&self.state).open.contains_key(id) {
                    // The connection serves again only once its response has ended.
                    if messages.is_stream() {
                        let drain = async { while let Ok(Some(_)) = messages.response.piece().await {} };
                        let _ = timeout(GRACE, drain).await;
                    }
                    return Ok(());
                }
            }
            resumptions = if resumed_at == messages.events.last_id { resumptions + 1 } else { 0 };
            resumed_at.clone_from(&messages.events.last_id);
            if !is_legacy || resumed_at.is_none() || resumptions > MOST_RESUMPTIONS {
                return Err(io::Error::other(format!("its response, HTTP {status}, held no answer")));
            }
            let session = lock(&self.session).headers();
            if !Box::pin(self.resume(session, &mut messages)).await.is_ok_and(|is_resumed| is_resumed) {
                return Err(io::Error::other("its response ended before the answer, and cannot be resumed"));
            }
        }
    }

    /// A server that has forgotten the session has not run the request, so that is sent again in a new one.
    fn send_in_new_session(
        self: Arc<Self>,
        stale: Session,
        mut refusal: Messages,
        request: &str,
    ) -> Pin<Box<dyn Future<Output = io::Result<Messages>> + Send + '_>> {
        Box::pin(async move {
            // The protocol says 404, but the official examples say 400.
            if refusal.status() == StatusCode::BAD_REQUEST {
                let page = refusal.response.body(LARGE).await?.to_ascii_lowercase();
                if memchr::memmem::find(&page, b"session").is_none() {
                    return Err(io::Error::other("it answered with HTTP 400"));
                }
            }
            let link = self.clone();
            // It must run to its end, even if the request that needs it is cancelled.
            let renewal = tokio::spawn(async move {
                let _turn = link.renewal.lock().await;
                if lock(&link.session).id != stale.id {
                    return Ok(());
                }
                link.shake_hands().await
            });
            if let Err(fault) = renewal.await? {
                log(format!(
                    "{} lost its session: {}",
                    self.server.title,
                    aontu_guard::json_string(&fault.message)
                ));
                return Err(io::Error::other("it has lost its session"));
            }
            let session = lock(&self.session).headers();
            self.send(Method::POST, &session, request).await
        })
    }

    pub(super) async fn post_notice(&self, message: String) {
        let session = lock(&self.session).headers();
        let _ = timeout(self.patience, self.send(Method::POST, &session, &message)).await;
    }

    /// Ends the handshake, and takes what the server sends unasked for as long as the session lasts.
    pub(super) async fn begin_session(self: &Arc<Self>, version: &str, ready: String) {
        lock(&self.session).version = Some(version.into());
        self.post_notice(ready).await;
        let (link, session) = (self.clone(), lock(&self.session).headers());
        if !self.has_session() || self.relay.strong_count() == 0 {
            return;
        }
        let (open, opened) = oneshot::channel::<()>();
        self.spawn(async move {
            let listen = async {
                let Ok(mut messages) = link.send(Method::GET, &session, "").await else {
                    return;
                };
                drop(open);
                let mut is_open = messages.is_stream();
                while is_open {
                    while let Ok(Some(message)) = messages.next().await {
                        let link = link.clone();
                        let _ = aside(true, move || link.receive(message.trim_ascii(), None)).await;
                    }
                    is_open = link.resume(session.clone(), &mut messages).await.unwrap_or(false);
                }
            };
            tokio::select! {
                () = listen => {}
                () = link.closed() => {}
            }
        });
        // The first call may put a question on that stream. Some servers send no headers until they have something.
        let _ = timeout(PAUSE / 4, opened).await;
    }

    /// Whether the server goes on with the stream.
    async fn resume(&self, mut session: Headers, messages: &mut Messages) -> io::Result<bool> {
        sleep(messages.events.retry.unwrap_or(PAUSE).clamp(PAUSE / 20, LONGEST_PAUSE)).await;
        messages.events.last_id.iter().for_each(|id| session.add("last-event-id", id));
        messages.resume(self.send(Method::GET, &session, "").await?);
        Ok(messages.is_stream())
    }

    pub fn has_session(&self) -> bool {
        lock(&self.session).id.is_some()
    }

    pub(super) fn end_session(self: &Arc<Self>) {
        if self.has_session() {
            let (link, session) = (self.clone(), lock(&self.session).headers());
            self.spawn(async move {
                let _ = timeout(GRACE, link.send(Method::DELETE, &session, "")).await;
                lock(&link.session).id = None;
            });
        }
    }
}
