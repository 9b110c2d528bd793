//! The tools that may be called, and the policy for each.

mod fields;
mod read;
mod spelling;

use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aontu_eval::{Algorithm, Error, Failure, Loader, Model, Source, Text, Value};

use crate::Session;
use crate::arguments::Checkers;

#[derive(Debug)]
pub struct Registry {
    model: Arc<Model>,
    database: Option<Text>,
    /// In code-point order of their names.
    tools: Vec<Tool>,
    digest: OnceLock<Result<String, Error>>,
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
    pub(crate) is_guarded: bool,
    pub(crate) checkers: OnceLock<Option<Box<Checkers>>>,
    bucket_key: OnceLock<u128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SideEffect {
    Readonly,
    Write,
    Destructive,
}

/// A token bucket for each session.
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
        match read::registry(&model) {
            Ok((database, tools)) => Ok(Registry { model, database, tools, digest: OnceLock::new() }),
            Err(errors) => Err(Failure { errors, sources: model.sources().clone() }),
        }
    }

    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    pub fn database(&self) -> Option<&str> {
        self.database.as_deref()
    }

    /// In code-point order of their names.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The tool with exactly this name.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.get(self.tools.binary_search_by(|tool| tool.name.as_str().cmp(name)).ok()?)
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

    /// The same for every load of one file, so that buckets survive a reload.
    pub(crate) fn bucket_key(&self, tool: &Tool, session: &Session) -> u128 {
        let file = || self.model.sources().files().next().map_or("", |file| &file.identity);
        tool.bucket_key.get_or_init(|| crate::fingerprint("tool", &[file(), &tool.name]))
            ^ session.bucket_key()
    }
}

impl Tool {
    pub fn admits_role(&self, role: Option<&str>) -> bool {
        self.allowed_roles
            .as_ref()
            .is_none_or(|roles| roles.iter().any(|listed| Some(listed.as_str()) == role))
    }

    /// Whether the session supplies this argument.
    pub fn fills_from_identity(&self, argument: &str) -> bool {
        self.from_identity.iter().any(|filled| filled.argument == argument)
    }
}
