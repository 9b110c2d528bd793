use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use aontu_guard::Stay;
use aontu_mcp::Limits;
use aontu_net::Server;

use crate::cli::door::{Door, SessionFlag};
use crate::cli::listen::{Endpoint, ListenFlags};
use crate::cli::reply::{Outcome, Reply};
use crate::cli::{Verb, servers};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("callers").required(true).args(["tokens", "jwt_key", "session"]))]
#[command(mut_arg("max_body", |flag| flag.default_value("16777216").help("The most bytes in a request's body")))]
pub struct Gateway {
    /// The servers, as {"mcpServers": {NAME: {"command", "args", "env"} or {"url", "headers"}}}
    #[arg(long, value_name = "FILE")]
    servers: PathBuf,
    /// The most stdio servers that run at one time
    #[arg(long, value_name = "N", default_value = "128")]
    max_processes: NonZeroUsize,
    /// Stop a server that has had nothing to do for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    idle_timeout: u32,
    #[command(flatten)]
    listen: ListenFlags,
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    door: Door,
}

impl Verb for Gateway {
    const NAME: &str = "gateway";
    const ABOUT: &str = "Stand before a team's MCP servers, over HTTP, and decide every tool call";
    const EXAMPLES: &str = "aontu gateway registry.aon --servers servers.json --tokens tokens.json";

    fn run(self) -> Outcome {
        let (guard, servers) = (self.door.open(Stay::Open)?, servers::of_file(&self.servers)?);
        let session = self.session.is_given().then(|| self.session.read()).transpose()?;
        let endpoint = Endpoint { port: 9877, path: aontu_mcp::Gateway::PATH, needs_audience: true };
        let server = Server::bind(self.listen.settings(endpoint, session)?).map_err(Reply::usage)?;
        let idle = Some(Duration::from_secs(self.idle_timeout.into()));
        let limits = Limits { processes: self.max_processes.get(), idle };
        aontu_mcp::Gateway { guard, servers, limits }.run(server).map_err(Reply::usage)?;
        Ok(Reply::default())
    }
}
