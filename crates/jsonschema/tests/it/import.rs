use aontu_jsonschema::Objects;
use serde_json::json;

use crate::{import, judge, load};

fn assert_judges(schema: &str, objects: Objects, admitted: &[&str], refused: &[&str]) {
    let text = import(schema, objects).unwrap();
    let admits = judge(&load(&text));
    admitted.iter().for_each(|data| assert!(admits(data), "{data} is refused by\n{text}"));
    refused.iter().for_each(|data| assert!(!admits(data), "{data} is admitted by\n{text}"));
}

#[test]
fn ordinary_schemas_read_as_a_person_would_write_them() {
    let cases = [
        (r#"{"type":"integer","minimum":1}"#, "integer & min(1)"),
        (r#"{"type":"string","enum":["GET","HEAD","top","1",1]}"#, r#"GET|HEAD|"top"|"1""#),
        (r#"{"type":"array","items":{"type":"string"}}"#, "[&: string]"),
        (r#"{"type":["string","null"],"maxLength":3}"#, "string & length(max(3))|null"),
        (r#"{"oneOf":[{"type":"string"},{"type":"integer"}]}"#, "string|integer"),
        (r#"{"type":"object","additionalProperties":{"type":"number"}}"#, "{ &: number }"),
        (
            r#"{"type":"array","prefixItems":[{"const":1},{"type":"null"}],"items":false,"minItems":2}"#,
            "close([1 null])",
        ),
        (r#"{"type":"object","anyOf":[{"required":["a"]},{"required":["b"]}]}"#, "{ a:top }|{ b:top }"),
        (r#"{"type":"integer","maximum":9007199254740993}"#, "integer & max(0d9007199254740993)"),
        (r#"{"type":"integer","minimum":1.2,"maximum":1.8}"#, "nof(0, top)"),
    ];
    for (schema, text) in cases {
        assert_eq!(import(schema, Objects::Open).unwrap(), format!("schema: {text}\n"));
    }
}

#[test]
fn text_from_the_schema_stays_text() {
    for text in [
        "$.x",
        "@\"./a.aon\"",
        "\"}) b: top #",
        "a\nb\\",
        "%a",
        "_",
        "nil",
        "&",
        "`",
        "0d1",
        "1e3",
        "\u{2028}\0",
        "<<<<<<< a",
    ] {
        let property = json!({"description": text, "default": {text: text}, "$ref": "#/$defs/a b"});
        let schema =
            json!({"properties": {text: property}, "required": [text], "$defs": {"a b": {"const": text}}});
        let refused = [json!({text: "other"}).to_string(), "{}".into()];
        assert_judges(
            &schema.to_string(),
            Objects::Open,
            &[&json!({text: text}).to_string()],
            &[&refused[0], &refused[1]],
        );
    }
}

#[test]
fn draft_07_keeps_its_own_meaning() {
    let schema = r##"{"$schema":"http://json-schema.org/draft-07/schema#",
        "items":[{"$ref":"#n","maximum":1}], "additionalItems":false, "prefixItems":[false],
        "dependencies":{"a":["b"],"c":{"maxProperties":1}}, "definitions":{"n":{"$id":"#n","type":"integer"}}}"##;
    let refused = [r#"["x"]"#, "[1,2]", r#"{"a":1}"#, r#"{"c":1,"d":1}"#];
    assert_judges(schema, Objects::Open, &["[5]", "[]", r#"{"a":1,"b":1}"#], &refused);
    assert_judges(r#"{"minimum":1,"exclusiveMinimum":true}"#, Objects::Open, &["1.5"], &["1"]);
}

#[test]
fn other_generators_spellings_keep_their_meaning() {
    let schema = r#"{"type":"object","required":null,"$defs":[],"properties":{
        "a":{"type":"string","enum":["x"],"nullable":true,"required":true,"pattern":null},
        "b":{"type":"object","properties":[],"required":false,"nullable":false}}}"#;
    let refused = ["{}", r#"{"a":"y"}"#, r#"{"a":"x","b":null}"#];
    assert_judges(schema, Objects::Closed, &[r#"{"a":null}"#, r#"{"a":"x","b":{"c":1}}"#], &refused);
    assert_judges(
        r#"{"type":"OBJECT","properties":{"a":{"type":"INTEGER"}}}"#,
        Objects::Open,
        &["{}"],
        &[r#"{"a":""}"#],
    );
    assert!(import(r#"{"type":"OBJECT","properties":{"a":{"max_length":1}}}"#, Objects::Open).is_err());
    assert!(import(r#"{"type":null}"#, Objects::Open).is_err());
    for (pattern, matching, other) in [
        (r"(?i)^[a-f]+$|^x", "AB", "gx"),
        (r"^(?i)(?!no)\w+\Z", "yes", "NO"),
        (r"(?s)^a.b$", "a\nb", "ab"),
        (r"^(?P<year>\d{4})$", "2030", "203"),
        (r"^[[:upper:]][^[:digit:][:space:]]+[_-[:punct:]]$", "Ab[", "A1["),
    ] {
        let [matching, other] = [matching, other].map(|text| json!(text).to_string());
        assert_judges(&json!({"pattern": pattern}).to_string(), Objects::Open, &[&matching], &[&other]);
    }
    for pattern in ["(?m)^a", "[[:^alpha:]]", "[[:nope:]]", "(?P<a>.)(?P=a)"] {
        assert!(import(&json!({"pattern": pattern}).to_string(), Objects::Open).is_err(), "{pattern}");
    }
}

#[test]
fn references_follow_ids_and_the_dynamic_scope() {
    let schema = r##"{"$id":"https://example.com/a/root","$ref":"../list","$defs":{
        "mine":{"$dynamicAnchor":"item","$ref":"#/$defs/a~1b%25"}, "a/b%":{"type":"string"},
        "list":{"$id":"/list","items":{"$dynamicRef":"#item"},"$defs":{"any":{"$dynamicAnchor":"item"}}}}}"##;
    assert_judges(schema, Objects::Open, &[r#"["x"]"#], &["[1]"]);
}

#[test]
fn closing_keeps_every_listed_key_and_loosens_nothing() {
    let schema = r##"{"type":"object","allOf":[{"$ref":"#/$defs/base"},{"properties":{"b":{"properties":{}}}}],
        "if":{"required":["b"]},"then":{"properties":{"c":{"type":"integer"}}},
        "not":{"$ref":"#/$defs/admin"},"properties":{"owner":{"$ref":"#/$defs/admin"}},
        "$defs":{"base":{"properties":{"a":{"properties":{"x":true},"additionalProperties":true}}},
                 "admin":{"properties":{"role":{"const":"admin"}},"required":["role"]}}}"##;
    let admitted = [r#"{"a":{"y":1},"b":{"free":1},"c":1}"#, r#"{"owner":{"role":"admin"}}"#];
    let refused = [r#"{"z":1}"#, r#"{"role":"admin","c":1}"#, r#"{"owner":{"role":"admin","z":1}}"#];
    assert_judges(schema, Objects::Closed, &admitted, &refused);
}

#[test]
fn what_cannot_be_expressed_is_an_error_with_its_place() {
    let cases = [
        (r#"{"properties":{"a/b":{"pattern":"(?<=x)"}}}"#, "/properties/a~1b/pattern", "`pattern`"),
        (r#"{"anyOf":[true,{"$ref":"https://example.com/s.json"}]}"#, "/anyOf/1/$ref", "never fetched"),
        (r##"{"$ref":"#/$defs/gone"}"##, "/$ref", "names nothing"),
        (
            r##"{"properties":{"a":{"$ref":"#/$defs/b"}},"not":{"$ref":"#/$defs/b"},"$defs":{"b":{"$ref":"#"}}}"##,
            "",
            "itself",
        ),
        (r#"{"type":"float"}"#, "/type", "`type`"),
        (r#"{"items":{"required":true}}"#, "/items/required", "`required`"),
        (r#"{"maxLength":"3"}"#, "/maxLength", "`maxLength`"),
        (r#"{"$schema":"https://example.com/own"}"#, "/$schema", "`$schema`"),
        ("[]", "", "a schema must be"),
    ];
    for (schema, pointer, cause) in cases {
        let error = import(schema, Objects::Open).unwrap_err();
        assert!(error.pointer == pointer && error.message.contains(cause), "{schema}: {error}");
    }
}

#[test]
fn deep_and_multiplying_schemas_end_quickly() {
    let nested = |depth| r#"{"type":"array","items":"#.repeat(depth) + "true" + &"}".repeat(depth);
    assert_judges(&nested(128), Objects::Open, &["[[[]]]"], &["[[1]]"]);
    assert!(import(&nested(129), Objects::Open).unwrap_err().message.contains("128"));
    let chain = |length: usize, link: &dyn Fn(serde_json::Value) -> serde_json::Value| {
        let mut links: Vec<_> =
            (1..length).map(|next| link(json!({"$ref": format!("#/$defs/{next}")}))).collect();
        links.push(json!({"type": "string"}));
        let definitions: serde_json::Value =
            links.into_iter().enumerate().map(|(n, link)| (n.to_string(), link)).collect();
        import(&json!({"$ref": "#/$defs/0", "$defs": definitions}).to_string(), Objects::Open)
    };
    assert!(chain(2000, &|next| json!({"properties": {"a": next, "b": next}})).unwrap().len() < 200_000);
    let parts: Vec<_> = (0..3000).map(|n| json!({"properties": {n.to_string(): {"type": "null"}}})).collect();
    assert_judges(
        &json!({"allOf": parts}).to_string(),
        Objects::Open,
        &[r#"{"0":null}"#],
        &[r#"{"2999":1}"#],
    );
    let doubling = chain(60, &|next| json!({"anyOf": [next, next], "unevaluatedProperties": false}));
    assert!(doubling.unwrap_err().message.contains("limit"));
}
