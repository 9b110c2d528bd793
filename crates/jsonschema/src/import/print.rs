//! The graph as language text, in the plainest spelling that admits the same values.

use std::collections::{HashMap, HashSet, VecDeque};

use aontu_data::Item;
use aontu_eval::Pattern;
use aontu_syntax::quote;
use indexmap::IndexMap;

use super::graph::{ANY, Condition, Field, Graph, Id, Kinds, List, Listing, NEVER, Node, Plain};
use super::range::Range;
use super::{Objects, literal};

const NOTHING: &str = "nof(0, top)";
const MAX_DEPTH: usize = 200;
const MAX_BYTES: usize = 64 << 20;
pub const TOO_DEEP: &str = "the result would be nested too deeply";
const TOO_LARGE: &str = "the result would be larger than the limit of 64 MiB";

type Printed<T> = Result<T, &'static str>;

/// The definitions of one output file, which may hold many schemas.
#[derive(Default)]
pub struct Aliases {
    pub declarations: String,
    /// How often each name has been asked for.
    taken: HashMap<String, usize>,
}

pub struct Printer<'g, 'a> {
    graph: &'g Graph<'a>,
    aliases: &'g mut Aliases,
    /// What the schema is called: its own alias if it is recursive, and the prefix for names that clash.
    owner: &'g str,
    /// By definition, and whether its objects are closed.
    names: HashMap<(usize, bool), String>,
    undeclared: VecDeque<(usize, bool)>,
    /// A lower bound on the size of the output so far.
    written: usize,
}

#[derive(Clone, Copy)]
struct Context {
    /// The value is already known to be of one of these kinds.
    known: Kinds,
    /// Never set inside a condition, where a stricter object can make a looser schema.
    close: bool,
    depth: usize,
}

/// The operands of a `|`, each a meet.
struct Alternatives(Vec<String>);

impl Alternatives {
    fn one(text: impl Into<String>) -> Alternatives {
        Alternatives(vec![text.into()])
    }

    fn text(self) -> String {
        self.0.join(" | ")
    }

    fn operand(self) -> String {
        if self.0.len() > 1 { format!("({})", self.text()) } else { self.text() }
    }
}

impl Context {
    fn member(self) -> Context {
        Context { known: Kinds::ALL, ..self }
    }

    fn condition(self, known: Kinds) -> Context {
        Context { known, close: false, ..self }
    }
}

impl<'g, 'a> Printer<'g, 'a> {
    pub fn new(graph: &'g Graph<'a>, aliases: &'g mut Aliases, owner: &'g str) -> Self {
        Printer { graph, aliases, owner, names: HashMap::new(), undeclared: VecDeque::new(), written: 0 }
    }

    /// The text of `root`. The definitions that it uses are added to the aliases.
    pub fn document(mut self, root: Id, objects: Objects) -> Printed<String> {
        let close = objects == Objects::Closed;
        let context = Context { known: Kinds::ALL, close, depth: 0 };
        let text = self.text(root, context)?;
        while let Some(key @ (index, close)) = self.undeclared.pop_front() {
            let body =
                self.text(self.graph.definitions[index].body.unwrap_or(NEVER), Context { close, ..context })?;
            self.aliases.declarations += &format!("{} = {body}\n\n", self.names[&key]);
        }
        let is_root = self.graph.definitions.first().is_some_and(|first| first.body == Some(root));
        Ok(self.names.remove(&(0, close)).filter(|_| is_root).unwrap_or(text))
    }

    fn text(&mut self, id: Id, context: Context) -> Printed<String> {
        Ok(self.alternatives(id, context)?.text())
    }

    fn texts(&mut self, ids: &[Id], context: Context) -> Printed<String> {
        Ok(ids.iter().map(|&id| self.text(id, context)).collect::<Printed<Vec<_>>>()?.join(", "))
    }

