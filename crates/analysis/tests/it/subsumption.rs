use aontu_analysis::{BreakingRequest, Mode, Profile, Scope, breaking, subsume};
use serde_json::{Value as Json, json};

use crate::{path, schema};

fn compare(general: &str, specific: &str) -> Json {
    subsume(&schema(general), &schema(specific), &Scope::default(), Profile::Defaults).json
}

#[test]
fn plain_inclusions_are_proved() {
    for (general, specific) in [
        ("a: integer & min(1)", "a: integer & above(0)"),
        ("a: neq(1)", "a: integer & min(2)"),
        ("a: 1|2|3", "a: integer & min(1) & max(3)"),
        ("a: max(0)|above(0)", "a: number"),
        ("a: float", "a: integer"),
        ("a: true|false", "a: boolean"),
        ("a: multiple(2)", "a: multiple(6)"),
        ("a: re(\"^a\")", "a: re(\"^ab\")"),
        ("a: us|eu", "a: re(\"^(us|eu)$\")"),
        ("a: length(max(8))", "a: re(\"^[0-9]{4}$\")"),
        ("a: {&: integer}", "a: close({x: 1})"),
        ("a: [&: number] & length(max(9))", "a: [&: integer] & length(max(3))"),
        ("close({a: integer, b: *1|integer})", "close({a: integer})"),
        ("%t = {n: number, k: [&: %t]}\na: %t", "%t = {n: integer, k: [&: %t]}\na: %t"),
        ("lo: integer, hi: min(.lo), c: number", "lo: integer, hi: integer & min(.lo), c: integer"),
        ("lo: integer, hi: integer", "lo: integer, hi: integer & min(.lo)"),
        (
            "a: {k: x, n: *1|number} | {k: y, n: *2|number}",
            "a: {k: x, n: *1|integer} | {k: y, n: *2|integer}",
        ),
    ] {
        let report = compare(general, specific);
        assert_eq!(report["verdict"], "subsumes", "{general} over {specific}: {report:#}");
    }
}

#[test]
fn a_no_comes_with_data_that_shows_it() {
    for (general, specific, at, witness) in [
        ("a?: integer", "{}", "$.a", r#"{"a":0.25}"#),
        ("a: 1", "a?: 1", "$.a", "{}"),
        ("a: re(\"^ab\")", "a: re(\"^a\")", "$.a", r#"{"a":"a"}"#),
        (
            "id: re(\"^C[0-9]{3}$\"), n: max(5)",
            "id: re(\"^C[0-9]{3}$\"), n: integer & max(9)",
            "$.n",
            r#"{"id":"C000","n":6}"#,
        ),
        ("a: [&: integer] & length(max(1))", "a: [&: integer] & unique()", "$.a", r#"{"a":[0,1]}"#),
        ("a: [&: 1] & unique()", "a: [&: 1]", "$.a", r#"{"a":[1,1]}"#),
        ("a: {k: x, n: 1} | {k: y}", "a: {k: x, n: 1|2} | {k: y}", "$.a.n", r#"{"a":{"k":"x","n":2}}"#),
        ("a: nof(0, 0)", "a: integer", "$.a", r#"{"a":0}"#),
        ("a: integer, b: .a", "a: integer, b?: .a", "$.b", r#"{"a":0}"#),
    ] {
        let report = compare(general, specific);
        let finding = &report["findings"][0];
        assert_eq!(
            (&finding["path"], &finding["witness"]),
            (&json!(at), &json!(witness)),
            "{general} over {specific}: {report:#}"
        );
        assert_eq!(report["verdict"], "does_not_subsume");
    }
}

#[test]
fn equal_text_that_reads_another_value_is_no_proof() {
    let with_limit =
        |limit| format!("limit: hide({limit})\nv: {{k: integer, n: match(.k, 1, max($.limit), top)}}");
    let scope = Scope { anchor: path("v"), by: None };
    assert_ne!(subsume(&schema(&with_limit(1)), &schema(&with_limit(2)), &scope, Profile::Values).exit, 0);
    let revivable = "a: *1|integer, b: 0|{x: ..a+1 & 5}";
    assert_ne!(compare("a: *1|integer, b: 0", revivable)["verdict"], "subsumes");
    assert_ne!(compare("a: []|[&: true, 1]", "a: []")["verdict"], "subsumes");
    assert_ne!(compare("R: type(a), l: [&: $.R]", "R: type(a|b), l: [&: $.R]")["verdict"], "subsumes");
}

#[test]
fn a_default_is_followed_into_templates_and_out_of_the_schema() {
    for (general, specific) in [
        ("a: [&: {n: *2|integer}]", "a: [&: {n: *1|integer}]"),
        ("a: hide(*1)", "a: *1"),
        ("a?: {n: *1}", "a: {n: *1}"),
    ] {
        assert_eq!(compare(general, specific)["findings"][0]["code"], "compat_default_changed");
    }
}

#[test]
fn tools_may_be_added_but_not_removed() {
    let (one, two) = (schema("g: x: {n: integer}"), schema("g: x: {n: integer}, g: y: {}"));
    let request = BreakingRequest {
        scope: Scope { anchor: path("g"), by: Some("tool".into()) },
        ..BreakingRequest::default()
    };
    assert_eq!(breaking(&[&one], &two, &request).json["verdict"], "compatible");
    let removed = breaking(&[&two], &one, &request).json;
    assert_eq!(
        (&removed["verdict"], &removed["findings"][0]["witness"]),
        (&json!("breaking"), &json!(r#"{"tool":"y"}"#))
    );
}

#[test]
fn only_the_old_version_can_waive_the_check() {
    let (plain, waived) = (schema("n: max(9)"), schema("aontu_policy: hide({compat: none}), n: max(5)"));
    assert_eq!(breaking(&[&plain], &waived, &BreakingRequest::default()).exit, 1);
    let narrower = schema("n: max(1)");
    assert_eq!(breaking(&[&waived], &narrower, &BreakingRequest::default()).json["mode"], "none");
    assert_eq!(breaking(&[&waived], &schema("n: 1 & 2"), &BreakingRequest::default()).exit, 4);
    assert_eq!(
        breaking(
            &[&waived],
            &narrower,
            &BreakingRequest { mode: Some(Mode::Backward), ..BreakingRequest::default() }
        )
        .exit,
        1
    );
}

#[test]
fn a_default_that_is_never_mentioned_matters_only_between_versions() {
    for (general, specific) in [
        ("a: integer", "a: integer, b: *1|integer"),
        ("a: top", "a: {n: 1, b: {c: *1|integer}}"),
        ("a: [&: {}]", "a: [&: {b: *1|integer}]"),
    ] {
        assert_eq!(compare(general, specific)["verdict"], "subsumes", "{general} over {specific}");
        let report = breaking(&[&schema(specific)], &schema(general), &BreakingRequest::default()).json;
        assert_eq!(report["verdict"], "breaking", "{general} after {specific}");
    }
    assert_eq!(compare("a: top", "a: *1|integer")["verdict"], "does_not_subsume");
    assert_ne!(compare("a: length(min(1))", "a: close({b: *1|integer})")["verdict"], "subsumes");
}
