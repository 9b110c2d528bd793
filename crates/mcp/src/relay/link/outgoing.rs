//! Putting a request into the server's own terms, and sending it.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use aontu_data::Item;
use tokio::sync::oneshot;

use super::http::Framing;
use super::{Era, Link, Pending, Phase, Waiter};
use crate::lock;
use crate::relay::TICK;
use crate::relay::client::{Abilities, Asker, LogLevel};
use crate::relay::results::{Exchange, Outcome};
use crate::wire::rpc::{self, Id, Request};
use crate::wire::text::{self, edited, object};

/// What a call with `timeout_ms` is given besides, if its server has yet to start.
const TIME_TO_START: Duration = Duration::from_secs(5);
const TASKS: &str = "io.modelcontextprotocol/tasks";

/// A request, and what must be set or removed in its `params`.
#[derive(Clone, Copy)]
pub struct Outgoing<'m> {
    pub request: &'m Request<'m>,
    pub changes: &'m [(&'m str, Option<&'m str>)],
}

impl<'m> Outgoing<'m> {
    pub fn of(request: &'m Request<'m>) -> Outgoing<'m> {
        Outgoing { request, changes: &[] }
    }

    /// A parameter as it will be sent.
    pub(super) fn with_param<T>(self, key: &str, step: impl FnOnce(Option<Item<'_>>) -> T) -> T {
        match self.changes.iter().find(|(changed, _)| *changed == key) {
            Some((_, json)) => text::read(json.unwrap_or_default().as_bytes(), |changed| step(changed.ok())),
            None => step(self.request.param(key)),
        }
    }

    fn params(self, meta: Option<&str>) -> Cow<'m, str> {
        let with_meta =
            meta.map(|meta| [self.changes, &[("_meta", Some(meta).filter(|meta| *meta != "{}"))]].concat());
        let changes = with_meta.as_deref().unwrap_or(self.changes);
        match self.request.params {
            Some(params) if changes.is_empty() => params.raw().into(),
            Some(params) => edited(params, changes).into(),
            None => object(changes.iter().copied()).into(),
        }
    }

    /// The client's own message, with no more changes than it needs.
    fn text(self, meta: Option<&str>) -> Cow<'m, str> {
        if self.changes.is_empty() && meta.is_none() {
            return self.request.message.raw().into();
        }
        edited(self.request.message, &[("params", Some(&self.params(meta)))]).into()
    }
}

/// The client's capabilities, if they must lose tasks.
fn without_tasks(request: &Request<'_>) -> Option<String> {
    let capabilities = request.meta(rpc::META_CAPABILITIES)?;
    let extensions = capabilities.get("extensions").filter(|extensions| extensions.get(TASKS).is_some())?;
    Some(edited(capabilities, &[("extensions", Some(&edited(extensions, &[(TASKS, None)])))]))
}

