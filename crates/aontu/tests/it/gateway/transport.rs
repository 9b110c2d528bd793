//! Streamable HTTP, towards clients.

use std::io::{Read, Write};

use serde_json::{Value as Json, json};

use super::client::{Client, Response, call, request, said};
use super::{Gateway, SERVERS, eventually, registry};

#[test]
fn a_client_of_either_era_reaches_a_server_of_either() {
    let gateway = Gateway::start(&[]);
    for client in gateway.in_both_eras("bob-token") {
        let list = client.ask(request("tools/list", json!({})))["result"].take();
        assert!(
            list["tools"].as_array().unwrap().len() == 4 * 12 && !list.to_string().contains("Planted"),
            "{list}"
        );
        assert_eq!(list["cacheScope"].as_str(), client.session.is_none().then_some("private"));
        for server in SERVERS {
            let arguments = json!({"text": "a\nb", "n": 9007199254740992u64});
            assert_eq!(said(&client.ask(call(&format!("{server}__echo"), arguments.clone()))), arguments);
            let answer = json!({"action": "accept", "content": {"server": server}});
            assert_eq!(client.answering(call(&format!("{server}__ask"), json!({})), answer.clone()), answer);
        }
        assert_eq!(client.ask(call("echo", json!({})))["error"]["data"]["code"], "UNKNOWN_QUERY");
    }
    assert_eq!(
        gateway.heard("old", "tools/call").len(),
        4,
        "a question must not make a legacy call run again"
    );
}

#[test]
fn a_session_is_its_principals_and_lasts_until_it_is_deleted() {
    let gateway = Gateway::start(&[]);
    let (ana, ping) = (gateway.legacy("ana-token"), || request("ping", json!({})));
    let with_token = |user| Client { token: gateway.modern(user).token, ..ana.clone() };
    assert_eq!(with_token("ana-token-2").post(ping()).status, 200);
    assert_eq!(with_token("nobody").post(ping()).status, 401);
    for method in ["POST", "GET", "DELETE"] {
        assert_eq!(with_token("bob-token").http(method, Vec::new(), &ping().to_string()).status, 404);
        assert_eq!(ana.with("Mcp-Session-Id", "").http(method, Vec::new(), &ping().to_string()).status, 400);
    }
    assert_eq!(ana.with("MCP-Protocol-Version", "1999-01-01").post(ping()).status, 400);
    assert_eq!(ana.with("MCP-Protocol-Version", "").post(ping()).status, 200);
    let mut stream = ana.http("GET", Vec::new(), "");
    assert_eq!(ana.http("DELETE", Vec::new(), "").status, 200);
    assert_eq!((stream.next(), ana.post(ping()).status), (None, 404));
}

#[test]
fn a_batch_is_taken_only_in_its_own_version() {
    let gateway = Gateway::start(&[]);
    let batch = json!([call("old__echo", json!({})), call("old__grow", json!({})), {"jsonrpc": "2.0", "method": "x"}]);
    assert_eq!(gateway.legacy("bob-token").post(batch.clone()).fault(), (400, -32600));
    let answers = gateway.modern("bob-token").with_handshake("2025-03-26").post(batch).last().unwrap();
    assert!(
        said(&answers[0]).as_str().unwrap().contains("ROLE_NOT_ALLOWED") && said(&answers[1]) == json!({})
    );
}

