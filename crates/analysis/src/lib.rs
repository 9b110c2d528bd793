//! Questions about a model. Each verb is one function from documents to a [`Report`], which the command
//! line and the MCP server both print. Nothing here reads a file, and nothing here decides a call.

mod json_schema;
mod query;
mod report;
mod text;

pub use json_schema::jsonschema;
pub use query::{HashRequest, Projection, canon, get, hash, summary};
pub use report::{Document, Report, findings_json};
pub use text::{is_unprintable, shorten, visible};
