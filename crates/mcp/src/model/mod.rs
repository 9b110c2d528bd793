//! The model server: the verbs as MCP tools.

mod call;
mod catalogue;
mod shelf;
mod tools;

use std::io::{self, Read, Write};
use std::path::PathBuf;

use aontu_data::Item;
use call::Call;
use catalogue::TOOLS;
use serde_json::Value as Json;
use shelf::Shelf;

use crate::server::{self, Called, Tools};

pub struct ModelServer {
    shelf: Shelf,
}

impl ModelServer {
    /// With no root it reads no file, and with one none outside it.
    pub fn new(root: Option<PathBuf>) -> ModelServer {
        ModelServer { shelf: Shelf::new(root) }
    }

    /// Answers each request in turn, until the input ends.
    pub fn serve(&mut self, input: impl Read, output: impl Write) -> io::Result<()> {
        server::serve(self, input, output)
    }
}

impl Tools for ModelServer {
    const INSTRUCTIONS: &str = "aontu documents are schemas and data in one language. Start with `summary` to see what \
        a document holds, read it with `get` and `why`, and check data with `vet`. A refusal is an ordinary result: \
        read its `verdict` and the `repair` of each finding. No tool writes a file.";
    const IS_PUBLIC: bool = true;

    fn list(&self) -> String {
        TOOLS.iter().map(|tool| tool.listing(self.shelf.has_root())).collect::<Json>().to_string()
    }

    fn call(&mut self, message: Item<'_>) -> Called {
        let param = |name| message.get("params")?.get(name);
        let Some(name) = param("name").and_then(|name| name.as_str()) else {
            return Called::NoSuchTool("a call needs the name of a tool".into());
        };
        let report = match TOOLS.iter().find(|tool| tool.name == name) {
            Some(tool) => Call::new(tool, param("arguments"), &mut self.shelf)
                .and_then(|mut call| (tool.run)(&mut call)),
            None => Err(format!(
                "There is no tool {name:?}. The tools are {}.",
                TOOLS.map(|tool| tool.name).join(", ")
            )),
        };
        report.map_or_else(Called::Failed, |report| Called::Done(report.to_string()))
    }
}