#[test]
fn a_modern_request_must_agree_with_its_headers() {
    let gateway = Gateway::start(&[]);
    let (bob, locate) = (gateway.modern("bob-token"), || call("newweb__locate", json!({"region": "é"})));
    let sound = bob.with("Mcp-Param-Region", "=?base64?w6k=?=");
    for (header, value) in [
        ("MCP-Protocol-Version", ""),
        ("MCP-Protocol-Version", "2025-11-25"),
        ("Mcp-Method", ""),
        ("Mcp-Method", "Tools/Call"),
        ("Mcp-Name", ""),
        ("Mcp-Name", "newweb__echo"),
        ("Mcp-Param-Region", "twice"),
    ] {
        assert_eq!(sound.with(header, value).post(locate()).fault(), (400, -32020), "{header}: {value}");
    }
    for unsound in
        [bob.clone(), bob.with("Mcp-Param-Region", "e"), bob.with("Mcp-Param-Region", "=?base64?w6k?=")]
    {
        assert_eq!(unsound.post(locate()).fault(), (400, -32020));
    }
    let raw = |version: &str, meta: Json| {
        let headers = vec![("MCP-Protocol-Version", version.into()), ("Mcp-Method", "tools/list".into())];
        bob.http("POST", headers, &request("tools/list", json!({"_meta": meta})).to_string()).fault()
    };
    assert_eq!(raw("2026-07-28", json!({})), (400, -32602));
    assert_eq!(
        raw("2026-07-28", json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"})),
        (400, -32602)
    );
    assert_eq!(
        raw("2099-01-01", json!({"io.modelcontextprotocol/protocolVersion": "2099-01-01"})),
        (400, -32022)
    );
    for method in ["ping", "initialize", "logging/setLevel", "resources/subscribe", "tasks/get", "not/known"]
    {
        assert_eq!(bob.post(request(method, json!({}))).fault(), (404, -32601), "{method}");
    }
    assert_eq!(["GET", "DELETE", "PUT"].map(|method| bob.http(method, Vec::new(), "").status), [405; 3]);
    assert_eq!(bob.http("POST", Vec::new(), r#"{"id":1,"id":2}"#).fault(), (400, -32700));
    assert!(gateway.heard("newweb", "tools/call").is_empty());

    let response = sound.with("Mcp-Session-Id", "stale").with("Mcp-Param-Other", "kept").post(locate());
    assert_eq!((response.status, response.header("mcp-session-id")), (200, None));
    bob.with("Mcp-Param-Region", "").run("newweb__locate");
    let [sent, filled] = &gateway.heard("newweb", "tools/call")[..] else { panic!() };
    assert_eq!(["mcp-name", "mcp-param-other"].map(|name| &sent["headers"][name]), ["locate", "kept"]);
    assert_eq!(filled["headers"]["mcp-param-region"], "=?base64?esO8cmljaA==?=");
}

#[test]
fn progress_comes_back_and_a_cancellation_goes_on() {
    let gateway = Gateway::start(&[]);
    for (round, client) in gateway.in_both_eras("bob-token").into_iter().enumerate() {
        for server in SERVERS {
            let mut wait = call(&format!("{server}__wait"), json!({}));
            wait["params"]["_meta"] = json!({"progressToken": "p"});
            let mut open = client.post(wait);
            assert_eq!(open.next().unwrap()["params"]["progressToken"], "p");
            assert_eq!(client.run(&format!("{server}__echo")), json!({}));
            if client.session.is_some() {
                client.post(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "mine"}}));
                assert_eq!(open.next(), None);
            }
            drop(open);
            let sign = if server == "newweb" { "hung up" } else { "notifications/cancelled" };
            eventually(|| (gateway.heard(server, sign).len() == round + 1).then_some(()));
        }
    }
}

