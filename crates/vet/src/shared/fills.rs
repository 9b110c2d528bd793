//! What the schema adds to the data, and the data with those additions.

use aontu_data::{Item, Kind};

use super::{Place, members};

/// One member that the schema supplies.
#[derive(Clone, Debug, Default)]
pub struct Supplied {
    /// `"key":value`, or a list's item.
    pub json: String,
    /// A line for each value in it that was filled, with the steps from the container.
    pub paths: String,
}

/// A container's fills follow those of its members, which is the order that a walk needs them in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fills {
    entries: Vec<Entry>,
    text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    /// Its id or, where there are no tokens, the offset of its closing brace.
    container: u32,
    /// Offsets in the text: where the JSON starts, where the paths start, and where they end.
    json: usize,
    paths: usize,
    end: usize,
}

impl Fills {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Forgets all but the first `len` fills.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        if let Some(first) = self.entries.get(len) {
            self.text.truncate(first.json);
            self.entries.truncate(len);
        }
    }

    pub fn push(&mut self, container: Item<'_>, supplied: &Supplied) {
        let json = self.text.len();
        self.text.push_str(&supplied.json);
        self.text.push_str(&supplied.paths);
        self.entries.push(Entry {
            container: container.id(),
            json,
            paths: json + supplied.json.len(),
            end: self.text.len(),
        });
    }

    /// Adds a member to the map that closes at this offset.
    #[inline]
    pub fn push_at(&mut self, close: usize, member: &str) {
        let json = self.text.len();
        self.text.push_str(member);
        self.entries.push(Entry {
            container: close as u32,
            json,
            paths: self.text.len(),
            end: self.text.len(),
        });
    }

    /// Forgets what `push_at` has added from this offset on.
    pub fn truncate_at(&mut self, offset: usize) {
        self.truncate(self.entries.partition_point(|entry| (entry.container as usize) < offset));
    }

    /// The text with what `push_at` has added.
    #[inline(always)]
    pub fn spliced(&self, text: &str) -> String {
        let (mut json, mut copied) = (String::with_capacity(text.len() + self.text.len() + self.len()), 0);
        for entry in &self.entries {
            let before = &text[copied..entry.container as usize];
            json.push_str(before);
            if !before.ends_with('{') {
                json.push(',');
            }
            json.push_str(&self.text[entry.json..entry.paths]);
            copied = entry.container as usize;
        }
        json.push_str(&text[copied..]);
        json
    }

    /// Appends `item` with the fills from the `first` on, all of which lie within it.
    pub fn write_completed(&self, first: usize, item: Item<'_>, out: &mut String) {
        self.write(&mut self.entries.get(first..).unwrap_or_default(), item, out);
    }

    pub fn completed(&self, first: usize, item: Item<'_>) -> String {
        let mut json = String::new();
        self.write_completed(first, item, &mut json);
        json
    }

    fn write(&self, pending: &mut &[Entry], item: Item<'_>, out: &mut String) {
        let (open, close) = match item.kind() {
            Kind::Map if !pending.is_empty() => ('{', '}'),
            Kind::List if !pending.is_empty() => ('[', ']'),
            _ => return item.write_json(out),
        };
        out.push(open);
        let start = out.len();
        for (_, member) in members(item) {
            out.push_str(if out.len() > start { "," } else { "" });
            if open == '{' {
                member.key().write_json(out);
                out.push(':');
            }
            self.write(pending, member, out);
        }
        for entry in take_own(pending, item) {
            out.push_str(if out.len() > start { "," } else { "" });
            out.push_str(&self.text[entry.json..entry.paths]);
        }
        out.push(close);
    }

    /// The data paths of all that was filled.
    pub fn paths(&self, root: Item<'_>) -> Vec<String> {
        let mut paths = Vec::new();
        self.collect_paths(&mut self.entries.as_slice(), &Place::root(root), &mut paths);
        paths
    }

    fn collect_paths(&self, pending: &mut &[Entry], place: &Place<'_>, paths: &mut Vec<String>) {
        if pending.is_empty() {
            return;
        }
        for (crumb, member) in members(place.item) {
            self.collect_paths(pending, &place.member(crumb, member), paths);
        }
        for entry in take_own(pending, place.item) {
            paths.extend(self.text[entry.paths..entry.end].lines().map(|steps| place.path() + steps));
        }
    }
}

fn take_own<'e>(pending: &mut &'e [Entry], container: Item<'_>) -> &'e [Entry] {
    let own = pending.iter().take_while(|entry| entry.container == container.id()).count();
    pending.split_off(..own).unwrap_or_default()
}
