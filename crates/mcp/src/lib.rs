//! The Model Context Protocol.
//!
//! `wire` is the framing. `server` and `model` answer questions about documents. `relay` guards other servers, which
//! `upstream` reaches, and it has two doors: `proxy` on standard input and output, and `gateway` over HTTP.

mod gateway;
mod import;
mod model;
mod proxy;
mod relay;
mod server;
mod upstream;
mod wire;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use gateway::Gateway;
pub use import::list_tools;
pub use model::ModelServer;
pub use proxy::Proxy;
pub use relay::Limits;
pub use server::{Called, Tools, serve};
pub use upstream::Servers;

/// A panic that the guard does not catch ends the process, so a poisoned lock is never met.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A remark on standard error, which is the servers' too.
fn log(message: impl std::fmt::Display) {
    let _ = std::io::stderr().write_all(format!("aontu: {message}\n").as_bytes());
}

/// Text that nobody can guess.
fn secret() -> std::io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| std::io::Error::other(error.to_string()))?;
    Ok(data_encoding::HEXLOWER.encode(&bytes))
}
