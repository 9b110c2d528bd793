//! The owned guard that stands behind every door and binding.

mod conversation;
mod current;
mod notes;
mod offers;
mod overlay;
mod result;
mod ruling;
mod usual;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use aontu_data::Format;
use aontu_eval::{Code, Error, NoIncludes, Source};
use aontu_files::{FileError, Includes};
use aontu_jsonschema::{Json, Target};
use aontu_vet::{Checker, Finding, Options, Origin, Report};
pub use conversation::Conversation;
pub use overlay::Overlay;
pub use result::ToolResult;
pub use ruling::{Answer, Ruling};

use self::current::Current;
use crate::store::Store;
use crate::trace::Recorder;
use crate::watched::Watched;
use crate::{Audit, AuditKey, Buckets, Gate, Memory, Refusal, RefusalCode, Registry, Session, Unusable};

/// A registry and its state. A clone is the same guard, and any number of threads may use it.
#[derive(Clone, Debug)]
pub struct Guard(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    registry: Current,
    /// `None` if the registry takes up no edit.
    files: Option<Mutex<Watched>>,
    gate: Gate,
    /// `None` if notes are kept with the memory.
    own_notes: Option<Memory>,
    recorder: Option<Recorder>,
    stay: Stay,
    is_shadow: bool,
    is_remote: bool,
    has_state_folder: bool,
    has_remote_state: bool,
}

#[derive(Debug, Default)]
pub struct Settings {
    pub includes: Includes,
    /// The folder for memory and rate buckets, which other processes may share. With none they last as long as
    /// the guard does.
    pub state: Option<PathBuf>,
    /// A store that replicas share. It takes the place of the folder, and under `shadow` must be one of its own.
    pub store: Option<Box<dyn Store>>,
    /// Keep rate buckets and notes out of the state folder.
    pub own_buckets: bool,
    pub stay: Stay,
    pub audit: Option<Audit>,
    /// Refuse to open unless the registry has this digest, and take up no edit.
    pub expect_digest: Option<String>,
    /// Append a trace to this file.
    pub record: Option<PathBuf>,
    /// Decide and record, but let through what only a schema, rule, role or limit would stop.
    pub shadow: bool,
    /// The tools do not share this file system, so no symbolic link is followed for them.
    pub remote: bool,
}

/// How long a door is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stay {
    #[default]
    Open,
    /// It starts for each call, so whatever needs state needs a folder. `observe_call` finds its decisions there.
    OneCall,
}

/// `Display` shows a broken registry's source frames.
#[derive(Debug)]
#[non_exhaustive]
pub enum OpenError {
    Registry(Unusable),
    /// The registry has no digest, or not the one that was expected.
    Digest(String),
    Record(FileError),
    /// A tool list cannot be imported.
    Tools(String),
}

thread_local! {
    static IS_SHIELDED: Cell<bool> = const { Cell::new(false) };
}

impl Settings {
    /// With an audit log at this path, whose key is kept in the state folder if there is one.
    pub fn with_audit(self, path: Option<&Path>) -> io::Result<Settings> {
        let Some(path) = path else { return Ok(self) };
        let audit = match &self.state {
            Some(folder) => Audit::open(path)?.with_key(AuditKey::in_folder(folder)?),
            None => Audit::open(path)?,
        };
        Ok(Settings { audit: Some(audit), ..self })
    }
}

impl Guard {
    pub fn open(registry: impl AsRef<Path>, settings: Settings) -> Result<Guard, OpenError> {
        let (files, registry) = Watched::open(settings.includes.clone(), registry.as_ref())?;
        Guard::assemble(registry, settings.expect_digest.is_none().then_some(files), settings)
    }

    /// The text may include nothing. Give it a `namespace` if it shares a state folder with another such.
    pub fn from_text(text: &str, settings: Settings) -> Result<Guard, OpenError> {
        let registry =
            Registry::load(Source::new("/registry", text), &mut NoIncludes).map_err(Unusable::Broken)?;
        Guard::assemble(registry, None, settings)
    }

