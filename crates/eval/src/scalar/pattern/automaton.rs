//! Multiplying out lookaheads that stand at no fixed place.
//!
//! Read from its end, a text has no future: what a lookahead asks about has been seen already. So the set of
//! a pattern's steps from which the rest of the text matches is the state of a deterministic automaton that reads
//! backwards. That is turned round, and written as a pattern again by removing one state at a time.
//! `^\d*(?!0)\w$` comes out as the equal of `^\d*[1-9A-Z_a-z]$`.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use regex_syntax::hir::{ClassUnicode, Look};

use super::parse::{Node, WORD, negated, set};

const MAX_STEPS: usize = 1000;
const MAX_LETTERS: usize = 64;
const MAX_BACKWARD_STATES: usize = 4000;
const MAX_FORWARD_STATES: usize = 300;
/// Of the characters and classes in the result.
const MAX_SIZE: usize = 4000;

/// A pattern with no lookahead that matches the same texts, unless it would be too large.
pub fn multiplied_out(node: &Node) -> Option<Node> {
    let mut program = Program { steps: vec![(Step::Accept, 0)] };
    let anything = repeat(Node::Class(negated(ClassUnicode::empty())), 0, None);
    let own_start = program.compile(node, 0, 0)?;
    let start = program.compile(&anything, own_start, 0)?;
    let letters = program.letters()?;
    let states = turned_round(&program.backwards(start, &letters)?)?;
    let body = Edges::new(&states, &letters).eliminate(states.len())?;
    Some(Node::Sequence([vec![Node::Look(Look::Start)], body, vec![Node::Look(Look::End)]].concat()))
}

/// Each number is that of the step that comes next.
enum Step {
    Accept,
    Take(ClassUnicode, usize),
    Any(Vec<usize>),
    Look(Look, usize),
    Ahead { inner: usize, is_negated: bool, next: usize },
}

struct Program {
    /// Each with the number of lookaheads that it stands in.
    steps: Vec<(Step, usize)>,
}

/// All that matters of the text from some place on.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Rest {
    /// Which `Take` steps lead to a match.
    takes: Vec<bool>,
    /// Whether it starts with a word character. `None` if it is empty.
    starts_word: Option<bool>,
}

/// The first state is that of the empty text.
struct State {
    is_match: bool,
    /// Where each letter leads.
    next: Vec<usize>,
}

impl Program {
    fn add(&mut self, step: Step, depth: usize) -> Option<usize> {
        self.steps.push((step, depth));
        Some(self.steps.len() - 1).filter(|index| *index < MAX_STEPS)
    }

    fn compile(&mut self, node: &Node, next: usize, depth: usize) -> Option<usize> {
        let step = match node {
            Node::Char(c) => Step::Take(set(&[(*c, *c)]), next),
            Node::Class(class) => Step::Take(class.clone(), next),
            Node::Look(look) => Step::Look(*look, next),
            &Node::Ahead { ref node, is_negated } => {
                let accept = self.add(Step::Accept, depth + 1)?;
                Step::Ahead { inner: self.compile(node, accept, depth + 1)?, is_negated, next }
            }
            Node::Capture(_, node) => return self.compile(node, next, depth),
            Node::Sequence(nodes) if nodes.is_empty() => Step::Any(vec![next]),
            Node::Sequence(nodes) => {
                return nodes.iter().rev().try_fold(next, |next, node| self.compile(node, next, depth));
            }
            Node::Either(nodes) => {
                Step::Any(nodes.iter().map(|node| self.compile(node, next, depth)).collect::<Option<_>>()?)
            }
            Node::Repeat { node, min, max, .. } => {
                let mut start = self.add(Step::Any(vec![next]), depth)?;
                if max.is_none() {
                    self.steps[start].0 = Step::Any(vec![next, self.compile(node, start, depth)?]);
                }
                for _ in *min..max.unwrap_or(0) {
                    let once = self.compile(node, start, depth)?;
                    start = self.add(Step::Any(vec![next, once]), depth)?;
                }
                return (0..*min).try_fold(start, |next, _| self.compile(node, next, depth));
            }
        };
        self.add(step, depth)
    }

    /// The sets of characters that no step tells apart.
    fn letters(&self) -> Option<Vec<ClassUnicode>> {
        let mut letters = vec![set(&WORD), negated(set(&WORD))];
        for (step, _) in &self.steps {
            let Step::Take(class, _) = step else { continue };
            let halves = letters.into_iter().flat_map(|mut inside| {
                let mut outside = inside.clone();
                inside.intersect(class);
                outside.difference(class);
                [inside, outside]
            });
            letters = halves.filter(|letter| !letter.ranges().is_empty()).collect();
        }
        Some(letters).filter(|letters| letters.len() <= MAX_LETTERS)
    }

