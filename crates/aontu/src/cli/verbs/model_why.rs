use std::path::PathBuf;

use aontu_eval::Path;
use aontu_guard::rules::why;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct Why {
    /// The value to explain
    #[arg(value_parser = Path::parse)]
    path: Path,
    /// The document
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Why {
    const NAME: &str = "model why";
    const ABOUT: &str = "List what was written about a value, and what decided it";
    const EXAMPLES: &str = "aontu model why '$.tools.delete_records.requires_approval' registry.aon";

    fn run(self) -> Outcome {
        Ok(self.output.reply(Self::NAME, why(self.includes.load(&self.file)?, &self.path)))
    }
}
