//! A cursor over a document that has been read.

use std::fmt;
use std::ops::Range;

use crate::tape::{HEADER, Tag, Tape, Token};
use crate::{Decimal, Plain, write_json_string};

/// One value in a document. Equality and hashing go by value: `1.0` is `1`, and key order does not count.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    tape: &'a Tape,
    source: &'a str,
    index: u32,
    token: Token,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Null,
    Bool,
    Number,
    Text,
    List,
    Map,
}

/// A scalar's value, or a container's kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Datum<'a> {
    Null,
    Bool(bool),
    Number(Decimal),
    Text(&'a str),
    List,
    Map,
}

impl<'a> Item<'a> {
    #[inline]
    pub(crate) fn root(tape: &'a Tape, source: &'a str) -> Item<'a> {
        Item { tape, source, index: 0, token: tape.tokens[0] }
    }

    /// Identifies this value within its document. The root is 0, and ids rise in document order, with gaps.
    #[inline]
    pub fn id(&self) -> u32 {
        self.index
    }

    /// The value of the same document that gave `id`.
    #[inline]
    pub fn at(&self, id: u32) -> Item<'a> {
        Item { index: id, token: self.tape.tokens[id as usize], ..*self }
    }

    /// A bound on the whole document's ids, in proportion to its number of values and keys.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.tape.tokens.len()
    }

    /// How many of those ids are inside this value.
    #[inline]
    pub fn inner_count(&self) -> usize {
        (self.token.width() as usize).saturating_sub(1)
    }

    /// The whole document's text, which `span` indexes.
    #[inline]
    pub fn source(&self) -> &'a str {
        self.source
    }

    #[inline]
    pub fn span(&self) -> Range<usize> {
        let token = self.token;
        let end = match token.tag() {
            Tag::Null | Tag::False | Tag::True | Tag::Integer | Tag::Number | Tag::Text => {
                token.tail as usize
            }
            Tag::EscapedText | Tag::ForeignText | Tag::ForeignNumber => {
                self.tape.stored[token.tail as usize].source_end as usize
            }
            Tag::List | Tag::Map => self.at(self.index + 1).token.container_end(),
        };
        token.start()..end
    }

    /// The value as it is written in the source.
    #[inline]
    pub fn raw(&self) -> &'a str {
        self.source.get(self.span()).unwrap_or_default()
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        match self.token.tag() {
            Tag::Null => Kind::Null,
            Tag::False | Tag::True => Kind::Bool,
            Tag::Integer | Tag::Number | Tag::ForeignNumber => Kind::Number,
            Tag::Text | Tag::EscapedText | Tag::ForeignText => Kind::Text,
            Tag::List => Kind::List,
            Tag::Map => Kind::Map,
        }
    }

    #[inline]
    pub fn datum(&self) -> Datum<'a> {
        let token = self.token;
        match self.kind() {
            Kind::Null => Datum::Null,
            Kind::Bool => Datum::Bool(token.tag() == Tag::True),
            Kind::Number => self.as_number().map_or(Datum::Null, Datum::Number),
            Kind::Text => Datum::Text(self.tape.text(self.source, token)),
            Kind::List => Datum::List,
            Kind::Map => Datum::Map,
        }
    }

    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.token.tag() == Tag::True)
    }

    #[inline]
    pub fn as_str(&self) -> Option<&'a str> {
        let token = self.token;
        matches!(token.tag(), Tag::Text | Tag::EscapedText | Tag::ForeignText)
            .then(|| self.tape.text(self.source, token))
    }

    /// A string's UTF-8, which is quicker to come by than `as_str`.
    #[inline(always)]
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        self.tape.bytes(self.source, self.token)
    }

    /// The [`Plain::word`] of a JSON string with no escapes.
    #[inline(always)]
    pub fn as_word(&self) -> Option<u128> {
        let inside = self.token.start() + 1..(self.token.tail as usize).wrapping_sub(1);
        if self.token.tag() == Tag::Text { Plain(self.source).word(inside) } else { None }
    }

    /// A number that is written as up to 18 digits, which is quicker to come by than `as_i64`.
    #[inline]
    pub fn as_plain_integer(&self) -> Option<i64> {
        (self.token.tag() == Tag::Integer).then(|| self.short_integer(self.token))
    }

    #[inline]
    pub fn as_number(&self) -> Option<Decimal> {
        let token = self.token;
        match token.tag() {
            Tag::Integer => Some(self.short_integer(token).into()),
            Tag::Number => Decimal::parse(self.raw()),
            Tag::ForeignNumber => Decimal::parse(self.tape.stored_text(token)),
            _ => None,
        }
    }

    /// The value if it is a whole number that fits, however it is spelt.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        let token = self.token;
        match token.tag() {
            Tag::Integer => Some(self.short_integer(token)),
            _ => self.as_number()?.to_i64(),
        }
    }

    /// The number of members of a list or map, and 0 for a scalar.
    #[inline]
    pub fn len(&self) -> usize {
        match self.token.tag() {
            Tag::List | Tag::Map => self.at(self.index + 1).token.tail as usize,
            _ => 0,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A list's members. Anything else has none.
    #[inline]
    pub fn items(&self) -> Items<'a> {
        Items(self.members(Tag::List))
    }

    /// A map's keys and values, in source order. Anything else has none.
    #[inline]
    pub fn entries(&self) -> Entries<'a> {
        Entries(self.members(Tag::Map))
    }

    /// Like `entries`, with each key as an item.
    #[inline(always)]
    pub fn pairs(&self) -> impl Iterator<Item = (Item<'a>, Item<'a>)> + use<'a> {
        let mut members = self.members(Tag::Map);
        std::iter::from_fn(move || members.pair())
    }

    /// The numbers in the value at any depth, in source order.
    #[inline]
    pub fn numbers(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        let (whole, mut next, end) = (*self, self.index, self.index + self.token.width());
        std::iter::from_fn(move || {
            while next < end {
                let item = whole.at(next);
                next += if matches!(item.token.tag(), Tag::List | Tag::Map) { HEADER as u32 } else { 1 };
                if item.kind() == Kind::Number {
                    return Some(item);
                }
            }
            None
        })
    }

    /// For a value that `entries` or `get` gave: its key, as a string with a span of its own.
    #[inline]
    pub fn key(&self) -> Item<'a> {
        self.at(self.index.saturating_sub(1))
    }

    /// A map's value for `key`, found by a linear search.
    #[inline(always)]
    pub fn get(&self, key: &str) -> Option<Item<'a>> {
        let (Members { mut tokens, next: mut index, .. }, key) = (self.members(Tag::Map), key.as_bytes());
        while let [name, token, ..] = *tokens {
            // Most keys differ in the length of their source, which the token has.
            let may_match =
                name.tag() != Tag::Text || (name.tail as usize).wrapping_sub(name.start() + 2) == key.len();
            if may_match && self.tape.bytes(self.source, name) == Some(key) {
                return Some(Item { index: index.wrapping_add(1), token, ..*self });
            }
            let width = token.width().wrapping_add(1);
            (tokens, index) = (tokens.get(width as usize..)?, index.wrapping_add(width));
        }
        None
    }

    /// Appends the value as compact JSON. Strings and numbers that were read as JSON keep their spelling.
    pub fn write_json(&self, out: &mut String) {
        let token = self.token;
        match token.tag() {
            Tag::Null => out.push_str("null"),
            Tag::False => out.push_str("false"),
            Tag::True => out.push_str("true"),
            Tag::Integer | Tag::Number | Tag::Text | Tag::EscapedText => out.push_str(self.raw()),
            Tag::ForeignText => write_json_string(out, self.tape.stored_text(token)),
            Tag::ForeignNumber => out.push_str(self.tape.stored_text(token)),
            Tag::List => {
                out.push('[');
                for (position, item) in self.items().enumerate() {
                    out.push_str(if position == 0 { "" } else { "," });
                    item.write_json(out);
                }
                out.push(']');
            }
            Tag::Map => {
                out.push('{');
                for (position, (_, value)) in self.entries().enumerate() {
                    out.push_str(if position == 0 { "" } else { "," });
                    value.key().write_json(out);
                    out.push(':');
                    value.write_json(out);
                }
                out.push('}');
            }
        }
    }

    /// What `write_json` appends.
    pub fn to_json(&self) -> String {
        let mut json = String::new();
        self.write_json(&mut json);
        json
    }

    #[inline]
    fn short_integer(&self, token: Token) -> i64 {
        let value = |digits: &[u8]| {
            digits.iter().fold(0i64, |sum, digit| sum.wrapping_mul(10).wrapping_add((digit & 15).into()))
        };
        match &self.source.as_bytes()[token.start()..token.tail as usize] {
            [b'-', digits @ ..] => value(digits).wrapping_neg(),
            digits => value(digits),
        }
    }

    #[inline(always)]
    fn members(&self, container: Tag) -> Members<'a> {
        let start = self.index as usize;
        let (remaining, tokens) = match self.tape.tokens.get(start..start + self.token.tail as usize) {
            Some([_, header, members @ ..]) if self.token.tag() == container => (header.tail, members),
            _ => (0, &[][..]),
        };
        Members { container: *self, tokens, next: self.index.wrapping_add(HEADER as u32), remaining }
    }
}

