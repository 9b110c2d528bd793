//! One registry and one memory, across servers, sessions and eras.

use serde_json::{Value as Json, json};

use super::client::{call, request, said};
use super::{Gateway, SERVERS, eventually, registry};

fn is(answer: Json, code: &str) -> bool {
    answer.as_str().is_some_and(|text| text.contains(code))
}

#[test]
fn what_one_server_taught_holds_at_the_next_and_after_reconnecting() {
    let gateway = Gateway::start(&[]);
    let bob = gateway.legacy("bob-token");
    assert_eq!(
        [bob.run("new__send"), bob.run("oldweb__taint"), bob.run("old__limited")],
        [(); 3].map(|()| json!({}))
    );
    for again in gateway.in_both_eras("bob-token") {
        assert!(is(again.run("new__send"), "RULE_BROKEN") && is(again.run("old__limited"), "RATE_LIMITED"));
        assert_eq!(again.with("Conversation-Id", "other").run("new__send"), json!({}));
        assert_eq!(
            again
                .with("Conversation-Id", "a")
                .with("Conversation-Id", "b")
                .post(call("new__send", json!({})))
                .status,
            400
        );
    }
    assert_eq!(gateway.modern("eve-token").run("new__send"), json!({}));
}

#[test]
fn an_approval_is_for_one_call_of_one_principal_once() {
    let gateway = Gateway::start(&[]);
    let (accept, purge) = (json!({"action": "accept"}), |table| call("old__purge", json!({"table": table})));
    for bob in gateway.in_both_eras("bob-token") {
        assert!(is(bob.answering(purge("a"), json!({"action": "decline"})), "APPROVAL_REQUIRED"));
        assert_eq!(bob.answering(purge("a"), accept.clone()), json!({"table": "a"}));
    }
    let (bob, eve) = (gateway.modern("bob-token"), gateway.modern("eve-token"));
    let state = bob.ask(purge("a"))["result"]["requestState"].take();
    let approved = |table| {
        let mut call = purge(table);
        (call["params"]["requestState"], call["params"]["inputResponses"]) =
            (state.clone(), json!({"aontu-approval": accept}));
        call
    };
    let attempts =
        [(&eve, "a"), (&bob, "b"), (&bob.with("Conversation-Id", "other"), "a"), (&bob, "a"), (&bob, "a")];
    let ran =
        attempts.map(|(client, table)| client.ask(approved(table))["result"]["resultType"] == "complete");
    assert_eq!(ran, [false, false, false, true, false]);

    let [bob, eve] = ["bob-token", "eve-token"].map(|user| gateway.legacy(user));
    let mut held = bob.post(purge("c"));
    let question = held.next().unwrap()["id"].take();
    eve.post(json!({"jsonrpc": "2.0", "id": question, "result": accept}));
    bob.post(json!({"jsonrpc": "2.0", "id": question, "result": {"action": "cancel"}}));
    assert!(held.last().unwrap().to_string().contains("APPROVAL_REQUIRED"));
    assert_eq!(gateway.heard("old", "tools/call").len(), 3);
}

#[test]
fn a_call_past_its_time_is_answered_at_every_kind_of_server() {
    let gateway = Gateway::start(&[]);
    let bob = gateway.modern("bob-token");
    assert!(SERVERS.iter().all(|server| is(bob.run(&format!("{server}__slow")), "TIMEOUT")));
}

#[test]
fn a_server_gets_its_own_secrets_and_no_other() {
    let gateway = Gateway::start(&[]);
    for bob in gateway.in_both_eras("bob-token") {
        let bob = bob.with("Cookie", "bob-token").with("Conversation-Id", "bob-token");
        let local = bob.run("old__whoami");
        assert_eq!((&local["own"], &local["secret"]), (&json!("own"), &Json::Null));
        for server in ["oldweb", "newweb"] {
            bob.run(&format!("{server}__echo"));
            assert_eq!(gateway.heard(server, "tools/call")[0]["headers"]["x-key"], "theirs");
            assert!(!gateway.folder.read(&format!("{server}.log")).contains("bob-token"));
        }
    }
}

