//! PostgreSQL: a [`Url`], a [`Pool`] of connections to it, and a [`Store`] for the guard's state.

mod pool;
mod store;
mod tls;
mod url;

use std::fmt;

pub use pool::{Lease, PATIENCE, Pool, SetUp};
pub use store::Store;
pub use tokio_postgres as driver;
use tokio_postgres::error::{DbError, SqlState};
pub use url::Url;

/// `Display` is for the operator, as it may name hosts, users and tables. It never has the password.
#[derive(Debug)]
pub enum Error {
    /// The server said no.
    Refused(Box<DbError>),
    /// A setting is wrong, and trying again will not help.
    Unusable(String),
    Unreachable(String),
    Silent,
    /// Others had the connections, or the records, for too long.
    Busy,
}

impl Error {
    /// Whether it may end by itself.
    pub fn is_passing(&self) -> bool {
        match self {
            // Connections, rollbacks, resources, and an operator's hand.
            Error::Refused(error) => {
                self.has_class(&["08", "40", "53", "57"]) || *error.code() == SqlState::LOCK_NOT_AVAILABLE
            }
            Error::Unusable(_) => false,
            Error::Unreachable(_) | Error::Silent | Error::Busy => true,
        }
    }

    /// Whether its code starts with one of these.
    pub fn has_class(&self, classes: &[&str]) -> bool {
        self.code().is_some_and(|code| classes.iter().any(|class| code.code().starts_with(class)))
    }

    pub fn code(&self) -> Option<&SqlState> {
        if let Error::Refused(error) = self { Some(error.code()) } else { None }
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Error {
        if let Some(refusal) = error.as_db_error() {
            return Error::Refused(Box::new(refusal.clone()));
        }
        let Some(cause) = std::error::Error::source(&error) else {
            return Error::Unreachable(error.to_string());
        };
        let message = format!("{error}: {cause}");
        // A certificate that is refused comes as invalid data.
        match cause.downcast_ref::<std::io::Error>().map(std::io::Error::kind) {
            Some(std::io::ErrorKind::InvalidData | std::io::ErrorKind::InvalidInput) | None => {
                Error::Unusable(message)
            }
            Some(_) => Error::Unreachable(message),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Refused(error) => out.write_str(error.message()),
            Error::Unusable(message) | Error::Unreachable(message) => out.write_str(message),
            Error::Silent => out.write_str("the server does not answer"),
            Error::Busy => out.write_str("other calls kept it busy for too long"),
        }
    }
}

impl std::error::Error for Error {}
