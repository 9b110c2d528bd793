//! The Model Context Protocol over standard input and output.
//!
//! `lines` and `rpc` are the framing, and `model` is the server that answers questions about documents.

mod lines;
mod model;
mod rpc;

pub use model::ModelServer;
