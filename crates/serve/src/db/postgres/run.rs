//! One call's transaction. A read is one round trip, and a write is one for each statement and one to commit.
//!
//! Writes are serializable, as SQLite's are, so a condition in a statement holds when it commits. One that the
//! server rolls back for a conflict runs again.

use std::pin::pin;
use std::time::{Duration, Instant};

use aontu_data::write_json_string;
use aontu_guard::RefusalCode;
use aontu_postgres::driver::error::{Severity, SqlState};
use aontu_postgres::driver::{self, Row, RowStream, Statement};
use aontu_postgres::{Error, Lease, PATIENCE};
use futures_util::TryStreamExt;
use futures_util::future::try_join;

use super::Database;
use super::check::Checked;
use super::values::{self, Literal};
use crate::db::answers::{self, Failure, MAX_RESULT_BYTES, Results};
use crate::db::{Call, Declaration, Kind};
use crate::log;
use crate::refusal::{Answer, Code, Refusal};

/// How long past a statement's own limit the server may take to say so.
const GRACE: Duration = Duration::from_secs(2);

enum Stop {
    /// Nothing was changed.
    Postgres(Error),
    InDoubt(Error),
    Refused(Refusal),
}

struct Bound<'c> {
    checked: &'c Checked,
    statement: Statement,
    literals: Vec<Literal>,
}

impl Database {
    pub(super) async fn answer(&self, call: &Call) -> Answer {
        let declared = &call.operation.declared;
        let mut done = self.attempt(call).await;
        if is_conflict(&done) {
            let start = Instant::now();
            let turn = tokio::time::timeout(PATIENCE, self.retries.lock()).await;
            while turn.is_ok() && is_conflict(&done) && start.elapsed() < PATIENCE {
                done = self.attempt(call).await;
            }
        }
        match done {
            Ok(json) => Ok(json),
            Err(Stop::Refused(refusal)) => Err(refusal),
            Err(Stop::InDoubt(error)) => {
                log(format_args!("cannot commit: {error}"));
                Err(answers::in_doubt())
            }
            Err(Stop::Postgres(error)) => Err(self.refusal(&error, declared)),
        }
    }

    async fn attempt(&self, call: &Call) -> Result<String, Stop> {
        let declared = &call.operation.declared;
        let share = self.share(declared.kind);
        let turn =
            async { (share.turns.take(call.leave.caller(), 1).await, share.connections.acquire().await) };
        let (mut lease, _turn) = match self.pool.lease(turn).await {
            Err(Error::Refused(error)) => return Err(Error::Unreachable(error.message().into()).into()),
            leased => leased?,
        };
        let mut statements = Vec::new();
        let checked = self.statements.get(&declared.name).into_iter().flatten();
        for (checked, slots) in checked.zip(call.operation.slots()) {
            let statement = lease.prepared(&checked.sql, &checked.types).await?;
            let literal = |(slot, of): (&usize, _)| {
                values::literal(&call.values[*slot], of).ok_or_else(|| {
                    let message = format!(
                        "{:?} is not of the kind that the database takes there.",
                        declared.arguments[*slot].name
                    );
                    Stop::Refused(Refusal::new(Code::Gate(RefusalCode::InvalidArgument), message))
                })
            };
            let literals = slots.iter().zip(statement.params()).map(literal).collect::<Result<_, _>>()?;
            statements.push(Bound { checked, statement, literals });
        }
        let done = match (declared.kind, statements.first()) {
            (Kind::Read, Some(only)) => {
                lease.within(declared.timeout.saturating_add(GRACE), self.read(&lease, declared, only)).await
            }
            _ => write(&lease, declared, &statements).await.inspect(|_| self.commits.send_replace(())),
        };
        match &done {
            Ok(_) => self.note_contact(None),
            // The schema has changed under a prepared statement, or the server is no longer the primary.
            Err(Stop::Postgres(error)) if error.has_class(&["0A", "25", "42", "XX"]) => lease.close(),
            Err(_) => {}
        }
        done
    }

