//! `unique()` and `unique(key)`.

use std::hash::BuildHasher;

use aontu_data::Item;
use foldhash::quality::RandomState;

use super::members;

/// Up to this many members, comparing each pair beats hashing.
const FEW: usize = 6;
const FIRST_LOOK: usize = 1024;

/// By the members' places in source order.
#[derive(Clone, Copy, Debug)]
pub enum Clash {
    Lacks(usize),
    Repeats { first: usize, second: usize },
}

/// The members seen so far, as a hash, a place and an id.
#[derive(Debug, Default)]
pub struct Sightings(Vec<(u64, u32, u32)>);

impl Sightings {
    /// The first member that repeats an earlier one, or else that lacks the key.
    #[inline(always)]
    pub fn clash(&mut self, container: Item<'_>, key: Option<&str>, steps: &mut u64) -> Option<Clash> {
        if key.is_none() && (container.len() < 2 || (container.len() <= FEW && are_distinct_words(container)))
        {
            return None;
        }
        self.search(container, key, steps)
    }

    #[inline(never)]
    fn search(&mut self, container: Item<'_>, key: Option<&str>, steps: &mut u64) -> Option<Clash> {
        let hasher = (container.len() > FEW).then(RandomState::default);
        let (mut lacking, mut next_look) = (None, FIRST_LOOK);
        self.0.clear();
        for ((_, member), place) in members(container).zip(0..) {
            match key.map_or(Some(member), |key| member.get(key)) {
                Some(item) => {
                    self.0.push((hasher.as_ref().map_or(0, |hasher| hasher.hash_one(item)), place, item.id()))
                }
                None => lacking = lacking.or(Some(Clash::Lacks(place as usize))),
            }
            *steps += 1;
            // An early repeat in a long list is found without hashing the rest.
            if self.0.len() == next_look {
                next_look *= 8;
                if let Some(repeat) = self.first_repeat(container, steps) {
                    return Some(repeat);
                }
            }
        }
        self.first_repeat(container, steps).or(lacking)
    }

    fn first_repeat(&mut self, container: Item<'_>, steps: &mut u64) -> Option<Clash> {
        self.0.sort_unstable();
        let first_repeat = |alike: &[(u64, u32, u32)]| {
            alike.iter().enumerate().find_map(|(count, &(_, second, id))| {
                *steps += count as u64;
                let (_, first, _) =
                    alike[..count].iter().find(|earlier| container.at(earlier.2) == container.at(id))?;
                Some((second as usize, *first as usize))
            })
        };
        let repeat = self.0.chunk_by(|a, b| a.0 == b.0).filter_map(first_repeat).min();
        repeat.map(|(second, first)| Clash::Repeats { first, second })
    }
}

/// A quick yes for the usual case: a short list of short strings.
#[inline]
fn are_distinct_words(list: Item<'_>) -> bool {
    let (mut words, mut count) = ([0; FEW], 0);
    for word in list.items().map_while(|item| item.as_word()) {
        if words[..count].contains(&word) {
            return false;
        }
        words[count] = word;
        count += 1;
    }
    count == list.len()
}
