//! What inert data is admitted, and what is filled in.

use aontu_vet::{Filling, Options, Scratch};

use crate::{by_tool, checker_with};

/// Each line is `SCHEMA <= DATA => ANSWER`. The answer is the dispatched JSON, or the verdict followed by
/// each error's code and data path.
fn assert_answers(options: &Options, table: &str) {
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (question, expected) = line.split_once(" => ").unwrap();
        let (schema, data) = question.split_once(" <= ").unwrap();
        let (checker, mut scratch) = (checker_with(schema, options.clone()), Scratch::default());
        let outcome = checker.check(data.as_bytes(), &mut scratch);
        let errors = outcome.findings.iter().filter(|finding| finding.is_error());
        let errors: String = errors
            .map(|finding| format!(" {} {}", finding.code.name(), finding.data_path.as_ref().unwrap()))
            .collect();
        assert_eq!(
            outcome.dispatched().unwrap_or_else(|| format!("{}{errors}", outcome.verdict.name())),
            expected,
            "{question}"
        );
    }
}

#[test]
fn only_defaults_and_computed_values_are_filled() {
    assert_answers(
        &Options::default(),
        r#"
        n: *1|integer, o?: *x|string, p?: 2 <= {"z": 1.50} => {"z":1.50,"n":1,"o":"x"}
        o: {p: {n: *1|integer}, q?: string} <= {} => {"o":{"p":{"n":1}}}
        o?: {n: *1|integer} <= {} => {}
        l: [&: {n: *1|integer}] <= {"l": [{}, {"n": 2}]} => {"l":[{"n":1},{"n":2}]}
        l: [integer, *2|integer] <= {"l": [1]} => {"l":[1,2]}
        l: [hide(1), *2|integer] <= {"l": []} => incomplete listval_no_gen $.l.0
        a: string, b: upper(.a) <= {"a": "x"} => {"a":"x","b":"X"}
        dry_run: true <= {} => incomplete mapval_no_gen $.dry_run
        l: [&: string], m: {} <= {} => incomplete mapval_no_gen $.l mapval_no_gen $.m
        o: close({n: *1|integer, k: x}) <= {} => incomplete mapval_required $.o.k
        a: integer, b: .a <= {"a": 1} => incomplete mapval_no_gen $.b
        a: hide(integer), b: type(string) <= {} => {}
        a: hide(integer) <= {"a": "x"} => invalid no_scalar_unify $.a
    "#,
    );
    assert_answers(
        &Options { filling: Filling::Everything, ..Options::default() },
        r#"
        k: x, l: [&: string], m: {a?: 1}, o?: 1 <= {} => {"k":"x","l":[],"m":{}}
        l: [&: string] & length(min(1)) <= {} => invalid constraint $.l
    "#,
    );
    assert_answers(
        &Options { filling: Filling::Nothing, ..Options::default() },
        r#"
        n: *1|integer, o: {p: *2|integer} <= {} => incomplete vet_filled $.n vet_filled $.o.p
        n?: *1|integer <= {} => {}
    "#,
    );
}

