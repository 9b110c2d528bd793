//! Does one schema admit all the data that another does? "Admits" means that `vet` says `valid`.
//!
//! A yes is a proof. A no is a local argument, or a witness that `vet` has judged on both sides. What is
//! neither is undecided.

mod breaking;
mod compare;
mod containers;
mod expression;
mod identical;
mod numbers;
mod place;
mod presence;
mod texts;
mod witness;

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use aontu_data::write_json_string;
use aontu_eval::{Class, Code, Error, Failure, Model, Path, Shape, Step, Value};
use aontu_vet::{Checker, Finding, FindingSite, Options, Role, Scratch};
pub use breaking::{BreakingRequest, Mode, breaking};
use compare::{Comparison, Gap};
use identical::Identities;
use place::{At, Place};
use serde_json::{Value as Json, json};

use crate::report::{Document, Report, exit, failure};
use crate::{shorten, visible};

/// Witnesses cost two checks each, and a few say enough.
const MOST_WITNESSES: usize = 50;
/// Nor is more data than this tried in all, since each witness is a whole document.
const MOST_BYTES_TRIED: usize = 2 << 20;
const LEADS_TRIED: usize = 40;
const STEPS_FLOOR: u64 = 3_000_000;
const STEPS_PER_WORK: u64 = 20;
const LONGEST_SHOWN: usize = 1000;

/// What must carry over, beyond the admitted values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Profile {
    Values,
    /// Each default of the specific side is still the default, wherever the general side speaks of its place.
    #[default]
    Defaults,
    /// So are the `type()` and `hide()` marks.
    Gen,
    /// `Defaults`, and no default is lost with its member either. That is what a new version owes an old one.
    Fills,
}

/// Which part of two documents is compared.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub anchor: Path,
    /// Compare the anchor's children one by one, as `vet --by` picks them by this key of the data.
    pub by: Option<String>,
}

/// One way in which the general side falls short of the specific side, or may.
#[derive(Clone, Debug)]
pub struct Shortfall {
    pub finding: Finding,
    pub is_decided: bool,
    /// JSON that the specific side admits and the general side does not.
    pub witness: Option<String>,
    /// Whether the general and the specific side deprecate the place.
    deprecated: (bool, bool),
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Yes,
    Undecided,
    No,
}

/// A document, read as data would meet it.
struct Side<'m> {
    model: &'m Arc<Model>,
    /// Here whatever data could change is still an expression.
    form: At,
}

impl Profile {
    pub const NAMES: [(&str, Profile); 3] =
        [("values", Profile::Values), ("defaults", Profile::Defaults), ("gen", Profile::Gen)];
}

/// The `subsume` verb.
pub fn subsume(general: &Document, specific: &Document, scope: &Scope, profile: Profile) -> Report {
    let compared = || {
        shortfalls(
            general.as_ref().map_err(Failure::clone)?,
            specific.as_ref().map_err(Failure::clone)?,
            scope,
            profile,
        )
    };
    match compared() {
        Ok(found) => report(&found, ["subsumes", "undecided", "does_not_subsume"]),
        Err(failure) => Report::error_verdict(&failure, json!({ "findings": [] })),
    }
}

/// Nothing, when `general` is proved to admit all that `specific` does.
pub fn shortfalls(
    general: &Arc<Model>,
    specific: &Arc<Model>,
    scope: &Scope,
    profile: Profile,
) -> Result<Vec<Shortfall>, Failure> {
    let (general, specific) = (Side::new(general)?, Side::new(specific)?);
    let (ours, theirs) = (general.value(&scope.anchor)?, specific.value(&scope.anchor)?);
    let mut pair = Pair {
        general: &general,
        specific: &specific,
        profile,
        scope,
        witnesses_left: MOST_WITNESSES,
        bytes_left: MOST_BYTES_TRIED,
        sampler: witness::Sampler::default(),
        same_pin: None,
        checkers: None,
    };
    if scope.by.is_some() {
        general.expect_children(&scope.anchor)?;
        specific.expect_children(&scope.anchor)?;
    }
    if scope.by.is_none() {
        return pair.compare(&scope.anchor);
    }
    let mut found = Vec::new();
    for (name, tool) in theirs.settled().children() {
        let anchor = scope.anchor.join(name.clone());
        if ours.child(&name).is_some() {
            found.extend(pair.compare(&anchor)?);
            continue;
        }
        let examples = witness::Sampler::default().of(tool, 2).into_iter();
        let leads =
            examples.map(|example| witness::Lead { trail: Vec::new(), example: Some(example) }).collect();
        let (general, specific) = (Place::root(ours), Place::root(tool));
        let gap = Gap {
            code: Code::CompatNarrowed,
            path: anchor.clone(),
            general,
            specific,
            reason: "this name is no longer known",
            sure: true,
            leads,
        };
        let mut shortfall = pair.settle(&gap, &anchor);
        shortfall.finding.expected = None;
        shortfall.finding.sites.retain(|site| site.role == Role::Specific);
        found.push(shortfall);
    }
    Ok(found)
}

