use std::io::{self, ErrorKind};
use std::path::PathBuf;

use aontu_mcp::ModelServer;

use crate::cli::Verb;
use crate::cli::reply::{Outcome, Reply};

#[derive(clap::Args)]
pub struct Mcp {
    /// Let calls name files, and documents include them, below this folder; without it no file is read
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl Verb for Mcp {
    const NAME: &str = "mcp";
    const ABOUT: &str = "Serve vet and the analysis verbs as MCP tools, on standard input and output";
    const EXAMPLES: &str = "aontu mcp --root .";

    fn run(self) -> Outcome {
        if let Some(root) = self.root.as_ref().filter(|root| !root.is_dir()) {
            return Err(Reply::usage(format!("the root {} is not a folder", root.display())));
        }
        match ModelServer::new(self.root).serve(io::stdin().lock(), io::stdout().lock()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Reply::usage(error)),
            _ => Ok(Reply::default()),
        }
    }
}
