use aontu_files::Trust;

use crate::cli::Verb;
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
pub struct Lsp {
    /// What documents may include: system, none, root or root:DIR [default: the editor's workspace]
    #[arg(long, value_name = "TRUST")]
    trust: Option<Trust>,
    /// Some editors pass this; there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

impl Verb for Lsp {
    const NAME: &str = "lsp";
    const ABOUT: &str = "Serve an editor over the Language Server Protocol, on standard input and output";
    const EXAMPLES: &str = "aontu lsp";

    fn run(self) -> Outcome {
        let orderly = aontu_lsp::serve(self.trust).map_err(|error| Reply::complain(exit::REFUSED, error))?;
        Ok(Reply::exit(if orderly { 0 } else { exit::REFUSED }))
    }
}
