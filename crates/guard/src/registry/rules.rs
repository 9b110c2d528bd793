//! A tool's `rules`, `returns`, `on_call` and `on_result`, from its policy.

use std::sync::Arc;

use aontu_eval::{
    Field, Function, Map, Model, Op, Scalar, Schema, Shape, Step, Summary, Text, Value, nearest,
};
use aontu_vet::{Clause, Document, Inputs, Scratch, ViewOperands, Views, memory_name, telling_message};

use super::conditions::{Role, positional_lists};
use super::fields::{At, Read, is_unset};
use super::read::Mistakes;
use crate::memory::{Declared, Keep};
use crate::quoted;
use crate::rules::{Message, Otherwise, Recall, Rule, Rules, Source, Updating};

/// The fields of a policy that wait for a call, and so are never generated.
pub(super) const FIELDS: [&str; 4] = ["on_call", "on_result", "returns", "rules"];
const RULE_FIELDS: [&str; 6] = ["require", "of", "if", "otherwise", "if_unknown", "message"];

/// Where an expression stands, which decides the inputs that it may read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Schema,
    Condition,
    Switch,
    Value,
    OnResult,
}

pub(super) struct Reader<'r> {
    pub model: &'r Model,
    pub memories: &'r [Declared],
    pub views: &'r mut ViewOperands,
    pub mistakes: &'r mut Mistakes,
    pub rules: Rules,
}

/// Whether an optional field only says that there may be such a thing. Any other is enforced as it stands.
pub(super) fn is_blank(field: &Field) -> bool {
    let Value { shape, limits, checks, .. } = &*field.value;
    field.optional && matches!(shape, Shape::Absent | Shape::Kind(_)) && limits.is_none() && checks.is_empty()
}

