//! One `vet` of one call as a whole process, against a registry of six tools.

use std::fs;

use fastrand::Rng;

use crate::inputs::{self, Files, Shape};
use crate::table::{heading, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome, programs};

pub fn measure(bench: &Bench) -> Outcome {
    let empty = Job::new("an empty Rust program", &bench.programs.empty);
    compare(
        bench,
        "One cold vet: the agent-tools registry",
        [vec![empty.clone()], use_case(bench)?].concat(),
    )?;

    let tools: Vec<_> = inputs::tools(bench, Shape::Mixed, 6).collect();
    let (files, call) = (Files::write(bench, "mixed", tools.clone())?, bench.folder.join("call.json"));
    let checks = bench.programs.single_checks(&files, &inputs::tool_name(0), &call)?;
    fs::write(&call, inputs::call(&tools, 0, &mut Rng::with_seed(bench.seed), false))?;
    time(&checks.iter().map(|job| job.clone().admitting(false)).collect::<Vec<_>>(), 1)?;
    fs::write(&call, inputs::call(&tools, 0, &mut Rng::with_seed(bench.seed), true))?;
    compare(bench, "One cold vet: six generated tools", [vec![empty], checks].concat())
}

/// The README's command, and calls that take the other paths.
fn use_case(bench: &Bench) -> Outcome<Vec<Job>> {
    let folder = programs::home().join("../use-cases/agent-tools");
    let vet = |name, tool, call: &std::path::Path| {
        Job::new(name, &bench.programs.aontu)
            .args(["vet", "--at", &format!("$.guard.{tool}")])
            .args([&folder.join("guard.aon"), call])
    };
    let pattern = bench.folder.join("call-pattern.json");
    fs::write(&pattern, r#"{"tool": "read_file", "arguments": {"path": "docs/guide.md"}}"#)?;
    Ok(vec![
        vet("a valid call", "search_docs", &folder.join("data/call-search-ok.json")),
        vet("a call that meets patterns", "read_file", &pattern),
        vet("a call that draws a warning", "http_request", &folder.join("data/call-http-deprecated.json")),
        vet("a refused call", "http_request", &folder.join("data/call-http-bad.json")).admitting(false),
    ])
}

pub fn compare(bench: &Bench, title: &str, jobs: Vec<Job>) -> Outcome {
    let costs = time(&jobs, bench.scaled(2000))?;
    heading(title, &["Process", "Clock", "Against the empty program"]);
    for (job, cost) in jobs.iter().zip(&costs) {
        row(&[&job.name, &seconds(cost.wall), &ratio(cost.wall, costs[0].wall)]);
    }
    Ok(())
}
