use std::sync::Arc;

use aontu_data::{Format, Tape};
use aontu_eval::{Layout, Value};
use aontu_jsonschema::{ImportError, Objects, Provider, Target, Tool, import_tools};
use serde_json::{Value as Json, json};

use crate::{load, parsed, path, peer};

const OPENAI: Target = Target { provider: Provider::OpenAiResponses, strict: true };
const ANTHROPIC: Target = Target { provider: Provider::Anthropic, strict: true };

/// The error is that of the list, or of its first tool that is left out.
fn import(list: Json) -> Result<String, ImportError> {
    let text = list.to_string();
    let imported =
        import_tools(Tape::default().read_str(&text, Format::Json).unwrap(), Objects::Closed, |_| false)?;
    imported.left_out.into_iter().next().map_or_else(|| Ok(imported.text.unwrap()), Err)
}

fn entry_text(arguments: &Arc<Value>, target: Target) -> Result<String, String> {
    let tool = Tool {
        name: "t",
        description: Some("A tool."),
        arguments,
        withheld: &["user"],
        hints: &[],
        policy: None,
    };
    Ok(tool.entry(target)?.json.to_string())
}

pub fn entry(arguments: &Arc<Value>, target: Target) -> Result<Json, String> {
    let tool =
        Tool { name: "t", description: Some("A tool."), arguments, withheld: &[], hints: &[], policy: None };
    Ok(parsed(tool.entry(target)?.json))
}

fn shaped(schema: &str, target: Target) -> Result<String, String> {
    entry_text(load(&format!("schema: {schema}")).at(&path("$.schema")).unwrap(), target)
}

/// Holds a strict entry to what its provider documents.
pub fn assert_within_subset(entry: &Json) {
    let is_openai = entry.get("parameters").is_some();
    let root = &entry[if is_openai { "parameters" } else { "input_schema" }];
    assert!(entry["strict"] == true && root["type"] == "object" && root.get("anyOf").is_none(), "{entry}");
    peer(root);
    let shared = "type description properties required additionalProperties items enum anyOf $ref $defs format minItems";
    let openai = "pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf maxItems";
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        let keywords = schema.as_object().unwrap();
        for keyword in keywords.keys() {
            assert!(
                shared
                    .split(' ')
                    .chain(openai.split(' ').filter(|_| is_openai))
                    .any(|known| known == keyword),
                "{schema}"
            );
        }
        assert_eq!(
            ["type", "anyOf", "$ref"].iter().filter(|key| keywords.contains_key(**key)).count(),
            1,
            "{schema}"
        );
        assert!(!keywords.contains_key("$ref") || keywords.len() == 1, "{schema}");
        assert!(is_openai || schema["minItems"].as_u64() <= Some(1), "{schema}");
        let has_type = |name: &str| schema["type"] == name || schema["type"][0] == name;
        assert_eq!(has_type("array"), keywords.contains_key("items"), "{schema}");
        if has_type("object") {
            assert_eq!(schema["additionalProperties"], false, "{schema}");
            let required = schema["required"].as_array().cloned().unwrap_or_default();
            let properties = schema["properties"].as_object().unwrap();
            assert!(required.iter().all(|name| properties.contains_key(name.as_str().unwrap())), "{schema}");
            assert!(!is_openai || required.len() == properties.len(), "{schema}");
        }
        pending.extend(
            ["properties", "$defs"]
                .iter()
                .filter_map(|key| schema[key].as_object())
                .flat_map(|map| map.values()),
        );
        pending.extend(schema["anyOf"].as_array().into_iter().flatten().chain(schema.get("items")));
    }
}

