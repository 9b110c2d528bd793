//! Regular expressions in ECMAScript's syntax, matched in linear time.

mod automaton;
mod case;
mod engine;
mod explore;
mod lookahead;
mod parse;
mod print;
mod runs;
mod table;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use engine::Engine;
pub use explore::{TextQuery, TextSearch};
use parse::Node;
use runs::Runs;

/// A valid pattern. Most real ones are plain enough to need no engine; the rest compile on first use.
#[derive(Clone)]
pub struct Pattern(Arc<Shared>);

struct Shared {
    source: Box<str>,
    groups: usize,
    matcher: Matcher,
}

enum Matcher {
    Literal(String),
    Runs(Runs),
    Engine(Node, OnceLock<Box<Engine>>),
}

impl Pattern {
    /// The error is a sentence that names the cause.
    pub fn new(source: &str) -> Result<Pattern, String> {
        let (node, groups) = parse::parse(source)?;
        let matcher = if let Some(literal) = node.literal() {
            Matcher::Literal(literal)
        } else if let Some(runs) = Runs::new(&node) {
            Matcher::Runs(runs)
        } else if engine::fits(source, &node) {
            Matcher::Engine(node, OnceLock::new())
        } else {
            return Err("the pattern would compile to more than the limit of 1 MiB; use length() in place of large counts".into());
        };
        Ok(Pattern(Arc::new(Shared { source: source.into(), groups, matcher })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    /// A pattern that matches the same texts in ECMAScript, Python and Rust: with no flag, name or Unicode
    /// property, and every class spelt out.
    pub fn spelt_out(&self) -> Option<String> {
        Some(print::Printer::default().text(&parse::parse(self.source()).ok()?.0))
    }

    /// The number of capturing groups.
    pub fn group_count(&self) -> usize {
        self.0.groups
    }

    /// Whether the pattern matches somewhere in the text.
    #[inline]
    pub fn is_match(&self, text: &str) -> bool {
        match &self.0.matcher {
            Matcher::Literal(literal) => contains(text, literal),
            Matcher::Runs(runs) => runs.match_end(text).is_some(),
            Matcher::Engine(node, engine) => engine.get_or_init(|| Engine::new(node)).is_match(text),
        }
    }

    /// Visits each match from the left until `visit` says false, with the bytes of the whole match and
    /// then of each of the first nine groups. An empty match never directly follows another match.
    pub(crate) fn each_match(&self, text: &str, mut visit: impl FnMut(&[Option<Range<usize>>]) -> bool) {
        match &self.0.matcher {
            Matcher::Literal(literal) => {
                _ = text.match_indices(literal).all(|(at, _)| visit(&[Some(at..at + literal.len())]))
            }
            Matcher::Runs(runs) => _ = runs.match_end(text).map(|end| visit(&[Some(0..end)])),
            Matcher::Engine(node, engine) => engine.get_or_init(|| Engine::new(node)).each_match(text, visit),
        }
    }
}

/// Out of line, as the search is large and would slow every other match.
#[inline(never)]
fn contains(text: &str, literal: &str) -> bool {
    text.contains(literal)
}

impl std::fmt::Debug for Pattern {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_tuple("Pattern").field(&self.source()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_ecmascript() {
        for (source, matching, other) in [
            (r"el", "hello", "le"),
            (r"^[a-z]+$", "abc", "abc\n"),
            (r"\Aa.b\z", "a\rb", "a\nb"),
            (r"^.$", "😀", "ab"),
            (r"^(..)$", "é😀", "😀"),
            (r"^\d\w\s$", "1_\x0b", "١_ "),
            (r"\bcaf\b", "café", "cafe"),
            (r"\B", "ab", "aéa"),
            (r"^[[a&&b]+$", "[a&", "]"),
            (r"^[\w-.]+\-\_\/$", "a-.-_/", ",-_/"),
            (r"^[\s\S][^\S][\b][^]$", "\n \x08\n", "aa\x08a"),
            (r"^\u0041\u{1F600}\uD83D\uDE00\cJ\0\x41$", "A😀😀\n\0A", "A"),
            (r"^[\u0000-\uDBFF]$", "é", "\u{e000}"),
            (r"^(?<year>\d{4})(-\d\d){1,2}?$", "2030-01", "2030"),
            (r"^\p{L}\P{L}\p{Script=Greek}$", "é1α", "é1a"),
            (r"^[\p{L} ]{1,5000}$", "é a", "1"),
            (r"^(?i:drop|[a-c]\d)x$", "DrOpx", "DROPX"),
            (r"^(?i:[^k]\W(?-i:a))$", "\u{212a}ſa", "K a"),
            (r"^(?i:σé[ß])$", "ςÉß", "σéSS"),
            (r"^{.*}]$", "{a}]", "a"),
            (r"^(a+)+$|[]", "aaa", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"),
        ] {
            let pattern = Pattern::new(source).unwrap();
            assert!(pattern.is_match(matching), "{source} misses {matching:?}");
            assert!(!pattern.is_match(other), "{source} matches {other:?}");
        }
    }

    #[test]
    fn malformed_and_costly_patterns_are_refused() {
        let refused = r"(?=a) (?<!a) (a)\1 \k<n> [a (a a) * a** a{2}{3} ^* \b+ \Z \q \xZ1 \x+1 \u12 \u{110000} \c1 \01 a{2,1}
            a{,2} [b-a] [[:alpha:]] (?i)a (?s:.) (?<1>a) \p{Nope} \p \ ((a{999}){999}){999} (){99999999999} (){999999999}";
        for source in refused.split_whitespace().chain([&*"(".repeat(100_000)]) {
            assert!(Pattern::new(source).is_err(), "{source}");
        }
    }

    #[test]
    fn every_matcher_agrees_with_a_plain_engine() {
        let mut random = fastrand::Rng::with_seed(1);
        let atoms = ["a", "b", "-", "é", ".", "[ab]", "[^a]", "[a-é]", "[^é]", "(a|é)", r"(?:\b-)"];
        let counts = ["", "", "", "*", "+", "?", "{2}", "{1,2}", "{0}", "+?"];
        let mut without_engine = 0;
        for _ in 0..1500 {
            let mut source = String::from(random.choice(["^", "^", ""]).unwrap());
            for _ in 0..random.usize(..4) {
                source.extend([random.choice(atoms).unwrap(), random.choice(counts).unwrap()]);
            }
            source.push_str(random.choice(["$", ""]).unwrap());
            let pattern = Pattern::new(&source).unwrap();
            without_engine += usize::from(!matches!(pattern.0.matcher, Matcher::Engine(..)));
            let plain =
                regex_automata::nfa::thompson::pikevm::PikeVM::new(&source.replace(r"\b", r"(?-u:\b)"))
                    .unwrap();
            let mut cache = plain.create_cache();
            // Some are asked often enough to get a table.
            for _ in 0..if random.u8(..10) == 0 { 300 } else { 20 } {
                let text: String = (0..random.usize(..5))
                    .map(|_| random.choice(['a', 'b', '-', 'é', '😀', '\n']).unwrap())
                    .collect();
                let expected: Vec<_> =
                    plain.find_iter(&mut cache, &text).map(|found| found.range()).collect();
                let mut found = Vec::new();
                pattern.each_match(&text, |groups| {
                    found.extend(groups[0].clone());
                    true
                });
                assert_eq!(found, expected, "{source} on {text:?}");
                assert_eq!(pattern.is_match(&text), !expected.is_empty(), "{source} on {text:?}");
            }
        }
        assert!((400..1100).contains(&without_engine), "{without_engine}");
    }
}
