//! Advice on style that the formatter cannot apply, as it would change the document.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::layout::{Block, Head, Line, Node, Shape, columns};
use super::read;
use crate::ast::Span;
use crate::{SyntaxError, with_tree};

/// About how many columns a map or list must take before an alias would be worth its name.
const LONG_SHAPE: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lint {
    /// `style/key-case` or `style/repeat`.
    pub rule: &'static str,
    pub span: Span,
    pub message: String,
    /// The other places where a repeated shape is written.
    pub also: Vec<Span>,
}

/// Every finding on the text's style, in the text's order.
pub fn lint(text: &str) -> Result<Vec<Lint>, Vec<SyntaxError>> {
    with_tree(text, |tree| {
        let mut linter = Linter::default();
        linter.block(&read::page(text, &[], &tree)?);
        Ok(linter.finish())
    })?
}

#[derive(Default)]
struct Linter {
    lints: Vec<Lint>,
    /// The long maps and lists, each with the digest of what it says.
    shapes: Vec<(u64, Span, &'static str)>,
}

fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Linter {
    /// Gives the digest and the size of a value.
    fn node(&mut self, node: &Node) -> (u64, usize) {
        let (name, mut parts) = match &node.shape {
            Shape::Atom(text) => return (digest(text), columns(text)),
            Shape::Map(block) => ("{}", self.block(block)),
            Shape::List(block) => ("[]", self.block(block)),
            Shape::Call(name, block) => (*name, self.block(block)),
            Shape::Prefix(sign, value) => (*sign, vec![self.node(value)]),
            Shape::Declare(line) => ("=", vec![self.line(line)]),
            Shape::Chain(operator, operands) => {
                (*operator, operands.iter().map(|operand| self.node(&operand.value)).collect())
            }
        };
        if let Shape::Map(_) = node.shape {
            parts.sort_unstable();
        }
        let size = name.len() + parts.iter().map(|(_, size)| size + 1).sum::<usize>();
        let digest = digest((name, parts));
        match node.shape {
            Shape::Map(_) if size >= LONG_SHAPE => self.shapes.push((digest, node.span, "map")),
            Shape::List(_) if size >= LONG_SHAPE => self.shapes.push((digest, node.span, "list")),
            _ => {}
        }
        (digest, size)
    }

    fn block(&mut self, block: &Block) -> Vec<(u64, usize)> {
        block.lines.iter().map(|line| self.line(line)).collect()
    }

    fn line(&mut self, line: &Line) -> (u64, usize) {
        if let Head::Key { text, span, .. } = &line.head
            && let Some(message) = key_case(text)
        {
            self.lints.push(Lint { rule: "style/key-case", span: *span, message, also: Vec::new() });
        }
        let (value, size) = self.node(&line.value);
        let (name, sign) = line.head.parts();
        (digest((name, sign, value)), columns(name) + sign.trim_end().len() + size)
    }

    fn finish(mut self) -> Vec<Lint> {
        let mut places = HashMap::<u64, Vec<Span>>::new();
        self.shapes.sort_by_key(|(_, span, _)| (span.start, u32::MAX - span.end));
        for (digest, span, _) in &self.shapes {
            places.entry(*digest).or_default().push(*span);
        }
        // The parts of a repeated shape are repeated with it, and are not worth a finding.
        let mut covered_to = 0;
        for (digest, span, what) in self.shapes {
            let Some(places) = places.get_mut(&digest).filter(|places| places.len() != 1) else { continue };
            if span.start >= covered_to && !places.is_empty() {
                let message = format!("this {what} is written {} times: name it with an alias", places.len());
                let also = places.drain(..).filter(|other| *other != span).collect();
                self.lints.push(Lint { rule: "style/repeat", span, message, also });
            }
            covered_to = covered_to.max(span.end);
        }
        self.lints.sort_by_key(|lint| lint.span.start);
        self.lints
    }
}

fn key_case(key: &str) -> Option<String> {
    let capitals = key.bytes().take_while(u8::is_ascii_uppercase).count();
    if !read::is_identifier(key) || key.bytes().all(|byte| byte == b'_') {
        return None;
    }
    let (fault, better) = if key.contains('_') {
        let mut better = String::new();
        for word in key.split('_').filter(|word| !word.is_empty()) {
            let (first, rest) = word.split_at(1);
            let shouts = !word.bytes().any(|byte| byte.is_ascii_lowercase());
            better += &if better.is_empty() { first.to_lowercase() } else { first.to_uppercase() };
            better += &if shouts { rest.to_lowercase() } else { rest.into() };
        }
        ("has an underscore", better)
    } else if capitals > 1 {
        // The last capital before a small letter starts the next word.
        let starts_word = key[capitals..].starts_with(|c: char| c.is_ascii_lowercase());
        let (acronym, rest) = key.split_at(capitals - usize::from(starts_word));
        ("starts with several capitals", acronym.to_lowercase() + rest)
    } else {
        return None;
    };
    Some(format!("the key `{key}` {fault}: the usual spelling is `{better}`"))
}
