//! Random programs, small enough that their parts often meet.

use fastrand::Rng;

const LEAVES: &[&str] = &[
    "1",
    "2",
    "3",
    "1.5",
    "x",
    "y",
    "true",
    "null",
    "integer",
    "number",
    "string",
    "top",
    "top",
    "min(2)",
    "max(2)",
    "neq(1)",
    "multiple(2)",
    "re(x)",
    "length(1)",
    "length(max(2))",
    "unique()",
    "{}",
    "[]",
    "map()",
    "list()",
];
const KEYS: [&str; 4] = ["a", "b", "c", "d"];

fn pick<'t>(rng: &mut Rng, from: &[&'t str]) -> &'t str {
    from[rng.usize(..from.len())]
}

/// A value made of the given leaves.
fn value_of(rng: &mut Rng, depth: u32, leaves: &[&str]) -> String {
    if depth == 0 {
        return pick(rng, leaves).to_owned();
    }
    let mut inner = || {
        let depth = rng.u32(..depth);
        value_of(rng, depth, leaves)
    };
    let (a, b) = (inner(), inner());
    match rng.u32(..15) {
        0 => format!("({a}&{b})"),
        1 | 2 => format!("({a}|{b})"),
        3 => format!("(*{}|{b})", pick(rng, &LEAVES[..8])),
        4 => format!("{}{}", pick(rng, &["*", "**"]), pick(rng, &LEAVES[..8])),
        5 => format!("{{p:{a}}}"),
        6 => format!("{{p:{a},q?:{b}}}"),
        7 => format!("close({{p?:{a},q:{b}}})"),
        8 => format!("{{&:{},p:{b}}}", pick(rng, &LEAVES[8..])),
        9 => format!("[&:{a}]"),
        10 => format!("[{a},{b}]"),
        11 => format!("nof(1,{a},{b})"),
        12 => format!("must({a},m)"),
        13 => format!("meta({a},{{title:{}}})", pick(rng, &["s", "t"])),
        _ => format!("{}({a})", pick(rng, &["hide", "type", "deprecate"])),
    }
}

/// A value that means the same anywhere.
pub fn constant(rng: &mut Rng) -> String {
    value_of(rng, 2, LEAVES)
}

/// Statements that refer to each other and to recursive aliases. With `tangled`, those aliases may be met with
/// anything, each other included; without, they are met only with data.
pub fn statements(rng: &mut Rng, tangled: bool) -> Vec<String> {
    let constants = [&LEAVES[..6], &["integer", "top", "top", "{}", "min(2)"]].concat();
    let references =
        ["$.a", "$.b", "$.c.p", "maybe($.d.q)", "key()", "$.a+1", "match($.b,1,x,y)", "pack($.e,_)"];
    let leaves = [&constants[..], &references, if tangled { &["%m", "%n"] } else { &[] }].concat();
    let mut statements: Vec<String> = KEYS.iter().map(|key| format!("{key}?: top")).collect();
    statements.push(format!("%m = {{p?: {}, q?: %m}}", value_of(rng, 1, &constants)));
    statements.push(format!(
        "%n = {}",
        pick(rng, &["integer | [&: %n]", "{p: top, q?: .p}", "{p?: %m, q?: %n}", "*1 | integer"])
    ));
    statements.push(format!("e: {{p: {}}}", value_of(rng, 1, &constants)));
    statements.push(format!(
        "r: {}",
        pick(rng, &["%m", "[&: %n]", "{k?: %n | null}", "%m & {q: {q: {}}}", "nof(1, %m, %n)"])
    ));
    for _ in 0..rng.u32(1..6) {
        let (depth, key) = (rng.u32(..3), pick(rng, &KEYS));
        let others: Vec<&str> =
            leaves.iter().copied().filter(|leaf| !leaf.contains(&format!("$.{key}"))).collect();
        statements.push(format!("{key}: {}", value_of(rng, depth, &others)));
    }
    statements
}
