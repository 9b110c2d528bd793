//! `emit`: a table of rules, run over a collection.

use super::{Call, Operand, list_of, text_source};
use crate::engine::fit::{Fit, Strictness};
use crate::engine::store::Frame;
use crate::engine::term::{Base, Part, Term};
use crate::engine::{Engine, Flow, Halt, Source, VertexId};
use crate::program::ExprKind;
use crate::{Code, Function, Kind, Scalar, Step, Text, text};

/// What a rule's `replace` puts in place of each key, and whether the key has occurred.
type Replacements = Vec<(Text, String, bool)>;

impl<'p> Engine<'p> {
    pub(super) fn emit(&mut self, call: Call<'p>) -> Flow<Term> {
        let (_, members) = self.collection(call)?;
        let table = self.rule_table(call)?;
        let mut items = Vec::new();
        for member in members {
            let mut table = table.clone();
            table.for_each_placing(&mut |placing| {
                let frame = Frame {
                    subject: Some(member),
                    hole: Some(member),
                    ..*self.store.frame(placing.scope.frame)
                };
                placing.scope.frame = self.store.add_frame(frame);
            });
            let table = self.hold(Term { copy_of: None, ..table }, call.at);
            let rule = self.matching_rule(table, member, call)?;
            self.run_rule(rule, call, &mut items)?;
        }
        Ok(list_of(items, call.site, call.scope))
    }

    /// The rules as written, or as a name for `emit(_, rules)` holds them.
    fn rule_table(&mut self, call: Call<'p>) -> Flow<Term> {
        let table = self.evaluate(call.required(1)?, call.scope, call.at);
        let mut table = self.unfold(table, call.at);
        if let [Part::Hole(named)] = *table.parts.as_slice()
            && let Some((Function::Emit, [_, rules])) = self.program.call(named.expr)
        {
            table = self.evaluate(*rules, named.placing.scope, call.at);
        }
        match &table.base {
            Base::Container(_) => Ok(table),
            Base::Conflict(error) => Err(error.clone().into()),
            Base::Absent => Err(Halt::Absent),
            Base::Kind(_) | Base::Scalar(_) => self.refuse(
                Code::EmitTable,
                call.at,
                table.site,
                "the rules of emit() are one map or a list of maps",
            ),
        }
    }

    fn rule_field(&mut self, rule: VertexId, name: &str) -> Flow<Option<VertexId>> {
        self.member_at(rule, &Step::from(name))
    }

    fn matching_rule(&mut self, table: VertexId, member: VertexId, call: Call<'p>) -> Flow<VertexId> {
        let rules = match self.operand_at(table)? {
            Operand::Container(Kind::List, list) => self.members_of(list)?,
            _ => vec![table],
        };
        for rule in rules {
            let rule = self.settled(rule)?;
            let (Some(pattern), Some(_)) = (self.rule_field(rule, "match")?, self.has_field(rule, "body"))
            else {
                return self.refuse(
                    Code::EmitTemplate,
                    call.at,
                    call.site,
                    "each rule of emit() is a map with `match` and `body`",
                );
            };
            let pattern = self.pattern(pattern)?;
            match self.fit(member, &pattern, Strictness::Satisfies) {
                Fit::Yes => return Ok(rule),
                Fit::No => {}
                Fit::Maybe | Fit::Possibly => return Err(Halt::Stuck),
            }
        }
        self.refuse(
            Code::EmitNone,
            call.at,
            call.site,
            format!("no rule matches {}", self.store.path(member)),
        )
    }

    /// Looks without evaluating, as the body of a rule that is not taken may make no sense for this member.
    fn has_field(&mut self, rule: VertexId, name: &str) -> Option<VertexId> {
        self.step(rule, &Step::from(name), rule).ok()
    }

    fn run_rule(&mut self, rule: VertexId, call: Call<'p>, items: &mut Vec<Source>) -> Flow<()> {
        let body = self.has_field(rule, "body").ok_or(Halt::Stuck)?;
        let Operand::Container(Kind::List, body) = self.operand_at(body)? else {
            return self.refuse(Code::EmitBody, call.at, call.site, "the body of a rule is a list");
        };
        let mut replacements = self.replacements(rule, call)?;
        self.splice(body, true, &mut replacements, call, items)?;
        match replacements.iter().find(|(_, _, used)| !used) {
            Some((key, ..)) => self.refuse(
                Code::ReplaceUnused,
                call.at,
                call.site,
                format!("{key:?} occurs in none of the body's strings"),
            ),
            None => Ok(()),
        }
    }

