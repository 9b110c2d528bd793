//! The sessions of the era of handshakes.
//!
//! A session holds what its client said in `initialize`, and no authority: each request brings its own token. Where
//! replicas share a store, that much is noted there, so that any of them can take the session up. So is a reply that
//! reaches another replica than the one that asked.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use aontu_data::Item;
use aontu_guard::Conversation;

use super::reply::Reply;
use super::{Rejection, Visit};
use crate::relay::{Abilities, Client, Owner, Questions, Relay};
use crate::wire::rpc::{self, Message, Request};
use crate::wire::text;
use crate::{lock, log};

/// How long one lasts with no request and no stream.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const MOST: usize = 100_000;
const SWEEP_EVERY: Duration = Duration::from_secs(60);
/// How long a replica takes the store's word that a session has not ended.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
const REPLY_LIFETIME: Duration = Duration::from_secs(60);
const FETCH_EVERY: Duration = Duration::from_millis(200);
const ID_LENGTH: usize = 32;

#[derive(Default)]
pub struct Sessions {
    open: Mutex<foldhash::HashMap<String, Arc<Session>>>,
    swept_at: Mutex<Option<Instant>>,
}

pub struct Session {
    pub id: String,
    pub client: Arc<Client>,
    pub version: &'static str,
    times: Mutex<Times>,
}

struct Times {
    used: Instant,
    /// When its note was last read, and written. `None` if it has none.
    noted: Option<(Instant, Instant)>,
    stream: Weak<Reply>,
}

fn session_key(owner: Owner, id: &str) -> String {
    format!("mcp session {owner:x} {id}")
}

fn reply_key(owner: Owner, token: &str) -> String {
    format!("mcp reply {owner:x} {token}")
}

impl Session {
    /// `hello` is the parameters of `initialize`.
    fn new(id: String, visit: &Visit, hello: Option<Item<'_>>, is_noted: bool) -> Arc<Session> {
        let (client, now) = (Client::new(visit.endpoint.relay.clone(), visit.owner), Instant::now());
        lock(&client.said).abilities = Abilities::of(hello.and_then(|hello| hello.get("capabilities")));
        let version = rpc::negotiated(hello);
        let times =
            Mutex::new(Times { used: now, noted: is_noted.then_some((now, now)), stream: Weak::new() });
        Arc::new(Session { id, client, version, times })
    }

    pub fn note_stream(&self, reply: &Arc<Reply>) {
        lock(&self.times).stream = Arc::downgrade(reply);
    }

    /// Whether it could be noted.
    fn note(&self, conversation: &Conversation) -> bool {
        let capabilities = lock(&self.client.said).abilities.to_json();
        let hello = format!(r#"{{"protocolVersion":"{}","capabilities":{capabilities}}}"#, self.version);
        conversation.put_note(&session_key(self.client.owner, &self.id), &hello, LIFETIME).is_ok()
    }

    /// Whether another replica has ended it. If the store cannot say, it goes on.
    fn has_ended_elsewhere(&self, conversation: &Conversation) -> bool {
        let Ok(note) = conversation.note(&session_key(self.client.owner, &self.id)) else { return false };
        let is_old = lock(&self.times).noted.is_some_and(|(_, written)| written.elapsed() > LIFETIME / 24);
        if note.is_some() && is_old && self.note(conversation) {
            lock(&self.times).noted = Some((Instant::now(), Instant::now()));
        }
        note.is_none()
    }

    fn idle_for(&self) -> Duration {
        let times = lock(&self.times);
        if times.stream.strong_count() > 0 { Duration::ZERO } else { times.used.elapsed() }
    }
}

impl Sessions {
    pub fn count(&self) -> usize {
        lock(&self.open).len()
    }

    pub(super) fn open(&self, visit: &Visit, hello: Request<'_>) -> Result<Arc<Session>, Rejection> {
        let session = Session::new(aontu_guard::secret()?, visit, hello.params, false);
        if visit.conversation.guard().has_remote_state() && session.note(&visit.conversation) {
            lock(&session.times).noted = Some((Instant::now(), Instant::now()));
        }
        Ok(self.add(session))
    }

