//! A tool that rounds numbers, or ignores letter case, still sees a call that the registry allows.

use crate::support::Desk;

#[test]
fn a_number_must_also_pass_as_its_nearest_binary64() {
    let desk = Desk::new(
        "argschemas: t: close({ n?: above(0) & below(100), id?: neq(9007199254740992), all?: [&: number] & unique(), r?: number })
tools: t: rules: small: require: { r?: below(1) }",
    );
    for (arguments, expected) in [
        (r#"{"n": 99.99999999999999999999}"#, "INVALID_ARGUMENT"),
        (r#"{"n": 1e-400}"#, "INVALID_ARGUMENT"),
        (r#"{"id": 9007199254740993}"#, "INVALID_ARGUMENT"),
        (r#"{"all": [0.1, 0.10000000000000000001]}"#, "INVALID_ARGUMENT"),
        (r#"{"r": 0.99999999999999999999}"#, "RULE_BROKEN"),
        (
            r#"{"n": 99.99999999999999, "id": 9007199254740995, "r": 0.33333333333333333333, "all": [1E2]}"#,
            "allow",
        ),
    ] {
        assert_eq!(desk.code("{}", "t", arguments), expected, "{arguments}");
    }
    let sent = r#"{"n":33.333333333333333333333}"#;
    assert_eq!(desk.call("{}", "t", sent).unwrap(), sent);
}

#[test]
fn memory_has_both_readings_of_a_number() {
    let desk = Desk::new(
        "memory: done: { keep: set }, argschemas: t: close({ id: number })
tools: t: { on_call: done: argument(id), rules: once: require: { id: nof(0, among(recall(done))) } }",
    );
    let codes = [r#"{"id": 7.00000000000000000001}"#, r#"{"id": 7}"#].map(|sent| desk.code("{}", "t", sent));
    assert_eq!(codes, ["allow", "RULE_BROKEN"]);
}

#[test]
fn a_key_that_differs_from_a_named_one_only_in_case_is_refused() {
    let cases = [
        ("{ path?: string }", "", r#"{"PATH": 1}"#, r#"{"other": {"PATH": 1}}"#),
        ("{ task?: string }", "", r#"{"taſK": 1}"#, r#"{"tasks": 1}"#),
        ("{ a?: [&: { force?: false }] }", "", r#"{"a": [{}, {"Force": true}]}"#, r#"{"Force": true}"#),
        ("{ &: { force?: false } }", "", r#"{"a": {"Force": true}}"#, r#"{"Force": {}}"#),
        ("{ a?: 1, A?: 2, bb?: 1 }", "", r#"{"bB": 1}"#, r#"{"a": 1, "A": 2}"#),
        ("{ k: x } | { k: y, path: string }", "", r#"{"k": "x", "Path": 1}"#, r#"{"k": "x", "path": 1}"#),
        ("{} & nof(0, { force: true })", "", r#"{"FORCE": true}"#, r#"{"force": false}"#),
        (
            "close({ o: map() }) & when({ o: { a: 1 } }, { o: { b: 1 } })",
            "",
            r#"{"o": {"A": 1}}"#,
            r#"{"o": {"c": 1}}"#,
        ),
        ("{ l: contains({ id: 1 }) }", "", r#"{"l": [{"id": 1, "ID": 2}]}"#, r#"{"l": [{"id": 1}]}"#),
        ("{} & keys(neq(admin))", "", r#"{"Admin": 1}"#, r#"{"user": 1}"#),
        (
            "{ k: string, o: match(.k, a, { x?: 1 }, {}) }",
            "",
            r#"{"k": "a", "o": {"X": 2}}"#,
            r#"{"k": "a", "o": {}}"#,
        ),
        (
            "%n",
            "%n = { v?: 1, next?: %n }",
            r#"{"next": {"next": {"V": 2}}}"#,
            r#"{"next": {"next": {"v": 1}}}"#,
        ),
        ("{}", "guard: t: arguments: { n?: 1 }", r#"{"N": 2}"#, r#"{"Tool": 2}"#),
        ("{}", "tools: t: rules: r: require: { to?: a }", r#"{"To": "b"}"#, r#"{"o": {"To": "b"}}"#),
        (
            "{}",
            "tools: t: rules: r: { of: argument(o), require: { to?: a } }",
            r#"{"o": {"TO": 1}}"#,
            r#"{"o": {}, "TO": 1}"#,
        ),
        (
            "{}",
            "tools: t: rules: r: { of: argument(o, n), require: 1 }",
            r#"{"o": {"n": 1, "N": 2}}"#,
            r#"{"o": {"n": 1}}"#,
        ),
        (
            "{}",
            "tools: t: rules: r: { of: pick(argument(l), to), require: [&: a] }",
            r#"{"l": [{"to": "a", "To": "b"}]}"#,
            r#"{"l": [{"to": "a"}]}"#,
        ),
        (
            "{ id?: 1 }",
            "tools: t: rules: r: { of: { now: now() }, require: { team?: 1 } }",
            r#"{"Id": 1}"#,
            r#"{"Team": 1}"#,
        ),
    ];
    for (schema, rest, refused, allowed) in cases {
        let desk = Desk::new(&format!("argschemas: t: {schema}\n{rest}"));
        let codes = [refused, allowed].map(|arguments| desk.code("{}", "t", arguments));
        assert_eq!(codes, ["ARGUMENT_NOT_ALLOWED", "allow"], "{schema} {rest}");
    }
}
