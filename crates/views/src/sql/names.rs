//! What a parsed statement reads, writes and calls.

use std::ops::ControlFlow;

use sqlparser::ast::{
    self, BinaryOperator, Expr, FromTable, Ident, InTarget, ObjectName, ObjectType, OnInsert, Query, Select,
    SetExpr, TableFactor, TableObject, TableWithJoins, Visit, Visitor,
};

use super::{Dialect, Kind, Statement};
use crate::{Unknown, Word, unknown_if};

const ODD_TABLE: Unknown = Unknown("the statement names a table in a way that is not read");

struct Names {
    dialect: Dialect,
    /// The kinds of change, or lock, that are in it.
    changes: Vec<Kind>,
    reads: Vec<String>,
    writes: Vec<String>,
    functions: Vec<String>,
    /// It may touch what it does not name, or name it where we do not look.
    is_open: bool,
    /// One for each query that the walk is in.
    scopes: Vec<Scope>,
    /// The names, by address, that stand for a table that is changed and not for one that is read.
    targets: Vec<*const ObjectName>,
}

struct Scope {
    /// What its `WITH` gives, and the query of each.
    given: Vec<(String, *const Query)>,
    /// How many of those can be seen from here.
    visible: usize,
}

pub fn of(statement: &ast::Statement, dialect: Dialect) -> Result<Statement, Unknown> {
    let mut names = Names {
        dialect,
        changes: Vec::new(),
        reads: Vec::new(),
        writes: Vec::new(),
        functions: Vec::new(),
        is_open: false,
        scopes: Vec::new(),
        targets: Vec::new(),
    };
    if let ControlFlow::Break(why) = statement.visit(&mut names) {
        return Err(why);
    }
    names.changes.dedup();
    let kind = match (statement, &names.changes[..]) {
        (ast::Statement::Explain { .. } | ast::Statement::ExplainTable { .. }, []) => Kind::Explain,
        // `EXPLAIN ANALYZE` runs its statement, and SQLite obeys some pragmas while it only prepares them.
        (ast::Statement::Explain { analyze: false, options, .. }, changes)
            if !changes.contains(&Kind::Other)
                && !options
                    .iter()
                    .flatten()
                    .any(|option| option.name.value.to_lowercase().starts_with("analy")) =>
        {
            Kind::Explain
        }
        (_, []) => Kind::Select,
        (_, [only]) => *only,
        _ => Kind::Other,
    };
    let list = |mut list: Vec<String>| {
        let mut seen = foldhash::HashSet::default();
        list.retain(|name| seen.insert(name.clone()));
        list.into_iter().map(Word::Known).chain(names.is_open.then_some(Word::Several)).collect()
    };
    Ok(Statement {
        kind,
        reads: list(names.reads),
        writes: list(names.writes),
        functions: list(names.functions),
    })
}

fn joined<'i>(parts: impl IntoIterator<Item = Option<&'i Ident>>) -> Result<String, Unknown> {
    let mut names = Vec::new();
    for part in parts {
        let name = part.ok_or(ODD_TABLE)?.value.to_lowercase();
        // A dot would pass for a qualifier, a backslash may be an escape, and the others start a variable.
        let is_odd = name.contains(['.', '\\', ']']) || name.starts_with(['@', '$', '#']);
        unknown_if(is_odd, "a name in the statement can be read in more than one way")?;
        names.push(name);
    }
    Ok(names.join("."))
}

fn name_of(name: &ObjectName) -> Result<String, Unknown> {
    joined(name.0.iter().map(|part| part.as_ident()))
}

fn flow(result: Result<(), Unknown>) -> ControlFlow<Unknown> {
    result.err().map_or(ControlFlow::Continue(()), ControlFlow::Break)
}

impl Names {
    /// The name as the dialect compares those that `WITH` gives.
    fn identity(&self, name: &Ident) -> String {
        match self.dialect {
            Dialect::MySql => name.value.clone(),
            Dialect::Postgres if name.quote_style.is_some() => name.value.clone(),
            Dialect::Postgres | Dialect::Sqlite => name.value.to_ascii_lowercase(),
        }
    }

