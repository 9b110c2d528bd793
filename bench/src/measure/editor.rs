//! The language server and the formatter on a registry of 1,000 tools, beside one evaluation of it.
//!
//! A request's time includes decoding its answer here, which is most of the time for the symbols.

use std::fs;
use std::io::BufReader;
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::time::Instant;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value as Json, json};

use crate::inputs::{self, Files, Shape};
use crate::table::{heading, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome};

/// A first line to edit, ahead of the registry.
const EDITED: &str = "edited: 1 & 1 & $.one\none: 1\n";
const URI: &str = "untitled:registry.aon";

pub fn measure(bench: &Bench) -> Outcome {
    let files = Files::write(bench, "editor", inputs::tools(bench, Shape::Mixed, 1000))?;
    let text = format!("{EDITED}{}", fs::read_to_string(&files.aontu)?);
    fs::write(&files.aontu, &text)?;
    let aontu = |name| Job::new(name, &bench.programs.aontu);
    let jobs = [
        aontu("one evaluation, as a process").args(["model", "get", "$.one"]).args([&files.aontu]),
        aontu("fmt, as a process").args(["fmt"]).args([&files.aontu]),
    ];
    let rounds = bench.scaled(50);
    let costs = time(&jobs, rounds)?;
    heading(
        &format!("Editing 1,000 tools ({} KB)", text.len() / 1000),
        &["Step", "Clock", "Against one evaluation"],
    );
    let report = |name: &str, wall| row(&[name, &seconds(wall), &ratio(wall, costs[0].wall)]);
    jobs.iter().zip(&costs).for_each(|(job, cost)| report(&job.name, cost.wall));

    let mut child =
        aontu("lsp").args(["lsp"]).command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
    let mut server = Server { input, output: BufReader::new(output), version: 0 };
    server.ask("initialize", json!({ "capabilities": {} }))?;
    server.tell("initialized", json!({}))?;
    server.tell(
        "textDocument/didOpen",
        json!({ "textDocument": { "uri": URI, "version": 0, "text": text } }),
    )?;
    server.read()?;
    report("an edit that makes a conflict, until its diagnostics", median(rounds, || server.edit("2", 2))?);
    report("a sound edit, until its diagnostics", median(rounds, || server.edit("1", 0))?);
    for feature in ["hover", "definition", "completion", "documentSymbol"] {
        let params = json!({ "textDocument": { "uri": URI }, "position": { "line": 0, "character": 18 } });
        report(feature, median(rounds, || server.ask(&format!("textDocument/{feature}"), params.clone()))?);
    }
    drop(server);
    child.wait()?;
    Ok(())
}

fn median(rounds: usize, mut step: impl FnMut() -> Outcome) -> Outcome<f64> {
    let timed = |_| {
        let start = Instant::now();
        step().map(|()| start.elapsed().as_secs_f64())
    };
    let mut samples = (0..rounds).map(timed).collect::<Outcome<Vec<f64>>>()?;
    samples.sort_by(f64::total_cmp);
    Ok(samples[rounds / 2])
}

struct Server {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    version: u32,
}

impl Server {
    fn tell(&mut self, method: &str, params: Json) -> Outcome {
        Ok(Message::from(Notification::new(method.into(), params)).write(&mut self.input)?)
    }

    fn read(&mut self) -> Outcome<Message> {
        Ok(Message::read(&mut self.output)?.ok_or("the server has gone")?)
    }

    fn ask(&mut self, method: &str, params: Json) -> Outcome {
        Message::from(Request::new(1.into(), method.into(), params)).write(&mut self.input)?;
        match self.read()? {
            Message::Response(answer)
                if answer.response_result.as_ref().is_ok_and(|result| !result.is_null()) =>
            {
                Ok(())
            }
            other => Err(format!("{method} was answered with {other:?}").into()),
        }
    }

    /// Replaces the first digit of the text, and expects this many diagnostics.
    fn edit(&mut self, digit: &str, expected: usize) -> Outcome {
        self.version += 1;
        let range = json!({ "start": { "line": 0, "character": 8 }, "end": { "line": 0, "character": 9 } });
        let (document, change) =
            (json!({ "uri": URI, "version": self.version }), json!({ "range": range, "text": digit }));
        self.tell("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }))?;
        match self.read()? {
            Message::Notification(note)
                if note.params["diagnostics"].as_array().map(Vec::len) == Some(expected) =>
            {
                Ok(())
            }
            other => Err(format!("an edit was answered with {other:?}").into()),
        }
    }
}
