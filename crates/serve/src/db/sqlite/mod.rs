//! SQLite: statements checked once, a pool of readers and one writer.

mod check;
mod columns;
mod lane;
mod link;
mod maths;
mod read;
mod write;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use rusqlite::OpenFlags;
use tokio::sync::watch;

pub use columns::columns;
pub use lane::Lane;
use link::{BUSY_WAIT, Link};

use super::queue::{Job, Queue};
use super::{Declaration, Kind, Operation, operation};
use crate::refusal::Refusal;
use crate::{Fault, lock};

pub struct Database {
    path: PathBuf,
    max_rows: usize,
    queues: Arc<Queues>,
    /// A connection of its own, and the `data_version` that it last saw.
    lookout: Mutex<(Link, Option<i64>)>,
}

struct Queues {
    readers: Queue,
    /// A registry of reads alone leaves the file as it is, and so can serve one that is write-protected.
    writer: Option<Queue>,
}

/// The database's threads, which end once the `Database` and its lanes are dropped and their queues are empty.
#[derive(Default)]
pub struct Threads(Vec<JoinHandle<Link>>);

impl Database {
    pub fn open(
        path: &Path,
        declarations: Vec<Declaration>,
        max_rows: usize,
        commits: &watch::Sender<()>,
    ) -> Result<(Database, Vec<Operation>, Threads), Fault> {
        let (path, link) = inspect(path)?;
        let operations = check_all(declarations, &link)?;
        let writes = operations.iter().any(|operation| operation.declared.kind == Kind::Write);
        let writer = writes.then(|| write::start(link, commits.clone())).transpose()?;
        let (writer, writer_thread) = writer.unzip();
        let (readers, mut threads) = read::start(&path, max_rows)?;
        threads.extend(writer_thread);
        let lookout =
            Mutex::new((Link::open(&path, OpenFlags::SQLITE_OPEN_READ_ONLY, Duration::ZERO)?, None));
        let queues = Arc::new(Queues { readers, writer });
        Ok((Database { path, max_rows, queues, lookout }, operations, Threads(threads)))
    }

    /// A lane for the calls of one thread, and the task to run on that thread.
    pub fn lane(&self) -> Result<(Lane, impl Future<Output = ()> + use<>), Fault> {
        let link = Link::open(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY, Duration::ZERO)?;
        Ok(Lane::new(link, self.queues.clone(), self.max_rows))
    }

    pub fn push(&self, job: Job) {
        self.queues.push(job);
    }

    /// Whether anything has been committed since this was last asked.
    pub fn has_changed(&self) -> bool {
        let (link, seen) = &mut *lock(&self.lookout);
        let asked = link.connection.prepare_cached("PRAGMA data_version");
        let version = asked.and_then(|mut statement| statement.query_row([], |row| row.get(0))).ok();
        std::mem::replace(seen, version) != version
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
    operation::check_all(declarations, |declared, sql| check::check(declared, sql, &link.connection))
}
