//! `decide SESSION REGISTRY CALLS` decides each line through the library, and reads the arguments to dispatch.
//! The exit code is 1 if any call was not allowed.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::ExitCode;

use aontu_guard::{Approval, Guard, Session, Settings};

const START: &[u8] = br#"{"tool":""#;
const MIDDLE: &[u8] = br#"","arguments":"#;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let [_, session, registry, calls] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: decide SESSION REGISTRY CALLS".into());
    };
    let guard = Guard::open(registry, Settings::default())?;
    let chat = guard.conversation(Session::from_json(&fs::read(session)?)?);
    // A dispatcher has the name and the arguments apart.
    let is_allowed = |line: &[u8]| {
        let rest = line.strip_prefix(START)?;
        let (tool, rest) = rest.split_at(memchr::memchr(b'"', rest)?);
        let arguments = rest.strip_prefix(MIDDLE)?.strip_suffix(b"}\n")?;
        let ruling = chat.decide_json(str::from_utf8(tool).ok()?, arguments, Approval::NotGiven);
        Some(ruling.is_allowed() && std::hint::black_box(ruling.arguments()).is_some())
    };
    let (mut input, mut split_line) = (BufReader::with_capacity(128 << 10, File::open(calls)?), Vec::new());
    loop {
        // A line is copied only if it straddles two reads.
        let buffer = input.fill_buf()?;
        let answer = if let Some(end) = memchr::memchr(b'\n', buffer) {
            let answer = is_allowed(&buffer[..=end]);
            input.consume(end + 1);
            answer
        } else {
            split_line.clear();
            if input.read_until(b'\n', &mut split_line)? == 0 {
                return Ok(ExitCode::SUCCESS);
            }
            is_allowed(&split_line)
        };
        if answer != Some(true) {
            return Ok(ExitCode::FAILURE);
        }
    }
}
