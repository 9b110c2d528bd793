//! The keys, items and arguments of a text and how they nest, read from its tokens alone.

use std::borrow::Cow;

use aontu_eval::{Function, Mode};
use aontu_syntax::ast::Span;
use aontu_syntax::{Token, TokenKind as Kind, unquote};

pub struct Outline<'t> {
    pub text: &'t str,
    pub tokens: Vec<Token>,
    /// Each before the ones inside it.
    pub nodes: Vec<Node<'t>>,
}

pub struct Node<'t> {
    pub role: Role<'t>,
    pub parent: Option<usize>,
    /// The token that opens it.
    pub head: Span,
    /// Where its last token ends.
    pub end: u32,
    /// Where the token that closed it starts.
    reach: u32,
}

pub enum Role<'t> {
    Key(Cow<'t, str>),
    Index(usize),
    Template,
    /// `%name = ...`, with the sign.
    Declaration(&'t str),
    Argument(&'t str, usize),
}

/// A step from the root towards a node.
#[derive(Clone, PartialEq)]
pub enum Hop<'t> {
    Key(Cow<'t, str>),
    /// Into the template.
    Member,
    /// Into this node, whose value has no place of its own in the model.
    Aside(usize),
}

/// An open bracket.
struct Bracket<'t> {
    kind: Kind,
    function: &'t str,
    members: usize,
    /// How many nodes were open outside it.
    outside: usize,
}

#[derive(Default)]
struct Builder<'t> {
    nodes: Vec<Node<'t>>,
    open: Vec<usize>,
    brackets: Vec<Bracket<'t>>,
}

impl<'t> Builder<'t> {
    fn begin(&mut self, role: Role<'t>, head: Span) {
        self.nodes.push(Node {
            role,
            parent: self.open.last().copied(),
            head,
            end: head.end,
            reach: u32::MAX,
        });
        self.open.push(self.nodes.len() - 1);
    }

    fn end_member(&mut self, end: u32, reach: u32) {
        for index in self.open.drain(self.brackets.last().map_or(0, |bracket| bracket.outside)..) {
            let node = &mut self.nodes[index];
            (node.end, node.reach) = (end.max(node.head.end), reach);
        }
    }

    fn begin_member(&mut self, at: u32) {
        let Some(bracket) = self.brackets.last_mut() else { return };
        let role = match bracket.kind {
            Kind::OpenList => Role::Index(bracket.members),
            Kind::OpenCall => Role::Argument(bracket.function, bracket.members),
            _ => return,
        };
        bracket.members += 1;
        self.begin(role, Span { start: at, end: at });
    }
}

impl<'t> Outline<'t> {
    pub fn new(text: &'t str) -> Self {
        let tokens = aontu_syntax::tokens(text);
        let mut builder = Builder::default();
        let mut last = Token { kind: Kind::Comma, span: Span::default() };
        for &token in &tokens {
            use Kind::*;
            let (Span { start, end }, spelled) = (token.span, &text[token.span.range()]);
            let continues = matches!(token.kind, Meet | Choice | Plus | Step | Dot | OpenCall | Equals);
            // A key at the start of a line ends a path that is still being typed.
            let follows_value = last.kind.ends_value() || (last.kind == Dot && token.kind.starts_pair());
            if token.kind.closes() {
                builder.end_member(last.span.end, start);
                builder.brackets.pop();
            } else if token.kind == Comma || (follows_value && !continues) {
                builder.end_member(last.span.end, start);
                builder.begin_member(if token.kind == Comma { end } else { start });
            }
            let bracket = builder.brackets.last_mut();
            match token.kind {
                Key | OptionalKey => builder.begin(Role::Key(unquote(spelled)), token.span),
                AliasKey if bracket.as_ref().is_none_or(|bracket| bracket.kind != OpenTake) => {
                    builder.begin(Role::Key(spelled[1..].into()), token.span);
                }
                Declare => builder.begin(Role::Declaration(spelled), token.span),
                Template => {
                    // A list's template is no item.
                    if let Some(list) =
                        bracket.filter(|list| list.kind == OpenList && builder.open.len() == list.outside + 1)
                    {
                        list.members -= 1;
                        builder.end_member(start, start);
                    }
                    builder.begin(Role::Template, token.span);
                }
                kind if kind.closer().is_some() => {
                    let (function, outside) = (&text[last.span.range()], builder.open.len());
                    builder.brackets.push(Bracket { kind, function, members: 0, outside });
                    builder.begin_member(end);
                }
                _ => {}
            }
            last = token;
        }
        builder.brackets.clear();
        builder.end_member(last.span.end, u32::MAX);
        Self { text, tokens, nodes: builder.nodes }
    }

