//! The usual `{"mcpServers": {...}}` file.

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::Command;
use std::sync::{Arc, Mutex};

use aontu_data::{Format, Item, Kind, Tape, position};
use aontu_net::hyper::HeaderMap;
use aontu_net::hyper::header::{HeaderName, HeaderValue};
use aontu_syntax::quote;

use super::Remote;
use crate::wire::headers::Mark;

const SEPARATOR: &str = "__";
/// A server gets these although another's entry reads them.
const NO_SECRETS: [&str; 9] = ["HOME", "LANG", "LOGNAME", "PATH", "PWD", "SHELL", "TERM", "TMPDIR", "USER"];
/// What other clients keep in an entry.
const IGNORED: [&str; 7] =
    ["alwaysAllow", "autoApprove", "description", "name", "timeout", "transport", "trust"];

pub struct Servers(Vec<Arc<Server>>);

pub struct Server {
    /// As messages name it: `the server "files"`.
    pub title: String,
    /// What the names of its tools and prompts start with, for a client.
    pub prefix: String,
    /// One process, or one session, serves every principal.
    pub is_shared: bool,
    pub transport: Transport,
    /// For each tool, the arguments that the server wants in headers too. `None` until it has been asked.
    pub marks: Mutex<Option<HashMap<String, Vec<Mark>>>>,
}

pub enum Transport {
    Stdio(Launch),
    Http(Remote),
}

#[derive(Default)]
pub struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    /// Absolute.
    pub folder: Option<String>,
    variables: Vec<(String, String)>,
    /// Variables of our own environment that hold the secrets of other servers.
    withheld: Vec<String>,
}

impl Server {
    pub fn is_stdio(&self) -> bool {
        matches!(self.transport, Transport::Stdio(_))
    }
}

impl Launch {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        self.withheld.iter().for_each(|name| _ = command.env_remove(name));
        self.folder.iter().for_each(|folder| _ = command.current_dir(folder));
        command.args(&self.arguments).envs(self.variables.iter().cloned());
        command
    }

    pub fn program(&self) -> impl std::fmt::Display {
        self.program.display()
    }
}

impl Servers {
    /// One stdio server.
    pub fn of_command(program: &OsString, arguments: &[OsString]) -> Servers {
        let launch = Launch { program: program.clone(), arguments: arguments.into(), ..Launch::default() };
        Servers(vec![Arc::new(Server {
            title: "the server".into(),
            prefix: String::new(),
            is_shared: true,
            transport: Transport::Stdio(launch),
            marks: Mutex::default(),
        })])
    }

    /// The error is `LINE:COLUMN: a sentence`, which shows no variable's value.
    pub fn parse(file: &[u8]) -> Result<Servers, String> {
        let at = |offset, cause| {
            let (line, column) = position(file, offset);
            format!("{line}:{column}: {cause}")
        };
        let mut tape = Tape::default();
        let root = tape.read(file, Format::Jsonc).map_err(|error| at(error.offset, error.message))?;
        servers(root).map_err(|(place, cause)| at(place.span().start, cause))
    }

    pub(crate) fn all(&self) -> &[Arc<Server>] {
        &self.0
    }

    /// The server of the tool or prompt that a client knows by this name, and the name that the server knows.
    pub(crate) fn owning<'n>(&self, name: &'n str) -> Option<(&Arc<Server>, &'n str)> {
        self.0.iter().find_map(|server| Some((server, name.strip_prefix(&server.prefix)?)))
    }
}

type Read<'f, T> = Result<T, (Item<'f>, String)>;

