use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use serde_json::{Value as Json, json};

use super::{Server, shop};

const SECRET: &str = "a secret for tests, of 32 bytes or more";

fn signed(algorithm: Algorithm, secret: &str, claims: &Json) -> String {
    let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::new(algorithm), claims, &key).unwrap()
}

fn outcome(server: &Server, token: &str) -> String {
    server.http(token).call("query/orders", "{}").outcome()
}

#[test]
fn only_a_listed_token_is_let_in() {
    let folder = shop();
    let server = Server::start(&folder, &[]);
    for token in ["", "sofi", "sofiaa", "Sofia", "sofia\r\nauthorization: Bearer lukas"] {
        let response = server.http(token).call("query/nothing", "{}");
        assert_eq!(response.outcome(), "401 UNAUTHORIZED", "{token}");
        assert!(response.head.contains("www-authenticate: Bearer"));
    }
}

#[test]
fn a_jwt_needs_the_keys_algorithm_and_an_expiry() {
    let folder = shop();
    folder.write("key", &format!("\u{feff}{SECRET}\r\n"));
    let server = Server::start_bare(&folder, &["--jwt-key", "key"]);
    let (now, good) = (get_current_timestamp(), |claims| signed(Algorithm::HS256, SECRET, &claims));
    let claims = json!({"customerId": "c_lukas", "exp": now + 600});
    assert_eq!(server.http(&good(claims.clone())).call("query/orders", "{}").json()["rows"][0]["id"], 3);
    let payload = good(claims.clone()).split('.').nth(1).unwrap().to_owned();
    for token in [
        good(json!({"customerId": "c_lukas"})),
        good(json!({"customerId": "c_lukas", "exp": "never"})),
        good(json!({"customerId": "c_lukas", "exp": now - 1})),
        good(json!({"customerId": "c_lukas", "exp": now + 600, "nbf": now + 300})),
        good(json!({"customerId": "c_lukas", "exp": now + 600, "aud": "another service"})),
        signed(Algorithm::HS512, SECRET, &claims),
        signed(Algorithm::HS256, "another secret, as long as the real one", &claims),
        // {"alg":"none"}
        format!("eyJhbGciOiJub25lIn0.{payload}."),
        "sofia".into(),
    ] {
        assert_eq!(outcome(&server, &token), "401 UNAUTHORIZED", "{token}");
    }

    let strict =
        Server::start_bare(&folder, &["--jwt-key", "key", "--jwt-audience", "shop", "--jwt-issuer", "us"]);
    let with = |audience: Json, issuer: Json| {
        good(json!({"customerId": "c", "exp": now + 600, "aud": audience, "iss": issuer}))
    };
    assert_eq!(outcome(&strict, &with(json!("shop"), json!("us"))), "200");
    for token in [good(claims), with(json!("bank"), json!("us")), with(json!("shop"), json!("them"))] {
        assert_eq!(outcome(&strict, &token), "401 UNAUTHORIZED");
    }
}

#[test]
fn expiry_ends_a_socket_and_a_remembered_token() {
    let folder = shop();
    folder.write("key", SECRET);
    let server = Server::start_bare(&folder, &["--jwt-key", "key"]);
    let token = signed(
        Algorithm::HS256,
        SECRET,
        &json!({"customerId": "c_sofia", "exp": get_current_timestamp() + 5}),
    );
    let mut socket = server.socket(&token);
    assert_eq!(socket.ask(&json!({"type": "subscribe", "id": "s", "name": "orders"}))["type"], "subscribed");
    assert_eq!(socket.receive(), json!({"closed": 4401}));
    assert_eq!(outcome(&server, &token), "401 UNAUTHORIZED");
}

/// The file holds an RSA, a P-256, a P-384 and an Ed25519 key, each with a token that Node.js signed.
#[test]
fn a_public_key_checks_signatures_and_is_never_a_secret() {
    let keys: Vec<Json> = serde_json::from_str(include_str!("public-keys.json")).unwrap();
    let folder = shop();
    let text = |value: &Json| value.as_str().unwrap().to_owned();
    let claims = json!({"customerId": "c_sofia", "exp": get_current_timestamp() + 600});
    for (index, key) in keys.iter().enumerate() {
        let bare: String = text(&key["pem"]).lines().filter(|line| !line.starts_with('-')).collect();
        for file in [text(&key["pem"]), key["jwk"].to_string(), bare] {
            folder.write("key", &file);
            let server = Server::start_bare(&folder, &["--jwt-key", "key"]);
            assert_eq!(outcome(&server, &text(&key["token"])), "200", "{file}");
            assert_eq!(outcome(&server, &text(&keys[(index + 1) % keys.len()]["token"])), "401 UNAUTHORIZED");
            assert_eq!(outcome(&server, &signed(Algorithm::HS256, file.trim(), &claims)), "401 UNAUTHORIZED");
        }
    }
    folder.write("key", &json!({"keys": keys.iter().map(|key| &key["jwk"]).collect::<Vec<_>>()}).to_string());
    let server = Server::start_bare(&folder, &["--jwt-key", "key"]);
    keys.iter().for_each(|key| assert_eq!(outcome(&server, &text(&key["token"])), "200"));
}
