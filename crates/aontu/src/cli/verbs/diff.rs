use std::path::PathBuf;

use aontu_analysis::diff;
use aontu_eval::Path;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct Diff {
    /// The earlier document
    left: PathBuf,
    /// The later document
    right: PathBuf,
    /// Compare only this part of both
    #[arg(long, value_name = "PATH", default_value = "$", value_parser = Path::parse)]
    at: Path,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Diff {
    const NAME: &str = "diff";
    const ABOUT: &str = "List what differs in meaning between two documents; exit 1 if anything does";
    const EXAMPLES: &str = "aontu diff old.aon new.aon\naontu diff --at '$.tools' old.aon new.aon";

    fn run(self) -> Outcome {
        let (left, right) = (self.includes.load(&self.left)?, self.includes.load(&self.right)?);
        Ok(self.output.reply(Self::NAME, diff(left, right, &self.at)))
    }
}
