//! What the transport asks of a request's headers. Policy never reads them: it goes by the body.

use aontu_data::Item;
use aontu_net::hyper::HeaderMap;
use aontu_net::hyper::header::{HeaderName, HeaderValue};
use aontu_net::one_header;

use super::{Rejection, Visit};
use crate::relay::check_modern;
use crate::wire::headers::{self, METHOD, Mark, NAME, PARAMETER_PREFIX, VERSION};
use crate::wire::rpc::{self, Fault, HEADER_MISMATCH, INVALID_REQUEST, Message, Request};
use crate::wire::text;

/// The last version that had batches.
const WITH_BATCHES: &str = "2025-03-26";

pub type Passed = Vec<(HeaderName, HeaderValue)>;

pub fn legacy_version(headers: &HeaderMap) -> Result<(), Rejection> {
    match one_header(headers, &VERSION) {
        Some(version) if rpc::has_handshake(version) => Ok(()),
        None if !headers.contains_key(&VERSION) => Ok(()),
        version => Err(Rejection::bad(Fault::unsupported(version.unwrap_or_default()))),
    }
}

pub fn batch(batch: Item<'_>, version: &str) -> Result<(), Rejection> {
    let stands_alone = |message| matches!(Message::of(message), Message::Request(request) if request.is_modern() || request.method == "initialize");
    if version > WITH_BATCHES || batch.items().any(stands_alone) {
        let cause = format!("a batch is taken only in a session of {WITH_BATCHES}, after initialize");
        return Err(Rejection::bad(Fault::new(INVALID_REQUEST, cause)));
    }
    Ok(())
}

fn mismatch(header: &HeaderName) -> Rejection {
    Rejection::bad(Fault::new(
        HEADER_MISMATCH,
        format!("the header {header} is missing, or does not say what the body does"),
    ))
}

/// The answer is the `Mcp-Param-*` headers that the registry does not know.
pub fn modern(visit: &Visit, request: Request<'_>) -> Result<Passed, Rejection> {
    let headers = &visit.headers;
    let only = |name: &HeaderName| match headers.get_all(name).iter().nth(1) {
        Some(_) => Err(mismatch(name)),
        None => Ok(headers.get(name)),
    };
    if request.version().is_some_and(|version| one_header(headers, &VERSION) != Some(version)) {
        return Err(mismatch(&VERSION));
    }
    if request.id.is_none() {
        return Ok(Vec::new());
    }
    check_modern(request).map_err(Rejection::bad)?;
    if one_header(headers, &METHOD) != Some(request.method) {
        return Err(mismatch(&METHOD));
    }
    let Some(name) = headers::naming_parameter(request.method).and_then(|key| request.param(key)?.as_str())
    else {
        return Ok(Vec::new());
    };
    if only(&NAME)?.and_then(headers::decode).as_deref() != Some(name) {
        return Err(mismatch(&NAME));
    }
    if request.method != "tools/call" {
        return Ok(Vec::new());
    }
    let registry = visit.endpoint.relay.guard.registry();
    let tool =
        registry.tool(name).filter(|tool| tool.has_headers && tool.admits_role(visit.caller.session.role()));
    let marks =
        tool.and_then(|tool| text::reread(registry.mcp_entry(tool).ok()?, Mark::all_in)).unwrap_or_default();
    for mark in &marks {
        if !mark.agrees(request.param("arguments"), only(&mark.header)?) {
            return Err(mismatch(&mark.header));
        }
    }
    let is_passed = |name: &HeaderName| {
        name.as_str().starts_with(PARAMETER_PREFIX) && marks.iter().all(|mark| mark.header != name)
    };
    Ok(headers
        .iter()
        .filter(|(name, _)| is_passed(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect())
}
