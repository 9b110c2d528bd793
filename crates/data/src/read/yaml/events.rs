//! YAML's events as tokens. An alias of a list or a map takes one token, and stays folded.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use saphyr_parser::{Event, Marker, ParseOptions, Parser};

use super::scalar::{Scalar, check_container_tag};
use crate::MAX_DEPTH;
use crate::error::{self, DataError, DataErrorKind, Outcome};
use crate::tape::{HEADER, Tag, Tape, Token};

/// What the tokens leave unsaid, by their ids.
#[derive(Default)]
pub(super) struct Folded {
    /// The first token is a list of the documents, and this is the only one of them or else that list.
    pub root: u32,
    pub aliases: HashMap<u32, u32>,
    pub merge_keys: HashSet<u32>,
    pub size: Size,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub written_nodes: usize,
    pub expanded_nodes: usize,
    pub bytes: usize,
    depth: usize,
}

struct Container {
    id: usize,
    tag: Tag,
    anchor: usize,
    /// Keys count too.
    members: usize,
    end: usize,
    size: Size,
}

enum Anchored<'a> {
    /// With its token as a value and as a key, once it has stood there.
    Scalar(Scalar<'a>, Range<usize>, [Option<Token>; 2]),
    Container(usize, Size),
}

impl Size {
    fn of(bytes: usize, depth: usize) -> Size {
        Size { written_nodes: 1, expanded_nodes: 1, bytes, depth }
    }
}

impl Container {
    fn open(tape: &mut Tape, tag: Tag, anchor: usize, span: Range<usize>) -> Container {
        Container {
            id: tape.open(tag, span.start),
            tag,
            anchor,
            members: 0,
            end: span.end,
            size: Size::of(1, 1),
        }
    }

    fn awaits_key(&self) -> bool {
        self.tag == Tag::Map && self.members.is_multiple_of(2)
    }

    fn adopt(&mut self, member: Size, end: usize) {
        self.members += 1;
        self.end = self.end.max(end);
        self.size = Size {
            written_nodes: self.size.written_nodes + member.written_nodes,
            expanded_nodes: self.size.expanded_nodes.saturating_add(member.expanded_nodes),
            bytes: self.size.bytes.saturating_add(member.bytes),
            depth: self.size.depth.max(member.depth + 1),
        };
    }

