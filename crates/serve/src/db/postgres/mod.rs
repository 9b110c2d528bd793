//! PostgreSQL: each call is a task, with a transaction on a connection of the pool.

mod check;
mod run;
mod text;
mod values;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use aontu_net::Turns;
use aontu_postgres::{Error, PATIENCE, Pool, Url};
use check::{Checked, Unsound};
use tokio::sync::oneshot::error::TryRecvError;
use tokio::sync::{Semaphore, oneshot, watch};

use super::queue::{Job, Pending, QUEUE_PLACES};
use super::{Call, Column, Declaration, Kind, Operation, Room, operation};
use crate::refusal::{Code, Refusal};
use crate::{Fault, lock, log};

/// Strings are read as `text` reads them, floats are written whole, and a wait for a lock is not taken for silence.
/// A statement is sent together with its BEGIN, and must not commit by itself should that fail.
const SETTINGS: &str =
    "SET standard_conforming_strings = on; SET extra_float_digits = 1; SET lock_timeout = '4s';
    SET default_transaction_read_only = on";
/// It changes whenever a transaction that wrote has ended, in any database of the server.
const SNAPSHOT: &str = "SELECT pg_current_snapshot()::text";
/// How often a server that is away is asked whether it is back.
const RETRY: Duration = Duration::from_millis(500);

pub struct Database {
    pool: Pool,
    /// By the operation's name.
    statements: HashMap<String, Vec<Checked>>,
    max_rows: usize,
    commits: watch::Sender<()>,
    reads: Share,
    writes: Share,
    /// Writes that have met a conflict take turns, or they would go on meeting each other.
    retries: tokio::sync::Mutex<()>,
    is_away: AtomicBool,
    is_looking: AtomicBool,
    snapshot: Mutex<String>,
}

/// Reads and writes each have half of the pool, so that neither can hold up the other.
struct Share {
    waiting: Room,
    connections: Semaphore,
    /// By caller. One leaves a quarter of the connections to the others.
    turns: Turns<usize>,
}

/// Ends with the write before this one, and says whether that could not get its turn.
pub type Predecessor = oneshot::Receiver<bool>;

impl Database {
    pub fn open(
        url: Url,
        declarations: Vec<Declaration>,
        max_rows: usize,
        commits: watch::Sender<()>,
    ) -> Result<(Database, Vec<Operation>), Fault> {
        let place = url.to_string();
        let cannot = |error: Error| Fault::new(format!("cannot use {place}: {error}"));
        let pool = Pool::new(url, |client| Box::pin(async { Ok(client.batch_execute(SETTINGS).await?) }))
            .map_err(cannot)?;
        let (mut statements, mut failure) = (HashMap::<_, Vec<_>>::new(), None);
        let (lease, ()) = pool.block_on(pool.lease(async {})).map_err(cannot)?;
        let operations = operation::check_all(declarations, |declared, sql| {
            if failure.is_some() {
                return Err(String::new());
            }
            match pool.block_on(lease.within(2 * PATIENCE, check::check(&lease, declared, sql, max_rows))) {
                Ok((checked, slots)) => {
                    statements.entry(declared.name.clone()).or_default().push(checked);
                    Ok(slots)
                }
                Err(Unsound::Statement(fault)) => Err(fault),
                Err(Unsound::Database(error)) => Err(failure.insert(error).to_string()),
            }
        });
        drop(lease);
        let operations = failure.map_or(operations, |error| Err(cannot(error)))?;
        let share = |connections: usize| Share {
            waiting: Room::new(QUEUE_PLACES),
            connections: Semaphore::new(connections.max(1)),
            turns: Turns::new((connections * 3 / 4).max(1)),
        };
        let (reads, writes) = (share(pool.size().div_ceil(2)), share(pool.size() / 2));
        let (retries, is_away, is_looking, snapshot) = Default::default();
        Ok((
            Database {
                pool,
                statements,
                max_rows,
                commits,
                reads,
                writes,
                retries,
                is_away,
                is_looking,
                snapshot,
            },
            operations,
        ))
    }

    /// The task is this thread's, and goes on if nobody waits for it.
    pub fn submit(self: &Arc<Database>, call: Arc<Call>, last_write: &mut Option<Predecessor>) -> Pending {
        let (kind, (mut job, pending)) = (call.operation.declared.kind, Job::new(call, None));
        if !job.take_place(&self.share(kind).waiting) {
            job.answer(Err(Refusal::overloaded(kind)));
            return pending;
        }
        let (done, successor) = oneshot::channel();
        let before = if kind == Kind::Write { last_write.replace(successor) } else { None };
        let before =
            before.and_then(|mut before| (before.try_recv() == Err(TryRecvError::Empty)).then_some(before));
        let database = self.clone();
        tokio::spawn(async move {
            // All that queued behind it would meet the same lock or silence, one wait after another.
            let is_hopeless = if let Some(before) = before { before.await == Ok(true) } else { false };
            let answer =
                if is_hopeless { Err(Refusal::overloaded(kind)) } else { database.answer(&job.call).await };
            let _ = done.send(answer.as_ref().is_err_and(|refusal| refusal.code == Code::WriteOverloaded));
            job.answer(answer);
        });
        pending
    }

    pub fn run(&self, job: Job) {
        let answer = self.pool.block_on(self.answer(&job.call));
        job.answer(answer);
    }

    pub fn is_away(&self) -> bool {
        self.is_away.load(Relaxed)
    }

    /// It does not wait for the answer.
    pub fn look_for_commits(self: &Arc<Database>) {
        if self.is_looking.swap(true, Relaxed) {
            return;
        }
        let database = self.clone();
        self.pool.runtime().spawn(async move {
            match database.snapshot().await {
                Ok(snapshot) => {
                    database.note_contact(None);
                    if std::mem::replace(&mut *lock(&database.snapshot), snapshot.clone()) != snapshot {
                        database.commits.send_replace(());
                    }
                }
                Err(Error::Busy) => {}
                Err(error) => {
                    database.note_contact(Some(&error));
                    tokio::time::sleep(RETRY).await;
                }
            }
            database.is_looking.store(false, Relaxed);
        });
    }

    async fn snapshot(&self) -> Result<String, Error> {
        let (mut lease, ()) = self.pool.lease(async {}).await?;
        let statement = lease.prepared(SNAPSHOT, &[]).await?;
        lease.within(PATIENCE, async { Ok(lease.query_one(&statement, &[]).await?.try_get(0)?) }).await
    }

    /// Logs that the server has gone, or is back, once.
    fn note_contact(&self, failure: Option<&Error>) {
        if self.is_away() != failure.is_some()
            && self.is_away.swap(failure.is_some(), Relaxed) != failure.is_some()
        {
            match failure {
                Some(error) => {
                    log(format_args!("calls are refused: cannot use {}: {error}", self.pool.url()))
                }
                None => log(format_args!("{} is back", self.pool.url())),
            }
        }
    }

    fn share(&self, kind: Kind) -> &Share {
        if kind == Kind::Write { &self.writes } else { &self.reads }
    }
}

pub fn columns(url: Url, declarations: Vec<Declaration>) -> Result<Vec<Option<Vec<Column>>>, Fault> {
    let (database, operations) = Database::open(url, declarations, 1, watch::Sender::new(()))?;
    let of_read = |declared: &Declaration| {
        let statement = database.statements.get(&declared.name)?.first()?;
        (declared.kind == Kind::Read).then(|| statement.columns.clone())
    };
    Ok(operations.iter().map(|operation| of_read(&operation.declared)).collect())
}
