//! Includes from the file system.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use aontu_eval::{LoadError, Loader, Source};

use crate::read::{is_stdin, read_file};
use crate::snapshot::Stamp;
use crate::trust::folder_of;
use crate::{FileError, Includes, Snapshot, TEXT_LIMIT, Trust, read_source};

/// Reads includes as far as trust allows, and remembers what it read.
#[derive(Clone, Debug)]
pub struct FileLoader {
    includes: Includes,
    /// What the names of files are relative to. Empty for the working directory.
    base: PathBuf,
    entry_folder: PathBuf,
    roots: Option<Vec<PathBuf>>,
    included: Vec<Located>,
    snapshot: Snapshot,
}

/// A file that trust allows.
#[derive(Clone, Debug)]
pub struct Located {
    /// Relative to the way that the including file was named.
    pub name: String,
    /// With every link followed.
    pub real: PathBuf,
}

impl FileLoader {
    /// For the includes of the file at `entry`, which is not read.
    pub fn new(includes: &Includes, entry: &Path) -> FileLoader {
        FileLoader {
            includes: includes.clone(),
            base: PathBuf::new(),
            entry_folder: folder_of(entry).into(),
            roots: includes.trust.roots(entry),
            included: Vec::new(),
            snapshot: Snapshot::default(),
        }
    }

    /// Reads nothing outside `root`, and names files relative to it.
    pub fn rooted(root: &Path) -> FileLoader {
        let includes = Includes { trust: Trust::Under(vec![root.into()]), ..Includes::default() };
        FileLoader { base: root.into(), entry_folder: root.into(), ..FileLoader::new(&includes, root) }
    }

    /// Every file that was read or looked for.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The names of the included files that lie outside the entry's folder.
    pub fn outside_entry_folder(&self) -> Vec<&str> {
        if self.included.is_empty() {
            return Vec::new();
        }
        let folder = self.entry_folder.canonicalize().unwrap_or_default();
        let outside = self.included.iter().filter(|file| !file.real.starts_with(&folder));
        let mut names: Vec<&str> = outside.map(|file| file.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Finds the file that `path` means in the file named `from`, without reading it.
    pub fn locate(&self, from: &str, path: &str) -> Result<Located, LoadError> {
        if self.includes.trust == Trust::None {
            return Err(no_includes());
        }
        let spelled = beside(from, path);
        let full = self.base.join(&spelled);
        let real = match full.canonicalize() {
            Ok(real) => real,
            Err(error) => {
                // Whether a file outside the roots exists is itself not to be told.
                let nearest =
                    full.ancestors().skip(1).chain([Path::new(".")]).find_map(|at| at.canonicalize().ok());
                self.permit(&nearest.unwrap_or_default(), &spelled)?;
                return Err(unreadable(&error));
            }
        };
        self.permit(&real, &spelled)?;
        // `link/..` is not the folder that holds the link, so the tidy name may be another file's.
        let tidy = tidy(&spelled);
        let climbs = spelled.components().any(|part| part == Component::ParentDir);
        let same = !climbs || self.base.join(&tidy).canonicalize().is_ok_and(|other| other == real);
        Ok(Located { name: if same { tidy } else { spelled }.to_string_lossy().into(), real })
    }

    /// `Loader::load`, for a file that may hold up to `limit` bytes. A longer one is cut just past that.
    pub fn load_within(&mut self, from: &str, path: &str, limit: u64) -> Result<Source, LoadError> {
        let spelled = self.base.join(beside(from, path));
        let stamp = Stamp::take(&spelled);
        let source = self.locate(from, path).and_then(|file| self.read(file, limit));
        self.snapshot.record(spelled, stamp, source.as_ref().ok().map(|source| source.bytes.as_slice()));
        source
    }

    pub(crate) fn read_entry(&mut self, entry: &Path) -> Result<Source, FileError> {
        if is_stdin(entry) {
            return read_source(entry);
        }
        let stamp = Stamp::take(entry);
        let source = read_source(entry)?;
        self.snapshot.record(entry.into(), stamp, Some(&source.bytes));
        Ok(source)
    }

    fn read(&mut self, file: Located, limit: u64) -> Result<Source, LoadError> {
        let kind = file.real.metadata().map_err(|error| unreadable(&error))?.file_type();
        if kind.is_dir() {
            return Err(LoadError::NotFound);
        }
        // Opening a pipe or a device could wait for ever.
        if !kind.is_file() {
            return Err(LoadError::Unreadable("it is not a regular file".into()));
        }
        let bytes = read_file(&file.real, limit).map_err(|error| unreadable(&error))?;
        let source = Source { name: file.name.clone(), identity: file.real.to_string_lossy().into(), bytes };
        self.included.push(file);
        Ok(source)
    }

    fn permit(&self, real: &Path, spelled: &Path) -> Result<(), LoadError> {
        permit(self.roots.as_deref(), real, spelled)
    }
}

impl Loader for FileLoader {
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError> {
        self.load_within(from, path, TEXT_LIMIT)
    }

    fn is_text(&self, extension: &str) -> bool {
        self.includes.is_text(extension)
    }
}

pub(crate) fn permit(roots: Option<&[PathBuf]>, real: &Path, spelled: &Path) -> Result<(), LoadError> {
    if roots.is_none_or(|roots| roots.iter().any(|root| real.starts_with(root))) {
        return Ok(());
    }
    Err(LoadError::Denied(format!("{} lies outside the trusted folder", tidy(spelled).display())))
}

pub(crate) fn no_includes() -> LoadError {
    LoadError::Denied("the trust setting allows no include".into())
}

pub(crate) fn beside(from: &str, path: &str) -> PathBuf {
    Path::new(from).parent().unwrap_or(Path::new("")).join(path)
}

/// Without `.` steps, and with each `..` cancelled against the folder before it.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut parts = Vec::new();
    for part in path.components() {
        match (part, parts.last()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => parts.truncate(parts.len() - 1),
            _ => parts.push(part),
        }
    }
    parts.iter().collect()
}

fn unreadable(error: &io::Error) -> LoadError {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => LoadError::NotFound,
        _ => LoadError::Unreadable(error.to_string()),
    }
}
