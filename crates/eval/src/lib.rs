//! The evaluator: from language text to a frozen [`Model`].
//!
//! `program` lowers text and its includes to a table of expressions, `engine` works out each position on
//! demand, and `value` holds what comes out. Nothing here does I/O: includes come through a [`Loader`].

mod builtins;
mod code;
mod conditions;
mod engine;
mod error;
pub mod functions;
mod links;
mod model;
mod path;
mod program;
mod scalar;
mod source;
mod text;
mod value;

pub use builtins::{BUILTINS, Builtin, Function, Mode};
pub use code::{Class, Code};
pub use conditions::{Broken, Doubt, Question, Ruling, Subject, Truth};
pub use engine::{Contribution, ContributionRole, Input, Provenance};
pub use error::{Error, Failure, headline, nearest};
pub use functions::Operation;
pub use links::{Edge, Relation, RelationFault};
pub use model::{Algorithm, Model, Schema, Unified};
pub use path::{Path, Step};
pub use program::MustMessage;
pub use scalar::{
    Arithmetic, Kind, Leaf, Number, Pattern, Scalar, StringFormat, Text, TextQuery, TextSearch,
};
pub use source::{LoadError, Loader, Location, NoIncludes, Site, Source, SourceFile, Sources};
pub use text::unix_time;
pub use value::{
    Alternative, Arm, Bound, Breach, Check, Choice, Deprecation, Field, FrameRead, Generator, Layout, Limits,
    Link, List, Map, Marks, Notes, Op, OwnDefault, Read, Recursion, Residual, Rule, Shape, Style, Summary,
    Template, Value, Waiting,
};

/// The most text that a document and its includes may have.
pub const MAX_SCHEMA_BYTES: usize = 64 << 20;
/// How deep a value may be.
pub const MAX_NESTING: usize = 1000;
/// The most errors that one evaluation lists.
pub const MAX_ERRORS: usize = 1000;

/// Runs one level of a recursive walk, on a larger stack if the walk is deep. Asking how much stack is left
/// costs a cold process more than a shallow walk does, so the first levels never ask.
pub fn deeper<R>(depth: usize, walk: impl FnOnce() -> R) -> R {
    const ROOM: usize = 512 << 10;
    const GROWTH: usize = 8 << 20;
    if depth >= 32 && depth.is_multiple_of(8) { stacker::maybe_grow(ROOM, GROWTH, walk) } else { walk() }
}
