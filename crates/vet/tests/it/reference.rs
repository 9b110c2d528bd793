//! Verdicts against those of the naive interpreter, which shares no code with the product.

use std::sync::Arc;

use aontu_data::{Format, Item, Kind, Tape};
use aontu_eval::{Code, Model, NoIncludes, Path, Source};
use aontu_reference::generate::Generator;
use aontu_reference::interpret::dispatch;
use aontu_reference::json::{Json, decimal};
use aontu_vet::{Checker, Filling, Inputs, Options, Scratch, Verdict};

const CALLS: usize = 16;

fn json_of(item: Item<'_>) -> Json {
    match item.kind() {
        Kind::Null => Json::Null,
        Kind::Bool => Json::Bool(item.as_bool().unwrap()),
        Kind::Number => Json::Number(decimal(item.raw())),
        Kind::Text => Json::text(item.as_str().unwrap()),
        Kind::List => Json::List(item.items().map(json_of).collect()),
        Kind::Map => Json::Map(item.entries().map(|(key, value)| (key.into(), json_of(value))).collect()),
    }
}

/// `None` for a schema that does not load, such as one with an empty range.
fn checkers(text: &str) -> Option<[Checker; 2]> {
    let model = Model::load_schema(Source::new("s.aon", text), &mut NoIncludes);
    let model = Arc::new(model.ok()?);
    Some([Filling::Stated, Filling::Nothing].map(|filling| {
        Checker::new(model.clone(), Path::parse("T").unwrap(), Options { filling, ..Options::default() })
            .unwrap()
    }))
}

fn rounds(default: u64) -> std::ops::Range<u64> {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    number("AONTU_SEED", 0)..number("AONTU_SEED", 0) + number("AONTU_ROUNDS", default)
}

#[test]
fn the_reference_interpreter_gives_the_same_verdicts_and_fills() {
    let (mut verdicts, mut admitted, mut differences) = (0, 0, Vec::new());
    let (mut scratch, mut tape) = (Scratch::default(), Tape::default());
    for seed in rounds(600) {
        let mut generator = Generator::new(seed);
        let document = generator.document();
        let text = document.to_string();
        let Some([checker, exact]) = checkers(&text) else { continue };
        for _ in 0..CALLS {
            let data = generator.data(&document);
            let (json, wanted) = (data.to_string(), dispatch(&document, &data));
            let outcome = checker.check(json.as_bytes(), &mut scratch);
            let (verdict, dispatched) = (outcome.verdict, outcome.dispatched());
            let found = dispatched.as_ref().map(|json| json_of(tape.read_str(json, Format::Json).unwrap()));
            let repairs: Vec<_> = outcome
                .findings
                .iter()
                .filter(|finding| finding.is_error())
                .map(|finding| finding.to_string())
                .collect();
            (verdicts, admitted) = (verdicts + 1, admitted + usize::from(wanted.is_some()));
            // What is dispatched needs nothing more, and a refusal says why.
            let stands =
                dispatched.as_ref().is_none_or(|json| exact.check(json.as_bytes(), &mut scratch).is_valid());
            let skimmed =
                checker.skim(&json, || Inputs::NONE, &mut scratch).map(|_| scratch.completed(&json));
            let skimmed = skimmed.map(|json| json_of(tape.read_str(&json, Format::Json).unwrap()));
            if found != wanted
                || (skimmed.is_some() && skimmed != wanted)
                || verdict == Verdict::Error
                || !stands
                || repairs.is_empty() != found.is_some()
            {
                let wanted = wanted.map(|wanted| wanted.to_string());
                differences.push(format!("seed {seed}\n{text}\n{json}\n{verdict:?} {dispatched:?}, stands: {stands}; wanted {wanted:?}\n{}", repairs.concat()));
                break;
            }
        }
    }
    println!("{verdicts} verdicts, {admitted} admitted, {} schemas differ", differences.len());
    differences.sort_by_key(String::len);
    assert!(differences.is_empty(), "{}", differences[..differences.len().min(12)].join("\n"));
    assert!(verdicts > rounds(600).count() * CALLS * 3 / 4 && admitted > verdicts / 8);
}

#[test]
fn every_spelling_of_a_condition_admits_the_same() {
    const SPELLINGS: [&str; 8] = [
        "v: R & must(C, m)",
        "v: R & nof(1, C)",
        "v: R & nof(0, nof(0, C))",
        "v: R & when(top, C)",
        "v: R & when(C, top, nof(0, top))",
        "v: R, w: match(.v, C, top, nof(0, top))",
        "v: R, rule: hide(filter([..v], C) & length(1))",
        "v: R, rule: hide([..v] & contains(C))",
    ];
    let (mut scratch, mut admitted, mut refused) = (Scratch::default(), 0, 0);
    for seed in rounds(200) {
        let mut generator = Generator::new(seed);
        let (document, condition) = generator.conditioned();
        let spelt = |spelling: &str| {
            let fields =
                spelling.replace('R', &document.anchor.to_string()).replace('C', &condition.to_string());
            format!("%alias = {}\nT: {{{fields}}}", document.alias)
        };
        let texts = SPELLINGS.map(spelt);
        let Some(all) = texts.iter().map(|text| checkers(text)).collect::<Option<Vec<_>>>() else { continue };
        // A pattern on a computed list may name only the fields that it declares.
        if all.iter().any(|[one, _]| one.fault().is_some_and(|fault| fault.code == Code::NoPath)) {
            continue;
        }
        for _ in 0..CALLS {
            let json = format!(r#"{{"v":{},"w":0}}"#, generator.data(&document));
            let answers: Vec<_> =
                all.iter().map(|[one, _]| one.check(json.as_bytes(), &mut scratch).dispatched()).collect();
            for (text, answer) in texts.iter().zip(&answers) {
                assert_eq!(*answer, answers[0], "seed {seed}: {json}\n{text}\n{}", texts[0]);
            }
            *if answers[0].is_some() { &mut admitted } else { &mut refused } += 1;
        }
    }
    assert!(admitted > 200 && refused > 200, "{admitted} admitted, {refused} refused");
}
