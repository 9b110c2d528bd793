//! The server never outlives the proxy, nor the proxy the server.

use std::io::{Read, Write};
use std::process::Child;

use serde_json::json;

use super::{End, call, folder, text};

/// It ignores the end of its input and SIGTERM, and so does a child of its own.
const STUBBORN: &str = r#"trap '' TERM; sleep 100 & echo '{"jsonrpc":"2.0","method":"ready"}'; wait"#;

/// The server and its child share the proxy's standard error, which ends only when all of them have.
fn all_have_ended(mut proxy: Child) -> Option<i32> {
    let (mut stderr, (done, ended)) = (proxy.stderr.take().unwrap(), std::sync::mpsc::channel());
    std::thread::spawn(move || done.send(stderr.read_to_end(&mut Vec::new()).is_ok()));
    assert!(ended.recv_timeout(super::PATIENCE).unwrap());
    proxy.wait().unwrap().code()
}

#[test]
fn a_stubborn_server_is_stopped_when_input_ends_or_the_proxy_is_killed() {
    for is_killed in [false, true] {
        let folder = folder();
        let mut proxy = folder.command(&["proxy", "r.aon", "--", "sh", "-c", STUBBORN]).spawn().unwrap();
        let mut client = End::client_of(&mut proxy);
        assert_eq!(client.next()["method"], "ready");
        if is_killed {
            proxy.kill().unwrap()
        } else {
            client.output = None
        }
        assert_eq!(all_have_ended(proxy), (!is_killed).then_some(0));
    }
}

#[test]
fn the_proxy_exits_as_the_server_does_and_takes_its_children_along() {
    let folder = folder();
    let proxy = folder.command(&["proxy", "r.aon", "--", "sh", "-c", "sleep 100 & exit 3"]).spawn().unwrap();
    assert_eq!(all_have_ended(proxy), Some(3));
    assert_eq!(folder.run(&["proxy", "r.aon", "--", "sh", "-c", "echo their log >&2"]).stderr, "their log\n");
}

#[test]
fn no_server_starts_without_a_usable_registry() {
    let folder = folder();
    assert_eq!(folder.run(&["proxy", "r.aon", "--", "./no-such-server"]).exit, 2);
    folder.write("r.aon", "argschemas: t: {}, tools: t: alowed_roles: []");
    assert_eq!(folder.run(&["proxy", "r.aon", "--", "touch", "started"]).exit, 4);
    assert!(!folder.path("started").exists());
}

#[test]
fn a_server_that_dies_in_the_middle_of_an_answer_gives_an_error() {
    for fragment in [r#"{"jsonrpc":"2.0","id":1,"result":{"content":[{"te"#, r#"{"result":{"con"#] {
        let (folder, server) = (folder(), format!("read -r line; printf %s '{fragment}'; exit 9"));
        let run = folder.run_on(
            &["proxy", "r.aon", "--", "sh", "-c", &server],
            &format!("{}\n", call(1, "echo", json!({}))),
        );
        assert_eq!(
            (&run.json()["id"], &run.json()["error"]["code"], run.exit),
            (&json!(1), &json!(-32603), 9)
        );
    }
}

#[test]
fn a_server_that_does_not_read_holds_up_nothing() {
    let folder = folder();
    let mut proxy = folder.command(&["proxy", "r.aon", "--", "sleep", "100"]).spawn().unwrap();
    let mut client = End::client_of(&mut proxy);
    let long = json!({"text": "x".repeat(15 << 20)});
    client.send(call(1, "echo", long.clone()));
    assert!(text(&client.ask(call(2, "secret", json!({})))).contains("ROLE_NOT_ALLOWED"));
    assert!(text(&client.ask(call(3, "slow", json!({})))).contains("TIMEOUT"));
    (4..8).for_each(|id| client.send(call(id, "echo", long.clone())));
    assert_eq!(client.next()["error"]["message"], "the server has stopped reading");
    client.output = None;
    assert_eq!(all_have_ended(proxy), Some(0));
}

#[test]
fn a_last_answer_waits_for_a_slow_client() {
    let (folder, answer) =
        (folder(), json!({"jsonrpc": "2.0", "id": 1, "result": {"text": "x".repeat(1 << 20)}}));
    folder.write("answer", &format!("{answer}\n"));
    let mut proxy =
        folder.command(&["proxy", "r.aon", "--", "sh", "-c", "read -r line; cat answer"]).spawn().unwrap();
    writeln!(proxy.stdin.as_ref().unwrap(), "{}", call(1, "echo", json!({}))).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(End::client_of(&mut proxy).next() == answer && proxy.wait().unwrap().success());
}
