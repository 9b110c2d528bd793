//! Streams of records: JSON Lines, in constant memory and on every core, and the documents of a YAML file.
//!
//! Workers take turns to read a block of whole lines, check their blocks side by side, and hand in the
//! results in the order of reading. A block is whatever one read gave, so an answer never waits for input.

use std::borrow::Cow;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use aontu_data::{DataError, DataErrorKind, Format, MAX_BYTES, yaml_documents};
use foldhash::HashMap;

use crate::report::{end_line, start_line};
use crate::{Checker, Coverage, Origin, Outcome, Records, Report, Scratch, Verdict, write_line};

/// Small enough to stay in a core's cache, with its answers, between reading and checking.
const BLOCK: usize = 128 << 10;

/// One run over a stream of records.
pub struct Stream<'s> {
    pub checker: &'s Checker,
    /// What findings call the stream.
    pub name: &'s str,
    /// Gets one line of JSON for each record, in order. Without it, findings go to the report.
    pub lines: Option<&'s mut (dyn Write + Send)>,
    pub coverage: Option<&'s mut Coverage>,
    /// Told the bytes and the records done so far, after each block.
    pub progress: Option<&'s mut (dyn FnMut(u64, u64) + Send)>,
    pub threads: usize,
    /// A longer line is refused without being kept.
    pub max_line: usize,
}

/// Whole lines.
#[derive(Default)]
struct Block {
    buffer: Vec<u8>,
    len: usize,
    number: u64,
    first_line: usize,
    /// The first line was too long, and only its end is here.
    overlong: bool,
}

struct Reader<R> {
    input: R,
    /// The start of a line whose end has not come yet.
    partial: Vec<u8>,
    blocks: u64,
    lines: usize,
    ended: bool,
}

struct Results<'r> {
    next_block: u64,
    bytes: u64,
    report: &'r mut Report,
    lines: Option<&'r mut (dyn Write + Send)>,
    progress: Option<&'r mut (dyn FnMut(u64, u64) + Send)>,
}

struct Shared<'r, R> {
    checker: &'r Checker,
    name: &'r str,
    max_line: usize,
    writes_lines: bool,
    reader: Mutex<Reader<R>>,
    coverage: Option<Mutex<&'r mut Coverage>>,
    results: Mutex<Results<'r>>,
    turn: Condvar,
    /// The report has had to leave findings out, so no more need be built.
    is_full: AtomicBool,
    stopped: AtomicBool,
}

impl<'s> Stream<'s> {
    pub fn new(checker: &'s Checker, name: &'s str) -> Stream<'s> {
        Stream { checker, name, lines: None, coverage: None, progress: None, threads: 1, max_line: MAX_BYTES }
    }

    /// The records of a YAML file that holds several documents, each with its first row. A file past the size
    /// limit may have been cut, so it is left to be refused as a whole.
    pub fn documents_of(bytes: &[u8], format: Format) -> Option<Vec<(usize, &[u8])>> {
        if format != Format::Yaml || bytes.len() > MAX_BYTES {
            return None;
        }
        Some(yaml_documents(bytes)).filter(|documents| documents.len() > 1)
    }

    /// `run`, for what `documents_of` gave.
    pub fn run_documents(mut self, documents: &[(usize, &[u8])], report: &mut Report) -> io::Result<()> {
        let (mut scratch, mut answers) = (Scratch::default(), String::new());
        for &(first_row, bytes) in documents {
            let origin = Origin { name: self.name, first_row };
            let outcome = self.checker.check_document(bytes, Format::Yaml, origin, &mut scratch);
            report.add(&outcome);
            report.records.get_or_insert_default().add(outcome.verdict);
            if let (Some(coverage), Some(item)) = (&mut self.coverage, outcome.item()) {
                coverage.add(item);
            }
            if self.lines.is_some() {
                write_line(&mut answers, first_row, outcome.verdict, &outcome.findings);
            }
        }
        self.lines.map_or(Ok(()), |lines| lines.write_all(answers.as_bytes()))
    }

    /// Adds every record's verdict to the report. After an error, some records were not checked.
    pub fn run(self, input: impl Read + Send, report: &mut Report) -> io::Result<()> {
        let before = report.records.get_or_insert_default().total();
        let shared = Shared {
            checker: self.checker,
            name: self.name,
            max_line: self.max_line,
            writes_lines: self.lines.is_some(),
            reader: Mutex::new(Reader { input, partial: Vec::new(), blocks: 0, lines: 0, ended: false }),
            coverage: self.coverage.map(Mutex::new),
            is_full: (self.lines.is_none() && report.is_full()).into(),
            results: Mutex::new(Results {
                next_block: 0,
                bytes: 0,
                report,
                lines: self.lines.map(|lines| lines as _),
                progress: self.progress.map(|progress| progress as _),
            }),
            turn: Condvar::new(),
            stopped: false.into(),
        };
        std::thread::scope(|scope| {
            // A thread that cannot be started only leaves more to the others.
            let helpers: Vec<_> = (1..self.threads)
                .flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, || shared.work()))
                .collect();
            let own = shared.work();
            helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .fold(own, Result::and)
        })?;
        let mut results = lock(&shared.results);
        if results.report.records.is_some_and(|records| records.total() == before) {
            let outcome = shared.refuse_line(DataErrorKind::Empty, "the stream holds no record".into(), 1);
            results.report.add(&outcome);
            let mut line = String::new();
            write_line(&mut line, 1, outcome.verdict, &outcome.findings);
            results.write(&line)?;
        }
        Ok(())
    }
}

