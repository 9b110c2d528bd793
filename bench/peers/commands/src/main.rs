//! `commands PROJECT LINES ROUNDS` prints the median seconds that the project's starter takes to judge a line.

use std::time::Instant;

use aontu_guard::{Approval, Guard, Session, Settings, json_string};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [project, lines, rounds] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("usage: commands PROJECT LINES ROUNDS".into());
    };
    let guard = Guard::open(format!("{project}/.aontu/claude-code.aon"), Settings::default())?;
    let chat =
        guard.conversation(Session::default().with("project", &json_string(project))?).in_folder(project);
    let (lines, mut times) = (std::fs::read_to_string(lines)?, Vec::new());
    for line in (0..rounds.parse()?).flat_map(|_: usize| lines.lines()) {
        let (arguments, start) = (format!(r#"{{"command":{}}}"#, json_string(line)), Instant::now());
        let _ = std::hint::black_box(chat.decide_json("Bash", arguments.as_bytes(), Approval::NotGiven));
        times.push(start.elapsed().as_secs_f64());
    }
    times.sort_by(f64::total_cmp);
    println!("{}", times[times.len() / 2]);
    Ok(())
}
