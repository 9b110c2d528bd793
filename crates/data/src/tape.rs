//! The token array, and how the readers add to it.
//!
//! A document is its values in source order, a map's keys among them. A scalar takes one 8-byte token
//! that points into the source. A list or map takes two, and its members follow. Only text that differs
//! from its spelling is copied.

use std::hash::BuildHasher;
use std::ops::Range;

use crate::error::{Outcome, repeated_key};

/// Reusable buffers that hold one document at a time. Once they are large enough, reading JSON allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    pub(crate) tokens: Vec<Token>,
    pub(crate) stored: Vec<Stored>,
    pub(crate) stored_text: String,
    /// Scratch: a hash table of one wide map's key tokens.
    key_slots: Vec<u32>,
}

/// A tag and a source offset, and then a word whose meaning the tag gives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    head: u32,
    pub tail: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    // The tail is the offset at which the value's source ends.
    Null,
    False,
    True,
    /// At most 18 characters: digits, after an optional minus.
    Integer,
    /// Any other number in JSON's syntax.
    Number,
    /// A JSON string with no escapes.
    Text,
    // The tail is an index into `Tape::stored`.
    /// A JSON string with escapes.
    EscapedText,
    /// A string in another format's syntax.
    ForeignText,
    /// A number in another format's syntax, stored as JSON.
    ForeignNumber,
    // The tail is the number of tokens, members included. The next token holds the source's end and the length.
    List,
    Map,
}

#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub source_end: u32,
    text: Range<u32>,
}

const TAG_BITS: u32 = 4;
/// The tokens that a list or map takes before its members.
pub(crate) const HEADER: usize = 2;
/// Up to this many keys, comparing each pair beats hashing.
const FEW_KEYS: usize = 12;

impl Token {
    /// Offsets fit, as a document has at most 2^28 bytes.
    #[inline(always)]
    fn new(tag: Tag, start: usize, tail: usize) -> Token {
        Token { head: (start as u32) << TAG_BITS | tag as u32, tail: tail as u32 }
    }

    #[inline(always)]
    pub fn tag(self) -> Tag {
        match self.head & ((1 << TAG_BITS) - 1) {
            0 => Tag::Null,
            1 => Tag::False,
            2 => Tag::True,
            3 => Tag::Integer,
            4 => Tag::Number,
            5 => Tag::Text,
            6 => Tag::EscapedText,
            7 => Tag::ForeignText,
            8 => Tag::ForeignNumber,
            9 => Tag::List,
            _ => Tag::Map,
        }
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        (self.head >> TAG_BITS) as usize
    }

    /// How many tokens the value takes.
    #[inline(always)]
    pub fn width(self) -> u32 {
        if matches!(self.tag(), Tag::List | Tag::Map) { self.tail } else { 1 }
    }

    /// For the second token of a list or map: where its source ends.
    pub fn container_end(self) -> usize {
        self.head as usize
    }
}

impl Tape {
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.tokens.clear();
        self.stored.clear();
        self.stored_text.clear();
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, tag: Tag, span: Range<usize>) {
        self.tokens.push(Token::new(tag, span.start, span.end));
    }

    pub(crate) fn push_foreign(&mut self, tag: Tag, span: Range<usize>, text: &str) {
        let from = self.stored_text.len();
        self.stored_text.push_str(text);
        self.push_stored(tag, span, from);
    }

    /// Adds a value whose text is what `stored_text` has gained since it had length `from`.
    pub(crate) fn push_stored(&mut self, tag: Tag, span: Range<usize>, from: usize) {
        self.tokens.push(Token::new(tag, span.start, self.stored.len()));
        self.stored
            .push(Stored { source_end: span.end as u32, text: from as u32..self.stored_text.len() as u32 });
    }

    /// Starts a list or map, and returns the index that `close` takes.
    #[inline(always)]
    pub(crate) fn open(&mut self, tag: Tag, start: usize) -> usize {
        let index = self.tokens.len();
        self.tokens.extend_from_slice(&[Token::new(tag, start, 0); HEADER]);
        index
    }

    #[inline(always)]
    pub(crate) fn close(&mut self, index: usize, end: usize, length: usize) {
        let container = &mut self.tokens[index..];
        container[1] = Token { head: end as u32, tail: length as u32 };
        container[0].tail = container.len() as u32;
    }

    /// What a string token stands for.
    #[inline(always)]
    pub(crate) fn text<'a>(&'a self, source: &'a str, token: Token) -> &'a str {
        match token.tag() {
            Tag::Text => &source[token.start() + 1..(token.tail as usize).wrapping_sub(1)],
            _ => self.stored_text(token),
        }
    }

    /// The same as `text`, without the search for character boundaries. `None` for any other token.
    #[inline(always)]
    pub(crate) fn bytes<'a>(&'a self, source: &'a str, token: Token) -> Option<&'a [u8]> {
        match token.tag() {
            Tag::Text => source.as_bytes().get(token.start() + 1..(token.tail as usize).wrapping_sub(1)),
            Tag::EscapedText | Tag::ForeignText => Some(self.stored_text(token).as_bytes()),
            _ => None,
        }
    }

    #[inline(never)]
    pub(crate) fn stored_text(&self, token: Token) -> &str {
        let text = &self.stored[token.tail as usize].text;
        &self.stored_text[text.start as usize..text.end as usize]
    }

    /// Refuses the closed map at `index` if it holds a key twice.
    #[inline(never)]
    pub(crate) fn check_keys(&mut self, source: &str, index: usize) -> Outcome<()> {
        let length = self.tokens[index + 1].tail as usize;
        let mut slots = std::mem::take(&mut self.key_slots);
        let name = |key: usize| self.bytes(source, self.tokens[key]).unwrap_or_default();
        let mut keys = (0..length).scan(index + HEADER, |next, _| {
            let key = *next;
            *next += 1 + self.tokens[key + 1].width() as usize;
            Some(key)
        });
        let repeated = if length <= FEW_KEYS {
            let mut seen: [&[u8]; FEW_KEYS] = [&[]; FEW_KEYS];
            let repeats = |&(count, key): &(usize, usize)| {
                seen[count] = name(key);
                seen[..count].contains(&seen[count])
            };
            keys.enumerate().find(repeats).map(|(_, key)| key)
        } else {
            // Sized for this map alone: clearing a table kept from a wider one would cost its whole width.
            let mask = (2 * length).next_power_of_two() - 1;
            slots.clear();
            slots.resize(mask + 1, 0);
            let hasher = foldhash::fast::RandomState::default();
            keys.find(|&key| {
                let mut slot = hasher.hash_one(name(key)) as usize & mask;
                while slots[slot] != 0 && name(slots[slot] as usize) != name(key) {
                    slot = (slot + 1) & mask;
                }
                std::mem::replace(&mut slots[slot], key as u32) != 0
            })
        };
        let outcome = repeated.map_or(Ok(()), |key| {
            Err(repeated_key(self.text(source, self.tokens[key]), self.tokens[key].start()))
        });
        self.key_slots = slots;
        outcome
    }
}
