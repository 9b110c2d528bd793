//! What the user said, kept so that asking for a phrase costs no more as it grows.
//!
//! Each word starts a run of up to 256 characters, and the runs form a trie whose nodes are records, each under
//! the pieces that lead to it. A run is followed only until it is alone, and there a leaf points into the text.
//! After "pay Bob now" and "pay Eve", `pay` and `pay␣` are forks, `pay␣bob` is a leaf for `pay␣bob␣now`, and so
//! on. Every start of a run was said.

use std::io;

use serde::{Deserialize, Serialize};

use super::draft::{Draft, PAGES, WORDS};
use super::words::{self, END, LONGEST_PHRASE, Piece};
use crate::store::{Region, damaged};

/// Of one conversation. What is said beyond this is missed.
const MOST_BYTES: usize = 4 << 20;
/// The pieces that start runs in one page. It also holds the ends of those runs.
const PAGE: usize = 512;

#[derive(Default, Serialize, Deserialize)]
struct Heard {
    bytes: usize,
    pages: u32,
    has_missed: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Node {
    Fork,
    Leaf { page: u32, start: usize, end: usize },
}

struct Index<'i, 's> {
    draft: &'i mut Draft<'s>,
    nodes: Region,
    pages: Region,
    /// The last that was read.
    page: Option<(u32, String)>,
}

pub fn hear(draft: &mut Draft<'_>, text: &str) -> io::Result<()> {
    let (mut index, _) = Index::open(draft)?;
    let mut heard = index.heard()?;
    if heard.bytes + text.len() > MOST_BYTES {
        heard.has_missed = true;
    } else {
        heard.bytes += text.len();
        let text = text.replace(END, " ");
        let pieces = words::split(&text);
        for number in pieces.iter().filter_map(|piece| words::plain_number(piece.text)) {
            index.add_page(&[Piece { text: &number, is_word: true }], &mut heard)?;
        }
        (0..pieces.len()).step_by(PAGE).try_for_each(|first| index.add_page(&pieces[first..], &mut heard))?;
    }
    index.draft.put(index.pages.at(&[]), &heard).map(drop)
}

pub fn was_said(draft: &mut Draft<'_>, phrase: &str) -> io::Result<Option<bool>> {
    let is_short = phrase.chars().nth(LONGEST_PHRASE).is_none() && !phrase.contains(END);
    let pieces = if is_short && phrase.trim() == phrase { words::split(phrase) } else { Vec::new() };
    if !pieces.iter().any(|piece| piece.is_word) {
        return Ok(Some(false));
    }
    let mut run = String::with_capacity(2 * phrase.len());
    pieces.iter().for_each(|piece| piece.write(&mut run));
    let (mut index, is_lost) = Index::open(draft)?;
    if index.has(run.as_bytes())? {
        return Ok(Some(true));
    }
    Ok(if is_lost || index.heard()?.has_missed { None } else { Some(false) })
}

impl<'i, 's> Index<'i, 's> {
    /// With whether the conversation was once dropped.
    fn open(draft: &'i mut Draft<'s>) -> io::Result<(Index<'i, 's>, bool)> {
        let (nodes, lost_at) = draft.of_conversation(WORDS)?;
        Ok((Index { draft, nodes, pages: Region { name: PAGES, ..nodes }, page: None }, lost_at.is_some()))
    }

    fn heard(&mut self) -> io::Result<Heard> {
        Ok(self.draft.get(&self.pages.at(&[]))?.unwrap_or_default())
    }

    fn has(&mut self, run: &[u8]) -> io::Result<bool> {
        for end in ends(run) {
            match self.draft.get(&self.nodes.at(&run[..end]))? {
                None => return Ok(false),
                Some(Node::Fork) => {}
                Some(_) if end == run.len() => {}
                Some(leaf) => return Ok(self.run_of(leaf)?.starts_with(run)),
            }
        }
        Ok(true)
    }

    /// Adds the runs that start in the first of these pieces.
    fn add_page(&mut self, pieces: &[Piece<'_>], heard: &mut Heard) -> io::Result<()> {
        // Where each piece starts, in bytes of the page and in characters of the text.
        let (mut text, mut starts, mut length) = (String::new(), vec![(0, 0)], 0);
        for piece in pieces.iter().take(PAGE + LONGEST_PHRASE) {
            let characters = piece.text.chars().take(LONGEST_PHRASE + 1).count();
            if characters <= LONGEST_PHRASE {
                piece.write(&mut text);
            }
            length += characters;
            starts.push((text.len(), length));
        }
        let (page, mut is_used) = (heard.pages, false);
        self.draft.put(self.pages.at(&page.to_be_bytes()), &text)?;
        for (piece, (start, from)) in pieces.iter().zip(&starts).take(PAGE) {
            let (end, _) = starts[starts.partition_point(|(_, to)| *to <= from + LONGEST_PHRASE) - 1];
            if !piece.text.starts_with(char::is_whitespace) {
                is_used |=
                    self.add(&text.as_bytes()[*start..end], Node::Leaf { page, start: *start, end })?;
            }
        }
        if is_used {
            heard.pages += 1;
        } else {
            self.draft.delete(self.pages.at(&page.to_be_bytes()));
        }
        Ok(())
    }

    /// The answer says whether the run is new.
    fn add(&mut self, run: &[u8], leaf: Node) -> io::Result<bool> {
        for end in ends(run) {
            let address = self.nodes.at(&run[..end]);
            let other = match self.draft.get(&address)? {
                Some(Node::Fork) => continue,
                Some(other) => other,
                None => return self.draft.put(address, &leaf).map(|_| true),
            };
            let others_run = self.run_of(other)?.to_vec();
            if others_run.starts_with(run) {
                break;
            }
            match ends(&others_run).find(|further| *further > end) {
                Some(further) if !run.starts_with(&others_run) => {
                    self.draft.put(self.nodes.at(&others_run[..further]), &other)?;
                    self.draft.put(address, &Node::Fork)?;
                }
                _ => return self.draft.put(address, &leaf).map(|_| true),
            }
        }
        Ok(false)
    }

    fn run_of(&mut self, leaf: Node) -> io::Result<&[u8]> {
        let Node::Leaf { page, start, end } = leaf else { return Err(damaged()) };
        if self.page.as_ref().is_none_or(|(number, _)| *number != page) {
            self.page = self.draft.get(&self.pages.at(&page.to_be_bytes()))?.map(|text| (page, text));
        }
        self.page.as_ref().and_then(|(_, text)| text.as_bytes().get(start..end)).ok_or_else(damaged)
    }
}

/// Where each piece of a run ends.
fn ends(run: &[u8]) -> impl Iterator<Item = usize> {
    run.iter().zip(1..).filter(|(byte, _)| char::from(**byte) == END).map(|(_, end)| end)
}
