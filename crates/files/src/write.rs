//! Replacing a file so that a reader, or a crash, meets the old content or the new and nothing between.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::FileError;
use crate::trust::folder_of;

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Creates or replaces the file. A link is followed and stays a link, and the file keeps its permissions.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<(), FileError> {
    replace(path, content).map_err(|error| FileError::Write(path.into(), error))
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = match fs::metadata(path) {
        // A device or a pipe, such as /dev/stdout, must not be replaced by a file.
        Ok(old) if !old.is_file() => return fs::write(path, content),
        Ok(old) if old.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = follow_links(path);
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if old.is_none() {
        // The umask then decides, as it does for any new file.
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut file = builder.prefix(".aontu-").tempfile_in(folder_of(&target))?;
    file.write_all(content)?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only a privileged user may give a file away; for others it becomes theirs, as in an editor.
            let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(&target)?;
    Ok(())
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(folder_of(link).join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.into()), next).take(MOST_LINKS + 1).last().unwrap_or_default()
}
