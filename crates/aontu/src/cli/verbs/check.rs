use std::io;
use std::path::PathBuf;

use aontu_check::{Report, Verdict, Version};
use aontu_files::RevisionLoader;

use crate::cli::documents::{IncludeFlags, revision};
use crate::cli::reply::{Outcome, Reply, exit, wants_colour};
use crate::cli::{Verb, frames};

#[derive(clap::Args)]
pub struct Check {
    /// The registry
    registry: PathBuf,
    /// An old version to compare it with: a file, or git#REV for this file as it stood in a revision
    #[arg(long, value_name = "OLD")]
    against: Option<PathBuf>,
    /// Let pass a change to what the old version deprecated
    #[arg(long, requires = "against")]
    allow_deprecated_removal: bool,
    /// Exit 1 for a warning too
    #[arg(long)]
    strict: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: ReportFormat,
    #[command(flatten)]
    includes: IncludeFlags,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum ReportFormat {
    #[default]
    Text,
    Json,
    Sarif,
}

impl Verb for Check {
    const NAME: &str = "check";
    const ABOUT: &str =
        "List a registry's errors and likely mistakes, and what a change to it refuses or allows";
    const EXAMPLES: &str =
        "aontu check registry.aon\naontu check --against 'git#main' --format sarif registry.aon";

    fn run(self) -> Outcome {
        let includes = self.includes.includes();
        let open = |file| includes.open(file).map(|(source, loader)| Version::load(source, loader));
        let mut version = open(&self.registry)?;
        let mut report = match &self.against {
            None => version.check(),
            Some(name) => {
                let mut old = match revision(name) {
                    Some(revision) => {
                        let (source, loader) = RevisionLoader::open(&includes, revision, &self.registry)?;
                        Version::load(source, loader)
                    }
                    None => open(name)?,
                };
                version.check_against(&mut old).map_err(|failure| {
                    Reply::complain(exit::ERROR, "the two versions cannot be compared:")
                        .with_stderr(&Reply::failure(exit::ERROR, &failure).stderr)
                })?
            }
        };
        if self.allow_deprecated_removal {
            report.allow_deprecated_removal();
        }
        let exit = match report.verdict() {
            Verdict::Faulty | Verdict::Breaking => exit::REFUSED,
            _ if self.strict && !report.warnings.is_empty() => exit::REFUSED,
            Verdict::Undecided => exit::UNSETTLED,
            Verdict::Ok => 0,
        };
        Ok(match self.format {
            ReportFormat::Text => Reply::print(text(&report)).with_exit(exit),
            ReportFormat::Json => Reply::json(exit, Self::NAME, report.to_json()),
            ReportFormat::Sarif => {
                Reply::line(format!("{:#}", report.to_sarif(&self.registry.to_string_lossy())))
                    .with_exit(exit)
            }
        })
    }
}

fn text(report: &Report) -> String {
    let colour = wants_colour(&io::stdout());
    let mut parts = vec![format!("verdict: {}\n", report.verdict().name())];
    for (word, errors) in [("fault", &report.faults), ("warning", &report.warnings)] {
        for error in errors {
            let heading = format!("{word}: {} [{}]", error.path, error.code.name());
            parts.push(frames::explain(&heading, error, &report.sources, colour));
        }
    }
    parts.extend(report.changes.iter().flatten().map(ToString::to_string));
    parts.join("\n")
}
