//! Between byte offsets and the protocol's positions, which count lines and UTF-16 units from zero.

use std::cell::Cell;
use std::ops::Range;

use serde_json::{Value as Json, json};

pub struct Lines<'t> {
    pub text: &'t str,
    starts: Vec<usize>,
    /// The last offset asked for and its column, so that many places on one long line cost one pass.
    last: Cell<(usize, usize)>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut starts = vec![0];
        starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
        starts.extend(
            text.match_indices('\r').map(|(at, _)| at + 1).filter(|&at| !text[at..].starts_with('\n')),
        );
        starts.sort();
        Self { text, starts, last: Cell::default() }
    }

    /// A position past the end of its line is that end.
    pub fn offset(&self, position: &Json) -> usize {
        let number = |key: &str| position[key].as_u64().map_or(0, |number| number as usize);
        let Some(&start) = self.starts.get(number("line")) else { return self.text.len() };
        let (wanted, mut units) = (number("character"), 0);
        let past = |c: char| {
            units += c.len_utf16();
            units > wanted || c == '\n' || c == '\r'
        };
        self.text[start..].find(past).map_or(self.text.len(), |at| start + at)
    }

    pub fn line_and_character(&self, offset: usize) -> (usize, usize) {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let units = |range: Range<usize>| self.text[range].encode_utf16().count();
        let (start, (last, column)) = (self.starts[line], self.last.get());
        let character = match last {
            _ if (start..=offset).contains(&last) => column + units(last..offset),
            _ if last > offset && self.starts.get(line + 1).is_none_or(|&next| last < next) => {
                column - units(offset..last)
            }
            _ => units(start..offset),
        };
        self.last.set((offset, character));
        (line, character)
    }

    pub fn range(&self, range: Range<usize>) -> Json {
        let [start, end] = [range.start, range.end].map(|offset| self.line_and_character(offset));
        json!({ "start": { "line": start.0, "character": start.1 }, "end": { "line": end.0, "character": end.1 } })
    }
}

/// At most `limit` characters, and a sign that more were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    text.char_indices().nth(limit).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
