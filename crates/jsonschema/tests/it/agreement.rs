//! Random schemas mean the same to the `jsonschema` crate, to `vet` once imported, and once exported again.

use aontu_jsonschema::{Objects, Provider, Target};
use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::tools::{assert_within_subset, entry};
use crate::{export, import, judge, load, parsed, path, peer};

const KEYS: [&str; 4] = ["a", "b", "ab", "top"];
const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
const PATTERNS: [&str; 6] = ["^a", "b$", "^.$", r"\S", "^(?!a).", "^(?:t|(?=.b)a)"];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn data(random: &mut Rng, depth: u32) -> Json {
    match random.u8(..if depth == 0 { 5 } else { 10 }) {
        0 => pick(random, &[None, Some(true), Some(false)]).into(),
        1 | 2 => random.i8(-1..4).into(),
        3 => pick(random, &[0.5, 1.5]).into(),
        4 => pick(random, &["", "a", "b", "ab", "top"]).into(),
        5 | 6 => (0..random.u8(..4)).map(|_| data(random, depth - 1)).collect(),
        _ => (0..random.u8(..4)).map(|_| (pick(random, &KEYS), data(random, depth - 1))).collect(),
    }
}

/// `references` are the ones that cannot loop here: any, once a member has been entered.
fn schema(random: &mut Rng, depth: u32, references: &[&str]) -> Json {
    if random.u8(..12) == 0 {
        return (random.u8(..3) > 0).into();
    }
    let keyword = |random: &mut Rng| {
        let member = |random: &mut Rng| schema(random, depth - 1, &["#", "#/$defs/d"]);
        let itself = |random: &mut Rng| schema(random, depth - 1, references);
        let count = random.u8(1..4);
        let (names, value): (&[&str], Json) = match random.u8(..if depth == 0 { 12 } else { 30 }) {
            0 | 1 => (&["type"], pick(random, &TYPES).into()),
            2 => (&["type"], json!([pick(random, &TYPES[..3]), pick(random, &TYPES[3..])])),
            3 => (&["const", "default"], data(random, 1)),
            4 => (&["enum"], (0..count).map(|_| data(random, 1)).collect()),
            5 => (
                &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
                pick(random, &[0.5, 1.0, 2.0]).into(),
            ),
            6 => (
                &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"],
                random.u8(..3).into(),
            ),
            7 => (&["pattern", "description"], pick(random, &PATTERNS).into()),
            8 => (&["required"], json!([pick(random, &KEYS)])),
            9 => (&["uniqueItems", "deprecated"], true.into()),
            10 if !references.is_empty() => (&["$ref"], pick(random, references).into()),
            10 | 11 => (&["dependentRequired"], json!({pick(random, &KEYS): [pick(random, &KEYS)]})),
            12..=14 => (&["properties"], (0..count).map(|_| (pick(random, &KEYS), member(random))).collect()),
            15 => (&["patternProperties"], json!({pick(random, &PATTERNS[..4]): member(random)})),
            16..=19 => (&["items", "contains", "additionalProperties", "propertyNames"], member(random)),
            20 => (&["unevaluatedItems", "unevaluatedProperties"], member(random)),
            21 => (&["unevaluatedItems", "unevaluatedProperties"], false.into()),
            22 => (&["prefixItems"], (0..count).map(|_| member(random)).collect()),
            23 => (&["dependentSchemas"], json!({pick(random, &KEYS): itself(random)})),
            24 => return vec![("if", itself(random)), (pick(random, &["then", "else"]), itself(random))],
            25 => {
                return vec![
                    ("contains", member(random)),
                    (pick(random, &["minContains", "maxContains"]), random.u8(..3).into()),
                ];
            }
            26 => (&["not"], itself(random)),
            _ => (&["allOf", "anyOf", "oneOf"], (0..count).map(|_| itself(random)).collect()),
        };
        vec![(pick(random, names), value)]
    };
    (0..random.u8(1..4)).flat_map(|_| keyword(random)).collect()
}

#[test]
fn import_and_export_keep_the_meaning() {
    let rounds = std::env::var("ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    let (mut admitted, mut refused) = (0, 0);
    for seed in 0..rounds {
        let random = &mut Rng::with_seed(seed);
        let mut original = schema(random, 3, &["#/$defs/d"]);
        if original.is_object() {
            original["$defs"] = json!({"d": schema(random, 2, &[])});
        }
        let text = import(&original.to_string(), Objects::Open)
            .unwrap_or_else(|error| panic!("{error}: {original}"));
        let model = load(&text);
        let exported = export(&model);
        assert_eq!(exported.losses, [], "{text}");
        let closed = judge(&load(&import(&original.to_string(), Objects::Closed).unwrap()));
        let (expected, imported, again) = (peer(&original), judge(&model), peer(&parsed(&exported.schema)));
        let as_argument = load(&format!("{text}arguments: value?: $.schema"));
        for provider in [Provider::OpenAiResponses, Provider::Anthropic] {
            let arguments = as_argument.at(&path("$.arguments")).unwrap();
            match entry(arguments, Target { provider, strict: true }) {
                Ok(entry) => assert_within_subset(&entry),
                Err(error) => {
                    assert!(provider == Provider::Anthropic && error.contains("recursive"), "{error}")
                }
            }
        }
        for _ in 0..30 {
            let data = data(random, 2);
            let is_valid = expected.is_valid(&data);
            assert_eq!(
                imported(&data.to_string()),
                is_valid,
                "seed {seed}: {data} against {original}\n{text}"
            );
            assert_eq!(
                again.is_valid(&data),
                is_valid,
                "seed {seed}: {data} against {}\n{text}",
                exported.schema
            );
            assert!(
                is_valid || !closed(&data.to_string()),
                "seed {seed}: closing admits {data} against {original}"
            );
            *(if is_valid { &mut admitted } else { &mut refused }) += 1;
        }
    }
    assert!(admitted > 5 * rounds && refused > 5 * rounds, "{admitted} admitted, {refused} refused");
}
