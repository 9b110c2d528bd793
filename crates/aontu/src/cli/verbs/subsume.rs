use std::path::PathBuf;

use aontu_analysis::{Profile, Scope, subsume};
use aontu_eval::Path;

use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};
use crate::cli::{Verb, one_of};

#[derive(clap::Args)]
pub struct Subsume {
    /// The document that should admit more
    general: PathBuf,
    /// The document that should admit less
    specific: PathBuf,
    /// What must carry over: the admitted values, the defaults too, or the marks as well
    #[arg(long, default_value = "defaults", value_parser = one_of(&Profile::NAMES))]
    profile: Profile,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Subsume {
    const NAME: &str = "subsume";
    const ABOUT: &str = "Say whether one schema admits all the data that another admits";
    const EXAMPLES: &str = "aontu subsume wider.aon narrower.aon\naontu subsume --profile values --at '$.guard.search_docs' a.aon b.aon";

    fn run(self) -> Outcome {
        let (general, specific) =
            (self.includes.load_schema(&self.general)?, self.includes.load_schema(&self.specific)?);
        Ok(self.output.reply(Self::NAME, subsume(general, specific, &self.scope.into(), self.profile)))
    }
}

/// Which part of two documents is compared.
#[derive(clap::Args)]
pub struct ScopeFlags {
    /// Compare only this part of both
    #[arg(long, value_name = "PATH", default_value = "$", value_parser = Path::parse)]
    at: Path,
    /// Compare that part's children one by one, as `vet --by KEY` picks them
    #[arg(long, value_name = "KEY")]
    by: Option<String>,
}

impl From<ScopeFlags> for Scope {
    fn from(flags: ScopeFlags) -> Scope {
        Scope { anchor: flags.at, by: flags.by }
    }
}
