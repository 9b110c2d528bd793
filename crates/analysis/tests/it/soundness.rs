//! Random pairs of schemas, mostly near each other, with data made without the analysis's own sampler.
//! `SOUNDNESS_ROUNDS` asks for a longer run.

use aontu_analysis::{Profile, Scope, shortfalls};
use aontu_vet::{Checker, Options, Scratch, Verdict};
use fastrand::Rng;

use crate::{path, schema};

const KEYS: [&str; 3] = ["a", "b", "c"];
const DATA: [&str; 20] = [
    "0", "1", "2", "3", "4", "6", "-1", "1.5", "2.0", "\"\"", "\"a\"", "\"b\"", "\"ab\"", "\"abc\"",
    "\"ba\"", "true", "false", "null", "{}", "[]",
];
const LEAVES: [&str; 46] = [
    "1",
    "2",
    "1.0",
    "1.5",
    "a",
    "ab",
    "true",
    "null",
    "top",
    "integer",
    "number",
    "float",
    "string",
    "boolean",
    "map()",
    "list()",
    "min(1)",
    "max(3)",
    "above(0)",
    "below(3)",
    "neq(1)",
    "neq(a)",
    "multiple(2)",
    "multiple(1.5)",
    "integer&min(1)&max(2)",
    "min(ab)",
    "re(\"^a\")",
    "re(\"^(a|b)$\")",
    "re(\"b$\")",
    "length(1)",
    "length(max(2))",
    "string&length(min(1))",
    "*1",
    "*2|integer",
    "*a|b",
    "1|2|3",
    "a|b",
    "true|false",
    "*null|string",
    "must(min(1),m)",
    "nof(0,2)",
    "when(number,max(2))",
    "%tree",
    "$.limit",
    "max($.limit)",
    "key()",
];
const READERS: [&str; 11] = [
    ".a",
    ".b",
    "min(.a)",
    "integer&max(.b)",
    ".a+1",
    "match(.a,1,a,b)",
    "match(.b,integer,*1|integer,string)",
    "maybe(.c)",
    "neq(.c)",
    "{a: ..a+1 & 3}",
    "must(min(.a),m)",
];
const ATOMS: [&str; 7] = [
    "length(max(1))",
    "length(min(2))",
    "length(2)",
    "unique()",
    "must({a:top},m)",
    "contains(1)",
    "nof(0,{b:1})",
];
const PREAMBLES: [&str; 5] = [
    "%tree = {a?: integer, b?: %tree}\nlimit: hide(2)",
    "%tree = {a?: number, b?: %tree}\nlimit: hide(2)",
    "%tree = {a?: integer, b?: %tree}\nlimit: hide(3)",
    "%tree = integer|[&: %tree]\nlimit: hide(2)",
    "%tree = close({a: *1|integer, b?: %tree})\nlimit: hide(2)",
];

