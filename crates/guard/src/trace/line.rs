//! One line of a trace. The errors are what is wrong with it.

use std::time::{Duration, SystemTime};

use aontu_data::{Item, Kind};

use super::Expectation;
use crate::{Answer, Approval, Call, RefusalCode, Session, ToolResult, quoted};

pub enum Line<'l> {
    Conversation {
        id: String,
        session: Option<Session>,
    },
    Said(&'l str),
    Call {
        call: Call<'l>,
        expect: Option<Expectation>,
        cwd: Option<&'l str>,
        reference: Option<&'l str>,
    },
    /// What became of an earlier call.
    ResultOf(&'l str),
}

#[derive(Clone, Copy)]
pub enum Outcome<'l> {
    /// The line does not say.
    Untold,
    Ran(ToolResult<'l>),
    /// It failed, if it was allowed to run at all.
    Failed,
    Undone,
}

pub fn read(line: Item<'_>) -> Result<Line<'_>, String> {
    const KINDS: [&str; 4] = ["conversation", "said", "tool", "result_of"];
    let mut kinds = KINDS.into_iter().filter(|key| given(line, key).is_some());
    match (kinds.next(), kinds.next()) {
        (Some(one), Some(other)) => {
            Err(format!("{} and {} each need a line of their own", quoted(one), quoted(other)))
        }
        (Some("conversation"), _) => {
            let id = given(line, "conversation").filter(|id| matches!(id.kind(), Kind::Text | Kind::Number));
            let id = id.ok_or(r#""conversation" must be a string or a number"#)?;
            let session = given(line, "session").map(Session::from_item).transpose();
            let session = session.map_err(|error| error.to_string())?;
            Ok(Line::Conversation { id: id.as_str().unwrap_or(id.raw()).into(), session })
        }
        (Some("said"), _) => Ok(Line::Said(text(line, "said")?.unwrap_or_default())),
        (Some("result_of"), _) => Ok(Line::ResultOf(text(line, "result_of")?.unwrap_or_default())),
        (Some(_), _) => {
            let approval = match (flag(line, "approved")?, flag(line, "host_asks")?) {
                (true, _) => Approval::Given,
                (false, true) => Approval::LeftToHost,
                (false, false) => Approval::NotGiven,
            };
            let call = Call::new(text(line, "tool")?.unwrap_or_default(), given(line, "arguments"));
            Ok(Line::Call {
                call: Call { approval, null_is_absent: flag(line, "null_is_absent")?, ..call },
                expect: text(line, "expect")?.map(expectation).transpose()?,
                cwd: text(line, "cwd")?,
                reference: line.get("ref").and_then(|reference| reference.as_str()),
            })
        }
        (None, _) => Err(r#"a line must be an object with "conversation", "said" or "tool""#.into()),
    }
}

pub fn outcome(line: Item<'_>) -> Result<Outcome<'_>, String> {
    let has_failed = flag(line, "error")?;
    Ok(match line.get("result") {
        Some(_) if has_failed => Outcome::Ran(ToolResult::Failed),
        Some(_) if flag(line, "unreadable")? => Outcome::Ran(ToolResult::Unreadable),
        // Logs mostly keep a tool's JSON as the text that the model got.
        Some(result)
            if let Some(text) = result.as_str().filter(|text| text.trim_start().starts_with(['{', '['])) =>
        {
            Outcome::Ran(ToolResult::Text(text))
        }
        Some(result) => Outcome::Ran(ToolResult::Value(result)),
        None if has_failed => Outcome::Failed,
        None if flag(line, "undone")? => Outcome::Undone,
        None => Outcome::Untold,
    })
}

pub fn time(line: Item<'_>) -> Result<Option<SystemTime>, String> {
    let Some(text) = text(line, "time")? else { return Ok(None) };
    let nanoseconds =
        || aontu_eval::unix_time(text)?.checked_mul(&1_000_000_000.into())?.to_i64()?.try_into().ok();
    let wrong = r#""time" must be an RFC 3339 time between 1970 and 2262, such as "2027-01-05T09:30:00Z""#;
    Ok(Some(SystemTime::UNIX_EPOCH + Duration::from_nanos(nanoseconds().ok_or(wrong)?)))
}

fn expectation(text: &str) -> Result<Expectation, String> {
    let answer =
        [Answer::Allow, Answer::Ask, Answer::Refuse].into_iter().find(|answer| answer.name() == text);
    let code = || RefusalCode::ALL.into_iter().find(|code| code.name() == text).map(Expectation::Code);
    let wrong =
        || format!(r#""expect" must be allow, ask, refuse or a refusal's code, and not {}"#, quoted(text));
    answer.map(Expectation::Answer).or_else(code).ok_or_else(wrong)
}

fn given<'l>(line: Item<'l>, key: &str) -> Option<Item<'l>> {
    line.get(key).filter(|value| value.kind() != Kind::Null)
}

fn text<'l>(line: Item<'l>, key: &str) -> Result<Option<&'l str>, String> {
    given(line, key)
        .map(|value| value.as_str().ok_or_else(|| format!("{} must be a string", quoted(key))))
        .transpose()
}

fn flag(line: Item<'_>, key: &str) -> Result<bool, String> {
    let wrong = || format!("{} must be true or false", quoted(key));
    given(line, key).map_or(Ok(false), |value| value.as_bool().ok_or_else(wrong))
}
