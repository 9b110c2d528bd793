//! The life of the servers, and the file that names them.

use serde_json::json;

use super::client::{Response, call, request, said};
use super::{Gateway, eventually, start_remote};
use crate::support::Folder;

pub fn is_running(pid: &str) -> bool {
    std::process::Command::new("kill").args(["-0", pid]).output().unwrap().status.success()
}

#[test]
fn each_principal_has_a_process_unless_it_is_shared() {
    let gateway = Gateway::with(&[], |servers| servers["new"]["shared"] = json!(true));
    let clients = [gateway.legacy("ana-token"), gateway.modern("ana-token-2"), gateway.modern("bob-token")];
    let [ana, again, bob] = clients.each_ref().map(|client| client.run("old__whoami"));
    assert!(ana == again && ana != bob);
    let [ana, again, bob] = clients.each_ref().map(|client| client.run("new__whoami"));
    assert!(ana == again && ana == bob);

    // All three use one id.
    let open = [0, 1, 2].map(|n| clients[n].begin(call("new__wait", json!({"n": n}))));
    eventually(|| (gateway.heard("new", "tools/call").len() == 6).then_some(()));
    gateway.folder.write("release", "");
    assert_eq!(open.map(|stream| said(&Response::of(stream).last().unwrap())["n"].take()), [0, 1, 2]);
}

#[test]
fn a_shared_server_can_ask_nobody() {
    let gateway = Gateway::with(&[], |servers| servers["old"]["shared"] = json!(true));
    assert_eq!(gateway.legacy("bob-token").run("old__ask"), "unable");
}

#[test]
fn processes_are_capped_and_idle_ones_are_stopped() {
    let gateway = Gateway::start(&["--max-processes", "1", "--idle-timeout", "2"]);
    let [ana, bob] = ["ana-token", "bob-token"].map(|user| gateway.modern(user));
    let anas = ana.run("old__whoami")["pid"].to_string();
    let open = bob.begin(call("old__wait", json!({})));
    eventually(|| gateway.heard("old", "tools/call").get(1).cloned());
    assert!(!is_running(&anas));
    assert!(ana.ask(call("old__taint", json!({})))["error"]["message"].as_str().unwrap().contains("busy"));
    assert_eq!(ana.run("oldweb__send"), json!({}), "a call that was never sent leaves no update");
    gateway.folder.write("release", "");
    Response::of(open).last();
    let bobs = bob.run("old__whoami")["pid"].to_string();
    eventually(|| (!is_running(&bobs)).then_some(()));
    assert_eq!(bob.run("old__echo"), json!({}));
}

#[test]
fn a_server_that_fails_leaves_the_others_working_and_comes_back() {
    let mut gateway = Gateway::with(&[], |servers| servers["new"]["command"] = json!("./no-such-server"));
    let bob = gateway.legacy("bob-token");
    let before = bob.run("old__whoami");
    for tool in ["old__die", "oldweb__die", "new__echo"] {
        assert_eq!(bob.ask(call(tool, json!({})))["error"]["code"], -32603, "{tool}");
    }
    assert_ne!(bob.run("old__whoami"), before);
    assert_eq!(
        bob.ask(request("tools/list", json!({})))["result"]["tools"].as_array().unwrap().len(),
        2 * 12
    );

    // It has forgotten the gateway's session.
    let restarted = start_remote(&gateway.folder, "oldweb", &gateway.remotes[0].1);
    gateway.remotes.push(restarted);
    assert_eq!(bob.run("oldweb__echo"), json!({}));
    assert_eq!(gateway.heard("oldweb", "initialize").len(), 2);
}

#[test]
fn the_same_file_serves_the_import_and_the_proxy() {
    let gateway = Gateway::start(&[]);
    let folder = &gateway.folder;
    let import = folder
        .command(&["tools", "import", "--servers", "servers.json"])
        .env("SECRET", "s")
        .output()
        .unwrap();
    folder.write("imported.aon", str::from_utf8(&import.stdout).unwrap());
    assert_eq!(
        folder.run(&["tools", "export", "--for", "mcp", "imported.aon"]).json().as_array().unwrap().len(),
        4 * 13
    );

    folder.write("servers.json", &folder.read("servers.json").replace("${SECRET}", "s"));
    let calls = super::SERVERS.map(|server| format!("{}\n", call(&format!("{server}__whoami"), json!({}))));
    let run = folder.run_on(&["proxy", "imported.aon", "--servers", "servers.json"], &calls.concat());
    let mut servers: Vec<_> =
        run.stdout.lines().map(|line| said(&line.parse().unwrap())["server"].to_string()).collect();
    servers.sort();
    assert_eq!((servers.concat().as_str(), run.exit), (r#""new""newweb""old""oldweb""#, 0));
}

#[test]
fn a_mistake_in_the_file_is_named_with_its_place() {
    for (entries, cause) in [
        ("", "1:17: this file lists no servers"),
        (r#""a": {}"#, "either `command` or `url`"),
        (r#""a": {"command": "x", "args": "y"}"#, "`args` must be a list"),
        (r#""a": {"command": "x", "shared": "yes"}"#, "true or false"),
        (r#""a": {"url": "ftp://x"}"#, "http or https"),
        (r#""a": {"type": "sse", "url": "http://localhost"}"#, "HTTP+SSE"),
        (r#""a": {"command": "${AONTU_NOT_SET}"}"#, r#""AONTU_NOT_SET" is not set"#),
        (r#""a__b": {"command": "x"}, "a": {"command": "x"}"#, "NAME__TOOL"),
    ] {
        let folder = Folder::with(&[("s.json", &format!(r#"{{ "mcpServers": {{{entries}}} }}"#))]);
        let run = folder.run(&["tools", "import", "--servers", "s.json"]);
        assert!(run.exit == 2 && run.stderr.contains(cause) && run.stderr.contains("s.json:1:"), "{run:?}");
    }
}
