//! What can still be told of a line that is too long or not strict JSON, so that nobody is left waiting on it.

use std::collections::HashMap;
use std::io::Read;

use aontu_data::{Format, MAX_BYTES, Tape};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::rpc::Id;

#[derive(Default)]
pub struct Salvaged {
    id: Option<Box<RawValue>>,
    pub has_method: bool,
}

impl<R: Read> From<R> for Salvaged {
    fn from(line: R) -> Salvaged {
        let mut salvaged = Salvaged::default();
        let line = std::io::BufReader::new(line.take(MAX_BYTES as u64));
        // What was seen before an error stays.
        let _ = serde_json::Deserializer::from_reader(line).deserialize_map(&mut salvaged);
        salvaged
    }
}

impl Salvaged {
    /// The id, and how it was written.
    pub fn id(&self) -> Option<(Id, &str)> {
        let written = self.id.as_ref()?.get();
        Some((Id::of(Tape::default().read_str(written, Format::Json).ok()?)?, written))
    }
}

impl<'de> Visitor<'de> for &mut Salvaged {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a message")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        while let Some(key) = members.next_key::<String>()? {
            self.has_method |= key == "method";
            if key == "id" && self.id.is_none() {
                self.id = Some(members.next_value()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// The `result` or the `error` of a response that is whole, although it is not strict JSON: one with half a
/// surrogate pair in it, say. It comes with its key.
pub fn loose_outcome(message: &[u8]) -> Option<(&'static str, &str)> {
    let members: HashMap<String, &RawValue> = serde_json::from_slice(message).ok()?;
    ["result", "error"].into_iter().find_map(|key| Some((key, members.get(key).copied()?.get())))
}