fn servers(root: Item<'_>) -> Read<'_, Servers> {
    let shape = r#"write {"mcpServers": {NAME: {"command": ...} or {"url": ...}}}"#;
    let entries = root.get("mcpServers").filter(|entries| entries.kind() == Kind::Map);
    let entries = entries.ok_or_else(|| (root, format!("this file lists no servers: {shape}")))?;
    let mut servers = Vec::new();
    for (name, entry) in entries.entries() {
        // One that is switched off still counts, so that the others' tools keep their names.
        let prefix = if entries.len() > 1 { format!("{name}{SEPARATOR}") } else { String::new() };
        if entries.len() > 1 && prefix.find(SEPARATOR) != Some(name.len()) {
            let cause =
                "a server's name can neither hold `__` nor end in `_`, as its tools are named NAME__TOOL";
            return Err((entry.key(), cause.into()));
        }
        if flag(entry, "disabled")? {
            continue;
        }
        let (title, is_shared) = (format!("the server {}", quote(name)), flag(entry, "shared")?);
        let mut secrets = Vec::new();
        let transport =
            transport(entry, &mut secrets).map_err(|(at, cause)| (at, format!("{title}: {cause}")))?;
        servers.push((Server { title, prefix, is_shared, transport, marks: Mutex::default() }, secrets));
    }
    let mut secrets: Vec<_> =
        servers.iter().flat_map(|(_, own)| own.clone()).chain(["PGPASSWORD".into()]).collect();
    secrets.retain(|name| !NO_SECRETS.contains(&name.as_str()));
    for (server, own) in &mut servers {
        if let Transport::Stdio(launch) = &mut server.transport {
            launch.withheld = secrets.iter().filter(|name| !own.contains(name)).cloned().collect();
        }
    }
    if servers.is_empty() {
        return Err((entries, format!("this file lists no servers: {shape}")));
    }
    Ok(Servers(servers.into_iter().map(|(server, _)| Arc::new(server)).collect()))
}

fn folder(written: Item<'_>) -> Read<'_, String> {
    let absolute = std::path::absolute(text(written, &mut Vec::new())?).ok();
    let folder = absolute.and_then(|folder| folder.into_os_string().into_string().ok());
    folder.ok_or((written, "this names no folder".into()))
}

/// It adds the variables that may hold secrets to `secrets`.
fn transport<'f>(entry: Item<'f>, secrets: &mut Vec<String>) -> Read<'f, Transport> {
    let own: &[&str] =
        if entry.get("url").is_some() { &["url", "headers"] } else { &["command", "args", "env", "cwd"] };
    for (key, value) in entry.entries() {
        if !own.contains(&key) && !["disabled", "shared", "type"].contains(&key) && !IGNORED.contains(&key) {
            crate::log(format_args!("warning: nothing reads {} in a server's entry here", quote(key)));
        }
        if matches!(key, "type" | "transport") && value.as_str() == Some("sse") {
            return Err((
                value,
                "the old HTTP+SSE transport is not spoken; give its Streamable HTTP address".into(),
            ));
        }
    }
    match (entry.get("command"), entry.get("url")) {
        (Some(program), None) => {
            let arguments = members(entry, "args", Kind::List)?.into_iter().flat_map(|list| list.items());
            let variables = members(entry, "env", Kind::Map)?.into_iter().flat_map(|map| map.entries());
            Ok(Transport::Stdio(Launch {
                program: text(program, &mut Vec::new())?.into(),
                arguments: arguments.map(|one| Ok(text(one, secrets)?.into())).collect::<Read<_>>()?,
                folder: entry.get("cwd").map(folder).transpose()?,
                variables: variables
                    .map(|(name, one)| Ok((name.into(), text(one, secrets)?)))
                    .collect::<Read<_>>()?,
                withheld: Vec::new(),
            }))
        }
        (None, Some(written)) => {
            let url = text(written, secrets)?;
            let mut headers = HeaderMap::new();
            for (name, written) in members(entry, "headers", Kind::Map)?.iter().flat_map(Item::entries) {
                let header = HeaderName::try_from(name)
                    .ok()
                    .zip(HeaderValue::try_from(text(written, secrets)?.trim()).ok());
                let (name, value) =
                    header.ok_or_else(|| (written, format!("{} is no valid header", quote(name))))?;
                headers.insert(name, value);
            }
            let unsound =
                |_| (written, "`url` must be an http or https address; put a password in `headers`".into());
            Remote::new(&url, headers).map(Transport::Http).map_err(unsound)
        }
        _ => Err((entry, "give it either `command` or `url`".into())),
    }
}

fn flag<'f>(entry: Item<'f>, key: &str) -> Read<'f, bool> {
    let Some(flag) = entry.get(key) else { return Ok(false) };
    flag.as_bool().ok_or_else(|| (flag, format!("`{key}` must be true or false")))
}

fn members<'f>(entry: Item<'f>, key: &str, kind: Kind) -> Read<'f, Option<Item<'f>>> {
    match entry.get(key).filter(|value| value.kind() != Kind::Null) {
        Some(value) if value.kind() != kind => Err((
            value,
            format!("`{key}` must be {}", if kind == Kind::List { "a list" } else { "an object" }),
        )),
        value => Ok(value),
    }
}

/// With each `${NAME}` or `${NAME:-DEFAULT}` replaced, and its name added to `read`.
fn text<'f>(value: Item<'f>, read: &mut Vec<String>) -> Read<'f, String> {
    let mut rest = match value.kind() {
        Kind::Text | Kind::Number | Kind::Bool => value.as_str().unwrap_or(value.raw()),
        Kind::Null | Kind::List | Kind::Map => return Err((value, "this must be a string".into())),
    };
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        let (variable, after) =
            after.split_once('}').ok_or_else(|| (value, "a `${` is never closed".into()))?;
        let (name, default) =
            variable.split_once(":-").map_or((variable, None), |(name, it)| (name, Some(it)));
        let found = std::env::var(name).ok().filter(|found| !found.is_empty() || default.is_none());
        let found = found.as_deref().or(default);
        text.extend([
            before,
            found.ok_or_else(|| (value, format!("the variable {} is not set", quote(name))))?,
        ]);
        read.push(name.into());
        rest = after;
    }
    Ok(text + rest)
}
