use std::path::PathBuf;

use aontu_analysis::{HashRequest, hash};
use aontu_eval::Algorithm;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output};

#[derive(clap::Args)]
pub struct Hash {
    /// The document
    file: PathBuf,
    /// Print the text that is hashed instead of the pin
    #[arg(long)]
    form: bool,
    /// The hash function
    #[arg(long, default_value = "blake3", value_parser = ["blake3", "sha256"])]
    algo: String,
    /// Exit 1 unless the document has this pin; its prefix names the hash function
    #[arg(long, value_name = "PIN", conflicts_with_all = ["form", "algo"], value_parser = pin)]
    check: Option<(Algorithm, String)>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Hash {
    const NAME: &str = "hash";
    const ABOUT: &str = "Print a pin that changes whenever the document's meaning does";
    const EXAMPLES: &str = "aontu hash registry.aon\naontu hash --check \"$(cat registry.pin)\" registry.aon";

    fn run(self) -> Outcome {
        let (algorithm, expected) = match &self.check {
            Some((algorithm, pin)) => (*algorithm, Some(pin.as_str())),
            None if self.algo == "sha256" => (Algorithm::Sha256, None),
            None => (Algorithm::Blake3, None),
        };
        let request = HashRequest { algorithm, print_form: self.form, expected };
        let mut document = self.includes.load(&self.file)?;
        // A registry may fail only on defaults, which data can replace.
        if document.is_err()
            && let schema @ Ok(_) = self.includes.load_schema(&self.file)?
        {
            document = schema;
        }
        Ok(self.output.reply(Self::NAME, hash(document, request)))
    }
}

fn pin(text: &str) -> Result<(Algorithm, String), &'static str> {
    let text = text.trim();
    Ok((Algorithm::of_pin(text).ok_or("a pin starts with aonb3- or aon1-")?, text.into()))
}
