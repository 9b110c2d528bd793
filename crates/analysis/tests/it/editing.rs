//! `model set`, `trim`, `allow` and the AGENTS.md stanza.

use aontu_analysis::{Change, SetRequest, allow, changed_path, set, splice_stanza, stanza, trim};
use aontu_eval::{NoIncludes, Source};
use serde_json::json;

use crate::{document, path};

fn change(overlay: &str, assignments: &[&str], in_place: bool) -> Change {
    let assignments: Vec<String> = assignments.iter().map(|text| (*text).into()).collect();
    let entry = Source::new("m.aon", "port: *80 | integer");
    set(
        SetRequest { entry, overlay: Source::new("o.aon", overlay), assignments: &assignments, in_place },
        &mut NoIncludes,
        &mut NoIncludes,
    )
}

#[test]
fn an_edit_in_place_touches_only_the_literal() {
    for (overlay, assignment, wanted) in [
        ("\u{feff}# é\r\nport: -1 # why\r\n", "port=2", "\u{feff}# é\r\nport: 2 # why\r\n"),
        ("a: { b: 1 }", "a.b=2 # note", "a: { b: 2 }"),
        ("a: close({ b: [x, y] })", "a.b.1=z", "a: close({ b: [x, z] })"),
        ("a: integer & 1", "a=*2|3", "a: integer & (*2|3)"),
        ("x: 1\r\n", "port=2", "x: 1\r\n\"port\": 2\r\n"),
    ] {
        let change = change(overlay, &[assignment], true);
        assert_eq!((change.overlay.as_str(), change.holds()), (wanted, true));
    }
}

#[test]
fn a_value_cannot_speak_of_another_path() {
    for assignments in [
        &["port=1 admin: true"][..],
        &["port=1\n&: top"],
        &["a={", "b=1 }"],
        &["a=`", "b=`"],
        &["port=1, @\"./x.aon\""],
    ] {
        assert!(!change("", assignments, false).holds(), "{assignments:?}");
        assert!(changed_path(&format!("$.{}", assignments[0])).is_err(), "{assignments:?}");
    }
}

#[test]
fn trim_lists_what_can_really_go() {
    for (text, redundant) in [
        ("s: {&: {a: 1}}\ns: p: a: 1\ns: p: b: 2", json!(["$.s.p.a"])),
        ("s: {&: {a: 1, b: 2}, p: {a: 1 # one\n, b: 2, c: 3}}", json!(["$.s.p.a", "$.s.p.b"])),
        ("s: {&: {m: string, n: .m}, p: {m: x, n: x}}", json!(["$.s.p.n"])),
        ("l: [&: {a: 1}, {a: 1}]", json!(["$.l.0.a"])),
        ("s: {&: {o?: {a: 1}}, p: {o: {a: 1}}}", json!(["$.s.p.o.a"])),
        ("s: {&: {a: 1}, p: {a: hide(1)}}", json!([])),
        ("s: {&: {a: 1, b: 1}, p: {a: %one = 1, b: 1}}\nx: %one", json!(["$.s.p.b"])),
        ("s: {&: {n: *1|integer}, p: {n: 1}}", json!([])),
    ] {
        assert_eq!(trim(&document(text), &mut NoIncludes).json["redundant"], redundant, "{text}");
    }
}

#[test]
fn a_malformed_role_refuses_everything() {
    for role in [
        r#"{allow: ["$"], deny: "$.a"}"#,
        r#"{allow: ["$"], deny: [string]}"#,
        r#"{allow: ["$"], dney: ["$.a"]}"#,
        r#"{allow: ["a"]}"#,
    ] {
        assert_eq!(
            allow(&document(&format!("roles: dev: {role}")), &path("roles"), "dev", &[path("$.a")]).exit,
            4,
            "{role}"
        );
    }
    let roles = document(r#"roles: dev: {allow: ["$"], deny: ["$.*.\"a.b\""], desk: 3}"#);
    let exits = [r#"$.x."a.b".c"#, "$.x", "$.x.a.b"]
        .map(|changed| allow(&roles, &path("roles"), "dev", &[path(changed)]).exit);
    assert_eq!(exits, [1, 1, 0]);
}

#[test]
fn keys_stay_text_in_the_stanza() {
    let block = stanza(&document("\"a`b\\n<!-- aontu:end -->\\n# c\": 1"), "it's.aon", 2, &[]).unwrap();
    assert!(
        block.contains(r"`` a`b\u000a<!-- aontu:end -->\u000a# c ``")
            && block.contains(r"aontu hash 'it'\''s.aon'"),
        "{block}"
    );
    let page = splice_stanza("# Notes\r\n", &block).unwrap() + "After.\r\n";
    assert!(page.starts_with("# Notes\r\n\r\n<!-- aontu:begin -->\r\n"));
    assert_eq!(splice_stanza(&page, &block).unwrap(), page);
    assert!(splice_stanza("<!-- aontu:begin -->\nMy own notes.\n", &block).is_err());
}
