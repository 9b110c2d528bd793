//! No page has a command or a program that nothing runs.

use std::fs;
use std::process::Command;

use super::{Page, pages, repository, steps};

/// What another check runs: how it starts in the manual, the file that runs it, and the words there that do.
const RUN_ELSEWHERE: &[(&str, &str, &str)] = &[
    (
        "cargo install --locked --git URL aontu",
        ".ci/install.sh",
        "--git \"file://$scratch/repository\" aontu",
    ),
    ("cargo install --locked --path crates/aontu --no-default", ".ci/install.sh", "--features cli,mimalloc"),
    ("cargo install --locked --path crates/aontu", ".ci/install.sh", "--path aontu"),
    ("pip install crates/python", ".ci/packages/run.sh", "for crate in python aontu"),
    ("pip install crates/aontu", ".ci/packages/run.sh", "for crate in python aontu"),
    ("npm install && npm run build && npm pack", ".ci/packages/run.sh", "npm pack"),
    ("from aontu_guard import Guard", "crates/python/tests/test_guard.py", "def test_the_readme"),
    ("import { Guard } from \"aontu-guard\"", ".ci/packages/run.sh", "node readme.mjs"),
    ("cargo run --release -- vet", ".ci/run", "step readme_command 'cargo run --release -- vet'"),
    ("cargo test --workspace", ".ci/run", "step cargo test --workspace"),
    ("cargo doc --open -p aontu", ".ci/run", "step cargo doc --locked --no-deps -p aontu"),
    ("./check.sh", ".ci/run", "step ./check.sh"),
];

/// What no test can run: how it starts in the manual, or its page, and why.
const NOT_RUN: &[(&str, &str)] = &[
    ("pip install \"git+URL", "it installs from this repository's public URL"),
    ("docs/performance.md", "the benchmark needs its peers and a quiet machine"),
    ("cargo run --profile quick -p aontu-postgres --example cost", "it is a benchmark too"),
    ("cargo +nightly fuzz", "fuzzing needs a nightly compiler, and has no end"),
    ("AONTU_ROUNDS=64000 cargo test", "it is a test that runs anyway, with far more rounds"),
    ("AONTU_BLESS=1 cargo test", "it rewrites the pages that these tests check"),
    ("vim.filetype.add", "it is configuration for Neovim"),
    ("[language-server.aontu]", "it is configuration for Helix"),
    ("repos:", "pre-commit fetches it from this repository's public URL"),
];

/// Code in a sentence is taken for a command if it starts with one of these and has arguments, or with `./`.
const PROGRAMS: &[&str] = &[
    "aontu", "apt-get", "brew", "cargo", "curl", "docker", "jq", "node", "npm", "npx", "openssl", "pip",
    "pipx", "psql", "python", "python3", "sqlite3", "uv", "uvx",
];

fn is_command(code: &str) -> bool {
    let mut words = code.split_whitespace().skip_while(|word| word.contains('=') || *word == "$");
    words
        .next()
        .is_some_and(|first| first.starts_with("./") || (PROGRAMS.contains(&first) && words.next().is_some()))
}

fn is_placeholder(word: &str) -> bool {
    word.split(|letter: char| !letter.is_alphabetic())
        .any(|part| part.len() > 1 && part == part.to_uppercase())
}

/// Whether `--help` knows the verb and all the flags of `aontu VERB ...`.
fn agrees_with_help(synopsis: &str) -> bool {
    let words = || synopsis.split_whitespace().skip(1);
    let verb: Vec<_> =
        words().take_while(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())).collect();
    let help = Command::new(env!("CARGO_BIN_EXE_aontu")).args(&verb).arg("--help").output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    let flags = |text: &str| -> Vec<String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
        words.filter(|word| word.starts_with("--") && *word != "--").map(str::to_owned).collect()
    };
    let known = flags(&help);
    help.contains(&format!("Usage: aontu {}", verb.join(" ")))
        && flags(synopsis).iter().all(|flag| known.contains(flag))
}

