use std::num::NonZeroUsize;
use std::path::PathBuf;

use aontu_analysis::{Ink, Order, ViewRequest, view};
use aontu_eval::Path;
use aontu_files::{TEXT_LIMIT, read, write_atomically};

use crate::cli::documents::IncludeFlags;
use crate::cli::reply::{Format, Outcome, Output, Reply, exit, wants_colour};
use crate::cli::{Verb, one_of};

#[derive(clap::Args)]
pub struct View {
    /// doc (the keys), or tree, matrix or graph (the links)
    kind: String,
    /// The document
    file: PathBuf,
    /// text or svg; for a graph, mermaid, dot or er
    #[arg(long = "as", value_name = "PROFILE")]
    profile: Option<String>,
    /// Draw only what lies under this path
    #[arg(long, value_name = "PATH", default_value = "$", value_parser = Path::parse)]
    at: Path,
    /// doc: how many levels to draw [default: 3]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// Draw only links of this name; a graph takes several
    #[arg(long, value_name = "NAME")]
    relation: Vec<String>,
    /// tree: start from this node. May be repeated
    #[arg(long, value_name = "PATH", value_parser = Path::parse)]
    root: Vec<Path>,
    /// matrix: order rows by label, or each after its targets
    #[arg(long, default_value = "canon", value_parser = one_of(&Order::NAMES))]
    order: Order,
    /// matrix: also mark what is reached through other nodes
    #[arg(long)]
    closure: bool,
    /// graph: group nodes by this field of theirs
    #[arg(long, value_name = "FIELD")]
    group_by: Option<String>,
    /// graph: label nodes with this field of theirs
    #[arg(long, value_name = "FIELD")]
    label: Option<String>,
    /// Refuse a figure with more rows [default: 60]
    #[arg(long, value_name = "N")]
    max_rows: Option<NonZeroUsize>,
    /// Colour: ansi is for text, and css for svg
    #[arg(long, default_value = "auto", value_parser = one_of(&Ink::NAMES))]
    style: Ink,
    /// Exit 1 when the figure leaves something out
    #[arg(long)]
    strict: bool,
    /// Write the figure to this file
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Write nothing, and exit 1 unless the --out file already holds the figure
    #[arg(long, requires = "out")]
    check: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for View {
    const NAME: &str = "view";
    const ABOUT: &str = "Draw a model's keys or links as text, SVG, Mermaid or dot";
    const EXAMPLES: &str = "aontu view doc --depth 2 guard.aon\naontu view graph --group-by tier --out services.mmd services.aon";

    fn run(self) -> Outcome {
        let is_shown =
            self.out.is_none() && self.output.format == Format::Text && wants_colour(&std::io::stdout());
        let request = ViewRequest {
            kind: self.kind,
            profile: self.profile,
            at: self.at,
            depth: self.depth,
            relations: self.relation,
            roots: self.root,
            order: self.order,
            closure: self.closure,
            group_by: self.group_by,
            label: self.label,
            max_rows: self.max_rows.map(NonZeroUsize::get),
            ink: if self.style == Ink::Auto && is_shown { Ink::AutoOnTerminal } else { self.style },
            strict: self.strict,
        };
        let mut report = view(self.includes.load(&self.file)?, &request);
        if let Some(out) = self.out.filter(|_| report.failure.is_none()) {
            let figure = std::mem::take(&mut report.text);
            // A checkout may have changed the line endings.
            let is_current = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).replace("\r\n", "\n") == figure;
            if !self.check {
                write_atomically(&out, figure.as_bytes())?;
            } else if !read(&out, TEXT_LIMIT).is_ok_and(is_current) {
                let stale = Reply::complain(
                    exit::REFUSED,
                    format!("{} does not hold this figure; run again without --check", out.display()),
                );
                return Ok(self
                    .output
                    .reply(Self::NAME, report)
                    .with_exit(stale.exit)
                    .with_stderr(&stale.stderr));
            }
        }
        Ok(self.output.reply(Self::NAME, report))
    }
}
