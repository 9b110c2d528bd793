//! The interpreter. It copies everything and remembers nothing.

use std::collections::BTreeMap;
use std::mem::discriminant;

use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::json::{Json, decimal, scientific, whole};
use crate::policy::World;
use crate::syntax::{Atom, Base, Count, Document, Expr, Field, Match, Presence, Schema};

/// In this order, "and" is the least and "or" the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    NotMet,
    Failed,
    Unsent,
    Met,
}

/// Why an expression has no value, the one that counts most last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    /// Under `maybe()`.
    Absent,
    Unsent,
    Failed,
}

/// The containers around a value, outermost first, each as references see it.
#[derive(Clone)]
pub struct Env<'d> {
    alias: &'d Schema,
    frames: Vec<BTreeMap<String, Result<Json, Lack>>>,
    key: String,
    hole: Json,
    /// False in a condition.
    fills: bool,
    /// What a door supplies to a policy.
    world: Option<&'d World<'d>>,
}

/// What stands at a place once it is filled, and how it fared.
type Outcome = (Answer, Option<Json>);

/// What is dispatched, if the data is admitted.
pub fn dispatch(document: &Document, data: &Json) -> Option<Json> {
    let env = Env::new(&document.alias, None);
    let (answer, completed) = env.sent(&document.anchor, data);
    completed.filter(|_| answer == Answer::Met)
}

fn answer(is_met: bool) -> Answer {
    if is_met { Answer::Met } else { Answer::NotMet }
}

fn is_known(answer: Answer) -> bool {
    matches!(answer, Answer::Met | Answer::NotMet)
}

/// The one answer that all give, or else the doubt.
fn agreed(answers: &[Answer], doubt: Answer) -> Answer {
    if is_known(answers[0]) && answers.iter().all(|other| *other == answers[0]) { answers[0] } else { doubt }
}

fn all(answers: impl IntoIterator<Item = Answer>) -> Answer {
    answers.into_iter().min().unwrap_or(Answer::Met)
}

fn not(answer: Answer) -> Answer {
    if is_known(answer) { self::answer(answer == Answer::NotMet) } else { answer }
}

impl From<Lack> for Answer {
    fn from(lack: Lack) -> Answer {
        match lack {
            Lack::Absent => Answer::Met,
            Lack::Unsent => Answer::Unsent,
            Lack::Failed => Answer::Failed,
        }
    }
}

fn with_atoms(schema: &Schema, atoms: &[Atom]) -> Schema {
    Schema { base: schema.base.clone(), atoms: [&schema.atoms, atoms].concat() }
}

/// A match of values, as one of schemas.
fn as_schema(arms: &Match<Expr>, atoms: &[Atom]) -> Schema {
    let result = |expr: &Expr| Schema::from(Base::Value(expr.clone()));
    let (subject, otherwise) = (arms.subject.clone(), arms.otherwise.as_ref().map(result));
    let arms = arms.arms.iter().map(|(pattern, expr)| (pattern.clone(), result(expr))).collect();
    Schema { base: Base::Match(Box::new(Match { subject, arms, otherwise })), atoms: atoms.to_vec() }
}

