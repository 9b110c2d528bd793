//! Appending to a trace, beside other processes.
//!
//! A call's line is written when it is decided, with a `ref`. What became of it is added to that line if it is still
//! the last. Otherwise it gets a line of its own, whose `result_of` is the `ref`, and so a replay sees decisions and
//! results in the order that they had.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use aontu_data::Tape;

use crate::caller::Caller;
use crate::gate::{Seen, call_key};
use crate::{Approval, Call, Refusal, RefusalCode, Ruling, Vetted, fingerprint, json_string};

#[derive(Debug)]
pub struct Recorder(Mutex<Log>);

struct Log {
    file: File,
    /// Where this process's last line ended, and the line that had named its conversation.
    last: Option<(u64, String)>,
}

#[derive(Clone, Copy)]
pub enum Ending<'e> {
    Ran(Seen<'e>),
    Undone,
}

impl Recorder {
    /// The file holds arguments, results and sessions, so only its owner may read it.
    pub fn open(path: &Path) -> io::Result<Recorder> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("a trace must be a regular file"));
        }
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        Ok(Recorder(Mutex::new(Log { file, last: None })))
    }

    pub fn said(&self, caller: Caller<'_>, text: &str) -> Result<(), Refusal> {
        self.write(|log| log.append(caller, &format!(r#""said":{}"#, json_string(text))))
    }

    pub fn call(&self, caller: Caller<'_>, call: Call<'_>, ruling: &Ruling) -> Result<(), Refusal> {
        let arguments = call.arguments.map_or("{}".into(), |sent| sent.to_json());
        let mut line =
            format!(r#""tool":{},"arguments":{arguments},{}"#, json_string(call.tool), time(caller));
        let flags = [
            ("approved", call.approval == Approval::Given),
            (
                "host_asks",
                call.approval == Approval::LeftToHost && ruling.refusal.is_some() && ruling.may_run,
            ),
            ("null_is_absent", call.null_is_absent),
        ];
        line.extend(flags.iter().filter(|(_, is_set)| *is_set).flat_map(|(key, _)| [",\"", key, "\":true"]));
        if let Some(cwd) = caller.inputs.cwd.filter(|cwd| Some(*cwd) != caller.inputs.session.cwd()) {
            let _ = write!(line, r#","cwd":{}"#, json_string(cwd));
        }
        let _ = write!(line, r#","decision":"{}""#, ruling.answer.name());
        if let Some(refusal) = &ruling.refusal {
            let _ = write!(line, r#","code":"{}","rules":{}"#, refusal.code.name(), refusal.rules_json());
        }
        if let Some(vetted) = ruling.vetted(&mut Tape::default()).filter(|_| ruling.may_run) {
            let _ = write!(line, r#","ref":"{}""#, reference(caller, (vetted, call.id)));
        }
        self.write(|log| log.append(caller, &line))
    }

    pub fn end(
        &self,
        caller: Caller<'_>,
        call: (Vetted<'_>, Option<&str>),
        ending: Ending<'_>,
    ) -> Result<(), Refusal> {
        let members = match ending {
            Ending::Ran(Seen::Value(value)) => format!(r#""result":{}"#, value.to_json()),
            Ending::Ran(Seen::Failed) => r#""result":null,"error":true"#.into(),
            Ending::Ran(Seen::Unreadable) => r#""result":null,"unreadable":true"#.into(),
            Ending::Undone => r#""undone":true"#.into(),
        };
        let reference = reference(caller, call);
        self.write(|log| {
            if !log.ends_with(&format!(",\"ref\":\"{reference}\"}}\n"))? {
                return log
                    .append(caller, &format!(r#""result_of":"{reference}",{},{members}"#, time(caller)));
            }
            let end = log.file.seek(SeekFrom::End(-2))? + 2;
            log.file.write_all(format!(",{members}}}\n").as_bytes()).or_else(|error| {
                log.file.set_len(end)?;
                log.file.seek(SeekFrom::End(-2))?;
                log.file.write_all(b"}\n").and(Err(error))
            })?;
            log.last.take_if(|(own_end, _)| *own_end != end);
            log.last.iter_mut().for_each(|(own_end, _)| *own_end += members.len() as u64 + 1);
            Ok(())
        })
    }

    fn write(&self, write: impl FnOnce(&mut Log) -> io::Result<()>) -> Result<(), Refusal> {
        let log = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let written = aontu_files::lock(&log.file).and_then(|()| write(log).and(log.file.unlock()));
        written.map_err(|error| {
            Refusal::new(RefusalCode::InternalError, format!("The trace cannot be written: {error}."))
        })
    }
}

impl Log {
    /// Adds a line, after one that names its conversation unless that is clear already.
    fn append(&mut self, caller: Caller<'_>, members: &str) -> io::Result<()> {
        let (id, session) =
            (json_string(caller.conversation.unwrap_or_default()), caller.inputs.session.to_json());
        let heading = format!("{{\"conversation\":{id},\"session\":{session}}}\n");
        let end = self.file.seek(SeekFrom::End(0))?;
        let is_clear = self.last.take().is_some_and(|last| last.0 == end && last.1 == heading);
        let gap = if is_clear || end == 0 || self.ends_with("\n")? { "" } else { "\n" };
        let text = [gap, if is_clear { "" } else { &heading }, "{", members, "}\n"].concat();
        // Half of a line would spoil the whole trace.
        self.file.write_all(text.as_bytes()).or_else(|error| self.file.set_len(end).and(Err(error)))?;
        self.last = Some((end + text.len() as u64, heading));
        Ok(())
    }

    /// It leaves the file at its end.
    fn ends_with(&mut self, text: &str) -> io::Result<bool> {
        let Some(start) = self.file.seek(SeekFrom::End(0))?.checked_sub(text.len() as u64) else {
            return Ok(false);
        };
        let mut tail = vec![0; text.len()];
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_exact(&mut tail).map(|()| tail == text.as_bytes())
    }
}

/// The same in the process that decides a call and in the one that sees its result.
fn reference(caller: Caller<'_>, (vetted, id): (Vetted<'_>, Option<&str>)) -> String {
    let content = call_key(vetted, None).content.to_string();
    let (conversation, session) = (caller.conversation.unwrap_or_default(), caller.inputs.session.to_json());
    format!("{:016x}", fingerprint("ref", &[conversation, &session, &content, id.unwrap_or_default()]) as u64)
}

fn time(caller: Caller<'_>) -> String {
    // The formatter panics on a time before 1970.
    format!(r#""time":"{}""#, humantime::format_rfc3339_micros(caller.inputs.now.max(SystemTime::UNIX_EPOCH)))
}

/// Without the session of its last line.
impl std::fmt::Debug for Log {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.file.fmt(out)
    }
}