    pub fn spelled(&self, token: Token) -> &'t str {
        &self.text[token.span.range()]
    }

    /// The innermost node round an offset.
    pub fn node_at(&self, offset: u32) -> Option<usize> {
        let last = self.nodes.partition_point(|node| node.head.start <= offset).checked_sub(1);
        self.ancestry(last).find(|&index| offset <= self.nodes[index].reach)
    }

    /// A node and those round it, from the inside out.
    pub fn ancestry(&self, node: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(node, |&index| self.nodes[index].parent)
    }

    pub fn route(&self, node: Option<usize>) -> Vec<Hop<'t>> {
        let mut route: Vec<_> = self.ancestry(node).filter_map(|index| self.hop(index)).collect();
        route.reverse();
        route
    }

    /// `None` where a node's value stays at its parent's position.
    fn hop(&self, index: usize) -> Option<Hop<'t>> {
        let node = &self.nodes[index];
        match &node.role {
            Role::Key(key) => Some(Hop::Key(key.clone())),
            Role::Index(index) => Some(Hop::Key(index.to_string().into())),
            Role::Template => Some(Hop::Member),
            Role::Declaration(_) if node.parent.is_some() => None,
            Role::Argument(name, 0) if wraps(name) => None,
            Role::Declaration(_) | Role::Argument(..) => Some(Hop::Aside(index)),
        }
    }

    /// The keys that are written directly under a route.
    pub fn keys_under(&self, route: &[Hop]) -> impl Iterator<Item = (&str, &Node<'t>)> {
        self.nodes.iter().filter_map(move |node| {
            let Role::Key(key) = &node.role else { return None };
            let mut hops = self.ancestry(node.parent).filter_map(|index| self.hop(index));
            let same =
                route.iter().rev().all(|hop| hops.next().as_ref() == Some(hop)) && hops.next().is_none();
            same.then_some((&**key, node))
        })
    }

    /// Where an alias, named with its sign, is declared.
    pub fn declarations(&self, name: &str) -> impl Iterator<Item = &Node<'t>> {
        self.nodes.iter().filter(move |node| &self.text[node.head.range()] == name)
    }

    /// The file name of each include, and where it stands.
    pub fn includes(&self) -> impl Iterator<Item = (Span, Cow<'t, str>)> {
        let includes =
            self.tokens.windows(2).filter(|pair| pair[0].kind == Kind::At && pair[1].kind.is_name());
        includes.map(|pair| (pair[0].span.to(pair[1].span), unquote(self.spelled(pair[1]))))
    }

    /// Each name that is taken from an include: as it is here, as it is there, and the file's name.
    pub fn taken(&self) -> Vec<(Token, &'t str, Cow<'t, str>)> {
        let mut taken = Vec::new();
        for (at, _) in self.tokens.iter().enumerate().filter(|(_, token)| token.kind == Kind::OpenTake) {
            let mut rest = self.tokens[at + 1..].iter().copied();
            let mut names = Vec::new();
            while let Some(here) = rest.next().filter(|token| token.kind != Kind::CloseMap) {
                let there = if here.kind == Kind::AliasKey { rest.next() } else { None };
                names.extend((here.kind != Kind::Comma).then(|| (here, self.spelled(there.unwrap_or(here)))));
            }
            // Past `=` and `@`.
            if let Some(file) = rest.nth(2).filter(|file| file.kind.is_name()) {
                taken.extend(
                    names.into_iter().map(|(here, there)| (here, there, unquote(self.spelled(file)))),
                );
            }
        }
        taken
    }
}

fn wraps(function: &str) -> bool {
    Function::named(function).is_some_and(|function| function.builtin().modes.first() == Some(&Mode::Wrapped))
}