    /// A key is the text that spells it, so `200:` is the key `"200"`.
    fn add_scalar(
        &mut self,
        (scalar, span, tokens): (&Scalar<'_>, &Range<usize>, &mut [Option<Token>; 2]),
        tape: &mut Tape,
        folded: &mut Folded,
    ) -> Outcome<()> {
        let is_key = self.awaits_key();
        if is_key && scalar.is_merge_key() {
            folded.merge_keys.insert(tape.tokens.len() as u32);
        }
        match tokens[usize::from(is_key)] {
            Some(token) => tape.tokens.push(token),
            None if is_key => tape.push_foreign(Tag::ForeignText, span.clone(), &scalar.text),
            None => scalar.write(tape, span.clone())?,
        }
        tokens[usize::from(is_key)] = tape.tokens.last().copied();
        Ok(())
    }
}

fn container_as_key(offset: usize) -> Box<DataError> {
    let message = "a key must be a string, not a list or map; quote text that starts with `{` or `[`";
    DataErrorKind::Unsupported.at(offset, message)
}

/// Documents with nothing in them, as after a last `---`, are left out.
pub(super) fn read(tape: &mut Tape, source: &str, start: usize) -> Outcome<Folded> {
    // The parser would take this character for the end of the text.
    if let Some(offset) = source.find('\0') {
        return Err(DataErrorKind::Syntax.at(offset, "not valid YAML: it holds a NUL character"));
    }
    let mut offsets = Offsets { source, characters: 0, bytes: start };
    let (mut folded, mut anchors) = (Folded::default(), HashMap::new());
    let (mut documents, mut open) = (Container::open(tape, Tag::List, 0, start..start), Vec::new());
    let options = ParseOptions::default().max_block_depth(usize::MAX);
    for event in Parser::new_from_str_with_options(&source[start..], options) {
        let (event, span) = event.map_err(|error| {
            let offset = offsets.of(error.marker());
            match error.info() {
                "recursion limit exceeded" => DataErrorKind::Limit
                    .at(offset, "the YAML's brackets are nested deeper than the limit of 255 levels"),
                other => DataErrorKind::Syntax.at(offset, format!("not valid YAML: {other}")),
            }
        })?;
        let span = offsets.of(&span.start)..offsets.of(&span.end);
        let depth = open.len();
        let parent = open.last_mut().unwrap_or(&mut documents);
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let (scalar, mut tokens) = (Scalar::new(text, style, tag.as_deref(), span.start)?, [None; 2]);
                if depth == 0 && scalar.is_blank() {
                    continue;
                }
                parent.add_scalar((&scalar, &span, &mut tokens), tape, &mut folded)?;
                parent.adopt(Size::of(scalar.text.len(), 0), span.end);
                if anchor != 0 {
                    anchors.insert(anchor, Anchored::Scalar(scalar, span, tokens));
                }
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if depth == MAX_DEPTH => {
                return Err(error::too_deep(span.start));
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if parent.awaits_key() => {
                return Err(container_as_key(span.start));
            }
            Event::SequenceStart(anchor, tag) => {
                check_container_tag(tag.as_deref(), "seq", span.start)?;
                open.push(Container::open(tape, Tag::List, anchor, span));
            }
            Event::MappingStart(anchor, tag) => {
                check_container_tag(tag.as_deref(), "map", span.start)?;
                open.push(Container::open(tape, Tag::Map, anchor, span));
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Container { id, tag, anchor, members, end, size }) = open.pop() else { continue };
                if size.depth > MAX_DEPTH {
                    return Err(error::too_deep(tape.tokens[id].start()));
                }
                // A block ends with its last member, and a flow with its bracket.
                let end = if span.is_empty() { end } else { end.max(span.end) };
                tape.close(id, end, if tag == Tag::Map { members / 2 } else { members });
                if tag == Tag::Map {
                    tape.check_keys(source, id)?;
                }
                if anchor != 0 {
                    anchors.insert(anchor, Anchored::Container(id, size));
                }
                open.last_mut().unwrap_or(&mut documents).adopt(size, end);
            }
            Event::Alias(anchor) => match anchors.get_mut(&anchor) {
                Some(Anchored::Scalar(scalar, written, tokens)) => {
                    parent.add_scalar((scalar, written, tokens), tape, &mut folded)?;
                    parent.adopt(Size::of(scalar.text.len(), 0), span.end);
                }
                Some(Anchored::Container(id, _)) if parent.awaits_key() => {
                    return Err(container_as_key(tape.tokens[*id].start()));
                }
                Some(Anchored::Container(id, size)) => {
                    folded.aliases.insert(tape.tokens.len() as u32, *id as u32);
                    parent.adopt(Size { written_nodes: 1, ..*size }, span.end);
                    tape.push(Tag::Null, span);
                }
                None => {
                    return Err(
                        DataErrorKind::Unsupported.at(span.start, "the alias stands inside its own anchor")
                    );
                }
            },
            Event::Nothing
            | Event::StreamStart
            | Event::StreamEnd
            | Event::DocumentStart(_)
            | Event::DocumentEnd => {}
        }
    }
    tape.close(documents.id, documents.end, documents.members);
    match documents.members {
        0 => Err(error::empty(start)),
        1 => Ok(Folded { root: HEADER as u32, size: documents.size, ..folded }),
        _ => Ok(Folded { size: documents.size, ..folded }),
    }
}

/// Turns the parser's counts of characters into byte offsets, by walking on from the last one.
struct Offsets<'a> {
    source: &'a str,
    characters: usize,
    bytes: usize,
}

impl Offsets<'_> {
    fn of(&mut self, marker: &Marker) -> usize {
        while self.characters < marker.index() && self.bytes < self.source.len() {
            self.bytes = self.source.ceil_char_boundary(self.bytes + 1);
            self.characters += 1;
        }
        while self.characters > marker.index() {
            self.bytes = self.source.floor_char_boundary(self.bytes - 1);
            self.characters -= 1;
        }
        self.bytes
    }
}
