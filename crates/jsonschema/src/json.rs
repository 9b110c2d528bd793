//! JSON to be written, with exact numbers and its keys in the order that they were put in.

use std::fmt;

use aontu_data::{Datum, Decimal, Item, write_json_string};
use indexmap::IndexMap;

/// `{}` prints it compactly, and `{:#}` with two spaces a level.
#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    Number(Decimal),
    Text(String),
    List(Vec<Json>),
    Object(Object),
}

pub type Object = IndexMap<String, Json>;

pub(crate) fn object<const N: usize>(entries: [(&str, Json); N]) -> Object {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

impl Json {
    pub fn as_str(&self) -> Option<&str> {
        if let Json::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Json::Object(object) = self { Some(object) } else { None }
    }

    /// A list's items. Anything else has none.
    pub fn items(&self) -> &[Json] {
        if let Json::List(items) = self { items } else { &[] }
    }

    /// Puts the keys of every object in code-point order.
    pub fn sort_keys(&mut self) {
        match self {
            Json::List(items) => items.iter_mut().for_each(Json::sort_keys),
            Json::Object(object) => {
                object.sort_keys();
                object.values_mut().for_each(Json::sort_keys);
            }
            Json::Null | Json::Bool(_) | Json::Number(_) | Json::Text(_) => {}
        }
    }

    fn write(&self, out: &mut String, level: Option<usize>) {
        match self {
            Json::Null => out.push_str("null"),
            Json::Bool(value) => out.push_str(if *value { "true" } else { "false" }),
            Json::Number(number) => out.push_str(&number.to_string()),
            Json::Text(text) => write_json_string(out, text),
            Json::List(items) => write_members(out, level, ['[', ']'], items.iter().map(|item| (None, item))),
            Json::Object(object) => {
                write_members(out, level, ['{', '}'], object.iter().map(|(key, value)| (Some(key), value)));
            }
        }
    }
}

fn write_members<'j>(
    out: &mut String,
    level: Option<usize>,
    [open, close]: [char; 2],
    members: impl Iterator<Item = (Option<&'j String>, &'j Json)>,
) {
    let new_line = |out: &mut String, level: Option<usize>| {
        if let Some(level) = level {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", level));
        }
    };
    let inner = level.map(|level| level + 1);
    out.push(open);
    let mut any = false;
    for (key, value) in members {
        out.extend(any.then_some(','));
        new_line(out, inner);
        if let Some(key) = key {
            write_json_string(out, key);
            out.push_str(if level.is_some() { ": " } else { ":" });
        }
        value.write(out, inner);
        any = true;
    }
    new_line(out, level.filter(|_| any));
    out.push(close);
}

impl fmt::Display for Json {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text, out.alternate().then_some(0));
        out.write_str(&text)
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Json {
        Json::Bool(value)
    }
}

impl From<usize> for Json {
    fn from(count: usize) -> Json {
        Json::Number((count as i64).into())
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Json {
        Json::Text(text.to_owned())
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Json {
        Json::Object(object)
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Json {
        Json::List(items.into_iter().map(Into::into).collect())
    }
}

impl From<Item<'_>> for Json {
    fn from(item: Item) -> Json {
        match item.datum() {
            Datum::Null => Json::Null,
            Datum::Bool(value) => Json::Bool(value),
            Datum::Number(number) => Json::Number(number),
            Datum::Text(text) => text.into(),
            Datum::List => item.items().collect(),
            Datum::Map => {
                Json::Object(item.entries().map(|(key, value)| (key.to_owned(), value.into())).collect())
            }
        }
    }
}
