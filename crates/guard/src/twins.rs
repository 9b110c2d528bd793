//! Keys that differ from a declared one only in letter case. A tool that ignores case, as Go's JSON decoder does,
//! would take `PATH` for the `path` that was judged.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aontu_data::{Item, Kind};
use aontu_eval::{Function, Generator, Op, Path, Residual, Rule, Scalar, Shape, Step, Text, Value, deeper};

use crate::arguments::is_identity_key;
use crate::{Registry, Tool, folded, quoted, same_but_for_case};

type Hasher = foldhash::fast::FixedState;

/// The keys that a tool's schemas and rules name.
#[derive(Debug, Default)]
pub struct Names {
    /// Each with the way from the arguments to what it describes.
    starts: Vec<(Vec<Text>, Option<Arc<Value>>)>,
    /// Those that an expression reads at some place that only the call can tell.
    anywhere: Vec<Text>,
    /// All of them, by their folded form. A call with no twin of any needs no closer look.
    spellings: HashMap<String, Vec<Text>, Hasher>,
    /// A bit for the length of each folded name that is not spelt so. Most keys are cleared by this alone.
    unfolded_lengths: u64,
}

/// What describes one place in the arguments.
#[derive(Default)]
struct Place<'n> {
    keys: Vec<Text>,
    /// Each schema of a member, and the key that it is for if it is not for all.
    members: Vec<(Option<Text>, Arc<Value>)>,
    /// The starts that lie further in.
    further: Vec<(&'n [Text], Option<&'n Arc<Value>>)>,
}

impl Names {
    pub fn of(registry: &Registry, tool: &Tool) -> Names {
        let mut names = Names::default();
        if !admits_undeclared(&tool.arguments) {
            return names;
        }
        let schema =
            |steps: &[&str]| registry.model().schema(&steps.iter().copied().map(Step::from).collect()).ok();
        names.starts.push((Vec::new(), Some(tool.arguments.clone())));
        names
            .starts
            .extend(schema(&["argschemas", &tool.name]).map(|schema| (Vec::new(), Some(schema.root))));
        if let Some(call) = tool.is_guarded.then(|| schema(&["guard", &tool.name])).flatten() {
            let members = Place::of(vec![call.root], Vec::new()).members.into_iter();
            let of_arguments = members.filter(|(key, _)| key.as_ref().is_none_or(|key| key == "arguments"));
            names.starts.extend(of_arguments.map(|(_, schema)| (Vec::new(), Some(schema))));
        }
        let mut expressions = Vec::new();
        for rule in &tool.rules.all {
            let (of, require) =
                (rule.of.as_ref().map(|of| &of.schema().root), rule.require.schema().root.clone());
            match of.map_or(Some(Vec::new()), |of| argument_path(of)) {
                Some(path) => names.starts.push((path, Some(require))),
                None if of.is_some_and(|of| is_of_arguments(of, 0)) => {
                    names.anywhere.extend(all_keys(&require))
                }
                None => expressions.push(require),
            }
            expressions.extend(rule.of.iter().chain(&rule.switch).map(|clause| clause.schema().root.clone()));
        }
        let updates = tool.rules.on_call.iter().chain(&tool.rules.on_result);
        expressions
            .extend(updates.flat_map(|one| one.source.clauses()).map(|clause| clause.schema().root.clone()));
        expressions.extend(names.starts.iter().filter_map(|(_, schema)| schema.clone()));
        for value in within(expressions, |value| value.summary().waits() || value.summary().is_recursive()) {
            value.residuals().iter().for_each(|residual| names.note_reads(residual));
        }
        let placed = names
            .starts
            .iter()
            .flat_map(|(path, schema)| path.iter().cloned().chain(schema.iter().flat_map(all_keys)));
        for name in placed.chain(names.anywhere.iter().cloned()) {
            let key: String = folded(&name).collect();
            if key != name.as_str() {
                names.unfolded_lengths |= 1 << (key.len() % 64);
            }
            let alike = names.spellings.entry(key).or_default();
            if !alike.contains(&name) {
                alike.push(name);
            }
        }
        names
    }

