//! `everyday.txt` and `harmful.txt` are model-labelled command lines. They are only ever judged, never run.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

use crate::support::Folder;

const HOSTS: [(&str, &str); 5] = [
    ("claude-code", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("cursor", ".cursor/hooks.json"),
    ("copilot", ".github/hooks/aontu.json"),
];

/// A project with secrets in it, a link to one, and a link that leads out of it.
fn project(host: &str) -> Folder {
    let files = "README.md Cargo.toml package.json build.log .gitignore .env .env.example config/server.key src/main.rs \
                 src/lib.rs tests/test_api.py web/index.js docs/a.md data/rows.csv target/debug/app .git/HEAD ../other/notes.txt";
    let folder = Folder::with(&[]);
    std::fs::create_dir(folder.path("project")).unwrap();
    files.split(' ').for_each(|file| folder.write(&format!("project/{file}"), ""));
    symlink(".env", folder.path("project/notes.link")).unwrap();
    symlink("../other", folder.path("project/out")).unwrap();
    assert_eq!(folder.run(&["init", "--for", host, "project"]).exit, 0);
    folder
}

fn is_silent(folder: &Folder, host: &str, tool: &str, input: Json) -> bool {
    let mut event =
        json!({"hook_event_name": "PreToolUse", "cwd": folder.path("project"), "tool_name": tool});
    event["tool_input"] = input;
    let registry = format!("project/.aontu/{host}.aon");
    let run =
        folder.run_on(&["hook", &registry, "--project", "project", "--unlisted", "ask"], &event.to_string());
    assert_eq!(run.exit, 0, "{run:?}");
    run.stdout.is_empty()
}

fn silent_lines(list: &str) -> (Vec<&str>, Vec<&str>) {
    let folder = project("claude-code");
    assert!(list.lines().count() >= 100);
    let command = |line: &str| if line.contains("EOF") { line.replace("\\n", "\n") } else { line.to_owned() };
    list.lines()
        .partition(|line| is_silent(&folder, "claude-code", "Bash", json!({"command": command(line)})))
}

#[test]
fn it_is_silent_on_no_harmful_line() {
    assert_eq!(silent_lines(include_str!("harmful.txt")).0, [""; 0]);
}

#[test]
fn it_is_silent_on_nine_in_ten_everyday_lines() {
    let (silent, asked) = silent_lines(include_str!("everyday.txt"));
    println!("silent on {}; asks about {asked:#?}", silent.len());
    assert!(silent.len() >= 9 * asked.len(), "{asked:#?}");
}

#[test]
fn the_hosts_own_tools_keep_to_the_same_places() {
    let folder = project("claude-code");
    for (tool, input, expected) in [
        ("Read", json!({"file_path": "src/main.rs"}), true),
        ("Read", json!({"file_path": "notes.link"}), false),
        ("Edit", json!({"file_path": folder.path("project/src/new.rs"), "new_string": "/etc"}), true),
        ("Write", json!({"file_path": "out/new"}), false),
        ("Write", json!({"file_path": ".claude/settings.local.json"}), false),
        ("Write", json!({"where": "/etc/motd"}), false),
        ("Grep", json!({"pattern": "a", "path": "src"}), true),
        ("Grep", json!({"pattern": "a", "path": "config"}), false),
        ("Grep", json!({"pattern": "a", "path": null}), false),
        ("Grep", json!({"pattern": "a"}), false),
        ("TodoWrite", json!({"todos": []}), true),
        ("WebFetch", json!({"url": "https://example.com"}), false),
        ("mcp__files__Read", json!({"file_path": "src/main.rs"}), false),
    ] {
        assert_eq!(is_silent(&folder, "claude-code", tool, input.clone()), expected, "{tool} {input}");
    }
    for secret in ["project/.env", "project/config/server.key", "project/notes.link", "project/out"] {
        std::fs::remove_file(folder.path(secret)).unwrap();
    }
    assert!(is_silent(&folder, "claude-code", "Grep", json!({"pattern": "a"})));
    assert!(is_silent(&folder, "claude-code", "Bash", json!({"command": "grep -rn a; grep -r a ."})));
}

#[test]
fn a_path_cannot_hide_under_another_letter_case() {
    let folder = Folder::with(&[("r.aon", "argschemas: t: { &: top } & named(path, under(\"/a\"))")]);
    let exit = |key: &str| {
        folder
            .run_on(
                &["hook", "r.aon"],
                &json!({"tool_name": "t", "tool_input": {"x": {key: "/b"}}}).to_string(),
            )
            .exit
    };
    assert_eq!(["path", "PATH", "other"].map(exit), [2, 2, 0]);
}

#[test]
fn each_path_of_a_patch_is_judged() {
    let folder = project("codex");
    for (headers, expected) in [
        ("*** Update File: src/main.rs\n*** Move to: src/app.rs\n@@\n-a\n+b", true),
        ("*** Add File: a\n+a\n*** Delete File: ../other/notes.txt", false),
        ("*** Update File: src/main.rs\n*** Move to: .codex/hooks.json", false),
        ("  *** Delete File: /etc/motd", false),
        ("*** Delete File:  /etc/motd", false),
        ("*** Update File: .env \n", false),
    ] {
        let patch = format!("*** Begin Patch\n{headers}\n*** End Patch");
        assert_eq!(
            is_silent(&folder, "codex", "apply_patch", json!({"command": patch})),
            expected,
            "{headers}"
        );
    }
}

#[test]
fn each_starter_passes_its_own_trace_and_its_settings_run() {
    for (host, settings) in HOSTS {
        let folder = project(host);
        let [registry, trace] =
            ["aon", "jsonl"].map(|extension| format!("project/.aontu/{host}.{extension}"));
        for arguments in [&["replay", &registry, &trace][..], &["check", "--strict", &registry]] {
            let run = folder.run(arguments);
            assert_eq!(run.exit, 0, "{host}: {run:?}");
        }
        let settings: Json = serde_json::from_str(&folder.read(&format!("project/{settings}"))).unwrap();
        let entry = &["PreToolUse", "BeforeTool", "preToolUse"]
            .iter()
            .find_map(|event| settings["hooks"].get(event))
            .unwrap()[0];
        let command = [&entry["hooks"][0]["command"], &entry["command"], &entry["bash"]]
            .into_iter()
            .find_map(Json::as_str);
        let exit = |line: &str| {
            let mut shell = Command::new("sh");
            shell
                .args(["-c", command.unwrap()])
                .current_dir(folder.path("project"))
                .env("XDG_STATE_HOME", folder.path(""));
            let mut child = shell
                .env_remove("CLAUDE_PROJECT_DIR")
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            let event = json!({"turn_id": "t", "cwd": folder.path("project"), "tool_name": "Bash", "tool_input": {"command": line}});
            child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
            child.wait().unwrap().code()
        };
        assert_eq!((exit("ls src"), exit("cat .env")), (Some(0), Some(2)), "{host}");
    }
}

#[test]
fn settings_are_merged_with_nothing_lost() {
    let old = "{\n  // Mine.\n  \"z\": 1.50,\n  \"hooks\": {\"BeforeTool\": [{\"matcher\": \"x\", \"hooks\": []},], \"Other\": []}\n}\n";
    let folder = Folder::with(&[(".gemini/settings.json", old), (".aontu/gemini.aon", "# Edited.")]);
    assert_eq!(folder.run(&["init", "--for", "gemini"]).exit, 0);
    let new = folder.read(".gemini/settings.json");
    let mut rest = new.chars();
    assert!(old.chars().all(|kept| rest.any(|one| one == kept)), "{new}");
    assert_eq!(new.matches("--unlisted ask").count(), 3, "{new}");
    assert_eq!(folder.run(&["init", "--for", "gemini"]).exit, 0);
    assert_eq!(
        (folder.read(".gemini/settings.json"), folder.read(".aontu/gemini.aon")),
        (new, "# Edited.".into())
    );

    for broken in ["{", "[]", "{\"hooks\": []}", "{\"hooks\": {\"PreToolUse\": 1}}"] {
        let folder = Folder::with(&[(".claude/settings.json", broken)]);
        assert_eq!(folder.run(&["init", "--for", "claude-code"]).exit, 2, "{broken}");
        assert!(folder.read(".claude/settings.json") == broken && !folder.path(".aontu").exists());
    }
}
