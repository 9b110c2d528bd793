//! Freezing a map that is written once and reads nothing, as a tool's arguments mostly are.
//!
//! In `close({n: integer & max(9), tags: [&: string]})` nothing can refer to a field while the map is frozen. So the
//! map gets no view, and `n` no vertex. If a reference comes later, the map is bound then, and recalls its values.

use std::sync::Arc;

use super::bind::Child;
use super::freeze::{freeze_enum, freeze_leaf};
use super::store::Slot;
use super::term::{Base, Body, Part, Piece, Term};
use super::{Conjunct, Engine, Flags, Role, Scope, Source, VertexId};
use crate::program::{Entry, Uses};
use crate::{Field, Kind, Map, Shape, Value};

impl Engine<'_> {
    pub(super) fn freeze_written_map(&mut self, term: &Term, id: VertexId) -> Option<Value> {
        let (Piece { body, placing }, closed) = match &term.parts[..] {
            [Part::Piece(piece)] => (piece, None),
            [Part::Piece(piece), Part::Seal(seal)] => (piece, Some(seal.site)),
            _ => return None,
        };
        let (program, literal) = (self.program, self.literal(body)?);
        let entries = program.entries(literal);
        let is_written_once = matches!(body, Body::Literal(expr) if program.expr(*expr).uses.is_plain())
            && matches!(term.base, Base::Container(Kind::Map))
            && term.limits.is_none()
            && program.operands(literal.templates).is_empty()
            && placing.flags == Flags::NONE
            && entries.windows(2).all(|pair| pair[0].step != pair[1].step);
        let is_left_alone = !program.has_links
            && self.store.anchor.is_none()
            && self.store.read_early.is_empty()
            && matches!(self.store.vertex(id).view, Slot::Fresh);
        if !is_written_once || !is_left_alone || self.spend(5 * entries.len(), id).is_err() {
            return None;
        }
        let scope = Scope::of(self.place(*placing, id));
        let fields = entries.iter().map(|entry| self.written_field(entry, scope, id)).collect();
        self.store.edit(id).is_forgotten = true;
        Some(Value::new(Shape::Map(Map { fields, template: None, closed }), term.site))
    }

    fn written_field(&mut self, entry: &Entry, scope: Scope, id: VertexId) -> Field {
        let (uses, mut source) = (self.program.expr(entry.value).uses, Source::Expr(entry.value));
        if uses.is_constant() && !uses.has(Uses::CHANGED_UNION) {
            let term = self.evaluate(entry.value, scope, id);
            let value = match term.base {
                // Its error must have the field's own path.
                Base::Conflict(_) => None,
                _ if term.parts.is_empty() => Some(freeze_leaf(&term)),
                _ if let Some(value) = freeze_enum(&term) => Some(value),
                _ => {
                    source = Source::Term(Arc::new(term));
                    None
                }
            };
            if let Some(value) = value {
                let (key, optional, site) = (entry.step.key(), entry.optional, entry.site);
                return Field {
                    key,
                    optional,
                    templated: false,
                    site,
                    value: Arc::new(value),
                    own_defaults: None,
                };
            }
        }
        let vertex = self.store.add_child(
            id,
            entry.step.clone(),
            Role::Place,
            smallvec::smallvec![Conjunct::new(source, scope)],
        );
        self.freeze_field(&Child { vertex, optional: entry.optional, templated: false, site: entry.site })
    }
}
