//! A registry's text, with the means to evaluate it again.

use std::fmt::Write;
use std::sync::Arc;

use aontu_eval::{Code, Error, Failure, LoadError, Loader, Model, Source, Step, Text};
use aontu_guard::{Policy, Reading};
use aontu_syntax::quote;

use crate::{Report, changes};

pub struct Version {
    source: Source,
    loader: Box<dyn Loader>,
    document: Result<Arc<Model>, Failure>,
}

/// Gives the registry for the first include, and then what that includes.
struct EntryFirst<'l> {
    entry: Option<Source>,
    loader: &'l mut dyn Loader,
}

impl Version {
    pub fn load(source: Source, mut loader: impl Loader + 'static) -> Version {
        let document = Model::load_schema(source.clone(), &mut loader).map(Arc::new);
        Version { source, loader: Box::new(loader), document }
    }

    pub fn check(&mut self) -> Report {
        let mut report = crate::check(self.document.as_deref());
        let Ok((_, policy)) = self.read() else { return report };
        let guarded = policy.tools.iter().filter(|tool| tool.is_guarded && !tool.is_withdrawn());
        if let Err(failure) = self.joined(&guarded.map(|tool| tool.name.clone()).collect::<Vec<_>>()) {
            for error in failure.errors.iter().filter(|error| error.code != Code::PrefRankClash) {
                let detail = format!("no call can meet both `argschemas` and `guard` here: {}", error.detail);
                let mut warning = Error::new(Code::Unsatisfiable, error.path.clone(), detail);
                // The two evaluations number their sites apart.
                for at in error.sites.iter().filter_map(|(site, _)| failure.sources.locate(*site)) {
                    let file = report.sources.files().find(|file| file.identity == at.file.identity);
                    warning
                        .sites
                        .extend(file.map(|file| (file.site(at.range.start, at.range.end), String::new())));
                }
                report.warnings.push(warning);
            }
        }
        report
    }

    /// `check`, and if there is no fault, what has changed since `old`. That is read as it is written, since it may
    /// be from before a slip was a fault. The error says why it cannot be read at all.
    pub fn check_against(&mut self, old: &mut Version) -> Result<Report, Failure> {
        let mut report = self.check();
        if report.faults.is_empty() {
            report.changes = Some(changes::between(old, self)?);
        }
        Ok(report)
    }

    pub(crate) fn model(&self) -> Result<Arc<Model>, Failure> {
        self.document.clone()
    }

    pub(crate) fn read(&self) -> Result<(Arc<Model>, Policy), Failure> {
        let model = self.model()?;
        match Reading::of(&model) {
            Reading { policy: Some(policy), .. } => Ok((model, policy)),
            Reading { faults, .. } => Err(Failure { errors: faults, sources: model.sources().clone() }),
        }
    }

    /// The registry with all that a call of these tools must meet under `guard.<tool>`, which a door checks
    /// beside `argschemas.<tool>`.
    pub(crate) fn joined(&mut self, tools: &[Text]) -> Result<Arc<Model>, Failure> {
        let model = self.model()?;
        let site = |steps: &[&str]| {
            model.root().descendant(&steps.iter().copied().map(Step::from).collect()).map(|value| value.site)
        };
        // What `pack` makes is a copy of the schema already.
        let is_apart = |name: &&Text| site(&["guard", name, "arguments"]) != site(&["argschemas", name]);
        let mut text = String::new();
        for name in tools.iter().filter(is_apart).map(|name| quote(name)) {
            let _ = writeln!(text, "guard: {name}: {{ tool: {name}, arguments: $.argschemas.{name} }}");
        }
        if text.is_empty() {
            return Ok(model);
        }
        let mut loader = EntryFirst { entry: Some(self.source.clone()), loader: &mut *self.loader };
        Model::load_schema(Source::new("<call>", format!("@\"./registry.aon\"\n{text}")), &mut loader)
            .map(Arc::new)
    }
}

impl Loader for EntryFirst<'_> {
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError> {
        self.entry.take().map_or_else(|| self.loader.load(from, path), Ok)
    }

    fn is_text(&self, extension: &str) -> bool {
        self.loader.is_text(extension)
    }
}
