//! Reads a string as its tool would: as a path, a URL, an address, a command line or an SQL statement.
//!
//! Text that cannot be read, that is past a limit, or that real readers take in different ways is
//! [`Unknown`]. Nothing here knows the language; `aontu-vet` meets what is read with a condition.
//!
//! ```
//! use aontu_views::{Ground, Places, Start, Word, shell};
//!
//! let ground = Ground { cwd: Some("/srv"), disk: None };
//! let notes = Places::folders(["/srv/notes"])?;
//! assert_eq!(notes.admits("notes/../key", &Start::Cwd, ground), Ok(false));
//!
//! let commands = shell::read(r#"sudo r''m "$file""#, &Start::Cwd, ground)?;
//! assert_eq!((commands[1].program.as_str(), &commands[1].args[..]), ("rm", &[Word::Unknown][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cidr;
mod path;
pub mod shell;
pub mod sql;
pub mod url;

pub use cidr::Ranges;
pub use path::{Disk, Ground, Places, Start};

/// Why there is no answer, as a clause for a message. It quotes nothing, so it gives nothing away.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown(pub &'static str);

/// A string in what a view has read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Word {
    Known(String),
    /// One string, which is settled only when the tool runs.
    Unknown,
    /// Any number of those, or none.
    Several,
}

impl Word {
    pub fn known(&self) -> Option<&str> {
        match self {
            Word::Known(text) => Some(text),
            Word::Unknown | Word::Several => None,
        }
    }
}

impl std::fmt::Display for Unknown {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.0)
    }
}

impl std::error::Error for Unknown {}

fn unknown_if(is_so: bool, why: &'static str) -> Result<(), Unknown> {
    if is_so { Err(Unknown(why)) } else { Ok(()) }
}

/// Whether any answer is yes. One that is settles it, whatever else is unknown.
fn any(answers: impl IntoIterator<Item = Result<bool, Unknown>>) -> Result<bool, Unknown> {
    let mut so_far = Ok(false);
    for answer in answers {
        match answer {
            Ok(true) => return answer,
            Ok(false) => {}
            Err(_) => so_far = so_far.and(answer),
        }
    }
    so_far
}

/// Runs a parser with this much stack to spare. The parsers are not ours, so a panic in one is an answer too.
fn sheltered<T>(stack: usize, parse: impl FnOnce() -> Result<T, Unknown>) -> Result<T, Unknown> {
    // Asking how much stack is left costs a cold start more than a short parse does.
    const ALWAYS_THERE: usize = 128 << 10;
    let run = || {
        if stack <= ALWAYS_THERE {
            parse()
        } else {
            stacker::maybe_grow(stack + ALWAYS_THERE, 2 * stack, parse)
        }
    };
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(run))
        .unwrap_or(Err(Unknown("the parser failed on it")))
}
