//! Language text to a syntax tree with spans.
//!
//! The lexer gives each token its role, so that the grammar can choose every rule by one token.
//! Only text that fails to parse reaches `diagnose`, which words the errors.

pub mod ast;
mod diagnose;
mod grammar;
mod lexer;
mod spelling;

pub use diagnose::{ErrorKind, SyntaxError};
pub use spelling::{KEYWORDS, is_bare_key, is_bare_step, is_bare_value, quote};

use chumsky::error::EmptyErr;

/// How deeply brackets, colon chains and prefix operators may nest.
pub const MAX_DEPTH: u32 = 1000;

/// Nesting that fits on any thread's stack, in a debug build too.
const SHALLOW_DEPTH: u32 = 32;

/// Parses a document, which has no byte-order mark.
///
/// Statements give a map, one value gives that value, and several values give a list.
pub fn parse(text: &str) -> Result<ast::Expr<'_>, Vec<SyntaxError>> {
    let (tokens, errors) = lexer::lex(text);
    if errors.is_empty()
        && let Ok(tree) = grammar::run::<EmptyErr>(text, &tokens, SHALLOW_DEPTH)
    {
        return Ok(tree);
    }
    on_deep_stack(|| diagnose::parse(text, tokens, errors))
}

/// Runs `work` with room for [`MAX_DEPTH`] levels. Pages that it does not touch cost nothing, but the
/// first call reads `/proc`, so ordinary documents must not come here.
fn on_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(if cfg!(debug_assertions) { 64 << 20 } else { 16 << 20 }, work)
}
