//! Language text to a syntax tree with spans.

pub mod ast;
