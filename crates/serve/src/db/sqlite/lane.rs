//! A lane is a network thread's way to the database: a task on that thread, which takes together the calls
//! that arrived together. Waking another thread costs more than an indexed read or an insert does. So a
//! read first gets a moment in the lane, and starts again in the pool only if it needs longer; and writes
//! and their answers cross between threads in bundles.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use rusqlite::ErrorCode;
use tokio::sync::mpsc::{self, UnboundedSender};

use super::Queues;
use super::link::{Link, Stop};
use super::read::{MOMENT, timed};
use crate::db::queue::{Job, Pending};
use crate::db::{Call, Kind};
use crate::refusal::Answer;

/// The most calls that are taken together.
const BATCH: usize = 64;

/// It needs no bound of its own, as each connection has only so many calls open.
#[derive(Clone)]
pub struct Lane(UnboundedSender<Parcel>);

enum Parcel {
    Call(Job),
    Answers(Vec<(Job, Answer)>),
}

impl Lane {
    /// A lane, and the task that works it.
    pub(super) fn new(link: Link, queues: Arc<Queues>, max_rows: usize) -> (Lane, impl Future<Output = ()>) {
        let (lane, mut arrivals) = mpsc::unbounded_channel();
        let work = async move {
            let (mut parcels, mut reads) = (Vec::new(), Vec::new());
            while arrivals.recv_many(&mut parcels, BATCH).await > 0 {
                for parcel in parcels.drain(..) {
                    match parcel {
                        Parcel::Call(job) if is_quick_read(&job.call) => reads.push(job),
                        Parcel::Call(job) => queues.push(job),
                        Parcel::Answers(done) => {
                            done.into_iter().for_each(|(job, answer)| job.answer(answer))
                        }
                    }
                }
                read_together(&link, &mut reads, &queues, max_rows);
            }
        };
        (Lane(lane), work)
    }

    /// Writes run in the order in which they are submitted.
    pub fn submit(&self, call: Arc<Call>) -> Pending {
        let home = (call.operation.declared.kind == Kind::Write).then(|| self.clone());
        let (job, pending) = Job::new(call, home);
        let _ = self.0.send(Parcel::Call(job));
        pending
    }
}

/// Answers a group of writes, with one parcel for each lane that they came by.
pub fn answer_all(mut done: Vec<(Job, Answer)>) {
    while let Some(Lane(home)) = done.iter().find_map(|(job, _)| job.home.clone()) {
        let is_theirs =
            |(job, _): &mut (Job, _)| job.home.as_ref().is_some_and(|lane| lane.0.same_channel(&home));
        let _ = home.send(Parcel::Answers(done.extract_if(.., is_theirs).collect()));
    }
    done.into_iter().for_each(|(job, answer)| job.answer(answer));
}

fn is_quick_read(call: &Call) -> bool {
    call.operation.declared.kind == Kind::Read && !call.operation.is_slow.load(Relaxed)
}

/// Taking a snapshot costs system calls, so the reads share one. It is taken after the last of them
/// arrived, and so holds every commit that any of their callers could know of.
fn read_together(link: &Link, reads: &mut Vec<Job>, queues: &Queues, max_rows: usize) {
    let is_fresh = link.connection.is_autocommit();
    if is_fresh && reads.len() > 1 {
        // Should it fail, each read takes its own snapshot.
        let _ = link.command("BEGIN");
    }
    for job in reads.drain(..) {
        match (is_fresh && is_quick_read(&job.call)).then(|| timed(link, &job.call, MOMENT, max_rows)) {
            Some(Err(Stop::Sqlite(error))) if needs_longer(&error) => queues.push(job),
            Some(result) => job.finish(result),
            None => queues.push(job),
        }
    }
    link.roll_back();
}

fn needs_longer(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy))
}
