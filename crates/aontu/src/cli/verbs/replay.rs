use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aontu_data::MAX_BYTES;
use aontu_guard::{Guard, Replayed, Settings, json_string};

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::door::SessionFlag;
use crate::cli::frames::harmless;
use crate::cli::reply::{Outcome, Reply, exit};
use crate::cli::tally::Tally;

/// How often a long replay says how far it is, on a terminal and in a log.
const PROGRESS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(5)];

#[derive(clap::Args)]
pub struct Replay {
    /// The registry
    registry: PathBuf,
    /// The traces, as JSON Lines, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// A summary, or one line for each call
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    includes: IncludeFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Jsonl,
}

struct Progress {
    is_terminal: bool,
    shown_at: Instant,
    is_shown: bool,
}

impl Verb for Replay {
    const NAME: &str = "replay";
    const ABOUT: &str = "Decide the calls of recorded traces, to try a policy or to test one";
    const EXAMPLES: &str = "aontu replay registry.aon yesterday.jsonl\n\
                            aontu replay --format jsonl --session session.json registry.aon tests/*.jsonl";

    fn run(self) -> Outcome {
        let settings = Settings { includes: self.includes.includes(), ..Settings::default() };
        let registry = Guard::open(&self.registry, settings)?.registry();
        let mut replay = aontu_guard::Replay::new(Arc::clone(&registry), self.session.read()?);
        let (mut tally, mut out) = (Tally::default(), BufWriter::new(io::stdout().lock()));
        let mut progress =
            Progress { is_terminal: io::stderr().is_terminal(), shown_at: Instant::now(), is_shown: false };
        for path in &self.traces {
            let unusable =
                |error| Reply::complain(exit::ERROR, format!("cannot read {}: {error}", path.display()));
            let (mut lines, mut line, name) =
                (open(path).map_err(unusable)?, Vec::new(), path.to_string_lossy());
            replay.start_file();
            for number in 1.. {
                line.clear();
                if lines.by_ref().take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line).map_err(unusable)?
                    == 0
                {
                    break;
                }
                let malformed = |error| Reply::complain(exit::ERROR, format!("{name}:{number}: {error}"));
                if let Some(call) = replay.take(&line).map_err(malformed)? {
                    if self.format == Format::Jsonl {
                        let file = (self.traces.len() > 1).then_some(&*name);
                        written(writeln!(out, "{}", as_json(&call, number, file)))?;
                    }
                    tally.add(call, &name, number);
                }
                progress.show(&name, number);
            }
        }
        written(out.flush())?;
        let reply = match self.format {
            Format::Text => Reply::print(tally.report(&registry)),
            Format::Jsonl => Reply::default().with_stderr(&tally.unmet()),
        };
        Ok(reply.with_exit(if tally.has_unmet() { exit::REFUSED } else { 0 }))
    }
}

fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    if path == "-" {
        Ok(Box::new(io::stdin().lock()))
    } else {
        Ok(Box::new(BufReader::with_capacity(1 << 16, File::open(path)?)))
    }
}

/// A reader that has gone away changes no verdict.
fn written(result: io::Result<()>) -> Result<(), Reply> {
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Reply::usage(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

fn as_json(call: &Replayed, line: u64, file: Option<&str>) -> String {
    let (tool, decision) = (json_string(&call.tool), call.answer.name());
    let (code, rules) = match &call.refusal {
        Some(refusal) => (json_string(refusal.code.name()), refusal.rules_json()),
        None => ("null".into(), "[]".into()),
    };
    let file = file.map(|file| format!(r#","file":{}"#, json_string(file))).unwrap_or_default();
    format!(r#"{{"line":{line},"tool":{tool},"decision":"{decision}","code":{code},"rules":{rules}{file}}}"#)
}

impl Progress {
    fn show(&mut self, file: &str, line: u64) {
        if line.is_multiple_of(64) && self.shown_at.elapsed() > PROGRESS[usize::from(!self.is_terminal)] {
            let end = if self.is_terminal { "\x1b[K\r" } else { "\n" };
            let _ = write!(io::stderr(), "aontu: at line {line} of {}{end}", harmless(file));
            (self.shown_at, self.is_shown) = (Instant::now(), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown && self.is_terminal {
            let _ = write!(io::stderr(), "\x1b[K");
        }
    }
}
