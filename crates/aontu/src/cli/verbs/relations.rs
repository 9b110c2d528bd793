use std::path::PathBuf;

use aontu_analysis::relations;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct Relations {
    /// The document
    file: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Relations {
    const NAME: &str = "relations";
    const ABOUT: &str = "Check that links keep their acyclic() and inverse() rules";
    const EXAMPLES: &str = "aontu relations services.aon";

    fn run(self) -> Outcome {
        Ok(self.output.reply(Self::NAME, relations(self.includes.load(&self.file)?)))
    }
}
