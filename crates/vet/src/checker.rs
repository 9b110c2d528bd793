//! The way in: a schema, an anchor and options, ready to check any number of documents on any thread.

use std::sync::{Arc, OnceLock};

use aontu_data::{DataError, DataErrorKind, Format, Item, Spelling, Tape, position};
use aontu_eval::{Code, Field, Model, Path, Shape, Step, Value};

use crate::anchor::{Anchor, Request};
use crate::compiled::{Purpose, Skimmed, leading};
use crate::judge::{data_site, unknown_name};
use crate::report::excerpt;
use crate::shared::{Crumb, Document, Keys, Workspace};
use crate::{Finding, FindingSite, Inputs, Outcome, Position, Role, Verdict};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The data's top-level key that names the child of the anchor to check against.
    pub by: Option<String>,
    /// Refuse keys that the anchor does not declare, at its own level only.
    pub closed: bool,
    /// What is missing is still listed, but does not spoil the verdict.
    pub partial: bool,
    pub filling: Filling,
    /// For each document, warnings included.
    pub max_findings: usize,
}

/// What the schema may supply in place of a required value that the data leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filling {
    Nothing,
    /// A `*` default, or a value computed from the data.
    #[default]
    Stated,
    /// Also literals and empty containers, as unification does.
    Everything,
}

/// Where a document came from, for the sites of its findings.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'o> {
    pub name: &'o str,
    /// The row of the document's first line.
    pub first_row: usize,
}

/// The buffers that one thread reuses from call to call.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) tape: Tape,
    pub(crate) work: Workspace,
}

/// Cheap to make: each anchor is compiled when data first meets it.
#[derive(Debug)]
pub struct Checker {
    pub(crate) model: Arc<Model>,
    pub(crate) options: Options,
    pub(crate) path: Path,
    pub(crate) value: Arc<Value>,
    /// Under `by`: the anchor's fields, and their places by name.
    children: Arc<[Field]>,
    names: Keys<usize>,
    /// How a record starts whose first key is that of `by`.
    by: Option<Spelling>,
    /// One for each child under `by`, and otherwise just one.
    anchors: Vec<OnceLock<Box<Anchor>>>,
    session: Option<Document>,
}

impl Default for Options {
    fn default() -> Options {
        Options { by: None, closed: false, partial: false, filling: Filling::Stated, max_findings: 20 }
    }
}

impl Options {
    pub(crate) fn verdict_on_missing(&self) -> Verdict {
        if self.partial { Verdict::Valid } else { Verdict::Incomplete }
    }
}

impl<'o> Origin<'o> {
    pub fn named(name: &'o str) -> Origin<'o> {
        Origin { name, first_row: 1 }
    }

    fn position(&self, bytes: &[u8], offset: usize) -> Option<Position> {
        let (row, col) = position(bytes, offset);
        Some(Position { row: row + self.first_row - 1, col })
    }
}

impl Scratch {
    /// Scratch space with which a debug build, like a release build, takes the compiled checker's word.
    pub fn trusting() -> Scratch {
        Scratch { work: Workspace { is_trusted: true, ..Workspace::default() }, ..Scratch::default() }
    }

    /// The text that [`Checker::skim`] has just accepted, with the fills.
    #[inline(always)]
    pub fn completed(&self, text: &str) -> String {
        self.work.fills.spliced(text)
    }

    /// The steps taken by whichever of the compiled checker and the judge gave the last answer.
    pub fn steps(&self) -> u64 {
        self.work.trials.steps + self.work.trials.fuel_used
    }
}

impl Checker {
    /// The error says that the anchor names nothing, or that the schema is empty.
    pub fn new(model: Arc<Model>, anchor: Path, options: Options) -> Result<Checker, Box<Finding>> {
        let fault = |error| Box::new(Finding::from_error(&error, model.sources(), Role::Schema));
        let value = model.at(&anchor).map_err(fault)?.clone();
        let children = match (&options.by, &value.settled().shape) {
            (None, _) => Arc::default(),
            (Some(_), Shape::Map(map)) => map.fields.clone(),
            (Some(_), _) => {
                return Err(fault(aontu_eval::Error::new(
                    Code::NoPath,
                    anchor,
                    "the anchor is not a map, so it has no child to pick by name",
                )));
            }
        };
        if says_nothing(&model) {
            return Err(fault(aontu_eval::Error::new(
                Code::EmptySchema,
                anchor,
                "the schema declares nothing, so it would admit any object",
            )));
        }
        let names = children.iter().map(|field| &field.key).zip(0..).collect();
        let anchors = std::iter::repeat_with(OnceLock::new).take(children.len().max(1)).collect();
        let by = options.by.as_deref().map(|key| Spelling::of_key("{", key));
        Ok(Checker { model, options, path: anchor, value, children, names, by, anchors, session: None })
    }

