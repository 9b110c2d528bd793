//! The measurements, each of which prints its own tables.

mod cold;
mod commands;
mod decide;
mod document;
mod doors;
mod editor;
mod gateway;
mod generate;
mod mcp;
mod memory;
mod packages;
mod proxy;
mod rules;
mod scale;
mod serve;
mod stream;
mod trim;
mod verbs;

use crate::{Bench, Outcome};

type Measurement = fn(&Bench) -> Outcome;

#[rustfmt::skip]
pub const ALL: &[(&str, Measurement)] = &[
    ("cold", cold::measure),
    ("doors", doors::measure),
    ("memory", memory::measure),
    ("commands", commands::measure),
    ("proxy", proxy::measure),
    ("gateway", gateway::measure),
    ("stream", stream::measure),
    ("decide", decide::measure),
    ("rules", rules::measure),
    ("packages", packages::measure),
    ("scale", scale::measure),
    ("document", document::measure),
    ("generate", generate::measure),
    ("editor", editor::measure),
    ("serve", serve::measure),
    ("mcp", mcp::measure),
    ("trim", trim::measure),
    ("verbs", verbs::measure),
];
