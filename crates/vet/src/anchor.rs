//! One place in a schema, made ready to judge data.

use std::borrow::Cow;
use std::sync::Arc;

use aontu_data::{Format, Item, Tape};
use aontu_eval::{Choice, Code, Error, Layout, Model, Path, Shape, Site, Sources, Value, deeper};
use foldhash::HashSet;

use crate::compiled::Program;
use crate::judge::{How, Judge, Log, meets};
use crate::report::excerpt;
use crate::shared::{Fit, Place, Workspace};
use crate::{Finding, FindingSite, Options, Origin, Outcome, Role, Severity, Verdict};

#[derive(Debug)]
pub struct Anchor {
    pub path: Path,
    /// The path as it prints.
    name: String,
    value: Arc<Value>,
    /// What evaluating the schema took, which adds to each document's budget.
    schema_work: u64,
    /// References read the data, so that the value differs from call to call.
    reads_data: bool,
    /// `None` where they do more than compare a field with a sibling.
    program: Option<Program>,
    /// The warnings that every document draws, in order, and where each points.
    pub standing: Vec<Finding>,
    standing_sites: Vec<Site>,
}

/// All that a check depends on, other than the data.
#[derive(Clone, Copy)]
pub struct Setting<'s> {
    pub model: &'s Model,
    pub options: &'s Options,
    pub origin: Origin<'s>,
    pub max_findings: usize,
}

impl Anchor {
    pub fn new(model: &Model, path: Path, value: Arc<Value>, options: &Options) -> Anchor {
        let reads_data = model.reads_data(&path);
        let program = (!reads_data || model.only_compares(&path))
            .then(|| Program::new(&value, options.closed, options.filling));
        let mut odd = OddDefaults {
            sources: model.sources(),
            path: path.clone(),
            seen: HashSet::default(),
            found: Vec::new(),
        };
        odd.search(&value);
        odd.found.sort_by(|(_, a), (_, b)| {
            a.sites
                .first()
                .map(|site| (&site.file, site.position))
                .cmp(&b.sites.first().map(|site| (&site.file, site.position)))
        });
        odd.found.dedup_by_key(|(site, _)| *site);
        let (standing_sites, standing) = odd.found.into_iter().unzip();
        Anchor {
            name: path.to_string(),
            path,
            value,
            schema_work: model.work(),
            reads_data,
            program,
            standing,
            standing_sites,
        }
    }

    #[inline(always)]
    pub fn check<'a>(&'a self, item: Item<'a>, setting: Setting<'_>, work: &'a mut Workspace) -> Outcome<'a> {
        work.reset(item, self.schema_work);
        if !self.program.as_ref().is_some_and(|program| program.accepts(item, work)) {
            return self.judge(item, setting, work);
        }
        if cfg!(debug_assertions) && !work.is_trusted {
            self.confirm(item, setting, work);
        }
        let shown = self.standing.len().min(setting.max_findings);
        let findings = Cow::Borrowed(&self.standing[..shown]);
        Outcome {
            verdict: Verdict::Valid,
            findings,
            truncated: shown < self.standing.len(),
            data: Some((item, &work.fills)),
        }
    }

    /// Panics unless the judge agrees with what the compiled checker accepted.
    fn confirm(&self, item: Item<'_>, setting: Setting<'_>, accepted: &Workspace) {
        let mut work = Workspace::default();
        let judged = self.judge(item, Setting { max_findings: usize::MAX, ..setting }, &mut work);
        let ran_out = judged.findings.iter().any(|finding| finding.code == Code::WorkBudget);
        let agrees = judged.is_valid()
            && *judged.findings == *self.standing
            && judged.data.is_some_and(|(_, fills)| *fills == accepted.fills);
        assert!(
            agrees || ran_out,
            "the checker accepts {item:?} with {:?}, but the judge says {judged:?}",
            accepted.fills
        );
    }

