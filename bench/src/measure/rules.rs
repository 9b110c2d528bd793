//! Rules that read the call, each beside a literal bound on the same data: in a stream, and in one large call.

use std::path::PathBuf;

use crate::table::{heading, megabytes, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome};

/// Where a rule stands in a schema, and the same with a literal bound in its place.
const PLACES: [(&str, &str); 4] = [
    ("{amount: §}", "max(5000)"),
    ("when({amount: §}, {approved: true})", "above(5000)"),
    ("{lines: contains({price: §})}", "min(100)"),
    ("{amount: max(5000), total: §}", "*1 | number"),
];

/// Each with its place. An amount below 100 passes every one, and one of 9,000 none.
const RULES: [(&str, usize, &str); 12] = [
    ("a sibling", 0, "max(.limit)"),
    ("a default that was not sent", 0, "max(.ceiling)"),
    ("arithmetic", 0, "max(sub(mul(.limit, 2), .fee))"),
    ("`match`", 0, "match(.tier, gold, max(5000), silver, max(2000), max(500))"),
    ("`sum` of `pick`", 0, "max(sum(pick(.lines, price)))"),
    ("`filter`", 0, "max(sum(pick(filter(.lines, {count: min(1)}), price)))"),
    ("`each`", 0, "max(sum(each(.shares, mul(_, 100))))"),
    ("a text function", 0, "match(lower(.currency), eur, max(5000), max(1000))"),
    ("in `when`", 1, "above(sub(.limit, .fee))"),
    ("in `contains`", 2, "min(..amount)"),
    ("a hidden rule", 0, "top, room: hide(sub(.limit, .amount) & min(0))"),
    ("a computed key", 3, "add(.amount, .fee)"),
];

