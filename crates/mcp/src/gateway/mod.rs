//! The relay for any number of clients, over Streamable HTTP in both eras.

mod checks;
mod reply;
mod sessions;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aontu_data::{DataError, Item, Kind};
use aontu_guard::{Conversation, Guard, PrincipalFields};
use aontu_net::hyper::body::Incoming;
use aontu_net::hyper::header::{ALLOW, CONTENT_TYPE, HeaderName, HeaderValue};
use aontu_net::hyper::{HeaderMap, Method, Request, Response, StatusCode};
use aontu_net::{Body, Caller, Connection, Handler, LARGE, Server, aside, json, one_header};
use reply::{Reply, Wait};
use sessions::{Session, Sessions};

use crate::relay::{Channel, Client, Limits, Owner, Pool, Relay, TICK};
use crate::wire::headers::{JSON, SESSION, VERSION, has_media_type};
use crate::wire::rpc::{self, Fault, INVALID_REQUEST, Message};
use crate::wire::text;
use crate::{Servers, log};

static CONVERSATION: HeaderName = HeaderName::from_static("conversation-id");
const LONGEST_CONVERSATION: usize = 1024;

pub struct Gateway {
    pub guard: Guard,
    pub servers: Servers,
    pub limits: Limits,
}

#[derive(Clone)]
struct Endpoint {
    relay: Arc<Relay>,
    sessions: Arc<Sessions>,
}

/// One HTTP request of a caller who is known.
struct Visit {
    endpoint: Endpoint,
    connection: Arc<Connection>,
    headers: HeaderMap,
    caller: Arc<Caller>,
    owner: Owner,
    conversation: Conversation,
}

/// Why a request goes no further. The id is JSON.
struct Rejection {
    status: StatusCode,
    id: String,
    fault: Fault,
}

impl Gateway {
    pub const PATH: &str = "/mcp";

    /// Serves until SIGTERM or SIGINT, answers the calls that it has taken, and stops its servers.
    pub fn run(self, server: Server) -> io::Result<()> {
        let metrics = server.metrics();
        let relay = Pool::relay(self.servers, self.limits, self.guard, Some(metrics.clone()))?;
        let sessions = Arc::new(Sessions::default());
        let endpoint = Endpoint { relay: relay.clone(), sessions: sessions.clone() };
        metrics.gauge("aontu_sessions", "Open MCP sessions.", move || sessions.count() as u64);
        let own = relay.clone();
        metrics.gauge("aontu_server_processes", "Running stdio servers.", move || {
            own.links(None).iter().filter(|link| link.is_running_process()).count() as u64
        });

        // Each of these may wait, and must not hold up another.
        let clock = endpoint.every("clock", |endpoint| endpoint.relay.tick())?;
        let _ = relay.clock.set(clock);
        endpoint.every("registry", |endpoint| {
            endpoint.relay.take_up_edits();
            endpoint.sessions.sweep();
            TICK
        })?;
        if relay.guard.has_remote_state() {
            endpoint.every("replies", |endpoint| sessions::fetch_replies(&endpoint.relay))?;
        }

        let (stopping, own) = (server.stopping(), relay.clone());
        let end_questions = async move {
            stopping.wait().await;
            // No reply can come once the listener is closed.
            loop {
                let own = own.clone();
                let _ = aside(true, move || own.questions.end()).await;
                tokio::time::sleep(TICK).await;
            }
        };
        log(format!("the gateway is at {}{}", server.url(), Gateway::PATH));
        let served = server.run(|| Ok(endpoint.clone()), end_questions);
        relay.stop();
        served
    }
}

impl Handler for Endpoint {
    async fn respond(&self, connection: &Arc<Connection>, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        if head.uri.path().trim_end_matches('/') != Gateway::PATH {
            connection.discard(body).await;
            return Rejection::new(StatusCode::NOT_FOUND, format!("the endpoint is {}", Gateway::PATH))
                .response();
        }
        let caller = match connection.authenticate(&head.headers).await {
            Ok(caller) => caller,
            Err(denied) => {
                connection.discard(body).await;
                return denied.response();
            }
        };
        let body = match connection.read_body(body).await {
            Ok(body) => connection.hold(body),
            Err(denied) => return Rejection::new(denied.status, denied.message).response(),
        };
        // The token may have expired while the body came.
        let caller = match caller.current() {
            Ok(caller) => caller,
            Err(denied) => return denied.response(),
        };
        let served = match (self.visit(connection, head.headers, caller), head.method) {
            (Ok(visit), Method::POST) => visit.post(body).await,
            (Ok(visit), method @ (Method::GET | Method::DELETE)) if visit.names_session() => {
                Box::pin(visit.attend_to_session(method)).await
            }
            (Ok(visit), Method::GET | Method::DELETE)
                if one_header(&visit.headers, &VERSION).is_some_and(rpc::has_handshake) =>
            {
                Err(Rejection::no_session())
            }
            (Ok(_), _) => {
                Err(Rejection::new(StatusCode::METHOD_NOT_ALLOWED, "outside a session there is only POST"))
            }
            (Err(rejection), _) => Err(rejection),
        };
        served.unwrap_or_else(Rejection::response)
    }
}

