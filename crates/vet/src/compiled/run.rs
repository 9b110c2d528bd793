//! Running the nodes over a document. Items go by reference, as copying one that was just built stalls the processor.

use std::mem::take;
use std::ops::RangeInclusive;

use aontu_data::{Datum, Format, Item, Kind};
use aontu_eval::{Leaf, Limits, Shape, Value, deeper};

use super::{AtomsNode, ChoiceNode, Expected, ListNode, MapNode, Node, NodeId, Others, Program};
use crate::Filling;
use crate::judge::{How, Judge, Member};
use crate::shared::{
    Fit, MAX_DEPTH, Pick, Place, Ruling, Supplied, Truth, Workspace, apply_rule, check_limits,
    fits_exact_length,
};

/// Why a walk ended early. `Unfit` is exact, so that conditions can be negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stop {
    Unfit,
    Defer,
}

type Walk = Result<(), Stop>;

/// Any thread's stack has room for this many levels.
const SHALLOW: usize = 32;

struct Run<'r> {
    nodes: &'r [Node],
    filling: Filling,
    work: &'r mut Workspace,
    in_condition: bool,
    depth: usize,
}

impl Program {
    /// True if the judge would find nothing to say, and would fill just what is now in `work.fills`.
    #[inline(always)]
    pub fn accepts(&self, item: Item<'_>, work: &mut Workspace) -> bool {
        Run { nodes: &self.nodes, filling: self.filling, work, in_condition: false, depth: 0 }
            .node(0, &item)
            .is_ok()
    }
}

#[inline(always)]
fn require(holds: bool) -> Walk {
    if holds { Ok(()) } else { Err(Stop::Unfit) }
}

