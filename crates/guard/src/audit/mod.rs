//! One JSON line for each decision: who called what, and why it was refused. No line holds an argument's value,
//! or a session's unless that is asked for.

mod blame;
mod key;
mod log;

use std::fmt::Write;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::SystemTime;

use aontu_data::write_json_string;
use aontu_syntax::Visible;
use blame::Blame;
pub use key::AuditKey;
use log::Log;

use crate::caller::Caller;
use crate::{Approval, Call, Refusal, Registry, Ruling};

/// A name or an id may be the caller's own text, of any length.
const LONGEST_TEXT: usize = 256;

#[derive(Debug)]
pub struct Audit {
    log: Arc<Log>,
    key: AuditKey,
    shows_principal: bool,
    /// It starts anywhere, so that the ids of two processes do not meet.
    next_id: AtomicU64,
}

/// One decision.
pub(crate) struct Record<'r> {
    pub registry: &'r Registry,
    /// `None` where a door refuses before it knows who is calling.
    pub caller: Option<Caller<'r>>,
    pub tool: Option<&'r str>,
    pub call_id: Option<&'r str>,
    pub call: Option<Call<'r>>,
    /// `allow`, `ask`, `refuse` or `withhold`.
    pub decision: &'static str,
    pub refusal: Option<&'r Refusal>,
}

/// For a door that runs an allowed call, and so can record what became of it. If it is dropped before that, the
/// outcome is recorded as unknown.
#[derive(Debug)]
pub struct Receipt {
    log: Arc<Log>,
    tool: String,
    /// The members that tie the outcome to its decision.
    origin: String,
    is_closed: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate<'c> {
    Done,
    /// It changed nothing, and the caller was given this code.
    Failed(&'c str),
    /// It may or may not have taken effect.
    Unknown,
}

impl Audit {
    /// Opens the log for appending, and creates it if need be. Until it is given a key, a principal's hash holds
    /// for this `Audit` alone.
    pub fn open(path: &Path) -> io::Result<Audit> {
        let (key, next_id) =
            (AuditKey::random()?, AtomicU64::new(getrandom::u64().map_err(io::Error::other)?));
        Ok(Audit { log: Arc::new(Log::open(path)?), key, shows_principal: false, next_id })
    }

    #[must_use]
    pub fn with_key(self, key: AuditKey) -> Audit {
        Audit { key, ..self }
    }

    /// Whether each line has the principal's values beside its hash.
    #[must_use]
    pub fn showing_principal(self, shows_principal: bool) -> Audit {
        Audit { shows_principal, ..self }
    }

    /// The answer is the line's id.
    pub(crate) fn record(&self, record: Record<'_>) -> io::Result<u64> {
        let id = self.next_id.fetch_add(1, Relaxed);
        let code = record.refusal.map(|refusal| refusal.code.name());
        let mut line = start_line(record.tool, Some(record.decision), code);
        line += &self.origin(record.registry, record.caller, record.call_id, id)?;
        let is_approved = record.call.is_some_and(|call| call.approval == Approval::Given);
        let _ = write!(line, r#","approved":{is_approved}"#);
        if record.caller.is_some_and(|caller| caller.is_shadow) {
            line += r#","shadow":true"#;
        }
        let Blame { paths, rules } = Blame::of(&record);
        for (key, texts) in [("paths", paths), ("rules", rules)] {
            let items: Vec<String> = texts.iter().map(|text| crate::json_string(cut(text))).collect();
            let _ = write!(line, r#","{key}":[{}]"#, items.join(","));
        }
        self.log.append(end_line(line)).map(|()| id)
    }

    pub(crate) fn receipt(
        &self,
        registry: &Registry,
        caller: Caller<'_>,
        ruling: &Ruling,
    ) -> Option<Receipt> {
        // It fails only for want of a digest, and then so did the decision.
        let origin = self.origin(registry, Some(caller), ruling.call_id.as_deref(), ruling.audit_id).ok()?;
        Some(Receipt {
            log: self.log.clone(),
            tool: ruling.tool()?.into(),
            origin,
            is_closed: AtomicBool::new(false),
        })
    }

    fn origin(
        &self,
        registry: &Registry,
        caller: Option<Caller<'_>>,
        call_id: Option<&str>,
        id: u64,
    ) -> io::Result<String> {
        let digest = registry.digest().map_err(|error| io::Error::other(error.to_string()))?;
        let principal = caller.and_then(|caller| registry.policy().principal.of(caller.inputs.session).ok());
        let mut members = format!(r#","digest":"{digest}","id":"{id:016x}""#);
        member(&mut members, "principal", principal.map(|principal| self.key.disguise(principal)).as_deref());
        if let Some(principal) = principal.filter(|_| self.shows_principal) {
            let _ =
                write!(members, r#","principal_values":{}"#, crate::session::object_of(principal.fields()));
        }
        member(&mut members, "conversation", caller.and_then(|caller| caller.conversation));
        member(&mut members, "call_id", call_id);
        Ok(members)
    }
}

impl Receipt {
    /// Only the first outcome counts.
    pub fn close(&self, fate: Fate<'_>) -> io::Result<()> {
        if self.is_closed.swap(true, Relaxed) {
            return Ok(());
        }
        let (outcome, code) = match fate {
            Fate::Done => ("done", None),
            Fate::Failed(code) => ("failed", Some(code)),
            Fate::Unknown => ("unknown", None),
        };
        let mut line = start_line(Some(&self.tool), None, code) + &self.origin;
        member(&mut line, "outcome", Some(outcome));
        self.log.append(end_line(line))
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        // A decision with no outcome says the same.
        let _ = self.close(Fate::Unknown);
    }
}

fn start_line(tool: Option<&str>, decision: Option<&str>, code: Option<&str>) -> String {
    // The formatter panics on a time before 1970.
    let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
    let mut line = String::with_capacity(512);
    let _ = write!(line, r#"{{"time":"{time}""#);
    for (key, text) in [("tool", tool), ("decision", decision), ("code", code)] {
        member(&mut line, key, text);
    }
    line
}

fn end_line(line: String) -> String {
    let is_plain = line.is_ascii() && !line.contains('\u{7f}');
    (if is_plain { line } else { Visible(&line).to_string() }) + "}\n"
}

fn member(line: &mut String, key: &str, text: Option<&str>) {
    line.extend([",\"", key, "\":"]);
    match text {
        Some(text) => write_json_string(line, cut(text)),
        None => line.push_str("null"),
    }
}

fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}