    fn replacements(&mut self, rule: VertexId, call: Call<'p>) -> Flow<Replacements> {
        let variant =
            match self.rule_field(rule, "esc")?.map(|variant| self.operand_at(variant)).transpose()? {
                None => None,
                Some(Operand::Scalar(Scalar::Text(variant))) => Some(variant),
                Some(_) => {
                    return self.refuse(
                        Code::EscVariant,
                        call.at,
                        call.site,
                        "`esc` names a variant of esc(), or none",
                    );
                }
            };
        let members = match self.rule_field(rule, "replace")?.map(|map| self.operand_at(map)).transpose()? {
            None => Vec::new(),
            Some(Operand::Container(Kind::Map, map)) => self.members_of(map)?,
            Some(_) => {
                return self.refuse(
                    Code::EmitTemplate,
                    call.at,
                    call.site,
                    "`replace` is a map from text to its replacement",
                );
            }
        };
        self.spend(members.len().saturating_mul(members.len()), call.at)?;
        let mut replacements = Replacements::new();
        for member in members {
            let key = self.store.vertex(member).step.key();
            if key.is_empty()
                || replacements
                    .iter()
                    .any(|(other, ..)| other.contains(key.as_str()) || key.contains(other.as_str()))
            {
                return self.refuse(
                    Code::ReplaceOverlap,
                    call.at,
                    call.site,
                    format!("{key:?} holds another key of `replace`, or lies in one"),
                );
            }
            let mut value = String::new();
            match self.operand_at(member)? {
                Operand::Scalar(scalar) if scalar.spell(&mut value) => {}
                Operand::Open(_) => return Err(Halt::Stuck),
                _ => {
                    return self.refuse(
                        Code::ReplaceValue,
                        call.at,
                        call.site,
                        format!("the replacement for {key:?} is not text"),
                    );
                }
            };
            let value = if variant.as_deref() == Some("none") {
                Ok(value)
            } else {
                text::escape(&value, variant.as_deref())
            };
            let value = value.or_else(|(code, detail)| self.refuse(code, call.at, call.site, detail))?;
            replacements.push((key, value, false));
        }
        Ok(replacements)
    }

    /// `is_written` says that the list stands in the rule's own text, so that `replace` applies to its strings.
    fn splice(
        &mut self,
        list: VertexId,
        is_written: bool,
        replacements: &mut Replacements,
        call: Call<'p>,
        items: &mut Vec<Source>,
    ) -> Flow<()> {
        for item in self.members_of(list)? {
            let written = match self.store.vertex(item).conjuncts.as_slice() {
                [only] if is_written => only.expr().map(|expr| &self.program.expr(expr).kind),
                _ => None,
            };
            match (written, self.operand_at(item)) {
                (Some(ExprKind::Scalar(Scalar::Text(line))), _) if !replacements.is_empty() => {
                    items.push(text_source(self.replace_in(line, replacements, call)?, call.site));
                }
                (_, Ok(Operand::Container(Kind::List, inner))) => {
                    let is_written = matches!(written, Some(ExprKind::Literal(_)));
                    self.nested(call.at, |engine| {
                        engine.splice(inner, is_written, replacements, call, items)
                    })?;
                }
                (_, Err(halt @ (Halt::Error(_) | Halt::Stuck))) => return Err(halt),
                _ => items.push(Source::Member(item)),
            }
        }
        Ok(())
    }

    /// One scan, so that a replacement is never itself replaced.
    fn replace_in(&mut self, line: &str, replacements: &mut Replacements, call: Call<'p>) -> Flow<String> {
        self.spend_on_text(line.len().saturating_mul(replacements.len()), call.at)?;
        let (mut out, mut rest) = (String::new(), line);
        while let Some(next) = rest.chars().next() {
            match replacements.iter_mut().find(|(key, ..)| rest.starts_with(key.as_str())) {
                Some((key, value, used)) => {
                    self.spend_on_text(value.len(), call.at)?;
                    out.push_str(value);
                    (*used, rest) = (true, &rest[key.len()..]);
                }
                None => {
                    out.push(next);
                    rest = &rest[next.len_utf8()..];
                }
            }
        }
        Ok(out)
    }
}
