//! The flags that every door shares, and getting ready to decide under them.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use aontu_data::{DataError, Format, Item, MAX_BYTES, Tape};
use aontu_files::FileError;
use aontu_guard::store::Store;
use aontu_guard::{
    Audit, AuditKey, Guard, OpenError, Refusal, RefusalCode, Session, Settings, Stay, Unusable,
};

use super::documents::IncludeFlags;
use super::reply::{Reply, exit};

const SESSION_LIMIT: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Door {
    /// The registry
    registry: PathBuf,
    #[command(flatten)]
    state: StateFlag,
    /// Append what happens to this trace, for `aontu replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Decide and record, but let through what only a schema, rule, role or limit would stop
    #[arg(long)]
    pub shadow: bool,
    /// Append one JSON line to this file for each decision
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// The secret that the audit log hashes principals with [default: audit-key in the state folder]
    #[arg(long, value_name = "FILE", requires = "audit")]
    audit_key: Option<PathBuf>,
    /// Write the principal's values to the audit log, beside its hash
    #[arg(long, requires = "audit")]
    audit_principal: bool,
    /// Refuse to start unless `aontu hash` of the registry is this, and never reload it
    #[arg(long, value_name = "DIGEST")]
    expect_digest: Option<String>,
    #[command(flatten)]
    includes: IncludeFlags,
}

#[derive(clap::Args)]
pub struct SessionFlag {
    /// A JSON object with the caller's `role` and identity
    #[arg(long, value_name = "FILE")]
    session: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ConversationFlag {
    /// The host's name for the conversation [default: the principal's one conversation]
    #[arg(long, value_name = "ID")]
    pub conversation: Option<String>,
}

#[derive(clap::Args)]
pub struct StateFlag {
    /// The folder that keeps memory and rate buckets, or a postgres:// URL for proxy, gateway or serve [default: the
    /// user's state folder]
    #[arg(long, value_name = "DIR|URL")]
    state: Option<PathBuf>,
}

/// Where the state is kept.
pub enum State {
    Folder(Option<PathBuf>),
    #[cfg(feature = "postgres")]
    Postgres(Box<aontu_postgres::Store>),
}

impl Door {
    pub fn open(&self, stay: Stay) -> Result<Guard, Reply> {
        if stay == Stay::OneCall && self.state.is_url() {
            return Err(Reply::usage("--state must be a folder here: a URL is for proxy, gateway or serve"));
        }
        let state = self.state.open(self.shadow)?;
        let audit = self.audit.as_deref().map(|path| self.audit(path, &state)).transpose()?;
        let (state, store) = state.into_settings();
        let settings = Settings {
            includes: self.includes.includes(),
            state,
            store,
            // A service often has no folder that it may write, and needs none for its rate limits.
            own_buckets: stay == Stay::Open && self.state.state.is_none(),
            stay,
            audit,
            expect_digest: self.expect_digest.clone(),
            record: self.record.clone(),
            shadow: self.shadow,
            remote: false,
        };
        let has_no_folder = settings.state.is_none() && settings.store.is_none();
        let guard = Guard::open(a_file(&self.registry, "registry")?, settings)?;
        if has_no_folder && stay == Stay::Open && !guard.registry().memories().is_empty() {
            return Err(Reply::usage(
                "the registry has memory, and there is no state folder; name one with --state",
            ));
        }
        if guard.has_remote_state() && guard.registry().policy().namespace.is_none() {
            let _ = writeln!(
                std::io::stderr(),
                "aontu: warning: the registry has no `namespace`, so it shares its limits and memory only with \
                 replicas that know it as {}",
                guard.registry().namespace()
            );
        }
        Ok(guard)
    }

