//! Work is counted, so a step that grows faster than its input fails a test and not a timing.

use aontu_eval::{Class, Layout};

use crate::load;

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

fn grows_linearly(program: impl Fn(usize) -> String) {
    let work = [100, 200, 400].map(|size| {
        let model = load(&program(size)).unwrap();
        model.generate(Layout::Compact).unwrap();
        model.work()
    });
    assert!(work[0] >= 100, "the counter does not see this work: {work:?}");
    assert!(work.windows(2).all(|pair| pair[1] * 10 <= pair[0] * 22), "{work:?}");
}

fn ends_in_a_budget_error(program: &str) {
    let errors = load(program).unwrap_err().errors;
    assert_eq!(
        errors.iter().map(|error| error.code.class()).collect::<Vec<_>>(),
        [Class::Budget],
        "{}",
        errors[0]
    );
}

#[test]
fn a_wide_map() {
    grows_linearly(|size| each(size, |n| format!("m: k{n}: {n}")));
    grows_linearly(|size| {
        format!(
            "m: close({{{}}})\n{}",
            each(size, |n| format!("k{n}: integer")),
            each(size, |n| format!("m: k{n}: {n}"))
        )
    });
}

#[test]
fn a_chain_of_references() {
    grows_linearly(|size| format!("{}\nk{size}: 1", each(size, |n| format!("k{n}: $.k{}", n + 1))));
    grows_linearly(|size| {
        format!("{}\nk{size}: {{v: 1}}", each(size, |n| format!("k{n}: $.k{0} & $.k{0}", n + 1)))
    });
    grows_linearly(|size| format!("k0: 0\n{}", each(size, |n| format!("k{}: $.k{n} + 1", n + 1))));
}

#[test]
fn many_templates() {
    grows_linearly(|size| {
        each(size, |n| format!("m{n}: {{&: {{id: key(), n: *1 | integer}}, a: {{}}, b: {{n: 2}}}}"))
    });
    grows_linearly(|size| format!("m: a: {{}}\n{}", each(size, |n| format!("m: &: k{n}: {n}"))));
    grows_linearly(|size| each(size, |n| format!("m: {{&: {{id: key()}}, k{n}: {{}}}}")));
}

#[test]
fn pack_over_many_keys() {
    grows_linearly(|size| {
        format!("names: {{{}}}\np: pack($.names, {{id: key(), v: _}})", each(size, |n| format!("k{n}: {n}")))
    });
}

#[test]
fn unique_on_a_long_list() {
    grows_linearly(|size| format!("l: unique() & unique(id) & [{}]", each(size, |n| format!("{{id: {n}}}"))));
}

#[test]
fn stacked_unions() {
    grows_linearly(|size| format!("v: 2\n{}", each(size, |n| format!("v: 1 | 2 | {}", n + 3))));
    grows_linearly(|size| each(size, |n| format!("v: *1 | 2 | {}", n + 3)));
    grows_linearly(|size| {
        format!(
            "{}\nv: {{{}}}",
            each(size, |n| format!("v: {{k{n}: 1}} | {{k{n}: 2}}")),
            each(size, |n| format!("k{n}: 1"))
        )
    });
    grows_linearly(|size| {
        let run = |from: usize| (from..from + size).map(|n| n.to_string()).collect::<Vec<_>>().join("|");
        format!("v: ({}) & ({})", run(0), run(size - 1))
    });
}

#[test]
fn a_recursive_tagged_union_against_deep_data() {
    grows_linearly(|depth| {
        let arms = ["not", "neg", "abs"].map(|op| format!("close({{op: {op}, x: %e}})")).join(" | ");
        format!(
            "%e = close({{op: eq}}) | {arms}\nv: %e & {}{{op: eq}}{}",
            "{op: neg, x: ".repeat(depth),
            "}".repeat(depth)
        )
    });
}

#[test]
fn many_definitions_that_use_each_other() {
    let definitions = each(40, |n| {
        format!("%d{n} = close({{{}}})", each(40, |other| format!("k{other}?: %d{other} | null")))
    });
    load(&format!("{definitions}\nv: type(%d0)")).unwrap().hash_form().unwrap();
}

#[test]
fn a_long_chain_needs_no_large_stack() {
    let program = format!("{}\nk50000: 1", each(50_000, |n| format!("k{n}: $.k{}", n + 1)));
    assert!(load(&program).unwrap().generate(Layout::Compact).unwrap().starts_with(r#"{"k0":1,"#));
    let lifted =
        format!("a: $.s0.k\n{}\ns10000: {{k: 1}}", each(10_000, |n| format!("s{n}: super($.s{})", n + 1)));
    assert!(load(&lifted).unwrap().canon().starts_with(r#"{"a":top,"#));
}

#[test]
fn only_the_first_of_very_many_misspellings_get_a_suggestion() {
    let declared = each(5000, |n| format!("key{n}?: 1"));
    let mistakes = [each(5000, |n| format!("m: kez{n}: 1")), each(5000, |n| format!("v{n}: $.m.kez{n}"))];
    for mistakes in mistakes {
        let errors = load(&format!("m: close({{{declared}}})\n{mistakes}")).unwrap_err().errors;
        assert!(errors.iter().all(|error| error.code.class() != Class::Budget), "{}", errors[0]);
        assert!(errors[0].note.is_some() && errors[errors.len() - 1].note.is_none());
    }
}

#[test]
fn doubling_ends_in_a_budget_error() {
    let doubled = |first: &str, next: fn(usize) -> String| {
        format!("k0: {first}\n{}", each(60, |n| format!("k{}: {}", n + 1, next(n))))
    };
    ends_in_a_budget_error(&doubled("{v: 1}", |n| format!("[$.k{n}, $.k{n}]")));
    ends_in_a_budget_error(&doubled("{v: key()}", |n| format!("[$.k{n}, $.k{n}]")));
    ends_in_a_budget_error(&doubled("1", |n| format!("meta([1], {{default: [$.k{n}, $.k{n}]}})")));
    ends_in_a_budget_error(&doubled("text", |n| format!("$.k{n} + $.k{n}")));
    ends_in_a_budget_error(&doubled("[1]", |n| format!("$.k{n} + $.k{n}")));
    ends_in_a_budget_error(&doubled("ab", |n| format!("rep($.k{n}, \"\", $.k{n})")));
}

#[test]
fn other_blow_ups_end_in_a_budget_error() {
    ends_in_a_budget_error(&each(40, |n| format!("v: {{k{n}: 1}} | {{k{n}: 2}}")));
    ends_in_a_budget_error(&format!(
        "l: [{}]\nv: {}1{}",
        each(50, |n| n.to_string()),
        "each($.l, ".repeat(8),
        ")".repeat(8)
    ));
    ends_in_a_budget_error("%again = emit(_, {match: top, body: [emit([_], %again)]})\nv: emit([1], %again)");
    ends_in_a_budget_error(&format!(
        "%a0 = 1\n{}\nv: [&: %a60]",
        each(60, |n| format!("%a{} = nof(0, %a{n}, %a{n})", n + 1))
    ));
    ends_in_a_budget_error(&format!("k1200: 1\n{}", each(1200, |n| format!("k{n}: [$.k{}]", n + 1))));
}
