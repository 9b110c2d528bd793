//! What `serve` and the gateway share: who may reach them, metrics, and bounds on slow clients.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use super::start_up::refused;
use super::{Server, shop};
use crate::support::Folder;

const ORDERS: &str = "POST /db/the%20shop/query/orders";

/// The whole response to a request with just these headers.
pub fn exchange(server: &Server, request: &str, headers: &[&str]) -> String {
    let mut stream = TcpStream::connect(server.address).unwrap();
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    let _ = stream.write_all(format!("{request} HTTP/1.1\r\nconnection: close\r\n{headers}\r\n").as_bytes());
    let mut response = String::new();
    let _ = stream.read_to_string(&mut response);
    response
}

pub fn openssl(folder: &Folder, arguments: &str) {
    let run = Command::new("openssl").current_dir(folder.path("")).args(arguments.split(' ')).output();
    assert!(run.as_ref().is_ok_and(|run| run.status.success()), "openssl {arguments}: {run:?}");
}

/// `NAME.pem` and `NAME.key`: a self-signed certificate for `localhost`.
pub fn certify(folder: &Folder, name: &str) {
    let key = format!("-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key");
    let names = "-subj /CN=test -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    openssl(folder, &format!("req -x509 {key} {names} -out {name}.pem"));
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(25), "never: {what}");
        sleep(Duration::from_millis(50));
    }
}

fn metric(server: &Server, series: &str) -> u64 {
    let text = exchange(server, "GET /metrics", &["authorization: Bearer admin"]);
    text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok()).unwrap_or(0)
}

#[test]
fn a_foreign_host_or_origin_is_turned_away() {
    let folder = shop();
    let flags =
        "--public-url https://db.example:443 --allow-host inner.example --allow-origin https://App.example/";
    let (bare, named) =
        (Server::start(&folder, &[]), Server::start(&folder, &flags.split(' ').collect::<Vec<_>>()));
    for (headers, by_default, when_named) in [
        (&["host: LocalHost:1"][..], "200", "200"),
        (&["host: [::1]:1", "origin: http://localhost:6274"], "200", "200"),
        (&["host: db.example", "origin: https://db.example"], "403", "200"),
        (&["host: inner.example:8080"], "403", "200"),
        (&["host: localhost", "origin: https://app.example"], "403", "200"),
        (&["host: other.example", "origin: http://other.example"], "403", "403"),
        (&["host: localhost.other.example"], "403", "403"),
        (&["host: localhost", "host: other.example"], "403", "403"),
        (&["host: localhost", "origin: null"], "403", "403"),
        (&["host: localhost", "origin: http://app.example"], "403", "403"),
        (&["host: localhost", "origin: https://app.example.other.example"], "403", "403"),
        (&["host: localhost", "origin: http://localhost:1@other.example"], "403", "403"),
        (&["host: localhost", "origin: https://app.example", "origin: https://other.example"], "403", "403"),
    ] {
        let headers = [headers, &["authorization: Bearer sofia"]].concat();
        let status = |server| exchange(server, ORDERS, &headers)[9..12].to_owned();
        assert_eq!([status(&bare), status(&named)], [by_default, when_named], "{headers:?}");
    }
    assert!(exchange(&bare, "GET /health", &["host: other.example"]).starts_with("HTTP/1.1 200"));

    let page = ["origin: https://app.example", "access-control-request-headers: authorization"];
    let preflight = exchange(&named, "OPTIONS /db/the%20shop/query/orders", &page);
    assert!(preflight.starts_with("HTTP/1.1 204") && preflight.contains("allow-headers: authorization"));
    assert!(exchange(&named, ORDERS, &page).contains("access-control-allow-origin: https://app.example\r\n"));
    assert!(!exchange(&named, ORDERS, &["origin: http://localhost:6274"]).contains("access-control"));
}

