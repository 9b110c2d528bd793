//! What a door knows of a call besides its arguments.

use std::time::SystemTime;

use crate::Session;

/// The values of `session()`, `now()` and `cwd()`, for schemas and rules alike.
#[derive(Clone, Copy, Debug)]
pub struct Inputs<'i> {
    pub session: &'i Session,
    pub now: SystemTime,
    /// What the host reports, or else the session's `cwd`.
    pub cwd: Option<&'i str>,
    /// The door shares a file system with its tool.
    pub follows_links: bool,
    /// The tool runs in another folder than `cwd`.
    pub runs_elsewhere: bool,
}

pub fn unix_seconds(time: SystemTime) -> i64 {
    match time.duration_since(SystemTime::UNIX_EPOCH) {
        Ok(since) => since.as_secs().cast_signed(),
        Err(before) => -before.duration().as_secs().cast_signed(),
    }
}
