use std::collections::HashSet;

use aontu_data::DataErrorKind::*;
use aontu_data::{Datum, Format, Tape, decode, position};

use crate::read;

#[test]
fn malformed_text_is_refused_with_its_cause() {
    let cases = [
        (" \n", Empty),
        ("\u{feff}", Empty),
        (r#"{"a":[1,2"#, CutOff),
        (r#"{"a":"x\"#, CutOff),
        ("tru", CutOff),
        ("{} thanks", TrailingText),
        ("{}\0", TrailingText),
        ("[1,]", Syntax),
        (r#"{"a":1,}"#, Syntax),
        ("01", Syntax),
        ("\"a\tb\"", Syntax),
        (r#"{"a":1,"a":1}"#, RepeatedKey),
        (r#"{"a":1,"\u0061":1}"#, RepeatedKey),
        (r#"{"\u0061":1,"b":{},"a":1}"#, RepeatedKey),
        (r#"{"":1,"":[]}"#, RepeatedKey),
        (r#""\ud83d""#, Encoding),
        (r#""\ude00\ud83d""#, Encoding),
        ("1.8e308", NumberRange),
        ("1e-99999999999", NumberRange),
    ];
    for (text, kind) in cases {
        assert_eq!(read(text, Format::Json), Err(kind), "{text}");
    }
    assert_eq!(read(b"\"caf\xe9\"", Format::Json), Err(Encoding));
    for utf16 in [&b"\xff\xfe{\0}\0"[..], b"{\0}\0", b"\0{\0}"] {
        assert!(decode(utf16).unwrap_err().message.contains("UTF-16"));
    }
}

#[test]
fn limits_are_exact() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    for format in [Format::Json, Format::Json5] {
        assert_eq!(read(nested(512), format), Ok(nested(512)));
        assert_eq!(read(nested(513), format), Err(Limit));
    }
    assert!(read(format!("0.{}", "1".repeat(998)), Format::Json).is_ok());
    assert_eq!(read(format!("0.{}", "1".repeat(999)), Format::Json), Err(Limit));
    assert_eq!(read("9".repeat(309), Format::Json), Err(NumberRange));
    assert!(read("1.7976931348623157e308", Format::Json).is_ok());
}

#[test]
fn a_repeated_key_is_found_at_any_width() {
    for width in [2, 11, 12, 13, 100, 50_000] {
        let keys: String = (0..width).map(|n| format!("\"k{n}\":[{n}],")).collect();
        assert!(read(format!("{{{keys}\"last\":0}}"), Format::Json).is_ok());
        let text = format!("{{{keys}\"k1\":0}}");
        let error = Tape::default().read(text.as_bytes(), Format::Json).unwrap_err();
        assert_eq!((error.kind, error.offset), (RepeatedKey, keys.len() + 1));
    }
}

#[test]
fn items_keep_their_place_and_spelling() {
    let text = "\u{feff}{\r\n \"é\": [1.0, \"\\u0041\"], \"n\": -12}";
    let mut tape = Tape::default();
    let root = tape.read(text.as_bytes(), Format::Json).unwrap();
    let list = root.get("é").unwrap();
    assert_eq!(position(text.as_bytes(), root.span().start), (1, 1));
    assert_eq!(position(text.as_bytes(), list.span().start), (2, 7));
    assert_eq!((list.key().raw(), list.raw(), list.len()), ("\"é\"", "[1.0, \"\\u0041\"]", 2));
    assert_eq!(
        list.items().map(|item| item.datum()).collect::<Vec<_>>(),
        [Datum::Number(1.into()), Datum::Text("A")]
    );
    assert_eq!(list.at(root.get("n").unwrap().id()).as_i64(), Some(-12));
    assert_eq!(root.to_json(), r#"{"é":[1.0,"\u0041"],"n":-12}"#);
}

#[test]
fn items_are_equal_by_value() {
    let text =
        r#"[{"a":1,"b":["x"]}, {"b":["\u0078"],"a":1.0}, {"a":["x"],"b":1}, 0, -0.0, false, null, [], {}]"#;
    let mut tape = Tape::default();
    let list = tape.read(text.as_bytes(), Format::Json).unwrap();
    assert_eq!(list.items().collect::<HashSet<_>>().len(), 7);
}