impl<'d> Env<'d> {
    pub fn new(alias: &'d Schema, world: Option<&'d World<'d>>) -> Env<'d> {
        Env { alias, frames: Vec::new(), key: "T".into(), hole: Json::Null, fills: true, world }
    }

    /// An absent input under `maybe()` is forgiven only here: in a list of `among`, and in an update.
    pub fn forgiving(&self, expr: &Expr) -> Result<Json, Lack> {
        match expr {
            Expr::Forgiven(input) if let Expr::Input(name, keys) = &**input => {
                for key in keys {
                    self.forgiving(&Expr::Forgiven(Box::new(key.clone())))?;
                }
                self.input(name, keys)?.ok_or(Lack::Absent)
            }
            _ => self.value(expr),
        }
    }

    fn input(&self, name: &str, keys: &[Expr]) -> Result<Option<Json>, Lack> {
        let keys = keys.iter().map(|key| self.value(key)).collect::<Result<Vec<_>, _>>()?;
        self.world.ok_or(Lack::Unsent)?.input(name, &keys)
    }

    fn among(&self, list: &Expr, value: &Json) -> Answer {
        if let (Expr::Input("recall", keys), Some(world)) = (list, self.world)
            && let [Expr::Literal(Json::Text(set))] = &keys[..]
        {
            return world.has(set, value).map_or(Answer::Unsent, answer);
        }
        match self.forgiving(list) {
            Ok(Json::List(members)) => answer(members.contains(value)),
            Err(Lack::Absent) => Answer::NotMet,
            Ok(_) => Answer::Failed,
            Err(lack) => lack.into(),
        }
    }

    /// In a policy, a bound that is given another kind of value is unknown.
    fn of_another_kind(&self) -> Answer {
        if self.world.is_some() { Answer::Failed } else { Answer::NotMet }
    }

    pub fn meets(&self, condition: &Schema, value: &Json) -> Answer {
        Env { fills: false, ..self.clone() }.sent(condition, value).0
    }

    fn inside(&self, key: &str) -> Self {
        let mut inner = Env { key: key.into(), ..self.clone() };
        inner.frames.push(BTreeMap::new());
        inner
    }

    fn sent(&self, schema: &Schema, value: &Json) -> Outcome {
        let (fared, completed) = match (&schema.base, value) {
            (Base::Unsaid, _) => (Answer::Met, value.clone()),
            (Base::Kind(kind), _) => (answer(is_of_kind(kind, value)), value.clone()),
            (Base::Literal(literal), _) => (answer(literal == value), value.clone()),
            (Base::Value(Expr::Match(arms)), _) => return self.sent(&as_schema(arms, &schema.atoms), value),
            (Base::Value(expr), _) => {
                (self.value(expr).map_or_else(Answer::from, |wanted| answer(wanted == *value)), value.clone())
            }
            (Base::Map { fields, template, closed }, Json::Map(sent)) => {
                self.map(fields, template.as_deref(), *closed, sent)
            }
            (Base::List(template), Json::List(items)) => {
                let outcomes = items
                    .iter()
                    .zip(0..)
                    .map(|(item, at)| self.inside(&format!("{at}")).sent(template, item));
                let (answers, items): (Vec<_>, Vec<_>) = outcomes.unzip();
                (all(answers), Json::List(items.into_iter().flatten().collect()))
            }
            (Base::Map { .. } | Base::List(_), _) => (Answer::NotMet, value.clone()),
            (Base::Alias, _) => return self.sent(&with_atoms(self.alias, &schema.atoms), value),
            (Base::Union { default, alternatives }, _) => {
                let default = default.iter().map(|default| Schema::from(Base::Value(default.clone())));
                let present = default.chain(alternatives.iter().cloned()).filter(|one| !self.vanishes(one));
                return self
                    .union(&present.map(|one| with_atoms(&one, &schema.atoms)).collect::<Vec<_>>(), value);
            }
            (Base::Match(arms), _) => {
                let rest = || Schema { base: Base::Unsaid, atoms: schema.atoms.clone() };
                let (results, doubt) = match self.results(arms) {
                    Ok(found) => found,
                    Err(lack) => {
                        return (Answer::from(lack).min(self.sent(&rest(), value).0), Some(value.clone()));
                    }
                };
                let outcomes: Vec<_> = results
                    .iter()
                    .map(|result| self.sent(&with_atoms(result, &schema.atoms), value))
                    .collect();
                let Some(doubt) = doubt else { return outcomes[0].clone() };
                if outcomes.iter().all(|one| one.0 == Answer::Met && *one == outcomes[0]) {
                    return outcomes[0].clone();
                }
                let unfilled = |(fared, completed): &Outcome| {
                    if *fared == Answer::Met && completed.as_ref() != Some(value) { doubt } else { *fared }
                };
                let fared = agreed(&outcomes.iter().map(unfilled).collect::<Vec<_>>(), doubt);
                let is_hopeless = self.sent(&rest(), value).0 == Answer::NotMet;
                return (if is_hopeless { Answer::NotMet } else { fared }, Some(value.clone()));
            }
        };
        (fared.min(all(schema.atoms.iter().map(|atom| self.atom(atom, &completed)))), Some(completed))
    }

    fn union(&self, alternatives: &[Schema], value: &Json) -> Outcome {
        let outcomes: Vec<_> = alternatives.iter().map(|one| self.sent(one, value)).collect();
        let fitting: Vec<_> =
            alternatives.iter().zip(&outcomes).filter(|(_, outcome)| outcome.0 == Answer::Met).collect();
        let as_sent = Some(value.clone());
        match fitting.first() {
            None => (outcomes.iter().map(|outcome| outcome.0).max().unwrap_or(Answer::NotMet), as_sent),
            Some(_) if fitting.iter().any(|(_, outcome)| outcome.1 == as_sent) => (Answer::Met, as_sent),
            Some((_, first)) if fitting.iter().all(|(_, outcome)| outcome == first) => (*first).clone(),
            Some(_) => {
                (answer(fitting.iter().any(|(one, _)| self.meets(one, value) == Answer::Met)), as_sent)
            }
        }
    }

    fn map(
        &self,
        fields: &[Field],
        template: Option<&Schema>,
        closed: bool,
        sent: &BTreeMap<String, Json>,
    ) -> (Answer, Json) {
        let (mut env, mut fared, mut completed) = (self.inside(""), Answer::Met, sent.clone());
        let mut seen: BTreeMap<_, _> =
            sent.iter().map(|(key, value)| (key.clone(), Ok(value.clone()))).collect();
        for Field { key, presence, schema } in fields {
            env.key = key.to_string();
            env.frames.pop();
            env.frames.push(seen.clone());
            let (answer, value) = match (sent.get(*key), presence) {
                (Some(value), _) => env.sent(schema, value),
                (None, Presence::Hidden) => (env.hidden(schema), None),
                (None, _) => env.unsent(schema, *presence == Presence::Optional),
            };
            fared = fared.min(answer);
            completed.extend(value.clone().map(|value| (key.to_string(), value)));
            match (presence, &schema.base, value) {
                // With its value gone, it is still a constraint.
                (Presence::Hidden, Base::Value(expr), _)
                    if env.value(expr) == Err(Lack::Absent) && !env.vanishes(schema) =>
                {
                    _ = seen.insert(key.to_string(), Err(Lack::Failed))
                }
                (Presence::Hidden, Base::Value(expr), _) => _ = seen.insert(key.to_string(), env.value(expr)),
                (.., Some(value)) => _ = seen.insert(key.to_string(), Ok(value)),
                _ => {}
            }
        }
        env.frames.pop();
        env.frames.push(seen);
        for (key, value) in sent.iter().filter(|(key, _)| fields.iter().all(|field| field.key != *key)) {
            env.key = key.clone();
            let (answer, value) =
                template.map_or((answer(!closed), None), |template| env.sent(template, value));
            fared = fared.min(answer);
            completed.extend(value.map(|value| (key.clone(), value)));
        }
        (fared, Json::Map(completed))
    }

    /// A hidden key is a value, with atoms that may make it a rule.
    fn hidden(&self, schema: &Schema) -> Answer {
        let Base::Value(expr) = &schema.base else { return Answer::Met };
        match self.value(expr) {
            Ok(_) | Err(Lack::Unsent) if schema.atoms.is_empty() => Answer::Met,
            Ok(value) => sendable(value).map_or_else(Answer::from, |value| self.meets(schema, &value)),
            Err(lack) => lack.into(),
        }
    }

    fn unsent(&self, schema: &Schema, is_optional: bool) -> Outcome {
        let left_out = (answer(is_optional || self.vanishes(schema)), None);
        let fill = |expr: &Expr| match self.value(expr).and_then(sendable) {
            Ok(value) => (all(schema.atoms.iter().map(|atom| self.atom(atom, &value))), Some(value)),
            Err(Lack::Absent) => left_out.clone(),
            Err(lack) => (lack.into(), None),
        };
        match &schema.base {
            // Under `maybe()`, whether the key is asked for depends on what has no value.
            _ if !self.fills
                && !is_optional
                && ["maybe(.", "maybe($"].iter().any(|it| schema.to_string().contains(it)) =>
            {
                self.doubt(schema).map_or(left_out, |doubt| (doubt, None))
            }
            _ if !self.fills => left_out,
            Base::Union { default: Some(default), .. } if self.spoils(default, schema) => {
                (Answer::Failed, None)
            }
            Base::Union { default: Some(default), .. } => match fill(default) {
                (Answer::NotMet | Answer::Unsent, _) => left_out,
                outcome => outcome,
            },
            Base::Match(arms) => match self.results(arms) {
                Ok((results, None)) => self.unsent(&with_atoms(results[0], &schema.atoms), is_optional),
                Ok((results, _))
                    if results.iter().all(|one| {
                        matches!(one.base, Base::Value(_)) && one.to_string() == results[0].to_string()
                    }) =>
                {
                    self.unsent(&with_atoms(results[0], &schema.atoms), is_optional)
                }
                _ => left_out,
            },
            _ if is_optional => left_out,
            Base::Alias => self.unsent(&with_atoms(self.alias, &schema.atoms), false),
            Base::Value(Expr::Reference { .. }) => left_out,
            Base::Value(expr) => fill(expr),
            Base::Map { .. } => match self.sent(schema, &Json::Map(BTreeMap::new())) {
                (_, Some(Json::Map(filled))) if filled.is_empty() => left_out,
                outcome => outcome,
            },
            _ => left_out,
        }
    }

    /// Whether a match beside a default has no result, unless the schema alone rules that default out.
    fn spoils(&self, default: &Expr, schema: &Schema) -> bool {
        let alone = Env { frames: vec![BTreeMap::new(); self.frames.len()], ..self.clone() };
        let is_ruled_out =
            |value: Json| schema.atoms.iter().any(|atom| alone.atom(atom, &value) == Answer::NotMet);
        let fails =
            |atom: &Atom| matches!(atom, Atom::Match(arms) if self.results(arms).err() == Some(Lack::Failed));
        schema.atoms.iter().any(fails) && !alone.value(default).is_ok_and(is_ruled_out)
    }

    /// Why its value, or the result that one of its matches picks, is not known.
    fn doubt(&self, schema: &Schema) -> Option<Answer> {
        let of_match = |arms: &Match<Schema>| match self.results(arms) {
            Ok((results, None)) => self.doubt(results[0]),
            Ok((results, doubt)) => doubt.filter(|_| {
                results.iter().any(|one| {
                    matches!(one.base, Base::Value(_)) || self.vanishes(one) || self.doubt(one).is_some()
                })
            }),
            Err(lack) => Some(lack.into()),
        };
        let own = match &schema.base {
            Base::Value(expr) => self.value(expr).err().map(Answer::from),
            Base::Match(arms) => of_match(arms),
            _ => None,
        };
        let matches = schema
            .atoms
            .iter()
            .filter_map(|atom| if let Atom::Match(arms) = atom { of_match(arms) } else { None });
        matches.chain(own).min().filter(|answer| !is_known(*answer))
    }

    /// Whether all that it says is under a `maybe()` that finds nothing.
    fn vanishes(&self, schema: &Schema) -> bool {
        let is_absent = |expr| self.value(expr) == Err(Lack::Absent);
        let atoms = schema.atoms.iter().all(|atom| match atom {
            Atom::Compare(_, expr) | Atom::Length(Count(_, expr)) => is_absent(expr),
            Atom::Match(arms) => is_absent(&arms.subject),
            _ => false,
        });
        atoms
            && match &schema.base {
                Base::Unsaid => true,
                Base::Value(expr) => is_absent(expr),
                Base::Match(arms) => is_absent(&arms.subject),
                _ => false,
            }
    }

    fn atom(&self, atom: &Atom, value: &Json) -> Answer {
        let members = value.members();
        let member = |condition, (key, member): &(Json, Json)| {
            let key = if let Json::Text(key) = key { key.clone() } else { key.to_string() };
            Env { key, ..self.clone() }.meets(condition, member)
        };
        let each = |test: &dyn Fn(&(Json, Json)) -> Answer| {
            members.as_ref().map_or(Answer::NotMet, |all| self::all(all.iter().map(test)))
        };
        match atom {
            Atom::Compare(name, operand) => match self.value(operand) {
                Ok(bound) => match compare(name, value, &bound) {
                    Answer::NotMet if discriminant(value) != discriminant(&bound) => self.of_another_kind(),
                    answer => answer,
                },
                Err(lack) => lack.into(),
            },
            Atom::Among(lists) => {
                lists.iter().map(|list| self.among(list, value)).max().unwrap_or(Answer::NotMet)
            }
            Atom::Said => {
                answer(self.world.zip(spelling(value)).is_some_and(|(world, word)| world.was_said(&word)))
            }
            Atom::Length(count) => {
                let length = if let Json::Text(text) = value {
                    Some(text.chars().count())
                } else {
                    members.map(|all| all.len())
                };
                match self.counted(count, length.map(|length| vec![Answer::Met; length])) {
                    Answer::NotMet if length.is_none() => self.of_another_kind(),
                    answer => answer,
                }
            }
            Atom::Must(condition) | Atom::Also(condition) => self.meets(condition, value),
            Atom::Nof(count, conditions) => {
                self.counted(count, Some(conditions.iter().map(|one| self.meets(one, value)).collect()))
            }
            Atom::When(test, then, otherwise) => {
                let (then, otherwise) = (
                    self.meets(then, value),
                    otherwise.as_ref().map_or(Answer::Met, |one| self.meets(one, value)),
                );
                match self.meets(test, value) {
                    Answer::Met => then,
                    Answer::NotMet => otherwise,
                    doubt => agreed(&[then, otherwise], doubt),
                }
            }
            Atom::Contains(condition, count) => {
                let items = members.filter(|_| matches!(value, Json::List(_)));
                self.counted(
                    count,
                    items.map(|items| items.iter().map(|item| member(condition, item)).collect()),
                )
            }
            Atom::Keys(_) if !matches!(value, Json::Map(_)) => Answer::NotMet,
            Atom::Keys(condition) => each(&|(key, _)| self.meets(condition, key)),
            Atom::Members(key, condition) => {
                each(&|one| not(self.meets(key, &one.0)).max(member(condition, one)))
            }
            Atom::Rest(condition, key) => each(&|one| self.meets(key, &one.0).max(member(condition, one))),
            Atom::Match(arms) => self.meets(&Base::Match(Box::new(arms.clone())).into(), value),
        }
    }

    /// Tries every number that the unknown answers could make. `None` is a value with nothing to count.
    fn counted(&self, Count(name, wanted): &Count, answers: Option<Vec<Answer>>) -> Answer {
        let wanted = match self.value(wanted) {
            Ok(wanted @ Json::Number(_)) => wanted,
            Ok(_) => return Answer::Failed,
            Err(lack) => return lack.into(),
        };
        let Some(answers) = answers else { return Answer::NotMet };
        let least = answers.iter().filter(|one| **one == Answer::Met).count() as i64;
        let doubts: Vec<_> = answers.into_iter().filter(|one| !is_known(*one)).collect();
        let passes = |count| {
            if name.is_empty() {
                answer(Json::number(count) == wanted)
            } else {
                compare(name, &Json::number(count), &wanted)
            }
        };
        agreed(&(least..=least + doubts.len() as i64).map(passes).collect::<Vec<_>>(), all(doubts))
    }

    /// The results that could be taken, and the doubt if there are several.
    fn results<'m, T>(&self, arms: &'m Match<T>) -> Result<(Vec<&'m T>, Option<Answer>), Lack> {
        let subject = sendable(self.value(&arms.subject)?)?;
        let (mut results, mut doubt) = (Vec::new(), None);
        let tried = arms.arms.iter().map(|(pattern, result)| (self.meets(pattern, &subject), result));
        for (answer, result) in tried.chain(arms.otherwise.iter().map(|result| (Answer::Met, result))) {
            match answer {
                Answer::NotMet => {}
                Answer::Met => return Ok(([results, vec![result]].concat(), doubt)),
                _ => (doubt, _) = (Some(answer.min(doubt.unwrap_or(answer))), results.push(result)),
            }
        }
        Err(doubt.map_or(Lack::Failed, lack_of))
    }

