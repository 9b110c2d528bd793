//! JSON Schema and tool lists, into the aontu language and out of it.

mod export;
mod import;
mod json;
mod pattern;
mod tools;

pub use export::{Export, Loss, export_schema, may_be_left_out, value_at};
pub use import::{ImportError, Imported, Objects, import_schema, import_tools};
pub use json::{Json, Object};
pub use tools::{Entry, Provider, Target, Tool};
