//! With the test on both sides, for what only the exact bytes show.

use serde_json::{Value as Json, json};

use super::{End, REGISTRY, call, folder, hello, start, text};
use crate::doors::AGENT_TOOLS;
use crate::support::Folder;

const MARK: &str = r#"{"jsonrpc":"2.0","method":"mark"}"#;

pub(super) fn between(options: &[&str], test: impl FnOnce(&mut End, &mut End, &Folder)) {
    let folder = folder();
    let (mut proxy, input, output) = start(&folder, options);
    test(&mut End::client_of(&mut proxy), &mut End::new(input, output), &folder);
    proxy.wait().unwrap();
}

/// Order is kept, so a mark that arrives next shows that nothing came before it.
pub(super) fn nothing_passed(from: &mut End, to: &End) {
    from.send(MARK);
    assert_eq!(to.line(), MARK);
}

pub(super) fn stateless(mut message: Json, more: Json) -> Json {
    message["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    message["params"].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    message
}

fn cancel(id: u32) -> Json {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

#[test]
fn what_is_not_refused_or_completed_keeps_its_bytes() {
    between(&["r.aon"], |client, server, _| {
        for line in [
            r#"{ "jsonrpc": "2.0", "id": 90071992547409931, "method": "tools/call", "params": {"name": "echo", "arguments": {"n": 123456789012345678901234567890, "text": "a\/b"}, "_meta": {"k": 1.50}}, "more": [] }"#,
            r#"{"jsonrpc":"2.0","id":"0","method":"tools/call","params":{"name":"echo"}}"#,
            r#"{"jsonrpc":"2.0","id":0,"method":"not/known","params":[1e2]}"#,
            r#"{"jsonrpc":"2.0","id":0,"result":{"roots":[]}}"#,
        ] {
            client.send(line);
            assert_eq!(server.line(), line);
        }
        server.send("a banner where none belongs");
        for line in [
            r#"{"jsonrpc":"2.0","id":0,"method":"roots/list"}"#,
            r#"{"result":{"tools":[{"name":"secret"}]},"jsonrpc":"2.0","id":0}"#,
            r#"{"jsonrpc":"2.0","id":"0","result":{"content":[{"type":"text","text":"half: \ud83d"}]}}"#,
            r#"{ "jsonrpc": "2.0", "id": 90071992547409931, "result": {"resultType": "other", "n": 1.0e30} }"#,
        ] {
            server.send(line);
            assert_eq!(client.line(), line);
        }
        let mine = |arguments: &str| {
            let params = format!(r#"{{"name":"mine","arguments":{arguments},"k":1.50}}"#);
            format!(r#"{{"jsonrpc":"2.0","id":90071992547409933,"method":"tools/call","params":{params}}}"#)
        };
        client.send(mine(r#"{"limit":1.0}"#));
        assert_eq!(server.line(), mine(r#"{"limit":1.0,"user":"u_7"}"#));
    });
}

#[test]
fn a_line_that_a_server_could_read_another_way_is_not_forwarded() {
    between(&["r.aon"], |client, server, _| {
        for line in [
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call","params":{"name":"secret"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"result":{},"METHOD":"tools/call","params":{"name":"secret"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"Tools/Call","params":{"name":"secret"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":["tools/call"],"params":{"name":"secret"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","argumentſ":{"n":"x"}}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":["secret"]}"#,
            r#"{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"echo"}}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"ping"} {"jsonrpc":"2.0","id":2,"method":"tools/call"}"#,
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo""#,
            "[]",
        ] {
            assert!(client.ask(line)["error"].is_object(), "{line}");
        }
        assert!(client.ask(json!([[call(1, "secret", json!({}))]]))[0]["error"].is_object());
        client.send(r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"secret"}}"#);
        nothing_passed(client, server);
        client.send(format!(
            "{{\"jsonrpc\":\"2.0\",\"method\":\"note\",\"params\":\r{}\r}}",
            call(1, "secret", json!({}))
        ));
        assert!(!server.line().contains('\r'));
    });
}

#[test]
fn a_page_keeps_its_cursor_and_one_that_comes_late_is_dropped() {
    between(&["r.aon"], |client, server, _| {
        client.send(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
        assert_eq!(
            client.ask(json!({"jsonrpc": "2.0", "id": 1.0, "method": "ping"}))["error"]["code"],
            -32600
        );
        client.send(cancel(1));
        assert_eq!(
            [&server.next()["method"], &server.next()["method"]],
            ["tools/list", "notifications/cancelled"]
        );
        let page =
            json!({"tools": [{"name": "secret"}], "nextCursor": "", "ttlMs": 5, "cacheScope": "public"});
        server.send(json!({"jsonrpc": "2.0", "id": 1, "result": page}));
        nothing_passed(server, client);

        client.send(stateless(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}), json!({})));
        server.line();
        server.send(json!({"jsonrpc": "2.0", "id": 2, "result": page}));
        let page = &client.next()["result"];
        assert_eq!(
            ["tools", "nextCursor", "ttlMs", "cacheScope"].map(|key| page[key].clone()),
            [json!([]), json!(""), json!(0), json!("private")]
        );
    });
}

#[test]
fn each_request_gets_one_answer_when_the_servers_is_late_or_too_long() {
    between(&["r.aon"], |client, server, _| {
        assert!(text(&client.ask(call(1, "slow", json!({})))).contains("timed out"));
        assert_eq!((&server.next()["id"], &server.next()["params"]["requestId"]), (&json!(1), &json!(1)));
        server.send(json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
        nothing_passed(server, client);

        client.send(call(2, "echo", json!({})));
        server.line();
        server.send(format!(r#"{{"result":{{"text":"{}"}},"jsonrpc":"2.0","id":2}}"#, "x".repeat(17 << 20)));
        let failed = client.next();
        assert_eq!((&failed["id"], &failed["error"]["code"]), (&json!(2), &json!(-32603)));
        nothing_passed(server, client);
    });
}

#[test]
fn an_approval_serves_one_call_once() {
    between(&["r.aon"], |client, server, folder| {
        let purge = |table: &str, more| stateless(call(1, "purge", json!({"table": table})), more);
        let approval = |asked: &Json| {
            assert_eq!(asked["result"]["resultType"], "input_required");
            let answers = json!({"aontu-approval": {"action": "accept"}});
            json!({"requestState": asked["result"]["requestState"], "inputResponses": answers})
        };
        let made_up = json!({"result": {"resultType": "input_required", "requestState": "aontu-approval-0"}});
        let for_a = approval(&client.ask(purge("a", approval(&made_up))));
        approval(&client.ask(purge("b", for_a)));
        let before_edit = approval(&client.ask(purge("a", json!({}))));
        folder.write("r.aon", &format!("{REGISTRY}\nedited: true"));
        approval(&client.ask(purge("a", before_edit)));
        nothing_passed(client, server);

        let servers_own =
            json!({"requestState": "theirs", "inputResponses": {"login": {"action": "accept"}}});
        let granted = approval(&client.ask(purge("a", servers_own.clone())));
        client.send(purge("a", granted.clone()));
        assert_eq!(server.next(), purge("a", servers_own));
        server.send(json!({"jsonrpc": "2.0", "id": 1, "result": {}}));
        client.line();
        approval(&client.ask(purge("a", granted)));
        nothing_passed(client, server);
    });
}

#[test]
fn a_call_that_is_cancelled_while_the_user_thinks_does_not_run() {
    between(&["r.aon"], |client, server, _| {
        client.send(hello(json!({"elicitation": {}})));
        server.line();
        server.send(json!({"jsonrpc": "2.0", "id": "hello", "result": {"capabilities": {"tools": {}}}}));
        assert_eq!(client.next()["result"]["capabilities"]["tools"]["listChanged"], true);
        let question = client.ask(call(1, "purge", json!({"table": "t"})))["id"].clone();
        nothing_passed(client, server);
        assert_eq!(client.ask(cancel(1))["params"]["requestId"], question);
        client.send(json!({"jsonrpc": "2.0", "id": question, "result": {"action": "accept"}}));
        client.send(MARK);
        let mut received = std::iter::repeat_with(|| server.line()).take_while(|line| line != MARK);
        assert!(received.all(|line| !line.contains("purge")));
    });
}

#[test]
fn a_pinned_registry_takes_up_no_edit() {
    let digest = folder().run(&["hash", "r.aon"]).stdout;
    between(&["r.aon", "--expect-digest", &digest], |client, _, folder| {
        folder.write("r.aon", &REGISTRY.replace("[admin]", "[support]"));
        assert!(text(&client.ask(call(1, "secret", json!({})))).contains("ROLE_NOT_ALLOWED"));
    });
}

#[test]
fn the_agent_tools_registry_works_as_it_is() {
    between(&[AGENT_TOOLS], |client, server, _| {
        assert!(text(&client.ask(call(0, "delete_records", json!({})))).contains("ROLE_NOT_ALLOWED"));
        assert!(text(&client.ask(call(0, "search_docs", json!({"query": ""})))).contains("INVALID_ARGUMENT"));
        let ticket = |id| {
            call(id, "create_ticket", json!({"project": "OPS", "title": "Renew the wiki", "priority": "p2"}))
        };
        client.send(Json::from_iter((1..=6).map(ticket)));
        for id in 1..=5 {
            assert_eq!(server.next(), ticket(id));
            server.send(json!({"jsonrpc": "2.0", "id": id, "result": {}}));
        }
        let answers = client.next();
        assert!(
            answers.as_array().unwrap().len() == 6 && text(&answers[0]).contains("RATE_LIMITED"),
            "{answers}"
        );
    });
}
