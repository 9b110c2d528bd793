//! Our tables against those of the `toml` crate, which shares only the parser.

use aontu_data::{Format, Item, Kind, Tape};
use fastrand::Rng;
use toml::de::{DeTable, DeValue};

fn key(random: &mut Rng, most: usize) -> String {
    let parts =
        (0..random.usize(1..=most)).map(|_| random.choice(["a", "b", "c", "'a'", "\"\\u0062\""]).unwrap());
    Vec::from_iter(parts).join(".")
}

fn value(random: &mut Rng) -> String {
    let count = random.usize(..3);
    match random.u8(..40) {
        0..5 => format!("[\n{}]", Vec::from_iter((0..count).map(|_| value(random))).join(", # [\n")),
        5..10 => format!("{{{}}}", Vec::from_iter((0..count).map(|_| pair(random))).join(", ")),
        10 => {
            random.choice(["", "01", "x", "2024-13-01", "\"\\q\"", "]", "[", "1 2", "# \0"]).unwrap().into()
        }
        _ => {
            random.choice(["1", "0x1f", "true", "'x'", "\"\\n\"", "'''\n['''", "2024-03-01"]).unwrap().into()
        }
    }
}

/// With a longer key, the crate lets it add to an array of tables, which TOML forbids.
fn pair(random: &mut Rng) -> String {
    format!("{} = {}", key(random, 2), value(random))
}

fn is_same(ours: Item<'_>, theirs: &DeValue<'_>) -> bool {
    match theirs {
        DeValue::String(text) => ours.as_str() == Some(text),
        DeValue::Datetime(date) => ours.as_str() == Some(&date.to_string()),
        DeValue::Boolean(truth) => ours.as_bool() == Some(*truth),
        DeValue::Integer(it) => ours.to_json().parse() == i64::from_str_radix(it.as_str(), it.radix()),
        DeValue::Float(_) => false,
        DeValue::Array(items) => {
            (ours.kind(), ours.len()) == (Kind::List, items.len())
                && ours.items().zip(items.iter()).all(|(ours, theirs)| is_same(ours, theirs.get_ref()))
        }
        DeValue::Table(table) => {
            (ours.kind(), ours.len()) == (Kind::Map, table.len())
                && table.iter().all(|(key, theirs)| {
                    let is_in_place = |ours: &Item<'_>| ours.span() == theirs.span();
                    ours.get(key.get_ref())
                        .filter(is_in_place)
                        .is_some_and(|it| is_same(it, theirs.get_ref()))
                })
        }
    }
}

#[test]
fn the_toml_crate_admits_the_same_documents_with_the_same_values() {
    let (mut tape, mut admitted, mut refused) = (Tape::default(), 0, 0);
    for seed in 0..10_000 {
        let random = &mut Rng::with_seed(seed);
        // Enough to end a batch of tokens somewhere among the statements.
        let mut text = if seed % 8 == 0 { "\n".repeat(random.usize(980..1024)) } else { String::new() };
        for _ in 0..random.usize(1..7) {
            text += &match random.u8(..5) {
                0 => format!("[{}]\n", key(random, 3)),
                1 => format!("[[{}]]\n", key(random, 3)),
                _ => pair(random) + "\n",
            };
        }
        match (tape.read_str(&text, Format::Toml), DeTable::parse(&text)) {
            (Ok(ours), Ok(theirs)) => {
                assert!(is_same(ours, &DeValue::Table(theirs.into_inner())), "{text}");
                admitted += 1;
            }
            (Err(_), Err(_)) => refused += 1,
            (ours, theirs) => panic!("{}\n{ours:?}\n{theirs:?}", text.trim_start()),
        }
    }
    assert!(admitted > 2000 && refused > 2000, "{admitted} admitted, {refused} refused");
}
