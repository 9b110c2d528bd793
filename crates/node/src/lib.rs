//! The guard's methods as functions on handles, with JSON text in and out. `js/index.ts` makes classes of them.

// napi registers nothing in a test build, where all would be dead code. The tests are in `test/`.
#![cfg(not(test))]

mod conversation;
mod task;

use std::path::Path;

use aontu_guard::{Guard, OpenError, Overlay, Session, Settings, Target};
use napi::bindgen_prelude::External;
use napi::{Error, Result};
use napi_derive::napi;

#[napi(object)]
pub struct Options {
    pub state: Option<String>,
    pub audit: Option<String>,
    pub expect_digest: Option<String>,
    pub record: Option<String>,
    pub shadow: Option<bool>,
    pub remote: Option<bool>,
}

pub struct Opened {
    guard: Guard,
    left_out: Vec<String>,
}

fn failure(cause: impl ToString) -> Error {
    Error::from_reason(cause.to_string())
}

/// With `tools`, the file or the text is a policy to lay over them.
#[napi(catch_unwind)]
pub fn open(
    file: Option<String>,
    text: Option<String>,
    tools: Option<String>,
    options: Options,
) -> Result<External<Opened>> {
    let settings = Settings {
        state: options.state.map(Into::into),
        expect_digest: options.expect_digest,
        record: options.record.map(Into::into),
        shadow: options.shadow.unwrap_or(false),
        remote: options.remote.unwrap_or(false),
        ..Settings::default()
    };
    let settings = settings.with_audit(options.audit.as_deref().map(Path::new)).map_err(failure)?;
    let text = text.unwrap_or_default();
    let overlay = file.as_deref().map_or(Overlay::Text(&text), |file| Overlay::File(Path::new(file)));
    let opened = match (tools, overlay) {
        (Some(tools), overlay) => Guard::from_tools(tools.as_bytes(), overlay, settings),
        (None, Overlay::File(file)) => Guard::open(file, settings).map(|guard| (guard, Vec::new())),
        (None, Overlay::Text(text)) => Guard::from_text(text, settings).map(|guard| (guard, Vec::new())),
    };
    opened.map(|(guard, left_out)| External::new(Opened { guard, left_out })).map_err(failure)
}

#[napi]
pub fn left_out(opened: &External<Opened>) -> Vec<String> {
    opened.left_out.clone()
}

#[napi(catch_unwind)]
pub fn digest(opened: &External<Opened>) -> Result<String> {
    opened.guard.digest().map_err(failure)
}

#[napi(catch_unwind)]
pub fn refresh(opened: &External<Opened>) -> Result<bool> {
    opened.guard.refresh().map_err(|error| failure(OpenError::from(error)))
}

#[napi(catch_unwind)]
pub fn vet(opened: &External<Opened>, at: String, json: String) -> String {
    opened.guard.vet(&at, json.as_bytes()).to_json().to_string()
}

#[napi(catch_unwind)]
pub fn why(opened: &External<Opened>, path: String) -> Result<String> {
    Ok(opened.guard.why(&path).map_err(failure)?.json.to_string())
}

#[napi(catch_unwind)]
pub fn tool(
    opened: &External<Opened>,
    name: String,
    provider: String,
    strict: bool,
) -> Result<Option<String>> {
    let entry = opened.guard.tool(&name, Target::named(&provider, strict).map_err(failure)?);
    Ok(entry.transpose().map_err(failure)?.map(|entry| entry.to_string()))
}

#[napi(catch_unwind)]
pub fn conversation(
    opened: &External<Opened>,
    session: String,
    id: Option<String>,
) -> Result<External<aontu_guard::Conversation>> {
    let (guard, session) = (&opened.guard, Session::from_json(session.as_bytes()).map_err(failure)?);
    Ok(External::new(if id.is_some() {
        guard.resume(session, id.as_deref())
    } else {
        guard.conversation(session)
    }))
}