    pub fn value(&self, expr: &Expr) -> Result<Json, Lack> {
        match expr {
            Expr::Literal(literal) => Ok(literal.clone()),
            Expr::Input(name, keys) => self.input(name, keys)?.ok_or(Lack::Unsent),
            Expr::Forgiven(input) => self.value(input),
            Expr::Hole => Ok(self.hole.clone()),
            Expr::Key => Ok(Json::text(&self.key)),
            Expr::Reference { up, keys, maybe, .. } => {
                let first = self.frames[self.frames.len() - 1 - up].get(keys[0]).cloned().transpose()?;
                let found = keys[1..].iter().fold(first, |value, key| value?.get(key).cloned());
                found.ok_or(if *maybe { Lack::Absent } else { Lack::Unsent })
            }
            Expr::Call(name, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.value(operand)).collect();
                match operands.iter().filter_map(|operand| operand.clone().err()).max() {
                    Some(lack) => Err(lack),
                    None => {
                        call(name, &operands.into_iter().flatten().collect::<Vec<_>>()).ok_or(Lack::Failed)
                    }
                }
            }
            Expr::Filter(data, condition) => {
                let data = self.value(data)?;
                let mut kept = Vec::new();
                for (key, member) in data.members().ok_or(Lack::Failed)? {
                    match self.meets(condition, &sendable(member.clone())?) {
                        Answer::Met => kept.push((key, member)),
                        Answer::NotMet => {}
                        doubt => return Err(lack_of(doubt)),
                    }
                }
                let named = |(key, member): (Json, Json)| (spelling(&key).unwrap_or_default(), member);
                Ok(match data {
                    Json::Map(_) => Json::Map(kept.into_iter().map(named).collect()),
                    _ => Json::List(kept.into_iter().map(|(_, member)| member).collect()),
                })
            }
            Expr::Each(data, template) => {
                let members = self.value(data)?.members().ok_or(Lack::Failed)?.into_iter();
                let results = members.map(|(_, hole)| Env { hole, ..self.inside("") }.value(template));
                results
                    .filter(|result| *result != Err(Lack::Absent))
                    .collect::<Result<_, _>>()
                    .map(Json::List)
            }
            Expr::Match(arms) => {
                let (results, doubt) = self.results(arms)?;
                let values: Vec<_> = results.into_iter().map(|result| self.value(result)).collect();
                match doubt {
                    Some(doubt) if values.iter().any(|value| value.is_err() || *value != values[0]) => {
                        Err(lack_of(doubt))
                    }
                    _ => values[0].clone(),
                }
            }
        }
    }
}

