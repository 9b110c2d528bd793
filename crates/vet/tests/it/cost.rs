//! Allocations and counted work.

use aontu_eval::Code;
use aontu_vet::{Checker, Options, Scratch, Verdict};

use crate::{by_tool, checker, checker_with};

#[test]
fn a_valid_call_allocates_nothing_once_warm() {
    let schema = r#"
        %filter = close({op: eq, value: string}) | close({op: and | or, of: [&: %filter] & length(min(1))})
        T: search: close({tool: key(), arguments: close({
            query: string & length(min(1) & max(99)) & re("^(a|é)+ ") & re("^[^;]*$")
            limit: *10 | integer & max(50)
            page: {size: *20 | integer} & length(1)
            score?: number & min(0) & multiple(0.25)
            since?: format("date-time")
            mode: *fast | slow
            ids: [&: integer] & unique() & contains(min(5))
            rows: [&: {id: string, on: *true | boolean}] & unique(id)
            where: %filter
            either: {a: integer} | {b: integer}
            spans: [&: {from: string, to?: string & above(.from)}]
        }) & when({limit: 10}, {ids: length(min(2))}) & nof(0, {query: root})})"#;
    let call = r#"{"tool": "search", "arguments": {"query": "a\u00e9 b", "score": 1.75, "since": "2030-01-31T14:30:00Z",
        "ids": [1, 2, 3, 4, 5, 6, 7, 8, 9], "rows": [{"id": "x"}, {"id": "y"}], "either": {"b": 1},
        "spans": [{"from": "2030-01-31", "to": "2030-02-01"}, {"from": "2030-03-01"}],
        "where": {"op": "or", "of": [{"op": "eq", "value": "v"}]}}}"#;
    let (checker, mut scratch) = (checker_with(schema, by_tool()), Scratch::trusting());
    assert_eq!(checker.check(call.as_bytes(), &mut scratch).filled().len(), 5);
    let mut dispatched = String::with_capacity(1000);
    let allocations = allocation_counter::measure(|| {
        assert!(checker.check(call.as_bytes(), &mut scratch).write_dispatched(&mut dispatched));
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn a_checker_is_shared_between_threads() {
    let checker = checker(r#"a: re("(x|y)+z")"#);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(checker.check(br#"{"a": "xyz"}"#, &mut Scratch::default()).is_valid()));
        }
    });
}

fn assert_linear(checker: &Checker, verdict: Verdict, data: impl Fn(usize) -> String) {
    let steps = [60, 120, 240].map(|size| {
        let (data, mut scratch) = (data(size), Scratch::default());
        assert_eq!(checker.check(data.as_bytes(), &mut scratch).verdict, verdict);
        scratch.steps() as f64
    });
    assert!(steps[0] >= 60.0 && steps.windows(2).all(|pair| pair[1] <= 2.2 * pair[0]), "{steps:?}");
}

#[test]
fn recursive_unions_take_linear_work_on_deep_data() {
    for schema in [
        "%e = close({op: eq, v: integer}) | close({op: neg, x: %e}) | close({op: not, x: %e})\nT: %e",
        "%e = close({op: eq, v: integer}) | {x: %e, op: re(z)} | {x: %e, op: re(n)}\nT: %e",
        "%e = null | {op: string, v?: integer, x?: %e, n: *1 | integer}\nT: %e",
        "%e = nof(min(1), {v: integer}, {x: %e, op: neg}, {x: %e, op: not})\nT: %e",
    ] {
        for (leaf, verdict) in [("1", Verdict::Valid), ("null", Verdict::Invalid)] {
            let data = |depth| {
                format!(
                    r#"{}{{"op":"eq","v":{leaf}}}{}"#,
                    r#"{"x":"#.repeat(depth),
                    r#","op":"not"}"#.repeat(depth)
                )
            };
            assert_linear(&checker(schema), verdict, data);
        }
    }
}

