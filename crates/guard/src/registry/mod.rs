//! The tools that may be called, and the policy for each.

mod conditions;
mod dead;
mod fields;
mod loose;
mod memory;
mod names;
mod offers;
mod read;
mod rules;
mod spelling;
mod walk;

use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aontu_eval::{Algorithm, Error, Failure, Loader, Model, MustMessage, Source, Text, Value};
pub use loose::brief;
pub use offers::{Offer, Offers};
pub use walk::{Spot, Stance, walk};

use crate::PrincipalFields;
use crate::arguments::Checkers;
use crate::memory::Declared;
use crate::rules::Rules;

/// A policy that has no fault, and so may be enforced.
#[derive(Debug)]
pub struct Registry {
    model: Arc<Model>,
    policy: Policy,
    namespace: String,
    key: OnceLock<u128>,
    reads_results: bool,
    digest: OnceLock<Result<String, Error>>,
    must_messages: OnceLock<Vec<MustMessage>>,
}

/// What a registry says, as plain values.
#[derive(Debug)]
pub struct Policy {
    pub database: Option<Text>,
    pub namespace: Option<Text>,
    pub principal: PrincipalFields,
    /// In code-point order of their names.
    pub memories: Vec<Declared>,
    /// In code-point order of their names.
    pub tools: Vec<Tool>,
    pub offers: Offers,
    positions: foldhash::HashMap<Text, usize>,
}

/// A model, read as a registry. Where there is a fault, the policy is only as much as could be made out.
#[derive(Debug)]
pub struct Reading {
    pub policy: Option<Policy>,
    /// Each one stops every door.
    pub faults: Vec<Error>,
    pub warnings: Vec<Error>,
}

#[derive(Debug)]
pub struct Tool {
    pub name: Text,
    pub description: Option<Text>,
    pub side_effect: Option<SideEffect>,
    /// `None` admits anyone, and an empty list nobody.
    pub allowed_roles: Option<Vec<Text>>,
    pub requires_approval: bool,
    pub rate_limit: Option<RateLimit>,
    pub rules: Rules,
    pub timeout: Option<Duration>,
    pub from_identity: Vec<IdentityArgument>,
    /// The statements that `aontu serve` runs. Empty when the tool has none.
    pub sql: Vec<Text>,
    pub min_changes: Option<u64>,
    /// The value at `argschemas.<name>`.
    pub arguments: Arc<Value>,
    /// Where `argschemas` names the tool. Sorting by this gives the author's order.
    pub site: aontu_eval::Site,
    /// `guard.<name>` exists.
    pub is_guarded: bool,
    /// It has `mcp_headers`.
    pub has_headers: bool,
    pub(crate) checkers: OnceLock<Option<Box<Checkers>>>,
    pub(crate) offered: OnceLock<Result<Arc<Value>, String>>,
    pub(crate) listed: OnceLock<Result<String, String>>,
    pub(crate) bucket_key: OnceLock<u128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideEffect {
    Readonly,
    Write,
    Destructive,
}

/// A token bucket for each principal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimit {
    /// Above zero.
    pub per_minute: f64,
    pub burst: NonZeroU32,
}

/// An argument that the session supplies, and the caller may not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdentityArgument {
    pub argument: Text,
    pub session_field: Text,
}

impl Registry {
    /// Evaluates a registry and checks its policy. Whatever could be misread as "no policy" is an error.
    pub fn load(entry: Source, loader: &mut dyn Loader) -> Result<Registry, Failure> {
        Registry::new(Arc::new(Model::load_schema(entry, loader)?))
    }

    /// `load`, for a model from [`Model::load_schema`].
    pub fn new(model: Arc<Model>) -> Result<Registry, Failure> {
        let policy = match Reading::of(&model) {
            Reading { policy: Some(policy), faults, .. } if faults.is_empty() => policy,
            Reading { faults, .. } => {
                return Err(Failure { errors: faults, sources: model.sources().clone() });
            }
        };
        let namespace = policy.namespace.as_deref().map_or_else(|| path_as_given(&model), String::from);
        let reads_results = policy.tools.iter().any(|tool| tool.rules.reads_results());
        let (key, digest, must_messages) = Default::default();
        Ok(Registry { model, policy, namespace, key, reads_results, digest, must_messages })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// What keeps this registry's state from another's.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Of the namespace.
    pub(crate) fn key(&self) -> u128 {
        *self.key.get_or_init(|| crate::fingerprint("namespace", &[&self.namespace]))
    }

    pub fn memories(&self) -> &[Declared] {
        &self.policy.memories
    }

    /// Whether any tool has `returns` or `on_result`.
    pub fn reads_results(&self) -> bool {
        self.reads_results
    }

    /// Whether it has `said()`. What the user says is kept only then.
    pub fn hears_user(&self) -> bool {
        self.tools().iter().any(|tool| tool.rules.hears_user())
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn database(&self) -> Option<&str> {
        self.policy.database.as_deref()
    }

    /// In code-point order of their names.
    pub fn tools(&self) -> &[Tool] {
        &self.policy.tools
    }

    /// The tool with exactly this name.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.policy.tool(name)
    }

    /// What `aontu hash` prints for the registry. It is computed when first asked for.
    pub fn digest(&self) -> Result<&str, &Error> {
        self.digest.get_or_init(|| self.model.pin(Algorithm::default())).as_deref()
    }

    /// Whether a pin of either algorithm is this registry's.
    pub fn has_digest(&self, pin: &str) -> bool {
        match Algorithm::of_pin(pin) {
            Some(algorithm) if algorithm == Algorithm::default() => self.digest().is_ok_and(|own| own == pin),
            Some(algorithm) => self.model.pin(algorithm).is_ok_and(|own| own == pin),
            None => false,
        }
    }

    pub(crate) fn must_messages(&self) -> &[MustMessage] {
        self.must_messages.get_or_init(|| self.model.must_messages())
    }
}

/// Links are left alone, so that a deployment that swaps one keeps its state.
fn path_as_given(model: &Model) -> String {
    let name = model.sources().files().next().map_or("", |file| &file.name);
    std::path::absolute(name).map_or_else(|_| name.into(), |path| path.to_string_lossy().into())
}

impl Policy {
    /// The tool with exactly this name.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(*self.positions.get(name)?)
    }
}

impl Tool {
    pub fn admits_role(&self, role: Option<&str>) -> bool {
        self.allowed_roles
            .as_ref()
            .is_none_or(|roles| roles.iter().any(|listed| Some(listed.as_str()) == role))
    }

    /// No session may call it.
    pub fn is_withdrawn(&self) -> bool {
        self.allowed_roles.as_ref().is_some_and(Vec::is_empty)
    }

    /// Whether the session supplies this argument.
    pub fn fills_from_identity(&self, argument: &str) -> bool {
        self.from_identity.iter().any(|filled| filled.argument == argument)
    }
}
