//! Which MCP servers a verb is to reach.

use std::ffi::OsString;
use std::path::Path;

use aontu_mcp::Servers;

use super::door::a_file;
use super::reply::Reply;

const FILE_LIMIT: u64 = 1 << 20;

pub fn of_file(path: &Path) -> Result<Servers, Reply> {
    let file = aontu_files::read(a_file(path, "list of servers")?, FILE_LIMIT)?;
    Servers::parse(&file).map_err(|fault| Reply::usage(format!("{}:{fault}", path.display())))
}

pub fn of_command(command: &[OsString]) -> Option<Servers> {
    command.split_first().map(|(program, arguments)| Servers::of_command(program, arguments))
}
