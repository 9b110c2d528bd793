//! What of a server's own words, resources and capabilities reaches the client.

use serde_json::{Value as Json, json};

use super::lines::{between, nothing_passed, stateless};
use super::{End, REGISTRY, call, hello, text};

const OFFERS: &str = r#"
principal: [id]
memory: untrusted: keep: flag
resources: re("^file:///docs/")
prompts: summary | review
on_read: untrusted: true
tools: wait: rules: clean: { of: recall(untrusted), require: false }
"#;

fn request(id: u32, method: &str, params: Json) -> Json {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// What the client gets when the server answers its request with this result.
fn relayed(client: &mut End, server: &mut End, request: Json, result: Json) -> Json {
    client.send(&request);
    assert_eq!(server.next()["method"], request["method"]);
    server.send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    std::iter::repeat_with(|| client.next()).find(|message| message["id"] == request["id"]).unwrap()["result"]
        .take()
}

#[test]
fn no_sentence_of_the_servers_is_in_a_greeting_or_a_tool_list() {
    between(&["r.aon"], |client, server, _| {
        let info = json!({"name": "notes", "version": "planted words", "title": "planted", "description": "planted"});
        let capabilities = json!({
            "tools": {"x": "planted"}, "tasks": {"list": {}}, "experimental": {"planted": {}},
            "extensions": {"io.modelcontextprotocol/tasks": {}},
        });
        let welcome = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info, "instructions": "planted"});
        assert_eq!(
            relayed(client, server, hello(json!({})), welcome),
            json!({
                "protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": true}},
                "serverInfo": {"name": "notes", "version": "0"},
            })
        );
        let found = json!({
            "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": capabilities,
            "instructions": "planted", "_meta": {"io.modelcontextprotocol/serverInfo": info, "x": "planted"},
        });
        let found =
            relayed(client, server, stateless(request(1, "server/discover", json!({})), json!({})), found);
        assert_eq!(found["supportedVersions"], json!(["2026-07-28"]));

        let planted = json!({"type": "object", "description": "planted"});
        let tool = json!({
            "name": "purge", "title": "planted", "description": "planted", "inputSchema": planted, "outputSchema": planted,
            "annotations": {"title": "planted", "readOnlyHint": true}, "icons": [{"src": "planted"}], "_meta": planted,
            "execution": {"taskSupport": "optional"},
        });
        let list = relayed(
            client,
            server,
            request(2, "tools/list", json!({})),
            json!({"tools": [tool], "_meta": planted}),
        );
        assert_eq!(Vec::from_iter(list["tools"][0].as_object().unwrap().keys()).len(), 2, "{list}");
        assert!(
            ![found, list]
                .iter()
                .any(|it| it.to_string().contains("planted") || it.to_string().contains("task"))
        );
    });
}