    /// Which steps lead to a match of the rest. `follows_word` is `None` at the start of the text.
    fn succeeding(&self, rest: &Rest, follows_word: Option<bool>) -> Vec<bool> {
        let is_boundary = follows_word.unwrap_or(false) != rest.starts_word.unwrap_or(false);
        let mut succeeds = rest.takes.clone();
        // The innermost first, so that an answer is final before it is negated.
        let mut level = self.steps.iter().map(|(_, depth)| *depth).max();
        while let Some(current) = level {
            let mut has_grown = false;
            for (index, (step, _)) in
                self.steps.iter().enumerate().filter(|(_, (_, depth))| *depth == current)
            {
                let holds = match *step {
                    Step::Accept => true,
                    Step::Take(..) => false,
                    Step::Any(ref nexts) => nexts.iter().any(|&next| succeeds[next]),
                    Step::Look(Look::Start, next) => follows_word.is_none() && succeeds[next],
                    Step::Look(Look::End, next) => rest.starts_word.is_none() && succeeds[next],
                    Step::Look(look, next) => is_boundary == (look == Look::WordAscii) && succeeds[next],
                    Step::Ahead { inner, is_negated, next } => {
                        succeeds[inner] != is_negated && succeeds[next]
                    }
                };
                has_grown |= holds && !succeeds[index];
                succeeds[index] |= holds;
            }
            if !has_grown {
                level = current.checked_sub(1);
            }
        }
        succeeds
    }

    fn backwards(&self, start: usize, letters: &[ClassUnicode]) -> Option<Vec<State>> {
        let empty = Rest { takes: vec![false; self.steps.len()], starts_word: None };
        let examples: Vec<char> =
            letters.iter().filter_map(|letter| Some(letter.ranges().first()?.start())).collect();
        explore(empty, MAX_BACKWARD_STATES, |rest| {
            let [at_start, after_other, after_word] =
                [None, Some(false), Some(true)].map(|follows_word| self.succeeding(rest, follows_word));
            let longer = |&c: &char| {
                let is_word = c.is_ascii_alphanumeric() || c == '_';
                let succeeds = if is_word { &after_word } else { &after_other };
                let takes = self.steps.iter().map(|(step, _)| match step {
                    Step::Take(class, next) => succeeds[*next] && holds(class, c),
                    _ => false,
                });
                Rest { takes: takes.collect(), starts_word: Some(is_word) }
            };
            (at_start[start], examples.iter().map(longer).collect())
        })
    }
}

fn holds(class: &ClassUnicode, c: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
}

/// The automaton that reads the other way. Made from a deterministic one, it is as small as can be (Brzozowski).
fn turned_round(backwards: &[State]) -> Option<Vec<State>> {
    let first: Vec<bool> = backwards.iter().map(|state| state.is_match).collect();
    let letters = backwards.first()?.next.len();
    explore(first, MAX_FORWARD_STATES, |set| {
        let after = |letter: usize| backwards.iter().map(|state| set[state.next[letter]]).collect();
        (set[0], (0..letters).map(after).collect())
    })
}

/// Numbers all that can be reached. `visit` says whether one is a match, and where each letter leads from it.
fn explore<T: Clone + Eq + Hash>(
    first: T,
    most: usize,
    visit: impl Fn(&T) -> (bool, Vec<T>),
) -> Option<Vec<State>> {
    let (mut numbers, mut found, mut states) = (HashMap::from([(first.clone(), 0)]), vec![first], Vec::new());
    while let Some((is_match, next)) = found.get(states.len()).map(&visit) {
        let number = |reached| {
            *numbers.entry(reached).or_insert_with_key(|reached: &T| {
                found.push(reached.clone());
                found.len() - 1
            })
        };
        states.push(State { is_match, next: next.into_iter().map(number).collect() });
        if found.len() > most {
            return None;
        }
    }
    Some(states)
}

/// Between two states, in reading order, a sequence that matches the texts which lead from one to the other.
struct Edges(BTreeMap<(usize, usize), Vec<Node>>);

const START: usize = usize::MAX - 1;
const END: usize = usize::MAX;

