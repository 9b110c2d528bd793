//! One description of a value, from which come its schema in three languages and data that fits or does not.

use fastrand::Rng;
use serde_json::{Value as Json, json};

#[derive(Clone)]
pub enum Spec {
    Boolean,
    Integer(i64, i64),
    /// From 0 to this, with two decimal places.
    Amount(i64),
    /// At most this many characters, made of about that many of these words.
    Text {
        most: usize,
        words: usize,
        vocabulary: &'static [&'static str],
    },
    /// A pattern, and an example in which `a` and `0` stand for any letter and any digit.
    Pattern(&'static str, &'static str),
    Enum(Vec<String>),
    /// From one item to this many. Strings are unique.
    List(Box<Spec>, usize),
    /// Closed.
    Map(Vec<Field>),
    Union(Vec<Spec>),
    /// A closed map in which `op` is `read` or `write`, and a write must have a `body`.
    Conditional(Vec<Field>),
    /// A closed map with integers `from` and `to`, the second no less than the first. JSON Schema cannot say
    /// that, so its validators have less to check.
    Ordered(Vec<Field>),
    /// A field that no call sends, with this schema. Only aontu is timed on it.
    Unsent(&'static str),
}

#[derive(Clone)]
pub struct Field {
    pub key: String,
    pub optional: bool,
    pub spec: Spec,
}

impl Field {
    pub fn new(key: &str, spec: Spec) -> Field {
        Field { key: key.trim_end_matches('?').into(), optional: key.ends_with('?'), spec }
    }
}

fn join<T>(items: &[T], separator: &str, spell: impl Fn(&T) -> String) -> String {
    items.iter().map(spell).collect::<Vec<_>>().join(separator)
}

fn declare(fields: &[Field], spell: fn(&Spec) -> String) -> String {
    join(fields, ", ", |field| {
        format!("{}{}: {}", field.key, if field.optional { "?" } else { "" }, spell(&field.spec))
    })
}

impl Spec {
    pub fn one_of(names: &[&str]) -> Spec {
        Spec::Enum(names.iter().map(|name| name.to_string()).collect())
    }

    fn is_string(&self) -> bool {
        matches!(self, Spec::Pattern(..))
    }

    pub fn aontu(&self) -> String {
        match self {
            Spec::Unsent(schema) => (*schema).into(),
            Spec::Boolean => "boolean".into(),
            Spec::Integer(least, most) => format!("integer & min({least}) & max({most})"),
            Spec::Amount(most) => format!("number & min(0) & max({most})"),
            Spec::Text { most, .. } => format!("string & length(min(1) & max({most}))"),
            Spec::Pattern(pattern, _) => format!("string & re({pattern:?})"),
            Spec::Enum(names) => join(names, " | ", |name| format!("{name:?}")),
            Spec::List(item, most) => format!(
                "[&: {}] & length(max({most})){}",
                item.aontu(),
                if item.is_string() { " & unique()" } else { "" }
            ),
            Spec::Map(fields) => format!("close({{ {} }})", declare(fields, Spec::aontu)),
            Spec::Union(arms) => join(arms, " | ", Spec::aontu),
            Spec::Conditional(fields) => format!(
                "close({{ {} }}) & when({{ op: write }}, {{ body: string }})",
                declare(fields, Spec::aontu)
            ),
            Spec::Ordered(fields) => format!(
                "close({{ {}, from: integer, to: integer & min(.from) }})",
                declare(fields, Spec::aontu)
            ),
        }
    }

    pub fn cue(&self) -> String {
        match self {
            Spec::Unsent(_) => "_".into(),
            Spec::Boolean => "bool".into(),
            Spec::Integer(least, most) => format!("int & >={least} & <={most}"),
            Spec::Amount(most) => format!("number & >=0 & <={most}"),
            Spec::Text { most, .. } => format!("string & strings.MinRunes(1) & strings.MaxRunes({most})"),
            Spec::Pattern(pattern, _) => format!("string & =~{pattern:?}"),
            Spec::Enum(names) => join(names, " | ", |name| format!("{name:?}")),
            Spec::List(item, most) => format!(
                "[...({})] & list.MaxItems({most}){}",
                item.cue(),
                if item.is_string() { " & list.UniqueItems()" } else { "" }
            ),
            Spec::Map(fields) => format!("{{{}}}", declare(fields, Spec::cue)),
            Spec::Union(arms) => join(arms, " | ", Spec::cue),
            Spec::Conditional(fields) => {
                format!("{{{}, if op == \"write\" {{body: string}}}}", declare(fields, Spec::cue))
            }
            Spec::Ordered(fields) => {
                format!("{{{}, from: int, to: int & >=from}}", declare(fields, Spec::cue))
            }
        }
    }

