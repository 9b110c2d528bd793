//! What all verbs share, seen through the bare command, `hash` and `model get`.

use std::io::Write;

use crate::support::Folder;

#[test]
fn a_conflict_shows_both_of_its_sides() {
    let folder = Folder::with(&[
        ("app/main.aon", "@\"./lib/base.aon\"\nport: 443\n"),
        ("app/lib/base.aon", "port: 80"),
    ]);
    let run = folder.run(&["app/main.aon"]);
    assert_eq!((run.exit, run.stdout.as_str()), (1, ""));
    assert!(run.stderr.starts_with("[aontu/scalar_value]: Cannot unify values at path $.port\n"), "{run:?}");
    for shown in ["[ app/main.aon:2:7 ]", "2 │ port: 443", "[ app/lib/base.aon:1:7 ]", "1 │ port: 80"] {
        assert!(run.stderr.contains(shown), "{shown} in {}", run.stderr);
    }
    assert!(!run.stderr.contains('\x1b'));
}

#[test]
fn a_frame_is_short_and_harmless_whatever_the_line() {
    let long = format!("a: \"{}\" b: 1 b: 2 # \x1b[2J\u{202e}", "é".repeat(200_000));
    let run = Folder::with(&[("m.aon", &long)]).run(&["m.aon"]);
    assert!(run.stderr.contains("m.aon:1:200010 ]"), "{}", run.stderr);
    assert!(run.stderr.len() < 3000 && !run.stderr.contains(['\x1b', '\u{202e}']));
}

#[test]
fn an_error_at_the_very_end_has_a_frame() {
    for text in ["a: {", "a: {\n", "a: [1,\r\n"] {
        let run = Folder::with(&[]).run_on(&[], text);
        assert!(run.exit == 1 && run.stderr.contains("<stdin>:"), "{run:?}");
    }
}

#[test]
fn a_mistyped_verb_is_named() {
    let folder = Folder::with(&[("m.aon", "a: 1")]);
    for (arguments, meant) in
        [(&["hsah", "m.aon"][..], "`aontu hash`"), (&["get", "$.a", "m.aon"], "`aontu model get`")]
    {
        let run = folder.run(arguments);
        assert!(run.exit == 2 && run.stdout.is_empty() && run.stderr.contains(meant), "{run:?}");
    }
}

#[test]
fn trust_decides_what_may_be_included() {
    let folder = Folder::with(&[("app/main.aon", "@\"../base.aon\""), ("base.aon", "a: 1")]);
    let unasked = folder.run(&["app/main.aon"]);
    assert!(unasked.exit == 0 && unasked.stderr.contains("warning: base.aon"), "{unasked:?}");
    assert_eq!(folder.run(&["--include-root", ".", "app/main.aon"]).stderr, "");
    let refused = folder.run(&["--trust", "root", "--format", "json", "app/main.aon"]);
    assert_eq!((refused.exit, &refused.json()["findings"][0]["code"]), (1, &"include_denied".into()));
}

#[test]
fn a_pin_is_checked_by_its_own_algorithm() {
    let folder =
        Folder::with(&[("a.aon", "x: 1, y: 2"), ("same.aon", "y: 2 # two\nx: 1"), ("other.aon", "x: 1")]);
    for algorithm in ["blake3", "sha256"] {
        let pin = folder.run(&["hash", "--algo", algorithm, "a.aon"]).stdout;
        assert_eq!(folder.run(&["hash", "--check", &pin, "same.aon"]).exit, 0);
        assert_eq!(folder.run(&["hash", "--check", &pin, "other.aon"]).exit, 1);
    }
    assert_eq!(folder.run(&["hash", "--check", "nonsense", "a.aon"]).exit, 2);
}

#[test]
fn a_closed_pipe_is_quiet_and_changes_no_exit_code() {
    for (document, exit) in [("a: 1", 0), ("b: 1", 1)] {
        let folder = Folder::with(&[]);
        let mut child = folder.command(&["model", "get", "--format", "json", "$.a", "-"]).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(document.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(exit), 0));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_no_success() {
    let folder = Folder::with(&[("m.aon", "a: 1")]);
    let full = std::fs::File::create("/dev/full").unwrap();
    assert_eq!(folder.command(&["m.aon"]).stdout(full).output().unwrap().status.code(), Some(2));
}
