//! Taking turns with other processes.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::FileError;

/// A process that is stopped while it holds a lock must not hang all the others.
const PATIENCE: Duration = Duration::from_secs(5);

/// Locks the file until it is closed or unlocked.
pub fn lock(file: &File) -> io::Result<()> {
    let (start, mut pause) = (Instant::now(), Duration::from_micros(50));
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if start.elapsed() > PATIENCE => {
                return Err(io::Error::new(
                    ErrorKind::TimedOut,
                    "another process has held the lock for 5 seconds",
                ));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(5));
    }
}

/// The lock on a file that is to be replaced, and so cannot hold one itself.
pub fn lock_folder_of(file: &Path) -> Result<File, FileError> {
    let locked = || {
        let real = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        let holder = if cfg!(unix) {
            File::open(crate::trust::folder_of(&real))?
        } else {
            File::create(real.with_file_name(".aontu-lock"))?
        };
        lock(&holder).map(|()| holder)
    };
    locked().map_err(|error| {
        FileError::Write(
            file.into(),
            io::Error::new(error.kind(), format!("its folder cannot be locked: {error}")),
        )
    })
}
