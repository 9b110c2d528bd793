//! A link to a server that is a process of ours.

use std::io::{self, Read};
use std::process::{ChildStdout, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{GRACE, Link};
use crate::upstream::{Process, Transport};
use crate::wire::pipe::{self, Pipe, Received};
use crate::{lock, log};

/// How long the output of a server that has exited is still relayed, should another process hold the pipe.
const LINGER: Duration = Duration::from_millis(500);
const ENDED: &str = "ended before it answered";

struct Output<'l> {
    pipe: ChildStdout,
    is_awaited: &'l AtomicBool,
}

impl Read for Output<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.is_awaited.store(true, Relaxed);
        let count = self.pipe.read(into);
        self.is_awaited.store(false, Relaxed);
        count
    }
}

impl Link {
    /// Starts the process, if it is such a server, and a thread that reads what it says.
    pub fn start(self: &Arc<Self>) -> io::Result<()> {
        let Transport::Stdio(launch) = &self.server.transport else { return Ok(()) };
        let cannot_run =
            |error: io::Error| io::Error::other(format!("cannot run {}: {error}", launch.program()));
        let (process, input, output) = Process::start(launch.command()).map_err(cannot_run)?;
        *lock(&self.process) = Some(process);
        let _ = self.input.set(Pipe::to_server(input)?);
        let link = self.clone();
        std::thread::Builder::new().spawn(move || {
            pipe::pump(
                Output { pipe: output, is_awaited: &link.is_caught_up },
                |received, _| match received {
                    Received::Message(line) => link.receive(line, None),
                    Received::TooLong(salvaged) => link.receive_too_much(&salvaged),
                },
            );
            let is_news = link.close_if(ENDED, |_| true) && !link.is_direct();
            let relay = link.relay.upgrade();
            relay.iter().for_each(|relay| relay.wake_clock());
            if let Some(status) = link.reap(GRACE).filter(|_| is_news && relay.is_some()) {
                log(format!("{} ended with {status}", link.server.title));
            }
        })?;
        Ok(())
    }

    pub fn close_input(&self) {
        self.input.get().into_iter().for_each(Pipe::close);
    }

    pub fn has_process(&self) -> bool {
        self.input.get().is_some() && self.exit.get().is_none()
    }

    /// Whether it counts towards the most that may run.
    pub fn is_running_process(&self) -> bool {
        self.server.is_stdio() && !self.is_closed()
    }

    /// Waits until the process has gone. The answer is its exit status, unless it had to be stopped.
    pub fn reap(&self, grace: Duration) -> Option<ExitStatus> {
        let mut process = lock(&self.process);
        if let Some(process) = process.take() {
            let status = process.stop(grace);
            let _ = self.exit.set((Instant::now(), status));
        }
        self.exit.get().and_then(|(_, status)| *status)
    }

    /// A server may exit and leave its output open in a child of its own.
    pub(super) fn look_after_process(self: &Arc<Self>, now: Instant) {
        match self.exit.get() {
            Some((at, _))
                if now.saturating_duration_since(*at) > LINGER && self.is_caught_up.load(Relaxed) =>
            {
                self.close(ENDED)
            }
            Some(_) => {}
            None => {
                if self
                    .process
                    .try_lock()
                    .is_ok_and(|mut process| process.as_mut().and_then(Process::exited).is_some())
                {
                    self.reap(Duration::ZERO);
                }
            }
        }
    }
}
