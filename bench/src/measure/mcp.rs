//! One `vet` over MCP, there and back, with the whole agent-tools schema in every request.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::table::{heading, ratio, row, seconds};
use crate::timing::Job;
use crate::{Bench, Outcome, programs};

const ENOUGH: Duration = Duration::from_secs(3);

pub fn measure(bench: &Bench) -> Outcome {
    let folder = programs::home().join("../use-cases/agent-tools");
    let guard = fs::read_to_string(folder.join("guard.aon"))?;
    let registry = fs::read_to_string(folder.join("registry.aon"))?;
    let schema = guard.replace("@\"./registry.aon\"", &registry);
    let data = fs::read_to_string(folder.join("data/call-search-ok.json"))?;
    let request = |schema: String| {
        let arguments = json!({ "schema": schema, "data": data, "at": "$.guard.search_docs" });
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "vet", "arguments": arguments } }).to_string() + "\n"
    };
    let same = [request(schema.clone())];
    let reduced = [request(for_reference(&schema))];
    // More texts than the server's cache holds, so that none is found there.
    let edited: Vec<String> = (0..100).map(|edit| request(format!("{schema}# {edit}\n"))).collect();

    let ours = Job::new("aontu", &bench.programs.aontu).args(["mcp"]);
    let mut runs =
        vec![(ours.clone(), &same[..]), (ours.named("aontu, with a new schema each time"), &edited)];
    runs.extend(
        bench
            .programs
            .reference
            .iter()
            .map(|reference| (Job::new("reference engine", reference).args(["mcp"]), &reduced[..])),
    );
    let times = runs
        .iter()
        .map(|(job, requests)| round_trip(job, requests, bench.scaled(20_000)))
        .collect::<Outcome<Vec<f64>>>()?;
    heading(
        &format!("A vet over MCP, in requests of {} bytes", same[0].len()),
        &["Server", "Round trip", "Against aontu"],
    );
    for ((job, _), time) in runs.iter().zip(&times) {
        row(&[&job.name, &seconds(*time), &ratio(*time, times[0])]);
    }
    Ok(())
}

/// The schema without what the reference engine cannot evaluate, which only makes its job smaller.
fn for_reference(schema: &str) -> String {
    let (before, rest) = schema.split_once("# A Markdown table").unwrap_or((schema, ""));
    let cuts = [r"(/\\w[\\w.-]*)*", " & length(min(1)) & unique()", " & length(min(1) & max(100))"];
    let kept = before.to_owned() + rest.find("\nguard:").map_or("", |start| &rest[start..]);
    cuts.iter().fold(kept, |schema, cut| schema.replace(cut, ""))
}

/// The median, with one request in flight at a time.
fn round_trip(job: &Job, requests: &[String], rounds: usize) -> Outcome<f64> {
    let mut server = job.command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = server.stdin.take().ok_or("no input")?;
    let mut output = BufReader::new(server.stdout.take().ok_or("no output")?);
    let (mut times, mut line, begun) = (Vec::new(), String::new(), Instant::now());
    for request in requests.iter().cycle().take(rounds) {
        line.clear();
        let start = Instant::now();
        input.write_all(request.as_bytes())?;
        output.read_line(&mut line)?;
        times.push(start.elapsed().as_secs_f64());
        let answer: Json = serde_json::from_str(&line)?;
        let report: Json =
            serde_json::from_str(answer["result"]["content"][0]["text"].as_str().unwrap_or("null"))?;
        if report["verdict"] != "valid" {
            return Err(format!("{} gave the wrong verdict: {line}", job.name).into());
        }
        if begun.elapsed() > ENOUGH {
            break;
        }
    }
    drop(input);
    server.wait()?;
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