fn lack_of(doubt: Answer) -> Lack {
    if doubt == Answer::Failed { Lack::Failed } else { Lack::Unsent }
}

fn is_of_kind(kind: &str, value: &Json) -> bool {
    match (kind, value) {
        ("integer", Json::Number(number)) => number.is_integer(),
        _ => matches!(
            (kind, value),
            ("top", _) | ("number", Json::Number(_)) | ("string", Json::Text(_)) | ("boolean", Json::Bool(_))
        ),
    }
}

fn compare(name: &str, value: &Json, bound: &Json) -> Answer {
    match (name, value, bound) {
        ("multiple", Json::Number(value), Json::Number(factor)) if factor.is_positive() => {
            answer((value / factor).is_integer())
        }
        ("multiple", _, Json::Number(factor)) if factor.is_positive() => Answer::NotMet,
        ("multiple", ..) | (.., Json::Null | Json::Bool(_) | Json::List(_) | Json::Map(_)) => Answer::Failed,
        (_, Json::Number(_), Json::Number(_)) | (_, Json::Text(_), Json::Text(_)) => answer(match name {
            "min" => value >= bound,
            "max" => value <= bound,
            "above" => value > bound,
            "below" => value < bound,
            _ => value != bound,
        }),
        _ => Answer::NotMet,
    }
}

