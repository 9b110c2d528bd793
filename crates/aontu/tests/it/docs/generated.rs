//! The picture and the tables that the program generates are current. `AONTU_BLESS=1` rewrites the tables.

use std::fs;
use std::process::Command;

use aontu_eval::{BUILTINS, Code};

use super::repository;

#[test]
fn the_picture_is_the_example_registrys() {
    let mut view = Command::new(env!("CARGO_BIN_EXE_aontu"));
    view.args(["view", "doc", "--depth", "2", "--as", "svg", "use-cases/agent-tools/guard.aon"]);
    let drawn = String::from_utf8(view.current_dir(repository()).output().unwrap().stdout).unwrap();
    assert_eq!(drawn, fs::read_to_string(repository().join("docs/model-tree.svg")).unwrap());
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
