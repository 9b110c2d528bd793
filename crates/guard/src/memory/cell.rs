//! One flag, member or entry, with the versions that may yet be the one that counts.
//!
//! Say that `edit` sets `seen` to false, and a result of `diff` sets it to true. `diff` is decided first, as
//! number 1, and `edit` as number 2. The result comes last, and is filed under 1. So the versions are
//! `[2: false, 1: true]`, and the flag is false. If `edit` is then undone, its version goes and the flag is true.
//! If the host was only asking about `edit`, either may be the truth, and the flag is unknown.

use serde::{Deserialize, Serialize};

/// Beyond these, the earliest versions become one that is unknown. It shows only if all the others go.
const MOST_VERSIONS: usize = 12;
const MOST_EARLIER_BYTES: usize = 16 << 10;

/// A member is there when its flag is true, and an entry is absent when it is a flag that is false.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Value {
    Unknown,
    Flag(bool),
    Json(String),
}

#[derive(Clone, Copy)]
pub struct Stamp {
    /// Twice the order of the call's decision, and one more for its result.
    pub order: u64,
    pub at: u64,
    /// The call may never run.
    pub is_asked: bool,
    /// It will not be undone.
    pub is_final: bool,
}

/// The latest first.
#[derive(Default, Serialize, Deserialize)]
pub struct Cell(Vec<Version>);

#[derive(Serialize, Deserialize)]
struct Version {
    order: u64,
    at: u64,
    is_asked: bool,
    value: Value,
}

impl Value {
    pub fn as_flag(&self) -> Option<bool> {
        if let Value::Flag(flag) = self { Some(*flag) } else { None }
    }
}

impl Cell {
    /// Only the versions from this order and this time on count. With none, the value is `otherwise`.
    pub fn value(self, from_order: u64, since: u64, otherwise: Value) -> Value {
        let counted = self.0.into_iter().filter(|version| version.order >= from_order && version.at >= since);
        let mut possible = None;
        for (value, is_asked) in counted.map(|one| (one.value, one.is_asked)).chain([(otherwise, false)]) {
            if possible.is_some_and(|other| other != value) {
                break;
            }
            if !is_asked {
                return value;
            }
            possible = Some(value);
        }
        Value::Unknown
    }

    pub fn set(&mut self, value: Value, Stamp { order, at, is_asked, is_final }: Stamp) {
        self.0.retain(|version| if is_final { version.order > order } else { version.order != order });
        let index = self.0.partition_point(|version| version.order > order);
        self.0.insert(index, Version { order, at, is_asked, value });
        let mut bytes = 0;
        let is_beyond = |version: &Version| {
            bytes += if let Value::Json(json) = &version.value { json.len() } else { 0 };
            bytes > MOST_EARLIER_BYTES
        };
        let by_size = self.0.iter().skip(2).position(is_beyond).map_or(usize::MAX, |index| index + 2);
        let earliest = self.0.drain(by_size.min(MOST_VERSIONS).min(self.0.len())..);
        let merged = earliest.map(|version| (version.order, version.at)).reduce(|a, b| (a.0, a.1.max(b.1)));
        self.0.extend(merged.map(|(order, at)| Version {
            order,
            at,
            is_asked: false,
            value: Value::Unknown,
        }));
    }

    pub fn confirm(&mut self, order: u64) {
        self.0
            .iter_mut()
            .filter(|version| version.order == order)
            .for_each(|version| version.is_asked = false);
    }

    /// An unknown version stays, as it may stand for others.
    pub fn undo(&mut self, order: u64) {
        self.0.retain(|version| version.order != order || version.value == Value::Unknown);
    }

    pub fn lapse(&mut self, since: u64) {
        self.0.retain(|version| version.at >= since);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
