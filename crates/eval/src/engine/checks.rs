//! Freezing the atoms that hold conditions, and the marks of links.

use std::sync::Arc;

use super::fit::{Fit, Strictness};
use super::term::{Closure, Part, Taint, Term};
use super::{Conjunct, Engine, Flags, Flow, Halt, Role, Scope, Source, VertexId};
use crate::program::ExprId;
use crate::value::{Summary, Unmet, Written};
use crate::{
    Check, Code, Error, Function, Kind, Limits, Link, MemberCondition, Rule, Scalar, Shape, Step, Value,
};

/// Gives a condition's vertex its value: the frozen one, or the form.
type ValueOf<'f, 'p> = &'f mut dyn FnMut(&mut Engine<'p>, VertexId) -> Arc<Value>;

impl<'p> Engine<'p> {
    /// Gives the value the term's checks, each once, and returns the text of those that wait for a count.
    pub(super) fn collect_checks(
        &mut self,
        value: &mut Value,
        term: &Term,
        id: VertexId,
        value_of: ValueOf<'_, 'p>,
    ) -> Result<Vec<Written>, Arc<Error>> {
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
            match rule {
                Ok(rule) => value.add_check(Check { rule, site: self.program.site(closure.expr) }),
                Err(Halt::Error(error)) => return Err(error),
                Err(Halt::Stuck) => waiting.push(self.written(closure.expr, id)),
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
        if value.checks.len() > 1 && self.data.is_none() {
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
        waiting: &mut Vec<Written>,
    ) -> Result<(), Arc<Error>> {
        waiting.extend(self.collect_checks(value, term, id, &mut Engine::freeze)?);
        match &value.shape {
            Shape::Scalar(_) => {
                for check in std::mem::take(&mut value.checks) {
                    match self.passes(id, &check.rule) {
                        Fit::Yes => {}
                        Fit::No => {
                            return Err(Arc::new(check.error(
                                value,
                                self.store.path(id),
                                term.taint.has(Taint::UNSURE),
                            )));
                        }
                        Fit::Maybe | Fit::Possibly => waiting.push(Written(check.identity().into())),
                    }
                }
            }
            Shape::Map(_) | Shape::List(_) if self.data.is_some() && self.is_settled_by_data(term, id) => {
                if value.limits.clone().is_some_and(|limits| self.within_limits(id, &limits) == Fit::No) {
                    return Err(Arc::new(value.limits_error(self.store.path(id))));
                }
                let mut fit = |rule: &Rule| match rule {
                    Rule::Must { condition, .. } => self.fit(id, condition, Strictness::Satisfies),
                    _ => self.passes(id, rule),
                };
                if let Some(check) = value.checks.iter().find(|check| fit(&check.rule) != Fit::Yes) {
                    return Err(Arc::new(check.error(value, self.store.path(id), false)));
                }
            }
            // With data here, the judge has the last word.
            Shape::Map(_) | Shape::List(_) if self.store.vertex(id).data.is_none() => {
                if let Some(limits) = value.limits.clone() {
                    if value.breaks_for_good(&limits) {
                        return Err(Arc::new(value.limits_error(self.store.path(id))));
                    }
                    value.unmet = (self.within_limits(id, &limits) == Fit::No).then_some(Unmet::Limits);
                }
                let failed = value.checks.iter().position(|check| self.passes(id, &check.rule) != Fit::Yes);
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

    fn rule(&mut self, closure: &Closure, id: VertexId, value_of: ValueOf<'_, 'p>) -> Flow<Rule> {
        let (function, arguments) = self.program.call(closure.expr).ok_or(Halt::Stuck)?;
        let scope = Scope { frame: closure.placing.scope.frame, trail: self.place(closure.placing, id) };
        let conjunct = |expr: &ExprId| Conjunct::new(Source::Expr(*expr), scope);
        let mut values = |engine: &mut Self, role: Role, exprs: &[ExprId]| -> Vec<Arc<Value>> {
            let value = |expr| {
                let vertex = match role {
                    Role::Instance => engine.store.add_child(
                        id,
                        Step::from("&"),
                        role,
                        [conjunct(expr)].into_iter().collect(),
                    ),
                    _ => engine.store.add_beside(id, role, [conjunct(expr)]),
                };
                value_of(engine, vertex)
            };
            exprs.iter().map(value).collect()
        };
        let mut one = |engine: &mut Self, role: Role, expr: &ExprId| {
            values(engine, role, &[*expr]).pop().ok_or(Halt::Stuck)
        };
        let (on_value, on_member, on_key) = (Role::Condition(id), Role::Instance, Role::Argument);
        Ok(match (function, arguments) {
            (Function::Must, [test, message]) => {
                let message = self.text_argument(*message, Code::InvalidArg, scope, id)?;
                Rule::Must { condition: one(self, on_value, test)?, message }
            }
            (Function::Nof, [count, tests @ ..]) => {
                Rule::Nof { count: self.count(*count, scope, id)?, conditions: values(self, on_value, tests) }
            }
            (Function::When, [test, then, otherwise @ ..]) => Rule::When {
                condition: one(self, on_value, test)?,
                then: one(self, on_value, then)?,
                otherwise: values(self, on_value, otherwise).pop(),
            },
            (Function::Contains, [test, count @ ..]) => {
                let count = match count.first() {
                    Some(count) => self.count(*count, scope, id)?,
                    None => Arc::new(Limits::at_least(1, self.program.site(closure.expr))),
                };
                let value = one(self, on_member, test)?;
                Rule::Contains { condition: self.member_condition(value, conjunct(test), id), count }
            }
            (Function::Keys, [test]) => Rule::Keys(one(self, on_key, test)?),
            (Function::Members, [key, test]) => {
                let value = one(self, on_member, test)?;
                Rule::Members {
                    key: one(self, on_key, key)?,
                    condition: self.member_condition(value, conjunct(test), id),
                }
            }
            (Function::Rest, [test, covered @ ..]) => {
                let value = one(self, on_member, test)?;
                Rule::Rest {
                    condition: self.member_condition(value, conjunct(test), id),
                    covered: values(self, on_key, covered),
                }
            }
            _ => return Err(Halt::Stuck),
        })
    }

    fn member_condition(&mut self, value: Arc<Value>, conjunct: Conjunct, id: VertexId) -> MemberCondition {
        let depends = value.summary.has(Summary::DYNAMIC | Summary::RECURSIVE);
        let sent = self.members_sent(id, Kind::Top).filter(|_| depends).unwrap_or_default();
        let instances = self.instances(id, sent, &[conjunct]).into_iter().map(|(_, value)| value).collect();
        MemberCondition { value, instances }
    }

    /// Whether the vertex's value, as it stands, passes an atom that holds conditions.
    pub(super) fn passes(&mut self, id: VertexId, rule: &Rule) -> Fit {
        let strict = Strictness::Satisfies;
        match rule {
            Rule::Must { condition, .. } => self.fit(id, condition, Strictness::Meets),
            Rule::Nof { count, conditions } => {
                let fits: Vec<Fit> =
                    conditions.iter().map(|condition| self.fit(id, condition, strict)).collect();
                Fit::counted(&fits, count)
            }
            Rule::When { condition, then, otherwise } => match self.fit(id, condition, strict) {
                Fit::Yes => self.fit(id, then, strict),
                Fit::No => otherwise.as_ref().map_or(Fit::Yes, |otherwise| self.fit(id, otherwise, strict)),
                Fit::Maybe | Fit::Possibly => Fit::Maybe,
            },
            Rule::Contains { condition, count } => self.over_members(id, Kind::List, |engine, members| {
                let fits: Vec<Fit> =
                    members.iter().map(|member| engine.fit(*member, &condition.value, strict)).collect();
                Fit::counted(&fits, count)
            }),
            Rule::Keys(condition) => self.over_members(id, Kind::Map, |engine, members| {
                Fit::all(members.iter().map(|member| engine.key_fit(*member, condition)))
            }),
            Rule::Members { key, condition } => self.over_members(id, Kind::Top, |engine, members| {
                Fit::all(members.iter().map(|member| {
                    engine.key_fit(*member, key).not().max(engine.fit(*member, &condition.value, strict))
                }))
            }),
            Rule::Rest { condition, covered } => self.over_members(id, Kind::Top, |engine, members| {
                Fit::all(members.iter().map(|member| {
                    let is_covered = Fit::any(covered.iter().map(|key| engine.key_fit(*member, key)));
                    is_covered.max(engine.fit(*member, &condition.value, strict))
                }))
            }),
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
                (Function::Inverse, [name]) => {
                    match self.text_argument(*name, Code::InverseName, scope, id) {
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
            link.calls.sort_by(|a, b| (!a.0.starts_with("re"), a).cmp(&(!b.0.starts_with("re"), b)));
            link.calls.dedup();
            value.link = Some(Arc::new(link));
            value.summary.flags |= Summary::LINKED;
        }
        Ok(())
    }
}