impl Edges {
    fn new(states: &[State], letters: &[ClassUnicode]) -> Edges {
        let mut edges = Edges(BTreeMap::from([((START, 0), Vec::new())]));
        for (index, state) in states.iter().enumerate() {
            if state.is_match {
                edges.add(index, END, Vec::new());
            }
            for (&to, letter) in state.next.iter().zip(letters) {
                edges.add(index, to, vec![Node::Class(letter.clone())]);
            }
        }
        // No text that matches starts with one that has this state.
        let is_dead = |index: usize| {
            states.get(index).is_some_and(|state| !state.is_match && state.next.iter().all(|&to| to == index))
        };
        edges.0.retain(|(_, to), _| !is_dead(*to));
        edges
    }

    fn add(&mut self, from: usize, to: usize, path: Vec<Node>) {
        let both = match self.0.remove(&(from, to)) {
            Some(other) => either(other, path),
            None => path,
        };
        self.0.insert((from, to), both);
    }

    /// Takes the states out, each time the one that leaves the fewest new edges.
    fn eliminate(mut self, states: usize) -> Option<Vec<Node>> {
        let mut left: Vec<usize> = (0..states).rev().collect();
        loop {
            let cost = |state: usize| {
                let count = |is_own: &dyn Fn(usize, usize) -> bool| {
                    self.0.keys().filter(|(from, to)| from != to && is_own(*from, *to)).count()
                };
                count(&|_, to| to == state) * count(&|from, _| from == state)
            };
            let Some(cheapest) = (0..left.len()).min_by_key(|&at| cost(left[at])) else { break };
            let state = left.remove(cheapest);
            let around = self.0.remove(&(state, state)).map(|path| repeat(as_node(path), 0, None));
            let entering: Vec<_> = self.0.extract_if(.., |(_, to), _| *to == state).collect();
            let leaving: Vec<_> = self.0.extract_if(.., |(from, _), _| *from == state).collect();
            for ((from, _), first) in &entering {
                for ((_, to), last) in &leaving {
                    self.add(*from, *to, joined(first.iter().chain(&around).chain(last).cloned()));
                }
            }
            if self.0.values().flatten().map(size).sum::<usize>() > MAX_SIZE {
                return None;
            }
        }
        Some(self.0.remove(&(START, END)).unwrap_or_else(|| vec![Node::Class(ClassUnicode::empty())]))
    }
}

fn size(node: &Node) -> usize {
    match node {
        Node::Char(_) | Node::Class(_) | Node::Look(_) => 1,
        Node::Repeat { node, .. } | Node::Capture(_, node) | Node::Ahead { node, .. } => size(node),
        Node::Sequence(nodes) | Node::Either(nodes) => nodes.iter().map(size).sum(),
    }
}

fn repeat(node: Node, min: u32, max: Option<u32>) -> Node {
    Node::Repeat { node: Box::new(node), min, max, greedy: true }
}

fn counted(node: &Node) -> (&Node, u32, Option<u32>) {
    match node {
        Node::Repeat { node, min, max, .. } => (node, *min, *max),
        other => (other, 1, Some(1)),
    }
}

fn as_node(nodes: Vec<Node>) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(Node::Sequence, |[only]| only)
}

/// The nodes in a row, with `aa*` as `a+`.
fn joined(nodes: impl Iterator<Item = Node>) -> Vec<Node> {
    let mut row: Vec<Node> = Vec::new();
    for node in nodes {
        let (own, least, most) = counted(&node);
        match row.last_mut() {
            Some(last) if counted(last).0 == own => {
                let (_, min, max) = counted(last);
                *last = repeat(own.clone(), min + least, max.zip(most).map(|(max, most)| max + most));
            }
            _ => row.push(node),
        }
    }
    row
}

/// `a|b`, with what they start and end with written once.
fn either(a: Vec<Node>, b: Vec<Node>) -> Vec<Node> {
    let start = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let middle = match (&a[start..a.len() - end], &b[start..b.len() - end]) {
        ([], []) => return a,
        ([], only) | (only, []) => {
            let only = as_node(only.to_vec());
            match counted(&only) {
                (node, 0 | 1, max) => repeat(node.clone(), 0, max),
                _ => repeat(only, 0, Some(1)),
            }
        }
        ([Node::Class(a)], [Node::Class(b)]) => {
            Node::Class(ClassUnicode::new(a.iter().chain(b.iter()).copied()))
        }
        (a, b) => Node::Either(vec![as_node(a.to_vec()), as_node(b.to_vec())]),
    };
    joined(a[..start].iter().cloned().chain([middle]).chain(a[a.len() - end..].iter().cloned()))
}
