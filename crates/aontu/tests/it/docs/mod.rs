//! The manual's examples, commands, links and tables are true.
//!
//! | A fence marked | Is |
//! |---|---|
//! | `console` | run, and its output compared (`transcripts`) |
//! | `LANGUAGE file=NAME` | saved under that name for the commands after it |
//! | `json mcp-client` | an MCP client's settings. Its servers are started, and must list their tools |
//! | `aon` | evaluated (`language`) |
//! | `usage` | a synopsis, which is compared with `--help` (`coverage`) |
//! | `text` | neither a program nor a command |
//!
//! `coverage` fails on any other fence or command, unless one of its two lists accounts for it.

mod coverage;
mod generated;
mod language;
mod links;
#[cfg(all(unix, feature = "mcp", feature = "serve"))]
mod shell;
#[cfg(all(unix, feature = "mcp", feature = "serve"))]
mod transcripts;

use std::fs;
use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

struct Page {
    /// Its path from the repository's root.
    name: String,
    text: String,
}

impl Page {
    fn read(name: &str) -> Page {
        Page { name: name.to_owned(), text: fs::read_to_string(repository().join(name)).unwrap() }
    }

    /// Each fence's first line and its contents.
    fn fences(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("\n```").skip(1).step_by(2).map(|fence| fence.split_once('\n').unwrap_or((fence, "")))
    }

    /// What stands before, between and after the fences.
    fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("\n```").step_by(2)
    }
}

fn pages() -> Vec<Page> {
    let files = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let docs = files.map(|name| format!("docs/{}", name.display())).filter(|name| name.ends_with(".md"));
    docs.chain(["README.md", "CHANGELOG.md"].map(String::from)).map(|name| Page::read(&name)).collect()
}

/// The commands of a `console` fence, each with the output that is shown for it. A command follows `$ `, and goes
/// on over lines that end in a backslash.
fn steps(transcript: &str) -> Vec<(String, Vec<&str>)> {
    let mut steps: Vec<(String, Vec<&str>)> = Vec::new();
    for line in transcript.lines() {
        if let Some(command) = line.strip_prefix("$ ") {
            steps.push((command.to_owned(), Vec::new()));
            continue;
        }
        match steps.last_mut().unwrap() {
            (command, _) if command.ends_with('\\') => *command += &format!("\n{line}"),
            (_, shown) => shown.push(line),
        }
    }
    steps
}

#[test]
fn the_readme_installs_and_guards_a_call_on_its_first_screen() {
    let readme = Page::read("README.md");
    let screen: Vec<_> = readme.text.lines().take(40).collect();
    for wanted in ["## Install", r#"{"decision":"allow""#, r#"{"decision":"refuse""#] {
        assert!(screen.iter().any(|line| line.starts_with(wanted)), "no {wanted} in the first 40 lines");
    }
}
