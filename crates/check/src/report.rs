//! What a check found, and its JSON and SARIF.

use aontu_eval::{Error, Sources};
use aontu_vet::{Finding, Role, Severity};
use serde_json::{Value as Json, json};

use crate::{Change, Direction};

#[derive(Clone, Debug)]
pub struct Report {
    /// Each one stops every door.
    pub faults: Vec<Error>,
    /// What is legal, and probably not meant.
    pub warnings: Vec<Error>,
    /// Where the sites of both lie.
    pub sources: Sources,
    /// `None` unless it was compared with an older version.
    pub changes: Option<Vec<Change>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    /// A change may refuse a call that was allowed, and no such call was found.
    Undecided,
    /// A call that was allowed is now refused, or asked about.
    Breaking,
    Faulty,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Ok => "ok",
            Verdict::Undecided => "undecided",
            Verdict::Breaking => "breaking",
            Verdict::Faulty => "faulty",
        }
    }
}

impl Report {
    pub(crate) fn new(mut faults: Vec<Error>, mut warnings: Vec<Error>, sources: Sources) -> Report {
        for errors in [&mut faults, &mut warnings] {
            errors.sort_by_key(|error| error.sites.first().map(|(site, _)| *site));
        }
        Report { faults, warnings, sources, changes: None }
    }

    /// Makes a warning of each tightening of what the old version deprecated.
    pub fn allow_deprecated_removal(&mut self) {
        for change in self.changes.iter_mut().flatten() {
            if change.is_deprecated && change.direction == Direction::Tighter {
                change.finding.severity = Severity::Warning;
            }
        }
    }

    pub fn verdict(&self) -> Verdict {
        let tighter = || self.changes.iter().flatten().filter(|change| change.finding.is_error());
        if !self.faults.is_empty() {
            Verdict::Faulty
        } else if tighter().any(|change| change.is_decided) {
            Verdict::Breaking
        } else if tighter().next().is_some() {
            Verdict::Undecided
        } else {
            Verdict::Ok
        }
    }

    /// The faults, and then the warnings.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let faults = self.faults.iter().map(|error| (error, Severity::Error));
        faults.chain(self.warnings.iter().map(|error| (error, Severity::Warning))).map(|(error, severity)| {
            let mut finding = Finding { severity, ..Finding::from_error(error, &self.sources, Role::Schema) };
            finding.message = finding.detail.take().unwrap_or(finding.message);
            finding
        })
    }

    pub fn to_json(&self) -> Json {
        let mut report =
            json!({ "verdict": self.verdict().name(), "findings": Vec::from_iter(self.findings()) });
        if let Some(changes) = &self.changes {
            for direction in [Direction::Tighter, Direction::Looser] {
                let listed = changes.iter().filter(|change| change.direction == direction);
                report[direction.name()] = listed.map(Change::to_json).collect();
            }
        }
        report
    }

    /// SARIF 2.1.0. What has no place of its own is put at the start of the file `registry`.
    pub fn to_sarif(&self, registry: &str) -> Json {
        let mut report = aontu_vet::Report::new(usize::MAX);
        report.findings.extend(self.findings());
        report.findings.extend(self.changes.iter().flatten().map(|change| change.finding.clone()));
        let mut log = report.to_sarif(registry);
        log["runs"][0]["properties"]["verdict"] = json!(self.verdict().name());
        log
    }
}
