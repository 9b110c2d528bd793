//! Whatever is allowed is, as dispatched, valid with nothing filled in, and holds the session's identity.

use aontu_eval::Path;
use aontu_guard::Call;
use aontu_vet::{Checker, Filling, Options, Scratch};
use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use crate::support::{Desk, load};

const KEYS: [&str; 4] = ["a", "b", "c", "me"];
const SCHEMAS: [&str; 16] = [
    "integer",
    "string",
    "top",
    "top",
    "*1 | integer",
    "*7 | integer & max(9)",
    "*u | string",
    "integer & max(5)",
    "string | null",
    "[&: integer] & length(max(1))",
    "{ k: *1 | integer }",
    "close({ k?: integer })",
    "min(.a)",
    ".me",
    "add(.a, 1)",
    "match(.a, 1, *2 | integer, top)",
];

fn arguments_schema(rng: &mut Rng, is_overlay: bool) -> String {
    let mut fields = Vec::new();
    for key in KEYS {
        // The last few schemas read `a` and `me`.
        let choices = if matches!(key, "a" | "me") || is_overlay { 12 } else { SCHEMAS.len() };
        if !is_overlay || rng.u8(..4) == 0 {
            fields.push(format!(
                "{key}{}: {}",
                if rng.bool() { "?" } else { "" },
                SCHEMAS[rng.usize(..choices)]
            ));
        }
    }
    let map = format!("{{ {} }}", fields.join(", "));
    match rng.u8(..5) {
        0 | 1 if !is_overlay => format!("close({map})"),
        2 => format!("{map} & length(max(3))"),
        _ => map,
    }
}

fn registry(rng: &mut Rng) -> String {
    let guard = match rng.u8(..3) {
        0 => String::new(),
        1 => format!("guard: t: arguments: {}", arguments_schema(rng, true)),
        _ => format!(
            "guard: pack($.argschemas, close({{ tool: key(), arguments: _ }}))\nguard: t: arguments: {}",
            arguments_schema(rng, true)
        ),
    };
    format!(
        "argschemas: type({{ t: {} }})\ntools: t: from_identity: me: id\n{guard}",
        arguments_schema(rng, false)
    )
}

fn value(rng: &mut Rng) -> Json {
    let values = [
        json!(1),
        json!(1),
        json!(2),
        json!(7),
        json!("u"),
        json!("v"),
        json!(null),
        json!({}),
        json!({"k": null}),
        json!([1]),
    ];
    values[rng.usize(..values.len())].clone()
}

#[test]
fn an_allowed_call_is_valid_as_dispatched_and_holds_the_identity() {
    let (mut rng, mut allowed, mut filled) = (Rng::with_seed(6), 0, 0);
    for _ in 0..1000 {
        let text = registry(&mut rng);
        let Ok(registry) = load(&text) else { continue };
        let exact = |anchor| {
            let options = Options { filling: Filling::Nothing, ..Options::default() };
            Checker::new(registry.model().clone(), Path::parse(anchor).unwrap(), options).ok()
        };
        let (by_schema, by_guard) = (exact("argschemas.t").unwrap(), exact("guard.t"));
        let desk = Desk { registry, gate: Default::default() };
        for _ in 0..40 {
            let keys: Vec<_> =
                KEYS.into_iter().filter(|key| rng.u8(..10) < if *key == "me" { 1 } else { 4 }).collect();
            let sent: Map<_, _> = keys.into_iter().map(|key| (key.to_owned(), value(&mut rng))).collect();
            let (session, null_is_absent) = (json!({"id": value(&mut rng)}), rng.bool());
            let call = Call { null_is_absent, ..Call::new("t", None) };
            let Ok(dispatched) = desk.send(&session.to_string(), call, &json!(sent).to_string()) else {
                continue;
            };

            let case = format!("{text}\n{session} sent {sent:?} and got {dispatched}");
            let arguments: Json = serde_json::from_str(&dispatched).unwrap();
            let whole = json!({"tool": "t", "arguments": arguments}).to_string();
            assert!(by_schema.check(dispatched.as_bytes(), &mut Scratch::default()).is_valid(), "{case}");
            assert!(
                by_guard
                    .iter()
                    .all(|guard| guard.check(whole.as_bytes(), &mut Scratch::default()).is_valid()),
                "{case}"
            );
            assert!(!sent.contains_key("me") && !session["id"].is_null(), "{case}");
            // A default may also lie inside an identity that is an object.
            let is_completed = (&session["id"], &arguments["me"]) == (&json!({}), &json!({"k": 1}));
            assert!(arguments["me"] == session["id"] || is_completed, "{case}");
            let scalars = sent.iter().filter(|(_, value)| value.is_number() || value.is_string());
            scalars.for_each(|(key, value)| assert_eq!(arguments[key], *value, "{case}"));
            allowed += 1;
            filled += usize::from(arguments.as_object().unwrap().len() > sent.len() + 1);
        }
    }
    assert!(allowed > 500 && filled > 100, "{allowed} allowed, {filled} filled");
}
