use aontu_data::{DataErrorKind, Datum, Format, Item, Tape, write_json_string};
use fastrand::Rng;
use serde_json::Value;

const PIECES: &[&str] = &[
    "{", "}", "[", "]", ",", ":", ": ", "\"", "'", "\\", "\\u", "d83d", "\\ude00", "0", "1", "-", "- ", "+",
    ".", "e", "0x", "true", "null", " ", "\n", "\r", "\t", "\0", "é", "😀", "a", "&a ", "*a", "<<", "!!int ",
    "|", "? ", "---", "#", "//", "/*", "*/", " = ", "\u{feff}",
];

fn text(random: &mut Rng) -> String {
    (0..random.usize(..12)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn document(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 5 } else { 8 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => (random.i64(..) >> random.u32(..64)).into(),
        3 => f64::from_bits(random.u64(..)).into(),
        4 => text(random).into(),
        5 => (0..random.u8(..5)).map(|_| document(random, depth - 1)).collect(),
        _ => (0..random.u8(..5)).map(|_| (text(random), document(random, depth - 1))).collect(),
    }
}

/// A JSON document, often with a piece put in or a byte taken out.
fn nearly_json(random: &mut Rng) -> Vec<u8> {
    let value = document(random, 3);
    let mut bytes = if random.bool() { format!("{value}") } else { format!("{value:#}") }.into_bytes();
    for _ in 0..random.u8(..3) {
        let at = random.usize(..=bytes.len());
        let end = bytes.len().min(at + random.usize(..2));
        bytes.splice(at..end, PIECES[random.usize(..PIECES.len())].bytes().take(random.usize(..8)));
    }
    bytes
}

fn same(item: Item, value: &Value) -> bool {
    match (item.datum(), value) {
        (Datum::Null, Value::Null) => true,
        (Datum::Bool(a), Value::Bool(b)) => a == *b,
        (Datum::Number(a), Value::Number(b)) => Some(a.to_f64()) == b.as_f64(),
        (Datum::Text(a), Value::String(b)) => a == b,
        (Datum::List, Value::Array(b)) => {
            item.len() == b.len() && item.items().zip(b).all(|(a, b)| same(a, b))
        }
        (Datum::Map, Value::Object(b)) => {
            item.len() == b.len() && item.entries().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => false,
    }
}

#[test]
fn json_agrees_with_serde_json() {
    let (mut random, mut tape) = (Rng::with_seed(2), Tape::default());
    let mut accepted = 0;
    for _ in 0..20_000 {
        let bytes = nearly_json(&mut random);
        let shown = String::from_utf8_lossy(&bytes);
        let peer = serde_json::from_slice::<Value>(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
        match (tape.read(&bytes, Format::Json), peer) {
            (Ok(item), Ok(value)) => {
                assert!(same(item, &value), "{shown}");
                assert_eq!(serde_json::from_str::<Value>(&item.to_json()).unwrap(), value);
                assert!(same(tape.read(&bytes, Format::Json5).unwrap(), &value), "{shown}");
                accepted += 1;
            }
            (Ok(_), Err(error)) => panic!("{shown}: {error}"),
            (Err(error), Ok(_)) => {
                assert!(error.kind == DataErrorKind::RepeatedKey || shown.contains("e-"), "{shown}: {error}");
            }
            (Err(_), Err(_)) => {}
        }
    }
    assert!((5000..15_000).contains(&accepted), "{accepted}");
}

#[test]
fn strings_are_written_as_serde_json_writes_them() {
    let mut random = Rng::with_seed(3);
    for _ in 0..2000 {
        let text = format!("{}{}{}", text(&mut random), random.char('\0'..'\u{100}'), text(&mut random));
        let mut written = String::new();
        write_json_string(&mut written, &text);
        assert_eq!(written, Value::from(text).to_string());
    }
}

#[test]
fn any_bytes_give_json_or_a_located_error() {
    let (mut random, mut tape) = (Rng::with_seed(4), Tape::default());
    for round in 0..20_000 {
        let bytes = if round % 4 == 0 { nearly_json(&mut random) } else { text(&mut random).into_bytes() };
        for format in [Format::Json, Format::Jsonl, Format::Jsonc, Format::Json5, Format::Yaml, Format::Toml]
        {
            match tape.read(&bytes, format) {
                Ok(item) => assert!(same(item, &serde_json::from_str(&item.to_json()).unwrap()), "{item:?}"),
                Err(error) => assert!(error.offset <= bytes.len()),
            }
        }
    }
}
