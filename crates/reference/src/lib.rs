//! What the manual says a schema admits, as a slow and obvious interpreter over a syntax tree of its own. It
//! depends on no other crate of the product, so that a mistake there cannot be made here too.
//!
//! `generate` makes a schema and data for it, `syntax` prints the schema as language text, and `interpret` says
//! whether the data is admitted and what is dispatched. `policy` does the same for rules and memory, and
//! `conversations` generates those.

pub mod conversations;
pub mod generate;
pub mod interpret;
pub mod json;
pub mod policy;
pub mod syntax;
