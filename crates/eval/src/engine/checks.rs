//! Freezing the atoms that hold conditions, and the marks of links.

use std::sync::Arc;

use super::fit::{Fit, Strictness};
use super::term::{Closure, Part, Placing, Taint, Term};
use super::{Conjunct, Engine, Flags, Flow, Halt, Role, Scope, Source, VertexId};
use crate::functions::{self, Arguments};
use crate::program::ExprId;
use crate::value::{Summary, Unmet, Written};
use crate::{
    Check, Code, Error, Function, Kind, Limits, Link, Op, Residual, Rule, Scalar, Shape, Step, Subject, Text,
    Value,
};

/// Gives a condition's vertex its value: the frozen one, or the form.
type ValueOf<'f, 'p> = &'f mut dyn FnMut(&mut Engine<'p>, VertexId) -> Arc<Value>;

impl<'p> Engine<'p> {
    /// Gives the value the term's checks, each once, and returns those that wait for a count or a message.
    pub(super) fn collect_checks(
        &mut self,
        value: &mut Value,
        term: &Term,
        id: VertexId,
        value_of: ValueOf<'_, 'p>,
    ) -> Result<Vec<Residual>, Arc<Error>> {
        let mut waiting = Vec::new();
        for part in &term.parts {
            let Part::Check(closure) = part else { continue };
            if let Some(subject) = self.already_judged_by(closure, id) {
                self.allow_itself(subject, closure.expr, "one of its own conditions")?;
                continue;
            }
            let outer = std::mem::replace(&mut self.taint, Taint::NONE);
            let rule = self.rule(closure, id, value_of);
            value.summary.flags |= std::mem::replace(&mut self.taint, outer).flags();
            let site = self.program.site(closure.expr);
            match rule {
                Ok((rule, None)) => value.add_check(Check { rule, site }),
                Ok((rule, Some(argument))) => {
                    let op = Op::Check { check: Check { rule, site }, argument };
                    waiting.push(Residual::new(op, site, self.written(closure.expr, id)));
                }
                Err(Halt::Error(error)) => return Err(error),
                Err(Halt::Stuck) => waiting.push(Residual::open(self.written(closure.expr, id))),
                Err(Halt::Absent) => {}
            }
        }
        if let Some(fault) = value
            .checks
            .iter()
            .flat_map(|check| check.rule.conditions())
            .find_map(|condition| condition.fault())
        {
            return Err(fault);
        }
        // Two that print alike may yet differ in what they read of the data.
        if value.checks.len() > 1 && !self.awaits_data() {
            self.spend(value.summary.size as usize / 4, id)?;
            let mut seen = rustc_hash::FxHashSet::default();
            value.checks.retain(|check| seen.insert(check.identity()));
        }
        Ok(waiting)
    }

    /// A scalar is judged now. A container may yet grow, so what it breaks is kept for generation.
    pub(super) fn add_checks(
        &mut self,
        value: &mut Value,
        term: &Term,
        id: VertexId,
        waiting: &mut Vec<Residual>,
    ) -> Result<(), Arc<Error>> {
        waiting.extend(self.collect_checks(value, term, id, &mut Engine::freeze)?);
        match &value.shape {
            Shape::Scalar(_) => {
                for check in std::mem::take(&mut value.checks) {
                    match self.passes(id, &check.rule, Strictness::Meets) {
                        Fit::Yes => {}
                        Fit::No => {
                            return Err(Arc::new(check.error(
                                value,
                                self.store.path(id),
                                term.taint.has(Taint::UNSURE),
                            )));
                        }
                        Fit::Maybe | Fit::Possibly if self.awaits_data() => value.checks.push(check),
                        Fit::Maybe | Fit::Possibly => {
                            waiting.push(Residual::open(Written::new(check.identity())))
                        }
                    }
                }
            }
            // Where data is to come, the judge has the last word.
            Shape::Map(_) | Shape::List(_)
                if !(self.awaits_data() && (value.may_vary() || self.holds_data(id))) =>
            {
                if let Some(limits) = value.limits.clone() {
                    if value.breaks_for_good(&limits) {
                        return Err(Arc::new(value.limits_error(self.store.path(id))));
                    }
                    value.unmet = (self.within_limits(id, &limits) == Fit::No).then_some(Unmet::Limits);
                }
                let failed = value
                    .checks
                    .iter()
                    .position(|check| self.passes(id, &check.rule, Strictness::Meets) != Fit::Yes);
                for check in value.checks.iter().filter(|_| failed.is_some()) {
                    if let Rule::Must { condition, .. } = &check.rule
                        && self.fit(id, condition, Strictness::CouldMeet) == Fit::No
                    {
                        let provisional =
                            value.summary.has(Summary::DYNAMIC) || term.taint.has(Taint::UNSURE);
                        return Err(Arc::new(check.error(value, self.store.path(id), provisional)));
                    }
                }
                value.unmet = value.unmet.or(failed.map(|index| Unmet::Check(index as u32)));
            }
            _ => {}
        }
        Ok(())
    }

