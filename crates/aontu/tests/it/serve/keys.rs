//! Keys that are unfit, keys at a URL, and what a client is told of tokens.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread;

use aontu_net::rustls::{ServerConnection, StreamOwned};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use serde_json::{Value as Json, json};

use super::listener::{certify, eventually, exchange, openssl};
use super::start_up::refused;
use super::{Server, shop};
use crate::support::Folder;

/// An Ed25519 key, whose id is its seed.
struct Signer(u8);

/// Publishes a key set on loopback.
struct Issuer {
    url: String,
    document: Arc<Mutex<String>>,
    fetches: Arc<AtomicUsize>,
}

impl Signer {
    fn key(&self) -> EncodingKey {
        let pkcs8 = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
        EncodingKey::from_ed_der(&[&pkcs8[..], &[self.0; 32]].concat())
    }

    fn jwk(&self) -> Json {
        let jwk = Jwk::from_encoding_key(&self.key(), Algorithm::EdDSA).unwrap();
        with(&json!(jwk), &json!({"kid": self.0.to_string()}))
    }

    /// A good token, but for these changes.
    fn sign(&self, header: &Json, claims: &Json) -> String {
        let header = with(&json!({"alg": "EdDSA", "kid": self.0.to_string()}), header);
        let usual = json!({"customerId": "c_sofia", "aud": "shop", "exp": get_current_timestamp() + 600});
        jsonwebtoken::encode(&serde_json::from_value(header).unwrap(), &with(&usual, claims), &self.key())
            .unwrap()
    }

    fn token(&self) -> String {
        self.sign(&json!({}), &json!({}))
    }
}

fn with(object: &Json, changes: &Json) -> Json {
    let mut object = object.as_object().unwrap().clone();
    object.extend(changes.as_object().unwrap().clone());
    object.into()
}

impl Issuer {
    /// With a folder, it speaks TLS with the certificate `own` there.
    fn start(keys: &[Json], max_age: u32, tls: Option<&Folder>) -> Issuer {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://localhost:{}/keys", listener.local_addr().unwrap().port());
        let tls =
            tls.map(|at| Arc::new(aontu_net::tls::server(&at.path("own.pem"), &at.path("own.key")).unwrap()));
        let issuer = Issuer { url, document: Arc::default(), fetches: Arc::default() };
        issuer.publish(keys);
        let (document, fetches) = (issuer.document.clone(), issuer.fetches.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let body = document.lock().unwrap().clone();
                let head = format!("connection: close\r\ncache-control: public, max-age={max_age}");
                let response =
                    format!("HTTP/1.1 200 OK\r\n{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
                fetches.fetch_add(1, SeqCst);
                match tls.clone() {
                    Some(tls) => {
                        reply(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &response)
                    }
                    None => reply(stream, &response),
                }
            }
        });
        issuer
    }

    fn publish(&self, keys: &[Json]) {
        *self.document.lock().unwrap() = json!({"keys": keys}).to_string();
    }

    fn flags(&self) -> [&str; 4] {
        ["--jwt-key", &self.url, "--jwt-audience", "shop"]
    }
}

fn reply(mut stream: impl Read + Write, response: &str) {
    BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
    let _ = stream.write_all(response.as_bytes());
}

fn status(server: &Server, token: &str) -> u16 {
    server.http(token).call("query/orders", "{}").status
}

#[test]
fn an_unfit_key_stops_it() {
    let folder = shop();
    openssl(&folder, "genrsa -out weak.key 2047");
    openssl(&folder, "rsa -in weak.key -pubout -out weak.pem");
    let jwk = |changes| with(&Signer(1).jwk(), &changes).to_string();
    let secret =
        |algorithm, letters| json!({"kty": "oct", "alg": algorithm, "k": "A".repeat(letters)}).to_string();
    let rsa = |modulus: String| json!({"kty": "RSA", "e": "AQAB", "n": modulus});
    for (file, fault) in [
        (folder.read("weak.pem"), "RSA of 2047 bits"),
        (folder.read("weak.key"), "a private key"),
        (rsa("A".repeat(200) + &"_".repeat(172)).to_string(), "RSA of 1032 bits"),
        (json!({"keys": [Signer(1).jwk(), rsa("_".repeat(172))]}).to_string(), "RSA of 1032 bits"),
        (secret("HS384", 63), "fewer than 48 bytes"),
        (secret("HS512", 84), "fewer than 64 bytes"),
        (secret("HS512", 86), "cannot listen"),
        (jwk(json!({"d": "AAAA"})), "a private key"),
        (jwk(json!({"use": "enc"})), "no JWK that can check"),
        (jwk(json!({"key_ops": ["encrypt"]})), "no JWK that can check"),
        (jwk(json!({"alg": "HS256"})), "no JWK that can check"),
        (jwk(json!({"use": "sig", "key_ops": ["verify"]})), "cannot listen"),
        ("https://login.example/.well-known/jwks.json".into(), "holds a URL"),
    ] {
        folder.write("key", &file);
        let run = refused(&folder, &["--db", "shop.db", "--jwt-key", "key"]);
        assert!(run.exit == 2 && run.stderr.contains(fault), "{file}: {run:?}");
    }
}

