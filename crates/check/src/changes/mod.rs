//! What a new version of a registry does to the calls that some session could make.

mod policy;
mod rules;
mod schemas;

use std::fmt;

use aontu_eval::{Code, Failure, Model, Path, Value};
use aontu_syntax::Visible;
use aontu_vet::{Finding, FindingSite, Severity};
use serde_json::{Value as Json, json};

use crate::Version;

#[derive(Clone, Debug)]
pub struct Change {
    pub direction: Direction,
    /// Otherwise it could be neither shown nor ruled out.
    pub is_decided: bool,
    /// The old version deprecated this place, or one around it.
    pub is_deprecated: bool,
    /// Its one site, if it has one, lies in the new version.
    pub finding: Finding,
    /// A call, or its arguments, that only one of the versions admits.
    pub witness: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Tighter,
    Looser,
}

pub(crate) fn between(old: &mut Version, new: &mut Version) -> Result<Vec<Change>, Failure> {
    let ((old_model, before), (model, after)) = (old.read()?, new.read()?);
    let mut changes = policy::changes(&before, &after, &model);
    let is_shared =
        |name: &str| [&before, &after].iter().all(|of| of.tool(name).is_some_and(|it| !it.is_withdrawn()));
    let (mut plain, mut guarded) = (Vec::new(), Vec::new());
    for tool in after.tools.iter().filter(|tool| is_shared(&tool.name)) {
        let is_guarded = tool.is_guarded || before.tool(&tool.name).is_some_and(|old| old.is_guarded);
        if is_guarded { &mut guarded } else { &mut plain }.push(tool.name.clone());
    }
    changes.extend(schemas::changes(old, new, &plain, &guarded)?);
    for change in &mut changes {
        let path = Path::parse(&change.finding.path).unwrap_or_default();
        change.is_deprecated = along(&old_model, &path).any(|value| value.deprecation().is_some());
    }
    changes.sort_by_key(|change| change.direction);
    Ok(changes)
}

/// The values on the way to a path, as far as it leads.
fn along<'m>(model: &'m Model, path: &Path) -> impl Iterator<Item = &'m Value> {
    path.steps().iter().scan(model.root(), |value, step| {
        *value = value.child(step)?;
        Some(&***value)
    })
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Direction::Tighter => "tighter",
            Direction::Looser => "looser",
        }
    }
}

impl Change {
    fn new(direction: Direction, path: &Path, message: String, site: Option<FindingSite>) -> Change {
        let (code, severity) = match direction {
            Direction::Tighter => (Code::CompatNarrowed, Severity::Error),
            Direction::Looser => (Code::CompatWidened, Severity::Info),
        };
        let finding =
            Finding { severity, message, sites: site.into_iter().collect(), ..Finding::new(code, path) };
        Change { direction, is_decided: true, is_deprecated: false, finding, witness: None }
    }

    pub fn to_json(&self) -> Json {
        let mut json = self.finding.to_json();
        json["decided"] = json!(self.is_decided);
        if let Some(witness) = &self.witness {
            json["witness"] = json!(witness);
        }
        json
    }
}

/// Several lines, each with its line end.
impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Finding { path, message, .. }, doubt) =
            (&self.finding, if self.is_decided { "" } else { "perhaps " });
        writeln!(out, "{doubt}{}: {}\n  {}", self.direction.name(), Visible(path), Visible(message))?;
        if self.finding.severity == Severity::Warning {
            writeln!(out, "  let pass, as it was deprecated")?;
        }
        let witness = self.witness.as_ref().map(|witness| aontu_analysis::shorten(witness, 1000));
        for (label, text) in
            [("was", &self.finding.actual), ("now", &self.finding.expected), ("witness", &witness)]
        {
            text.iter().try_for_each(|text| writeln!(out, "  {label}: {}", Visible(text)))?;
        }
        let mut places = self.finding.sites.iter().filter_map(|site| Some((&site.file, site.position?)));
        places.try_for_each(|(file, at)| writeln!(out, "  at {}:{}:{}", Visible(file), at.row, at.col))
    }
}
