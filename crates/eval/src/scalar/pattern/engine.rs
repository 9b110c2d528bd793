//! The general matcher: a lazily built DFA, and a PikeVM for the positions of groups.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, pikevm::PikeVM};
use regex_automata::util::pool::Pool;
use regex_automata::{Anchored, Input};
use regex_syntax::hir::{self, Class, ClassBytes, ClassBytesRange, ClassUnicode, Hir};

use super::parse::Node;
use super::table::Table;

/// 1 MiB, at 24 bytes a state.
const MAX_STATES: u64 = (1 << 20) / 24;
/// A substitution can name no later group, and each one that is tracked costs memory in every state.
const TRACKED_GROUPS: u32 = 9;
/// After this many searches, a table is worth what it costs to make.
const OFTEN: u32 = 200;

pub struct Engine {
    dfa: DFA,
    /// For a pattern that is tied only to the end. From the start, `a.{30}b$` has a state for every choice of `a`s.
    backward: Option<DFA>,
    caches: Pool<Option<Cache>>,
    searches: AtomicU32,
    table: OnceLock<Option<Table>>,
}

/// Whether the compiled pattern is within the size limit.
pub fn fits(source: &str, node: &Node) -> bool {
    // Only counts and Unicode properties take many states for a few bytes.
    (source.len() < 500 && !source.contains('{')) || states(node) <= MAX_STATES
}

fn states(node: &Node) -> u64 {
    match node {
        Node::Char(c) => c.len_utf8() as u64,
        Node::Look(_) => 1,
        Node::Ahead { .. } => u64::MAX,
        Node::Class(class) if class.is_ascii() => 1,
        Node::Class(class) if has_all_beyond_ascii(class) => 11,
        Node::Class(class) => 8 + class.ranges().len() as u64 / 2,
        Node::Repeat { node, min, max, .. } => {
            states(node).saturating_add(1).saturating_mul(max.unwrap_or(*min).max(1).into())
        }
        Node::Capture(_, node) => states(node).saturating_add(2),
        Node::Sequence(nodes) | Node::Either(nodes) => nodes.iter().map(states).fold(1, u64::saturating_add),
    }
}

// Building fails only on a limit, and none is set. Searching fails only on a quit byte or when told to
// give up, and neither is set. Answering "no match" instead would admit a value under `nof(0, ...)`.
#[expect(clippy::expect_used)]
impl Engine {
    pub fn new(node: &Node) -> Box<Engine> {
        let hir = lower(node);
        let build = |config| {
            let nfa = thompson::Compiler::new().configure(config).build_from_hir(&hir);
            let config = DFA::config().skip_cache_capacity_check(true);
            let dfa =
                DFA::builder().configure(config).build_from_nfa(nfa.expect("a pattern that fits compiles"));
            dfa.expect("word boundaries are ASCII")
        };
        let properties = hir.properties();
        let is_tied_to_end = properties.look_set_suffix().contains(hir::Look::End)
            && !properties.look_set_prefix().contains(hir::Look::Start)
            && properties.minimum_len() > Some(0);
        let reversed = thompson::Config::new().reverse(true).which_captures(thompson::WhichCaptures::None);
        Box::new(Engine {
            dfa: build(thompson::Config::new()),
            backward: is_tied_to_end.then(|| build(reversed)),
            caches: Pool::new(|| None),
            searches: 0.into(),
            table: OnceLock::new(),
        })
    }

    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        match self.table.get() {
            Some(Some(table)) => table.is_match(text),
            _ => self.search(text),
        }
    }

    #[inline(never)]
    fn search(&self, text: &str) -> bool {
        let mut cache = self.caches.get();
        if let Some(dfa) = &self.backward {
            let input = Input::new(text).anchored(Anchored::Yes).earliest(true);
            let found = dfa.try_search_rev(cache.get_or_insert_with(|| dfa.create_cache()), &input);
            return found.expect("the search never gives up").is_some();
        }
        // Stopping early could settle on an empty match inside a character and so skip a real one.
        let may_stop_early = !self.dfa.get_nfa().has_empty();
        if may_stop_early && self.table.get().is_none() && self.searches.fetch_add(1, Relaxed) == OFTEN {
            self.table.get_or_init(|| Table::of(&self.dfa));
        }
        let cache = cache.get_or_insert_with(|| self.dfa.create_cache());
        let input = Input::new(text).earliest(may_stop_early);
        self.dfa.try_search_fwd(cache, &input).expect("the search never gives up").is_some()
    }

    pub fn each_match(&self, text: &str, mut visit: impl FnMut(&[Option<Range<usize>>]) -> bool) {
        let machine = PikeVM::new_from_nfa(self.dfa.get_nfa().clone()).expect("word boundaries are ASCII");
        machine
            .captures_iter(&mut machine.create_cache(), text)
            .all(|found| visit(&found.iter().map(|span| span.map(|span| span.range())).collect::<Vec<_>>()));
    }
}

pub fn lower(node: &Node) -> Hir {
    match node {
        Node::Char(c) => Hir::literal(c.encode_utf8(&mut [0; 4]).as_bytes()),
        Node::Class(class) if has_all_beyond_ascii(class) => wide_class(class),
        Node::Class(class) => Hir::class(Class::Unicode(class.clone())),
        Node::Look(look) => Hir::look(*look),
        // No pattern with one fits.
        Node::Ahead { .. } => Hir::fail(),
        &Node::Repeat { ref node, min, max, greedy } => {
            Hir::repetition(hir::Repetition { min, max, greedy, sub: Box::new(lower(node)) })
        }
        Node::Capture(index, node) if *index > TRACKED_GROUPS => lower(node),
        Node::Capture(index, node) => {
            Hir::capture(hir::Capture { index: *index, name: None, sub: Box::new(lower(node)) })
        }
        Node::Sequence(nodes) => Hir::concat(nodes.iter().map(lower).collect()),
        Node::Either(nodes) => Hir::alternation(nodes.iter().map(lower).collect()),
    }
}

fn has_all_beyond_ascii(class: &ClassUnicode) -> bool {
    class.ranges().last().is_some_and(|last| last.start() <= '\u{80}' && last.end() == char::MAX)
}

/// A class such as `.` or `[^/]`, as bytes. Text is valid UTF-8, so a lead byte is enough to go by, and
/// that spares the compiler its UTF-8 tables, which take longer to set up than all the rest.
fn wide_class(class: &ClassUnicode) -> Hir {
    let bytes = |low, high| Hir::class(Class::Bytes(ClassBytes::new([ClassBytesRange::new(low, high)])));
    let sequence = |low, high, more| {
        Hir::concat([bytes(low, high)].into_iter().chain(vec![bytes(0x80, 0xbf); more]).collect())
    };
    let ascii = class.iter().filter(|range| range.start().is_ascii());
    let ascii = ascii.map(|range| ClassBytesRange::new(range.start() as u8, range.end().min('\x7f') as u8));
    let ascii = Hir::class(Class::Bytes(ClassBytes::new(ascii)));
    Hir::alternation(vec![ascii, sequence(0xc0, 0xdf, 1), sequence(0xe0, 0xef, 2), sequence(0xf0, 0xf7, 3)])
}
