//! An evaluated value as JSON Schema 2020-12.

mod absence;
mod atoms;
mod conditions;
mod containers;
mod selection;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use aontu_eval::{Choice, Error, Function, Kind, Leaf, Model, Path, Scalar, Shape, Step, Value};

pub use self::absence::may_be_left_out;
use crate::json::{Json, Object, object};

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";
/// A value that holds more subschemas than this is written out once, and referred to when it comes again.
const SHARED_SIZE: usize = 100;
/// What lies deeper goes into `$defs`, which bounds the stack.
const MAX_DEPTH: usize = 40;

pub struct Export {
    pub schema: Json,
    pub losses: Vec<Loss>,
}

/// Something that the value says and the schema does not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loss {
    pub path: Path,
    pub construct: String,
    pub reason: &'static str,
}

/// What the model asks of data at `path`, with every rule that reads the data still unsettled.
pub fn value_at(model: &Model, path: &Path) -> Result<Arc<Value>, Error> {
    if model.reads_data(path) { model.form_at(path) } else { model.at(path).cloned() }
}

/// The schema of the value at `path`, with its keys sorted.
pub fn export_schema(model: &Model, path: &Path) -> Result<Export, Error> {
    let mut exporter = Exporter::new(Subject::Document, path.clone());
    let mut schema = exporter.root(&value_at(model, path)?, &[]);
    schema.insert("$schema".into(), DIALECT.into());
    let mut schema = Json::Object(schema);
    schema.sort_keys();
    Ok(Export { schema, losses: exporter.losses })
}

/// The schema of what a caller may send as a tool's arguments, in the author's order and without the
/// `withheld` keys. What it cannot say is told in descriptions.
pub(crate) fn export_arguments(value: &Arc<Value>, withheld: &[&str]) -> Object {
    Exporter::new(Subject::Arguments, Path::default()).root(value, withheld)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    /// A finished document, with its defaults filled in.
    Document,
    /// Data as it is sent.
    Arguments,
}

struct Exporter {
    subject: Subject,
    /// No remark may speak of these arguments, as the caller cannot see them.
    withheld: Vec<String>,
    path: Path,
    losses: Vec<Loss>,
    /// Each value in `$defs`, with its name and where it was first met.
    definitions: Vec<(String, Arc<Value>, Path)>,
    defined: HashMap<*const Value, usize>,
    name_uses: HashMap<String, usize>,
    large: HashSet<*const Value>,
    written: usize,
    depth: usize,
    /// A condition fills nothing in, so a key with a default is still required there.
    in_condition: bool,
}

impl Exporter {
    fn new(subject: Subject, path: Path) -> Exporter {
        let (losses, definitions, defined, name_uses, large) = Default::default();
        Exporter {
            subject,
            withheld: Vec::new(),
            path,
            losses,
            definitions,
            defined,
            name_uses,
            large,
            written: 0,
            depth: 0,
            in_condition: false,
        }
    }

    fn root(&mut self, value: &Arc<Value>, withheld: &[&str]) -> Object {
        self.withheld = withheld.iter().map(|name| (*name).to_owned()).collect();
        let mut schema = self.inline(value, withheld);
        let mut definitions = Object::new();
        while let Some((name, value, path)) = self.definitions.get(definitions.len()).cloned() {
            self.path = path;
            definitions.insert(name, self.inline(&value, &[]).into());
        }
        if !definitions.is_empty() {
            schema.insert("$defs".into(), definitions.into());
        }
        schema
    }

    fn member(&mut self, step: impl Into<Step>, value: &Arc<Value>) -> Object {
        self.path.push(step.into());
        let schema = self.schema(value);
        self.path.pop();
        schema
    }

    fn schema(&mut self, value: &Arc<Value>) -> Object {
        if self.depth >= MAX_DEPTH || self.large.contains(&Arc::as_ptr(value)) {
            let name = self.path.steps().last().map(|step| step.text().into_owned()).unwrap_or_default();
            // Whatever holds this is large too.
            self.written += SHARED_SIZE;
            return self.reference(&name, value);
        }
        let before = self.written;
        self.depth += 1;
        let schema = self.inline(value, &[]);
        self.depth -= 1;
        if self.written - before > SHARED_SIZE {
            self.large.insert(Arc::as_ptr(value));
        }
        schema
    }

    fn reference(&mut self, name: &str, value: &Arc<Value>) -> Object {
        let index = *self.defined.entry(Arc::as_ptr(value)).or_insert_with(|| {
            let last = name.rsplit('.').next().unwrap_or_default();
            let mut name: String = last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
            name.extend(name.is_empty().then_some("schema"));
            let uses = self.name_uses.entry(name.clone()).or_default();
            *uses += 1;
            let name = if *uses == 1 { name } else { format!("{name}-{uses}") };
            self.definitions.push((name, Arc::clone(value), self.path.clone()));
            self.definitions.len() - 1
        });
        object([("$ref", Json::Text(format!("#/$defs/{}", self.definitions[index].0)))])
    }

