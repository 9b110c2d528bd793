//! From a named call to a bound one, through the guard. Every transport comes this way.

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use aontu_data::{Format, Item, Tape};
use aontu_guard::{Conversation, Guard, RefusalCode, Registry, Ruling};

use crate::db::{Call, Database, Kind, Leave, Operation, Threads};
use crate::refusal::{Code, Refusal};
use crate::values::Value;
use crate::{Fault, declare, log, values};

/// What stands behind every transport.
pub struct Backing<'b> {
    pub guard: Guard,
    /// A SQLite file, or a PostgreSQL URL.
    pub database: &'b Path,
    /// A longer result is an error.
    pub max_rows: usize,
}

pub struct Service {
    pub registry: Arc<Registry>,
    pub digest: String,
    pub database: Database,
    pub guard: Guard,
    /// In code-point order of their names.
    operations: Vec<Arc<Operation>>,
}

/// Who sends a call, and its id for it.
#[derive(Clone, Copy)]
pub struct Caller<'c> {
    pub conversation: &'c Conversation,
    pub call_id: Option<&'c str>,
}

/// A call as it arrives.
#[derive(Clone, Copy)]
pub struct Request<'r> {
    pub name: &'r str,
    /// What the transport says that the operation is. MCP does not say.
    pub kind: Option<Kind>,
    pub arguments: Option<Item<'r>>,
}

thread_local! {
    static ARGUMENTS: RefCell<Tape> = RefCell::default();
    static TAPE: RefCell<Tape> = RefCell::default();
}

impl Service {
    pub fn open(backing: Backing<'_>) -> Result<(Service, Threads), Fault> {
        let Backing { guard, database, max_rows } = backing;
        let registry = guard.registry();
        let digest = declare::digest(&registry)?.to_owned();
        let declarations = declare::declarations(&registry)?;
        let (database, operations, threads) = Database::open(database, declarations, max_rows)?;
        for tool in registry.tools().iter().filter(|tool| tool.sql.is_empty()) {
            log(format_args!("tool {:?} has no sql, and is not served", tool.name));
        }
        let operations = operations.into_iter().map(Arc::new).collect();
        Ok((Service { registry, digest, database, guard, operations }, threads))
    }

    /// Reads a body or a frame, which must be a JSON object.
    pub fn with_object<T>(
        &self,
        caller: Caller<'_>,
        json: &[u8],
        name: Option<&str>,
        then: impl FnOnce(Item<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        TAPE.with_borrow_mut(|tape| match tape.read(json, Format::Json) {
            Ok(object) if object.kind() == aontu_data::Kind::Map => then(object),
            Ok(_) => Err(self.refuse_for(caller, name, RefusalCode::InvalidRequest, "Send a JSON object.")),
            Err(error) => {
                let aontu_guard::Refusal { code, message, .. } = aontu_guard::Refusal::malformed(&error);
                Err(self.refuse_for(caller, name, code, message))
            }
        })
    }

    /// The only source of a `Call`, which is all that the database runs.
    pub fn admit(&self, caller: Caller<'_>, request: Request<'_>) -> Result<Arc<Call>, Refusal> {
        let Request { name, kind, mut arguments } = request;
        let (mut untagged, mut tape) = (String::new(), Tape::default());
        if let Some(tagged) = arguments.filter(|arguments| values::holds_tags(*arguments)) {
            let malformed =
                |message: &str| self.refuse_for(caller, Some(name), RefusalCode::InvalidRequest, message);
            values::write_untagged(tagged, &mut untagged).map_err(malformed)?;
            arguments =
                Some(tape.read_str(&untagged, Format::Json).map_err(|error| malformed(&error.message))?);
        }
        let operation = self.operation(caller, name, kind)?;
        let ruling = caller
            .conversation
            .decide(aontu_guard::Call { id: caller.call_id, ..aontu_guard::Call::new(name, arguments) });
        if let Some(refusal) = ruling.refusal() {
            return Err(refusal.clone().into());
        }
        let values = ARGUMENTS.with_borrow_mut(|tape| bind(operation, &ruling, tape));
        let leave = Leave::new(caller.conversation, ruling, arguments);
        let values = values.map_err(|refusal| leave.never_ran(refusal))?;
        Ok(Arc::new(Call { operation: operation.clone(), values, leave }))
    }

    /// A refusal made short of the gate, which the audit log records all the same.
    pub fn refuse_for(
        &self,
        caller: Caller<'_>,
        name: Option<&str>,
        code: RefusalCode,
        message: impl Into<String>,
    ) -> Refusal {
        let ruling =
            caller.conversation.refuse(name, caller.call_id, aontu_guard::Refusal::new(code, message));
        ruling
            .refusal()
            .map_or_else(|| Refusal::internal("The call is refused."), |refusal| refusal.clone().into())
    }

    /// Refuses any database but the registry's.
    pub fn check_database(
        &self,
        caller: Caller<'_>,
        database: &str,
        name: Option<&str>,
    ) -> Result<(), Refusal> {
        let own = declare::database(&self.registry);
        if database == own {
            return Ok(());
        }
        Err(self.refuse_for(
            caller,
            name,
            RefusalCode::UnknownQuery,
            format!("The only database here is {own:?}."),
        ))
    }

    fn operation(
        &self,
        caller: Caller<'_>,
        name: &str,
        kind: Option<Kind>,
    ) -> Result<&Arc<Operation>, Refusal> {
        let found = self.operations.binary_search_by(|operation| operation.declared.name.as_str().cmp(name));
        let message = match found.ok().and_then(|index| self.operations.get(index)) {
            Some(operation) if kind.is_none_or(|kind| kind == operation.declared.kind) => {
                return Ok(operation);
            }
            Some(_) if kind == Some(Kind::Read) => format!("{name:?} is a write: call it with execute."),
            Some(_) => format!("{name:?} is a read: call it with query."),
            None => {
                aontu_guard::Refusal::unknown_tool(&self.registry, caller.conversation.session(), name)
                    .message
            }
        };
        Err(self.refuse_for(caller, Some(name), RefusalCode::UnknownQuery, message))
    }
}

fn bind(operation: &Operation, ruling: &Ruling, tape: &mut Tape) -> Result<Vec<Value>, Refusal> {
    let arguments = ruling.arguments().and_then(|json| tape.read_str(json, Format::Json).ok());
    let arguments = arguments.ok_or_else(|| Refusal::internal("The call has no arguments."))?;
    let value = |(index, argument): (usize, &crate::db::Argument)| match arguments
        .get(&argument.name)
        .filter(|_| operation.uses(index))
    {
        None => Ok(Value::Null),
        Some(value) => values::bind(value, argument.takes_bytes).map_err(|fault| {
            Refusal::new(Code::Gate(RefusalCode::InvalidArgument), format!("{:?} {fault}.", argument.name))
        }),
    };
    operation.declared.arguments.iter().enumerate().map(value).collect()
}
