//! Freezing the atoms that hold conditions, and the marks of links.

use std::sync::Arc;

use super::fit::{Fit, Strictness};
use super::term::{Closure, Part, Term};
use super::{Conjunct, Engine, Flags, Flow, Halt, Role, Scope, Source, VertexId};
use crate::program::ExprId;
use crate::value::{Summary, Unmet, Written};
use crate::{
    Check, Code, Error, Function, Kind, Limits, Link, MemberCondition, Rule, Scalar, Shape, Step, Value,
};

impl Engine<'_> {
    /// A scalar is judged now. A container may yet grow, so what it breaks is kept for generation.
    pub(super) fn add_checks(
        &mut self,
        value: &mut Value,
        term: &Term,
        id: VertexId,
        waiting: &mut Vec<Written>,
    ) -> Result<(), Arc<Error>> {
        for part in &term.parts {
            let Part::Check(closure) = part else { continue };
            let outer = std::mem::replace(&mut self.taint, super::Taint::NONE);
            let rule = self.rule(closure, id);
            value.summary.flags |= self.taint.flags();
            self.taint = outer;
            match rule {
                Ok(rule) => value.add_check(Check { rule, site: self.program.site(closure.expr) }),
                Err(Halt::Error(error)) => return Err(error),
                Err(Halt::Stuck) => waiting.push(self.written(closure.expr, id)),
                Err(Halt::Absent) => {}
            }
        }
        if value.checks.len() > 1 {
            self.spend(value.summary.size as usize / 4, id)?;
            let mut seen = rustc_hash::FxHashSet::default();
            value.checks.retain(|check| self.data.is_some() || seen.insert(check.identity()));
        }
        if let Some(fault) = value
            .checks
            .iter()
            .flat_map(|check| check.rule.conditions())
            .find_map(|condition| condition.fault())
        {
            return Err(fault);
        }
        match &value.shape {
            Shape::Scalar(_) => {
                for check in std::mem::take(&mut value.checks) {
                    match self.passes(id, &check.rule) {
                        Fit::Yes => {}
                        Fit::No => {
                            return Err(Arc::new(check.error(
                                value,
                                self.store.path(id),
                                term.taint.has(super::Taint::UNSURE),
                            )));
                        }
                        Fit::Maybe | Fit::Possibly => waiting.push(Written(check.identity().into())),
                    }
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
                value.unmet = value.unmet.or(failed.map(|index| Unmet::Check(index as u32)));
            }
            _ => {}
        }
        Ok(())
    }

    fn rule(&mut self, closure: &Closure, id: VertexId) -> Flow<Rule> {
        let (function, arguments) = self.program.call(closure.expr).ok_or(Halt::Stuck)?;
        let scope = Scope { frame: closure.placing.scope.frame, trail: self.place(closure.placing, id) };
        let conjunct = |expr: &ExprId| Conjunct::new(Source::Expr(*expr), scope);
        let condition = |engine: &mut Self, expr: &ExprId| {
            let vertex = engine.store.add_beside(id, Role::Condition(id), [conjunct(expr)]);
            engine.freeze(vertex)
        };
        let on_keys = |engine: &mut Self, expr: &ExprId| {
            let vertex = engine.store.add_beside(id, Role::Argument, [conjunct(expr)]);
            engine.freeze(vertex)
        };
        Ok(match (function, arguments) {
            (Function::Must, [test, message]) => {
                let message = self.text_argument(*message, Code::InvalidArg, scope, id)?;
                Rule::Must { condition: condition(self, test), message }
            }
            (Function::Nof, [count, tests @ ..]) => {
                let count = self.count(*count, scope, id)?;
                Rule::Nof { count, conditions: tests.iter().map(|test| condition(self, test)).collect() }
            }
            (Function::When, [test, then, otherwise @ ..]) => Rule::When {
                condition: condition(self, test),
                then: condition(self, then),
                otherwise: otherwise.first().map(|otherwise| condition(self, otherwise)),
            },
            (Function::Contains, [test, count @ ..]) => {
                let count = match count.first() {
                    Some(count) => self.count(*count, scope, id)?,
                    None => Arc::new(Limits::at_least(1, self.program.site(closure.expr))),
                };
                Rule::Contains { condition: self.member_condition(conjunct(test), id), count }
            }
            (Function::Keys, [test]) => Rule::Keys(on_keys(self, test)),
            (Function::Members, [key, test]) => Rule::Members {
                key: on_keys(self, key),
                condition: self.member_condition(conjunct(test), id),
            },
            (Function::Rest, [test, covered @ ..]) => {
                let covered = covered.iter().map(|key| on_keys(self, key)).collect();
                Rule::Rest { condition: self.member_condition(conjunct(test), id), covered }
            }
            _ => return Err(Halt::Stuck),
        })
    }

    fn member_condition(&mut self, conjunct: Conjunct, id: VertexId) -> MemberCondition {
        let instance = self.store.add_child(
            id,
            Step::from("&"),
            Role::Instance,
            [conjunct.clone()].into_iter().collect(),
        );
        let value = self.freeze(instance);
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
                link.calls.push(self.written(closure.expr, id));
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
