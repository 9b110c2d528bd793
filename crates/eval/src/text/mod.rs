//! The language's functions from text to text. Positions count code points.

mod case;
mod escape;
mod links;
mod rename;
mod search;
mod time;
mod translate;

pub use case::change_case;
pub use escape::{escape, unescape};
pub use links::links;
pub use rename::{NAME_STYLES, rename};
pub use search::{replace_matches, split_literal, split_pattern};
pub use time::unix_time;
pub use translate::translate;

/// Why a function refused its arguments: the code, and the cause in one line.
pub type Refusal = (crate::Code, String);
