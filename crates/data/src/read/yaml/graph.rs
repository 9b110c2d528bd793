//! YAML's events as a graph of nodes, each of which knows its expanded size.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Marker, ParseOptions, Parser};

use super::scalar::{Scalar, check_container_tag};
use crate::MAX_DEPTH;
use crate::error::{self, DataErrorKind, Outcome};

pub(super) struct Node<'a> {
    pub content: Content<'a>,
    pub span: Range<usize>,
    pub size: Size,
}

pub(super) enum Content<'a> {
    Scalar(Scalar<'a>),
    List(Vec<usize>),
    /// Keys and values in turn.
    Map(Vec<usize>),
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub written_nodes: usize,
    pub expanded_nodes: usize,
    pub bytes: usize,
    depth: usize,
}

impl<'a> Node<'a> {
    fn new(content: Content<'a>, span: Range<usize>) -> Node<'a> {
        let (bytes, depth) = match &content {
            Content::Scalar(scalar) => (scalar.text.len(), 0),
            Content::List(_) | Content::Map(_) => (1, 1),
        };
        Node { content, span, size: Size { written_nodes: 1, expanded_nodes: 1, bytes, depth } }
    }

    fn adopt(&mut self, id: usize, member: Size, end: usize) {
        if let Content::List(members) | Content::Map(members) = &mut self.content {
            members.push(id);
        }
        self.span.end = self.span.end.max(end);
        self.size = Size {
            written_nodes: self.size.written_nodes + member.written_nodes,
            expanded_nodes: self.size.expanded_nodes.saturating_add(member.expanded_nodes),
            bytes: self.size.bytes.saturating_add(member.bytes),
            depth: self.size.depth.max(member.depth + 1),
        };
    }
}

/// The nodes, and which is the root. Documents with nothing in them, as after a last `---`, are left out.
pub(super) fn read(source: &str, start: usize) -> Outcome<(Vec<Node<'_>>, usize)> {
    // The parser would take this character for the end of the text.
    if let Some(offset) = source.find('\0') {
        return Err(DataErrorKind::Syntax.at(offset, "not valid YAML: it holds a NUL character"));
    }
    let mut offsets = Offsets { source, characters: 0, bytes: start };
    let mut nodes: Vec<Node> = Vec::new();
    let mut anchors = HashMap::new();
    let mut documents = Node::new(Content::List(Vec::new()), start..start);
    let mut open: Vec<(Node, usize)> = Vec::new();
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
        let (node, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                // The parser copies even a plain scalar, into a buffer with room to spare.
                let text =
                    source.get(span.clone()).filter(|spelling| *spelling == text).map_or(text, Cow::Borrowed);
                let scalar = Scalar::new(text, style, tag.as_deref(), span.start)?;
                if open.is_empty() && scalar.is_blank() {
                    continue;
                }
                (Node::new(Content::Scalar(scalar), span), anchor)
            }
            Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_DEPTH => {
                return Err(error::too_deep(span.start));
            }
            Event::SequenceStart(anchor, tag) => {
                check_container_tag(tag.as_deref(), "seq", span.start)?;
                open.push((Node::new(Content::List(Vec::new()), span), anchor));
                continue;
            }
            Event::MappingStart(anchor, tag) => {
                check_container_tag(tag.as_deref(), "map", span.start)?;
                open.push((Node::new(Content::Map(Vec::new()), span), anchor));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some((mut node, anchor)) = open.pop() else { continue };
                // A block ends with its last member, and a flow with its bracket.
                if !span.is_empty() {
                    node.span.end = node.span.end.max(span.end);
                }
                (node, anchor)
            }
            Event::Alias(anchor) => {
                let inside =
                    || DataErrorKind::Unsupported.at(span.start, "the alias stands inside its own anchor");
                let id: usize = *anchors.get(&anchor).ok_or_else(inside)?;
                let parent = open.last_mut().map_or(&mut documents, |(node, _)| node);
                parent.adopt(id, Size { written_nodes: 1, ..nodes[id].size }, span.end);
                continue;
            }
            Event::Nothing
            | Event::StreamStart
            | Event::StreamEnd
            | Event::DocumentStart(_)
            | Event::DocumentEnd => {
                continue;
            }
        };
        if node.size.depth > MAX_DEPTH {
            return Err(error::too_deep(node.span.start));
        }
        if anchor != 0 {
            anchors.insert(anchor, nodes.len());
        }
        open.last_mut().map_or(&mut documents, |(node, _)| node).adopt(nodes.len(), node.size, node.span.end);
        nodes.push(node);
    }
    let root = match &documents.content {
        Content::List(roots) if roots.is_empty() => return Err(error::empty(start)),
        Content::List(roots) if roots.len() == 1 => roots[0],
        _ => nodes.len(),
    };
    nodes.push(documents);
    Ok((nodes, root))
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
