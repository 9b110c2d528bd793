//! The `fmt` verb's modes. The standard form itself is tested with the formatter.

use std::path::{Path, PathBuf};

use aontu::{Algorithm, Includes, Loader, Model, Source};
use aontu_eval::LoadError;

use crate::support::Folder;

#[test]
fn a_file_as_people_save_it_gives_the_clean_form() {
    for saved in ["a:{b:`x\ny`} # c", "\u{feff}a: {\r\n\tb: `x\r\ny`\r\n} # c\r\n"] {
        assert_eq!(Folder::with(&[]).run_on(&["fmt"], saved).stdout, "a: b: `x\ny` # c\n");
    }
    let run = Folder::with(&[]).run_on(&["fmt"], "a\0:\0b\0");
    assert!(run.exit == 4 && run.stderr.contains("UTF-16"), "{run:?}");
}

#[test]
fn check_and_diff_change_nothing() {
    let folder = Folder::with(&[("a.aon", "a:1\nb: 2\n"), ("b.aon", "a: 1\n")]);
    let run = folder.run(&["fmt", "--check", "a.aon", "b.aon"]);
    assert_eq!((run.exit, &*run.stdout), (1, "a.aon\n"));
    let run = folder.run(&["fmt", "-d", "a.aon", "b.aon"]);
    assert_eq!(
        (run.exit, &*run.stdout),
        (0, "--- a/a.aon\n+++ b/a.aon\n@@ -1,2 +1,2 @@\n-a:1\n+a: 1\n b: 2\n")
    );
    assert_eq!(folder.read("a.aon"), "a:1\nb: 2\n");
}

#[test]
fn write_leaves_broken_files_and_data_alone() {
    let files = [("bad.aon", "é: {\n"), ("call.JSON", "{\"a\":1}"), ("good.aon", "a:1")];
    let folder = Folder::with(&files);
    let run = folder.run(&["fmt", "-w", "bad.aon", "call.JSON", "gone.aon", "good.aon"]);
    assert_eq!((run.exit, &*run.stdout), (4, ""));
    assert!(run.stderr.starts_with("bad.aon:1:4: syntax: this `{` is never closed\n"), "{run:?}");
    assert_eq!(files.map(|(name, _)| folder.read(name)), [files[0].1, files[1].1, "a: 1\n"]);
    assert_eq!(folder.run(&["fmt", "-w"]).exit, 2);
}

#[test]
fn lint_fails_only_when_strict() {
    let folder = Folder::with(&[("a.aon", "a: 1\nb: max_size: 1\n")]);
    let run = folder.run(&["fmt", "--lint", "a.aon"]);
    assert!(run.exit == 0 && run.stdout.is_empty() && run.stderr.starts_with("a.aon:2:4: style/key-case: "));
    assert_eq!(folder.run(&["fmt", "--strict", "a.aon"]).exit, 1);
}

fn is_language(name: &str) -> bool {
    name.ends_with(".aon") || name.ends_with(".aontu")
}

/// Formats each language file on its way to the evaluator.
struct Formatting<L>(L);

fn formatted(source: Source) -> Source {
    if !is_language(&source.name) {
        return source;
    }
    let once = aontu_syntax::format(aontu_data::decode(&source.bytes).unwrap()).unwrap();
    assert_eq!(aontu_syntax::format(&once).unwrap(), once);
    Source { bytes: once.into(), ..source }
}

impl<L: Loader> Loader for Formatting<L> {
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError> {
        self.0.load(from, path).map(formatted)
    }
}

/// Gives whether the file evaluates.
fn keeps_its_pin(file: &Path) -> bool {
    let (source, mut loader) = Includes::default().open(file).unwrap();
    let pin = |model: Result<Model, _>| model.ok().and_then(|model| model.pin(Algorithm::Blake3).ok());
    let Some(before) = pin(Model::load(source.clone(), &mut loader)) else { return false };
    let after = pin(Model::load(formatted(source.clone()), &mut Formatting(loader)));
    assert_eq!(Some(before), after, "{}", String::from_utf8_lossy(&source.bytes));
    true
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

fn count_kept(folder: &Path) -> usize {
    files_below(folder)
        .iter()
        .filter(|file| is_language(&file.to_string_lossy()) && keeps_its_pin(file))
        .count()
}

#[test]
#[ignore = "needs the conformance cases, in the folder that CONFORMANCE names"]
fn formatting_keeps_the_pin_of_every_conformance_text() {
    let root = PathBuf::from(std::env::var_os("CONFORMANCE").unwrap());
    let mut kept = count_kept(&root.join("fixtures"));
    for suite in files_below(&root.join("cases")).iter().filter(|file| file.extension().unwrap() == "jsonl") {
        for line in std::fs::read_to_string(suite).unwrap().lines() {
            let case: serde_json::Value = serde_json::from_str(line).unwrap();
            let Some(files) = case["files"].as_object() else { continue };
            let folder = Folder::with(&[]);
            if let Some(fixture) = case["fixture"].as_str().map(|name| root.join("fixtures").join(name)) {
                for file in files_below(&fixture) {
                    let name = file.strip_prefix(&fixture).unwrap().to_str().unwrap();
                    folder.write(name, &std::fs::read_to_string(&file).unwrap());
                }
            }
            let texts = files.iter().filter_map(|(name, text)| Some((name, text.as_str()?)));
            texts.clone().for_each(|(name, text)| folder.write(name, text));
            kept += texts.filter(|(name, _)| is_language(name) && keeps_its_pin(&folder.path(name))).count();
        }
    }
    println!("{kept} texts kept their pins");
    assert!(kept > 0);
}
