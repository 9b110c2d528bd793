//! `model why`, `diff` and `reaches`.

use aontu_analysis::{diff, reaches, why};
use serde_json::json;

use crate::{document, path};

#[test]
fn why_shows_the_arm_and_the_input_that_decided_a_value() {
    let model = document(
        "Spec: type({effect: string, ask: match(.effect, write, true, false)})\nt: pack([x], $.Spec)\nt: x: effect: write",
    );
    assert_eq!(
        why(&model, &path("t.x.ask")).text,
        "$.t.x.ask = true\n  1. match(.effect,\"write\",true,false)  m.aon:1:34\n\
         decided by:\n  match arm \"write\" -> true  m.aon:1:49\n  $.t.x.effect = \"write\"  m.aon:3:15\n"
    );
}

#[test]
fn diff_names_each_change_of_meaning() {
    let left = document(
        "a: close({x: 1}), b?: 1, c: [1] & unique(), d: hide({k: 1}), e: {&: integer}, n: integer, m: .n",
    );
    let right = document("m: integer, n: integer, e: {&: number}, d: {k: 1}, c: [1, 2], b: 1, a: {}");
    let report = diff(&left, &right, &path("$"));
    let changes: Vec<_> = report.text.lines().skip(2).map(|line| line.split(':').next().unwrap()).collect();
    let wanted = [
        "changed $.a.&closed",
        "removed $.a.x",
        "changed $.b.&optional",
        "removed $.c.&atoms",
        "added $.c.1",
        "changed $.d.&hide",
        "changed $.e.&",
        "changed $.m",
    ];
    assert_eq!((changes.as_slice(), report.exit), (wanted.as_slice(), 1));
    assert_eq!(diff(&left, &right, &path("n")).json["same"], true);
}

#[test]
fn a_recursive_alias_counts_in_a_diff() {
    let tree = |leaf| document(&format!("%t = {{n: {leaf}, k?: %t}}\na?: %t"));
    assert_eq!(diff(&tree("integer"), &tree("string"), &path("$")).json["same"], false);
}

#[test]
fn a_node_reaches_itself_only_by_a_cycle() {
    let model = document(
        "&: {to?: rel()}\na: to: [path($.c), path($.b)]\nb: to: [path($.a)]\nc: to: [path($.a), path($.d)]\nd: {}",
    );
    assert_eq!(reaches(&model, &path("a"), &path("a"), None).json["path"], json!(["$.a", "$.b", "$.a"]));
    assert_eq!(reaches(&model, &path("d"), &path("d"), None).exit, 1);
}
