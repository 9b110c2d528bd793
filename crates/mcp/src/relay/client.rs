//! A client, the ways to it, and its requests.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use aontu_data::{Item, Kind};
use aontu_eval::Text;
use aontu_guard::{Conversation, Refusal};
use aontu_net::hyper::header::{HeaderName, HeaderValue};

use super::{Era, Relay};
use crate::lock;
use crate::wire::rpc::{self, Fault, Id, Request};
use crate::wire::text::{self, object};

/// Whose a session, a server's process and a question are.
pub type Owner = u128;

/// From the least severe.
const LOG_LEVELS: [&str; 8] =
    ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// The peer on standard input, one session over HTTP, or one request that has no session.
pub struct Client {
    pub relay: Arc<Relay>,
    pub owner: Owner,
    /// What it has said of itself in the era of handshakes.
    pub said: Mutex<Said>,
}

#[derive(Default)]
pub struct Said {
    pub abilities: Abilities,
    pub log_level: Option<LogLevel>,
    /// The resources that it has subscribed to.
    pub watched: HashSet<String>,
}

/// What a client can be asked.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub forms: bool,
    pub sampling: bool,
    pub roots: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogLevel(usize);

/// Where a client's messages go. It is dropped once nothing more will come.
pub trait Outlet: Send + Sync {
    /// Anything but an answer. It says whether the client could still be reached.
    fn tell(&self, message: &str) -> bool;

    /// `code` is that of an error which the transport may have a status for.
    fn answer(&self, message: Cow<'_, str>, code: Option<i32>);
}

/// The way by which some messages came, and their answers go.
pub struct Channel {
    pub client: Arc<Client>,
    pub conversation: Conversation,
    pub outlet: Arc<dyn Outlet>,
    /// The `Mcp-Param-*` headers that were not ours to check.
    pub passed: Vec<(HeaderName, HeaderValue)>,
}

/// A request that awaits its answer.
#[derive(Clone)]
pub struct Asker {
    pub channel: Arc<Channel>,
    /// As the client wrote it.
    pub id: Text,
    pub era: Era,
    pub progress_token: Option<Text>,
    /// These two are the request's own only in the modern era.
    abilities: Abilities,
    log_level: Option<LogLevel>,
}

/// Gathers the answers to a batch, which goes on one message at a time, since few servers take batches.
struct Batch {
    outlet: Arc<dyn Outlet>,
    answers: Mutex<Vec<String>>,
}

struct Nowhere;

impl Client {
    pub fn new(relay: Arc<Relay>, owner: Owner) -> Arc<Client> {
        Arc::new(Client { relay, owner, said: Mutex::default() })
    }
}

impl Abilities {
    pub fn of(capabilities: Option<Item<'_>>) -> Abilities {
        let declared = |key| capabilities?.get(key).filter(|modes| modes.kind() == Kind::Map);
        Abilities {
            forms: declared("elicitation")
                .is_some_and(|modes| modes.get("form").is_some() || modes.get("url").is_none()),
            sampling: declared("sampling").is_some(),
            roots: declared("roots").is_some(),
        }
    }

    /// As `capabilities`.
    pub fn to_json(self) -> String {
        let all = [("elicitation", self.forms), ("sampling", self.sampling), ("roots", self.roots)];
        object(all.map(|(key, is_able)| (key, is_able.then_some("{}"))))
    }
}

impl LogLevel {
    pub fn of(name: Option<Item<'_>>) -> Option<LogLevel> {
        let name = name?.as_str()?;
        LOG_LEVELS.iter().position(|level| *level == name).map(LogLevel)
    }

    pub fn to_json(self) -> String {
        aontu_guard::json_string(LOG_LEVELS[self.0])
    }
}

impl Channel {
    fn through(&self, outlet: Arc<dyn Outlet>) -> Arc<Channel> {
        let (client, conversation) = (self.client.clone(), self.conversation.clone());
        Arc::new(Channel { client, conversation, outlet, passed: Vec::new() })
    }