impl Endpoint {
    /// Runs a job on a thread of its own, again after each pause that it asks for.
    fn every(&self, name: &str, job: fn(&Endpoint) -> Duration) -> io::Result<std::thread::Thread> {
        let endpoint = self.clone();
        let repeat = move || {
            loop {
                std::thread::park_timeout(job(&endpoint));
            }
        };
        Ok(std::thread::Builder::new().name(name.into()).spawn::<_, ()>(repeat)?.thread().clone())
    }

    fn visit(
        &self,
        connection: &Arc<Connection>,
        headers: HeaderMap,
        caller: Arc<Caller>,
    ) -> Result<Visit, Rejection> {
        let named = one_header(&headers, &CONVERSATION).filter(|id| id.len() <= LONGEST_CONVERSATION);
        if named.is_none() && headers.contains_key(&CONVERSATION) {
            let cause =
                format!("send one Conversation-Id, in ASCII and of at most {LONGEST_CONVERSATION} bytes");
            return Err(Rejection::new(StatusCode::BAD_REQUEST, cause));
        }
        let conversation = self.relay.guard.resume(caller.session.clone(), named);
        let (endpoint, connection, owner) = (self.clone(), connection.clone(), self.owner(&caller));
        Ok(Visit { endpoint, connection, headers, caller, owner, conversation })
    }

    /// The principal, unless that is no more than a role or is everyone: different users must not then share a
    /// session or a process.
    fn owner(&self, caller: &Caller) -> Owner {
        let registry = self.relay.guard.registry();
        let fields = &registry.policy().principal;
        let names_somebody = match fields {
            PrincipalFields::Named(names) => !names.is_empty(),
            PrincipalFields::Implied(_) => caller.session.field("sub").is_some(),
        };
        match fields.of(&caller.session) {
            Ok(principal) if names_somebody => principal.key(),
            _ => caller.identity.first_chunk().map_or(0, |half| u128::from_le_bytes(*half)),
        }
    }
}

impl Visit {
    /// A modern request's `Mcp-Session-Id` means nothing.
    fn names_session(&self) -> bool {
        self.headers.contains_key(&SESSION) && one_header(&self.headers, &VERSION) != Some(rpc::STATELESS)
    }

    async fn session(&self) -> Option<Arc<Session>> {
        let id = one_header(&self.headers, &SESSION).filter(|_| self.names_session())?;
        self.endpoint.sessions.find(id, self).await
    }

    async fn attend_to_session(self, method: Method) -> Result<Response<Body>, Rejection> {
        checks::legacy_version(&self.headers)?;
        let session = self.session().await.ok_or_else(Rejection::unknown_session)?;
        if method == Method::DELETE {
            let connection = self.connection.clone();
            let ended = connection
                .aside(true, move || self.endpoint.sessions.delete(&session, &self.conversation))
                .await;
            return ended.map(|()| Response::default()).map_err(Rejection::from);
        }
        let (reply, wait) = Reply::new(&self, session.client.clone(), false);
        if !reply.begin_stream() {
            return Err(Rejection::new(StatusCode::NOT_ACCEPTABLE, "GET gives only text/event-stream"));
        }
        session.note_stream(&reply);
        self.channel(session.client.clone(), reply, Vec::new()).take_unasked();
        Ok(wait.standing().response().await)
    }

    async fn post(self, body: aontu_net::Bytes) -> Result<Response<Body>, Rejection> {
        let (began, content_type) = (Instant::now(), self.headers.get(CONTENT_TYPE));
        if content_type.is_some_and(|stated| !has_media_type(stated.as_bytes(), JSON)) {
            return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send application/json"));
        }
        let (session, guard) = (self.session().await, &self.endpoint.relay.guard);
        let is_slow = body.len() > LARGE
            || (guard.has_remote_state() && text::read(&body, |read| may_wait(guard, read.ok())));
        let connection = self.connection.clone();
        let wait = connection
            .aside(is_slow, move || text::read(&body, |read| self.take(session, began, &body, read)))
            .await??;
        Ok(wait.response().await)
    }

