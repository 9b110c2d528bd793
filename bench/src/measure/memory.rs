//! A decision under memory rules as the conversation grows, beside Dogwood, and what memory adds to a cold `hook`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::programs::{build, home};
use crate::table::{heading, ratio, row, seconds};
use crate::timing::{Job, time};
use crate::{Bench, Outcome};

/// Dogwood would take hours to reach a longer conversation.
const LONGEST_FOR_PEER: usize = 1000;

pub fn measure(bench: &Bench) -> Outcome {
    in_process()?;
    cold_hook(bench)
}

fn in_process() -> Outcome {
    let (own, peer) = (build(home(), "embedded", "peer")?, build(home(), "dogwood-peer", "peer")?);
    let median = |program: &Path, policy: &str, calls: usize| -> Outcome<f64> {
        let mut command = Job::new(policy, program).args([policy, &calls.to_string()]).command();
        let printed = command.stdout(Stdio::piped()).stderr(Stdio::inherit()).output()?.stdout;
        Ok(String::from_utf8(printed)?.trim().parse()?)
    };
    heading(
        "One decision under memory rules",
        &["Rules", "After calls", "aontu", "Dogwood", "Against aontu"],
    );
    for (policy, name) in [("lookup", "look it up first"), ("all", "and a budget, and known payees")] {
        for calls in [10, 1000, 100_000] {
            let ours = median(&own, policy, calls)?;
            let theirs = (calls <= LONGEST_FOR_PEER).then(|| median(&peer, policy, calls)).transpose()?;
            let (time, against) =
                theirs.map(|theirs| (seconds(theirs), ratio(theirs, ours))).unwrap_or_default();
            row(&[name, &calls.to_string(), &seconds(ours), &time, &against]);
        }
    }
    Ok(())
}

fn cold_hook(bench: &Bench) -> Outcome {
    let folder = bench.folder.join("memory");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let file = |name: &str, text: &str| fs::write(folder.join(name), text).map(|()| folder.join(name));
    let part = |name: &str| fs::read_to_string(home().join("peers/embedded").join(name));
    let plain = file("plain.aon", &part("plain.aon")?)?;
    let ruled = file("ruled.aon", &[part("plain.aon")?, part("lookup.aon")?, part("others.aon")?].concat())?;
    let session = file("session.json", super::doors::SESSION)?;
    let door = |name: &str, verb, registry: &Path, state: &str| {
        let job = Job::new(name, &bench.programs.aontu).args([verb]).args([registry]);
        job.args(["--session"]).args([&session]).args(["--state"]).args([folder.join(state)])
    };
    let arguments = r#"{"id":7,"to":"GB77","amount":5}"#;
    let event = file(
        "event.json",
        &format!(r#"{{"session_id":"k7","tool_name":"refund","tool_input":{arguments}}}"#),
    )?;
    let mut jobs = vec![door("no memory", "hook", &plain, "none").reading(&event)];
    for payees in [1, 100_000] {
        let state = format!("state-{payees}");
        let ibans: Vec<String> = (77..77 + payees).map(|number| format!(r#""GB{number}""#)).collect();
        for (tool, arguments, result) in [
            ("read_inbox", "{}", String::new()),
            ("find_payee", "{}", format!(r#"{{"iban":[{}]}}"#, ibans.join(","))),
            ("get_order", r#"{"id":7}"#, r#"{"status":"delivered"}"#.into()),
        ] {
            let call = file("call.json", &format!(r#"{{"tool":"{tool}","arguments":{arguments}}}"#))?;
            let decide = door(tool, "guard", &ruled, &state).args(["--conversation", "k7"]).args([call]);
            time(&[decide.clone(), decide.args(["--result"]).args([file("result.json", &result)?])], 1)?;
        }
        let name = format!("three rules and an update, {payees} remembered");
        jobs.push(door(&name, "hook", &ruled, &state).reading(&event));
    }
    let costs = time(&jobs, bench.scaled(2000))?;
    heading("One cold hook", &["Registry", "Clock", "Against no memory"]);
    for (job, cost) in jobs.iter().zip(&costs) {
        row(&[&job.name, &seconds(cost.wall), &ratio(cost.wall, costs[0].wall)]);
    }
    Ok(())
}
