use std::io::Write;

use serde_json::json;

use super::{Server, numbers, shop};

/// A token, a route, arguments and the outcome. Both transports must give it.
pub const REFUSALS: &[[&str; 4]] = &[
    ["sofia", "query/nothing", "{}", "404 UNKNOWN_QUERY"],
    ["sofia", "execute/orders", "{}", "404 UNKNOWN_QUERY"],
    ["sofia", "query/refund", r#"{"orderId":1,"reason":"x"}"#, "404 UNKNOWN_QUERY"],
    ["sofia", "execute/elsewhere", "{}", "404 UNKNOWN_QUERY"],
    ["sofia", "query/orders", "null", "400 INVALID_REQUEST"],
    ["sofia", "query/orders", "[]", "400 INVALID_REQUEST"],
    ["sofia", "query/staff", "{}", "403 ROLE_NOT_ALLOWED"],
    ["sofia", "query/orders", r#"{"customerId":"c_lukas"}"#, "400 ARGUMENT_NOT_ALLOWED"],
    ["sofia", "query/orders", r#"{"customerId":"c_sofia"}"#, "400 ARGUMENT_NOT_ALLOWED"],
    ["sofia", "query/orders", r#"{"limit":1}"#, "400 ARGUMENT_NOT_ALLOWED"],
    ["sofia", "execute/refund", r#"{"orderId":1}"#, "400 MISSING_ARGUMENT"],
    ["admin", "query/orders", "{}", "401 IDENTITY_REQUIRED"],
    ["nobody", "query/orders", "{}", "401 IDENTITY_REQUIRED"],
    ["sofia", "execute/refund", r#"{"orderId":"banana","reason":""}"#, "400 INVALID_ARGUMENT"],
    ["sofia", "execute/refund", r#"{"orderId":[3,"c_lukas"],"reason":[]}"#, "400 INVALID_ARGUMENT"],
    ["sofia", "execute/refund", r#"{"orderId":{"__sirannon_int":"0"},"reason":"x"}"#, "400 INVALID_ARGUMENT"],
    ["admin", "execute/wipe", "{}", "403 APPROVAL_REQUIRED"],
    ["sofia", "execute/refund", r#"{"orderId":3,"reason":"x"}"#, "409 PRECONDITION_FAILED"],
    ["sofia", "execute/refund", r#"{"orderId":999,"reason":"x"}"#, "409 PRECONDITION_FAILED"],
    ["sofia", "execute/transfer", r#"{"n":-1}"#, "400 QUERY_ERROR"],
    ["sofia", "query/count", r#"{"upTo":10001}"#, "422 RESULT_TOO_LARGE"],
    ["sofia", "query/letters", r#"{"upTo":17,"each":1048576}"#, "422 RESULT_TOO_LARGE"],
    ["sofia", "query/spin", "{}", "504 QUERY_TIMEOUT"],
    ["sofia", "execute/stall", "{}", "504 QUERY_TIMEOUT"],
];

#[test]
fn each_session_reads_its_own_rows_and_writes_them() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut sofia = server.http("sofia");
    assert_eq!(
        sofia.call("query/orders", "{}").body,
        r#"{"rows":[{"id":1,"item":"lamp"},{"id":2,"item":"desk"}]}"#
    );
    assert_eq!(server.http("lukas").call("query/orders", "{}").body, r#"{"rows":[{"id":3,"item":"sofa"}]}"#);
    let reason = "'); DELETE FROM orders; -- é";
    let written = sofia.call("execute/refund", &json!({"orderId": 2, "reason": reason}).to_string());
    assert_eq!(written.body, r#"{"results":[{"changes":1,"lastInsertRowId":1}]}"#);
    assert_eq!(sofia.call("query/refunds", "{}").json(), json!({"rows": [{"reason": reason}]}));
    assert_eq!(server.http("lukas").call("query/refunds", "{}").body, r#"{"rows":[]}"#);
    assert_eq!(server.http("admin").call("query/staff", "{}").status, 200);
    assert_eq!(sofia.call("query/count", r#"{"upTo":10000}"#).json()["rows"][9999]["n"], 10000);
}

#[test]
fn a_refused_call_changes_nothing() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    for [token, route, arguments, outcome] in REFUSALS {
        assert_eq!(server.http(token).call(route, arguments).outcome(), *outcome, "{route} {arguments}");
    }
    let counts = "VALUES ((SELECT count(*) FROM orders)), ((SELECT count(*) FROM refunds)), ((SELECT count(*) FROM debits))";
    assert_eq!(numbers(&folder, counts), [3, 0, 0]);
}

#[test]
fn routes_and_envelopes() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let orders = "/db/the%20shop/query/orders";
    let mut sofia = server.http("sofia");
    for (method, path, body, outcome) in [
        ("POST", orders, "", "200"),
        (
            "POST",
            "/db/the%20shop/query/orders?x=1",
            r#"{"other":1,"readConcern":{"level":"majority"}}"#,
            "200",
        ),
        ("POST", "/db/the%20shop/query/a%2Fb%20c", "{}", "200"),
        (
            "POST",
            "/db/the%20shop/execute/note",
            r#"{"args":{"orderId":1},"writeConcern":{"level":"all","timeoutMs":5}}"#,
            "200",
        ),
        (
            "POST",
            "/db/the%20shop/execute/note",
            r#"{"writeConcern":{"level":"all","timeoutMs":0}}"#,
            "400 INVALID_REQUEST",
        ),
        ("POST", orders, r#"{"readConcern":null}"#, "400 INVALID_REQUEST"),
        ("POST", orders, r#"{"readConcern":{"level":"all"}}"#, "400 INVALID_REQUEST"),
        ("POST", orders, "[]", "400 INVALID_REQUEST"),
        ("POST", orders, " ", "400 INVALID_JSON"),
        ("POST", orders, r#"{"args":{"#, "400 INVALID_JSON"),
        ("POST", orders, r#"{"args":{},"args":{}}"#, "400 INVALID_JSON"),
        ("POST", "/db/the%20shop/query/%zz", "{}", "400 INVALID_REQUEST"),
        ("POST", "/db/the%20shop/query/%ff", "{}", "400 INVALID_REQUEST"),
        ("POST", "/db/other/query/orders", "{}", "404 UNKNOWN_QUERY"),
        ("GET", orders, "", "404 NOT_FOUND"),
        ("OPTIONS", orders, "", "404 NOT_FOUND"),
        ("POST", "/db/the%20shop/query/orders/", "{}", "404 NOT_FOUND"),
        ("POST", "/db/the%20shop/query/", "{}", "404 NOT_FOUND"),
        ("POST", "/db/the%20shop/snapshot/page", "{}", "404 NOT_FOUND"),
        ("GET", "/db/the%20shop", "", "404 NOT_FOUND"),
    ] {
        assert_eq!(sofia.request(method, path, body).outcome(), outcome, "{method} {path} {body}");
    }
    let mut anyone = server.http("");
    for route in ["query", "execute", "transaction", "batch", "load"] {
        let response = anyone.request("POST", &format!("/db/any/{route}"), r#"{"sql":"SELECT 1"}"#);
        assert_eq!(response.outcome(), "403 SQL_NOT_ACCEPTED");
    }
    assert_eq!(anyone.request("GET", "/health", "").body, r#"{"status":"ok"}"#);
    let ready =
        json!({"status": "ok", "databases": [{"id": "the shop", "readOnly": false, "closed": false}]});
    assert_eq!(anyone.request("GET", "/health/ready", "").json(), ready);
    let digest = folder.run(&["hash", "registry.aon"]).stdout;
    let capabilities = json!({"capabilities": ["query.named"], "registry": {"digest": digest.trim()}});
    assert_eq!(anyone.request("GET", "/capabilities", "").json(), capabilities);
}

#[test]
fn a_body_at_the_limit_passes_and_the_connection_outlives_a_longer_one() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut sofia = server.http("sofia");
    for (length, outcome) in [((1 << 20) + 1, "413 PAYLOAD_TOO_LARGE"), (1 << 20, "200")] {
        let body = " ".repeat(length - 2) + "{}";
        assert_eq!(sofia.request("POST", "/db/the%20shop/query/orders", &body).outcome(), outcome);
    }
    let small = Server::start(&folder, &["--max-body", "16", "--max-rows", "1"]);
    let mut sofia = small.http("sofia");
    assert_eq!(sofia.call("query/orders", "{}").outcome(), "422 RESULT_TOO_LARGE");
    let head = "POST /db/the%20shop/query/echo HTTP/1.1\r\nauthorization: Bearer sofia\r\ntransfer-encoding: chunked";
    write!(sofia.stream.get_mut(), "{head}\r\n\r\n9\r\n{{}}       \r\n9\r\n         \r\n0\r\n\r\n").unwrap();
    assert_eq!(sofia.receive().unwrap().outcome(), "413 PAYLOAD_TOO_LARGE");
}

#[test]
fn a_body_that_is_cut_off_runs_nothing() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut sofia = server.http("sofia");
    let head =
        "POST /db/the%20shop/execute/transfer HTTP/1.1\r\nauthorization: Bearer sofia\r\ncontent-length: 99";
    write!(sofia.stream.get_mut(), "{head}\r\n\r\n{}", json!({"args": {"n": 1}})).unwrap();
    sofia.stream.get_ref().shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(sofia.receive().unwrap().outcome(), "400 INVALID_REQUEST");
    assert_eq!(numbers(&folder, "SELECT count(*) FROM debits"), [0]);
}

#[test]
fn nothing_is_bound_that_differs_from_what_was_vetted() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut sofia = server.http("sofia");
    for (sent, outcome) in [
        (r#"{"__sirannon_int":"1.5"}"#, "400 INVALID_REQUEST"),
        (r#"{"__sirannon_int":"+1"}"#, "400 INVALID_REQUEST"),
        (r#"[{"__sirannon_int":"9223372036854775808"}]"#, "400 INVALID_REQUEST"),
        (r#"{"__sirannon_blob":"0"}"#, "400 INVALID_REQUEST"),
        ("9223372036854775809", "400 INVALID_ARGUMENT"),
        ("0.99999999999999999999", "400 INVALID_ARGUMENT"),
        ("1e-400", "400 INVALID_ARGUMENT"),
    ] {
        assert_eq!(sofia.call("query/echo", &format!(r#"{{"value":{sent}}}"#)).outcome(), outcome, "{sent}");
    }
    // These bytes are {"limit":99} in SQLite's binary JSON.
    let disguised = r#"{"filter":{"__sirannon_blob":"9C576C696D6974233939"}}"#;
    assert_eq!(sofia.call("query/filter", disguised).outcome(), "400 INVALID_ARGUMENT");
}

#[test]
fn messages_repair_the_call_and_keep_the_database_private() {
    let folder = shop();
    let server = Server::start(&folder, &["--audit", "audit.jsonl"]);
    let mut sofia = server.http("sofia");
    assert!(sofia.call("execute/refund", r#"{"orderId":1,"reasn":"secret"}"#).body.contains("reason"));
    let broken = sofia.call("execute/transfer", r#"{"n":-1}"#).body;
    assert!(!broken.contains("CHECK") && !broken.contains("n > 0"), "{broken}");
    sofia.request("POST", "/db/the%20shop/query/orders", "secret");
    sofia.call("query/nothing", "{}");
    server.terminate();
    assert!(server.finish().to_lowercase().contains("check constraint"));
    let audit = folder.read("audit.jsonl");
    let codes: Vec<_> =
        audit.lines().map(|line| line.parse::<serde_json::Value>().unwrap()["code"].clone()).collect();
    assert_eq!(
        json!(codes),
        json!(["ARGUMENT_NOT_ALLOWED", null, "QUERY_ERROR", "INVALID_JSON", "UNKNOWN_QUERY"])
    );
    assert!(!audit.contains("secret") && !audit.contains("sofia"), "{audit}");
}

#[test]
fn a_rate_limit_is_for_each_session_and_holds_across_transports() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let frame = json!({"type": "query", "id": "1", "name": "rare"});
    assert_eq!(server.http("sofia").call("query/rare", "{}").status, 200);
    assert_eq!(server.socket("sofia").ask(&frame)["type"], "result");
    let refused = server.http("sofia").call("query/rare", "{}");
    assert_eq!(refused.outcome(), "429 RATE_LIMITED");
    assert!(refused.head.contains("retry-after: "));
    assert_eq!(server.socket("sofia").ask(&frame)["error"]["code"], "RATE_LIMITED");
    assert_eq!(server.http("lukas").call("query/rare", "{}").status, 200);
}

#[test]
fn one_callers_slow_reads_hold_up_no_other_callers() {
    let folder = shop();
    let registry = folder.read("registry.aon");
    folder.write("registry.aon", &registry.replace("timeout_ms: 100", "timeout_ms: 4000"));
    let server = Server::start(&folder, &[]);
    let mut waiting: Vec<_> = (0..12).map(|_| server.http("sofia")).collect();
    waiting.iter_mut().for_each(|sofia| sofia.send("POST", "/db/the%20shop/query/spin", "{}").unwrap());
    std::thread::sleep(std::time::Duration::from_millis(200));
    assert_eq!(server.http("lukas").call("query/count", r#"{"upTo":10000}"#).status, 200);
    for sofia in &mut waiting {
        sofia.stream.get_ref().set_nonblocking(true).unwrap();
        assert_eq!(sofia.receive().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }
}