#[test]
fn each_rsa_and_hmac_algorithm_checks_its_own_signatures() {
    use Algorithm::{HS256, HS384, HS512, PS256, PS384, PS512, RS256, RS384, RS512};
    let folder = shop();
    openssl(&folder, "genrsa -out rsa.key 2048");
    let rsa = EncodingKey::from_rsa_pem(folder.read("rsa.key").as_bytes()).unwrap();
    let secret = EncodingKey::from_secret(&[7; 64]).unwrap();
    let keys = [RS256, RS384, RS512, PS256, PS384, PS512].map(|algorithm| (algorithm, &rsa));
    for (algorithm, key) in
        keys.into_iter().chain([HS256, HS384, HS512].map(|algorithm| (algorithm, &secret)))
    {
        folder.write("key", &json!(Jwk::from_encoding_key(key, algorithm).unwrap()).to_string());
        let server = Server::start_bare(&folder, &["--jwt-key", "key"]);
        let [own, other] = ["c_sofia", "c_lukas"].map(|customer| {
            let claims = json!({"customerId": customer, "exp": get_current_timestamp() + 600});
            jsonwebtoken::encode(&Header::new(algorithm), &claims, key).unwrap()
        });
        let spliced = format!("{}.{}", other.rsplit_once('.').unwrap().0, own.rsplit_once('.').unwrap().1);
        assert_eq!([status(&server, &own), status(&server, &spliced)], [200, 401], "{algorithm:?}");
    }
}

#[test]
fn only_an_access_token_for_this_audience_is_let_in() {
    let folder = shop();
    folder.write("key", &Signer(1).jwk().to_string());
    let server = Server::start_bare(&folder, &["--jwt-key", "key", "--jwt-audience", "shop"]);
    for (header, claims, expected) in [
        (json!({"typ": "JWT"}), json!({"aud": ["bank", "shop"]}), 200),
        (json!({"typ": "application/AT+jwt"}), json!({}), 200),
        (json!({"typ": "logout+jwt"}), json!({}), 401),
        (json!({"typ": "dpop+jwt"}), json!({}), 401),
        (json!({"crit": ["b64"]}), json!({}), 401),
        (json!({}), json!({"aud": null}), 401),
        (json!({}), json!({"aud": []}), 401),
        (json!({}), json!({"aud": 5}), 401),
        (json!({}), json!({"nbf": "4000000000"}), 401),
    ] {
        assert_eq!(status(&server, &Signer(1).sign(&header, &claims)), expected, "{header} {claims}");
    }
}

