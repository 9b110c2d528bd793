//! One large JSON document: valid, and with a mistake in every record.

use std::io::Write;
use std::path::PathBuf;

use fastrand::Rng;

use crate::inputs::{self, Files, Spec, shapes};
use crate::table::{heading, megabytes, ratio, row, seconds};
use crate::timing::time;
use crate::{Bench, Outcome};

pub fn measure(bench: &Bench) -> Outcome {
    let files = Files::write(bench, "document", [Spec::List(shapes::record().into(), 100_000_000)])?;
    let size = bench.scaled(100_000_000);
    let (valid, spoilt, tenth) = (
        write(bench, "document", size, true)?,
        write(bench, "document-bad", size, false)?,
        write(bench, "document-tenth", size / 10, true)?,
    );
    let vet = |data| bench.programs.vet_by_tool(&files, data);
    let mut jobs = vec![
        vet(&valid),
        vet(&spoilt).admitting(false).named("aontu, a mistake in every record"),
        vet(&tenth).named("aontu, a tenth of the size"),
    ];
    jobs.extend(bench.programs.json_schema_peers(&files, &valid, &inputs::tool_name(0)));
    let costs = time(&jobs, 7)?;
    heading(
        &format!("One document of {}", megabytes(size as f64)),
        &["Program", "Clock", "Memory", "Clock against aontu", "Memory against the file"],
    );
    for (job, cost) in jobs.iter().zip(&costs) {
        row(&[
            &job.name,
            &seconds(cost.wall),
            &megabytes(cost.memory),
            &ratio(cost.wall, costs[0].wall),
            &ratio(cost.memory, size as f64),
        ]);
    }
    Ok(())
}

fn write(bench: &Bench, stem: &str, size: usize, fits: bool) -> Outcome<PathBuf> {
    let path = bench.folder.join(format!("{stem}.json"));
    let (mut out, mut random, record) =
        (inputs::create(&path)?, Rng::with_seed(bench.seed), shapes::record());
    write!(out, r#"{{"tool":"{}","arguments":["#, inputs::tool_name(0))?;
    let mut written = 0;
    while written < size {
        let text = record.sample(&mut random, fits);
        write!(out, "{}\n{text}", if written == 0 { "" } else { "," })?;
        written += text.len() + 2;
    }
    writeln!(out, "]}}")?;
    out.flush()?;
    Ok(path)
}