/// The `_meta` for a server of this era, unless the request's own will do. Clients choose their progress tokens
/// independently, so the server gets the id, which is ours, as the token.
fn meta_for(era: Era, id: &str, request: &Request<'_>, asker: Option<&Asker>) -> Option<String> {
    let meta = request.param("_meta");
    let mut changes: Vec<(&str, Option<Cow<'_, str>>)> = Vec::new();
    if asker.is_some_and(|asker| asker.progress_token.is_some()) {
        changes.push(("progressToken", Some(id.into())));
    }
    match (era, asker.map(|asker| asker.era)) {
        (Era::Modern, Some(Era::Modern)) => changes.extend(
            without_tasks(request).map(|capabilities| (rpc::META_CAPABILITIES, Some(capabilities.into()))),
        ),
        (Era::Modern, _) => changes.extend([
            (rpc::META_VERSION, Some(aontu_guard::json_string(rpc::STATELESS).into())),
            (
                rpc::META_CAPABILITIES,
                Some(asker.map_or_else(Abilities::default, Asker::abilities).to_json().into()),
            ),
            (rpc::META_CLIENT, Some(rpc::IMPLEMENTATION.into())),
            (
                rpc::META_LOG_LEVEL,
                asker.and_then(Asker::log_level).map(|level| LogLevel::to_json(level).into()),
            ),
        ]),
        (Era::Legacy, _) => {
            let keys = meta.iter().flat_map(Item::entries).map(|(key, _)| key);
            changes.extend(keys.filter(|key| key.starts_with(rpc::META_PREFIX)).map(|key| (key, None)));
        }
    }
    if changes.is_empty() {
        return None;
    }
    let changes: Vec<_> = changes.iter().map(|(key, json)| (*key, json.as_deref())).collect();
    Some(meta.map_or_else(|| object(changes.iter().copied()), |meta| edited(meta, &changes)))
}

impl Link {
    /// The exchange is finished whatever happens, unless it is cancelled.
    pub(in crate::relay) fn forward(self: &Arc<Self>, outgoing: Outgoing<'_>, exchange: Exchange) {
        let (timeout, mut pending) = (exchange.timeout, Pending::new(Waiter::Client(exchange)));
        if self.is_direct() {
            let meta = outgoing.request.param("_meta");
            let meta = without_tasks(outgoing.request)
                .zip(meta)
                .map(|(it, meta)| edited(meta, &[(rpc::META_CAPABILITIES, Some(&it))]));
            let Some(id) = outgoing.request.id.and_then(Id::of) else { return };
            return self.launch(id, pending, outgoing.text(meta.as_deref()), None);
        }
        let mut state = lock(&self.state);
        if matches!(state.phase, Phase::Opening) {
            pending.held = outgoing.request.message.raw().len();
            if !state.has_room_for(&pending) {
                drop(state);
                return pending.finish(self, Outcome::Unsent(&self.overloaded()));
            }
            pending.queued = Some(outgoing.text(None).into());
            pending.deadline = timeout.map(|timeout| Instant::now() + timeout + TIME_TO_START);
            state.open.insert(self.next_id(), pending);
            return;
        }
        drop(state);
        self.dispatch(self.era().unwrap_or(Era::Legacy), self.next_id(), outgoing, pending);
    }

    fn overloaded(&self) -> String {
        format!("{} has too many open requests, or too much in them", self.server.title)
    }

    pub(super) fn next_id(&self) -> Id {
        Id::Integer(self.last_id.fetch_add(1, Relaxed) + 1)
    }

    pub(super) fn dispatch(self: &Arc<Self>, era: Era, id: Id, outgoing: Outgoing<'_>, mut pending: Pending) {
        let (written, asker) = (id.to_string(), pending.exchange().map(|exchange| &exchange.asker));
        let meta = meta_for(era, &written, outgoing.request, asker);
        let request = rpc::request(&written, outgoing.request.method, &outgoing.params(meta.as_deref()));
        let framing = (!self.server.is_stdio()).then(|| match era {
            Era::Modern => Framing::Modern(self.modern_headers(outgoing, asker)),
            Era::Legacy if outgoing.request.method == "initialize" => Framing::Hello,
            Era::Legacy => Framing::InSession,
        });
        if let Waiter::Client(exchange) = &mut pending.waiter
            && (era, exchange.asker.era) == (Era::Modern, Era::Legacy)
        {
            exchange.repeatable = Some(request.clone());
        }
        self.launch(id, pending, request.into(), framing);
    }

    /// With no `framing`, it goes to a process.
    fn launch(
        self: &Arc<Self>,
        id: Id,
        mut pending: Pending,
        request: Cow<'_, str>,
        framing: Option<Framing>,
    ) {
        let timeout = pending.exchange().and_then(|exchange| exchange.timeout);
        pending.deadline = timeout.map(|timeout| Instant::now() + timeout);
        pending.held = if framing.is_some() { request.len() } else { 0 };
        let post = framing.map(|framing| {
            let (hang_up, hung_up) = oneshot::channel();
            pending.hang_up = Some(hang_up);
            (framing, hung_up, pending.exchange().is_some_and(Exchange::may_wait))
        });
        let mut state = lock(&self.state);
        let obstacle = match &state.phase {
            Phase::Closed { cause, .. } => Some(cause.to_string()),
            _ if !state.has_room_for(&pending) => Some(self.overloaded()),
            // The client used it again while this call awaited approval.
            _ if self.is_direct() && state.open.contains_key(&id) => {
                Some("a request with this id is still open".into())
            }
            _ => None,
        };
        if let Some(cause) = obstacle {
            drop(state);
            return pending.finish(self, Outcome::Unsent(&cause));
        }
        state.open.insert(id.clone(), pending);
        drop(state);
        if timeout.is_some_and(|timeout| timeout < TICK) {
            self.relay.upgrade().into_iter().for_each(|relay| relay.wake_clock());
        }
        if let Some((framing, hung_up, may_wait)) = post {
            return self.post(id, request.into_owned(), framing, hung_up, may_wait);
        }
        if let Err(cause) = self.input.get().map_or(Err("is not running"), |input| input.send(&request)) {
            self.finish(&id, Outcome::Unsent(&format!("{} {cause}", self.server.title)));
        }
    }

    /// A notification or a response. A server that has gone shows by its open requests.
    pub(in crate::relay) fn tell(self: &Arc<Self>, message: &str) {
        match self.input.get() {
            Some(input) => _ = input.send(message),
            None => {
                let (link, message) = (self.clone(), message.to_owned());
                self.spawn(async move { link.post_notice(message).await });
            }
        }
    }
}