/// Whether a command in a sentence is part of one that is run, or only names a verb, flags and placeholders.
fn is_covered(code: &str, run: &[String]) -> bool {
    let operands =
        code.split_whitespace().skip_while(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let is_synopsis =
        operands.clone().any(is_placeholder) || operands.clone().all(|word| word.starts_with("--"));
    run.iter().any(|command| command.contains(code))
        || (code.starts_with("aontu ") && is_synopsis && agrees_with_help(code))
}

/// The page's commands and programs that these tests do not run.
fn unrun(page: &Page, run: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    let mut mentioned = Vec::new();
    for prose in page.prose() {
        // An indented block has no mark that says what it is.
        let is_block = |line: &&str| {
            ["    ", "\t", "```", "~~~"]
                .iter()
                .any(|start| line.starts_with(start) || line.trim_start().starts_with(start))
        };
        found.extend(prose.lines().filter(is_block).map(|line| line.trim().to_owned()));
        let code = prose.split('`').skip(1).step_by(2);
        mentioned.extend(code.map(|code| code.split_whitespace().collect::<Vec<_>>().join(" ")));
    }
    for (kind, contents) in page.fences() {
        match kind {
            "console" | "json mcp-client" => {}
            "aon" if contents.lines().last().is_some_and(|line| line.starts_with("# => ")) => {}
            "text" => mentioned.extend(contents.lines().map(str::to_owned)),
            "usage" => {
                let synopses = contents.replace("\n ", " ");
                found.extend(synopses.lines().filter(|line| !agrees_with_help(line)).map(str::to_owned));
            }
            "sh" => found.extend(contents.lines().map(str::to_owned)),
            _ if kind.split_once(" file=").is_some_and(|(_, name)| is_used(page, name)) => {}
            _ => found.push(contents.to_owned()),
        }
    }
    found.extend(mentioned.into_iter().filter(|code| is_command(code) && !is_covered(code, run)));
    found
}

fn is_used(page: &Page, file: &str) -> bool {
    page.fences()
        .any(|(kind, contents)| (kind == "console" || kind.contains(" file=")) && contents.contains(file))
}

fn commands(page: &Page) -> impl Iterator<Item = String> {
    let transcripts = page.fences().filter(|(kind, _)| *kind == "console");
    transcripts.flat_map(|(_, transcript)| steps(transcript)).map(|(command, _)| command)
}

// Features add verbs, and the manual has them all.
#[cfg(all(feature = "lsp", feature = "mcp", feature = "serve"))]
#[test]
fn every_command_is_run_or_listed() {
    let pages = pages();
    let run: Vec<_> = pages.iter().flat_map(commands).collect();
    let unrun: Vec<_> = pages
        .iter()
        .flat_map(|page| unrun(page, &run).into_iter().map(|code| (page.name.as_str(), code)))
        .collect();
    let listed = || RUN_ELSEWHERE.iter().map(|entry| entry.0).chain(NOT_RUN.iter().map(|entry| entry.0));
    let is_entry = |entry: &str, (page, code): &(&str, String)| entry == *page || code.starts_with(entry);

    let unlisted: Vec<_> =
        unrun.iter().filter(|found| !listed().any(|entry| is_entry(entry, found))).collect();
    assert!(unlisted.is_empty(), "nothing runs these; put each in a `console` fence: {unlisted:#?}");
    let stale: Vec<_> = listed().filter(|entry| !unrun.iter().any(|found| is_entry(entry, found))).collect();
    assert!(stale.is_empty(), "these are listed, and no page has them: {stale:#?}");
}

#[test]
fn what_is_run_elsewhere_still_is() {
    for (command, file, words) in RUN_ELSEWHERE {
        let script = fs::read_to_string(repository().join(file)).unwrap();
        assert!(script.contains(words), "{file} no longer runs `{command}`");
    }
}

#[test]
fn a_command_that_nothing_runs_is_found() {
    let run = ["aontu check a.aon | head -1".to_owned()];
    let found = |text: &str| {
        unrun(&Page { name: "page.md".to_owned(), text: format!("# Page\n\n{text}\n") }, &run).len()
    };
    for covered in
        ["`aontu check a.aon`", "`aontu vet --fill`", "```usage\naontu vet [--at PATH]\n  [--fill]\n```"]
    {
        assert_eq!(found(covered), 0, "{covered}");
    }
    for unrun in [
        "    make all",
        "```sh\nmake all\n```",
        "```\nmake all\n```",
        "```python\nprint(1)\n```",
        "```aon\na: 1\n```",
        "```aon file=unused.aon\na: 1\n```",
        "```text\n$ aontu check b.aon\n```",
        "```usage\naontu vet [--at PATH]\n  [--fil]\n```",
        "Run `aontu check\nb.aon`.",
        "`aontu inspect FILE`",
        "`aontu vet --fil`",
        "`A=1 cargo bench`",
    ] {
        assert_eq!(found(unrun), 1, "{unrun}");
    }
}

/// A rendered page does not show a fence's `file=`.
#[test]
fn a_file_to_save_is_named_just_before_it() {
    for page in pages() {
        for (before, (kind, _)) in page.prose().zip(page.fences()) {
            if let Some((_, name)) = kind.split_once(" file=") {
                assert!(before.contains(&format!("`{name}`")), "{}: {name}", page.name);
            }
        }
    }
}