    fn alternatives(&mut self, id: Id, mut context: Context) -> Printed<Alternatives> {
        context.depth += 1;
        if context.depth > MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let before = self.written;
        let alternatives = match &*self.graph.node(id) {
            Node::Plain(plain) => self.plain(id, plain, context)?,
            Node::Named(index) => Alternatives::one(self.alias(id, *index, context.close)),
            Node::Noted(inner, notes) => Alternatives::one(annotated(self.text(*inner, context)?, notes)),
            Node::Choice(ids) => {
                let each = ids.iter().map(|&id| Ok(self.alternatives(id, context)?.0));
                Alternatives(each.collect::<Printed<Vec<_>>>()?.concat())
            }
        };
        self.written = before + alternatives.0.iter().map(String::len).sum::<usize>();
        if self.written > MAX_BYTES { Err(TOO_LARGE) } else { Ok(alternatives) }
    }

    fn alias(&mut self, named: Id, index: usize, close: bool) -> String {
        let key = (index, close && self.graph.kinds(named, 4).overlaps(Kinds::MAP | Kinds::LIST));
        let name = self.names.entry(key).or_insert_with(|| {
            self.undeclared.push_back(key);
            self.aliases.reserve(self.owner, &self.graph.definitions[index].name)
        });
        name.clone()
    }

    fn plain(&mut self, id: Id, plain: &Plain, context: Context) -> Printed<Alternatives> {
        let kinds = plain.kinds & context.known;
        if kinds == Kinds::NONE {
            return Ok(Alternatives::one(NOTHING));
        }
        let mut base = match &plain.values {
            Some(values) => Alternatives(values.iter().map(literal::scalar).collect()),
            None => self.kinds(id, plain, context)?,
        };
        if plain.conditions.is_empty() {
            return Ok(if base.0.is_empty() { Alternatives::one("top") } else { base });
        }
        // The evaluator would try a condition on a literal at once, and call a failure a conflict.
        if plain.values.is_some() {
            base = Alternatives::one(format!("nof(1, {})", base.text()));
        } else if let Some(null) = base.0.last_mut().filter(|arm| *arm == "null") {
            *null = "nof(1, null)".to_owned();
        }
        let mut parts: Vec<_> = (!base.0.is_empty()).then(|| base.operand()).into_iter().collect();
        self.conditions(&mut parts, &plain.conditions, kinds, context)?;
        Ok(Alternatives::one(parts.join(" & ")))
    }

    /// One alternative a kind, or none if that would say only what is already known.
    fn kinds(&mut self, id: Id, plain: &Plain, context: Context) -> Printed<Alternatives> {
        let kinds = plain.kinds & context.known;
        let number = if kinds.overlaps(Kinds::FRACTION) { "number" } else { "integer" };
        let names = [
            (Kinds::STRING, "string"),
            (Kinds::NUMBER, number),
            (Kinds::BOOLEAN, "boolean"),
            (Kinds::LIST, "list()"),
            (Kinds::MAP, "map()"),
            (Kinds::NULL, "null"),
        ];
        let mut arms = Vec::new();
        for (kind, name) in names.into_iter().filter(|(kind, _)| kinds.overlaps(*kind)) {
            let mut parts = vec![name.to_owned()];
            match kind {
                Kinds::STRING => {
                    parts.extend(length(&plain.characters));
                    parts.extend(plain.formats.iter().map(|format| format!("format({})", format.name())));
                    parts.extend(plain.patterns.iter().map(re));
                    parts.extend(
                        plain.refused_patterns.iter().map(|pattern| format!("nof(0, {})", re(pattern))),
                    );
                }
                Kinds::NUMBER => {
                    parts.extend(bounds(&plain.bounds));
                    parts.extend(
                        plain.multiples.iter().map(|factor| format!("multiple({})", literal::number(factor))),
                    );
                }
                Kinds::LIST => parts = self.list(&plain.list, context)?,
                Kinds::MAP => parts = self.map(id, plain, context)?,
                _ => {}
            }
            if kind == Kinds::NUMBER && kinds == context.known && parts.len() > 1 {
                parts.remove(0);
            }
            arms.push((name, parts.join(" & ")));
        }
        if kinds != context.known {
            return Ok(Alternatives(arms.into_iter().map(|(_, arm)| arm).collect()));
        }
        let several = arms.len() > 1;
        let guarded = |(name, arm)| if several { format!("when({name}, {arm})") } else { arm };
        let parts: Vec<_> = arms.into_iter().filter(|(name, arm)| name != arm).map(guarded).collect();
        Ok(Alternatives((!parts.is_empty()).then(|| parts.join(" & ")).into_iter().collect()))
    }

