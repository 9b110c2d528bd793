//! The Python and Node packages, each timed in one process with the validators of its language.

use std::process::Stdio;

use crate::inputs::{self, Calls, Files, Shape, corpus};
use crate::programs::home;
use crate::table::{heading, row, seconds};
use crate::timing::Job;
use crate::{Bench, Outcome};

pub fn measure(bench: &Bench) -> Outcome {
    let (tools, count) = (Vec::from_iter(inputs::tools(bench, Shape::Mixed, 6)), bench.scaled(20_000));
    let calls = Calls::to_tools(bench, "packages", &tools, count, 0.0)?;
    let mut shapes = vec![("mixed", Files::write(bench, "packages", tools)?, calls)];
    if let Some(path) = &bench.corpus {
        let corpus::Corpus { files, valid, .. } = corpus::read(bench, path)?;
        let call = |random: &mut fastrand::Rng| (valid[random.usize(..valid.len())].clone(), true);
        shapes.push(("real tools", files, Calls::write(bench, "packages-corpus", count, call)?));
    }
    heading("Inside the process", &["Shape", "From", "Program", "Time", "Against aontu"]);
    for (program, script) in [("python3", "peers/python/packages.py"), ("node", "peers/node/packages.js")] {
        for (name, files, calls) in &shapes {
            let job = Job::new(program, program.as_ref()).args([home().join(script)]).args([name]);
            let mut command = job.args([&files.aontu, &files.json_schema, &calls.file]).command();
            if !command.stdout(Stdio::inherit()).stderr(Stdio::inherit()).status()?.success() {
                return Err(format!("{script} needs the packages that docs/performance.md lists").into());
            }
        }
    }
    shapes.iter().try_for_each(|(name, files, calls)| blaze(bench, name, files, calls))
}

/// Blaze has no binding. Its command line times the validation alone, of calls that it has parsed already.
fn blaze(bench: &Bench, name: &str, files: &Files, calls: &Calls) -> Outcome {
    let Some(job) = bench.programs.blaze(files, None, &calls.file)? else { return Ok(()) };
    let report = job.args(["--benchmark", "--loop", "20"]).command().stdout(Stdio::piped()).output()?.stdout;
    let microseconds = |line: &str| line.split_once(": PASS ")?.1.split(' ').next()?.parse::<f64>().ok();
    let times = Vec::from_iter(String::from_utf8(report)?.lines().filter_map(microseconds));
    if times.len() < calls.verdicts.len() * 9 / 10 {
        return Err(format!("Blaze admits only {} of the calls", times.len()).into());
    }
    row(&[
        name,
        "objects",
        "Blaze, in C++",
        &seconds(times.iter().sum::<f64>() / times.len() as f64 / 1e6),
        "",
    ]);
    Ok(())
}
