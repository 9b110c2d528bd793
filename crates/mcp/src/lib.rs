//! The Model Context Protocol.
//!
//! `wire` is the framing. `server` and `model` answer questions about documents. `relay` guards other servers, which
//! `upstream` reaches, and it has two doors: `proxy` on standard input and output, and `gateway` over HTTP.

mod gateway;
mod import;
mod model;
mod proxy;
mod relay;
mod server;
mod upstream;
mod wire;

use aontu_net::{lock, log};
pub use gateway::Gateway;
pub use import::list_tools;
pub use model::ModelServer;
pub use proxy::Proxy;
pub use relay::Limits;
pub use server::{Called, Tools, serve};
pub use upstream::Servers;
