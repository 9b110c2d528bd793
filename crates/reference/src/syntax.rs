//! The part of the language that the model knows, and its text.

use std::fmt;

use crate::json::Json;

/// The anchor is `T`. `%alias` may be used inside itself.
#[derive(Clone, Debug)]
pub struct Document {
    pub anchor: Schema,
    pub alias: Schema,
    /// The anchor is a copy of a definition.
    pub is_copy: bool,
}

#[derive(Clone, Debug)]
pub struct Schema {
    pub base: Base,
    pub atoms: Vec<Atom>,
}

#[derive(Clone, Debug)]
pub enum Base {
    /// Nothing is written but the atoms.
    Unsaid,
    Kind(&'static str),
    Literal(Json),
    /// A field reads only those before it.
    Map {
        fields: Vec<Field>,
        template: Option<Box<Schema>>,
        closed: bool,
    },
    List(Box<Schema>),
    Union {
        default: Option<Expr>,
        alternatives: Vec<Schema>,
    },
    Value(Expr),
    Match(Box<Match<Schema>>),
    Alias,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub key: &'static str,
    pub presence: Presence,
    pub schema: Schema,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
    Hidden,
}

#[derive(Clone, Debug)]
pub struct Match<T> {
    pub subject: Expr,
    pub arms: Vec<(Schema, T)>,
    pub otherwise: Option<T>,
}

#[derive(Clone, Debug)]
pub enum Atom {
    /// `min`, `max`, `above`, `below`, `neq` or `multiple`.
    Compare(&'static str, Expr),
    Length(Count),
    Must(Schema),
    /// Plain `&`, with a map that only narrows what is there.
    Also(Schema),
    Nof(Count, Vec<Schema>),
    When(Schema, Schema, Option<Schema>),
    Contains(Schema, Count),
    Keys(Schema),
    Members(Schema, Schema),
    Rest(Schema, Schema),
    Match(Match<Schema>),
    Among(Vec<Expr>),
    Said,
}

/// `min`, `max`, or with no name exactly.
#[derive(Clone, Debug)]
pub struct Count(pub &'static str, pub Expr);

#[derive(Clone, Debug)]
pub enum Expr {
    Literal(Json),
    /// Written from the root if it has the `way` to where it starts.
    Reference {
        up: usize,
        keys: Vec<&'static str>,
        way: Option<Vec<&'static str>>,
        maybe: bool,
    },
    Hole,
    Key,
    /// A function, or `+`.
    Call(&'static str, Vec<Expr>),
    /// `session`, `argument`, `result`, `recall` or `now`, with its keys.
    Input(&'static str, Vec<Expr>),
    /// `maybe()` around an input.
    Forgiven(Box<Expr>),
    Filter(Box<Expr>, Box<Schema>),
    Each(Box<Expr>, Box<Expr>),
    Match(Box<Match<Expr>>),
}

impl From<Base> for Schema {
    fn from(base: Base) -> Schema {
        Schema { base, atoms: Vec::new() }
    }
}

impl From<Atom> for Schema {
    fn from(atom: Atom) -> Schema {
        Schema { base: Base::Unsaid, atoms: vec![atom] }
    }
}

pub fn joined<T: fmt::Display>(parts: impl IntoIterator<Item = T>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Document {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Document { anchor, alias, is_copy } = self;
        if anchor.to_string().contains('%') {
            writeln!(out, "%alias = {alias}")?;
        }
        if *is_copy { write!(out, "D: type({anchor})\nT: $.D") } else { write!(out, "T: {anchor}") }
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let base = match &self.base {
            Base::Unsaid => None,
            Base::Kind(kind) => Some(kind.to_string()),
            Base::Literal(literal) => Some(literal.to_string()),
            Base::Map { fields, template, closed } => {
                let template = template.iter().map(|template| format!("&: {template}"));
                let map = format!(
                    "{{{}}}",
                    joined(template.chain(fields.iter().rev().map(Field::to_string)), ", ")
                );
                Some(if *closed { format!("close({map})") } else { map })
            }
            Base::List(template) => Some(format!("[&: {template}]")),
            Base::Union { default, alternatives } => {
                let default = default.iter().map(|default| format!("*{default}"));
                Some(format!(
                    "({})",
                    joined(default.chain(alternatives.iter().map(Schema::to_string)), " | ")
                ))
            }
            Base::Value(expr) => Some(expr.to_string()),
            Base::Match(arms) => Some(arms.to_string()),
            Base::Alias => Some("%alias".into()),
        };
        out.write_str(&joined(base.into_iter().chain(self.atoms.iter().map(Atom::to_string)), " & "))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Field { key, presence, schema } = self;
        match presence {
            Presence::Required => write!(out, "{key}: {schema}"),
            Presence::Optional => write!(out, "{key}?: {schema}"),
            Presence::Hidden => write!(out, "{key}: hide({schema})"),
        }
    }
}

impl<T: fmt::Display> fmt::Display for Match<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arms = self.arms.iter().map(|(pattern, result)| format!("{pattern}, {result}"));
        write!(
            out,
            "match({}, {})",
            self.subject,
            joined(arms.chain(self.otherwise.iter().map(T::to_string)), ", ")
        )
    }
}

impl fmt::Display for Atom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Atom::Compare(name, operand) => write!(out, "{name}({operand})"),
            Atom::Length(count) => write!(out, "length({count})"),
            Atom::Must(condition) => write!(out, "must({condition}, m)"),
            Atom::Also(schema) => write!(out, "{schema}"),
            Atom::Nof(count, conditions) => write!(out, "nof({count}, {})", joined(conditions, ", ")),
            Atom::When(test, then, otherwise) => {
                write!(out, "when({})", joined([test, then].into_iter().chain(otherwise), ", "))
            }
            Atom::Contains(condition, count) => write!(out, "contains({condition}, {count})"),
            Atom::Keys(condition) => write!(out, "keys({condition})"),
            Atom::Members(key, condition) => write!(out, "members({key}, {condition})"),
            Atom::Rest(condition, key) => write!(out, "rest({condition}, {key})"),
            Atom::Match(arms) => write!(out, "{arms}"),
            Atom::Among(lists) => write!(out, "among({})", joined(lists, ", ")),
            Atom::Said => out.write_str("said()"),
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { write!(out, "{}", self.1) } else { write!(out, "{}({})", self.0, self.1) }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Expr::Literal(literal) => write!(out, "{literal}"),
            Expr::Reference { up, keys, way, maybe } => {
                let start =
                    way.as_ref().map_or(".".repeat(*up), |way| joined(["$.T"].iter().chain(way), "."));
                let reference = format!("{start}.{}", keys.join("."));
                if *maybe { write!(out, "maybe({reference})") } else { out.write_str(&reference) }
            }
            Expr::Hole => out.write_str("_"),
            Expr::Key => out.write_str("key(0)"),
            Expr::Call("+", operands) => write!(out, "({})", joined(operands, " + ")),
            Expr::Forgiven(input) => write!(out, "maybe({input})"),
            Expr::Call(name, operands) | Expr::Input(name, operands) => {
                write!(out, "{name}({})", joined(operands, ", "))
            }
            Expr::Filter(data, condition) => write!(out, "filter({data}, {condition})"),
            Expr::Each(data, template) => write!(out, "each({data}, {template})"),
            Expr::Match(arms) => write!(out, "{arms}"),
        }
    }
}
