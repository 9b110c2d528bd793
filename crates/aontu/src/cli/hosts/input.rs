//! Waiting for one event. A host may leave the pipe open, and lets the call run if the hook times out.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use aontu_data::{Format, MAX_BYTES, Tape};
use aontu_guard::{Refusal, RefusalCode};

const PATIENCE: Duration = Duration::from_secs(3);
/// More than standard input buffers, so that nothing waits in there unseen.
const CHUNK: usize = 16 << 10;

/// What has come on standard input when it ends, or when it pauses after a whole event.
pub fn read_event() -> Result<Vec<u8>, Refusal> {
    let failed =
        |cause: String| Refusal::new(RefusalCode::InvalidRequest, format!("No event was read: {cause}."));
    let (deadline, mut stdin) = (Instant::now() + PATIENCE, io::stdin().lock());
    let (mut text, mut chunk) = (Vec::new(), [0; CHUNK]);
    loop {
        if !arrives_within(Duration::ZERO) {
            if text.trim_ascii_end().ends_with(b"}") && Tape::default().read(&text, Format::Json).is_ok() {
                return Ok(text);
            }
            arrives_within(deadline.saturating_duration_since(Instant::now()));
        }
        if Instant::now() >= deadline {
            return Err(failed(format!("none came whole in {} seconds", PATIENCE.as_secs())));
        }
        match stdin.read(&mut chunk) {
            Ok(0) => return Ok(text),
            Ok(length) => text.extend_from_slice(&chunk[..length]),
            Err(error) if matches!(error.kind(), io::ErrorKind::Interrupted | io::ErrorKind::WouldBlock) => {}
            Err(error) => return Err(failed(error.to_string())),
        }
        if text.len() > MAX_BYTES {
            return Err(Refusal::new(
                RefusalCode::InvalidJson,
                format!("Send less: the event is over {MAX_BYTES} bytes."),
            ));
        }
    }
}

#[cfg(unix)]
fn arrives_within(wait: Duration) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let (stdin, wait) = (io::stdin(), Timespec::try_from(wait).unwrap_or_default());
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&wait))) != Ok(0)
}

/// Without `poll`, each pause is taken for one that may follow a whole event, and the next read blocks.
#[cfg(not(unix))]
fn arrives_within(_: Duration) -> bool {
    false
}
