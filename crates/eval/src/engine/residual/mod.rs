//! From an expression that waits for inert data to its [`Residual`].
//!
//! `Model::schema` evaluates an anchor once more, and there a reference that reads the data is stuck. So is
//! all that depends on it. When its vertex is frozen, each operand is frozen beside it:
//!
//! ```text
//! {cap: hide(100), fee: number, amount: max(sub(.cap, .fee))}
//! ```
//!
//! `max(...)` is stuck, so its operand gets a vertex, where `sub(...)` is stuck in its turn. Of that one's
//! operands, `.cap` is marked and comes to 100, and `.fee` becomes a `Read`.
//!
//! A vertex that holds members has a frame when data is judged, so the frames are the vertex's ancestors.

mod branch;
mod read;
mod unfold;

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

pub(super) use read::Found;
use rustc_hash::FxHashMap;

use super::bind::View;
use super::reference::Usage;
use super::term::{Base, Closure, Part, Placing, Stuck, Taint, Term, Wrapper};
use super::{Conjunct, Engine, Flags, Role, Scope, Source, VertexId};
use crate::program::{ExprId, ExprKind, Program};
use crate::{Code, Error, Function, Generator, Mode, Op, Operation, Pattern, Read, Residual, Step, Value};

/// The source, the container that the copy stands in, and its role there.
type CopyKey = (VertexId, Option<VertexId>, Discriminant<Role>);

#[derive(Clone, Debug, Default)]
pub(super) struct Residuals {
    pub count: usize,
    /// The anchor is a clause of a policy. Nothing declares what its patterns judge, so they may name any key.
    pub is_partial: bool,
    /// A vertex's value as it stands in another container, so that rules which build on each other do not
    /// double in size. `None` while it is under way.
    copies: FxHashMap<CopyKey, Option<Arc<Value>>>,
    unfoldings: FxHashMap<unfold::State, VertexId>,
    unfoldings_of_data: rustc_hash::FxHashSet<VertexId>,
}

impl Residuals {
    /// How many entries name a vertex.
    pub fn listed(&self) -> usize {
        self.copies.len() + self.unfoldings.len()
    }
}

impl Stuck {
    pub fn is_match(&self, program: &Program) -> bool {
        matches!(program.call(self.closure.expr), Some((Function::Match, _)))
            && !self.wrappers.iter().any(|wrapper| matches!(wrapper, Wrapper::Alternative))
    }

    /// An atom only narrows the value that it is met with.
    pub fn gives_a_value(&self, program: &Program) -> bool {
        !program.call(self.closure.expr).is_some_and(|(function, _)| function.is_atom())
    }

    fn seal(&self) -> Option<&super::term::Seal> {
        self.wrappers
            .iter()
            .find_map(|wrapper| if let Wrapper::Close(seal) = wrapper { Some(seal) } else { None })
    }
}

impl<'p> Engine<'p> {
    pub(super) fn residual(&mut self, stuck: &Stuck, id: VertexId) -> Result<Residual, Arc<Error>> {
        let Closure { expr, placing } = stuck.closure;
        let is_lifted = |wrapper: &Wrapper| matches!(wrapper, Wrapper::Super);
        let is_alternative = stuck.wrappers.iter().any(|wrapper| matches!(wrapper, Wrapper::Alternative));
        let op = if stuck.is_match(self.program) {
            // One of too many at this place to be multiplied with each other.
            let alone = Term::of_part(Part::Stuck(Arc::new(stuck.clone())), self.program.site(expr));
            let alone = self.hold_as(Term { may_vanish: true, ..alone }, Role::Alternative(id), id);
            Op::Meet { value: self.freeze(alone), is_alternative: false }
        } else if stuck.wrappers.iter().any(is_lifted) {
            Op::Super(self.operand_value(expr, placing, stuck.at, id))
        } else if is_alternative {
            let vertex = self.beside(Role::Alternative(id), expr, placing, stuck.at, id);
            let seal = if stuck.seal().is_some() { Flags::CLOSE } else { Flags::NONE };
            let conjuncts = &mut self.store.edit(vertex).conjuncts;
            conjuncts.iter_mut().for_each(|one| one.flags = placing.flags.inherited().and(seal));
            Op::Meet { value: self.freeze(vertex), is_alternative }
        } else {
            self.op(stuck, id)?
        };
        let is_copied = placing.homes[0].is_some();
        let is_computed = !is_copied
            && match &op {
                Op::Call { .. } => stuck.gives_a_value(self.program),
                Op::Key { .. } | Op::Generator { .. } => true,
                _ => false,
            };
        let seal = self.sealed_steps(stuck).filter(|_| !matches!(op, Op::Meet { .. } | Op::Super(_)));
        let is_exact = placing.flags.has(Flags::EXACT);
        Ok(Residual { is_computed, is_exact, seal, ..self.new_residual(op, expr, stuck.text.clone()) })
    }

