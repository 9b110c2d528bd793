use std::collections::BTreeSet;
use std::sync::mpsc;
use std::thread;

use serde_json::json;

use super::{Server, database, is_postgres, numbers, shop};

/// Stops the server by `stop` while many connections write, and gives what was acknowledged.
fn acknowledged_until(server: &mut Server, from: i64, stop: impl FnOnce(&mut Server)) -> BTreeSet<i64> {
    let (sender, receiver) = mpsc::channel();
    for connection in 0..16 {
        let (mut http, sender) = (server.http("sofia"), sender.clone());
        thread::spawn(move || {
            for n in (from + connection * 10_000..).take(10_000) {
                let Ok(response) = http.try_call("execute/transfer", &json!({"n": n}).to_string()) else {
                    return;
                };
                sender.send((n, response.status)).unwrap();
            }
        });
    }
    drop(sender);
    let mut answers: Vec<_> = receiver.iter().take(300).collect();
    stop(server);
    answers.extend(receiver);
    assert!(answers.len() >= 300 && answers.iter().all(|(_, status)| *status == 200));
    answers.into_iter().map(|(n, _)| n).collect()
}

#[test]
fn after_kill_9_every_acknowledged_write_is_there_and_none_is_half_done() {
    let folder = shop();
    let mut acknowledged = BTreeSet::new();
    for round in 0..5 {
        let mut server = Server::start(&folder, &[]);
        acknowledged.extend(acknowledged_until(&mut server, 1 + round * 1_000_000, |server| {
            server.child.kill().unwrap()
        }));
    }
    let debits = numbers(&folder, "SELECT n FROM debits ORDER BY n");
    assert_eq!(debits, numbers(&folder, "SELECT n FROM credits ORDER BY n"));
    assert!(acknowledged.is_subset(&debits.into_iter().collect()));
}

#[test]
fn sigterm_answers_every_write_that_it_keeps_and_leaves_one_whole_file() {
    let folder = shop();
    let in_sqlite = "SELECT length(group_concat(sql)) FROM sqlite_schema";
    let schema = if is_postgres(&folder) {
        "SELECT count(*) FROM pg_tables WHERE tablename !~ '^aontu_'"
    } else {
        in_sqlite
    };
    let before = numbers(&folder, schema);
    let mut server = Server::start(&folder, &[]);
    let (mut socket, _idle) = (server.socket("sofia"), server.http("sofia"));
    socket.ask(&json!({"type": "subscribe", "id": "s", "name": "orders"}));
    let acknowledged = acknowledged_until(&mut server, 1, |server| server.terminate());
    assert_eq!(socket.receive(), json!({"closed": 1001}));
    drop(socket);
    server.finish();
    assert!(!folder.path("shop.db-wal").exists());
    assert_eq!(Vec::from_iter(acknowledged), numbers(&folder, "SELECT n FROM credits ORDER BY n"));
    assert_eq!(numbers(&folder, schema), before);
    assert!(is_postgres(&folder) || database(&folder).run("PRAGMA journal_mode") == ["wal"]);
}

#[test]
fn writes_that_share_a_commit_fail_alone() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    for (round, (name, arguments, code)) in (0..).zip([
        ("transfer", json!({"n": -5}), "QUERY_ERROR"),
        ("refund", json!({"orderId": 3, "reason": "x"}), "PRECONDITION_FAILED"),
        ("abandon", json!({"n": -5}), "QUERY_ERROR"),
        ("note", json!({"orderId": 999}), "QUERY_ERROR"),
        ("stall", json!({}), "QUERY_TIMEOUT"),
    ]) {
        // While the lock is held the writes queue, and so they run as one group.
        let holder = database(&folder);
        holder.lock();
        let mut socket = server.socket("sofia");
        let good = |n: i64| json!({"type": "execute", "id": "good", "name": "transfer", "args": {"n": round * 4 + n}});
        let bad = json!({"type": "execute", "id": "bad", "name": name, "args": arguments});
        [good(1), good(2), bad.clone(), good(3), bad, good(4)].iter().for_each(|frame| socket.send(frame));
        socket.ask(&json!({"type": "unsubscribe", "id": "all were taken"}));
        holder.run("COMMIT");
        let codes: Vec<_> = (0..6).map(|_| socket.receive()["error"]["code"].clone()).collect();
        assert_eq!(json!(codes), json!([null, null, code, null, code, null]), "{name}");
    }
    let expected = Vec::from_iter(1..=20);
    assert_eq!(numbers(&folder, "SELECT n FROM debits ORDER BY n"), expected);
    assert_eq!(numbers(&folder, "SELECT n FROM credits ORDER BY n"), expected);
    assert_eq!(numbers(&folder, "SELECT count(*) FROM notes"), [0]);
}