/// A value that could be data: its numbers are within binary64's range, and have under 1,000 digits.
fn sendable(value: Json) -> Result<Json, Lack> {
    let fits = match &value {
        Json::Number(number) => {
            number.to_f64().is_some_and(f64::is_finite) && scientific(number).0.len() < 990
        }
        _ => value.members().into_iter().flatten().all(|(_, member)| sendable(member).is_ok()),
    };
    if fits { Ok(value) } else { Err(Lack::Failed) }
}

/// Exact arithmetic keeps to 4,096 digits, and as many places.
fn exact(number: BigRational) -> Option<BigRational> {
    let (digits, exponent) = scientific(&number);
    (digits.len() as i64 + exponent.max(0) <= 4096 && -exponent <= 4096).then_some(number)
}

fn arithmetic(name: &str, a: &BigRational, b: &BigRational) -> Option<BigRational> {
    if matches!(name, "div" | "mod") && b.is_zero() {
        return None;
    }
    if name == "div" && !(a.is_integer() && b.is_integer()) {
        let quotient = a.to_f64()? / b.to_f64()?;
        return quotient.is_finite().then(|| decimal(&format!("{quotient:e}")));
    }
    let (a, b) = (exact(a.clone())?, exact(b.clone())?);
    exact(match name {
        "sub" => a - b,
        "mul" => a * b,
        "div" => (a / b).trunc(),
        "mod" => &a - (&a / &b).floor() * b,
        _ => a + b,
    })
}

