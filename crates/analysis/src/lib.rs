//! Questions about a model. Each verb is one function from documents to a [`Report`], which the command
//! line and the MCP server both print. Nothing here reads a file, and nothing here decides a call.

mod agentsmd;
mod allow;
mod assignment;
mod diff;
pub mod frames;
mod json_schema;
mod query;
mod relations;
mod report;
mod set;
mod subsume;
mod text;
mod trim;
mod view;
mod why;

pub use agentsmd::{splice_stanza, stanza};
pub use allow::allow;
pub use assignment::changed_path;
pub use diff::diff;
pub use json_schema::jsonschema;
pub use query::{HashRequest, Projection, canon, get, hash, summary};
pub use relations::{reaches, relations};
pub use report::{Document, Report, findings_json};
pub use set::{Change, SetRequest, set};
pub use subsume::{BreakingRequest, Mode, Profile, Scope, Shortfall, breaking, shortfalls, subsume};
pub use text::{shorten, visible};
pub use trim::trim;
pub use view::{Ink, Order, ViewRequest, view};
pub use why::why;
