//! The Model Context Protocol over standard input and output.
//!
//! `lines` and `rpc` are the framing, and `model` is the server that answers questions about documents.
//! `proxy` guards the tools of another server.

mod lines;
mod model;
mod proxy;
mod rpc;
mod server;

pub use model::ModelServer;
pub use proxy::Proxy;
pub use server::{Called, Tools, serve};