#[test]
fn every_shape_of_list_gives_the_same_registry() {
    let schema = json!({"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]});
    let function = json!({"name": "files.read", "description": "Reads.", "parameters": schema});
    let mcp = json!({"name": "files.read", "description": "Reads.", "inputSchema": schema});
    let expected = import(json!([mcp])).unwrap();
    assert!(expected.contains(r#""files.read":close({ q:string })"#), "{expected}");
    for list in [
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [mcp]}}),
        json!({"model": "m", "tools": [{"type": "function", "function": function}]}),
        json!([function]),
        json!({"tools": [mcp], "nextCursor": ""}),
        json!([{"type": "namespace", "name": "files", "tools": [{"name": "read", "description": "Reads.", "parameters": schema}]}]),
        json!({"functionDeclarations": [{"name": "files.read", "description": "Reads.", "parametersJsonSchema": schema}]}),
        json!({"toolConfig": {"tools": [{"toolSpec": {"name": "files.read", "description": "Reads.", "inputSchema": {"json": schema}}}]}}),
        json!([{"name": "files.read", "description": "Reads.", "input_schema": schema}]),
    ] {
        assert_eq!(import(list).unwrap(), expected);
    }
}

#[test]
fn side_effects_follow_the_annotations_and_their_defaults() {
    let tool = |name, annotations| json!({"name": name, "inputSchema": {}, "annotations": annotations});
    let list = json!([
        tool("a", json!({"readOnlyHint": true})),
        tool("b", json!({"destructiveHint": false})),
        tool("c", json!({}))
    ]);
    let tools =
        load(&import(list).unwrap()).at(&path("$.tools")).unwrap().generate(&path("$"), Layout::Compact);
    assert_eq!(
        tools.unwrap(),
        r#"{"a":{"side_effect":"readonly"},"b":{"side_effect":"write"},"c":{"side_effect":"destructive"}}"#
    );
}

#[test]
fn definitions_of_one_name_stay_apart() {
    let tool = |name, kind| json!({"name": name, "inputSchema": {"properties": {"v": {"$ref": "#/$defs/V"}}, "$defs": {"V": {"type": kind}}}});
    let model = load(&import(json!([tool("a", "string"), tool("b", "integer")])).unwrap());
    assert_eq!(model.at(&path("$.argschemas")).unwrap().canon(), r#"{"a":{"v"?:string},"b":{"v"?:integer}}"#);
}

#[test]
fn no_tool_is_lost_without_a_cause() {
    let tool = json!({"name": "a", "inputSchema": {}});
    let cases = [
        (json!([tool, tool]), "two tools"),
        (json!({"tools": [tool], "nextCursor": "2"}), "one page"),
        (json!([{"name": "a", "inputschema": {}}]), "no `inputSchema`"),
        (json!([{"name": "a", "inputSchema": {"type": "string"}}]), "must be object"),
        (json!([{"inputSchema": {}}]), "`name`"),
        (tool, "expected a list"),
    ];
    for (list, cause) in cases {
        assert!(import(list).unwrap_err().message.contains(cause), "{cause}");
    }
}

#[test]
fn arguments_keep_their_order_and_hide_what_the_session_fills() {
    let schema =
        r#"close({z: string, user: string, a: *5 | integer, m?: x | y}) & when({user: root}, {a: 1})"#;
    let expected = r#"{"name":"t","description":"A tool.","inputSchema":{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"integer","default":5},"m":{"type":"string","enum":["x","y"]}},"required":["z"],"additionalProperties":false}}"#;
    assert_eq!(shaped(schema, Target::MCP).unwrap(), expected);
    assert!(
        !shaped("close({k: a, user: string}) | close({k: b, user: string})", Target::MCP)
            .unwrap()
            .contains("user")
    );
}

#[test]
fn strict_entries_keep_to_each_subset_and_describe_the_rest() {
    let schema = r#"close({
        text: meta(string & length(max(9)) & re("^a"), {description: "Text"}), mode?: a | b, mixed?: 1 | a | null, one?: 1,
        tags?: [&: string] & unique() & length(min(2)), pair?: close([string, integer]), any: top, free: map(), loose: list(),
        tree?: meta(%tree, {description: "A tree."}), link: format(uri), sized: length(2), never?: nof(0, top),
        either: map() & nof(1, {a: string}, {b: string}), old?: deprecate(string, {use: text})
    }) & nof(min(1), {mode: top}, {one: top})
    %tree = {kids: [&: %tree]}"#;
    for target in [OPENAI, ANTHROPIC] {
        let schema = if target == OPENAI { schema } else { &schema.replace("[&: %tree]", "integer") };
        let text = shaped(schema, target).unwrap();
        assert_within_subset(&parsed(&text));
        for told in [
            r#"Text. Must also meet: {\"maxLength\":9"#,
            "uniqueItems",
            r#"{\"anyOf\""#,
            "Deprecated: use text.",
        ] {
            assert!(text.contains(told), "{told} is not in {text}");
        }
    }
    let recursive = "%t\n%t = close({next?: %t})";
    assert_within_subset(&parsed(shaped(recursive, OPENAI).unwrap()));
    assert!(shaped(recursive, ANTHROPIC).unwrap_err().contains("recursive"));
    let entry = parsed(shaped("close({a: string, b?: x | y, c: *1 | integer})", OPENAI).unwrap());
    let validator = peer(&entry["parameters"]);
    assert!(validator.is_valid(&json!({"a": "", "b": null, "c": null})));
    assert!(!validator.is_valid(&json!({"a": null, "b": "x", "c": 1})));
}

#[test]
fn a_choice_at_the_root_is_flattened_for_model_apis() {
    let schema = "close({op: get, id: integer}) | close({op: put, body: string})";
    let entry = parsed(shaped(schema, Target { strict: false, ..ANTHROPIC }).unwrap());
    let schema = &entry["input_schema"];
    assert!(
        schema.get("anyOf").is_none()
            && schema["description"].as_str().unwrap().contains("one of these forms")
    );
    let validator = peer(schema);
    assert!(validator.is_valid(&json!({"op": "put", "body": ""})) && !validator.is_valid(&json!({"id": 1})));
}

#[test]
fn what_a_provider_would_refuse_is_an_error() {
    assert!(shaped(r#"{"año": string}"#, ANTHROPIC).unwrap_err().contains("año"));
    assert!(shaped(&format!("{}1", "a: ".repeat(10)), OPENAI).is_ok());
    assert!(shaped(&format!("{}1", "a: ".repeat(11)), OPENAI).unwrap_err().contains("levels"));
    let model = load("a: 1");
    let tool = Tool {
        name: "files.read",
        description: None,
        arguments: model.root(),
        withheld: &[],
        hints: &[],
        policy: None,
    };
    assert!(
        tool.entry(Target::MCP).is_ok()
            && tool.entry(Target { provider: Provider::OpenAi, ..OPENAI }).is_err()
            && tool.entry(ANTHROPIC).is_err()
    );
}
