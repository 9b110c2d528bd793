//! The servers behind the relay: which there are, and the two ways to reach one.

mod child;
mod http;
mod servers;

pub use child::Process;
pub use http::{Messages, Remote};
pub use servers::{Server, Servers, Transport};
