//! What the editor says that it can show, and answers cut down to that.

use serde_json::{Value as Json, json};

#[derive(Default)]
pub struct Client {
    capabilities: Json,
}

impl Client {
    pub fn new(capabilities: &Json) -> Client {
        Client { capabilities: capabilities.clone() }
    }

    fn declares(&self, pointer: &str) -> bool {
        self.capabilities.pointer(pointer).is_some_and(|flag| *flag == true)
    }

    pub fn watches_files(&self) -> bool {
        self.declares("/workspace/didChangeWatchedFiles/dynamicRegistration")
    }

    /// A hover was Markdown before editors could say otherwise, so it still is for one that says nothing.
    pub fn hover(&self, mut hover: Json) -> Json {
        let formats = self.capabilities["textDocument"]["hover"]["contentFormat"].as_array();
        if formats.is_some_and(|formats| !formats.contains(&json!("markdown"))) {
            let text = without_fences(hover["contents"]["value"].as_str().unwrap_or_default());
            hover["contents"] = json!({ "kind": "plaintext", "value": text });
        }
        hover
    }

    pub fn signature(&self, mut help: Json) -> Json {
        if self.declares(
            "/textDocument/signatureHelp/signatureInformation/parameterInformation/labelOffsetSupport",
        ) {
            return help;
        }
        for signature in help["signatures"].as_array_mut().into_iter().flatten() {
            let label = signature["label"].as_str().unwrap_or_default().to_owned();
            for parameter in signature["parameters"].as_array_mut().into_iter().flatten() {
                let offset = |end: usize| parameter["label"][end].as_u64().unwrap_or_default() as usize;
                parameter["label"] = json!(label.get(offset(0)..offset(1)));
            }
        }
        help
    }

    pub fn takes_symbol_trees(&self) -> bool {
        self.declares("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport")
    }

    pub fn diagnostics(&self, mut params: Json) -> Json {
        let declared = &self.capabilities["textDocument"]["publishDiagnostics"];
        let known_tags = declared["tagSupport"]["valueSet"].as_array();
        let diagnostics = params["diagnostics"].as_array_mut().into_iter().flatten();
        for diagnostic in diagnostics.filter_map(Json::as_object_mut) {
            diagnostic.retain(|key, value| match key.as_str() {
                "relatedInformation" => declared["relatedInformation"] == true,
                "tags" => known_tags.is_some_and(|known| known.contains(&value[0])),
                _ => true,
            });
        }
        params
    }
}

/// Code blocks are all the Markdown that a hover holds.
fn without_fences(markdown: &str) -> String {
    let (mut lines, mut fence) = (Vec::new(), None);
    for line in markdown.lines() {
        match fence {
            None if line.starts_with("```") => fence = Some(line.trim_end_matches(|c| c != '`')),
            Some(closing) if line == closing => fence = None,
            _ => lines.push(line),
        }
    }
    lines.join("\n")
}
