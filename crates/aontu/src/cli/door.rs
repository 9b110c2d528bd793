//! The flags that every door shares, and getting ready to decide under them.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use aontu_data::{DataError, Format, Item, MAX_BYTES, Tape};
use aontu_files::FileError;
use aontu_guard::{Audit, AuditKey, Buckets, Gate, Refusal, RefusalCode, Session, Unusable, Watched};

use super::documents::IncludeFlags;
use super::reply::{Reply, exit};

const SESSION_LIMIT: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Door {
    /// The registry
    registry: PathBuf,
    /// Append one JSON line to this file for each decision
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// The secret that the audit log hashes principals with [default: audit-key in the state folder]
    #[arg(long, value_name = "FILE", requires = "audit")]
    audit_key: Option<PathBuf>,
    /// Write the principal's values to the audit log, beside its hash
    #[arg(long, requires = "audit")]
    audit_principal: bool,
    /// Refuse to start unless `aontu hash` of the registry is this, and take up no edit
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
    /// The host's name for the conversation, for the audit log
    #[arg(long, value_name = "ID")]
    pub conversation: Option<String>,
}

#[derive(clap::Args, Default)]
pub struct StateFlag {
    /// The folder that keeps rate buckets between calls [default: the user's state folder]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
}

impl Door {
    /// A door that stays open has no `state`, and keeps its buckets in memory.
    pub fn open(&self, state: Option<&StateFlag>) -> Result<(Watched, Gate), Reply> {
        let opened = Watched::open(self.includes.includes(), a_file(&self.registry, "registry")?);
        let mut watched = opened.map_err(|unusable| match unusable {
            Unusable::Unreadable(error) => Reply::complain(exit::ERROR, error),
            Unusable::Broken(failure) => Reply::failure(exit::ERROR, &failure),
        })?;
        if let Some(expected) = self.expect_digest.as_deref().map(str::trim) {
            let registry = watched.registry();
            if !registry.has_digest(expected) {
                let actual = registry.digest().map_err(|error| Reply::complain(exit::ERROR, error))?;
                let message = format!("REGISTRY_MISMATCH: the registry's digest is {actual}, not {expected}");
                return Err(Reply::complain(exit::ERROR, message));
            }
            watched.pin();
        }
        let buckets = state.map_or_else(Buckets::default, |state| Buckets::in_folder(state.folder()));
        let audit = self.audit.as_ref().map(|path| self.audit(path, state.unwrap_or(&StateFlag::default())));
        Ok((watched, Gate { buckets, audit: audit.transpose()? }))
    }

    fn audit(&self, path: &Path, state: &StateFlag) -> Result<Audit, FileError> {
        let audit = Audit::open(path).map_err(|error| FileError::Write(path.into(), error))?;
        let audit = audit.showing_principal(self.audit_principal);
        if let Some(file) = &self.audit_key {
            let key = File::open(file).and_then(AuditKey::from_secret);
            return Ok(audit.with_key(key.map_err(|error| FileError::Read(file.clone(), error))?));
        }
        let folder = state.folder().ok_or(ErrorKind::NotFound.into());
        // A service often has no folder that it may write. Its log is then no less secret, only less useful.
        Ok(match folder.and_then(|folder| AuditKey::in_folder(&folder)) {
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

impl SessionFlag {
    pub fn read(&self) -> Result<Session, Reply> {
        let Some(path) = &self.session else { return Ok(Session::default()) };
        let json = aontu_files::read(a_file(path, "session")?, SESSION_LIMIT)?;
        Session::from_json(&json).map_err(|error| Reply::usage(format!("{}: {error}", path.display())))
    }
}

impl StateFlag {
    fn folder(&self) -> Option<PathBuf> {
        let setting = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = || Some(std::env::home_dir()?.join(".local/state"));
        let users = || {
            Some(setting("XDG_STATE_HOME").or_else(|| setting("LOCALAPPDATA")).or_else(home)?.join("aontu"))
        };
        self.state.clone().or_else(users)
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
fn a_file<'p>(path: &'p Path, what: &str) -> Result<&'p Path, Reply> {
    if path == "-" {
        Err(Reply::usage(format!("the {what} must be a file: standard input carries the calls")))
    } else {
        Ok(path)
    }
}
