use std::path::PathBuf;

use aontu_jsonschema::{Objects, import_schema};

use crate::cli::Verb;
use crate::cli::importing::Input;
use crate::cli::reply::{Outcome, Reply};

#[derive(clap::Args)]
pub struct Import {
    /// The JSON Schema, or - for standard input
    file: PathBuf,
    /// Make objects that list their properties refuse other keys
    #[arg(long)]
    close: bool,
}

impl Verb for Import {
    const NAME: &str = "jsonschema import";
    const ABOUT: &str = "Print a document whose $.schema admits what a JSON Schema admits";
    const EXAMPLES: &str = "aontu jsonschema import order.schema.json > order.aon";

    fn run(self) -> Outcome {
        let objects = if self.close { Objects::Closed } else { Objects::Open };
        Input::file(&self.file)?.import(|schema| import_schema(schema, objects)).map(Reply::print)
    }
}
