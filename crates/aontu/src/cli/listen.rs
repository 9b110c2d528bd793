//! The flags of a door that listens.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use aontu_data::MAX_BYTES;
use aontu_guard::Session;
use aontu_net::{Authentication, Expected, Settings, Site, tls};
use clap::builder::RangedU64ValueParser;

use super::reply::Reply;

/// The verb must have a flag `session`.
#[derive(clap::Args)]
pub struct ListenFlags {
    /// A JSON map from bearer token to session
    #[arg(long, value_name = "FILE", conflicts_with = "session")]
    tokens: Option<PathBuf>,
    /// What checks JWTs, whose claims are the session: a public key in PEM, a JWK, a secret, or a key set's URL
    #[arg(long, value_name = "FILE|URL", conflicts_with = "session")]
    jwt_key: Option<PathBuf>,
    /// The audience that a JWT must name [default: --public-url]
    #[arg(long, value_name = "AUD", conflicts_with_all = ["tokens", "session"])]
    jwt_audience: Option<String>,
    /// The issuer that a JWT must name, and where clients are sent for one
    #[arg(long, value_name = "ISS", conflicts_with_all = ["tokens", "session"])]
    jwt_issuer: Option<String>,
    /// A scope that a JWT must have; repeat it for more
    #[arg(long, value_name = "SCOPE", value_parser = scope, conflicts_with_all = ["tokens", "session"])]
    jwt_scope: Vec<String>,
    /// An IP address and a port; port 0 takes a free one [default: 127.0.0.1:9876, or 9877 for the gateway]
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    listen: Option<SocketAddr>,
    /// The URL that clients are given, such as https://tools.example/mcp
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Another name that the server goes by; repeat it for more
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Let the web pages of this origin call; repeat it for more
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// Serve HTTPS with this chain of certificates, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Give /metrics to callers that have no token
    #[arg(long)]
    public_metrics: bool,
    /// The most bytes in a request's body or a WebSocket message
    #[arg(long, value_name = "BYTES", default_value_t = 1 << 20)]
    max_body: usize,
    /// The most bytes that are held for slow clients, all together
    #[arg(long, value_name = "BYTES", default_value_t = 128 << 20)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1 << 20..=1 << 40))]
    max_backlog: usize,
    /// The most connections at one time
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
}

pub struct Endpoint {
    pub port: u16,
    pub path: &'static str,
    pub needs_audience: bool,
}

impl ListenFlags {
    /// With a session, nobody is authenticated.
    pub fn settings(self, endpoint: Endpoint, session: Option<Session>) -> Result<Settings, Reply> {
        let usage = |error: io::Error| Reply::usage(error.to_string());
        let read = |path: &Path| aontu_files::read(path, MAX_BYTES as u64);
        let audience = self.jwt_audience.or_else(|| self.public_url.clone());
        let url = self.jwt_key.as_deref().and_then(Path::to_str).filter(|key| key.contains("://"));
        // Keys that are published sign for every service of their issuer.
        if self.jwt_key.is_some() && audience.is_none() && (endpoint.needs_audience || url.is_some()) {
            return Err(Reply::usage(
                "give --jwt-audience or --public-url, or a token made for another service could be let in",
            ));
        }
        let expected = Expected { audience, issuer: self.jwt_issuer, scopes: self.jwt_scope };
        let authentication = match (&self.tokens, url, &self.jwt_key, session) {
            (Some(tokens), ..) => Authentication::tokens(&read(tokens)?),
            (_, Some(url), ..) => Authentication::key_set(url, expected),
            (_, _, Some(key), _) => Authentication::jwt(&read(key)?, expected),
            (.., Some(session)) => Ok(Authentication::anyone(session)),
            (None, None, None, None) => return Err(Reply::usage("give --tokens or --jwt-key")),
        };
        let tls = self.tls_cert.zip(self.tls_key).map(|(chain, key)| tls::server(&chain, &key));
        Ok(Settings {
            address: self.listen.unwrap_or((Ipv4Addr::LOCALHOST, endpoint.port).into()),
            authentication: authentication.map_err(usage)?,
            site: Site {
                path: endpoint.path,
                public_url: self.public_url,
                hosts: self.allow_host,
                origins: self.allow_origin,
            },
            tls: tls.transpose().map_err(usage)?,
            max_body: self.max_body,
            max_backlog: self.max_backlog,
            max_connections: self.max_connections,
            has_public_metrics: self.public_metrics,
        })
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let numeric = text.strip_prefix("localhost:").map(|port| format!("127.0.0.1:{port}"));
    numeric
        .as_deref()
        .unwrap_or(text)
        .parse()
        .map_err(|_| "give an IP address and a port, as in 127.0.0.1:9876")
}

/// RFC 6749, section 3.3.
fn scope(text: &str) -> Result<String, &'static str> {
    let is_sound =
        !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    if is_sound { Ok(text.into()) } else { Err("a scope is printable ASCII, without spaces or quotes") }
}
