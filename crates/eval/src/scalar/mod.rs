//! Concrete leaves and the kinds above them.

mod format;
mod number;
mod pattern;

use std::cmp::Ordering;

use aontu_data::Datum;
pub use format::StringFormat;
pub use number::{Arithmetic, Leaf, Number};
pub use pattern::{Pattern, TextQuery, TextSearch};

/// A key or a string: short ones are inline, and all are cheap to clone.
pub type Text = smol_str::SmolStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Null,
    Bool(bool),
    Number(Number),
    Text(Text),
    /// What `path()` makes, as it is spelled.
    Address(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Top,
    Null,
    Boolean,
    String,
    Address,
    Number,
    Integer,
    Float,
    BigInteger,
    BigDecimal,
    Map,
    List,
}

impl Kind {
    /// As canon spells it.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Top => "top",
            Kind::Null => "null",
            Kind::Boolean => "boolean",
            Kind::String => "string",
            Kind::Address => "path()",
            Kind::Number => "number",
            Kind::Integer => "integer",
            Kind::Float => "float",
            Kind::BigInteger => "biginteger",
            Kind::BigDecimal => "bigdecimal",
            Kind::Map => "map()",
            Kind::List => "list()",
        }
    }

    /// The next kind up.
    pub fn parent(self) -> Kind {
        match self {
            Kind::Address => Kind::String,
            Kind::Integer | Kind::Float | Kind::BigInteger | Kind::BigDecimal => Kind::Number,
            Kind::Top | Kind::Null | Kind::Boolean | Kind::String | Kind::Number | Kind::Map | Kind::List => {
                Kind::Top
            }
        }
    }

    pub fn covers(self, other: Kind) -> bool {
        self == other || self == Kind::Top || self == other.parent()
    }

    pub fn meet(self, other: Kind) -> Option<Kind> {
        if self.covers(other) { Some(other) } else { other.covers(self).then_some(self) }
    }

    pub fn admits(self, scalar: &Scalar) -> bool {
        match scalar {
            Scalar::Number(number) if number.leaf() == Leaf::Data => {
                self.admits_datum(&Datum::Number(number.value().clone()))
            }
            _ => self.covers(scalar.kind()),
        }
    }

    /// For inert data, where a number is its value: `1.0` is an integer and `1` a float.
    pub fn admits_datum(self, datum: &Datum<'_>) -> bool {
        match datum {
            Datum::Null => self.covers(Kind::Null),
            Datum::Bool(_) => self.covers(Kind::Boolean),
            Datum::Text(_) => self.covers(Kind::String),
            Datum::List => self.covers(Kind::List),
            Datum::Map => self.covers(Kind::Map),
            Datum::Number(value) => match self {
                Kind::Top | Kind::Number | Kind::Float | Kind::BigDecimal => true,
                Kind::Integer | Kind::BigInteger => value.is_whole(),
                Kind::Null | Kind::Boolean | Kind::String | Kind::Address | Kind::Map | Kind::List => false,
            },
        }
    }
}

impl Scalar {
    pub fn kind(&self) -> Kind {
        match self {
            Scalar::Null => Kind::Null,
            Scalar::Bool(_) => Kind::Boolean,
            Scalar::Text(_) => Kind::String,
            Scalar::Address(_) => Kind::Address,
            Scalar::Number(number) => match number.leaf() {
                Leaf::Integer => Kind::Integer,
                Leaf::Float => Kind::Float,
                Leaf::BigInteger => Kind::BigInteger,
                Leaf::BigDecimal => Kind::BigDecimal,
                Leaf::Data => Kind::Number,
            },
        }
    }

    /// The text of a string or of an address.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Scalar::Text(text) | Scalar::Address(text) => Some(text),
            Scalar::Null | Scalar::Bool(_) | Scalar::Number(_) => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match self {
            Scalar::Number(number) => Some(number),
            Scalar::Null | Scalar::Bool(_) | Scalar::Text(_) | Scalar::Address(_) => None,
        }
    }

    /// Whether inert data is this scalar. Numbers compare by value.
    pub fn equals_datum(&self, datum: &Datum<'_>) -> bool {
        match (self, datum) {
            (Scalar::Null, Datum::Null) => true,
            (Scalar::Bool(mine), Datum::Bool(theirs)) => mine == theirs,
            (Scalar::Number(mine), Datum::Number(theirs)) => mine.value() == theirs,
            (Scalar::Text(mine), Datum::Text(theirs)) => mine == theirs,
            _ => false,
        }
    }

    /// Numbers by value and strings by code point; numbers come first.
    pub fn compare(&self, other: &Scalar) -> Ordering {
        match (self.as_number(), other.as_number()) {
            (Some(mine), Some(theirs)) => mine.value().cmp(theirs.value()),
            _ => self.as_text().cmp(&other.as_text()),
        }
    }

    /// `compare`, with a tie between numbers going to the earlier leaf.
    pub(crate) fn order(&self, other: &Scalar) -> Ordering {
        let leaf = |scalar: &Scalar| scalar.as_number().map(Number::leaf);
        self.compare(other).then_with(|| leaf(self).cmp(&leaf(other)))
    }
}