    fn inline(&mut self, value: &Value, withheld: &[&str]) -> Object {
        self.written += 1;
        let mut schema = match &value.shape {
            Shape::Conflict(_) => nothing(),
            Shape::Absent => Object::new(),
            Shape::Scalar(scalar) => self.constant(scalar),
            Shape::Kind(kind) => self.kind(*kind, value),
            Shape::Map(map) => self.map(map, withheld),
            Shape::List(_) => typed("array"),
            Shape::Choice(choice) => self.choice(choice, withheld),
            Shape::Recursion(recursion) => match recursion.target() {
                // Providers want the arguments' own keywords at the root.
                Some(target) if self.subject == Subject::Arguments && self.written == 1 => {
                    self.inline(&target, withheld)
                }
                Some(target) => self.reference(&recursion.name, &target),
                None => nothing(),
            },
            Shape::Waiting(waiting) => {
                let mut known = self.inline(&waiting.known, withheld);
                let is_view = |text: &String| {
                    text.split_once('(')
                        .and_then(|(name, _)| Function::named(name))
                        .is_some_and(Function::is_view)
                };
                let mut reason = "it depends on other values in the data";
                if waiting.expressions().iter().any(is_view) {
                    reason = "it is about what the string means to its tool";
                    known.entry("type".into()).or_insert_with(|| "string".into());
                }
                let rule = waiting.expressions().join(" & ");
                if self.withheld.iter().any(|name| rule.contains(&format!(".{name}"))) {
                    self.report("unresolved", reason);
                } else {
                    self.lose(&mut known, "unresolved", reason, || format!("Must meet `{rule}`."));
                }
                known
            }
        };
        self.list_items(&mut schema, value);
        if let Some(limits) = &value.limits {
            self.limits(&mut schema, limits, withheld);
        }
        self.checks(&mut schema, value, withheld);
        self.annotate(&mut schema, value);
        schema
    }

    fn constant(&mut self, scalar: &Scalar) -> Object {
        self.note_exact(scalar);
        let mut schema = typed(type_name(scalar.kind()).unwrap_or("null"));
        if *scalar != Scalar::Null {
            schema.insert("const".into(), literal(scalar));
        }
        schema
    }

    fn note_exact(&mut self, scalar: &Scalar) {
        if scalar
            .as_number()
            .is_some_and(|number| matches!(number.leaf(), Leaf::BigInteger | Leaf::BigDecimal))
        {
            self.report("exact literal", "many validators will round it to a 64-bit float");
        }
    }

    fn kind(&mut self, kind: Kind, value: &Value) -> Object {
        match kind {
            Kind::BigInteger | Kind::BigDecimal => {
                self.report(kind.name(), "JSON Schema has no type for exact numbers")
            }
            Kind::Address => self.report("path", "JSON Schema has no type for addresses"),
            _ => {}
        }
        let implied = value.limits.as_ref().and_then(|limits| limits.domain());
        let types = match type_name(kind).or(implied.and_then(type_name)) {
            Some(name) => vec![name],
            None => atoms::implied_types(value),
        };
        match types[..] {
            [] => Object::new(),
            [name] => typed(name),
            _ => object([("type", types.into_iter().collect())]),
        }
    }

    fn choice(&mut self, choice: &Choice, withheld: &[&str]) -> Object {
        // To a model, `*5 | integer` is an integer with a default.
        let simplify =
            self.subject == Subject::Arguments || choice.alternatives.iter().any(|other| other.implied);
        let is_covered = |value: &Value| choice.alternatives.iter().any(|other| covers(&other.value, value));
        let kept =
            choice.alternatives.iter().filter(|one| !(simplify && one.rank > 0 && is_covered(&one.value)));
        let values: Vec<_> = kept.map(|alternative| &alternative.value).collect();
        let scalars: Option<Vec<_>> = (values.iter())
            .map(|value| {
                if let (Shape::Scalar(scalar), None) = (&value.shape, &value.notes) {
                    Some(scalar)
                } else {
                    None
                }
            })
            .collect();
        let mut schema = match scalars {
            Some(scalars) => self.enumeration(&scalars),
            None if withheld.is_empty() => {
                any_of(values.into_iter().map(|value| self.schema(value)).collect())
            }
            None => any_of(values.into_iter().map(|value| self.inline(value, withheld)).collect()),
        };
        if let Some(default) = choice.default().and_then(|value| data(value)) {
            schema.insert("default".into(), default);
        }
        schema
    }

    fn enumeration(&mut self, scalars: &[&Scalar]) -> Object {
        scalars.iter().for_each(|scalar| self.note_exact(scalar));
        let mut names = scalars.iter().map(|scalar| type_name(scalar.kind()));
        let shared = names.next().flatten().filter(|first| names.all(|name| name == Some(first)));
        let mut schema = shared.filter(|_| self.subject == Subject::Arguments).map(typed).unwrap_or_default();
        schema.insert("enum".into(), scalars.iter().map(|scalar| literal(scalar)).collect());
        schema
    }

