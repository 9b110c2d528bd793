//! A report as a SARIF 2.1.0 log, with the parts that GitHub's code scanning requires too.

use std::fmt::Write;
use std::path::Path;

use aontu_eval::Code;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::excerpt::Visible;
use crate::{Finding, Position, Report, Severity, Verdict};

const URI_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');
const START: Position = Position { row: 1, col: 1 };

pub fn log(report: &Report, schema: &str) -> Json {
    let mut codes: Vec<Code> = report.findings.iter().map(|finding| finding.code).collect();
    codes.sort_by_key(|code| code.name());
    codes.dedup();
    let rules: Json = codes.into_iter().map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "runs": [{
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": report.verdict != Verdict::Error}],
            "properties": {"truncated": report.truncated, "verdict": report.verdict.name()},
            "results": report.findings.iter().map(|finding| result(finding, schema)).collect::<Json>(),
            "tool": {"driver": {"name": "aontu", "rules": rules, "version": env!("CARGO_PKG_VERSION")}},
        }],
        "version": "2.1.0",
    })
}

fn rule_id(code: Code) -> String {
    format!("aontu/{}", code.name())
}

fn rule(code: Code) -> Json {
    json!({
        "fullDescription": message(code.advice()),
        "help": message(&format!("{} Run `aontu explain {}` for more.", code.advice(), code.name())),
        "id": rule_id(code),
        "shortDescription": message(&format!("{} ({})", code.name(), code.class().name())),
    })
}

fn result(finding: &Finding, schema: &str) -> Json {
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    // Text with no file, such as `<stdin>`, is no place that a viewer could open.
    let sites = finding.sites.iter().filter(|site| !site.file.is_empty() && !site.file.starts_with('<'));
    let mut locations = sites.map(|site| location(&site.file, site.position));
    let mut result = json!({
        "level": level,
        "locations": [locations.next().unwrap_or_else(|| location(schema, None))],
        "message": message(&explanation(finding)),
        "properties": finding,
        "ruleId": rule_id(finding.code),
    });
    let mut related = Vec::from_iter(locations);
    // The ids keep two sites at one place apart, as the format asks.
    related.iter_mut().zip(1..).for_each(|(location, id)| location["id"] = json!(id));
    if !related.is_empty() {
        result["relatedLocations"] = related.into();
    }
    result
}

fn explanation(finding: &Finding) -> String {
    let mut text = Visible(&finding.message).to_string();
    let lines = [
        ("", &finding.detail),
        ("Note: ", &finding.note),
        ("Expected: ", &finding.expected),
        ("Actual: ", &finding.actual),
        ("Repair: ", &finding.repair),
    ];
    for (label, line) in lines {
        if let Some(line) = line {
            let _ = write!(text, "\n{label}{}", Visible(line));
        }
    }
    text
}

/// In a message, `{0}` would be a placeholder and `[text](target)` a link.
fn message(text: &str) -> Json {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", r"\](")})
}

fn location(file: &str, position: Option<Position>) -> Json {
    let scheme = if Path::new(file).is_absolute() { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(file.trim_start_matches("./"), URI_ESCAPED));
    let Position { row, col } = position.unwrap_or(START);
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startColumn": col, "startLine": row}}})
}
