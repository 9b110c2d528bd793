//! Rules and memory. Memory is a list of all that has ever happened, read from its start at each question.

use std::fmt;

use num_traits::Signed;

use crate::interpret::{Answer, Env, Lack};
use crate::json::{Json, whole};
use crate::syntax::{Base, Expr, Schema, joined};

pub struct Policy {
    pub memories: Vec<Memory>,
    pub tools: Vec<Tool>,
}

/// Its name is its kind: `flag`, `set`, `table` or `total`.
pub struct Memory {
    pub name: &'static str,
    pub per: &'static str,
    pub within: Option<i64>,
}

pub struct Tool {
    pub name: String,
    pub rules: Vec<Rule>,
    pub on_call: Vec<Update>,
    pub on_result: Vec<Update>,
}

pub struct Rule {
    pub require: Schema,
    pub of: Option<Expr>,
    pub switch: Option<Expr>,
    pub otherwise: &'static str,
    pub if_unknown: Option<&'static str>,
}

pub struct Update {
    pub memory: &'static str,
    /// For a table.
    pub key: Option<Expr>,
    pub value: Expr,
}

#[derive(Clone)]
pub struct Call {
    pub conversation: usize,
    pub session: Json,
    pub time: i64,
    /// Words that the user wrote just before it.
    pub said: Vec<String>,
    pub tool: usize,
    pub arguments: Json,
    pub is_approved: bool,
    pub result: Option<Json>,
}

/// `None` is what could not be worked out.
#[derive(Clone)]
struct Event {
    call: Call,
    memory: &'static str,
    key: Option<Json>,
    value: Option<Json>,
}

#[derive(Default)]
pub struct History {
    events: Vec<Event>,
    calls: Vec<Call>,
}

/// What one call's expressions can read.
pub struct World<'w> {
    policy: &'w Policy,
    history: &'w History,
    call: &'w Call,
    result: Option<&'w Json>,
}

impl History {
    /// `allow`, `ask` or `refuse`.
    pub fn decide(&mut self, policy: &Policy, call: &Call) -> &'static str {
        self.calls.push(call.clone());
        let (tool, world) = (&policy.tools[call.tool], World { policy, history: self, call, result: None });
        let outcomes: Vec<_> = tool.rules.iter().filter_map(|rule| world.outcome(rule)).collect();
        let events = world.events(&tool.on_call);
        let decision = if outcomes.contains(&"refuse") || events.iter().any(|event| event.value.is_none()) {
            "refuse"
        } else if outcomes.is_empty() || call.is_approved {
            "allow"
        } else {
            "ask"
        };
        if decision == "allow" || call.result.is_some() {
            self.events.extend(events);
        }
        if let Some(result) = &call.result {
            let events = World { policy, history: self, call, result: Some(result) }.events(&tool.on_result);
            self.events.extend(events);
        }
        decision
    }
}