    pub fn json_schema(&self) -> Json {
        match self {
            Spec::Unsent(_) => json!(true),
            Spec::Boolean => json!({"type": "boolean"}),
            Spec::Integer(least, most) => json!({"type": "integer", "minimum": least, "maximum": most}),
            Spec::Amount(most) => json!({"type": "number", "minimum": 0, "maximum": most}),
            Spec::Text { most, .. } => json!({"type": "string", "minLength": 1, "maxLength": most}),
            Spec::Pattern(pattern, _) => json!({"type": "string", "pattern": pattern}),
            Spec::Enum(names) if names.len() == 1 => json!({"const": names[0]}),
            Spec::Enum(names) => json!({"enum": names}),
            Spec::List(item, most) => {
                json!({"type": "array", "items": item.json_schema(), "maxItems": most, "uniqueItems": item.is_string()})
            }
            Spec::Map(fields) => json!({
                "type": "object",
                "properties": fields.iter().map(|field| (&field.key, field.spec.json_schema())).collect::<Json>(),
                "required": fields.iter().filter(|field| !field.optional).map(|field| &*field.key).collect::<Json>(),
                "additionalProperties": false,
            }),
            Spec::Union(arms) => json!({"anyOf": arms.iter().map(Spec::json_schema).collect::<Json>()}),
            Spec::Conditional(fields) => {
                let mut schema = Spec::Map(fields.clone()).json_schema();
                schema["if"] = json!({"properties": {"op": {"const": "write"}}});
                schema["then"] = json!({"required": ["body"]});
                schema
            }
            Spec::Ordered(fields) => {
                let ends = ["from", "to"].map(|key| Field::new(key, Spec::Integer(0, 1 << 40)));
                Spec::Map([fields, &ends[..]].concat()).json_schema()
            }
        }
    }

    /// JSON that fits or, unless `fits`, that has one mistake somewhere in it.
    pub fn sample(&self, random: &mut Rng, fits: bool) -> String {
        match self {
            Spec::Boolean if fits => random.bool().to_string(),
            Spec::Integer(least, most) => if fits { random.i64(least..=most) } else { most + 1 }.to_string(),
            Spec::Amount(most) if fits => format!("{}.{:02}", random.i64(0..*most), random.u8(..100)),
            Spec::Text { words, vocabulary, .. } if fits => {
                let words: Vec<_> = (0..random.usize(words.div_ceil(2)..=words + words / 2))
                    .map(|_| vocabulary[random.usize(..vocabulary.len())])
                    .collect();
                format!("\"{}\"", words.join(" "))
            }
            Spec::Pattern(_, example) if fits => {
                let vary = |c| match c {
                    'a' => random.lowercase(),
                    '0' => random.digit(10),
                    other => other,
                };
                format!("\"{}\"", example.chars().map(vary).collect::<String>())
            }
            Spec::Enum(names) if fits => format!("{:?}", names[random.usize(..names.len())]),
            Spec::Boolean | Spec::Amount(_) | Spec::Pattern(..) | Spec::Enum(_) | Spec::Unsent(_) => {
                "\"not this!\"".into()
            }
            Spec::Text { .. } => "\"\"".into(),
            Spec::List(item, most) => {
                let mut items: Vec<_> = (0..random.usize(1..=(*most).min(3)))
                    .map(|place| item.sample(random, fits || place > 0))
                    .collect();
                items.sort();
                items.dedup();
                format!("[{}]", items.join(","))
            }
            Spec::Map(fields) => object(members(fields, random, fits)),
            Spec::Union(arms) => arms[random.usize(..arms.len())].sample(random, fits),
            Spec::Conditional(fields) => {
                let mut members = members(fields, random, fits);
                if members.iter().any(|member| member == r#""op":"write""#)
                    && !members.iter().any(|member| member.starts_with(r#""body""#))
                {
                    members.push(r#""body":"some text""#.into());
                }
                object(members)
            }
            Spec::Ordered(fields) => {
                let (mut members, from) = (members(fields, random, fits), random.u32(..100_000));
                members.push(format!(r#""from":{from},"to":{}"#, from + random.u32(..1000)));
                object(members)
            }
        }
    }
}

/// The mistake is a bad value, a missing key or an undeclared one.
fn members(fields: &[Field], random: &mut Rng, fits: bool) -> Vec<String> {
    let (spoilt, mistake) = (if fits { usize::MAX } else { random.usize(..fields.len()) }, random.u8(..8));
    let mut members = Vec::new();
    for (place, field) in fields.iter().enumerate() {
        match (place == spoilt, mistake) {
            _ if matches!(field.spec, Spec::Unsent(_)) => {}
            (true, 0) if !field.optional => {}
            (true, 1) => members.push(format!("\"{}s_\":{}", field.key, field.spec.sample(random, true))),
            (false, _) if field.optional && random.bool() => {}
            (is_spoilt, _) => {
                members.push(format!("\"{}\":{}", field.key, field.spec.sample(random, !is_spoilt)))
            }
        }
    }
    members
}

fn object(members: Vec<String>) -> String {
    format!("{{{}}}", members.join(","))
}