#[test]
fn it_speaks_tls_to_curl() {
    let folder = shop();
    certify(&folder, "own");
    let server = Server::start(&folder, &["--tls-cert", "own.pem", "--tls-key", "own.key"]);
    let _silent = TcpStream::connect(server.address).unwrap();
    assert!(!exchange(&server, "GET /health", &[]).contains("HTTP"));
    let url = format!("https://localhost:{}/db/the%20shop/query/letters", server.address.port());
    for version in [&["--tlsv1.3"][..], &["--tls-max", "1.2"]] {
        let mut curl = Command::new("curl");
        curl.args(["--noproxy", "*", "--cacert"]).arg(folder.path("own.pem")).args(version).arg(&url);
        curl.args(["-H", "authorization: Bearer sofia", "-d", r#"{"args":{"upTo":3,"each":1000000}}"#]);
        let rows: serde_json::Value = serde_json::from_slice(&curl.output().unwrap().stdout).unwrap();
        assert_eq!(rows["rows"][2]["text"].as_str().unwrap().len(), 1_000_000);
    }
}

#[test]
fn an_unsound_setting_stops_it() {
    let folder = shop();
    ["own", "other"].iter().for_each(|name| certify(&folder, name));
    for (flags, fault) in [
        ("--tls-cert own.pem", "--tls-key"),
        ("--tls-cert own.pem --tls-key other.key", "cannot use other.key"),
        ("--tls-cert own.key --tls-key own.key", "own.key holds no certificate"),
        ("--tls-cert own.pem --tls-key own.pem", "own.pem holds no private key"),
        ("--allow-origin app.example", "is not an origin"),
        ("--allow-origin https://*.example", "is not an origin"),
        ("--allow-origin https://app.example/page", "is not an origin"),
        ("--allow-host https://db.example", "is not a host's name"),
        ("--public-url db.example", "is not a URL"),
        ("--jwt-scope tools", "cannot be used with"),
    ] {
        let flags = format!("--db shop.db --tokens tokens.json {flags}");
        let run = refused(&folder, &flags.split(' ').collect::<Vec<_>>());
        assert!(run.exit == 2 && run.stderr.contains(fault), "{flags}: {run:?}");
    }
}

#[test]
fn metrics_count_both_transports_and_take_no_label_from_a_caller() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    for route in ["query/orders", "query/staff", "query/made-up", "query/a%2Fb%20c"] {
        server.http("sofia").call(route, "{}");
    }
    for name in ["orders", "invented"] {
        server.socket("sofia").ask(&json!({"type": "query", "id": "1", "name": name}));
    }
    assert!(exchange(&server, "GET /metrics", &[]).starts_with("HTTP/1.1 401"));
    for (labels, count) in [
        (r#"tool="orders",code="ALLOWED""#, 2),
        (r#"tool="a/b c",code="ALLOWED""#, 1),
        (r#"tool="staff",code="ROLE_NOT_ALLOWED""#, 1),
        (r#"tool="",code="UNKNOWN_QUERY""#, 2),
        (r#"tool="",code="UNAUTHORIZED""#, 1),
    ] {
        assert_eq!(metric(&server, &format!("aontu_decisions_total{{{labels}}}")), count, "{labels}");
    }
    assert_eq!(metric(&server, "aontu_call_duration_seconds_count"), 6);
    let open = Server::start(&folder, &["--public-metrics"]);
    assert!(exchange(&open, "GET /metrics", &[]).contains("\naontu_connections 1\n"));
}

#[test]
fn a_connection_past_the_limit_is_told_to_come_back() {
    let folder = shop();
    let server = Server::start(&folder, &["--max-connections", "1"]);
    let mut first = server.http("sofia");
    assert_eq!(first.call("query/orders", "{}").status, 200);
    assert_eq!(server.http("").receive().unwrap().outcome(), "503 OVERLOADED");
    drop(first);
    eventually("there is room", || exchange(&server, "GET /health", &[]).starts_with("HTTP/1.1 200"));
}

/// An answer is larger than the kernel's buffers, and the cap has room for four.
#[test]
fn the_caller_who_does_not_read_loses_connections_and_nobody_else_does() {
    const CAP: u64 = 50_000_000;
    let folder = shop();
    let server = Server::start(&folder, &["--max-backlog", &CAP.to_string()]);
    let arguments = json!({"upTo": 12, "each": 1_000_000});
    let ask = |token| {
        let mut client = server.http(token);
        client.send("POST", "/db/the%20shop/query/letters", &json!({"args": arguments}).to_string()).unwrap();
        client
    };
    let frame = json!({"type": "query", "id": "1", "name": "letters", "args": arguments});
    let answered = || metric(&server, r#"aontu_decisions_total{tool="letters",code="ALLOWED"}"#);
    let evictions = || metric(&server, "aontu_evictions_total");

    let mut slow = ask("lukas");
    eventually("the first answer is held", || metric(&server, "aontu_backlog_bytes") > 12_000_000);
    let deaf: Vec<_> = (0..5).map(|_| ask("sofia")).collect();
    eventually("two are closed", || answered() == 6 && evictions() == 2);
    let mut socket = server.socket("sofia");
    (0..4).for_each(|_| socket.send(&frame));
    eventually("the socket is closed, after the other three", || evictions() == 6);

    assert!(metric(&server, "aontu_backlog_bytes") <= CAP);
    assert_eq!(slow.receive().unwrap().json()["rows"].as_array().unwrap().len(), 12);
    assert!(deaf.into_iter().all(|mut client| client.receive().is_err()) && socket.0.read().is_err());
    assert_eq!(server.socket("sofia").ask(&frame)["data"]["rows"].as_array().unwrap().len(), 12);
    eventually("nothing is held", || metric(&server, "aontu_backlog_bytes") == 0);
}
