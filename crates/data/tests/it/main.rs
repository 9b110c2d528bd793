#![cfg(test)]

mod decimal;
mod formats;
mod json;
mod properties;
mod toml;

use aontu_data::{DataErrorKind, Format, Tape};

/// The document as compact JSON, or the kind of its fault.
fn read(text: impl AsRef<[u8]>, format: Format) -> Result<String, DataErrorKind> {
    Tape::default().read(text.as_ref(), format).map(|item| item.to_json()).map_err(|error| error.kind)
}
