//! The form of a value: as it is frozen, except that whatever data could still change stays an expression.
//!
//! `{a: integer, b: .a}` freezes to two integers, yet it does not mean `{a: integer, b: integer}`.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::bind::View;
use super::choice::{Branch, Branches};
use super::freeze::as_copy;
use super::term::{CopyOf, Part, Term};
use super::{Conjunct, Engine, Flags, Role, Scope, Source, VertexId};
use crate::program::{ExprId, ExprKind, Origin, Uses};
use crate::value::{Summary, Written};
use crate::{Alternative, Choice, Field, Function, List, Map, Path, Shape, Step, Template, Value};

/// Which data a form allows for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Outlook {
    #[default]
    AnyAnchor,
    /// Any anchor, but a map or list that is named from the root is taken to be a definition.
    Definitions,
    Anchor(Path),
}

/// The forms worked out so far.
#[derive(Default)]
pub(crate) struct Forms {
    pub(super) outlook: Outlook,
    /// `None` while under way.
    done: FxHashMap<VertexId, Option<Arc<Value>>>,
    /// Whether a vertex's own expressions read what data could change.
    pub(super) open: FxHashMap<VertexId, bool>,
}

impl Forms {
    pub fn new(outlook: Outlook) -> Forms {
        Forms { outlook, ..Forms::default() }
    }
}

