use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;

use aontu_data::MAX_BYTES;
use aontu_guard::Stay;
use aontu_serve::{Authentication, Backing, Expected, Fault, Network, serve_network, serve_stdio};

use crate::cli::Verb;
use crate::cli::door::{ConversationFlag, Door, SessionFlag};
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("callers").required(true).args(["tokens", "jwt_key", "stdio"]))]
#[command(mut_arg("shadow", |flag| flag.hide(true)))]
pub struct Serve {
    /// The SQLite database, which must exist
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
    /// A JSON map from bearer token to session
    #[arg(long, value_name = "FILE", conflicts_with_all = ["session", "conversation"])]
    tokens: Option<PathBuf>,
    /// The key that checks JWTs, whose claims are the session: a public key in PEM, a JWK, or a secret
    #[arg(long, value_name = "FILE", conflicts_with_all = ["session", "conversation"])]
    jwt_key: Option<PathBuf>,
    /// The audience that a JWT must name
    #[arg(long, value_name = "AUD", conflicts_with_all = ["tokens", "stdio"])]
    jwt_audience: Option<String>,
    /// The issuer that a JWT must name
    #[arg(long, value_name = "ISS", conflicts_with_all = ["tokens", "stdio"])]
    jwt_issuer: Option<String>,
    /// An IP address and a port; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9876", value_parser = address, conflicts_with = "stdio")]
    listen: SocketAddr,
    /// Be an MCP server on standard input and output instead
    #[arg(long, requires = "session")]
    stdio: bool,
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    conversation: ConversationFlag,
    /// The most bytes in a request's body or a WebSocket message
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20, conflicts_with = "stdio")]
    max_body: usize,
    /// The most rows in a result; more is an error
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    max_rows: usize,
    #[command(flatten)]
    door: Door,
}

impl Verb for Serve {
    const NAME: &str = "serve";
    const ABOUT: &str = "Run a registry's reads and writes on SQLite, over HTTP, WebSocket or MCP";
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
        let read = |path| aontu_files::read(path, MAX_BYTES as u64);
        let expected = Expected { audience: self.jwt_audience, issuer: self.jwt_issuer };
        let authentication = match (&self.tokens, &self.jwt_key) {
            (Some(tokens), _) => Authentication::tokens(&read(tokens)?)?,
            (None, Some(key)) => Authentication::jwt(&read(key)?, &expected)?,
            (None, None) => {
                let conversation =
                    guard.resume(self.session.read()?, self.conversation.conversation.as_deref());
                serve_stdio(backing, conversation, io::stdin().lock(), io::stdout().lock())?;
                return Ok(Reply::default());
            }
        };
        serve_network(backing, Network { address: self.listen, authentication, max_body: self.max_body })?;
        Ok(Reply::default())
    }
}

/// No name is looked up: a static executable has no resolver.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let numeric = text.strip_prefix("localhost:").map(|port| format!("127.0.0.1:{port}"));
    numeric
        .as_deref()
        .unwrap_or(text)
        .parse()
        .map_err(|_| "give an IP address and a port, as in 127.0.0.1:9876")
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
