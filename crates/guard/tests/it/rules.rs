//! Reading `rules`, `returns`, `on_call` and `on_result`, and what a rule says.

use std::sync::Arc;

use aontu_guard::{Replay, Session};

use crate::support::{Desk, load};

const MEMORY: &str = "memory: { f: keep: flag, s: keep: set, t: keep: table, n: keep: total }";

fn registry(policy: &str) -> String {
    format!("{MEMORY}\nargschemas: t: {{ me?: string }}\ntools: t: {{ {policy} }}")
}

/// The decision on each call of a trace, and what each refusal says.
fn replayed(registry: &str, session: &str, trace: &[&str]) -> Vec<(&'static str, String)> {
    let session = Session::from_json(session.as_bytes()).unwrap();
    let mut replay = Replay::new(Arc::new(load(registry).unwrap()), session);
    let calls = trace.iter().filter_map(|line| replay.take(line.as_bytes()).unwrap());
    calls
        .map(|call| (call.answer.name(), call.refusal.map(|it| format!("{it:?}")).unwrap_or_default()))
        .collect()
}

fn answers(registry: &str, trace: &[&str]) -> Vec<&'static str> {
    replayed(registry, "{}", trace).into_iter().map(|(answer, _)| answer).collect()
}

#[test]
fn a_policy_that_cannot_mean_what_it_says_stops_start_up() {
    for (policy, cause) in [
        ("rules: r: { if: true }", "a map with `require`"),
        ("rules: require: { a: 1 }", "a rule has a name"),
        ("rules: r: { require: top, otherwize: ask }", "did you mean `otherwise`"),
        ("rules: r: { require: top, otherwise: deny }", "refuse or ask"),
        ("rules: r: { require: top, if: { a: 1 } }", "when(condition"),
        ("rules: r: { require: top, if: boolean }", "true or false"),
        ("rules: r: { require: top, of: max(argument(a)) }", "must be a value"),
        ("rules: r: require: a: [push]", "&: top]` for a list that starts so"),
        ("rules: r: require: nof(0, { a: [] })", "close([])"),
        ("rules: r: require: match(argument(a), [x], top, top)", "by position"),
        ("rules: r: { of: filter(argument(a), [x]), require: top }", "by position"),
        ("returns: [{ id: integer }]", "by position"),
        ("rules: r: require: a: max(recall(m))", "no memory \"m\""),
        ("rules: r: require: a: recall(t)", "under a key"),
        ("rules: r: require: a: recall(s, x)", "among(recall(s))"),
        ("rules: r: require: a: recall(argument(a))", "name of a memory"),
        ("rules: r: require: a: result()", "only in `on_result`"),
        ("on_call: s: result()", "only in `on_result`"),
        ("on_call: g: true", "no memory \"g\""),
        ("on_call: f: yes", "true or false"),
        ("on_call: f: boolean", "true or false"),
        ("on_call: n: -1", "0 or more"),
        ("on_call: n: [argument(a)]", "a number"),
        ("on_call: s: { a: argument(a) }", "a scalar"),
        ("on_call: t: { key: argument(a) }", "key: ..., value: ..."),
        ("rules: r: { require: top, message: 'Over ' + recall(n) }", "nobody may be shown"),
        ("rules: r: require: must(top, session(a))", "nobody may be shown"),
        ("from_identity: me: user, rules: r: { require: top, message: argument(me) }", "nobody may be shown"),
        ("rules: r: { of: recall(t, x), require: { a: top, b: must(top, .a) } }", "nobody may be shown"),
        ("rule: r: require: top", "rules"),
    ] {
        let fault = load(&registry(policy)).map(drop).expect_err(policy);
        assert!(fault.contains(cause), "{policy}: {fault}");
    }
    for text in [
        "argschemas: t: { a: max(recall(n)) }",
        "argschemas: t: { a: argument(b) }",
        "argschemas: t: { rules: r: require: { a: 1 } }",
        "argschemas: t: {}, rules: r: require: { a: 1 }",
        "argschemas: t: {}, on_call: f: true",
        "argschemas: t: close({ amount: number }), tools: t: rules: r: require: when({ amout: 1 }, top)",
    ] {
        assert!(load(&format!("{MEMORY}\n{text}")).is_err(), "{text}");
    }
}

#[test]
fn a_rule_holds_wherever_it_is_written() {
    let call = r#"{"tool":"t","arguments":{"lo":5,"hi":1}}"#;
    for policy in [
        "tools: &: rules: r: require: hi: min(argument(lo))",
        "tools: &: rules: r: { of: key(3), require: u }",
        "tools: t: rules?: r?: require?: hi: min(2)",
        "tools: t: hide({ rules: r: require: hi: min(2) })",
        "tools: t: rules: r: require: { lo: top, hi: min(.lo) }",
        "x_least: 2, tools: t: rules: r: require: hi: min($.x_least)",
        "tools: pack($.argschemas, { rules: r: require: { hi: top } & length(max(1)) })",
    ] {
        assert_eq!(answers(&format!("argschemas: t: {{}}\n{policy}"), &[call]), ["refuse"], "{policy}");
    }
    let met = "argschemas: t: {}, tools: &: rules: { r: { of: key(3), require: t }, s: require: { hi: top, lo: min(.hi) } }";
    assert_eq!(answers(met, &[call]), ["allow"]);
}

