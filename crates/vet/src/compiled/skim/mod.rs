//! Running the nodes over JSON text in one pass, with no tokens. Like `run`, it accepts or defers.
//!
//! The schema says what comes next, so a member is one comparison of its key and one scan of its value, and a bit
//! for each field finds a repeated key. Any value that is unusual, in its spelling or in its schema, is read into
//! tokens by itself and given to `run`. So in `{"n":1e2,"tags":["a"]}` only `1e2` becomes a token.

mod closing;
mod scalars;

use std::hash::BuildHasher;
use std::ops::RangeInclusive;

use aontu_data::{Kind, MAX_BYTES, Plain, Spelling, Tape};
use aontu_eval::Shape;
use foldhash::fast::FixedState;

use self::closing::Closed;
pub use self::scalars::leading;
use self::scalars::{after, field_at, look_up, number, scalar, string};
use super::run::SHALLOW;
use super::{AtomsNode, ChoiceNode, FieldNode, ListNode, MapNode, Node, NodeId, Others, Program};
use crate::shared::{Fit, Workspace};

/// What all the parts that become tokens may take together. A document's own budget is larger.
const MOST_STEPS: u64 = 1_000_000;
/// Up to this many short strings are compared pair by pair.
const FEW: usize = 16;
/// So many fields are tried in their order before a key is looked up.
const AHEAD: usize = 6;

/// Why the text is read.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// For the verdict on a record, which ends with its line. If the program has a `Lead`, that member ends here.
    Record(usize),
    /// For the fills too, which `Fills::spliced` then adds.
    Dispatch,
}

/// The first member of a record, which has picked the program by its value and is valid there.
#[derive(Debug)]
pub(super) struct Lead {
    field: FieldNode,
    /// If the record is a wrapper: what stands between this member and the only other value, and that one's node.
    wrapped: Option<(Spelling, NodeId)>,
}

/// A valid value at the start of a text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skimmed {
    pub end: usize,
    /// It may have white space.
    pub is_spaced: bool,
    /// It may have a key that the schema does not declare, or a number that a binary64 would round.
    pub is_unusual: bool,
}

struct Skim<'s> {
    nodes: &'s [Node],
    program: &'s Program,
    text: Plain<'s>,
    purpose: Purpose,
    tape: &'s mut Tape,
    work: &'s mut Workspace,
    found: Skimmed,
    steps: u64,
    limit: Option<usize>,
}

impl Program {
    #[inline(always)]
    pub fn skim(
        &self,
        text: &str,
        purpose: Purpose,
        tape: &mut Tape,
        work: &mut Workspace,
    ) -> Option<Skimmed> {
        if text.len() > MAX_BYTES {
            return None;
        }
        work.fills.truncate(0);
        let (text, found) = (Plain(text), Skimmed::default());
        let mut skim = Skim {
            nodes: &self.nodes,
            program: self,
            text,
            purpose,
            tape,
            work,
            found,
            steps: 0,
            limit: None,
        };
        let end = match (&self.lead, purpose) {
            (Some(lead), Purpose::Record(end)) => skim.after_lead(lead, end)?,
            _ => skim.container(0, 0, 0)?,
        };
        Some(Skimmed { end, ..skim.found })
    }

    /// Records will start with this key and this string. If that is all that the field takes, it is not read again.
    pub fn lead_with(&mut self, key: &str, value: &str) {
        self.lead = self.lead(key, value);
    }

    fn lead(&self, key: &str, value: &str) -> Option<Lead> {
        let (map, has_rules) = match self.nodes.first()? {
            Node::Map(map) => (map, false),
            Node::FramedMap(map) => (map, !map.across.as_ref()?.is_empty()),
            _ => return None,
        };
        let field = *map.fields.find_text(key).filter(|_| map.expected.len() < 64 && !has_rules)?;
        let (Node::Literals(literals), Shape::Map(declared)) =
            (self.nodes.get(field.node)?, &map.value.shape)
        else {
            return None;
        };
        literals.texts.find_text(value)?;
        let other = declared.fields.iter().find(|other| other.key != key && declared.fields.len() == 2);
        let wrapped = other.and_then(|other| {
            Some((Spelling::of_key(",", &other.key), map.fields.find_text(&other.key)?.node))
        });
        Some(Lead { field, wrapped })
    }
}

