use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use aontu_views::Word;
use aontu_views::sql::{self, Dialect, Kind};
use fastrand::Rng;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use crate::{pick, rounds};

fn table(random: &mut Rng) -> &'static str {
    pick(random, &["t", "T", "u", "\"u\"", "[v]", "`v`", "main.t", "'u'"])
}

fn expression(random: &mut Rng, depth: u32) -> String {
    match random.u8(..if depth == 0 { 4 } else { 10 }) {
        0..4 => pick(
            random,
            &["a", "1", "'update'", "'it''s; --'", "'\\'", "lower(a)", "SUBSTR(a, 1)", "trim(a)", "x'00'"],
        )
        .to_owned(),
        4 => format!("({})", select(random, depth - 1)),
        5 => format!("1 in ({})", select(random, depth - 1)),
        6 => format!("1 in {}", table(random)),
        7 => format!("case when exists ({}) then abs(1) end", select(random, depth - 1)),
        8 => format!(
            "coalesce({}, /* from v */ {})",
            expression(random, depth - 1),
            expression(random, depth - 1)
        ),
        _ => format!("{} || -- v\n {}", expression(random, depth - 1), expression(random, depth - 1)),
    }
}

fn select(random: &mut Rng, depth: u32) -> String {
    let column = format!("select {} as a", expression(random, depth));
    match random.u8(..if depth == 0 { 2 } else { 8 }) {
        0 | 1 => format!("{column} from {}", table(random)),
        2 => format!("{column} from {} x join {} y using (a)", table(random), table(random)),
        3 => format!("{column} from ({}) z", select(random, depth - 1)),
        4 => format!("{column} from {} union {}", table(random), select(random, 0)),
        5 => format!("{column} from {} order by {}", table(random), expression(random, depth - 1)),
        _ => format!(
            "with {} as ({}) {}",
            pick(random, &["t", "U", "w"]),
            select(random, depth - 1),
            select(random, depth - 1)
        ),
    }
}

fn statement(random: &mut Rng) -> String {
    let (table, value, query) = (table(random), expression(random, 1), select(random, 2));
    let mut text = match random.u8(..9) {
        0 => format!("insert into {table} {query}"),
        1 => format!("replace into {table} values (1) returning {value}"),
        2 => format!("update {table} set a = {value}"),
        3 => format!("with t as ({query}) delete from {table} where {value}"),
        4 => format!("delete from {table};"),
        _ => query,
    };
    if random.u8(..4) == 0 {
        text.insert_str(
            random.usize(..=text.len()),
            pick(random, &["'", "\"", "/*", "*/", "--", "\n", "[", "]", "\\", "$", "#", "@", "e", "n"]),
        );
    }
    text
}

#[test]
fn all_that_sqlite_asks_leave_for_was_listed() {
    let mut database = rusqlite::Connection::open_in_memory().unwrap();
    database.execute_batch("create table t (a); create table u (a); create table v (a)").unwrap();
    let asked = Arc::new(Mutex::new(BTreeSet::new()));
    let log = asked.clone();
    let authoriser = move |context: AuthContext<'_>| {
        let (action, name) = match context.action {
            // With no column and no database, it may be a name that WITH gives.
            AuthAction::Read { column_name: "", .. } if context.database_name.is_none() => {
                return Authorization::Allow;
            }
            AuthAction::Read { table_name, .. } => ("read", table_name),
            AuthAction::Insert { table_name }
            | AuthAction::Delete { table_name }
            | AuthAction::Update { table_name, .. } => ("write", table_name),
            AuthAction::Function { function_name } => ("call", function_name),
            _ => return Authorization::Allow,
        };
        log.lock().unwrap().insert((action, name.to_lowercase()));
        Authorization::Allow
    };
    database.authorizer(Some(authoriser)).unwrap();
    let (mut compared, mut exact) = (0, 0);
    for seed in rounds(3000) {
        let text = statement(&mut Rng::with_seed(seed));
        asked.lock().unwrap().clear();
        let (Ok(real), Ok(ours)) = (database.prepare(&text), sql::read(&text, Some(Dialect::Sqlite))) else {
            continue;
        };
        let mut listed = BTreeSet::new();
        for (action, names) in [("read", &ours.reads), ("write", &ours.writes), ("call", &ours.functions)] {
            listed.extend(
                names
                    .iter()
                    .map(|name| (action, name.known().unwrap().trim_start_matches("main.").to_owned())),
            );
        }
        let asked = asked.lock().unwrap();
        assert!(asked.is_subset(&listed), "{text}\n{asked:?}\n{listed:?}");
        assert_eq!(ours.kind == Kind::Select, real.readonly(), "{text}");
        (compared, exact) = (compared + 1, exact + u64::from(*asked == listed));
    }
    // SQLite does not ask about what it optimises away.
    assert!(compared * 2 > rounds(3000).end && exact * 3 > compared, "{compared} {exact}");
}

