//! Random maps whose fields are compared with their siblings, in every kind of place, and data for them.

use fastrand::Rng;

const KINDS: &[&str] = &[
    "integer",
    "integer",
    "number",
    "number",
    "top",
    "top",
    "string",
    "integer & max(2)",
    "integer & min(2)",
    "min(1) & max(3) & neq(2)",
    "length(1)",
];
const ODD_KINDS: &[&str] = &[
    "2",
    "(*2 | integer)",
    "(integer | null)",
    "hide(integer)",
    "deprecate(integer)",
    "nof(0, 3)",
    "{}",
    "key()",
];
const ATOMS: &[&str] = &["min(§)", "max(§)", "above(§)", "below(§)", "neq(§)"];
const ODD_ATOMS: &[&str] = &[
    "neq(§, 2)",
    "min(§ + 1)",
    "max(maybe(§))",
    "must(min(§), m)",
    "(min(§) | null)",
    "super(min(§))",
    "pref(min(§))",
    "*min(§)",
    "meta(min(§), {title: t})",
    "pick([{k: min(§)}], k)",
    "§",
];
/// A schema around the map, and data around its data.
const WRAPPERS: &[(&str, &str)] = &[
    ("§", "§"),
    ("close(§)", "§"),
    ("[&: §]", "[§,§]"),
    ("{&: §}", r#"{"x":§}"#),
    ("{x: §, y?: §}", r#"{"x":§}"#),
    ("§ | §", "§"),
    ("*§ | null", "§"),
    ("({k: 1} & §) | ({k?: 2} & §)", "§"),
    ("§ & §", "§"),
    ("§ & {next?: $.T}", r#"{"a":1,"b":2,"next":§}"#),
    ("map() & nof(0, §)", "§"),
    ("§ & when(§, {a: 1})", "§"),
    ("list() & contains(§, 0)", "[§]"),
    ("{x: hide(§)}", r#"{"x":§}"#),
    ("{x: §, y: .x}", r#"{"x":§,"y":§}"#),
    ("{x: §, a: integer, b: .x.b}", r#"{"x":§,"a":1,"b":2}"#),
    ("pack([x], §)", r#"{"x":§}"#),
    ("{&: min(.a)} & §", "§"),
];
const VALUES: &[&str] =
    &["1", "2", "3", "1", "2", "3", "2.0", "2.5", "1e30", r#""x""#, r#""\u00e9""#, "true", "null", "{}"];
const KEYS: [&str; 3] = ["a", "b", "c"];

fn pick(random: &mut Rng, from: &[&'static str]) -> &'static str {
    from[random.usize(..from.len())]
}

fn mostly(random: &mut Rng, usual: &[&'static str], odd: &[&'static str]) -> &'static str {
    let from = if random.u8(..10) == 0 { odd } else { usual };
    pick(random, from)
}

fn fill(text: &str, mut part: impl FnMut() -> String) -> String {
    text.split('§').map(str::to_owned).reduce(|before, after| before + &part() + &after).unwrap()
}

fn map(random: &mut Rng) -> String {
    let fields = KEYS.map(|key| {
        let mut field = format!("{key}{}: {}", pick(random, &["", "?"]), mostly(random, KINDS, ODD_KINDS));
        for _ in 0..[0, 0, 0, 1, 1, 2][random.usize(..6)] {
            field += &format!(
                " & {}",
                mostly(random, ATOMS, ODD_ATOMS).replace('§', &format!(".{}", pick(random, &KEYS)))
            );
        }
        field
    });
    format!("{{{}}}", fields.join(", "))
}

/// With it comes what `data` needs to wrap a map likewise.
pub fn schema(random: &mut Rng) -> (String, &'static str) {
    let (schema, data) = WRAPPERS[random.usize(..WRAPPERS.len())];
    (fill(schema, || map(random)), data)
}

pub fn data(random: &mut Rng, wrapper: &str) -> String {
    fill(wrapper, || {
        let member = |key: &&str| {
            (random.u8(..5) > 0).then(|| format!("{key:?}:{}", mostly(random, &VALUES[..7], VALUES)))
        };
        format!("{{{}}}", KEYS.iter().filter_map(member).collect::<Vec<_>>().join(","))
    })
}
