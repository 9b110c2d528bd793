#![allow(clippy::unwrap_used, reason = "test helpers")]
#![allow(dead_code, reason = "each module uses its own part of the support")]

mod agents;
mod analysis;
mod audit;
mod check;
mod command_line;
mod docs;
mod doors;
mod fmt;
#[cfg(all(unix, feature = "mcp"))]
mod gateway;
mod help;
mod importing;
#[cfg(feature = "lsp")]
mod lsp;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(all(unix, feature = "postgres"))]
mod postgres;
#[cfg(all(unix, feature = "mcp"))]
mod proxy;
#[cfg(feature = "serve")]
mod serve;
mod state;
mod support;
mod tools_export;
mod vet;