/// Each method takes the offset at which its value starts and gives the one at which it ends.
impl<'s> Skim<'s> {
    /// `depth` is no less than the number of lists and maps around it.
    #[inline(always)]
    fn value(&mut self, text: Plain<'_>, id: NodeId, at: usize, depth: usize) -> Option<usize> {
        let end = match self.nodes.get(id)? {
            // As in `scalar`, whose own match would be a second jump.
            Node::Text { length, form } => string(text, length, form.as_deref(), at),
            Node::Number { whole, kind, .. } => number(text, whole, *kind, at),
            Node::Boolean => text.boolean(at),
            Node::Literals(literals) => look_up(&literals.texts, text, at).map(|(_, end, _)| end),
            Node::Map(map) => return self.map::<false>(id, map, at, after(depth)),
            Node::FramedMap(map) => return self.map::<true>(id, map, at, after(depth)),
            Node::List(list) | Node::FramedList(list) => {
                return self.list(id, list, &(0..=usize::MAX), false, at, after(depth));
            }
            Node::Atoms(atoms) => return self.atoms(id, atoms, at, depth),
            Node::Choice(choice) => return self.choice(id, choice, at, depth),
            Node::Alias(target) => return self.descend(*target, at, after(depth)),
            Node::Kind(_) | Node::Deprecated(_) => None,
            Node::Defer | Node::Waiting { .. } => return None,
        };
        end.or_else(|| self.by_tokens(id, at, depth))
    }

    /// `value`, for one that is most likely a map.
    #[inline(always)]
    fn container(&mut self, id: NodeId, at: usize, depth: usize) -> Option<usize> {
        match self.nodes.get(id)? {
            Node::Map(map) => self.map::<false>(id, map, at, after(depth)),
            _ => self.descend(id, at, depth),
        }
    }

    /// The rest of a record whose first member ends at `end`.
    #[inline(always)]
    fn after_lead(&mut self, Lead { field, wrapped }: &Lead, end: usize) -> Option<usize> {
        let text = self.text;
        if let Some((key, node)) = wrapped
            && let Some(at) = text.past(key, end)
            && let close = self.container(*node, at, 1)?
            && text.byte(close) == b'}'
        {
            return Some(after(close));
        }
        match self.nodes.first()? {
            Node::Map(map) | Node::FramedMap(map) if text.byte(end) == b',' => {
                let at = self.past_space(text, after(end));
                self.members::<false>(0, map, 0, 1, (at, field.place, field.next))
            }
            _ => self.descend(0, 0, 0),
        }
    }

    /// `value`, out of line.
    #[inline(never)]
    fn descend(&mut self, id: NodeId, at: usize, depth: usize) -> Option<usize> {
        if depth < SHALLOW { self.value(self.text, id, at, depth) } else { None }
    }

    /// Past one space, as Python writes after a colon and a comma.
    #[inline(always)]
    fn past_space(&mut self, text: Plain<'_>, at: usize) -> usize {
        if text.byte(at) != b' ' {
            return at;
        }
        std::hint::cold_path();
        self.found.is_spaced = true;
        after(at)
    }

    #[inline(always)]
    fn map<const ACROSS: bool>(
        &mut self,
        id: NodeId,
        map: &MapNode,
        start: usize,
        depth: usize,
    ) -> Option<usize> {
        if self.text.byte(start) != b'{' || depth >= SHALLOW {
            return None;
        }
        // The last place is shared, so it cannot say which field is absent.
        if map.expected.len() > 63 {
            return self.again_by_tokens(id, start, depth);
        }
        self.members::<ACROSS>(id, map, start, depth, (after(start), 0, 0))
    }

