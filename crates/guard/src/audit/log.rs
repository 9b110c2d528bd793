//! A file of lines, in which one that a full disk has cut short never runs into the next.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

#[derive(Debug)]
pub struct Log(Mutex<Ends>);

#[derive(Debug)]
struct Ends {
    writer: File,
    /// To see how another process left the file. A pipe has none, nor has a file that may only be written.
    reader: Option<File>,
    has_failed: bool,
}

impl Log {
    pub fn open(path: &Path) -> io::Result<Log> {
        let writer = File::options().append(true).create(true).open(path)?;
        let reader = if writer.metadata()?.is_file() { File::open(path).ok() } else { None };
        Ok(Log(Mutex::new(Ends { writer, reader, has_failed: false })))
    }

    /// One write, so that the lines of several processes never mix.
    pub fn append(&self, mut line: String) -> io::Result<()> {
        let ends = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // The lock keeps another process from tearing a line after the look. A line matters more than that does.
        let locked = ends.reader.as_ref().filter(|reader| aontu_files::lock(reader).is_ok());
        if ends.reader.as_ref().map_or(ends.has_failed, ends_within_a_line) {
            line.insert(0, '\n');
        }
        let written = ends.writer.write_all(line.as_bytes());
        ends.has_failed = written.is_err();
        locked.map_or(Ok(()), File::unlock).and(written)
    }
}

fn ends_within_a_line(mut file: &File) -> bool {
    let mut last = [0];
    // An empty file has no last byte to seek.
    file.seek(SeekFrom::End(-1)).is_ok() && file.read_exact(&mut last).is_ok() && last != *b"\n"
}
