use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use aontu_eval::{Code, Model};
use aontu_files::{FileError, STDIN_NAME, Snapshot};
use aontu_vet::{
    Checker, Coverage, DataFormat, Filling, Finding, Options, Origin, Report, Scratch, Stream, Verdict,
    write_line,
};

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::door::SessionFlag;
use crate::cli::reply::{Outcome, Reply, exit};

/// Below this size, starting threads costs more than it saves.
const PARALLEL_FROM: u64 = 1 << 20;
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Vet {
    /// The schema
    schema: PathBuf,
    /// The data, each file checked by itself; - is standard input
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// Check against this part of the schema
    #[arg(long, value_name = "PATH")]
    at: Option<String>,
    /// Check against the child of the anchor that this top-level key of the data names
    #[arg(long, value_name = "KEY")]
    by: Option<String>,
    /// Refuse keys that the anchor does not declare
    #[arg(long)]
    closed: bool,
    /// List what is missing, but do not refuse for it
    #[arg(long)]
    partial: bool,
    /// Let the schema supply literals and empty containers too, not only defaults
    #[arg(long)]
    fill: bool,
    /// Let the schema supply nothing, not even defaults
    #[arg(long, conflicts_with = "fill")]
    no_fill: bool,
    #[command(flatten)]
    session: SessionFlag,
    /// How to read the data, in place of its extension: json, jsonl, yaml, toml or aon
    #[arg(long, value_name = "FORMAT")]
    data_format: Option<DataFormat>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "text")]
    format: ReportFormat,
    /// List at most this many findings [default: 20]
    #[arg(long, value_name = "N")]
    max_errors: Option<std::num::NonZeroUsize>,
    /// Also report how much of the data the schema covers
    #[arg(long)]
    coverage: bool,
    /// As --coverage, and exit 1 if the schema covers none of the data
    #[arg(long)]
    strict_coverage: bool,
    /// As --coverage, counting only the data under this path
    #[arg(long, value_name = "PATH", value_parser = aontu_eval::Path::parse)]
    coverage_at: Option<aontu_eval::Path>,
    /// Refuse a schema that is not named .aon or .aontu, as when a script leaves it out and data takes its place
    #[arg(long)]
    aon_schema: bool,
    /// Check again whenever the schema, an include or the data changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    includes: IncludeFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum ReportFormat {
    Text,
    Json,
    Jsonl,
    Sarif,
}

/// One pass over the data files.
struct Run<'r> {
    vet: &'r Vet,
    checker: &'r Checker,
    coverage: Option<Coverage>,
    report: Report,
    /// The files that were read, under `--watch`.
    snapshot: &'r mut Snapshot,
}

/// Standard output, remembering whether it has failed.
#[derive(Default)]
struct Lines {
    failed: bool,
}

impl Verb for Vet {
    const NAME: &str = "vet";
    const ABOUT: &str = "Check data against a schema: exit 0 valid, 1 invalid, 3 incomplete, 4 error";
    const EXAMPLES: &str = "aontu vet schema.aon data.json\n\
        aontu vet --at '$.guard.search_docs' guard.aon call.json\n\
        aontu vet --at '$.guard' --by tool --format jsonl guard.aon calls.jsonl";

    fn run(self) -> Outcome {
        let from_stdin = self.data.iter().chain([&self.schema]).filter(|path| is_stdin(path)).count();
        if from_stdin > usize::from(!self.watch) {
            return Err(Reply::usage("standard input can be read only once, and cannot be watched"));
        }
        if self.aon_schema && DataFormat::of_file(&self.schema) != DataFormat::Language {
            let name = self.schema.display();
            return Err(Reply::usage(format!(
                "{name} is no .aon file; name the schema before the data, as the last of a hook's `args`"
            )));
        }
        if self.no_fill && self.data.iter().any(|path| self.format_of(path) == DataFormat::Language) {
            return Err(Reply::usage(
                "--no-fill is for inert data; language text meets the schema by unification",
            ));
        }
        if self.watch { self.watch() } else { self.once(&mut Snapshot::default()) }
    }
}

impl Vet {
    fn watch(&self) -> Outcome {
        let mut snapshot = Snapshot::default();
        let mut reply = self.once(&mut snapshot)?;
        loop {
            let _ = io::stderr().write_all(reply.stderr.as_bytes());
            if Lines::default().write_all(reply.stdout.as_bytes()).is_err() {
                return Ok(Reply::exit(reply.exit));
            }
            while !snapshot.is_stale() {
                std::thread::sleep(WATCH_INTERVAL);
            }
            // An editor may take several steps to save, and the file may be gone between them.
            std::thread::sleep(WATCH_INTERVAL / 2);
            snapshot = Snapshot::default();
            reply = self.once(&mut snapshot).unwrap_or_else(|complaint| complaint);
        }
    }