    fn is_given(&self, name: &ObjectName) -> bool {
        let [only] = &name.0[..] else { return false };
        let name = only.as_ident().map(|name| self.identity(name));
        let mut visible = self.scopes.iter().flat_map(|scope| scope.given.iter().take(scope.visible));
        visible.any(|(given, _)| Some(given) == name.as_ref())
    }

    fn call(&mut self, name: &ObjectName) -> Result<(), Unknown> {
        let name = name_of(name)?;
        // That is where PostgreSQL finds a built-in with no qualifier too.
        self.functions.push(name.strip_prefix("pg_catalog.").unwrap_or(&name).to_owned());
        Ok(())
    }

    fn call_as_table(&mut self, name: &ObjectName) -> Result<(), Unknown> {
        // In SQLite this is also how a virtual table is searched.
        if self.dialect != Dialect::Sqlite {
            self.targets.push(name);
        }
        self.call(name)
    }

    fn write(&mut self, name: &ObjectName, is_read_too: bool) -> Result<(), Unknown> {
        let text = name_of(name)?;
        unknown_if(text == "only", ODD_TABLE.0)?;
        if is_read_too {
            self.reads.push(text.clone());
        }
        self.writes.push(text);
        self.targets.push(name);
        Ok(())
    }

    /// MySQL may change any table of a join.
    fn write_all(&mut self, tables: &TableWithJoins, is_read_too: bool) -> Result<(), Unknown> {
        for table in std::iter::once(&tables.relation).chain(tables.joins.iter().map(|join| &join.relation)) {
            match table {
                TableFactor::Table { name, args: None, .. } => {
                    self.write(name, is_read_too || !tables.joins.is_empty())?
                }
                TableFactor::Derived { .. } if !tables.joins.is_empty() => {}
                _ => return Err(ODD_TABLE),
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &ast::Statement) -> Result<(), Unknown> {
        use ast::Statement as S;
        let kind = match statement {
            S::Query(_) | S::Explain { .. } | S::ExplainTable { .. } => return Ok(()),
            S::Insert(insert) => {
                let TableObject::TableName(name) = &insert.table else { return Err(ODD_TABLE) };
                let updates = match &insert.on {
                    Some(OnInsert::OnConflict(on)) => on.action != ast::OnConflictAction::DoNothing,
                    on => on.is_some(),
                };
                self.write(name, updates || insert.returning.is_some())?;
                Kind::Insert
            }
            S::Update(update) => {
                let computes = update.assignments.iter().any(|set| !matches!(set.value, Expr::Value(_)));
                let looks =
                    update.selection.is_some() || update.returning.is_some() || !update.order_by.is_empty();
                self.write_all(&update.table, computes || looks)?;
                Kind::Update
            }
            S::Delete(delete) => {
                let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
                let looks =
                    delete.selection.is_some() || delete.returning.is_some() || !delete.order_by.is_empty();
                // In MySQL, what follows FROM may be an alias of a table that follows USING.
                let using = delete.using.iter().flatten().filter(|_| self.dialect == Dialect::MySql);
                for tables in Vec::from_iter(from.iter().chain(using)) {
                    self.write_all(tables, looks)?;
                }
                Kind::Delete
            }
            other => {
                self.other(other)?;
                Kind::Other
            }
        };
        self.changes.push(kind);
        Ok(())
    }

    fn other(&mut self, statement: &ast::Statement) -> Result<(), Unknown> {
        use ast::Statement as S;
        match statement {
            S::StartTransaction { statements, .. } if statements.is_empty() => {}
            S::Commit { .. } | S::Rollback { .. } | S::Savepoint { .. } | S::ReleaseSavepoint { .. } => {}
            S::Drop { object_type: ObjectType::Table | ObjectType::View, names, cascade, .. } => {
                self.is_open |= cascade;
                names.iter().try_for_each(|name| self.write(name, false))?;
            }
            S::Truncate(truncate) => {
                self.is_open |= truncate.cascade.is_some();
                truncate.table_names.iter().try_for_each(|table| self.write(&table.name, false))?;
            }
            S::CreateTable(create) => {
                self.is_open |=
                    create.like.is_some() || create.inherits.is_some() || create.partition_of.is_some();
                self.write(&create.name, false)?;
            }
            S::Merge(merge) => match &merge.table {
                TableFactor::Table { name, args: None, .. } => self.write(name, true)?,
                _ => return Err(ODD_TABLE),
            },
            S::AlterTable(alter) => {
                self.is_open = true;
                self.write(&alter.name, false)?;
            }
            _ => self.is_open = true,
        }
        Ok(())
    }

    fn select_into(&mut self, target: &Expr) -> Result<(), Unknown> {
        match target {
            Expr::Identifier(name) if self.dialect == Dialect::Postgres => {
                self.writes.push(joined([Some(name)])?)
            }
            Expr::CompoundIdentifier(parts) => self.writes.push(joined(parts.iter().map(Some))?),
            _ => self.is_open = true,
        }
        Ok(())
    }

    fn expression(&mut self, expression: &Expr) -> Result<(), Unknown> {
        // The parser has a node of its own for each function that has keywords among its arguments.
        let name = match expression {
            Expr::Function(function) => return self.call(&function.name),
            Expr::In { target: InTarget::Table { name, args: Some(_) }, .. } => {
                return self.call_as_table(name);
            }
            Expr::BinaryOp { op: BinaryOperator::Assignment, .. } => {
                self.changes.push(Kind::Other);
                return Ok(());
            }
            Expr::Ceil { .. } => "ceil",
            Expr::Convert { .. } => "convert",
            Expr::Extract { .. } => "extract",
            Expr::Floor { .. } => "floor",
            Expr::Overlay { .. } => "overlay",
            Expr::Position { .. } => "position",
            Expr::Substring { shorthand: true, .. } => "substr",
            Expr::Substring { .. } => "substring",
            Expr::Trim { .. } => "trim",
            _ => return Ok(()),
        };
        self.functions.push(name.to_owned());
        Ok(())
    }
}

impl Visitor for Names {
    type Break = Unknown;

    fn pre_visit_statement(&mut self, statement: &ast::Statement) -> ControlFlow<Unknown> {
        flow(self.statement(statement))
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Unknown> {
        if !query.locks.is_empty() {
            self.changes.push(Kind::Other);
        }
        let tables = query.with.iter().flat_map(|with| &with.cte_tables);
        let given: Vec<_> =
            tables.map(|table| (self.identity(&table.alias.name), &raw const *table.query)).collect();
        let is_recursive = query.with.as_ref().is_some_and(|with| with.recursive);
        let visible = match self.dialect {
            Dialect::Sqlite => given.len(),
            Dialect::Postgres if is_recursive => given.len(),
            // There a recursive query sees itself, but none that comes later.
            Dialect::MySql if is_recursive => 1,
            Dialect::Postgres | Dialect::MySql => 0,
        };
        self.scopes.push(Scope { given, visible });
        flow(unknown_if(matches!(*query.body, SetExpr::Table(_)), ODD_TABLE.0))
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<Unknown> {
        self.scopes.pop();
        if let Some(outer) = self.scopes.last_mut()
            && outer.given.iter().any(|(_, given)| std::ptr::eq(*given, query))
        {
            outer.visible += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Unknown> {
        let Some(into) = &select.into else { return ControlFlow::Continue(()) };
        self.changes.push(Kind::Other);
        flow(into.targets.iter().try_for_each(|target| self.select_into(target)))
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Unknown> {
        let function = match table {
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } => {
                // `ONLY (t)` is a table, and the parser takes it for a call.
                let is_only = name_of(name).is_ok_and(|name| name == "only");
                return flow(unknown_if(is_only, ODD_TABLE.0).and_then(|()| self.call_as_table(name)));
            }
            TableFactor::Table { .. } | TableFactor::Derived { .. } | TableFactor::NestedJoin { .. } => {
                return ControlFlow::Continue(());
            }
            TableFactor::UNNEST { .. } => "unnest",
            TableFactor::JsonTable { .. } => "json_table",
            _ => return ControlFlow::Break(ODD_TABLE),
        };
        self.functions.push(function.to_owned());
        ControlFlow::Continue(())
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<Unknown> {
        if self.targets.contains(&std::ptr::from_ref(name)) || self.is_given(name) {
            return ControlFlow::Continue(());
        }
        flow(name_of(name).and_then(|name| {
            unknown_if(name == "only", ODD_TABLE.0)?;
            self.reads.push(name);
            Ok(())
        }))
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<Unknown> {
        flow(self.expression(expression))
    }
}