    fn annotate(&mut self, schema: &mut Object, value: &Value) {
        for (name, note) in value.notes.iter().flat_map(|notes| &notes.meta) {
            match (name.as_str(), data(note)) {
                ("description", Some(Json::Text(text))) => {
                    let remarks = schema.insert("description".into(), Json::Text(text.clone()));
                    if let Some(Json::Text(remarks)) =
                        remarks.filter(|remarks| remarks.as_str() != Some(&text))
                    {
                        describe(schema, &remarks);
                    }
                }
                (_, Some(note)) => _ = schema.entry(name.to_string()).or_insert(note),
                (_, None) => self.report("meta", "an annotation must be plain data"),
            }
        }
        if let Some(deprecation) = value.deprecation() {
            schema.insert("deprecated".into(), true.into());
            let parts = [
                ("", &deprecation.message),
                ("use ", &deprecation.replacement),
                ("since ", &deprecation.since),
            ];
            let parts: Vec<_> =
                parts.iter().filter_map(|(label, text)| Some(format!("{label}{}", text.as_ref()?))).collect();
            if !parts.is_empty() {
                let reason = "JSON Schema keeps the flag but not its text";
                self.lose(schema, "deprecate", reason, || format!("Deprecated: {}.", parts.join("; ")));
            }
        }
        if value.link.is_some() {
            self.report("refer", "JSON Schema cannot check a link");
        }
    }

    fn report(&mut self, construct: &str, reason: &'static str) {
        let loss = Loss { path: self.path.clone(), construct: construct.to_owned(), reason };
        if self.losses.last() != Some(&loss) {
            self.losses.push(loss);
        }
    }

    /// Reports a loss that a model should know of, and tells it in a tool's description.
    fn lose(
        &mut self,
        schema: &mut Object,
        construct: &str,
        reason: &'static str,
        remark: impl FnOnce() -> String,
    ) {
        self.report(construct, reason);
        if self.subject == Subject::Arguments {
            describe(schema, &remark());
        }
    }
}

/// Adds a sentence to a schema's description.
pub(crate) fn describe(schema: &mut Object, sentence: &str) {
    match schema.get_mut("description") {
        Some(Json::Text(text)) => {
            text.push_str(if text.ends_with(['.', '!', '?', '\n']) { " " } else { ". " });
            text.push_str(sentence);
        }
        _ => _ = schema.insert("description".into(), sentence.into()),
    }
}

/// Adds keywords that belong together: beside the others if there is room, and otherwise under `allOf`.
fn conjoin(schema: &mut Object, keywords: Object) {
    if keywords.keys().any(|keyword| schema.contains_key(keyword)) {
        push_all_of(schema, keywords);
    } else {
        schema.extend(keywords);
    }
}

fn push_all_of(schema: &mut Object, part: Object) {
    if let Json::List(parts) = schema.entry("allOf".into()).or_insert(Json::List(Vec::new())) {
        parts.push(part.into());
    }
}

pub(crate) fn any_of(mut schemas: Vec<Object>) -> Object {
    match schemas.len() {
        0 => nothing(),
        1 => schemas.remove(0),
        _ => object([("anyOf", schemas.into_iter().collect())]),
    }
}

fn all_of(mut schemas: Vec<Object>) -> Object {
    schemas.retain(|schema| !schema.is_empty());
    if schemas.len() > 1 {
        object([("allOf", schemas.into_iter().collect())])
    } else {
        schemas.pop().unwrap_or_default()
    }
}

fn not(schema: Object) -> Object {
    object([("not", schema.into())])
}

pub(crate) fn nothing() -> Object {
    not(Object::new())
}

pub(crate) fn typed(name: &str) -> Object {
    object([("type", name.into())])
}

/// Whether the schema's `type` leaves room for this one.
fn may_be(schema: &Object, name: &str) -> bool {
    schema
        .get("type")
        .is_none_or(|types| types.as_str() == Some(name) || types.items().contains(&name.into()))
}

fn type_name(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::Top => return None,
        Kind::Null => "null",
        Kind::Boolean => "boolean",
        Kind::String | Kind::Address => "string",
        Kind::Integer | Kind::BigInteger => "integer",
        Kind::Number | Kind::Float | Kind::BigDecimal => "number",
        Kind::Map => "object",
        Kind::List => "array",
    })
}

fn literal(scalar: &Scalar) -> Json {
    match scalar {
        Scalar::Null => Json::Null,
        Scalar::Bool(value) => Json::Bool(*value),
        Scalar::Number(number) => Json::Number(number.value().clone()),
        Scalar::Text(text) | Scalar::Address(text) => text.as_str().into(),
    }
}

/// The value as plain data, if that is what it generates.
pub(crate) fn data(value: &Value) -> Option<Json> {
    let mut tape = aontu_data::Tape::default();
    let text = value.generate(&Path::default(), aontu_eval::Layout::Compact).ok()?;
    Some(tape.read_str(&text, aontu_data::Format::Json).ok()?.into())
}

/// Whether `wider` is plainly a set that holds the default `value`.
fn covers(wider: &Value, value: &Value) -> bool {
    let (Shape::Kind(kind), Shape::Scalar(scalar)) = (&wider.shape, &value.shape) else { return false };
    kind.admits(scalar)
        && wider.checks.is_empty()
        && wider.limits.iter().all(|limits| limits.check_scalar(scalar).is_ok())
}
