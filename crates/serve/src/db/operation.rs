//! A tool's SQL, checked against the database before any call is taken.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::Fault;
use crate::values::Value;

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
    pub takes: Takes,
}

/// All that a schema admits, null aside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Integers,
    Numbers,
    Booleans,
    /// Lists and maps.
    Containers,
    Others,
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

pub(super) const ONE_STATEMENT: &str = "one string holds one statement; give several as a list";

impl Operation {
    /// Every fault is listed, each as a sentence that names the tool.
    fn check(
        declared: Declaration,
        mut check: impl FnMut(&Declaration, &str) -> Result<Vec<usize>, String>,
    ) -> Result<Operation, Vec<String>> {
        let (mut slots, mut faults) = (Vec::new(), Vec::new());
        for (index, sql) in declared.sql.iter().enumerate() {
            match check(&declared, sql) {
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

    pub(super) fn slots(&self) -> &[Vec<usize>] {
        &self.slots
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

impl Declaration {
    /// The argument that a parameter names.
    pub(super) fn slot(&self, parameter: &str) -> Result<usize, String> {
        let name = parameter
            .strip_prefix([':', '@', '$'])
            .filter(|name| name.parse::<u32>().is_err() || self.has(name));
        let Some(name) = name else {
            return Err(format!("the parameter {parameter} has no name; write :name"));
        };
        let names = || self.arguments.iter().map(|argument| argument.name.as_str());
        names().position(|known| known == name).ok_or_else(|| {
            let hint = aontu_eval::nearest(name, names()).map(|near| format!("; did you mean :{near}?"));
            format!("the parameter {parameter} is not one of its arguments{}", hint.unwrap_or_default())
        })
    }

    fn has(&self, name: &str) -> bool {
        self.arguments.iter().any(|argument| argument.name == name)
    }
}

/// `check` is the database's part. It gives the argument that each parameter of a statement names.
pub(super) fn check_all(
    declarations: Vec<Declaration>,
    mut check: impl FnMut(&Declaration, &str) -> Result<Vec<usize>, String>,
) -> Result<Vec<Operation>, Fault> {
    let (mut operations, mut faults) = (Vec::new(), Vec::new());
    for declared in declarations {
        match Operation::check(declared, &mut check) {
            Ok(operation) => operations.push(operation),
            Err(more) => faults.extend(more),
        }
    }
    if faults.is_empty() { Ok(operations) } else { Err(Fault::Registry(faults)) }
}

/// Transactions are the server's, and the schema, the settings and other files are out of a tool's reach.
pub(super) fn check_text(sql: &str, first_word: &str, verbs: &[&str]) -> Result<(), String> {
    if !verbs.iter().any(|verb| first_word.eq_ignore_ascii_case(verb)) {
        return Err(format!("a statement starts with one of {}", verbs.join(", ")));
    }
    // The database would stop reading there, and lose whatever condition follows.
    if sql.contains('\0') {
        return Err("the statement holds a NUL character".into());
    }
    Ok(())
}

pub(super) fn check_read<'n>(writes: bool, columns: impl Iterator<Item = &'n str>) -> Result<(), String> {
    if writes {
        return Err("it is readonly, but its statement writes".into());
    }
    let names: Vec<_> = columns.collect();
    match names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
        Some((_, name)) => Err(format!("two columns are called {name:?}; rename one with AS")),
        None => Ok(()),
    }
}
