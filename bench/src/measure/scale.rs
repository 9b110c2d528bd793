//! One cold `vet` against a large registry, and what ten times the tools or the calls cost.

use std::fs;

use fastrand::Rng;

use crate::inputs::{self, Calls, Files, Shape};
use crate::table::{heading, megabytes, ratio, row, seconds};
use crate::timing::time;
use crate::{Bench, Outcome};

pub fn measure(bench: &Bench) -> Outcome {
    let tools: Vec<_> = inputs::tools(bench, Shape::Mixed, 6).collect();
    let call = bench.folder.join("call.json");
    fs::write(&call, inputs::call(&tools, 0, &mut Rng::with_seed(bench.seed), true))?;
    let checks = |count| -> Outcome<_> {
        let files =
            Files::write(bench, &format!("tools-{count}"), inputs::tools(bench, Shape::Mixed, count))?;
        bench.programs.single_checks(&files, &inputs::tool_name(0), &call)
    };

    let jobs = checks(1000)?;
    let costs = time(&jobs, bench.scaled(100))?;
    heading("One cold vet: 1,000 tools", &["Program", "Clock", "Memory", "Clock against aontu"]);
    for (job, cost) in jobs.iter().zip(&costs) {
        row(&[&job.name, &seconds(cost.wall), &megabytes(cost.memory), &ratio(cost.wall, costs[0].wall)]);
    }

    let files = Files::write(bench, "mixed", tools.clone())?;
    let stream = |count| -> Outcome<_> {
        let calls = Calls::to_tools(bench, &format!("calls-{count}"), &tools, bench.scaled(count), 0.0)?;
        Ok(bench.programs.vet_by_tool(&files, &calls.file))
    };
    heading("Ten times the input", &["Input", "CPU", "Ten times", "Ratio", "Memory", "Ten times", "Ratio"]);
    for (name, pair) in [
        ("tools", [jobs[0].clone(), checks(10_000)?.remove(0)]),
        ("calls", [stream(100_000)?, stream(1_000_000)?]),
    ] {
        let costs = time(&pair, bench.scaled(30))?;
        let (small, large) = (costs[0], costs[1]);
        row(&[
            name,
            &seconds(small.cpu),
            &seconds(large.cpu),
            &ratio(large.cpu, small.cpu),
            &megabytes(small.memory),
            &megabytes(large.memory),
            &ratio(large.memory, small.memory),
        ]);
    }
    Ok(())
}
