//! The suite again, with the database and the state in PostgreSQL, and what holds there alone.
#![allow(clippy::duplicate_mod, reason = "one suite for both databases")]

#[path = "../codegen.rs"]
mod codegen;
mod failing;
#[path = "../http.rs"]
mod http;
#[path = "../live.rs"]
mod live;
#[path = "../memory.rs"]
mod memory;
#[path = "../socket.rs"]
mod socket;
#[path = "../start_up.rs"]
mod start_up;
mod statements;
#[path = "../stdio.rs"]
mod stdio;
#[path = "../writes.rs"]
mod writes;

use super::*;
use crate::postgres::{Postgres, SHARED};

fn shop() -> Folder {
    shop_in(&SHARED)
}

fn shop_in(postgres: &Postgres) -> Folder {
    let registry = concat!(include_str!("../registry.aon"), include_str!("dialect.aon"));
    let folder =
        Folder::with(&[("registry.aon", registry), ("tokens.json", TOKENS), ("url", &postgres.database())]);
    let schema = include_str!("../schema.sql").replace("refunds (id INTEGER", "refunds (id SERIAL");
    database(&folder).run(&schema.replace(", value)", ", value JSONB)"));
    folder
}
