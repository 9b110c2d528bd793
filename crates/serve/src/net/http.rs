//! The routes.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use aontu_data::{Item, write_json_string};
use aontu_guard::{Conversation, RefusalCode, Session};
use aontu_net::hyper::body::Incoming;
use aontu_net::hyper::header::{self, HeaderMap, HeaderName};
use aontu_net::hyper::{self, Method, Response, StatusCode};
use aontu_net::{Body, Connection, Denied, LARGE, json, one_header};
use percent_encoding::percent_decode_str;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;

use super::{Worker, socket};
use crate::db::Kind;
use crate::declare;
use crate::refusal::{Answer, Code, Refusal};
use crate::service::{Caller, Request, Service};

const CONVERSATION: HeaderName = HeaderName::from_static("conversation-id");
const SUBPROTOCOL: &str = "sirannon.v1";

pub async fn respond(
    worker: &Worker,
    connection: &Arc<Connection>,
    request: hyper::Request<Incoming>,
) -> Response<Body> {
    let (head, body) = request.into_parts();
    let service = &worker.server.service;
    let mut steps = head.uri.path().split('/').skip(1);
    let steps: [Option<&str>; 5] = std::array::from_fn(|_| steps.next());
    let answer = match (&head.method, steps) {
        (
            &Method::POST,
            [Some("db"), Some(database), Some(verb @ ("query" | "execute")), Some(name), None],
        ) if !database.is_empty() && !name.is_empty() => {
            let kind = if verb == "query" { Kind::Read } else { Kind::Write };
            let came = Instant::now();
            let caller = match connection.authenticate(&head.headers).await {
                Ok(caller) => caller,
                Err(denied) => return connection.discard(body).await.unwrap_or(denied).response(),
            };
            let call = call(worker, connection, caller, &head.headers, body, kind, [database, name]);
            let answer = call.await;
            worker.server.count(&percent_decode_str(name).decode_utf8_lossy(), &answer, came);
            answer
        }
        (&Method::GET, [Some("db"), Some(database), None, ..])
            if head.headers.contains_key(header::UPGRADE) =>
        {
            match upgrade(worker, connection, database, hyper::Request::from_parts(head.clone(), ())).await {
                Ok(response) => return response,
                Err(refusal) => Err(refusal),
            }
        }
        (&Method::GET, [Some("health"), Some("ready"), None, ..]) => Ok(readiness(service)),
        (&Method::GET, [Some("capabilities"), None, ..]) => {
            Ok(format!(r#"{{"capabilities":["query.named"],"registry":{{"digest":"{}"}}}}"#, service.digest))
        }
        (method, steps) => {
            connection.discard(body).await;
            Err(match (method, steps) {
                (
                    &Method::POST,
                    [
                        Some("db"),
                        Some(_),
                        Some("query" | "execute" | "transaction" | "batch" | "load"),
                        None,
                        _,
                    ],
                ) => Refusal::sql_not_accepted(),
                _ => Refusal::new(Code::NotFound, "There is no such route."),
            })
        }
    };
    response(answer)
}

async fn call(
    worker: &Worker,
    connection: &Connection,
    caller: Arc<aontu_net::Caller>,
    headers: &HeaderMap,
    body: Incoming,
    kind: Kind,
    path: [&str; 2],
) -> Answer {
    let (server, service) = (worker.server.clone(), &worker.server.service);
    let body = connection.read_body(body).await?;
    // The token may have expired while the body came.
    let conversation = conversation(service, &caller.current()?.session, headers)?;
    let caller = Caller { conversation: &conversation, call_id: None };
    let (database, name) = (decode(service, caller, path[0])?, decode(service, caller, path[1])?);
    let (database, name) = (database.into_owned(), name.into_owned());
    let call = connection.aside(body.len() >= LARGE || service.guard.may_wait_for(&name), move || {
        let (service, caller) = (&server.service, Caller { conversation: &conversation, call_id: None });
        service.with_object(caller, if body.is_empty() { b"{}" } else { &body }, Some(&name), |body| {
            check_concern(body, kind).map_err(|fault| {
                service.refuse_for(caller, Some(&name), RefusalCode::InvalidRequest, fault)
            })?;
            service.check_database(caller, &database, Some(&name))?;
            service.admit(caller, Request { name: &name, kind: Some(kind), arguments: body.get("args") })
        })
    });
    worker.lane.submit(call.await??).answer().await
}

async fn upgrade(
    worker: &Worker,
    connection: &Arc<Connection>,
    database: &str,
    request: hyper::Request<()>,
) -> Result<Response<Body>, Refusal> {
    let (service, headers) = (&worker.server.service, request.headers());
    let mut response = create_response_with_body(&request, Body::default)
        .map_err(|why| Refusal::new(Code::Gate(RefusalCode::InvalidRequest), why.to_string()))?;
    // A browser can set no header on a WebSocket but its subprotocols.
    let offered =
        headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter().filter_map(|list| list.to_str().ok());
    let offered: Vec<&str> = offered.flat_map(|list| list.split(',')).map(str::trim).collect();
    if offered.contains(&SUBPROTOCOL) {
        let chosen = header::HeaderValue::from_static(SUBPROTOCOL);
        response.headers_mut().insert(header::SEC_WEBSOCKET_PROTOCOL, chosen);
    }
    let token =
        aontu_net::bearer(headers).or_else(|| offered.iter().find_map(|one| one.strip_prefix("bearer.")));
    let caller: Result<_, Denied> = match connection.authenticate_token(token).await {
        Ok(known) => {
            let conversation = conversation(service, &known.session, headers)?;
            let caller = Caller { conversation: &conversation, call_id: None };
            service.check_database(caller, &decode(service, caller, database)?, None)?;
            Ok((known, conversation))
        }
        Err(denied) => Err(denied),
    };
    tokio::spawn(socket::converse(worker.clone(), connection.clone(), hyper::upgrade::on(request), caller));
    Ok(response)
}

/// A name that cannot be read is not taken for none, as the call would then be judged by another's memory.
fn conversation(
    service: &Service,
    session: &Arc<Session>,
    headers: &HeaderMap,
) -> Result<Conversation, Refusal> {
    let name = one_header(headers, CONVERSATION);
    let conversation = service.guard.resume(session.clone(), name);
    if name.is_none() && headers.contains_key(CONVERSATION) {
        let (caller, message) =
            (Caller { conversation: &conversation, call_id: None }, "Send one Conversation-Id, in ASCII.");
        return Err(service.refuse_for(caller, None, RefusalCode::InvalidRequest, message));
    }
    Ok(conversation)
}

fn decode<'s>(service: &Service, caller: Caller<'_>, step: &'s str) -> Result<Cow<'s, str>, Refusal> {
    let is_escape =
        |rest: &str| rest.get(..2).is_some_and(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let decoded =
        percent_decode_str(step).decode_utf8().ok().filter(|_| step.split('%').skip(1).all(is_escape));
    decoded.ok_or_else(|| {
        service.refuse_for(
            caller,
            None,
            RefusalCode::InvalidRequest,
            "The path is not percent-encoded UTF-8.",
        )
    })
}

/// One node meets every level, so only the shape matters.
pub fn check_concern(request: Item<'_>, kind: Kind) -> Result<(), &'static str> {
    let (key, strongest, fault) = match kind {
        Kind::Read => {
            ("readConcern", "linearizable", "readConcern is {level}: local, majority or linearizable.")
        }
        Kind::Write => {
            ("writeConcern", "all", "writeConcern is {level, timeoutMs?}: local, majority or all.")
        }
    };
    let is_sound = |(key, value): (&str, Item<'_>)| match key {
        "level" => value.as_str().is_some_and(|level| ["local", "majority", strongest].contains(&level)),
        "timeoutMs" => kind == Kind::Write && value.as_i64().is_some_and(|limit| limit > 0),
        _ => false,
    };
    match request.get(key) {
        Some(concern) if concern.get("level").is_none() || !concern.entries().all(is_sound) => Err(fault),
        _ => Ok(()),
    }
}

fn readiness(service: &Service) -> String {
    let is_away = service.database.is_away();
    let status = if is_away { "degraded" } else { "ok" };
    let mut json = format!(r#"{{"status":"{status}","databases":[{{"id":"#);
    write_json_string(&mut json, declare::database(&service.registry));
    format!(r#"{json},"readOnly":{},"closed":{is_away}}}]}}"#, service.database.is_read_only())
}

fn response(answer: Answer) -> Response<Body> {
    let refusal = match answer {
        Ok(answer) => return json(StatusCode::OK, answer),
        Err(refusal) => refusal,
    };
    let status =
        StatusCode::from_u16(refusal.code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = json(status, format!(r#"{{"error":{}}}"#, refusal.to_json()));
    response.headers_mut().extend(refusal.retry_after.map(|wait| (header::RETRY_AFTER, wait.into())));
    response
}
