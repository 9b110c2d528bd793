//! A guard for tools as a framework defines them: their imported registry, met with a policy.

use std::path::Path;

use aontu_data::{Format, Tape};
use aontu_eval::{LoadError, Loader, NoIncludes, Source};
use aontu_jsonschema::{Objects, import_tools};

use super::{Guard, OpenError, Settings};
use crate::{Registry, Unusable};

/// The names under which the two parts are included.
const TOOLS: &str = "./<tools>.aon";
const POLICY: &str = "./<policy>.aon";

#[derive(Clone, Copy, Debug)]
pub enum Overlay<'o> {
    File(&'o Path),
    /// It may include nothing.
    Text(&'o str),
}

struct Parts {
    tools: Source,
    policy: Source,
    others: Box<dyn Loader>,
}

impl Loader for Parts {
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError> {
        match path {
            TOOLS => Ok(self.tools.clone()),
            POLICY => Ok(self.policy.clone()),
            _ => self.others.load(from, path),
        }
    }

    fn is_text(&self, extension: &str) -> bool {
        self.others.is_text(extension)
    }
}

impl Guard {
    /// `list` is JSON that `aontu tools import` would take. With the guard comes the reason for each tool that could
    /// not be imported, and is therefore refused. It takes up no edit.
    pub fn from_tools(
        list: &[u8],
        policy: Overlay<'_>,
        settings: Settings,
    ) -> Result<(Guard, Vec<String>), OpenError> {
        let mut tape = Tape::default();
        let list = tape.read(list, Format::Json).map_err(|error| OpenError::Tools(error.to_string()))?;
        let imported = import_tools(list, Objects::Closed, |_| false)
            .map_err(|error| OpenError::Tools(error.to_string()))?;
        let left_out: Vec<_> = imported.left_out.iter().map(ToString::to_string).collect();
        let tools = Source::new(TOOLS, imported.text.ok_or_else(|| OpenError::Tools(left_out.join("\n")))?);
        let (policy, others): (_, Box<dyn Loader>) = match policy {
            Overlay::Text(text) => (Source::new("/policy.aon", text), Box::new(NoIncludes)),
            Overlay::File(file) => {
                let (source, loader) = settings.includes.open(file).map_err(Unusable::Unreadable)?;
                (source, Box::new(loader))
            }
        };
        // Its name is the registry's namespace.
        let entry = Source {
            identity: "<registry>".into(),
            ..Source::new(&policy.name, format!("@{TOOLS:?}\n@{POLICY:?}"))
        };
        let registry =
            Registry::load(entry, &mut Parts { tools, policy, others }).map_err(Unusable::Broken)?;
        Ok((Guard::assemble(registry, None, settings)?, left_out))
    }
}