/// A worker's panic reaches the caller when it is joined.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops the other workers when one fails or panics, as they would wait for its block for ever.
struct StopOnDrop<'a, 'r, R>(&'a Shared<'r, R>);

impl<R> Drop for StopOnDrop<'_, '_, R> {
    fn drop(&mut self) {
        let _results = lock(&self.0.results);
        self.0.stopped.store(true, Ordering::Relaxed);
        self.0.turn.notify_all();
    }
}

impl<R: Read> Shared<'_, R> {
    fn work(&self) -> io::Result<()> {
        let stop = StopOnDrop(self);
        let (mut block, mut scratch, mut answers) = (Block::default(), Scratch::default(), String::new());
        while !self.stopped.load(Ordering::Relaxed)
            && lock(&self.reader).read_block(&mut block, self.max_line)?
        {
            answers.clear();
            let part = self.check_block(&block, &mut scratch, &mut answers);
            let is_early = |results: &mut Results<'_>| {
                results.next_block != block.number && !self.stopped.load(Ordering::Relaxed)
            };
            let mut results =
                self.turn.wait_while(lock(&self.results), is_early).unwrap_or_else(PoisonError::into_inner);
            if results.next_block == block.number {
                results.hand_in(&block, &part, &answers)?;
                self.is_full.store(!self.writes_lines && results.report.is_full(), Ordering::Relaxed);
                self.turn.notify_all();
            }
        }
        std::mem::forget(stop);
        Ok(())
    }

    fn check_block(&self, block: &Block, scratch: &mut Scratch, answers: &mut String) -> Report {
        let limit = self.checker.options.max_findings;
        let (mut part, mut records) = (Report::new(limit), Records::default());
        let is_full = self.is_full.load(Ordering::Relaxed);
        let bytes = &block.buffer[..block.len];
        // Checking a whole block's encoding is far quicker.
        let text = aontu_data::decode(bytes).ok().filter(|text| text.len() == bytes.len());
        // An accepted call borrows its anchor's warnings, which need writing only once, by their address.
        let mut standing = HashMap::default();
        let skimmed = text.filter(|_| self.coverage.is_none() && !block.overlong);
        let mut start = 0;
        for line in block.first_line.. {
            if start == bytes.len() {
                break;
            }
            let usual = skimmed.and_then(|text| self.checker.skim_record(text.get(start..)?, scratch));
            if let Some(length) = usual.filter(|length| *length <= self.max_line) {
                start = start.wrapping_add(length);
                records.add(Verdict::Valid);
                if self.writes_lines {
                    start_line(answers, &[]);
                    end_line(answers, line, Verdict::Valid);
                }
                continue;
            }
            let Some(length) = memchr::memchr(b'\n', &bytes[start..]) else { break };
            let range = start..start + length;
            start = range.end + 1;
            let (record, text) = (&bytes[range.clone()], text.and_then(|text| text.get(range)));
            let outcome = if record.len() > self.max_line || (block.overlong && line == block.first_line) {
                self.refuse_line(
                    DataErrorKind::Limit,
                    format!("the line is longer than the limit of {} bytes", self.max_line),
                    line,
                )
            } else if is_blank(record) {
                continue;
            } else {
                let max_findings = if is_full || part.is_full() { 0 } else { limit };
                self.checker.check_record(
                    record,
                    text,
                    Origin { name: self.name, first_row: line },
                    max_findings,
                    scratch,
                )
            };
            records.add(outcome.verdict);
            match &outcome.findings {
                findings
                    if findings.is_empty()
                        && outcome.is_valid()
                        && !outcome.truncated
                        && !self.writes_lines => {}
                Cow::Borrowed(warnings @ [_, ..]) => {
                    let start =
                        standing.entry((warnings.as_ptr().addr(), warnings.len())).or_insert_with(|| {
                            let mut start = String::new();
                            if self.writes_lines {
                                start_line(&mut start, warnings)
                            } else {
                                part.add(&outcome)
                            }
                            start
                        });
                    answers.push_str(start);
                }
                findings if self.writes_lines => start_line(answers, findings),
                _ => part.add(&outcome),
            }
            if self.writes_lines {
                part.verdict = part.verdict.max(outcome.verdict);
                end_line(answers, line, outcome.verdict);
            }
            if let (Some(coverage), Some(item)) = (&self.coverage, outcome.item()) {
                lock(coverage).add(item);
            }
        }
        part.records = Some(records);
        part
    }

    fn refuse_line<'a>(&self, kind: DataErrorKind, message: String, line: usize) -> Outcome<'a> {
        self.checker.malformed(
            &DataError { kind, offset: 0, message },
            &[],
            Origin { name: self.name, first_row: line },
        )
    }
}