impl<'m> Side<'m> {
    fn new(model: &'m Arc<Model>) -> Result<Side<'m>, Failure> {
        Ok(Side { model, form: Place::root(&model.form().map_err(|error| failure(model, error))?) })
    }

    fn value(&self, anchor: &Path) -> Result<&'m Arc<Value>, Failure> {
        self.model.at(anchor).map_err(|error| failure(self.model, error))
    }

    fn expect_children(&self, anchor: &Path) -> Result<(), Failure> {
        match self.value(anchor)?.settled().shape {
            Shape::Map(_) => Ok(()),
            _ => Err(failure(
                self.model,
                Error::new(
                    Code::NoPath,
                    anchor.clone(),
                    "the anchor is not a map, so it has no children to compare by name",
                ),
            )),
        }
    }

    /// What data meets at the anchor.
    fn place(&self, anchor: &Path) -> Result<At, Failure> {
        let value = match self.model.reads_data(anchor) {
            true => self.model.form_at(anchor).map_err(|error| failure(self.model, error))?,
            false => self.value(anchor)?.clone(),
        };
        // Below an expression, the form does not show what stands around the anchor.
        let step_down =
            |at: At, step: &Step| at.child(step).filter(|_| !matches!(at.value.shape, Shape::Waiting(_)));
        let in_form = anchor.steps().iter().try_fold(self.form.clone(), step_down);
        Ok(in_form.map_or_else(|| Place::root(&value), |at| at.beside(&value)))
    }
}

struct Pair<'p> {
    general: &'p Side<'p>,
    specific: &'p Side<'p>,
    profile: Profile,
    scope: &'p Scope,
    witnesses_left: usize,
    bytes_left: usize,
    sampler: witness::Sampler,
    same_pin: Option<bool>,
    /// For the general and the specific side, made when the first witness is tried.
    checkers: Option<[Option<Checker>; 2]>,
}

impl Pair<'_> {
    fn compare(&mut self, anchor: &Path) -> Result<Vec<Shortfall>, Failure> {
        let (general, specific) = (self.general, self.specific);
        let identities = || Identities::new(general.form.clone(), specific.form.clone());
        let steps = STEPS_FLOOR + STEPS_PER_WORK * (general.model.work() + specific.model.work());
        let profile = self.profile;
        let gaps =
            |ours: &At, theirs: &At| Comparison::new(profile, anchor, identities(), steps).run(ours, theirs);
        let settled = (Place::root(general.value(anchor)?), Place::root(specific.value(anchor)?));
        let ours = general.place(anchor)?;
        let mut found: Vec<Shortfall> =
            gaps(&ours, &specific.place(anchor)?).iter().map(|gap| self.settle(gap, anchor)).collect();
        // Two documents with one pin mean the same, even where the walk cannot follow their expressions.
        if !found.is_empty() && self.is_same_document() {
            found.retain(|shortfall| shortfall.witness.is_some());
        }
        if found.iter().all(|shortfall| shortfall.is_decided)
            || !(general.model.reads_data(anchor) || specific.model.reads_data(anchor))
        {
            return Ok(found);
        }
        // The values as they stand with no data prove no yes, but they suggest witnesses.
        let mut decided: HashSet<String> =
            found.iter().filter(|known| known.is_decided).map(|known| known.finding.path.clone()).collect();
        for gap in gaps(&settled.0, &settled.1) {
            if decided.contains(&gap.path.to_string()) {
                continue;
            }
            let is_needed = gap.sure
                && gap.code == Code::CompatRequiredAdded
                && gap.is_undeclared()
                && !is_computed(&ours.value, &gap.path, anchor);
            let shortfall = self.settle(&gap, anchor);
            if is_needed || shortfall.witness.is_some() {
                decided.insert(shortfall.finding.path.clone());
                found.push(shortfall);
            }
        }
        found.retain(|known| known.is_decided || !decided.contains(&known.finding.path));
        Ok(found)
    }

    fn is_same_document(&mut self) -> bool {
        let (general, specific) = (self.general.model, self.specific.model);
        *self.same_pin.get_or_insert_with(|| {
            general.hash_form().is_ok_and(|form| specific.hash_form().is_ok_and(|other| form == other))
        })
    }

    fn settle(&mut self, gap: &Gap, anchor: &Path) -> Shortfall {
        let witness = self.witness(gap, anchor);
        let is_decided = gap.sure || witness.is_some();
        let is_incompatibility = matches!(
            gap.code,
            Code::CompatNarrowed
                | Code::CompatRequiredAdded
                | Code::CompatDefaultChanged
                | Code::CompatMarksChanged
        );
        let (code, message) = match (is_decided, is_incompatibility) {
            (true, false) => (Code::CompatNarrowed, "a value is no longer admitted".into()),
            (false, true) => (
                Code::SubUnresolved,
                format!("it seems that {}, but no data was found that shows it", gap.reason),
            ),
            _ => (gap.code, gap.reason.into()),
        };
        let canon = |at: &At| shorten(&at.value.canon(), LONGEST_SHOWN);
        let (expected, actual) = (canon(&gap.general), canon(&gap.specific));
        let sites = [
            (Role::General, self.general, &gap.general, &expected),
            (Role::Specific, self.specific, &gap.specific, &actual),
        ];
        let sites = sites.map(|(role, side, at, canon)| {
            // What a document leaves unsaid is shown at the container that leaves it so.
            let mut around = std::iter::successors(Some(at), |at| at.up.as_ref()).map(|at| at.value.site);
            FindingSite::new(
                role,
                side.model.sources(),
                around.find(|site| *site != aontu_eval::Site::NONE).unwrap_or_default(),
                canon.clone(),
            )
        });
        let finding = Finding {
            message,
            expected: Some(expected),
            actual: Some(actual),
            sites: sites.into(),
            ..Finding::new(code, &gap.path)
        };
        Shortfall {
            finding,
            is_decided,
            witness,
            deprecated: (gap.general.deprecated, gap.specific.deprecated),
        }
    }

    fn witness(&mut self, gap: &Gap, anchor: &Path) -> Option<String> {
        self.witnesses_left = self.witnesses_left.checked_sub(usize::from(!gap.leads.is_empty()))?;
        let scope = self.scope;
        let [general, specific] = self.checkers.get_or_insert_with(|| {
            let options = Options { by: scope.by.clone(), max_findings: 1, ..Options::default() };
            [self.general, self.specific]
                .map(|side| Checker::new(side.model.clone(), scope.anchor.clone(), options.clone()).ok())
        });
        let (general, specific) = (general.as_ref()?, specific.as_ref()?);
        let mut scratch = Scratch::default();
        let documents =
            gap.leads.iter().take(LEADS_TRIED).filter_map(|lead| lead.document(&mut self.sampler));
        let spellings = documents.flat_map(|document| {
            let named = scope
                .by
                .as_ref()
                .zip(anchor.steps().last())
                .and_then(|(key, name)| with_name(&document, key, name));
            std::iter::once(document).chain(named)
        });
        for document in spellings {
            let own = specific.check(document.as_bytes(), &mut scratch);
            // Each further try could spend the whole budget again.
            let is_costly = own.findings.iter().any(|finding| finding.code.class() == Class::Budget);
            self.bytes_left = self.bytes_left.saturating_sub(document.len());
            if is_costly || self.bytes_left == 0 {
                self.witnesses_left = 0;
            }
            if own.is_valid() && !general.check(document.as_bytes(), &mut scratch).is_valid() {
                return Some(document);
            }
            if self.witnesses_left == 0 {
                break;
            }
        }
        None
    }
}

