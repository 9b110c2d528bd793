//! What the two import verbs share: reading their input, and saying where it is at fault.

use std::path::Path;

use aontu_data::{Format, Item, MAX_BYTES, Tape, position};
use aontu_files::STDIN_NAME;
use aontu_jsonschema::ImportError;

use super::reply::{Reply, exit};

pub struct Input {
    /// `None` for what a server sent.
    name: Option<String>,
    bytes: Vec<u8>,
    format: Format,
}

impl Input {
    /// A file in the format that its extension names, and anything else as JSON.
    pub fn file(file: &Path) -> Result<Input, Reply> {
        let format = file.extension().and_then(|extension| Format::from_extension(extension.to_str()?));
        Ok(Input {
            name: Some(if file == "-" { STDIN_NAME.into() } else { file.to_string_lossy().into() }),
            bytes: aontu_files::read(file, MAX_BYTES as u64)?,
            format: format.unwrap_or(Format::Json),
        })
    }

    #[cfg(feature = "mcp")]
    pub fn json(text: String) -> Input {
        Input { name: None, bytes: text.into(), format: Format::Json }
    }

    pub fn import<T>(&self, import: impl FnOnce(Item) -> Result<T, ImportError>) -> Result<T, Reply> {
        let mut tape = Tape::default();
        let input =
            tape.read(&self.bytes, self.format).map_err(|error| self.fault(error.offset, &error.message))?;
        import(input).map_err(|error| self.fault(error.offset, &error.to_string()))
    }

    pub fn fault(&self, offset: usize, message: &str) -> Reply {
        let Some(name) = &self.name else { return Reply::complain(exit::ERROR, message) };
        let (row, column) = position(&self.bytes, offset);
        Reply::complain(exit::ERROR, format!("{name}:{row}:{column}: {message}"))
    }
}