impl Reader<'_> {
    /// The tool's entry in `argschemas` or in `guard`.
    pub fn schema(&mut self, section: &str, entry: &Field) {
        if !entry.value.may_vary() {
            return;
        }
        let root = At::root(self.model.root());
        let section_at = root.child(section, &entry.value);
        let at = section_at.child(&entry.key, &entry.value);
        // A mistake in a rule that reads the call shows only once the rule is made ready for data.
        let Some(schema) = self.mistakes.note(self.model.schema(&at.path()).map_err(Box::new)) else {
            return;
        };
        telling_message(&schema, &at.path()).into_iter().for_each(|fault| self.mistakes.add(Box::new(fault)));
        self.mistakes.note(Views::of(&schema, &at.path(), self.views).map_err(Box::new));
        self.inspect(&at, &schema, Position::Schema);
        super::walk::walk_schema(&schema.root, at.path(), &mut |spot| {
            super::loose::fault(spot).into_iter().for_each(|fault| self.mistakes.add(Box::new(fault)));
        });
        if schema.summary().holds_private() {
            let arguments =
                schema.root.child(&"arguments".into()).filter(|_| section == "guard").unwrap_or(&schema.root);
            let is_plain = matches!(arguments.shape, Shape::Map(_));
            let may_be_private = |field: &Field| {
                !is_plain || (field.value.summary().waits() && field.value.summary().may_fill())
            };
            let keys = arguments.declared_fields().into_iter().filter(may_be_private).map(|field| field.key);
            // With no name to go by, the empty one still says that there is some.
            self.rules.private_arguments.extend(keys.chain([Text::default()]));
        }
    }

    pub fn policy(&mut self, at: &At<'_>, policy: &Map) {
        let [on_call, on_result, returns, rules] =
            FIELDS.map(|key| policy.field(key).filter(|field| !is_blank(field)));
        if let Some(field) = rules {
            let at = at.child(&field.key, &field.value);
            let entries = self.mistakes.note(at.map()).into_iter().flat_map(|map| map.fields.iter());
            for entry in entries {
                let rule = self.rule(&at.child(&entry.key, &entry.value), entry);
                self.rules.all.extend(self.mistakes.note(rule).flatten());
            }
            self.rules.all.sort_by_key(|rule| rule.site);
        }
        if let Some(field) = returns {
            let returns = self.clause(at, field, Position::Condition);
            self.rules.returns = self.mistakes.note(returns).map(Box::new);
        }
        self.rules.on_call = self.updates(at, on_call, Position::Value);
        self.rules.on_result = self.updates(at, on_result, Position::OnResult);
    }

    fn rule(&mut self, at: &At<'_>, entry: &Field) -> Read<Option<Rule>> {
        let shape = "a map with `require`, such as { require: { amount: max(100) }, otherwise: ask }";
        let map = at.map().ok();
        let Some((map, require)) =
            map.and_then(|map| Some((map, map.field("require").filter(|it| !is_blank(it))?)))
        else {
            if is_unset(entry) {
                return Ok(None);
            }
            let is_field = RULE_FIELDS.contains(&entry.key.as_str());
            let name =
                is_field.then(|| format!("a rule has a name: write `rules: NAME: {{ {}: ... }}`", entry.key));
            return Err(Box::new(at.fault(entry.site, format!("a rule is {shape}")).with_note(name)));
        };
        let is_known =
            |key: &str| RULE_FIELDS.contains(&key) || key == "description" || key.starts_with("x_");
        for other in map.fields.iter().filter(|other| !is_known(&other.key) && !is_blank(other)) {
            let detail = format!(
                "{} would not be enforced: a rule has {}",
                quoted(&other.key),
                RULE_FIELDS.join(", ")
            );
            let note = nearest(&other.key, RULE_FIELDS).map(|near| format!("did you mean `{near}`?"));
            self.mistakes
                .add(Box::new(at.child(&other.key, &other.value).fault(other.site, detail).with_note(note)));
        }
        let outcome = |key, unset| match at.field(map, key).map(|at| (at.text().unwrap_or_default(), at)) {
            None => Ok(unset),
            Some((text, at)) => [Otherwise::Refuse, Otherwise::Ask]
                .into_iter()
                .find(|outcome| outcome.name() == text)
                .ok_or_else(|| at.wrong("refuse or ask")),
        };
        let otherwise = outcome("otherwise", Otherwise::Refuse)?;
        let [of, switch, message] =
            ["of", "if", "message"].map(|key| map.field(key).filter(|it| !is_blank(it)));
        let require = self.clause(at, require, Position::Condition)?;
        let is_must = |check: &aontu_eval::Check| matches!(check.rule, aontu_eval::Rule::Must { .. });
        let values = require.schema().values_where(Summary::has_must);
        let mut has_must = values.iter().any(|value| value.checks.iter().any(is_must));
        for residual in values.iter().flat_map(|value| value.residuals()) {
            if let Op::Check { check, argument } = &residual.op
                && is_must(check)
            {
                has_must = true;
                self.require_public(at, argument, of.is_some_and(|of| of.value.may_vary()))?;
            }
        }
        Ok(Some(Rule {
            name: entry.key.clone(),
            site: entry.site,
            require,
            of: of
                .map(|of| self.value(at, of, Position::Value, "a value, such as argument(to)"))
                .transpose()?,
            switch: switch.map(|switch| self.switch(at, switch)).transpose()?,
            otherwise,
            if_unknown: outcome("if_unknown", otherwise)?,
            message: message.map(|message| self.message(at, message)).transpose()?,
            has_must,
        }))
    }

    fn switch(&mut self, at: &At<'_>, field: &Field) -> Read<Clause> {
        let wanted =
            "true or false, such as recall(flag). For a condition, write `require: when(condition, ...)`";
        let clause = self.value(at, field, Position::Switch, wanted)?;
        match clause.schema().root.settled().shape {
            Shape::Scalar(Scalar::Bool(_)) | Shape::Waiting(_) => Ok(clause),
            _ => Err(at.child(&field.key, &field.value).wrong(wanted)),
        }
    }

    fn message(&mut self, at: &At<'_>, field: &Field) -> Read<Message> {
        let clause = self.value(at, field, Position::Value, "a string")?;
        let (root, at) = (&clause.schema().root, at.child(&field.key, &field.value));
        if !matches!(root.settled().shape, Shape::Waiting(_)) {
            return at.text().map(Message::Written);
        }
        self.require_public(&at, root, false)?;
        Ok(Message::Computed(Box::new(clause)))
    }

    /// A message is always shown. `subject_may_be_private` is about what its references read.
    fn require_public(&self, at: &At<'_>, message: &Arc<Value>, subject_may_be_private: bool) -> Read<()> {
        let private = &self.rules.private_arguments;
        let is_private =
            |key: Option<Text>| !private.is_empty() && key.is_none_or(|key| private.contains(&key));
        let tells =
            Schema::of(message.clone()).values().iter().flat_map(|value| value.residuals()).any(|residual| {
                match (&residual.op, residual.call()) {
                    (_, Some((Function::Argument, keys))) => is_private(memory_name(keys).map(Text::from)),
                    (Op::Read(read), _) => {
                        subject_may_be_private || read.steps.iter().any(|step| is_private(Some(step.key())))
                    }
                    _ => false,
                }
            });
        if tells || message.summary().is_private() {
            let detail = "this message may read the session, memory or a result, which nobody may be shown: leave that out";
            return Err(at.fault(message.site, detail));
        }
        Ok(())
    }

    pub fn updates(&mut self, at: &At<'_>, section: Option<&Field>, position: Position) -> Vec<Updating> {
        let Some(section) = section else { return Vec::new() };
        let at = at.child(&section.key, &section.value);
        let fields = self.mistakes.note(at.map()).into_iter().flat_map(|map| map.fields.iter());
        let updating = |field: &Field| {
            let updating = self.updating(&at, field, position);
            self.mistakes.note(updating)
        };
        fields.filter(|field| !is_blank(field)).filter_map(updating).collect()
    }

    fn updating(&mut self, section: &At<'_>, field: &Field, position: Position) -> Read<Updating> {
        let at = section.child(&field.key, &field.value);
        let (memory, keep) = self.memory(&at, &field.key, field.site)?;
        let wanted = match keep {
            Keep::Flag => "true or false, as this memory is a flag",
            Keep::Set => "a scalar or a list of them, as this memory is a set",
            Keep::Table => "{ key: ..., value: ... } or a list of those, as this memory is a table",
            Keep::Total => "a number, 0 or more, as this memory is a total",
        };
        let source = match (keep, &field.value.settled().shape) {
            (Keep::Table, Shape::Map(_)) => Source::Entries(vec![self.entry(&at, position, wanted)?]),
            (Keep::Table, Shape::List(list))
                if list.items.iter().all(|item| matches!(item.shape, Shape::Map(_))) =>
            {
                let entry = |(index, item): (usize, &Arc<Value>)| {
                    self.entry(&at.child(&index.to_string(), item), position, wanted)
                };
                Source::Entries(list.items.iter().enumerate().map(entry).collect::<Read<_>>()?)
            }
            (_, Shape::Map(_)) | (Keep::Flag | Keep::Total, Shape::List(_)) => return Err(at.wrong(wanted)),
            _ => Source::Whole(Box::new(self.value(section, field, position, wanted)?)),
        };
        let updating = Updating { memory, keep, source };
        if !updating.source.clauses().iter().any(|clause| clause.schema().summary().waits()) {
            let arguments = Document::new("{}".into()).unwrap_or_default();
            let inputs = Inputs { arguments: arguments.root(), ..Inputs::NONE };
            if updating.update(&inputs, &mut Scratch::default()).is_none_or(|(_, update)| !update.is_known())
            {
                return Err(at.wrong(wanted));
            }
        }
        Ok(updating)
    }

    fn entry(&mut self, at: &At<'_>, position: Position, wanted: &str) -> Read<[Clause; 2]> {
        let fields: Vec<_> = at.map()?.fields.iter().filter(|field| !field.value.marks.any()).collect();
        match fields[..] {
            [key, value] if key.key == "key" && value.key == "value" => {
                Ok([self.value(at, key, position, "a scalar")?, self.value(at, value, position, "a value")?])
            }
            _ => Err(at.wrong(wanted)),
        }
    }

    fn memory(&self, at: &At<'_>, name: &str, site: aontu_eval::Site) -> Read<(usize, Keep)> {
        let found = self.memories.iter().enumerate().find(|(_, declared)| declared.name == name);
        found.map(|(index, declared)| (index, declared.keep)).ok_or_else(|| {
            let detail = format!(
                "there is no memory {}: declare it, as in `memory: {}: keep: flag`",
                quoted(name),
                Step::from(name)
            );
            let near = nearest(name, self.memories.iter().map(|declared| declared.name.as_str()));
            Box::new(
                at.fault(site, detail).with_note(near.map(|near| format!("did you mean {}?", quoted(near)))),
            )
        })
    }

    /// A clause that has to come to one value.
    fn value(&mut self, parent: &At<'_>, field: &Field, position: Position, wanted: &str) -> Read<Clause> {
        let clause = self.clause(parent, field, position)?;
        let root = &clause.schema().root;
        let only_narrows = !root.residuals().is_empty()
            && root.residuals().iter().all(|one| one.call().is_some_and(|(function, _)| function.is_atom()));
        if only_narrows || !(root.summary().waits() || root.generates()) {
            return Err(parent
                .child(&field.key, &field.value)
                .fault(field.value.site, format!("this must be {wanted}")));
        }
        Ok(clause)
    }

    pub fn clause(&mut self, parent: &At<'_>, field: &Field, position: Position) -> Read<Clause> {
        let at = parent.child(&field.key, &field.value);
        let clause = Clause::new(self.model, at.path(), &field.value, self.views)?;
        if let Some(conflict) = clause.schema().root.first_conflict() {
            return Err(Box::new(conflict.clone()));
        }
        self.inspect(&at, clause.schema(), position);
        Ok(clause)
    }

    /// Finds the inputs that cannot be read there, and the lists that would say less than they seem to.
    fn inspect(&mut self, at: &At<'_>, schema: &Schema, position: Position) {
        let role = match position {
            Position::Schema => Role::Schema,
            Position::Condition => Role::Condition,
            Position::Switch | Position::Value | Position::OnResult => Role::Value,
        };
        for (site, detail) in positional_lists(&schema.root, role) {
            self.mistakes.add(at.fault(site, detail));
        }
        for residual in schema.all_residuals() {
            let Some((function, operands)) = residual.call() else { continue };
            let (name, site) = (function.builtin().name, residual.site);
            let read = match (function, position) {
                (Function::Argument | Function::Recall | Function::Result, Position::Schema) => Err(at.fault(
                    site,
                    format!("{name}() stands in a policy, as in `tools: NAME: rules: RULE: require: ...`, and not in a schema"),
                )),
                (Function::Result, _) if position != Position::OnResult => {
                    Err(at.fault(site, "result() stands only in `on_result`. Keep what a rule needs of it in a memory"))
                }
                (Function::Recall, _) => self.recall(at, operands, site, position),
                (Function::Said, _) => {
                    self.rules.hears_user = true;
                    Ok(())
                }
                _ => Ok(()),
            };
            self.mistakes.note(read);
        }
    }

    fn recall(
        &mut self,
        at: &At<'_>,
        operands: &[Arc<Value>],
        site: aontu_eval::Site,
        position: Position,
    ) -> Read<()> {
        let name = memory_name(operands)
            .ok_or_else(|| at.fault(site, "recall() starts with the name of a memory"))?;
        let (memory, keep) = self.memory(at, name, site)?;
        let name = Step::from(name);
        match (keep, operands.len()) {
            (Keep::Table, 1) => {
                Err(at.fault(site, format!("a table is read under a key: write recall({name}, KEY)")))
            }
            (Keep::Set, 2..) => {
                Err(at.fault(site, format!("a set has no keys: write among(recall({name}))")))
            }
            (Keep::Flag | Keep::Total, 2..) => {
                Err(at.fault(site, format!("a {} has no keys: write recall({name})", keep.name())))
            }
            _ => {
                self.rules.reads.push(Recall { memory, site, switches_a_rule: position == Position::Switch });
                Ok(())
            }
        }
    }
}
