//! Messages, and how each transport frames them.

pub mod events;
pub mod headers;
pub mod lines;
pub mod pipe;
pub mod rpc;
pub mod salvage;
pub mod text;
