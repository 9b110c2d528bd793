use std::path::PathBuf;

use aontu_analysis::jsonschema;
use aontu_eval::Path;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct JsonSchema {
    /// The document
    file: PathBuf,
    /// The value to export, such as $.argschemas.search_docs
    #[arg(long, value_name = "PATH", value_parser = Path::parse, default_value = "$")]
    at: Path,
    /// Exit 1 if the schema cannot say all that the value does
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for JsonSchema {
    const NAME: &str = "jsonschema";
    const ABOUT: &str = "Print a value as JSON Schema, or import one";
    const EXAMPLES: &str = "aontu jsonschema --at '$.argschemas.search_docs' registry.aon\n\
                            aontu jsonschema --strict message.aon";

    fn run(self) -> Outcome {
        Ok(self
            .output
            .reply(Self::NAME, jsonschema(self.includes.load_schema(&self.file)?, &self.at, self.strict)))
    }
}