impl Engine<'_> {
    pub fn form(&mut self, forms: &mut Forms, id: VertexId) -> Arc<Value> {
        let frozen = self.freeze(id);
        if !frozen.summary.has(Summary::REFERS | Summary::RECURSIVE | Summary::WAITING)
            || self.spend(4, id).is_err()
        {
            return frozen;
        }
        if let Some(done) = forms.done.get(&id) {
            return done.clone().unwrap_or(frozen);
        }
        forms.done.insert(id, None);
        let form = self.nested(id, |engine| engine.fresh_form(forms, &frozen, id));
        let form = form.map_or(frozen, Arc::new);
        forms.done.insert(id, Some(form.clone()));
        form
    }

    fn fresh_form(&mut self, forms: &mut Forms, frozen: &Value, id: VertexId) -> Option<Value> {
        if let Some(form) = self.with_expressions(forms, frozen, id) {
            return Some(form);
        }
        let term = self.term(id)?;
        if let Shape::Recursion(recursion) = &frozen.shape {
            let recursion = self.retied(recursion);
            return Some(self.recursion_form(frozen.with_shape(Shape::Recursion(recursion))));
        }
        if let Some(form) = term.copy_of.and_then(|copy| self.form_of_copy(forms, copy, &term, id)) {
            return Some(Value { name: frozen.name.clone(), ..form });
        }
        let shape = match (self.view(id)?.as_ref(), &frozen.shape) {
            (View::Choice(branches), _) => match self.alternative_forms(forms, branches).as_slice() {
                [only] if only.rank == 0 => {
                    let (marks, notes) = (frozen.marks, frozen.notes.clone());
                    return Some(Value { marks, notes, ..only.value.as_ref().clone() });
                }
                all => Shape::Choice(Choice { alternatives: all.into(), multiplied: branches.multiplied }),
            },
            (View::Container(bound), Shape::Map(map)) => {
                let field = |(arc, field): (&super::bind::Child, &Field)| Field {
                    value: self.form(forms, arc.vertex),
                    ..field.clone()
                };
                let fields = bound.arcs.iter().zip(map.fields.iter()).map(field).collect();
                Shape::Map(Map {
                    fields,
                    template: self.template_form(forms, &map.template, &bound.templates, id),
                    closed: map.closed,
                })
            }
            (View::Container(bound), Shape::List(list)) => {
                let items = bound.arcs.iter().map(|arc| self.form(forms, arc.vertex)).collect();
                Shape::List(List {
                    items,
                    template: self.template_form(forms, &list.template, &bound.templates, id),
                    ..list.clone()
                })
            }
            _ => frozen.shape.clone(),
        };
        let mut form = frozen.with_shape(shape);
        if let Shape::Waiting(_) = form.shape {
            let conjuncts = self.store.vertex(self.store.origin(id)).conjuncts.clone();
            form.note_spelling(conjuncts.iter().all(|conjunct| self.is_spelt_right(conjunct, id)));
        }
        if !form.checks.is_empty() {
            form.checks.clear();
            self.collect_checks(&mut form, &term, id, &mut |engine, condition| engine.form(forms, condition))
                .ok()?;
        }
        Some(form)
    }

    fn alternative_forms(&mut self, forms: &mut Forms, branches: &Branches) -> Vec<Alternative> {
        let mut alternative = |branch: &Branch| Alternative {
            rank: branch.rank,
            implied: branch.implied,
            value: self.form(forms, branch.vertex),
        };
        let mut all: Vec<_> = branches.all.iter().map(&mut alternative).collect();
        if !branches.twins.is_empty() {
            let mut seen: FxHashSet<_> = all.iter().map(|one| one.value.identity()).collect();
            all.extend(
                branches.twins.iter().map(alternative).filter(|one| seen.insert(one.value.identity())),
            );
        }
        all
    }

    fn recursion_form(&mut self, mut form: Value) -> Value {
        if let Shape::Recursion(recursion) = &form.shape
            && !recursion.name.starts_with('%')
        {
            form.note_spelling(
                recursion.name.starts_with('$') && self.is_same_in_a_copy(VertexId(recursion.vertex)),
            );
        }
        form
    }

    fn retied(&mut self, recursion: &crate::Recursion) -> crate::Recursion {
        let cell = Arc::default();
        self.store.recursions.push((VertexId(recursion.vertex), Arc::clone(&cell)));
        crate::Recursion { target: cell, ..recursion.clone() }
    }

    fn template_form(
        &mut self,
        forms: &mut Forms,
        frozen: &Option<Template>,
        templates: &[Conjunct],
        id: VertexId,
    ) -> Option<Template> {
        let frozen = frozen.as_ref()?;
        let instance =
            self.store.add_child(id, Step::from("&"), Role::Instance, templates.iter().cloned().collect());
        let mut value = self.form(forms, instance);
        if !value.summary.has(Summary::INTRICATE)
            && !templates.iter().all(|template| self.is_spelt_right(template, instance))
        {
            Arc::make_mut(&mut value).summary.flags |= Summary::INTRICATE;
        }
        Some(Template { value, text: frozen.text.clone() })
    }

    /// A copy of a recursive value stays a name wherever the printed form would otherwise unfold once more
    /// each time that it is read back.
    fn form_of_copy(&mut self, forms: &mut Forms, copy: CopyOf, term: &Term, id: VertexId) -> Option<Value> {
        let source = self.freeze(copy.vertex);

        let stays_a_name = |expr: &ExprId| match self.program.expr(*expr).kind {
            _ if matches!(forms.done.get(&copy.vertex), Some(None)) => true,
            ExprKind::Alias(alias) => self.program.is_recursive_alias(alias),
            ExprKind::Reference(Origin::Root, _) => {
                self.may_end(id) && source.summary.has(Summary::RECURSIVE)
            }
            _ => false,
        };
        let source = match copy.expr.filter(stays_a_name) {
            Some(expr) => {
                let recursion = self.recursion(copy.vertex, expr, id);
                Arc::new(self.recursion_form(Value::new(Shape::Recursion(recursion), term.site)))
            }
            None if copy.keeps(&source) && self.store.writes.is_empty() => self.form(forms, copy.vertex),
            None => return None,
        };
        Some(as_copy(&source, term))
    }

    /// The vertex's conjuncts, with each operand of `&` on its own.
    pub(super) fn operands_at(&self, id: VertexId) -> Vec<Conjunct> {
        let mut operands = Vec::new();
        for conjunct in &self.store.vertex(id).conjuncts {
            match conjunct.expr().filter(|_| !conjunct.flags.has(Flags::CLOSE.and(Flags::LIFT))) {
                Some(expr) => operands.extend(
                    self.program
                        .meet_operands(expr)
                        .into_iter()
                        .map(|expr| Conjunct { source: Source::Expr(expr), ..conjunct.clone() }),
                ),
                None => operands.push(conjunct.clone()),
            }
        }
        operands
    }

    fn with_expressions(&mut self, forms: &mut Forms, frozen: &Value, id: VertexId) -> Option<Value> {
        let (mut expressions, mut rest, mut known) = (Vec::new(), Vec::new(), Vec::new());
        let (mut operands, mut is_spelt_right, mut is_exact) = (self.operands_at(id), true, false);
        // Data may bring back an alternative that has failed, so the choice stays as it was written. Those of
        // several unions are pruned without a record.
        let may_revive = frozen.may_vary()
            && matches!(self.view(id).as_deref(), Some(View::Choice(branches)) if branches.revivable || branches.multiplied);
        while let Some(operand) = operands.pop() {
            let stays = |expr: &ExprId| {
                (may_revive && self.program.expr(*expr).uses.has(Uses::CONTEXT))
                    || self.is_open(forms, *expr, operand.scope, id, id)
                    || (frozen.summary.waits() && self.is_stuck(*expr, operand.scope, id))
            };
            match operand.expr().filter(stays) {
                // The value has the mark or the note already.
                Some(expr)
                    if let Some((
                        Function::Type | Function::Hide | Function::Meta | Function::Deprecate,
                        [inner, ..],
                    )) = self.program.call(expr) =>
                {
                    let inner = self.program.meet_operands(*inner).into_iter();
                    operands
                        .extend(inner.map(|expr| Conjunct { source: Source::Expr(expr), ..operand.clone() }));
                }
                Some(expr) => {
                    expressions.push(self.written(expr, id));
                    is_exact |= operand.flags.has(Flags::EXACT);
                    is_spelt_right &= self.is_spelt_right(&operand, id);
                    // Whatever the target comes to hold lies within its schema.
                    known.extend(self.is_reference(expr).then_some(operand));
                }
                None => rest.push(operand),
            }
        }
        if expressions.is_empty() {
            return None;
        }
        rest.reverse();
        let has_rest = !rest.is_empty();
        let part = |engine: &mut Self, conjuncts: Vec<Conjunct>| {
            let vertex = engine.store.add_beside(id, Role::Argument, conjuncts);
            // The expressions may bring keys that the rest refers to.
            engine.store.edit(vertex).within.instance = true;
            vertex
        };
        let known = (!known.is_empty())
            .then(|| part(self, rest.iter().cloned().chain(known).collect()))
            .map(|vertex| self.freeze(vertex));
        let rest = part(self, rest);
        let rest = self.form(forms, rest);

        let rest = Arc::new(Value { marks: crate::Marks::default(), notes: None, ..rest.as_ref().clone() });
        // Met with `top`, what comes to be absent is asked for all the same.
        if has_rest && rest.is_top() {
            expressions.push(Written::new("top"));
        }
        let mut form =
            Value::waiting(expressions.into_iter().map(crate::Residual::open).collect(), rest, frozen.site);
        form.note_spelling(is_spelt_right);
        if let Shape::Waiting(waiting) = &mut form.shape {
            waiting.is_exact = is_exact;
            waiting.known = known.unwrap_or_else(|| waiting.rest.clone());
        }
        Some(Value { marks: frozen.marks, notes: frozen.notes.clone(), ..form })
    }

    fn is_stuck(&mut self, expr: ExprId, scope: Scope, at: VertexId) -> bool {
        // The text of a `_` would mean nothing outside its generator.
        !self.program.expr(expr).uses.has(Uses::HOLE)
            && self.evaluate(expr, scope, at).parts.iter().any(|part| matches!(part, Part::Stuck(_)))
    }
}
