use std::ffi::OsString;
use std::path::{Path, PathBuf};

use aontu_eval::Source;
use aontu_guard::Registry;
use aontu_jsonschema::{Objects, import_tools};

use crate::cli::documents::keep;
use crate::cli::importing::Input;
use crate::cli::reply::{Outcome, Reply, exit};
use crate::cli::{Verb, drift};

#[derive(clap::Args)]
pub struct Import {
    /// A tool list in the shape of MCP or of a model API, or - for standard input
    #[arg(conflicts_with = "command")]
    file: Option<PathBuf>,
    /// Let objects take keys that they do not list, and strings break their format
    #[arg(long)]
    open: bool,
    /// Write this imported registry again, with new tools shut, and print what changed
    #[arg(long, value_name = "FILE")]
    update: Option<PathBuf>,
    /// Write nothing, print what --update would change, and exit 1 if there is any
    #[arg(long, value_name = "FILE", conflicts_with = "update")]
    check: Option<PathBuf>,
    /// How long the server may take over each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 60, conflicts_with = "file")]
    timeout: u32,
    /// MCP servers to ask for their tools, in the file that `gateway` takes
    #[arg(long, value_name = "FILE", conflicts_with_all = ["file", "command"])]
    servers: Option<PathBuf>,
    /// A stdio MCP server to start and ask for its tools
    #[arg(last = true)]
    command: Vec<OsString>,
}

impl Verb for Import {
    const NAME: &str = "tools import";
    const ABOUT: &str = "Print a registry for the tools in a list, or for those of MCP servers";
    const EXAMPLES: &str = "aontu tools import tools.json > imported.aon\n\
                            aontu tools import -- ./notes-server --stdio > imported.aon\n\
                            aontu tools import --servers servers.json > imported.aon\n\
                            aontu tools import --update imported.aon -- ./notes-server --stdio";

    fn run(self) -> Outcome {
        let earlier = self.update.as_deref().or(self.check.as_deref());
        let earlier =
            earlier.map(|file| drift::load_imported(file).map(|old| (file, keep(old)))).transpose()?;
        let input = self.input()?;
        let objects = if self.open { Objects::Open } else { Objects::Closed };
        let is_shut = |name: &str| earlier.is_some_and(|(_, old)| !drift::is_open(old, name));
        let imported = input.import(|list| import_tools(list, objects, is_shut))?;
        let causes: String = imported
            .left_out
            .iter()
            .map(|error| input.fault(error.offset, &error.to_string()).stderr)
            .collect();
        let reply = match (imported.text, earlier) {
            (None, _) => Reply::exit(exit::ERROR),
            (Some(text), None) => Reply::print(text),
            (Some(text), Some((file, old))) => self.compare(file, old, &text)?,
        };
        Ok(reply.with_stderr(&causes))
    }
}

impl Import {
    fn input(&self) -> Result<Input, Reply> {
        match &self.file {
            Some(file) => Input::file(file),
            None if self.servers.is_none() && self.command.is_empty() => Err(Reply::usage(
                "name a file, - for standard input, --servers, or a server's command after --",
            )),
            None => self.ask_servers(),
        }
    }

    #[cfg(feature = "mcp")]
    fn ask_servers(&self) -> Result<Input, Reply> {
        use crate::cli::servers;
        let servers = match servers::of_command(&self.command) {
            Some(one) => one,
            None => servers::of_file(self.servers.as_deref().unwrap_or(Path::new("")))?,
        };
        let list = aontu_mcp::list_tools(&servers, std::time::Duration::from_secs(self.timeout.into()));
        list.map(Input::json).map_err(|message| Reply::complain(exit::ERROR, message))
    }

    #[cfg(not(feature = "mcp"))]
    fn ask_servers(&self) -> Result<Input, Reply> {
        Err(Reply::usage("asking a server needs a build with the feature `mcp`"))
    }

    fn compare(&self, file: &Path, old: &Registry, text: &str) -> Outcome {
        let changes = drift::changes(old, keep(drift::load(Source::new("<import>", text))?));
        if self.update.is_some() {
            aontu_files::write_atomically(file, text.as_bytes())?;
        }
        if changes.is_empty() {
            return Ok(Reply::line("no change".into()));
        }
        Ok(Reply::line(changes.join("\n")).with_exit(if self.check.is_some() { exit::REFUSED } else { 0 }))
    }
}
