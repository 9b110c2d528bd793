use std::path::PathBuf;

use aontu_analysis::reaches;
use aontu_eval::Path;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct Reaches {
    /// The node to start from
    #[arg(value_parser = Path::parse)]
    from: Path,
    /// The node to reach
    #[arg(value_parser = Path::parse)]
    to: Path,
    /// The document
    file: PathBuf,
    /// Follow only links of this name
    #[arg(long, value_name = "NAME")]
    relation: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Reaches {
    const NAME: &str = "reaches";
    const ABOUT: &str = "Find a shortest route of links from one node to another";
    const EXAMPLES: &str = "aontu reaches '$.services.web' '$.services.db' --relation uses services.aon";

    fn run(self) -> Outcome {
        let document = self.includes.load(&self.file)?;
        Ok(self.output.reply(Self::NAME, reaches(document, &self.from, &self.to, self.relation.as_deref())))
    }
}
