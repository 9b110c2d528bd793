use std::path::{Path, PathBuf};
use std::sync::Arc;

use aontu_analysis::{BreakingRequest, Document, Mode, breaking};
use aontu_eval::Model;
use aontu_files::RevisionLoader;

use super::subsume::ScopeFlags;
use crate::cli::documents::{IncludeFlags, keep, revision};
use crate::cli::reply::{Outcome, Output, Reply};
use crate::cli::{Verb, one_of};

#[derive(clap::Args)]
pub struct Breaking {
    /// The new version
    file: PathBuf,
    /// An old version: a file, or git#REV for this file as it stood in a revision. May be repeated
    #[arg(long, required = true, value_name = "OLD")]
    against: Vec<PathBuf>,
    /// Which version must admit the other's data [default: the old version's aontu_policy.compat, or backward]
    #[arg(long, value_parser = one_of(&Mode::NAMES))]
    mode: Option<Mode>,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Exit 0 when the verdict is undecided
    #[arg(long)]
    allow_undecided: bool,
    /// Only warn about changes to what the old version deprecated
    #[arg(long)]
    allow_deprecated_removal: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Breaking {
    const NAME: &str = "breaking";
    const ABOUT: &str = "Say whether a new version of a schema refuses data that an old one admits";
    const EXAMPLES: &str = "aontu breaking --against v1.aon v2.aon\naontu breaking --against 'git#main' --at '$.guard' --by tool guard.aon";

    fn run(self) -> Outcome {
        let new = self.includes.load_schema(&self.file)?;
        let olds = self.against.iter().map(|old| self.old_version(old)).collect::<Result<Vec<_>, _>>()?;
        let request = BreakingRequest {
            scope: self.scope.into(),
            mode: self.mode,
            allow_undecided: self.allow_undecided,
            allow_deprecated_removal: self.allow_deprecated_removal,
        };
        let mut report = breaking(&olds, new, &request);
        if new.as_deref().is_ok_and(aontu_check::is_registry) {
            report.remarks +=
                "aontu: this compares schemas alone; `aontu check --against` compares policy too\n";
        }
        // The command line reports the mode in its envelope.
        report.json["aontu"]["mode"] =
            report.json.as_object_mut().and_then(|json| json.remove("mode")).into();
        Ok(self.output.reply(Self::NAME, report))
    }
}

impl Breaking {
    fn old_version(&self, name: &Path) -> Result<&'static Document, Reply> {
        let Some(revision) = revision(name) else {
            return self.includes.load_schema(name);
        };
        let (source, mut loader) = RevisionLoader::open(&self.includes.includes(), revision, &self.file)?;
        Ok(keep(Model::load_schema(source, &mut loader).map(Arc::new)))
    }
}