    fn sealed_steps(&self, stuck: &Stuck) -> Option<Box<[Step]>> {
        Some(stuck.seal()?.bodies.iter().flat_map(|body| self.steps_of(body)).collect())
    }

    fn new_residual(&mut self, op: Op, expr: ExprId, text: crate::value::Written) -> Residual {
        self.residuals().count += match &op {
            Op::Generator { .. } => 8,
            Op::Match { arms, .. } => 2 + arms.len() / 16,
            _ => 1,
        };
        Residual::new(op, self.program.site(expr), text)
    }

    fn residuals(&mut self) -> &mut Residuals {
        self.store.residuals.get_or_insert_default()
    }

    fn op(&mut self, stuck: &Stuck, id: VertexId) -> Result<Op, Arc<Error>> {
        let (program, Closure { expr, placing }) = (self.program, stuck.closure);
        let (operation, operands) = match &program.expr(expr).kind {
            _ if self.is_reference(self.forgiven(expr).0) => {
                return Ok(self.reference_op(stuck, Usage::Constraint, id));
            }
            ExprKind::Hole => {
                let binder = self
                    .store
                    .frame(placing.scope.frame)
                    .hole
                    .and_then(|hole| self.store.vertex(hole).parent);
                let up = self.store.lineage(id).skip(1).position(|frame| Some(frame) == binder);
                return Ok(up.map_or(Op::Open, |up| Op::Hole { up }));
            }
            ExprKind::Call(function, run) => (Operation::Function(*function), program.operands(*run)),
            ExprKind::Sum(run) => (Operation::Plus, program.operands(*run)),
            ExprKind::Negate(inner) => (Operation::Negate, std::slice::from_ref(inner)),
            _ => return Ok(Op::Open),
        };
        Ok(match (operation, operands) {
            (Operation::Function(Function::Key), _) => self.key_op(stuck, id),
            (Operation::Function(Function::Pack), &[data, template]) => {
                self.generator(Generator::Pack, data, template, stuck, id)
            }
            (Operation::Function(Function::Each), &[data, template]) => {
                self.generator(Generator::Each, data, template, stuck, id)
            }
            (Operation::Function(Function::Filter), &[data, condition]) => {
                self.generator(Generator::Filter, data, condition, stuck, id)
            }
            (Operation::Function(Function::Emit), _) if self.holds_data(id) => {
                let detail =
                    "emit() cannot read the data that is vetted; write each() with match() in its template";
                return Err(Arc::new(self.error(Code::NotSupported, id, program.site(expr), detail)));
            }
            (Operation::Function(function), _) if !is_residual_call(function) => Op::Open,
            // Such a condition judges other data than stands here, so a name in it stands for a part of that.
            (Operation::Function(function), _) if function.mode(0) == Mode::Condition => {
                let operand = |(index, operand): (usize, &ExprId)| match function.mode(index) {
                    Mode::Condition => {
                        let condition = self.beside(Role::Pattern(None), *operand, placing, stuck.at, id);
                        self.freeze(condition)
                    }
                    _ => self.operand_value(*operand, placing, stuck.at, id),
                };
                Op::Call {
                    operation,
                    operands: operands.iter().enumerate().map(operand).collect(),
                    pattern: None,
                }
            }
            _ => {
                let operands: Box<[_]> = operands
                    .iter()
                    .map(|operand| self.operand_value(*operand, placing, stuck.at, id))
                    .collect();
                let source = operands.get(1).filter(|_| operation == Operation::Function(Function::Rep));
                let pattern = source.and_then(|source| Pattern::new(source.scalar()?.as_text()?).ok());
                Op::Call { operation, operands, pattern }
            }
        })
    }

