//! Language text to a syntax tree with spans, and to its standard form.
//!
//! The lexer gives each token its role, so that the grammar can choose every rule by one token.
//! Only text that fails to parse reaches `diagnose`, which words the errors.

mod advice;
pub mod ast;
mod backslash;
mod diagnose;
mod format;
mod grammar;
mod lexer;
mod slips;
mod source;
mod spelling;
mod visible;

pub use advice::punctuation_advice;
pub use diagnose::{ErrorKind, SyntaxError};
pub use format::{FormatError, Lint, format, lint};
pub use lexer::{Kind as TokenKind, Token};
pub use slips::Slip;
pub use spelling::{KEYWORDS, is_bare_key, is_bare_step, is_bare_value, quote, unquote};
pub use visible::{Visible, is_hidden};

use chumsky::error::EmptyErr;

/// How deeply brackets, colon chains and prefix operators may nest.
pub const MAX_DEPTH: u32 = 1000;

/// Nesting that fits on any thread's stack, in a debug build too.
const SHALLOW_DEPTH: u32 = 32;

/// Parses a document, which has no byte-order mark.
///
/// Statements give a map, one value gives that value, and several values give a list.
pub fn parse(text: &str) -> Result<ast::Expr<'_>, Vec<SyntaxError>> {
    with_tree(text, |tree| tree)
}

/// `parse`, with what the text says by a slip.
pub fn parse_with_slips(text: &str) -> Result<(ast::Expr<'_>, Vec<Slip>), Vec<SyntaxError>> {
    with_slips(text, |tree, slips| (tree, slips))
}

/// The tokens of a text that need not parse, each with its role. Comments are left out, and so is the
/// `:` or `=` that made a token a key or a declaration.
pub fn tokens(text: &str) -> Vec<Token> {
    let (mut tokens, _) = lexer::lex(text);
    tokens.pop();
    tokens
}

fn with_tree<'s, T>(text: &'s str, work: impl FnOnce(ast::Expr<'s>) -> T) -> Result<T, Vec<SyntaxError>> {
    with_slips(text, |tree, _| work(tree))
}

/// Parses, and runs `work` on a stack that has room to walk the tree.
fn with_slips<'s, T>(
    text: &'s str,
    work: impl FnOnce(ast::Expr<'s>, Vec<Slip>) -> T,
) -> Result<T, Vec<SyntaxError>> {
    let (tokens, errors) = lexer::lex(text);
    let found = if errors.is_empty() { slips::find(text, &tokens) } else { slips::Found::default() };
    if errors.is_empty()
        && found.errors.is_empty()
        && let Ok(tree) = grammar::run::<EmptyErr>(text, &tokens, SHALLOW_DEPTH)
    {
        drop(tokens);
        return Ok(work(tree, found.slips));
    }
    // Pages that stay untouched cost nothing, but `stacker` reads `/proc`: ordinary documents avoid it.
    let stack = if cfg!(debug_assertions) { 64 << 20 } else { 16 << 20 };
    stacker::grow(stack, || {
        diagnose::parse(text, tokens, errors, found.errors).map(|tree| work(tree, found.slips))
    })
}
