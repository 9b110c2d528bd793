use serde_json::json;

use crate::{export, judge, load, parsed, peer};

#[test]
fn exports_judge_as_vet_does() {
    let data = [
        "null",
        "0",
        "1",
        "2.5",
        "6",
        r#""""#,
        r#""ab""#,
        r#""a\rb""#,
        r#""a\u00a0b""#,
        "[]",
        "[1]",
        "[1,1]",
        r#"[1,"ab",2]"#,
        "{}",
        r#"{"a":1}"#,
        r#"{"a":"ab"}"#,
        r#"{"a":1,"b":{"a":2}}"#,
        r#"{"a":1,"b":{"a":"ab"}}"#,
    ];
    let schemas = [
        "*1",
        "*1 | null",
        "min(1) & neq(6)",
        "integer & multiple(2) & multiple(3)",
        r#"re("^a.b$")"#,
        r#"re("\\Aa\\Sb\\z")"#,
        "length(min(1) & neq(2))",
        "[&: integer & min(1)] & unique()",
        "[&: top, 1] & rest(string | 2, 0)",
        "list() & members(above(0), string)",
        "contains(integer, 2)",
        "{&: integer} & length(1)",
        "close({a: top}) & members(re(a), string)",
        "{a?: top} & rest(integer, b)",
        "keys(a)",
        "nof(2, integer, min(1), below(3))",
        "nof(max(1), integer, min(1), below(3))",
        "when(map(), {a: 1}, string)",
        "%n\n%n = {a: integer, b?: %n}",
        "$.N\nN: type({a: integer, b?: meta($.N, {title: next})})",
    ];
    for schema in schemas {
        let model = load(&format!("schema: {schema}"));
        let exported = export(&model);
        assert_eq!(exported.losses, [], "{schema}");
        let (ours, theirs) = (judge(&model), peer(&parsed(&exported.schema)));
        for data in data {
            assert_eq!(
                theirs.is_valid(&parsed(data)),
                ours(data),
                "{data} against {schema}: {}",
                exported.schema
            );
        }
    }
}

#[test]
fn every_loss_is_reported_at_its_path() {
    let text = r#"%n = {next?: %n}
        schema: {a: min(b), b: hide(1), c: [&: {k: string}] & unique(k), d: integer & must(min(1), "m"),
        e: integer, f: min(.e), g: bigdecimal, h: deprecate(top, {msg: old}), i: length(multiple(2)), j: 0d5,
        k: map() & members(length(2), string), l: {&: top} & unique(), m: %n, T: type(1)}"#;
    let model = load(text);
    let exported = export(&model);
    let losses: Vec<_> =
        exported.losses.iter().map(|loss| format!("{} {}", loss.path.steps()[1], loss.construct)).collect();
    let expected = [
        "a min",
        "b hide",
        "c unique(k)",
        "d must",
        "f unresolved",
        "g bigdecimal",
        "h deprecate",
        "i length",
        "j exact literal",
        "k members",
        "l unique",
    ];
    assert_eq!(losses, expected);
    let validator = peer(
        &parsed(exported.schema)["$defs"]
            .as_object()
            .map(|defs| json!({"$defs": defs, "$ref": "#/$defs/n"}))
            .unwrap(),
    );
    assert!(validator.is_valid(&json!({"next": {}})) && !validator.is_valid(&json!({"next": 1})));
}

#[test]
fn annotations_are_kept() {
    let model = load(
        r#"schema: meta(format(date) | null, {description: "When.", examples: ["2030-01-01"], default: null})"#,
    );
    let expected = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema", "description": "When.", "examples": ["2030-01-01"],
        "default": null, "anyOf": [{"type": "string", "format": "date"}, {"type": "null"}],
    });
    assert_eq!(parsed(export(&model).schema), expected);
}

#[test]
fn shared_and_deep_values_go_into_definitions() {
    let doubling: String =
        (1..=16).map(|n| format!("T{n}: type({{a?: $.T{0}, b?: $.T{0}}})\n", n - 1)).collect();
    let model = load(&format!("T0: type(integer)\n{doubling}schema: $.T16"));
    assert!(export(&model).schema.to_string().len() < 100_000);
    let links: String =
        (0..300).map(|n| format!("%d{n} = {{next?: %d{}}}\nschema: p{n}?: %d{n}\n", n + 1)).collect();
    let size = export(&load(&format!("%d300 = integer\n{links}"))).schema.to_string().len();
    assert!(size < 300_000, "{size}");
    let model = load(&format!("schema: {}integer", "a: ".repeat(900)));
    assert_eq!(export(&model).schema.to_string().matches("properties").count(), 900);
}
