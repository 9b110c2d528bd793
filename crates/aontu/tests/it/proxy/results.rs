//! What the proxy learns from results, and which it withholds.

use serde_json::{Value as Json, json};

use super::{End, call, start, text};
use crate::state::DESK;
use crate::support::Folder;

fn between(folder: &Folder, options: &[&str], test: impl FnOnce(&mut End, &mut End)) {
    let (mut proxy, input, output) = start(folder, &[&["r.aon"], options].concat());
    test(&mut End::client_of(&mut proxy), &mut End::new(input, output));
    proxy.wait().unwrap();
    ["to-server", "from-server"].iter().for_each(|pipe| std::fs::remove_file(folder.path(pipe)).unwrap());
}

fn desk() -> Folder {
    Folder::with(&[("r.aon", DESK), ("s.json", r#"{"user": "ana"}"#)])
}

/// What the client gets when the server answers a call with this `result`.
fn answered(client: &mut End, server: &mut End, (tool, arguments): (&str, Json), result: &str) -> Json {
    client.send(call(1, tool, arguments));
    assert_eq!(server.next()["params"]["name"], tool);
    server.send(format!(r#"{{"jsonrpc":"2.0","id":1,"result":{result}}}"#));
    client.next()
}

#[test]
fn it_learns_from_each_form_of_result_and_remembers_after_a_restart() {
    let (folder, paid) = (desk(), json!([{"type": "text", "text": r#"{"status": "paid"}"#}]));
    let results = [
        json!({"content": paid}),
        json!({"content": [], "structuredContent": {"status": "paid"}}),
        json!({"content": paid, "isError": true}),
        json!({"content": paid, "structuredContent": {"status": "open"}}),
        json!({"content": [paid[0], paid[0]]}),
    ];
    between(&folder, &[], |client, server| {
        for (id, result) in results.iter().enumerate() {
            assert_eq!(
                answered(client, server, ("order", json!({"id": id})), &result.to_string())["result"],
                *result
            );
        }
    });
    between(&folder, &[], |client, server| {
        for id in 0..2 {
            answered(client, server, ("ship", json!({"id": id})), r#"{"content":[]}"#);
        }
        for id in 2..5 {
            assert!(text(&client.ask(call(1, "ship", json!({"id": id})))).contains("RULE_BROKEN"));
        }
    });
}

#[test]
fn a_result_that_is_wrong_or_cannot_be_read_never_reaches_the_client() {
    between(&desk(), &[], |client, server| {
        for (tool, result) in [
            ("payees", r#"{"content":[{"type":"text","text":"planted"}]}"#),
            ("payees", r#"{"structuredContent":[],"StructuredContent":"planted"}"#),
            ("diff", r#"{"task":"planted"}"#),
            ("diff", r#"{"content":[],"content":"planted"}"#),
            ("ping", r#"{"content":[{"type":"text","text":"planted \ud83d"}]}"#),
        ] {
            let answer = answered(client, server, (tool, json!({})), result);
            assert!(text(&answer).starts_with("The tool did run, but its result is withheld"), "{answer}");
            assert!(!answer.to_string().contains("planted"));
        }
        assert!(text(&client.ask(call(1, "commit", json!({})))).contains("RULE_BROKEN"));

        client.send(call(2, "payees", json!({})));
        server.next();
        server.send(r#"{"jsonrpc":"2.0","id":"2","result":{"structuredContent":"planted"}}"#);
        server.send(r#"{"jsonrpc":"2.0","id":2,"result":{"structuredContent":[]}}"#);
        assert_eq!(client.next()["result"], json!({"structuredContent": []}));
    });
}

#[test]
fn under_returns_the_client_gets_only_what_was_judged() {
    between(&desk(), &[], |client, server| {
        let (payees, block) = (json!([{"iban": "A"}]), |text: &str| json!({"type": "text", "text": text}));
        let (copy, planted) = (block(r#"[ {"iban": "A"} ]"#), block("planted"));
        let embedded = json!({"type": "resource", "resource": {"uri": "a:b", "text": "planted"}});
        let rewritten = json!([block(&payees.to_string())]);
        for (result, content) in [
            (json!({"structuredContent": payees, "content": [copy]}), &json!([copy])),
            (json!({"structuredContent": payees, "content": [copy, planted]}), &rewritten),
            (json!({"structuredContent": payees, "content": [embedded]}), &rewritten),
            (json!({"structuredContent": payees, "content": "planted"}), &rewritten),
            (json!({"content": [copy, embedded]}), &json!([copy])),
        ] {
            let answer = answered(client, server, ("payees", json!({})), &result.to_string());
            assert_eq!(&answer["result"]["content"], content, "{result}");
        }
    });
}

#[test]
fn a_shadow_hides_and_withholds_nothing_and_records_all() {
    let folder = desk();
    between(&folder, &["--shadow", "--record", "trace"], |client, server| {
        for tool in ["commit", "payees"] {
            let answer =
                answered(client, server, (tool, json!({})), r#"{"content":[{"type":"text","text":"done"}]}"#);
            assert_eq!(text(&answer), "done");
        }
        client.send(json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}));
        server.next();
        server.send(json!({"jsonrpc": "2.0", "id": 2, "result": {"tools": [{"name": "new"}]}}));
        assert_eq!(client.next()["result"]["tools"], json!([{"name": "new"}]));
    });
    let report = folder.run(&["replay", "r.aon", "trace"]).stdout;
    assert!(report.contains("rule reviewed: 1") && report.contains("RESULT_WITHHELD: 1"), "{report}");
}
