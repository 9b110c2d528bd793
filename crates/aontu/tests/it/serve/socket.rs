use serde_json::{Value as Json, json};
use tungstenite::Message;

use super::http::REFUSALS;
use super::{Server, shop};

#[test]
fn the_refusals_are_those_of_http() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    for [token, route, arguments, outcome] in REFUSALS {
        let ((kind, name), arguments) = (route.split_once('/').unwrap(), arguments.parse::<Json>().unwrap());
        let answer =
            server.socket(token).ask(&json!({"type": kind, "id": "a\"b", "name": name, "args": arguments}));
        assert_eq!(
            [&answer["type"], &answer["id"], &answer["error"]["code"]],
            ["error", "a\"b", &outcome[4..]]
        );
    }
}

#[test]
fn a_bad_frame_gets_an_error_and_the_socket_goes_on() {
    let folder = shop();
    let server = Server::start(&folder, &["--max-body", "200"]);
    let mut socket = server.socket("sofia");
    for (frame, code) in [
        (r#"{"type":"query","id":"1","sql":"SELECT * FROM orders"}"#, "SQL_NOT_ACCEPTED"),
        (r#"{"type":"execute","id":"1","sql":"DELETE FROM orders"}"#, "SQL_NOT_ACCEPTED"),
        (r#"{"type":"transaction","id":"1","statements":[]}"#, "SQL_NOT_ACCEPTED"),
        (r#"{"type":"subscribe","id":"1","table":"orders"}"#, "SQL_NOT_ACCEPTED"),
        (r#"{"type":"dance","id":"1"}"#, "INVALID_REQUEST"),
        (r#"{"type":"query","name":"orders"}"#, "INVALID_REQUEST"),
        (r#"{"type":"query","id":"1","name":7}"#, "INVALID_REQUEST"),
        ("[]", "INVALID_REQUEST"),
        (r#"{"type":"#, "INVALID_JSON"),
    ] {
        socket.0.send(Message::text(frame)).unwrap();
        assert_eq!(socket.receive()["error"]["code"], code, "{frame}");
    }
    let big = json!({"__sirannon_int": "9007199254740993"});
    let answer = socket.ask(&json!({"type": "query", "id": "2", "name": "echo", "args": {"value": big}}));
    assert_eq!(
        answer,
        json!({"type": "result", "id": "2", "data": {"rows": [{"value": big, "type": "integer"}]}})
    );
    assert_eq!(socket.ask(&json!({"padding": " ".repeat(200)})), json!({"closed": 1009}));
}

#[test]
fn a_read_sees_the_writes_that_were_sent_before_it() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut socket = server.socket("sofia");
    let reasons: Vec<_> = (0..200).map(|index| index.to_string()).collect();
    for reason in &reasons {
        socket.send(&json!({"type": "execute", "id": reason, "name": "refund", "args": {"orderId": 1, "reason": reason}}));
    }
    socket.send(&json!({"type": "query", "id": "last", "name": "refunds"}));
    for (reason, row_id) in reasons.iter().zip(1..) {
        let data = json!({"results": [{"changes": 1, "lastInsertRowId": row_id}]});
        assert_eq!(socket.receive(), json!({"type": "result", "id": reason, "data": data}));
    }
    assert_eq!(socket.receive()["data"]["rows"].as_array().unwrap().len(), reasons.len());
}

#[test]
fn the_token_may_come_as_a_subprotocol_and_a_bad_one_closes_the_socket() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    let mut browser = server
        .socket_with(|request| request.with_sub_protocol("sirannon.v1").with_sub_protocol("bearer.lukas"));
    assert_eq!(
        browser.ask(&json!({"type": "query", "id": "1", "name": "orders"}))["data"]["rows"][0]["id"],
        3
    );
    assert_eq!(server.socket("guess").receive(), json!({"closed": 4401}));
    assert_eq!(server.socket_with(|request| request).receive(), json!({"closed": 4401}));
}