    /// With the rule comes its count or its message, if that waits for data.
    fn rule(
        &mut self,
        closure: &Closure,
        id: VertexId,
        value_of: ValueOf<'_, 'p>,
    ) -> Flow<(Rule, Option<Arc<Value>>)> {
        let (function, arguments) = self.program.call(closure.expr).ok_or(Halt::Stuck)?;
        let scope = Scope { frame: closure.placing.scope.frame, trail: self.place(closure.placing, id) };
        let (mut count, mut message) =
            (Arc::new(Limits::at_least(1, self.program.site(closure.expr))), Text::default());
        let mut call = self.arguments(arguments, self.program.site(closure.expr), scope, id);
        let (index, read) = match (function, arguments.len()) {
            (Function::Must, _) => {
                (1, functions::text(function, 1, Code::InvalidArg, &mut call).map(|text| message = text))
            }
            (Function::Nof, _) => (0, call.counts(0).map(|limits| count = limits)),
            (Function::Contains, 2) => (1, call.counts(1).map(|limits| count = limits)),
            _ => (0, Ok(())),
        };
        let argument = match read {
            Err(Halt::Stuck) if self.awaits_data() => {
                Some(self.operand_value(arguments[index], Placing::new(scope), id, id))
            }
            read => read.map(|()| None)?,
        };
        let mut condition = |subject: Subject<()>, expr: &ExprId| {
            let conjuncts = [Conjunct::new(Source::Expr(*expr), scope)];
            let vertex = match subject {
                Subject::Whole => self.store.add_beside(id, Role::Condition(id), conjuncts),
                Subject::Key(()) => self.store.add_beside(id, Role::Argument, conjuncts),
                Subject::Member(()) if self.awaits_data() => {
                    let member = self.any_member(id);
                    self.store.add_beside(member, Role::Pattern(Some(member)), conjuncts)
                }
                Subject::Member(()) => {
                    self.store.add_child(id, Step::from("&"), Role::Instance, conjuncts.into_iter().collect())
                }
            };
            value_of(self, vertex)
        };
        let (whole, member, key) = (Subject::Whole, Subject::Member(()), Subject::Key(()));
        let rule = match (function, arguments) {
            (Function::Must, [test, _]) => Rule::Must { condition: condition(whole, test), message },
            (Function::Nof, [_, tests @ ..]) => {
                Rule::Nof { count, conditions: tests.iter().map(|test| condition(whole, test)).collect() }
            }
            (Function::When, [test, then, otherwise @ ..]) => Rule::When {
                condition: condition(whole, test),
                then: condition(whole, then),
                otherwise: otherwise.first().map(|otherwise| condition(whole, otherwise)),
            },
            (Function::Contains, [test, ..]) => Rule::Contains { condition: condition(member, test), count },
            (Function::Keys, [test]) => Rule::Keys(condition(key, test)),
            (Function::Members, [name, test]) => {
                Rule::Members { condition: condition(member, test), key: condition(key, name) }
            }
            (Function::Rest, [test, covered @ ..]) => Rule::Rest {
                condition: condition(member, test),
                covered: covered.iter().map(|name| condition(key, name)).collect(),
            },
            _ => return Err(Halt::Stuck),
        };
        Ok((rule, argument))
    }

