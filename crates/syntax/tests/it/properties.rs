use aontu_syntax::{FormatError, format, lint, parse, tokens};

use crate::programs::Writer;

/// `ROUNDS` in the environment asks for a longer run.
pub fn rounds() -> u64 {
    std::env::var("ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap())
}

/// Gives whether the text could be formatted.
fn survives(text: &str) -> bool {
    assert!(tokens(text).iter().all(|token| text.get(token.span.range()).is_some()), "{text:?}");
    if let Err(errors) = parse(text) {
        assert!(!errors.is_empty(), "{text:?}");
        for error in errors {
            assert!(text.get(error.span.range()).is_some() && !error.message.contains('\n'), "{text:?}");
        }
    }
    match format(text) {
        Ok(once) => {
            let twice = format(&once).unwrap();
            assert!(once == twice, "{text:?}\n-- once\n{once}-- twice\n{twice}");
            assert!(lint(text).is_ok(), "{text:?}");
            true
        }
        Err(FormatError::Syntax(_)) => false,
        Err(FormatError::MeaningChanged) => panic!("the meaning changed: {text:?}"),
    }
}

#[test]
fn programs_keep_their_meaning_and_settle_at_once() {
    let formatted = (0..rounds()).filter(|seed| survives(&Writer::new(*seed).program())).count();
    assert!(formatted as u64 > rounds() * 9 / 10, "{formatted}");
}

#[test]
fn damaged_programs_never_panic() {
    for seed in 0..rounds() {
        survives(&Writer::new(seed).mutant());
    }
}

#[test]
fn arbitrary_bytes_never_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..rounds() {
        let highest = if rng.bool() { 127 } else { 255 };
        let bytes: Vec<u8> = (0..rng.usize(..24)).map(|_| rng.u8(..=highest)).collect();
        survives(&String::from_utf8_lossy(&bytes));
    }
}
