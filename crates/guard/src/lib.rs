//! The decision behind every door: a registry, a session and a call go in, and allow, ask or refuse comes out.
//!
//! ```
//! use aontu_guard::{Approval, Guard, Session, Settings};
//!
//! let text = "
//!     argschemas: orders: close({customer: string, limit: *10 | integer})
//!     tools: orders: from_identity: {customer: id}";
//! let guard = Guard::from_text(text, Settings::default())?;
//! let chat = guard.conversation(Session::from_json(br#"{"id": "c_17"}"#)?);
//!
//! let ruling = chat.decide_json("orders", b"{}", Approval::NotGiven);
//! assert!(ruling.is_allowed());
//! assert_eq!(ruling.arguments(), Some(r#"{"customer":"c_17","limit":10}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod audit;
mod caller;
mod decision;
mod envelope;
mod explain;
mod gate;
mod guard;
mod inputs;
pub mod memory;
mod nulls;
mod own_words;
mod principal;
mod rate;
mod registry;
mod rounding;
pub mod rules;
mod scope;
mod session;
mod state;
pub mod store;
mod tool_list;
mod trace;
mod twins;
mod watched;

pub use aontu_jsonschema::{Provider, Target};
pub use arguments::Scratch;
pub use audit::{Audit, AuditKey, Fate, Receipt};
pub use decision::{Approval, Call, Decision, Refusal, RefusalCode, Vetted};
pub use envelope::{Envelope, Unpacked, call_id, is_stateless_mcp, json_string, mcp_failure, mcp_refusal};
pub use gate::Gate;
pub use guard::{Answer, Conversation, Guard, OpenError, Overlay, Ruling, Settings, Stay, ToolResult};
pub use inputs::Inputs;
pub use memory::Memory;
pub use principal::{Principal, PrincipalFields};
pub use rate::Buckets;
pub use registry::{
    IdentityArgument, Offer, Offers, Policy, RateLimit, Reading, Registry, SideEffect, Spot, Stance, Tool,
    brief, walk,
};
pub use session::{Session, SessionError};
pub use trace::{Expectation, Replay, Replayed, TraceError};
pub use watched::Unusable;

/// 32 hexadecimal digits that nobody can guess.
pub fn secret() -> std::io::Result<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(std::io::Error::other)?;
    Ok(format!("{:032x}", u128::from_le_bytes(random)))
}

/// Whether a reader that ignores letter case, as Go's JSON decoder does, would take one key for the other.
pub fn same_but_for_case(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { folded(a).eq(folded(b)) }
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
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
    shortened(hasher.finalize())
}

fn shortened(hash: blake3::Hash) -> u128 {
    hash.as_bytes().first_chunk().map_or(0, |bytes| u128::from_le_bytes(*bytes))
}
