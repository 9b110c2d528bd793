//! Asking the server what a statement takes, does and gives, before any call is taken. Nothing is run.

use aontu_postgres::Error;
use aontu_postgres::driver::error::SqlState;
use aontu_postgres::driver::types::Type;
use aontu_postgres::driver::{self, Client, Statement};
use serde_json::Value as Json;

use super::text::Text;
use super::values::{self, Literal, Raw};
use crate::db::operation::{self, Takes};
use crate::db::{Column, Declaration, Kind};

const VERBS: [&str; 8] = ["SELECT", "VALUES", "TABLE", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE"];

/// The table's key, if that is one integer, and returning it needs no right that the insert does not.
const KEY: &str = "
    SELECT quote_ident(attname) FROM pg_class
    JOIN pg_index ON indrelid = pg_class.oid AND indisprimary AND indnkeyatts = 1
    JOIN pg_attribute ON attrelid = pg_class.oid AND attnum = indkey[0]
    WHERE pg_class.oid = to_regclass(format('%I.%I', $1::text, $2::text)) AND atttypid IN (20, 21, 23)
        AND NOT relrowsecurity AND has_column_privilege(pg_class.oid, attnum, 'SELECT')";
const NOT_NULL: &str = "SELECT attnotnull FROM pg_attribute WHERE attrelid = $1 AND attnum = $2";

/// A statement as it is run.
pub struct Checked {
    pub sql: String,
    /// `UNKNOWN` leaves it to the server.
    pub types: Vec<Type>,
    /// A read's. Its `sql` gives each as text.
    pub columns: Vec<Column>,
    /// The number of rows that the server reports for it is of rows changed.
    pub changes_rows: bool,
    pub inserts: bool,
}

pub enum Unsound {
    Statement(String),
    Database(Error),
}

/// With the argument that each parameter names.
pub async fn check(
    client: &Client,
    declared: &Declaration,
    sql: &str,
    max_rows: usize,
) -> Result<(Checked, Vec<usize>), Unsound> {
    let text = Text::read(sql).map_err(String::from)?;
    operation::check_text(sql, text.first_word(), &VERBS)?;
    // Each use of a name has a type of its own, unless the uses must be seen to be the same, as under GROUP BY.
    let Typed { mut sql, slots, types, statement } = match typed(client, declared, text.numbered(false)).await
    {
        Err(Unsound::Statement(fault)) => {
            typed(client, declared, text.numbered(true)).await.map_err(|_| fault)?
        }
        apart => apart?,
    };
    let plan = plan(client, &sql, &statement).await?;
    let changes_rows = plan["Node Type"] == "ModifyTable";
    if !changes_rows && text.has_outermost("INTO") {
        return Err(String::from("SELECT INTO would make a table").into());
    }
    let (inserts, mut columns) = (plan["Operation"] == "Insert", Vec::new());
    if declared.kind == Kind::Read {
        let writes = has_node(&plan, "ModifyTable") || has_node(&plan, "LockRows");
        operation::check_read(writes, statement.columns().iter().map(driver::Column::name))?;
        columns = describe(client, &text, &statement).await?;
        let as_text = |column: &Column| {
            values::as_text(&format!("q.\"{}\"", column.name.replace('"', "\"\"")), column.holds)
        };
        let list: Vec<_> = columns.iter().map(as_text).collect();
        let limit = i64::try_from(max_rows).unwrap_or(i64::MAX).saturating_add(1);
        sql = format!("SELECT {} FROM ({sql}) q LIMIT {limit}", list.join(", "));
    } else if inserts && statement.columns().is_empty() && plan["Conflict Resolution"] != "UPDATE" {
        let key = client.query_opt(KEY, &[&plan["Schema"].as_str(), &plan["Relation Name"].as_str()]).await?;
        if let Some(key) = key {
            sql += &format!(" RETURNING {}", key.try_get::<_, &str>(0)?);
        }
    }
    client.prepare_typed(&sql, &types).await?;
    Ok((Checked { sql, types, columns, changes_rows, inserts }, slots))
}

struct Typed {
    sql: String,
    slots: Vec<usize>,
    types: Vec<Type>,
    statement: Statement,
}

/// The server works out each parameter's type from its place. The schema's kind is used where that fails, and where
/// it gives less than the schema admits: `:a < :b` would compare two numbers as text.
async fn typed(
    client: &Client,
    declared: &Declaration,
    (sql, parameters): (String, Vec<&str>),
) -> Result<Typed, Unsound> {
    let slots: Vec<_> =
        parameters.iter().map(|parameter| declared.slot(parameter)).collect::<Result<_, _>>()?;
    let of_schema = |slot: &usize| match declared.arguments[*slot].takes {
        Takes::Integers => Type::INT8,
        Takes::Numbers => Type::NUMERIC,
        Takes::Booleans => Type::BOOL,
        Takes::Containers => Type::JSONB,
        Takes::Others => Type::TEXT,
    };
    let (hints, mut types): (Vec<_>, _) =
        (slots.iter().map(of_schema).collect(), vec![Type::UNKNOWN; slots.len()]);
    let mut statement = loop {
        let error = match client.prepare_typed(&sql, &types).await {
            Ok(statement) => break statement,
            Err(error) => Error::from(error),
        };
        let open = (0..types.len()).filter(|index| types[*index] == Type::UNKNOWN);
        let Some(index) =
            to_type(&error, &sql).into_iter().flatten().find(|index| open.clone().any(|one| one == *index))
        else {
            return Err(error.into());
        };
        types[index] = hints[index].clone();
    };
    let unaided = statement.params().to_vec();
    for (index, (hint, found)) in hints.iter().zip(&unaided).enumerate() {
        let is_wider = *hint == Type::INT8 && values::is_integer(found);
        if found != hint && (is_wider || *found == Type::TEXT && *hint != Type::JSONB) {
            let before = std::mem::replace(&mut types[index], hint.clone());
            match client.prepare_typed(&sql, &types).await {
                Ok(better) => statement = better,
                Err(_) => types[index] = before,
            }
        }
    }
    Ok(Typed { sql, slots, types, statement })
}

/// The parameters that the error may be about, the likeliest first, if it is for want of a type.
fn to_type(error: &Error, sql: &str) -> Option<Vec<usize>> {
    use driver::error::ErrorPosition::Original;
    let Error::Refused(error) = error else { return None };
    let numbers = |text: &str| -> Vec<(usize, usize)> {
        let number = |(at, _)| {
            let digits = text[at + 1..].split(|letter: char| !letter.is_ascii_digit()).next()?;
            Some((text[..at].chars().count(), digits.parse::<usize>().ok()?.checked_sub(1)?))
        };
        text.match_indices('$').filter_map(number).collect()
    };
    let mut found = match *error.code() {
        SqlState::INDETERMINATE_DATATYPE | SqlState::AMBIGUOUS_PARAMETER => numbers(error.message()),
        SqlState::AMBIGUOUS_FUNCTION | SqlState::DATATYPE_MISMATCH => numbers(sql),
        _ => return None,
    };
    if let Some(Original(position)) = error.position() {
        found.sort_by_key(|(at, _)| at.abs_diff(*position as usize));
    }
    Some(found.into_iter().map(|(_, index)| index).collect())
}

/// Planning it also checks the user's rights.
async fn plan(client: &Client, sql: &str, statement: &Statement) -> Result<Json, Unsound> {
    // A domain may refuse NULL.
    let types: Vec<_> = statement.params().iter().map(values::base).cloned().collect();
    let explain = client.prepare_typed(&format!("EXPLAIN (VERBOSE, FORMAT JSON) {sql}"), &types).await?;
    let nulls = vec![&Literal(None) as _; types.len()];
    let row = client.query_one(&explain, &nulls).await?;
    let plans: Json =
        serde_json::from_slice(row.try_get::<_, Raw>(0)?.0).map_err(|error| error.to_string())?;
    Ok(plans[0]["Plan"].clone())
}

fn has_node(plan: &Json, kind: &str) -> bool {
    plan["Node Type"] == kind
        || plan["Plans"].as_array().into_iter().flatten().any(|inner| has_node(inner, kind))
}

async fn describe(client: &Client, text: &Text<'_>, statement: &Statement) -> Result<Vec<Column>, Unsound> {
    // These give NULL for a NOT NULL column. One that is worked out, or comes from a view, has no such promise.
    let adds_nulls =
        ["LEFT", "RIGHT", "FULL", "ROLLUP", "CUBE", "GROUPING"].iter().any(|word| text.has(word));
    let mut columns = Vec::new();
    for column in statement.columns() {
        let origin = client.query_opt(NOT_NULL, &[&column.table_oid(), &column.column_id()]).await?;
        let not_null = origin.map_or(Ok(false), |origin| origin.try_get(0))?;
        let (name, holds) = (column.name().into(), values::holds(column.type_()));
        columns.push(Column { name, holds, nullable: adds_nulls || !not_null });
    }
    Ok(columns)
}

impl From<String> for Unsound {
    fn from(fault: String) -> Unsound {
        Unsound::Statement(fault)
    }
}

impl From<Error> for Unsound {
    fn from(error: Error) -> Unsound {
        if error.is_passing() {
            Unsound::Database(error)
        } else {
            format!("the statement does not prepare: {error}").into()
        }
    }
}

impl From<driver::Error> for Unsound {
    fn from(error: driver::Error) -> Unsound {
        Error::from(error).into()
    }
}
