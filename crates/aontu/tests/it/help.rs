//! Help inside the executable: `help`, `explain`, `init`, `completions` and `man`.

use std::process::Command;

use aontu_eval::{BUILTINS, Code};

use crate::support::Folder;

fn aontu(arguments: &[&str]) -> String {
    let run = Folder::with(&[]).run(arguments);
    assert_eq!((run.exit, &*run.stderr), (0, ""), "{arguments:?}");
    run.stdout
}

#[test]
fn the_language_page_is_true_and_lists_every_built_in() {
    let page = aontu(&["help", "language"]);
    assert!(BUILTINS.iter().all(|builtin| page.contains(builtin.signature)));
    assert!(page.lines().all(|line| line.chars().count() <= 80));
    let examples: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("  ")?.split_once(" => ")).collect();
    assert!(examples.len() > 20);
    for (example, result) in examples {
        let run = Folder::with(&[]).run_on(&[], example);
        match serde_json::from_str::<serde_json::Value>(result) {
            Ok(json) => assert_eq!(run.json(), json, "{example}"),
            Err(_) => assert!(run.stderr.starts_with(&format!("[aontu/{result}]")), "{example}: {run:?}"),
        }
    }
}

#[test]
fn help_on_a_verb_is_its_own() {
    assert_eq!(aontu(&["help", "model", "get"]), aontu(&["model", "get", "--help"]));
    assert_eq!(aontu(&["help"]), aontu(&["--help"]));
    let run = Folder::with(&[]).run(&["help", "langauge"]);
    assert!(run.exit == 2 && run.stderr.contains("did you mean language?"), "{run:?}");
}

#[test]
fn explain_reads_the_code_table() {
    let text = aontu(&["explain", "[aontu/closed]"]);
    let advice = text.strip_prefix("code:  closed\nclass: conflict\n\n").unwrap();
    assert_eq!(advice.trim_end().replace('\n', " "), Code::Closed.advice());
    assert_eq!(aontu(&["explain", "--list"]).lines().count(), Code::ALL.len());
}

#[cfg(unix)]
#[test]
fn the_starter_passes_its_checks_until_the_call_is_wrong() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.run(&["init", "new folder"]).exit, 0);
    assert_eq!(
        folder.run(&["fmt", "--check", "--strict", "new folder/model.aon", "new folder/data.aon"]).exit,
        0
    );
    let check = || {
        let mut script = Command::new(folder.path("new folder/check.sh"));
        script.env("AONTU", env!("CARGO_BIN_EXE_aontu")).output().unwrap()
    };
    assert!(check().status.success(), "{:?}", check());
    folder.write("new folder/data.aon", &folder.read("new folder/data.aon").replace("limit:5", "limit:500"));
    assert_eq!(check().status.code(), Some(1));
    assert_eq!(folder.run(&["init", "new folder"]).exit, 2);
    assert!(folder.read("new folder/data.aon").contains("limit:500"));
}

#[cfg(unix)]
#[test]
fn bash_completes_a_flag() {
    let ask = "COMP_WORDS=(aontu fmt --wr); COMP_CWORD=2; _aontu aontu --wr fmt; echo $COMPREPLY";
    let folder = Folder::with(&[("ask.sh", &(aontu(&["completions", "bash"]) + ask))]);
    assert_eq!(Command::new("bash").arg(folder.path("ask.sh")).output().unwrap().stdout, b"--write\n");
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(aontu(&["completions", shell]).contains("explain"), "{shell}");
    }
}

#[test]
fn the_manual_page_has_each_verb_with_its_flags_and_examples() {
    let page = aontu(&["man"]).replace("\\-", "-");
    for part in [".TH aontu 1", ".SH \"AONTU MODEL GET\"", "--write", "aontu fmt -w registry.aon"] {
        assert!(page.contains(part), "{part}");
    }
}
