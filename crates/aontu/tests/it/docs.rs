//! The manual's examples, commands and tables are true.
//!
//! In a fence marked `aon`, a line `# => RESULT` gives the result of the lines since the last one. A fence
//! with `file=NAME` is saved under that name, and one marked `console` is run: each `$ ` line is a command,
//! and the lines after it are its output, in which a line `...` stands for any lines. Each page starts in a
//! folder that holds only `use-cases`. `AONTU_BLESS=1` rewrites the generated tables.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use aontu::{Layout, Model, NoIncludes, Source};
use aontu_eval::{BUILTINS, Code};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
        .chain([repository().join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Each fence's first line and its contents.
fn fences(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|fence| fence.split_once('\n').unwrap_or((fence, "")))
}

fn result(program: &str, wanted: &str) -> String {
    let outcome = Model::load(Source::new("example.aon", program), &mut NoIncludes)
        .map_err(|failure| failure.errors)
        .and_then(|model| match wanted.split(' ').next() {
            Some("canon") => Ok(format!("canon {}", model.canon())),
            Some("form") => Ok(format!("form {}", model.hash_form().unwrap())),
            _ => model.generate(Layout::Compact),
        });
    outcome.unwrap_or_else(|errors| format!("error {}", errors[0].code.name()))
}

#[test]
fn examples_give_their_results() {
    let mut checked = 0;
    for (path, page) in pages() {
        for (_, mut rest) in fences(&page).filter(|(kind, _)| *kind == "aon") {
            while let Some((program, after)) = rest.split_once("# => ") {
                let wanted;
                (wanted, rest) = after.split_once('\n').unwrap_or((after, ""));
                assert_eq!(result(program, wanted), wanted, "{}\n{program}", path.display());
                checked += 1;
            }
        }
    }
    assert!(checked >= 40, "only {checked} examples were found");
}

fn lines_match(wanted: &[&str], got: &[&str]) -> bool {
    match wanted {
        [] => got.is_empty(),
        ["...", rest @ ..] => (0..=got.len()).any(|skipped| lines_match(rest, &got[skipped..])),
        [first, rest @ ..] => got.first() == Some(first) && lines_match(rest, &got[1..]),
    }
}

#[cfg(unix)]
#[test]
fn commands_print_what_the_pages_show() {
    let built = Path::new(env!("CARGO_BIN_EXE_aontu")).parent().unwrap();
    let search_path = format!("{}:{}", built.display(), std::env::var("PATH").unwrap());
    let mut checked = 0;
    for (path, page) in pages() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(repository().join("use-cases"), folder.path().join("use-cases")).unwrap();
        for (kind, contents) in fences(&page) {
            if let Some((_, name)) = kind.split_once(" file=") {
                fs::write(folder.path().join(name), format!("{contents}\n")).unwrap();
            }
            let session = if kind == "console" { format!("\n{contents}") } else { String::new() };
            for step in session.split("\n$ ").skip(1) {
                let (command, wanted) = step.split_once('\n').unwrap_or((step, ""));
                let mut shell = Command::new("sh");
                shell.args(["-c", &format!("exec 2>&1\n{command}")]).current_dir(&folder);
                let output =
                    shell.env("PATH", &search_path).env("XDG_STATE_HOME", folder.path()).output().unwrap();
                let got = String::from_utf8(output.stdout).unwrap();
                let (wanted, lines): (Vec<_>, Vec<_>) = (wanted.lines().collect(), got.lines().collect());
                assert!(lines_match(&wanted, &lines), "{}\n$ {command}\n{got}", path.display());
                checked += 1;
            }
        }
    }
    assert!(checked >= 10, "only {checked} commands were found");
}

#[test]
fn the_picture_is_the_example_registrys() {
    let mut view = Command::new(env!("CARGO_BIN_EXE_aontu"));
    view.args(["view", "doc", "--depth", "2", "--as", "svg", "use-cases/agent-tools/guard.aon"]);
    let drawn = String::from_utf8(view.current_dir(repository()).output().unwrap().stdout).unwrap();
    assert_eq!(drawn, fs::read_to_string(repository().join("docs/model-tree.svg")).unwrap());
}

#[test]
fn links_between_pages_lead_somewhere() {
    for (path, page) in pages() {
        let prose = page.split("\n```").step_by(2).flat_map(|text| text.split('`').step_by(2));
        let targets =
            prose.flat_map(|text| text.split("](").skip(1)).filter_map(|link| link.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(path.with_file_name(target).exists(), "{}: {target}", path.display());
        }
    }
}

fn holds_table(page: &str, name: &str, heading: &str, rows: impl Iterator<Item = Vec<String>>) {
    let path = repository().join(page);
    let (text, opening) = (fs::read_to_string(&path).unwrap(), format!("<!-- {name} -->\n"));
    let (before, rest) = text.split_once(&opening).unwrap();
    let escaped = |cell: &String| cell.replace('|', "\\|").replace('<', "&lt;");
    let rows: String = rows
        .map(|cells| format!("| {} |\n", cells.iter().map(escaped).collect::<Vec<_>>().join(" | ")))
        .collect();
    let current =
        format!("{before}{opening}{heading}\n{rows}{}", &rest[rest.find("<!-- end -->").unwrap()..]);
    if std::env::var_os("AONTU_BLESS").is_some() {
        fs::write(path, &current).unwrap();
    } else {
        assert!(text == current, "the table of {name} in {page} is stale; run this test with AONTU_BLESS=1");
    }
}

#[test]
fn the_tables_are_the_programs_own() {
    let builtins =
        BUILTINS.iter().map(|builtin| vec![format!("`{}`", builtin.signature), builtin.help.to_owned()]);
    holds_table("docs/language.md", "built-ins", "| Function | Gives |\n|---|---|", builtins);
    let codes = Code::ALL.iter().map(|code| {
        vec![format!("`{}`", code.name()), code.class().name().to_owned(), code.advice().to_owned()]
    });
    // Features add verbs, and the page lists them all.
    if cfg!(all(feature = "lsp", feature = "serve")) {
        let root = aontu::cli::command();
        let named = root.get_subcommands().flat_map(|verb| {
            let inner = verb
                .get_subcommands()
                .map(move |inner| (format!("{} {}", verb.get_name(), inner.get_name()), inner));
            (!verb.is_subcommand_required_set())
                .then(|| (verb.get_name().to_owned(), verb))
                .into_iter()
                .chain(inner)
        });
        let verbs =
            named.map(|(name, verb)| vec![format!("`{name}`"), verb.get_about().unwrap().to_string()]);
        holds_table("docs/commands.md", "verbs", "| Verb | Does |\n|---|---|", verbs);
    }
    holds_table("docs/errors.md", "codes", "| Code | Class | Advice |\n|---|---|---|", codes);
}
