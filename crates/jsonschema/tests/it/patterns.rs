//! Patterns with lookaheads against a backtracking engine, and patterns as each provider gets them.

use aontu_eval::Pattern;
use aontu_jsonschema::{Objects, Provider, Target};
use fastrand::Rng;
use serde_json::json;

use crate::tools::entry;
use crate::{import, load, path, peer};

fn source(random: &mut Rng, depth: u32) -> String {
    let piece = |random: &mut Rng| {
        let count = random.choice(["", "", "", "*", "+", "?", "{2}", "{1,3}"]).unwrap();
        match random.u8(..if depth == 0 { 5 } else { 9 }) {
            0 => random.choice(["^", "$", "$", r"\b"]).unwrap().to_owned(),
            1..5 => format!("{}{count}", random.choice(["a", "b", "-", ".", "[ab]", "[^a]"]).unwrap()),
            5 | 6 => format!("({}{})", random.choice(["?=", "?!"]).unwrap(), source(random, depth - 1)),
            _ => format!("(?:{}|{}){count}", source(random, depth - 1), source(random, depth - 1)),
        }
    };
    (0..random.u8(1..4)).map(|_| piece(random)).collect()
}

/// Every text of up to this many of these characters.
fn texts(characters: &str, longest: usize) -> Vec<String> {
    let mut texts = vec![String::new()];
    let mut next = 0;
    while texts[next].len() < longest {
        let start = texts[next].clone();
        texts.extend(characters.chars().map(|c| format!("{start}{c}")));
        next += 1;
    }
    texts
}

/// False if the pattern is refused as too large.
fn agrees(source: &str, texts: &[String]) -> bool {
    let ways = match Pattern::without_lookahead(source) {
        Ok(ways) => ways,
        Err(cause) if cause.contains("too large") => return false,
        Err(cause) => panic!("{source}: {cause}"),
    };
    let backtracking = peer(&json!({"pattern": source}));
    for text in texts {
        let matches = |pattern: &Pattern| pattern.is_match(text);
        let found =
            ways.iter().any(|way| way.matching.iter().all(matches) && !way.missing.iter().any(matches));
        assert_eq!(found, backtracking.is_valid(&json!(text)), "{source} on {text:?}, as {ways:?}");
    }
    true
}

#[test]
fn lookaheads_are_removed_exactly() {
    let (rounds, texts) =
        (std::env::var("ROUNDS").map_or(300, |rounds| rounds.parse().unwrap()), texts("ab-", 5));
    let random = &mut Rng::with_seed(1);
    let sources = (0..rounds).map(|round| format!("{}{}", ["^", ""][round % 2], source(random, 2)));
    let taken = sources.filter(|source| agrees(source, &texts)).count();
    assert!(taken * 100 > rounds * 95, "{taken}");
}

#[test]
fn lookaheads_after_a_run_are_taken() {
    for (source, characters) in [
        (r"^(?!^[-.]*$)-?0*(?:\d{0,2}$|(?=[\d.]{1,4}0*$)\d{0,2}\.\d{0,2}0*$)", "01.-"),
        (r"^(?!^[-.]*$)-?0*(?:\d{0,28}$|(?=[\d.]{1,29}0*$)\d{0,28}\.\d{0,28}0*$)", "01."),
        (r"^(?!^[-.]*$)-?0*(?:\d{0,20}$|(?=[\d.]{1,39}0*$)\d{0,20}\.\d{0,18}0*$)", "01."),
        (r"^P(?:\d+W|(?=\d|T\d)(\d+D)?(T(?=\d)(\d+H)?)?)$", "P1DTH"),
        (r"^[a-z](?:[a-z]|-(?=[a-z]))*$", "a-1"),
        (r"^((?!ab).)*$", "ab"),
    ] {
        assert!(agrees(source, &texts(characters, 6)), "{source}");
    }
    let text = import(r#"{"type":"string","pattern":"^x(?!-)(?=\\d{2})\\w+$"}"#, Objects::Open).unwrap();
    assert_eq!(text.trim_end(), r#"schema: string & re("^x\\w+$") & re("^x\\d{2}") & nof(0, re("^x-"))"#);
}

#[test]
fn a_pattern_goes_out_in_a_form_that_the_target_takes() {
    let exported = |value: &str, provider| {
        let model = load(&format!("schema: a: {value}"));
        let entry = entry(model.at(&path("$.schema")).unwrap(), Target { provider, strict: false }).unwrap();
        entry.get("parameters").unwrap_or(&entry["inputSchema"])["properties"]["a"].clone()
    };
    for (source, portable) in [
        (r"^[a-z0-9_-]{1,9}\.(?:md|txt)$", r"^[a-z0-9_-]{1,9}\.(?:md|txt)$"),
        (r"^(?i:ab?)$", r"^[Aa][Bb]?$"),
        (r"[[a]", r"[\[a]"),
        (r"(?<n>a{)\_", r"(a\{)_"),
        (r"[\w-.][a&&b][^]", r"[\--.0-9A-Z_a-z][&a-b][\s\S]"),
        (r"\u{1F600}\p{ASCII_Hex_Digit}", "😀[0-9A-Fa-f]"),
    ] {
        assert_eq!(
            exported(&format!("re({})", json!(source)), Provider::OpenAiResponses)["pattern"],
            portable
        );
    }
    let letters = r#"re("^\\p{L}+$")"#;
    assert_eq!(exported(letters, Provider::Mcp)["pattern"], r"^\p{L}+$");
    for value in [letters, &format!("string & nof(0, {letters})")] {
        let schema = exported(value, Provider::OpenAiResponses);
        assert!(schema["description"].as_str().unwrap().contains("p{L}"), "{schema}");
        assert!(["a", "1"].iter().all(|text| peer(&schema).is_valid(&json!(text))), "{schema}");
    }
}