    /// At the limit, whoever has most loses the idlest of them.
    fn add(&self, session: Arc<Session>) -> Arc<Session> {
        let mut open = lock(&self.open);
        let mut ended = Vec::new();
        if open.len() >= MOST {
            let mut by_owner = foldhash::HashMap::<Owner, Vec<_>>::default();
            open.values()
                .for_each(|session| by_owner.entry(session.client.owner).or_default().push(session.clone()));
            ended = by_owner.into_values().max_by_key(Vec::len).unwrap_or_default();
            ended.sort_by_cached_key(|session| Reverse(session.idle_for()));
            ended.truncate(ended.len().div_ceil(100));
        }
        let session = open.entry(session.id.clone()).or_insert(session).clone();
        drop(open);
        ended.iter().for_each(|session| self.end(session));
        session
    }

    /// Only its owner finds a session.
    pub(super) async fn find(&self, id: &str, visit: &Visit) -> Option<Arc<Session>> {
        let known = lock(&self.open).get(id).cloned();
        let Some(session) = known else { return Box::pin(self.take_up(id, visit)).await };
        if session.client.owner != visit.owner {
            return None;
        }
        let is_in_doubt = {
            let (mut times, now) = (lock(&session.times), Instant::now());
            times.used = now;
            times
                .noted
                .as_mut()
                .filter(|(read, _)| now - *read > TRUSTED_FOR)
                .map(|(read, _)| *read = now)
                .is_some()
        };
        if is_in_doubt {
            let (own, conversation) = (session.clone(), visit.conversation.clone());
            if visit.connection.aside(true, move || own.has_ended_elsewhere(&conversation)).await.ok()? {
                self.end(&session);
                return None;
            }
        }
        Some(session)
    }

    async fn take_up(&self, id: &str, visit: &Visit) -> Option<Arc<Session>> {
        if !visit.conversation.guard().has_remote_state() || id.len() != ID_LENGTH {
            return None;
        }
        let (key, conversation) = (session_key(visit.owner, id), visit.conversation.clone());
        let hello = visit.connection.aside(true, move || conversation.note(&key)).await.ok()?.ok()??;
        Some(self.add(text::reread(&hello, |hello| Session::new(id.into(), visit, Some(hello), true))?))
    }

    pub fn delete(&self, session: &Session, conversation: &Conversation) {
        if lock(&session.times).noted.is_some() {
            let _ = conversation.take_note(&session_key(session.client.owner, &session.id));
        }
        self.end(session);
    }

    fn end(&self, session: &Session) {
        lock(&self.open).remove(&session.id);
        session.client.cancel(None);
    }

    pub fn sweep(&self) {
        if lock(&self.swept_at).is_some_and(|at| at.elapsed() < SWEEP_EVERY) {
            return;
        }
        *lock(&self.swept_at) = Some(Instant::now());
        let idle: Vec<_> =
            lock(&self.open).values().filter(|session| session.idle_for() > LIFETIME).cloned().collect();
        idle.iter().for_each(|session| self.end(session));
    }
}

/// Leaves in the store each reply to a question that another replica must have put.
pub(super) fn pass_replies(visit: &Visit, session: &Session, message: Item<'_>) {
    let relay = &visit.endpoint.relay;
    if !relay.guard.has_remote_state() {
        return;
    }
    for reply in message.items().chain([message]).filter(|one| matches!(Message::of(*one), Message::Response))
    {
        if let Some(token) = Questions::own_token(reply.get("id")).filter(|token| !relay.questions.has(token))
            && let Err(failure) = visit.conversation.put_note(
                &reply_key(session.client.owner, token),
                reply.raw(),
                REPLY_LIFETIME,
            )
        {
            log(format!("a reply could not be passed to the replica that asked: {}", failure.message));
        }
    }
}

/// The answer is the pause until the next look.
pub fn fetch_replies(relay: &Relay) -> Duration {
    for (token, client, conversation) in relay.questions.open() {
        if let Ok(Some(reply)) = conversation.take_note(&reply_key(client.owner, &token)) {
            text::reread(&reply, |reply| relay.questions.take_reply(&client, reply));
        }
    }
    FETCH_EVERY
}
