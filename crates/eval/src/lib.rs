//! The aontu language's evaluator.

mod code;
mod scalar;
pub mod text;

pub use code::{Class, Code};
pub use scalar::{Arithmetic, Leaf, Number, Pattern, StringFormat};
