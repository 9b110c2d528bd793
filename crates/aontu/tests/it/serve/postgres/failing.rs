use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use serde_json::json;

use super::{Server, database, numbers, shop_in};
use crate::postgres::{PASSWORD, Postgres, eventually, pause};

const BUDGET: usize = 400;

#[test]
fn killing_a_replica_and_postgresql_loses_no_acknowledged_write_and_overspends_nothing() {
    let mut postgres = Postgres::start("synchronous_commit = off");
    let folder = shop_in(&postgres);
    let policy = format!(
        "memory: made: {{ keep: total, per: everyone }}
tools: transfer: {{ on_call: made: 1, rules: budget: {{ of: recall(made), require: below({BUDGET}) }} }}"
    );
    folder.write("registry.aon", &(folder.read("registry.aon") + &policy));
    let (mut doomed, lasting) = (Server::start(&folder, &[]), Server::start(&folder, &[]));
    let mut watcher = lasting.socket("sofia");
    watcher.ask(&json!({"type": "subscribe", "id": "s", "name": "refunds"}));
    let (next, acknowledged) = (AtomicI64::new(1), Mutex::new(BTreeSet::new()));
    let start = Instant::now();
    let count = || acknowledged.lock().unwrap().len();
    thread::scope(|scope| {
        for mut http in [&doomed, &lasting].repeat(4).into_iter().map(|replica| replica.http("sofia")) {
            let (next, acknowledged) = (&next, &acknowledged);
            scope.spawn(move || {
                while let n = next.fetch_add(1, Relaxed)
                    && let Ok(response) = http.try_call("execute/transfer", &json!({"n": n}).to_string())
                {
                    match response.status {
                        200 => _ = acknowledged.lock().unwrap().insert(n),
                        403 => break,
                        _ => pause(start),
                    }
                }
            });
        }
        eventually(|| count() > 40);
        doomed.child.kill().unwrap();
        eventually(|| count() > 80);
        postgres.kill();
        eventually(|| lasting.http("sofia").call("query/orders", "{}").outcome() == "503 OVERLOADED");
        eventually(|| lasting.http("").request("GET", "/health/ready", "").json()["status"] == "degraded");
        postgres.run();
    });
    let debits = numbers(&folder, "SELECT n FROM debits ORDER BY n");
    assert_eq!(debits, numbers(&folder, "SELECT n FROM credits ORDER BY n"));
    // Each of the eight callers may have had one call counted that did not run.
    assert!((BUDGET - 8..=BUDGET).contains(&debits.len()), "{}", debits.len());
    assert!(acknowledged.into_inner().unwrap().is_subset(&debits.into_iter().collect()));

    // The subscription has outlasted it all, and hears of another replica's write.
    Server::start(&folder, &[]).http("sofia").call("execute/refund", r#"{"orderId":1,"reason":"late"}"#);
    assert_eq!(watcher.receive()["rows"], json!([{"reason": "late"}]));
    drop(watcher);
    lasting.terminate();
    assert!(!lasting.finish().contains(PASSWORD));
}

#[test]
fn while_postgresql_hangs_calls_are_refused_and_the_server_still_answers() {
    let postgres = Postgres::start("");
    let folder = shop_in(&postgres);
    folder.write("registry.aon", &(folder.read("registry.aon") + "tools: transfer: timeout_ms: 500"));
    let server = Server::start(&folder, &[]);
    assert_eq!(server.http("sofia").call("execute/transfer", r#"{"n":1}"#).status, 200);
    postgres.frozen(|| {
        let mut waiting: Vec<_> = (0..8).map(|_| server.http("sofia")).collect();
        waiting.iter_mut().for_each(|http| http.send("POST", "/db/the%20shop/query/rare", "").unwrap());
        assert_eq!(server.http("sofia").call("query/staff", "{}").outcome(), "403 ROLE_NOT_ALLOWED");
        // That was answered while the others still wait for the store.
        for http in &waiting {
            let stream = http.stream.get_ref();
            stream.set_nonblocking(true).unwrap();
            assert!(stream.peek(&mut [0]).is_err());
            stream.set_nonblocking(false).unwrap();
        }
        assert_eq!(
            server.http("sofia").call("execute/transfer", r#"{"n":2}"#).outcome(),
            "503 WRITE_OVERLOADED"
        );
        waiting
            .iter_mut()
            .for_each(|http| assert_eq!(http.receive().unwrap().outcome(), "500 INTERNAL_ERROR"));
    });
    eventually(|| server.http("sofia").call("query/rare", "{}").status == 200);
    eventually(|| server.http("sofia").call("execute/transfer", r#"{"n":3}"#).status == 200);
    assert_eq!(database(&folder).run("SELECT n FROM debits ORDER BY n"), ["1", "3"]);
}

#[test]
fn replicas_hash_a_principal_alike() {
    let folder = super::shop();
    for log in ["one", "other"] {
        Server::start(&folder, &["--audit", log]).http("sofia").call("query/staff", "{}");
    }
    let [one, other] = ["one", "other"].map(|log| folder.read(log).parse::<serde_json::Value>().unwrap());
    assert!(
        one["principal"].is_string()
            && one["principal"] == other["principal"]
            && !folder.path("aontu").exists()
    );
}
