//! Inert data: JSON, JSON Lines, JSONC, JSON5, YAML and TOML, read into one flat array of tokens.
//!
//! ```
//! use aontu_data::{Format, Tape};
//!
//! let mut tape = Tape::default();
//! let call = tape.read(br#"{"limit": 1e2}"#, Format::Json)?;
//! assert_eq!(call.get("limit").and_then(|limit| limit.as_i64()), Some(100));
//! # Ok::<(), aontu_data::DataError>(())
//! ```

mod decimal;
mod equality;
mod error;
mod item;
mod read;
mod tape;
mod text;

pub use decimal::Decimal;
pub use error::{DataError, DataErrorKind};
pub use item::{Datum, Entries, Item, Items, Kind};
pub use num_bigint::BigInt;
pub use read::{Format, Plain, SAFE_DIGITS, Spelling, yaml_documents};
pub use tape::Tape;
pub use text::{decode, position, write_json_string};

/// The size of the largest document.
pub const MAX_BYTES: usize = 256 << 20;
/// The most lists and maps that may stand inside one another.
pub const MAX_DEPTH: usize = 512;
/// The length of the longest number, in characters.
pub const MAX_NUMBER_LENGTH: usize = 1000;
