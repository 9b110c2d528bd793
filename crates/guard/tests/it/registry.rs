//! What an author says is honoured, or else nothing starts.

use std::io::Write;
use std::time::{Duration, Instant};

use aontu_guard::{Guard, Registry, SideEffect};

use crate::support::load;

fn with_policy(policy: &str) -> Result<Registry, String> {
    load(&format!("argschemas: t: close({{ user: string }})\n{policy}"))
}

#[test]
fn every_field_is_read() {
    let registry = with_policy(
        r#"database: shop
        tools: t: { description: "Does t.", side_effect: write, allowed_roles: [a b], requires_approval: true
          rate_limit: { per_minute: 0.5, burst: 3 }, timeout_ms: 250, from_identity: { user: sub }
          sql: ["one", "two"], min_changes: 1, x_owner: string, x_allowed_hosts: [x] }"#,
    )
    .unwrap();
    let tool = registry.tool("t").unwrap();
    assert_eq!((registry.database(), tool.description.as_deref()), (Some("shop"), Some("Does t.")));
    assert_eq!((tool.side_effect, tool.requires_approval), (Some(SideEffect::Write), true));
    assert_eq!(tool.rate_limit.map(|limit| (limit.per_minute, limit.burst.get())), Some((0.5, 3)));
    assert_eq!((tool.timeout, tool.min_changes), (Some(Duration::from_millis(250)), Some(1)));
    assert_eq!((&*tool.from_identity[0].argument, &*tool.from_identity[0].session_field), ("user", "sub"));
    assert_eq!(tool.sql, ["one", "two"]);
}

#[test]
fn roles_are_anyone_only_when_nobody_said_otherwise() {
    let cases: &[(&str, Option<&[&str]>)] = &[
        ("", None),
        ("tools: t: {}", None),
        ("tools: t: allowed_roles?: [&: string]", None),
        ("tools: &: { allowed_roles?: [&: a | b] & unique() }", None),
        ("tools: t: allowed_roles: [&: string]", Some(&[])),
        ("tools: t: allowed_roles: []", Some(&[])),
        ("tools: t: allowed_roles?: []", Some(&[])),
        ("tools: t: allowed_roles?: [&: string]\ntools: t: allowed_roles?: []", Some(&[])),
        ("tools: &: { allowed_roles?: [&: string] }\ntools: &: { allowed_roles?: [] }", Some(&[])),
        ("tools: t: allowed_roles?: [a]", Some(&["a"])),
        ("tools: t: allowed_roles: hide([a])", Some(&["a"])),
        ("tools: t: hide({ allowed_roles: [a] })", Some(&["a"])),
        ("tools: type({ t: allowed_roles: [a] })", Some(&["a"])),
        ("tools?: t?: allowed_roles: [a]", Some(&["a"])),
        ("tools: &: { allowed_roles: [a] }", Some(&["a"])),
        ("tools: t: *{ allowed_roles: [a] } | {}", Some(&["a"])),
        ("tools: t: allowed_roles: *[a b] | [&: string]", Some(&["a", "b"])),
        ("tools: t: allowed_roles: *[a b] | [&: string]\ntools: t: allowed_roles: [a]", Some(&["a"])),
        ("tools: t: allowed_roles: *[a b] | [&: string]\ntools: t: allowed_roles: []", Some(&[])),
        ("staff: [a b]\ntools: t: allowed_roles: [&: string] & $.staff & [a b]", Some(&["a", "b"])),
    ];
    for (policy, expected) in cases {
        let registry = with_policy(policy).unwrap_or_else(|error| panic!("{policy}: {error}"));
        let roles = registry.tool("t").unwrap().allowed_roles.as_ref();
        let roles: Option<Vec<&str>> = roles.map(|roles| roles.iter().map(|role| role.as_str()).collect());
        assert_eq!(roles.as_deref(), *expected, "{policy}");
    }
}

#[test]
fn an_optional_type_that_nobody_set_is_no_policy() {
    let registry = with_policy(
        "tools: t: { requires_approval?: boolean, timeout_ms?: integer & min(1), side_effect?: readonly | write
           rate_limit?: close({ per_minute: integer, burst: *1 | integer }), from_identity?: { &: string } }",
    )
    .unwrap();
    let tool = registry.tool("t").unwrap();
    assert!(!tool.requires_approval && tool.rate_limit.is_none() && tool.from_identity.is_empty());
    assert_eq!((tool.timeout, tool.side_effect), (None, None));
    for policy in
        ["requires_approval?: true", "requires_approval?: *true | boolean", "requires_approval: hide(true)"]
    {
        assert!(
            with_policy(&format!("tools: t: {policy}")).unwrap().tools()[0].requires_approval,
            "{policy}"
        );
    }
}

