use aontu_data::DataErrorKind::{self, *};
use aontu_data::{Format, Tape};

use crate::read;

fn check(format: Format, cases: &[(&str, Result<&str, DataErrorKind>)]) {
    for (text, expected) in cases {
        let expected = expected.map(str::to_owned);
        assert_eq!(read(text, format), expected, "{text}");
        assert_eq!(read(format!("\u{feff}{}", text.replace('\n', "\r\n")), format), expected, "{text}");
    }
}

#[test]
fn json_lines_are_a_list() {
    check(
        Format::Jsonl,
        &[
            ("1\n\n{}\n", Ok("[1,{}]")),
            ("[1,\n2]", Err(CutOff)),
            ("1 2", Err(TrailingText)),
            ("\n", Err(Empty)),
        ],
    );
}

#[test]
fn jsonc_adds_only_comments_and_trailing_commas() {
    let cases = [
        ("// c\n{\"a\": /* b */ [1,],} // d", Ok(r#"{"a":[1]}"#)),
        ("{a: 1}", Err(Syntax)),
        ("[,]", Err(Syntax)),
        ("1 /* open", Err(CutOff)),
        ("// only", Err(Empty)),
    ];
    check(Format::Jsonc, &cases);
}

#[test]
fn json5_is_read_as_json() {
    let cases = [
        ("{a$: 'it\\'s \"', 'b': [+1, .5, 5., -0xFF,],}", Ok(r#"{"a$":"it's \"","b":[1,0.5,5,-255]}"#)),
        ("'a\\\nb\\x41\\0\\é'", Ok(r#""abA\u0000é""#)),
        ("{a: 1, \"a\": 2}", Err(RepeatedKey)),
        ("-Infinity", Err(NumberRange)),
        ("010", Err(Syntax)),
    ];
    check(Format::Json5, &cases);
}

#[test]
fn yaml_follows_the_core_schema() {
    let cases = [
        (
            "[no, on, True, ~, 010, 0o10, 0x10, 1_0, 1e2, '1', 1.2.3]",
            Ok(r#"["no","on",true,null,10,8,16,"1_0",100,"1","1.2.3"]"#),
        ),
        ("a:\n200: |\n  x\n  y\n", Ok(r#"{"a":null,"200":"x\ny\n"}"#)),
        ("[!!str 1, !!int '2', ! 3, !!float 4]", Ok(r#"["1",2,"3",4]"#)),
        ("- &a {x: 1, y: 1}\n- <<: [*a, {x: 3, z: 3}]\n  y: 2", Ok(r#"[{"x":1,"y":1},{"y":2,"x":1,"z":3}]"#)),
        ("a: 1\n---\nb: 2\n", Ok(r#"[{"a":1},{"b":2}]"#)),
        ("---\na: 1\n---\n", Ok(r#"{"a":1}"#)),
        ("# nothing\n", Err(Empty)),
        ("a: 1\n'a': 2", Err(RepeatedKey)),
        ("a: -.inf", Err(NumberRange)),
        ("a: 1e999", Err(NumberRange)),
        ("a: !Ref b", Err(Unsupported)),
        ("a: !!set {}", Err(Unsupported)),
        ("a: !!int 1.5", Err(Syntax)),
        ("a: {{ b }}", Err(Unsupported)),
        ("&a [*a]", Err(Unsupported)),
        ("a: 1\0b", Err(Syntax)),
        ("a: \"\\ud83d\"", Err(Syntax)),
        ("a: [1", Err(Syntax)),
    ];
    check(Format::Yaml, &cases);
}

#[test]
fn yaml_cannot_expand_or_nest_without_bound() {
    let doubling: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert_eq!(read(format!("a0: &a0 x\n{doubling}"), Format::Yaml), Err(Limit));
    let long = format!("- &a {}\n{}", "x".repeat(100_000), "- *a\n".repeat(5000));
    assert_eq!(read(long, Format::Yaml), Err(Limit));
    assert!(read("- ".repeat(512) + "1", Format::Yaml).is_ok());
    assert_eq!(read("- ".repeat(513) + "1", Format::Yaml), Err(Limit));
    assert_eq!(read("[".repeat(100_000), Format::Yaml), Err(Limit));
}

#[test]
fn toml_keeps_its_order_and_dates() {
    let cases = [
        (
            "b.c = 0x10\na = 1_0.5\n[[t]]\nd = 2024-03-01 10:00:00Z",
            Ok(r#"{"b":{"c":16},"a":10.5,"t":[{"d":"2024-03-01 10:00:00Z"}]}"#),
        ),
        ("a = \"\"\"\nx\ny\\r\\n\"\"\"", Ok(r#"{"a":"x\ny\r\n"}"#)),
        ("a = 1\na = 1", Err(RepeatedKey)),
        ("[[a.b]]\n[a]\nb.c.d = 1", Err(RepeatedKey)),
        ("a = -inf", Err(NumberRange)),
        ("a = = 1", Err(Syntax)),
        ("\n", Err(Empty)),
    ];
    check(Format::Toml, &cases);
    assert_eq!(read(format!("a = {}", "[".repeat(100_000)), Format::Toml), Err(Limit));
    let dotted = format!("{}a = {{", "a.".repeat(78));
    assert_eq!(read(dotted.repeat(79) + &"}".repeat(79), Format::Toml), Err(Limit));
}

#[test]
fn spans_are_byte_offsets_after_wide_characters() {
    let yaml = "\u{feff}# é😀\né: 'ü' # ñ\nb: |\n  é😀\nc: é é\nd: \"é\"\nn: [ü, 12]\n";
    for (format, text) in [(Format::Yaml, yaml), (Format::Toml, "\u{feff}# é😀\n'é' = 'ü'\nn = ['ü', 12]")]
    {
        let mut tape = Tape::default();
        let list = tape.read(text.as_bytes(), format).unwrap().get("n").unwrap();
        assert_eq!((list.key().raw(), list.items().last().unwrap().raw()), ("n", "12"));
        assert!(list.raw().starts_with('[') && list.raw().ends_with(']'));
    }
}

#[test]
fn pasted_text_is_refused_with_its_cause() {
    let cases = [
        (Format::Json, "```json\n{}\n```", "code fence"),
        (Format::Yaml, "```yaml\na: 1\n```", "code fence"),
        (Format::Yaml, "a:\u{a0}1\nb: 2", "no-break space"),
        (Format::Toml, "a =\u{a0}1", "no-break space"),
    ];
    for (format, text, cause) in cases {
        assert!(Tape::default().read_str(text, format).unwrap_err().message.contains(cause), "{text}");
    }
}