    fn once(&self, snapshot: &mut Snapshot) -> Outcome {
        if self.watch {
            self.data.iter().chain([&self.schema]).for_each(|path| snapshot.watch(path));
        }
        let checker = self.checker(snapshot)?;
        // A usage error comes before any report, and before the first line of one.
        if checker.is_err() || self.data.len() > 1 {
            for path in self.data.iter().filter(|path| !is_stdin(path)) {
                path.metadata().map_err(|error| FileError::Read(path.clone(), error))?;
            }
        }
        let checker = match checker {
            Ok(checker) => checker,
            Err(report) if self.format == ReportFormat::Jsonl => {
                Lines::default().write_record(0, report.verdict, &report.findings, report.verdict)?;
                return Ok(self.reply(&report));
            }
            Err(report) => return Ok(self.reply(&report)),
        };
        let wants_coverage = self.coverage || self.strict_coverage || self.coverage_at.is_some();
        let coverage =
            wants_coverage.then(|| Coverage::new(&checker, self.coverage_at.clone().unwrap_or_default()));
        let mut run = Run {
            vet: self,
            checker: &checker,
            coverage,
            report: Report::new(checker.options().max_findings),
            snapshot,
        };
        self.data.iter().try_for_each(|path| run.check(path))?;
        run.report.coverage = run.coverage.as_ref().map(Coverage::report);
        let reply = self.reply(&run.report);
        if !self.watch {
            // The end of the process frees a model far sooner than dropping it would.
            std::mem::forget(checker);
        }
        Ok(reply)
    }

    fn checker(&self, snapshot: &mut Snapshot) -> Result<Result<Checker, Report>, Reply> {
        let (source, mut loader) = self.includes.includes().open(&self.schema)?;
        let model = Model::load_schema(source, &mut loader);
        if self.watch {
            snapshot.extend(loader.snapshot());
        }
        let filling = if self.fill {
            Filling::Everything
        } else if self.no_fill {
            Filling::Nothing
        } else {
            Filling::Stated
        };
        let mut options = Options {
            by: self.by.clone(),
            closed: self.closed,
            partial: self.partial,
            filling,
            ..Options::default()
        };
        options.max_findings = self.max_errors.map_or(options.max_findings, usize::from);
        let at = self.at.as_deref().unwrap_or("$");
        Ok(match (model, aontu_eval::Path::parse(at)) {
            (Err(failure), _) => Err(Report::broken_schema(&failure)),
            (Ok(_), Err(cause)) => {
                Err(Report::unusable(Finding { detail: Some(cause), ..Finding::new(Code::NoPath, at) }))
            }
            (Ok(model), Ok(anchor)) => {
                let session = self.session.read()?.into_document();
                let checker = Checker::new(Arc::new(model), anchor, options);
                checker.map(|checker| checker.with_session(session)).map_err(|cause| Report::unusable(*cause))
            }
        })
    }

    fn format_of(&self, path: &Path) -> DataFormat {
        self.data_format.unwrap_or_else(|| DataFormat::of_file(path))
    }

    fn reply(&self, report: &Report) -> Reply {
        let is_vacuous = report.coverage.as_ref().is_some_and(|coverage| coverage.is_vacuous());
        let exit = match report.verdict {
            Verdict::Valid | Verdict::Incomplete if self.strict_coverage && is_vacuous => exit::REFUSED,
            verdict => verdict.exit_code(),
        };
        match (self.format, &report.coverage) {
            (ReportFormat::Text, _) => Reply::print(report.to_string()).with_exit(exit),
            (ReportFormat::Json, _) => Reply::json(exit, Self::NAME, report.to_json()),
            (ReportFormat::Sarif, _) => {
                Reply::line(format!("{:#}", report.to_sarif(&self.schema.to_string_lossy()))).with_exit(exit)
            }
            (ReportFormat::Jsonl, Some(coverage)) => Reply::exit(exit).with_stderr(&coverage.to_string()),
            (ReportFormat::Jsonl, None) => Reply::exit(exit),
        }
    }
}

