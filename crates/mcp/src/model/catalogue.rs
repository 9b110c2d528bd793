//! The tools and their arguments. One table gives both the list that clients see and the check of a call.

use aontu_analysis::{Ink, Mode, Order, Profile};
use serde_json::{Map, Value as Json, json};

use super::call::{Answer, Call};
use super::tools;

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    pub parameters: &'static [Parameter],
    pub run: fn(&mut Call<'_>) -> Answer,
}

pub struct Parameter {
    pub name: &'static str,
    pub takes: Takes,
    pub required: bool,
    description: &'static str,
}

#[derive(Clone, Copy)]
pub enum Takes {
    /// Its text. Under a root, the argument of the same name with `Path` after it may name a file instead.
    Document,
    Text,
    OneOf(fn() -> Vec<&'static str>),
    Texts,
    Flag,
    /// A whole number from 1 up, under this name for its type.
    Count(&'static str),
    Assignments,
}

const fn required(name: &'static str, takes: Takes, description: &'static str) -> Parameter {
    Parameter { name, takes, required: true, description }
}

const fn optional(name: &'static str, takes: Takes, description: &'static str) -> Parameter {
    Parameter { name, takes, required: false, description }
}

fn names<T>(table: &[(&'static str, T)]) -> Vec<&'static str> {
    table.iter().map(|(name, _)| *name).collect()
}

const SRC: Parameter = required("src", Takes::Document, "The aontu document");
const SOURCE: Parameter = required("source", Takes::Document, "The aontu document");
const PATH: Parameter = required("path", Takes::Text, "A path such as $.tools.search_docs");
const AT: Parameter = optional("at", Takes::Text, "Use only the part at this path");
const BY: Parameter =
    optional("by", Takes::Text, "The top-level key of the data that names a child of `at`, such as tool");
const UNUSED: &str = "For a kind of view that this server does not draw; it has no effect";

#[rustfmt::skip]
pub const TOOLS: [Tool; 15] = [
    Tool { name: "vet", run: tools::vet,
        description: "Check data against a schema. The verdict is valid, invalid, incomplete or error, and each finding says how to repair the data.",
        parameters: &[
            required("schema", Takes::Document, "The aontu schema"),
            required("data", Takes::Document, "The data: JSON text, unless dataFormat says otherwise"),
            AT, BY,
            optional("dataFormat", Takes::OneOf(|| vec!["json", "jsonl", "yaml", "toml", "aon"]), "How to read the data; by default JSON, or what a file's extension says"),
            optional("closed", Takes::Flag, "Refuse keys that the schema's top level does not declare"),
            optional("partial", Takes::Flag, "List what is missing, but do not refuse for it"),
        ] },
    Tool { name: "get", run: tools::get,
        description: "Read one value of a document.",
        parameters: &[
            SRC, PATH,
            optional("view", Takes::OneOf(|| vec!["json", "canon", "types", "keys"]), "json (the default) needs a concrete value; canon keeps constraints"),
            optional("depth", Takes::Count("number"), "With canon or types: how many levels to show"),
        ] },
    Tool { name: "why", run: tools::why,
        description: "List all that was written about a value, with its places, and what decided it if it is computed.",
        parameters: &[SRC, PATH] },
    Tool { name: "diff", run: tools::diff,
        description: "List what differs in meaning between two documents. Layout, order and comments do not count.",
        parameters: &[required("left", Takes::Document, "The earlier document"), required("right", Takes::Document, "The later document"), AT] },
    Tool { name: "canon", run: tools::canon,
        description: "Give a document's canonical form: evaluated, on one line, with its constraints kept.",
        parameters: &[SRC] },
    Tool { name: "summary", run: tools::summary,
        description: "Give a document's pin, its top-level keys and its shape two levels deep.",
        parameters: &[SRC] },
    Tool { name: "subsume", run: tools::subsume,
        description: "Say whether one schema admits all the data that another admits. A finding may carry a witness: data that only the specific side admits.",
        parameters: &[
            required("general", Takes::Document, "The schema that should admit more"),
            required("specific", Takes::Document, "The schema that should admit less"),
            optional("profile", Takes::OneOf(|| names(&Profile::NAMES)), "What must carry over: values, also defaults (the default), or also marks"),
            AT, BY,
        ] },
    Tool { name: "breaking", run: tools::breaking,
        description: "Say whether a new version of a schema is compatible with an old one, is breaking, or cannot be decided.",
        parameters: &[
            required("old", Takes::Document, "The old version"),
            required("new", Takes::Document, "The new version"),
            optional("mode", Takes::OneOf(|| names(&Mode::NAMES)), "backward: the new admits the old one's data; by default the old version's policy decides"),
            AT, BY,
            optional("allowDeprecatedRemoval", Takes::Flag, "Only warn about changes to what the old version deprecated"),
        ] },
    Tool { name: "set", run: tools::set,
        description: "Work out an overlay with some values changed, and check it against the model. The new text is returned, and no file is written.",
        parameters: &[
            required("entry", Takes::Document, "The model that the overlay must fit"),
            required("overlay", Takes::Document, "The overlay as it is now; it may be empty"),
            required("assignments", Takes::Assignments, "Each path with its new value, written as aontu text"),
            optional("inPlace", Takes::Flag, "Replace a value that the overlay holds, instead of appending to it"),
        ] },
    Tool { name: "relations", run: tools::relations,
        description: "Check that a document's links keep their acyclic() and inverse() rules.",
        parameters: &[SOURCE] },
    Tool { name: "reaches", run: tools::reaches,
        description: "Find a shortest route of links from one node to another.",
        parameters: &[
            SOURCE,
            required("from", Takes::Text, "The path of the node to start from"),
            required("to", Takes::Text, "The path of the node to reach"),
            optional("relation", Takes::Text, "Follow only links of this name"),
        ] },
    Tool { name: "view", run: tools::view,
        description: "Draw a document's keys or links as text, SVG, Mermaid or dot.",
        parameters: &[
            SOURCE,
            optional("kind", Takes::Text, "doc (the keys), or tree (the default), matrix or graph (the links)"),
            optional("as", Takes::Text, "text or svg; for a graph, mermaid, dot or er"),
            AT,
            optional("relation", Takes::Text, "Draw only links of this name"),
            optional("root", Takes::Texts, "tree: the paths of the nodes to start from"),
            optional("order", Takes::OneOf(|| names(&Order::NAMES)), "matrix: order rows by label, or each after its targets"),
            optional("closure", Takes::Flag, "matrix: also mark what is reached through other nodes"),
            optional("groupBy", Takes::Text, "graph: group nodes by this field of theirs"),
            optional("label", Takes::Text, "graph: label nodes with this field of theirs"),
            optional("depth", Takes::Count("integer"), "doc: how many levels to draw; 3 by default"),
            optional("maxRows", Takes::Count("integer"), "Refuse a figure with more rows; 60 by default"),
            optional("style", Takes::OneOf(|| names(&Ink::NAMES)), "Colour: ansi is for text, and css for svg"),
            optional("edges", Takes::Text, UNUSED),
            optional("layers", Takes::Texts, UNUSED),
            optional("sets", Takes::Text, UNUSED),
            optional("member", Takes::Text, UNUSED),
            optional("universe", Takes::Text, UNUSED),
        ] },
    Tool { name: "hash", run: tools::hash,
        description: "Give a pin that changes whenever the document's meaning does.",
        parameters: &[
            SOURCE,
            optional("form", Takes::Flag, "Also give the text that is hashed"),
            optional("algo", Takes::OneOf(|| vec!["blake3", "sha256"]), "The hash function; blake3 by default"),
        ] },
    Tool { name: "trim", run: tools::trim,
        description: "List entries that can go without changing the document's meaning.",
        parameters: &[SOURCE] },
    Tool { name: "jsonschema", run: tools::jsonschema,
        description: "Export a schema as JSON Schema 2020-12, with a list of whatever that cannot express.",
        parameters: &[SOURCE, AT] },
];

impl Tool {
    /// The tool's entry in `tools/list`.
    pub fn listing(&self, has_root: bool) -> Json {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for parameter in self.parameters {
            let mut schema = parameter.takes.schema();
            schema["description"] = json!(parameter.description);
            properties.insert(parameter.name.into(), schema);
            if has_root && matches!(parameter.takes, Takes::Document) {
                let description =
                    format!("In place of `{}`: its file, relative to the server's root", parameter.name);
                properties.insert(
                    format!("{}Path", parameter.name),
                    json!({ "type": "string", "description": description }),
                );
            } else if parameter.required {
                required.push(parameter.name);
            }
        }
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": { "type": "object", "properties": properties, "required": required, "additionalProperties": false },
            "annotations": { "readOnlyHint": true, "openWorldHint": false },
        })
    }
}

impl Takes {
    fn schema(self) -> Json {
        let text = json!({ "type": "string" });
        match self {
            Takes::Document | Takes::Text => text,
            Takes::OneOf(names) => json!({ "type": "string", "enum": names() }),
            Takes::Texts => json!({ "type": "array", "items": text }),
            Takes::Flag => json!({ "type": "boolean" }),
            Takes::Count(name) => json!({ "type": name, "minimum": 1 }),
            Takes::Assignments => json!({
                "type": "array",
                "minItems": 1,
                "items": { "type": "object", "properties": { "path": text, "value": text }, "required": ["path", "value"] },
            }),
        }
    }
}