#[test]
fn changes_reach_those_who_listen() {
    let gateway = Gateway::start(&[]);
    let bobs = gateway.in_both_eras("bob-token").map(|bob| bob.listen("old://docs/a"));
    for server in SERVERS {
        let [legacy, modern] = gateway.in_both_eras("ana-token");
        let mut streams = [&legacy, &modern].map(|ana| ana.listen(&format!("{server}://docs/a")));
        modern.run(&format!("{server}__grow"));
        for stream in &mut streams {
            assert_eq!(stream.next().unwrap()["method"], "notifications/tools/list_changed");
            assert!(stream.any(|change| change["params"]["uri"] == format!("{server}://docs/a")));
        }
    }
    gateway.folder.write(
        "r.aon",
        &registry().replace("[admin]", "*[admin] | [&: string]\ntools: old__echo: shut: true"),
    );
    let legacy = gateway.legacy("eve-token");
    assert_eq!(
        legacy.http("GET", Vec::new(), "").next().unwrap()["method"],
        "notifications/tools/list_changed"
    );
    assert!(legacy.run("old__echo").as_str().unwrap().contains("ROLE_NOT_ALLOWED"));
    assert!(
        std::process::Command::new("kill").arg(gateway.process.id().to_string()).status().unwrap().success()
    );
    for stream in bobs {
        assert!(stream.into_iter().all(|change| change["method"] != "notifications/resources/updated"));
    }
}

#[test]
fn a_stop_answers_the_open_calls_and_ends_the_servers() {
    let mut gateway = Gateway::start(&[]);
    let bob = gateway.legacy("bob-token");
    let pid = bob.run("old__whoami")["pid"].to_string();
    let (open, held) = (bob.begin(call("oldweb__wait", json!({}))), bob.post(call("old__purge", json!({}))));
    eventually(|| gateway.heard("oldweb", "tools/call").pop());
    assert!(
        std::process::Command::new("kill").arg(gateway.process.id().to_string()).status().unwrap().success()
    );
    assert!(said(&held.last().unwrap()).as_str().unwrap().contains("APPROVAL_REQUIRED"));
    gateway.folder.write("release", "");
    assert_eq!(said(&Response::of(open).last().unwrap()), json!({}));
    assert!(gateway.process.wait().unwrap().success() && !super::servers::is_running(&pid));
    assert_eq!(gateway.heard("oldweb", "DELETE").len(), 1);
}

#[test]
fn clients_that_do_not_read_hold_up_nobody_and_metrics_count_each_decision() {
    let gateway = Gateway::start(&["--max-backlog", "20000000", "--public-metrics"]);
    let (eve, bob) = (gateway.modern("eve-token"), gateway.modern("bob-token"));
    let stalled: Vec<_> = (0..6).map(|_| eve.begin(call("old__big", json!({"size": 12_000_000})))).collect();
    stalled.iter().for_each(|stream| _ = stream.peek(&mut [0]));
    assert_eq!(
        said(&bob.ask(call("old__big", json!({"size": 1_000_000})))).as_str().unwrap().len(),
        1_000_000
    );
    let whole = stalled
        .into_iter()
        .filter(|mut stream| stream.read_to_end(&mut Vec::new()).is_ok_and(|count| count > 12_000_000));
    assert!(whole.count() <= 2);

    bob.run("old__grow");
    let (mut stream, mut metrics) = (std::net::TcpStream::connect(&gateway.address).unwrap(), String::new());
    write!(stream, "GET /metrics HTTP/1.0\r\nHost: {}\r\n\r\n", gateway.address).unwrap();
    stream.read_to_string(&mut metrics).unwrap();
    let counted = |parts: [&str; 3]| metrics.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(
        counted(["old__big", "ALLOWED", "} 7"]) && counted(["old__grow", "ROLE_NOT_ALLOWED", "} 1"]),
        "{metrics}"
    );
    assert!(metrics.contains("aontu_server_processes 2"), "{metrics}");
}

#[test]
fn a_log_between_calls_reaches_its_own_principal_at_its_level() {
    let gateway = Gateway::start(&[]);
    let clients = ["bob-token", "eve-token"].map(|user| gateway.legacy(user));
    let streams = clients.each_ref().map(|client| client.http("GET", Vec::new(), ""));
    for (client, mut stream) in clients.iter().zip(streams) {
        client.ask(request("logging/setLevel", json!({"level": "warning"})));
        client.ask(call("old__echo", json!({"log": client.token})));
        assert_eq!(stream.next().unwrap()["params"], json!({"level": "error", "data": client.token}));
    }
}
