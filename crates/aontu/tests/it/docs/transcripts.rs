//! Each page's `console` fences are typed into one shell, in order.
//!
//! - The lines after a command are its output, in which a line `...` stands for any lines. A command that shows
//!   none of its output must exit 0, unless the next one is `echo $?`.
//! - A command that ends in `&` is a server, and has `--listen 127.0.0.1:PORT`. It is given a free port, which
//!   stands for PORT from then on, and the page goes on once it is listening. The page must stop it.
//! - `$DATABASE_URL` is an empty PostgreSQL database.

use std::fs;

use super::shell::{Shell, patiently};
use super::{Page, pages, steps};

const LOOPBACK: &str = "127.0.0.1:";

fn lines_match(shown: &[&str], got: &[&str]) -> bool {
    match shown {
        [] => got.is_empty(),
        ["...", rest @ ..] => (0..=got.len()).any(|skipped| lines_match(rest, &got[skipped..])),
        [first, rest @ ..] => got.first() == Some(first) && lines_match(rest, &got[1..]),
    }
}

/// The first loopback address in the text, with its port.
fn address(text: &str) -> Option<&str> {
    let start = text.find(LOOPBACK)?;
    let digits = text[start + LOOPBACK.len()..].find(|letter: char| !letter.is_ascii_digit())?;
    Some(&text[start..start + LOOPBACK.len() + digits])
}

struct Reader {
    shell: Shell,
    /// The latest server's address as the page shows it, and as it is.
    server: Option<(String, String)>,
}

impl Reader {
    fn with_real_address(&self, text: &str) -> String {
        self.server.as_ref().map_or(text.to_owned(), |(shown, real)| text.replace(shown, real))
    }

    fn run(&mut self, command: &str) -> Result<i32, String> {
        self.shell.run(&self.with_real_address(command)).ok_or_else(|| format!("$ {command}\ndid not end"))
    }

    fn start_server(&mut self, command: &str) -> Result<i32, String> {
        let listens = command.split_once("--listen ").and_then(|(_, rest)| address(rest));
        let shown = listens.ok_or_else(|| format!("$ {command}\nneeds --listen {LOOPBACK}PORT"))?;
        let status = self.run(&command.replace(shown, &format!("{LOOPBACK}0")))?;
        let real = patiently(|| {
            let output = self.shell.output();
            address(&output).filter(|_| output.ends_with('\n')).map(str::to_owned)
        });
        let real = real.ok_or_else(|| format!("$ {command}\ndid not listen\n{}", self.shell.output()))?;
        self.server = Some((shown.to_owned(), real));
        Ok(status)
    }

    fn follow(&mut self, transcript: &str) -> Result<(), String> {
        let steps = steps(transcript);
        for (index, (command, shown)) in steps.iter().enumerate() {
            let status = if command.ends_with('&') { self.start_server(command) } else { self.run(command) }?;
            let mut got = self.shell.output();
            if let Some((shown, real)) = &self.server {
                got = got.replace(real, shown);
            }
            let may_fail = shown.iter().any(|line| *line != "...")
                || steps.get(index + 1).is_some_and(|(next, _)| next == "echo $?");
            if !lines_match(shown, &got.lines().collect::<Vec<_>>()) || (status != 0 && !may_fail) {
                return Err(format!("$ {command}\n{got}(exit {status})"));
            }
        }
        Ok(())
    }

    /// Starts the servers as a client would, and asks for their tools. `/path/to` is the reader's folder.
    fn connect(&mut self, settings: &str) -> Result<(), String> {
        let folder = self.shell.folder();
        fs::write(folder.join("client.json"), settings.replace("/path/to", folder.to_str().unwrap()))
            .unwrap();
        self.follow("$ aontu tools import --servers client.json\n...")
    }
}

fn read(page: &Page) -> Result<(), String> {
    let database = page.text.contains("$DATABASE_URL").then(|| crate::postgres::SHARED.database());
    let variables = Vec::from_iter(database.map(|url| ("DATABASE_URL", url)));
    let mut reader = Reader { shell: Shell::open(&variables), server: None };
    for (kind, contents) in page.fences() {
        if let Some((_, name)) = kind.split_once(" file=") {
            fs::write(reader.shell.folder().join(name), reader.with_real_address(contents) + "\n").unwrap();
        } else if kind == "console" {
            reader.follow(contents)?;
        } else if kind == "json mcp-client" {
            reader.connect(contents)?;
        }
    }
    reader.run("wait").map(drop).map_err(|_| "a server was left running".to_owned())
}

#[test]
fn commands_print_what_the_pages_show() {
    let failure = |page: &Page| read(page).err().map(|why| format!("{}\n{why}", page.name));
    let failures: Vec<_> = pages().iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

#[test]
fn an_untrue_transcript_fails() {
    let outcome = |transcript: &str| {
        read(&Page { name: "page.md".to_owned(), text: format!("# Page\n```console\n{transcript}\n```\n") })
    };
    assert_eq!(
        outcome("$ cd use-cases\n$ ls \\\n  -d agent-tools\nagent-tools\n$ false\n$ echo $?\n1"),
        Ok(())
    );
    for untrue in ["$ echo a", "$ echo a\nb", "$ echo a\n...\nb", "$ false", "$ false\n...", "$ true &"] {
        assert!(outcome(untrue).is_err(), "{untrue}");
    }
}
