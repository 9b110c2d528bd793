//! One `guard` and one `hook` as a whole process.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::inputs::{self, Files, Shape};
use crate::timing::Job;
use crate::{Bench, Outcome, programs};

pub const SESSION: &str = r#"{"role": "admin", "team": "tides"}"#;
pub const SEARCH: &str = r#"{"query":"how to rotate a signing key","scope":"org","limit":5}"#;

/// The agent-tools registry, with a rate limit on `search_docs` that is kept but never reached.
pub fn registry(bench: &Bench) -> Outcome<PathBuf> {
    let (from, to) = (programs::home().join("../use-cases/agent-tools"), bench.folder.join("doors"));
    let mut text = fs::read_to_string(from.join("registry.aon"))?;
    for (low, high) in [
        ("max(600)", "max(1000000000)"),
        ("burst: integer & min(1) & max(100)", "burst: integer"),
        ("per_minute:120 burst:20", "per_minute:1000000000 burst:1000000000"),
    ] {
        if !text.contains(low) {
            return Err(format!("the agent-tools registry no longer has {low}").into());
        }
        text = text.replace(low, high);
    }
    fs::create_dir_all(&to)?;
    fs::write(to.join("registry.aon"), text)?;
    fs::write(to.join("session.json"), SESSION)?;
    fs::copy(from.join("guard.aon"), to.join("guard.aon"))?;
    Ok(to.join("guard.aon"))
}

fn door(bench: &Bench, name: &str, verb: &str, registry: &Path, input: String) -> Outcome<Job> {
    let file = bench.folder.join("doors").join(name);
    fs::write(&file, input)?;
    let (session, state) = (file.with_file_name("session.json"), file.with_file_name("state"));
    let job = Job::new(name, &bench.programs.aontu).args([verb]).args([registry]).reading(&file);
    Ok(job.args(["--session"]).args([session]).args(["--state"]).args([state]))
}

/// A `hook` that allows a call to the agent-tools registry.
pub fn plain_hook(bench: &Bench, name: &str) -> Outcome<Job> {
    let event = format!(
        r#"{{"hook_event_name":"PreToolUse","cwd":"/srv","tool_name":"search_docs","tool_input":{SEARCH}}}"#
    );
    door(bench, name, "hook", &registry(bench)?, event)
}

pub fn measure(bench: &Bench) -> Outcome {
    let registry = registry(bench)?;
    let guard = |name: &str, registry: &Path, input| door(bench, name, "guard", registry, input);
    let call = |arguments| format!(r#"{{"tool":"search_docs","arguments":{arguments}}}"#);
    let mut jobs = vec![
        Job::new("an empty Rust program", &bench.programs.empty),
        guard("guard, allowed and counted", &registry, call(SEARCH))?,
        guard("guard, refused", &registry, call(r#"{"qeury":"tides","limit":99}"#))?.admitting(false),
        plain_hook(bench, "hook, allowed and counted")?,
        plain_hook(bench, "hook with --audit")?.args(["--audit", "/dev/null"]),
    ];
    for count in [6, 1000] {
        let tools: Vec<_> = inputs::tools(bench, Shape::Mixed, count).collect();
        let files = Files::write(bench, &format!("doors-{count}"), tools.clone())?;
        let call = inputs::call(&tools, 0, &mut Rng::with_seed(bench.seed), true);
        jobs.push(guard(&format!("guard, {count} generated tools"), &files.aontu, call)?);
    }
    if let Some(before) = &bench.before {
        let pair = |job: Job| [job.clone(), job.clone().by(before).named(&format!("{}, before", job.name))];
        let doors = jobs.split_off(1);
        jobs.extend(doors.into_iter().flat_map(pair));
    }
    super::cold::compare(bench, "One cold guard or hook: the agent-tools registry", jobs)
}
