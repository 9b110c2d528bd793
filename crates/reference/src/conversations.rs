//! Seeded policies over one memory of each kind, and calls for them from several conversations.

use std::collections::BTreeMap;

use crate::generate::{Generator, Type};
use crate::json::Json;
use crate::policy::{Call, Memory, Policy, Rule, Tool, Update};
use crate::syntax::{Atom, Expr};

const MEMORIES: [&str; 4] = ["flag", "set", "table", "total"];
const TOOLS: usize = 3;

/// Those of the arguments, of a result and of a session.
fn fields() -> Vec<(&'static str, Type)> {
    vec![("a", Type::Number), ("b", Type::Text), ("c", Type::Numbers)]
}

fn input(name: &'static str, keys: &[&str]) -> Expr {
    Expr::Input(name, keys.iter().map(|key| Expr::Literal(Json::text(key))).collect())
}

impl Generator {
    pub fn policy(&mut self) -> Policy {
        self.has_inputs = true;
        let mut memory = |name| Memory {
            name,
            per: self.pick(&["conversation", "conversation", "principal", "everyone"]),
            within: self.pick(&[None, None, Some(3), Some(10)]),
        };
        let memories = MEMORIES.map(&mut memory).into();
        let tool = |index| Tool {
            name: format!("t{index}"),
            rules: (0..self.rng.usize(..3)).map(|_| self.rule()).collect(),
            on_call: self.updates("argument"),
            on_result: self.updates("result"),
        };
        Policy { memories, tools: (0..TOOLS).map(tool).collect() }
    }

    fn rule(&mut self) -> Rule {
        self.room = self.rng.i32(0..4);
        let kind = self.pick(&[
            Type::Number,
            Type::Text,
            Type::Numbers,
            Type::Record(fields()),
            Type::Record(fields()),
        ]);
        Rule {
            of: if kind == Type::Record(fields()) { None } else { self.input(&kind) },
            require: self.condition(&kind),
            switch: self.pick(&[
                None,
                None,
                Some(input("recall", &["flag"])),
                Some(input("argument", &["d"])),
            ]),
            otherwise: self.pick(&["refuse", "ask"]),
            if_unknown: self.pick(&[None, Some("refuse"), Some("ask")]),
        }
    }

    fn updates(&mut self, source: &'static str) -> Vec<Update> {
        let part = |this: &mut Self, keys: &[&str]| {
            let part = input(source, &[this.pick(keys)]);
            if this.chance(40) { Expr::Forgiven(Box::new(part)) } else { part }
        };
        let mut updates = Vec::new();
        for memory in MEMORIES {
            let (key, value) = match memory {
                "flag" if self.chance(60) => (None, Expr::Literal(Json::Bool(self.chance(70)))),
                "flag" => (None, part(self, &["d"])),
                "set" => (None, part(self, &["a", "b", "c"])),
                "table" if self.chance(70) => (Some(part(self, &["a", "b"])), input(source, &[])),
                "table" => (Some(input("argument", &["b"])), part(self, &["a"])),
                _ => (None, part(self, &["a"])),
            };
            updates.extend(self.chance(35).then_some(Update { memory, key, value }));
        }
        updates
    }

    pub(crate) fn input(&mut self, kind: &Type) -> Option<Expr> {
        let (key, _) = fields().into_iter().find(|(_, own)| own == kind)?;
        let read = match self.rng.u32(..8) {
            0..=2 if *kind == Type::Number => input("recall", &["total"]),
            3 | 4 => {
                let keys = [Expr::Literal(Json::text("table")), input("argument", &[self.pick(&["a", "b"])])];
                Expr::Input("recall", keys.into_iter().chain([Expr::Literal(Json::text(key))]).collect())
            }
            _ => input(self.pick(&["argument", "session"]), &[key]),
        };
        Some(if self.chance(15) { Expr::Forgiven(Box::new(read)) } else { read })
    }

    pub(crate) fn test(&mut self) -> Atom {
        let mut lists = vec![input("recall", &["set"])];
        lists.extend(self.input(&Type::Numbers));
        self.rng.shuffle(&mut lists);
        lists.truncate(self.rng.usize(1..3));
        if self.chance(25) { Atom::Said } else { Atom::Among(lists) }
    }

    fn record_of_fields(&mut self) -> BTreeMap<String, Json> {
        let mut map = BTreeMap::new();
        for (key, kind) in fields() {
            let value = match kind {
                // A total is exact, and those of extreme exponents have too many digits to compare.
                _ if self.chance(6) => {
                    Some(self.hostile()).filter(|value| value.to_string().len() < 5).unwrap_or(Json::Null)
                }
                Type::Numbers => {
                    Json::List((0..self.rng.usize(..3)).map(|_| self.literal(&Type::Number)).collect())
                }
                kind => self.literal(&kind),
            };
            map.extend(self.chance(94).then(|| (key.into(), value)));
        }
        map.extend(self.chance(90).then(|| ("d".into(), Json::Bool(self.chance(50)))));
        map
    }

    pub fn calls(&mut self, count: usize) -> Vec<Call> {
        let session = |user| {
            let mut session = self.record_of_fields();
            session.insert("user".into(), Json::text(user));
            Json::Map(session)
        };
        let (sessions, mut time) = (["one", "one", "other"].map(session), 0);
        let call = |_| {
            let conversation = self.pick(&[0, 0, 0, 1, 2]);
            time += self.rng.i64(0..3);
            Call {
                conversation,
                session: sessions[conversation].clone(),
                time,
                said: Vec::from_iter(self.chance(10).then(|| self.pick(&["x", "Y", "3", "1"]).into())),
                tool: self.rng.usize(..TOOLS),
                arguments: Json::Map(self.record_of_fields()),
                is_approved: self.chance(25),
                result: self.chance(40).then(|| Json::Map(self.record_of_fields())),
            }
        };
        (0..count).map(call).collect()
    }
}
