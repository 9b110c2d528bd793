use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aontu_data::MAX_BYTES;
use aontu_guard::{Guard, Replayed, Settings, Tool, json_string};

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

struct Run<'r> {
    replay: aontu_guard::Replay,
    tally: Tally,
    /// For each of the tools, the calls that were allowed with nothing more to say.
    usual: Vec<u64>,
    tools: &'r [Tool],
    /// For a line on each call.
    out: Option<BufWriter<io::StdoutLock<'static>>>,
    names_files: bool,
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
        let mut run = Run {
            replay: aontu_guard::Replay::new(Arc::clone(&registry), self.session.read()?),
            tally: Tally::default(),
            usual: vec![0; registry.tools().len()],
            tools: registry.tools(),
            out: (self.format == Format::Jsonl).then(|| BufWriter::new(io::stdout().lock())),
            names_files: self.traces.len() > 1,
        };
        self.traces.iter().try_for_each(|path| run.file(path))?;
        let Run { mut tally, usual, out, .. } = run;
        out.map_or(Ok(()), |mut out| written(out.flush()))?;
        for (tool, count) in registry.tools().iter().zip(usual).filter(|(_, count)| *count > 0) {
            tally.add_allowed(&tool.name, count);
        }
        let reply = match self.format {
            Format::Text => Reply::print(tally.report(&registry)),
            Format::Jsonl => Reply::default().with_stderr(&tally.unmet()),
        };
        Ok(reply.with_exit(if tally.has_unmet() { exit::REFUSED } else { 0 }))
    }
}

impl Run<'_> {
    fn file(&mut self, path: &Path) -> Result<(), Reply> {
        let unusable =
            |error| Reply::complain(exit::ERROR, format!("cannot read {}: {error}", path.display()));
        let (mut input, name) = (open(path).map_err(unusable)?, path.to_string_lossy());
        let mut progress =
            Progress { is_terminal: io::stderr().is_terminal(), shown_at: Instant::now(), is_shown: false };
        let (mut block, mut done) = (Vec::new(), 0);
        self.replay.start_file();
        loop {
            // What has come, and the rest of its last line.
            block.clear();
            block.extend_from_slice(input.fill_buf().map_err(unusable)?);
            input.consume(block.len());
            if block.is_empty() {
                return Ok(());
            }
            if !block.ends_with(b"\n") {
                input.by_ref().take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut block).map_err(unusable)?;
            }
            done = self.lines(&block, &name, done)?;
            progress.show(&name, done);
        }
    }

    /// `number` is that of the line before them, and the answer is that of their last.
    fn lines(&mut self, block: &[u8], file: &str, mut number: u64) -> Result<u64, Reply> {
        let text =
            aontu_data::decode(block).ok().filter(|text| text.len() == block.len() && self.out.is_none());
        let mut start = 0;
        while start < block.len() {
            number += 1;
            if let Some((tool, length)) = text.and_then(|text| self.replay.take_usual(text.get(start..)?))
                && let Some(index) = self.tools.element_offset(tool)
            {
                self.usual[index] += 1;
                start += length;
                continue;
            }
            let length = (&block[start..]).skip_until(b'\n').unwrap_or(block.len() - start);
            let malformed = |error| Reply::complain(exit::ERROR, format!("{file}:{number}: {error}"));
            if let Some(call) = self.replay.take(&block[start..start + length]).map_err(malformed)? {
                if let Some(out) = &mut self.out {
                    written(write_line(out, &call, number, self.names_files.then_some(file)))?;
                }
                self.tally.add(call, file, number);
            }
            start += length;
        }
        Ok(number)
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

fn write_line(out: &mut impl Write, call: &Replayed, line: u64, file: Option<&str>) -> io::Result<()> {
    let (tool, decision) = (json_string(&call.tool), call.answer.name());
    write!(out, r#"{{"line":{line},"tool":{tool},"decision":"{decision}","code":"#)?;
    match &call.refusal {
        Some(refusal) => write!(out, r#""{}","rules":{}"#, refusal.code.name(), refusal.rules_json())?,
        None => out.write_all(br#"null,"rules":[]"#)?,
    }
    match file {
        Some(file) => writeln!(out, r#","file":{}}}"#, json_string(file)),
        None => out.write_all(b"}\n"),
    }
}

impl Progress {
    fn show(&mut self, file: &str, line: u64) {
        if self.shown_at.elapsed() > PROGRESS[usize::from(!self.is_terminal)] {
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
