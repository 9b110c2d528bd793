//! Generating JSON from a model of 1 MB: services under a template with bounds, defaults and references.

use std::io::Write;
use std::process::Stdio;

use fastrand::Rng;
use serde_json::Value as Json;

use crate::inputs::{create, shapes};
use crate::table::{heading, megabytes, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome};

const AONTU: &str = r#"org: { region: "eu-west", domain: "example.org" }
services: { &: {
  name: key()
  host: key() + "." + $.org.domain
  region: $.org.region
  port: integer & min(1024) & max(65535)
  replicas: *2 | integer & min(1) & max(64)
  tier: "web" | "worker" | "batch"
  owner: string & re("^[a-z]+_[0-9]{4}$")
  about: string
} }
"#;

const CUE: &str = r#"org: { region: "eu-west", domain: "example.org" }
services: [Name=string]: {
  name: Name
  host: Name + "." + org.domain
  region: org.region
  port: int & >=1024 & <=65535
  replicas: *2 | int & >=1 & <=64
  tier: "web" | "worker" | "batch"
  owner: string & =~"^[a-z]+_[0-9]{4}$"
  about: string
}
"#;

pub fn measure(bench: &Bench) -> Outcome {
    let (model, cue_model) = (bench.folder.join("model.aon"), bench.folder.join("model.cue"));
    for (path, rules) in [(&model, AONTU), (&cue_model, CUE)] {
        let (mut out, mut random, mut written) = (create(path)?, Rng::with_seed(bench.seed), 0);
        write!(out, "{rules}")?;
        while written < bench.scaled(1_000_000) {
            let (owner, about) =
                (shapes::pattern(0).sample(&mut random, true), shapes::words(4).sample(&mut random, true));
            let replicas =
                if random.bool() { format!(", replicas: {}", random.u8(1..=64)) } else { String::new() };
            let (port, tier) = (random.u16(1024..), ["web", "worker", "batch"][random.usize(..3)]);
            let line = format!(
                "services: s{written}: {{ port: {port}, tier: {tier:?}, owner: {owner}, about: {about}{replicas} }}\n"
            );
            written += line.len();
            write!(out, "{line}")?;
        }
        out.flush()?;
    }
    let mut jobs = vec![Job::new("aontu", &bench.programs.aontu).args([&model])];
    jobs.extend(
        bench.programs.cue.iter().map(|cue| Job::new("cue export", cue).args(["export"]).args([&cue_model])),
    );
    // The reference engine takes this template for a cycle, so it is no peer here.
    let costs = time(&jobs, 9)?;

    // After the timing, as holding the output would raise the floor under the memory figures.
    let output = |job: &Job| -> Outcome<Json> {
        Ok(serde_json::from_slice(&job.command().stdout(Stdio::piped()).output()?.stdout)?)
    };
    let ours = output(&jobs[0])?;
    for peer in &jobs[1..] {
        if output(peer)? != ours {
            return Err(format!("{} generates other JSON", peer.name).into());
        }
    }
    heading(
        &format!("Generating a model of {} kB", bench.scaled(1000)),
        &["Program", "Clock", "Memory", "Clock against aontu"],
    );
    for (job, cost) in jobs.iter().zip(&costs) {
        row(&[&job.name, &seconds(cost.wall), &megabytes(cost.memory), &ratio(cost.wall, costs[0].wall)]);
    }
    Ok(())
}
