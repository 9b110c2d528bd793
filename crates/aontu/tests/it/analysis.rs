//! What the analysis verbs do to files.

use crate::support::Folder;

#[test]
fn set_writes_only_a_change_that_holds() {
    let folder = Folder::with(&[("m.aon", "port: *80 | integer & min(1)")]);
    let set = |assignment| {
        folder.run(&["model", "set", assignment, "--in-place", "--entry", "m.aon", "--overlay", "o.aon"])
    };
    assert_eq!((set("$.port=0").exit, folder.path("o.aon").exists()), (1, false));
    assert_eq!(set("$.port=443").stdout, "verdict: valid\nwrote: o.aon\n");
    assert_eq!(set("$.port=x").exit, 1);
    assert_eq!(folder.read("o.aon"), "\"port\": 443\n");
}

#[test]
fn set_edits_an_overlay_that_the_entry_includes() {
    let folder = Folder::with(&[("m.aon", "@\"./o.aon\"\nport: integer"), ("o.aon", "port: 80")]);
    let set = |assignment| {
        folder.run(&["model", "set", assignment, "--in-place", "--entry", "m.aon", "--overlay", "o.aon"]).exit
    };
    assert_eq!((set("$.port=443"), set("$.port=x")), (0, 1));
    assert_eq!(folder.read("o.aon"), "port: 443");
}

#[test]
#[cfg(unix)]
fn sets_at_the_same_time_lose_nothing() {
    let folder = Folder::with(&[("m.aon", "&: integer")]);
    let start = |n| {
        folder
            .command(&["model", "set", &format!("k{n}={n}"), "--entry", "m.aon", "--overlay", "o.aon"])
            .spawn()
            .unwrap()
    };
    for child in (0..12).map(start).collect::<Vec<_>>() {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(folder.read("o.aon").lines().count(), 12);
}

#[test]
fn a_stale_stanza_or_figure_fails_its_check() {
    let folder = Folder::with(&[("m.aon", "a: 1"), ("AGENTS.md", "# Notes\n")]);
    let checks = || {
        [
            &["agentsmd", "--check", "AGENTS.md", "m.aon"][..],
            &["agentsmd", "--check", "m.aon"],
            &["view", "doc", "-o", "f.txt", "--check", "m.aon"],
        ]
        .map(|arguments| folder.run(arguments).exit)
    };
    assert_eq!(checks(), [1; 3]);
    assert_eq!(folder.run(&["agentsmd", "--write", "AGENTS.md", "m.aon"]).stdout, "wrote: AGENTS.md\n");
    assert_eq!(folder.run(&["view", "doc", "-o", "f.txt", "m.aon"]).stdout, "");
    assert_eq!(checks(), [0; 3]);
    folder.write("m.aon", "a: 2");
    assert_eq!(checks(), [1; 3]);
    assert!(folder.read("AGENTS.md").starts_with("# Notes\n\n<!-- aontu:begin -->\n"));
}

#[test]
#[cfg(unix)]
fn set_writes_nothing_without_its_lock() {
    let folder = Folder::with(&[("m.aon", "&: integer")]);
    let held = std::fs::File::open(folder.path("")).unwrap();
    held.lock().unwrap();
    let run = folder.run(&["model", "set", "k=1", "--entry", "m.aon", "--overlay", "o.aon"]);
    assert!(run.exit == 2 && run.stderr.contains("lock") && !folder.path("o.aon").exists(), "{run:?}");
}
