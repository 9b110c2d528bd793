//! Calls and operators: reading their arguments, and handing each to its family.

mod atoms;
mod collections;
mod emit;
mod generators;
mod notes;
mod scalars;

use std::sync::Arc;

pub(crate) use atoms::format_named;

use super::bind::View;
use super::term::{Base, Body, Built, BuiltEntry, Closure, Part, Placing, Taint, Term};
use super::{Engine, Flags, Flow, Halt, Role, Scope, Source, VertexId};
use crate::builtins::Mode;
use crate::program::{ExprId, ExprKind};
use crate::value::Written;
use crate::{Arithmetic, Code, Function, Kind, Scalar, Site, Step, Text};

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

    fn name(&self) -> &'static str {
        self.function.builtin().name
    }
}

/// An argument's final value.
enum Operand {
    Scalar(Scalar),
    Container(Kind, VertexId),
    /// Not concrete: a kind, or `Kind::Top` for an open choice.
    Open(Kind),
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
                inner => Ok(self.evaluate(inner, scope, at)),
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
            F::Pack => self.pack(call),
            F::Each => self.each(call),
            F::Filter => self.filter(call),
            F::Match => {
                self.arm(arguments, site, scope, at).map(|(_, result)| self.evaluate(result, scope, at))
            }
            F::Emit => self.emit(call),
            F::Add => self.arithmetic(call, Arithmetic::Add),
            F::Sub => self.arithmetic(call, Arithmetic::Sub),
            F::Mul => self.arithmetic(call, Arithmetic::Mul),
            F::Div => self.arithmetic(call, Arithmetic::Div),
            F::Mod => self.arithmetic(call, Arithmetic::Mod),
            F::Rem => self.arithmetic(call, Arithmetic::Rem),
            F::Sum | F::Least | F::Greatest => self.aggregate(call),
            F::Pick => self.pick(call),
            F::Sort => self.sort(call),
            F::Join => self.join(call),
            F::Upper | F::Lower => self.change_case(call),
            F::Esc | F::Usc | F::Rep | F::Translate => self.rewrite(call),
            F::Split => self.split(call),
            F::Nom => self.rename(call),
            F::Path => self.address(call),
        }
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
                if self.is_reference(inner) && !self.store.vertex(at).within.instance {
                    let source = self.target(inner, false, scope, at)?.vertex;
                    self.store.moved.push(self.store.path(source));
                }
                term = self.prefer(term, scope, at);
            }
            _ => self.annotate(&mut term, call)?,
        }
        Ok(term)
    }

    fn key(&mut self, call: Call<'p>) -> Flow<Term> {
        let levels =
            match call.arguments.first().map(|levels| {
                self.scalar_argument(*levels, Kind::Integer, Code::KeyLevel, call.scope, call.at)
            }) {
                None => 1,
                Some(levels) => match levels? {
                    Scalar::Number(levels)
                        if Kind::Integer.admits(&Scalar::Number(levels.clone()))
                            || levels.leaf() == crate::Leaf::BigInteger =>
                    {
                        levels.to_i64().and_then(|levels| usize::try_from(levels).ok()).unwrap_or(usize::MAX)
                    }
                    _ => {
                        return self.refuse(
                            Code::KeyLevel,
                            call.at,
                            call.site,
                            "key() takes a whole number of levels",
                        );
                    }
                },
            };
        self.taint.add(Taint::PLACED);
        let mut here = Some(call.at);
        for level in 0..=levels {
            let Some(id) = here else { break };
            let vertex = self.store.vertex(self.pinned_place(id, call.scope));
            match vertex.keyed_as {
                Role::Instance => return Err(Halt::Stuck),
                Role::Member if level == levels => self.taint.add(Taint::DATA),
                _ => {}
            }
            if level == levels && vertex.parent.is_some() {
                return Ok(Term::scalar(Scalar::Text(vertex.step.key()), call.site));
            }
            here = vertex.parent;
        }
        Ok(Term::scalar(Scalar::Text(Text::default()), call.site))
    }

    /// Where a final value stood before a function handed it on to this vertex.
    fn pinned_place(&self, id: VertexId, scope: Scope) -> VertexId {
        self.store
            .trail(scope)
            .filter(|frame| frame.vertex == Some(id))
            .find_map(|frame| frame.pinned)
            .unwrap_or(id)
    }

    pub(super) fn is_reference(&self, expr: ExprId) -> bool {
        matches!(self.program.expr(expr).kind, ExprKind::Reference(..))
    }

    /// The vertex of an argument. A reference gives its target itself, so that marks inside it still count.
    fn argument(&mut self, expr: ExprId, scope: Scope, at: VertexId) -> Flow<VertexId> {
        let (named, forgiving) = match self.program.call(expr) {
            Some((Function::Maybe, [inner])) if self.is_reference(*inner) => (*inner, true),
            _ => (expr, false),
        };
        match self.program.expr(named).kind {
            ExprKind::Hole => self.store.frame(scope.frame).hole.ok_or(Halt::Stuck),
            ExprKind::Reference(..) | ExprKind::Alias(_) => {
                let target = self.target(named, forgiving, scope, at)?;
                let sent = if target.reads_data { self.read_data(target.vertex, scope, at) } else { None };
                Ok(sent.map_or(target.vertex, |term| self.hold(term, at)))
            }
            _ => {
                let term = self.evaluate(expr, scope, at);
                self.hold_argument(term, expr, at)
            }
        }
    }

    /// A conflict in a container that is written as an argument counts, even in a member that is not read.
    fn hold_argument(&mut self, term: Term, expr: ExprId, at: VertexId) -> Flow<VertexId> {
        let held = self.hold(term, at);
        if !matches!(self.program.expr(expr).kind, ExprKind::Literal(_) | ExprKind::Meet(_)) {
            return Ok(held);
        }
        let value = self.freeze(held);
        self.taint.add(Taint::of(value.summary));
        value.errors(false).into_iter().next().map_or(Ok(held), |error| Err(error.into()))
    }

    fn operand_at(&mut self, id: VertexId) -> Flow<Operand> {
        let id = self.settled(id)?;
        let term = self.term(id).filter(|term| !term.waits()).ok_or(Halt::Stuck)?;
        match &term.base {
            _ if term.has_choice() => Ok(Operand::Open(Kind::Top)),
            Base::Absent => Err(Halt::Absent),
            Base::Conflict(error) => Err(error.clone().into()),
            Base::Kind(kind) => {
                Ok(Operand::Open(term.limits.as_ref().and_then(|limits| limits.domain()).unwrap_or(*kind)))
            }
            Base::Scalar(scalar) => Ok(Operand::Scalar(scalar.clone())),
            Base::Container(kind) => Ok(Operand::Container(*kind, id)),
        }
    }

    fn operand(&mut self, expr: ExprId, scope: Scope, at: VertexId) -> Flow<Operand> {
        match &self.program.expr(expr).kind {
            ExprKind::Scalar(scalar) => return Ok(Operand::Scalar(scalar.clone())),
            ExprKind::Call(Function::Maybe, _)
            | ExprKind::Reference(..)
            | ExprKind::Alias(_)
            | ExprKind::Hole => {}
            _ => {
                return match self.evaluate(expr, scope, at) {
                    Term { base: Base::Scalar(scalar), parts, .. } if parts.is_empty() => {
                        Ok(Operand::Scalar(scalar))
                    }
                    term => {
                        let held = self.hold_argument(term, expr, at)?;
                        self.operand_at(held)
                    }
                };
            }
        }
        let id = self.argument(expr, scope, at)?;
        match self.written_scalar(id) {
            Some(Term { base: Base::Scalar(scalar), .. }) => Ok(Operand::Scalar(scalar)),
            _ => self.operand_at(id),
        }
    }

    /// An argument that is not what the call wants. If data could still make it so, the call waits.
    fn unusable<T>(
        &self,
        operand: &Operand,
        expr: ExprId,
        wanted: Kind,
        code: Code,
        at: VertexId,
    ) -> Flow<T> {
        let found = match operand {
            Operand::Open(kind) => {
                let may_fit = kind.meet(wanted).is_some()
                    || (Kind::Number.covers(*kind) && Kind::Number.covers(wanted));
                if may_fit && !self.program.expr(expr).uses.is_plain() {
                    return Err(Halt::Stuck);
                }
                "no one value".to_owned()
            }
            Operand::Scalar(scalar) => crate::value::shorten(scalar.canon()),
            Operand::Container(kind, _) => format!("a {}", kind.name().trim_end_matches("()")),
        };
        let wanted = match wanted {
            Kind::Top => "a number or a string",
            Kind::Integer => "a whole number",
            Kind::String => "a string",
            Kind::Map | Kind::List => "a map or a list",
            _ => "a number",
        };
        self.refuse(
            code,
            at,
            self.program.site(expr),
            format!("this argument must be {wanted}, and it is {found}"),
        )
    }

    /// A number or a string within `wanted`; any number passes for a kind of number.
    fn scalar_argument(
        &mut self,
        expr: ExprId,
        wanted: Kind,
        code: Code,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Scalar> {
        let broad = if wanted == Kind::Integer { Kind::Number } else { wanted };
        match self.operand(expr, scope, at)? {
            Operand::Scalar(scalar)
                if broad.admits(&scalar) && !matches!(scalar, Scalar::Null | Scalar::Bool(_)) =>
            {
                Ok(scalar)
            }
            other => self.unusable(&other, expr, wanted, code, at),
        }
    }

    pub(super) fn text_argument(
        &mut self,
        expr: ExprId,
        code: Code,
        scope: Scope,
        at: VertexId,
    ) -> Flow<Text> {
        match self.operand(expr, scope, at)? {
            Operand::Scalar(Scalar::Text(text) | Scalar::Address(text)) => Ok(text),
            other => self.unusable(&other, expr, Kind::String, code, at),
        }
    }

    fn optional_text(&mut self, call: Call<'p>, index: usize) -> Flow<Option<Text>> {
        call.arguments
            .get(index)
            .map(|expr| self.text_argument(*expr, Code::FuncArg, call.scope, call.at))
            .transpose()
    }

    /// The kind and the members of a call's first argument.
    fn collection(&mut self, call: Call<'p>, code: Code) -> Flow<(Kind, Vec<VertexId>)> {
        let expr = call.required(0)?;
        match self.operand(expr, call.scope, call.at)? {
            Operand::Container(kind, id) => Ok((kind, self.members_of(id)?)),
            other @ Operand::Open(Kind::List) => self.unusable(&other, expr, Kind::List, code, call.at),
            other => self.unusable(&other, expr, Kind::Map, code, call.at),
        }
    }

    fn members_of(&mut self, id: VertexId) -> Flow<Vec<VertexId>> {
        match self.view(id).as_deref() {
            Some(View::Container(bound)) => self.members(bound, id),
            _ => Err(Halt::Stuck),
        }
    }

    /// The member of a container at a step, if generation would keep it.
    fn member_at(&mut self, id: VertexId, step: &Step) -> Flow<Option<VertexId>> {
        let view = self.view(id);
        let Some(View::Container(bound)) = view.as_deref() else { return Ok(None) };
        let Some(arc) = bound.arc(step, self.store) else { return Ok(None) };
        Ok(self.is_member(arc)?.then_some(arc.vertex))
    }

    /// The canon of a call that waits. A reference to a plain value shows that value.
    pub(super) fn stuck_text(&mut self, id: ExprId, scope: Scope, at: VertexId) -> Written {
        let program = self.program;
        let (operands, function) = match program.expr(id).kind {
            ExprKind::Call(function, run) if function.computes() && function != Function::Match => {
                (program.operands(run), Some(function))
            }
            ExprKind::Sum(run) => (program.operands(run), None),
            _ => return self.written(id, at),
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
                texts.iter().map(|text| &*text.0).collect::<Vec<_>>().join(",")
            ),
            None => texts.iter().map(|text| crate::value::as_operand(&text.0)).collect::<Vec<_>>().join("+"),
        };
        let _ = self.spend_on_text(text.len(), at);
        Written(text.into())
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
            .then(|| Written(self.freeze(id).canon().into()))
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
