//! Which aliases are recursive, and so cannot be written out in place.

use super::{ExprId, ExprKind, Program, Uses};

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

    /// Peels off the aliases that lead to no cycle, then those that no cycle leads to.
    fn find_recursive_aliases(&self) -> Vec<bool> {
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
