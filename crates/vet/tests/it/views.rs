//! Views as atoms. What each one reads is tested in `aontu-views`.

use std::sync::Arc;

use aontu_data::{Format, Tape};
use aontu_eval::{Code, Model, NoIncludes, Path, Source, Step};
use aontu_vet::{Checker, Inputs, Options, Origin, Scratch, Verdict};
use serde_json::{Value as Json, json};

fn judged(schema: &str, data: &Json, inputs: &Inputs<'_>) -> (Verdict, Option<Code>, String) {
    let model = Model::load_schema(Source::new("s.aon", format!("t: {schema}")), &mut NoIncludes).unwrap();
    let checker =
        Checker::new(Arc::new(model), Path::from_iter([Step::from("t")]), Options::default()).unwrap();
    let (text, mut tape, mut scratch) = (data.to_string(), Tape::default(), Scratch::default());
    let item = tape.read_str(&text, Format::Json).unwrap();
    let outcome = checker.check_with(item, inputs, Origin::named("d"), &mut scratch);
    let first = outcome.findings.first();
    (outcome.verdict, first.map(|one| one.code), first.and_then(|one| one.repair.clone()).unwrap_or_default())
}

/// Met if it is admitted, not met if its negation is, and otherwise unknown.
fn truth_with(condition: &str, data: &Json, inputs: &Inputs<'_>) -> Option<bool> {
    let admits = |schema: &str| {
        let (verdict, _, repair) = judged(schema, data, inputs);
        assert_ne!(verdict, Verdict::Error, "{schema}: {repair}");
        verdict == Verdict::Valid
    };
    match (admits(condition), admits(&format!("nof(0, {condition})"))) {
        (true, true) => panic!("{data} meets {condition} and its negation"),
        (false, false) => None,
        (is_met, _) => Some(is_met),
    }
}

fn truth(condition: &str, text: &str) -> Option<bool> {
    truth_with(condition, &json!(text), &Inputs::NONE)
}

#[test]
fn an_unknown_word_decides_nothing_that_depends_on_it() {
    let (yes, no) = (Some(true), Some(false));
    for (args, line, expected) in [
        ("[push, &: top]", "a push $x", yes),
        ("[push, &: top]", "a pull $x", no),
        ("[push, &: top]", "a $x push", None),
        ("[push, &: top]", "a \"$x\"", None),
        ("[&: string]", "a $x \"$y\"", yes),
        ("[string, &: top]", "a $x", None),
        ("[string, &: top]", "a $x b", yes),
        ("[&: b | c]", "a $x d", no),
        ("[&: b | c]", "a $x b", None),
        ("[&: b | string]", "a $x", yes),
        ("[&: re(\"^-\")]", "a \"$x\"", None),
        ("[&: nof(0, \"-f\")]", "a \"$x\"", None),
        ("[&: under(\".\")]", "a \"$x\"", None),
        ("close([b])", "a b $x", None),
        ("close([b])", "a b $x c", no),
        ("length(1)", "a \"$x\"", yes),
        ("length(1)", "a $x", None),
        ("length(max(1))", "a b c $x", no),
        ("length(min(1))", "a $x b", yes),
        ("contains(\"-f\")", "a $x -f", yes),
        ("contains(\"-f\")", "a $x", None),
        ("contains(\"-f\")", "a \"$x\"", None),
        ("contains(string, max(1))", "a $x", None),
        ("members(0, b)", "a b $x", yes),
        ("members(1, b)", "a $x b", None),
        ("members(integer, b)", "a $x c", no),
        ("unique()", "a \"$x\" b", None),
        ("match(.program, a, [b, &: top], top)", "a c $x", no),
    ] {
        assert_eq!(
            truth(&format!("shell([&: {{program: string, args: {args}}}])"), line),
            expected,
            "{line}: {args}"
        );
    }
    assert_eq!(truth("shell([&: {env: {A: b} | {A: c}}])", "A=$x a"), None);
    assert_eq!(truth("shell([&: {env: keys(A)}])", "A=$x a"), yes);
    assert_eq!(truth("shell(contains({program: rm}))", "ls $x"), no);
    assert_eq!(truth("shell([&: {args: list(), program: match(count(.args), 1, a, b)}])", "a $x"), None);
    assert_eq!(truth("shell([&: {args: list(), program: match(count(.args), 1, a, b)}])", "a x"), yes);
    assert_eq!(truth("sql({writes: length(0)}, postgres)", "vacuum"), None);
}

/// Whatever is answered for a line with unknown words must hold of every line that it could turn out to be.
#[test]
fn a_sure_answer_holds_however_the_words_turn_out() {
    fn pick<'t>(random: &mut fastrand::Rng, choices: &[&'t str]) -> &'t str {
        choices[random.usize(..choices.len())]
    }
    let mut sure = 0;
    for seed in 0..300 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let forms = [
            "[X, &: X]",
            "[X, X, &: X]",
            "close([X, X])",
            "[&: X]",
            "contains(X)",
            "contains(X, max(1))",
            "contains(X, 2)",
            "length(min(2))",
            "length(max(1))",
            "members(1, X)",
            "rest(X, 0)",
            "unique()",
        ];
        let mut args =
            format!("{} {} {}", pick(random, &forms), pick(random, &["&", "|"]), pick(random, &forms));
        while args.contains('X') {
            args = args.replacen(
                'X',
                pick(random, &["string", "string", "top", "(b | c)", "nof(0, b)", "re(\"b\")"]),
                1,
            );
        }
        let condition = format!("shell([&: {{args: {args}}}])");
        if judged(&condition, &json!("a"), &Inputs::NONE).0 == Verdict::Error {
            continue;
        }
        let words =
            Vec::from_iter((0..random.u8(1..4)).map(|_| pick(random, &["b", "d", "$x", "$x", "\"$x\""])));
        let Some(answer) = truth(&condition, &format!("a {}", words.join(" "))) else { continue };
        sure += usize::from(words.contains(&"$x"));
        for _ in 0..6 {
            let real = words.iter().map(|word| match *word {
                "$x" => pick(random, &["", "", "b", "d", "b b", "c d b"]),
                "\"$x\"" => pick(random, &["b", "c", "d"]),
                word => word,
            });
            let line = format!("a {}", Vec::from_iter(real).join(" "));
            assert_eq!(truth(&condition, &line), Some(answer), "{words:?} as {line}: {args}");
        }
    }
    assert!(sure > 30, "{sure}");
}

