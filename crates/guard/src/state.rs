//! The files that processes share in a state folder.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;

/// Opens a file that only its owner may read. A new one appears with all that `fill` writes, so an empty file is
/// damaged and not new.
pub fn open(
    folder: &Path,
    name: &str,
    options: &OpenOptions,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<File> {
    let path = folder.join(name);
    match options.open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let mut builder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            fill(draft.as_file_mut())?;
            // Another process may be first, and then its file is the one.
            let created = draft.persist_noclobber(&path);
            options.open(&path).map_err(|error| created.err().map_or(error, |failed| failed.error))
        }
        opened => opened,
    }
}