#[test]
fn resources_and_prompts_go_to_their_own_server_if_they_are_admitted() {
    let gateway = Gateway::start(&[]);
    for (user, client) in [("bob", gateway.legacy("bob-token")), ("eve", gateway.modern("eve-token"))] {
        let names = |method, list: &str, key: &str| {
            let listed = client.ask(request(method, json!({})))["result"][list].take();
            let mut names: Vec<_> =
                listed.as_array().unwrap().iter().map(|one| one[key].as_str().unwrap().to_owned()).collect();
            names.sort();
            names.join(" ")
        };
        assert_eq!(
            names("resources/list", "resources", "uri"),
            "new://docs/a newweb://docs/a old://docs/a oldweb://docs/a"
        );
        assert_eq!(
            names("prompts/list", "prompts", "name"),
            "new__review newweb__review old__review oldweb__review"
        );
        assert!(client.ask(request("resources/read", json!({"uri": "old://keys"})))["error"].is_object());
        assert!(client.ask(request("prompts/get", json!({"name": "old__leak"})))["error"].is_object());
        assert_eq!(client.run("old__send"), json!({}));
        for server in SERVERS {
            let read =
                client.ask(request("resources/read", json!({"uri": format!("{server}://docs/{user}")})));
            assert_eq!(read["result"]["contents"][0]["text"], server);
            let prompt = client.ask(request("prompts/get", json!({"name": format!("{server}__review")})));
            assert_eq!(prompt["result"]["description"], format!("{server} review"));
        }
        assert!(is(client.run("old__send"), "RULE_BROKEN"));
    }
    assert!(SERVERS.iter().all(|server| gateway.heard(server, "resources/read").len() == 2));
}

#[test]
fn a_link_is_followed_only_for_a_server_on_this_machine() {
    let gateway = Gateway::start(&[]);
    let notes = gateway.folder.path("").canonicalize().unwrap().join("notes");
    std::fs::create_dir(&notes).unwrap();
    std::os::unix::fs::symlink("..", notes.join("out")).unwrap();
    let rule = |server| format!("argschemas: {server}__echo: path?: under({})\n", json!(notes));
    gateway.folder.write("r.aon", &(registry() + &rule("old") + &rule("oldweb")));
    let (bob, path) = (gateway.modern("bob-token"), json!({"path": notes.join("out/t.json")}));
    eventually(|| is(said(&bob.ask(call("old__echo", path.clone()))), "INVALID_ARGUMENT").then_some(()));
    assert_eq!(said(&bob.ask(call("oldweb__echo", path.clone()))), path);
}

#[test]
fn a_relative_path_starts_where_its_server_runs() {
    let gateway = Gateway::with(&[], |servers| {
        servers["old"]["cwd"] = json!("notes");
        servers["old"]["args"][0] = json!("../server.py");
    });
    std::fs::create_dir(gateway.folder.path("notes")).unwrap();
    std::os::unix::fs::symlink("..", gateway.folder.path("notes/out")).unwrap();
    let rules =
        "argschemas: old__echo: { path?: under(\".\") run?: shell([&: { args: [&: under(\".\")] }]) }\n";
    gateway.folder.write("r.aon", &(registry() + rules));
    let answer =
        |token, arguments: &Json| said(&gateway.modern(token).ask(call("old__echo", arguments.clone())));
    let is_refused = |token, arguments: Json| is(answer(token, &arguments), "INVALID_ARGUMENT");
    let runs = |token, arguments: Json| answer(token, &arguments) == arguments;

    eventually(|| is_refused("bob-token", json!({"path": "/etc"})).then_some(()));
    assert!(is_refused("bob-token", json!({"path": "out/t.json"})));
    assert!(is_refused("bob-token", json!({"run": "cat o*/t.json"})));
    assert!(runs("bob-token", json!({"path": "a.md", "run": "cat a.md"})));
    // The session names another folder, and the server could take a relative path from either.
    assert!(is_refused("cyd-token", json!({"path": "a.md"})));
    assert!(is_refused("cyd-token", json!({"run": "cat a.md"})));
    assert!(runs("cyd-token", json!({"path": "/srv/cyd/a.md"})));
}

#[test]
fn a_token_that_expires_while_the_body_comes_runs_nothing() {
    use std::io::{Read, Write};

    use jsonwebtoken::{EncodingKey, Header, encode, get_current_timestamp};

    let gateway = Gateway::start(&["--jwt-key", "jwt.key", "--jwt-audience", "team"]);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let body = request("tools/call", json!({"name": "new__echo", "_meta": meta})).to_string();
    let answer_after = |lifetime: u64, pause: u64| {
        let claims = json!({"user": "ana", "aud": "team", "exp": get_current_timestamp() + lifetime});
        let key = EncodingKey::from_secret(super::JWT_SECRET.as_bytes()).unwrap();
        let token = encode(&Header::default(), &claims, &key).unwrap();
        let mut stream = std::net::TcpStream::connect(&gateway.address).unwrap();
        let own = "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: new__echo";
        let length = body.len();
        write!(stream, "POST /mcp HTTP/1.0\r\nAuthorization: Bearer {token}\r\n{own}\r\n").unwrap();
        write!(stream, "Content-Length: {length}\r\n\r\n").unwrap();
        std::thread::sleep(std::time::Duration::from_secs(pause));
        stream.write_all(body.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer
    };
    let (in_time, late) = (answer_after(600, 0), answer_after(2, 3));
    assert!(in_time.starts_with("HTTP/1.0 200"), "{in_time}");
    assert!(late.starts_with("HTTP/1.0 401") && late.contains("has expired"), "{late}");
    assert_eq!(gateway.heard("new", "tools/call").len(), 1);
}
