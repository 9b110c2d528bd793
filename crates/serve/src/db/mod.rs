//! SQLite: statements checked once, a pool of readers and one writer.

mod columns;
mod lane;
mod leave;
mod link;
mod maths;
mod operation;
mod queue;
mod read;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use rusqlite::OpenFlags;
use rusqlite::types::Value;
use tokio::sync::watch;

pub use columns::{Column, Holds, columns};
pub use lane::Lane;
pub use leave::Leave;
use link::{BUSY_WAIT, Link};
pub use operation::{Argument, Declaration, Kind, Operation};
pub use queue::Room;
use queue::{Job, Queue};

use crate::refusal::{Answer, Refusal};
use crate::{Fault, lock};

/// An operation and a value for each of its arguments.
pub struct Call {
    pub operation: Arc<Operation>,
    pub values: Vec<Value>,
    pub leave: Leave,
}

pub struct Database {
    path: PathBuf,
    max_rows: usize,
    queues: Arc<Queues>,
    commits: watch::Sender<()>,
    /// A connection of its own, and the `data_version` that it last saw.
    lookout: Mutex<(Link, Option<i64>)>,
}

struct Queues {
    readers: Queue,
    /// A registry of reads alone leaves the file as it is, and so can serve one that is write-protected.
    writer: Option<Queue>,
}

/// The database's threads, which end once the `Database` and its lanes are dropped and their queues are empty.
pub struct Threads(Vec<JoinHandle<Link>>);

impl Call {
    pub fn bytes(&self) -> usize {
        let length = |value: &Value| match value {
            Value::Text(text) => text.len(),
            Value::Blob(bytes) => bytes.len(),
            Value::Null | Value::Integer(_) | Value::Real(_) => 0,
        };
        self.values.iter().map(length).sum()
    }
}

impl Database {
    pub fn open(
        path: &Path,
        declarations: Vec<Declaration>,
        max_rows: usize,
    ) -> Result<(Database, Vec<Operation>, Threads), Fault> {
        let (path, link) = inspect(path)?;
        let operations = check_all(declarations, &link)?;
        let commits = watch::Sender::new(());
        let writes = operations.iter().any(|operation| operation.declared.kind == Kind::Write);
        let writer = writes.then(|| write::start(link, commits.clone())).transpose()?;
        let (writer, writer_thread) = writer.unzip();
        let (readers, mut threads) = read::start(&path, max_rows)?;
        threads.extend(writer_thread);
        let lookout =
            Mutex::new((Link::open(&path, OpenFlags::SQLITE_OPEN_READ_ONLY, Duration::ZERO)?, None));
        let queues = Arc::new(Queues { readers, writer });
        Ok((Database { path, max_rows, queues, commits, lookout }, operations, Threads(threads)))
    }

    /// A lane for the calls of one thread, and the task to run on that thread.
    pub fn lane(&self) -> Result<(Lane, impl Future<Output = ()> + use<>), Fault> {
        let link = Link::open(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY, Duration::ZERO)?;
        Ok(Lane::new(link, self.queues.clone(), self.max_rows))
    }

    /// Runs a call for a thread that has no runtime.
    pub fn run(&self, call: Arc<Call>) -> Answer {
        let (job, pending) = Job::new(call, None);
        self.queues.push(job);
        pending.wait()
    }

    /// Changes after each later commit.
    pub fn commits(&self) -> watch::Receiver<()> {
        self.commits.subscribe()
    }

    pub fn is_read_only(&self) -> bool {
        self.queues.writer.is_none()
    }

    /// Announces the commits of other processes, of which SQLite gives no notice.
    pub fn look_for_commits(&self) {
        if self.commits.receiver_count() == 0 {
            return;
        }
        let (link, seen) = &mut *lock(&self.lookout);
        let asked = link.connection.prepare_cached("PRAGMA data_version");
        let version = asked.and_then(|mut statement| statement.query_row([], |row| row.get(0))).ok();
        if std::mem::replace(seen, version) != version {
            self.commits.send_replace(());
        }
    }
}

impl Queues {
    fn push(&self, job: Job) {
        match (job.call.operation.declared.kind, &self.writer) {
            (Kind::Read, _) => self.readers.push(job),
            (Kind::Write, Some(writer)) => writer.push(job),
            (Kind::Write, None) => job.answer(Err(Refusal::internal("No writer runs."))),
        }
    }
}

impl Threads {
    /// The writer's connection closes last, which folds the log back into the database file.
    pub fn join(self) {
        self.0.into_iter().for_each(|thread| drop(thread.join()));
    }
}

/// The real path, which SQLite cannot take for a URI or `:memory:`, and a connection to it.
fn inspect(path: &Path) -> Result<(PathBuf, Link), Fault> {
    let cannot =
        |error: &dyn std::fmt::Display| Fault::new(format!("cannot open {}: {error}", path.display()));
    let real = path.canonicalize().map_err(|error| cannot(&error))?;
    let link =
        Link::open(&real, OpenFlags::SQLITE_OPEN_READ_WRITE, BUSY_WAIT).map_err(|error| cannot(&error))?;
    link.connection.prepare("SELECT 1 FROM sqlite_schema").map(drop).map_err(|error| cannot(&error))?;
    Ok((real, link))
}

fn check_all(declarations: Vec<Declaration>, link: &Link) -> Result<Vec<Operation>, Fault> {
    let (mut operations, mut faults) = (Vec::new(), Vec::new());
    for declared in declarations {
        match Operation::check(declared, &link.connection) {
            Ok(operation) => operations.push(operation),
            Err(more) => faults.extend(more),
        }
    }
    if faults.is_empty() { Ok(operations) } else { Err(Fault::Registry(faults)) }
}
