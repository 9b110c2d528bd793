//! Searching for a text that some patterns match and others do not, by running their automata in step.

use std::collections::{BTreeSet, HashSet};

use regex_automata::MatchKind;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::start;

use super::parse::{self, Node};
use super::{Pattern, engine};

const MOST_STEPS: usize = 2_000_000;

/// What is asked of a text.
#[derive(Clone, Debug, Default)]
pub struct TextQuery {
    pub matching: Vec<Pattern>,
    /// The text must miss at least one pattern of each group.
    pub missing: Vec<Vec<Pattern>>,
    /// Bounds on the number of code points.
    pub shortest: usize,
    pub longest: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TextSearch {
    Found(String),
    /// There is no such text.
    Impossible,
    /// The search reached its limit.
    Unknown,
}

struct Automaton {
    dfa: DFA,
    cache: Cache,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Progress {
    Matched,
    At(LazyStateID),
}

/// A text, as its last character and the visit that came before it.
struct Visit {
    states: Vec<Progress>,
    length: usize,
    from: Option<(usize, char)>,
}

impl TextQuery {
    /// A shortest such text, in plain letters where it may be.
    pub fn search(&self) -> TextSearch {
        match self.breadth_first() {
            Some(Some(text)) => TextSearch::Found(text),
            Some(None) => TextSearch::Impossible,
            None => TextSearch::Unknown,
        }
    }

    fn breadth_first(&self) -> Option<Option<String>> {
        let patterns = self.matching.iter().chain(self.missing.iter().flatten());
        let nodes: Vec<Node> =
            patterns.map(|pattern| Some(parse::parse(pattern.source()).ok()?.0)).collect::<Option<_>>()?;
        let alphabet = alphabet(&nodes);
        let mut automata: Vec<Automaton> = nodes.iter().map(Automaton::new).collect::<Option<_>>()?;
        let states = automata.iter_mut().map(Automaton::start).collect::<Option<_>>()?;
        let mut visits = vec![Visit { states, length: 0, from: None }];
        let mut seen = HashSet::new();
        let mut next = 0;
        while let Some(visit) = visits.get(next) {
            let (states, length) = (visit.states.clone(), visit.length);
            if self.longest.is_some_and(|longest| length > longest) {
                break;
            }
            if length >= self.shortest && self.is_met(&mut automata, &states)? {
                return Some(Some(spell(&visits, next)));
            }
            if next * alphabet.len() * automata.len().max(1) > MOST_STEPS {
                return None;
            }
            for &c in &alphabet {
                let stepped =
                    automata.iter_mut().zip(&states).map(|(automaton, state)| automaton.step(*state, c));
                let states: Vec<Progress> = stepped.collect::<Option<_>>()?;
                let mut needed = states.iter().take(self.matching.len());
                let hopeless = needed.any(|state| matches!(state, Progress::At(id) if id.is_dead()));
                if !hopeless && seen.insert((states.clone(), self.shortest.min(length + 1))) {
                    visits.push(Visit { states, length: length + 1, from: Some((next, c)) });
                }
            }
            next += 1;
        }
        Some(None)
    }

    fn is_met(&self, automata: &mut [Automaton], states: &[Progress]) -> Option<bool> {
        let ends = automata.iter_mut().zip(states).map(|(automaton, state)| automaton.accepts(*state));
        let mut matched = ends.collect::<Option<Vec<bool>>>()?.into_iter();
        let mut all_of =
            |count: usize| matched.by_ref().take(count).filter(|&matched| matched).count() == count;
        Some(all_of(self.matching.len()) && !self.missing.iter().any(|group| all_of(group.len())))
    }
}

impl Automaton {
    fn new(node: &Node) -> Option<Automaton> {
        let nfa = thompson::Compiler::new().build_from_hir(&engine::lower(node)).ok()?;
        // Clearing a full cache would renumber the states that the search holds, so it gives up instead.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(32 << 20)
            .minimum_cache_clear_count(Some(0));
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Automaton { cache: dfa.create_cache(), dfa })
    }

    fn start(&mut self) -> Option<Progress> {
        self.dfa.start_state(&mut self.cache, &start::Config::new()).ok().map(Progress::At)
    }

    fn step(&mut self, progress: Progress, c: char) -> Option<Progress> {
        let Progress::At(mut state) = progress else { return Some(progress) };
        for (index, byte) in c.encode_utf8(&mut [0; 4]).bytes().enumerate() {
            state = self.dfa.next_state(&mut self.cache, state, byte).ok()?;
            // A match shows one byte late, and one that ends inside a character is none.
            if index == 0 && state.is_match() {
                return Some(Progress::Matched);
            }
        }
        Some(Progress::At(state))
    }

