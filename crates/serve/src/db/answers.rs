//! What a caller is told of an operation, in the same words on either database.

use std::fmt::Write;

use aontu_guard::RefusalCode;

use super::Declaration;
use crate::refusal::{Answer, Code, Refusal};
use crate::values;

pub const MAX_RESULT_BYTES: usize = 16 << 20;

/// A write's answer, as its statements run.
pub struct Results {
    json: String,
    changes: u64,
}

/// Why a statement failed. The database's own message names tables, columns and sometimes values, so it goes to the
/// log alone.
#[derive(Clone, Copy)]
pub enum Failure {
    Timeout,
    Locked,
    Duplicate,
    Dangling,
    Missing,
    OtherRule,
    /// A function or a conversion failed on the values.
    Arguments,
    Database,
}

impl Results {
    pub fn new() -> Results {
        Results { json: String::from(r#"{"results":["#), changes: 0 }
    }

    pub fn add(&mut self, changes: u64, row_id: i64) {
        let quote = if values::is_safe(row_id) { "" } else { "\"" };
        let comma = if self.json.ends_with('[') { "" } else { "," };
        let _ =
            write!(self.json, r#"{comma}{{"changes":{changes},"lastInsertRowId":{quote}{row_id}{quote}}}"#);
        self.changes = self.changes.saturating_add(changes);
    }

    pub fn finish(self, declared: &Declaration) -> Answer {
        let (name, least, total) = (&declared.name, declared.min_changes, self.changes);
        if total < least {
            let message = format!(
                "{name:?} must change at least {least} row{}, and these arguments match {total}. Nothing was \
                 changed. Check that they name a record that exists and that this session may change.",
                if least == 1 { "" } else { "s" }
            );
            return Err(Refusal::new(Code::PreconditionFailed, message));
        }
        Ok(self.json + "]}")
    }
}

impl Failure {
    pub fn refusal(self, Declaration { name, kind, timeout, .. }: &Declaration) -> Refusal {
        let (code, cause) = match self {
            Failure::Timeout => {
                (Code::Timeout, &*format!("It ran past its limit of {} ms", timeout.as_millis()))
            }
            Failure::Locked => return Refusal::overloaded(*kind),
            Failure::Duplicate => (Code::QueryError, "Such a record exists already"),
            Failure::Dangling => {
                (Code::QueryError, "It would leave a reference to a record that does not exist")
            }
            Failure::Missing => (Code::QueryError, "A value that the database requires is missing"),
            Failure::OtherRule => (Code::QueryError, "It breaks a rule of the database"),
            Failure::Arguments => (Code::QueryError, "The database could not run it with these arguments"),
            Failure::Database => (Code::Gate(RefusalCode::InternalError), "The database failed"),
        };
        Refusal::new(code, format!("{name:?} did not complete. {cause}. Nothing was changed."))
    }
}

pub fn in_doubt() -> Refusal {
    Refusal::internal("The database failed while committing. The write may or may not have been kept.")
}

pub fn too_many_rows(declared: &Declaration, most: usize) -> Refusal {
    too_large(declared, &format!("{most} rows"))
}

pub fn too_many_bytes(declared: &Declaration) -> Refusal {
    too_large(declared, &format!("{} MiB", MAX_RESULT_BYTES >> 20))
}

fn too_large(Declaration { name, .. }: &Declaration, limit: &str) -> Refusal {
    let message = format!("The result of {name:?} is over the limit of {limit}. Ask for less at a time.");
    Refusal::new(Code::ResultTooLarge, message)
}
