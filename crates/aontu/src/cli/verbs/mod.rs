//! The verb table. A verb is one file here, one `mod` line and one row.

mod completions;
mod eval;
mod explain;
mod fmt;
mod hash;
mod help;
mod init;
mod jsonschema;
mod jsonschema_import;
#[cfg(feature = "lsp")]
mod lsp;
mod man;
mod model_get;
mod tools_export;
mod tools_import;
mod vet;

use super::Entry;

/// What `aontu FILE` does.
pub(super) const BARE: Entry = Entry::of::<eval::Eval>();

/// In the order that help lists them. A two-word verb follows the verb that is its first word, if there is one.
#[rustfmt::skip]
pub(super) const VERBS: &[Entry] = &[
    Entry::of::<vet::Vet>(),
    Entry::of::<model_get::Get>(),
    Entry::of::<hash::Hash>(),
    Entry::of::<tools_export::Export>(),
    Entry::of::<tools_import::Import>(),
    Entry::of::<jsonschema::JsonSchema>(),
    Entry::of::<jsonschema_import::Import>(),
    Entry::of::<fmt::Fmt>(),
    #[cfg(feature = "lsp")]
    Entry::of::<lsp::Lsp>(),
    Entry::of::<init::Init>(),
    Entry::of::<explain::Explain>(),
    Entry::of::<help::Help>(),
    Entry::of::<completions::Completions>(),
    Entry::of::<man::Man>(),
];

/// First words that are no verb by themselves.
pub(super) const GROUPS: &[(&str, &str)] = &[
    ("model", "Read, explain or change one value of a document: get, why, set"),
    ("tools", "Turn a registry into a model's tool list, or a tool list into a registry: export, import"),
];
