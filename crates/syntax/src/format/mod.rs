//! The formatter: a syntax tree becomes a `layout` tree that holds the comments, which `print` writes.

mod layout;
mod lint;
mod meaning;
mod print;
mod read;

use std::fmt;

pub use lint::{Lint, lint};

use crate::{SyntaxError, with_tree};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FormatError {
    Syntax(Vec<SyntaxError>),
    /// The formatted text would not say the same, or would lose a comment.
    MeaningChanged,
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Syntax(errors) => {
                f.write_str(&errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
            }
            Self::MeaningChanged => f.write_str("formatting would change the meaning of this text"),
        }
    }
}

impl std::error::Error for FormatError {}

/// The text in the standard form. It has been parsed again and found to say the same.
pub fn format(text: &str) -> Result<String, FormatError> {
    with_tree(text, |tree| {
        let comments = read::comments(text);
        let mut page = read::page(text, &comments, &tree).map_err(FormatError::Syntax)?;
        page.merge();
        page.measure();
        let formatted = print::page(&page, text.len());
        drop(page);
        let same = formatted == text
            || with_tree(&formatted, |again| meaning::same(&tree, &again)) == Ok(true)
                && (read::comments(&formatted).iter().map(|span| &formatted[span.range()]))
                    .eq(comments.iter().map(|span| &text[span.range()]));
        if same { Ok(formatted) } else { Err(FormatError::MeaningChanged) }
    })
    .map_err(FormatError::Syntax)?
}
