//! Why a document was refused.

use std::fmt;

use crate::{MAX_BYTES, MAX_DEPTH};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataError {
    pub kind: DataErrorKind,
    /// A byte offset into the text that was given; see [`position`](crate::position).
    pub offset: usize,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataErrorKind {
    /// Not UTF-8, or an escape that names half of a surrogate pair.
    Encoding,
    /// No value at all.
    Empty,
    /// The text ends inside a value.
    CutOff,
    /// More text follows the value.
    TrailingText,
    Syntax,
    RepeatedKey,
    /// Infinite, not a number, or beyond binary64's range.
    NumberRange,
    /// Well formed, but with no JSON equivalent: an unknown YAML tag, or a list used as a key.
    Unsupported,
    /// Past the limit on size, depth, number length or alias expansion.
    Limit,
}

/// Boxed, so that the readers' results fit in registers.
pub(crate) type Outcome<T> = Result<T, Box<DataError>>;

impl DataErrorKind {
    #[cold]
    pub(crate) fn at(self, offset: usize, message: impl Into<String>) -> Box<DataError> {
        Box::new(DataError { kind: self, offset, message: message.into() })
    }
}

#[cold]
pub(crate) fn empty(offset: usize) -> Box<DataError> {
    DataErrorKind::Empty.at(offset, "the document is empty")
}

#[cold]
pub(crate) fn too_deep(offset: usize) -> Box<DataError> {
    DataErrorKind::Limit.at(offset, format!("the data is nested deeper than the limit of {MAX_DEPTH} levels"))
}

#[cold]
pub(crate) fn too_large() -> Box<DataError> {
    DataErrorKind::Limit.at(0, format!("the document is larger than the limit of {} MiB", MAX_BYTES >> 20))
}

#[cold]
pub(crate) fn repeated_key(key: &str, offset: usize) -> Box<DataError> {
    DataErrorKind::RepeatedKey.at(offset, format!("the key {} appears more than once", excerpt(key)))
}

/// Users' text as a message may show it: quoted, escaped and short.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

impl DataError {
    /// Names what text picks up in a chat or on a web page, which no parser's own message does.
    #[cold]
    pub(crate) fn with_paste_hint(mut self, source: &str) -> DataError {
        let (before, after) = source.split_at(source.floor_char_boundary(self.offset));
        // YAML notices a spoilt key only on the next line.
        let mut nearby = before.rsplit('\n').take(2).chain(after.lines().next());
        if self.kind == DataErrorKind::Syntax && source.trim_start().starts_with("```") {
            self.message.push_str(" (remove the code fence)");
        } else if self.kind == DataErrorKind::Syntax && nearby.any(|line| line.contains('\u{a0}')) {
            self.message.push_str(" (there is a no-break space, U+00A0, on this line or the one before)");
        }
        self
    }
}

impl fmt::Display for DataError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for DataError {}