/// A rule, a schema without it, and a large call: its start, a part that is repeated, and its end.
const LARGE: [(&str, &str, &str, [&str; 3]); 10] = [
    (
        "an aggregate for each member",
        "ys: [&: integer], xs: [&: integer & max(greatest(..ys))]",
        "ys: [&: integer], xs: [&: integer & max(9)]",
        [r#"{"xs":[¶],"ys":["#, "7", "]}"],
    ),
    (
        "a sibling in each record",
        "xs: [&: {a: integer, b: min(.a)}]",
        "xs: [&: {a: integer, b: min(0)}]",
        [r#"{"xs":["#, r#"{"a":1,"b":2}"#, "]}"],
    ),
    (
        "a sum of defaults",
        "xs: [&: {q: *1 | integer}], n: hide(sum(pick(.xs, q)) & min(0))",
        "xs: [&: {q: *1 | integer}]",
        [r#"{"xs":["#, "{}", "]}"],
    ),
    (
        "a filter",
        "xs: [&: integer], n: hide(filter(.xs, above(5)) & length(min(1)))",
        "xs: [&: integer]",
        [r#"{"xs":["#, "7", "]}"],
    ),
    (
        "a filter that reads a sibling",
        "k: integer, xs: [&: {a: integer}], n: hide(filter(.xs, {a: min($.k)}) & length(min(1)))",
        "k: integer, xs: [&: {a: integer}]",
        [r#"{"k":1,"xs":["#, r#"{"a":1}"#, "]}"],
    ),
    (
        "a sort",
        "xs: [&: integer], n: hide(sort(.xs) & length(min(1)))",
        "xs: [&: integer]",
        [r#"{"xs":["#, "7,3,9,1,5", "]}"],
    ),
    (
        "an enum of 250 beside a rule",
        "n: integer, xs: [&: {e: §, m: max(...n)}]",
        "n: integer, xs: [&: {e: §, m: max(9)}]",
        [r#"{"n":9,"xs":["#, r#"{"e":"w249","m":1}"#, "]}"],
    ),
    ("misses of that enum", "xs: [&: §]", "xs: [&: string]", [r#"{"xs":["#, r#""none""#, "]}"]),
    (
        "a rule that every record breaks",
        "xs: [&: {a: integer, b: above(div(1, .a))}]",
        "xs: [&: {a: integer, b: min(0)}]",
        [r#"{"xs":["#, r#"{"a":0,"b":2}"#, "]}"],
    ),
    (
        "a quadratic rule, which runs out of budget",
        "xs: [&: {a: integer, n: hide(filter(...xs, {a: ..a}) & length(min(1)))}]",
        "xs: [&: {a: integer}]",
        [r#"{"xs":["#, r#"{"a":1}"#, "]}"],
    ),
];

pub fn measure(bench: &Bench) -> Outcome {
    stream(bench)?;
    large(bench)
}

fn write(bench: &Bench, name: &str, text: String) -> Outcome<PathBuf> {
    let path = bench.folder.join(name);
    std::fs::write(&path, text)?;
    Ok(path)
}

fn stream(bench: &Bench) -> Outcome {
    let (count, mut random) = (bench.scaled(100_000), fastrand::Rng::with_seed(bench.seed));
    let mut calls = |name, amounts: std::ops::Range<u32>| {
        let call = |_| {
            let (tier, amount) =
                (["gold", "silver", "plain"][random.usize(..3)], random.u32(amounts.clone()));
            let prices = if amount < 100 { 200..900 } else { 1..100 };
            let lines = [0; 2].map(|_| {
                format!(r#"{{"count":{},"price":{}}}"#, random.u32(1..9), random.u32(prices.clone()))
            });
            let (limit, fee, lines) = (random.u32(1000..4000), random.u32(..50), lines.join(","));
            let rest = format!(
                r#""limit":{limit},"fee":{fee}.25,"currency":"EUR","shares":[2,3],"lines":[{lines}]"#
            );
            format!(r#"{{"tool":"pay","arguments":{{"tier":"{tier}","amount":{amount},{rest}}}}}"#) + "\n"
        };
        write(bench, name, (0..count).map(call).collect())
    };
    let calls = [(calls("rules.jsonl", 1..100)?, true), (calls("rules-bad.jsonl", 9000..9999)?, false)];
    heading(
        "A call under one rule",
        &["Rule", "CPU, valid", "Against a literal", "CPU, refused", "Against a literal"],
    );
    for (index, (name, place, rule)) in RULES.iter().enumerate() {
        let (around, literal) = PLACES[*place];
        let mut jobs = Vec::new();
        for (side, rule) in [("rule", *rule), ("literal", literal)] {
            let schema = format!(
                "guard: pay: close({{tool: pay, arguments: {} & {{
                    tier: gold | silver | plain, amount: number, limit: integer, fee: number
                    ceiling: *5000 | integer, currency: string, approved?: boolean, shares: [&: integer]
                    lines: [&: close({{count: integer, price: number}})]
                }}}})",
                around.replace('§', rule)
            );
            let schema = write(bench, &format!("rules-{index}-{side}.aon"), schema)?;
            for (file, admits) in &calls {
                let job =
                    Job::new(name, &bench.programs.aontu).args(["vet", "--at", "$.guard", "--by", "tool"]);
                jobs.push(job.args(["--format", "jsonl"]).args([&schema, file]).admitting(*admits));
            }
        }
        let costs = time(&jobs, 7)?;
        let each = [0, 1].map(|side| {
            (seconds(costs[side].cpu / count as f64), ratio(costs[side].cpu, costs[2 + side].cpu))
        });
        row(&[name, &each[0].0, &each[0].1, &each[1].0, &each[1].1]);
    }
    Ok(())
}

fn large(bench: &Bench) -> Outcome {
    heading("One call of 1 MB", &["Under", "CPU", "Against a plain schema", "Memory"]);
    let words = Vec::from_iter((0..250).map(|number| format!("w{number}"))).join(" | ");
    for (index, (name, rule, plain, [start, part, end])) in LARGE.iter().enumerate() {
        let parts = vec![*part; 1_000_000 / (part.len() + 1) / (1 + start.matches('¶').count())].join(",");
        let call = write(
            bench,
            &format!("large-{index}.json"),
            [&start.replace('¶', &parts), &parts, *end].concat(),
        )?;
        let job = |side: &str, schema: &str| -> Outcome<Job> {
            let schema = write(
                bench,
                &format!("large-{index}-{side}.aon"),
                schema.replace('§', &format!("({words})")),
            )?;
            Ok(Job::new(name, &bench.programs.aontu).args(["vet"]).args([&schema, &call]))
        };
        // The last three are refused.
        let costs = time(&[job("rule", rule)?.admitting(index < LARGE.len() - 3), job("plain", plain)?], 7)?;
        row(&[name, &seconds(costs[0].cpu), &ratio(costs[0].cpu, costs[1].cpu), &megabytes(costs[0].memory)]);
    }
    Ok(())
}