    /// Goes on from an offset inside a map, with the places that have been seen and the field to expect. The rules `ACROSS`
    /// its members are compiled apart, so that a map with none pays nothing for them.
    #[inline(never)]
    fn members<const ACROSS: bool>(
        &mut self,
        id: NodeId,
        map: &MapNode,
        start: usize,
        depth: usize,
        (mut at, mut seen, mut next): (usize, u64, u32),
    ) -> Option<usize> {
        let across = if ACROSS { Some(map.across.as_deref()?) } else { None };
        let (text, mut starts) = (self.text, [0; 64]);
        loop {
            let mut expected = map.written.iter().skip(next as usize).take(AHEAD);
            let found = expected.find_map(|(key, field)| Some((field, text.past(key, at)?)));
            (at, seen) = match found.or_else(|| field_at(map, text, at)) {
                Some((field, value)) if seen & field.place == 0 => {
                    let value = self.past_space(text, value);
                    next = field.next;
                    let mut node = field.node;
                    if ACROSS {
                        *starts.get_mut(field.sibling())? = value as u32;
                        // Its residuals are among the comparisons.
                        if let Node::Waiting { known, .. } = self.nodes.get(node)? {
                            node = *known;
                        }
                    }
                    (self.value(text, node, value, depth)?, seen | field.place)
                }
                None if seen == 0 && text.byte(at) == b'}' => break,
                None if let Some((value, place)) =
                    self.undeclared(map, at).filter(|(_, place)| seen & place == 0) =>
                {
                    (self.other_value(map.others, value, depth)?, seen | place)
                }
                _ => return self.again_by_tokens(id, start, depth),
            };
            if text.byte(at) != b',' {
                break;
            }
            at = self.past_space(text, after(at));
        }
        let absent = map.expected_places & !seen;
        if text.byte(at) == b'}'
            && (absent == 0 || self.fill(map, absent, at))
            && across.is_none_or(|across| self.holds(across, &Closed { map, text, seen, starts: &starts }))
        {
            return Some(after(at));
        }
        self.again_by_tokens(id, start, depth)
    }

    /// For a key that the map does not declare: where its value starts, and a place that no field has. Equal keys
    /// have the same.
    #[inline(never)]
    fn undeclared(&mut self, map: &MapNode, at: usize) -> Option<(usize, u64)> {
        let (text, Shape::Map(declared)) = (self.text, &map.value.shape) else { return None };
        let key = text.string(at).filter(|key| text.byte(after(key.end)) == b':')?;
        let free = 64usize.checked_sub(declared.fields.len())?;
        let hash = FixedState::default().hash_one(text.0.get(key.clone())?) as usize;
        self.found.is_unusual = true;
        Some((self.past_space(text, key.end + 2), 1 << (63 - hash.checked_rem(free)?)))
    }

    #[inline(never)]
    fn other_value(&mut self, others: Others, at: usize, depth: usize) -> Option<usize> {
        match others {
            Others::Refused => None,
            Others::Template(node) => self.descend(node, at, depth),
            Others::Admitted if let Some(string) = self.text.string(at) => Some(after(string.end)),
            Others::Admitted if let Some(number) = self.text.number(at) => Some(number.end),
            Others::Admitted => {
                let rest = self.text.0.get(at..self.limit())?;
                self.found.is_spaced = true;
                Some(at + self.tape.read_part(rest, depth)?.span().end)
            }
        }
    }

    /// Where a part that becomes tokens must end.
    fn limit(&mut self) -> usize {
        let text = self.text.0.as_bytes();
        *self.limit.get_or_insert_with(|| match self.purpose {
            Purpose::Record(_) => memchr::memchr(b'\n', text).unwrap_or(text.len()),
            Purpose::Dispatch => text.len(),
        })
    }

    /// False if the judge has not yet ruled on some absence, or has ruled against it.
    #[inline(never)]
    fn fill(&mut self, map: &MapNode, mut absent: u64, close: usize) -> bool {
        while absent != 0 {
            let expected = map.expected.get(absent.trailing_zeros() as usize);
            match (expected.and_then(|expected| expected.absence[0].get()), self.purpose) {
                (Some(Some((Fit::Filled, supplied))), Purpose::Dispatch) => {
                    self.work.fills.push_at(close, &supplied.json);
                }
                (Some(Some((Fit::Met | Fit::Filled, _))), _) => {}
                _ => return false,
            }
            absent &= absent - 1;
        }
        true
    }

    #[inline(never)]
    fn atoms(&mut self, id: NodeId, atoms: &AtomsNode, at: usize, depth: usize) -> Option<usize> {
        let unique = atoms.value.limits.as_ref().map_or(&[][..], |limits| &limits.unique);
        match (self.nodes.get(atoms.shape)?, &atoms.length, unique) {
            (Node::Map(map) | Node::FramedMap(map), ..) if map.across.is_some() => {
                self.map::<true>(id, map, at, after(depth))
            }
            (Node::List(list) | Node::FramedList(list), Some(length), [] | [(None, _)])
                if atoms.conditions.is_empty() =>
            {
                self.list(id, list, length, !unique.is_empty(), at, after(depth))
            }
            _ => self.by_tokens(id, at, depth),
        }
    }

