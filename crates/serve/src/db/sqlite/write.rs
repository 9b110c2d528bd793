//! Writes. One thread runs them in order of arrival, each in a savepoint, and those that arrive together
//! share a transaction and so one flush to disk. No answer leaves, good or bad, until that transaction
//! has committed: a refusal too may rest on what an earlier write of the group did.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rusqlite::ErrorCode;
use rusqlite::hooks::Action;
use tokio::sync::watch;

use super::lane;
use super::link::{Link, Stop};
use crate::db::Call;
use crate::db::answers::{self, Results};
use crate::db::queue::{Job, Queue};
use crate::refusal::{Answer, Code, Refusal};
use crate::{Fault, log};

/// A group takes no further write once it is this old.
const GROUP_TIME: Duration = Duration::from_millis(10);

struct Writer {
    link: Link,
    jobs: Receiver<Job>,
    /// Taken from `jobs` in order to be counted.
    arrived: VecDeque<Job>,
    /// Groups to run again, because a write that joined them took the transaction down with it.
    again: VecDeque<Vec<Job>>,
    commits: watch::Sender<()>,
    /// SQLite's last row id, until the running statement inserts a row with that same id; then 0.
    stale_row_id: Arc<AtomicI64>,
    company: Company,
}

/// Callers that were just answered are likely to write again at once, and a short wait for them saves a flush.
#[derive(Default)]
struct Company {
    /// The writes of the last commit, and those that arrived during it.
    size: usize,
    /// As long as that commit took, which is what waiting can save.
    wait: Duration,
}