    fn list(&mut self, list: &List, context: Context) -> Printed<Vec<String>> {
        let member = context.member();
        let width = list.prefix.len();
        let mut parts = Vec::new();
        // Items written by position are required, and the evaluator would judge `unique` on them at once.
        if width > 0 && !list.unique && list.length == Range::exactly(width) {
            parts.push(format!("close([{}])", self.texts(&list.prefix, member)?));
        } else {
            let uniform = width == 0 && list.others != ANY;
            parts.push(if uniform {
                format!("[&: {}]", self.text(list.others, member)?)
            } else {
                "list()".to_owned()
            });
            for (index, &item) in list.prefix.iter().enumerate().filter(|(_, item)| **item != ANY) {
                parts.push(format!("members({index}, {})", self.text(item, member)?));
            }
            if width > 0 && list.others != ANY {
                parts.push(format!("rest({}, below({width}))", self.text(list.others, member)?));
            }
            parts.extend(length(&list.length));
            parts.extend(list.unique.then(|| "unique()".to_owned()));
        }
        self.conditions(&mut parts, &list.conditions, Kinds::LIST, context)?;
        Ok(parts)
    }

    fn map(&mut self, id: Id, plain: &Plain, context: Context) -> Printed<Vec<String>> {
        let (map, member) = (&plain.map, context.member());
        let closing =
            (context.close && map.others == ANY).then(|| self.fields_if_closed(id, plain)).flatten();
        let (fields, others) = closing.as_ref().map_or((&map.fields, map.others), |fields| (fields, NEVER));
        let mut entries = Vec::new();
        for (key, field) in
            fields.iter().filter(|(_, field)| field.required || field.value != NEVER || others != NEVER)
        {
            let mark = if field.required { "" } else { "?" };
            entries.push(format!("{}{mark}: {}", literal::key(key), self.text(field.value, member)?));
        }
        let braces = format!("{{{}}}", entries.join(", "));
        let mut parts = match others {
            NEVER => vec![format!("close({braces})")],
            ANY if fields.is_empty() => vec!["map()".to_owned()],
            ANY => vec![braces],
            _ if fields.is_empty() => vec![format!("{{&: {}}}", self.text(others, member)?)],
            // A template would reach the named keys too.
            _ => {
                let names: Vec<_> =
                    fields.keys().map(|key| literal::scalar(&aontu_data::Datum::Text(key))).collect();
                vec![braces, format!("rest({}, {})", self.text(others, member)?, names.join(" | "))]
            }
        };
        parts.extend(length(&map.length));
        self.conditions(&mut parts, &map.conditions, Kinds::MAP, context)?;
        Ok(parts)
    }

