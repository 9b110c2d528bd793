//! Every valid call has a spelling that a strict export admits, and the guard takes that spelling back.
//!
//! Calls are drawn from generated schemas, and use only keys that those list: strict modes have no others.
//! The `jsonschema` crate says what is valid, on both sides.

use aontu_data::{Format, Tape};
use aontu_guard::Call;
use aontu_jsonschema::{Objects, Provider, Target, import_tools};
use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use crate::support::Desk;

const KEYS: [&str; 5] = ["a", "b", "c", "d", "e"];

fn schema(random: &mut Rng, depth: u32) -> Json {
    let inner = |random: &mut Rng| schema(random, depth - 1);
    match random.u8(..if depth == 0 { 5 } else { 13 }) {
        0 => json!({"type": "integer", "minimum": 0}),
        1 => json!({"type": "string", "maxLength": 3}),
        2 => json!({"type": ["boolean", "null"]}),
        3 => json!({"enum": ["x", 1]}),
        4 => json!({"const": random.choice(["x", "y"])}),
        5 => json!({"type": "array", "items": inner(random)}),
        6 => json!({"type": "array", "prefixItems": [inner(random), inner(random)], "items": false}),
        7 => json!({random.choice(["anyOf", "oneOf"]).unwrap(): [inner(random), inner(random)]}),
        8 => json!({"$ref": "#/$defs/node"}),
        _ => object(random, depth, true),
    }
}

/// Its branches keep to keys of their own, or only ask for its keys, as those of real tools do.
fn object(random: &mut Rng, depth: u32, may_branch: bool) -> Json {
    let listing = |random: &mut Rng, keys: &[&str]| {
        let keys: Vec<_> = keys.iter().filter(|_| random.u8(..3) > 0).collect();
        let required: Vec<_> = keys.iter().filter(|_| random.bool()).collect();
        let properties: Json = keys.iter().map(|key| (**key, schema(random, depth - 1))).collect();
        json!({"type": "object", "properties": properties, "required": required})
    };
    let mut own = listing(random, &KEYS[..2]);
    let names: Vec<_> = own["properties"].as_object().unwrap().keys().cloned().collect();
    let choice = random.choice(["anyOf", "oneOf"]).unwrap();
    match (random.u8(..if may_branch { 9 } else { 1 }), &names[..]) {
        (1, _) => {
            own = json!({"type": "object", choice: [object(random, depth, false), listing(random, &KEYS[1..4])]})
        }
        (2, _) => own[choice] = json!([listing(random, &KEYS[2..4]), listing(random, &KEYS[3..])]),
        (3, [a, b]) => own[choice] = json!([{"required": [a]}, {"required": [b]}]),
        (4, [a, b]) => own["dependentRequired"] = json!({a: [b]}),
        (5, [a, ..]) => {
            own["if"] = json!({"required": [a]});
            (own["then"], own["else"]) = (listing(random, &KEYS[2..4]), listing(random, &KEYS[3..]));
        }
        (6, [a, b]) => own["not"] = json!({"required": [a, b]}),
        (7, _) => own["maxProperties"] = json!(1),
        _ => {}
    }
    own
}

