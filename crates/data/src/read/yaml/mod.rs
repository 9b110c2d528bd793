//! YAML. The text is first read with its aliases folded, so that its size is known before anything is expanded.

mod documents;
mod events;
mod scalar;

use std::collections::HashSet;

pub use self::documents::yaml_documents;
use self::events::Folded;
use crate::error::{self, DataErrorKind, Outcome};
use crate::tape::{Tag, Tape};
use crate::{Item, Kind, MAX_BYTES};

const EXPANSION_FACTOR: usize = 100;
const EXPANSION_FLOOR: usize = 10_000;

pub(super) fn read(tape: &mut Tape, source: &str, start: usize) -> Outcome<()> {
    let folded = events::read(tape, source, start)?;
    let size = folded.size;
    if size.expanded_nodes > EXPANSION_FACTOR * size.written_nodes + EXPANSION_FLOOR {
        let message = format!(
            "the aliases expand past the limit of {EXPANSION_FACTOR} times the written nodes, plus {EXPANSION_FLOOR}"
        );
        return Err(DataErrorKind::Limit.at(start, message));
    }
    if size.bytes > MAX_BYTES {
        return Err(error::too_large());
    }
    if folded.aliases.is_empty() && folded.merge_keys.is_empty() {
        tape.tokens.drain(..folded.root as usize);
        return Ok(());
    }
    let mut expansion = Expansion { from: tape, to: Tape::default(), folded: &folded };
    expansion.value(Item::root(tape, source).at(folded.root))?;
    tape.tokens = expansion.to.tokens;
    Ok(())
}

/// The tokens again, with aliases and `<<` written out. They go on pointing at the text that `from` has stored.
struct Expansion<'a> {
    from: &'a Tape,
    to: Tape,
    folded: &'a Folded,
}

impl<'a> Expansion<'a> {
    fn unfolded(&self, item: Item<'a>) -> Item<'a> {
        self.folded.aliases.get(&item.id()).map_or(item, |anchor| item.at(*anchor))
    }

    fn value(&mut self, item: Item<'a>) -> Outcome<()> {
        let item = self.unfolded(item);
        let span = item.span();
        match item.kind() {
            Kind::List => {
                let index = self.to.open(Tag::List, span.start);
                item.items().try_for_each(|member| self.value(member))?;
                self.to.close(index, span.end, item.len());
            }
            Kind::Map => {
                let mut values = Vec::new();
                self.gather(item, &mut HashSet::new(), &mut values)?;
                let index = self.to.open(Tag::Map, span.start);
                values
                    .iter()
                    .try_for_each(|value| self.value(value.key()).and_then(|()| self.value(*value)))?;
                self.to.close(index, span.end, values.len());
            }
            Kind::Null | Kind::Bool | Kind::Number | Kind::Text => {
                self.to.tokens.push(self.from.tokens[item.id() as usize])
            }
        }
        Ok(())
    }

    /// Adds the values of a map whose keys are not yet `taken`. Its own keys win over those that `<<` merges in, and
    /// earlier merges over later ones.
    fn gather(&self, map: Item<'a>, taken: &mut HashSet<&'a str>, values: &mut Vec<Item<'a>>) -> Outcome<()> {
        if map.kind() != Kind::Map {
            return Err(
                DataErrorKind::Syntax.at(map.span().start, "`<<` merges only a map or a list of maps")
            );
        }
        let mut merged = None;
        for (key, value) in map.entries() {
            if self.folded.merge_keys.contains(&value.key().id()) {
                merged = Some(self.unfolded(value));
            } else if taken.insert(key) {
                values.push(value);
            }
        }
        match merged {
            Some(maps) if maps.kind() == Kind::List => {
                maps.items().try_for_each(|map| self.gather(self.unfolded(map), taken, values))
            }
            Some(map) => self.gather(map, taken, values),
            None => Ok(()),
        }
    }
}
