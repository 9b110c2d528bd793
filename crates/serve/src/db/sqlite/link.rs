//! One connection to SQLite, and running statements on it against a deadline.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, ErrorCode, OpenFlags, ffi};

use crate::db::Operation;
use crate::db::answers::Failure;
use crate::db::queue::Job;
use crate::refusal::Refusal;
use crate::values::Value;
use crate::{lock, log};

/// How long another process's lock is waited for.
pub const BUSY_WAIT: Duration = Duration::from_secs(5);
/// Steps of SQLite's virtual machine between two looks at the clock.
const STEPS: i32 = 128;

pub struct Link {
    pub connection: Connection,
    deadline: Arc<Mutex<Option<Instant>>>,
}

impl Link {
    /// The file must exist: a misspelt name should not start an empty database.
    pub fn open(path: &Path, access: OpenFlags, busy_wait: Duration) -> rusqlite::Result<Link> {
        let mut connection = Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_timeout(busy_wait)?;
        connection.set_prepared_statement_cache_capacity(1024);
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        // Otherwise a misspelt "column" is read as a string, and the condition on it means something else.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
        super::maths::add_to(&connection)?;
        let deadline = Arc::new(Mutex::new(None::<Instant>));
        let watched = deadline.clone();
        connection
            .progress_handler(STEPS, Some(move || lock(&watched).is_some_and(|at| Instant::now() > at)))?;
        Ok(Link { connection, deadline })
    }

    /// Interrupts whatever `work` still runs at the deadline. One beyond the clock's range never comes.
    pub fn until<T>(&self, deadline: Option<Instant>, work: impl FnOnce() -> T) -> T {
        *lock(&self.deadline) = deadline;
        let result = work();
        *lock(&self.deadline) = None;
        result
    }

    pub fn bound<'v>(
        &self,
        sql: &str,
        values: impl Iterator<Item = &'v Value>,
    ) -> rusqlite::Result<CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for (index, value) in values.enumerate() {
            statement.raw_bind_parameter(index + 1, as_sqlite(value))?;
        }
        Ok(statement)
    }

    pub fn command(&self, sql: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.raw_execute().map(drop)
    }

    /// Ends the open transaction, if there is one.
    pub fn roll_back(&self) {
        if !self.connection.is_autocommit()
            && let Err(error) = self.command("ROLLBACK")
        {
            log(format_args!("cannot roll back: {error}"));
        }
    }
}

/// Why an operation did not finish.
pub enum Stop {
    Sqlite(rusqlite::Error),
    Refused(Refusal),
}

impl From<rusqlite::Error> for Stop {
    fn from(error: rusqlite::Error) -> Stop {
        Stop::Sqlite(error)
    }
}

impl Stop {
    pub fn refusal(self, operation: &Operation) -> Refusal {
        let error = match self {
            Stop::Refused(refusal) => return refusal,
            Stop::Sqlite(error) => error,
        };
        log(format_args!("tool {:?}: {:?}", operation.declared.name, error.to_string()));
        let failure = match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => Failure::Timeout,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Failure::Locked,
            Some(ErrorCode::ConstraintViolation) => broken_rule(&error),
            // SQLITE_ERROR, which functions raise on malformed JSON, an overflow and the like.
            Some(ErrorCode::Unknown | ErrorCode::TypeMismatch | ErrorCode::TooBig) => Failure::Arguments,
            _ => Failure::Database,
        };
        failure.refusal(&operation.declared)
    }
}

fn broken_rule(error: &rusqlite::Error) -> Failure {
    match error.sqlite_error().map(|error| error.extended_code.get()) {
        Some(ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY) => Failure::Duplicate,
        Some(ffi::SQLITE_CONSTRAINT_FOREIGNKEY) => Failure::Dangling,
        Some(ffi::SQLITE_CONSTRAINT_NOTNULL) => Failure::Missing,
        _ => Failure::OtherRule,
    }
}

impl Job {
    pub(super) fn finish(self, result: Result<String, Stop>) {
        let answer = result.map_err(|stop| stop.refusal(&self.call.operation));
        self.answer(answer);
    }
}

fn as_sqlite(value: &Value) -> ValueRef<'_> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Boolean(flag) => ValueRef::Integer((*flag).into()),
        Value::Integer(integer) => ValueRef::Integer(*integer),
        Value::Real(real) => ValueRef::Real(*real),
        Value::Text(text) | Value::Json(text) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(bytes) => ValueRef::Blob(bytes),
    }
}
