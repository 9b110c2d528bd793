//! What the two import verbs share: reading their input, and saying where it is at fault.

use std::path::Path;

use aontu_data::{Format, Item, MAX_BYTES, Tape, position};
use aontu_files::STDIN_NAME;
use aontu_jsonschema::ImportError;

use super::reply::{Outcome, Reply, exit};

type Imported = Result<String, ImportError>;

/// Imports a file in the format that its extension names, and anything else as JSON.
pub fn from_file(file: &Path, import: impl FnOnce(Item) -> Imported) -> Outcome {
    let bytes = aontu_files::read(file, MAX_BYTES as u64)?;
    let format = file.extension().and_then(|extension| Format::from_extension(extension.to_str()?));
    from_bytes(&bytes, format.unwrap_or(Format::Json), import).map_err(|(offset, message)| {
        let name = if file == "-" { STDIN_NAME.into() } else { file.to_string_lossy() };
        let (row, column) = position(&bytes, offset);
        Reply::complain(exit::ERROR, format!("{name}:{row}:{column}: {message}"))
    })
}

/// The error is an offset and a message.
pub fn from_bytes(
    bytes: &[u8],
    format: Format,
    import: impl FnOnce(Item) -> Imported,
) -> Result<Reply, (usize, String)> {
    let mut tape = Tape::default();
    let input = tape.read(bytes, format).map_err(|error| (error.offset, error.message))?;
    import(input).map(Reply::print).map_err(|error| (error.offset, error.to_string()))
}
