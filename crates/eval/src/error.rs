//! What goes wrong in a document.

use crate::{Code, Path, Site, Sources};

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    pub path: Path,
    /// The cause, in one line.
    pub detail: String,
    /// In canon, where an atom was broken.
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The author's `must()` message, or "did you mean".
    pub note: Option<String>,
    /// Each side of a conflict, or the one place of any other mistake, with the canon of what stands there.
    pub sites: Vec<(Site, String)>,
    /// It was computed from a value that data may still change, so a schema is not broken by it.
    pub(crate) provisional: bool,
    /// It arose in a copy, so the same mistake may be found where it was written too.
    pub(crate) in_copy: bool,
}

/// A document that does not evaluate.
#[derive(Clone, Debug)]
pub struct Failure {
    /// Never empty.
    pub errors: Vec<Error>,
    pub sources: Sources,
}

impl Error {
    pub fn new(code: Code, path: Path, detail: impl Into<String>) -> Error {
        let detail = detail.into();
        Error {
            code,
            path,
            detail,
            expected: None,
            actual: None,
            note: None,
            sites: Vec::new(),
            provisional: false,
            in_copy: false,
        }
    }

    pub fn at(mut self, site: Site, value: impl Into<String>) -> Error {
        self.sites.push((site, value.into()));
        self
    }

    pub fn with_note(mut self, note: Option<String>) -> Error {
        self.note = note;
        self
    }

    /// The same for two errors that one mistake causes: the code and the sites, or the path where no site says.
    pub(crate) fn identity(&self) -> (Code, Vec<Site>, Option<Path>) {
        let sites: Vec<Site> = self.sites.iter().map(|(site, _)| *site).collect();
        let is_placed =
            sites.iter().any(|site| *site != Site::NONE) && self.code.class() != crate::Class::Incomplete;
        (self.code, sites, (!is_placed).then(|| self.path.clone()))
    }

    /// The first line of a report.
    pub fn message(&self) -> String {
        headline(self.code, &self.path)
    }
}

/// Leaves one error for each mistake: the one at the place where it was written, if there is one.
pub(crate) fn one_per_mistake(errors: &mut Vec<std::sync::Arc<Error>>) {
    let mut mistakes = rustc_hash::FxHashSet::default();
    errors.sort_by_key(|error| error.in_copy);
    errors.retain(|error| mistakes.len() < crate::MAX_ERRORS && mistakes.insert(error.identity()));
}

/// `[aontu/CODE]: Cannot unify values at path $.a`, a line that scripts match on.
pub fn headline(code: Code, path: &impl std::fmt::Display) -> String {
    let verb = if code.is_mismatch() { "unify values" } else { "resolve value" };
    format!("[aontu/{}]: Cannot {verb} at path {path}", code.name())
}

/// The candidate nearest to a misspelt word: its edit distance is at most half the word's length.
pub fn nearest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    const LONGEST_COMPARED: usize = 100;
    let length = word.chars().count();
    let reach = (length / 2).max(1);
    let near = candidates
        .into_iter()
        .filter(|other| length <= LONGEST_COMPARED && other.chars().count().abs_diff(length) <= reach);
    let scored = near.map(|other| (strsim::osa_distance(word, other), other));
    scored.filter(|(distance, _)| *distance <= reach).min().map(|(_, other)| other)
}

pub(crate) fn did_you_mean<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<String> {
    nearest(word, candidates).map(|near| format!("did you mean {near:?}?"))
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.message(), self.detail)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.errors.iter().try_for_each(|error| writeln!(out, "{error}"))
    }
}

impl std::error::Error for Error {}
impl std::error::Error for Failure {}
