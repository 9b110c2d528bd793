//! The stdio transport: one message a line.

use std::io::{self, BufRead, BufReader, Read};

pub const MAX_LINE: usize = 16 << 20;
const BUFFER: usize = 64 << 10;

pub enum Line<'l> {
    /// Without its line end or the space around it, and never empty.
    Message(&'l [u8]),
    /// A line over the limit, which has been skipped.
    TooLong,
}

pub struct Lines<R> {
    input: BufReader<R>,
    line: Vec<u8>,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Lines<R> {
        Lines { input: BufReader::with_capacity(BUFFER, input), line: Vec::new() }
    }

    /// The next line that is not blank, or `None` at the end of input.
    pub fn read(&mut self) -> io::Result<Option<Line<'_>>> {
        loop {
            self.line.clear();
            if self.input.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            if self.line.len() > MAX_LINE && !self.line.ends_with(b"\n") {
                self.input.skip_until(b'\n')?;
                return Ok(Some(Line::TooLong));
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some(Line::Message(self.line.trim_ascii())));
            }
        }
    }
}
