//! One JSON line for each decision. No line holds an argument or a session's value.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use aontu_data::write_json_string;

use crate::{RefusalCode, Registry};

/// A name that is not a tool's is the caller's own text, of any length.
const LONGEST_NAME: usize = 256;

#[derive(Debug)]
pub struct Audit(File);

impl Audit {
    /// Opens the log for appending, and creates it if need be.
    pub fn open(path: &Path) -> io::Result<Audit> {
        File::options().append(true).create(true).open(path).map(Audit)
    }

    pub(crate) fn record(
        &self,
        registry: &Registry,
        tool: Option<&str>,
        decision: &str,
        code: Option<RefusalCode>,
    ) -> io::Result<()> {
        let digest = registry.digest().map_err(|error| io::Error::other(error.to_string()))?;
        // The formatter panics on a time before 1970.
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(SystemTime::UNIX_EPOCH));
        let mut line = format!(r#"{{"time":"{time}""#);
        let tool = tool.map(|name| &name[..name.floor_char_boundary(LONGEST_NAME)]);
        let code = code.map(RefusalCode::name);
        for (key, text) in
            [("tool", tool), ("decision", Some(decision)), ("code", code), ("digest", Some(digest))]
        {
            line.extend([",\"", key, "\":"]);
            match text {
                Some(text) => write_json_string(&mut line, text),
                None => line.push_str("null"),
            }
        }
        line.push_str("}\n");
        // One append, so that the lines of several threads or processes never mix.
        (&self.0).write_all(line.as_bytes())
    }
}