    fn reference_op(&mut self, stuck: &Stuck, usage: Usage, id: VertexId) -> Op {
        let (expr, is_forgiving) = self.forgiven(stuck.closure.expr);
        match self.find(expr, is_forgiving, usage, stuck.closure.placing.scope, stuck.at) {
            Ok(Found::Data { start, steps, declared }) => {
                let Some((up, steps)) = self.address(start, steps, id) else { return Op::Open };
                let (is_undeclared, declared) =
                    (declared.is_none(), declared.filter(|_| usage == Usage::Constraint));
                let schema = declared.and_then(|target| self.schema_of_copy(target, stuck, id));
                Op::Read(Read { up, steps, is_forgiving, is_undeclared, schema })
            }
            Ok(Found::Inside { vertex, steps }) => match self.copy_value(vertex, Role::Argument, id) {
                Some(of) => Op::Member { of, steps: steps.into(), is_forgiving },
                None => Op::Open,
            },
            Ok(Found::Vertex(_)) | Err(_) => Op::Open,
        }
    }

    /// What the schema says of a reference's target, if that may be a map or a list.
    fn schema_of_copy(&mut self, target: VertexId, stuck: &Stuck, id: VertexId) -> Option<Arc<Value>> {
        let term = self.term(target)?;
        let may_hold_members = match &term.base {
            Base::Kind(kind) => kind.covers(crate::Kind::Map) || kind.covers(crate::Kind::List),
            base => matches!(base, Base::Container(_)),
        };
        if !may_hold_members || term.sole_choice().is_some_and(|options| options.flat) {
            return Some(Value::top());
        }
        // Under a marked key too, the copy's own rules read the copy.
        let role = if self.holds_data(id) { Role::Alternative(id) } else { Role::Pattern(None) };
        if !stuck.wrappers.iter().any(|wrapper| matches!(wrapper, Wrapper::Open)) {
            return self.copy_value(target, role, id);
        }
        let mut term = self.member_copy(target, stuck.closure.placing.scope, id);
        term.open();
        term.parts.retain(|part| !matches!(part, Part::Stuck(_)));
        let opened = self.hold_as(term, role, id);
        Some(self.freeze(opened))
    }

    /// `None` if working it out needs this very value.
    fn copy_value(&mut self, source: VertexId, role: Role, id: VertexId) -> Option<Arc<Value>> {
        let key = (source, self.store.vertex(id).parent, discriminant(&role));
        // Beside an unfolding, the same container lies at a different distance at each level.
        let is_reusable = self.store.vertex(id).keyed_as != Role::Unfolding;
        if let Some(known) = self.residuals().copies.get(&key).filter(|known| is_reusable || known.is_none())
        {
            return known.clone();
        }
        self.residuals().copies.insert(key, None);
        // A reference clears the marks inside what it brings, and an operand skips what they mark.
        let flags = if role == Role::Argument { Flags::NONE } else { Flags::UNMARKED };
        let vertex =
            self.store.add_beside(id, role, [Conjunct::new(Source::Member(source), Scope::ROOT).with(flags)]);
        let value = self.freeze(vertex);
        self.residuals().copies.insert(key, Some(value.clone()));
        Some(value)
    }

    /// An operand of a call that was evaluated at `at`, as it stands at `id`.
    pub(super) fn operand_value(
        &mut self,
        expr: ExprId,
        placing: Placing,
        at: VertexId,
        id: VertexId,
    ) -> Arc<Value> {
        let (named, is_forgiving) = self.forgiven(expr);
        let source = match self.program.expr(named).kind {
            ExprKind::Reference(..) | ExprKind::Alias(_) => {
                Some(self.target(named, is_forgiving, Usage::Operand, placing.scope, at))
            }
            ExprKind::Hole => self.hole(placing.scope).ok().map(Ok),
            _ => None,
        };
        let op = match source {
            Some(Ok(source)) => match self.copy_value(source, Role::Argument, id) {
                Some(value) => return value,
                None => None,
            },
            Some(Err(super::Halt::Stuck)) => Some(Usage::Operand),
            _ => {
                let vertex = self.beside(Role::Argument, expr, placing, at, id);
                return self.freeze(vertex);
            }
        };
        let stuck = Stuck {
            closure: Closure { expr, placing },
            at,
            text: self.written(expr, id),
            wrappers: Vec::new(),
        };
        let op = op.map_or(Op::Open, |usage| self.reference_op(&stuck, usage, id));
        let site = self.program.site(expr);
        let residual = self.new_residual(op, expr, stuck.text);
        Arc::new(Value::waiting(vec![residual], Arc::new(Value::new(crate::Shape::Absent, site)), site))
    }