/// In byte-wide sums, which the compiler turns into vector instructions.
fn count_lines(bytes: &[u8]) -> usize {
    let count = |bytes: &[u8]| {
        usize::from(bytes.iter().fold(0u8, |sum, byte| sum.wrapping_add(u8::from(*byte == b'\n'))))
    };
    let (chunks, rest) = bytes.as_chunks::<128>();
    chunks.iter().map(|chunk| count(chunk)).sum::<usize>() + count(rest)
}

#[inline]
fn is_blank(line: &[u8]) -> bool {
    line.first() != Some(&b'{')
        && line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii().is_empty()
}

impl Results<'_> {
    fn hand_in(&mut self, block: &Block, part: &Report, answers: &str) -> io::Result<()> {
        self.report.merge(part);
        self.write(answers)?;
        self.next_block += 1;
        self.bytes += block.len as u64;
        if let Some(progress) = &mut self.progress {
            progress(self.bytes, self.report.records.unwrap_or_default().total());
        }
        Ok(())
    }

    fn write(&mut self, answers: &str) -> io::Result<()> {
        self.lines
            .as_mut()
            .map_or(Ok(()), |lines| lines.write_all(answers.as_bytes()).and_then(|()| lines.flush()))
    }
}

impl<R: Read> Reader<R> {
    /// Reads until a line ends. False at the end of the input. Every line in the block has its line end.
    fn read_block(&mut self, block: &mut Block, max_line: usize) -> io::Result<bool> {
        let mut filled = self.partial.len();
        block.buffer.resize(block.buffer.len().max(BLOCK).max(filled), 0);
        block.buffer[..filled].copy_from_slice(&self.partial);
        block.overlong = false;
        block.len = loop {
            if self.ended {
                return Ok(false);
            }
            if filled > max_line {
                (filled, block.overlong) = (0, true);
            }
            block.buffer.resize(block.buffer.len().max(filled + BLOCK / 2), 0);
            let window = (filled + BLOCK).min(block.buffer.len());
            let count = match self.input.read(&mut block.buffer[filled..window]) {
                Ok(0) if filled > 0 || block.overlong => {
                    self.ended = true;
                    block.buffer[filled] = b'\n';
                    1
                }
                Ok(count) => {
                    self.ended = count == 0;
                    count
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
                Err(error) => return Err(error),
            };
            filled += count;
            if let Some(last) = memchr::memrchr(b'\n', &block.buffer[filled - count..filled]) {
                break filled - count + last + 1;
            }
        };
        self.partial.clear();
        self.partial.extend_from_slice(&block.buffer[block.len..filled]);
        (block.number, block.first_line) = (self.blocks, self.lines + 1);
        self.blocks += 1;
        self.lines += count_lines(&block.buffer[..block.len]);
        Ok(true)
    }
}
