//! Changes to rules and memory. What these admit depends on the conversation, so most edits are left undecided.

use aontu_guard::rules::{Rule, Updating};
use aontu_guard::{Offer, Policy, Tool};
use aontu_vet::Clause;

use super::Direction::{Looser, Tighter};
use super::policy::Changes;

/// The same for clauses that say the same, whatever has become of the aliases and references that they name.
fn spelling<'c>(clauses: impl IntoIterator<Item = &'c Clause>) -> Vec<String> {
    let mut texts = Vec::new();
    for clause in clauses {
        let schema = clause.schema();
        texts.extend(clause.path().steps().last().map(ToString::to_string));
        texts.extend(schema.values().iter().map(|value| value.canon_with_wrappers()));
    }
    texts
}

fn updates(policy: &Policy, all: &[Updating]) -> Vec<(String, Vec<String>)> {
    all.iter()
        .map(|one| (policy.memories[one.memory].name.to_string(), spelling(one.source.clauses())))
        .collect()
}

impl Changes<'_> {
    fn either_way(&mut self, steps: &[&str], message: &str) {
        for direction in [Tighter, Looser] {
            self.note(direction, steps, message.into());
            self.found.last_mut().into_iter().for_each(|change| change.is_decided = false);
        }
    }

    pub fn rules(&mut self, (old_policy, old): (&Policy, &Tool), (new_policy, new): (&Policy, &Tool)) {
        let (name, before, after) = (new.name.as_str(), &old.rules, &new.rules);
        for (direction, lax, strict, now) in
            [(Tighter, before, after, "now"), (Looser, after, before, "no longer")]
        {
            for rule in &strict.all {
                let steps = ["tools", name, "rules", &rule.name];
                let is_stricter =
                    |other: &Rule| rule.otherwise > other.otherwise || rule.if_unknown > other.if_unknown;
                match lax.all.iter().find(|other| other.name == rule.name) {
                    None => self.note(direction, &steps, format!("a call must {now} meet this rule")),
                    Some(other) if is_stricter(other) => {
                        self.note(direction, &steps, format!("it {now} refuses where it could ask"))
                    }
                    Some(_) => {}
                }
            }
            if strict.returns.is_some() && lax.returns.is_none() {
                self.note(direction, &["tools", name, "returns"], format!("a result may {now} be withheld"));
            }
        }
        for rule in &after.all {
            let earlier = before.all.iter().find(|other| other.name == rule.name);
            if earlier.is_some_and(|earlier| spelling(earlier.clauses()) != spelling(rule.clauses())) {
                self.either_way(&["tools", name, "rules", &rule.name], "the rule is another");
            }
        }
        if let (Some(one), Some(other)) = (&before.returns, &after.returns)
            && spelling([&**one]) != spelling([&**other])
        {
            self.either_way(&["tools", name, "returns"], "the schema of its results is another");
        }
        for (field, one, other) in
            [("on_call", &before.on_call, &after.on_call), ("on_result", &before.on_result, &after.on_result)]
        {
            if updates(old_policy, one) != updates(new_policy, other) {
                self.either_way(&["tools", name, field], "it leaves other things in memory");
            }
        }
    }

    pub fn offers(&mut self, old: &Policy, new: &Policy) {
        for offer in [Offer::Resource, Offer::Prompt] {
            let steps = [offer.section()];
            match (old.offers.constraint(offer), new.offers.constraint(offer)) {
                (Some(_), None) => self.note(Tighter, &steps, "none is admitted now".into()),
                (None, Some(_)) => self.note(Looser, &steps, "some are admitted now".into()),
                (Some(one), Some(other)) if spelling([one]) != spelling([other]) => {
                    self.either_way(&steps, "the constraint is another")
                }
                (Some(_), Some(_)) | (None, None) => {}
            }
        }
        if updates(old, &old.offers.rules.on_call) != updates(new, &new.offers.rules.on_call) {
            self.either_way(&["on_read"], "it leaves other things in memory");
        }
    }

    pub fn memories(&mut self, old: &Policy, new: &Policy) {
        let is_moved = old.namespace != new.namespace || old.principal != new.principal;
        for memory in &new.memories {
            let Some(earlier) = old.memories.iter().find(|other| other.name == memory.name) else { continue };
            if (earlier.keep, earlier.per, earlier.within) != (memory.keep, memory.per, memory.within) {
                self.either_way(&["memory", &memory.name], "it is kept in another way");
            } else if is_moved {
                self.either_way(
                    &["memory", &memory.name],
                    "under another principal or namespace, it starts afresh",
                );
            }
        }
    }
}
