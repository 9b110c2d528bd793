use std::path::{Path, PathBuf};

use aontu_files::{STDIN_NAME, TEXT_LIMIT, read, write_atomically};
use aontu_syntax::ast::Span;
use aontu_syntax::{FormatError, Lint, SyntaxError};

use crate::cli::Verb;
use crate::cli::frames::harmless;
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
pub struct Fmt {
    /// The documents; standard input if none is named. Several need a mode
    files: Vec<PathBuf>,
    /// Rewrite the files that would change
    #[arg(short, long)]
    write: bool,
    /// Name the files that would change
    #[arg(short, long)]
    list: bool,
    /// Name the files that would change, and exit 1 if there are any
    #[arg(long)]
    check: bool,
    /// Print what would change, as a unified diff
    #[arg(short, long)]
    diff: bool,
    /// Report unusual keys and repeated shapes on standard error
    #[arg(long)]
    lint: bool,
    /// As --lint, and exit 1 if it reports anything
    #[arg(long)]
    strict: bool,
}

impl Verb for Fmt {
    const NAME: &str = "fmt";
    const ABOUT: &str = "Put documents in the standard form, keeping their comments and their meaning";
    const EXAMPLES: &str = "aontu fmt -w registry.aon\naontu fmt --check --diff *.aon";

    fn run(mut self) -> Outcome {
        self.lint |= self.strict;
        if self.files.is_empty() {
            self.files.push("-".into());
        }
        if self.write && self.files.iter().any(|file| file == "-") {
            return Err(Reply::usage("--write needs files, and cannot rewrite standard input"));
        }
        if self.files.len() > 1 && self.prints() {
            return Err(Reply::usage(
                "several files need one of --write, --list, --check, --diff and --lint",
            ));
        }
        // One bad file does not stop the rest, and the worst exit code wins.
        Ok(self.files.iter().fold(Reply::default(), |all, file| {
            let (Ok(one) | Err(one)) = self.file(file);
            Reply {
                exit: all.exit.max(one.exit),
                stdout: all.stdout + &one.stdout,
                stderr: all.stderr + &one.stderr,
            }
        }))
    }
}

impl Fmt {
    fn prints(&self) -> bool {
        !(self.write || self.list || self.check || self.diff || self.lint)
    }

    fn file(&self, path: &Path) -> Outcome {
        let name = if path == "-" { STDIN_NAME.into() } else { path.to_string_lossy() };
        // The standard form of JSON is not JSON.
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if self.write && aontu_data::Format::from_extension(&extension).is_some() {
            return Err(Reply::usage(format!(
                "{name} is a data file, which --write would turn into language text"
            )));
        }
        let bytes = read(path, TEXT_LIMIT)?;
        let refuse = |why: &dyn std::fmt::Display| {
            Reply::complain(exit::ERROR, format!("{name} was not formatted: {why}"))
        };
        let text = aontu_data::decode(&bytes).map_err(|error| refuse(&error.message))?;
        let formatted = aontu_syntax::format(text).map_err(|error| match error {
            FormatError::Syntax(errors) => {
                Reply::exit(exit::ERROR).with_stderr(&Remarks::new(&name, text).errors(&errors))
            }
            FormatError::MeaningChanged => refuse(&error),
        })?;
        if self.prints() {
            return Ok(Reply::print(formatted));
        }

        let mut reply = Reply::default();
        if self.lint {
            let lints = aontu_syntax::lint(text).unwrap_or_default();
            reply.stderr = Remarks::new(&name, text).lints(&lints);
            reply.exit = u8::from(self.strict && !lints.is_empty());
        }
        if formatted.as_bytes() != bytes {
            if self.list || self.check {
                reply.stdout = format!("{}\n", harmless(&name));
            }
            if self.diff {
                reply.stdout += &unified_diff(&harmless(&name), &String::from_utf8_lossy(&bytes), &formatted);
            }
            if self.write {
                write_atomically(path, formatted.as_bytes())?;
            }
            reply.exit |= u8::from(self.check);
        }
        Ok(reply)
    }
}

fn unified_diff(name: &str, old: &str, new: &str) -> String {
    // Past its deadline the search gives a diff that is right but not the shortest.
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
}

/// Lines of the form `FILE:ROW:COL: LABEL: MESSAGE`.
struct Remarks<'t> {
    name: String,
    text: &'t str,
    line_starts: Vec<usize>,
}

impl<'t> Remarks<'t> {
    fn new(name: &str, text: &'t str) -> Self {
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { name: harmless(name), text, line_starts }
    }

    fn place(&self, span: Span) -> String {
        let at = span.range().start;
        let row = self.line_starts.partition_point(|&start| start <= at);
        format!("{row}:{}", self.text[self.line_starts[row - 1]..at].chars().count() + 1)
    }

    fn errors(&self, errors: &[SyntaxError]) -> String {
        errors
            .iter()
            .map(|error| format!("{}:{}: syntax: {error}\n", self.name, self.place(error.span)))
            .collect()
    }

    fn lints(&self, lints: &[Lint]) -> String {
        let line = |lint: &Lint| {
            let next =
                lint.also.first().map(|span| format!(" (next at {})", self.place(*span))).unwrap_or_default();
            format!("{}:{}: {}: {}{next}\n", self.name, self.place(lint.span), lint.rule, lint.message)
        };
        lints.iter().map(line).collect()
    }
}