impl fmt::Debug for Item<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.to_json())
    }
}

#[derive(Clone)]
struct Members<'a> {
    container: Item<'a>,
    /// Those of the members that are still to come, and the index of the first.
    tokens: &'a [Token],
    next: u32,
    remaining: u32,
}

impl<'a> Members<'a> {
    #[inline(always)]
    fn value(&mut self) -> Option<Item<'a>> {
        let (index, token) = (self.next, *self.tokens.first()?);
        self.tokens = self.tokens.get(token.width() as usize..)?;
        self.next = index.wrapping_add(token.width());
        self.remaining = self.remaining.wrapping_sub(1);
        Some(Item { index, token, ..self.container })
    }

    #[inline(always)]
    fn pair(&mut self) -> Option<(Item<'a>, Item<'a>)> {
        let key = Item { index: self.next, token: *self.tokens.split_off_first()?, ..self.container };
        self.next = self.next.wrapping_add(1);
        Some((key, self.value()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining as usize, Some(self.remaining as usize))
    }
}

/// See [`Item::items`].
#[derive(Clone)]
pub struct Items<'a>(Members<'a>);

impl<'a> Iterator for Items<'a> {
    type Item = Item<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Item<'a>> {
        self.0.value()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Items<'_> {}

/// See [`Item::entries`].
#[derive(Clone)]
pub struct Entries<'a>(Members<'a>);

impl<'a> Iterator for Entries<'a> {
    type Item = (&'a str, Item<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<(&'a str, Item<'a>)> {
        let (key, value) = self.0.pair()?;
        Some((key.tape.text(key.source, key.token), value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Entries<'_> {}
