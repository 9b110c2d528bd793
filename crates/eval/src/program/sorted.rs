//! A whole document as it is written, less what means nothing: layout, includes, repeated statements, the
//! order of statements and of the operands of `&`, and the names of aliases.

use super::print::{Binding, Operand, Printer};
use super::{ExprId, ExprKind, Program};
use crate::Kind;
use crate::value::{declare_aliases, rewrite_mentions};

/// Aliases sort by what they say, down to this many aliases away. Those alike that far keep their order.
const ALIAS_DEPTH: usize = 8;

impl Program {
    /// `None` if that takes more than `limit` bytes of text.
    pub fn print_sorted(&self, entry: ExprId, limit: usize) -> Option<String> {
        let mut left = Some(limit);
        let mut print = |statements: &[ExprId], alias_keys: &[String]| {
            let mut as_it_stands = |_| None;
            let mut printer = Printer::new(self, left.unwrap_or(0), &mut as_it_stands);
            printer.alias_keys = Some(alias_keys);
            printer.statements(statements, Binding::Junction);
            left = left.and_then(|left| left.checked_sub(printer.printed()));
            printer.out
        };
        let mut keys = vec![String::new(); self.aliases.len()];
        for _ in 0..ALIAS_DEPTH {
            let texts = self.aliases.iter().map(|alias| sort_key(&print(&alias.declarations, &keys), &keys));
            keys = texts.map(|text| blake3::hash(text.as_bytes()).to_string()).collect();
        }
        let document = print(&[entry], &keys);
        let (text, _) =
            declare_aliases(&document, |alias| print(&self.aliases[alias as usize].declarations, &keys));
        left.map(|_| text)
    }

    /// The alias that a name taken from another file stands for.
    pub(super) fn original_alias(&self, alias: u32) -> u32 {
        let taken = |alias: &u32| match self.aliases[*alias as usize].declarations.as_slice() {
            [only] if let ExprKind::Alias(other) = self.expr(*only).kind => Some(other),
            _ => None,
        };
        std::iter::successors(Some(alias), taken).take(ALIAS_DEPTH).last().unwrap_or(alias)
    }

    /// The operands of these expressions' meet, with all the written maps as one.
    pub(super) fn merged(&self, exprs: &[ExprId]) -> Vec<Operand> {
        let (mut operands, mut maps, mut seen) = (Vec::new(), Vec::new(), rustc_hash::FxHashSet::default());
        for id in exprs.iter().flat_map(|expr| self.meet_operands(*expr)) {
            match self.expr(id).kind {
                ExprKind::Literal(literal) if literal.kind == Kind::Map => {
                    maps.extend(seen.insert(id).then_some(literal))
                }
                _ => operands.push(Operand::Expr(id)),
            }
        }
        operands.extend((!maps.is_empty()).then_some(Operand::Maps(maps)));
        operands
    }
}

pub(super) fn sort_key(text: &str, alias_keys: &[String]) -> String {
    rewrite_mentions(text, |alias, _| alias_keys[alias as usize].clone())
}