impl Run<'_> {
    /// Leaves are checked in line, in the loops over members.
    #[inline(always)]
    fn node(&mut self, id: NodeId, item: &Item<'_>) -> Walk {
        match &self.nodes[id] {
            Node::Is(kind) => require(item.kind() == *kind),
            Node::Kind(kind) => require(is_of_kind(*kind, item)),
            Node::Text { length, limits, has_form } => {
                let bytes = item.as_bytes().ok_or(Stop::Unfit)?.len();
                // A character takes one to four bytes, which settles most lengths without counting.
                let surely_fits = bytes <= *length.end() && bytes.div_ceil(4) >= *length.start();
                require((surely_fits || has_length(length, item)) && (!has_form || meets_form(limits, item)))
            }
            Node::Number { whole, kind, limits } => require(match item.as_plain_integer() {
                Some(number) => whole.contains(&number),
                None => is_number_within(*kind, limits, item),
            }),
            Node::Literals(literals) => require(literals.find(*item).is_some()),
            Node::Map(map) => self.below(|run| run.map(map, item)),
            Node::List(list) => self.below(|run| run.list(list, item)),
            Node::Choice(choice) => self.below(|run| run.choice(choice, item)),
            Node::Atoms(atoms) => self.below(|run| run.atoms(atoms, item)),
            Node::Alias(target) => self.below(|run| run.descend(*target, item)),
            Node::Deprecated(inner) => {
                self.descend(*inner, item).and(if self.in_condition { Ok(()) } else { Err(Stop::Defer) })
            }
            Node::Defer => Err(Stop::Defer),
        }
    }

    #[inline(always)]
    fn below(&mut self, walk: impl FnOnce(&mut Self) -> Walk) -> Walk {
        self.depth = self.depth.wrapping_add(1);
        let walk = if self.depth < SHALLOW { walk(self) } else { self.far_below(walk) };
        self.depth = self.depth.wrapping_sub(1);
        walk
    }

    #[cold]
    #[inline(never)]
    fn far_below(&mut self, walk: impl FnOnce(&mut Self) -> Walk) -> Walk {
        // Half the judge's depth, as it takes a step for some things that take none here.
        if self.depth >= MAX_DEPTH / 2 { Err(Stop::Defer) } else { deeper(self.depth, || walk(self)) }
    }

    #[inline(always)]
    fn count_members(&mut self, item: &Item<'_>) {
        self.work.trials.steps = self.work.trials.steps.wrapping_add(item.len() as u64);
    }

    /// `node`, out of line.
    #[inline(never)]
    fn descend(&mut self, id: NodeId, item: &Item<'_>) -> Walk {
        self.node(id, item)
    }

    #[inline(never)]
    fn map(&mut self, map: &MapNode, item: &Item<'_>) -> Walk {
        require(item.kind() == Kind::Map)?;
        self.count_members(item);
        let (mut sent, mut count) = (0, 0usize);
        for (key, member) in item.pairs() {
            let node = match (map.fields.find(key), map.others) {
                (Some(&(node, bit)), _) => {
                    sent |= bit;
                    count = count.wrapping_add(usize::from(bit != 0));
                    node
                }
                (None, Others::Template(node)) => node,
                (None, Others::Admitted) => continue,
                (None, Others::Refused) => return Err(Stop::Unfit),
            };
            self.node(node, &member)?;
        }
        if !map.compared.is_empty() {
            self.comparisons(map, item)?;
        }
        if count == map.expected.len() { Ok(()) } else { self.absent_fields(map, sent, item) }
    }

    /// What is not sure to hold is the judge's, as the evaluator decides how it fails.
    #[inline(never)]
    fn comparisons(&mut self, map: &MapNode, item: &Item<'_>) -> Walk {
        let all_hold = !self.in_condition
            && map
                .compared
                .iter()
                .all(|field| field.holds(item, |sibling| self.descend(field.node, sibling).is_ok()));
        if all_hold { Ok(()) } else { Err(Stop::Defer) }
    }

    #[inline(never)]
    fn absent_fields(&mut self, map: &MapNode, sent: u64, item: &Item<'_>) -> Walk {
        let Shape::Map(declared) = &map.value.shape else { return Err(Stop::Defer) };
        if map.expected.len() > 64 && sent >> 63 == 1 {
            return Err(Stop::Defer);
        }
        for (expected, _) in map.expected.iter().zip(0..).filter(|(_, place)| sent >> 63.min(*place) & 1 == 0)
        {
            self.absent(expected, *item, || {
                Some(Member::field(&map.value, &declared.fields[expected.field]))
            })?;
        }
        Ok(())
    }

    /// The judge rules on each absence once, as the data has no say in it.
    fn absent<'m>(
        &mut self,
        expected: &Expected,
        container: Item<'_>,
        member: impl FnOnce() -> Option<Member<'m>>,
    ) -> Walk {
        let ruling = expected.absence[usize::from(self.in_condition)].get_or_init(|| {
            let (mut work, mut supplied) = (Workspace::default(), Supplied::default());
            work.reset(container, 0);
            let how = How { filling: (!self.in_condition).then_some(self.filling), ..How::CONDITION };
            let fit = Judge::new(&mut work, None, false).supply(
                member()?,
                &Place::root(container),
                how,
                &mut supplied,
            );
            Some((fit.ok()?, supplied))
        });
        match ruling {
            Some((Fit::Met, _)) => {}
            Some((Fit::Filled, supplied)) => self.work.fills.push(container, supplied),
            Some((Fit::Incomplete | Fit::Conflict, _)) => return Err(Stop::Unfit),
            Some((Fit::Undecided, _)) | None => return Err(Stop::Defer),
        }
        Ok(())
    }

    #[inline(never)]
    fn list(&mut self, list: &ListNode, item: &Item<'_>) -> Walk {
        require(item.kind() == Kind::List)?;
        self.count_members(item);
        for (index, member) in item.items().enumerate() {
            let node = match (list.items.get(index), list.others) {
                (Some(&node), _) | (None, Others::Template(node)) => node,
                (None, Others::Admitted) => break,
                (None, Others::Refused) => return Err(Stop::Unfit),
            };
            self.node(node, &member)?;
        }
        for expected in list.expected.iter().skip(item.len()) {
            let Shape::List(declared) = &list.value.shape else { return Err(Stop::Defer) };
            require(!declared.exact || fits_exact_length(declared, item.len()))?;
            self.absent(expected, *item, || Member::items(&list.value, declared).nth(expected.field))?;
        }
        Ok(())
    }

    #[inline(never)]
    fn choice(&mut self, choice: &ChoiceNode, item: &Item<'_>) -> Walk {
        let candidates = match (item.kind(), &choice.tag) {
            (Kind::Map, Some((tag, nodes))) => match tag.pick(*item) {
                Pick::Alternative(index) => return self.descend(nodes[index], item),
                Pick::Unknown => return Err(Stop::Unfit),
                Pick::Untagged => &choice.maps,
            },
            (Kind::Map, None) => &choice.maps,
            (Kind::List, _) => &choice.lists,
            _ if choice.literals.find(*item).is_some() => return Ok(()),
            _ => &choice.scalars,
        };
        if let [only] = candidates[..] {
            return self.descend(only, item);
        }
        let (mut filled, mut rivals) = (None, false);
        for &candidate in candidates {
            match self.trial(candidate, item)? {
                Fit::Met => return Ok(()),
                Fit::Filled => rivals |= filled.replace(candidate).is_some(),
                Fit::Undecided | Fit::Incomplete | Fit::Conflict => {}
            }
        }
        if rivals { Err(Stop::Defer) } else { self.descend(filled.ok_or(Stop::Unfit)?, item) }
    }

    /// `Fit::Conflict` stands for every way of not fitting.
    fn trial(&mut self, id: NodeId, item: &Item<'_>) -> Result<Fit, Stop> {
        let key = self.work.trials.key(id, *item, u8::from(self.in_condition));
        if let Some(fit) = self.work.trials.recall(key) {
            return Ok(fit);
        }
        if self.work.trials.is_spent() {
            return Err(Stop::Defer);
        }
        let first_fill = self.work.fills.len();
        self.work.trials.steps += 1;
        self.work.trials.begin();
        let fit = match self.descend(id, item) {
            Ok(()) if self.work.fills.len() > first_fill => Fit::Filled,
            Ok(()) => Fit::Met,
            Err(Stop::Unfit) => Fit::Conflict,
            Err(Stop::Defer) => return Err(Stop::Defer),
        };
        self.work.trials.end(key, fit);
        self.work.fills.truncate(first_fill);
        Ok(fit)
    }

    #[inline(never)]
    fn atoms(&mut self, atoms: &AtomsNode, item: &Item<'_>) -> Walk {
        let first_fill = self.work.fills.len();
        match &self.nodes[atoms.shape] {
            Node::List(list) => self.list(list, item)?,
            _ => self.descend(atoms.shape, item)?,
        }
        if self.work.fills.len() == first_fill || only_counts_sent_items(&atoms.value) {
            return self.atoms_on(atoms, item);
        }
        self.atoms_on_completed(atoms, item, first_fill)
    }

    #[inline(never)]
    fn atoms_on_completed(&mut self, atoms: &AtomsNode, item: &Item<'_>, first_fill: usize) -> Walk {
        let (mut json, mut tape) = take(&mut self.work.completed);
        json.clear();
        self.work.fills.write_completed(first_fill, *item, &mut json);
        let outer = self.work.trials.enter_copy(json.len());
        let walk = tape
            .read_str(&json, Format::Json)
            .map_or(Err(Stop::Defer), |completed| self.atoms_on(atoms, &completed));
        self.work.trials.leave_copy(outer);
        self.work.completed = (json, tape);
        walk
    }

    #[inline(always)]
    fn atoms_on(&mut self, atoms: &AtomsNode, item: &Item<'_>) -> Walk {
        if let Some(limits) = &atoms.value.limits {
            require(
                atoms.length.as_ref().map_or_else(
                    || check_limits(limits, *item).is_ok(),
                    |length| length.contains(&item.len()),
                ),
            )?;
            for (key, _) in &limits.unique {
                require(
                    self.work.sightings.clash(*item, key.as_deref(), &mut self.work.trials.steps).is_none(),
                )?;
            }
        }
        if atoms.conditions.is_empty() { Ok(()) } else { self.checks(atoms, item) }
    }

    #[inline(never)]
    fn checks(&mut self, atoms: &AtomsNode, item: &Item<'_>) -> Walk {
        let (mut indexes, outer) =
            (take(&mut self.work.indexes), std::mem::replace(&mut self.in_condition, true));
        let walk = atoms.value.checks.iter().zip(&atoms.conditions).try_for_each(|(check, nodes)| {
            let mut meets = |slot: usize, _: &Value, item: Item<'_>| {
                Ok(if self.trial(nodes[slot], &item)?.admits() { Truth::Yes } else { Truth::No })
            };
            require(matches!(apply_rule(&check.rule, *item, &mut indexes, &mut meets)?, Ruling::Holds))
        });
        (self.work.indexes, self.in_condition) = (indexes, outer);
        walk
    }
}

