//! Runs over outside collections, in the folder that `TOOL_CORPUS` names: `tools.jsonl`, real tools with
//! labelled calls, and `json-schema-suite`, the JSON Schema Test Suite.

use std::fs;
use std::path::PathBuf;

use aontu_data::{Format, Tape};
use aontu_jsonschema::{Objects, Provider, Target, import_schema, import_tools};
use aontu_vet::{Checker, Options, Scratch, Verdict};

use crate::tools::{assert_within_subset, entry};
use crate::{export, judge, load, parsed, path, peer};

fn corpus(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TOOL_CORPUS").expect("TOOL_CORPUS names the folder")).join(name)
}

#[test]
#[ignore = "needs TOOL_CORPUS"]
fn real_tools_agree_with_their_labels_in_and_out() {
    let (lines, mut tape) = (fs::read(corpus("tools.jsonl")).unwrap(), Tape::default());
    let records = tape.read(&lines, Format::Jsonl).unwrap();
    let tools: Vec<_> = records.items().map(|record| record.get("tool").unwrap().raw()).collect();
    let list = format!("[{}]", tools.join(","));
    let model = load(
        &import_tools(Tape::default().read_str(&list, Format::Json).unwrap(), Objects::Open, |_| false)
            .unwrap()
            .text
            .unwrap(),
    );
    let options = Options { by: Some("tool".into()), ..Options::default() };
    let (checker, mut scratch) =
        (Checker::new(model.clone(), path("$.guard"), options).unwrap(), Scratch::default());
    let mut calls = 0;
    for record in records.items() {
        let name = record.get("tool").and_then(|tool| tool.get("name")).unwrap();
        let arguments = model.at(&path("$.argschemas").join(name.as_str().unwrap())).unwrap();
        let exported = peer(&entry(arguments, Target::MCP).unwrap()["inputSchema"]);
        for call in record.get("calls").unwrap().items() {
            let (arguments, is_valid) =
                (call.get("arguments").unwrap().raw(), call.get("valid").unwrap().as_bool());
            let text = format!(r#"{{"tool":{name:?},"arguments":{arguments}}}"#);
            let verdict = checker.check(text.as_bytes(), &mut scratch).verdict;
            assert!(
                verdict != Verdict::Error && Some(verdict == Verdict::Valid) == is_valid,
                "{verdict:?}: {text}"
            );
            assert_eq!(Some(exported.is_valid(&parsed(arguments))), is_valid, "exported: {text}");
            calls += 1;
        }
        for provider in [Provider::OpenAiResponses, Provider::Anthropic] {
            match entry(arguments, Target { provider, strict: true }) {
                Ok(entry) => assert_within_subset(&entry),
                Err(error) => assert!(error.contains("refuses the argument name"), "{name:?}: {error}"),
            }
        }
    }
    assert!(calls > 0);
    println!("{} tools, {calls} calls", tools.len());
}

#[test]
#[ignore = "needs TOOL_CORPUS"]
fn the_json_schema_test_suite_passes_in_and_out() {
    let (mut tests, mut wrong) = (0, Vec::new());
    for file in fs::read_dir(corpus("json-schema-suite")).unwrap().map(|entry| entry.unwrap().path()) {
        let (text, mut tape) = (fs::read(&file).unwrap(), Tape::default());
        if file.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        for group in tape.read(&text, Format::Json).unwrap().items() {
            let text = import_schema(group.get("schema").unwrap(), Objects::Open).unwrap();
            let model = load(&text);
            let (imported, exported) = (judge(&model), peer(&parsed(export(&model).schema)));
            for test in group.get("tests").unwrap().items() {
                let (data, is_valid) =
                    (test.get("data").unwrap().raw(), test.get("valid").unwrap().as_bool().unwrap());
                let verdicts = [imported(data), exported.is_valid(&parsed(data))];
                wrong.extend(
                    (verdicts != [is_valid; 2]).then(|| format!("{verdicts:?} for {test:?} against\n{text}")),
                );
                tests += 1;
            }
        }
    }
    assert!(tests > 0 && wrong.is_empty(), "{} of {tests} wrong:\n{}", wrong.len(), wrong.join("\n"));
    println!("{tests} tests");
}
