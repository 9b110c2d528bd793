use serde_json::{Value as Json, json};

use super::{Server, database, shop};

fn subscribe(id: &str, name: &str, arguments: &Json) -> Json {
    json!({"type": "subscribe", "id": id, "name": name, "args": arguments})
}

#[test]
fn rows_come_again_only_when_a_commit_changes_them() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut socket = server.socket("sofia");
    assert_eq!(
        socket.ask(&subscribe("s", "refunds", &json!({}))),
        json!({"type": "subscribed", "id": "s", "rows": []})
    );
    assert_eq!(socket.ask(&subscribe("s", "orders", &json!({})))["error"]["code"], "INVALID_REQUEST");
    socket.ask(&subscribe("cell", "cell", &json!({"key": "k"})));
    // A frame for the marker, and none before it, shows that the other subscription stayed silent.
    let mark = |value: i32| {
        server.http("sofia").call("execute/put", &json!({"key": "k", "value": value}).to_string())
    };

    server.http("lukas").call("execute/refund", r#"{"orderId":3,"reason":"his"}"#);
    for value in [1, 2] {
        mark(value);
        assert_eq!(socket.receive()["id"], "cell");
    }
    server.http("sofia").call("execute/refund", r#"{"orderId":1,"reason":"hers"}"#);
    assert_eq!(socket.receive(), json!({"type": "live", "id": "s", "rows": [{"reason": "hers"}]}));
    database(&folder).run("UPDATE refunds SET reason = 'from outside'");
    assert_eq!(socket.receive()["rows"], json!([{"reason": "from outside"}]));

    assert_eq!(
        socket.ask(&json!({"type": "unsubscribe", "id": "s"})),
        json!({"type": "unsubscribed", "id": "s"})
    );
    server.http("sofia").call("execute/refund", r#"{"orderId":1,"reason":"unseen"}"#);
    for value in [3, 4] {
        mark(value);
        assert_eq!(socket.receive()["id"], "cell");
    }
}

#[test]
fn a_subscription_is_decided_like_any_call_after_its_digest() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut socket = server.socket("sofia");
    let digest = server.http("").request("GET", "/capabilities", "").json()["registry"]["digest"].clone();
    let mut with_digest = |name, digest: &Json| {
        socket.ask(&json!({"type": "subscribe", "id": name, "name": name, "registryDigest": digest}))
    };
    assert_eq!(with_digest("nothing", &json!("stale"))["error"]["code"], "REGISTRY_MISMATCH");
    assert_eq!(with_digest("nothing", &digest)["error"]["code"], "UNKNOWN_QUERY");
    assert_eq!(with_digest("wipe", &digest)["error"]["code"], "UNKNOWN_QUERY");
    assert_eq!(with_digest("staff", &digest)["error"]["code"], "ROLE_NOT_ALLOWED");
    assert_eq!(with_digest("orders", &digest)["type"], "subscribed");
    let answer = socket.ask(&subscribe("his", "orders", &json!({"customerId": "c_lukas"})));
    assert_eq!(answer["error"]["code"], "ARGUMENT_NOT_ALLOWED");
    for index in 1..64 {
        assert_eq!(socket.ask(&subscribe(&index.to_string(), "orders", &json!({})))["type"], "subscribed");
    }
    assert_eq!(socket.ask(&subscribe("65", "orders", &json!({})))["error"]["code"], "TOO_MANY_SUBSCRIPTIONS");
}

#[test]
fn a_live_query_that_fails_says_so_and_ends() {
    let folder = shop();
    let server = Server::start(&folder, &["--max-rows", "2"]);
    let mut socket = server.socket("sofia");
    socket.ask(&subscribe("s", "orders", &json!({})));
    database(&folder).run("INSERT INTO orders VALUES (4, 'c_sofia', 'rug')");
    let answer = socket.receive();
    assert_eq!([&answer["id"], &answer["error"]["code"]], ["s", "RESULT_TOO_LARGE"]);
    assert_eq!(socket.ask(&subscribe("s", "refunds", &json!({})))["type"], "subscribed");
}

#[test]
fn a_reader_that_falls_behind_holds_up_nobody_and_skips_to_the_present() {
    const COMMITS: usize = 40;
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let (mut slow, mut prompt, mut writer) =
        (server.socket("sofia"), server.socket("sofia"), server.http("sofia"));
    let count = |frame: Json| frame["rows"][0]["text"].as_str().unwrap().trim().parse::<usize>().unwrap();
    slow.ask(&subscribe("large", "letters", &json!({"upTo": 4, "each": 1 << 20})));
    prompt.ask(&subscribe("small", "letters", &json!({"upTo": 1, "each": 1})));
    for n in 1..=COMMITS {
        assert_eq!(writer.call("execute/transfer", &json!({"n": n}).to_string()).status, 200);
        assert_eq!(count(prompt.receive()), n);
    }
    let behind = std::iter::repeat_with(|| count(slow.receive())).take_while(|seen| *seen < COMMITS).count();
    assert!(behind < COMMITS / 2, "{behind} frames were queued");
}

#[test]
fn a_subscription_past_the_servers_limit_is_overloaded_until_one_ends() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let orders = |id: &str| subscribe(id, "orders", &json!({}));
    let mut sockets: Vec<_> = (0..64).map(|_| server.socket("sofia")).collect();
    for socket in &mut sockets {
        (0..64).for_each(|id| assert_eq!(socket.ask(&orders(&id.to_string()))["type"], "subscribed"));
    }
    let mut late = server.socket("sofia");
    assert_eq!(late.ask(&orders("late"))["error"]["code"], "OVERLOADED");
    assert_eq!(sockets[0].ask(&json!({"type": "unsubscribe", "id": "0"}))["type"], "unsubscribed");
    assert_eq!(late.ask(&orders("late"))["type"], "subscribed");
}
