//! One thing that a report says, as text and as JSON.

use std::fmt;

use aontu_eval::{Class, Code, Error, Failure, Site, Sources, headline};

use super::excerpt::{self, Visible};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub code: Code,
    pub severity: Severity,
    /// In `vet`, the anchor followed by the path in the data.
    pub path: String,
    /// The path in the data alone.
    pub data_path: Option<String>,
    pub message: String,
    /// The cause, where the message is only a headline.
    pub detail: Option<String>,
    /// The author's `must()` message, or the nearest name.
    pub note: Option<String>,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// What whoever sent the data can do about it. It never shows the value at fault.
    pub repair: Option<String>,
    pub sites: Vec<FindingSite>,
}

/// Only errors affect a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Data,
    Schema,
    General,
    Specific,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FindingSite {
    pub role: Role,
    pub file: String,
    pub position: Option<Position>,
    /// The start of what is written there.
    pub src: String,
    /// The canon of what stands there.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// From 1.
    pub row: usize,
    /// From 1, in characters.
    pub col: usize,
}

impl Finding {
    /// An error with the usual headline as its message, and nothing else yet.
    pub fn new(code: Code, path: impl fmt::Display) -> Finding {
        let path = path.to_string();
        Finding {
            code,
            severity: Severity::Error,
            message: headline(code, &path),
            path,
            data_path: None,
            detail: None,
            note: None,
            expected: None,
            actual: None,
            repair: None,
            sites: Vec::new(),
        }
    }

    /// An evaluation error, all of whose sites have one role.
    pub fn from_error(error: &Error, sources: &Sources, role: Role) -> Finding {
        Finding::with_roles(error, sources, |_| role)
    }

    /// Every error of a document that does not evaluate.
    pub fn from_failure(failure: &Failure, role: Role) -> Vec<Finding> {
        failure.errors.iter().map(|error| Finding::from_error(error, &failure.sources, role)).collect()
    }

    /// An evaluation error whose sites have different roles. They are listed by role.
    pub fn with_roles(error: &Error, sources: &Sources, role: impl Fn(Site) -> Role) -> Finding {
        let sites = error.sites.iter().filter(|(site, _)| *site != Site::NONE);
        let mut sites: Vec<_> =
            sites.map(|(site, value)| FindingSite::new(role(*site), sources, *site, value.clone())).collect();
        sites.sort_by_key(|site| site.role);
        Finding {
            detail: (!error.detail.is_empty()).then(|| excerpt::cut(error.detail.clone(), excerpt::SCHEMA)),
            note: error.note.clone(),
            expected: error.expected.clone().map(|text| excerpt::cut(text, excerpt::SCHEMA)),
            actual: error.actual.clone().map(|text| excerpt::cut(text, excerpt::DATA)),
            sites,
            ..Finding::new(error.code, &error.path)
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Whether the data lacks something. A key that it should not have is `Code::Closed`.
    pub fn is_missing(&self) -> bool {
        self.code.class() == Class::Incomplete
    }

    /// The finding as a JSON object. It also implements `Serialize`.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

impl FindingSite {
    /// A place in language text.
    pub fn new(role: Role, sources: &Sources, site: Site, value: String) -> FindingSite {
        let location = sources.locate(site);
        FindingSite {
            role,
            file: location.as_ref().map(|at| at.file.name.clone()).unwrap_or_default(),
            position: location.as_ref().map(|at| Position { row: at.row, col: at.col }),
            src: location.as_ref().map(|at| excerpt::token(at.text()).into()).unwrap_or_default(),
            value: excerpt::cut(value, excerpt::SCHEMA),
        }
    }

    /// Reports spell an unknown position as -1.
    pub(super) fn row_and_col(&self) -> (i64, i64) {
        self.position.map_or((-1, -1), |at| (at.row as i64, at.col as i64))
    }
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Info => "info",
        }
    }
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Data => "data",
            Role::Schema => "schema",
            Role::General => "general",
            Role::Specific => "specific",
        }
    }
}

/// The text form: several lines, each with its line end.
impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}: {} [{}]", Visible(&self.path), self.code.name(), self.code.class().name())?;
        let lines = [
            ("", Some(&self.message)),
            ("", self.detail.as_ref()),
            ("in data: ", self.data_path.as_ref().filter(|path| **path != self.path)),
            ("note: ", self.note.as_ref()),
            ("expected: ", self.expected.as_ref()),
            ("actual:   ", self.actual.as_ref()),
        ];
        for (label, text) in lines {
            text.map_or(Ok(()), |text| writeln!(out, "  {label}{}", Visible(text)))?;
        }
        for site in &self.sites {
            let (row, col) = site.row_and_col();
            write!(out, "  {}: {}:{row}:{col}", site.role.name(), Visible(&site.file))?;
            if site.value.is_empty() { writeln!(out)? } else { writeln!(out, " ({})", Visible(&site.value))? }
        }
        self.repair.as_ref().map_or(Ok(()), |repair| writeln!(out, "  repair: {}", Visible(repair)))
    }
}

impl std::error::Error for Finding {}