    /// `{"rows":[...]}`, whole or not at all.
    async fn read(
        &self,
        lease: &Lease<'_>,
        declared: &Declaration,
        bound: &Bound<'_>,
    ) -> Result<String, Stop> {
        let mut rows = pin!(bound.start(lease, "BEGIN READ ONLY;", declared.timeout).await?);
        let (mut out, mut count) = (String::from(r#"{"rows":["#), 0);
        while let Some(row) = rows.try_next().await? {
            if count == self.max_rows {
                return Err(Stop::Refused(answers::too_many_rows(declared, self.max_rows)));
            }
            out.push_str(if count == 0 { "{" } else { ",{" });
            for (index, column) in bound.checked.columns.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_json_string(&mut out, &column.name);
                out.push(':');
                values::write(&mut out, row.try_get(index)?, column.holds);
            }
            out.push('}');
            if out.len() > MAX_RESULT_BYTES {
                // Or the next call would wait for the rest.
                lease.close();
                return Err(Stop::Refused(answers::too_many_bytes(declared)));
            }
            count += 1;
        }
        Ok(out + "]}")
    }

    fn refusal(&self, error: &Error, declared: &Declaration) -> Refusal {
        let failure = match error.code() {
            None if matches!(error, Error::Busy) => return Refusal::overloaded(declared.kind),
            Some(&SqlState::QUERY_CANCELED) => Failure::Timeout,
            Some(&SqlState::LOCK_NOT_AVAILABLE) => Failure::Locked,
            Some(&SqlState::UNIQUE_VIOLATION) => Failure::Duplicate,
            Some(&SqlState::FOREIGN_KEY_VIOLATION) => Failure::Dangling,
            Some(&SqlState::NOT_NULL_VIOLATION) => Failure::Missing,
            Some(_) if error.has_class(&["40"]) => Failure::Locked,
            // A constraint, a view's CHECK OPTION, a trigger's RAISE; and a policy on rows, which has no code of its own.
            Some(_) if error.has_class(&["23", "44", "P0", "42501"]) => Failure::OtherRule,
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) if declared.kind == Kind::Read => Failure::OtherRule,
            Some(_) if error.has_class(&["21", "22", "54"]) => Failure::Arguments,
            Some(_) if !error.has_class(&["08", "57"]) => Failure::Database,
            Some(_) | None => {
                self.note_contact(Some(error));
                let message =
                    "The database cannot be reached, and nothing was changed. Try again in a second.";
                return Refusal { message: message.into(), ..Refusal::overloaded(declared.kind) };
            }
        };
        log(format_args!("tool {:?}: {:?}", declared.name, error.to_string()));
        failure.refusal(declared)
    }
}

async fn write(lease: &Lease<'_>, declared: &Declaration, statements: &[Bound<'_>]) -> Result<String, Stop> {
    let (start, mut results) = (Instant::now(), Results::new());
    for (index, bound) in statements.iter().enumerate() {
        let left = declared.timeout.saturating_sub(start.elapsed());
        let begin = if index == 0 { "BEGIN ISOLATION LEVEL SERIALIZABLE READ WRITE;" } else { "" };
        let run = async {
            let (mut rows, mut last) = (pin!(bound.start(lease, begin, left).await?), None);
            while let Some(row) = rows.try_next().await? {
                last = Some(row);
            }
            let changes = rows.rows_affected().filter(|_| bound.checked.changes_rows).unwrap_or(0);
            results.add(changes, last.filter(|_| bound.checked.inserts).and_then(first_integer).unwrap_or(0));
            Ok::<_, Error>(())
        };
        lease.within(left.saturating_add(GRACE), run).await?;
    }
    let json = results.finish(declared).map_err(Stop::Refused)?;
    let patience = declared.timeout.saturating_sub(start.elapsed()).max(PATIENCE);
    match lease.within(patience, async { Ok(lease.commit().await?) }).await {
        Ok(()) => Ok(json),
        // A deferred constraint, or a conflict.
        Err(Error::Refused(error)) if error.parsed_severity() == Some(Severity::Error) => {
            Err(Error::Refused(error).into())
        }
        Err(error) => Err(Stop::InDoubt(error)),
    }
}

impl Bound<'_> {
    async fn start(
        &self,
        lease: &Lease<'_>,
        begin: &str,
        limit: Duration,
    ) -> Result<RowStream, driver::Error> {
        // 0 would be no limit.
        let begin =
            format!("{begin} SET LOCAL statement_timeout = {}", limit.as_millis().clamp(1, i32::MAX as u128));
        Ok(try_join(lease.begin(&begin), lease.query_raw(&self.statement, &self.literals)).await?.1)
    }
}

fn first_integer(row: Row) -> Option<i64> {
    let narrow =
        |_| row.try_get::<_, i32>(0).map(i64::from).or_else(|_| row.try_get::<_, i16>(0).map(i64::from));
    row.try_get(0).or_else(narrow).ok()
}

fn is_conflict(done: &Result<String, Stop>) -> bool {
    matches!(done, Err(Stop::Postgres(error)) if error.has_class(&["40001", "40P01"]))
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Postgres(error)
    }
}

impl From<driver::Error> for Stop {
    fn from(error: driver::Error) -> Stop {
        Stop::Postgres(error.into())
    }
}
