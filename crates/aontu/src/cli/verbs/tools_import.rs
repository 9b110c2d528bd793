use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use aontu_data::{Format, Item};
use aontu_jsonschema::{Objects, import_tools};

use crate::cli::reply::{Outcome, Reply, exit};
use crate::cli::{Verb, importing, server_tools};

#[derive(clap::Args)]
pub struct Import {
    /// A tool list in the shape of MCP, OpenAI or Anthropic, or - for standard input
    #[arg(conflicts_with = "command")]
    file: Option<PathBuf>,
    /// Let objects take keys that they do not list
    #[arg(long)]
    open: bool,
    /// How long the server may take over each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, conflicts_with = "file")]
    timeout: u32,
    /// A stdio MCP server to start and ask for its tools
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Verb for Import {
    const NAME: &str = "tools import";
    const ABOUT: &str = "Print a registry for the tools in a list, or for those of an MCP server";
    const EXAMPLES: &str = "aontu tools import tools.json > imported.aon\n\
                            aontu tools import -- ./notes-server --stdio > imported.aon";

    fn run(self) -> Outcome {
        let import = |list: Item| import_tools(list, if self.open { Objects::Open } else { Objects::Closed });
        match (&self.file, self.command.split_first()) {
            (Some(file), _) => importing::from_file(file, import),
            (None, Some((program, arguments))) => {
                let list = server_tools::list(program, arguments, Duration::from_secs(self.timeout.into()));
                let list = list.map_err(|message| Reply::complain(exit::ERROR, message))?;
                importing::from_bytes(list.as_bytes(), Format::Json, import)
                    .map_err(|(_, message)| Reply::complain(exit::ERROR, message))
            }
            (None, None) => {
                Err(Reply::usage("name a file, - for standard input, or a server's command after --"))
            }
        }
    }
}
