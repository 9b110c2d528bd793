//! One connection to SQLite, and running statements on it against a deadline.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use aontu_guard::RefusalCode;
use rusqlite::config::DbConfig;
use rusqlite::types::Value;
use rusqlite::{CachedStatement, Connection, ErrorCode, OpenFlags, ffi};

use crate::refusal::{Code, Refusal};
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
            statement.raw_bind_parameter(index + 1, value)?;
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
    /// SQLite's message names tables, columns and sometimes values, so it goes to the log alone.
    pub fn refusal(self, operation: &super::Operation) -> Refusal {
        let error = match self {
            Stop::Refused(refusal) => return refusal,
            Stop::Sqlite(error) => error,
        };
        let super::Declaration { name, kind, timeout, .. } = &operation.declared;
        log(format_args!("tool {name:?}: {:?}", error.to_string()));
        let (code, cause) = match error.sqlite_error_code() {
            Some(ErrorCode::OperationInterrupted) => {
                (Code::Timeout, format!("It ran past its limit of {} ms", timeout.as_millis()))
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => return Refusal::overloaded(*kind),
            Some(ErrorCode::ConstraintViolation) => (Code::QueryError, broken_rule(&error).into()),
            // SQLITE_ERROR, which functions raise on malformed JSON, an overflow and the like.
            Some(ErrorCode::Unknown | ErrorCode::TypeMismatch | ErrorCode::TooBig) => {
                (Code::QueryError, "The database could not run it with these arguments".into())
            }
            _ => (Code::Gate(RefusalCode::InternalError), "The database failed".into()),
        };
        Refusal::new(code, format!("{name:?} did not complete. {cause}. Nothing was changed."))
    }
}

fn broken_rule(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error().map(|error| error.extended_code.get()) {
        Some(ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY) => {
            "Such a record exists already"
        }
        Some(ffi::SQLITE_CONSTRAINT_FOREIGNKEY) => {
            "It would leave a reference to a record that does not exist"
        }
        Some(ffi::SQLITE_CONSTRAINT_NOTNULL) => "A value that the database requires is missing",
        _ => "It breaks a rule of the database",
    }
}
