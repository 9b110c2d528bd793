//! Patterns such as `^[a-z]+-\d{4}$`: anchored runs of classes, where taking all that fits is never wrong.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, Look};

use super::parse::Node;

/// Keeps the search for overlapping runs, which is quadratic, short.
const MAX_RUNS: usize = 128;

pub struct Runs {
    runs: Vec<Run>,
    to_end: bool,
}

struct Run {
    /// One bit for each ASCII member.
    ascii: [u64; 2],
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
        runs.iter().enumerate().all(never_gives_back).then_some(Runs { runs, to_end })
    }

    /// Where the match ends. It starts at the start.
    pub fn match_end(&self, text: &str) -> Option<usize> {
        let mut at = 0;
        for run in &self.runs {
            let mut count = 0;
            while count < run.max {
                match text.as_bytes().get(at) {
                    Some(&byte @ ..0x80) if run.ascii[usize::from(byte >> 6)] >> (byte & 63) & 1 == 1 => {
                        at += 1
                    }
                    Some(0x80..) => match text[at..].chars().next().filter(|c| run.holds_beyond_ascii(*c)) {
                        Some(c) => at += c.len_utf8(),
                        None => break,
                    },
                    _ => break,
                }
                count += 1;
            }
            if count < run.min {
                return None;
            }
        }
        (!self.to_end || at == text.len()).then_some(at)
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
        Some(Run { ascii: [ascii as u64, (ascii >> 64) as u64], beyond, min, max })
    }

    fn holds_beyond_ascii(&self, c: char) -> bool {
        self.beyond
            .get(self.beyond.partition_point(|range| range.end() < c))
            .is_some_and(|range| range.start() <= c)
    }

    fn may_overlap(&self, other: &Run) -> bool {
        self.ascii.iter().zip(other.ascii).any(|(mine, theirs)| mine & theirs != 0)
            || !(self.beyond.is_empty() || other.beyond.is_empty())
    }
}