    /// Gives the body to the relay, unless the transport forbids it.
    fn take(
        self,
        session: Option<Arc<Session>>,
        began: Instant,
        body: &[u8],
        read: Result<Item<'_>, DataError>,
    ) -> Result<Wait, Rejection> {
        let Endpoint { relay, sessions } = &self.endpoint;
        let message = read.as_ref().ok().copied();
        let request = match message.map(Message::of) {
            Some(Message::Request(request)) => Some(request),
            _ => None,
        };
        let answering = |rejection: Rejection| match request.and_then(|request| request.id) {
            Some(id) => Rejection { id: id.raw().into(), ..rejection },
            None => rejection,
        };
        let is_modern = match request {
            Some(request) if request.is_modern() || request.method == "server/discover" => true,
            Some(request) if request.method == "initialize" => false,
            _ => one_header(&self.headers, &VERSION) == Some(rpc::STATELESS),
        };
        let stranger = || Client::new(relay.clone(), self.owner);
        let (mut passed, mut opened) = (Vec::new(), None);
        let client = match (message, request) {
            // It gets its error, whatever its era.
            (None, _) => stranger(),
            (Some(_), Some(request)) if is_modern => {
                passed = checks::modern(&self, request).map_err(answering)?;
                stranger()
            }
            (Some(_), None) if is_modern => {
                return Err(Rejection::new(StatusCode::BAD_REQUEST, "send one request"));
            }
            (Some(_), Some(request)) if request.method == "initialize" && request.id.is_some() => {
                let session = sessions.open(&self, request)?;
                opened = HeaderValue::from_str(&session.id).ok();
                session.client.clone()
            }
            (Some(message), _) => {
                checks::legacy_version(&self.headers).map_err(answering)?;
                let absent =
                    if self.names_session() { Rejection::unknown_session } else { Rejection::no_session };
                let session = session.ok_or_else(absent).map_err(answering)?;
                if message.kind() == Kind::List {
                    checks::batch(message, session.version)?;
                }
                sessions::pass_replies(&self, &session, message);
                session.client.clone()
            }
        };
        let (reply, mut wait) = Reply::new(&self, client.clone(), is_modern);
        let is_call = request.is_some_and(|request| request.method == "tools/call");
        reply.time_from(Some(began).filter(|_| is_call));
        wait.is_standing = request.is_some_and(|request| request.method == "subscriptions/listen");
        wait.expects_answer = request.is_some_and(|request| request.id.is_some());
        wait.session = opened;
        let channel = self.channel(client, reply, passed);
        match request {
            Some(request) => channel.request(request),
            None => channel.receive(body, read),
        }
        Ok(wait)
    }

    fn channel(self, client: Arc<Client>, reply: Arc<Reply>, passed: checks::Passed) -> Arc<Channel> {
        Arc::new(Channel { client, conversation: self.conversation, outlet: reply, passed })
    }
}

/// Whether taking a message may wait for a store that is on another machine.
fn may_wait(guard: &Guard, message: Option<Item<'_>>) -> bool {
    let Some(Message::Request(request)) = message.map(Message::of) else { return true };
    let name = request.param("name").and_then(|name| name.as_str()).unwrap_or_default();
    let is_plain = |tool: &aontu_guard::Tool| !tool.requires_approval && tool.rules.all.is_empty();
    request.method != "tools/call"
        || request.param("requestState").is_some()
        || guard.may_wait_for(name)
        || !guard.registry().tool(name).is_none_or(is_plain)
}

impl Rejection {
    fn new(status: StatusCode, cause: impl Into<String>) -> Rejection {
        Rejection { status, id: "null".into(), fault: Fault::new(INVALID_REQUEST, cause) }
    }

    fn bad(fault: Fault) -> Rejection {
        Rejection { status: StatusCode::BAD_REQUEST, id: "null".into(), fault }
    }

    fn no_session() -> Rejection {
        Rejection::new(StatusCode::BAD_REQUEST, "send Mcp-Session-Id, which the response to initialize gives")
    }

    /// Another principal's looks the same.
    fn unknown_session() -> Rejection {
        Rejection::new(StatusCode::NOT_FOUND, "there is no such session; send initialize again")
    }

    fn response(self) -> Response<Body> {
        let mut response = json(self.status, self.fault.response(&self.id));
        if self.status == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }
}

impl From<io::Error> for Rejection {
    fn from(error: io::Error) -> Rejection {
        Rejection {
            status: StatusCode::INTERNAL_SERVER_ERROR,
            ..Rejection::bad(Fault::internal(error.to_string()))
        }
    }
}
