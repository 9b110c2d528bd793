//! Finding a key or a literal among those that a schema lists.

use std::hash::BuildHasher;

use aontu_data::{Datum, Item};
use aontu_eval::{Scalar, Text};
use foldhash::fast::FixedState;

/// Strings, each with a value. Nearly all are short, and those are hashed and compared as one number.
#[derive(Debug)]
pub struct Keys<T> {
    /// By `Item::as_word`.
    short: Slots<u128, T>,
    /// Half of all tools' names are here, and a `HashMap` would wait for memory three times.
    long: Slots<Box<str>, T>,
}

#[derive(Debug)]
struct Slots<K, T> {
    /// A key whose slot is taken has the next free one, so the table may grow at its end.
    slots: Box<[Option<(K, T)>]>,
    /// Leaves as many of a hash's top bits as it takes to pick a slot.
    shift: u8,
}

/// Scalars, each with an index of the caller's.
#[derive(Debug)]
pub struct Literals {
    pub texts: Keys<usize>,
    /// Sorted by `order`.
    others: Vec<(Datum<'static>, usize)>,
}

/// What `Item::as_word` gives for a string, where it may give anything: one that needs an escape has no word.
fn word(text: &str) -> Option<u128> {
    let mut bytes = [u8::MAX; 16];
    bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    text.bytes().all(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).then_some(u128::from_le_bytes(bytes))
}

#[inline(always)]
fn first_slot(word: u128, shift: u8) -> usize {
    let folded = word as u64 ^ ((word >> 64) as u64).rotate_left(29);
    folded.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_shr(shift.into()) as usize
}

/// What stands for a string with no `word` in picking its slot.
#[inline(always)]
fn digest(text: &str) -> u128 {
    match (text.as_bytes().first_chunk(), text.as_bytes().last_chunk()) {
        (Some(first), Some(last)) if text.len() <= 32 => {
            u128::from_le_bytes(*first).wrapping_add(u128::from_le_bytes(*last).rotate_left(13))
        }
        _ => FixedState::default().hash_one(text).into(),
    }
}

impl<K, T> Slots<K, T> {
    fn new(entries: Vec<(K, T)>, digest: impl Fn(&K) -> u128) -> Slots<K, T> {
        let count = if entries.is_empty() { 0 } else { (3 * entries.len()).next_power_of_two() };
        let mut slots = Vec::from_iter(std::iter::repeat_with(|| None).take(count));
        let shift = 64 - count.max(2).ilog2() as u8;
        for entry in entries {
            match slots[first_slot(digest(&entry.0), shift)..].iter_mut().find(|slot| slot.is_none()) {
                Some(slot) => *slot = Some(entry),
                None => slots.push(Some(entry)),
            }
        }
        Slots { slots: slots.into(), shift }
    }

    #[inline(always)]
    fn find(&self, digest: u128, is_wanted: impl Fn(&K) -> bool) -> Option<&T> {
        let mut slot = first_slot(digest, self.shift);
        loop {
            let (known, value) = self.slots.get(slot)?.as_ref()?;
            if is_wanted(known) {
                return Some(value);
            }
            slot = slot.wrapping_add(1);
        }
    }
}

impl<T> Keys<T> {
    /// `None` also for an item that is no string.
    #[inline(always)]
    pub fn find(&self, item: Item<'_>) -> Option<&T> {
        match item.as_word() {
            Some(word) => self.find_word(word),
            None => self.find_text(item.as_str()?),
        }
    }

    #[inline(never)]
    pub fn find_text(&self, text: &str) -> Option<&T> {
        word(text).map_or_else(
            || self.long.find(digest(text), |known| **known == *text),
            |word| self.find_word(word),
        )
    }

    #[inline(always)]
    pub fn find_word(&self, word: u128) -> Option<&T> {
        self.short.find(word, |known| *known == word)
    }
}

impl<'k, T> FromIterator<(&'k Text, T)> for Keys<T> {
    fn from_iter<I: IntoIterator<Item = (&'k Text, T)>>(keys: I) -> Keys<T> {
        let (mut short, mut long) = (Vec::new(), Vec::<(Box<str>, T)>::new());
        for (text, value) in keys {
            match word(text) {
                Some(word) => short.push((word, value)),
                None => long.push((text.as_str().into(), value)),
            }
        }
        Keys { short: Slots::new(short, |word| *word), long: Slots::new(long, |text| digest(text)) }
    }
}

impl Literals {
    pub fn new(scalars: Vec<(Scalar, usize)>) -> Literals {
        let texts = scalars.iter().filter_map(|(scalar, index)| match scalar {
            Scalar::Text(text) => Some((text, *index)),
            _ => None,
        });
        let texts = texts.collect();
        let other = |(scalar, index)| match scalar {
            Scalar::Null => Some((Datum::Null, index)),
            Scalar::Bool(truth) => Some((Datum::Bool(truth), index)),
            Scalar::Number(number) => Some((Datum::Number(number.value().clone()), index)),
            Scalar::Text(_) | Scalar::Address(_) => None,
        };
        let mut others: Vec<_> = scalars.into_iter().filter_map(other).collect();
        others.sort_by(|a, b| order(&a.0).cmp(&order(&b.0)));
        Literals { texts, others }
    }

    #[inline(always)]
    pub fn find(&self, item: Item<'_>) -> Option<usize> {
        self.texts.find(item).copied().or_else(|| self.find_other(item))
    }

    #[inline(never)]
    fn find_other(&self, item: Item<'_>) -> Option<usize> {
        let datum = item.datum();
        let first = self.others.partition_point(|(other, _)| order(other) < order(&datum));
        self.others.get(first).filter(|(other, _)| *other == datum).map(|(_, index)| *index)
    }
}

fn order<'d>(datum: &'d Datum<'_>) -> (Option<bool>, Option<&'d aontu_data::Decimal>) {
    match datum {
        Datum::Bool(truth) => (Some(*truth), None),
        Datum::Number(number) => (None, Some(number)),
        Datum::Null | Datum::Text(_) | Datum::List | Datum::Map => (None, None),
    }
}

#[cfg(test)]
mod tests {
    use aontu_data::{Format, Tape, write_json_string};

    use super::*;

    #[test]
    fn a_key_is_found_wherever_it_stands_and_however_it_is_spelt() {
        let known: Vec<Text> = (0..40).map(|length| "a".repeat(length).into()).collect();
        let keys: Keys<usize> = known.iter().zip(0..).collect();
        let find = |json: &str, before: usize, after: usize| {
            let document = format!("{}{json}{}", " ".repeat(before), " ".repeat(after));
            keys.find(Tape::default().read_str(&document, Format::Json).unwrap()).copied()
        };
        for (index, key) in known.iter().enumerate() {
            for (before, after) in [(0, 0), (0, 20), (20, 0), (20, 3)] {
                let mut json = String::new();
                write_json_string(&mut json, key);
                assert_eq!(find(&json, before, after), Some(index));
                assert_eq!(find(&json.replacen('a', r"\u0061", 1), before, after), Some(index));
                for other in [format!("\"{key}b\""), format!("\"b{key}\""), format!("\"{key}\\u0000\"")] {
                    assert_eq!(find(&other, before, after), None, "{other}");
                }
            }
        }
    }
}
