//! One place in a schema, made ready to judge data.

use std::borrow::Cow;
use std::sync::Arc;

use aontu_data::{Format, Item, Tape};
use aontu_eval::{Choice, Code, Error, Layout, Model, Path, Schema, Shape, Site, Sources, Value, deeper};
use foldhash::HashSet;

use crate::compiled::{Program, Purpose, Skimmed};
use crate::judge::{How, Judge, Judged, Log, Views, meets, telling_message};
use crate::report::excerpt;
use crate::shared::{Document, Fit, Place, Scope, Setting, Workspace};
use crate::{
    Filling, Finding, FindingSite, Inputs, Options, Origin, Outcome, Role, Scratch, Severity, Verdict,
};

#[derive(Debug)]
pub struct Anchor {
    pub path: Path,
    /// The path as it prints.
    name: String,
    /// The error is a mistake in a rule that reads the data.
    compiled: Result<(Schema, Program), Box<Error>>,
    /// The warnings that every document draws, in order, and where each points.
    pub standing: Vec<Finding>,
    standing_sites: Vec<Site>,
}

/// All that a check depends on, other than the data.
#[derive(Clone, Copy)]
pub struct Request<'s> {
    pub model: &'s Model,
    pub options: &'s Options,
    pub origin: Origin<'s>,
    pub max_findings: usize,
    pub inputs: Option<&'s Inputs<'s>>,
    /// All that is supplied where there are no `inputs`.
    pub session: Option<&'s Document>,
}

impl<'s> Request<'s> {
    #[inline]
    fn inputs(&self) -> Inputs<'s> {
        self.inputs
            .map_or(Inputs { session: self.session.and_then(Document::root), ..Inputs::NONE }, |all| *all)
    }
}

impl Anchor {
    pub fn new(model: &Model, path: Path, value: Arc<Value>, options: &Options) -> Anchor {
        let schema =
            model.schema(&path).and_then(|schema| telling_message(&schema, &path).map_or(Ok(schema), Err));
        let compiled = schema.map_err(Box::new).and_then(|schema| {
            let setting = Setting {
                views: Views::of(&schema, &path, &mut Default::default())?,
                filling: options.filling,
                reads_data: !Arc::ptr_eq(&schema.root, &value),
                ..Setting::of(&schema, model, path.clone())
            };
            let mut program = Program::new(&schema.root, options.closed, setting);
            if let (Some(key), Some(name)) = (&options.by, path.steps().last()) {
                program.lead_with(key, &name.text());
            }
            Ok((schema, program))
        });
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
        Anchor { name: path.to_string(), path, compiled, standing, standing_sites }
    }

    /// A mistake in a rule that reads the data, which makes every answer `error`.
    pub fn fault(&self) -> Option<&Error> {
        self.compiled.as_ref().err().map(|error| &**error)
    }

