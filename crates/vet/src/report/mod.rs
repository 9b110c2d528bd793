//! Findings, and the reports that hold them.

pub(crate) mod excerpt;
mod finding;
mod json;
mod sarif;

use std::fmt;

use aontu_eval::Failure;
pub use finding::{Finding, FindingSite, Position, Role, Severity};
pub use json::write_line;
pub(crate) use json::{end_line, start_line};
use serde_json::{Value as Json, json};

use crate::{CoverageReport, Outcome, Verdict};

/// What a run found in all of its data. `Display` gives the text form.
#[derive(Clone, Debug)]
pub struct Report {
    /// The worst, whether or not its findings are listed.
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub truncated: bool,
    /// The data paths that the schema filled in.
    pub filled: Vec<String>,
    /// Present when a stream was read.
    pub records: Option<Records>,
    pub coverage: Option<CoverageReport>,
    max_findings: usize,
}

/// How many records of a stream had each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Records([u64; 4]);

impl Report {
    /// A report on no data yet, which will keep this many findings.
    pub fn new(max_findings: usize) -> Report {
        Report {
            verdict: Verdict::Valid,
            findings: Vec::new(),
            truncated: false,
            filled: Vec::new(),
            records: None,
            coverage: None,
            max_findings,
        }
    }

    /// The report when nothing could be checked: the verdict `error`, and why.
    pub fn unusable(mut cause: Finding) -> Report {
        cause.repair.get_or_insert_with(|| "Correct the schema; no change to the data can help.".into());
        Report { verdict: Verdict::Error, findings: vec![cause], ..Report::new(1) }
    }

    /// The report on a schema that does not evaluate. It holds the first error.
    pub fn broken_schema(failure: &Failure) -> Report {
        match failure.errors.first() {
            Some(error) => Report::unusable(Finding::from_error(error, &failure.sources, Role::Schema)),
            None => Report { verdict: Verdict::Error, ..Report::new(1) },
        }
    }

    /// Adds one document's verdict and findings. `filled` is left to callers that show it.
    #[inline]
    pub fn add(&mut self, outcome: &Outcome<'_>) {
        self.verdict = self.verdict.max(outcome.verdict);
        self.truncated |= outcome.truncated;
        outcome.findings.iter().for_each(|finding| self.push(finding));
    }

    /// Adds what a part of a stream gave.
    pub(crate) fn merge(&mut self, part: &Report) {
        self.verdict = self.verdict.max(part.verdict);
        self.truncated |= part.truncated;
        part.findings.iter().for_each(|finding| self.push(finding));
        let records = self.records.get_or_insert_default();
        records.0.iter_mut().zip(part.records.unwrap_or_default().0).for_each(|(sum, count)| *sum += count);
    }

    /// Whether a further finding would change nothing.
    pub(crate) fn is_full(&self) -> bool {
        self.truncated && self.findings.len() >= self.max_findings
    }

    fn push(&mut self, finding: &Finding) {
        // A warning about the schema alone is the same for every document, so it is listed once.
        if finding.data_path.is_none() && self.findings.contains(finding) {
            return;
        }
        if self.findings.len() < self.max_findings {
            self.findings.push(finding.clone());
        } else {
            self.truncated = true;
        }
    }

    /// Without the `aontu` block that the command line adds.
    pub fn to_json(&self) -> Json {
        let mut report =
            json!({"findings": self.findings, "truncated": self.truncated, "verdict": self.verdict.name()});
        match self.records {
            Some(records) => {
                report["records"] =
                    Verdict::ALL.iter().map(|&verdict| (verdict.name(), records.count(verdict))).collect()
            }
            None => report["filled"] = json!(self.filled),
        }
        if let Some(coverage) = &self.coverage {
            report["coverage"] = coverage.to_json();
        }
        report
    }

    /// SARIF 2.1.0. A finding that has no place in a file is put at the start of the file `schema`.
    pub fn to_sarif(&self, schema: &str) -> Json {
        sarif::log(self, schema)
    }
}

impl Records {
    pub fn count(&self, verdict: Verdict) -> u64 {
        self.0[verdict as usize]
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    #[inline]
    pub(crate) fn add(&mut self, verdict: Verdict) {
        self.0[verdict as usize] += 1;
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "verdict: {}{}",
            self.verdict.name(),
            if self.truncated { " (findings truncated)" } else { "" }
        )?;
        if let Some(records) = self.records {
            let counts = Verdict::ALL.map(|verdict| format!("{} {}", records.count(verdict), verdict.name()));
            writeln!(out, "records: {} ({})", records.total(), counts.join(", "))?;
        }
        if !self.findings.is_empty() {
            writeln!(out)?;
        }
        self.findings.iter().try_for_each(|finding| finding.fmt(out))?;
        self.coverage.as_ref().map_or(Ok(()), |coverage| write!(out, "\n{coverage}"))
    }
}
