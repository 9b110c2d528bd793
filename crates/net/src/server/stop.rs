//! Being told to stop.

use std::io;
use std::sync::Arc;

use tokio::sync::Semaphore;

/// Happens once, and any number may wait for it.
#[derive(Clone)]
pub struct Stopping(Arc<Semaphore>);

impl Stopping {
    pub(super) fn new() -> Stopping {
        Stopping(Arc::new(Semaphore::new(0)))
    }

    pub(super) fn begin(&self) {
        self.0.close();
    }

    pub fn has_begun(&self) -> bool {
        self.0.is_closed()
    }

    pub async fn wait(&self) {
        let _ = self.0.acquire().await;
    }
}

#[cfg(unix)]
pub struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    pub fn install() -> io::Result<Signals> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Signals([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    pub async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub fn install() -> io::Result<Signals> {
        tokio::signal::windows::ctrl_c().map(Signals)
    }

    pub async fn next(&mut self) {
        self.0.recv().await;
    }
}
