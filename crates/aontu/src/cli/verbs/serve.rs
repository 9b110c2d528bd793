use std::io;
use std::path::PathBuf;

use aontu_guard::Stay;
use aontu_serve::{Backing, Fault, serve_network, serve_stdio};

use crate::cli::Verb;
use crate::cli::door::{ConversationFlag, Door, SessionFlag};
use crate::cli::listen::{Endpoint, ListenFlags};
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("callers").required(true).args(["tokens", "jwt_key", "stdio"]))]
#[command(mut_arg("conversation", |flag| flag.conflicts_with("ListenFlags")))]
#[command(mut_arg("shadow", |flag| flag.hide(true)))]
pub struct Serve {
    /// A SQLite file, which must exist, or a postgres:// URL
    #[arg(long, value_name = "FILE|URL")]
    db: PathBuf,
    #[command(flatten)]
    listen: ListenFlags,
    /// Be an MCP server on standard input and output instead
    #[arg(long, requires = "session", conflicts_with = "ListenFlags")]
    stdio: bool,
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    conversation: ConversationFlag,
    /// The most rows in a result; more is an error
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_rows: usize,
    #[command(flatten)]
    door: Door,
}

impl Verb for Serve {
    const NAME: &str = "serve";
    const ABOUT: &str =
        "Run a registry's reads and writes on SQLite or PostgreSQL, over HTTP, WebSocket or MCP";
    const EXAMPLES: &str = "aontu serve registry.aon --db support.db --tokens tokens.json\n\
                            aontu serve registry.aon --db support.db --stdio --session session.json";

    fn run(self) -> Outcome {
        if self.door.shadow {
            return Err(Reply::usage(
                "serve has no --shadow: it would run what the registry refuses on your database",
            ));
        }
        let guard = self.door.open(Stay::Open)?;
        let backing = Backing { guard: guard.clone(), database: &self.db, max_rows: self.max_rows };
        if self.stdio {
            let conversation = guard.resume(self.session.read()?, self.conversation.conversation.as_deref());
            serve_stdio(backing, conversation, io::stdin().lock(), io::stdout().lock())?;
        } else {
            let endpoint = Endpoint { port: 9876, path: "", needs_audience: false };
            serve_network(backing, self.listen.settings(endpoint, None)?)?;
        }
        Ok(Reply::default())
    }
}

impl From<Fault> for Reply {
    fn from(fault: Fault) -> Reply {
        match fault {
            Fault::Registry(faults) => faults.iter().fold(Reply::exit(exit::ERROR), |reply, fault| {
                reply.with_stderr(&Reply::complain(exit::ERROR, fault).stderr)
            }),
            Fault::Setting(message) => Reply::usage(message),
        }
    }
}
