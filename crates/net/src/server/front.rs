//! What every request meets before a handler does, and every response after.

use std::sync::Arc;

use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};

use super::{Connection, Handler};
use crate::auth::INSUFFICIENT_SCOPE;
use crate::{Body, Denied, json, one_header};

pub async fn respond(
    handler: &impl Handler,
    connection: &Arc<Connection>,
    request: Request<Incoming>,
) -> Response<Body> {
    let (server, headers) = (&connection.server, request.headers());
    // A load balancer's probe names whatever host it likes.
    if request.uri().path() == "/health" && matches!(*request.method(), Method::GET | Method::HEAD) {
        return json(StatusCode::OK, r#"{"status":"ok"}"#);
    }
    if let Err(denied) = server.site.admit(headers, server.is_local) {
        server.metrics.decided(None, denied.code);
        connection.discard(request.into_body()).await;
        return denied.response();
    }
    let is_listed = one_header(headers, header::ORIGIN).is_some_and(|origin| server.site.lists(origin));
    let page = if is_listed { headers.get(header::ORIGIN).cloned() } else { None };
    let has_token = headers.contains_key(header::AUTHORIZATION);
    let metadata = server.discovery.metadata_at(request.uri().path());
    let mut response = match (request.method(), metadata) {
        (&Method::OPTIONS, _) if is_listed => preflight(headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS)),
        (&Method::GET, Some(metadata)) => json(StatusCode::OK, metadata.to_owned()),
        (&Method::GET, None) if request.uri().path() == "/metrics" => metrics(connection, headers).await,
        _ => handler.respond(connection, request).await,
    };
    let is_narrow = |denied: &Denied| denied.code == INSUFFICIENT_SCOPE;
    let challenge = match response.status() {
        StatusCode::UNAUTHORIZED if has_token => Some(&server.discovery.bad_token),
        StatusCode::UNAUTHORIZED => Some(&server.discovery.no_token),
        _ if response.extensions().get().is_some_and(is_narrow) => Some(&server.discovery.narrow_token),
        _ => None,
    };
    let headers = response.headers_mut();
    if let Some(challenge) = challenge {
        headers.insert(header::WWW_AUTHENTICATE, challenge.clone());
    }
    if let Some(page) = page {
        let exposed = HeaderValue::from_static("mcp-session-id, retry-after, www-authenticate");
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, page);
        headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
        headers.append(header::VARY, header::ORIGIN.into());
    }
    response.map(|body| body.charged_to(&connection.account))
}

fn preflight(asked: Option<&HeaderValue>) -> Response<Body> {
    let mut response = Response::new(Body::default());
    *response.status_mut() = StatusCode::NO_CONTENT;
    let headers = response.headers_mut();
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, POST, DELETE"));
    headers.insert(header::ACCESS_CONTROL_MAX_AGE, 600.into());
    headers.extend(asked.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone())));
    response
}

/// They name the tools and tell how much each is used, which is not for strangers.
async fn metrics(connection: &Connection, headers: &header::HeaderMap) -> Response<Body> {
    if !connection.server.has_public_metrics
        && let Err(denied) = connection.authenticate(headers).await
    {
        return denied.response();
    }
    let mut response = Response::new(connection.metrics().to_string().into());
    let kind = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(header::CONTENT_TYPE, kind);
    response
}