#[test]
fn a_policy_that_could_be_misread_stops_start_up() {
    let cases = [
        ("tools: t: allowed_roles: admin", "a list of strings"),
        ("tools: t: allowed_roles: null", "a list of strings"),
        ("tools: t: allowed_roles: [string]", "no value yet"),
        ("tools: t: allowed_roles?: [a] | [b]", "no value yet"),
        ("tools: t: allowed_roles: maybe($.nowhere)", "no value yet"),
        ("tools: t: allowed_roles: [a hide(b)]", "marked"),
        ("tools: t: allowed_roles: [a b]\ntools: t: allowed_roles: [a]", "meet by position"),
        ("tools: t: allowed_roles: [a]\ntools: t: allowed_roles?: []", "meet by position"),
        ("staff: [a b]\nstaff: [a]\ntools: t: allowed_roles: $.staff", "meet by position"),
        ("tools: &: { allowed_roles: [a b] }\ntools: t: allowed_roles: [a]", "meet by position"),
        ("tools: t: allowed_roles: match(1, 1, [a]) & [a b]", "meet by position"),
        ("tools: t: allowed_roles: [a b] & length(max(1))", "constraint"),
        ("tools: t: requires_approval: boolean", "no value yet"),
        ("tools: t: requires_approval: \"yes\"", "true or false"),
        ("tools: t: { x_kind: string, requires_approval?: match(.x_kind, x, true, false) }", "no value yet"),
        (
            "tools: t: { n: *1 | integer, requires_approval?: true & match(.n, 1, false, true) }",
            "requires_approval",
        ),
        ("tools: t: rate_limit: 30", "a map"),
        ("tools: t: rate_limit: { burst: 3 }", "per_minute"),
        ("tools: t: rate_limit: { per_minute: 0 }", "above 0"),
        ("tools: t: rate_limit: { per_minute: 9, per_hour: 20 }", "would not be enforced"),
        ("tools: t: rate_limit?: { per_minute: 9, burst: integer }", "no value yet"),
        ("tools: t: timeout_ms: -1", "whole number"),
        ("tools: t: side_effect: delete", "readonly, write or destructive"),
        ("tools: t: from_identity: { usr: sub }", "declares no argument"),
        ("tools: t: from_identity: { user: string }", "no value yet"),
        ("tools: t: from_identity: [user]", "a map"),
        ("tools: t: { allowed_roles: [a] } | { allowed_roles: [b] }", "no value yet"),
        ("tools: [{ name: t }]", "a map"),
        ("argschemas: u: hide({})", "no policy"),
        ("argschemas: u?: {}", "no policy"),
        ("argschemas: u: type({})\ntools: pack($.argschemas, { allowed_roles: [a] })", "no policy"),
        ("tools: { t: {} } & length(max(0))", "constraint"),
        ("tools: tt: {}", "no tool of this name"),
        ("guard: tt: {}", "no tool of this name"),
        ("guard: &: { arguments: user: root }", "does not reach"),
        ("tool: t: allowed_roles: [a]", "like tools"),
        ("gaurd: t: arguments: user: root", "like guard"),
        ("tools: t: alowed_roles: [a]", "like allowed_roles"),
        ("tools: t: { allowed_roles: [a], alowed_roles: [b] }", "like allowed_roles"),
        ("tools: t: allowedRoles: [a]", "like allowed_roles"),
        ("tools: t: roles: [a]", "like allowed_roles"),
        ("tools: t: require_approval: true", "like requires_approval"),
        ("tools: t: timeout: 5", "like timeout_ms"),
        ("tools: &: { ratelimit: { per_minute: 1 } }", "like rate_limit"),
    ];
    for (policy, expected) in cases {
        let error = with_policy(policy).map(drop).expect_err(policy);
        assert!(error.contains(expected), "{policy}: {error}");
    }
    assert!(load("").unwrap_err().contains("argschemas"));
}

#[test]
fn every_mistake_is_listed() {
    let error = with_policy("tools: t: { timeout_ms: x, sql: 1 }, tools: u: {}").unwrap_err();
    assert_eq!(error.matches("[aontu/").count(), 3, "{error}");
}

#[test]
fn half_of_an_edit_is_not_taken_for_the_whole() {
    let (schemas, policy) = ("argschemas: t: {}\n", "tools: t: allowed_roles: [b]\n");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("registry.aon");
    std::fs::write(&path, "argschemas: t: {}, tools: t: allowed_roles: [a]").unwrap();
    let watched = Guard::open(&path, Default::default()).unwrap();
    assert!(!watched.refresh().unwrap());

    let mut file = std::fs::File::create(&path).unwrap();
    file.write_all(schemas.as_bytes()).unwrap();
    let halved = Instant::now();
    let writer = std::thread::spawn(move || {
        std::thread::sleep(Duration::from_millis(20));
        file.write_all(policy.as_bytes()).map(|()| halved.elapsed())
    });
    assert!(watched.refresh().unwrap());
    // On a busy machine the writer may really have stood still.
    let stood_still = writer.join().unwrap().unwrap() >= Duration::from_millis(100);
    assert!(stood_still || watched.registry().tools()[0].allowed_roles == Some(vec!["b".into()]));
}
