use serde_json::{Value as Json, json};

use super::{numbers, place, shop};

#[test]
fn the_operations_are_mcp_tools() {
    let folder = shop();
    folder.write("session.json", r#"{"customerId": "c_sofia"}"#);
    let call =
        |name, arguments| json!({"method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let requests = [
        json!({"method": "initialize", "params": hello}),
        json!({"method": "tools/list"}),
        call("refund", json!({"orderId": 1, "reason": "bent"})),
        call("refunds", json!({})),
        call("refund", json!({"orderId": 3, "reason": "x", "customerId": "c_lukas"})),
        call("refund", json!({"orderId": 3, "reason": "x"})),
        call("staff", json!({})),
        call("wipe", json!({})),
        call("elsewhere", json!({})),
    ];
    let line = |(id, mut request): (usize, Json)| {
        (request["jsonrpc"], request["id"]) = (json!("2.0"), json!(id));
        format!("{request}\n")
    };
    let input: String = requests.into_iter().enumerate().map(line).collect();
    let run = folder.run_on(
        &["serve", "registry.aon", "--db", &place(&folder), "--stdio", "--session", "session.json"],
        &input,
    );
    assert_eq!(run.exit, 0, "{run:?}");
    let answers: Vec<Json> = run.stdout.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(answers[0]["result"]["protocolVersion"], "2025-06-18");

    let tool =
        |name| answers[1]["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name);
    assert_eq!(tool("refund").unwrap()["inputSchema"]["required"], json!(["orderId", "reason"]));
    assert_eq!(tool("orders").unwrap()["description"], "This customer's orders.");
    assert_eq!((tool("staff"), tool("elsewhere")), (None, None));
    assert!(!answers[1].to_string().contains("customerId"));

    let text = |index: usize| answers[index]["result"]["content"][0]["text"].as_str().unwrap();
    assert_eq!(text(2), r#"{"results":[{"changes":1,"lastInsertRowId":1}]}"#);
    assert_eq!(text(3), r#"{"rows":[{"reason":"bent"}]}"#);
    assert_ne!(answers[3]["result"]["isError"], true);
    for (index, code) in
        (4..).zip(["ARGUMENT_NOT_ALLOWED", "PRECONDITION_FAILED", "ROLE_NOT_ALLOWED", "APPROVAL_REQUIRED"])
    {
        assert!(
            answers[index]["result"]["isError"] == true && text(index).contains(code),
            "{}",
            answers[index]
        );
    }
    assert_eq!(answers[8]["error"]["code"], -32602);
    assert_eq!(
        numbers(&folder, "SELECT count(*) FROM orders UNION ALL SELECT count(*) FROM refunds"),
        [3, 1]
    );
}
