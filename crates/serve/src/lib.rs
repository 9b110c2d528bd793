//! Registered operations: the reads and writes that a registry names, and no others, run on SQLite or PostgreSQL.
//!
//! A [`Service`] puts each call to the gate and hands what is allowed to `db`. `net` is its door for HTTP
//! and WebSocket, and `stdio` its door for MCP. `codegen` describes it to TypeScript.

mod codegen;
mod db;
mod declare;
mod net;
mod refusal;
mod service;
mod stdio;
mod values;

use std::fmt;
use std::io;

use aontu_net::{lock, log};
pub use codegen::{Generated, generate};
pub use net::serve_network;
pub use service::Backing;
pub use stdio::serve_stdio;

/// Why the server does not start, or nothing is generated.
#[derive(Debug)]
pub enum Fault {
    /// Each way in which the registry cannot be served from this database.
    Registry(Vec<String>),
    /// A file, a key or an address cannot be used.
    Setting(String),
}

impl Fault {
    fn new(message: impl Into<String>) -> Fault {
        Fault::Setting(message.into())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Registry(faults) => out.write_str(&faults.join("\n")),
            Fault::Setting(message) => out.write_str(message),
        }
    }
}

impl std::error::Error for Fault {}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Fault {
        Fault::new(format!("cannot use the database: {error}"))
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::new(error.to_string())
    }
}
