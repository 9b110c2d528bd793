//! A report as a SARIF 2.1.0 log.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use crate::{Finding, FindingSite, Report, Severity, Verdict};

const URI_ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

pub fn log(report: &Report) -> Json {
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "runs": [{
            "columnKind": "unicodeCodePoints",
            "invocations": [{"executionSuccessful": report.verdict != Verdict::Error}],
            "properties": {"truncated": report.truncated, "verdict": report.verdict.name()},
            "results": report.findings.iter().map(result).collect::<Json>(),
            "tool": {"driver": {"name": "aontu", "version": env!("CARGO_PKG_VERSION")}},
        }],
        "version": "2.1.0",
    })
}

fn result(finding: &Finding) -> Json {
    let level = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    };
    let mut locations = finding.sites.iter().filter(|site| !site.file.is_empty()).map(location);
    let mut result = json!({
        "level": level,
        "locations": Vec::from_iter(locations.next()),
        "message": {"text": finding.message},
        "properties": finding,
        "ruleId": format!("aontu/{}", finding.code.name()),
    });
    let related = Vec::from_iter(locations);
    if !related.is_empty() {
        result["relatedLocations"] = related.into();
    }
    result
}

fn location(site: &FindingSite) -> Json {
    let uri = utf8_percent_encode(&site.file, URI_ESCAPED).to_string();
    let mut physical = json!({"artifactLocation": {"uri": uri}});
    if let Some(at) = site.position {
        physical["region"] = json!({"startColumn": at.col, "startLine": at.row});
    }
    json!({"physicalLocation": physical})
}
