//! The aontu schema-constraint language, and a guardrail for the tool calls of AI agents.
//!
//! With `default-features = false` this builds no command line and no server, and so no clap, no async runtime
//! and no SQLite.
//!
//! # Load and generate
//!
//! ```
//! use aontu::{Layout, Model, NoIncludes, Source};
//!
//! let text = "port: *8080 | integer & min(1024), url: \"http://localhost:\" + .port";
//! let model = Model::load(Source::new("app.aon", text), &mut NoIncludes)?;
//! let json = model.generate(Layout::Compact).ok();
//! assert_eq!(json.as_deref(), Some(r#"{"port":8080,"url":"http://localhost:8080"}"#));
//! # Ok::<(), aontu::Failure>(())
//! ```
//!
//! A [`FileLoader`] in place of [`NoIncludes`] reads includes from disk.
//!
//! # Check data
//!
//! A [`Checker`] is `Send + Sync`. With one [`Scratch`] for each thread, a valid call allocates nothing.
//!
//! ```
//! use std::sync::Arc;
//!
//! use aontu::{Checker, Model, NoIncludes, Options, Path, Scratch, Source, Verdict};
//!
//! let schema = Source::new("tools.aon", "search: close({ query: string, limit?: integer & max(50) })");
//! let model = Arc::new(Model::load_schema(schema, &mut NoIncludes)?);
//! let checker = Checker::new(model, Path::parse("$.search")?, Options::default())?;
//! let mut scratch = Scratch::default();
//!
//! assert_eq!(checker.check(br#"{"query": "tides"}"#, &mut scratch).verdict, Verdict::Valid);
//! let refused = checker.check(br#"{"query": "tides", "limit": 90}"#, &mut scratch);
//! assert_eq!(refused.verdict, Verdict::Invalid);
//! assert_eq!(refused.findings[0].actual.as_deref(), Some("90"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Guard calls
//!
//! [`guard`] adds the rest of a registry's policy: roles, identity, approval, rate limits, rules and memory.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use aontu_data::{DataError, Format, Item, Tape};
pub use aontu_eval::{
    Algorithm, Code, Error, Failure, Layout, LoadError, Loader, Model, NoIncludes, Path, Source,
};
pub use aontu_files::{FileLoader, Includes, Trust};
pub use aontu_vet::{Checker, Filling, Finding, Options, Origin, Outcome, Report, Scratch, Verdict};

/// The faults of a registry, what it probably does not mean, and what a change to it does.
pub mod check {
    pub use aontu_check::{Change, Direction, Report, Verdict, Version};
}

/// One decision for each tool call, from a registry and a session.
///
/// ```
/// use aontu::guard::{Approval, Guard, RefusalCode, Session, Settings};
///
/// let text = "argschemas: purge: close({}), tools: purge: allowed_roles: [admin]";
/// let guard = Guard::from_text(text, Settings::default())?;
/// let chat = guard.conversation(Session::from_json(br#"{"role": "agent"}"#)?);
///
/// let ruling = chat.decide_json("purge", b"{}", Approval::NotGiven);
/// assert_eq!(ruling.refusal().map(|refusal| refusal.code), Some(RefusalCode::RoleNotAllowed));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod guard {
    pub use aontu_guard::{
        Answer, Approval, Audit, AuditKey, Buckets, Call, Conversation, Decision, Envelope, Expectation,
        Fate, Gate, Guard, Memory, OpenError, Policy, Principal, PrincipalFields, Provider, Receipt, Refusal,
        RefusalCode, Registry, Replay, Replayed, Ruling, Scratch, Session, SessionError, Settings, Stay,
        Target, Tool, ToolResult, TraceError, Unpacked, Unusable, Vetted,
    };
}