    fn accepts(&mut self, progress: Progress) -> Option<bool> {
        match progress {
            Progress::Matched => Some(true),
            Progress::At(state) => Some(self.dfa.next_eoi_state(&mut self.cache, state).ok()?.is_match()),
        }
    }
}

fn spell(visits: &[Visit], last: usize) -> String {
    let before = |index: usize| visits.get(index)?.from;
    let backwards: Vec<char> =
        std::iter::successors(before(last), |(index, _)| before(*index)).map(|(_, c)| c).collect();
    backwards.iter().rev().collect()
}

/// One character for each kind that the patterns can tell apart, the plainest first.
fn alphabet(nodes: &[Node]) -> Vec<char> {
    let mut sets = BTreeSet::new();
    nodes.iter().for_each(|node| collect_sets(node, &mut sets));
    let edges =
        sets.iter().flatten().flat_map(|&(low, high)| std::iter::once(low).chain((high..=char::MAX).nth(1)));
    let plain = ('a'..='z').chain('0'..='9').chain('A'..='Z').chain('!'..='~').chain([' ', 'é', '\0']);
    let mut kinds = HashSet::new();
    let holds = |set: &[(char, char)], c| {
        set.get(set.partition_point(|range| range.1 < c)).is_some_and(|range| range.0 <= c)
    };
    plain
        .chain(edges)
        .filter(|&c| kinds.insert(sets.iter().map(|set| holds(set, c)).collect::<Vec<_>>()))
        .collect()
}

fn collect_sets(node: &Node, sets: &mut BTreeSet<Vec<(char, char)>>) {
    let set = match node {
        Node::Char(c) => vec![(*c, *c)],
        Node::Class(class) => class.iter().map(|range| (range.start(), range.end())).collect(),
        Node::Look(_) => parse::WORD.into(),
        Node::Repeat { node, .. } | Node::Capture(_, node) | Node::Ahead { node, .. } => {
            return collect_sets(node, sets);
        }
        Node::Sequence(nodes) | Node::Either(nodes) => {
            return nodes.iter().for_each(|node| collect_sets(node, sets));
        }
    };
    sets.insert(set);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(matching: &str, missing: &str, shortest: usize) -> TextSearch {
        let patterns = |source| vec![Pattern::new(source).unwrap()];
        TextQuery { matching: patterns(matching), missing: vec![patterns(missing)], shortest, longest: None }
            .search()
    }

    #[test]
    fn it_finds_the_shortest_text_or_proves_that_there_is_none() {
        assert_eq!(search("^ab", "^a", 0), TextSearch::Impossible);
        assert_eq!(search("^a", "^ab", 0), TextSearch::Found("a".into()));
        assert_eq!(search("^x+$", "^x{1,3}$", 6), TextSearch::Found("xxxxxx".into()));
        assert_eq!(search(r"^\p{Lu}$", "^[A-Z]$", 0), TextSearch::Found("À".into()));
        assert_eq!(search(r"^.$", r"^[^\r]$", 0), TextSearch::Found("\r".into()));
    }

    #[test]
    fn its_answers_agree_with_the_matcher() {
        let mut random = fastrand::Rng::with_seed(2);
        let pieces = ["a", "b", "é", ".", "[^a]", "a*", "(a|é)+", "b?", "^", "$", r"\b", r"\B"];
        let letters = ["", "a", "b", "é", "-"];
        let texts: Vec<String> =
            (0..625).map(|n| [n, n / 5, n / 25, n / 125].map(|n| letters[n % 5]).concat()).collect();
        for _ in 0..300 {
            let mut source =
                || (0..random.usize(1..4)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
            let (one, other) = (source(), source());
            let (matching, missing) = (Pattern::new(&one).unwrap(), Pattern::new(&other).unwrap());
            let separates = |text: &String| matching.is_match(text) && !missing.is_match(text);
            match search(&one, &other, 0) {
                TextSearch::Found(text) => assert!(separates(&text), "{one} {other} {text:?}"),
                TextSearch::Impossible => {
                    assert_eq!(texts.iter().find(|text| separates(text)), None, "{one} {other}")
                }
                TextSearch::Unknown => panic!("gave up on {one} {other}"),
            }
        }
    }
}
