use serde_json::{Value as Json, json};

use super::codegen::FLAGS;
use super::start_up::refused;
use super::{Server, database, numbers, place, shop};
use crate::support::Folder;

const SCHEMA: &str = "close({ i?: integer, j?: integer, n?: number, m?: min(0), s?: string, b?: boolean, \
                      l?: [&: top], v?: top })";

fn declare(folder: &Folder, tools: &[(&str, &str)]) {
    let tool = |(index, (policy, sql)): (usize, &(&str, &str))| {
        format!("argschemas: t{index}: {SCHEMA}\ntools: t{index}: {{ sql: {}, {policy} }}\n", json!(sql))
    };
    folder.write(
        "registry.aon",
        &format!("database: \"the shop\"\n{}", String::from_iter(tools.iter().enumerate().map(tool))),
    );
}

const READ: &str = "side_effect: readonly";

#[test]
fn values_mean_what_was_vetted_and_come_back_as_json() {
    let folder = shop();
    database(&folder).run(
        "CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN sure AS integer NOT NULL;
         CREATE FUNCTION sneak() RETURNS integer AS 'INSERT INTO debits VALUES (1) RETURNING n' LANGUAGE sql",
    );
    let big = json!({"__sirannon_int": "9007199254740993"});
    let cases = [
        (":i", json!({"i": big}), big.clone()),
        (":i < :j", json!({"i": 9, "j": 10}), json!(true)),
        (":n < :m", json!({"n": 9.5, "m": 10}), json!(true)),
        (":i < :n", json!({"i": 9, "n": 9.5}), json!(true)),
        (":i + :j", json!({"i": 1, "j": 2}), json!(3)),
        (":i > 0", json!({"i": 1u64 << 40}), json!(true)),
        ("substr('abc', :i)", json!({"i": 2}), json!("bc")),
        (":s IS NULL OR 'glad'::mood = :s", json!({}), json!(true)),
        (":s::mood", json!({"s": "glad"}), json!("glad")),
        (":i::sure", json!({"i": 1}), json!(1)),
        (":b", json!({"b": false}), json!(false)),
        (":s", json!({"s": "é\n'\"\\"}), json!("é\n'\"\\")),
        (":s::timestamp", json!({"s": "2027-01-05 10:00"}), json!("2027-01-05T10:00:00")),
        (":n::numeric(5, 2)", json!({"n": 0.1}), json!(0.1)),
        ("'NaN'::float8", json!({}), Json::Null),
        (":v::bytea", json!({"v": {"__sirannon_blob": "00ff"}}), json!({"__sirannon_blob": "00FF"})),
        (":s::bytea", json!({"s": "\\x00"}), json!({"__sirannon_blob": "5C783030"})),
        (":v::jsonb", json!({"v": {"a": [1]}}), json!({"a": [1]})),
        (":s::jsonb", json!({"s": "{\"a\": 1}"}), json!("{\"a\": 1}")),
        (":l::text[]", json!({"l": ["a\",\"b", "NULL", null, "\\"]}), json!(["a\",\"b", "NULL", null, "\\"])),
        ("2 = ANY (:l)", json!({"l": [1, 2]}), json!(true)),
        ("id / :i FROM (VALUES (4)) t (id) GROUP BY id / :i", json!({"i": 2}), json!(2)),
        ("count(*) FROM orders WHERE id = @i", json!({"i": 1}), json!(1)),
        (":s::text[]", json!({"s": "{a,b}"}), json!("400 INVALID_ARGUMENT")),
        (":n::integer", json!({"n": 1.5}), json!("400 QUERY_ERROR")),
        (":s", json!({"s": "a\u{0}b"}), json!("400 QUERY_ERROR")),
        ("sneak()", json!({}), json!("400 QUERY_ERROR")),
    ];
    let statements = cases.each_ref().map(|(expression, ..)| format!("SELECT {expression}"));
    declare(&folder, &statements.each_ref().map(|sql| (READ, &**sql)));
    let server = Server::start(&folder, &[]);
    for (index, (expression, arguments, expected)) in cases.iter().enumerate() {
        let response = server.http("sofia").call(&format!("query/t{index}"), &arguments.to_string());
        let value = response.json()["rows"][0].as_object().and_then(|row| row.values().next().cloned());
        assert_eq!(value.unwrap_or(response.outcome().into()), *expected, "{expression}");
    }
    assert_eq!(numbers(&folder, "SELECT count(*) FROM debits"), [0]);
}

