//! The gate's refusals and the server's own, in one form.

use aontu_data::write_json_string;
use aontu_guard::RefusalCode;

use crate::db::Kind;

/// The JSON object that a caller gets, or why not.
pub type Answer = Result<String, Refusal>;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    /// Whole seconds.
    pub retry_after: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Gate(RefusalCode),
    /// The listener's code and status.
    Denied(&'static str, u16),
    SqlNotAccepted,
    NotFound,
    RegistryMismatch,
    TooManySubscriptions,
    PreconditionFailed,
    QueryError,
    ResultTooLarge,
    Timeout,
    Overloaded,
    WriteOverloaded,
}

impl Code {
    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub fn http_status(self) -> u16 {
        self.row().1
    }

    fn row(self) -> (&'static str, u16) {
        match self {
            Code::Gate(code) => (code.name(), code.http_status()),
            Code::Denied(name, status) => (name, status),
            Code::SqlNotAccepted => ("SQL_NOT_ACCEPTED", 403),
            Code::NotFound => ("NOT_FOUND", 404),
            Code::RegistryMismatch => ("REGISTRY_MISMATCH", 409),
            Code::TooManySubscriptions => ("TOO_MANY_SUBSCRIPTIONS", 429),
            Code::PreconditionFailed => ("PRECONDITION_FAILED", 409),
            Code::QueryError => ("QUERY_ERROR", 400),
            Code::ResultTooLarge => ("RESULT_TOO_LARGE", 422),
            Code::Timeout => ("QUERY_TIMEOUT", 504),
            Code::Overloaded => ("OVERLOADED", 503),
            Code::WriteOverloaded => ("WRITE_OVERLOADED", 503),
        }
    }
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Refusal {
        Refusal { code, message: message.into(), retry_after: None }
    }

    pub fn internal(message: &str) -> Refusal {
        Refusal::new(Code::Gate(RefusalCode::InternalError), message)
    }

    pub fn overloaded(kind: Kind) -> Refusal {
        let code = if kind == Kind::Write { Code::WriteOverloaded } else { Code::Overloaded };
        let message = "The server is too busy, and the call did not run. Try again in a second.";
        Refusal { retry_after: Some(1), ..Refusal::new(code, message) }
    }

    pub fn sql_not_accepted() -> Refusal {
        let message =
            "This server runs no SQL from a caller and watches no table. Name a registered operation.";
        Refusal::new(Code::SqlNotAccepted, message)
    }

    /// `{"code":...,"message":...}`
    pub fn to_json(&self) -> String {
        let mut json = format!(r#"{{"code":"{}","message":"#, self.code.name());
        write_json_string(&mut json, &self.message);
        json + "}"
    }
}

impl From<aontu_guard::Refusal> for Refusal {
    fn from(refusal: aontu_guard::Refusal) -> Refusal {
        // A caller must not take it for a write that it may repeat.
        let message =
            if refusal.code == RefusalCode::ResultWithheld { refusal.to_string() } else { refusal.message };
        Refusal { code: Code::Gate(refusal.code), message, retry_after: refusal.retry_after }
    }
}