fn sample(random: &mut Rng, schema: &Json, root: &Json) -> Json {
    if schema.get("$ref").is_some() {
        return sample(random, &root["$defs"]["node"], root);
    }
    let branches = ["anyOf", "oneOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let branches: Vec<_> = branches.chain(schema.get("then")).chain(schema.get("else")).collect();
    let branch = random.choice(branches).map(|branch| sample(random, branch, root));
    match (schema["type"].as_str(), schema["prefixItems"].as_array()) {
        (Some("object"), _) => {
            let mut members = branch.and_then(|branch| branch.as_object().cloned()).unwrap_or_default();
            for (key, property) in schema["properties"].as_object().into_iter().flatten() {
                if schema["required"].as_array().is_some_and(|names| names.contains(&json!(key)))
                    || random.bool()
                {
                    members.insert(key.clone(), sample(random, property, root));
                }
            }
            members.into()
        }
        (Some("array"), Some(items)) => items.iter().map(|item| sample(random, item, root)).collect(),
        (Some("array"), None) => {
            (0..random.u8(..3)).map(|_| sample(random, &schema["items"], root)).collect()
        }
        (Some("integer"), _) => random.u8(..3).into(),
        (Some("string"), _) => "s".into(),
        _ => {
            let listed =
                schema["enum"].as_array().and_then(|values| random.choice(values)).or(schema.get("const"));
            branch.or(listed.cloned()).unwrap_or(random.choice([None, Some(true)]).unwrap().into())
        }
    }
}

/// The value with a null for each key that it lacks, in each way that fits the strict schema's structure.
fn spellings(value: &Json, schema: &Json, root: &Json) -> Vec<Json> {
    let product = |members: Vec<Vec<Json>>| {
        members.into_iter().fold(vec![Vec::new()], |rows, choices| {
            let longer = rows
                .iter()
                .flat_map(|row| choices.iter().map(|choice| [row.clone(), vec![choice.clone()]].concat()));
            longer.take(16).collect::<Vec<Vec<Json>>>()
        })
    };
    if let Some(reference) = schema["$ref"].as_str() {
        return spellings(value, root.pointer(&reference[1..]).unwrap(), root);
    }
    let found = match (value, schema["anyOf"].as_array(), schema["properties"].as_object()) {
        (_, Some(arms), _) => return arms.iter().flat_map(|arm| spellings(value, arm, root)).collect(),
        (Json::Object(members), _, Some(listed)) if members.keys().all(|key| listed.contains_key(key)) => {
            let each = listed.iter().map(|(key, schema)| spellings(&value[key], schema, root));
            product(each.collect())
                .into_iter()
                .map(|row| Map::from_iter(listed.keys().cloned().zip(row)).into())
                .collect()
        }
        (Json::Array(items), ..) if schema.get("items").is_some() => {
            let each = items.iter().map(|item| spellings(item, &schema["items"], root));
            product(each.collect()).into_iter().map(Json::from).collect()
        }
        (Json::Object(_) | Json::Array(_), ..) => Vec::new(),
        _ => vec![value.clone()],
    };
    let validator = jsonschema::draft202012::new(
        &json!({"allOf": [schema], "$defs": root.get("$defs").unwrap_or(&json!({}))}),
    )
    .unwrap();
    found.into_iter().filter(|spelling| validator.is_valid(spelling)).collect()
}

/// Where an optional key admits null, strict mode has one spelling for two calls.
fn without_nulls(value: &Json) -> Json {
    match value {
        Json::Object(members) => members
            .iter()
            .filter(|(_, member)| !member.is_null())
            .map(|(key, member)| (key, without_nulls(member)))
            .collect(),
        Json::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

fn strict(desk: &Desk, session: &str, sent: &Json) -> Result<Json, String> {
    let call = Call { null_is_absent: true, ..Call::new("t", None) };
    desk.send(session, call, &sent.to_string())
        .map(|taken| taken.parse().unwrap())
        .map_err(|refusal| refusal.message)
}

#[test]
fn a_valid_call_survives_strict_mode() {
    let rounds = std::env::var("ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let mut calls = 0;
    for seed in 0..rounds {
        let random = &mut Rng::with_seed(seed);
        let mut original = object(random, 2, true);
        let node =
            json!({"type": "object", "properties": {"a": {"type": "string"}, "b": {"$ref": "#/$defs/node"}}});
        original["$defs"] = json!({"node": node});
        // With no key that admits null, one spelling is one call.
        let is_exact = seed % 2 == 0;
        if is_exact {
            original = original
                .to_string()
                .replace(r#"{"type":["boolean","null"]}"#, r#"{"const":true}"#)
                .parse()
                .unwrap();
        }
        let list = json!([{"name": "t", "inputSchema": original}]).to_string();
        let objects = if seed % 3 == 0 { Objects::Open } else { Objects::Closed };
        let imported =
            import_tools(Tape::default().read_str(&list, Format::Json).unwrap(), objects, |_| false);
        let text = imported.unwrap().text.unwrap();
        let desk = Desk::new(&text);
        let exported = |provider| -> Option<Json> {
            let entry =
                desk.registry.tool_entry(&desk.registry.tools()[0], Target { provider, strict: true });
            Some(entry.ok()?.json.to_string().parse().unwrap())
        };
        let openai = &exported(Provider::OpenAiResponses).unwrap()["parameters"];
        let anthropic = exported(Provider::Anthropic)
            .map(|entry| jsonschema::draft202012::new(&entry["input_schema"]).unwrap());
        let validator = jsonschema::draft202012::new(&original).unwrap();
        for _ in 0..10 {
            let call = sample(random, &original, &original);
            if !validator.is_valid(&call) || desk.call("{}", "t", &call.to_string()).is_err() {
                continue;
            }
            let context = || format!("seed {seed}: {call} against\n{text}\n{openai}");
            assert!(anthropic.as_ref().is_none_or(|strict| strict.is_valid(&call)), "{}", context());
            let taken: Vec<_> =
                spellings(&call, openai, openai).iter().map(|sent| strict(&desk, "{}", sent)).collect();
            let is_same =
                |taken: &Json| *taken == call || (!is_exact && without_nulls(taken) == without_nulls(&call));
            assert!(taken.iter().flatten().any(is_same), "{taken:?}, {}", context());
            assert!(
                taken.iter().flatten().all(|taken| validator.is_valid(taken)),
                "{taken:?}, {}",
                context()
            );
            calls += 1;
        }
    }
    assert!(calls > 4 * rounds, "{calls}");
}

#[test]
fn nulls_are_read_beside_defaults_identity_and_computed_keys() {
    let desk = Desk::new(
        "argschemas: t: close({id: integer, user: string, page: *1 | integer, next: add(.page, 1)})
                      | close({name: string, user: string, id?: null, tags?: [&: close({k: *a | b})]})
\ntools: t: from_identity: user: sub",
    );
    let taken = |sent| strict(&desk, r#"{"sub": "u"}"#, &sent);
    let sent = json!({"id": 7, "page": null, "next": null, "name": null, "tags": null});
    assert_eq!(taken(sent), Ok(json!({"id": 7, "user": "u", "page": 1, "next": 2})));
    let sent = json!({"id": null, "page": null, "next": null, "name": "n", "tags": [{"k": null}]});
    assert_eq!(taken(sent), Ok(json!({"id": null, "name": "n", "user": "u", "tags": [{"k": "a"}]})));
    assert!(taken(json!({"id": null, "page": null, "next": null, "name": null, "tags": null})).is_err());
}

#[test]
fn nulls_under_a_recursive_choice_take_bounded_work() {
    let desk = Desk::new(
        "%t = close({a?: integer, k?: %t}) | close({b?: integer, k?: %t}), argschemas: t: close({k: %t})",
    );
    let nested = |members: Json| {
        (0..100).fold(json!({}), |inner, _| {
            let mut level = members.clone();
            level["k"] = inner;
            level
        })
    };
    let taken = strict(&desk, "{}", &json!({"k": nested(json!({"a": null, "b": 1}))}));
    assert_eq!(taken, Ok(json!({"k": nested(json!({"b": 1}))})));
}