    fn note_reads(&mut self, residual: &Residual) {
        match (&residual.op, residual.call()) {
            (_, Some((Function::Argument, operands))) => {
                self.starts.push((operands.iter().map_while(|operand| step(operand)).collect(), None));
            }
            (_, Some((Function::Pick, [data, key]))) if is_of_arguments(data, 0) => {
                self.anywhere.extend(step(key))
            }
            (_, Some((Function::Named, [key, condition]))) => {
                let mut place = Place::default();
                place.take_in_rule(&Rule::Keys(key.clone()), &mut Vec::new());
                self.anywhere.extend(place.keys.into_iter().chain(all_keys(condition)));
            }
            (Op::Read(read), _) if read.is_undeclared => {
                self.anywhere.extend(read.steps.iter().map(Step::key))
            }
            (Op::Member { of, steps, .. }, _) if is_of_arguments(of, 0) => {
                self.anywhere.extend(steps.iter().map(Step::key))
            }
            (Op::Match { subject, arms }, _) if is_of_arguments(subject, 0) => {
                self.anywhere.extend(arms.iter().flat_map(|arm| &arm.pattern).flat_map(all_keys));
            }
            (Op::Generator { generator: Generator::Filter, data, template }, _)
                if is_of_arguments(data, 0) =>
            {
                self.anywhere.extend(all_keys(template));
            }
            _ => {}
        }
    }

    /// What to tell the model of the first twin, if there is one.
    pub fn twin_in(&self, tool: &Tool, arguments: Item<'_>) -> Option<String> {
        if self.spellings.is_empty() || !self.may_have_twin(arguments, &mut String::new(), 0) {
            return None;
        }
        let starts = self.starts.iter().map(|(path, schema)| (path.as_slice(), schema.as_ref())).collect();
        self.search(tool, arguments, &Place::of(Vec::new(), starts), &mut Path::default())
    }

    fn may_have_twin(&self, value: Item<'_>, buffer: &mut String, depth: usize) -> bool {
        let inside = |member: Item<'_>, buffer: &mut String| {
            !member.is_empty() && deeper(depth, || self.may_have_twin(member, buffer, depth + 1))
        };
        value.items().any(|item| inside(item, buffer))
            || value.entries().any(|(key, member)| {
                let is_folded = key.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
                if is_folded && self.unfolded_lengths >> (key.len() % 64) & 1 == 0 {
                    return inside(member, buffer);
                }
                buffer.clear();
                if key.is_ascii() {
                    buffer.push_str(key);
                    buffer.make_ascii_lowercase();
                } else {
                    buffer.extend(folded(key));
                }
                self.spellings.get(buffer).is_some_and(|alike| alike.iter().any(|name| name != key))
                    || inside(member, buffer)
            })
    }

    fn search(&self, tool: &Tool, value: Item<'_>, place: &Place<'_>, path: &mut Path) -> Option<String> {
        let is_own = |key: &&str| !path.steps().is_empty() || !is_identity_key(tool, key);
        for key in value.entries().map(|(key, _)| key).filter(is_own) {
            let alike = |names: &[Text]| {
                let exact = names.iter().find(|name| *name == key);
                exact.or_else(|| names.iter().find(|name| same_but_for_case(name, key))).cloned()
            };
            if let Some(declared) =
                alike(&place.keys).or_else(|| alike(&self.anywhere)).filter(|name| name != key)
            {
                let (at, key, declared) =
                    (path.join(Step::from(key)).to_string(), quoted(key), quoted(&declared));
                return Some(format!(
                    "{}: Remove the key {key}, or spell it {declared}: a tool could take one for the other.",
                    at.trim_start_matches("$.")
                ));
            }
        }
        let members = value.entries().map(|(key, member)| (Step::from(key), member));
        let members = members.chain((0..).map(Step::Index).zip(value.items()));
        for (step, member) in members.filter(|(_, member)| matches!(member.kind(), Kind::Map | Kind::List)) {
            let inner = place.inside(&step.key());
            path.push(step);
            if let Some(found) = deeper(path.steps().len(), || self.search(tool, member, &inner, path)) {
                return Some(found);
            }
            path.pop();
        }
        None
    }
}

