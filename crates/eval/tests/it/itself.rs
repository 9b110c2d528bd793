//! Values that name themselves at their own position, and unions that are written twice.

use aontu_eval::Code;

use crate::{hash_form, json, load};

#[test]
fn a_template_may_name_one_of_its_members() {
    for (program, generated) in [
        ("&: *.b | integer, b: *2 | integer, c: top", r#"{"b":2,"c":2}"#),
        ("&: *.b, b: {x: 1}, c: {}", r#"{"b":{"x":1},"c":{"x":1}}"#),
        ("&: .b | null, b: {x: 1}, c: {}, d: null", r#"{"b":{"x":1},"c":{"x":1},"d":null}"#),
        ("&: must(.b, m), b: {x: 1}, c: {x: 1, y: 2}", r#"{"b":{"x":1},"c":{"x":1,"y":2}}"#),
    ] {
        assert_eq!(json(program).as_deref(), Ok(generated), "{program}");
    }
    assert_eq!(json("&: must(.b, m), b: {x: 1}, c: {x: 2}"), Err(Code::Must));
}

#[test]
fn anywhere_else_it_is_a_cycle() {
    for program in [
        "a: $.a | 1",
        "a: *$.a",
        "a: *$.a | 1",
        "a: must(.a, m)",
        "&: top, a: .a | 1",
        "&: top, a: *.a",
        "&: .a | null, a: .a | 1",
        "&: string, a: must(.a, m)",
        "&: {a: .a | 1}, k: {}",
        "&: {a: must(.a, m)}, k: {}",
        "a: when({x: 1}, null | $.a)",
        "%a = nof(0, must(%a, m)), v: %a",
    ] {
        assert_eq!(json(program), Err(Code::PathCycle), "{program}");
    }
}

#[test]
fn a_field_that_is_read_before_its_map_is_whole_is_worked_out_once() {
    assert!(load("d: {p: 1, q?: maybe($.d.q)}, d: maybe($.d.q)").unwrap().work() < 1000);
}

#[test]
fn a_written_scalar_ends_a_cycle_however_its_meet_is_grouped() {
    for meet in ["1 & maybe($.d.q) & top", "(1 & maybe($.d.q)) & top", "top & (maybe($.d.q) & 1)"] {
        assert_eq!(json(&format!("a: {meet}, d: $.a + 1")).as_deref(), Ok(r#"{"a":1,"d":2}"#), "{meet}");
    }
}

#[test]
fn a_changed_union_that_is_written_twice_is_met_once() {
    for union in ["pref(multiple(2) | 2)", "close({x: 1} & ({a?: 1} | {a?: integer}))", "*([] & length(1))"] {
        assert_eq!(
            hash_form(&format!("v: {union}, v: {union}")).unwrap(),
            hash_form(&format!("v: {union}")).unwrap()
        );
    }
}

#[test]
fn two_things_that_are_only_written_alike_both_count() {
    let (union, marked) = ("(close({a: 1}) | null)", "({a: hide(1)} | null)");
    for (first, second, outcome) in [
        (format!("v: open({union})"), format!("v: {union} & {{z: 1}}"), Err(Code::Empty)),
        (format!("v: copy({marked})"), format!("v: {marked} & {{}}"), Ok(r#"{"v":{}}"#.to_owned())),
        ("%cap = max(.n), n: 1, m: {&: %cap}".into(), "m: {&: max(.n), n: 5}".into(), Err(Code::Constraint)),
    ] {
        assert_eq!(json(&format!("{first}, {second}")), outcome, "{first}, {second}");
        assert_eq!(json(&format!("{second}, {first}")), outcome, "{second}, {first}");
    }
}