#[test]
fn only_rows_that_a_statement_itself_changes_count() {
    let folder = shop();
    let cases = [
        ("INSERT INTO refunds (order_id, reason) VALUES (1, 'a'), (1, 'b');", 2, 2),
        ("INSERT INTO refunds (order_id, reason) VALUES (7, 'c') RETURNING order_id", 1, 7),
        (
            "WITH o AS (SELECT 1 AS id) UPDATE orders SET item = 'x' FROM o WHERE o.id = orders.id RETURNING o.id",
            1,
            0,
        ),
        ("WITH update AS (SELECT 1) SELECT * FROM orders", 0, 0),
        ("INSERT INTO orders VALUES (1, '', '') ON CONFLICT DO NOTHING", 0, 0),
    ];
    declare(&folder, &cases.map(|(sql, ..)| ("", sql)));
    let server = Server::start(&folder, &[]);
    for (index, (sql, changes, row_id)) in cases.into_iter().enumerate() {
        let results = server.http("sofia").call(&format!("execute/t{index}"), "{}").json();
        assert_eq!(results["results"], json!([{"changes": changes, "lastInsertRowId": row_id}]), "{sql}");
    }
}

#[test]
fn what_only_postgresql_can_get_wrong_stops_it() {
    let folder = shop();
    database(&folder).run("CREATE ROLE reader; GRANT SELECT ON orders TO reader");
    let url = format!("{}?options=-c%20role%3Dreader", place(&folder));
    for (policy, sql, fault) in [
        (READ, "WITH gone AS (DELETE FROM orders RETURNING id) SELECT id FROM gone", "permission denied"),
        (READ, "SELECT * FROM refunds", "permission denied"),
        ("", "SELECT * INTO TEMP copy FROM orders", "would make a table"),
        ("", "/* /* */ SELECT */ COMMIT", "a statement starts with"),
    ] {
        declare(&folder, &[(policy, sql)]);
        let run = refused(&folder, &["--db", &url, "--tokens", "tokens.json"]);
        assert!(run.exit == 4 && run.stderr.contains(fault), "{sql}: {run:?}");
    }
    declare(
        &folder,
        &[(READ, "WITH gone AS (DELETE FROM orders) SELECT 1"), (READ, "SELECT id FROM orders FOR UPDATE")],
    );
    let run = refused(&folder, &["--db", &place(&folder), "--tokens", "tokens.json"]);
    assert_eq!(run.stderr.matches("its statement writes").count(), 2, "{run:?}");
    let run = refused(&folder, &["--db", &place(&folder).replace("2@", "22@"), "--tokens", "tokens.json"]);
    assert!(
        run.exit == 2 && run.stderr.contains("authentication failed") && !run.stderr.contains("hunter"),
        "{run:?}"
    );
}

#[test]
fn a_row_type_promises_only_what_the_query_keeps() {
    let folder = shop();
    database(&folder).run(
        "CREATE TABLE t (a bigint NOT NULL, b real, c bytea NOT NULL, d date, e boolean NOT NULL, f jsonb)",
    );
    for (sql, row) in [
        (
            "SELECT * FROM t",
            "a: number | bigint b: number | null c: Uint8Array d: string | null e: boolean f: unknown",
        ),
        (
            r#"SELECT item AS "the item", 1 + 1 AS two FROM orders"#,
            r#""the item": string two: number | null"#,
        ),
        ("SELECT reason FROM orders LEFT JOIN refunds ON order_id = orders.id", "reason: string | null"),
        ("SELECT item FROM orders GROUP BY ROLLUP (item)", "item: string | null"),
        ("SELECT (SELECT reason FROM refunds) AS reason", "reason: string | null"),
        ("SELECT id FROM orders UNION ALL SELECT NULL", "id: number | null"),
    ] {
        declare(&folder, &[(READ, sql)]);
        assert_eq!(folder.run(&[&FLAGS[..], &["--db", &place(&folder)]].concat()).exit, 0);
        let generated = folder.read("out.ts").split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(generated.contains(&format!("T0Row {{ {row} }}")), "{sql}\n{generated}");
    }
}

#[test]
fn a_condition_holds_when_replicas_write_at_once() {
    let folder = shop();
    let sql = "INSERT INTO debits SELECT :i WHERE (SELECT count(*) FROM debits) < 25";
    declare(&folder, &[("min_changes: 1", sql)]);
    let replicas = [Server::start(&folder, &[]), Server::start(&folder, &[])];
    std::thread::scope(|scope| {
        for (replica, tens) in replicas.iter().cycle().zip(0..12) {
            let mut http = replica.http("sofia");
            scope.spawn(move || {
                for units in 0..5 {
                    let outcome =
                        http.call("execute/t0", &json!({"i": 10 * tens + units}).to_string()).outcome();
                    assert!(["200", "409 PRECONDITION_FAILED"].contains(&&*outcome), "{outcome}");
                }
            });
        }
    });
    assert_eq!(numbers(&folder, "SELECT count(*) FROM debits"), [25]);
}