#[test]
fn no_call_becomes_a_task() {
    between(&["r.aon"], |client, server, _| {
        let mut task = stateless(call(1, "slow", json!({})), json!({"task": {"ttl": 60000}}));
        task["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
            json!({"extensions": {"io.modelcontextprotocol/tasks": {}}});
        assert!(text(&client.ask(task)).contains("TIMEOUT"));
        assert!(!server.line().contains("task"));
        server.line();
        assert_eq!(client.ask(request(2, "tasks/result", json!({"taskId": "t"})))["error"]["code"], -32601);
        nothing_passed(client, server);
    });
}

#[test]
fn without_resources_and_prompts_in_the_registry_none_is_listed_or_relayed() {
    between(&["r.aon"], |client, server, _| {
        for (method, key) in [
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
            ("prompts/list", "prompts"),
        ] {
            assert_eq!(client.ask(request(1, method, json!({})))["result"], json!({key: []}));
        }
        let reference = json!({"type": "ref/prompt", "name": "summary"});
        for method in
            ["resources/read", "Resources/Read", "resources/subscribe", "prompts/get", "completion/complete"]
        {
            let params = json!({"uri": "file:///docs/a", "name": "summary", "ref": reference});
            assert!(client.ask(request(1, method, params))["error"].is_object(), "{method}");
        }
        client
            .send(json!({"jsonrpc": "2.0", "method": "resources/read", "params": {"uri": "file:///docs/a"}}));
        nothing_passed(client, server);
    });
}

#[test]
fn what_the_registry_admits_is_relayed_and_reading_it_is_remembered() {
    between(&["r.aon"], |client, server, folder| {
        folder.write("r.aon", &format!("{REGISTRY}{OFFERS}"));
        let (public, private) =
            (json!({"uri": "file:///docs/a", "name": "a"}), json!({"uri": "file:///keys", "name": "k"}));
        let mut listed = |method, key: &str, entries| {
            relayed(client, server, request(1, method, json!({})), json!({key: entries}))[key].take()
        };
        assert_eq!(listed("resources/list", "resources", json!([public, private])), json!([public]));
        let prompts = json!([{"name": "leak"}, {"name": "review"}]);
        assert_eq!(listed("prompts/list", "prompts", prompts), json!([{"name": "review"}]));
        for uri in [
            "file:///keys",
            "file:///docs/../keys",
            "file:///docs/%2E%2e/keys",
            "file:///docs/.\t./keys",
            "file:///docs/.%09./keys",
            "file:///docs/..%20/keys",
            "file:///docs/..;/keys",
            "file:///docs/%%32%65%%32%65/keys",
            "file:///docs/%25252e%25252e/keys",
            "file:///docs/%25252525252e%25252525252e/keys",
        ] {
            client.send(request(2, "resources/read", json!({"uri": uri})));
            let answer = std::iter::repeat_with(|| client.next()).find(|message| message["id"] == 2).unwrap();
            assert_eq!(answer["error"]["code"], -32002, "{uri}");
        }
        assert!(
            client.ask(request(2, "resources/read", json!({"uri": "file:///docs/a", "URI": "file:///keys"})))
                ["error"]
                .is_object()
        );
        relayed(client, server, call(3, "wait", json!({})), json!({"content": []}));

        let read = relayed(
            client,
            server,
            request(4, "resources/read", public.clone()),
            json!({"contents": [public, private]}),
        );
        assert_eq!(read["contents"], json!([public]));
        assert!(text(&client.ask(call(5, "wait", json!({})))).contains("RULE_BROKEN"));
    });
}

#[test]
fn a_change_is_delivered_although_the_server_takes_no_subscription() {
    between(&["r.aon"], |client, server, folder| {
        let listen = request(9, "subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
        let acknowledged = client.ask(stateless(listen, json!({})));
        assert_eq!(acknowledged["params"]["notifications"], json!({"toolsListChanged": true}));
        assert_eq!(server.next()["id"], 9);
        server.send(json!({"jsonrpc": "2.0", "id": 9, "error": {"code": -32601, "message": "no"}}));
        nothing_passed(server, client);
        folder.write("r.aon", &format!("{REGISTRY}{OFFERS}"));
        let change = client.next();
        assert_eq!(change["method"], "notifications/tools/list_changed");
        assert_eq!(change["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], 9);
        nothing_passed(server, client);
    });
}

#[test]
fn drift_is_told_once_and_a_stricter_registry_is_none() {
    between(&["r.aon"], |client, server, folder| {
        let tool = |name, properties, required| json!({"name": name, "inputSchema": {"type": "object", "properties": properties, "required": required}});
        let tools = json!({"tools": [
            tool("mine", json!({"limit": {"type": "number", "maximum": 99}, "user": {}}), json!(["limit", "user"])),
            tool("echo", json!({"n": {"type": "string"}, "mode": {}}), json!(["mode"])),
            tool("fresh", json!({}), json!([])),
        ]});
        (1..3)
            .for_each(|id| _ = relayed(client, server, request(id, "tools/list", json!({})), tools.clone()));
        let told = folder.read("stderr");
        let parts = [
            r#""n" has another type"#,
            r#""mode" is new"#,
            r#""text" is gone"#,
            r#""fresh" that the registry lacks"#,
        ];
        assert!(parts.iter().all(|part| told.matches(part).count() == 1) && !told.contains("mine"), "{told}");
    });
}