    #[inline(never)]
    fn list(
        &mut self,
        id: NodeId,
        list: &ListNode,
        length: &RangeInclusive<usize>,
        is_unique: bool,
        start: usize,
        depth: usize,
    ) -> Option<usize> {
        let text = self.text;
        if text.byte(start) != b'[' || depth >= SHALLOW {
            return None;
        }
        let (Others::Template(item), []) = (list.others, list.items.as_slice()) else {
            return self.again_by_tokens(id, start, depth);
        };
        let (mut at, mut count, mut words) = (after(start), 0, [0; FEW]);
        if text.byte(at) != b']' {
            loop {
                if is_unique {
                    // Strings whose words fold alike are left to `run`.
                    let word = text.string(at).and_then(|string| text.word(string));
                    match word.map(|word| word as u64 ^ ((word >> 64) as u64).rotate_left(29)) {
                        Some(word) if count < FEW && !words[..count].contains(&word) => words[count] = word,
                        _ => return self.again_by_tokens(id, start, depth),
                    }
                }
                (at, count) = (self.value(text, item, at, depth)?, after(count));
                if text.byte(at) != b',' {
                    break;
                }
                at = self.past_space(text, after(at));
            }
        }
        if text.byte(at) == b']' {
            length.contains(&count).then_some(after(at))
        } else {
            self.again_by_tokens(id, start, depth)
        }
    }

    #[inline(never)]
    fn choice(&mut self, id: NodeId, choice: &ChoiceNode, at: usize, depth: usize) -> Option<usize> {
        let text = self.text;
        let only = |candidates: &[NodeId]| if let [only] = candidates { Some(*only) } else { None };
        let alternative = match (text.byte(at), &choice.tag) {
            (b'{', Some((tag, nodes))) => leading(&tag.spelling, &tag.alternatives.texts, text.0, at)
                .and_then(|(index, _)| nodes.get(*index).copied()),
            (b'{', None) => only(&choice.maps),
            (b'[', _) => only(&choice.lists),
            // Only the first may be tried, as another must not overtake one that warns.
            _ => {
                let end = choice.scalars.first().and_then(|first| scalar(self.nodes.get(*first)?, text, at));
                let end = end.or_else(|| look_up(&choice.literals.texts, text, at).map(|(_, end, _)| end));
                return end.or_else(|| self.by_tokens(id, at, depth));
            }
        };
        match alternative {
            Some(node) => self.descend(node, at, after(depth)),
            None => self.by_tokens(id, at, depth),
        }
    }

    /// `by_tokens`, for a list or a map of which some has been read.
    #[cold]
    fn again_by_tokens(&mut self, id: NodeId, start: usize, depth: usize) -> Option<usize> {
        self.work.fills.truncate_at(start);
        self.by_tokens(id, start, depth)
    }

    #[inline(never)]
    fn by_tokens(&mut self, id: NodeId, at: usize, depth: usize) -> Option<usize> {
        if self.program.needs_frames(id) {
            return None;
        }
        let rest = self.text.0.get(at..self.limit())?;
        let (part, work) = (self.tape.read_part(rest, depth)?, &mut *self.work);
        let (length, fills) = (part.span().end, work.fills.len());
        work.start_part(part, &self.program.setting);
        let is_accepted = self.program.accepts_at(id, part, &Default::default(), work, depth);
        let has_filled = work.fills.len() > fills;
        work.fills.truncate(fills);
        if !is_accepted || (has_filled && matches!(self.purpose, Purpose::Dispatch)) {
            return None;
        }
        let is_container = matches!(part.kind(), Kind::List | Kind::Map);
        self.found.is_spaced |= is_container;
        self.found.is_unusual |= is_container || part.kind() == Kind::Number;
        self.count_part(length).and(Some(at + length))
    }

    /// Adds what the last part to become tokens has taken.
    fn count_part(&mut self, length: usize) -> Option<()> {
        self.steps += self.work.trials.steps + length as u64 / 16;
        (self.steps <= MOST_STEPS).then_some(())
    }
}
