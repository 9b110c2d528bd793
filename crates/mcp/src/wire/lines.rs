//! The stdio transport: one message a line.

use std::io::{self, BufRead, BufReader, Read};

pub const MAX_LINE: usize = 16 << 20;
const BUFFER: usize = 64 << 10;

pub enum Line<'l> {
    /// Without its line end or the space around it, and never empty.
    Message(&'l [u8]),
    /// A line over the limit, which the next `read` skips.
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
        if self.is_overlong() {
            self.input.skip_until(b'\n')?;
        }
        loop {
            self.line.clear();
            self.line.shrink_to(16 * BUFFER);
            // `read_until` searches a word at a time, and most lines have come whole.
            if let Some(end) = memchr::memchr(b'\n', self.input.buffer()) {
                self.line.extend_from_slice(&self.input.buffer()[..=end]);
                self.input.consume(end + 1);
            } else if self.input.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            if self.is_overlong() {
                return Ok(Some(Line::TooLong));
            }
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some(Line::Message(self.line.trim_ascii())));
            }
        }
    }

    /// Whether `read` would return a message without waiting.
    pub fn has_another(&self) -> bool {
        !self.is_overlong() && memchr::memchr(b'\n', self.input.buffer().trim_ascii_start()).is_some()
    }

    /// After `Line::TooLong`: that whole line, as a stream.
    pub fn overlong(&mut self) -> impl Read {
        self.line.as_slice().chain(RestOfLine(&mut self.input))
    }

    fn is_overlong(&self) -> bool {
        self.line.len() > MAX_LINE && !self.line.ends_with(b"\n")
    }
}

/// It stops before the line end.
struct RestOfLine<B>(B);

impl<B: BufRead> Read for RestOfLine<B> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let line = self.0.fill_buf()?.iter().take_while(|byte| **byte != b'\n');
        let count = into.iter_mut().zip(line).map(|(slot, byte)| *slot = *byte).count();
        self.0.consume(count);
        Ok(count)
    }
}