/// Whether a function or an operator may supply the value at the path, or a part of it.
fn is_computed(form: &Arc<Value>, path: &Path, anchor: &Path) -> bool {
    let step_down = |value: &'_ Arc<Value>, step| {
        value.child(step).filter(|_| !matches!(value.shape, Shape::Waiting(_))).cloned()
    };
    let mut steps = path.steps().iter().skip(anchor.steps().len());
    let nearest = std::iter::successors(Some(form.clone()), |value| step_down(value, steps.next()?)).last();
    nearest.is_some_and(|value| presence::any_within(&value, false, expression::computes))
}

/// The object with the key that names its tool, for a schema that does not declare that key.
fn with_name(document: &str, key: &str, name: &Step) -> Option<String> {
    let rest = document.strip_prefix('{')?;
    let mut text = String::from("{");
    write_json_string(&mut text, key);
    text.push(':');
    write_json_string(&mut text, &name.text());
    Some(text + if rest == "}" { "" } else { "," } + rest)
}

/// `words` names the verdicts, from the best to the worst.
fn report(found: &[Shortfall], words: [&str; 3]) -> Report {
    let errors = found.iter().filter(|shortfall| shortfall.finding.is_error());
    let verdict = errors
        .map(|shortfall| if shortfall.is_decided { Verdict::No } else { Verdict::Undecided })
        .max()
        .unwrap_or(Verdict::Yes);
    let word = words[verdict as usize];
    let mut text = format!("verdict: {word}\n{}", if found.is_empty() { "" } else { "\n" });
    let mut findings: Vec<Json> = Vec::new();
    for Shortfall { finding, witness, .. } in found {
        let _ = write!(text, "{finding}");
        let mut entry = finding.to_json();
        if let Some(witness) = witness {
            let _ = writeln!(text, "  witness: {}", visible(&shorten(witness, LONGEST_SHOWN)));
            entry["witness"] = json!(witness);
        }
        findings.push(entry);
    }
    let exit = [0, exit::UNDECIDED, exit::NO][verdict as usize];
    Report::new(exit, json!({ "verdict": word, "findings": findings }), text)
}
