//! What a call costs the proxy's own process, beside a relay that only copies lines. It reads Linux's /proc.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;

use super::doors::{self, SEARCH};
use crate::table::{heading, ratio, row, seconds};
use crate::timing::Job;
use crate::{Bench, Outcome, programs};

/// The two take turns this often, so that a change in the machine's load falls on each alike.
const TURNS: usize = 100;
const NOTES: &str =
    "argschemas: write: close({ text: string & length(max(20000)), mode: *append | string, team: string })
tools: write: from_identity: team: team";

struct Middle {
    process: std::process::Child,
    answers: BufReader<std::process::ChildStdout>,
    calls: usize,
}

pub fn measure(bench: &Bench) -> Outcome {
    let build = |package| programs::build(programs::home(), package, "peer");
    let (server, registry) = (build("answerer")?, doors::registry(bench)?);
    let relay = Job::new("relay", &build("relay")?).args([&server]);
    let proxy = |registry: &Path| {
        let job = Job::new("proxy", &bench.programs.aontu).args(["proxy", "--session"]);
        job.args([&registry.with_file_name("session.json"), registry]).args(["--"]).args([&server])
    };
    let notes = registry.with_file_name("notes.aon");
    fs::write(&notes, NOTES)?;
    let (searching, writing) = (proxy(&registry), proxy(&notes));
    let note = format!(r#"{{"text":"{}"}}"#, r"A line of a long note, and then the next one.\n".repeat(200));

    heading(
        "CPU for one call through the proxy",
        &["Load", "Calls", "Relay", "Proxy", "Ratio", "Proxy's memory after a tenth", "At the end"],
    );
    let loads = [
        ("agent-tools, one at a time", &searching, 1_000_000, 1, ("search_docs", SEARCH)),
        ("agent-tools, 32 open at once", &searching, 1_000_000, 32, ("search_docs", SEARCH)),
        ("9 kB of text, completed with identity and a default", &writing, 100_000, 1, ("write", &note)),
    ];
    for (name, proxy, calls, window, (tool, arguments)) in loads {
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        let (calls, mut memory) = (bench.scaled(calls), Vec::new());
        let mut middles = [Middle::start(&relay)?, Middle::start(proxy)?];
        for _ in 0..TURNS {
            middles.iter_mut().try_for_each(|middle| middle.call(calls / TURNS, window, &params))?;
            memory.push(format!("{} kB", middles[1].resident_kilobytes()?));
        }
        let [relay, proxy] = middles.map(Middle::finish);
        let (relay, proxy) = (relay?, proxy?);
        let sizes = [name.into(), calls.to_string()];
        let costs = [seconds(relay), seconds(proxy), ratio(proxy, relay)];
        let cells = sizes.iter().chain(&costs).chain([&memory[TURNS / 10 - 1], &memory[TURNS - 1]]);
        row(&cells.map(String::as_str).collect::<Vec<_>>());
    }
    Ok(())
}

impl Middle {
    fn start(job: &Job) -> Outcome<Middle> {
        let mut process = job.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Middle { answers: BufReader::new(process.stdout.take().ok_or("no output")?), process, calls: 0 })
    }

    /// Keeps `window` calls open, and fails unless the server answers each.
    fn call(&mut self, calls: usize, window: usize, params: &str) -> Outcome {
        let (input, mut answer) = (self.process.stdin.as_mut().ok_or("no input")?, String::new());
        for step in 0..calls + window - 1 {
            if step < calls {
                self.calls += 1;
                let line = format!(
                    r#"{{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{params}}}"#,
                    self.calls
                );
                input.write_all((line + "\n").as_bytes())?;
            }
            if step + 1 >= window {
                answer.clear();
                self.answers.read_line(&mut answer)?;
                if !answer.contains(r#""text":"done""#) {
                    return Err(format!("a call did not reach the server: {answer}").into());
                }
            }
        }
        Ok(())
    }

    fn resident_kilobytes(&self) -> Outcome<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).ok_or("no VmRSS")?;
        Ok(line.trim().trim_end_matches(" kB").parse()?)
    }

    /// The seconds that its threads ran for each call. Those of the server do not count.
    fn finish(mut self) -> Outcome<f64> {
        let mut nanoseconds = 0.0;
        for thread in fs::read_dir(format!("/proc/{}/task", self.process.id()))? {
            let statistics = fs::read_to_string(thread?.path().join("schedstat"))?;
            nanoseconds += statistics.split(' ').next().ok_or("no run time")?.parse::<f64>()?;
        }
        self.process.wait()?;
        Ok(nanoseconds / 1e9 / self.calls as f64)
    }
}