pub fn start(mut link: Link, commits: watch::Sender<()>) -> Result<(Queue, JoinHandle<Link>), Fault> {
    let mode: String = link.connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    if mode != "wal" {
        return Err(Fault::new("the database cannot use a write-ahead log"));
    }
    link.connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
    link.connection.execute_batch(r#"CREATE TEMP TABLE "aontu blank" (unused)"#)?;
    let stale_row_id = Arc::new(AtomicI64::new(0));
    let stale = stale_row_id.clone();
    link.connection.update_hook(Some(move |action, _: &str, _: &str, row_id| {
        if action == Action::SQLITE_INSERT && row_id == stale.load(Relaxed) {
            stale.store(0, Relaxed);
        }
    }))?;
    let (queue, jobs) = Queue::new(None);
    let writer = Writer {
        arrived: VecDeque::new(),
        link,
        jobs,
        again: VecDeque::new(),
        commits,
        stale_row_id,
        company: Company::default(),
    };
    Ok((queue, thread::Builder::new().name("writer".into()).spawn(move || writer.run())?))
}

impl Writer {
    fn run(mut self) -> Link {
        loop {
            match self.again.pop_front() {
                Some(group) => self.transact(group, false),
                None => match self.arrived.pop_front().map_or_else(|| self.jobs.recv(), Ok) {
                    Ok(job) => self.transact(vec![job], true),
                    Err(_) => return self.link,
                },
            }
        }
    }

    fn transact(&mut self, first: Vec<Job>, takes_more: bool) {
        if let Err(error) = self.begin() {
            // All that queued meanwhile would meet the same lock, one wait after another.
            let refusal = Stop::Sqlite(error).refusal(&first[0].call.operation);
            let queued = (refusal.code == Code::WriteOverloaded)
                .then(|| self.arrived.drain(..).chain(self.jobs.try_iter()));
            // Taken before any is answered, or a caller's retry could be refused without an attempt.
            let others: Vec<Job> = queued.into_iter().flatten().collect();
            first.into_iter().chain(others).for_each(|job| job.answer(Err(refusal.clone())));
            return;
        }
        let start = Instant::now();
        let mut first = first.into_iter();
        let mut done: Vec<(Job, Answer)> = Vec::new();
        while let Some(job) =
            first.next().or_else(|| takes_more.then(|| self.join(start, done.len())).flatten())
        {
            match self.attempt(&job.call) {
                Ok(answer) => done.push((job, answer)),
                Err(refusal) => {
                    self.link.roll_back();
                    job.answer(Err(refusal));
                    let group: Vec<Job> = done.into_iter().map(|(job, _)| job).chain(first).collect();
                    if !group.is_empty() {
                        self.again.push_front(group);
                    }
                    return;
                }
            }
        }
        self.commit(done);
    }

    fn join(&mut self, start: Instant, members: usize) -> Option<Job> {
        let age = Some(start.elapsed()).filter(|age| *age < GROUP_TIME)?;
        let wait =
            if members < self.company.size { self.company.wait.saturating_sub(age) } else { Duration::ZERO };
        self.arrived.pop_front().or_else(|| self.jobs.recv_timeout(wait).ok())
    }

    fn begin(&self) -> rusqlite::Result<()> {
        // While a transaction that could not be rolled back stays open, BEGIN fails, as it must.
        self.link.roll_back();
        self.link.command("BEGIN IMMEDIATE")
    }

    /// The write's answer, or `Err` if the whole transaction is lost. SQLite abandons it on an interrupt,
    /// on `OR ROLLBACK` and on some failures of the disk.
    fn attempt(&self, call: &Call) -> Result<Answer, Refusal> {
        let refuse = |stop: Stop| stop.refusal(&call.operation);
        self.link.command("SAVEPOINT call").map_err(|error| refuse(error.into()))?;
        let deadline = Instant::now().checked_add(call.operation.declared.timeout);
        let answer = self.link.until(deadline, || self.results(call)).map_err(refuse);
        let undone = if answer.is_err() { self.link.command("ROLLBACK TO call") } else { Ok(()) };
        match undone.and_then(|()| self.link.command("RELEASE call")) {
            Ok(()) => Ok(answer),
            Err(error) => Err(answer.err().unwrap_or_else(|| refuse(error.into()))),
        }
    }

    fn results(&self, call: &Call) -> Result<String, Stop> {
        let connection = &self.link.connection;
        if call.operation.looks_back {
            // SQL has no other way to set last_insert_rowid() and changes() to 0.
            self.link.command(r#"REPLACE INTO temp."aontu blank" (rowid) VALUES (0)"#)?;
            self.link.command(r#"DELETE FROM temp."aontu blank" WHERE 0"#)?;
        }
        let mut results = Results::new();
        for (sql, values) in call.operation.statements(&call.values) {
            self.stale_row_id.store(connection.last_insert_rowid(), Relaxed);
            let mut statement = self.link.bound(sql, values)?;
            let writes = !statement.readonly();
            let mut rows = statement.raw_query();
            while rows.next()?.is_some() {}
            // SQLite keeps both figures from earlier statements, which may be another session's.
            let changes = if writes { connection.changes() } else { 0 };
            let row_id = connection.last_insert_rowid();
            let row_id = if changes == 0 || row_id == self.stale_row_id.load(Relaxed) { 0 } else { row_id };
            results.add(changes, row_id);
        }
        results.finish(&call.operation.declared).map_err(Stop::Refused)
    }

    fn commit(&mut self, done: Vec<(Job, Answer)>) {
        let start = Instant::now();
        let Err(error) = self.link.command("COMMIT") else {
            self.arrived.extend(self.jobs.try_iter());
            self.company =
                Company { size: done.len() + self.arrived.len(), wait: start.elapsed().min(GROUP_TIME) };
            self.commits.send_replace(());
            return lane::answer_all(done);
        };
        self.link.roll_back();
        let mut jobs: Vec<Job> = done.into_iter().map(|(job, _)| job).collect();
        if error.sqlite_error_code() != Some(ErrorCode::ConstraintViolation) {
            // After a failed flush the log may hold the commit all the same, so nothing is run again.
            log(format_args!("cannot commit: {error}"));
            return jobs.into_iter().for_each(|job| job.answer(Err(answers::in_doubt())));
        }
        // A deferred foreign key. Running each write alone finds the one that breaks it.
        if jobs.len() > 1 {
            jobs.into_iter().rev().for_each(|job| self.again.push_front(vec![job]));
        } else if let Some(job) = jobs.pop() {
            job.finish(Err(error.into()));
        }
    }
}
