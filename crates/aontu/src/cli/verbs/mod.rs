//! The verb table. A verb is one file here, one `mod` line and one row.

mod agentsmd;
mod allow;
mod breaking;
mod check;
#[cfg(feature = "serve")]
mod codegen;
mod completions;
mod diff;
mod eval;
mod explain;
mod fmt;
mod forget;
#[cfg(feature = "mcp")]
mod gateway;
mod guard;
mod hash;
mod help;
mod hook;
mod init;
mod jsonschema;
mod jsonschema_import;
#[cfg(feature = "lsp")]
mod lsp;
mod man;
#[cfg(feature = "mcp")]
mod mcp;
mod model_get;
mod model_set;
mod model_why;
#[cfg(feature = "mcp")]
mod proxy;
mod reaches;
mod relations;
mod replay;
#[cfg(feature = "serve")]
mod serve;
mod subsume;
mod tools_export;
mod tools_import;
mod trim;
mod vet;
mod view;

use super::Entry;

/// What `aontu FILE` does.
pub(super) const BARE: Entry = Entry::of::<eval::Eval>();

#[cfg(feature = "mcp")]
pub(super) const MCP: Entry = Entry::of::<mcp::Mcp>();

/// In the order that help lists them. A two-word verb follows the verb that is its first word, if there is one.
#[rustfmt::skip]
pub(super) const VERBS: &[Entry] = &[
    Entry::of::<vet::Vet>(),
    Entry::of::<check::Check>(),
    Entry::of::<guard::Guard>(),
    Entry::of::<hook::Hook>(),
    #[cfg(feature = "mcp")]
    Entry::of::<proxy::Proxy>(),
    #[cfg(feature = "mcp")]
    Entry::of::<gateway::Gateway>(),
    Entry::of::<replay::Replay>(),
    Entry::of::<forget::Forget>(),
    Entry::of::<model_get::Get>(),
    Entry::of::<model_why::Why>(),
    Entry::of::<model_set::Set>(),
    Entry::of::<hash::Hash>(),
    #[cfg(feature = "serve")]
    Entry::of::<serve::Serve>(),
    #[cfg(feature = "serve")]
    Entry::of::<codegen::Codegen>(),
    Entry::of::<tools_export::Export>(),
    Entry::of::<tools_import::Import>(),
    Entry::of::<jsonschema::JsonSchema>(),
    Entry::of::<jsonschema_import::Import>(),
    Entry::of::<diff::Diff>(),
    Entry::of::<subsume::Subsume>(),
    Entry::of::<breaking::Breaking>(),
    Entry::of::<trim::Trim>(),
    Entry::of::<relations::Relations>(),
    Entry::of::<reaches::Reaches>(),
    Entry::of::<allow::Allow>(),
    Entry::of::<view::View>(),
    Entry::of::<agentsmd::Agentsmd>(),
    #[cfg(feature = "mcp")]
    MCP,
    Entry::of::<fmt::Fmt>(),
    #[cfg(feature = "lsp")]
    Entry::of::<lsp::Lsp>(),
    Entry::of::<init::Init>(),
    Entry::of::<explain::Explain>(),
    Entry::of::<help::Help>(),
    Entry::of::<completions::Completions>(),
    Entry::of::<man::Man>(),
];

/// The verbs that a build may leave out, each with its feature.
pub(super) const OPTIONAL: &[(&str, &str)] = &[
    ("codegen", "serve"),
    ("gateway", "mcp"),
    ("lsp", "lsp"),
    ("mcp", "mcp"),
    ("proxy", "mcp"),
    ("serve", "serve"),
];

/// First words that are no verb by themselves.
pub(super) const GROUPS: &[(&str, &str)] = &[
    ("model", "Read, explain or change one value of a document: get, why, set"),
    ("tools", "Turn a registry into a model's tool list, or a tool list into a registry: export, import"),
];
