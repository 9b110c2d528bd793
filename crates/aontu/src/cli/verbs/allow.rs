use std::path::PathBuf;

use aontu_analysis::{allow, changed_path};
use aontu_eval::Path;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct Allow {
    /// The document that declares the roles
    file: PathBuf,
    /// What would be changed: PATH, or PATH=VALUE as `model set` takes it
    #[arg(required = true, value_name = "PATH", value_parser = changed_path)]
    paths: Vec<Path>,
    /// The role that would make the change
    #[arg(long)]
    role: String,
    /// Where the document keeps its roles
    #[arg(long, value_name = "PATH", default_value = "$.roles", value_parser = Path::parse)]
    at: Path,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Allow {
    const NAME: &str = "allow";
    const ABOUT: &str = "Say whether a role may change these paths";
    const EXAMPLES: &str = "aontu allow --role oncall roles.aon '$.services.web.replicas=4'";

    fn run(self) -> Outcome {
        Ok(self
            .output
            .reply(Self::NAME, allow(self.includes.load(&self.file)?, &self.at, &self.role, &self.paths)))
    }
}
