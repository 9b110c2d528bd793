//! A link to a server over Streamable HTTP. Each request is a task, on the thread that decided it.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use aontu_net::hyper::body::Incoming;
use aontu_net::hyper::header::HeaderValue;
use aontu_net::hyper::{HeaderMap, Method, Response, StatusCode};
use aontu_net::{Bytes, LARGE, aside};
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
    Modern(HeaderMap),
}

impl Link {
    async fn send(&self, method: Method, headers: HeaderMap, body: Bytes) -> io::Result<Response<Incoming>> {
        match &self.server.transport {
            Transport::Http(remote) => remote.send(method, headers, body).await,
            Transport::Stdio(_) => Err(ErrorKind::NotConnected.into()),
        }
    }

    /// They are worked out from what is sent, which may have identity and defaults that the client never saw.
    pub(super) fn modern_headers(&self, outgoing: Outgoing<'_>, asker: Option<&Asker>) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(8);
        headers.extend(asker.iter().flat_map(|asker| asker.channel.passed.iter().cloned()));
        headers.insert(&VERSION, HeaderValue::from_static(rpc::STATELESS));
        let method = outgoing.method();
        headers.extend(headers::encode(method).map(|method| (METHOD.clone(), method)));
        let Some(key) = headers::naming_parameter(method) else { return headers };
        outgoing.with_param(key, |name| {
            let name = name.and_then(|name| name.as_str()).unwrap_or_default();
            headers.extend(headers::encode(name).map(|name| (NAME.clone(), name)));
            let marks = lock(&self.server.marks);
            let marks = marks.as_ref().and_then(|marks| marks.get(name));
            if let Some(marks) = marks.filter(|marks| method == "tools/call" && !marks.is_empty()) {
                outgoing.with_param("arguments", |arguments| {
                    for mark in marks {
                        headers.remove(&mark.header);
                        headers.extend(mark.value(arguments).map(|value| (mark.header.clone(), value)));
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
                failure = link.exchange(&id, request.into(), framing, may_wait) => {
                    let Err(error) = failure else { return };
                    let (link, id) = (link.clone(), id.clone());
                    let _ = aside(may_wait, move || {
                        let cause = format!("{} failed: {error}", link.server.title);
                        let outcome = if error.kind() == ErrorKind::NotConnected { Outcome::Unsent } else { Outcome::Lost };
                        link.finish(&id, outcome(&cause));
                    }).await;
                }
                Ok(()) = hung_up => {}
            }
        });
    }

    async fn exchange(
        self: &Arc<Self>,
        id: &Id,
        request: Bytes,
        framing: Framing,
        may_wait: bool,
    ) -> io::Result<()> {
        let is_legacy = !matches!(framing, Framing::Modern(_));
        let response = match framing {
            Framing::Modern(headers) => self.send(Method::POST, headers, request).await?,
            Framing::InSession => self.post_in_session(request).await?,
            Framing::Hello => {
                let response = self.send(Method::POST, HeaderMap::new(), request).await?;
                if response.status().is_success() {
                    let named = response.headers().get(&SESSION).map(|id| (SESSION.clone(), id.clone()));
                    *lock(&self.session) = named.into_iter().collect();
                }
                response
            }
        };
        let (status, mut messages) = (response.status(), Messages::of(response));
        if !messages.may_hold_any() {
            return Err(io::Error::other(format!("it answered with HTTP {status} and no message")));
        }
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
                        let _ =
                            timeout(GRACE, async { while let Ok(Some(_)) = messages.next().await {} }).await;
                    }
                    return Ok(());
                }
            }
            resumptions = if resumed_at == messages.events.last_id { resumptions + 1 } else { 0 };
            resumed_at.clone_from(&messages.events.last_id);
            if !is_legacy || resumed_at.is_none() || resumptions > MOST_RESUMPTIONS {
                return Err(io::Error::other(format!(
                    "its response, HTTP {status}, ended before the answer"
                )));
            }
            let session = lock(&self.session).clone();
            if !Box::pin(self.resume(session, &mut messages)).await.is_ok_and(|is_resumed| is_resumed) {
                return Err(io::Error::other("its response ended before the answer, and cannot be resumed"));
            }
        }
    }

    /// A server that has forgotten the session has not run the request, so that is sent again in a new one.
    async fn post_in_session(self: &Arc<Self>, request: Bytes) -> io::Result<Response<Incoming>> {
        let session = lock(&self.session).clone();
        let used = session.get(&SESSION).cloned();
        let response = self.send(Method::POST, session, request.clone()).await?;
        match response.status() {
            StatusCode::NOT_FOUND if used.is_some() => {}
            // The protocol says 404, but the official examples say 400.
            StatusCode::BAD_REQUEST if used.is_some() => {
                let page = aontu_net::client::read(response.into_body(), LARGE).await?.to_ascii_lowercase();
                if memchr::memmem::find(&page, b"session").is_none() {
                    return Err(io::Error::other("it answered with HTTP 400"));
                }
            }
            _ => return Ok(response),
        }
        self.clone().renew(used).await?;
        let session = lock(&self.session).clone();
        Box::pin(self.send(Method::POST, session, request)).await
    }

    fn renew(
        self: Arc<Self>,
        stale: Option<HeaderValue>,
    ) -> Pin<Box<dyn Future<Output = io::Result<()>> + Send>> {
        Box::pin(async move {
            let link = self.clone();
            // It must run to its end, even if the request that needs it is cancelled.
            let renewal = tokio::spawn(async move {
                let _turn = link.renewal.lock().await;
                if lock(&link.session).get(&SESSION) != stale.as_ref() {
                    return Ok(());
                }
                link.shake_hands().await
            });
            renewal.await?.map_err(|fault| {
                log(format!(
                    "{} lost its session: {}",
                    self.server.title,
                    aontu_guard::json_string(&fault.message)
                ));
                io::Error::other("it has lost its session")
            })
        })
    }

    pub(super) async fn post_notice(&self, message: String) {
        let session = lock(&self.session).clone();
        let _ = timeout(self.patience, self.send(Method::POST, session, message.into())).await;
    }

    /// Ends the handshake, and takes what the server sends unasked for as long as the session lasts.
    pub(super) async fn begin_session(self: &Arc<Self>, version: &str, ready: String) {
        lock(&self.session).extend(headers::encode(version).map(|version| (VERSION.clone(), version)));
        self.post_notice(ready).await;
        let (link, session) = (self.clone(), lock(&self.session).clone());
        if !session.contains_key(&SESSION) || self.relay.strong_count() == 0 {
            return;
        }
        let (open, opened) = oneshot::channel::<()>();
        self.spawn(async move {
            let listen = async {
                let Ok(response) = link.send(Method::GET, session.clone(), Bytes::new()).await else {
                    return;
                };
                drop(open);
                let mut messages = Messages::of(response);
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
    async fn resume(&self, mut session: HeaderMap, messages: &mut Messages) -> io::Result<bool> {
        sleep(messages.events.retry.unwrap_or(PAUSE).clamp(PAUSE / 20, LONGEST_PAUSE)).await;
        if let Some(id) = messages.events.last_id.as_deref().and_then(|id| HeaderValue::from_str(id).ok()) {
            session.insert("last-event-id", id);
        }
        messages.resume(self.send(Method::GET, session, Bytes::new()).await?);
        Ok(messages.is_stream())
    }

    pub fn has_session(&self) -> bool {
        lock(&self.session).contains_key(&SESSION)
    }

    pub(super) fn end_session(self: &Arc<Self>) {
        if self.has_session() {
            let (link, session) = (self.clone(), lock(&self.session).clone());
            self.spawn(async move {
                let _ = timeout(GRACE, link.send(Method::DELETE, session, Bytes::new())).await;
                lock(&link.session).clear();
            });
        }
    }
}