#[inline(never)]
fn is_of_kind(kind: aontu_eval::Kind, item: &Item<'_>) -> bool {
    kind.admits_datum(&item.datum())
}

#[inline(never)]
fn is_number_within(kind: aontu_eval::Kind, limits: &Limits, item: &Item<'_>) -> bool {
    let datum = item.datum();
    kind.admits_datum(&datum)
        && matches!(&datum, Datum::Number(number) if limits.check_number(number, Leaf::Data).is_ok())
}

#[inline(never)]
fn has_length(length: &RangeInclusive<usize>, text: &Item<'_>) -> bool {
    text.as_str().is_some_and(|text| length.contains(&text.chars().count()))
}

#[inline(never)]
fn meets_form(limits: &Limits, text: &Item<'_>) -> bool {
    let Some(text) = text.as_str() else { return false };
    limits.patterns.iter().all(|(pattern, _)| pattern.is_match(text))
        && limits.formats.iter().all(|(format, _)| format.admits(text))
}

/// Whether the atoms see nothing of what is filled inside the items.
fn only_counts_sent_items(value: &Value) -> bool {
    matches!(&value.shape, Shape::List(list) if list.items.is_empty())
        && value.checks.is_empty()
        && value.limits.as_ref().is_none_or(|limits| limits.unique.is_empty())
}