    fn assemble(registry: Registry, files: Option<Watched>, settings: Settings) -> Result<Guard, OpenError> {
        if let Some(expected) = settings.expect_digest.as_deref().map(str::trim)
            && !registry.has_digest(expected)
        {
            let actual = registry.digest().map_err(|error| OpenError::Digest(error.to_string()))?;
            let message = format!("REGISTRY_MISMATCH: the registry's digest is {actual}, not {expected}");
            return Err(OpenError::Digest(message));
        }
        let mut gate = Gate { audit: settings.audit, ..Gate::default() };
        let has_state_folder = settings.state.is_some() || settings.stay == Stay::OneCall;
        let has_remote_state = settings.store.is_some();
        if let Some(store) = settings.store {
            (gate.buckets, gate.memory) = (Buckets::with_memory(), Memory::on(store));
        } else if has_state_folder {
            let folder =
                settings.state.map(|state| if settings.shadow { state.join("shadow") } else { state });
            if !settings.own_buckets {
                gate.buckets = Buckets::in_folder(folder.clone());
            }
            gate.memory = Memory::in_folder(folder);
        }
        let record = |path: PathBuf| Recorder::open(&path).map_err(|error| FileError::Write(path, error));
        Ok(Guard(Arc::new(Shared {
            registry: Current::new(Arc::new(registry)),
            files: files.map(Mutex::new),
            gate,
            own_notes: (settings.own_buckets && !has_remote_state).then(Memory::default),
            recorder: settings.record.map(record).transpose().map_err(OpenError::Record)?,
            stay: settings.stay,
            is_shadow: settings.shadow,
            is_remote: settings.remote,
            has_state_folder,
            has_remote_state,
        })))
    }

    /// A guard with state of its own, that follows no link and writes no file.
    pub(crate) fn for_replay(registry: Arc<Registry>) -> Guard {
        Guard(Arc::new(Shared {
            registry: Current::new(registry),
            files: None,
            gate: Gate { memory: Memory::dropping_nothing(), ..Gate::default() },
            own_notes: None,
            recorder: None,
            stay: Stay::Open,
            is_shadow: false,
            is_remote: true,
            has_state_folder: false,
            has_remote_state: false,
        }))
    }

    /// A new conversation, with an id that nobody can guess.
    pub fn conversation(&self, session: impl Into<Arc<Session>>) -> Conversation {
        // Each `RandomState` is keyed from the operating system's randomness.
        let [high, low] =
            [0, 1].map(|half| std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), half));
        self.resume(session, Some(&format!("{high:016x}{low:016x}")))
    }

    /// The principal's conversation of this id, new or not. With none, or an empty one, it is the one conversation
    /// that a principal has where none is named. The id must come from the host, and never from the model.
    pub fn resume(&self, session: impl Into<Arc<Session>>, id: Option<&str>) -> Conversation {
        Conversation::new(self.clone(), session.into(), id)
    }

    /// The registry that is now in force.
    #[inline]
    pub fn registry(&self) -> Arc<Registry> {
        self.0.registry.get()
    }

    /// Takes up an edit of the registry's files, and says whether there was one. A broken edit is told once, and
    /// changes nothing. Calls that are decided meanwhile do not wait.
    pub fn refresh(&self) -> Result<bool, Unusable> {
        let Some(files) = &self.0.files else { return Ok(false) };
        let mut files = files.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(edited) = files.refresh()? else { return Ok(false) };
        self.0.registry.set(Arc::new(edited));
        Ok(true)
    }

    pub fn is_pinned(&self) -> bool {
        self.0.files.is_none()
    }

    /// Whether a decision may have to wait for a file or the network.
    #[inline]
    pub fn may_wait(&self) -> bool {
        self.0.has_state_folder || self.0.has_remote_state || self.writes_a_log()
    }

    /// Whether using memory, rate limits or notes means waiting for the network.
    #[inline]
    pub fn has_remote_state(&self) -> bool {
        self.0.has_remote_state
    }

    /// Whether deciding, observing or undoing a call of this tool may mean waiting for the network.
    #[inline]
    pub fn may_wait_for(&self, tool: &str) -> bool {
        self.0.has_remote_state && self.registry().tool(tool).is_some_and(crate::scope::needs_state)
    }

    #[inline]
    fn writes_a_log(&self) -> bool {
        self.0.gate.audit.is_some() || self.0.recorder.is_some()
    }

    /// One tool as a model is told of it, whatever the session. The error says what the provider would refuse.
    pub fn tool(&self, name: &str, target: Target) -> Option<Result<Json, String>> {
        let registry = self.registry();
        Some(registry.tool_entry(registry.tool(name)?, target).map(|entry| entry.json))
    }

    pub fn is_shadow(&self) -> bool {
        self.0.is_shadow
    }

    /// What `aontu hash` prints for the registry.
    pub fn digest(&self) -> Result<String, Error> {
        self.registry().digest().map(String::from).map_err(Error::clone)
    }

    /// What `aontu vet --at` reports for one JSON document.
    pub fn vet(&self, at: &str, json: &[u8]) -> Report {
        let options = Options::default();
        let mut report = Report::new(options.max_findings);
        let unnamed = |cause| Box::new(Finding { detail: Some(cause), ..Finding::new(Code::NoPath, at) });
        let model = self.registry().model().clone();
        let checker =
            aontu_eval::Path::parse(at).map_err(unnamed).and_then(|at| Checker::new(model, at, options));
        let checker = match checker {
            Ok(checker) => checker,
            Err(cause) => return Report::unusable(*cause),
        };
        let mut scratch = aontu_vet::Scratch::default();
        let outcome = checker.check_document(json, Format::Json, Origin::named("data"), &mut scratch);
        report.add(&outcome);
        report.filled = outcome.filled();
        report
    }

    /// What `aontu model why` reports. The error says why the text is no path.
    pub fn why(&self, path: &str) -> Result<aontu_analysis::Report, String> {
        Ok(crate::rules::why(&Ok(self.registry().model().clone()), &aontu_eval::Path::parse(path)?))
    }

    /// Whether a panic on this thread would now be turned into a refusal. A panic hook must then let it unwind.
    pub fn catches_panic() -> bool {
        IS_SHIELDED.get()
    }
}