    /// A vertex beside `id` for an expression that was evaluated at `at`.
    fn beside(&mut self, role: Role, expr: ExprId, placing: Placing, at: VertexId, id: VertexId) -> VertexId {
        let vertex = self.store.add_beside(id, role, []);
        let pinned = Some(self.pinned_place(at, placing.scope)).filter(|at| !self.store.is_beside(*at, id));
        let trail = self.place(Placing { pinned, ..placing }, vertex);
        let conjunct = Conjunct::new(Source::Expr(expr), Scope { trail, ..placing.scope });
        self.store.edit(vertex).conjuncts.push(conjunct);
        vertex
    }

    /// The vertex that describes the data which an operand reads, if it is a plain reference.
    fn describing(&mut self, operand: ExprId, stuck: &Stuck) -> Option<VertexId> {
        let (expr, is_forgiving) = self.forgiven(operand);
        match self.find(expr, is_forgiving, Usage::Operand, stuck.closure.placing.scope, stuck.at) {
            Ok(Found::Data { declared, .. }) => declared,
            _ => None,
        }
    }

    /// A vertex for whatever member data may have in this container.
    pub(super) fn any_member(&mut self, container: VertexId) -> VertexId {
        let templates = match self.view(container).as_deref() {
            Some(View::Container(bound)) if bound.arcs.is_empty() => {
                bound.templates.iter().cloned().collect()
            }
            _ => Default::default(),
        };
        self.store.add_child(container, Step::from("&"), Role::Instance, templates)
    }

    /// A container beside `id`, and in it a vertex for `_`.
    fn bind_hole(&mut self, role: Role, id: VertexId) -> (VertexId, VertexId) {
        let binder = self.hold_as(Term::top(crate::Site::NONE), role, id);
        (binder, self.store.add_child(binder, Step::from("&"), Role::Hole, Default::default()))
    }

    fn generator(
        &mut self,
        generator: Generator,
        data: ExprId,
        template: ExprId,
        stuck: &Stuck,
        id: VertexId,
    ) -> Op {
        let placing = stuck.closure.placing;
        let template = if generator == Generator::Filter {
            let member = self.describing(data, stuck).map(|container| self.any_member(container));
            let (_, hole) = self.bind_hole(Role::Argument, id);
            let scope = self.store.with_hole(placing.scope, hole);
            self.store.add_beside(hole, Role::Pattern(member), [Conjunct::new(Source::Expr(template), scope)])
        } else {
            let (binder, hole) = self.bind_hole(Role::Alternative(id), id);
            let scope = Scope::of(self.place(placing, binder));
            let scope = self.store.with_hole(scope, hole);
            let conjunct = Conjunct::new(Source::Expr(template), scope).with(placing.flags.inherited());
            self.store.add_child(binder, Step::from("&"), Role::Instance, [conjunct].into_iter().collect())
        };
        Op::Generator {
            generator,
            data: self.operand_value(data, placing, stuck.at, id),
            template: self.freeze(template),
        }
    }

    pub(super) fn free_hole(&mut self, Closure { expr, placing }: Closure, id: VertexId) -> Residual {
        let (_, hole) = self.bind_hole(Role::Argument, id);
        let scope = self.store.with_hole(placing.scope, hole);
        let call = self.beside(Role::Argument, expr, Placing { scope, ..placing }, id, hole);
        let (op, text) = (Op::Itself(self.freeze(call)), self.written(expr, id));
        self.new_residual(op, expr, text)
    }

    /// An alternative that is absent drops out. Where only data can tell, it has to say that it is one.
    pub(super) fn as_alternative(&mut self, term: Term, expr: ExprId, scope: Scope, at: VertexId) -> Term {
        if term.may_vanish && term.taint.has(Taint::FORGIVING) && term.waits() {
            Term {
                taint: term.taint,
                marks: term.marks,
                ..self.stuck(expr, scope, at, vec![Wrapper::Alternative])
            }
        } else {
            term
        }
    }
}

/// Whether `vet` can work out a call of it from the values of its operands.
fn is_residual_call(function: Function) -> bool {
    match function {
        Function::Emit => false,
        Function::Maybe => true,
        _ => function.computes() || function.is_limit() || function.is_test(),
    }
}
