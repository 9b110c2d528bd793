//! Real tool definitions with labelled calls, from a file that the user names.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::Files;
use crate::timing::Job;
use crate::{Bench, Outcome};

type Members<'t> = BTreeMap<&'t str, &'t RawValue>;

pub struct Corpus {
    pub files: Files,
    pub valid: Vec<String>,
    pub invalid: Vec<String>,
}

/// The registry is what `aontu tools import` makes of the tools.
pub fn read(bench: &Bench, path: &Path) -> Outcome<Corpus> {
    let mut corpus = Corpus { files: Files::named(bench, "corpus"), valid: Vec::new(), invalid: Vec::new() };
    let (mut tools, mut schemas) = (Vec::new(), Vec::new());
    for line in BufReader::new(File::open(path)?).lines() {
        let line = line?;
        let entry: Members = serde_json::from_str(&line)?;
        let text = member(&entry, "tool")?;
        let mut tool: Json = serde_json::from_str(text)?;
        // The calls are labelled by draft 2020-12, whichever draft a schema names.
        tool["inputSchema"].as_object_mut().ok_or("a tool has no inputSchema")?.remove("$schema");
        let properties = json!({"tool": {"const": tool["name"]}, "arguments": tool["inputSchema"]});
        let schema = json!({"type": "object", "properties": properties, "required": ["tool", "arguments"], "additionalProperties": false});
        schemas.push(format!("{}:{schema}", tool["name"]));
        tools.push(text.to_string());
        for call in serde_json::from_str::<Vec<Members>>(member(&entry, "calls")?)? {
            let calls =
                if member(&call, "valid")? == "true" { &mut corpus.valid } else { &mut corpus.invalid };
            calls.push(format!(r#"{{"tool":{},"arguments":{}}}"#, tool["name"], member(&call, "arguments")?));
        }
    }
    fs::write(&corpus.files.json_schema, format!("{{{}}}", schemas.join(",")))?;
    let list = bench.folder.join("corpus.tools.json");
    fs::write(&list, format!("[{}]", tools.join(",")))?;
    let import = Job::new("aontu", &bench.programs.aontu).args(["tools", "import", "--open"]).args([&list]);
    if !import.command().stdout(File::create(&corpus.files.aontu)?).status()?.success() {
        return Err(format!("the corpus does not import: {:?}", import.command()).into());
    }
    Ok(corpus)
}

fn member<'t>(members: &Members<'t>, key: &str) -> Outcome<&'t str> {
    Ok(members.get(key).ok_or_else(|| format!("a corpus entry has no {key:?}"))?.get())
}
