//! A value that a residual reads or works out. Parts of the data are not copied.

use std::rc::Rc;

use aontu_data::{DataError, Datum, Format, Item, Tape, write_json_string};
use aontu_eval::functions::Operand;
use aontu_eval::{Kind, Number, Scalar, Step, Text};

#[derive(Clone, Debug)]
pub enum Computed<'d> {
    Sent(Item<'d>),
    /// A value in a document of its own, by its id.
    Copied(Rc<Document>, u32),
    Scalar(Scalar),
    List(Rc<Vec<Computed<'d>>>),
    Map(Rc<Vec<(Text, Computed<'d>)>>),
}

/// JSON that keeps its tokens.
#[derive(Clone, Debug, Default)]
pub struct Document {
    pub(crate) json: String,
    tape: Tape,
}

impl Document {
    pub fn new(json: String) -> Result<Document, DataError> {
        let mut document = Document { json, tape: Tape::default() };
        document.read()?;
        Ok(document)
    }

    #[inline]
    pub fn root(&self) -> Option<Item<'_>> {
        self.tape.root(&self.json)
    }

    pub(crate) fn read(&mut self) -> Result<Item<'_>, DataError> {
        self.tape.read_str(&self.json, Format::Json)
    }
}

/// The member of a list or a map at a step.
#[inline(always)]
pub fn member_at<'d>(container: Item<'d>, step: &Step) -> Option<Item<'d>> {
    match (container.kind(), step) {
        (aontu_data::Kind::Map, Step::Key(key)) => container.get(key),
        (aontu_data::Kind::Map, Step::Index(_)) => container.get(&step.text()),
        _ => container.items().nth(step.index()?),
    }
}

impl<'d> Computed<'d> {
    pub fn from_json(json: String) -> Result<Computed<'d>, DataError> {
        Ok(Computed::Copied(Rc::new(Document::new(json)?), 0))
    }

    pub fn text(text: impl Into<Text>) -> Computed<'d> {
        Computed::Scalar(Scalar::Text(text.into()))
    }

    /// `None` for one that is not written out.
    #[inline]
    pub fn item(&self) -> Option<Item<'_>> {
        match self {
            Computed::Sent(item) => Some(*item),
            Computed::Copied(document, id) => Some(document.root()?.at(*id)),
            Computed::Scalar(_) | Computed::List(_) | Computed::Map(_) => None,
        }
    }

    /// Another value of the same document.
    #[inline]
    fn sibling(&self, other: Item<'_>) -> Computed<'d> {
        match self {
            Computed::Sent(item) => Computed::Sent(item.at(other.id())),
            Computed::Copied(document, _) => Computed::Copied(document.clone(), other.id()),
            Computed::Scalar(_) | Computed::List(_) | Computed::Map(_) => self.clone(),
        }
    }

    #[inline]
    pub fn operand(&self) -> Operand<Computed<'d>> {
        let kind = match (self, self.item().map(|item| item.datum())) {
            (Computed::Scalar(scalar), _) => return Operand::Scalar(scalar.clone()),
            (_, Some(Datum::Null)) => return Operand::Scalar(Scalar::Null),
            (_, Some(Datum::Bool(truth))) => return Operand::Scalar(Scalar::Bool(truth)),
            (_, Some(Datum::Number(number))) => return Operand::Scalar(Scalar::Number(Number::data(number))),
            (_, Some(Datum::Text(text))) => return Operand::Scalar(Scalar::Text(text.into())),
            (Computed::Map(_), _) | (_, Some(Datum::Map)) => Kind::Map,
            (_, Some(Datum::List) | None) => Kind::List,
        };
        Operand::Container(kind, self.clone())
    }

    #[inline]
    pub fn is_container(&self) -> bool {
        self.item().map_or(!matches!(self, Computed::Scalar(_)), super::is_container)
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Computed::List(items) => items.len(),
            Computed::Map(entries) => entries.len(),
            _ => self.item().map_or(0, |item| item.len()),
        }
    }

    /// A map's keys and values, in the order of the keys.
    pub fn entries(&self) -> Vec<(Text, Computed<'d>)> {
        let mut entries = match (self, self.item()) {
            (Computed::Map(entries), _) => entries.to_vec(),
            (_, item) => item
                .iter()
                .flat_map(Item::entries)
                .map(|(key, item)| (key.into(), self.sibling(item)))
                .collect(),
        };
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    /// A list's items, or the values of `entries`.
    pub fn members(&self) -> Vec<Computed<'d>> {
        match (self, self.item()) {
            (Computed::List(items), _) => items.to_vec(),
            (_, Some(list)) if list.kind() == aontu_data::Kind::List => {
                list.items().map(|item| self.sibling(item)).collect()
            }
            _ => self.entries().into_iter().map(|(_, member)| member).collect(),
        }
    }

    #[inline]
    pub fn member(&self, step: &Step) -> Option<Computed<'d>> {
        match self {
            Computed::List(items) => items.get(step.index()?).cloned(),
            Computed::Map(entries) => {
                entries.iter().find(|(key, _)| **key == *step.text()).map(|(_, member)| member.clone())
            }
            _ => Some(self.sibling(member_at(self.item()?, step)?)),
        }
    }

    pub fn write_json(&self, out: &mut String) {
        match self {
            Computed::Sent(_) | Computed::Copied(..) => {
                self.item().iter().for_each(|item| item.write_json(out))
            }
            Computed::Scalar(scalar) => scalar.write_json(out),
            Computed::List(items) => {
                out.push('[');
                for (position, item) in items.iter().enumerate() {
                    out.push_str(if position > 0 { "," } else { "" });
                    item.write_json(out);
                }
                out.push(']');
            }
            Computed::Map(entries) => {
                out.push('{');
                for (position, (key, member)) in entries.iter().enumerate() {
                    out.push_str(if position > 0 { "," } else { "" });
                    write_json_string(out, key);
                    out.push(':');
                    member.write_json(out);
                }
                out.push('}');
            }
        }
    }

    /// The same value, with nothing borrowed.
    pub fn to_owned(&self) -> Result<Computed<'static>, DataError> {
        match (self, self.operand()) {
            (_, Operand::Scalar(scalar)) => Ok(Computed::Scalar(scalar)),
            (Computed::Copied(document, id), _) => Ok(Computed::Copied(document.clone(), *id)),
            _ => {
                let mut json = String::new();
                self.write_json(&mut json);
                Computed::from_json(json)
            }
        }
    }
}