    /// The array of answers leaves when the last of its askers is gone.
    pub(super) fn for_batch(&self) -> Arc<Channel> {
        self.through(Arc::new(Batch { outlet: self.outlet.clone(), answers: Mutex::default() }))
    }

    pub(super) fn fail(&self, id: &str, fault: Fault) {
        let code = fault.code;
        self.outlet.answer(fault.response(id).into(), Some(code));
    }
}

impl Asker {
    pub fn new(channel: &Arc<Channel>, id: Item<'_>, request: Request<'_>) -> Asker {
        Asker {
            channel: channel.clone(),
            id: id.raw().into(),
            era: if request.is_modern() { Era::Modern } else { Era::Legacy },
            progress_token: request.meta("progressToken").map(|token| token.raw().into()),
            abilities: Abilities::of(request.meta(rpc::META_CAPABILITIES)),
            log_level: LogLevel::of(request.meta(rpc::META_LOG_LEVEL)),
        }
    }

    /// One that stands in for this while the client, which has had an answer, is away.
    pub fn away(&self) -> Asker {
        Asker {
            channel: self.channel.through(Arc::new(Nowhere)),
            abilities: Abilities::default(),
            ..self.clone()
        }
    }

    pub fn client(&self) -> &Arc<Client> {
        &self.channel.client
    }

    pub fn relay(&self) -> &Arc<Relay> {
        &self.channel.client.relay
    }

    pub fn conversation(&self) -> &Conversation {
        &self.channel.conversation
    }

    /// Whether it is this client's request with this id, or with none, any of its requests.
    pub fn is(&self, client: &Arc<Client>, id: Option<&Id>) -> bool {
        Arc::ptr_eq(self.client(), client)
            && id.is_none_or(|id| text::reread(&self.id, Id::of).flatten().as_ref() == Some(id))
    }

    pub fn abilities(&self) -> Abilities {
        if self.era == Era::Modern { self.abilities } else { lock(&self.client().said).abilities }
    }

    pub fn log_level(&self) -> Option<LogLevel> {
        if self.era == Era::Modern { self.log_level } else { lock(&self.client().said).log_level }
    }

    pub fn tell(&self, message: &str) -> bool {
        self.channel.outlet.tell(message)
    }

    /// With a whole response.
    pub fn answer<'m>(self, message: impl Into<Cow<'m, str>>, code: Option<i32>) {
        self.channel.outlet.answer(message.into(), code);
    }

    /// With a result of the relay's own, to which this adds what the era asks of every result.
    pub fn complete(self, members: &[(&str, Option<&str>)]) {
        let meta = object([(rpc::META_SERVER, Some(rpc::IMPLEMENTATION))]);
        let modern = [("resultType", Some(r#""complete""#)), ("_meta", Some(&*meta))];
        let is_wanted =
            |(key, _): &(&str, _)| self.era == Era::Modern && members.iter().all(|(own, _)| own != key);
        let response = rpc::response(
            &self.id,
            &object(members.iter().copied().chain(modern.into_iter().filter(is_wanted))),
        );
        self.answer(response, None);
    }

    pub fn fail(self, fault: Fault) {
        self.channel.fail(&self.id, fault);
    }

    pub fn refuse(self, refusal: &Refusal) {
        let message = aontu_guard::mcp_refusal(&self.id, self.era == Era::Modern, refusal);
        self.answer(message, None);
    }
}

impl Outlet for Batch {
    fn tell(&self, message: &str) -> bool {
        self.outlet.tell(message)
    }

    fn answer(&self, message: Cow<'_, str>, _: Option<i32>) {
        lock(&self.answers).push(message.into_owned());
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let answers = lock(&self.answers);
        if !answers.is_empty() {
            self.outlet.answer(text::list(&answers).into(), None);
        }
    }
}

impl Outlet for Nowhere {
    fn tell(&self, _: &str) -> bool {
        false
    }

    fn answer(&self, _: Cow<'_, str>, _: Option<i32>) {}
}
