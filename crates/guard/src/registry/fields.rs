//! Policy values as plain Rust values. Marks are ignored: a hidden policy still holds.

use aontu_data::Decimal;
use aontu_eval::{Code, Error, Field, Map, Path, Scalar, Shape, Site, Step, Text, Value};

pub type Read<T> = Result<T, Box<Error>>;

/// A value, and the way to it for messages.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub value: &'a Value,
    key: &'a str,
    parent: Option<&'a At<'a>>,
}

impl<'a> At<'a> {
    pub fn root(value: &'a Value) -> At<'a> {
        At { value, key: "", parent: None }
    }

    pub fn child(&'a self, key: &'a str, value: &'a Value) -> At<'a> {
        At { value, key, parent: Some(self) }
    }

    pub fn path(&self) -> Path {
        self.parent.map_or_else(Path::default, |parent| parent.path().join(Step::from(self.key)))
    }

    pub fn fault(&self, site: Site, detail: impl Into<String>) -> Box<Error> {
        Box::new(Error::new(Code::Registry, self.path(), detail).at(site, ""))
    }

    pub fn wrong(&self, wanted: &str) -> Box<Error> {
        let detail = match &self.value.settled().shape {
            Shape::Conflict(error) => return Box::new(error.as_ref().clone()),
            Shape::Scalar(_) | Shape::Map(_) | Shape::List(_) => format!("this must be {wanted}"),
            Shape::Absent | Shape::Kind(_) | Shape::Choice(_) | Shape::Recursion(_) | Shape::Waiting(_) => {
                format!("this has no value yet: give it {wanted}")
            }
        };
        self.fault(self.value.site, detail)
    }

    /// The field of this map, unless it is missing, or is optional and nobody has set it.
    pub fn field(&'a self, map: &'a Map, key: &'a str) -> Option<At<'a>> {
        map.field(key).filter(|field| !is_unset(field)).map(|field| self.child(key, &field.value))
    }

    pub fn map(&self) -> Read<&'a Map> {
        match &self.value.settled().shape {
            Shape::Map(map) => Ok(map),
            _ => Err(self.wrong("a map")),
        }
    }

    pub fn text(&self) -> Read<Text> {
        match self.value.scalar() {
            Some(Scalar::Text(text)) => Ok(text.clone()),
            _ => Err(self.wrong("a string")),
        }
    }

    pub fn flag(&self) -> Read<bool> {
        match self.value.scalar() {
            Some(Scalar::Bool(flag)) => Ok(*flag),
            _ => Err(self.wrong("true or false")),
        }
    }

    /// The number, if `convert` takes it.
    pub fn number<T>(&self, wanted: &str, convert: impl FnOnce(&Decimal) -> Option<T>) -> Read<T> {
        let number = self.value.scalar().and_then(Scalar::as_number);
        number.and_then(|number| convert(number.value())).ok_or_else(|| self.wrong(wanted))
    }

    pub fn texts(&self) -> Read<Vec<Text>> {
        let value = self.value.settled();
        let Shape::List(list) = &value.shape else { return Err(self.wrong("a list of strings")) };
        let items = list.items.iter().enumerate().filter(|(_, item)| !matches!(item.shape, Shape::Absent));
        let text =
            |(index, item): (usize, &std::sync::Arc<Value>)| match item.scalar() {
                _ if item.marks.any() && !value.marks.any() => Err(self
                    .fault(item.site, format!("item {index} is marked, so it is unclear whether it counts"))),
                Some(Scalar::Text(text)) => Ok(text.clone()),
                _ => Err(self.child(&index.to_string(), item).wrong("a string")),
            };
        items.map(text).collect()
    }
}

pub fn is_unset(field: &Field) -> bool {
    field.optional && is_only_a_type(&field.value)
}

/// Whether the value only says what a policy would look like, and states none.
fn is_only_a_type(value: &Value) -> bool {
    match &value.shape {
        Shape::Absent | Shape::Kind(_) => true,
        Shape::Scalar(_) | Shape::Conflict(_) | Shape::Recursion(_) | Shape::Waiting(_) => false,
        Shape::Choice(choice) => {
            let is_listed = |value: &Value| matches!(value.shape, Shape::Scalar(_)) || is_only_a_type(value);
            choice.default().is_none() && choice.written().all(|alternative| is_listed(&alternative.value))
        }
        Shape::List(list) => list.items.is_empty() && list.template.is_some(),
        Shape::Map(map) => {
            let (mut awaits, mut has_default) = (false, false);
            for field in map.fields.iter() {
                match &field.value.shape {
                    Shape::Choice(choice) if choice.default().is_some() => has_default = true,
                    _ if is_only_a_type(&field.value) => awaits |= !field.optional,
                    _ => return false,
                }
            }
            // A default beside a required field that nobody set is still part of the type.
            awaits || !has_default
        }
    }
}
