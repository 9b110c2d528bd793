use std::num::NonZeroUsize;
use std::path::PathBuf;

use aontu_analysis::{Projection, get};
use aontu_eval::Path;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output, Reply};

#[derive(clap::Args)]
pub struct Get {
    /// The value to print, such as $.tools.search_docs
    #[arg(value_parser = Path::parse)]
    path: Path,
    /// The document
    file: PathBuf,
    /// Print the canonical form instead of JSON
    #[arg(short, long, group = "projection")]
    canon: bool,
    /// Print the canonical form with each scalar replaced by its kind
    #[arg(long, group = "projection")]
    types: bool,
    /// Print the keys or indexes, one a line
    #[arg(long, group = "projection")]
    keys: bool,
    /// With --canon or --types: print what lies below this many levels as top
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Get {
    const NAME: &str = "model get";
    const ABOUT: &str = "Print one value of a document";
    const EXAMPLES: &str = "aontu model get '$.tools.search_docs' registry.aon\n\
                            aontu model get '$' --types --depth 2 registry.aon";

    fn run(self) -> Outcome {
        let depth = self.depth.map(NonZeroUsize::get);
        let projection = match self {
            Get { canon: true, .. } => Projection::Canon { depth },
            Get { types: true, .. } => Projection::Types { depth },
            Get { depth: Some(_), .. } => return Err(Reply::usage("--depth needs --canon or --types")),
            Get { keys: true, .. } => Projection::Keys,
            Get { .. } => Projection::Json,
        };
        Ok(self.output.reply(Self::NAME, get(self.includes.load(&self.file)?, &self.path, projection)))
    }
}
