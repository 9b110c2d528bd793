//! Running the nodes over a document. Items go by reference, as copying one that was just built stalls the processor.

use std::mem::take;
use std::ops::RangeInclusive;

use aontu_data::{Datum, Item, Kind};
use aontu_eval::{Breach, Doubt, Leaf, Limits, Ruling, Shape, Truth, Value, deeper};

use super::{AtomsNode, ChoiceNode, Expected, ListNode, MapNode, Node, NodeId, Others, Program};
use crate::judge::{How, Judge, Judged, Member};
use crate::shared::{
    Crumb, Fit, Frame, MAX_DEPTH, Pick, Place, Scope, Supplied, Workspace, apply_rule, check_limits,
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
pub(super) const SHALLOW: usize = 32;

struct Run<'r> {
    nodes: &'r [Node],
    program: &'r Program,
    scope: &'r Scope<'r, 'r>,
    work: &'r mut Workspace,
    in_condition: bool,
    depth: usize,
}

impl Program {
    /// True if the judge would find nothing to say, and would fill just what is now in `work.fills`.
    #[inline(always)]
    pub fn accepts(&self, item: Item<'_>, scope: &Scope<'_, '_>, work: &mut Workspace) -> bool {
        self.accepts_at(0, item, scope, work, 0)
    }

    #[inline(always)]
    pub(super) fn accepts_at(
        &self,
        id: NodeId,
        item: Item<'_>,
        scope: &Scope<'_, '_>,
        work: &mut Workspace,
        depth: usize,
    ) -> bool {
        let mut run = Run { nodes: &self.nodes, program: self, scope, work, in_condition: false, depth };
        run.node(id, &item).is_ok() && !work.has_deferred
    }

    /// Whether the item meets a node that needs no frames, as a condition. `None` if only the judge can tell.
    pub(super) fn meets_at(&self, id: NodeId, item: Item<'_>, work: &mut Workspace) -> Option<bool> {
        let scope = &Scope::default();
        let mut run = Run { nodes: &self.nodes, program: self, scope, work, in_condition: true, depth: 0 };
        let walk = run.descend(id, &item);
        (walk != Err(Stop::Defer) && !work.has_deferred).then_some(walk.is_ok())
    }

    /// The judge's quiet answer, but `Fit::Conflict` for every way of not fitting. Where only the judge can tell,
    /// the whole call is deferred to it.
    #[inline]
    pub fn fit(&self, value: &Value, place: &Place<'_>, how: How, work: &mut Workspace, depth: usize) -> Fit {
        let (first_fill, in_condition) = (work.fills.len(), how.filling.is_none());
        let node = self.known.get(&(std::ptr::from_ref(value).addr(), how.sealed));
        let walk = match node
            .filter(|_| !work.has_deferred && (in_condition || how.filling == Some(self.setting.filling)))
        {
            Some(node) => {
                Run { nodes: &self.nodes, program: self, scope: &place.scope, work, in_condition, depth }
                    .descend(*node, &place.item)
            }
            None => Err(Stop::Defer),
        };
        match walk {
            Ok(()) if work.fills.len() > first_fill => Fit::Filled,
            Ok(()) => Fit::Met,
            Err(Stop::Unfit) => Fit::Conflict,
            Err(Stop::Defer) => {
                work.has_deferred = true;
                Fit::Undecided(Doubt::Absent)
            }
        }
    }
}

#[inline(always)]
fn require(holds: bool) -> Walk {
    if holds { Ok(()) } else { Err(Stop::Unfit) }
}

impl Node {
    #[inline(always)]
    fn needs_no_scope(&self) -> bool {
        let is_leaf = matches!(
            self,
            Node::Boolean | Node::Kind(_) | Node::Text { .. } | Node::Number { .. } | Node::Literals(_)
        );
        is_leaf || matches!(self, Node::Map(_) | Node::List(_))
    }
}

