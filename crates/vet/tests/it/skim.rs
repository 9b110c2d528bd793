//! The one-pass reading against the judge, on generated data and on text that is a slip away from it.

use aontu_data::{Format, Tape};
use aontu_vet::{Checker, Filling, Inputs, Options, Origin, Report, Scratch, Stream, Verdict};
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
        let Some(skimmed) = checker.skim(&text, || Inputs::NONE, &mut scratch) else { return false };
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

/// A map of scalars with rules across them, where `§` is a key and `¶` a condition.
fn across(random: &mut Rng) -> String {
    const FIELDS: &str =
        "integer; number; number; string; top; boolean; x|y|1; *2|number; *x|string; *0.1|number; 1;
        hide(2); hide(integer); [&: integer]; {n: *1|integer}";
    const BOUNDS: &str =
        "number & min(.§); number & below(.§); string & max(.§); string & above(.§); neq(.§); .§;
        number & max(add(.§, 0.2)); integer & min(sub(mul(.§, 2), .§)); number & max(div(.§, .§)); add(.§, 1);
        number & min(.§) & max(.§); number & max(maybe(.§)); *1 | integer & max(.§); string | min(.§);
        {n: max(..§)}; [&: max(..§)]; {n: integer, §: integer & min(.n)}";
    const CHECKS: &str =
        "when(¶, ¶); when(¶, ¶, ¶); must(¶, why); nof(0, ¶); nof(1, ¶, ¶); length(max(2)); keys(a|b)";
    const CONDITIONS: &str = "{§: x}; {§: x}; {§: top}; {§?: 1}; {§: string}; {§: min(2)}; {§: true}; {§: x|2}; top;
        {§: integer, §?: y}; {§: top} | {§: x}; nof(0, {§: x}); {§: {n: 1}}; close({§: top}); {§?: *x|y}; {d: top};
        {§: re('^x')}; {§: 0.1}; {§: max(.§)}; {§: deprecate(x)}; {§: hide(x)}; length(2); string";
    let mut pick = |all: &'static str| random.choice(Vec::from_iter(all.split(';'))).unwrap().trim();
    let kinds = pick("FFF; FFF; FFB; FBF; BFB").chars();
    let fields = kinds.zip(["a", "b", "c"]).map(|(kind, key)| {
        format!("{key}{}: {}", pick(";?"), pick(if kind == 'F' { FIELDS } else { BOUNDS }))
    });
    let fields = Vec::from_iter(fields).join(", ");
    let mut schema = format!("{}({{{fields}}})", pick(";close"));
    for _ in pick(";1;1;11").chars() {
        schema = format!("{schema} & {}", pick(CHECKS));
    }
    for (hole, all) in [('¶', CONDITIONS), ('§', "a;b;c")] {
        while schema.contains(hole) {
            schema = schema.replacen(hole, pick(all), 1);
        }
    }
    schema
}

#[test]
fn it_does_so_under_rules_across_a_map() {
    const VALUES: &str =
        r#"1 1 2 2 3 0 -1 0.1 0.3 2.0 2e0 0.30000000000000004 "x" "x" "y" "\u0078" true null [1] {} {"n":1}"#;
    let (mut compared, mut conditioned) = (0, 0);
    for seed in 0..std::env::var("AONTU_SEEDS").map_or(1500, |count| count.parse().unwrap()) {
        let random = &mut Rng::with_seed(seed);
        let (schema, values) = (across(random), Vec::from_iter(VALUES.split(' ')));
        let filling =
            random.choice([Filling::Stated, Filling::Stated, Filling::Nothing, Filling::Everything]);
        let options = Options { filling: filling.unwrap(), ..Options::default() };
        let Some(checker) = crate::agreement::load(&schema, options) else { continue };
        // Each call is one change away from the last valid one.
        let mut valid = None;
        for _ in 0..60 {
            let mut sent = valid.unwrap_or_else(|| [(); 4].map(|()| random.choice(["1", "2", "\"x\""])));
            sent[random.usize(..3)] = random.choice(&values).copied().filter(|_| random.u8(..4) > 0);
            sent[3] = sent[0].filter(|_| random.u8(..12) == 0);
            let members = ["a", "b", "c", "d"].into_iter().zip(sent);
            let mut members =
                Vec::from_iter(members.filter_map(|(key, value)| Some(format!("{key:?}:{}", value?))));
            random.shuffle(&mut members);
            let json = format!("{{{}}}", members.join(","));
            let is_usual = agrees(&checker, &json, &schema);
            valid = judged(&checker, &json).map(|_| sent).or(valid);
            compared += usize::from(is_usual && schema.contains("(."));
            conditioned += usize::from(is_usual && schema.contains("when("));
        }
    }
    assert!(compared > 500 && conditioned > 300, "{compared} and {conditioned} calls need no tokens");
}

