//! Finding a key or a literal among those that a schema lists.

use aontu_data::Item;
use aontu_eval::Scalar;
use foldhash::HashMap;

/// Up to this many, comparing each beats hashing.
const FEW: usize = 12;

/// Distinct strings, each with an index of the caller's.
#[derive(Debug)]
pub enum Keys {
    Few(Vec<(Box<str>, usize)>),
    Many(HashMap<Box<str>, usize>),
}

/// Scalars, each with an index of the caller's.
#[derive(Debug)]
pub struct Literals {
    texts: Keys,
    others: Vec<(Scalar, usize)>,
}

impl Keys {
    #[inline]
    pub fn find(&self, key: &str) -> Option<usize> {
        match self {
            Keys::Few(keys) => keys.iter().find(|(known, _)| **known == *key).map(|(_, index)| *index),
            Keys::Many(keys) => keys.get(key).copied(),
        }
    }
}

impl<'k> FromIterator<(&'k str, usize)> for Keys {
    fn from_iter<I: IntoIterator<Item = (&'k str, usize)>>(keys: I) -> Keys {
        let keys: Vec<_> = keys.into_iter().map(|(key, index)| (key.into(), index)).collect();
        if keys.len() <= FEW { Keys::Few(keys) } else { Keys::Many(keys.into_iter().collect()) }
    }
}

impl Literals {
    pub fn new(mut scalars: Vec<(Scalar, usize)>) -> Literals {
        let texts = scalars.iter().filter_map(|(scalar, index)| match scalar {
            Scalar::Text(text) => Some((text.as_str(), *index)),
            _ => None,
        });
        let texts = texts.collect();
        scalars.retain(|(scalar, _)| !matches!(scalar, Scalar::Text(_)));
        Literals { texts, others: scalars }
    }

    #[inline]
    pub fn find(&self, item: Item<'_>) -> Option<usize> {
        match item.as_str() {
            Some(text) => self.texts.find(text),
            None => self.find_other(item),
        }
    }

    fn find_other(&self, item: Item<'_>) -> Option<usize> {
        let datum = item.datum();
        self.others.iter().find(|(scalar, _)| scalar.equals_datum(&datum)).map(|(_, index)| *index)
    }
}