impl Run<'_> {
    fn check(&mut self, path: &Path) -> Result<(), Reply> {
        let name = if is_stdin(path) { STDIN_NAME.into() } else { path.to_string_lossy() };
        match self.vet.format_of(path) {
            DataFormat::Lines => self.check_stream(path, &name),
            DataFormat::Document(format) => {
                let (bytes, mut scratch) =
                    (aontu_files::read_cut(path, aontu_data::MAX_BYTES as u64)?, Scratch::default());
                if let Some(documents) = Stream::documents_of(&bytes, format) {
                    let mut lines = Lines::default();
                    let mut stream = Stream::new(self.checker, &name);
                    stream.coverage = self.coverage.as_mut();
                    stream.lines =
                        if self.vet.format == ReportFormat::Jsonl { Some(&mut lines) } else { None };
                    let finished = stream.run_documents(&documents, &mut self.report);
                    return finished.map_err(|error| unwritable(&error, self.report.verdict));
                }
                let outcome = self.checker.check_document(&bytes, format, Origin::named(&name), &mut scratch);
                if let (Some(coverage), Some(item)) = (&mut self.coverage, outcome.item()) {
                    coverage.add(item);
                }
                self.add(&outcome)
            }
            DataFormat::Language => {
                let (source, mut loader) =
                    self.vet.includes.includes_for_data(&self.vet.schema, path).open(path)?;
                let outcome = self.checker.check_language(source, &mut loader, self.coverage.as_mut());
                self.snapshot.extend(loader.snapshot());
                self.add(&outcome)
            }
        }
    }

    fn add(&mut self, outcome: &aontu_vet::Outcome<'_>) -> Result<(), Reply> {
        self.report.add(outcome);
        match self.vet.format {
            ReportFormat::Json => self.report.filled.extend(outcome.filled()),
            ReportFormat::Jsonl => {
                Lines::default().write_record(1, outcome.verdict, &outcome.findings, self.report.verdict)?
            }
            ReportFormat::Text | ReportFormat::Sarif => {}
        }
        Ok(())
    }

    fn check_stream(&mut self, path: &Path, name: &str) -> Result<(), Reply> {
        let unreadable = |error| FileError::Read(path.into(), error);
        let (input, size): (Box<dyn Read + Send>, u64) = if is_stdin(path) {
            (Box::new(io::stdin()), std::fs::metadata("/dev/stdin").map_or(0, |metadata| metadata.len()))
        } else {
            let file = File::open(path).map_err(unreadable)?;
            let size = file.metadata().map_err(unreadable)?.len();
            (Box::new(file), size)
        };
        let writes_lines = self.vet.format == ReportFormat::Jsonl;
        let (mut lines, mut shown, mut has_shown) = (Lines::default(), Instant::now(), false);
        let mut progress = |bytes: u64, records: u64| {
            if shown.elapsed() >= PROGRESS_INTERVAL {
                (shown, has_shown) = (Instant::now(), true);
                let _ =
                    write!(io::stderr(), "\r{}% checked, {records} records", (bytes * 100 / size).min(100));
            }
        };
        let mut stream = Stream::new(self.checker, name);
        stream.coverage = self.coverage.as_mut();
        stream.lines = if writes_lines { Some(&mut lines) } else { None };
        if size >= PARALLEL_FROM {
            stream.threads = std::thread::available_parallelism().map_or(1, usize::from);
            if io::stderr().is_terminal() && !(writes_lines && io::stdout().is_terminal()) {
                stream.progress = Some(&mut progress);
            }
        }
        let finished = stream.run(input, &mut self.report);
        if has_shown {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
        finished.map_err(|error| {
            if lines.failed { unwritable(&error, self.report.verdict) } else { unreadable(error).into() }
        })
    }
}

impl Lines {
    /// `worst` is the verdict so far.
    fn write_record(
        &mut self,
        line: usize,
        verdict: Verdict,
        findings: &[Finding],
        worst: Verdict,
    ) -> Result<(), Reply> {
        let mut text = String::new();
        write_line(&mut text, line, verdict, findings);
        self.write_all(text.as_bytes()).map_err(|error| unwritable(&error, worst))
    }
}

impl Write for Lines {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut stdout = io::stdout().lock();
        let written = stdout.write_all(bytes).and_then(|()| stdout.flush());
        self.failed |= written.is_err();
        written.map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// When the reader has gone, the rest of the data goes unchecked, so the run cannot end as valid.
fn unwritable(error: &io::Error, worst: Verdict) -> Reply {
    match (error.kind(), worst) {
        (ErrorKind::BrokenPipe, Verdict::Valid) => Reply::exit(exit::ERROR),
        (ErrorKind::BrokenPipe, _) => Reply::exit(worst.exit_code()),
        _ => Reply::usage(format!("cannot write to standard output: {error}")),
    }
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}
