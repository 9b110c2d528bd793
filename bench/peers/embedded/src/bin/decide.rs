//! `decide SESSION REGISTRY CALLS` decides each line through the library, and reads the arguments to dispatch.
//! The exit code is 1 if any call was not allowed.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::ExitCode;

use aontu_guard::{Approval, Guard, Session, Settings};
use memchr::{memchr, memchr_iter, memrchr};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [_, session, registry, calls] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: decide SESSION REGISTRY CALLS".into());
    };
    let guard = Guard::open(registry, Settings::default())?;
    let chat = guard.conversation(Session::from_json(&fs::read(session)?)?);
    // A dispatcher has the name and the arguments apart.
    let is_allowed = |line: &str| {
        let rest = line.strip_prefix(r#"{"tool":""#)?;
        let (tool, rest) = rest.split_at(memchr(b'"', rest.as_bytes())?);
        let arguments = rest.strip_prefix(r#"","arguments":"#)?.strip_suffix("}")?;
        let ruling = chat.decide_json(tool, arguments.as_bytes(), Approval::NotGiven);
        Some(ruling.is_allowed() && std::hint::black_box(ruling.arguments()).is_some())
    };
    // As `vet` does, it takes whole lines a block at a time.
    let are_allowed = |block: &[u8]| {
        let (text, mut start) = (simdutf8::basic::from_utf8(block).ok()?, 0);
        let mut lines =
            memchr_iter(b'\n', block).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
        Some(lines.all(|line| is_allowed(line) == Some(true)))
    };
    let (mut input, mut split_line) = (BufReader::with_capacity(128 << 10, File::open(calls)?), Vec::new());
    loop {
        let buffer = input.fill_buf()?;
        let answer = if let Some(end) = memrchr(b'\n', buffer) {
            let answer = are_allowed(&buffer[..=end]);
            input.consume(end + 1);
            answer
        } else {
            split_line.clear();
            if input.read_until(b'\n', &mut split_line)? == 0 {
                return Ok(ExitCode::SUCCESS);
            }
            are_allowed(&split_line)
        };
        if answer != Some(true) {
            return Ok(ExitCode::FAILURE);
        }
    }
}
