//! What the servers share. A [`Server`] listens, turns away what no handler should see, and gives the rest to a
//! [`Handler`]. [`client`], [`connect`] and [`tls`] reach other machines.

mod auth;
mod body;
pub mod client;
mod connect;
mod metrics;
mod server;
pub mod tls;
mod turns;

use std::fmt;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use auth::{Authentication, Caller, EXPIRED, Expected, bearer};
pub use body::{Body, Denied, Gone, Sender, json, one_header};
pub use bytes::Bytes;
pub use connect::{connect, resolve};
pub use metrics::{ALLOWED, Metrics};
pub use server::{Connection, Handler, Server, Settings, Site, Stopping};
pub use turns::Turns;
pub use {hyper, rustls};

/// From this size on, a message is counted while it is held, and is judged [`aside`].
pub const LARGE: usize = 16 << 10;
/// How long a peer may take to send a request, to take an answer, or to finish once the server is stopping.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Runs a step that may take long on a thread of its own, as this one has other callers to serve. A quick one runs
/// in place: waking a thread would cost more.
pub async fn aside<T: Send + 'static>(
    is_slow: bool,
    step: impl FnOnce() -> T + Send + 'static,
) -> io::Result<T> {
    if is_slow { Ok(tokio::task::spawn_blocking(step).await?) } else { Ok(step()) }
}

/// One line on standard error. A log that cannot be written stops nothing.
pub fn log(message: impl fmt::Display) {
    let _ = io::stderr().write_all(format!("aontu: {message}\n").as_bytes());
}

/// No lock of a server's guards a value that a panic could leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
