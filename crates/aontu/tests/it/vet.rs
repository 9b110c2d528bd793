use std::io::{BufRead, BufReader, Write};

use crate::support::Folder;

const SCHEMA: (&str, &str) = ("s.aon", "n: integer\nlimit: *10 | integer");

#[test]
fn each_verdict_has_its_exit_code() {
    let folder = Folder::with(&[SCHEMA, ("broken.aon", "n: maxx(1)")]);
    for (arguments, data, exit) in [
        (&["s.aon"][..], r#"{"n": 1}"#, 0),
        (&["s.aon"], r#"{"n": "1"}"#, 1),
        (&["s.aon"], "n: 1", 1),
        (&["s.aon", "--data-format", "yaml"], "n: 1", 0),
        (&["s.aon", "--data-format", "aon"], "n: 0 + 1", 0),
        (&["s.aon"], "{}", 3),
        (&["s.aon", "--no-fill"], r#"{"n": 1}"#, 3),
        (&["s.aon", "--no-fill", "--data-format", "aon"], "n: 1", 2),
        (&["s.aon", "--at", ""], r#"{"n": 1}"#, 4),
        (&["s.aon", "--at", "$.n."], "1", 4),
        (&["broken.aon", "--format", "jsonl"], "{}", 4),
        (&["s.aon", "-"], "{}", 2),
        (&["s.aon", "--watch"], "{}", 2),
    ] {
        let run = folder.run_on(&[&["vet"], arguments, &["-"]].concat(), data);
        assert_eq!((run.exit, run.stdout.is_empty()), (exit, exit == 2), "{arguments:?} on {data}: {run:?}");
    }
}

#[test]
fn the_json_report_lists_what_was_filled() {
    let run =
        Folder::with(&[SCHEMA, ("d.TOML", "n = 1")]).run(&["vet", "--format", "json", "s.aon", "d.TOML"]);
    assert_eq!(run.json()["filled"], serde_json::json!(["$.limit"]));
}

#[test]
fn language_text_as_data_includes_only_from_nearby() {
    let folder = Folder::with(&[("in/s.aon", "n: 1"), ("in/d.aon", "n: @\"../n.json\""), ("n.json", "1")]);
    let run = folder.run(&["vet", "in/s.aon", "in/d.aon"]);
    assert!(run.exit == 1 && run.stdout.contains("include_denied"), "{run:?}");
    assert_eq!(folder.run(&["vet", "--trust", "system", "in/s.aon", "in/d.aon"]).exit, 0);
}

#[test]
fn a_large_stream_is_counted() {
    let calls = format!("{}{{}}\n", "{\"n\": 12345678901234567890}\n".repeat(50_000));
    let run = Folder::with(&[SCHEMA, ("d.ndjson", &calls)]).run(&["vet", "s.aon", "d.ndjson"]);
    let counts = "verdict: incomplete\nrecords: 50001 (50000 valid, 1 incomplete, 0 invalid, 0 error)\n";
    assert!(run.stdout.starts_with(counts) && run.stdout.contains("d.ndjson:50001:1"), "{run:?}");
}

#[test]
fn a_closed_pipe_ends_quietly_and_admits_nothing() {
    let folder = Folder::with(&[SCHEMA]);
    for (format, data, exit) in [("text", "{\"n\": null}\n", 1), ("jsonl", "{\"n\": 1}\n", 4)] {
        let arguments = ["vet", "--data-format", "jsonl", "--format", format, "s.aon", "-"];
        let mut child = folder.command(&arguments).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(data.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(exit), 0));
    }
}

#[test]
fn watching_follows_the_data_and_the_includes() {
    let folder = Folder::with(&[("s.aon", "@\"./more.aon\""), ("more.aon", "n: 1"), ("d.json", "{}")]);
    let mut child = folder.command(&["vet", "--watch", "s.aon", "d.json"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut reaches = |verdict: &str| lines.any(|line| line == format!("verdict: {verdict}"));
    assert!(reaches("incomplete"));
    folder.write("d.json", r#"{"n": 2}"#);
    assert!(reaches("invalid"));
    folder.write("more.aon", "n: integer");
    assert!(reaches("valid"));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn each_document_of_a_yaml_file_is_a_record() {
    let data = "# Three.\n%YAML 1.2\n---\nn: 1\nt: |\n  ---\n...\n---\n--- {n: [}\n---\nn: 9\n--- # none\n";
    for data in [data.to_owned(), format!("\u{feff}{}", data.replace('\n', "\r\n"))] {
        let folder = Folder::with(&[("s.aon", "n: max(3)"), ("d.yaml", &data)]);
        let run = folder.run(&["vet", "--format", "jsonl", "s.aon", "d.yaml"]);
        let records = run.stdout.lines().map(|line| {
            let record: serde_json::Value = line.parse().unwrap();
            format!("{} {} {}", record["line"], record["verdict"], record["findings"][0]["sites"][0]["row"])
        });
        assert_eq!(
            records.collect::<Vec<_>>(),
            [r#"1 "valid" null"#, r#"9 "invalid" 9"#, r#"10 "invalid" 11"#]
        );
        let run = folder.run(&["vet", "s.aon", "d.yaml"]);
        assert!(run.exit == 1 && run.stdout.contains("records: 3 (1 valid"), "{run:?}");
    }
}

#[test]
fn every_sarif_result_has_a_rule_a_file_and_a_repair() {
    let folder = Folder::with(&[("s.aon", "n: max(3)"), ("my d.json", r#"{"n": "[a](b) {0}"}"#)]);
    let absolute = folder.path("my d.json").display().to_string();
    for (arguments, uri, told) in [
        (&[&*absolute][..], format!("file://{}", absolute.replace(' ', "%20")), r"[a\](b) {{0}}"),
        (&["-"], "s.aon".into(), "Expected: max(3)\nActual: 4\nRepair: Send a number that is at most 3."),
        (&["--at", "$..", "-"], "s.aon".into(), "Repair: Correct the schema"),
    ] {
        let log = folder
            .run_on(&[&["vet", "--format", "sarif", "./s.aon"], arguments].concat(), r#"{"n": 4}"#)
            .json();
        let (result, rule) = (&log["runs"][0]["results"][0], &log["runs"][0]["tool"]["driver"]["rules"][0]);
        assert!(result["ruleId"] == rule["id"] && rule["help"]["text"].is_string(), "{log}");
        assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], uri);
        assert!(result["message"]["text"].as_str().unwrap().contains(told), "{result}");
    }
}

#[test]
fn the_commit_hook_takes_no_data_file_for_its_schema() {
    let hooks = include_str!("../../../../.pre-commit-hooks.yaml");
    let entry = hooks.lines().find(|line| line.contains("entry: aontu vet")).unwrap();
    let entry: Vec<_> = entry.split_whitespace().skip(2).collect();
    let folder =
        Folder::with(&[("s.aon", "n: integer"), ("a.json", r#"{"n": 1}"#), ("b.json", r#"{"n": 1}"#)]);
    let exit = |first| folder.run(&[&entry[..], &[first, "b.json"]].concat()).exit;
    assert_eq!((exit("s.aon"), exit("a.json")), (0, 2));
}
