//! Rate limits follow who is calling.

use aontu_guard::Buckets;

use crate::support::{Desk, load_as};

const LIMITED: &str = "argschemas: { t: {}, u: { me: top } }
tools: t: rate_limit: { per_minute: 1e-12, burst: 1 }
tools: u: from_identity: me: user";

#[test]
fn two_sessions_share_a_bucket_when_they_are_one_principal() {
    for (setting, first, second, is_shared) in [
        ("", r#"{"sub": "a", "uti": 1, "role": "x"}"#, r#"{"sub": "\u0061", "uti": 2, "user": 3}"#, true),
        ("", r#"{"sub": "a"}"#, r#"{"sub": "b"}"#, false),
        ("", r#"{"sub": "a", "iss": "x"}"#, r#"{"sub": "a", "iss": "y"}"#, false),
        ("", r#"{"role": "x", "user": 1, "sid": 1}"#, r#"{"role": "x", "user": 1.0, "sub": null}"#, true),
        ("", r#"{"role": "x", "user": 1}"#, r#"{"role": "x", "user": "1"}"#, false),
        ("", r#"{"role": "x"}"#, r#"{"user": "x"}"#, false),
        ("principal: [team]", r#"{"team": 1, "sub": "a"}"#, r#"{"team": 1, "sub": "b"}"#, true),
        ("principal: [team]", r#"{"team": 1, "sub": "a"}"#, r#"{"team": 2, "sub": "a"}"#, false),
        ("principal: []", r#"{"sub": "a"}"#, r#"{"sub": "b"}"#, true),
    ] {
        let desk = Desk::new(&format!("{LIMITED}\n{setting}"));
        let codes = [first, second].map(|session| desk.code(session, "t", "{}"));
        assert_eq!(codes, ["allow", if is_shared { "RATE_LIMITED" } else { "allow" }], "{first} {second}");
    }
}

#[test]
fn a_session_must_have_the_fields_that_are_named() {
    let desk = Desk::new("principal: [team user], argschemas: t: close({ n: integer })");
    assert_eq!(desk.code(r#"{"team": 1, "user": 2}"#, "t", r#"{"n": 1}"#), "allow");
    assert_eq!(desk.code(r#"{"team": 1, "user": null}"#, "t", r#"{"n": 1}"#), "IDENTITY_REQUIRED");
    assert_eq!(desk.code("{}", "t", r#"{"n": "x"}"#), "IDENTITY_REQUIRED");
    assert_eq!(desk.code("{}", "t", "{}"), "MISSING_ARGUMENT");
}

#[test]
fn a_namespace_joins_registries_and_keeps_them_apart() {
    let mut desk = Desk::new(LIMITED);
    let mut code = |file: &str, setting: &str| {
        desk.registry = load_as(file, &format!("{LIMITED}\n{setting}")).unwrap();
        desk.code("{}", "t", "{}")
    };
    assert_eq!([code("a.aon", ""), code("./a.aon", "")], ["allow", "RATE_LIMITED"]);
    assert_eq!(
        [code("a.aon", "namespace: shop"), code("b.aon", "namespace: shop")],
        ["allow", "RATE_LIMITED"]
    );
    assert_eq!(code("b.aon", "namespace: mail"), "allow");
}

/// Version 0.1.0 wrote this after one call of two, with the registry on standard input.
#[test]
fn a_bucket_from_the_first_release_is_still_spent() {
    const FILE: &str = "21a930b3dd950382ef671c5657fa28d3414f0fc43f4078768fc1cffb15604d6a000000000000f87f\
                        8556ef93570ae10b98eb29990ce0fc6c000000000000f03fc38f37e54eceda410000e057eb48cb42";
    let bytes: Vec<u8> =
        (0..FILE.len()).step_by(2).map(|at| u8::from_str_radix(&FILE[at..at + 2], 16).unwrap()).collect();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rate-buckets"), bytes).unwrap();
    let text = "argschemas: t: {}, tools: t: rate_limit: { per_minute: 1e-12, burst: 2 }";
    let mut desk = Desk { registry: load_as("/dev/stdin", text).unwrap(), gate: Default::default() };
    desk.gate.buckets = Buckets::in_folder(Some(folder.path().into()));
    let sessions = [r#"{"sub": "a", "team": "red", "jti": "2"}"#, r#"{"sub": "a"}"#, r#"{"sub": "b"}"#];
    assert_eq!(sessions.map(|session| desk.code(session, "t", "{}")), ["allow", "RATE_LIMITED", "allow"]);
}
