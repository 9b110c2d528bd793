//! Concrete leaves and the kinds above them.

mod format;
mod number;
mod pattern;

pub use format::StringFormat;
pub use number::{Arithmetic, Leaf, Number};
pub use pattern::Pattern;
