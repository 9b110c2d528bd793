//! Asking SQLite what a statement takes and does, before any call is taken.

use rusqlite::{Connection, Statement};

use crate::db::operation::{ONE_STATEMENT, check_read, check_text};
use crate::db::{Declaration, Kind};

const VERBS: [&str; 7] = ["SELECT", "VALUES", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE"];

/// The argument that each parameter names.
pub fn check(declared: &Declaration, sql: &str, connection: &Connection) -> Result<Vec<usize>, String> {
    let statement = prepare(sql, connection)?;
    if declared.kind == Kind::Read {
        check_read(!statement.readonly(), statement.column_names())?;
    }
    (1..=statement.parameter_count())
        .map(|index| declared.slot(statement.parameter_name(index).unwrap_or("?")))
        .collect()
}

/// The first word is judged before SQLite sees the text, because a PRAGMA acts as it is prepared.
pub fn prepare<'c>(sql: &str, connection: &'c Connection) -> Result<Statement<'c>, String> {
    check_text(sql, first_word(sql), &VERBS)?;
    connection.prepare(sql).map_err(|error| match error {
        rusqlite::Error::MultipleStatement => ONE_STATEMENT.into(),
        rusqlite::Error::SqlInputError { msg, .. } => format!("the statement does not prepare: {msg}"),
        error => format!("the statement does not prepare: {error}"),
    })
}

fn first_word(mut sql: &str) -> &str {
    loop {
        sql = sql.trim_ascii_start();
        let comment = [("--", "\n"), ("/*", "*/")]
            .into_iter()
            .find_map(|(open, close)| Some(sql.strip_prefix(open)?.split_once(close).unwrap_or_default().1));
        match comment {
            Some(rest) => sql = rest,
            None => {
                return sql.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or_default();
            }
        }
    }
}
