//! `aontu serve` on the refund desk.

use std::fs;
use std::process::Command;
use std::time::Instant;

use crate::load::{self, Load, Server};
use crate::table::{heading, ratio, row, seconds};
use crate::{Bench, Outcome, programs};

const CONNECTIONS: usize = 32;
const ROUNDS: usize = 5;

const CREATE: &str =
    "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(open(sys.argv[2]).read())";

#[derive(Clone, Copy)]
struct Sample {
    per_second: f64,
    cpu: f64,
}

pub fn measure(bench: &Bench) -> Outcome {
    let server = start(bench)?;
    let post = |route: &str, body: &str| {
        let head = "HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer session-sofia\r\ncontent-type: application/json";
        format!("POST /db/support/{route} {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    };
    let health = "GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n".to_owned();
    let read = post("query/openOrders", r#"{"args":{}}"#);
    let write = post("execute/requestRefund", r#"{"args":{"orderId":1,"reason":"Arrived damaged"}}"#);
    let loads = [
        ("`/health`", &health, r#""status":"ok""#, CONNECTIONS, 100_000),
        ("a read of two rows", &read, r#""id":2"#, CONNECTIONS, 100_000),
        ("a durable write", &write, r#""changes":1"#, 1, 3_000),
        ("a durable write", &write, r#""changes":1"#, CONNECTIONS, 40_000),
    ];
    let mut samples = vec![Vec::new(); loads.len()];
    for _ in 0..ROUNDS {
        for ((_, request, expected, connections, requests), samples) in loads.into_iter().zip(&mut samples) {
            let load = Load {
                request: &|_, _| request.clone(),
                expected,
                connections,
                requests: bench.scaled(requests),
            };
            let (cpu, start) = (load::cpu(server.id(), false)?, Instant::now());
            let answered = load.run(server.address)? as f64;
            samples.push(Sample {
                per_second: answered / start.elapsed().as_secs_f64(),
                cpu: (load::cpu(server.id(), false)? - cpu) / answered,
            });
        }
    }
    let median = |index: usize, part: fn(&Sample) -> f64| {
        let mut values: Vec<f64> = samples[index].iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let (rate, cpu) = (|index| median(index, |one| one.per_second), |index| median(index, |one| one.cpu));
    heading(
        "The server: the refund desk over loopback",
        &["Call", "Connections", "Calls a second", "Server CPU a call"],
    );
    for (index, (name, _, _, connections, _)) in loads.iter().enumerate() {
        row(&[name, &connections.to_string(), &format!("{:.0}", rate(index)), &seconds(cpu(index))]);
    }
    heading("The server against its targets", &["Figure", "Measured", "Target"]);
    row(&["A read's CPU against `/health`", &ratio(cpu(1), cpu(0)), "at most 2x"]);
    row(&["Durable writes, 32 connections against one", &ratio(rate(3), rate(2)), "at least 10x"]);
    row(&[
        "Peak resident memory",
        &format!("{:.1} MiB", server.kibibytes("VmHWM:")? / 1024.0),
        "under 30 MiB",
    ]);
    Ok(())
}

fn start(bench: &Bench) -> Outcome<Server> {
    let (desk, folder) = (programs::home().join("../use-cases/refund-desk"), bench.folder.join("serve"));
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let database = folder.join("support.db");
    if !Command::new("python3")
        .args(["-c", CREATE])
        .args([&database, &desk.join("schema.sql")])
        .status()?
        .success()
    {
        return Err("python3 could not create the database".into());
    }
    Server::start(|address| {
        let mut command = Command::new(&bench.programs.aontu);
        command.arg("serve").arg(desk.join("registry.aon")).arg("--db").arg(database);
        command.arg("--tokens").arg(desk.join("tokens.json")).args(["--listen", &address.to_string()]);
        Ok(command)
    })
}
