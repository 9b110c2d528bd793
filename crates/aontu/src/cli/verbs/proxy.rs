use std::ffi::OsString;
use std::process::Command;

use aontu_guard::Stay;

use crate::cli::Verb;
use crate::cli::door::{ConversationFlag, Door, SessionFlag};
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
pub struct Proxy {
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    conversation: ConversationFlag,
    #[command(flatten)]
    door: Door,
    /// The server's command line
    #[arg(last = true, required = true, help_heading = None)]
    command: Vec<OsString>,
}

impl Verb for Proxy {
    const NAME: &str = "proxy";
    const ABOUT: &str = "Stand before a stdio MCP server and decide every tool call";
    const EXAMPLES: &str = "aontu proxy registry.aon --session session.json -- python3 server.py";

    fn run(self) -> Outcome {
        let guard = self.door.open(Stay::Open)?;
        let conversation = guard.resume(self.session.read()?, self.conversation.conversation.as_deref());
        let proxy = aontu_mcp::Proxy { conversation };
        let (program, arguments) =
            self.command.split_first().ok_or_else(|| Reply::usage("name the server's command"))?;
        let mut command = Command::new(program);
        command.args(arguments);
        let status = proxy
            .run(command)
            .map_err(|error| Reply::usage(format!("cannot run {}: {error}", program.display())))?;
        Ok(match status.filter(|status| !status.success()) {
            None => Reply::default(),
            Some(status) => {
                let code = status.code().and_then(|code| u8::try_from(code).ok());
                Reply::complain(code.unwrap_or(exit::ERROR), format!("the server ended with {status}"))
            }
        })
    }
}
