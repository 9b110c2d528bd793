//! One socket's live queries. After a commit each runs again, and is sent if its rows differ from those
//! last sent. Nothing queues: a reader that falls behind skips to the present.

use std::sync::Arc;
use std::time::Duration;

use aontu_guard::RefusalCode;
use aontu_net::{LARGE, aside};
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{Instant, sleep_until};

use super::Worker;
use crate::db::{Call, Kind};
use crate::refusal::{Answer, Code, Refusal};

const MOST_PER_SOCKET: usize = 64;
/// The least rest between two rounds.
const REST: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Subscriptions {
    open: Vec<Subscription>,
    commits: Option<watch::Receiver<()>>,
    /// How many of `open`, from the start, the present round has still to run.
    due: usize,
    round_began: Option<Instant>,
    rest_until: Option<Instant>,
}

struct Subscription {
    id: String,
    call: Arc<Call>,
    sent: blake3::Hash,
    _place: OwnedSemaphorePermit,
}

impl Subscriptions {
    /// The first rows.
    pub async fn add(&mut self, worker: &Worker, id: &str, call: Arc<Call>) -> Answer {
        let place = match self.take_place(worker, id, &call) {
            Ok(place) => place,
            Err(refusal) => {
                return Err(aside(may_wait(worker, &call), move || call.leave.never_ran(refusal)).await?);
            }
        };
        // Watching starts first, so that no commit falls between the rows and the watch.
        self.commits.get_or_insert_with(|| worker.server.service.database.commits());
        let rows = worker.lane.submit(call.clone()).answer().await?;
        self.open.push(Subscription {
            id: id.into(),
            call,
            sent: blake3::hash(rows.as_bytes()),
            _place: place,
        });
        Ok(rows)
    }

    fn take_place(&self, worker: &Worker, id: &str, call: &Call) -> Result<OwnedSemaphorePermit, Refusal> {
        if self.open.iter().any(|subscription| subscription.id == id) {
            return Err(Refusal::new(Code::Gate(RefusalCode::InvalidRequest), "A subscription has this id."));
        }
        if self.open.len() >= MOST_PER_SOCKET {
            let message =
                format!("A socket holds at most {MOST_PER_SOCKET} subscriptions. Unsubscribe from one.");
            return Err(Refusal::new(Code::TooManySubscriptions, message));
        }
        worker.server.subscriptions.take(id.len() + call.bytes()).ok_or(Refusal::overloaded(Kind::Read))
    }

    pub fn remove(&mut self, id: &str) {
        if let Some(index) = self.open.iter().position(|subscription| subscription.id == id) {
            self.open.remove(index);
            self.due -= usize::from(index < self.due);
        }
    }

    /// Waits until a subscription may be stale. It may be cancelled.
    pub async fn stale(&mut self) {
        if self.due > 0 {
            return;
        }
        if let Some(began) = self.round_began.take() {
            // However fast commits come, a socket's queries run for at most half of the time.
            self.rest_until = Some(Instant::now() + began.elapsed().max(REST));
        }
        if self.open.is_empty() {
            self.commits = None;
        }
        let Some(commits) = &mut self.commits else { return std::future::pending().await };
        if let Some(until) = self.rest_until {
            sleep_until(until).await;
        }
        let _ = commits.changed().await;
        (self.due, self.round_began) = (self.open.len(), Some(Instant::now()));
    }

    /// Runs one stale subscription. If there is news, its id and its rows, or the refusal that has ended it.
    pub async fn refresh(&mut self, worker: &Worker) -> Option<(String, Answer)> {
        self.due = self.due.checked_sub(1)?;
        let subscription = self.open.get_mut(self.due)?;
        let rows = match worker.lane.submit(subscription.call.clone()).answer().await {
            Ok(rows) => {
                let hash = blake3::hash(rows.as_bytes());
                if std::mem::replace(&mut subscription.sent, hash) == hash {
                    return None;
                }
                let call = subscription.call.clone();
                let renewed =
                    aside(rows.len() >= LARGE || may_wait(worker, &call), move || call.leave.renew(rows));
                renewed.await.unwrap_or_else(|error| Err(error.into()))
            }
            failed => failed,
        };
        match rows {
            Ok(rows) => Some((subscription.id.clone(), Ok(rows))),
            Err(refusal) if refusal.code == Code::Overloaded => {
                self.commits.iter_mut().for_each(watch::Receiver::mark_changed);
                None
            }
            Err(refusal) => Some((self.open.remove(self.due).id, Err(refusal))),
        }
    }
}

fn may_wait(worker: &Worker, call: &Call) -> bool {
    worker.server.service.guard.may_wait_for(&call.operation.declared.name)
}
