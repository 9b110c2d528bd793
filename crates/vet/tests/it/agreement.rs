//! The compiled checker against the judge, and the judge against unification, on generated schemas.

use std::sync::Arc;

use aontu_data::{Format, Tape};
use aontu_eval::{Code, Model, NoIncludes, Path, Source};
use aontu_vet::{Checker, Filling, Options, Origin, Outcome, Scratch, Verdict};
use fastrand::Rng;

use crate::comparisons;
use crate::generate::Generator;

/// Set `AONTU_SEEDS` for a longer run.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("AONTU_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// `None` for a schema whose parts contradict each other.
pub fn load(text: &str, options: Options) -> Option<Checker> {
    let model = Model::load_schema(Source::new("s.aon", format!("T: type({text})")), &mut NoIncludes).ok()?;
    Some(Checker::new(Arc::new(model), Path::parse("T").unwrap(), options).unwrap())
}

fn answer(outcome: &Outcome<'_>) -> impl PartialEq + std::fmt::Debug + use<> {
    // Either may be the first to reach one of several limits.
    let findings = (outcome.verdict != Verdict::Error).then(|| outcome.findings.to_vec());
    (outcome.verdict, findings, outcome.filled(), outcome.dispatched())
}

#[test]
fn the_checker_and_the_judge_give_the_same_answer() {
    let (mut tape, mut scratch, mut other) = (Tape::default(), Scratch::trusting(), Scratch::default());
    let (mut total, mut valid, mut compiled, mut filled) = (0, 0, 0, 0);
    for seed in seeds(1000) {
        let mut generator = Generator { random: Rng::with_seed(seed), plain: false };
        let schema = generator.map(3, None);
        let filling =
            [Filling::Stated, Filling::Stated, Filling::Everything, Filling::Nothing][seed as usize % 4];
        let Some(checker) =
            load(&schema.text(), Options { filling, closed: seed % 5 == 0, ..Options::default() })
        else {
            continue;
        };
        for _ in 0..20 {
            let data = generator.data(&schema, &schema, 0);
            let context = format!("seed {seed}: {} on {data}", schema.text());
            let (item, origin) = (tape.read_str(&data, Format::Json).unwrap(), Origin::named("d.json"));
            let judged = checker.judge_item(item, origin, &mut other);
            assert_eq!(answer(&checker.check_item(item, origin, &mut scratch)), answer(&judged), "{context}");
            assert_eq!(
                judged.is_valid(),
                !judged.findings.iter().any(|finding| finding.is_error()),
                "{context}"
            );
            total += 1;
            let Some(dispatched) = judged.dispatched() else { continue };
            assert!(
                checker.check(dispatched.as_bytes(), &mut scratch).is_valid(),
                "{context} dispatches {dispatched}"
            );
            valid += 1;
            filled += usize::from(judged.has_filled());
            // Only the compiled checker answers without allocating.
            let allocations =
                allocation_counter::measure(|| _ = checker.check_item(item, origin, &mut scratch));
            compiled += usize::from(allocations.count_total == 0);
        }
    }
    assert!(valid > total / 4 && valid < total * 3 / 4, "{valid} of {total} are valid");
    assert!(
        filled > valid / 20 && compiled > valid * 9 / 10,
        "of {valid}, {filled} are filled and {compiled} compiled"
    );
}

#[test]
fn they_agree_on_fields_that_are_compared_with_siblings() {
    let (mut tape, mut scratch, mut other) = (Tape::default(), Scratch::trusting(), Scratch::default());
    let (mut valid, mut compiled) = (0, 0);
    for seed in seeds(2000) {
        let mut random = Rng::with_seed(seed);
        let (schema, wrapper) = comparisons::schema(&mut random);
        let filling = [Filling::Stated, Filling::Everything, Filling::Nothing][seed as usize % 3];
        let Some(checker) = load(&schema, Options { filling, ..Options::default() }) else { continue };
        for _ in 0..20 {
            let data = comparisons::data(&mut random, wrapper);
            let (item, origin) = (tape.read_str(&data, Format::Json).unwrap(), Origin::named("d.json"));
            let judged = checker.judge_item(item, origin, &mut other);
            let checked = checker.check_item(item, origin, &mut scratch);
            assert_eq!(answer(&checked), answer(&judged), "seed {seed}: {schema} on {data}");
            if judged.is_valid() && checker.model().reads_data(&Path::parse("T").unwrap()) {
                let allocations =
                    allocation_counter::measure(|| _ = checker.check_item(item, origin, &mut scratch));
                valid += 1;
                compiled += usize::from(allocations.count_total == 0);
            }
        }
    }
    assert!(valid > 1000 && compiled > valid / 5, "{compiled} of {valid} valid calls are compiled");
}

#[test]
fn a_schema_and_its_hash_form_admit_the_same() {
    let (mut scratch, mut other, mut valid) = (Scratch::default(), Scratch::default(), 0);
    for seed in seeds(400) {
        let mut generator = Generator { random: Rng::with_seed(seed), plain: false };
        let schema = generator.map(3, None);
        let Some(checker) = load(&schema.text(), Options::default()) else { continue };
        let form = checker.model().hash_form().unwrap();
        let read_back = crate::checker(&form);
        for _ in 0..10 {
            let data = generator.data(&schema, &schema, 0);
            let dispatched = checker.check(data.as_bytes(), &mut scratch).dispatched();
            let context = format!("seed {seed}: {} as {form} on {data}", schema.text());
            assert_eq!(read_back.check(data.as_bytes(), &mut other).dispatched(), dispatched, "{context}");
            valid += usize::from(dispatched.is_some());
        }
    }
    assert!(valid > 1000, "only {valid} are valid");
}

#[test]
fn filling_everything_admits_what_unification_does() {
    let (mut scratch, mut total, mut valid) = (Scratch::default(), 0, 0);
    for seed in seeds(400) {
        let mut generator = Generator { random: Rng::with_seed(seed), plain: true };
        let schema = generator.map(3, None);
        let checker =
            load(&schema.text(), Options { filling: Filling::Everything, ..Options::default() }).unwrap();
        for _ in 0..10 {
            let data = generator.data(&schema, &schema, 0);
            let unified = checker.check_language(Source::new("d.aon", data.clone()), &mut NoIncludes, None);
            let judged = checker.check(data.as_bytes(), &mut scratch);
            // Unification needs every alternative that is left to be complete, and it looks into an absent union.
            let is_open = |outcome: &Outcome<'_>| {
                outcome.findings.iter().any(|finding| finding.code == Code::DisjunctNoGen)
            };
            let agree = judged.verdict == unified.verdict
                || (is_open(&unified) && judged.is_valid())
                || (is_open(&judged) && !unified.is_valid());
            assert!(
                agree,
                "seed {seed}: {} on {data}\n{:?}\n{:?}",
                schema.text(),
                judged.findings,
                unified.findings
            );
            total += 1;
            valid += usize::from(judged.is_valid());
        }
    }
    assert!(valid > total / 4 && valid < total * 9 / 10, "{valid} of {total} are valid");
}
