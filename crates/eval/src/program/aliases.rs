//! What aliases lead to: recursion, which cannot be written out, or something that depends on the place.

use super::{Expr, ExprId, ExprKind, Program, Uses};
use crate::Function;

impl Program {
    pub fn is_recursive_alias(&self, alias: u32) -> bool {
        self.recursive_aliases.get_or_init(|| self.find_recursive_aliases())[alias as usize]
    }

    /// The aliases that these expressions name themselves.
    pub fn aliases_in(&self, exprs: &[ExprId]) -> Vec<u32> {
        let (mut pending, mut seen, mut found) =
            (exprs.to_vec(), rustc_hash::FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            let expr = self.expr(id);
            if let ExprKind::Alias(alias) = expr.kind {
                found.push(alias);
            } else if seen.insert(id) {
                pending.extend(self.inner(id).filter(|inner| self.expr(*inner).uses.has(Uses::CONTEXT)));
            }
        }
        found
    }

    /// Whether the expressions mean the same at any place: through all their aliases, they hold no reference, no
    /// `key()` and no free `_`.
    pub fn is_placeless(&self, exprs: impl IntoIterator<Item = ExprId>) -> bool {
        let (mut pending, mut seen) = (Vec::from_iter(exprs), rustc_hash::FxHashSet::default());
        if self.has_links || pending.iter().any(|id| self.expr(*id).uses.has(Uses::HOLE)) {
            return false;
        }
        while let Some(id) = pending.pop() {
            match self.expr(id).kind {
                _ if !self.expr(id).uses.has(Uses::CONTEXT) || !seen.insert(id) => {}
                ExprKind::Reference(..) | ExprKind::Call(Function::Key, _) => return false,
                ExprKind::Alias(alias) => pending.extend(&self.aliases[alias as usize].declarations),
                _ => pending.extend(self.inner(id)),
            }
        }
        true
    }

    /// Peels off the aliases that lead to no cycle, then those that no cycle leads to.
    fn find_recursive_aliases(&self) -> Vec<bool> {
        // An expression comes after its parts, so a cycle needs a use that comes before a declaration.
        let is_declared = |(expr, at): (&Expr, u32)| match expr.kind {
            ExprKind::Alias(alias) => self.aliases[alias as usize].declarations.iter().all(|id| id.0 < at),
            _ => true,
        };
        if self.exprs.iter().zip(0..).all(is_declared) {
            return vec![false; self.aliases.len()];
        }
        let mut uses = vec![Vec::new(); self.aliases.len()];
        let mut users = uses.clone();
        for (user, alias) in self.aliases.iter().enumerate() {
            for used in self.aliases_in(&alias.declarations) {
                uses[user].push(used as usize);
                users[used as usize].push(user);
            }
        }
        let mut remaining = vec![true; uses.len()];
        peel(&mut remaining, &uses, &users);
        peel(&mut remaining, &users, &uses);
        remaining
    }
}

fn peel(remaining: &mut [bool], outward: &[Vec<usize>], inward: &[Vec<usize>]) {
    let mut degrees: Vec<usize> =
        outward.iter().map(|next| next.iter().filter(|&&n| remaining[n]).count()).collect();
    let mut ends: Vec<usize> = (0..remaining.len()).filter(|&n| remaining[n] && degrees[n] == 0).collect();
    while let Some(end) = ends.pop() {
        remaining[end] = false;
        for &before in inward[end].iter().filter(|&&n| remaining[n]) {
            degrees[before] -= 1;
            if degrees[before] == 0 {
                ends.push(before);
            }
        }
    }
}
