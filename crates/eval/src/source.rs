//! The texts that a model was read from, and how more of them are asked for.

use std::sync::{Arc, OnceLock};

/// A range of bytes in one of a model's files. Sites order by file, then by position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// A file as a loader hands it over.
#[derive(Clone, Debug)]
pub struct Source {
    /// What reports call it.
    pub name: String,
    /// The same for every way of naming the file, such as its real path.
    pub identity: String,
    pub bytes: Vec<u8>,
}

/// The evaluator does no I/O: every include comes through this.
pub trait Loader {
    /// Reads `path`, as an include in the file named `from` spells it. The evaluator tries the extensions
    /// that an include may leave out, so `NotFound` is an ordinary answer.
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError>;

    /// Whether files with this extension, given in lower case, are included as one string.
    fn is_text(&self, _extension: &str) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub enum LoadError {
    NotFound,
    /// Trust forbids it, for this reason.
    Denied(String),
    Unreadable(String),
}

/// Refuses every include.
#[derive(Clone, Copy, Debug)]
pub struct NoIncludes;

#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
    pub(crate) slips: Vec<(Site, String)>,
}

#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub identity: String,
    /// Without a byte order mark.
    pub text: String,
    offset: u32,
    line_starts: OnceLock<Vec<usize>>,
}

#[derive(Clone, Debug)]
pub struct Location<'s> {
    pub file: &'s SourceFile,
    /// Bytes of the file's text.
    pub range: std::ops::Range<usize>,
    /// From 1. Columns count characters.
    pub row: usize,
    pub col: usize,
}

impl Source {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Source {
        let name = name.into();
        Source { identity: name.clone(), name, bytes: bytes.into() }
    }
}

impl Loader for NoIncludes {
    fn load(&mut self, _from: &str, _path: &str) -> Result<Source, LoadError> {
        Err(LoadError::Denied("no include is allowed here".into()))
    }
}

impl Site {
    /// The site of what was never written, such as a value from inert data.
    pub const NONE: Site = Site { start: 0, end: 0 };
}

impl Location<'_> {
    pub fn text(&self) -> &str {
        self.file.text.get(self.range.clone()).unwrap_or_default()
    }
}

impl Sources {
    /// In the order that they were read, the entry first.
    pub fn files(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter().map(Arc::as_ref)
    }

    /// Text that the language allows and that does not say what it seems to, such as a backslash that is
    /// dropped. Each has a sentence that gives the right spelling.
    pub fn slips(&self) -> &[(Site, String)] {
        &self.slips
    }

    pub fn locate(&self, site: Site) -> Option<Location<'_>> {
        let file =
            self.files.get(self.files.partition_point(|file| file.offset <= site.start).checked_sub(1)?)?;
        let range = (site.start - file.offset) as usize..site.end.saturating_sub(file.offset) as usize;
        let line_starts = file.line_starts.get_or_init(|| {
            std::iter::once(0).chain(file.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let row = line_starts.partition_point(|&start| start <= range.start);
        let col = file.text.get(*line_starts.get(row - 1)?..range.start)?.chars().count() + 1;
        Some(Location { file, range, row, col })
    }

    /// The total length of the texts.
    pub(crate) fn size(&self) -> usize {
        self.files.last().map_or(0, |file| file.offset as usize + file.text.len())
    }

    /// Every site in a file that is added from now on lies at or after this one.
    pub(crate) fn end(&self) -> Site {
        Site { start: self.size() as u32 + 1, end: 0 }
    }

    /// The caller keeps the total size within the limit on schema text, so offsets cannot overflow.
    pub(crate) fn add(&mut self, name: String, identity: String, text: String) -> Arc<SourceFile> {
        let offset = self.size() as u32 + 1;
        let file = Arc::new(SourceFile { name, identity, text, offset, line_starts: OnceLock::new() });
        self.files.push(file.clone());
        file
    }
}

impl SourceFile {
    /// The site of a range of this file's bytes.
    pub fn site(&self, start: usize, end: usize) -> Site {
        Site { start: self.offset + start as u32, end: self.offset + end as u32 }
    }
}