fn spelling(value: &Json) -> Option<String> {
    match value {
        Json::Text(text) => Some(text.clone()),
        Json::Bool(_) | Json::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

fn call(name: &str, operands: &[Json]) -> Option<Json> {
    let members = || Some(operands[0].members()?.into_iter().map(|(_, member)| member).collect::<Vec<_>>());
    let numbers = || {
        members()?
            .into_iter()
            .map(|one| if let Json::Number(number) = one { Some(number) } else { None })
            .collect::<Option<Vec<_>>>()
    };
    Some(match (name, operands) {
        ("+" | "add" | "sub" | "mul" | "div" | "mod", [Json::Number(a), Json::Number(b)]) => {
            Json::Number(arithmetic(name, a, b)?)
        }
        ("+", [Json::List(a), Json::List(b)]) => Json::List([&a[..], b].concat()),
        ("+", [Json::Bool(a), Json::Bool(b)]) => Json::Bool(*a || *b),
        ("+", [a @ Json::Text(_), b] | [a, b @ Json::Text(_)]) => Json::Text(spelling(a)? + &spelling(b)?),
        ("sum", _) => {
            Json::Number(numbers()?.iter().try_fold(whole(0), |sum, next| arithmetic("add", &sum, next))?)
        }
        ("least", _) => Json::Number(numbers()?.into_iter().min()?),
        ("greatest", _) => Json::Number(numbers()?.into_iter().max()?),
        ("pick", [_, Json::Text(key)]) => {
            Json::List(members()?.iter().map(|one| one.get(key).cloned()).collect::<Option<_>>()?)
        }
        ("sort", _) => {
            let mut sorted = members()?;
            sorted.sort();
            let are = |kind| sorted.iter().all(|one| is_of_kind(kind, one));
            (are("number") || are("string")).then(|| Json::List(sorted.clone()))?
        }
        ("join", [_, Json::Text(separator)]) => {
            Json::Text(members()?.iter().map(spelling).collect::<Option<Vec<_>>>()?.join(separator))
        }
        ("split", [Json::Text(text), Json::Text(separator)]) => {
            Json::List(text.split(separator.as_str()).map(Json::text).collect())
        }
        ("upper", [Json::Text(text)]) => Json::Text(text.to_uppercase()),
        ("upper", [Json::Number(number)]) => Json::Number(number.ceil()),
        _ => return None,
    })
}
