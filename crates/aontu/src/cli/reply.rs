//! What a verb hands back, and how it reaches the user.

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use aontu_analysis::Report;
use aontu_eval::Failure;
use aontu_files::FileError;
use serde_json::{Value as Json, json};

use super::{VERSION, frames};

pub mod exit {
    /// The answer is no.
    pub const REFUSED: u8 = 1;
    /// A bad command line, or a file that cannot be read or written.
    pub const USAGE: u8 = 2;
    /// The question has no sure answer.
    pub const UNSETTLED: u8 = 3;
    /// The document does not evaluate, or aontu itself failed.
    pub const ERROR: u8 = 4;
}

/// Both sides end the verb. `Err` lets `?` end it early.
pub type Outcome = Result<Reply, Reply>;

/// Each stream is written in one go, after the verb has returned. A verb that streams writes for itself
/// and returns only its exit code.
#[derive(Debug, Default)]
#[must_use]
pub struct Reply {
    pub exit: u8,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// The `--format` flag of verbs that print text or JSON.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Output {
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Reply {
    pub fn exit(exit: u8) -> Reply {
        Reply { exit, ..Reply::default() }
    }

    /// Success, with exactly this on standard output.
    pub fn print(stdout: String) -> Reply {
        Reply { stdout, ..Reply::default() }
    }

    /// Success, with this and a newline on standard output.
    pub fn line(mut text: String) -> Reply {
        text.push('\n');
        Reply::print(text)
    }

    /// `aontu: MESSAGE` on standard error.
    pub fn complain(exit: u8, message: impl Display) -> Reply {
        Reply::exit(exit).with_stderr(&format!("aontu: {}\n", frames::harmless(&message.to_string())))
    }

    pub fn usage(message: impl Display) -> Reply {
        Reply::complain(exit::USAGE, message)
    }

    /// Source frames on standard error.
    pub fn failure(exit: u8, failure: &Failure) -> Reply {
        Reply { exit, stdout: String::new(), stderr: frames::render(failure, wants_colour(&io::stderr())) }
    }

    /// A report in the envelope that all JSON reports share, with its keys sorted. Whatever the report
    /// already holds under `aontu` stays.
    pub fn json(exit: u8, verb: &str, mut report: Json) -> Reply {
        report["aontu"]["verb"] = json!(verb);
        report["aontu"]["version"] = json!(VERSION);
        report.sort_all_objects();
        Reply::line(format!("{report:#}")).with_exit(exit)
    }

    pub fn with_exit(self, exit: u8) -> Reply {
        Reply { exit, ..self }
    }

    pub fn with_stderr(mut self, text: &str) -> Reply {
        self.stderr.push_str(text);
        self
    }

    /// Writes both streams and gives the exit code. A reader that has gone away changes no verdict.
    pub(super) fn deliver(self, blocks_on_failure: bool) -> u8 {
        let written = if self.stdout.is_empty() { Ok(()) } else { write_stdout(&self.stdout) };
        // There is nowhere to report that standard error is broken.
        let _ = io::stderr().write_all(self.stderr.as_bytes());
        match written {
            Ok(()) => self.exit,
            Err(error) if error.kind() == ErrorKind::BrokenPipe && !blocks_on_failure => self.exit,
            Err(error) => Reply::usage(format!("cannot write to standard output: {error}")).deliver(false),
        }
    }
}

impl Output {
    /// Prints an analysis in the chosen format.
    pub fn reply(self, verb: &str, report: Report) -> Reply {
        match self.format {
            Format::Json => Reply::json(report.exit, verb, report.json),
            Format::Text => report.into(),
        }
    }
}

impl From<Report> for Reply {
    fn from(report: Report) -> Reply {
        let frames = report.failure.map(|failure| Reply::failure(report.exit, &failure)).unwrap_or_default();
        Reply { exit: report.exit, stdout: report.text, stderr: report.remarks + &frames.stderr }
    }
}

impl From<FileError> for Reply {
    fn from(error: FileError) -> Reply {
        Reply::usage(error)
    }
}

fn write_stdout(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Colour is for terminals, and <https://no-color.org> turns it off.
pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    let setting = |name| std::env::var_os(name).unwrap_or_default();
    setting("NO_COLOR").is_empty() && setting("TERM") != "dumb" && stream.is_terminal()
}