    #[inline(always)]
    pub fn accepts<'i>(
        &self,
        item: Item<'_>,
        inputs: impl FnOnce() -> Inputs<'i>,
        work: &mut Workspace,
    ) -> bool {
        self.compiled.as_ref().is_ok_and(|(schema, program)| {
            work.reset(item, &program.setting);
            if program.setting.reads_data {
                accepts_with_frames(schema, program, item, &inputs(), work)
            } else {
                program.accepts(item, &Scope::default(), work)
            }
        })
    }

    /// The valid value at the start of the text, if one pass can tell.
    #[inline(always)]
    pub fn skim<'i>(
        &self,
        text: &str,
        purpose: Purpose,
        inputs: impl FnOnce() -> Inputs<'i>,
        Scratch { tape, work }: &mut Scratch,
    ) -> Option<Skimmed> {
        let (_, program) = self.compiled.as_ref().ok()?;
        let skimmed = program.skim(text, purpose, tape, work);
        if skimmed.is_some() || !program.setting.reads_data || matches!(purpose, Purpose::Record(_)) {
            return skimmed;
        }
        // Any other residual reads tokens.
        std::hint::cold_path();
        let item = tape.read_part(text, 0)?;
        let found = Skimmed { end: item.span().end, is_spaced: true, is_unusual: true };
        (self.accepts(item, inputs, work) && work.fills.len() == 0).then_some(found)
    }

    #[inline(always)]
    pub fn check<'a>(&'a self, item: Item<'a>, request: Request<'_>, work: &'a mut Workspace) -> Outcome<'a> {
        let is_accepted = self.accepts(item, || request.inputs(), work);
        if !is_accepted && work.trials.is_out_of_fuel() && self.compiled.is_ok() {
            return self.unjudged(&crate::judge::out_of_fuel(), request.model);
        }
        if !is_accepted {
            return self.judge(item, request, work);
        }
        if cfg!(debug_assertions) && !work.is_trusted {
            self.confirm(item, request, work);
        }
        let shown = self.standing.len().min(request.max_findings);
        let findings = Cow::Borrowed(&self.standing[..shown]);
        Outcome {
            verdict: Verdict::Valid,
            findings,
            truncated: shown < self.standing.len(),
            data: Some((item, &work.fills)),
        }
    }

    /// Panics unless the judge agrees with what the compiled checker accepted.
    fn confirm(&self, item: Item<'_>, request: Request<'_>, accepted: &Workspace) {
        let mut work = Workspace::default();
        let judged = self.judge(item, Request { max_findings: usize::MAX, ..request }, &mut work);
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
    pub fn judge<'a>(&'a self, item: Item<'a>, request: Request<'_>, work: &'a mut Workspace) -> Outcome<'a> {
        let (Request { model, options, origin, max_findings, .. }, inputs) = (request, &request.inputs());
        let (schema, setting) = match &self.compiled {
            Ok((schema, program)) => (schema, &program.setting),
            Err(error) => return self.unjudged(error, model),
        };
        let mut log = Log::new(model.sources(), &self.name, origin, max_findings);
        self.standing_sites
            .iter()
            .zip(&self.standing)
            .for_each(|(site, finding)| log.push_standing(*site, finding));
        let how = How { filling: Some(options.filling), sealed: options.closed, quiet: false };
        let (mut judged, mut log) = judge(&schema.root, item, how, setting, inputs, work, log);
        if matches!(judged, Ok(Fit::Met | Fit::Filled)) && work.has_assumed {
            let (json, mut tape) = (work.fills.completed(0, item), Tape::default());
            let as_it_stands = Setting { filling: Filling::Nothing, ..setting.clone() };
            let Ok(completed) = tape.read_str(&json, Format::Json) else {
                let detail = "with its defaults, the data is past a limit";
                return self.unjudged(&Error::new(Code::DataLimit, self.path.clone(), detail), model);
            };
            let how = How { filling: Some(Filling::Nothing), ..how };
            let again = Log::new(model.sources(), &self.name, origin, max_findings);
            let (fit, again) =
                judge(&schema.root, completed, how, &as_it_stands, inputs, &mut Workspace::default(), again);
            if !matches!(fit, Ok(Fit::Met)) {
                (judged, log) = (fit, again);
                for finding in &mut log.0 {
                    finding.sites.retain(|site| site.role != Role::Data);
                    if setting.holds_private {
                        finding.actual = None;
                    }
                }
            }
        }
        let verdict = match judged {
            Ok(Fit::Met | Fit::Filled) => Verdict::Valid,
            Ok(Fit::Undecided(_) | Fit::Incomplete) => options.verdict_on_missing(),
            Ok(Fit::Conflict) => Verdict::Invalid,
            Err(error) => return self.unjudged(&error, model),
        };
        Outcome { verdict, findings: log.0.into(), truncated: log.1, data: Some((item, &work.fills)) }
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

#[inline(never)]
fn accepts_with_frames(
    schema: &Schema,
    program: &Program,
    item: Item<'_>,
    inputs: &Inputs<'_>,
    work: &mut Workspace,
) -> bool {
    let frame = work.first_frame(Some(&schema.root), Some(item), inputs, &program.setting);
    program.accepts(item, &frame.scope(None), work) && !work.has_assumed
}

/// The fit, the findings, and whether there were more.
pub fn judge(
    value: &Value,
    item: Item<'_>,
    how: How,
    setting: &Setting,
    inputs: &Inputs<'_>,
    work: &mut Workspace,
    log: Log<'_>,
) -> (Judged, (Vec<Finding>, bool)) {
    work.reset(item, setting);
    let frame = work.first_frame(how.filling.map(|_| value), Some(item), inputs, setting);
    let mut judge = Judge::new(work, setting, Some(log));
    let fit = judge.value(value, &Place::new(item, frame.scope(None)), how);
    (fit, judge.into_log().map(|log| log.finish(item.source())).unwrap_or_default())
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
