//! Canon text that may name recursive aliases, which are numbered only when the whole is printed.

use std::cmp::Ordering;
use std::fmt;
use std::panic::UnwindSafe;
use std::sync::{Arc, LazyLock};

type Print = Box<dyn FnOnce() -> Written + Send + UnwindSafe>;

#[derive(Clone)]
pub(crate) enum Written {
    Now(Arc<str>),
    /// A long rule's text is seldom read, so it is printed on first use.
    Later(Arc<LazyLock<Written, Print>>),
}

impl Written {
    pub fn new(text: impl Into<Arc<str>>) -> Written {
        Written::Now(text.into())
    }

    pub fn later(print: impl FnOnce() -> Written + Send + UnwindSafe + 'static) -> Written {
        Written::Later(Arc::new(LazyLock::new(Box::new(print))))
    }

    pub fn text(&self) -> &Arc<str> {
        match self {
            Written::Now(text) => text,
            Written::Later(written) => written.text(),
        }
    }
}

impl fmt::Debug for Written {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(formatter)
    }
}

impl PartialEq for Written {
    fn eq(&self, other: &Written) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Written {}

impl PartialOrd for Written {
    fn partial_cmp(&self, other: &Written) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Written {
    fn cmp(&self, other: &Written) -> Ordering {
        self.text().cmp(other.text())
    }
}
