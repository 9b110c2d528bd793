//! Calls that wait for the database, bounded in number and in bytes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use aontu_net::Turns;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::Call;
use super::sqlite::Lane;
use crate::refusal::{Answer, Refusal};

/// Room for so many calls, where a large call counts as several.
pub struct Room {
    places: Arc<Semaphore>,
    size: u32,
}

const PLACE_BYTES: usize = 16 << 10;
pub const QUEUE_PLACES: u32 = 1024;

impl Room {
    pub fn new(size: u32) -> Room {
        Room { places: Arc::new(Semaphore::new(size as usize)), size }
    }

    pub fn take(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let places = u32::try_from(1 + bytes / PLACE_BYTES).unwrap_or(u32::MAX).min(self.size);
        self.places.clone().try_acquire_many_owned(places).ok()
    }
}

pub struct Queue {
    jobs: Sender<Job>,
    room: Room,
    /// By caller, if one may have only some of the threads.
    turns: Option<Turns<usize>>,
}

pub struct Job {
    pub call: Arc<Call>,
    /// The lane that a write's answer goes back by.
    pub home: Option<Lane>,
    reply: oneshot::Sender<Answer>,
    place: Option<OwnedSemaphorePermit>,
    turn: Option<OwnedSemaphorePermit>,
    /// Where the guard is told of the outcome, if that would make other calls wait for its store.
    aside: Option<Handle>,
}

/// An answer to come. Dropping it does not withdraw a write.
#[must_use]
pub struct Pending(oneshot::Receiver<Answer>);

impl Queue {
    pub fn new(turns: Option<Turns<usize>>) -> (Queue, Receiver<Job>) {
        let (jobs, receiver) = mpsc::channel();
        (Queue { jobs, room: Room::new(QUEUE_PLACES), turns }, receiver)
    }

    pub fn push(&self, mut job: Job) {
        if !job.take_place(&self.room) {
            let kind = job.call.operation.declared.kind;
            return job.answer(Err(Refusal::overloaded(kind)));
        }
        // If no thread is left to take it, the dropped job tells its receiver.
        let (Some(turns), Ok(runtime)) = (&self.turns, Handle::try_current()) else {
            return drop(self.jobs.send(job));
        };
        let (turn, jobs) = (turns.take(job.call.leave.caller(), 1), self.jobs.clone());
        runtime.spawn(async move {
            job.turn = turn.await;
            let _ = jobs.send(job);
        });
    }
}

impl Job {
    pub fn new(call: Arc<Call>, home: Option<Lane>) -> (Job, Pending) {
        let (reply, answer) = oneshot::channel();
        let aside = call.leave.may_wait().then(Handle::try_current).and_then(Result::ok);
        (Job { call, home, reply, place: None, turn: None, aside }, Pending(answer))
    }

    pub fn is_abandoned(&self) -> bool {
        self.reply.is_closed()
    }

    /// The answer is false if there is none.
    pub fn take_place(&mut self, room: &Room) -> bool {
        self.place = room.take(self.call.bytes());
        self.place.is_some()
    }

    pub fn answer(mut self, answer: Answer) {
        if let Some(runtime) = self.aside.take().filter(|_| self.call.leave.may_wait_to_conclude(&answer)) {
            return drop(runtime.spawn_blocking(move || self.answer(answer)));
        }
        let answer = self.call.leave.conclude(self.call.operation.declared.kind, answer);
        drop(self.place);
        let _ = self.reply.send(answer);
    }
}

impl Pending {
    pub async fn answer(self) -> Answer {
        self.0.await.unwrap_or_else(|_| lost())
    }

    /// For callers outside a runtime.
    pub fn wait(self) -> Answer {
        self.0.blocking_recv().unwrap_or_else(|_| lost())
    }
}

fn lost() -> Answer {
    Err(Refusal::internal("The server failed, and the call may or may not have run."))
}
