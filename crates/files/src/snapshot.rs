//! Telling whether the files behind a model have changed since they were read.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::TEXT_LIMIT;
use crate::read::read_file;

/// File times are as coarse as this on some systems, so a second edit this soon may not move them.
const CLOCK_GRAIN: Duration = Duration::from_secs(3);

/// The files that a loader read, and those that it looked for in vain, as they were then.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    files: Vec<Seen>,
}

#[derive(Clone, Debug)]
struct Seen {
    path: PathBuf,
    stamp: Option<Stamp>,
    /// Kept where the stamp is too recent to be relied on.
    content: Option<Arc<[u8]>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    regular: bool,
    size: u64,
    changed: Option<SystemTime>,
    file: (u64, u64),
}

impl Snapshot {
    /// Whether loading again could give another answer. It costs one `stat` a file, and a read for a
    /// file that had only just been written.
    pub fn is_stale(&self) -> bool {
        self.files.iter().any(|seen| {
            let differs = |content: &[u8]| {
                read_file(&seen.path, TEXT_LIMIT.max(content.len() as u64)).ok().as_deref() != Some(content)
            };
            Stamp::take(&seen.path) != seen.stamp || seen.content.as_deref().is_some_and(differs)
        })
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|seen| seen.path.as_path())
    }

    /// Adds a file as it is now. Call this before reading it, so that no edit falls between the two.
    pub fn watch(&mut self, path: &Path) {
        self.record(path.into(), Stamp::take(path), None);
    }

    pub fn extend(&mut self, other: &Snapshot) {
        self.files.extend_from_slice(&other.files);
    }

    /// `stamp` was taken before `content` was read.
    pub(crate) fn record(&mut self, path: PathBuf, stamp: Option<Stamp>, content: Option<&[u8]>) {
        let content = content.filter(|_| stamp.as_ref().is_some_and(Stamp::is_recent)).map(Arc::from);
        self.files.push(Seen { path, stamp, content });
    }
}

impl Stamp {
    pub(crate) fn take(path: &Path) -> Option<Stamp> {
        let metadata = path.metadata().ok()?;
        let (changed, file) = change_and_identity(&metadata);
        Some(Stamp { regular: metadata.is_file(), size: metadata.len(), changed, file })
    }

    fn is_recent(&self) -> bool {
        let age = self.changed.and_then(|changed| changed.elapsed().ok());
        self.regular && age.is_none_or(|age| age < CLOCK_GRAIN)
    }
}

/// The change time, which a program cannot set back as it can the modification time.
#[cfg(unix)]
fn change_and_identity(metadata: &Metadata) -> (Option<SystemTime>, (u64, u64)) {
    use std::os::unix::fs::MetadataExt;
    let seconds = u64::try_from(metadata.ctime()).ok();
    let since = seconds.zip(u32::try_from(metadata.ctime_nsec()).ok()).map(|(s, ns)| Duration::new(s, ns));
    (since.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)), (metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
fn change_and_identity(metadata: &Metadata) -> (Option<SystemTime>, (u64, u64)) {
    (metadata.modified().ok(), (0, 0))
}
