//! A finding as JSON. Its members are listed once, for `Serialize` and for the quicker writer that streams use.

use aontu_data::write_json_string;
use serde::ser::{Serialize, Serializer};

use super::{Finding, FindingSite};
use crate::Verdict;

#[derive(Clone, Copy)]
enum Member<'f> {
    Text(&'f str),
    Number(i64),
    Sites(&'f [FindingSite]),
}

trait Object {
    /// In code-point order of their keys.
    fn members(&self) -> impl Iterator<Item = (&'static str, Member<'_>)>;
}

impl Object for Finding {
    fn members(&self) -> impl Iterator<Item = (&'static str, Member<'_>)> {
        let texts = [
            ("actual", self.actual.as_deref()),
            ("class", Some(self.code.class().name())),
            ("code", Some(self.code.name())),
            ("dataPath", self.data_path.as_deref()),
            ("detail", self.detail.as_deref()),
            ("expected", self.expected.as_deref()),
            ("hint", Some(self.code.advice())),
            ("message", Some(&self.message)),
            ("note", self.note.as_deref()),
            ("path", Some(&self.path)),
            ("repair", self.repair.as_deref()),
            ("severity", Some(self.severity.name())),
        ];
        let texts = texts.into_iter().filter_map(|(key, text)| Some((key, Member::Text(text?))));
        texts.chain([("sites", Member::Sites(&self.sites))])
    }
}

impl Object for FindingSite {
    fn members(&self) -> impl Iterator<Item = (&'static str, Member<'_>)> {
        let (row, col) = self.row_and_col();
        let members = [
            ("col", Member::Number(col)),
            ("file", Member::Text(&self.file)),
            ("len", Member::Number(self.position.map_or(-1, |_| self.src.chars().count() as i64))),
            ("role", Member::Text(self.role.name())),
            ("row", Member::Number(row)),
            ("src", Member::Text(&self.src)),
            ("value", Member::Text(&self.value)),
        ];
        members.into_iter()
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.members())
    }
}

impl Serialize for FindingSite {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.members())
    }
}

impl Serialize for Member<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Member::Text(text) => text.serialize(serializer),
            Member::Number(number) => number.serialize(serializer),
            Member::Sites(sites) => sites.serialize(serializer),
        }
    }
}

fn write_objects(out: &mut String, objects: &[impl Object]) {
    out.push('[');
    for (place, object) in objects.iter().enumerate() {
        out.push_str(if place == 0 { "{" } else { ",{" });
        for (key, member) in object.members() {
            out.push('"');
            out.push_str(key);
            out.push_str("\":");
            match member {
                Member::Text(text) => write_json_string(out, text),
                Member::Number(number) => out.push_str(itoa::Buffer::new().format(number)),
                Member::Sites(sites) => write_objects(out, sites),
            }
            out.push(',');
        }
        out.pop();
        out.push('}');
    }
    out.push(']');
}

/// Appends one record's line of the JSON Lines report.
pub fn write_line(out: &mut String, line: usize, verdict: Verdict, findings: &[Finding]) {
    start_line(out, findings);
    end_line(out, line, verdict);
}

#[inline]
pub fn start_line(out: &mut String, findings: &[Finding]) {
    if findings.is_empty() {
        return out.push_str(r#"{"findings":[],"line":"#);
    }
    out.push_str(r#"{"findings":"#);
    write_objects(out, findings);
    out.push_str(r#","line":"#);
}

#[inline]
pub fn end_line(out: &mut String, line: usize, verdict: Verdict) {
    out.push_str(itoa::Buffer::new().format(line));
    out.push_str(r#","verdict":""#);
    out.push_str(verdict.name());
    out.push_str("\"}\n");
}
