//! A tool's SQL, checked against the database before any call is taken.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::types::Value;

/// What the registry says of one tool.
pub struct Declaration {
    pub name: String,
    pub kind: Kind,
    pub sql: Vec<String>,
    pub arguments: Vec<Argument>,
    /// The arguments that the session fills.
    pub identities: Vec<String>,
    pub min_changes: u64,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
}

pub struct Argument {
    pub name: String,
    /// Its schema has room for a BLOB.
    pub takes_bytes: bool,
}

/// A declaration whose statements are known to be sound.
pub struct Operation {
    pub declared: Declaration,
    /// For each statement, the argument that each of its parameters names.
    slots: Vec<Vec<usize>>,
    /// It may call `last_insert_rowid()` or `changes()`, which must not tell of another caller's write.
    pub(super) looks_back: bool,
    /// The last run of this read was too long for a network thread.
    pub(super) is_slow: AtomicBool,
}

const VERBS: [&str; 7] = ["SELECT", "VALUES", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE"];

impl Operation {
    /// Every fault is listed, each as a sentence that names the tool.
    pub(super) fn check(declared: Declaration, connection: &Connection) -> Result<Operation, Vec<String>> {
        let (mut slots, mut faults) = (Vec::new(), Vec::new());
        for (index, sql) in declared.sql.iter().enumerate() {
            match check_statement(&declared, sql, connection) {
                Ok(arguments) => slots.push(arguments),
                Err(fault) if declared.sql.len() > 1 => {
                    faults.push(format!("statement {}: {fault}", index + 1))
                }
                Err(fault) => faults.push(fault),
            }
        }
        let text = declared.sql.concat().to_ascii_lowercase();
        let looks_back = text.contains("last_insert_rowid") || text.contains("changes");
        let operation = Operation { declared, slots, looks_back, is_slow: AtomicBool::new(false) };
        let Declaration { name, kind, sql, arguments, identities, min_changes, .. } = &operation.declared;
        if faults.is_empty() {
            let position = |name: &String| arguments.iter().position(|argument| argument.name == *name);
            let unused =
                identities.iter().filter(|name| !position(name).is_some_and(|at| operation.uses(at)));
            faults.extend(unused.map(|name| {
                format!("no statement uses :{name}, so the session's identity would restrict nothing")
            }));
        }
        if *kind == Kind::Read && sql.len() > 1 {
            faults.push(format!("a read is one statement, not {}", sql.len()));
        }
        if *kind == Kind::Read && *min_changes > 0 {
            faults.push("a read changes no rows, so it cannot meet min_changes".into());
        }
        if faults.is_empty() {
            return Ok(operation);
        }
        Err(faults.iter().map(|fault| format!("tool {name:?}: {fault}")).collect())
    }

    pub fn uses(&self, argument: usize) -> bool {
        self.slots.iter().any(|slots| slots.contains(&argument))
    }

    /// Each statement, with the value of each of its parameters. `values` has one for each argument.
    pub(super) fn statements<'a>(
        &'a self,
        values: &'a [Value],
    ) -> impl Iterator<Item = (&'a str, impl Iterator<Item = &'a Value>)> {
        let bound = |slots: &'a Vec<usize>| slots.iter().map(|&slot| &values[slot]);
        self.declared.sql.iter().map(String::as_str).zip(self.slots.iter().map(bound))
    }
}

fn check_statement(declared: &Declaration, sql: &str, connection: &Connection) -> Result<Vec<usize>, String> {
    let statement = prepare(sql, connection)?;
    if declared.kind == Kind::Read {
        if !statement.readonly() {
            return Err("it is readonly, but its statement writes".into());
        }
        let names: Vec<_> = statement.column_names().collect();
        if let Some((_, name)) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name))
        {
            return Err(format!("two columns are called {name:?}; rename one with AS"));
        }
    }
    let argument = |index| {
        let parameter = statement.parameter_name(index).unwrap_or("?");
        let Some(name) = parameter.strip_prefix([':', '@', '$']) else {
            return Err(format!("the parameter {parameter} has no name; write :name"));
        };
        let names = || declared.arguments.iter().map(|argument| argument.name.as_str());
        names().position(|known| known == name).ok_or_else(|| {
            let hint = aontu_eval::nearest(name, names()).map(|near| format!("; did you mean :{near}?"));
            format!("the parameter {parameter} is not one of its arguments{}", hint.unwrap_or_default())
        })
    };
    (1..=statement.parameter_count()).map(argument).collect()
}

/// Transactions are the server's, and the schema, the settings and other files are out of a tool's reach.
/// The first word is judged before SQLite sees the text, because a PRAGMA acts as it is prepared.
pub(super) fn prepare<'c>(sql: &str, connection: &'c Connection) -> Result<rusqlite::Statement<'c>, String> {
    if !VERBS.iter().any(|verb| first_word(sql).eq_ignore_ascii_case(verb)) {
        return Err(format!("a statement starts with one of {}", VERBS.join(", ")));
    }
    // SQLite would stop reading there, and lose whatever condition follows.
    if sql.contains('\0') {
        return Err("the statement holds a NUL character".into());
    }
    connection.prepare(sql).map_err(|error| match error {
        rusqlite::Error::MultipleStatement => "one string holds one statement; give several as a list".into(),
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
