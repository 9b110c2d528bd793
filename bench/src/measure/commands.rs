//! The starter of `init --for`: as a cold `hook`, and in process beside cc-safety-net. No command line is run.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::programs::{build, home};
use crate::table::{heading, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome};

const PIPELINE: &str = "cat src/main.rs | grep -n main | head -5";

pub fn measure(bench: &Bench) -> Outcome {
    let project = bench.folder.join("commands");
    if project.exists() {
        fs::remove_dir_all(&project)?;
    }
    fs::create_dir_all(project.join("src"))?;
    for file in ["README.md", ".env", "src/main.rs", "src/lib.rs"] {
        fs::write(project.join(file), "")?;
    }
    time(
        &[Job::new("init", &bench.programs.aontu).args(["init", "--for", "claude-code"]).args([&project])],
        1,
    )?;
    cold(bench, &project)?;
    in_process(bench, &project)
}

fn cold(bench: &Bench, project: &Path) -> Outcome {
    let (starter, plain) = (project.join(".aontu/claude-code.aon"), project.join(".aontu/plain.aon"));
    fs::write(&plain, "argschemas: Bash: { command: string, &: top }")?;
    let hook = |name: &str, registry: &Path, command: &str| -> Outcome<Job> {
        let event = project.join(".aontu").join(format!("{}.json", command.len()));
        let input = json!({"command": command});
        fs::write(
            &event,
            json!({"session_id": "s", "cwd": project, "tool_name": "Bash", "tool_input": input}).to_string(),
        )?;
        let job = Job::new(name, &bench.programs.aontu)
            .args(["hook"])
            .args([registry])
            .args(["--project"])
            .args([project]);
        if !job.command().stdin(fs::File::open(&event)?).stdout(Stdio::piped()).output()?.stdout.is_empty() {
            return Err(format!("{name}: the hook was not silent").into());
        }
        Ok(job.reading(&event))
    };
    let jobs = [
        hook("a registry with no rule", &plain, PIPELINE)?,
        super::doors::plain_hook(bench, "the agent-tools registry")?,
        hook("the starter, `ls`", &starter, "ls")?,
        hook("the starter, a pipeline of three", &starter, PIPELINE)?,
    ];
    let costs = time(&jobs, bench.scaled(2000))?;
    heading("One cold hook", &["Registry and call", "Clock", "The pipeline against it"]);
    for (job, cost) in jobs.iter().zip(&costs) {
        row(&[&job.name, &seconds(cost.wall), &ratio(costs[3].wall, cost.wall)]);
    }
    Ok(())
}

fn in_process(bench: &Bench, project: &Path) -> Outcome {
    let own = Job::new("aontu", &build(home(), "commands", "peer")?);
    let node = home().join("peers/node");
    let peer = Job::new("cc-safety-net", Path::new("node")).args([node.join("commands.js")]);
    let has_peer = node.join("node_modules/cc-safety-net").exists();
    if !has_peer {
        eprintln!("left out cc-safety-net: run `npm install` in bench/peers/node");
    }
    heading("Judging a command line in process", &["Lines", "aontu", "cc-safety-net", "Against aontu"]);
    for list in ["everyday", "harmful"] {
        let lines = home().join(format!("../crates/aontu/tests/it/agents/{list}.txt"));
        let median = |job: &Job| -> Outcome<f64> {
            let mut command =
                job.clone().args([project, &lines]).args([bench.scaled(30).to_string()]).command();
            let printed = command.stdout(Stdio::piped()).stderr(Stdio::inherit()).output()?.stdout;
            Ok(String::from_utf8(printed)?.trim().parse()?)
        };
        let (ours, theirs) = (median(&own)?, has_peer.then(|| median(&peer)).transpose()?);
        let (time, against) = theirs.map(|theirs| (seconds(theirs), ratio(theirs, ours))).unwrap_or_default();
        row(&[list, &seconds(ours), &time, &against]);
    }
    Ok(())
}