#[test]
fn a_wide_map_fills_and_misses_like_a_narrow_one() {
    let fields: String = (100..200).map(|n| format!("d{n}: *1|integer, o{n}?: 1, ")).collect();
    let checker = checker_with(&format!("T: [&: {{{fields} z: 1}}]"), Options::default());
    let mut scratch = Scratch::default();
    assert_eq!(checker.check(br#"[{"z": 1}, {"d199": 2, "z": 1}]"#, &mut scratch).filled().len(), 199);
    let outcome = checker.check(br#"[{"z": 1}, {"d199": 2}]"#, &mut scratch);
    assert_eq!(Vec::from_iter(outcome.findings.iter().map(|finding| &finding.path)), ["$.T.1.z"]);
}

#[test]
fn atoms_judge_the_value_as_dispatched() {
    assert_answers(
        &Options::default(),
        r#"
        T: {a: *1|integer, b?: 1} & length(max(1)) <= {"b": 1} => invalid constraint $
        T: [&: {a: *1|integer}] & unique() <= [{}, {"a": 1.0}] => invalid constraint $
        T: {op: *write|read, body?: string} & when({op: write}, {body: string}) <= {} => invalid constraint $
        o: {n: *1|integer} & nof(0, {n: 1}) <= {} => invalid constraint $.o
        T: {a?: integer} & must({a: *1|integer}, why) <= {} => invalid must $
        T: {a?: integer} & nof(0, {a: *1|integer}) <= {} => {}
    "#,
    );
}

#[test]
fn what_cannot_be_settled_is_never_admitted() {
    assert_answers(
        &Options::default(),
        r#"
        lo?: integer, n: integer & min(.lo) <= {"n": 1} => incomplete conjunct $.n
        lo?: integer, n: nof(0, max(.lo)) <= {"n": 1} => incomplete conjunct $.n
        lo?: integer, n: when(max(.lo), 0) <= {"n": 1} => incomplete conjunct $.n
        lo: integer, n: integer & min(.lo) <= {"n": 1} => incomplete mapval_no_gen $.lo
        lo: integer, hi: integer, rule: hide(.lo & max(.hi)) <= {"lo": 2, "hi": 1} => invalid constraint $.rule
        lo: integer, hi: integer, rule: hide(.lo & max(.hi)) <= {"lo": 1, "hi": 2} => {"lo":1,"hi":2}
    "#,
    );
}

#[test]
fn one_alternative_is_chosen() {
    assert_answers(
        &Options::default(),
        r#"
        T: {a: *1|integer} | {b: integer} <= {"b": 2} => {"b":2}
        T: {a: *1|integer} | {b: integer} <= {} => {"a":1}
        T: {a: *1|integer} | {a: *2|integer} <= {} => incomplete disjunct_no_gen $
        T: {a: *1|integer, b?: 1} | {a: *1|number} <= {} => {"a":1}
        T: *{a: *1|integer} | {b: *2|integer} <= {} => {"a":1}
        T: {a?: *1|integer} | {b?: *2|integer} <= {} => {}
        T: {k: a, n: integer} | {k: b|c, s: string} <= {"k": "c", "s": 1} => invalid no_scalar_unify $.s
        T: {k: a, n: integer} | {k: b} <= {"k": "z"} => invalid empty $
        T: {k: a, n: integer} | {k: b} <= {} => incomplete disjunct_no_gen $
        T: {k: 1, n: integer} | {k: 1.0, s: string} <= {"k": 1, "s": "x"} => {"k":1,"s":"x"}
        T: {k: a, n: integer} | {k: b} | map() <= {"k": "z"} => {"k":"z"}
        T: *1 <= 2 => 2
        T: *1 <= "x" => invalid empty $
        T: [1, 2] | null <= [1] => invalid empty $
    "#,
    );
}

#[test]
fn closing_from_outside_reaches_every_alternative_and_one_level() {
    assert_answers(
        &Options { closed: true, ..Options::default() },
        r#"
        T: {a: 1} | {b: 1} <= {"a": 1, "b": 1} => invalid empty $
        T: {a: {}} <= {"a": {"z": 1}} => {"a":{"z":1}}
        T: {&: {n: key()}} <= {"z": {}} => invalid closed $.z
        T: {a?: $.T} <= {"a": {"z": 1}} => {"a":{"z":1}}
    "#,
    );
}

#[test]
fn a_partial_check_forgives_only_what_is_missing() {
    assert_answers(
        &Options { partial: true, ..Options::default() },
        r#"
        T: {a: string, b: string} & length(2) <= {"a": "x"} => {"a":"x"}
        T: [&: {a: string}] & length(max(1)) <= [{}, {}] => invalid constraint $ mapval_spread_required $.0.a mapval_spread_required $.1.a
    "#,
    );
    assert_answers(
        &Options { partial: true, ..by_tool() },
        "T: t: {} <= {} => incomplete mapval_required $.tool",
    );
}

#[test]
fn the_data_names_one_child_exactly() {
    assert_answers(
        &by_tool(),
        r#"
        T: {"a.b": {n: 1}, a: {b: {}}} <= {"tool": "a.b"} => incomplete mapval_no_gen $.n
        T: {&: {}, a: {}} <= {"tool": "b"} => error no_path $.tool
        T: {a: {}} <= {"tool": 1} => invalid no_scalar_unify $.tool
        T: {a: {}} <= ["a"] => invalid map $
    "#,
    );
}