    /// Gives `session()` and `cwd()` their values.
    pub fn with_session(self, session: Document) -> Checker {
        Checker { session: Some(session), ..self }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// A mistake in a rule that reads the data, which makes every answer `error`. Looking for one compiles each
    /// anchor that has such rules, which is otherwise left until data meets it.
    pub fn fault(&self) -> Option<Finding> {
        let may_vary =
            |index: &usize| self.children.get(*index).map_or(&self.value, |child| &child.value).may_vary();
        let fault =
            (0..self.anchors.len()).filter(may_vary).find_map(|index| self.anchor_at(index).fault())?;
        Some(Finding::from_error(fault, self.model.sources(), Role::Schema))
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Checks one JSON document, which findings call `data`.
    #[inline]
    pub fn check<'a>(&'a self, json: &'a [u8], scratch: &'a mut Scratch) -> Outcome<'a> {
        self.check_document(json, Format::Json, Origin::named("data"), scratch)
    }

    /// Checks one document. Text that does not parse is `invalid`.
    #[inline]
    pub fn check_document<'a>(
        &'a self,
        bytes: &'a [u8],
        format: Format,
        origin: Origin<'_>,
        scratch: &'a mut Scratch,
    ) -> Outcome<'a> {
        self.check_bytes(bytes, format, self.request(origin), scratch)
    }

    /// One record of a stream. `text` is the same bytes, if they are already known to be UTF-8.
    #[inline(always)]
    pub(crate) fn check_record<'a>(
        &'a self,
        bytes: &'a [u8],
        text: Option<&'a str>,
        origin: Origin<'_>,
        max_findings: usize,
        scratch: &'a mut Scratch,
    ) -> Outcome<'a> {
        let request = Request { max_findings, ..self.request(origin) };
        let Some(text) = text else { return self.check_bytes(bytes, Format::Json, request, scratch) };
        match scratch.tape.read_str(text, Format::Json) {
            Ok(item) => self.dispatch(item, request, &mut scratch.work),
            Err(error) => self.malformed(&error, bytes, origin),
        }
    }

    #[inline(never)]
    fn check_bytes<'a>(
        &'a self,
        bytes: &'a [u8],
        format: Format,
        request: Request<'_>,
        scratch: &'a mut Scratch,
    ) -> Outcome<'a> {
        match scratch.tape.read(bytes, format) {
            Ok(item) => self.dispatch(item, request, &mut scratch.work),
            Err(error) => self.malformed(&error, bytes, request.origin),
        }
    }

    /// Checks a value that is already read. It may be a part of a larger document: data paths start at it.
    #[inline]
    pub fn check_item<'a>(
        &'a self,
        item: Item<'a>,
        origin: Origin<'_>,
        scratch: &'a mut Scratch,
    ) -> Outcome<'a> {
        self.dispatch(item, self.request(origin), &mut scratch.work)
    }

    /// `check_item`, with what a door supplies.
    #[inline]
    pub fn check_with<'a>(
        &'a self,
        item: Item<'a>,
        inputs: &Inputs<'_>,
        origin: Origin<'_>,
        scratch: &'a mut Scratch,
    ) -> Outcome<'a> {
        self.dispatch(item, Request { inputs: Some(inputs), ..self.request(origin) }, &mut scratch.work)
    }

    /// The JSON value at the start of the text, if one pass shows that `check_with` would find it valid. `None` says
    /// nothing. It is for a checker with no `by`.
    #[inline]
    pub fn skim<'i>(
        &self,
        text: &str,
        inputs: impl FnOnce() -> Inputs<'i>,
        scratch: &mut Scratch,
    ) -> Option<Skimmed> {
        let anchor = self.options.by.is_none().then(|| self.anchor_at(0))?;
        anchor.skim(text, Purpose::Dispatch, inputs, scratch)
    }

    /// The length of the first line with its end, if one pass shows that it is valid and draws no warning.
    #[inline(always)]
    pub(crate) fn skim_record(&self, lines: &str, scratch: &mut Scratch) -> Option<usize> {
        let (&index, end) =
            if let Some(by) = &self.by { leading(by, &self.names, lines, 0)? } else { (&0, 0) };
        let anchor = Some(self.anchor_at(index)).filter(|anchor| anchor.standing.is_empty())?;
        let end = anchor.skim(lines, Purpose::Record(end), || Inputs::NONE, scratch)?.end;
        debug_assert!(self.check(&lines.as_bytes()[..end], scratch).is_valid(), "{}", &lines[..end]);
        match lines.as_bytes().get(end..)? {
            [b'\n', ..] => Some(end.wrapping_add(1)),
            [b'\r', b'\n', ..] => Some(end.wrapping_add(2)),
            _ => None,
        }
    }

    /// The same answer as `check_item`, from the judge alone.
    pub fn judge_item<'a>(
        &'a self,
        item: Item<'a>,
        origin: Origin<'_>,
        scratch: &'a mut Scratch,
    ) -> Outcome<'a> {
        match self.anchor_for(item) {
            Some(anchor) => anchor.judge(item, self.request(origin), &mut scratch.work),
            None => self.undispatched(item, origin, &mut scratch.work),
        }
    }

    #[inline]
    fn request<'s>(&'s self, origin: Origin<'s>) -> Request<'s> {
        Request {
            model: &self.model,
            options: &self.options,
            origin,
            max_findings: self.options.max_findings,
            inputs: None,
            session: self.session.as_ref(),
        }
    }

    #[inline(always)]
    fn dispatch<'a>(&'a self, item: Item<'a>, request: Request<'_>, work: &'a mut Workspace) -> Outcome<'a> {
        match self.anchor_for(item) {
            Some(anchor) => anchor.check(item, request, work),
            None => self.undispatched(item, request.origin, work),
        }
    }

    #[inline(always)]
    fn anchor_for(&self, item: Item<'_>) -> Option<&Anchor> {
        match &self.options.by {
            Some(key) => self.names.find(item.get(key)?).map(|index| self.anchor_at(*index)),
            None => Some(self.anchor_at(0)),
        }
    }

    pub(crate) fn anchor_named(&self, name: &str) -> Option<&Anchor> {
        self.names.find_text(name).map(|index| self.anchor_at(*index))
    }

    #[inline]
    pub(crate) fn anchor_at(&self, index: usize) -> &Anchor {
        self.anchors[index].get_or_init(|| {
            let (path, value) = match self.children.get(index) {
                Some(child) => (self.path.join(Step::Key(child.key.clone())), &child.value),
                None => (self.path.clone(), &self.value),
            };
            Box::new(Anchor::new(&self.model, path, value.clone(), &self.options))
        })
    }

    /// The refusal of data that names no child of the anchor.
    #[cold]
    fn undispatched<'a>(&self, item: Item<'a>, origin: Origin<'_>, work: &'a mut Workspace) -> Outcome<'a> {
        let name = self.options.by.as_ref().and_then(|key| item.get(key));
        let (verdict, mut finding) =
            self.unnamed(item.kind() == aontu_data::Kind::Map, name.map(|name| name.as_str()));
        let subject = name.unwrap_or(item);
        let position = origin.position(item.source().as_bytes(), subject.span().start);
        finding.sites.push(FindingSite { position, ..data_site(origin.name, subject) });
        work.reset(item, &Default::default());
        Outcome { data: Some((item, &work.fills)), ..Outcome::refusal(verdict, finding) }
    }

    /// `name` is what the `by` key holds: nothing, something that is not a string, or an unknown name.
    /// Nothing was checked, so not even a partial check is valid.
    pub(crate) fn unnamed(&self, is_map: bool, name: Option<Option<&str>>) -> (Verdict, Finding) {
        let key = self.options.by.as_deref().unwrap_or_default();
        let below = |mut path: String, key| {
            Crumb::Key(key).write(&mut path);
            path
        };
        let (repair, note) = unknown_name(key, name.flatten().unwrap_or_default(), &self.children);
        let (anchor, data_path) = (self.path.to_string(), below("$".into(), key));
        let (verdict, code, path, data_path, repair) = match name {
            _ if !is_map => (
                Verdict::Invalid,
                Code::Map,
                anchor,
                "$".into(),
                format!("Send an object with the key {}.", excerpt::quoted(key)),
            ),
            None => (Verdict::Incomplete, Code::MapvalRequired, below(anchor, key), data_path, repair),
            Some(None) => (Verdict::Invalid, Code::NoScalarUnify, below(anchor, key), data_path, repair),
            Some(Some(name)) => (Verdict::Error, Code::NoPath, below(anchor, name), data_path, repair),
        };
        (
            verdict,
            Finding { data_path: Some(data_path), repair: Some(repair), note, ..Finding::new(code, path) },
        )
    }

    #[cold]
    pub(crate) fn malformed<'a>(&self, error: &DataError, bytes: &[u8], origin: Origin<'_>) -> Outcome<'a> {
        let (code, action) = match error.kind {
            DataErrorKind::Limit => (Code::DataLimit, "Send less"),
            DataErrorKind::NumberRange => (Code::NotNumber, "Correct the number"),
            _ => (Code::Syntax, "Send one well-formed value"),
        };
        let site = FindingSite {
            role: Role::Data,
            file: origin.name.into(),
            position: origin.position(bytes, error.offset),
            src: String::new(),
            value: String::new(),
        };
        let finding = Finding {
            message: format!("[aontu/{}]: {error}", code.name()),
            data_path: Some("$".into()),
            repair: Some(format!("{action}: {error}.")),
            sites: vec![site],
            ..Finding::new(code, &self.path)
        };
        Outcome::refusal(Verdict::Invalid, finding)
    }
}

/// Whether the schema is a file with nothing in it but comments, or includes of such files. A written `{}` is meant.
fn says_nothing(model: &Model) -> bool {
    let root = model.root();
    let is_blank = |text: &str| {
        text.lines().all(|line| line.trim().is_empty() || line.trim_start().starts_with(['#', '@', '%']))
    };
    matches!(&root.shape, Shape::Map(map) if map.fields.is_empty() && map.template.is_none() && map.closed.is_none())
        && root.limits.is_none()
        && root.checks.is_empty()
        && model.sources().files().all(|file| is_blank(&file.text))
}