#[derive(Clone)]
enum Schema {
    Leaf(&'static str),
    Either(Vec<Schema>),
    Wrapped(&'static str, Box<Schema>),
    Container {
        is_list: bool,
        members: Vec<(bool, Schema)>,
        template: Option<Box<Schema>>,
        atom: Option<&'static str>,
    },
}

impl Schema {
    fn random(random: &mut Rng, depth: usize) -> Schema {
        let inner = |random: &mut Rng| Schema::random(random, depth.saturating_sub(1));
        match random.usize(..if depth == 0 { 5 } else { 16 }) {
            0 if random.bool() => Schema::Leaf(random.choice(READERS).unwrap()),
            0..5 => Schema::Leaf(random.choice(LEAVES).unwrap()),
            5..8 => Schema::Either(vec![inner(random), inner(random)]),
            8 => Schema::Wrapped(random.choice(["hide", "*", "type"]).unwrap(), Box::new(inner(random))),
            kind => {
                let container = Schema::Container {
                    is_list: kind >= 14,
                    members: (0..random.usize(..4))
                        .map(|_| (random.usize(..3) == 0, inner(random)))
                        .collect(),
                    template: (random.usize(..4) == 0).then(|| Box::new(inner(random))),
                    atom: random.choice(ATOMS).filter(|_| random.usize(..5) == 0),
                };
                if random.bool() { Schema::Wrapped("close", Box::new(container)) } else { container }
            }
        }
    }

    fn mutate(&mut self, random: &mut Rng) {
        match (&mut *self, random.usize(..10)) {
            (_, 0) => *self = Schema::Either(vec![self.clone(), Schema::random(random, 1)]),
            (Schema::Leaf(_), _) => *self = Schema::random(random, 0),
            (Schema::Wrapped(_, inner), 1) => *self = (**inner).clone(),
            (Schema::Wrapped(_, inner), _) | (Schema::Container { template: Some(inner), .. }, 1 | 2) => {
                inner.mutate(random)
            }
            (Schema::Either(arms), _) => random.choice(arms.iter_mut()).unwrap().mutate(random),
            (Schema::Container { atom, .. }, 3) => *atom = random.choice(ATOMS).filter(|_| random.bool()),
            (Schema::Container { members, .. }, 4) if members.len() < KEYS.len() => {
                members.push((random.bool(), Schema::random(random, 0)))
            }
            (Schema::Container { members, .. }, 5) => drop(members.pop()),
            (Schema::Container { members, .. }, choice) => match random.choice(members.iter_mut()) {
                Some((optional, _)) if choice == 6 => *optional ^= true,
                Some((_, member)) => member.mutate(random),
                None => {}
            },
        }
    }

    fn text(&self) -> String {
        match self {
            Schema::Leaf(text) => (*text).into(),
            Schema::Either(arms) => {
                arms.iter().map(|arm| format!("({})", arm.text())).collect::<Vec<_>>().join("|")
            }
            Schema::Wrapped(name, inner) => format!("{name}({})", inner.text()),
            Schema::Container { is_list, members, template, atom } => {
                let member = |((optional, member), key): (&(bool, Schema), &str)| match is_list {
                    true => member.text(),
                    false => format!("{key}{}: {}", if *optional { "?" } else { "" }, member.text()),
                };
                let template = template.iter().map(|template| format!("&: {}", template.text()));
                let inside =
                    template.chain(members.iter().zip(KEYS).map(member)).collect::<Vec<_>>().join(", ");
                let (open, close) = if *is_list { ('[', ']') } else { ('{', '}') };
                format!("{open}{inside}{close}{}", atom.map(|atom| format!(" & {atom}")).unwrap_or_default())
            }
        }
    }

    /// Data of about this shape.
    fn data(&self, random: &mut Rng) -> String {
        let any = |random: &mut Rng| random.choice(DATA).unwrap().to_owned();
        match self {
            Schema::Leaf("%tree") => random
                .choice([
                    r#"{"a":1.5}"#,
                    r#"{"b":{"a":1}}"#,
                    r#"{"b":{"b":{"a":1.5}}}"#,
                    "[[1],2]",
                    "{}",
                    "1",
                ])
                .unwrap()
                .into(),
            Schema::Leaf(text) if text.contains(['1', '2', '3']) && random.bool() => {
                random.usize(1..4).to_string()
            }
            Schema::Leaf(_) => any(random),
            Schema::Either(arms) => random.choice(arms).unwrap().data(random),
            Schema::Wrapped(_, inner) => inner.data(random),
            Schema::Container { is_list, members, template, .. } => {
                let mut parts = Vec::new();
                for (index, key) in KEYS.iter().chain(&["d"]).enumerate() {
                    let member = members.get(index).map(|(_, member)| member);
                    if random.usize(..4) < if member.is_some() { 3 } else { 1 } {
                        let value = member
                            .or(template.as_deref())
                            .map(|member| member.data(random))
                            .unwrap_or_else(|| any(random));
                        parts.push(if *is_list { value } else { format!("\"{key}\":{value}") });
                    }
                }
                if *is_list { format!("[{}]", parts.join(",")) } else { format!("{{{}}}", parts.join(",")) }
            }
        }
    }
}

#[derive(Debug, Default)]
struct Tally {
    proved: usize,
    admitted: usize,
    witnessed: usize,
    unwitnessed: usize,
    undecided: usize,
}

#[test]
fn a_yes_is_true_and_a_witness_separates() {
    let rounds = std::env::var("SOUNDNESS_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    let (mut tally, mut faults) = (Tally::default(), Vec::new());
    for seed in 0..rounds {
        let mut random = Rng::with_seed(seed);
        let depth = random.usize(1..4);
        let one = Schema::random(&mut random, depth);
        let mut other = one.clone();
        (0..random.usize(1..3)).for_each(|_| other.mutate(&mut random));
        let first = random.choice(PREAMBLES).unwrap();
        let second = if random.usize(..4) == 0 { random.choice(PREAMBLES).unwrap() } else { first };
        let sides = [
            (format!("{first}\nv: {}", one.text()), &one),
            (format!("{second}\nv: {}", other.text()), &other),
        ];
        for (general, specific) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
            let data: Vec<String> = (0..80)
                .map(|turn| if turn % 4 == 0 { general.1 } else { specific.1 }.data(&mut random))
                .collect();
            let profile = random.choice([Profile::Values, Profile::Defaults, Profile::Fills]).unwrap();
            if let Some(fault) = check(&general.0, &specific.0, profile, &data, &mut tally) {
                faults.push(format!(
                    "seed {seed}, {profile:?}: {fault}\n--- general\n{}\n--- specific\n{}\n",
                    general.0, specific.0
                ));
            }
        }
    }
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{} faults\n{}", faults.len(), faults[..faults.len().min(12)].join("\n"));
    // The test means nothing unless each kind of answer is common.
    let enough = rounds as usize / 5;
    assert!(tally.proved > enough && tally.admitted > 10 * enough && tally.witnessed > enough, "{tally:?}");
    println!("{tally:?}");
}

fn check(
    general: &str,
    specific: &str,
    profile: Profile,
    data: &[String],
    tally: &mut Tally,
) -> Option<String> {
    let models = [schema(general).ok()?, schema(specific).ok()?];
    let found = shortfalls(&models[0], &models[1], &Scope { anchor: path("v"), by: None }, profile).ok()?;
    let [general, specific] = models.map(|model| Checker::new(model, path("v"), Options::default()).unwrap());
    let mut scratch = Scratch::default();
    let mut filled = |checker: &Checker, json: &str| {
        let outcome = checker.check(json.as_bytes(), &mut scratch);
        outcome
            .dispatched()
            .map(|json| (serde_json::from_str::<serde_json::Value>(&json).unwrap(), outcome.filled()))
    };
    for shortfall in &found {
        match &shortfall.witness {
            Some(witness) if filled(&specific, witness).is_none() || filled(&general, witness).is_some() => {
                return Some(format!("the witness {witness} separates nothing"));
            }
            Some(_) => tally.witnessed += 1,
            None if shortfall.is_decided => tally.unwitnessed += 1,
            None => tally.undecided += 1,
        }
    }
    if !found.is_empty() {
        return None;
    }
    tally.proved += 1;
    // A rule that reads itself is an error on all data, and a slow one.
    let is_judged =
        |json: &&String| specific.check(json.as_bytes(), &mut Scratch::default()).verdict != Verdict::Error;
    for json in data.iter().take_while(is_judged) {
        let Some((theirs, paths)) = filled(&specific, json) else { continue };
        tally.admitted += 1;
        let Some((ours, _)) = filled(&general, json) else {
            return Some(format!("only the specific side admits {json}"));
        };
        let at = |value: &serde_json::Value, path: &str| value.pointer(&path[1..].replace('.', "/")).cloned();
        if profile == Profile::Fills && paths.iter().any(|path| at(&ours, path) != at(&theirs, path)) {
            return Some(format!("{json} is filled to {theirs}, and now to {ours}"));
        }
    }
    None
}