#[test]
fn a_rule_across_a_map_needs_no_tokens() {
    for (schema, valid, invalid) in [
        ("{a: integer, b: integer & min(.a)}", r#"{"b":2,"a":2}"#, r#"{"b":1,"a":2}"#),
        ("{a: string, b: string & above(.a)}", r#"{"a":"x","b":"y"}"#, r#"{"a":"x","b":"x"}"#),
        ("{a: *2 | number, b: number & max(.a)}", r#"{"b":1.5}"#, r#"{"b":2.5}"#),
        ("{a: number, b: number & max(mul(.a, 3))}", r#"{"a":0.1,"b":0.3}"#, r#"{"a":0.1,"b":0.31}"#),
        (
            "{l: [&: {a: number, b: number & min(.a)}]}",
            r#"{"l":[{"a":1,"b":1}]}"#,
            r#"{"l":[{"a":1,"b":0}]}"#,
        ),
        ("{a: *x | x | y, b?: string} & when({a: x}, {b: top})", r#"{"b":""}"#, "{}"),
        (
            "{a?: boolean, b?: 1 | x} & nof(1, {a: true}, {b: x})",
            r#"{"a":false,"b":"x"}"#,
            r#"{"a":true,"b":"x"}"#,
        ),
    ] {
        let checker = checker(&format!("T: type({schema})"));
        assert!(agrees(&checker, valid, schema) && !agrees(&checker, invalid, schema), "{schema}");
    }
}

#[test]
fn what_a_rule_reads_further_out_is_not_taken_from_its_own_map() {
    for bound in ["..a", "maybe(..a)", "$.T.a", "maybe($.T.a)", "%far"] {
        for atom in ["top", "keys(a|n)"] {
            let schema =
                format!("%far = $.T.a\nT: {{a: integer, b: {{a: integer, n: max({bound})}} & {atom}}}");
            assert!(!agrees(&checker(&schema), r#"{"a":1,"b":{"a":3,"n":2}}"#, &schema));
        }
    }
}

#[test]
fn a_key_is_told_from_one_that_starts_like_it() {
    for length in 0..40 {
        let key = "k".repeat(length);
        let checker = checker(&format!("T: type(close({{{key:?}: integer}}))"));
        assert!(agrees(&checker, &format!("{{{key:?}:1}}"), &key));
        for other in [format!("{key}k"), format!("{key}\":1,\""), format!("j{}", key.replacen('k', "", 1))] {
            assert!(!agrees(&checker, &format!("{{\"{other}\":1}}"), &key));
        }
    }
}

#[test]
fn a_number_of_any_length_is_read_exactly() {
    let random = &mut Rng::with_seed(1);
    for number in (0..280).map(|round| random.i64(0..10i64.pow(round % 14 + 1))) {
        let checker = checker(&format!("T: type({{v: integer & min({number}) & below({})}})", number + 1));
        for sent in number - 1..=number + 1 {
            assert_eq!(agrees(&checker, &format!(r#"{{"v":{sent}}}"#), "a number"), sent == number, "{sent}");
        }
    }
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
    let checker = checker_with(
        "a: {tool: a, v?: top}, b: {tool: string, v: integer}, c: close({tool: c, v: integer})
        d: {tool: d, v: integer, w: integer}, e: {tool: e, v: {n: integer, m: integer & min(.n)}}
        f: {tool: f, v: string & neq(.tool)}, g: {tool: g, v?: integer} & must({v: 1}, why)",
        by_tool(),
    );
    for (text, verdict) in [
        ("{\"tool\":\"a\",\"v\":[1]}\r\n", Verdict::Valid),
        ("{\"tool\":\"a\",\"v\":[\n1]}\n", Verdict::Invalid),
        ("{\"tool\":\"a\"} 1\n", Verdict::Invalid),
        ("{\"tool\":\"a\",}\n", Verdict::Invalid),
        ("{\"tool\":\"a\",\"v\0\":1}\n", Verdict::Invalid),
        ("{\"tool\":\"a\",\"tool\":\"a\"}\n", Verdict::Invalid),
        ("{\"tool\":\"a\",\"tool\":\"b\"}\n", Verdict::Invalid),
        ("{\"v\":{\"tool\":\"a\"},\"tool\":\"b\"}\n", Verdict::Invalid),
        ("{\"tool\":\"c\",\"v\":1}\n", Verdict::Valid),
        ("{\"tool\":\"c\",\"v\":1,\"v\":1}\n", Verdict::Invalid),
        ("{\"tool\":\"c\",\"v\":1]\n", Verdict::Invalid),
        ("{\"tool\":\"c\",\"w\":1}\n", Verdict::Invalid),
        ("{\"tool\":\"d\",\"v\":1}\n", Verdict::Incomplete),
        ("{\"tool\":\"e\",\"v\":{\"n\":1,\"m\":1}}\n", Verdict::Valid),
        ("{\"tool\":\"e\",\"v\":{\"n\":1,\"m\":0}}\n", Verdict::Invalid),
        ("{\"tool\":\"f\",\"v\":\"f\"}\n", Verdict::Invalid),
        ("{\"tool\":\"g\",\"v\":2}\n", Verdict::Invalid),
    ] {
        let mut report = Report::new(20);
        Stream::new(&checker, "d.jsonl").run(text.repeat(5).as_bytes(), &mut report).unwrap();
        assert_eq!(report.verdict, verdict, "{text}");
        let valid = report.records.unwrap().count(Verdict::Valid);
        assert_eq!(valid, if verdict == Verdict::Valid { 5 } else { 0 }, "{text}");
    }
}