fn listed(text: &str, dialect: Option<Dialect>) -> String {
    let names =
        |names: &[Word]| Vec::from_iter(names.iter().map(|name| name.known().unwrap_or("*"))).join(" ");
    sql::read(text, dialect).map_or("unknown".to_owned(), |read| {
        [read.kind.name().to_owned(), names(&read.reads), names(&read.writes), names(&read.functions)]
            .join("|")
    })
}

#[test]
fn a_statement_is_listed_as_the_contract_says() {
    let (postgres, mysql) = (Some(Dialect::Postgres), Some(Dialect::MySql));
    for (text, dialect, expected) in [
        ("SELECT COUNT(*) FROM S.Orders WHERE a = 'update';", None, "select|s.orders||count"),
        (
            "with a as (select 1 from t) select * from a, (with b as (select 1) select * from b) c, b",
            None,
            "select|t b||",
        ),
        ("insert into a select * from b", None, "insert|b|a|"),
        ("update a set x = 1", None, "update||a|"),
        ("delete from a where x in (select x from b)", None, "delete|a b|a|"),
        ("drop table a", None, "other||a|"),
        ("explain select 1 from a", None, "explain|a||"),
        ("with t as (select * from t) select * from t", postgres, "select|t||"),
        ("with t as (select * from t) select * from t", None, "unknown"),
        ("with \"T\" as (select 1) select * from t", postgres, "select|t||"),
        ("with d as (delete from a returning *) select * from d", postgres, "delete|a|a|"),
        ("with a as (select 1) insert into a values (1)", postgres, "insert||a|"),
        ("select * from a for update", postgres, "other|a||"),
        ("select * from (select * from a for share) b", postgres, "other|a||"),
        ("select * into b from a", postgres, "other|a|b|"),
        ("explain analyze delete from a", postgres, "delete||a|"),
        ("explain (analyze) update a set x = 1", postgres, "update||a|"),
        ("select * from pg_catalog.pg_ls_dir('.') x, lateral s.f(x)", postgres, "select|||pg_ls_dir s.f"),
        ("select extract(year from x) from a order by g(x) limit h()", postgres, "select|a||extract g h"),
        ("grant all on a to b", postgres, "other|*|*|*"),
        ("select 1 from a union table b", postgres, "unknown"),
        ("select * from \"s.a\"", postgres, "unknown"),
        ("update a join b on a.x = b.x set b.y = 1", mysql, "update|a b|a b|"),
        ("select @a := 1", mysql, "other|||"),
        ("select 1 /*! from a */", mysql, "unknown"),
        ("select 1 /*M! from a */", mysql, "unknown"),
        ("select 1; select 2", postgres, "unknown"),
        ("select 'a\\' from t -- '", None, "unknown"),
        ("select 1 /* /* */ from a -- */", None, "unknown"),
        ("", None, "unknown"),
    ] {
        assert_eq!(listed(text, dialect), expected, "{text}");
    }
    for text in [
        "select * from a into outfile 'f'",
        "select * into outfile 'f' from a",
        "select * from a lock in share mode",
    ] {
        assert!(!listed(text, mysql).starts_with("select"), "{text}");
    }
    assert!(["unknown", "select|a||"].contains(&listed("select * from only a", postgres).as_str()));
}

#[test]
fn nesting_and_length_are_limited() {
    let openers = [
        "(",
        "(select ",
        "not ",
        "case ",
        "cast(",
        "f(",
        "position(",
        "array[",
        "interval ",
        "* from (",
        "-",
        "a.b[",
        "ceil(",
        "convert(",
    ];
    for (opener, count) in openers.into_iter().flat_map(|opener| [20, 45, 5000].map(|count| (opener, count)))
    {
        for dialect in Dialect::ALL {
            assert_eq!(
                listed(&format!("select {} 1 +", opener.replace('-', "- ").repeat(count)), Some(dialect)),
                "unknown"
            );
            assert_eq!(
                listed(&format!("select * from {} +", opener.repeat(count)), Some(dialect)),
                "unknown"
            );
        }
    }
    assert_eq!(listed(&format!("select 1{}", "+1".repeat(9000)), None), "select|||");
    assert_eq!(listed(&format!("select 1{}", " union select 1".repeat(6000)), None), "select|||");
    assert_eq!(listed(&format!("select 1{}", "+1".repeat(11_000)), None), "unknown");
}
