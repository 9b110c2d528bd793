//! The routes.

use std::borrow::Cow;
use std::sync::Arc;

use aontu_data::{Item, write_json_string};
use aontu_guard::{Conversation, RefusalCode, Session};
use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, WebSocketUpgrade};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use percent_encoding::percent_decode_str;

use super::{PATIENCE, Peer, Server, socket};
use crate::db::Kind;
use crate::declare;
use crate::refusal::{Answer, Code, Refusal};
use crate::service::{Caller, Request, Service};

/// A peer that is still sending when its connection closes never sees the answer, so this much of an
/// unwanted body is read and thrown away.
const MOST_DISCARDED: usize = 16 << 20;
const CONVERSATION: HeaderName = HeaderName::from_static("conversation-id");

pub async fn respond(peer: &Arc<Peer>, request: hyper::Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    let (server, service) = (&*peer.server, &peer.server.service);
    let mut steps = head.uri.path().split('/').skip(1);
    let steps: [Option<&str>; 5] = std::array::from_fn(|_| steps.next());
    let answer = match (&head.method, steps) {
        (
            &Method::POST,
            [Some("db"), Some(database), Some(verb @ ("query" | "execute")), Some(name), None],
        ) if !database.is_empty() && !name.is_empty() => {
            let kind = if verb == "query" { Kind::Read } else { Kind::Write };
            call(peer, &head.headers, body, kind, [database, name]).await
        }
        (&Method::GET, [Some("db"), Some(database), None, ..])
            if head.headers.contains_key(header::UPGRADE) =>
        {
            match upgrade(peer, database, head.clone()).await {
                Ok(response) => return response,
                Err(refusal) => Err(refusal),
            }
        }
        (&Method::GET, [Some("health"), None, ..]) => Ok(r#"{"status":"ok"}"#.into()),
        (&Method::GET, [Some("health"), Some("ready"), None, ..]) => Ok(readiness(service)),
        (&Method::GET, [Some("capabilities"), None, ..]) => {
            Ok(format!(r#"{{"capabilities":["query.named"],"registry":{{"digest":"{}"}}}}"#, service.digest))
        }
        (method, steps) => {
            drop(read_body(server, body, false).await);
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

async fn call(peer: &Peer, headers: &HeaderMap, body: Incoming, kind: Kind, path: [&str; 2]) -> Answer {
    let (server, service) = (&*peer.server, &peer.server.service);
    let caller = server.authentication.caller(bearer(headers));
    let body = read_body(server, body, caller.is_ok()).await?;
    // The token may have expired while the body came.
    let caller = caller?.current()?;
    let conversation = &conversation(service, &caller.session, headers)?;
    let caller = Caller { conversation, call_id: None };
    let (database, name) = (decode(service, caller, path[0])?, decode(service, caller, path[1])?);
    let call =
        service.with_object(caller, if body.is_empty() { b"{}" } else { &body }, Some(&name), |body| {
            check_concern(body, kind).map_err(|fault| {
                service.refuse_for(caller, Some(&name), RefusalCode::InvalidRequest, fault)
            })?;
            service.check_database(caller, &database, Some(&name))?;
            service.admit(caller, Request { name: &name, kind: Some(kind), arguments: body.get("args") })
        })?;
    drop(body);
    peer.lane.submit(call).answer().await
}

async fn upgrade(peer: &Arc<Peer>, database: &str, mut head: Parts) -> Result<Response, Refusal> {
    let server = &peer.server;
    let upgrade = WebSocketUpgrade::from_request_parts(&mut head, &()).await;
    let upgrade =
        upgrade.map_err(|why| Refusal::new(Code::Gate(RefusalCode::InvalidRequest), why.body_text()))?;
    // A browser can set no header on a WebSocket but its subprotocols.
    let offered = head.headers.get_all(header::SEC_WEBSOCKET_PROTOCOL).iter();
    let mut offered = offered.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
    let token = bearer(&head.headers).or_else(|| offered.find_map(|one| one.trim().strip_prefix("bearer.")));
    let caller = match server.authentication.caller(token) {
        Ok(known) => {
            let conversation = conversation(&server.service, &known.session, &head.headers)?;
            let caller = Caller { conversation: &conversation, call_id: None };
            server.service.check_database(caller, &decode(&server.service, caller, database)?, None)?;
            Ok((known, conversation))
        }
        Err(refusal) => Err(refusal),
    };
    let limit = if caller.is_ok() { server.max_body } else { 128 };
    let upgrade = upgrade.read_buffer_size(4 << 10).max_message_size(limit).max_frame_size(limit);
    let peer = peer.clone();
    Ok(upgrade.protocols(["sirannon.v1"]).on_upgrade(move |socket| socket::converse(peer, socket, caller)))
}

/// A name that cannot be read is not taken for none, as the call would then be judged by another's memory.
fn conversation(
    service: &Service,
    session: &Arc<Session>,
    headers: &HeaderMap,
) -> Result<Conversation, Refusal> {
    let name = header_text(headers, CONVERSATION);
    let conversation = service.guard.resume(session.clone(), name);
    if name.is_none() && headers.contains_key(CONVERSATION) {
        let (caller, message) =
            (Caller { conversation: &conversation, call_id: None }, "Send one Conversation-Id, in ASCII.");
        return Err(service.refuse_for(caller, None, RefusalCode::InvalidRequest, message));
    }
    Ok(conversation)
}

/// Two such headers could be read one way by a proxy and another way here, so they count as none.
fn header_text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_ascii())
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

async fn read_body(server: &Server, mut body: Incoming, is_wanted: bool) -> Result<Bytes, Refusal> {
    let limit = server.max_body;
    let most = limit.saturating_add(MOST_DISCARDED);
    let too_large =
        || Refusal::new(Code::PayloadTooLarge, format!("The body is over the limit of {limit} bytes."));
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let (mut kept, mut length) = (Vec::new(), 0usize);
    let read = async {
        while length <= most && !body.is_end_stream() {
            let Some(frame) = body.frame().await else { break };
            let chunk = frame?.into_data().unwrap_or_default();
            length = length.saturating_add(chunk.len());
            if is_wanted && length <= limit {
                kept.extend_from_slice(&chunk);
            }
        }
        Ok::<_, hyper::Error>(())
    };
    match tokio::time::timeout(PATIENCE, read).await {
        _ if length > limit => Err(too_large()),
        Ok(Ok(())) => Ok(kept.into()),
        _ => Err(Refusal::new(Code::Gate(RefusalCode::InvalidRequest), "The body did not arrive whole.")),
    }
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
    let mut json = String::from(r#"{"status":"ok","databases":[{"id":"#);
    write_json_string(&mut json, declare::database(&service.registry));
    format!(r#"{json},"readOnly":{},"closed":false}}]}}"#, service.database.is_read_only())
}

pub fn envelope(refusal: &Refusal) -> String {
    format!(r#"{{"error":{}}}"#, refusal.to_json())
}

fn response(answer: Answer) -> Response {
    let mut response = match answer {
        Ok(json) => Response::new(Body::from(json)),
        Err(refusal) => {
            let mut response = Response::new(Body::from(envelope(&refusal)));
            let status = StatusCode::from_u16(refusal.code.http_status());
            *response.status_mut() = status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            if response.status() == StatusCode::UNAUTHORIZED {
                response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            response.headers_mut().extend(refusal.retry_after.map(|wait| (header::RETRY_AFTER, wait.into())));
            response
        }
    };
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