    fn audit(&self, path: &Path, state: &State) -> Result<Audit, Reply> {
        let audit = Audit::open(path).map_err(|error| FileError::Write(path.into(), error))?;
        let audit = audit.showing_principal(self.audit_principal);
        if let Some(file) = &self.audit_key {
            let key = File::open(file).and_then(AuditKey::from_secret);
            return Ok(audit.with_key(key.map_err(|error| FileError::Read(file.clone(), error))?));
        }
        let folder = match state {
            State::Folder(folder) => folder.as_deref().ok_or(ErrorKind::NotFound.into()),
            #[cfg(feature = "postgres")]
            State::Postgres(store) => {
                let advice = |error| {
                    Reply::usage(format!("{error}. It keeps the audit key; or name one with --audit-key"))
                };
                return Ok(audit.with_key(store.audit_key().map_err(advice)?));
            }
        };
        // A service often has no folder that it may write. Its log is then no less secret, only less useful.
        Ok(match folder.and_then(AuditKey::in_folder) {
            Ok(key) => audit.with_key(key),
            Err(error) => {
                let _ = writeln!(
                    std::io::stderr(),
                    "aontu: warning: cannot keep audit-key in the state folder ({error}), so a principal's hash \
                     holds for this process alone; name a key with --audit-key"
                );
                audit
            }
        })
    }
}

impl From<OpenError> for Reply {
    fn from(error: OpenError) -> Reply {
        match error {
            OpenError::Registry(Unusable::Broken(failure)) => Reply::failure(exit::ERROR, &failure),
            OpenError::Record(error) => error.into(),
            other => Reply::complain(exit::ERROR, other),
        }
    }
}

impl SessionFlag {
    #[cfg(feature = "mcp")]
    pub fn is_given(&self) -> bool {
        self.session.is_some()
    }

    pub fn read(&self) -> Result<Session, Reply> {
        let Some(path) = &self.session else { return Ok(Session::default()) };
        let json = aontu_files::read(a_file(path, "session")?, SESSION_LIMIT)?;
        Session::from_json(&json).map_err(|error| Reply::usage(format!("{}: {error}", path.display())))
    }
}

impl StateFlag {
    #[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
    pub fn open(&self, is_shadow: bool) -> Result<State, Reply> {
        #[cfg(feature = "postgres")]
        if let Some(state) = &self.state
            && let Some(url) = aontu_postgres::Url::read(state.as_os_str()).map_err(Reply::usage)?
        {
            let store = aontu_postgres::Store::open(url, is_shadow).map_err(Reply::usage)?;
            return Ok(State::Postgres(Box::new(store)));
        }
        if self.is_url() {
            return Err(Reply::usage("--state is neither a folder nor a URL that this build can use"));
        }
        Ok(State::Folder(self.folder()))
    }

    /// It must not become the name of a folder, which would show its password.
    fn is_url(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.to_string_lossy().contains("://"))
    }

    fn folder(&self) -> Option<PathBuf> {
        let setting = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = || Some(std::env::home_dir()?.join(".local/state"));
        let users = || {
            Some(setting("XDG_STATE_HOME").or_else(|| setting("LOCALAPPDATA")).or_else(home)?.join("aontu"))
        };
        self.state.clone().or_else(users)
    }
}

impl State {
    /// `Settings::state` and `Settings::store`.
    pub fn into_settings(self) -> (Option<PathBuf>, Option<Box<dyn Store>>) {
        match self {
            State::Folder(folder) => (folder, None),
            #[cfg(feature = "postgres")]
            State::Postgres(store) => (None, Some(store)),
        }
    }
}

/// The text of one call. Too much of it is the call's fault, and so a refusal.
pub fn read_call(path: &Path) -> Result<Result<Vec<u8>, Refusal>, Reply> {
    match aontu_files::read(path, MAX_BYTES as u64) {
        Err(error @ FileError::TooLarge { .. }) => {
            Ok(Err(Refusal::new(RefusalCode::InvalidJson, format!("Send less: {error}."))))
        }
        text => Ok(Ok(text?)),
    }
}

pub fn parse_call<'c>(text: &'c Result<Vec<u8>, Refusal>, tape: &'c mut Tape) -> Result<Item<'c>, Refusal> {
    let text = text.as_ref().map_err(Refusal::clone)?;
    tape.read(text, Format::Json).map_err(|error: DataError| Refusal::malformed(&error))
}

/// Standard input is the caller's, who must never supply the policy.
pub fn a_file<'p>(path: &'p Path, what: &str) -> Result<&'p Path, Reply> {
    if path == "-" {
        Err(Reply::usage(format!("the {what} must be a file: standard input carries the calls")))
    } else {
        Ok(path)
    }
}
