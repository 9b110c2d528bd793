//! The client's requests that still await an answer.
//!
//! A batch goes to the server one message at a time, since few servers take batches, and its answers are
//! gathered here.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use aontu_data::{Datum, Decimal, Item};
use aontu_guard::Ruling;

use super::relay::Outbox;
use crate::rpc::{Fault, INTERNAL_ERROR, INVALID_REQUEST};

const MOST_OPEN: usize = 100_000;
/// How many timed-out calls are remembered, so that a late answer can be dropped.
const MOST_ABANDONED: usize = 1024;

/// An id by value, as a server may spell it anew.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Id {
    Number(Decimal),
    Text(String),
}

/// Where an answer goes. Each must be given to `Requests::answer` or `Requests::forget`, or its batch never ends.
#[must_use]
pub struct Asker {
    /// As the client wrote it.
    pub id: String,
    pub is_stateless: bool,
    /// Of a call whose result must be looked at before the client has it.
    pub ruling: Option<Box<Ruling>>,
    batch: Option<Batch>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Batch(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Timed {
        deadline: Instant,
        timeout: Duration,
    },
    /// The call has not gone to the server: it awaits approval.
    Held,
    ListTools,
    /// Its answer holds the server's capabilities.
    Greeting,
    /// A subscription to changes of the tool list.
    Listen {
        is_acknowledged: bool,
    },
    Other,
}

#[derive(Default)]
pub struct Requests {
    open: HashMap<Id, (Asker, Purpose)>,
    abandoned: VecDeque<Id>,
    /// How many answers each still lacks, and those that it has.
    batches: HashMap<Batch, (usize, Vec<u8>)>,
    batches_begun: u64,
}

impl Id {
    pub fn of(item: Item<'_>) -> Option<Id> {
        match item.datum() {
            Datum::Number(number) => Some(Id::Number(number)),
            Datum::Text(text) => Some(Id::Text(text.into())),
            Datum::Null | Datum::Bool(_) | Datum::List | Datum::Map => None,
        }
    }
}

impl Requests {
    /// It stays open at least until `end_batch`.
    pub fn begin_batch(&mut self) -> Batch {
        self.batches_begun += 1;
        self.batches.insert(Batch(self.batches_begun), (1, Vec::new()));
        Batch(self.batches_begun)
    }

    pub fn end_batch(&mut self, batch: Batch, out: &mut Outbox) {
        let Some((lacking, _)) = self.batches.get_mut(&batch) else { return };
        *lacking -= 1;
        if *lacking == 0
            && let Some((_, answers)) = self.batches.remove(&batch).filter(|(_, answers)| !answers.is_empty())
        {
            out.tell_client([answers.as_slice(), b"]"].concat());
        }
    }

    pub fn asker(&mut self, id: &str, is_stateless: bool, batch: Option<Batch>) -> Asker {
        if let Some((lacking, _)) = batch.and_then(|batch| self.batches.get_mut(&batch)) {
            *lacking += 1;
        }
        Asker { id: id.into(), is_stateless, ruling: None, batch }
    }

    pub fn answer(&mut self, asker: Asker, message: impl AsRef<[u8]>, out: &mut Outbox) {
        match asker.batch.and_then(|batch| self.batches.get_mut(&batch)) {
            Some((_, answers)) => {
                answers.push(if answers.is_empty() { b'[' } else { b',' });
                answers.extend_from_slice(message.as_ref());
            }
            None => out.tell_client(message),
        }
        self.forget(asker, out);
    }

    pub fn fail(&mut self, asker: Asker, fault: Fault, out: &mut Outbox) {
        let message = fault.response(&asker.id);
        self.answer(asker, message, out);
    }

    pub fn forget(&mut self, asker: Asker, out: &mut Outbox) {
        asker.batch.into_iter().for_each(|batch| self.end_batch(batch, out));
    }

    /// Two requests under one id could not be told apart by their answers.
    pub fn has_room_for(&self, id: &Id) -> Result<(), Fault> {
        match self.open.len() {
            _ if self.open.contains_key(id) => {
                Err(Fault::new(INVALID_REQUEST, "a request with this id is still open"))
            }
            MOST_OPEN.. => {
                Err(Fault::new(INTERNAL_ERROR, format!("the limit of {MOST_OPEN} open requests is reached")))
            }
            _ => Ok(()),
        }
    }

    pub fn open(&mut self, id: Id, asker: Asker, purpose: Purpose) {
        self.open.insert(id, (asker, purpose));
    }

    pub fn close(&mut self, id: &Id) -> Option<(Asker, Purpose)> {
        self.open.remove(id)
    }

    pub fn is_open(&self, id: &Id) -> bool {
        self.open.get(id).is_some_and(|(_, purpose)| *purpose != Purpose::Held)
    }

    pub fn purpose_mut(&mut self, id: &Id) -> Option<&mut Purpose> {
        self.open.get_mut(id).map(|(_, purpose)| purpose)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Asker, Purpose)> {
        self.open.values().map(|(asker, purpose)| (asker, *purpose))
    }

    pub fn awaits_server(&self) -> bool {
        self.all().any(|(_, purpose)| !matches!(purpose, Purpose::Held | Purpose::Listen { .. }))
    }

    /// Closes the calls whose time is up, and gives each with the time that it had.
    pub fn take_overdue(&mut self, now: Instant) -> Vec<(Asker, Duration)> {
        let is_overdue = |purpose| matches!(purpose, Purpose::Timed { deadline, .. } if deadline <= now);
        let mut overdue = Vec::new();
        for (id, (asker, purpose)) in self.open.extract_if(|_, (_, purpose)| is_overdue(*purpose)) {
            self.abandoned.truncate(MOST_ABANDONED - 1);
            self.abandoned.push_front(id);
            if let Purpose::Timed { timeout, .. } = purpose {
                overdue.push((asker, timeout));
            }
        }
        overdue
    }

    /// Whether the client already has an answer under this id, from the proxy.
    pub fn was_abandoned(&mut self, id: &Id) -> bool {
        self.abandoned.iter().position(|other| other == id).and_then(|at| self.abandoned.remove(at)).is_some()
    }

    pub fn fail_all(&mut self, out: &mut Outbox) {
        for (_, (asker, _)) in std::mem::take(&mut self.open) {
            self.fail(asker, Fault::new(INTERNAL_ERROR, "the server ended before it answered"), out);
        }
    }
}