#[test]
fn a_path_starts_where_its_command_does() {
    let inputs = Inputs { cwd: Some("/p"), ..Inputs::NONE };
    let condition = "shell([&: {program: cd} | {args: [&: under(\".\")], writes: [&: under(cwd())]}])";
    for (line, expected) in [
        ("cd src && cat ../a", Some(true)),
        ("cd /etc && cat a", Some(false)),
        ("cd src; cat a", None),
        ("cd /etc; cat /p/a", Some(true)),
        ("(cd /etc && true) >a", Some(true)),
        ("cd /etc && true >a", Some(false)),
    ] {
        assert_eq!(truth_with(condition, &json!(line), &inputs), expected, "{line}");
    }
    // A URL's path is no file, and has no working directory.
    assert_eq!(truth_with("url({path: under(\".\")})", &json!("https://a.example/p"), &inputs), None);
}

#[test]
fn operands_may_be_lists_siblings_and_inputs() {
    assert_eq!(truth("glob([\"**/a\", \"**/b\"], \"!/x/**\")", "/y/b"), Some(true));
    assert_eq!(truth("under(session(project), \"/tmp\")", "/tmp/a"), Some(true));
    assert_eq!(truth("under(session(project), \"/tmp\")", "/srv/a"), None);
    assert_eq!(truth("under(maybe(session(project)))", "/srv/a"), None);
    let sibling = |path| {
        truth_with("{root: string, path: under(.root)}", &json!({"root": "/a", "path": path}), &Inputs::NONE)
    };
    assert_eq!((sibling("/a/b"), sibling("/b")), (Some(true), Some(false)));
    for view in ["under(\"/\")", "glob(\"**\")", "cidr(\"::/0\")", "url({})", "shell(top)", "sql({})"] {
        assert_eq!(truth_with(view, &json!(["/a"]), &Inputs::NONE), None, "{view}");
    }
}

#[test]
fn a_condition_that_cannot_fit_is_a_fault() {
    for schema in [
        "shell({program: ls})",
        "shell([{program: ls}])",
        "shell([&: {args: [push]}])",
        "shell([&: {writes: []}])",
        "shell([&: {writes: under(\"/a\")}])",
        "shell([&: {args: re(\"a\")}])",
        "shell(nof(0, contains({command: rm})))",
        "shell([&: close({program: ls})])",
        "url({port: \"443\"})",
        "url({host: neq(\"A.example\")})",
        "url(string)",
        "sql({kind: drop})",
        "sql({reads: contains(Users)})",
        "sql({}, oracle)",
        "under(1)",
        "under(string)",
        "under(\"~\")",
        "glob(\"a[\")",
        "cidr(\"a.example\")",
        "{other?: nof(0, url({hots: a}))}",
    ] {
        let (verdict, code, _) = judged(schema, &json!("a"), &Inputs::NONE);
        assert_eq!((verdict, code), (Verdict::Error, Some(Code::ViewShape)), "{schema}");
    }
}

#[test]
fn a_repair_says_what_was_read() {
    for (schema, text, expected) in [
        ("under(\"/a\")", "/a/../b", "Send another path: this one resolves to a place outside \"/a\"."),
        (
            "url({host: \"a.example\"})",
            "http://b.example",
            "In the URL, `host` is not allowed. Send exactly \"a.example\".",
        ),
        (
            "shell([&: {program: ls | cat}])",
            "ls; rm a",
            "In command 2 (\"rm\"), `program` is not allowed. Send \"ls\" or \"cat\".",
        ),
        (
            "sql({reads: [&: a]})",
            "select * from b",
            "In the statement, item 1 of `reads` is not allowed. Send exactly \"a\".",
        ),
        (
            "sql({})",
            "select 1; select 2",
            "Send something plainer. This cannot be judged, as it is more than one statement.",
        ),
        (
            "nof(0, glob(\"/a\"))",
            "/A",
            "Send something plainer. This cannot be judged, as the path matches only where letter case is ignored.",
        ),
    ] {
        assert_eq!(judged(schema, &json!(text), &Inputs::NONE).2, expected);
    }
    let private = Inputs { cwd: Some("/secret"), ..Inputs::NONE };
    let repair = judged("shell([&: {args: [&: under(cwd())]}])", &json!("cat /a"), &private).2;
    assert!(repair.ends_with("outside cwd().") && !repair.contains("secret"), "{repair}");
}

#[test]
fn named_reaches_every_argument_with_its_names() {
    let rule = "named(path | paths, under(\"/a\"))";
    for (arguments, expected) in [
        (json!({"other": "/b", "path": null}), Some(true)),
        (json!({"path": "/a/x", "paths": ["/a", ["/a/y"]]}), Some(true)),
        (json!({"paths": ["/a", "/b"]}), Some(false)),
        (json!({"edits": [{"file": {"path": "/b"}}]}), Some(false)),
        (json!({"path": {"to": "/a"}}), None),
    ] {
        assert_eq!(truth_with(rule, &arguments, &Inputs::NONE), expected, "{arguments}");
    }
}