impl<'n> Place<'n> {
    fn of(mut pending: Vec<Arc<Value>>, starts: Vec<(&'n [Text], Option<&'n Arc<Value>>)>) -> Place<'n> {
        let (mut place, mut seen) = (Place::default(), HashSet::<_, Hasher>::default());
        for (path, schema) in starts {
            match path.first() {
                Some(key) => {
                    place.keys.push(key.clone());
                    place.further.push((path, schema));
                }
                None => pending.extend(schema.cloned()),
            }
        }
        while let Some(value) = pending.pop() {
            if seen.insert(Arc::as_ptr(&value)) {
                place.take_in(&value, &mut pending);
            }
        }
        place
    }

    /// `beside` gets the further schemas of this same place.
    fn take_in(&mut self, value: &Value, beside: &mut Vec<Arc<Value>>) {
        match &value.shape {
            Shape::Map(map) => {
                for field in map.fields.iter().filter(|field| !field.value.marks.any()) {
                    self.keys.push(field.key.clone());
                    self.members.push((Some(field.key.clone()), field.value.clone()));
                }
                self.members.extend(map.template.iter().map(|template| (None, template.value.clone())));
            }
            Shape::List(list) => {
                let items =
                    list.items.iter().zip(0..).map(|(item, at)| (Some(Step::Index(at).key()), item.clone()));
                self.members
                    .extend(items.chain(list.template.iter().map(|template| (None, template.value.clone()))));
            }
            Shape::Choice(choice) => beside.extend(choice.written().map(|arm| arm.value.clone())),
            Shape::Recursion(recursion) => beside.extend(recursion.target()),
            Shape::Waiting(waiting) => {
                beside.push(waiting.known.clone());
                for residual in &waiting.residuals {
                    match &residual.op {
                        Op::Read(read) => beside.extend(read.schema.clone()),
                        Op::Meet { value, .. } => beside.push(value.clone()),
                        Op::Match { arms, .. } => beside.extend(arms.iter().map(|arm| arm.result.clone())),
                        Op::Check { check, .. } => self.take_in_rule(&check.rule, beside),
                        Op::Generator { generator: Generator::Pack | Generator::Each, template, .. } => {
                            self.members.push((None, template.clone()));
                        }
                        _ => {}
                    }
                }
            }
            Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) => {}
        }
        value.checks.iter().for_each(|check| self.take_in_rule(&check.rule, beside));
    }

    fn take_in_rule(&mut self, rule: &Rule, beside: &mut Vec<Arc<Value>>) {
        let (on_keys, on_members): (&[Arc<Value>], _) = match rule {
            Rule::Must { .. } | Rule::Nof { .. } | Rule::When { .. } => {
                return beside.extend(rule.conditions().into_iter().cloned());
            }
            Rule::Contains { condition, .. } => (&[], Some(condition)),
            Rule::Keys(key) => (std::slice::from_ref(key), None),
            Rule::Members { key, condition } => (std::slice::from_ref(key), Some(condition)),
            Rule::Rest { condition, covered } => (covered, Some(condition)),
        };
        for value in within(on_keys.to_vec(), |_| true) {
            let excluded =
                value.limits.iter().flat_map(|limits| limits.excluded.iter().map(|(scalar, _)| scalar));
            let named = value.scalar().into_iter().chain(excluded);
            self.keys.extend(
                named.filter_map(
                    |scalar| if let Scalar::Text(key) = scalar { Some(key.clone()) } else { None },
                ),
            );
        }
        self.members.extend(on_members.map(|condition| (None, condition.clone())));
    }

    fn inside(&self, key: &Text) -> Place<'n> {
        let schemas = self.members.iter().filter(|(own, _)| own.as_ref().is_none_or(|own| own == key));
        let further = self
            .further
            .iter()
            .filter_map(|(path, schema)| Some((path.strip_prefix(std::slice::from_ref(key))?, *schema)));
        Place::of(schemas.map(|(_, schema)| schema.clone()).collect(), further.collect())
    }
}

/// These values and all that they hold, each once. One that is not wanted is not entered.
fn within(mut pending: Vec<Arc<Value>>, is_wanted: fn(&Value) -> bool) -> Vec<Arc<Value>> {
    let (mut seen, mut found) = (HashSet::<_, Hasher>::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if is_wanted(&value) && seen.insert(Arc::as_ptr(&value)) {
            push_parts(&value, &mut pending);
            pending.extend(value.checks.iter().flat_map(|check| check.rule.conditions()).cloned());
            found.push(value);
        }
    }
    found
}

