//! YAML. The text is first read as a graph in which aliases share their anchors' nodes, so that its
//! expanded size is known before anything is expanded.

mod documents;
mod graph;
mod scalar;

use std::collections::HashSet;

pub use self::documents::yaml_documents;
use self::graph::{Content, Node};
use crate::MAX_BYTES;
use crate::error::{self, DataErrorKind, Outcome};
use crate::tape::{Tag, Tape};

const EXPANSION_FACTOR: usize = 100;
const EXPANSION_FLOOR: usize = 10_000;

pub(super) fn read(tape: &mut Tape, source: &str, start: usize) -> Outcome<()> {
    let (nodes, root) = graph::read(source, start)?;
    let size = nodes[root].size;
    if size.expanded_nodes > EXPANSION_FACTOR * size.written_nodes + EXPANSION_FLOOR {
        let message = format!(
            "the aliases expand past the limit of {EXPANSION_FACTOR} times the written nodes, plus {EXPANSION_FLOOR}"
        );
        return Err(DataErrorKind::Limit.at(start, message));
    }
    if size.bytes > MAX_BYTES {
        return Err(error::too_large());
    }
    Writer { tape, nodes: &nodes }.value(root)
}

struct Writer<'a> {
    tape: &'a mut Tape,
    nodes: &'a [Node<'a>],
}

impl<'a> Writer<'a> {
    fn value(&mut self, id: usize) -> Outcome<()> {
        let node = &self.nodes[id];
        match &node.content {
            Content::Scalar(scalar) => scalar.write(self.tape, node.span.clone())?,
            Content::List(items) => {
                let index = self.tape.open(Tag::List, node.span.start);
                items.iter().try_for_each(|&item| self.value(item))?;
                self.tape.close(index, node.span.end, items.len());
            }
            Content::Map(_) => {
                let mut entries = Vec::new();
                self.gather(id, &mut HashSet::new(), &mut entries)?;
                let index = self.tape.open(Tag::Map, node.span.start);
                for &(key, value) in &entries {
                    self.tape.push_foreign(Tag::ForeignText, self.nodes[key].span.clone(), self.name(key)?);
                    self.value(value)?;
                }
                self.tape.close(index, node.span.end, entries.len());
            }
        }
        Ok(())
    }

    /// Adds the entries of map `id` whose keys are not yet `taken`. Its own keys win over those
    /// that `<<` merges in, and earlier merges over later ones.
    fn gather(
        &self,
        id: usize,
        taken: &mut HashSet<&'a str>,
        entries: &mut Vec<(usize, usize)>,
    ) -> Outcome<()> {
        let Content::Map(members) = &self.nodes[id].content else {
            let message = "`<<` merges only a map or a list of maps";
            return Err(DataErrorKind::Syntax.at(self.nodes[id].span.start, message));
        };
        let mut own = HashSet::new();
        let mut merged = None;
        for &[key, value] in members.as_chunks().0 {
            let name = self.name(key)?;
            if !own.insert(name) {
                return Err(error::repeated_key(name, self.nodes[key].span.start));
            }
            if matches!(&self.nodes[key].content, Content::Scalar(scalar) if scalar.is_merge_key()) {
                merged = Some(value);
            } else if taken.insert(name) {
                entries.push((key, value));
            }
        }
        match merged.map(|id| (id, &self.nodes[id].content)) {
            Some((_, Content::List(maps))) => {
                maps.iter().try_for_each(|&map| self.gather(map, taken, entries))
            }
            Some((map, _)) => self.gather(map, taken, entries),
            None => Ok(()),
        }
    }

    /// A key is the text that spells it, so `200:` is the key `"200"`.
    fn name(&self, key: usize) -> Outcome<&'a str> {
        match &self.nodes[key].content {
            Content::Scalar(scalar) => Ok(&scalar.text),
            Content::List(_) | Content::Map(_) => {
                let message =
                    "a key must be a string, not a list or map; quote text that starts with `{` or `[`";
                Err(DataErrorKind::Unsupported.at(self.nodes[key].span.start, message))
            }
        }
    }
}