#[test]
fn a_full_queue_and_a_held_lock_answer_503_and_reads_go_on() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let holder = database(&folder);
    holder.lock();
    let mut sockets: Vec<_> = (0..11).map(|_| server.socket("sofia")).collect();
    for (socket, hundreds) in sockets.iter_mut().zip(1..) {
        for n in hundreds * 100..hundreds * 100 + 100 {
            socket.send(&json!({"type": "execute", "id": "w", "name": "transfer", "args": {"n": n}}));
        }
    }
    let refused = server.http("sofia").call("execute/transfer", r#"{"n":1}"#);
    assert_eq!(refused.outcome(), "503 WRITE_OVERLOADED");
    assert!(refused.head.contains("retry-after: 1\r\n"));
    assert_eq!(server.http("sofia").call("query/orders", "{}").status, 200);
    for socket in &mut sockets {
        (0..100).for_each(|_| assert_eq!(socket.receive()["error"]["code"], "WRITE_OVERLOADED"));
    }
    holder.run("COMMIT");
    assert_eq!(server.http("sofia").call("execute/transfer", r#"{"n":1}"#).status, 200);
    assert_eq!(numbers(&folder, "SELECT n FROM debits"), [1]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_cannot_be_audited_is_an_internal_error_and_does_not_run() {
    let folder = shop();
    let server = Server::start(&folder, &["--audit", "/dev/full"]);
    assert_eq!(server.http("sofia").call("execute/transfer", r#"{"n":1}"#).outcome(), "500 INTERNAL_ERROR");
    assert!(numbers(&folder, "SELECT n FROM debits").is_empty());
}

#[test]
fn the_audit_log_says_what_became_of_each_call() {
    let folder = shop();
    let server = Server::start(&folder, &["--audit", "log"]);
    let mut socket = server.socket_with(|request| {
        request.with_header("authorization", "Bearer sofia").with_header("conversation-id", "k")
    });
    let refund = json!({"orderId": 999, "reason": "r"});
    socket.ask(&json!({"type": "execute", "id": "a", "name": "transfer", "args": {"n": 1}}));
    socket.ask(&json!({"type": "execute", "id": "b", "name": "refund", "args": refund}));
    socket.ask(&json!({"type": "subscribe", "id": "c", "name": "orders"}));
    let lines: Vec<serde_json::Value> =
        folder.read("log").lines().map(|line| line.parse().unwrap()).collect();
    let told = lines.chunks(2).map(|pair| {
        assert!(
            ["id", "principal", "tool", "call_id"].iter().all(|key| pair[0][key] == pair[1][key]),
            "{pair:?}"
        );
        json!([
            pair[0]["decision"],
            pair[1]["conversation"],
            pair[1]["call_id"],
            pair[1]["outcome"],
            pair[1]["code"]
        ])
    });
    assert_eq!(
        serde_json::Value::from_iter(told),
        json!([
            ["allow", "k", "a", "done", null],
            ["allow", "k", "b", "failed", "PRECONDITION_FAILED"],
            ["allow", "k", "c", "done", null]
        ])
    );
}
