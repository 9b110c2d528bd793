//! Applying the rules `Across` a map that has been read to its end. `None` leaves the map to the tokens.

use aontu_data::{Decimal, Plain};
use aontu_eval::{Kind, Number, Ruling, Truth};

use super::super::across::{Across, Comparison, Condition, Sibling, Term};
use super::super::{MapNode, Node, NodeId};
use super::{Skim, scalar};
use crate::judge::{is_on_side, is_short};
use crate::shared::Fit;

/// A map whose members are each valid, and whose absent fields may be absent.
pub(super) struct Closed<'c> {
    pub map: &'c MapNode,
    pub text: Plain<'c>,
    pub seen: u64,
    /// Where each field's value starts, or 0 if that was not noted.
    pub starts: &'c [u32; 64],
}

/// A field as it would be dispatched.
enum Dispatched<'c> {
    Absent,
    At(Plain<'c>, usize),
}

impl<'c> Closed<'c> {
    fn has(&self, field: Sibling) -> bool {
        self.seen >> (field & 63) & 1 == 1
    }

    #[inline(always)]
    fn sent(&self, field: Sibling) -> Option<usize> {
        Some(*self.starts.get(field)? as usize).filter(|start| *start > 0)
    }

    #[inline(always)]
    fn dispatched(&self, field: Sibling) -> Option<Dispatched<'c>> {
        if self.has(field) {
            return Some(Dispatched::At(self.text, self.sent(field)?));
        }
        let Some(expected) = self.map.expected.get(field) else { return Some(Dispatched::Absent) };
        let (Fit::Filled, supplied) = expected.absence[0].get()?.as_ref()? else {
            return Some(Dispatched::Absent);
        };
        let member = Plain(&supplied.json);
        Some(Dispatched::At(member, member.string(0)?.end + 2))
    }

    #[inline(always)]
    fn passes(&self, Comparison { field, function, bound }: &Comparison) -> Option<bool> {
        let Dispatched::At(text, at) = self.dispatched(*field)? else { return Some(true) };
        let side = match bound {
            Term::Sibling(other) => {
                let Dispatched::At(others, other) = self.dispatched(*other)? else { return None };
                match text.string(at) {
                    Some(own) => text.0.get(own)?.cmp(others.0.get(others.string(other)?)?),
                    None => decimal(text, at)?.cmp(&decimal(others, other)?),
                }
            }
            Term::Literal(_) | Term::Arithmetic(..) => decimal(text, at)?.cmp(self.number(bound)?.value()),
        };
        is_on_side(*function, side)
    }

    fn number(&self, term: &Term) -> Option<Number> {
        match term {
            Term::Literal(number) => Some(number.clone()),
            // Not a default, whose arithmetic depends on how it is written.
            Term::Sibling(field) => decimal(self.text, self.sent(*field)?).map(Number::data),
            Term::Arithmetic(arithmetic, terms) => {
                self.number(&terms[0])?.apply(*arithmetic, &self.number(&terms[1])?).ok().filter(is_short)
            }
        }
    }
}

#[inline(always)]
fn decimal(text: Plain<'_>, at: usize) -> Option<Decimal> {
    let number = text.number(at)?;
    if number.floor == number.ceiling {
        return Some(number.floor.into());
    }
    Decimal::parse(text.0.get(at..number.end)?)
}

impl Skim<'_> {
    #[inline(always)]
    pub(super) fn holds(&mut self, across: &Across, map: &Closed<'_>) -> bool {
        across.comparisons.iter().all(|comparison| map.passes(comparison) == Some(true))
            && across.checks.iter().all(|check| self.meets(check, map) == Some(true))
    }

    /// The answer is exact, so that it can be negated.
    #[inline(always)]
    fn meets(&mut self, condition: &Condition, map: &Closed<'_>) -> Option<bool> {
        let Condition::Member { field, node, is_required } = condition else {
            return self.meets_compound(condition, map);
        };
        match map.dispatched(*field)? {
            Dispatched::Absent => Some(!is_required),
            Dispatched::At(text, at) => self.scalar_meets(*node, text, at),
        }
    }

    fn meets_compound(&mut self, condition: &Condition, map: &Closed<'_>) -> Option<bool> {
        match condition {
            Condition::Member { .. } => self.meets(condition, map),
            Condition::All(all) => all.iter().try_fold(true, |met, one| Some(met && self.meets(one, map)?)),
            Condition::Any(any) => any.iter().try_fold(false, |met, one| Some(met || self.meets(one, map)?)),
            Condition::Check(rule, conditions) => {
                let ruling = rule.apply(None::<std::iter::Empty<()>>, &mut |question| {
                    conditions
                        .get(question.slot)
                        .and_then(|one| self.meets(one, map))
                        .map(Truth::of)
                        .ok_or(())
                });
                match ruling.ok()? {
                    Ruling::Holds => Some(true),
                    Ruling::Broken(_) => Some(false),
                    Ruling::Unknown(_) => None,
                }
            }
        }
    }

    #[inline(never)]
    fn scalar_meets(&mut self, id: NodeId, text: Plain<'_>, at: usize) -> Option<bool> {
        match self.nodes.get(id)? {
            Node::Kind(Kind::Top) => Some(true),
            node if scalar(node, text, at).is_some() => Some(true),
            Node::Literals(_) if text.string(at).is_some() => Some(false),
            // A condition sees what is filled inside it.
            _ if matches!(text.byte(at), b'{' | b'[') => None,
            _ => {
                let item = self.tape.read_part(text.0.get(at..)?, 0)?;
                self.work.start_part(item, &self.program.setting);
                let (is_met, length) = (self.program.meets_at(id, item, self.work), item.span().end);
                self.count_part(length).and(is_met)
            }
        }
    }
}