impl Run<'_> {
    /// Leaves are checked in line, in the loops over members.
    #[inline(always)]
    fn node(&mut self, id: NodeId, item: &Item<'_>) -> Walk {
        match &self.nodes[id] {
            Node::Boolean => require(item.kind() == Kind::Bool),
            Node::Kind(kind) => require(is_of_kind(*kind, item)),
            Node::Text { length, form } => {
                let bytes = item.as_bytes().ok_or(Stop::Unfit)?.len();
                require(
                    (form.is_none() && surely_fits(length, bytes))
                        || item.as_str().is_some_and(|text| is_text_within(length, form.as_deref(), text)),
                )
            }
            Node::Number { whole, kind, limits } => require(match item.as_plain_integer() {
                Some(number) => whole.contains(&number),
                None => is_number_within(*kind, limits.as_deref(), item),
            }),
            Node::Literals(literals) => require(literals.find(*item).is_some()),
            Node::Map(map) => self.below(|run| run.map(map, item)),
            Node::List(list) => self.below(|run| run.list(list, item)),
            Node::FramedMap(map) => self.below(|run| run.framed_map(map, item)),
            Node::FramedList(list) => self.below(|run| run.framed_list(list, item)),
            Node::Waiting { value, known } => self.below(|run| run.waiting(value, *known, item)),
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

    #[inline(always)]
    fn within<'s>(&'s mut self, scope: &'s Scope<'s, 's>) -> Run<'s> {
        let Run { nodes, program, in_condition, depth, .. } = *self;
        Run { nodes, program, scope, work: self.work, in_condition, depth }
    }

    #[inline(always)]
    fn frame<'f>(&mut self, outer: &Scope<'f, 'f>, container: &'f Value, item: Item<'f>) -> Frame<'f, 'f> {
        Frame::new(
            *outer,
            Some(container).filter(|_| !self.in_condition),
            Some(item),
            self.work.trials.next_frame(),
        )
    }

    /// `node`, for a member of a container that may have a frame.
    #[inline(always)]
    fn member<'f>(
        &mut self,
        id: NodeId,
        item: &Item<'_>,
        frame: Option<&'f Frame<'f, 'f>>,
        crumb: impl FnOnce() -> Option<Crumb<'f>>,
    ) -> Walk {
        match frame {
            Some(frame) if !self.nodes[id].needs_no_scope() => {
                self.within(&frame.scope(crumb())).descend(id, item)
            }
            _ => self.node(id, item),
        }
    }

    fn how(&self) -> How {
        How { filling: (!self.in_condition).then_some(self.program.setting.filling), ..How::CONDITION }
    }

    #[inline(always)]
    fn by_judge(&mut self, judge: impl FnOnce(&mut Judge<'_>, How) -> Judged) -> Walk {
        let how = self.how();
        match judge(&mut Judge::serving(self.program, self.work, self.depth), how) {
            Ok(Fit::Met | Fit::Filled) => Ok(()),
            Ok(Fit::Incomplete | Fit::Conflict) => Err(Stop::Unfit),
            Ok(Fit::Undecided(_)) | Err(_) => Err(Stop::Defer),
        }
    }

    #[inline(never)]
    fn waiting(&mut self, value: &Value, known: NodeId, item: &Item<'_>) -> Walk {
        let Shape::Waiting(waiting) = &value.shape else { return Err(Stop::Defer) };
        let mut judge = Judge::serving(self.program, self.work, self.depth);
        match waiting
            .residuals
            .iter()
            .map(|residual| judge.passes_quickly(residual, item, self.scope))
            .find(|passes| *passes != Some(true))
        {
            None => return self.descend(known, item),
            Some(Some(_)) => return Err(Stop::Unfit),
            Some(None) => {}
        }
        let place = Place::new(*item, *self.scope);
        self.by_judge(|judge, how| judge.waiting(value, waiting, &place, how))
    }

    #[inline(never)]
    fn map(&mut self, map: &MapNode, item: &Item<'_>) -> Walk {
        self.map_in(map, item, None)
    }

    #[inline(never)]
    fn framed_map(&mut self, map: &MapNode, item: &Item<'_>) -> Walk {
        let frame = self.frame(self.scope, &map.value, *item);
        self.map_in(map, item, Some(&frame))
    }

    #[inline(always)]
    fn map_in<'f>(&mut self, map: &MapNode, item: &Item<'f>, frame: Option<&'f Frame<'f, 'f>>) -> Walk {
        require(item.kind() == Kind::Map)?;
        self.count_members(item);
        let (mut sent, mut count) = (0, 0usize);
        for (key, member) in item.pairs() {
            let node = match (map.fields.find(key), map.others) {
                (Some(field), _) => {
                    sent |= if field.is_expected { field.place } else { 0 };
                    count = count.wrapping_add(field.is_expected.into());
                    field.node
                }
                (None, Others::Template(node)) => node,
                (None, Others::Admitted) => continue,
                (None, Others::Refused) => return Err(Stop::Unfit),
            };
            self.member(node, &member, frame, || key.as_str().map(Crumb::Key))?;
            if count == map.enough {
                break;
            }
        }
        if count == map.expected.len() { Ok(()) } else { self.absent_fields(map, sent, item, frame) }
    }

    #[inline(never)]
    fn absent_fields(
        &mut self,
        map: &MapNode,
        sent: u64,
        item: &Item<'_>,
        frame: Option<&Frame<'_, '_>>,
    ) -> Walk {
        let Shape::Map(declared) = &map.value.shape else { return Err(Stop::Defer) };
        if map.expected.len() > 64 && sent >> 63 == 1 {
            return Err(Stop::Defer);
        }
        for (expected, _) in map.expected.iter().zip(0..).filter(|(_, place)| sent >> 63.min(*place) & 1 == 0)
        {
            self.absent(expected, *item, frame, || {
                Some(Member::field(&map.value, &declared.fields[expected.field]))
            })?;
        }
        Ok(())
    }

    /// The judge rules on each absence once, unless the data has a say in it.
    fn absent<'m>(
        &mut self,
        expected: &Expected,
        container: Item<'_>,
        frame: Option<&Frame<'_, '_>>,
        member: impl Fn() -> Option<Member<'m>>,
    ) -> Walk {
        if let Some(frame) = frame
            && let Some(member) = member().filter(|member| member.value.summary().waits())
        {
            let place = Place::new(container, frame.scope(Some(member.crumb)));
            return self.by_judge(|judge, how| judge.fill(member, &place, how));
        }
        let ruling = expected.absence[usize::from(self.in_condition)].get_or_init(|| {
            let (mut work, mut supplied, setting) =
                (Workspace::default(), Supplied::default(), &self.program.setting);
            work.reset(container, setting);
            let fit = Judge::new(&mut work, setting, None).supply(
                member()?,
                &Place::root(container),
                self.how(),
                &mut supplied,
            );
            Some((fit.ok()?, supplied))
        });
        match ruling {
            Some((Fit::Met, _)) => {}
            Some((Fit::Filled, supplied)) => self.work.fills.push(container, supplied),
            Some((Fit::Incomplete | Fit::Conflict, _)) => return Err(Stop::Unfit),
            Some((Fit::Undecided(_), _)) | None => return Err(Stop::Defer),
        }
        Ok(())
    }

    #[inline(never)]
    fn list(&mut self, list: &ListNode, item: &Item<'_>) -> Walk {
        self.list_in(list, item, None)
    }

    #[inline(never)]
    fn framed_list(&mut self, list: &ListNode, item: &Item<'_>) -> Walk {
        let frame = self.frame(self.scope, &list.value, *item);
        self.list_in(list, item, Some(&frame))
    }

    #[inline(always)]
    fn list_in<'f>(&mut self, list: &ListNode, item: &Item<'_>, frame: Option<&'f Frame<'f, 'f>>) -> Walk {
        require(item.kind() == Kind::List)?;
        self.count_members(item);
        for (index, member) in item.items().enumerate() {
            let node = match (list.items.get(index), list.others) {
                (Some(&node), _) | (None, Others::Template(node)) => node,
                (None, Others::Admitted) => break,
                (None, Others::Refused) => return Err(Stop::Unfit),
            };
            self.member(node, &member, frame, || Some(Crumb::Index(index)))?;
        }
        for expected in list.expected.iter().skip(item.len()) {
            let Shape::List(declared) = &list.value.shape else { return Err(Stop::Defer) };
            require(!declared.exact || fits_exact_length(declared, item.len()))?;
            self.absent(expected, *item, frame, || Member::items(&list.value, declared).nth(expected.field))?;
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
                Fit::Undecided(_) | Fit::Incomplete | Fit::Conflict => {}
            }
        }
        if rivals { Err(Stop::Defer) } else { self.descend(filled.ok_or(Stop::Unfit)?, item) }
    }

    /// `Fit::Conflict` stands for every way of not fitting.
    fn trial(&mut self, id: NodeId, item: &Item<'_>) -> Result<Fit, Stop> {
        let context = self.program.frames.get(id).map_or(0, |nearest| self.scope.context(*nearest));
        let key = self.work.trials.key(id, *item, u8::from(self.in_condition), context);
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
        let mut document = self.work.spare.pop().unwrap_or_default();
        document.json.clear();
        self.work.fills.write_completed(first_fill, *item, &mut document.json);
        self.work.trials.steps += document.json.len() as u64 / 16;
        let walk = document.read().map_or(Err(Stop::Defer), |completed| {
            let outer = self.work.trials.enter(completed);
            let walk = self.atoms_on(atoms, &completed);
            self.work.trials.leave(outer);
            walk
        });
        self.work.spare.push(document);
        walk
    }

    #[inline(always)]
    fn atoms_on(&mut self, atoms: &AtomsNode, item: &Item<'_>) -> Walk {
        if let Some(limits) = &atoms.value.limits {
            match (&atoms.length, self.program.setting.is_policy) {
                (Some(length), _) => require(length.contains(&item.len()))?,
                (None, is_policy) => match check_limits(limits, *item) {
                    Err(Breach::Domain) if is_policy => return Err(Stop::Defer),
                    checked => require(checked.is_ok())?,
                },
            }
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
        let frame = self.frame(self.scope, &atoms.value, *item);
        let walk = atoms.value.checks.iter().zip(&atoms.conditions).try_for_each(|(check, nodes)| {
            let ruling = apply_rule(&check.rule, &frame, &mut indexes, |question, item, scope| {
                Ok(Truth::of(self.within(&scope).trial(nodes[question.slot], &item)?.admits()))
            });
            match ruling? {
                Ruling::Holds => Ok(()),
                Ruling::Broken(_) => Err(Stop::Unfit),
                Ruling::Unknown(_) => Err(Stop::Defer),
            }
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
fn is_number_within(kind: aontu_eval::Kind, limits: Option<&Limits>, item: &Item<'_>) -> bool {
    let Some(limits) = limits else {
        return item.kind() == Kind::Number && (kind == aontu_eval::Kind::Number || is_of_kind(kind, item));
    };
    let datum = item.datum();
    kind.admits_datum(&datum)
        && matches!(&datum, Datum::Number(number) if limits.check_number(number, Leaf::Data).is_ok())
}

/// A character takes one to four bytes, which settles most lengths without counting.
#[inline(always)]
pub(super) fn surely_fits(length: &RangeInclusive<usize>, bytes: usize) -> bool {
    bytes <= *length.end() && bytes.wrapping_add(3) / 4 >= *length.start()
}

#[inline(never)]
pub(super) fn is_text_within(length: &RangeInclusive<usize>, form: Option<&Limits>, text: &str) -> bool {
    let has_form = |limits: &Limits| {
        limits.patterns.iter().all(|(pattern, _)| pattern.is_match(text))
            && limits.formats.iter().all(|(format, _)| format.admits(text))
    };
    (surely_fits(length, text.len()) || length.contains(&text.chars().count())) && form.is_none_or(has_form)
}

/// Whether the atoms see nothing of what is filled inside the items.
fn only_counts_sent_items(value: &Value) -> bool {
    matches!(&value.shape, Shape::List(list) if list.items.is_empty())
        && value.checks.is_empty()
        && value.limits.as_ref().is_none_or(|limits| limits.unique.is_empty())
}