#[test]
fn a_challenge_leads_to_the_issuer() {
    let folder = shop();
    folder.write("key", &Signer(1).jwk().to_string());
    let (resource, issuer) = ("https://db.example/shop", "https://login.example");
    let flags =
        format!("--jwt-key key --public-url {resource} --jwt-issuer {issuer} --jwt-scope read --jwt-scope b");
    let server = Server::start_bare(&folder, &flags.split(' ').collect::<Vec<_>>());
    let path = "/.well-known/oauth-protected-resource";
    let token = |claims| Signer(1).sign(&json!({}), &with(&json!({"aud": resource, "iss": issuer}), &claims));
    for (token, expected, error) in [
        (String::new(), 401, ""),
        (token(json!({"scope": "read b", "aud": "shop"})), 401, r#"error="invalid_token", "#),
        (token(json!({"scope": "reader b"})), 403, r#"error="insufficient_scope", "#),
    ] {
        let response = server.http(&token).call("query/orders", "{}");
        let challenge =
            format!(r#"Bearer {error}resource_metadata="https://db.example{path}/shop", scope="read b""#);
        assert!(response.status == expected && response.head.contains(&challenge), "{response:?}");
    }
    for claims in [json!({"scope": "b x read"}), json!({"scp": ["read", "b"]})] {
        assert_eq!(status(&server, &token(claims)), 200);
    }
    let metadata = json!({
        "resource": resource, "authorization_servers": [issuer],
        "scopes_supported": ["read", "b"], "bearer_methods_supported": ["header"],
    });
    for tail in ["", "/shop"] {
        assert_eq!(server.http("").request("GET", &format!("{path}{tail}"), "").json(), metadata);
    }
    assert!(exchange(&server, &format!("GET {path}/other"), &[]).starts_with("HTTP/1.1 404"));
}

#[test]
fn a_new_key_is_taken_up_at_its_first_token() {
    let (folder, issuer) = (shop(), Issuer::start(&[Signer(1).jwk()], 300, None));
    let server = Server::start_bare(&folder, &issuer.flags());
    let old = Signer(1).token();
    assert_eq!([status(&server, &old), status(&server, "junk")], [200, 401]);
    assert_eq!(status(&server, &Signer(2).sign(&json!({"kid": "1"}), &json!({}))), 401);
    assert_eq!(issuer.fetches.load(SeqCst), 1);

    issuer.publish(&[Signer(2).jwk()]);
    assert_eq!(status(&server, &Signer(2).token()), 200);
    assert_eq!(status(&server, &old), 401, "it was remembered");

    let (before, server) = (issuer.fetches.load(SeqCst), &server);
    let strangers: Vec<_> = (10..40).map(|seed| Signer(seed).token()).collect();
    thread::scope(|scope| {
        strangers.iter().for_each(|token| drop(scope.spawn(move || assert_eq!(status(server, token), 401))));
    });
    assert!(issuer.fetches.load(SeqCst) - before < 10);
}

#[test]
fn keys_outlast_a_broken_document_but_not_their_withdrawal() {
    let (folder, issuer) = (shop(), Issuer::start(&[Signer(1).jwk()], 1, None));
    let (server, token) = (Server::start_bare(&folder, &issuer.flags()), Signer(1).token());
    *issuer.document.lock().unwrap() = "<h1>Back soon</h1>".into();
    assert_eq!([status(&server, &Signer(2).token()), status(&server, &token)], [401, 200]);
    issuer.publish(&[]);
    eventually("the key is gone", || status(&server, &token) == 401);
}

#[test]
fn a_key_set_must_be_safe_to_fetch_and_hold_a_public_key() {
    let folder = shop();
    let unfit = [json!({"kty": "oct", "k": "A".repeat(64)}), with(&Signer(1).jwk(), &json!({"d": "AAAA"}))];
    let issuer = Issuer::start(&unfit, 300, None);
    for (flags, fault) in [
        (&issuer.flags()[..], "holds no key"),
        (&issuer.flags()[..2], "--jwt-audience"),
        (&["--jwt-key", "http://login.invalid/keys", "--jwt-audience", "shop"], "must be https"),
    ] {
        let run = refused(&folder, &[&["--db", "shop.db"], flags].concat());
        assert!(run.exit == 2 && run.stderr.contains(fault), "{flags:?}: {run:?}");
    }

    ["own", "other"].iter().for_each(|name| certify(&folder, name));
    let issuer = Issuer::start(&[&unfit[..], &[Signer(2).jwk()]].concat(), 300, Some(&folder));
    let trusting = |roots, url: &str| {
        let mut command = Server::command(&folder, &["--jwt-key", url, "--jwt-audience", "shop"]);
        command.env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR");
        command
    };
    let server = Server::spawn(trusting("own.pem", &issuer.url));
    assert_eq!([status(&server, &Signer(2).token()), status(&server, &Signer(1).token())], [200, 401]);
    for (roots, url) in
        [("other.pem", issuer.url.clone()), ("own.pem", issuer.url.replace("localhost", "127.0.0.1"))]
    {
        let mut child = trusting(roots, &url).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let said = log.find(|line| !line.contains("has no sql")).unwrap();
        let _ = (child.kill(), child.wait());
        assert!(said.contains("invalid peer certificate"), "{said}");
    }
}
