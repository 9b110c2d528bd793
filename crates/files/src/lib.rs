//! All the file access that evaluating a document needs, and the one way that aontu writes a file.

mod loader;
mod lock;
mod read;
mod revision;
mod snapshot;
mod trust;
mod write;

pub use loader::{FileLoader, Located};
pub use lock::{lock, lock_folder_of};
pub use read::{FileError, STDIN_NAME, TEXT_LIMIT, read, read_cut, read_source, read_text};
pub use revision::RevisionLoader;
pub use snapshot::Snapshot;
pub use trust::{Includes, Trust};
pub use write::write_atomically;
