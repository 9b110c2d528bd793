//! `PATH=VALUE`, as `model set` and `allow` take it.

use std::ops::Range;

use aontu_eval::Path;
use aontu_syntax::ast::{Entry, ExprKind};

/// Calls whose first argument stands at the call's own position.
pub const WRAPPERS: [&str; 6] = ["close", "open", "hide", "type", "deprecate", "meta"];

pub struct Assignment {
    pub path: Path,
    /// As it was typed.
    pub value: String,
}

/// What the text after the `=` is.
pub enum Spelling {
    /// One value. The range leaves out any comment after it.
    One {
        range: Range<usize>,
        has_operator: bool,
    },
    /// A value and then more, which would speak of other paths.
    Several,
    Malformed,
}

impl Assignment {
    /// Splits at the first `=` outside a quoted step.
    pub fn split(text: &str) -> Option<Assignment> {
        let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        splits.find_map(|(path, value)| {
            Some(Assignment { path: Path::parse(path.trim()).ok()?, value: value.trim().into() })
        })
    }

    pub fn spelling(&self) -> Spelling {
        const KEY: &str = "k: ";
        let text = format!("{KEY}{}\n", self.value);
        let Ok(tree) = aontu_syntax::parse(&text) else { return Spelling::Malformed };
        match &tree.kind {
            ExprKind::Map(entries) => match &entries[..] {
                [Entry::Field { value, .. }] => Spelling::One {
                    range: (value.span.start as usize).saturating_sub(KEY.len())
                        ..(value.span.end as usize).saturating_sub(KEY.len()),
                    has_operator: matches!(
                        value.kind,
                        ExprKind::Choice(_) | ExprKind::Declare(..) | ExprKind::Map(_)
                    ),
                },
                _ => Spelling::Several,
            },
            _ => Spelling::Several,
        }
    }
}

/// The path that an operand of `allow` would change: `PATH`, or `PATH=VALUE`.
pub fn changed_path(operand: &str) -> Result<Path, String> {
    if !starts_at_root(operand.split('=').next().unwrap_or_default().trim()) {
        return Err("a path here starts with `$`".into());
    }
    match Assignment::split(operand) {
        Some(assignment) => match assignment.spelling() {
            Spelling::One { .. } => Ok(assignment.path),
            Spelling::Several | Spelling::Malformed => {
                Err(format!("what is assigned to {} is not one value", assignment.path))
            }
        },
        None => Path::parse(operand.trim()),
    }
}

pub fn starts_at_root(path: &str) -> bool {
    path == "$" || path.starts_with("$.")
}
