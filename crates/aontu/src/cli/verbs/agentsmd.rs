use std::num::NonZeroUsize;
use std::path::PathBuf;

use aontu_analysis::{splice_stanza, stanza};
use aontu_files::{read_text, write_atomically};
use aontu_guard::Reading;

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::frames::harmless;
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
pub struct Agentsmd {
    /// The document; with --check, the Markdown file may be named before it
    #[arg(required = true, num_args = 1..=2, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Put the block into this Markdown file, in place of the one that it has
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Write nothing, and exit 1 unless the Markdown file [default: AGENTS.md] has the current block
    #[arg(long)]
    check: bool,
    /// How many levels of the shape to show
    #[arg(long, value_name = "N", default_value = "2")]
    depth: NonZeroUsize,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Agentsmd {
    const NAME: &str = "agentsmd";
    const ABOUT: &str = "Print the AGENTS.md block that tells a coding agent how to ask this model";
    const EXAMPLES: &str =
        "aontu agentsmd --write AGENTS.md registry.aon\naontu agentsmd --check AGENTS.md registry.aon";

    fn run(self) -> Outcome {
        let (markdown, file) = match (&self.files[..], self.write, self.check) {
            ([file], None, true) => (Some("AGENTS.md".into()), file),
            ([file], write, _) => (write, file),
            ([markdown, file], None, true) => (Some(markdown.clone()), file),
            _ => return Err(Reply::usage("agentsmd describes one document")),
        };
        let document = self.includes.load(file)?;
        let registry = document.as_ref().ok().filter(|model| aontu_check::is_registry(model));
        let tools = registry
            .and_then(|model| Reading::of(model).policy)
            .map(|policy| policy.tools)
            .unwrap_or_default();
        let callable = tools.iter().filter(|tool| !tool.is_withdrawn());
        let rules: Vec<_> = callable
            .flat_map(|tool| tool.notices().into_iter().map(|notice| (&*tool.name, notice)))
            .collect();
        let stanza = stanza(document, &file.to_string_lossy(), self.depth.get(), &rules);
        let stanza = stanza.map_err(|failure| Reply::failure(exit::ERROR, &failure))?;
        let Some(markdown) = markdown else { return Ok(Reply::print(stanza)) };

        let name = markdown.to_string_lossy();
        let old = match read_text(&markdown) {
            Err(error) if error.is_not_found() => String::new(),
            read => read?,
        };
        let new = splice_stanza(&old, &stanza)
            .map_err(|reason| Reply::usage(format!("cannot update {name}: {reason}")))?;
        if self.check {
            let stale = || {
                Reply::complain(
                    exit::REFUSED,
                    format!("the block in {name} is stale or missing; --write renews it"),
                )
            };
            return Ok(if new == old { Reply::default() } else { stale() });
        }
        write_atomically(&markdown, new.as_bytes())?;
        Ok(Reply::line(format!("wrote: {}", harmless(&name))))
    }
}
