//! `check`, as a person and a CI job run it.

use serde_json::{Value as Json, json};

use crate::support::Folder;

const SLIPS: &str = "argschemas: t: close({\n  tags: [string]\n  n: int\n})\ntools: t: deny: true\n";

#[test]
fn every_fault_and_warning_is_placed_in_each_format() {
    let folder = Folder::with(&[("r.aon", "@\"./more.aon\""), ("more.aon", SLIPS)]);
    let run = |format| folder.run(&["check", "--format", format, "r.aon"]);
    let text = run("text");
    assert!(text.exit == 1 && text.stdout.starts_with("verdict: faulty\n"), "{text:?}");
    assert!(
        ["more.aon:2:9", "more.aon:3:6", "5 │ tools: t: deny: true"]
            .iter()
            .all(|part| text.stdout.contains(part))
    );
    let report = run("json").json();
    let listed = report["findings"].as_array().unwrap().iter();
    assert_eq!(
        Json::from_iter(listed.map(|it| json!([it["severity"], it["code"], it["sites"][0]["row"]]))),
        json!([["error", "registry", 2], ["error", "registry", 5], ["warning", "bare_type", 3]])
    );
    let sarif = run("sarif");
    let result = &sarif.json()["runs"][0]["results"][2];
    assert_eq!(
        (sarif.exit, &result["level"], &result["ruleId"]),
        (1, &json!("warning"), &json!("aontu/bare_type"))
    );
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], 3);
}

#[test]
fn the_exit_code_says_what_to_do() {
    let folder = Folder::with(&[
        ("open.aon", "argschemas: t: {}"),
        ("shut.aon", "@\"./open.aon\", tools: t: allowed_roles: []"),
        ("broken.aon", "argschemas: t: {"),
    ]);
    for (arguments, exit, said) in [
        (&["open.aon"][..], 0, "open_map"),
        (&["--strict", "open.aon"], 1, "open_map"),
        (&["broken.aon"], 1, "never closed"),
        (&["missing.aon"], 2, "missing.aon"),
        (&["--against", "open.aon", "shut.aon"], 1, "tighter: $.tools.t.allowed_roles"),
        (&["--against", "shut.aon", "open.aon"], 0, "looser: $.argschemas.t"),
        (&["--against", "broken.aon", "open.aon"], 4, "cannot be compared"),
    ] {
        let run = folder.run(&[&["check"], arguments].concat());
        assert!(run.exit == exit && [&run.stdout, &run.stderr].iter().any(|it| it.contains(said)), "{run:?}");
    }
}

#[test]
fn the_old_version_may_be_a_revision() {
    let folder =
        Folder::with(&[("r.aon", "@\"./t.aon\""), ("t.aon", "argschemas: t: close({ n: integer })")]);
    for words in ["init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"] {
        let mut git = std::process::Command::new("git");
        assert!(git.args(words.split(' ')).current_dir(folder.path("")).status().unwrap().success());
    }
    folder.write("r.aon", "@\"./t.aon\", guard: t: arguments: n: max(5)");
    let report = folder.run(&["check", "--against", "git#HEAD", "--format", "json", "r.aon"]).json();
    assert_eq!((&report["verdict"], &report["looser"]), (&json!("breaking"), &json!([])));
    let witness = report["tighter"][0]["witness"].as_str().unwrap();
    assert_eq!(folder.run_on(&["guard", "r.aon"], witness).json()["code"], "INVALID_ARGUMENT");
}

#[test]
fn an_import_hides_nothing_and_has_no_fault() {
    let hidden = "a\u{202e}\u{200b}\u{e0041}\u{85}\u{2028}\u{8}";
    let properties =
        json!({ hidden: { "enum": [hidden, "b\u{3164}"] }, "c\u{fe0f}": { "$ref": "#/$defs/d\u{3164}" } });
    let schema = json!({ "type": "object", "properties": properties, "$defs": { "d\u{3164}": { "pattern": hidden } } });
    let list = json!([{ "name": "t\u{e0100}", "description": hidden, "inputSchema": schema }]);
    let folder = Folder::with(&[("list.json", &list.to_string())]);
    let imported = folder.run(&["tools", "import", "list.json"]).stdout;
    assert!(imported.is_ascii() && imported.contains(r"\u202e\u200b\udb40\udc41"), "{imported}");
    folder.write("r.aon", &imported);
    assert_eq!(folder.run(&["check", "r.aon"]).exit, 0);
    assert!(folder.run(&["agentsmd", "--depth", "4", "r.aon"]).stdout.is_ascii());
}

mod corpus {
    use super::*;

    #[test]
    #[ignore = "needs TOOL_CORPUS"]
    fn real_tools_import_with_no_fault() {
        let lines = std::fs::read_to_string(std::env::var("TOOL_CORPUS").unwrap() + "/tools.jsonl").unwrap();
        let tools: Json = lines.lines().map(|line| line.parse::<Json>().unwrap()["tool"].take()).collect();
        let folder = Folder::with(&[("list.json", &tools.to_string())]);
        for flags in [&[][..], &["--open"]] {
            folder.write("r.aon", &folder.run(&[&["tools", "import", "list.json"], flags].concat()).stdout);
            let run = folder.run(&["check", "--against", "r.aon", "r.aon"]);
            assert_eq!(run.exit, 0, "{}", run.stdout);
        }
    }
}
