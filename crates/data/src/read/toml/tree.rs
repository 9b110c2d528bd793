//! The tables of a TOML document, to which a later line may add, and the rules on which lines may.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use foldhash::fast::RandomState;
use toml_parser::Span;
use toml_parser::decoder::Encoding;
use toml_parser::parser::{Event, EventKind};

use super::Text;
use crate::error::{self, DataError, Outcome};

/// The root is 0, which therefore also stands for no member. Ids and offsets fit, as a document has at most 2^28 bytes.
type Id = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A table that only the header of one inside it has named.
    Implied,
    Headed,
    Dotted,
    Inline,
    Array,
    /// An array that `[[headers]]` add to.
    Tables,
    Scalar(Option<Encoding>),
}

pub struct Node {
    pub kind: Kind,
    pub key_encoding: Option<Encoding>,
    key: [u32; 2],
    span: [u32; 2],
    first: Id,
    last: Id,
    next: Id,
}

pub struct Tree<'t> {
    text: Text<'t>,
    nodes: Vec<Node>,
    /// A number for each key, as most are used again and again.
    names: HashMap<Cow<'t, str>, u32, RandomState>,
    /// By their table and the number of their key.
    members: HashMap<(Id, u32), Id, RandomState>,
    /// That of the last header, and the inline tables and arrays that are open.
    table: Id,
    open: Vec<Id>,
    /// The opening of a header, and the parts of a key that await their value or the end of that header.
    header: Span,
    path: Vec<Event>,
}

fn offsets(span: Span) -> [u32; 2] {
    [span.start() as u32, span.end() as u32]
}

impl Node {
    fn new(kind: Kind, key: Option<&Event>, span: Span) -> Node {
        let (key_encoding, key) = key.map_or((None, [0; 2]), |key| (key.encoding(), offsets(key.span())));
        Node { kind, key_encoding, key, span: offsets(span), first: 0, last: 0, next: 0 }
    }

    pub fn key(&self) -> Span {
        Span::new_unchecked(self.key[0] as usize, self.key[1] as usize)
    }

    pub fn span(&self) -> Span {
        Span::new_unchecked(self.span[0] as usize, self.span[1] as usize)
    }

    pub fn members<'n>(&self, nodes: &'n [Node]) -> impl Iterator<Item = &'n Node> {
        let node = |id: Id| nodes.get(id as usize).filter(|_| id > 0);
        std::iter::successors(node(self.first), move |member| node(member.next))
    }
}

impl<'t> Tree<'t> {
    pub(super) fn new(text: Text<'t>) -> Tree<'t> {
        let nodes = vec![Node::new(Kind::Headed, None, Span::new_unchecked(0, text.text.len()))];
        let (names, members, open, header, path) = Default::default();
        Tree { text, nodes, names, members, table: 0, open, header, path }
    }

    pub fn into_nodes(self) -> Vec<Node> {
        self.nodes
    }

    /// The parser reports malformed text itself, and what is made of its events then does not matter.
    pub fn take(&mut self, event: Event) -> Outcome<()> {
        let span = event.span();
        match event.kind() {
            EventKind::SimpleKey => self.path.push(event),
            EventKind::StdTableOpen | EventKind::ArrayTableOpen => self.header = span,
            EventKind::StdTableClose => {
                self.table = self.define(0, Kind::Headed, self.header.append(span))?
            }
            EventKind::ArrayTableClose => {
                let tables = self.define(0, Kind::Tables, self.header.append(span))?;
                self.table = self.append(tables, Node::new(Kind::Headed, None, self.header.append(span)));
            }
            EventKind::Scalar => _ = self.value(Kind::Scalar(event.encoding()), span)?,
            EventKind::ArrayOpen => self.value(Kind::Array, span).map(|id| self.open.push(id))?,
            EventKind::InlineTableOpen => self.value(Kind::Inline, span).map(|id| self.open.push(id))?,
            EventKind::ArrayClose | EventKind::InlineTableClose => {
                if let Some(id) = self.open.pop() {
                    self.node(id).span[1] = span.end() as u32;
                }
            }
            EventKind::KeySep
            | EventKind::KeyValSep
            | EventKind::ValueSep
            | EventKind::Whitespace
            | EventKind::Comment
            | EventKind::Newline
            | EventKind::Error => {}
        }
        Ok(())
    }

    fn node(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    fn value(&mut self, kind: Kind, span: Span) -> Outcome<Id> {
        let container = self.open.last().copied().unwrap_or(self.table);
        match self.node(container).kind {
            Kind::Array => Ok(self.append(container, Node::new(kind, None, span))),
            _ => self.define(container, kind, span),
        }
    }

    /// Puts a value or a header's table at the end of `path`.
    fn define(&mut self, mut table: Id, kind: Kind, span: Span) -> Outcome<Id> {
        let mut path = std::mem::take(&mut self.path);
        let Some((last, way)) = path.split_last() else { return Ok(table) };
        let passed = if matches!(kind, Kind::Headed | Kind::Tables) { Kind::Implied } else { Kind::Dotted };
        for key in way {
            (table, _) = self.member(table, key, passed, key.span())?;
            let node = self.node(table);
            match (node.kind, passed) {
                (Kind::Implied | Kind::Dotted, Kind::Dotted) => node.kind = Kind::Dotted,
                (Kind::Implied | Kind::Dotted | Kind::Headed, Kind::Implied) => {}
                (Kind::Tables, Kind::Implied) => table = node.last,
                _ => return Err(self.repeated(key)),
            }
        }
        let (id, is_new) = self.member(table, last, kind, span)?;
        let node = self.node(id);
        match (node.kind, kind) {
            _ if is_new => {}
            (Kind::Tables, Kind::Tables) => {}
            (Kind::Implied, Kind::Headed) => (node.kind, node.span) = (kind, offsets(span)),
            _ => return Err(self.repeated(last)),
        }
        path.clear();
        self.path = path;
        Ok(id)
    }

    /// The member with this key, and whether it had to be made.
    fn member(&mut self, table: Id, key: &Event, kind: Kind, span: Span) -> Outcome<(Id, bool)> {
        let unused = self.names.len() as u32;
        let name = *self.names.entry(self.text.key(key.span(), key.encoding())?).or_insert(unused);
        match self.members.entry((table, name)) {
            Entry::Occupied(known) => return Ok((*known.get(), false)),
            Entry::Vacant(place) => place.insert(self.nodes.len() as Id),
        };
        Ok((self.append(table, Node::new(kind, Some(key), span)), true))
    }

    fn append(&mut self, container: Id, node: Node) -> Id {
        let id = self.nodes.len() as Id;
        self.nodes.push(node);
        match std::mem::replace(&mut self.node(container).last, id) {
            0 => self.node(container).first = id,
            before => self.node(before).next = id,
        }
        id
    }

    fn repeated(&self, key: &Event) -> Box<DataError> {
        error::repeated_key(self.text.raw(key.span(), None).as_str(), self.text.shifted(key.span()).start)
    }
}