    /// The fields of an object that should be closed: its own, and those that its conditions speak of.
    fn fields_if_closed<'p>(&self, id: Id, plain: &Plain<'p>) -> Option<IndexMap<&'p str, Field>>
    where
        'a: 'p,
    {
        let (mut fields, mut listing) = (plain.map.fields.clone(), plain.map.listing);
        let (mut seen, mut pending) = (HashSet::new(), VecDeque::from(self.graph.in_place(id)));
        while let Some(id) = pending.pop_front() {
            if !seen.insert(id) {
                continue;
            }
            if let Node::Plain(other) = &*self.graph.node(id) {
                listing = listing.max(if other.map.others == NEVER {
                    Listing::Properties
                } else {
                    other.map.listing
                });
                for key in other.map.fields.keys() {
                    fields.entry(key).or_insert(Field { required: false, value: ANY });
                }
            }
            pending.extend(self.graph.in_place(id));
        }
        (listing == Listing::Properties).then_some(fields)
    }

    fn conditions(
        &mut self,
        parts: &mut Vec<String>,
        conditions: &[Condition],
        known: Kinds,
        context: Context,
    ) -> Printed<()> {
        let (itself, member) = (context.condition(known), context.condition(Kinds::ALL));
        for condition in conditions {
            parts.push(match condition {
                Condition::Count(range, nodes) if nodes.len() == 1 && *range == Range::at_least(1) => {
                    format!("nof(1, {})", self.texts(nodes, itself)?)
                }
                Condition::Count(range, nodes) => {
                    format!("nof({}, {})", count(range), self.texts(nodes, itself)?)
                }
                Condition::When(condition, then, ANY) => {
                    format!("when({})", self.texts(&[*condition, *then], itself)?)
                }
                Condition::When(condition, then, otherwise) => {
                    format!("when({})", self.texts(&[*condition, *then, *otherwise], itself)?)
                }
                Condition::Contains(item, range) if *range == Range::at_least(1) => {
                    format!("contains({})", self.text(*item, member)?)
                }
                Condition::Contains(item, range) => {
                    format!("contains({}, {})", self.text(*item, member)?, count(range))
                }
                Condition::Keys(keys) => {
                    format!("keys({})", self.text(*keys, context.condition(Kinds::STRING))?)
                }
                Condition::Members { key, value } => {
                    format!("members({})", self.texts(&[*key, *value], member)?)
                }
                Condition::Rest { value, covered } => {
                    format!(
                        "rest({}, {})",
                        self.text(*value, context.member())?,
                        self.texts(covered, member)?
                    )
                }
            });
        }
        Ok(())
    }
}

impl Aliases {
    /// A new alias, as near to `wanted` as the language's rule for names and the other aliases allow.
    fn reserve(&mut self, owner: &str, wanted: &str) -> String {
        let words = |text: &str| -> String {
            let words: Vec<_> =
                text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
            words.join("_")
        };
        let (owner, mut name) = (words(owner), words(wanted));
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || self.taken.contains_key(&name) {
            name = words(&format!("{owner} {name}"));
        }
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert(0, '_');
        }
        let uses = self.taken.entry(name.clone()).or_default();
        *uses += 1;
        if *uses == 1 { format!("%{name}") } else { format!("%{name}-{uses}") }
    }
}

fn annotated(mut value: String, notes: &[(&str, Item)]) -> String {
    let mut fields = Vec::new();
    for wanted in ["title", "description", "format", "default", "examples"] {
        let Some((_, note)) = notes.iter().find(|(name, _)| *name == wanted) else { continue };
        let prose = note.as_str().filter(|_| matches!(wanted, "title" | "description")).map(quote);
        fields.extend(prose.or_else(|| literal::data(*note)).map(|text| format!("{wanted}: {text}")));
    }
    if notes.iter().any(|(name, _)| *name == "deprecated") {
        value = format!("deprecate({value})");
    }
    if fields.is_empty() { value } else { format!("meta({value}, {{{}}})", fields.join(", ")) }
}

fn re(pattern: &Pattern) -> String {
    format!("re({})", quote(pattern.source()))
}

fn bounds(range: &Range) -> impl Iterator<Item = String> {
    let lower = range.lower.iter().map(|bound| (if bound.strict { "above" } else { "min" }, bound));
    let upper = range.upper.iter().map(|bound| (if bound.strict { "below" } else { "max" }, bound));
    lower.chain(upper).map(|(atom, bound)| format!("{atom}({})", literal::number(&bound.value)))
}

fn count(range: &Range) -> String {
    range.point().map_or_else(|| bounds(range).collect::<Vec<_>>().join(" & "), literal::number)
}

fn length(range: &Range) -> Option<String> {
    (!range.is_unbounded()).then(|| format!("length({})", count(range)))
}
