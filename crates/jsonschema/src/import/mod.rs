//! JSON Schema to language text.
//!
//! In the language a conflict is an error, where in JSON Schema it admits nothing. So `read` does not
//! translate keyword by keyword: it builds a graph in which `meet` has worked out every intersection,
//! and `print` spells what is left.

mod document;
mod graph;
mod keyword;
mod literal;
mod meet;
mod print;
mod range;
mod read;
mod strings;
mod tools;
mod unevaluated;

use std::fmt;

use aontu_data::Item;

use self::print::{Aliases, Printer};
use self::read::Reader;
pub use self::tools::{Imported, import_tools};

/// What becomes of an object that lists its properties and says nothing of others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objects {
    /// It admits any other key, as the standard says.
    Open,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportError {
    /// The JSON Pointer of the keyword at fault, within the schema or the tool list.
    pub pointer: String,
    /// Its byte offset in the text that was read.
    pub offset: usize,
    pub message: String,
}

type Outcome<T> = Result<T, ImportError>;

/// A formatted document whose `$.schema` admits what the JSON Schema admits.
pub fn import_schema(schema: Item, objects: Objects) -> Result<String, ImportError> {
    let mut aliases = Aliases::default();
    let mut reader = Reader::new(schema)?;
    let root = reader.read_root()?;
    let value = Printer::new(&reader.graph, &mut aliases, "schema").document(root, objects);
    let value = value.map_err(|message| ImportError::new(schema, message))?;
    formatted(schema, &format!("{}schema: {value}\n", aliases.declarations))
}

fn formatted(input: Item, text: &str) -> Outcome<String> {
    aontu_syntax::format(text).map_err(|_| ImportError::new(input, print::TOO_DEEP))
}

impl ImportError {
    fn new(place: Item, message: impl Into<String>) -> ImportError {
        let mut pointer = String::new();
        let mut at = place.at(0);
        // Ids rise in document order, so the way down is the last member that starts at or before the place.
        while at.id() != place.id() {
            let entries = at.entries().map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value));
            let members =
                entries.chain(at.items().enumerate().map(|(index, item)| (index.to_string(), item)));
            let Some((step, member)) = members.take_while(|(_, member)| member.id() <= place.id()).last()
            else {
                break;
            };
            pointer = format!("{pointer}/{step}");
            at = member;
        }
        ImportError { pointer, offset: place.span().start, message: message.into() }
    }
}

impl fmt::Display for ImportError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "#{}: {}", self.pointer.escape_debug(), self.message)
    }
}

impl std::error::Error for ImportError {}
