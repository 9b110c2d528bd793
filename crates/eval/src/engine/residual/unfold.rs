//! Recursion in a value that awaits data. Data may go to any depth, so the levels have to repeat.
//!
//! ```text
//! %node = {size: integer, part?: %node & {size: max(..size)}}
//! ```
//!
//! `part` is a recursive use met with a map. That is unfolded once, in a vertex of its own. The `part` inside
//! it is made of the same pieces, which read the same distance up, so it points back at that vertex.

use super::super::store::FrameId;
use super::super::term::{Base, Body, Part, Term};
use super::super::{Engine, Flags, Role, VertexId};
use crate::program::{ExprId, Uses};
use crate::{Kind, Shape, Value};

/// Levels that never repeat are unfolded to this depth. Data that goes deeper is not admitted.
const DEEPEST: u16 = 300;

/// All that an unfolding depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct State {
    kind: Option<Kind>,
    holds_data: bool,
    /// Sorted, each once.
    parts: Vec<Ingredient>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Ingredient {
    Piece(Content, Flags, Vec<Reach>),
    Seal(Vec<Content>),
    Use { target: VertexId, flags: Flags, opened: bool, seal: Option<Vec<Content>>, home: Option<Reach> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Content {
    Written(ExprId),
    /// By its address, or its number.
    Made(usize),
}

/// A container that references may read. What is `None` may differ between the levels that are alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Reach {
    vertex: Option<VertexId>,
    distance: Option<usize>,
}

impl Engine<'_> {
    /// The term's containers and recursive uses, as one recursive use. Its atoms are the caller's.
    pub(in crate::engine) fn fold(&mut self, term: &Term, id: VertexId) -> Value {
        let mut folded = Term::new(term.base.clone(), term.site);
        let (mut parts, mut name) = (Vec::new(), None);
        for part in &term.parts {
            parts.push(match part {
                Part::Piece(piece) => {
                    let reach = match piece.body {
                        Body::Literal(expr) => self.reach(expr, piece.placing.scope.frame, id),
                        Body::Built(_) | Body::Write(..) => Vec::new(),
                    };
                    Ingredient::Piece(content(&piece.body), piece.placing.flags, reach)
                }
                Part::Seal(seal) => Ingredient::Seal(seal.bodies.iter().map(content).collect()),
                Part::Recursion(deferred) => {
                    name = Some(deferred.expr);
                    let home = self.store.vertex(deferred.target).parent;
                    Ingredient::Use {
                        target: deferred.target,
                        flags: deferred.flags,
                        opened: deferred.opened,
                        seal: deferred.seal.as_ref().map(|seal| seal.bodies.iter().map(content).collect()),
                        home: home.map(|home| self.reach_of(home, id)),
                    }
                }
                _ => continue,
            });
            folded.parts.push(part.clone());
        }
        parts.sort();
        parts.dedup();
        let kind = if let Base::Kind(kind) | Base::Container(kind) = term.base { Some(kind) } else { None };
        let state = State { kind, holds_data: self.holds_data(id), parts };
        let Some(name) = name else { return Value::new(Shape::Kind(Kind::Top), term.site) };
        let vertex = match self.residuals().unfoldings.get(&state).copied() {
            Some(vertex) => vertex,
            None if self.store.vertex(id).depth > DEEPEST => {
                let residual = crate::Residual::open(self.written(name, id));
                return Value::waiting(vec![residual], Value::top(), term.site);
            }
            None => {
                let unfolded = self.unfold(folded, id);
                let vertex = self.hold_as(unfolded, Role::Unfolding, id);
                let residuals = self.residuals();
                residuals.unfoldings_of_data.extend(state.holds_data.then_some(vertex));
                residuals.unfoldings.insert(state, vertex);
                vertex
            }
        };
        Value::new(Shape::Recursion(self.recursion(vertex, name, id)), term.site)
    }

    pub(in crate::engine) fn unfolding_holds_data(&mut self, id: VertexId) -> bool {
        self.residuals().unfoldings_of_data.contains(&id)
    }

    /// The containers around an expression that it may read.
    fn reach(&self, expr: ExprId, frame: FrameId, id: VertexId) -> Vec<Reach> {
        let hole = self.store.frame(frame).hole.filter(|_| self.program.expr(expr).uses.has(Uses::HOLE));
        let binder = hole.and_then(|hole| self.store.vertex(hole).parent);
        let around = (0..self.program.reach(expr)).filter_map(|levels| self.enclosing(frame, levels));
        let fixed = hole.map(|hole| Reach { vertex: Some(hole), distance: None });
        around.chain(binder).map(|container| self.reach_of(container, id)).chain(fixed).collect()
    }

    fn reach_of(&self, container: VertexId, id: VertexId) -> Reach {
        let store = &*self.store;
        // Inside an unfolding nothing is marked, so a reference reads the data and never the vertex.
        let is_repeated = store.lineage(container).any(|id| store.vertex(id).keyed_as == Role::Unfolding);
        let is_fixed =
            store.lineage(container).all(|id| store.vertex(store.position(id)).role == Role::Place);
        let distance = store.lineage(id).position(|frame| store.position(frame) == store.position(container));
        Reach { vertex: (!is_repeated).then_some(container), distance: distance.filter(|_| !is_fixed) }
    }
}

fn content(body: &Body) -> Content {
    match body {
        Body::Literal(expr) => Content::Written(*expr),
        Body::Built(built) => Content::Made(std::sync::Arc::as_ptr(built).addr()),
        Body::Write(write, _) => Content::Made(*write as usize),
    }
}
