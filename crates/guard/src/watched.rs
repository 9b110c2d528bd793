//! A registry that follows its files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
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
    /// `None` once it is pinned.
    snapshot: Option<Snapshot>,
    retake_at: Option<Instant>,
    registry: Arc<Registry>,
}

#[derive(Debug)]
pub enum Unusable {
    Unreadable(FileError),
    Broken(Failure),
}

impl Watched {
    pub fn open(includes: Includes, path: &Path) -> Result<Watched, Unusable> {
        let (snapshot, registry) = load(&includes, path);
        let retake_at = Some(Instant::now() + RETAKE_AFTER);
        Ok(Watched {
            registry: Arc::new(registry?),
            retake_at,
            includes,
            path: path.into(),
            snapshot: Some(snapshot),
        })
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Takes up no edit from now on.
    pub fn pin(&mut self) {
        self.snapshot = None;
    }

    pub fn is_pinned(&self) -> bool {
        self.snapshot.is_none()
    }

    /// Takes up an edit, and says whether there was one. A broken edit is told once, and changes nothing.
    pub fn refresh(&mut self) -> Result<bool, Unusable> {
        let Some(current) = &mut self.snapshot else { return Ok(false) };
        // Taken before the look, so that no edit falls between the two.
        let retaken = self.retake_at.take_if(|due| *due < Instant::now()).map(|_| {
            let mut retaken = Snapshot::default();
            current.paths().for_each(|path| retaken.watch(path));
            retaken
        });
        if !current.is_stale() {
            retaken.into_iter().for_each(|retaken| *current = retaken);
            return Ok(false);
        }
        for _ in 0..MOST_ATTEMPTS {
            let (snapshot, registry) = load(&self.includes, &self.path);
            std::thread::sleep(SETTLING);
            if !snapshot.is_stale() {
                (self.snapshot, self.retake_at) = (Some(snapshot), Some(Instant::now() + RETAKE_AFTER));
                self.registry = Arc::new(registry?);
                return Ok(true);
            }
        }
        Ok(false)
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