/// All that a value holds but the conditions of its atoms.
fn push_parts(value: &Value, parts: &mut Vec<Arc<Value>>) {
    match &value.shape {
        Shape::Map(map) => {
            let template = map.template.iter().map(|template| &template.value);
            parts.extend(map.fields.iter().map(|field| &field.value).chain(template).cloned());
        }
        Shape::List(list) => {
            parts.extend(
                list.items.iter().chain(list.template.iter().map(|template| &template.value)).cloned(),
            );
        }
        Shape::Choice(choice) => parts.extend(choice.alternatives.iter().map(|arm| arm.value.clone())),
        Shape::Recursion(recursion) => parts.extend(recursion.target()),
        Shape::Waiting(waiting) => {
            parts
                .extend(waiting.residuals.iter().flat_map(Residual::values).chain([&waiting.known]).cloned());
        }
        Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) => {}
    }
}

fn all_keys(schema: &Arc<Value>) -> Vec<Text> {
    let mut place = Place::default();
    let mut beside = Vec::new();
    for value in within(vec![schema.clone()], may_name) {
        place.take_in(&value, &mut beside);
        beside.clear();
        place.members.clear();
    }
    place.keys.sort_unstable();
    place.keys.dedup();
    place.keys
}

fn may_name(value: &Value) -> bool {
    // The keys in a view's condition are of what the view reads, and not of the arguments.
    let is_view = |residual: &Residual| residual.call().is_some_and(|(function, _)| function.is_view());
    !value.checks.is_empty()
        || match &value.shape {
            Shape::Scalar(_) | Shape::Kind(_) | Shape::Absent => false,
            Shape::Waiting(waiting) => !waiting.residuals.iter().all(is_view) || may_name(&waiting.known),
            _ => true,
        }
}

/// False if every map that the schema admits is closed, as a twin is then refused for being undeclared.
fn admits_undeclared(schema: &Arc<Value>) -> bool {
    let (mut pending, mut seen) = (vec![schema.clone()], HashSet::<_, Hasher>::default());
    while let Some(value) = pending.pop() {
        match &value.shape {
            Shape::Map(map) if map.closed.is_none() => return true,
            Shape::List(list) if list.closed.is_none() && list.template.is_none() => return true,
            Shape::Kind(kind)
                if kind.covers(aontu_eval::Kind::Map) || kind.covers(aontu_eval::Kind::List) =>
            {
                return true;
            }
            Shape::Absent => return true,
            Shape::Scalar(_) | Shape::Kind(_) => {}
            _ if seen.insert(Arc::as_ptr(&value)) => push_parts(&value, &mut pending),
            _ => {}
        }
    }
    false
}

fn step(operand: &Value) -> Option<Text> {
    match operand.scalar()? {
        Scalar::Text(key) => Some(key.clone()),
        other => Some(other.as_number()?.value().to_string().into()),
    }
}

/// The keys, if the value is just `argument(KEYS)`.
fn argument_path(value: &Value) -> Option<Vec<Text>> {
    let Shape::Waiting(waiting) = &value.shape else { return None };
    let [residual] = waiting.residuals.as_slice() else { return None };
    let (Function::Argument, operands) = residual.call()? else { return None };
    operands.iter().map(|operand| step(operand)).collect()
}

/// Whether a part of the arguments may be in the value.
fn is_of_arguments(value: &Value, depth: usize) -> bool {
    let inner = |value: &Arc<Value>| deeper(depth, || is_of_arguments(value, depth + 1));
    let Shape::Waiting(waiting) = &value.shape else {
        return value.children().iter().any(|(_, member)| inner(member));
    };
    waiting.residuals.iter().any(|residual| match (&residual.op, residual.call()) {
        (Op::Read(_) | Op::Hole { .. }, _) | (_, Some((Function::Argument, _))) => true,
        (_, Some((Function::Recall | Function::Session | Function::Result, _))) => false,
        _ => residual.values().any(inner),
    })
}
