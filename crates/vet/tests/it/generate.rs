//! Random schemas over a few keys and values, with data that fits them or nearly does.

use fastrand::Rng;

const KEYS: [&str; 4] = ["a", "b", "c", "k"];
const STRAYS: [&str; 12] =
    ["null", "true", "0", "3", "11", "-1", r#""""#, r#""x""#, r#""éé""#, "[]", "{}", r#"[1,1]"#];

/// A schema for a scalar, and data that it admits.
const PLAIN_LEAVES: &[(&str, &[&str])] = &[
    ("string", &[r#""x""#, r#""""#]),
    ("boolean", &["true"]),
    ("1", &["1"]),
    (r#""x""#, &[r#""x""#]),
    ("integer & min(1) & below(11)", &["1", "10"]),
    ("integer & neq(3) & multiple(3)", &["0", "6"]),
    ("string & length(min(2) & max(3))", &[r#""éé""#, r#""😀😀😀""#, r#""abc""#]),
    ("length(1)", &[r#""é""#, "[1]"]),
    (r#"re("^[a-z]+$") & neq("y")"#, &[r#""x""#]),
    (r#"format("ipv4")"#, &[r#""192.0.2.1""#]),
    ("x | y | 3 | null", &[r#""y""#, "3", "null"]),
    ("*3 | integer", &["3", "4"]),
    ("*x | x | y", &[r#""x""#, r#""y""#]),
    ("*true", &["false"]),
    ("(string & length(2)) | (integer & max(3))", &[r#""ab""#, "2"]),
];

/// Those that inert data meets in a way of its own.
const INERT_LEAVES: &[(&str, &[&str])] = &[
    ("top", &["2.5", "[[]]"]),
    ("number & above(0.5) & max(3)", &["0.75", "1", "3.0"]),
    ("integer & max(1e20)", &["1e2", "12345678901234567890"]),
    ("hide(integer)", &["1"]),
    ("deprecate(integer)", &["1"]),
    ("*[1] | [&: integer]", &["[]", "[1,2]"]),
    ("*low | high", &[r#""low""#]),
];

pub enum Schema {
    Leaf(&'static str, &'static [&'static str]),
    Map {
        fields: Vec<(&'static str, bool, Schema)>,
        template: Option<Box<Schema>>,
        closed: bool,
    },
    List(Box<Schema>),
    Tuple(Vec<Schema>),
    Union(Vec<Schema>),
    /// Met with this atom.
    Atom(Box<Schema>, String),
    Recursion,
}

pub struct Generator {
    pub random: Rng,
    /// Keep to what means the same for inert data under `--fill` as it does in unification.
    pub plain: bool,
}

impl Generator {
    pub fn schema(&mut self, depth: usize) -> Schema {
        match self.random.u8(..if depth == 0 {
            1
        } else if self.plain {
            8
        } else {
            13
        }) {
            0..2 => {
                let leaves = if self.plain || self.random.u8(..5) > 0 { PLAIN_LEAVES } else { INERT_LEAVES };
                let (text, samples) = self.random.choice(leaves).unwrap();
                Schema::Leaf(text, samples)
            }
            2..5 => self.map(depth, None),
            5 if self.random.bool() => Schema::List(self.schema(depth - 1).into()),
            5 => Schema::Atom(Schema::List(self.schema(0).into()).into(), "length(min(1) & max(2))".into()),
            6 => Schema::Tuple((0..2).map(|_| self.schema(depth - 1)).collect()),
            7 => Schema::Union(
                [("1", &["1"]), ("two", &[r#""two""#])]
                    .map(|(tag, sample)| self.map(depth, Some(Schema::Leaf(tag, sample))))
                    .into(),
            ),
            8 => Schema::Union((0..self.random.usize(2..4)).map(|_| self.schema(depth - 1)).collect()),
            9 => Schema::List(Schema::Recursion.into()),
            10 => Schema::Atom(Schema::List(self.schema(depth - 1).into()).into(), self.atom(depth, true)),
            _ => Schema::Atom(self.map(depth, None).into(), self.atom(depth, false)),
        }
    }

    pub fn map(&mut self, depth: usize, tag: Option<Schema>) -> Schema {
        let mut fields = Vec::new();
        for key in KEYS.into_iter().take(3) {
            if self.random.bool() {
                fields.push((key, self.random.u8(..3) == 0, self.schema(depth - 1)));
            }
        }
        fields.extend(tag.map(|tag| ("k", false, tag)));
        let template = (fields.is_empty() && self.random.bool()).then(|| self.schema(depth - 1).into());
        Schema::Map { closed: template.is_none() && self.random.bool(), fields, template }
    }

    fn atom(&mut self, depth: usize, on_list: bool) -> String {
        let choice = self.random.u8(..7);
        let mut condition =
            || if self.random.bool() { self.map(1, None) } else { self.schema(depth - 1) }.text();
        match (choice, on_list) {
            (0, _) => "length(min(1) & max(2))".into(),
            (1, _) => "unique()".into(),
            (2, true) => "unique(a)".into(),
            (3 | 4, true) => format!("contains({}, max(1))", condition()),
            (2, false) => format!("must({}, why)", condition()),
            (3, false) => format!("when({}, {}, top)", condition(), condition()),
            (5, _) => format!("nof(0, {})", condition()),
            _ => format!("nof(max(1), {}, {})", condition(), condition()),
        }
    }

    /// `root` is what a recursion stands for.
    pub fn data(&mut self, schema: &Schema, root: &Schema, depth: usize) -> String {
        if depth > 6 || self.random.u8(..25) == 0 {
            return self.random.choice(STRAYS).unwrap().into();
        }
        let list = |items: Vec<String>| format!("[{}]", items.join(","));
        match schema {
            Schema::Leaf(_, samples) => self.random.choice(*samples).unwrap().to_string(),
            Schema::Map { fields, template, .. } => {
                let mut members = Vec::new();
                for key in KEYS {
                    let value = match (fields.iter().find(|field| field.0 == key), template) {
                        (Some((_, optional, schema)), _)
                            if self.random.u8(..if *optional { 2 } else { 6 }) > 0 =>
                        {
                            self.data(schema, root, depth + 1)
                        }
                        (None, Some(template)) if self.random.bool() => self.data(template, root, depth + 1),
                        (None, None) if self.random.u8(..25) == 0 => "1".into(),
                        _ => continue,
                    };
                    members.push(format!("{key:?}:{value}"));
                }
                self.random.shuffle(&mut members);
                format!("{{{}}}", members.join(","))
            }
            Schema::List(item) => {
                list((0..self.random.usize(..3)).map(|_| self.data(item, root, depth + 1)).collect())
            }
            Schema::Tuple(items) => {
                let length = self.random.choice([1, 2, 2, 2, 2, 3]).unwrap();
                list(items.iter().cycle().take(length).map(|item| self.data(item, root, depth + 1)).collect())
            }
            Schema::Union(arms) => {
                let arm = self.random.choice(arms).unwrap();
                self.data(arm, root, depth)
            }
            Schema::Atom(inner, _) => self.data(inner, root, depth),
            Schema::Recursion => self.data(root, root, depth + 1),
        }
    }
}

impl Schema {
    pub fn text(&self) -> String {
        let join = |parts: &[Schema], separator| {
            parts.iter().map(|part| format!("({})", part.text())).collect::<Vec<_>>().join(separator)
        };
        match self {
            Schema::Leaf(text, _) => text.to_string(),
            Schema::Map { fields, template, closed } => {
                let fields = fields.iter().map(|(key, optional, schema)| {
                    format!("{key}{}: {}", if *optional { "?" } else { "" }, schema.text())
                });
                let members: Vec<_> =
                    template.iter().map(|template| format!("&: {}", template.text())).chain(fields).collect();
                format!("{}({{{}}})", if *closed { "close" } else { "" }, members.join(", "))
            }
            Schema::List(item) => format!("[&: {}]", item.text()),
            Schema::Tuple(items) => format!("[{}]", join(items, ", ")),
            Schema::Union(arms) => join(arms, " | "),
            Schema::Atom(inner, atom) => format!("({}) & {atom}", inner.text()),
            Schema::Recursion => "$.T".into(),
        }
    }
}
