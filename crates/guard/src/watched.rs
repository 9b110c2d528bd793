//! Following a registry's files.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use aontu_eval::Failure;
use aontu_files::{FileError, Includes, Snapshot};

use crate::Registry;

/// Half of a registry may well be a registry, with the tools and without their policy. So an edit counts only
/// once the files have stood still for this long.
const SETTLING: Duration = Duration::from_millis(100);
const MOST_ATTEMPTS: usize = 10;
/// A snapshot of freshly written files reads them again at each look. One taken this much later need not.
const RETAKE_AFTER: Duration = Duration::from_secs(4);

#[derive(Debug)]
pub struct Watched {
    includes: Includes,
    path: PathBuf,
    snapshot: Snapshot,
    retake_at: Option<Instant>,
}

#[derive(Debug)]
pub enum Unusable {
    Unreadable(FileError),
    Broken(Failure),
}

impl Watched {
    pub fn open(includes: Includes, path: &Path) -> Result<(Watched, Registry), Unusable> {
        let (snapshot, registry) = load(&includes, path);
        let retake_at = Some(Instant::now() + RETAKE_AFTER);
        Ok((Watched { retake_at, includes, path: path.into(), snapshot }, registry?))
    }

    /// The registry, if it has been edited. A broken edit is told once.
    pub fn refresh(&mut self) -> Result<Option<Registry>, Unusable> {
        let current = &mut self.snapshot;
        // Taken before the look, so that no edit falls between the two.
        let retaken = self.retake_at.take_if(|due| *due < Instant::now()).map(|_| {
            let mut retaken = Snapshot::default();
            current.paths().for_each(|path| retaken.watch(path));
            retaken
        });
        if !current.is_stale() {
            retaken.into_iter().for_each(|retaken| *current = retaken);
            return Ok(None);
        }
        for _ in 0..MOST_ATTEMPTS {
            let (snapshot, registry) = load(&self.includes, &self.path);
            std::thread::sleep(SETTLING);
            if !snapshot.is_stale() {
                (self.snapshot, self.retake_at) = (snapshot, Some(Instant::now() + RETAKE_AFTER));
                return registry.map(Some);
            }
        }
        Ok(None)
    }
}

fn load(includes: &Includes, path: &Path) -> (Snapshot, Result<Registry, Unusable>) {
    let mut entry = Snapshot::default();
    entry.watch(path);
    match includes.open(path) {
        Ok((source, mut loader)) => {
            let registry = Registry::load(source, &mut loader).map_err(Unusable::Broken);
            (loader.snapshot().clone(), registry)
        }
        Err(error) => (entry, Err(Unusable::Unreadable(error))),
    }
}

impl std::fmt::Display for Unusable {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Unusable::Unreadable(error) => error.fmt(out),
            Unusable::Broken(failure) => out.write_str(failure.to_string().trim_end()),
        }
    }
}

impl std::error::Error for Unusable {}
