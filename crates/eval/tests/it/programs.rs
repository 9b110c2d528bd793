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

/// Each `§` stands for a value.
const COMPOUNDS: &[&str] = &[
    "(§&§)",
    "(§|§)",
    "(§|§)",
    "(*§|§)",
    "*§",
    "**§",
    "{p:§}",
    "{p:§,q?:§}",
    "close({p?:§,q:§})",
    "{&:§,p:§}",
    "{&:§,&:§}",
    "[&:§]",
    "[&:§,§]",
    "[§,§]",
    "nof(1,§,§)",
    "must(§,m)",
    "when(§,§)",
    "contains(§)",
    "meta(§,{title:s})",
    "meta(§,{title:t})",
    "hide(§)",
    "type(§)",
    "deprecate(§)",
    "close(§)",
    "open(§)",
    "copy(§)",
    "pref(§)",
    "super(§)",
    "pack([p,q],§)",
];
const READS: &[&str] = &[
    "$.a",
    "$.b",
    "$.c.p",
    "$.e",
    "$.T",
    "%m",
    "%n",
    ".p",
    "..p",
    "maybe(.q)",
    "maybe($.d.q)",
    "min(.p)",
    "key()",
    "_+1",
    "$.a+1",
    "match($.b,1,x,y)",
    "pack($.e,_)",
    "each($.e,_)",
];

/// A value made of the given leaves.
fn value_of(rng: &mut Rng, depth: u32, leaves: &[&str]) -> String {
    if depth == 0 {
        return pick(rng, leaves).to_owned();
    }
    let mut pieces = pick(rng, COMPOUNDS).split('§');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let depth = rng.u32(..depth);
        text += &(value_of(rng, depth, leaves) + piece);
    }
    text
}

/// A value that means the same anywhere.
pub fn constant(rng: &mut Rng) -> String {
    value_of(rng, 2, LEAVES)
}

/// Statements that refer to each other, to their siblings and to recursive definitions.
pub fn statements(rng: &mut Rng) -> Vec<String> {
    let constants = [&LEAVES[..6], &["integer", "top", "top", "{}", "min(2)"]].concat();
    let leaves = [LEAVES, READS].concat();
    let mut statements: Vec<String> = KEYS.iter().map(|key| format!("{key}?: top")).collect();
    statements.push(format!("%m = {{p?: {}, q?: %m}}", value_of(rng, 1, &constants)));
    statements.push(format!(
        "%n = {}",
        pick(rng, &["integer | [&: %n]", "{p: top, q?: .p}", "{p?: %m, q?: %n}", "*1 | integer", "{&: %n}"])
    ));
    statements.push(format!(
        "T: {}",
        pick(rng, &["type({p?: integer, q?: $.T})", "type(null | [&: $.T])", "{q?: $.T}"])
    ));
    statements.push(format!("e: {{p: {}}}", value_of(rng, 1, &constants)));
    for _ in 0..rng.u32(1..4) {
        let (depth, key) = (rng.u32(..4), pick(rng, &KEYS));
        statements.push(format!("{key}: {}", value_of(rng, depth, &leaves)));
    }
    statements
}
