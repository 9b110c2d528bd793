//! Who is calling, as the host or a token says.

use std::fmt;
use std::sync::OnceLock;

use aontu_data::{DataError, DataErrorKind, Format, Item, Kind, Tape, write_json_string};
use aontu_eval::Text;
use aontu_vet::Document;

/// A JSON object. The default is the empty one, which has no role and no identity.
#[derive(Clone, Default)]
pub struct Session {
    role: Option<String>,
    cwd: Option<String>,
    /// Each field and its value as JSON, in code-point order.
    fields: Vec<(String, String)>,
    document: Document,
    /// The fields that were first asked for, and their key.
    pub(crate) principal_key: OnceLock<(Vec<Text>, u128)>,
}

/// It shows nothing of the session's values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SessionError {
    Malformed { kind: DataErrorKind, row: usize, col: usize },
    NotAnObject,
}

impl Session {
    pub fn from_json(json: &[u8]) -> Result<Session, SessionError> {
        let malformed = |error: DataError| {
            let (row, col) = aontu_data::position(json, error.offset);
            SessionError::Malformed { kind: error.kind, row, col }
        };
        Session::from_item(Tape::default().read(json, Format::Json).map_err(malformed)?)
    }

    pub fn from_item(object: Item<'_>) -> Result<Session, SessionError> {
        if object.kind() != Kind::Map {
            return Err(SessionError::NotAnObject);
        }
        let mut fields: Vec<_> =
            object.entries().map(|(name, value)| (name.to_owned(), value.to_json())).collect();
        fields.sort_unstable();
        let [role, cwd] = ["role", "cwd"].map(|name| object.get(name)?.as_str().map(String::from));
        let document = Document::new(object.to_json()).map_err(|_| SessionError::NotAnObject)?;
        Ok(Session { role, cwd, fields, document, principal_key: OnceLock::new() })
    }

    /// What `session()` reads.
    pub fn item(&self) -> Option<Item<'_>> {
        self.document.root()
    }

    pub fn into_document(self) -> Document {
        self.document
    }

    /// With one field set to this JSON.
    pub fn with(&self, name: &str, json: &str) -> Result<Session, SessionError> {
        Session::from_json(
            object_of(self.fields().filter(|(other, _)| *other != name).chain([(name, json)])).as_bytes(),
        )
    }

    pub(crate) fn to_json(&self) -> String {
        object_of(self.fields())
    }

    /// The `cwd` field, if it is a string.
    pub fn cwd(&self) -> Option<&str> {
        self.cwd.as_deref()
    }

    /// The `role` field, if it is a string.
    pub fn role(&self) -> Option<&str> {
        self.role.as_deref()
    }

    /// A field's value as JSON. A null counts as absent.
    #[inline]
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields().find(|(field, _)| *field == name).map(|(_, json)| json).filter(|json| *json != "null")
    }

    /// Each field and its value as JSON, nulls included.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields.iter().map(|(name, json)| (name.as_str(), json.as_str()))
    }
}

pub fn object_of<'f>(fields: impl Iterator<Item = (&'f str, &'f str)>) -> String {
    let members: Vec<String> =
        fields.map(|(name, json)| format!("{}:{json}", crate::json_string(name))).collect();
    format!("{{{}}}", members.join(","))
}

/// The same for every spelling of these fields' values.
pub fn fingerprint<'f>(purpose: &str, fields: impl Iterator<Item = (&'f str, &'f str)>) -> u128 {
    let (mut text, mut tape) = (String::new(), Tape::default());
    for (name, json) in fields {
        write_json_string(&mut text, name);
        tape.read_str(json, Format::Json).into_iter().for_each(|value| write_canonical(value, &mut text));
    }
    crate::fingerprint(purpose, &[&text])
}

fn write_canonical(value: Item<'_>, out: &mut String) {
    match value.kind() {
        Kind::Text => write_json_string(out, value.as_str().unwrap_or_default()),
        Kind::Number => out.extend(value.as_number().map(|number| format!("{number},"))),
        Kind::Null | Kind::Bool => out.push_str(value.raw()),
        Kind::List => {
            out.push('[');
            value.items().for_each(|item| write_canonical(item, out));
            out.push(']');
        }
        Kind::Map => {
            let mut entries: Vec<_> = value.entries().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            out.push('{');
            for (key, member) in entries {
                write_json_string(out, key);
                write_canonical(member, out);
            }
            out.push('}');
        }
    }
}

/// Names alone, so that no log holds a session's values.
impl fmt::Debug for Session {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.fields.iter().map(|(name, _)| name)).finish()
    }
}

impl fmt::Display for SessionError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // The reader's own message would quote the text.
            SessionError::Malformed { kind, row, col } => {
                let cause = match kind {
                    DataErrorKind::Encoding => "is not UTF-8",
                    DataErrorKind::Empty => "is empty",
                    DataErrorKind::CutOff => "is cut off",
                    DataErrorKind::TrailingText => "goes on after its value",
                    DataErrorKind::RepeatedKey => "repeats a key",
                    DataErrorKind::NumberRange | DataErrorKind::Limit => {
                        "has too large a number, or too deep a value"
                    }
                    DataErrorKind::Syntax | DataErrorKind::Unsupported => {
                        "is not strict JSON, which has no comments, code fences, single quotes or trailing commas"
                    }
                };
                write!(out, "the session {cause} (line {row}, column {col})")
            }
            SessionError::NotAnObject => out.write_str("the session is not a JSON object"),
        }
    }
}

impl std::error::Error for SessionError {}
