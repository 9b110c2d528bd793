//! What a read's columns hold, as far as the schema and the query plan tell.

use std::path::Path;

use rusqlite::{Connection, Statement};

use super::check::prepare;
use super::{check_all, inspect};
use crate::Fault;
use crate::db::{Column, Declaration, Holds, Kind};

pub fn columns(path: &Path, declarations: Vec<Declaration>) -> Result<Vec<Option<Vec<Column>>>, Fault> {
    let (_, link) = inspect(path)?;
    let operations = check_all(declarations, &link)?;
    let of_read = |declared: &Declaration| match (declared.kind, declared.sql.first()) {
        (Kind::Read, Some(sql)) => describe(sql, &link.connection).map(Some),
        _ => Ok(None),
    };
    operations.iter().map(|operation| of_read(&operation.declared)).collect()
}

fn describe(sql: &str, connection: &Connection) -> Result<Vec<Column>, Fault> {
    let explained = |how: &str, column: usize| -> rusqlite::Result<Vec<String>> {
        connection.prepare(&format!("{how} {sql}"))?.raw_query().mapped(|row| row.get(column)).collect()
    };
    let (plan, program) = (explained("EXPLAIN QUERY PLAN", 3)?, explained("EXPLAIN", 1)?);
    let mentions = |steps: &[String], words: &[&str]| {
        steps.iter().any(|step| words.iter().any(|word| step.contains(word)))
    };
    // SQLite reports the origin of one arm of a compound, and the others may hold anything.
    let is_compound = mentions(&plan, &["COMPOUND", "MERGE", "RECURSIVE"]);
    // An outer join, an empty subquery and an aggregate over no rows give NULL for a NOT NULL column.
    let adds_nulls =
        mentions(&plan, &["-JOIN", "SCALAR SUBQUERY"]) || mentions(&program, &["NullRow", "Agg"]);
    let statement = prepare(sql, connection).map_err(Fault::new)?;
    let column = |(index, name): (usize, &str)| {
        let declared = declaration(&statement, index).filter(|_| !is_compound);
        let (holds, not_null) = declared.unwrap_or((Holds::Anything, false));
        Column { name: name.into(), holds, nullable: adds_nulls || !not_null }
    };
    Ok(statement.column_names().enumerate().map(column).collect())
}

/// The rules of <https://www.sqlite.org/datatype3.html#determination_of_column_affinity>.
fn declaration(statement: &Statement, index: usize) -> Option<(Holds, bool)> {
    let (_, _, _, declared, _, not_null, is_key, _) = statement.column_metadata(index).ok()??;
    let declared = declared?.to_string_lossy().to_ascii_uppercase();
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    let holds = match () {
        () if has(&["BIGINT", "BIG INT", "INT8"]) => Holds::BigInteger,
        () if has(&["INT"]) => Holds::Number,
        () if has(&["CHAR", "CLOB", "TEXT"]) => Holds::Text,
        () if has(&["BLOB"]) => Holds::Bytes,
        () if has(&["REAL", "FLOA", "DOUB"]) => Holds::Number,
        () => Holds::Anything,
    };
    Some((holds, not_null || (is_key && declared == "INTEGER")))
}
