//! What holds on SQLite alone.

use serde_json::json;

use super::codegen::FLAGS;
use super::{Server, database, numbers, shop};

#[test]
fn values_keep_their_types() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut sofia = server.http("sofia");
    for (sent, returned, kind) in [
        ("42", "42", "integer"),
        ("4.2e1", "42", "integer"),
        ("-9007199254740991", "-9007199254740991", "integer"),
        ("9007199254740993", r#"{"__sirannon_int":"9007199254740993"}"#, "integer"),
        (
            r#"{"__sirannon_int":"-9223372036854775808"}"#,
            r#"{"__sirannon_int":"-9223372036854775808"}"#,
            "integer",
        ),
        (r#"{"__sirannon_int":"007"}"#, "7", "integer"),
        ("0.1", "0.1", "real"),
        ("1e21", "1e+21", "real"),
        ("true", "1", "integer"),
        ("null", "null", "null"),
        (r#""a\u0000b""#, r#""a\u0000b""#, "text"),
        (r#""\u00e9\n\"""#, r#""é\n\"""#, "text"),
        (r#"{"__sirannon_blob":"00fF"}"#, r#"{"__sirannon_blob":"00FF"}"#, "blob"),
        (r#"{"__sirannon_blob":""}"#, r#"{"__sirannon_blob":""}"#, "blob"),
        (r#"[1, {"a": {"__sirannon_int":"9007199254740993"}}]"#, r#""[1,{\"a\":9007199254740993}]""#, "text"),
        (r#"{"__sirannon_int":"1","b":2}"#, r#""{\"__sirannon_int\":\"1\",\"b\":2}""#, "text"),
    ] {
        let response = sofia.call("query/echo", &format!(r#"{{"value":{sent}}}"#));
        assert_eq!(
            response.body,
            format!(r#"{{"rows":[{{"value":{returned},"type":"{kind}"}}]}}"#),
            "{sent}"
        );
    }
    assert_eq!(sofia.call("query/echo", "{}").json()["rows"][0]["type"], "null");
    assert_eq!(sofia.call("query/a%2Fb%20c", "{}").body, r#"{"rows":[{"huge":null,"one":1,"big":1e+21}]}"#);
    assert_eq!(
        sofia.call("query/filter", r#"{"filter":{"limit":5}}"#).body,
        r#"{"rows":[{"most":5,"way":"asc"}]}"#
    );
    let written = sofia.call("execute/transfer", r#"{"n":9007199254740993}"#).json();
    assert_eq!(written["results"][1]["lastInsertRowId"], "9007199254740993");
}

#[test]
fn a_result_holds_no_figure_of_an_earlier_write() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let results =
        |token, route, arguments| server.http(token).call(route, arguments).json()["results"].clone();
    let result = |changes: i32, row_id: i32| json!({"changes": changes, "lastInsertRowId": row_id});
    assert_eq!(results("sofia", "execute/put", r#"{"key":"k"}"#), json!([result(1, 1), result(0, 0)]));
    assert_eq!(results("lukas", "execute/transfer", r#"{"n":77}"#), json!([result(1, 77), result(1, 77)]));
    assert_eq!(results("sofia", "execute/put", r#"{"key":"k"}"#), json!([result(1, 0), result(0, 0)]));
}

#[test]
fn last_insert_rowid_never_names_the_row_of_an_earlier_call() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    assert_eq!(server.http("lukas").call("execute/follow", r#"{"n":3}"#).status, 200);
    assert_eq!(server.http("sofia").call("execute/follow", r#"{"n":0}"#).status, 200);
    assert_eq!(numbers(&folder, "SELECT order_id FROM notes"), [3]);
}

#[test]
fn a_row_type_promises_only_what_the_query_keeps() {
    let folder = shop();
    database(&folder).run("CREATE TABLE t (a BIGINT NOT NULL, b REAL, c BLOB NOT NULL, d DATE)");
    for (sql, row) in [
        (
            "SELECT id, item AS `the item`, 1 + 1 AS two FROM orders",
            r#"id: number "the item": string two: unknown"#,
        ),
        ("SELECT * FROM t", "a: number | bigint b: number | null c: Uint8Array d: unknown"),
        ("SELECT reason FROM orders LEFT JOIN refunds ON order_id = orders.id", "reason: string | null"),
        ("SELECT item, max(id) AS last FROM orders", "item: string | null last: unknown"),
        ("SELECT (SELECT reason FROM refunds) AS reason", "reason: string | null"),
        ("SELECT id FROM orders UNION ALL SELECT item FROM orders", "id: unknown"),
    ] {
        let policy = format!("tools: r: {{side_effect: readonly, sql: {}}}", json!(sql));
        folder.write("registry.aon", &format!("argschemas: r: close({{}})\n{policy}"));
        assert_eq!(folder.run(&[&FLAGS[..], &["--db", "shop.db"]].concat()).exit, 0);
        let generated = folder.read("out.ts").split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(generated.contains(&format!("export interface MainRRow {{ {row} }}")), "{sql}\n{generated}");
    }
}
