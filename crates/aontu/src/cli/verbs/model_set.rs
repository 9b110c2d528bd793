use std::path::PathBuf;

use aontu_analysis::{SetRequest, set};
use aontu_eval::Source;
use aontu_files::{FileLoader, lock_folder_of, read_source, write_atomically};

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Outcome, Output, Reply};

#[derive(clap::Args)]
pub struct Set {
    /// The changes; each value is language text
    #[arg(required = true, value_name = "PATH=VALUE")]
    assignments: Vec<String>,
    /// The model that the overlay must fit
    #[arg(long, value_name = "FILE")]
    entry: PathBuf,
    /// The file that holds the changes; it is created if need be
    #[arg(long, value_name = "FILE")]
    overlay: PathBuf,
    /// Replace a value that the overlay already holds, instead of appending to it
    #[arg(long)]
    in_place: bool,
    /// Report, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Set {
    const NAME: &str = "model set";
    const ABOUT: &str = "Change values in an overlay file, unless the model refuses the change";
    const EXAMPLES: &str = "aontu model set '$.server.port=443' --entry model.aon --overlay local.aon";

    fn run(self) -> Outcome {
        if self.overlay.as_os_str() == "-" {
            return Err(Reply::usage("the overlay must be a file"));
        }
        // Two `set`s take turns, so that neither loses the other's change.
        let _lock = if self.dry_run { None } else { Some(lock_folder_of(&self.overlay)?) };
        let (entry, mut entry_loader) = self.includes.includes().open(&self.entry)?;
        let overlay = match read_source(&self.overlay) {
            Err(error) if error.is_not_found() => Source::new(self.overlay.to_string_lossy(), ""),
            read => read?,
        };
        let mut overlay_loader =
            FileLoader::new(&self.includes.includes_for_data(&self.entry, &self.overlay), &self.overlay);
        let request = SetRequest { entry, overlay, assignments: &self.assignments, in_place: self.in_place };
        let change = set(request, &mut entry_loader, &mut overlay_loader);
        let writes = change.holds() && !self.dry_run;
        if writes {
            write_atomically(&self.overlay, change.overlay.as_bytes())?;
        }
        Ok(self.output.reply(Self::NAME, change.report(writes)))
    }
}
