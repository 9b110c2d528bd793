//! Patterns such as `^[a-z]+-\d{4}$`: anchored runs of classes, where taking all that fits is never wrong.

use std::sync::OnceLock;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, Look};

use super::parse::Node;

/// Keeps the search for overlapping runs, which is quadratic, short.
const MAX_RUNS: usize = 128;

pub struct Runs {
    /// The plain text that comes first.
    prefix: Box<[u8]>,
    runs: Vec<Run>,
    to_end: bool,
}

struct Run {
    /// One bit for each ASCII member.
    ascii: u128,
    /// The same by byte, made when it is first needed.
    table: OnceLock<Box<[bool; 256]>>,
    /// The other members, in order.
    beyond: Vec<ClassUnicodeRange>,
    min: usize,
    max: usize,
}

impl Runs {
    pub fn new(node: &Node) -> Option<Runs> {
        let Node::Sequence(nodes) = node else { return None };
        let (nodes, to_end) = match nodes.as_slice() {
            [Node::Look(Look::Start), nodes @ .., Node::Look(Look::End)] => (nodes, true),
            [Node::Look(Look::Start), nodes @ ..] => (nodes, false),
            _ => return None,
        };
        let prefix: String =
            nodes.iter().map_while(|node| if let Node::Char(c) = node { Some(*c) } else { None }).collect();
        let nodes = &nodes[prefix.chars().count()..];
        if nodes.len() > MAX_RUNS {
            return None;
        }
        let runs: Vec<Run> = nodes.iter().map(Run::new).collect::<Option<_>>()?;
        let never_gives_back = |(at, run): (usize, &Run)| {
            let later = &runs[at + 1..];
            let may_come_next =
                later.iter().position(|next| next.min > 0).map_or(later, |last| &later[..=last]);
            run.min == run.max || !may_come_next.iter().any(|next| run.may_overlap(next))
        };
        runs.iter().enumerate().all(never_gives_back).then(|| Runs {
            prefix: prefix.into_bytes().into(),
            runs,
            to_end,
        })
    }

    /// Where the match ends. It starts at the start.
    #[inline]
    pub fn match_end(&self, text: &str) -> Option<usize> {
        let mut rest = if self.prefix.is_empty() {
            text.as_bytes()
        } else {
            text.as_bytes().strip_prefix(&*self.prefix)?
        };
        for run in &self.runs {
            let table = run.table();
            let mut count =
                rest[..rest.len().min(run.max)].iter().take_while(|byte| table[usize::from(**byte)]).count();
            rest = &rest[count..];
            if !run.beyond.is_empty() && rest.first().is_some_and(|byte| !byte.is_ascii()) {
                (count, rest) = run.take_characters(count, &text[text.len() - rest.len()..]);
            }
            if count < run.min {
                return None;
            }
        }
        (!self.to_end || rest.is_empty()).then_some(text.len().wrapping_sub(rest.len()))
    }
}

impl Run {
    fn new(node: &Node) -> Option<Run> {
        let (node, min, max) = match node {
            Node::Repeat { node, min, max, greedy: true } => {
                (&**node, *min as usize, max.map_or(usize::MAX, |max| max as usize))
            }
            _ => (node, 1, 1),
        };
        let ranges = match node {
            Node::Char(c) => &[ClassUnicodeRange::new(*c, *c)],
            Node::Class(class) => ClassUnicode::ranges(class),
            _ => return None,
        };
        let mut ascii = 0u128;
        for range in ranges.iter().filter(|range| range.start().is_ascii()) {
            ascii |= (u128::MAX << u32::from(range.start()))
                & (u128::MAX >> 127u32.saturating_sub(range.end().into()));
        }
        let beyond = ranges.iter().filter(|range| !range.end().is_ascii()).copied().collect();
        Some(Run { ascii, table: OnceLock::new(), beyond, min, max })
    }

    #[inline(always)]
    fn table(&self) -> &[bool; 256] {
        self.table.get_or_init(|| {
            let mut table = Box::new([false; 256]);
            for (eight, bits) in table.as_chunks_mut::<8>().0.iter_mut().zip(self.ascii.to_le_bytes()) {
                *eight = std::array::from_fn(|bit| bits >> bit & 1 == 1);
            }
            table
        })
    }

    /// Goes on from `count` members, and gives the new count and what is left.
    #[inline(never)]
    fn take_characters<'t>(&self, count: usize, text: &'t str) -> (usize, &'t [u8]) {
        let holds = |c: &char| match c.is_ascii() {
            true => self.table()[*c as usize],
            false => self
                .beyond
                .get(self.beyond.partition_point(|range| range.end() < *c))
                .is_some_and(|range| range.start() <= *c),
        };
        let members = text.chars().take(self.max - count).take_while(holds);
        let (count, bytes) = members.fold((count, 0), |(count, bytes), c| (count + 1, bytes + c.len_utf8()));
        (count, &text.as_bytes()[bytes..])
    }

    fn may_overlap(&self, other: &Run) -> bool {
        self.ascii & other.ascii != 0 || !(self.beyond.is_empty() || other.beyond.is_empty())
    }
}
