//! Reading a named file, or standard input, under a size limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use aontu_eval::Source;

/// The most language text that one document may hold.
pub const TEXT_LIMIT: u64 = 64 << 20;

/// What reports call standard input, which users name as `-`.
pub const STDIN_NAME: &str = "<stdin>";

#[derive(Debug)]
pub enum FileError {
    Read(PathBuf, io::Error),
    Write(PathBuf, io::Error),
    TooLarge { path: PathBuf, limit: u64 },
}

/// Reads a file, or standard input for `-`. A longer one than `limit` bytes is refused.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, FileError> {
    let bytes = read_cut(path, limit)?;
    if bytes.len() as u64 > limit {
        return Err(FileError::TooLarge { path: path.into(), limit });
    }
    Ok(bytes)
}

/// `read`, for UTF-8 text that is about to be edited.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let invalid = |error| FileError::Read(path.into(), io::Error::new(io::ErrorKind::InvalidData, error));
    String::from_utf8(read(path, TEXT_LIMIT)?).map_err(invalid)
}

/// Reads language text from a file, or from standard input for `-`. Text over the limit is cut just
/// past it, so that the evaluator refuses it with an ordinary finding.
pub fn read_source(path: &Path) -> Result<Source, FileError> {
    let bytes = read_cut(path, TEXT_LIMIT)?;
    if is_stdin(path) {
        return Ok(Source::new(STDIN_NAME, bytes));
    }
    let name = path.to_string_lossy().into_owned();
    // A pipe such as /dev/fd/63 has no real path.
    let identity = path.canonicalize().map_or_else(|_| name.clone(), |real| real.to_string_lossy().into());
    Ok(Source { name, identity, bytes })
}

pub(crate) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Like `read`, but a longer file is cut just past the limit, for a reader that refuses it in its own words.
pub fn read_cut(path: &Path, limit: u64) -> Result<Vec<u8>, FileError> {
    let bytes = if is_stdin(path) { read_past(io::stdin().lock(), 0, limit) } else { read_file(path, limit) };
    bytes.map_err(|error| FileError::Read(path.into(), error))
}

/// At most one byte more than `limit`.
pub(crate) fn read_file(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_past(file, size, limit)
}

fn read_past(reader: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(expected.min(limit) + 1).unwrap_or(0))?;
    reader.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl FileError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, FileError::Read(_, error) if error.kind() == io::ErrorKind::NotFound)
    }
}

impl std::fmt::Display for FileError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            FileError::Read(path, error) => write!(out, "cannot read {}: {error}", path.display()),
            FileError::Write(path, error) => write!(out, "cannot write {}: {error}", path.display()),
            FileError::TooLarge { path, limit } => {
                write!(out, "{} is larger than the limit of {limit} bytes", path.display())
            }
        }
    }
}

impl std::error::Error for FileError {}
