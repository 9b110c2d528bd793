//! The writing end of the stdio transport, for any number of threads.

use std::cell::RefCell;
use std::io::{self, ErrorKind, Read, Write};
use std::process::ChildStdin;
use std::sync::{Arc, Mutex};

use super::lines::{Line, Lines, MAX_LINE};
use super::salvage::Salvaged;
use super::text::push_one_line;
use crate::lock;

/// Gathered lines are written once there is this much of them.
const ROOM: usize = 256 << 10;
/// What may wait for a server that does not read.
const MOST_UNSENT: usize = 4 * MAX_LINE;

pub struct Pipe(Mutex<State>);

struct State {
    sink: Sink,
    unsent: Vec<u8>,
    /// How much a thread of the pipe's own is writing, if there is one.
    draining: Option<usize>,
}

enum Sink {
    /// Writing waits for the client, and so slows down whatever has something to tell it.
    Stdout,
    /// Writing never waits, so that a server which does not read holds up nothing else.
    Server(Arc<ChildStdin>),
    Closed,
}

pub enum Received<'l> {
    Message(&'l [u8]),
    TooLong(Salvaged),
}

thread_local! {
    /// While this thread has more lines to read: the pipes that it has yet to flush.
    static GATHERED: RefCell<Option<Vec<Arc<Pipe>>>> = const { RefCell::new(None) };
}

/// Hands over each line until the input ends, and says whether it had to wait for it. What the lines of one read
/// give rise to leaves in one write.
pub fn pump(input: impl Read, mut take: impl FnMut(Received<'_>, bool)) {
    let (mut lines, mut has_waited) = (Lines::new(input), true);
    GATHERED.set(Some(Vec::new()));
    while let Ok(Some(line)) = lines.read() {
        match line {
            Line::Message(line) => take(Received::Message(line), has_waited),
            Line::TooLong => take(Received::TooLong(Salvaged::from(lines.overlong())), has_waited),
        }
        has_waited = !lines.has_another();
        if has_waited {
            GATHERED.with_borrow_mut(|pipes| {
                pipes
                    .iter_mut()
                    .flat_map(|pipes| pipes.drain(..))
                    .for_each(|pipe| pipe.flush(&mut lock(&pipe.0)))
            });
        }
    }
    GATHERED.set(None);
}

impl Pipe {
    pub fn stdout() -> Arc<Pipe> {
        Pipe::new(Sink::Stdout)
    }

    pub fn to_server(input: ChildStdin) -> io::Result<Arc<Pipe>> {
        #[cfg(unix)]
        rustix::io::ioctl_fionbio(&input, true)?;
        Ok(Pipe::new(Sink::Server(Arc::new(input))))
    }

    fn new(sink: Sink) -> Arc<Pipe> {
        Arc::new(Pipe(Mutex::new(State { sink, unsent: Vec::new(), draining: None })))
    }

    /// If this fails, none of the message is sent.
    pub fn send(self: &Arc<Pipe>, message: &str) -> Result<(), &'static str> {
        let mut state = lock(&self.0);
        if matches!(state.sink, Sink::Closed) {
            return Err("has closed its input");
        }
        if state.draining.is_some_and(|draining| draining + state.unsent.len() + message.len() > MOST_UNSENT)
        {
            return Err("has stopped reading");
        }
        push_one_line(&mut state.unsent, message);
        state.unsent.push(b'\n');
        let is_gathered = state.unsent.len() < ROOM
            && GATHERED.with_borrow_mut(|pipes| {
                let Some(pipes) = pipes else { return false };
                if !pipes.iter().any(|pipe| Arc::ptr_eq(pipe, self)) {
                    pipes.push(self.clone());
                }
                true
            });
        if !is_gathered {
            self.flush(&mut state);
        }
        Ok(())
    }

    /// The reader sees the end once it has had all that was sent.
    pub fn close(self: &Arc<Pipe>) {
        let mut state = lock(&self.0);
        self.flush(&mut state);
        state.sink = Sink::Closed;
    }

    pub fn is_closed(&self) -> bool {
        matches!(lock(&self.0).sink, Sink::Closed)
    }

    fn flush(self: &Arc<Pipe>, state: &mut State) {
        if state.unsent.is_empty() || state.draining.is_some() {
            return;
        }
        let written = match &state.sink {
            // Standard output is line-buffered, so whole lines leave at once.
            Sink::Stdout => io::stdout().lock().write_all(&state.unsent),
            Sink::Server(input) => {
                let count = if cfg!(unix) { (&**input).write(&state.unsent).unwrap_or(0) } else { 0 };
                if count < state.unsent.len() {
                    state.unsent.drain(..count);
                    let (pipe, input) = (self.clone(), input.clone());
                    if std::thread::Builder::new().spawn(move || pipe.drain(&input)).is_ok() {
                        state.draining = Some(0);
                    }
                    return;
                }
                Ok(())
            }
            Sink::Closed => Ok(()),
        };
        if written.is_err() {
            state.sink = Sink::Closed;
        }
        state.unsent.clear();
        state.unsent.shrink_to(2 * ROOM);
    }

    fn drain(&self, input: &ChildStdin) {
        loop {
            let lines = {
                let mut state = lock(&self.0);
                state.draining = Some(state.unsent.len()).filter(|length| *length > 0);
                std::mem::take(&mut state.unsent)
            };
            if lines.is_empty() {
                return;
            }
            if write_patiently(input, &lines).is_err() {
                *lock(&self.0) = State { sink: Sink::Closed, unsent: Vec::new(), draining: None };
                return;
            }
        }
    }
}

fn write_patiently(mut input: &ChildStdin, mut lines: &[u8]) -> io::Result<()> {
    while !lines.is_empty() {
        match input.write(lines) {
            Ok(count) => lines = &lines[count..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                #[cfg(unix)]
                let _ = rustix::event::poll(
                    &mut [rustix::event::PollFd::new(input, rustix::event::PollFlags::OUT)],
                    None,
                );
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
