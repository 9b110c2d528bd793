//! Running whole processes in turn, and what each one cost.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

use crate::Outcome;

/// A job gets no further round once it has had this much time and three rounds.
const ENOUGH: Duration = Duration::from_secs(4);

/// A command line with a name, and whether it should admit its input.
#[derive(Clone)]
pub struct Job {
    pub name: String,
    program: PathBuf,
    arguments: Vec<OsString>,
    input: Option<PathBuf>,
    admits: bool,
    /// The exit codes of a refusal.
    refusals: &'static [i32],
}

/// The medians over a job's rounds.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Seconds by the clock.
    pub wall: f64,
    /// Seconds of user and system time, over all threads.
    pub cpu: f64,
    /// Peak resident bytes. The kernel reports no less than this program's own peak, which is a few MB.
    pub memory: f64,
}

impl Job {
    pub fn new(name: &str, program: &Path) -> Job {
        Job {
            name: name.into(),
            program: program.into(),
            arguments: Vec::new(),
            input: None,
            admits: true,
            refusals: &[1, 3, 4],
        }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Job {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    /// With this file on standard input.
    pub fn reading(self, file: &Path) -> Job {
        Job { input: Some(file.into()), ..self }
    }

    /// The same command line for another executable.
    pub fn by(self, program: &Path) -> Job {
        Job { program: program.into(), ..self }
    }

    pub fn named(self, name: &str) -> Job {
        Job { name: name.into(), ..self }
    }

    /// Expects exit 0 if it admits, and otherwise that of a refusal.
    pub fn admitting(self, admits: bool) -> Job {
        Job { admits, ..self }
    }

    pub fn refusing_with(self, refusals: &'static [i32]) -> Job {
        Job { refusals, ..self }
    }

    /// Without the library path that `cargo run` sets, whose search would slow every dynamically linked peer.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(&self.arguments)
            .env_remove("LD_LIBRARY_PATH")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    fn run(&self) -> Outcome<Cost> {
        let mut command = self.command();
        if let Some(file) = &self.input {
            command.stdin(std::fs::File::open(file)?);
        }
        let start = Instant::now();
        let used = command.spawn()?.wait4()?;
        let wall = start.elapsed().as_secs_f64();
        let wanted = if self.admits { &[0] } else { self.refusals };
        if !used.status.code().is_some_and(|code| wanted.contains(&code)) {
            return Err(format!("{} gave the wrong verdict ({}): {command:?}", self.name, used.status).into());
        }
        Ok(Cost {
            wall,
            cpu: (used.rusage.utime + used.rusage.stime).as_secs_f64(),
            memory: used.rusage.maxrss as f64,
        })
    }

    /// Fails unless the job prints these verdicts, one JSON line for each.
    pub fn check_verdicts(&self, expected: &[bool]) -> Outcome {
        let mut child = self.command().stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().ok_or("no output")?).lines();
        let verdicts =
            lines.map(|line| Ok(line?.ends_with(r#""verdict":"valid"}"#))).collect::<Outcome<Vec<bool>>>()?;
        child.wait()?;
        self.compare(&verdicts, expected)
    }

    /// The same for Blaze, which names the lines that it refuses, and not in the file's order.
    pub fn check_refused_entries(&self, expected: &[bool]) -> Outcome {
        let mut child = self.command().arg("--continue").stderr(Stdio::piped()).spawn()?;
        let mut verdicts = vec![true; expected.len()];
        for line in BufReader::new(child.stderr.take().ok_or("no output")?).lines() {
            if let Some((_, entry)) = line?.strip_prefix("fail: ").and_then(|rest| rest.rsplit_once('#')) {
                let entry: usize = entry.trim_end_matches(')').parse()?;
                *verdicts.get_mut(entry - 1).ok_or("an entry past the end")? = false;
            }
        }
        child.wait()?;
        self.compare(&verdicts, expected)
    }

    fn compare(&self, verdicts: &[bool], expected: &[bool]) -> Outcome {
        match (0..verdicts.len().max(expected.len())).find(|&line| verdicts.get(line) != expected.get(line)) {
            Some(line) => {
                Err(format!("{} disagrees on line {}: {:?}", self.name, line + 1, self.command()).into())
            }
            None => Ok(()),
        }
    }
}

/// Runs each job once to check its verdict and warm the file cache, then all of them in turn, so that a
/// change in the machine's load falls on each alike.
pub fn time(jobs: &[Job], rounds: usize) -> Outcome<Vec<Cost>> {
    jobs.iter().try_for_each(|job| job.run().map(drop))?;
    let mut samples = vec![Vec::<Cost>::new(); jobs.len()];
    for _ in 0..rounds {
        for (job, samples) in jobs.iter().zip(&mut samples) {
            if samples.len() < 3 || samples.iter().map(|cost| cost.wall).sum::<f64>() < ENOUGH.as_secs_f64() {
                samples.push(job.run()?);
            }
        }
    }
    let median = |samples: &[Cost], part: fn(&Cost) -> f64| {
        let mut values: Vec<f64> = samples.iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let summary = |samples: &Vec<Cost>| Cost {
        wall: median(samples, |cost| cost.wall),
        cpu: median(samples, |cost| cost.cpu),
        memory: median(samples, |cost| cost.memory),
    };
    Ok(samples.iter().map(summary).collect())
}
