//! The decision behind every door: a registry, a session and a call go in, and allow, ask or refuse comes out.
//!
//! ```
//! use aontu_data::{Format, Tape};
//! use aontu_eval::{NoIncludes, Source};
//! use aontu_guard::{Call, Decision, Gate, Registry, Scratch, Session};
//!
//! let text = "
//!     argschemas: orders: close({customer: string, limit: *10 | integer})
//!     tools: orders: from_identity: {customer: id}";
//! let registry = Registry::load(Source::new("shop.aon", text), &mut NoIncludes)?;
//! let session = Session::from_json(br#"{"id": "c_17"}"#)?;
//! let (gate, mut scratch, mut tape) = (Gate::default(), Scratch::default(), Tape::default());
//!
//! let call = Call::new("orders", Some(tape.read(b"{}", Format::Json)?));
//! let Decision::Allow(call) = gate.decide(&registry, &session, call, &mut scratch) else { panic!() };
//! assert_eq!(call.arguments().raw(), r#"{"customer":"c_17","limit":10}"#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod audit;
mod caller;
mod decision;
mod envelope;
mod explain;
mod gate;
mod nulls;
mod own_words;
mod principal;
mod rate;
mod registry;
mod session;
mod state;
mod tool_list;
mod watched;

pub use arguments::Scratch;
pub use audit::{Audit, AuditKey, Fate, Receipt};
pub use caller::Caller;
pub use decision::{Approval, Call, Decision, Refusal, RefusalCode, Vetted};
pub use envelope::{Envelope, Unpacked, is_stateless_mcp, json_string, mcp_failure, mcp_refusal};
pub use gate::Gate;
pub use principal::{Principal, PrincipalFields};
pub use rate::Buckets;
pub use registry::{
    IdentityArgument, Policy, RateLimit, Reading, Registry, SideEffect, Spot, Stance, Tool, brief, walk,
};
pub use session::{Session, SessionError};
pub use watched::{Unusable, Watched};

/// Whether a reader that ignores letter case, as Go's JSON decoder does, would take one key for the other.
pub fn same_but_for_case(a: &str, b: &str) -> bool {
    let folded = |text| str::chars(text).flat_map(char::to_uppercase).flat_map(char::to_lowercase);
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { folded(a).eq(folded(b)) }
}

/// A name from outside as a message shows it: short, quoted and escaped.
fn quoted(name: &str) -> String {
    const LONGEST: usize = 128;
    let shown = aontu_syntax::quote(&name[..name.floor_char_boundary(LONGEST)]);
    shown + if name.len() > LONGEST { "..." } else { "" }
}

/// A short key for a list of texts.
fn fingerprint(purpose: &str, parts: &[&str]) -> u128 {
    let mut hasher = blake3::Hasher::new();
    for part in [purpose].iter().chain(parts) {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize().as_bytes().first_chunk().map_or(0, |bytes| u128::from_le_bytes(*bytes))
}
