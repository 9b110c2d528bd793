//! A conversation and its rulings. A function that can be refused gives the refusal as JSON, and otherwise null.

use std::sync::Arc;

use aontu_data::{Format, Tape};
use aontu_guard::{
    Approval, Call, Conversation, Refusal, RefusalCode, Ruling, Target, ToolResult, json_string,
};
use napi::Result;
use napi::bindgen_prelude::{AsyncTask, External};
use napi_derive::napi;

use crate::failure;
use crate::task::{Work, later, later_as};

type Held = External<Arc<Ruling>>;

#[napi(object)]
#[derive(Default)]
pub struct Occasion {
    pub approved: Option<bool>,
    pub strict: Option<bool>,
    pub call_id: Option<String>,
}

#[napi(string_enum = "lowercase")]
pub enum Form {
    Value,
    Text,
    Mcp,
    Failed,
    Unreadable,
}

impl Occasion {
    fn call<'c>(&'c self, tool: &'c str) -> Call<'c> {
        let approval = if self.approved == Some(true) { Approval::Given } else { Approval::NotGiven };
        Call {
            approval,
            null_is_absent: self.strict == Some(true),
            id: self.call_id.as_deref(),
            ..Call::new(tool, None)
        }
    }
}

fn told(done: std::result::Result<(), Refusal>) -> Option<String> {
    let refusal = done.err()?;
    let text =
        if refusal.code == RefusalCode::ResultWithheld { refusal.to_string() } else { refusal.message };
    Some(format!(r#"{{"code":"{}","message":{}}}"#, refusal.code.name(), json_string(&text)))
}

/// `None` for a call that is allowed as it was sent, and of which nothing more need be heard.
fn rule(chat: &Conversation, tool: &str, json: &str, occasion: &Occasion) -> Option<Arc<Ruling>> {
    let ruling = chat.decide_text(occasion.call(tool), json.as_bytes());
    (!ruling.is_plain()).then(|| Arc::new(ruling))
}

fn see(chat: &Conversation, ruling: &Ruling, form: &Form, text: &str) -> Option<String> {
    let mut tape = Tape::default();
    let result = match form {
        Form::Value => tape.read_str(text, Format::Json).map_or(ToolResult::Unreadable, ToolResult::Value),
        Form::Mcp => tape.read_str(text, Format::Json).map_or(ToolResult::Unreadable, ToolResult::Mcp),
        Form::Text => ToolResult::Text(text),
        Form::Failed => ToolResult::Failed,
        Form::Unreadable => ToolResult::Unreadable,
    };
    told(chat.observe(ruling, result))
}

#[napi]
pub fn conversation_id(chat: &External<Conversation>) -> Option<String> {
    chat.id().map(String::from)
}

#[napi]
pub fn said(chat: &External<Conversation>, text: String) -> Option<String> {
    told(chat.said(&text))
}

#[napi]
pub fn said_async(chat: &External<Conversation>, text: String) -> AsyncTask<Work<Option<String>>> {
    let chat = Conversation::clone(chat);
    later(move || told(chat.said(&text)))
}

#[napi]
pub fn decide(
    chat: &External<Conversation>,
    tool: String,
    json: String,
    occasion: Option<Occasion>,
) -> Option<External<Arc<Ruling>>> {
    rule(chat, &tool, &json, &occasion.unwrap_or_default()).map(External::new)
}

#[napi]
pub fn decide_async(
    chat: &External<Conversation>,
    tool: String,
    json: String,
    occasion: Option<Occasion>,
) -> AsyncTask<Work<Option<Arc<Ruling>>, Option<Held>>> {
    let chat = Conversation::clone(chat);
    later_as(
        move || rule(&chat, &tool, &json, &occasion.unwrap_or_default()),
        |ruling| ruling.map(External::new),
    )
}

#[napi]
pub fn would_ask(
    chat: &External<Conversation>,
    tool: String,
    json: String,
    occasion: Option<Occasion>,
) -> AsyncTask<Work<bool>> {
    let chat = Conversation::clone(chat);
    later(move || chat.would_ask(occasion.unwrap_or_default().call(&tool), json.as_bytes()))
}

/// For arguments that have no JSON.
#[napi]
pub fn refuse(
    chat: &External<Conversation>,
    tool: String,
    cause: String,
    call_id: Option<String>,
) -> External<Arc<Ruling>> {
    let refusal = Refusal::new(RefusalCode::InvalidJson, cause);
    External::new(Arc::new(chat.refuse(Some(&tool), call_id.as_deref(), refusal)))
}

#[napi]
pub fn awaits_result(chat: &External<Conversation>, ruling: &External<Arc<Ruling>>) -> bool {
    chat.awaits_result(ruling)
}

#[napi]
pub fn observe(
    chat: &External<Conversation>,
    ruling: &External<Arc<Ruling>>,
    form: Form,
    text: String,
) -> Option<String> {
    see(chat, ruling, &form, &text)
}

#[napi]
pub fn observe_async(
    chat: &External<Conversation>,
    ruling: &External<Arc<Ruling>>,
    form: Form,
    text: String,
) -> AsyncTask<Work<Option<String>>> {
    let (chat, ruling) = (Conversation::clone(chat), Arc::clone(ruling));
    later(move || see(&chat, &ruling, &form, &text))
}

#[napi]
pub fn undo(chat: &External<Conversation>, ruling: &External<Arc<Ruling>>) -> Option<String> {
    told(chat.undo(ruling))
}

#[napi]
pub fn forget(chat: &External<Conversation>) -> Result<bool> {
    chat.forget().map_err(failure)
}

#[napi(catch_unwind)]
pub fn tools(chat: &External<Conversation>, provider: String, strict: bool) -> Result<String> {
    let list = chat.tools(Target::named(&provider, strict).map_err(failure)?);
    Ok(list.map_err(|errors| failure(errors.join("\n")))?.to_string())
}

#[napi]
pub fn may_call(chat: &External<Conversation>, tool: String) -> bool {
    chat.may_call(&tool)
}

#[napi]
pub fn is_allowed(ruling: &External<Arc<Ruling>>) -> bool {
    ruling.is_allowed()
}

#[napi]
pub fn ruling_json(ruling: &External<Arc<Ruling>>) -> String {
    ruling.to_json()
}

#[napi]
pub fn arguments_json(ruling: &External<Arc<Ruling>>) -> Option<String> {
    ruling.arguments().map(String::from)
}

#[napi]
pub fn question(ruling: &External<Arc<Ruling>>) -> String {
    ruling.question()
}
