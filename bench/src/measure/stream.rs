//! Streams of calls under `--by tool`: all valid, and with one bad call in ten.

use crate::inputs::{self, Calls, Files, Shape, corpus};
use crate::table::{heading, megabytes, ratio, row, seconds};
use crate::timing::time;
use crate::{Bench, Outcome};

const BAD_SHARE: f64 = 0.1;

struct Streams {
    name: String,
    files: Files,
    valid: Calls,
    mixed: Calls,
}

pub fn measure(bench: &Bench) -> Outcome {
    let mut all = Vec::new();
    for shape in Shape::ALL {
        let (name, tools) = (shape.name(), inputs::tools(bench, shape, 6).collect::<Vec<_>>());
        let count =
            bench.scaled(if matches!(shape, Shape::Plain | Shape::Mixed) { 1_000_000 } else { 300_000 });
        let valid = Calls::to_tools(bench, &name, &tools, count, 0.0)?;
        let mixed = Calls::to_tools(bench, &format!("{name}-bad"), &tools, count, BAD_SHARE)?;
        all.push(Streams { files: Files::write(bench, &name, tools)?, name, valid, mixed });
    }
    if let Some(path) = &bench.corpus {
        let corpus = corpus::read(bench, path)?;
        let calls = |stem, bad_share| {
            Calls::write(bench, stem, bench.scaled(1_000_000), |random| {
                let is_valid = random.f64() >= bad_share;
                let calls = if is_valid { &corpus.valid } else { &corpus.invalid };
                (calls[random.usize(..calls.len())].clone(), is_valid)
            })
        };
        let (valid, mixed) = (calls("corpus", 0.0)?, calls("corpus-bad", BAD_SHARE)?);
        all.push(Streams { name: "real tools".into(), files: corpus.files, valid, mixed });
    }
    all.iter().try_for_each(|streams| agree(bench, streams))?;

    heading(
        "A stream of valid calls",
        &[
            "Shape",
            "Bytes a call",
            "Program",
            "CPU a call",
            "Clock a call",
            "Memory",
            "CPU against aontu",
            "Clock against aontu",
        ],
    );
    all.iter().try_for_each(|streams| against_peers(bench, streams))?;
    heading(
        "A stream with a JSON line for each call",
        &["Shape", "CPU a call, all valid", "One bad call in ten", "Ratio"],
    );
    all.iter().try_for_each(|streams| with_findings(bench, streams))
}

/// Every program must give each call the verdict that it was made to have.
fn agree(bench: &Bench, Streams { files, mixed, .. }: &Streams) -> Outcome {
    bench
        .programs
        .vet_by_tool(files, &mixed.file)
        .args(["--format", "jsonl"])
        .check_verdicts(&mixed.verdicts)?;
    for peer in bench.programs.json_schema_peers(files, &mixed.file, "lines") {
        peer.check_verdicts(&mixed.verdicts)?;
    }
    let blaze = bench.programs.blaze(files, None, &mixed.file)?;
    blaze.map_or(Ok(()), |blaze| blaze.check_refused_entries(&mixed.verdicts))
}

fn against_peers(bench: &Bench, Streams { name, files, valid, .. }: &Streams) -> Outcome {
    let mut jobs = vec![bench.programs.vet_by_tool(files, &valid.file)];
    jobs.extend(bench.programs.json_schema_peers(files, &valid.file, "count"));
    jobs.extend(bench.programs.blaze(files, None, &valid.file)?);
    let (costs, count) = (time(&jobs, 9)?, valid.verdicts.len() as f64);
    let size = format!("{:.0}", valid.file.metadata()?.len() as f64 / count);
    for (job, cost) in jobs.iter().zip(&costs) {
        let each = [cost.cpu, cost.wall].map(|time| seconds(time / count));
        row(&[
            name,
            &size,
            &job.name,
            &each[0],
            &each[1],
            &megabytes(cost.memory),
            &ratio(cost.cpu, costs[0].cpu),
            &ratio(cost.wall, costs[0].wall),
        ]);
    }
    Ok(())
}

fn with_findings(bench: &Bench, Streams { name, files, valid, mixed }: &Streams) -> Outcome {
    let job = |calls: &Calls| bench.programs.vet_by_tool(files, &calls.file).args(["--format", "jsonl"]);
    let (costs, count) = (time(&[job(valid), job(mixed).admitting(false)], 9)?, valid.verdicts.len() as f64);
    row(&[
        name,
        &seconds(costs[0].cpu / count),
        &seconds(costs[1].cpu / count),
        &ratio(costs[1].cpu, costs[0].cpu),
    ]);
    Ok(())
}
