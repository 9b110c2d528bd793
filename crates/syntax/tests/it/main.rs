#![expect(clippy::unwrap_used, clippy::panic, reason = "the tests' helpers fail as the tests do")]

mod abnf;
mod format;
mod parse;
mod programs;
mod properties;
mod slips;