    /// Whether the vertex's value, as it stands, passes an atom that holds conditions. `must` asks only as much
    /// as `strictness` does.
    pub(super) fn passes(&mut self, id: VertexId, rule: &Rule, strictness: Strictness) -> Fit {
        let strictness = if matches!(rule, Rule::Must { .. }) { strictness } else { Strictness::Satisfies };
        let apply = |engine: &mut Self, members: Option<&[VertexId]>| {
            let Ok(ruling) = rule.apply(members.map(|all| all.iter().copied()), &mut |question| {
                let fit = match question.subject {
                    Subject::Whole => engine.fit(id, question.condition, strictness),
                    Subject::Member(member) => engine.fit(member, question.condition, strictness),
                    Subject::Key(member) => engine.key_fit(member, question.condition),
                };
                Ok::<_, std::convert::Infallible>(fit.truth())
            });
            Fit::from(ruling.truth())
        };
        match rule.container() {
            Some(kind) => self.over_members(id, kind, |engine, members| apply(engine, Some(members))),
            None => apply(self, None),
        }
    }

    fn key_fit(&mut self, member: VertexId, condition: &Value) -> Fit {
        let key = match &self.store.vertex(member).step {
            Step::Key(key) => Scalar::Text(key.clone()),
            Step::Index(index) => Scalar::Number(crate::Number::integer(i64::from(*index))),
        };
        let key = self.hold(Term::scalar(key, crate::Site::NONE), member);
        self.fit(key, condition, Strictness::Satisfies)
    }

    pub(super) fn add_links(
        &mut self,
        value: &mut Value,
        term: &Term,
        id: VertexId,
    ) -> Result<(), Arc<Error>> {
        let mut link: Option<Link> = None;
        for part in &term.parts {
            let Part::Link(closure) = part else { continue };
            let Some((function, arguments)) = self.program.call(closure.expr) else { continue };
            let (link, scope, site) =
                (link.get_or_insert_default(), closure.placing.scope, self.program.site(closure.expr));
            let is_member = closure.placing.flags.has(Flags::LINK_MEMBER);
            let mut is_shown = true;
            match (function, arguments) {
                (Function::Acyclic, _) => link.acyclic = true,
                (Function::Inverse, _) => {
                    let mut call = self.arguments(arguments, self.program.site(closure.expr), scope, id);
                    match functions::text(function, 0, Code::InverseName, &mut call) {
                        Ok(name) if aontu_syntax::is_bare_step(&name) => link.inverses.push(name),
                        Err(Halt::Error(error)) => return Err(error),
                        _ => {
                            return Err(Arc::new(self.error(
                                Code::InverseName,
                                id,
                                site,
                                "inverse() takes the key of a relation, as one word",
                            )));
                        }
                    }
                }
                _ => {
                    let holds_addresses = match &value.shape {
                        Shape::Scalar(Scalar::Address(_)) => {
                            let demand = |expr: &ExprId| {
                                Conjunct::new(
                                    Source::Expr(*expr),
                                    Scope { trail: Scope::ROOT.trail, ..scope },
                                )
                            };
                            link.demands.extend(arguments.first().map(demand));
                            true
                        }
                        Shape::Map(_) | Shape::List(_) => function == Function::Rel && !is_member,
                        Shape::Kind(kind) => {
                            kind.meet(Kind::Address).is_some()
                                || (function == Function::Rel && matches!(kind, Kind::Map | Kind::List))
                        }
                        _ => false,
                    };
                    if !holds_addresses {
                        let code =
                            if function == Function::Rel { Code::RelAddress } else { Code::ReferAddress };
                        let error = self.error(
                            code,
                            id,
                            term.site,
                            format!(
                                "a link needs an address made by path(), and this is {}",
                                term.describe()
                            ),
                        );
                        return Err(Arc::new(error.at(site, "")));
                    }
                    is_shown = matches!(value.shape, Shape::Kind(_));
                    link.is_member |= is_member;
                    link.relation |= function == Function::Rel;
                    link.refer |= function == Function::Refer;
                }
            }
            if is_shown {
                link.calls.push(self.written_as(closure.expr, closure.placing.flags, id));
            }
        }
        if let Some(mut link) = link {
            // `refer` and `rel` print before `acyclic` and `inverse`.
            link.calls
                .sort_by(|a, b| (!a.text().starts_with("re"), a).cmp(&(!b.text().starts_with("re"), b)));
            link.calls.dedup();
            value.link = Some(Arc::new(link));
            value.summary.flags |= Summary::LINKED;
        }
        Ok(())
    }
}
