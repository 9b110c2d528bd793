//! Calls and operators: reading their arguments, and handing each to its family.

mod arguments;
mod emit;
mod generators;
mod inputs;
mod key;
mod notes;

use std::sync::Arc;

use self::arguments::CallArguments;
use super::reference::Usage;
use super::term::{Base, Body, Built, BuiltEntry, Closure, Part, Placing, Term};
use super::{Engine, Flags, Flow, Halt, Scope, Source, VertexId};
use crate::builtins::Mode;
use crate::functions::{self, Product};
use crate::program::{ExprId, ExprKind};
use crate::value::Written;
use crate::{Code, Function, Kind, Operation, Scalar, Site, Step, Text};

type Operand = functions::Operand<VertexId>;

/// A call under evaluation.
#[derive(Clone, Copy)]
struct Call<'p> {
    function: Function,
    arguments: &'p [ExprId],
    site: Site,
    scope: Scope,
    at: VertexId,
}

impl Call<'_> {
    /// Lowering has checked the number of arguments, so a required one is there.
    fn required(&self, index: usize) -> Flow<ExprId> {
        self.arguments.get(index).copied().ok_or(Halt::Stuck)
    }
}

impl<'p> Engine<'p> {
    pub(super) fn call(
        &mut self,
        function: Function,
        arguments: &'p [ExprId],
        id: ExprId,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Term> {
        use Function as F;
        let site = self.program.site(id);
        let call = Call { function, arguments, site, scope, at };
        let closure = Closure { expr: id, placing: Placing::new(scope) };
        match function {
            F::Map => Ok(Term::new(Base::Kind(Kind::Map), site)),
            F::List => Ok(Term::new(Base::Kind(Kind::List), site)),
            F::Close
            | F::Open
            | F::Type
            | F::Hide
            | F::Copy
            | F::Move
            | F::Pref
            | F::Super
            | F::Deprecate
            | F::Meta => self.wrap(call),
            F::Maybe => match call.required(0)? {
                inner if self.is_reference(inner) => self.reference(inner, true, scope, at),
                inner => match self.evaluate(inner, scope, at) {
                    term if term.waits() && self.is_worked_out_of_inputs(inner) => Err(Halt::Stuck),
                    term => Ok(term),
                },
            },
            F::Key => self.key(call),
            F::Min
            | F::Max
            | F::Above
            | F::Below
            | F::Neq
            | F::Multiple
            | F::Re
            | F::Format
            | F::Length
            | F::Unique => self.limit(call),
            F::Must | F::Nof | F::When | F::Contains | F::Keys | F::Members | F::Rest => {
                Ok(Term::of_part(Part::Check(closure), site))
            }
            F::Refer | F::Rel | F::Acyclic | F::Inverse => Ok(Term::of_part(Part::Link(closure), site)),
            F::Among => self.among(call),
            F::Named | F::Under | F::Glob | F::Holds | F::Url | F::Cidr | F::Shell | F::Sql => {
                Err(Halt::Stuck)
            }
            F::Said | F::Session | F::Argument | F::Result | F::Recall | F::Now | F::Cwd => self.input(call),
            F::Pack => self.pack(call),
            F::Each => self.each(call),
            F::Filter => self.filter(call),
            F::Match => {
                self.arm(arguments, site, scope, at).map(|(_, result)| self.evaluate(result, scope, at))
            }
            F::Emit => self.emit(call),
            F::Add
            | F::Sub
            | F::Mul
            | F::Div
            | F::Mod
            | F::Rem
            | F::Sum
            | F::Least
            | F::Greatest
            | F::Count
            | F::Names
            | F::Urls
            | F::Seconds
            | F::Pick
            | F::Sort
            | F::Join
            | F::Upper
            | F::Lower
            | F::Esc
            | F::Usc
            | F::Rep
            | F::Translate
            | F::Split
            | F::Nom
            | F::Path => self.compute(Operation::Function(function), arguments, id, scope, at),
        }
    }

    pub(super) fn compute(
        &mut self,
        operation: Operation,
        operands: &[ExprId],
        id: ExprId,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Term> {
        let site = self.program.site(id);
        Ok(match functions::compute(operation, &mut self.arguments(operands, site, scope, at))? {
            Product::Scalar(scalar) => Term::scalar(scalar, site),
            Product::Members(members) => list_of(members.into_iter().map(Source::Member), site, scope),
            Product::Texts(texts) => {
                list_of(texts.into_iter().map(|text| text_source(text, site)), site, scope)
            }
            Product::Record(fields) => {
                let fields =
                    fields.into_iter().map(|(key, text)| (Step::from(key), text_source(text, site), None));
                self.close(built(Kind::Map, fields, site, scope), site, at)
            }
        })
    }

    fn limit(&mut self, call: Call<'p>) -> Flow<Term> {
        match functions::atom(call.function, &mut self.arguments_of(call)) {
            Ok(limits) if limits.can_hold(Kind::Top) => {
                Ok(Term { limits: Some(Arc::new(limits)), ..Term::top(call.site) })
            }
            Ok(limits) => self.refuse(
                Code::Constraint,
                call.at,
                call.site,
                format!("no value passes {}", limits.canon()),
            ),
            // Two fields may bound each other. Neither is concrete then, so both wait. A cycle that lies
            // elsewhere is reported there.
            Err(Halt::Error(error)) if error.code == Code::PathCycle => Err(Halt::Stuck),
            Err(halt) => Err(halt),
        }
    }

    fn arguments_of(&mut self, call: Call<'p>) -> CallArguments<'_, 'p> {
        self.arguments(call.arguments, call.site, call.scope, call.at)
    }

    fn wrap(&mut self, call: Call<'p>) -> Flow<Term> {
        let (inner, Call { site, scope, at, .. }) = (call.required(0)?, call);
        let mut term = self.evaluate(inner, scope, at);
        match call.function {
            Function::Close => term = self.close(term, site, at),
            Function::Open => term.open(),
            Function::Type => term.marks.typed = true,
            Function::Hide => term.marks.hidden = true,
            Function::Copy => term.inherit(Flags::UNMARKED),
            Function::Pref => term = self.prefer(term, scope, at),
            Function::Super => term = self.lift(term, scope, at),
            Function::Move => {
                if self.is_reference(inner) && !self.store.vertex(at).within.instance && !self.awaits_data() {
                    let source = self.target(inner, false, Usage::Constraint, scope, at)?;
                    self.store.moved.push(self.store.path(source));
                }
                term = self.prefer(term, scope, at);
            }
            _ => match self.annotate(&mut term, call) {
                // A note refuses nothing, so data need not settle it.
                Err(Halt::Stuck) if self.awaits_data() => {}
                annotated => annotated?,
            },
        }
        Ok(term)
    }

    pub(super) fn is_reference(&self, expr: ExprId) -> bool {
        matches!(self.program.expr(expr).kind, ExprKind::Reference(..))
    }

    /// The canon of a call that waits. A reference to a plain value shows that value.
    pub(super) fn stuck_text(&mut self, id: ExprId, scope: Scope, at: VertexId) -> Written {
        let program = self.program;
        let (operands, function) = match program.expr(id).kind {
            _ if self.awaits_data() => return self.written_later(id, at),
            ExprKind::Call(function, run) if function.computes() && function != Function::Match => {
                (program.operands(run), Some(function))
            }
            ExprKind::Sum(run) => (program.operands(run), None),
            _ => return self.written_later(id, at),
        };
        let mut texts = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            let is_read = function.is_none_or(|function| function.mode(index) == Mode::Value);
            let is_name = matches!(program.expr(*operand).kind, ExprKind::Reference(..) | ExprKind::Hole);
            let text = (is_read && is_name).then(|| self.plain_canon(*operand, scope, at)).flatten();
            texts.push(text.unwrap_or_else(|| self.written(*operand, at)));
        }
        let text = match function {
            Some(function) => format!(
                "{}({})",
                function.builtin().name,
                texts.iter().map(|text| &**text.text()).collect::<Vec<_>>().join(",")
            ),
            None => {
                texts.iter().map(|text| crate::value::as_operand(text.text())).collect::<Vec<_>>().join("+")
            }
        };
        let _ = self.spend_on_text(text.len(), at);
        Written::new(text)
    }

    fn plain_canon(&mut self, expr: ExprId, scope: Scope, at: VertexId) -> Option<Written> {
        let id = self.argument(expr, scope, at).ok()?;
        let term = self.term(id)?;
        let is_plain = |part: &Part| match part {
            Part::Piece(piece) => {
                matches!(piece.body, Body::Literal(expr) if self.program.expr(expr).uses.is_plain())
            }
            Part::Choice(options) => options.flat,
            Part::Seal(_) => true,
            _ => false,
        };
        (term.parts.iter().all(is_plain) && !self.is_busy(id))
            .then(|| Written::new(self.freeze(id).pinned_canon()))
    }
}

/// A container of these members. A map's are in the order of their keys.
fn built(
    kind: Kind,
    members: impl IntoIterator<Item = (Step, Source, Option<VertexId>)>,
    site: Site,
    scope: Scope,
) -> Term {
    let entry =
        |(step, source, hole)| BuiltEntry { step, optional: false, site, source, flags: Flags::NONE, hole };
    let entries = members.into_iter().map(entry).collect();
    Term::container(kind, Body::Built(Arc::new(Built { entries, templates: Vec::new() })), scope, site)
}

fn list_of(items: impl IntoIterator<Item = Source>, site: Site, scope: Scope) -> Term {
    built(
        Kind::List,
        items.into_iter().zip(0..).map(|(source, index)| (Step::Index(index), source, None)),
        site,
        scope,
    )
}

fn text_source(text: impl Into<Text>, site: Site) -> Source {
    Source::Term(Arc::new(Term::scalar(Scalar::Text(text.into()), site)))
}
