//! The one-pass reading against the judge, on generated data and on text that is a slip away from it.

use aontu_data::{Format, Tape};
use aontu_vet::{Checker, Inputs, Origin, Report, Scratch, Stream, Verdict};
use fastrand::Rng;

use crate::generate::Generator;
use crate::{by_tool, checker, checker_with};

const PIECES: [&str; 22] = [
    " ", "\n", ",", ":", "\"", "{", "}", "[", "]", "\\", "0", "9", "-", ".", ".5", "e1", "E", "é", "\t",
    "null", "\\u0061", "\0",
];

fn respelt(json: &str, random: &mut Rng) -> String {
    let mut place = || json.floor_char_boundary(random.usize(..=json.len()));
    let (from, other) = (place(), place());
    let (before, rest) = json.split_at(from);
    match random.u8(..8) {
        0 => json.replace("\":", "\": ").replace(",\"", ", \""),
        1 => [before, random.choice(PIECES).unwrap(), rest].concat(),
        2 => [before, &rest[rest.ceil_char_boundary(1)..]].concat(),
        3 => [&json[..from.max(other)], &json[from.min(other)..]].concat(),
        // The first member again.
        4 => json
            .split_once(',')
            .map_or(json.into(), |(first, rest)| format!("{first},{},{rest}", first.trim_start_matches('{'))),
        _ => json.into(),
    }
}

/// What the judge dispatches.
fn judged(checker: &Checker, json: &str) -> Option<String> {
    let (mut tape, mut scratch) = (Tape::default(), Scratch::default());
    let item = tape.read_str(json, Format::Json).ok()?;
    checker.judge_item(item, Origin::named("d.json"), &mut scratch).dispatched()
}

/// Whether it was accepted with no tokens. What follows the value decides which way its last bytes are read.
fn agrees(checker: &Checker, json: &str, context: &str) -> bool {
    let mut scratch = Scratch::default();
    let is_usual = |text: String| {
        let Some(skimmed) = checker.skim(&text, &[], || Inputs::NONE, &mut scratch) else { return false };
        let (sent, mut tape) = (&text[..skimmed.end], Tape::default());
        let completed = scratch.completed(sent);
        let compact = tape.read_str(&completed, Format::Json).map(|item| item.to_json()).ok();
        assert!(compact.is_some() && compact == judged(checker, sent), "{context} on {text}: {completed}");
        assert!(skimmed.is_spaced || compact == Some(completed), "{context} on {text}");
        !skimmed.is_unusual
    };
    [json.into(), json.into(), format!("{json}\n{}", "x".repeat(40))].map(is_usual)[2]
}

#[test]
fn one_pass_accepts_only_what_the_judge_does() {
    let (mut valid, mut usual) = (0, 0);
    for seed in 0..std::env::var("AONTU_SEEDS").map_or(600, |count| count.parse().unwrap()) {
        let mut generator = Generator { random: Rng::with_seed(seed), plain: false };
        let schema = generator.map(3, None);
        let Some(checker) = crate::agreement::load(&schema.text(), Default::default()) else { continue };
        for _ in 0..30 {
            let json = respelt(&generator.data(&schema, &schema, 0), &mut generator.random);
            usual += usize::from(agrees(&checker, &json, &schema.text()));
            valid += usize::from(judged(&checker, &json).is_some());
        }
    }
    assert!(usual > valid / 5, "{usual} of {valid} valid calls need no tokens");
}

#[test]
fn it_does_so_at_the_edges_of_every_bound() {
    const SCHEMAS: [&str; 14] = [
        "{n?: integer}",
        "{&: string}",
        "number & min(0) & max(2)",
        "number & above(-1) & below(1.5)",
        "number & min(-1.5) & max(-0.25)",
        "integer & min(-1) & max(1)",
        "float",
        "boolean",
        "string & length(min(2) & max(3))",
        r#"ab | abababababababababab | "\\n" | "a\\""#,
        "null | string & re('^a')",
        "[&: string] & unique() & length(max(2))",
        "*1 | integer & min(2)",
        "close({kind: a, n: *1 | integer}) | close({kind: b, n: string})",
    ];
    const VALUES: &str = r#"0 -0 1 2 3 -1 -2 0.0 -0.0 0.5 1.5 1.75 2.0 2.01 -0.1 -0.25 -0.5 -1.0 -1.5 -1.75 1. .5 01 -01 1e0 1E9
        999999999999999 18446744073709551617 true false fals truee ftrue null "" "a" "é" "ab" "éé" "éééé" "abcd" "\n" "\\n" "a\" "\u0061b"
        "abababababababababab" "abababababababab" [] ["a"] ["a","a"] ["a","\u0061"] ["a","b"] ["a","b","c"] ["a",] [,] {"kind":"a"}
        {"kind":"b"} {"n":"s","kind":"b"} {"kind":"a","kind":"b","n":"s"} {"kind":"b","n":"s","n":"s"} {"kind":"a",} {"k":"a","k":"a"} {"k":"a","\u006b":"a"} {"k":[1,1],"n":1} {"k":{"a":1,"a":1}}"#;
    let mut usual = 0;
    for schema in SCHEMAS {
        let checker = checker(&format!("T: type(close({{v: {schema}}}))"));
        for value in VALUES.split_whitespace() {
            usual += usize::from(agrees(&checker, &format!(r#"{{"v":{value}}}"#), schema));
        }
    }
    assert!(usual > 40, "{usual}");
}

#[test]
fn no_field_of_a_wide_map_stands_in_for_another() {
    for required in [62, 63, 64, 65] {
        let field = |index| format!("k{index}{}: integer", if index < required { "" } else { "?" });
        let checker = checker(&format!("T: type({{{}}})", (0..70).map(field).collect::<Vec<_>>().join(",")));
        for left_out in 0..=required {
            for (extra, last) in [(68, 68), (68, 69), (69, 69)] {
                let keys = (0..required)
                    .filter(|index| *index != left_out)
                    .chain([extra])
                    .chain(Some(last).filter(|_| last == 69));
                let members: Vec<_> = keys.map(|index| format!(r#""k{index}":1"#)).collect();
                agrees(&checker, &format!("{{{}}}", members.join(",")), "a wide map");
            }
        }
    }
}

#[test]
fn a_record_ends_with_its_line_and_names_its_tool_once() {
    let checker = checker_with("a: {tool: a, v?: top}, b: {tool: string, v: integer}", by_tool());
    for (text, verdict) in [
        ("{\"tool\":\"a\",\"v\":[1]}\r\n", Verdict::Valid),
        ("{\"tool\":\"a\",\"v\":[\n1]}\n", Verdict::Invalid),
        ("{\"tool\":\"a\"} 1\n", Verdict::Invalid),
        ("{\"tool\":\"a\",}\n", Verdict::Invalid),
        ("{\"tool\":\"a\",\"v\0\":1}\n", Verdict::Invalid),
        ("{\"tool\":\"a\",\"tool\":\"a\"}\n", Verdict::Invalid),
        ("{\"tool\":\"a\",\"tool\":\"b\"}\n", Verdict::Invalid),
        ("{\"v\":{\"tool\":\"a\"},\"tool\":\"b\"}\n", Verdict::Invalid),
    ] {
        let mut report = Report::new(20);
        Stream::new(&checker, "d.jsonl").run(text.repeat(3).as_bytes(), &mut report).unwrap();
        assert_eq!(report.verdict, verdict, "{text}");
    }
}
