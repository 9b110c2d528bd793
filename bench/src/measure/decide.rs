//! The whole decision, through `replay` and through the library, beside `vet` on the same calls.

use std::fs::{self, OpenOptions};
use std::io::Write;

use crate::inputs::{self, Calls, Field, Files, Shape, Spec};
use crate::table::{heading, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome, programs};

const IDENTITY: &str = "tools: pack($.argschemas, { from_identity: user: sub })\n";

pub fn measure(bench: &Bench) -> Outcome {
    let library = programs::build(programs::home(), "embedded", "peer")?.with_file_name("decide");
    let session = bench.folder.join("decide-session.json");
    fs::write(&session, r#"{"sub": "u-20931", "role": "agent"}"#)?;
    heading("The whole decision", &["Shape", "Added", "Program", "CPU a call", "Against `vet`"]);
    for (shape, is_completed) in [(Shape::Plain, false), (Shape::Mixed, false), (Shape::Mixed, true)] {
        let added = [
            Field::new("page_size", Spec::Unsent("*20 | integer & min(1) & max(100)")),
            Field::new("user?", Spec::Unsent("string & length(max(64))")),
        ];
        let complete = |tool| match tool {
            Spec::Map(fields) if is_completed => Spec::Map([&fields[..], &added].concat()),
            other => other,
        };
        let tools: Vec<_> = inputs::tools(bench, shape, 6).map(complete).collect();
        let stem = format!("decide-{}-{is_completed}", shape.name());
        let calls = Calls::to_tools(bench, &stem, &tools, bench.scaled(1_000_000), 0.0)?;
        let files = Files::write(bench, &stem, tools)?;
        if is_completed {
            OpenOptions::new().append(true).open(&files.aontu)?.write_all(IDENTITY.as_bytes())?;
        }
        let replay = Job::new("`replay`", &bench.programs.aontu).args(["replay", "--session"]);
        let jobs = [
            bench.programs.vet_by_tool(&files, &calls.file).named("`vet`"),
            replay.args([&session, &files.aontu, &calls.file]),
            Job::new("`decide_json`", &library).args([&session, &files.aontu, &calls.file]),
        ];
        let count = calls.verdicts.len();
        let report = jobs[1].command().stdout(std::process::Stdio::piped()).output()?.stdout;
        if !report.starts_with(format!("{count} calls: {count} allowed").as_bytes()) {
            return Err("replay did not allow every call".into());
        }
        let costs = time(&jobs, 9)?;
        for (job, cost) in jobs.iter().zip(&costs) {
            let added = if is_completed { "a default and identity" } else { "nothing" };
            let each = seconds(cost.cpu / count as f64);
            row(&[&shape.name(), added, &job.name, &each, &ratio(cost.cpu, costs[0].cpu)]);
        }
    }
    Ok(())
}
