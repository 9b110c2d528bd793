//! Finding a key or a literal among those that a schema lists.

use aontu_data::{Datum, Item};
use aontu_eval::{Scalar, Text};
use foldhash::HashMap;

/// Strings, each with a value. Nearly all are short, and those are hashed and compared as one number.
#[derive(Debug)]
pub struct Keys<T> {
    /// By `Item::as_word`. A key whose slot is taken has the next free one, so the table may grow at its end.
    slots: Box<[Option<(u128, T)>]>,
    /// Leaves as many of a hash's top bits as it takes to pick a slot.
    shift: u8,
    long: HashMap<Text, T>,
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
        word(text).map_or_else(|| self.long.get(text), |word| self.find_word(word))
    }

    #[inline(always)]
    pub fn find_word(&self, word: u128) -> Option<&T> {
        let mut slot = first_slot(word, self.shift);
        loop {
            let (known, value) = self.slots.get(slot)?.as_ref()?;
            if *known == word {
                return Some(value);
            }
            slot = slot.wrapping_add(1);
        }
    }
}

impl<'k, T: Clone> FromIterator<(&'k Text, T)> for Keys<T> {
    fn from_iter<I: IntoIterator<Item = (&'k Text, T)>>(keys: I) -> Keys<T> {
        let keys = Vec::from_iter(keys);
        let (mut slots, mut long) =
            (vec![None; (3 * keys.len()).next_power_of_two().max(2)], HashMap::default());
        let shift = 64 - slots.len().ilog2() as u8;
        for (text, value) in keys {
            let Some(word) = word(text) else {
                long.insert(text.clone(), value);
                continue;
            };
            match slots[first_slot(word, shift)..].iter_mut().find(|slot| slot.is_none()) {
                Some(slot) => *slot = Some((word, value)),
                None => slots.push(Some((word, value))),
            }
        }
        Keys { slots: slots.into(), shift, long }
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
        let known: Vec<Text> = (0..20).map(|length| "a".repeat(length).into()).collect();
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
