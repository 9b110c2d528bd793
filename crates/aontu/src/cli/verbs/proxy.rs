use std::ffi::OsString;
use std::path::PathBuf;

use aontu_guard::Stay;

use crate::cli::door::{ConversationFlag, Door, SessionFlag};
use crate::cli::reply::{Outcome, Reply, exit};
use crate::cli::{Verb, servers};

#[derive(clap::Args)]
pub struct Proxy {
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    conversation: ConversationFlag,
    #[command(flatten)]
    door: Door,
    /// Several servers, or a remote one, as {"mcpServers": {NAME: {"command", "args", "env"} or {"url", "headers"}}}
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    servers: Option<PathBuf>,
    /// The server's command line
    #[arg(last = true, required_unless_present = "servers", help_heading = None)]
    command: Vec<OsString>,
}

impl Verb for Proxy {
    const NAME: &str = "proxy";
    const ABOUT: &str = "Stand before MCP servers, over stdio, and decide every tool call";
    const EXAMPLES: &str = "aontu proxy registry.aon --session session.json -- python3 server.py\n\
                            aontu proxy registry.aon --servers servers.json";

    fn run(self) -> Outcome {
        let guard = self.door.open(Stay::Open)?;
        let conversation = guard.resume(self.session.read()?, self.conversation.conversation.as_deref());
        if let Some(file) = &self.servers {
            let proxy = aontu_mcp::Proxy { conversation, servers: servers::of_file(file)? };
            return proxy.run_pooled().map(|()| Reply::default()).map_err(Reply::usage);
        }
        let servers =
            servers::of_command(&self.command).ok_or_else(|| Reply::usage("name the server's command"))?;
        let status = aontu_mcp::Proxy { conversation, servers }.run_direct().map_err(Reply::usage)?;
        Ok(match status.filter(|status| !status.success()) {
            None => Reply::default(),
            Some(status) => {
                let code = status.code().and_then(|code| u8::try_from(code).ok());
                Reply::complain(code.unwrap_or(exit::ERROR), format!("the server ended with {status}"))
            }
        })
    }
}
