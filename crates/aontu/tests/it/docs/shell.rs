//! A reader's terminal: one shell that stays open, in a copy of the use cases and with a home of its own.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::repository;

/// Only a failure waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Shell {
    home: TempDir,
    process: Child,
    commands: usize,
    status: i32,
}

impl Shell {
    pub fn open(variables: &[(&str, String)]) -> Shell {
        let home = tempfile::tempdir().unwrap();
        let checkout = home.path().join("checkout");
        fs::create_dir(&checkout).unwrap();
        let copied = Command::new("cp").arg("-R").arg(repository().join("use-cases")).arg(&checkout).status();
        assert!(copied.unwrap().success());

        let built = Path::new(env!("CARGO_BIN_EXE_aontu")).parent().unwrap();
        let mut shell = Command::new("sh");
        // None of the developer's settings for Git, curl or PostgreSQL may reach an example.
        let theirs = |name: &str| ["GIT_", "PG", "XDG_"].iter().any(|start| name.starts_with(start));
        for (name, _) in std::env::vars_os().filter(|(name, _)| theirs(&name.to_string_lossy())) {
            shell.env_remove(name);
        }
        shell.env("HOME", home.path()).env("no_proxy", "*").envs(variables.iter().cloned());
        shell.env("PATH", format!("{}:{}", built.display(), std::env::var("PATH").unwrap()));
        let process = shell.current_dir(checkout).stdin(Stdio::piped()).process_group(0).spawn().unwrap();
        let mut shell = Shell { home, process, commands: 0, status: 0 };
        // Its input ends even if the tests are killed, and it then stops what it has started.
        shell.send("trap 'kill 0' EXIT");
        shell
    }

    fn send(&mut self, line: &str) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    fn file(&self, kind: &str) -> PathBuf {
        self.home.path().join(format!("{}.{kind}", self.commands))
    }

    /// Gives the exit status, or nothing if the command does not end. `$?` is that of the command before.
    pub fn run(&mut self, command: &str) -> Option<i32> {
        self.commands += 1;
        fs::write(self.file("sh"), format!("(exit {})\n{command}\n", self.status)).unwrap();
        let number = self.commands;
        self.send(&format!(". ~/{number}.sh </dev/null >~/{number}.out 2>&1; echo $? >~/{number}.status"));
        self.status =
            patiently(|| fs::read_to_string(self.file("status")).ok()?.strip_suffix('\n')?.parse().ok())?;
        Some(self.status)
    }

    /// What the last command has printed so far, on both streams.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.file("out")).unwrap()).into_owned()
    }

    pub fn folder(&mut self) -> PathBuf {
        assert_eq!(self.run("pwd"), Some(0));
        self.output().trim_end().into()
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        let _ = Command::new("sh").args(["-c", &format!("kill -TERM -{}", self.process.id())]).output();
        let _ = self.process.wait();
    }
}

pub fn patiently<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(5)),
            outcome => return outcome,
        }
    }
}