#[test]
fn a_refusal_starts_with_the_authors_words_and_shows_nothing_private() {
    let policy = r#"from_identity: me: user
        on_result: t: { key: one, value: result() }
        rules: {
          cap: { require: a?: max(session(cap)), message: "Too much for " + argument(b) }
          kept: { of: recall(t, one), require: { &: must(max(1), "Kept too high.") }, if: argument(c) }
          mine: { require: { me: top, d?: .me } }
          plain: require: e?: max(3)
        }"#;
    let trace = [
        r#"{"tool":"t","arguments":{"c":false},"result":{"k7310":7310}}"#,
        r#"{"tool":"t","arguments":{"a":9999,"b":"x\u202e","c":true,"d":"z","e":4}}"#,
    ];
    let (answer, refusal) = replayed(&registry(policy), r#"{"cap":7310,"user":"u7310"}"#, &trace).remove(1);
    assert!(answer == "refuse" && !refusal.contains("7310"), "{refusal}");
    for told in
        [r#"message: "Too much for x\\u202e\n"#, "Kept too high.", "e: Send a number that is at most 3."]
    {
        assert!(refusal.contains(told), "{told}: {refusal}");
    }
}

#[test]
fn what_a_schema_fills_from_the_session_stays_private() {
    let schemas = "argschemas: t: close({ cap: session(cap), n: number })\nguard: t: arguments: { cap: top, n: max(.cap) }";
    let desk = Desk::new(schemas);
    assert_eq!(desk.call(r#"{"cap":7310}"#, "t", r#"{"n":1}"#).unwrap(), r#"{"n":1,"cap":7310}"#);
    let refusal = desk.call(r#"{"cap":7310}"#, "t", r#"{"n":9999}"#).unwrap_err();
    assert!(!format!("{refusal:?}").contains("7310"), "{refusal:?}");
}

#[test]
fn a_withheld_result_spoils_only_its_own_entry() {
    let policy = "returns: { ok: boolean }
        on_result: t: { key: argument(id), value: result(ok) }
        rules: r: { if: argument(check), of: recall(t, argument(id)), require: true }";
    let trace = [
        r#"{"tool":"t","arguments":{"id":1,"check":false},"result":{"ok":true}}"#,
        r#"{"tool":"t","arguments":{"id":2,"check":false},"result":{"ok":true}}"#,
        r#"{"tool":"t","arguments":{"id":2,"check":false},"result":{"ok":"yes"}}"#,
        r#"{"tool":"t","arguments":{"id":1.0,"check":true}}"#,
        r#"{"tool":"t","arguments":{"id":2,"check":true}}"#,
    ];
    assert_eq!(answers(&registry(policy), &trace)[3..], ["allow", "refuse"]);
}

#[test]
fn a_list_of_results_fills_a_table_and_said_may_stand_in_a_schema() {
    let text = format!(
        "{MEMORY}\nargschemas: {{ list: {{}}, pay: {{ to: said() }} }}
tools: list: on_result: t: each(result(), {{ key: .value.id, value: _ }})
tools: pay: rules: r: {{ of: recall(t, argument(to), open), require: true }}"
    );
    let pay = r#"{"tool":"pay","arguments":{"to":"k2"}}"#;
    let list =
        r#"{"tool":"list","arguments":{},"result":[{"id":"k1","open":false},{"id":"k2","open":true}]}"#;
    assert_eq!(answers(&text, &[list, pay, r#"{"said":"Pay K2."}"#, pay]), ["allow", "refuse", "allow"]);
}

#[test]
fn the_tool_list_tells_of_rules() {
    let policy = r#"description: "Pays.", rules: { a: { require: x: 1, message: "Look it up first." }, b: require: n: max(5) }"#;
    let list = load(&registry(policy)).unwrap().tool_list(&Session::default()).to_string();
    assert!(
        list.contains(r#"Pays.\nRule: Look it up first.\nRule: Unless the arguments meet {\"n\":max(5)}"#),
        "{list}"
    );
}

#[test]
fn a_rule_that_tools_share_means_what_it_would_if_each_had_its_own() {
    let trace = ["a", "b"].map(|tool| {
        ["a", "b"].map(|sent| format!(r#"{{"tool":"{tool}","arguments":{{"x":"{sent}","y":"a"}}}}"#))
    });
    let trace = Vec::from_iter(trace.iter().flatten().map(String::as_str));
    let (by_tool, alike) = (["allow", "refuse", "refuse", "allow"], ["allow", "refuse", "allow", "refuse"]);
    for (rule, expected) in [
        ("require: x: argument(y)", alike),
        ("require: x: %sent", alike),
        ("require: { y: top, x: .y }", alike),
        ("of: argument(x), require: key(3)", by_tool),
        ("require: %named", by_tool),
        ("x_name: hide(key(3)), of: argument(x), require: .x_name & among([argument(x)])", by_tool),
    ] {
        let start = "%sent = argument(y)\n%named = { x: key(4) }\nargschemas: { a: {}, b: {} }";
        for policy in [
            format!("tools: a: rules: r: {{ {rule} }}\ntools: b: rules: r: {{ {rule} }}"),
            format!("%rule = {{ {rule} }}\ntools: a: rules: r: %rule\ntools: b: rules: r: %rule"),
            format!("tools: &: rules: r: {{ {rule} }}"),
            format!("tools: pack($.argschemas, {{ rules: r: {{ {rule} }} }})"),
        ] {
            assert_eq!(answers(&format!("{start}\n{policy}"), &trace), expected, "{policy}");
        }
    }
    for policy in [
        "tools: pack([a, b], { rules: r: { of: argument(x), require: _ & among([argument(x)]) } })",
        "%rule = { of: argument(x), require: among([argument(x)]) }
tools: a: rules: r: %rule & { require: a }
tools: b: rules: r: %rule & { require: b }",
    ] {
        assert_eq!(
            answers(&format!("argschemas: {{ a: {{}}, b: {{}} }}\n{policy}"), &trace),
            by_tool,
            "{policy}"
        );
    }
}
