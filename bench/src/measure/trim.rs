//! `trim --check` on 10,000 entries under a template, beside one evaluation of the same model.

use std::io::Write;
use std::process::Stdio;

use fastrand::Rng;

use crate::inputs::create;
use crate::table::{heading, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome};

const TEMPLATE: &str =
    "services: &: { name: key(), region: eu, port: integer, replicas: *2 | integer, limits: { cpu: 1 } }";

pub fn measure(bench: &Bench) -> Outcome {
    let (model, entries) = (bench.folder.join("trim.aon"), bench.scaled(10_000));
    let (mut out, mut random, mut redundant) = (create(&model)?, Rng::with_seed(bench.seed), 0);
    writeln!(out, "{TEMPLATE}")?;
    for number in 0..entries {
        let repeated = [format!("name: s{number}"), "region: eu".into(), "limits: cpu: 1".into()];
        let repeated: Vec<String> = repeated.into_iter().filter(|_| random.bool()).collect();
        redundant += repeated.len();
        writeln!(
            out,
            "services: s{number}: {{ port: {}, replicas: 2, {} }}",
            random.u16(1..),
            repeated.join(", ")
        )?;
    }
    out.flush()?;
    let aontu = |name| Job::new(name, &bench.programs.aontu);
    let jobs = [
        aontu("one evaluation").args(["--canon"]),
        aontu("trim --check").args(["trim", "--check"]).admitting(false),
    ];
    let jobs = jobs.map(|job| job.args([&model]));
    let costs = time(&jobs, 15)?;

    let listed = jobs[1].command().stdout(Stdio::piped()).output()?.stdout;
    if String::from_utf8(listed)?.lines().filter(|line| line.starts_with('$')).count() != redundant {
        return Err(format!("trim does not list the {redundant} redundant values").into());
    }
    heading(
        &format!("Trimming {entries} entries, with {redundant} redundant values"),
        &["Command", "Clock", "Evaluations"],
    );
    for (job, cost) in jobs.iter().zip(&costs) {
        row(&[&job.name, &seconds(cost.wall), &ratio(cost.wall, costs[0].wall)]);
    }
    Ok(())
}
