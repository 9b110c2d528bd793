//! URLs against Python's and Node's parsers, which only parse: nothing is fetched or looked up.

use std::io::{Seek, Write};
use std::process::Command;

use aontu_views::{Ranges, url};
use serde_json::{Value as Json, json};

use crate::{pick, rounds};

const PYTHON: &str = "
import ipaddress, json, socket, sys, urllib.parse
def host(name):
    name = urllib.parse.unquote(name).encode('idna').decode().lower().removesuffix('.')
    if ':' in name:
        address = ipaddress.ip_address(name)
        return str(address.ipv4_mapped or address)
    try:
        return socket.inet_ntoa(socket.inet_aton(name))
    except OSError:
        return name
def read(text):
    try:
        url = urllib.parse.urlsplit(text)
        return [url.scheme, host(url.hostname or ''), url.port]
    except ValueError:
        return None
print(json.dumps([read(text) for text in json.load(sys.stdin)]))";

const NODE: &str = "
const read = (text) => { try { return new URL(text); } catch { return null; } };
const texts = JSON.parse(require('fs').readFileSync(0, 'utf8'));
console.log(JSON.stringify(texts.map(read).map((url) => url && [url.pathname, url.search.slice(1), url.hostname])));";

fn answers(program: &str, flag: &str, script: &str, texts: &[String]) -> Vec<Json> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(json!(texts).to_string().as_bytes()).unwrap();
    input.rewind().unwrap();
    serde_json::from_slice(&Command::new(program).args([flag, script]).stdin(input).output().unwrap().stdout)
        .unwrap()
}

#[test]
fn a_url_that_is_read_is_read_as_python_and_node_read_it() {
    let generate = |seed| {
        let random = &mut fastrand::Rng::with_seed(seed);
        let parts: [&[&str]; 7] = [
            &["https://", "https://", "HTTP://", "ws://", "redis://", "https:", "https:/", "https:///", "//"],
            &[
                "a.example",
                "A.Example.",
                "bücher.example",
                "a。example",
                "%61.example",
                "192.0.2.1",
                "0xC0.0.2.1",
                "3221225985",
                "[2001:DB8::0:1]",
                "[::ffff:192.0.2.1]",
            ],
            &[
                "",
                "",
                "",
                ":443",
                ":080",
                ":",
                ":99999",
                "@b.example",
                "\\@b.example",
                "#@b.example",
                "?@b.example",
            ],
            &["", "/", "/a", "/a/b", "//", "/%7ea"],
            &["", "/..", "/%2e%2E", "/.", "/c", "/..%2f", "/é", "/ ", "/\t"],
            &["", "/d", "/../e"],
            &["", "?q=/../x", "#f", "?"],
        ];
        String::from_iter(parts.map(|choices| pick(random, choices)))
    };
    let texts = Vec::from_iter(rounds(4000).map(generate));
    let peers = answers("python3", "-c", PYTHON, &texts).into_iter().zip(answers("node", "-e", NODE, &texts));
    let mut read = 0;
    for (text, (python, node)) in texts.iter().zip(peers) {
        let Ok(ours) = url::read(text) else { continue };
        read += 1;
        assert_eq!((&python[0], &python[1]), (&json!(ours.scheme), &json!(ours.host)), "{text}");
        assert!(python[2].is_null() || python[2] == json!(ours.port), "{text}");
        let path = node[0].as_str().expect(text).replace("%7e", "~");
        // Under an unfamiliar scheme, Node 20 drops the last slash of a path that ends in `..`.
        assert!(path == ours.path || (ours.scheme == "redis" && path + "/" == ours.path), "{text}");
        assert_eq!(node[1], json!(ours.query), "{text}");
        let host = node[2].as_str().unwrap();
        assert!(
            ours.scheme == "redis" || host.starts_with('[') || host.trim_end_matches('.') == ours.host,
            "{text}"
        );
    }
    assert!(read > texts.len() / 5, "{read}");
}

#[test]
fn a_url_has_one_spelling() {
    let parts = url::read("HTTPS://Bücher.example./a/%2e%2e/%62%c3%a9?x=%2f#y").unwrap();
    assert_eq!(
        (&*parts.host, parts.port, &*parts.path, &*parts.query),
        ("xn--bcher-kva.example", Some(443), "/b%C3%A9", "x=%2f")
    );
    assert_eq!(
        url::read("mailto:me@a.example").map(|parts| (parts.host, parts.port)),
        Ok((String::new(), None))
    );
    for text in [
        "a.example/b",
        "https://@a.example",
        "https://a.example/a%2Fb/..",
        " https://a.example",
        "https://a.example/a/..;/b",
    ] {
        assert!(url::read(text).is_err(), "{text}");
    }
}

#[test]
fn an_address_is_in_a_range_and_a_name_is_not() {
    let ranges =
        Ranges::new(["192.0.2.0/24", "2001:db8::/32", "::ffff:198.51.100.0/120", "203.0.113.7"]).unwrap();
    let answers = |texts: &[&str]| Vec::from_iter(texts.iter().map(|text| ranges.admits(text).ok()));
    assert_eq!(
        answers(&["192.0.2.9", "::ffff:192.0.2.9", "2001:DB8::1", "198.51.100.1", "203.0.113.7"]),
        [Some(true); 5]
    );
    assert_eq!(answers(&["192.0.3.1", "a.example", "::2"]), [Some(false); 3]);
    assert_eq!(
        answers(&["3221225985", "0300.0.2.1", "192.0.513", "[2001:db8::1]", "192.0.2.1.", "192.0.2.1 ", ""]),
        [None; 7]
    );
    assert!(Ranges::new(["192.0.2.0/33"]).is_err() && Ranges::new(["a.example"]).is_err());
}
