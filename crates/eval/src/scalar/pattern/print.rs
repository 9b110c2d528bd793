//! A parsed pattern as text again, in the syntax that ECMAScript, Python and Rust read alike.

use std::fmt::Write;

use regex_syntax::hir::{ClassUnicode, Look};

use super::parse::{Node, negated};

#[derive(Default)]
pub struct Printer<'p> {
    /// How the author wrote each class. Any other is spelt out.
    pub spellings: &'p [(ClassUnicode, &'p str)],
    pub out: String,
}

impl Printer<'_> {
    pub fn text(mut self, node: &Node) -> String {
        self.node(node);
        self.out
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Char(c) => self.character(*c, r"^$\.*+?()[]{}|"),
            Node::Class(class) => self.class(class),
            Node::Look(Look::Start) => self.out.push('^'),
            Node::Look(Look::End) => self.out.push('$'),
            Node::Look(Look::WordAscii) => self.out.push_str(r"\b"),
            Node::Look(_) => self.out.push_str(r"\B"),
            Node::Ahead { node, is_negated } => self.group(if *is_negated { "(?!" } else { "(?=" }, node),
            Node::Capture(_, node) => self.group("(", node),
            Node::Repeat { node, min, max, .. } => {
                match **node {
                    Node::Char(_) | Node::Class(_) | Node::Capture(..) => self.node(node),
                    _ => self.group("(?:", node),
                }
                let _ = match (min, max) {
                    (0, None) => write!(self.out, "*"),
                    (1, None) => write!(self.out, "+"),
                    (0, Some(1)) => write!(self.out, "?"),
                    (_, None) => write!(self.out, "{{{min},}}"),
                    (_, Some(max)) if min == max => write!(self.out, "{{{min}}}"),
                    (_, Some(max)) => write!(self.out, "{{{min},{max}}}"),
                };
            }
            Node::Sequence(nodes) => {
                for node in nodes {
                    if matches!(node, Node::Either(_)) { self.group("(?:", node) } else { self.node(node) }
                }
            }
            Node::Either(nodes) => {
                for (index, node) in nodes.iter().enumerate() {
                    self.out.push_str(if index > 0 { "|" } else { "" });
                    self.node(node);
                }
            }
        }
    }

    fn group(&mut self, opening: &str, node: &Node) {
        self.out.push_str(opening);
        self.node(node);
        self.out.push(')');
    }

    fn class(&mut self, class: &ClassUnicode) {
        if let Some((_, spelling)) = self.spellings.iter().find(|(spelt, _)| spelt == class) {
            return self.out.push_str(spelling);
        }
        let others = negated(class.clone());
        let (opening, listed) = match (class.ranges(), others.ranges()) {
            ([], _) => return self.out.push_str(r"[^\s\S]"),
            (_, []) => return self.out.push_str(r"[\s\S]"),
            ([only], _) if only.start() == only.end() => return self.node(&Node::Char(only.start())),
            ([.., last], others) if last.end() == char::MAX => ("[^", others),
            (own, _) => ("[", own),
        };
        self.out.push_str(opening);
        for range in listed {
            self.character(range.start(), r"^\-[]");
            if range.start() != range.end() {
                self.out.push('-');
                self.character(range.end(), r"^\-[]");
            }
        }
        self.out.push(']');
    }

    /// The engines share no escape for a character beyond 16 bits.
    fn character(&mut self, c: char, special: &str) {
        let _ = match c {
            _ if special.contains(c) => write!(self.out, "\\{c}"),
            ' '..='~' | '\u{10000}'.. => write!(self.out, "{c}"),
            '\t' | '\n' | '\r' => write!(self.out, "{}", c.escape_default()),
            ..='\u{ff}' => write!(self.out, "\\x{:02x}", u32::from(c)),
            _ => write!(self.out, "\\u{:04x}", u32::from(c)),
        };
    }
}
