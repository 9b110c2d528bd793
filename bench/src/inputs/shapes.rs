//! The shapes of tool that are measured.

use fastrand::Rng;

use super::{Field, Spec};

const PLAIN: &[&str] =
    &["the", "quarterly", "report", "for", "north", "region", "and", "its", "open", "tickets"];
/// As they are spelt in JSON.
const FOREIGN: &[&str] =
    &["naïve", "größe", "привет", "日本語", "😀", r"caf\u00e9", r#"\"quoted\""#, r"line\nbreak", r"C:\\temp"];
const KEYS: &[&str] = &[
    "query",
    "limit",
    "scope",
    "path",
    "project",
    "title",
    "labels",
    "owner",
    "dry_run",
    "options",
    "timeout_ms",
    "region",
];

/// A pattern of plain runs, a prefix, and two that need an engine.
const PATTERNS: [(&str, &str); 4] = [
    ("^[a-z]+_[0-9]{4}$", "aaa_0000"),
    ("^https://", "https://aaaaaa.org/aaaa"),
    ("^[a-z0-9.]+@[a-z0-9.]+[.][a-z]{2,}$", "aaaaa@aaaaaa.aaa"),
    ("^(v|release-)[0-9]+[.][0-9]+(|-[a-z]+)$", "v0.00-aaa"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// 3 to 7 arguments: bounded strings and integers, enums and booleans.
    Plain,
    /// The same, with patterns, unique lists and nested maps.
    Mixed,
    Patterns,
    /// Long text that is not ASCII, with escapes.
    Text,
    /// Lists of tagged unions.
    Unions,
    /// Lists of records with fractions.
    Nested,
    /// A key that another key's value makes required.
    Conditions,
    /// A bound that is another field's value.
    References,
}

pub fn pattern(index: usize) -> Spec {
    Spec::Pattern(PATTERNS[index].0, PATTERNS[index].1)
}

pub fn words(words: usize) -> Spec {
    Spec::Text { most: 256, words, vocabulary: PLAIN }
}

/// A row of a table, as large documents hold them.
pub fn record() -> Spec {
    let place = Spec::Map(vec![Field::new("city", words(1)), Field::new("floor?", Spec::Integer(-3, 90))]);
    Spec::Map(vec![
        Field::new("id", Spec::Integer(1, 1 << 30)),
        Field::new("sku", pattern(0)),
        Field::new("name", words(3)),
        Field::new("price", Spec::Amount(5000)),
        Field::new("state", Spec::one_of(&["draft", "open", "closed"])),
        Field::new("tags?", Spec::List(pattern(0).into(), 10)),
        Field::new("place", place),
    ])
}

impl Shape {
    pub const ALL: [Shape; 8] = [
        Shape::Plain,
        Shape::Mixed,
        Shape::Patterns,
        Shape::Text,
        Shape::Unions,
        Shape::Nested,
        Shape::Conditions,
        Shape::References,
    ];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The arguments of one tool.
    pub fn arguments(self, random: &mut Rng) -> Spec {
        match self {
            Shape::Plain => Spec::Map(fields(random, 3..=7, scalar)),
            Shape::Mixed => Spec::Map(fields(random, 3..=7, argument)),
            Shape::Patterns => {
                Spec::Map(fields(random, 3..=5, |random| pattern(random.usize(..PATTERNS.len()))))
            }
            Shape::Text => Spec::Map(fields(random, 2..=3, |random| Spec::Text {
                most: 500,
                words: random.usize(4..20),
                vocabulary: FOREIGN,
            })),
            Shape::Unions => {
                let arm = |tag| {
                    Spec::Map(
                        [vec![Field::new("kind", Spec::one_of(&[tag]))], fields(random, 1..=3, scalar)]
                            .concat(),
                    )
                };
                let step = Spec::Union(["click", "type", "scroll", "wait", "open", "close"].map(arm).into());
                Spec::Map(vec![Field::new("steps", Spec::List(step.into(), 20))])
            }
            Shape::Nested => Spec::Map(vec![Field::new("rows", Spec::List(record().into(), 50))]),
            Shape::Conditions => {
                let rule =
                    vec![Field::new("op", Spec::one_of(&["read", "write"])), Field::new("body?", words(4))];
                Spec::Conditional([rule, fields(random, 2..=4, scalar)].concat())
            }
            Shape::References => Spec::Ordered(fields(random, 2..=4, scalar)),
        }
    }
}

/// The first two are required, and each of the rest may not be.
fn fields(
    random: &mut Rng,
    count: std::ops::RangeInclusive<usize>,
    spec: fn(&mut Rng) -> Spec,
) -> Vec<Field> {
    let mut keys = KEYS.to_vec();
    random.shuffle(&mut keys);
    keys.truncate(random.usize(count));
    let field = |(place, key): (usize, &str)| Field {
        key: key.into(),
        optional: place > 1 && random.bool(),
        spec: spec(random),
    };
    keys.into_iter().enumerate().map(field).collect()
}

fn scalar(random: &mut Rng) -> Spec {
    match random.u8(..8) {
        0..3 => words(random.usize(2..6)),
        3..5 => Spec::Integer(random.i64(0..10), 10i64.pow(random.u32(2..6))),
        5..7 => Spec::one_of(&["workspace", "org", "web", "archive", "private"][..random.usize(2..=5)]),
        _ => Spec::Boolean,
    }
}

fn argument(random: &mut Rng) -> Spec {
    match random.u8(..10) {
        0..2 => pattern(random.usize(..PATTERNS.len())),
        2 => Spec::List(pattern(0).into(), 10),
        3 => Spec::Map(fields(random, 2..=3, scalar)),
        _ => scalar(random),
    }
}
