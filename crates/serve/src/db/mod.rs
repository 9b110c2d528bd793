//! Running operations. What the two databases share is here, and what each does its own way is in its folder.

mod answers;
mod leave;
mod operation;
mod postgres;
mod queue;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

use aontu_postgres::Url;
use futures_util::future::OptionFuture;
use tokio::sync::watch;

pub use leave::Leave;
pub use operation::{Argument, Declaration, Kind, Operation, Takes};
pub use queue::Room;
use queue::{Job, Pending};
pub use sqlite::Threads;

use crate::Fault;
use crate::refusal::Answer;
use crate::values::Value;

/// An operation and a value for each of its arguments.
pub struct Call {
    pub operation: Arc<Operation>,
    pub values: Vec<Value>,
    pub leave: Leave,
}

pub struct Database {
    engine: Engine,
    commits: watch::Sender<()>,
    is_read_only: bool,
}

enum Engine {
    Sqlite(Box<sqlite::Database>),
    Postgres(Arc<postgres::Database>),
}

/// A network thread's way to the database.
#[derive(Clone)]
pub struct Lane(Way);

#[derive(Clone)]
enum Way {
    Sqlite(sqlite::Lane),
    Postgres(Arc<postgres::Database>),
}

/// The writes of one sender, which run in the order in which they were submitted.
#[derive(Default)]
pub struct Sequence(Option<postgres::Predecessor>);

/// What a read's column holds, as far as the database tells.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub holds: Holds,
    pub nullable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Boolean,
    Number,
    /// Declared as 64 bits wide, so it is likely to pass what a JSON number holds.
    BigInteger,
    Text,
    Bytes,
    Anything,
}

impl Call {
    pub fn bytes(&self) -> usize {
        let length = |value: &Value| match value {
            Value::Text(text) | Value::Json(text) => text.len(),
            Value::Bytes(bytes) => bytes.len(),
            Value::Null | Value::Boolean(_) | Value::Integer(_) | Value::Real(_) => 0,
        };
        self.values.iter().map(length).sum()
    }
}

impl Database {
    /// `place` is a file or a URL.
    pub fn open(
        place: &Path,
        declarations: Vec<Declaration>,
        max_rows: usize,
    ) -> Result<(Database, Vec<Operation>, Threads), Fault> {
        let commits = watch::Sender::new(());
        let is_read_only = declarations.iter().all(|declared| declared.kind == Kind::Read);
        let (engine, operations, threads) = if let Some(url) = url(place)? {
            let (database, operations) =
                postgres::Database::open(url, declarations, max_rows, commits.clone())?;
            (Engine::Postgres(Arc::new(database)), operations, Threads::default())
        } else {
            let (database, operations, threads) =
                sqlite::Database::open(place, declarations, max_rows, &commits)?;
            (Engine::Sqlite(Box::new(database)), operations, threads)
        };
        Ok((Database { engine, commits, is_read_only }, operations, threads))
    }

    /// A lane for the calls of one thread, and the task to run on that thread.
    pub fn lane(&self) -> Result<(Lane, impl Future<Output = ()> + use<>), Fault> {
        let (way, task) = match &self.engine {
            Engine::Sqlite(database) => {
                database.lane().map(|(lane, task)| (Way::Sqlite(lane), Some(task)))?
            }
            Engine::Postgres(database) => (Way::Postgres(database.clone()), None),
        };
        Ok((Lane(way), async { _ = OptionFuture::from(task).await }))
    }

    /// Runs a call for a thread that has no runtime.
    pub fn run(&self, call: Arc<Call>) -> Answer {
        let (job, pending) = Job::new(call, None);
        match &self.engine {
            Engine::Sqlite(database) => database.push(job),
            Engine::Postgres(database) => database.run(job),
        }
        pending.wait()
    }

    /// Changes after each later commit.
    pub fn commits(&self) -> watch::Receiver<()> {
        self.commits.subscribe()
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// Whether the last attempt to reach it failed.
    pub fn is_away(&self) -> bool {
        matches!(&self.engine, Engine::Postgres(database) if database.is_away())
    }

    /// Announces the commits of other processes, of which neither database gives notice.
    pub fn look_for_commits(&self) {
        let is_watched = self.commits.receiver_count() > 0;
        match &self.engine {
            Engine::Sqlite(database) if is_watched && database.has_changed() => self.commits.send_replace(()),
            Engine::Postgres(database) if is_watched || database.is_away() => database.look_for_commits(),
            Engine::Sqlite(_) | Engine::Postgres(_) => {}
        }
    }
}

impl Lane {
    pub fn submit(&self, call: Arc<Call>) -> Pending {
        self.submit_in(&mut Sequence::default(), call)
    }

    pub fn submit_in(&self, sequence: &mut Sequence, call: Arc<Call>) -> Pending {
        match &self.0 {
            // Its one writer keeps all writes in order.
            Way::Sqlite(lane) => lane.submit(call),
            Way::Postgres(database) => database.submit(call, &mut sequence.0),
        }
    }
}

/// Checks the declarations as a server would, and gives each one's columns. A write has none.
pub fn columns(place: &Path, declarations: Vec<Declaration>) -> Result<Vec<Option<Vec<Column>>>, Fault> {
    match url(place)? {
        Some(url) => postgres::columns(url, declarations),
        None => sqlite::columns(place, declarations),
    }
}

fn url(place: &Path) -> Result<Option<Url>, Fault> {
    Url::read(place.as_os_str()).map_err(|error| Fault::new(error.to_string()))
}
