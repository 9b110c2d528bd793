//! Where documents come from, and the cache of those that were evaluated lately.
//!
//! A document is found again by its whole text, and used only while every file that it included, or looked
//! for in vain, is as it was.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use aontu_analysis::Document;
use aontu_eval::{LoadError, Loader, Model, NoIncludes, Path, Source};
use aontu_files::{FileLoader, Snapshot, TEXT_LIMIT};
use aontu_vet::{Checker, Options, Report};

use super::call::Answer;

/// The latest document stays whatever its size.
const MOST_DOCUMENTS: usize = 32;
const MOST_TEXT: usize = 4 << 20;
const MOST_CHECKERS: usize = 256;
/// A model keeps what questions about it work out, so one that has been asked this much more starts afresh.
const MOST_ADDED_WORK: u64 = 1_000_000;

#[derive(Clone, Copy)]
pub enum Given<'g> {
    Text {
        name: &'static str,
        text: &'g str,
    },
    /// Relative to the root.
    File(&'g str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Document,
    Schema,
}

pub struct Shelf {
    /// A loader that has read nothing yet, if the server has a root.
    files: Option<FileLoader>,
    /// The most lately used last.
    loaded: Vec<Rc<Loaded>>,
}

pub struct Loaded {
    pub document: Document,
    source: Source,
    purpose: Purpose,
    includes: Snapshot,
    /// The size of its text, with that of its includes.
    size: usize,
    most_work: u64,
    checkers: RefCell<Vec<(Path, Rc<Checker>)>>,
}

impl Shelf {
    pub fn new(root: Option<PathBuf>) -> Shelf {
        Shelf { files: root.map(|root| FileLoader::rooted(&root)), loaded: Vec::new() }
    }

    pub fn has_root(&self) -> bool {
        self.files.is_some()
    }

    pub fn loader(&self) -> Box<dyn Loader> {
        match self.files.clone() {
            Some(files) => Box::new(files),
            None => Box::new(NoIncludes),
        }
    }

    /// A file over `limit` is cut just past it, for its reader to refuse.
    pub fn read(&self, given: Given<'_>, limit: u64) -> Answer<Source> {
        self.find(given, limit)?
            .ok_or_else(|| format!("There is no file {:?} under the server's root.", given.name()))
    }

    /// `read`, with `None` for a file that does not exist.
    pub fn find(&self, given: Given<'_>, limit: u64) -> Answer<Option<Source>> {
        match (given, self.files.clone()) {
            (Given::Text { name, text }, _) => Ok(Some(Source::new(name, text))),
            (Given::File(_), None) => {
                Err("This server reads no file, as it was started without --root. Send the text itself."
                    .into())
            }
            (Given::File(path), Some(mut files)) => match files.load_within("", path, limit) {
                Ok(source) => Ok(Some(source)),
                Err(LoadError::NotFound) => Ok(None),
                Err(LoadError::Denied(_)) => {
                    Err(format!("The path {path:?} leads outside the server's root."))
                }
                Err(LoadError::Unreadable(cause)) => {
                    Err(format!("The file {path:?} cannot be read: {cause}."))
                }
            },
        }
    }

    pub fn load(&mut self, given: Given<'_>, purpose: Purpose) -> Answer<Rc<Loaded>> {
        let source = self.read(given, TEXT_LIMIT)?;
        let is_same = |known: &Rc<Loaded>| {
            let Source { name, identity, bytes } = &known.source;
            known.purpose == purpose
                && (name, identity, bytes) == (&source.name, &source.identity, &source.bytes)
        };
        let known = self.loaded.iter().rposition(is_same).map(|index| self.loaded.remove(index));
        let loaded = known
            .filter(|known| known.is_current())
            .unwrap_or_else(|| Rc::new(self.evaluate(source, purpose)));
        let size = |loaded: &[Rc<Loaded>]| loaded.iter().map(|loaded| loaded.size).sum::<usize>();
        while !self.loaded.is_empty()
            && (self.loaded.len() >= MOST_DOCUMENTS || size(&self.loaded) + loaded.size > MOST_TEXT)
        {
            self.loaded.remove(0);
        }
        self.loaded.push(loaded.clone());
        Ok(loaded)
    }

    fn evaluate(&self, source: Source, purpose: Purpose) -> Loaded {
        let mut files = self.files.clone();
        let loader: &mut dyn Loader = match &mut files {
            Some(files) => files,
            None => &mut NoIncludes,
        };
        let document = match purpose {
            Purpose::Document => Model::load(source.clone(), loader),
            Purpose::Schema => Model::load_schema(source.clone(), loader),
        };
        let (sources, work) = match &document {
            Ok(model) => (model.sources(), model.work()),
            Err(failure) => (&failure.sources, 0),
        };
        Loaded {
            size: source.bytes.len().max(sources.files().map(|file| file.text.len()).sum()),
            most_work: 2 * work + MOST_ADDED_WORK,
            includes: files.map(|files| files.snapshot().clone()).unwrap_or_default(),
            document: document.map(Arc::new),
            checkers: RefCell::default(),
            source,
            purpose,
        }
    }
}

impl Given<'_> {
    pub fn name(&self) -> &str {
        match self {
            Given::Text { name, .. } | Given::File(name) => name,
        }
    }
}

impl Loaded {
    fn is_current(&self) -> bool {
        !self.includes.is_stale() && !self.document.as_ref().is_ok_and(|model| model.work() > self.most_work)
    }

    /// The error is the report on a schema that cannot be used.
    pub fn checker(&self, anchor: Path, options: Options) -> Result<Rc<Checker>, Box<Report>> {
        let model = self.document.as_ref().map_err(Report::broken_schema)?;
        let mut checkers = self.checkers.borrow_mut();
        if let Some((_, checker)) =
            checkers.iter().find(|(at, checker)| *at == anchor && *checker.options() == options)
        {
            return Ok(checker.clone());
        }
        let checker = Rc::new(
            Checker::new(model.clone(), anchor.clone(), options).map_err(|cause| Report::unusable(*cause))?,
        );
        if checkers.len() >= MOST_CHECKERS {
            checkers.remove(0);
        }
        checkers.push((anchor, checker.clone()));
        Ok(checker)
    }
}
