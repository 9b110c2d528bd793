//! What a position in an open document points at.

use std::borrow::Cow;
use std::sync::Arc;

use aontu_eval::{Model, Path, Shape, Step, Value};
use aontu_syntax::{Token, TokenKind as Kind, unquote};
use serde_json::Value as Json;

use crate::outline::{Hop, Outline};
use crate::text::Lines;
use crate::workspace::{Document, Workspace};

pub struct Cursor<'w> {
    pub workspace: &'w Workspace,
    pub document: &'w Document,
    pub lines: Lines<'w>,
    pub outline: Outline<'w>,
    pub offset: u32,
}

pub enum Target<'w> {
    /// A key, where it is written or where a reference names it.
    Key(Vec<Hop<'w>>),
    /// With its sign.
    Alias(&'w str),
    Include(Cow<'w, str>),
    Function(&'w str),
}

impl<'w> Cursor<'w> {
    pub fn new(workspace: &'w Workspace, uri: &str, position: &Json) -> Option<Self> {
        let document = workspace.document(uri)?;
        let lines = Lines::new(&document.text);
        let offset = lines.offset(position) as u32;
        Some(Self { workspace, document, lines, outline: Outline::new(&document.text), offset })
    }

    pub fn text(&self) -> &'w str {
        &self.document.text
    }

    pub fn model(&self) -> Option<&'w Model> {
        self.workspace.root_of(self.document).model.as_ref()
    }

    /// What the token under the cursor means, or else the one that ends at it.
    pub fn target(&self) -> Option<(Token, Target<'w>)> {
        let tokens = &self.outline.tokens;
        let touching = (0..tokens.partition_point(|token| token.span.start <= self.offset)).rev();
        touching
            .take_while(|&at| tokens[at].span.end >= self.offset)
            .find_map(|at| Some((tokens[at], self.meaning(at)?)))
    }

    fn meaning(&self, at: usize) -> Option<Target<'w>> {
        let Outline { tokens, .. } = &self.outline;
        let (token, spelled) = (tokens[at], self.outline.spelled(tokens[at]));
        let (before, next) =
            (at.checked_sub(1).map(|at| tokens[at].kind), tokens.get(at + 1).map(|next| next.kind));
        Some(match token.kind {
            Kind::Key | Kind::OptionalKey => {
                Target::Key(self.outline.route(self.outline.node_at(token.span.start)))
            }
            Kind::Alias | Kind::AliasKey | Kind::Declare => Target::Alias(spelled),
            Kind::Function => Target::Function(spelled),
            Kind::At if next.is_some_and(Kind::is_name) => self.meaning(at + 1)?,
            kind if kind.is_name() && before == Some(Kind::At) => Target::Include(unquote(spelled)),
            Kind::Step => Target::Key(self.reference(at + 1)?),
            kind if kind.is_name() && next == Some(Kind::Step) => Target::Key(self.reference(at + 1)?),
            _ => return None,
        })
    }

    /// The route of the path that ends just before token `end`. With no step yet, that is where it starts.
    pub fn reference(&self, end: usize) -> Option<Vec<Hop<'w>>> {
        let mut tokens = &self.outline.tokens[..end];
        let mut steps = Vec::new();
        while let [rest @ .., step @ Token { kind: Kind::Step, .. }] = tokens {
            steps.push(Hop::Key(unquote(self.outline.spelled(*step)[1..].trim_start())));
            tokens = rest;
        }
        let mut route = Vec::new();
        if tokens.last().is_none_or(|token| token.kind != Kind::Dollar) {
            steps.extend(
                tokens
                    .last()
                    .filter(|head| head.kind.is_name())
                    .map(|head| Hop::Key(unquote(self.outline.spelled(*head)))),
            );
            let levels = 1 + tokens.iter().rev().take_while(|token| token.kind == Kind::Dot).count();
            route = self.outline.route(self.outline.node_at(self.offset));
            // An argument is no level of its own.
            for _ in 0..levels {
                while matches!(route.pop()?, Hop::Aside(_)) {}
            }
        }
        route.extend(steps.into_iter().rev());
        Some(route)
    }
}

pub fn value_at<'m>(model: &'m Model, route: &[Hop]) -> Option<&'m Arc<Value>> {
    route.iter().try_fold(model.root(), |value, hop| match (hop, &value.shape) {
        (Hop::Key(key), _) => value.child(&Step::from(&**key)),
        (Hop::Member, Shape::Map(map)) => map.template.as_ref().map(|template| &template.value),
        (Hop::Member, Shape::List(list)) => list.template.as_ref().map(|template| &template.value),
        (Hop::Member | Hop::Aside(_), _) => None,
    })
}

/// `None` for a route through a template or an argument.
pub fn path_of(route: &[Hop]) -> Option<Path> {
    route.iter().map(|hop| if let Hop::Key(key) = hop { Some(Step::from(&**key)) } else { None }).collect()
}