impl World<'_> {
    fn with<T>(&self, run: impl FnOnce(&Env<'_>) -> T) -> T {
        run(&Env::new(&Base::Unsaid.into(), Some(self)))
    }

    fn outcome(&self, rule: &Rule) -> Option<&'static str> {
        self.with(|env| {
            let applies = rule.switch.as_ref().map_or(Ok(Json::Bool(true)), |switch| env.value(switch));
            let subject = rule.of.as_ref().map_or(Ok(self.call.arguments.clone()), |of| env.value(of));
            match (applies, subject.map(|subject| env.meets(&rule.require, &subject))) {
                (Ok(Json::Bool(false)), _) | (_, Ok(Answer::Met)) => None,
                (Ok(Json::Bool(true)), Ok(Answer::NotMet)) => Some(rule.otherwise),
                _ => rule.if_unknown.or(Some(rule.otherwise)),
            }
        })
    }

    fn events(&self, updates: &[Update]) -> Vec<Event> {
        let event = |update: &Update| {
            let key = update.key.as_ref().map(|key| self.with(|env| env.forgiving(key)));
            let value = self.with(|env| env.forgiving(&update.value));
            if key == Some(Err(Lack::Absent)) || value == Err(Lack::Absent) {
                return None;
            }
            let key = key.and_then(Result::ok).filter(|key| key.members().is_none());
            let value = value.ok().filter(|value| match (update.memory, value) {
                ("flag", value) => matches!(value, Json::Bool(_)),
                ("total", value) => matches!(value, Json::Number(amount) if !amount.is_negative()),
                ("set", value) => scalars(value).is_some(),
                _ => key.is_some(),
            });
            Some(Event { call: self.call.clone(), memory: update.memory, key, value })
        };
        updates.iter().filter_map(event).collect()
    }

    fn shares(&self, per: &str, other: &Call) -> bool {
        let is_same_user = self.call.session.get("user") == other.session.get("user");
        per == "everyone"
            || (is_same_user && (per == "principal" || self.call.conversation == other.conversation))
    }

    /// The events that count now, the oldest first.
    fn live(&self, name: &str) -> Vec<&Event> {
        let counts = |memory: &Memory, event: &Event| {
            event.memory == memory.name
                && self.shares(memory.per, &event.call)
                && memory.within.is_none_or(|within| self.call.time - event.call.time <= within)
        };
        let declared = || self.policy.memories.iter().filter(|memory| memory.name == name);
        self.history.events.iter().filter(|event| declared().any(|memory| counts(memory, event))).collect()
    }

    pub fn has(&self, set: &str, member: &Json) -> Option<bool> {
        let events = self.live(set);
        let is_there =
            events.iter().filter_map(|event| scalars(event.value.as_ref()?)).any(|all| all.contains(member));
        (is_there || events.iter().all(|event| event.value.is_some())).then_some(is_there)
    }

    pub fn was_said(&self, word: &str) -> bool {
        let heard = self.history.calls.iter().filter(|call| self.shares("conversation", call));
        heard.flat_map(|call| &call.said).any(|said| said.eq_ignore_ascii_case(word))
    }

    /// `None` if it is absent.
    pub fn input(&self, name: &str, keys: &[Json]) -> Result<Option<Json>, Lack> {
        let (whole, steps) = match (name, keys) {
            ("now", _) => (Some(Json::number(self.call.time)), keys),
            ("session", _) => (Some(self.call.session.clone()), keys),
            ("argument", _) => (Some(self.call.arguments.clone()), keys),
            ("result", _) => (self.result.cloned(), keys),
            (_, [Json::Text(table), key, steps @ ..]) => (self.entry(table, key)?, steps),
            (_, [Json::Text(memory)]) => (Some(self.recall(memory).ok_or(Lack::Unsent)?), &[][..]),
            _ => return Err(Lack::Failed),
        };
        let step = |value: Option<Json>, key: &Json| match key {
            Json::Text(key) => value?.get(key).cloned(),
            _ => None,
        };
        Ok(steps.iter().fold(whole, step).filter(|found| name != "session" || *found != Json::Null))
    }

    fn entry(&self, table: &str, key: &Json) -> Result<Option<Json>, Lack> {
        let last =
            self.live(table).into_iter().rfind(|event| event.key.as_ref().is_none_or(|own| own == key));
        match last {
            _ if key.members().is_some() => Err(Lack::Unsent),
            Some(event) => event.value.clone().map(Some).ok_or(Lack::Unsent),
            None => Ok(None),
        }
    }

    fn recall(&self, name: &str) -> Option<Json> {
        let events = self.live(name);
        if name == "flag" {
            return events.last().map_or(Some(Json::Bool(false)), |event| event.value.clone());
        }
        let amount = |event: &&Event| match &event.value {
            Some(Json::Number(amount)) => Some(amount.clone()),
            _ => None,
        };
        events.iter().try_fold(whole(0), |total, event| Some(total + amount(event)?)).map(Json::Number)
    }
}

/// What a value adds to a set. `None` if it holds a map.
fn scalars(value: &Json) -> Option<Vec<Json>> {
    match value {
        Json::Null => Some(Vec::new()),
        Json::Map(_) => None,
        Json::List(items) => Some(items.iter().map(scalars).collect::<Option<Vec<_>>>()?.concat()),
        scalar => Some(vec![scalar.clone()]),
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "principal: [user]")?;
        for Memory { name, per, within } in &self.memories {
            let within = joined(within.map(|seconds| format!(", within: \"{seconds}s\"")), "");
            writeln!(out, "memory: {name}: {{keep: {name}, per: {per}{within}}}")?;
        }
        for Tool { name, rules, on_call, on_result } in &self.tools {
            writeln!(out, "argschemas: {name}: {{}}")?;
            for (index, Rule { require, of, switch, otherwise, if_unknown }) in rules.iter().enumerate() {
                let of = of.iter().map(|of| format!("of: {of}"));
                let more = of.chain(switch.iter().map(|switch| format!("if: {switch}")));
                let more =
                    joined(more.chain(if_unknown.map(|outcome| format!("if_unknown: {outcome}"))), ", ");
                writeln!(
                    out,
                    "tools: {name}: rules: r{index}: {{require: {require}, otherwise: {otherwise}, {more}}}"
                )?;
            }
            for (section, updates) in [("on_call", on_call), ("on_result", on_result)] {
                for Update { memory, key, value } in updates {
                    let value = key
                        .as_ref()
                        .map_or(value.to_string(), |key| format!("{{key: {key}, value: {value}}}"));
                    writeln!(out, "tools: {name}: {section}: {memory}: {value}")?;
                }
            }
        }
        Ok(())
    }
}