#[test]
fn uniqueness_takes_linear_work() {
    let checker = checker("T: [&: {id: integer}] & unique() & unique(id)");
    for (last, verdict) in [(-1, Verdict::Valid), (7, Verdict::Invalid)] {
        assert_linear(&checker, verdict, |size| {
            format!(
                "[{}]",
                Vec::from_iter((0..size as i64 * 20).chain([last]).map(|id| format!(r#"{{"id":{id}}}"#)))
                    .join(",")
            )
        });
    }
}

#[test]
fn an_early_repeat_ends_the_search() {
    let (checker, mut scratch) = (checker("T: list() & unique()"), Scratch::default());
    let data = format!("[{}0]", "0,".repeat(100_000));
    let repair = checker.check(data.as_bytes(), &mut scratch).findings[0].repair.clone();
    assert_eq!(repair.as_deref(), Some("Remove item 1, which repeats item 0."));
    assert!(scratch.steps() < 2000, "{}", scratch.steps());
}

#[test]
fn many_mistakes_cost_no_more_memory_than_few() {
    let checker = checker_with(
        "T: [&: close({id: integer, name: string})]",
        Options { max_findings: 5, ..Options::default() },
    );
    let peak = |count| {
        let (data, mut scratch) =
            (format!("[{}]", vec![r#"{"id":"x","zzz":1}"#; count].join(",")), Scratch::default());
        checker.check(data.as_bytes(), &mut scratch);
        allocation_counter::measure(|| assert!(checker.check(data.as_bytes(), &mut scratch).truncated))
            .bytes_max
    };
    assert!(peak(20_000) < 2 * peak(20));
}

#[test]
fn a_limit_that_is_reached_is_an_error_and_never_a_no() {
    let schema = format!("%t = {{x?: {}%t{}}}\nT: nof(0, %t)", "nof(1, ".repeat(20), ")".repeat(20));
    let (checker, mut scratch) = (checker(&schema), Scratch::default());
    let data = format!("{}{{}}{}", r#"{"x":"#.repeat(500), "}".repeat(500));
    let outcome = checker.check(data.as_bytes(), &mut scratch);
    assert_eq!((outcome.verdict, outcome.findings[0].code), (Verdict::Error, Code::RecursionBudget));
}

#[test]
fn rules_that_read_the_data_take_linear_work() {
    let words = Vec::from_iter((0..250).map(|number| format!("w{number}"))).join("|");
    for (schema, member, verdict) in [
        ("xs:[&:integer&max(greatest(..ys))] ys:list()", "7", Verdict::Valid),
        ("xs:[&:integer&below(greatest(..ys))] ys:list()", "7", Verdict::Invalid),
        ("xs:[&:{a:max(sum(pick(filter(...ys,{a:7}),a)))}] ys:[&:{b:*1|top}]", r#"{"a":7}"#, Verdict::Valid),
        ("xs:[&:neq(join(sort(..ys)))] ys:list()", r#""x""#, Verdict::Valid),
        ("xs:list()&contains(above(least(.ys)),0) ys:list()", "7", Verdict::Valid),
        ("xs:each(.ys,max(sum(..ys))) ys:list()", "7", Verdict::Valid),
        (&format!("xs:[&:{words}] n?:max(sum(.xs))"), r#""none""#, Verdict::Invalid),
    ] {
        assert_linear(&checker(schema), verdict, |size| {
            let list = vec![member; size * 4].join(",");
            format!(r#"{{"xs":[{list}],"ys":[{list}]}}"#)
        });
    }
}

#[test]
fn rules_that_build_on_each_other_take_linear_work() {
    for link in ["k§: integer & min(.k¶)", "k§: div(add(.k¶, .k¶), 2)", "k§: hide(div(add(.k¶, .k¶), 2))"]
    {
        let steps = [40, 80, 160].map(|length| {
            let link = |at: usize| link.replace('§', &at.to_string()).replace('¶', &(at - 1).to_string());
            let schema = format!(
                "k0: integer\n{}\nlast: max(.k{length})",
                Vec::from_iter((1..=length).map(link)).join("\n")
            );
            let sent = (0..=length).take(if schema.contains("min") { usize::MAX } else { 1 });
            let data = format!(
                r#"{{"last":1,{}}}"#,
                Vec::from_iter(sent.map(|at| format!(r#""k{at}":1"#))).join(",")
            );
            let mut scratch = Scratch::default();
            assert!(checker(&schema).check(data.as_bytes(), &mut scratch).is_valid(), "{schema}");
            scratch.steps() as f64
        });
        assert!(steps.windows(2).all(|pair| pair[1] <= 2.6 * pair[0]), "{link}: {steps:?}");
    }
}

#[test]
fn a_quadratic_rule_runs_out_of_budget_in_linear_work() {
    let checker = checker("xs: [&: {a: integer, n: hide(filter(...xs, {a: ..a}) & length(min(1)))}]");
    let (data, mut scratch) =
        (format!(r#"{{"xs":[{}]}}"#, vec![r#"{"a":1}"#; 3000].join(",")), Scratch::default());
    assert_eq!(checker.check(data.as_bytes(), &mut scratch).findings[0].code, Code::WorkBudget);
    assert!(scratch.steps() < 2_000_000, "{}", scratch.steps());
}
