use serde_json::json;

use super::{Server, database, shop};
use crate::support::Folder;

const REGISTRY: &str = r#"
database: "the shop"
principal: [customerId]
memory: { spent: { keep: total }, frozen: { keep: flag }, seen: { keep: set } }
argschemas: { pay: close({ id: integer, amount: integer }), list: close({}), freeze: close({}), wrong: close({}) }
tools: pay: {
  sql: "INSERT INTO payments VALUES (:id, :amount)"
  on_call: spent: argument(amount)
  rules: budget: require: { amount: max(sub(10, recall(spent))) }
}
tools: list: {
  side_effect: readonly
  sql: "SELECT id FROM payments"
  on_result: seen: pick(result(rows), id)
  rules: open: { of: recall(frozen), require: false }
}
tools: freeze: { sql: "DELETE FROM payments WHERE false", on_call: frozen: true, rules: seen: { of: 2, require: among(recall(seen)) } }
tools: wrong: { side_effect: readonly, sql: "SELECT 'planted' AS id", returns: { rows: [&: { id: integer }] } }
"#;

fn desk() -> Folder {
    let folder = shop();
    folder.write("registry.aon", REGISTRY);
    database(&folder).run("CREATE TABLE payments (id INTEGER PRIMARY KEY, amount INTEGER)");
    folder
}

#[test]
fn a_write_that_is_rolled_back_spends_nothing_and_the_header_names_the_conversation() {
    let folder = desk();
    let pay = |server: &Server, headers: &str, id: u32, amount: u32| {
        let arguments = json!({"id": id, "amount": amount}).to_string();
        server.http(&format!("sofia{headers}")).call("execute/pay", &arguments).outcome()
    };
    let server = Server::start(&folder, &[]);
    assert_eq!(
        [(1, 4), (1, 6), (2, 6)].map(|(id, amount)| pay(&server, "", id, amount)),
        ["200", "400 QUERY_ERROR", "200"]
    );
    drop(server);

    let server = Server::start(&folder, &[]);
    assert_eq!(pay(&server, "", 3, 1), "403 RULE_BROKEN");
    assert_eq!(pay(&server, "\r\nconversation-id: k7", 3, 1), "200");
    assert_eq!(pay(&server, "\r\nconversation-id: k7\r\nconversation-id: k8", 4, 1), "400 INVALID_REQUEST");
    let withheld = server.http("sofia").call("query/wrong", "{}");
    assert!(
        withheld.outcome() == "403 RESULT_WITHHELD" && !withheld.body.contains("planted"),
        "{withheld:?}"
    );
}

#[test]
fn a_live_query_teaches_and_is_judged_as_a_read_is() {
    let folder = desk();
    let server = Server::start(&folder, &[]);
    let (mut socket, mut http) = (server.socket("sofia"), server.http("sofia"));
    assert_eq!(socket.ask(&json!({"type": "subscribe", "id": "s", "name": "list"}))["rows"], json!([]));
    assert_eq!(http.call("execute/freeze", "{}").outcome(), "403 RULE_BROKEN");
    http.call("execute/pay", r#"{"id": 2, "amount": 1}"#);
    assert_eq!(socket.receive()["rows"], json!([{"id": 2}]));
    assert_eq!(http.call("execute/freeze", "{}").outcome(), "200");
    http.call("execute/pay", r#"{"id": 3, "amount": 1}"#);
    assert_eq!(socket.receive()["error"]["code"], "RULE_BROKEN");
}
