use std::path::PathBuf;
use std::sync::Arc;

use aontu_analysis::trim;
use aontu_eval::Model;

use crate::cli::Verb;
use crate::cli::documents::{IncludeFlags, keep};
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct Trim {
    /// The document
    file: PathBuf,
    /// Only report; trim never changes a file
    #[arg(long, required = true)]
    check: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Trim {
    const NAME: &str = "trim";
    const ABOUT: &str = "List entries that can go without changing the document's meaning";
    const EXAMPLES: &str = "aontu trim --check deploy.aon";

    fn run(self) -> Outcome {
        let (source, mut loader) = self.includes.includes().open(&self.file)?;
        let document = keep(Model::load(source, &mut loader).map(Arc::new));
        Ok(self.output.reply(Self::NAME, trim(document, &mut loader)))
    }
}
