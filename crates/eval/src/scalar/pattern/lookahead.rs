//! A pattern with lookaheads as patterns without any, which together match exactly the same texts.
//!
//! At a fixed distance from `^`, a lookahead speaks of one known place, so it can stand by itself:
//! `^a(?!b)\w+$` matches what `^a\w+$` does and `^ab` does not. Any other is multiplied out by `automaton`.

use regex_syntax::hir::Look;

use super::parse::{self, Node};
use super::print::Printer;
use super::{Pattern, automaton};

const MAX_WAYS: usize = 32;
/// Each one repeats the text before it.
const MAX_LOOKAHEADS: usize = 100;

/// One way for a text to match.
#[derive(Clone, Debug, Default)]
pub struct Way<P = Pattern> {
    pub matching: Vec<P>,
    pub missing: Vec<P>,
}

impl Pattern {
    /// The ways in which a text can match a pattern that may hold lookaheads. The error is a sentence.
    pub fn without_lookahead(source: &str) -> Result<Vec<Way>, String> {
        if !source.contains("(?=") && !source.contains("(?!") {
            return Ok(vec![Way { matching: vec![Pattern::new(source)?], missing: Vec::new() }]);
        }
        let (node, spellings) = parse::parse_with_lookahead(source)?;
        let compile = |nodes: Vec<Node>| {
            let each = nodes.into_iter().map(|node| {
                let node = if looks_ahead(&node) {
                    automaton::multiplied_out(&node).ok_or(TOO_LARGE)?
                } else {
                    node
                };
                Pattern::new(&Printer { spellings: &spellings, ..Printer::default() }.text(&node))
            });
            each.collect::<Result<Vec<_>, String>>()
        };
        let ways = split(node).ok_or(TOO_LARGE)?.into_iter();
        ways.map(|way| Ok(Way { matching: compile(way.matching)?, missing: compile(way.missing)? })).collect()
    }
}

const TOO_LARGE: &str = "without its lookaheads the pattern would be too large; put them directly after `^`";

/// A way through the pattern, as far as it has been followed.
#[derive(Clone)]
struct Walk {
    passed: Vec<Node>,
    /// The next one last.
    ahead: Vec<Node>,
    way: Way<Node>,
}

fn split(node: Node) -> Option<Vec<Way<Node>>> {
    let way = Way { matching: Vec::new(), missing: Vec::new() };
    let (mut walks, mut ways) = (vec![Walk { passed: Vec::new(), ahead: vec![node], way }], Vec::new());
    while let Some(mut walk) = walks.pop() {
        let mut is_anchored = walk.passed.contains(&Node::Look(Look::Start));
        while let Some(node) = walk.ahead.pop() {
            match node {
                Node::Sequence(nodes) => walk.ahead.extend(nodes.into_iter().rev()),
                Node::Capture(_, node) if looks_ahead(&node) => walk.ahead.push(*node),
                Node::Either(mut nodes) if nodes.iter().any(looks_ahead) => {
                    for node in nodes.drain(1..).rev().take(MAX_WAYS) {
                        let mut other = walk.clone();
                        other.ahead.push(node);
                        walks.push(other);
                    }
                    walk.ahead.extend(nodes);
                }
                Node::Ahead { node, is_negated } if is_anchored => {
                    let side = if is_negated { &mut walk.way.missing } else { &mut walk.way.matching };
                    side.push(Node::Sequence(walk.passed.iter().cloned().chain([*node]).collect()));
                }
                node if width(&node).is_some() => {
                    is_anchored |= node == Node::Look(Look::Start);
                    walk.passed.push(node);
                }
                node => {
                    walk.passed.push(node);
                    break;
                }
            }
            let lookaheads = walk.way.matching.len() + walk.way.missing.len();
            if ways.len() + walks.len() >= MAX_WAYS || lookaheads > MAX_LOOKAHEADS {
                return None;
            }
        }
        walk.passed.extend(walk.ahead.into_iter().rev());
        walk.way.matching.insert(0, Node::Sequence(walk.passed));
        ways.push(walk.way);
    }
    Some(ways)
}

fn looks_ahead(node: &Node) -> bool {
    match node {
        Node::Char(_) | Node::Class(_) | Node::Look(_) => false,
        Node::Ahead { .. } => true,
        Node::Repeat { node, .. } | Node::Capture(_, node) => looks_ahead(node),
        Node::Sequence(nodes) | Node::Either(nodes) => nodes.iter().any(looks_ahead),
    }
}

/// The number of characters in every match, if that is one number.
fn width(node: &Node) -> Option<u32> {
    match node {
        Node::Char(_) | Node::Class(_) => Some(1),
        Node::Look(_) | Node::Ahead { .. } => Some(0),
        Node::Repeat { node, min, max, .. } if *max == Some(*min) => width(node)?.checked_mul(*min),
        Node::Repeat { .. } => None,
        Node::Capture(_, node) => width(node),
        Node::Sequence(nodes) => nodes.iter().try_fold(0u32, |sum, node| sum.checked_add(width(node)?)),
        Node::Either(nodes) => nodes.iter().map(width).reduce(|a, b| a.filter(|_| a == b))?,
    }
}