/// Runs one step of one call. State changes only by a commit, so a panic leaves nothing half done.
#[inline(always)]
fn shielded<T>(step: impl FnOnce() -> T) -> Result<T, Refusal> {
    let was_shielded = IS_SHIELDED.replace(true);
    let done = catch_unwind(AssertUnwindSafe(step));
    IS_SHIELDED.set(was_shielded);
    done.map_err(|_| Refusal::new(RefusalCode::InternalError, "The guard failed while it judged this."))
}

impl From<Unusable> for OpenError {
    fn from(unusable: Unusable) -> OpenError {
        OpenError::Registry(unusable)
    }
}

impl fmt::Display for OpenError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            OpenError::Registry(Unusable::Broken(failure)) => {
                out.write_str(aontu_analysis::frames::render(failure, false).trim_end())
            }
            OpenError::Registry(Unusable::Unreadable(error)) | OpenError::Record(error) => error.fmt(out),
            OpenError::Digest(message) | OpenError::Tools(message) => out.write_str(message),
        }
    }
}

impl std::error::Error for OpenError {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Scope, Transaction};
    use crate::{Approval, ToolResult};

    #[derive(Debug)]
    struct Panicking;

    impl Store for Panicking {
        fn begin(&self, _: &dyn Fn() -> Scope) -> std::io::Result<Box<dyn Transaction + '_>> {
            panic!("a fault in the store")
        }
    }

    #[test]
    fn a_panic_refuses_that_call_alone() {
        let text = "memory: m: keep: flag, argschemas: { marks: {}, reads: {}, plain: {} }
tools: marks: on_call: m: true
tools: reads: returns: recall(m)";
        let mut guard = Guard::from_text(text, Settings::default()).unwrap();
        Arc::get_mut(&mut guard.0).unwrap().gate.memory = Memory::on(Box::new(Panicking));
        let chat = guard.conversation(Session::default());
        let decide = |tool| chat.decide_json(tool, b"{}", Approval::NotGiven);
        assert_eq!(decide("marks").refusal().unwrap().code, RefusalCode::InternalError);
        let withheld = chat.observe(&decide("reads"), ToolResult::Text("false")).unwrap_err();
        assert_eq!(withheld.code, RefusalCode::ResultWithheld);
        assert!(decide("plain").is_allowed() && !Guard::catches_panic());
    }
}