    #[inline(never)]
    pub fn judge<'a>(&'a self, item: Item<'a>, setting: Setting<'_>, work: &'a mut Workspace) -> Outcome<'a> {
        let Setting { model, options, origin, max_findings } = setting;
        work.reset(item, self.schema_work);
        let specialised = match self.reads_data.then(|| model.specialise(&self.path, item)).transpose() {
            Ok(specialised) => specialised,
            Err(error) => return self.unjudged(&error, model),
        };
        let value = specialised.as_ref().map_or(&self.value, |specialised| specialised.root());
        let mut log = Log::new(model.sources(), &self.name, origin, max_findings);
        self.standing_sites
            .iter()
            .zip(&self.standing)
            .for_each(|(site, finding)| log.push_standing(*site, finding));
        let mut judge = Judge::new(work, Some(log), specialised.is_some());
        let how = How { filling: Some(options.filling), sealed: options.closed, quiet: false };
        let verdict = match judge.value(value, &Place::root(item), how) {
            Ok(Fit::Met | Fit::Filled) => Verdict::Valid,
            Ok(Fit::Undecided | Fit::Incomplete) => options.verdict_on_missing(),
            Ok(Fit::Conflict) => Verdict::Invalid,
            Err(error) => return self.unjudged(&error, model),
        };
        let (findings, truncated) = judge.into_log().map(|log| log.finish(item.source())).unwrap_or_default();
        Outcome { verdict, findings: findings.into(), truncated, data: Some((item, &work.fills)) }
    }

    fn unjudged<'a>(&self, error: &Error, model: &Model) -> Outcome<'a> {
        let mut error = error.clone();
        if error.path.steps().is_empty() {
            error.path = self.path.clone();
        }
        let repair = Some(
            "Send smaller or simpler data, or correct the schema: this data could not be judged.".into(),
        );
        Outcome::refusal(
            Verdict::Error,
            Finding {
                repair,
                data_path: Some("$".into()),
                ..Finding::from_error(&error, model.sources(), Role::Schema)
            },
        )
    }
}

/// A search of the declared fields and items for defaults that no plain alternative admits, as in `*a|b`.
struct OddDefaults<'s> {
    sources: &'s Sources,
    path: Path,
    seen: HashSet<usize>,
    found: Vec<(Site, Finding)>,
}

impl OddDefaults<'_> {
    fn search(&mut self, value: &Arc<Value>) {
        match &value.shape {
            Shape::Choice(choice) => self.judge(value, choice),
            Shape::Map(_) | Shape::List(_) if self.seen.insert(Arc::as_ptr(value).addr()) => {
                for (step, child) in value.children() {
                    self.path.push(step);
                    deeper(self.path.steps().len(), || self.search(child));
                    self.path.pop();
                }
            }
            _ => {}
        }
    }

    fn judge(&mut self, value: &Value, choice: &Choice) {
        let plain = || choice.written().filter(|alternative| alternative.rank == 0);
        let Some(default) = choice.default().filter(|_| plain().next().is_some()) else { return };
        let (Ok(json), mut tape) = (default.generate(&self.path, Layout::Compact), Tape::default()) else {
            return;
        };
        let Ok(item) = tape.read_str(&json, Format::Json) else { return };
        if plain().all(|alternative| meets(&alternative.value, item) == Some(false)) {
            let canon = excerpt::cut(default.canon(), excerpt::DATA);
            let finding = Finding {
                severity: Severity::Warning,
                message: format!(
                    "no other alternative of {} admits the default {canon}",
                    excerpt::cut(value.canon(), excerpt::DATA)
                ),
                repair: Some(
                    "The data needs no change. In the schema, list the default among the alternatives too."
                        .into(),
                ),
                sites: vec![FindingSite::new(Role::Schema, self.sources, default.site, canon)],
                ..Finding::new(Code::PrefNotInstance, &self.path)
            };
            self.found.push((default.site, finding));
        }
    }
}
