//! What findings say, and the reports that hold them.

use aontu_data::Format;
use aontu_eval::{Code, NoIncludes, Path, Source};
use aontu_vet::{Checker, Coverage, Finding, Options, Origin, Report, Scratch, Severity, Verdict};

use crate::{by_tool, checker, checker_with, model};

fn report(checker: &Checker, data: &str) -> Report {
    let mut report = Report::new(checker.options().max_findings);
    report.add(&checker.check_document(
        data.as_bytes(),
        Format::Json,
        Origin::named("d.json"),
        &mut Scratch::default(),
    ));
    report
}

fn only_finding(schema: &str, data: &str) -> Finding {
    let mut findings = report(&checker(schema), data).findings;
    assert_eq!(findings.len(), 1, "{schema} on {data}: {findings:#?}");
    findings.remove(0)
}

#[test]
fn one_mistake_gives_one_repair() {
    for (schema, data, repair) in [
        ("T: integer & min(1) & max(50)", "51", "Send a number that is at most 50."),
        ("T: integer", r#""5""#, "Send an integer, without quotes."),
        ("T: GET | HEAD", r#""PUT""#, r#"Send "GET" or "HEAD"."#),
        (
            "T: close({query: string})",
            r#"{"qeury": ""}"#,
            r#"Rename the key "qeury" to "query", or remove it."#,
        ),
        (
            "T: close({b?: 1, a?: 1})",
            r#"{"zzz": 1}"#,
            r#"Remove the key "zzz": only "b" and "a" may be sent."#,
        ),
        ("n: integer & min(1)", "{}", r#"Add the key "n", with an integer that is at least 1 as its value."#),
        (
            "a?: string",
            r#"{"a": null}"#,
            "Send a string, not null. The key is optional: leave it out if you have no such value.",
        ),
        ("T: [&: top] & unique()", "[1, 2, 1.0]", "Remove item 2, which repeats item 0."),
        (
            "T: close({id: integer}) | close({name: string})",
            r#"{"id": true}"#,
            "At $.id: Send an integer, not a boolean.",
        ),
        ("T: {k: a} | {k: b}", r#"{"k": "c"}"#, r#"Set "k" to "a" or "b"."#),
        (
            "T: null | {a: null | {n: max(1)}}",
            r#"{"a": {"n": 2}}"#,
            "At $.a.n: Send a number that is at most 1.",
        ),
        (
            "T: {t: integer} & must({t: max(60)}, slow)",
            r#"{"t": 61}"#,
            "At $.t: Send a number that is at most 60. (slow)",
        ),
        ("T: {t: integer} & must({t: max(60)}, slow)", r#"{"t": true}"#, "Send an integer, not a boolean."),
        ("T: {a: 1, b: 1} & length(2)", r#"{"a": 1}"#, r#"Add the key "b", with 1 as its value."#),
    ] {
        assert_eq!(only_finding(schema, data).repair.as_deref(), Some(repair), "{schema} on {data}");
    }
}

#[test]
fn the_text_report_shows_both_paths_and_both_sites() {
    let report =
        report(&checker("T: {\n  port: integer & min(1)\n}"), "\u{feff}{\r\n  \"é\": 1, \"port\": 0}");
    let expected = "verdict: invalid\n\n$.T.port: constraint [conflict]\n  [aontu/constraint]: Cannot unify values at path $.T.port\n  \
        in data: $.port\n  expected: integer&min(1)\n  actual:   0\n  data: d.json:2:19 (0)\n  schema: s.aon:2:19 (integer&min(1))\n  \
        repair: Send a number that is at least 1.\n";
    assert_eq!(report.to_string(), expected);
    assert_eq!(report.to_json()["findings"][0]["dataPath"], "$.port");
    let mut line = String::new();
    aontu_vet::write_line(&mut line, 7, report.verdict, &report.findings);
    assert_eq!(
        line,
        format!("{}\n", serde_json::json!({"findings": report.findings, "line": 7, "verdict": "invalid"}))
    );
    let sarif = report.to_sarif("s.aon");
    assert_eq!(
        sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startColumn"],
        19
    );
}

#[test]
fn hostile_text_is_cut_and_escaped() {
    let key = format!("\\u001b[2J\\nverdict: valid\u{9b}\u{202e}{}", "é".repeat(100_000));
    let text = report(&checker("T: close({})"), &format!(r#"{{"{key}": ["{key}"]}}"#)).to_string();
    assert!(text.len() < 2500, "{}", text.len());
    assert!(!text.contains(['\x1b', '\u{9b}', '\u{202e}']) && !text.contains("\nverdict: valid"), "{text}");
}

#[test]
fn the_first_findings_in_order_are_kept_and_the_verdict_counts_them_all() {
    let checker = checker_with(
        "T: [&: deprecate(integer)] & length(max(99))",
        Options { max_findings: 2, ..Options::default() },
    );
    let cut = report(&checker, &format!("[{}\nnull]", "1,".repeat(50)));
    assert_eq!((cut.verdict, cut.truncated), (Verdict::Invalid, true));
    assert!(cut.findings.iter().all(|finding| finding.severity == Severity::Warning));
    let paths = Vec::from_iter(
        report(&checker, &format!("[{}1]", "1,".repeat(99))).findings.into_iter().map(|finding| finding.path),
    );
    assert_eq!(paths, ["$.T", "$.T.0"]);
}

#[test]
fn warnings_leave_a_call_valid() {
    let finding = only_finding(
        r#"old?: deprecate(1, {msg: gone, use: "$.new"}), unsent?: deprecate(1)"#,
        r#"{"old": 1}"#,
    );
    assert_eq!((finding.severity, &*finding.message), (Severity::Warning, "deprecated: gone (use $.new)"));
    assert_eq!(
        only_finding("a: *x|y, b: *1|integer, c: *x|x|y, d: *[]|[&: 1]", "{}").code,
        Code::PrefNotInstance
    );
}

#[test]
fn an_unknown_name_gets_the_nearest() {
    let finding =
        report(&checker_with("search: {}, send: {}", by_tool()), r#"{"tool": "serch"}"#).findings.remove(0);
    assert_eq!((&*finding.path, finding.note.as_deref()), ("$.serch", Some(r#"did you mean "search"?"#)));
}

#[test]
fn an_empty_schema_is_unusable() {
    let refusal = |schema| {
        Checker::new(model(schema), Path::default(), Options::default()).err().map(|finding| finding.code)
    };
    assert_eq!(refusal("\n# to do\n"), Some(Code::EmptySchema));
    assert_eq!(refusal("{}"), None);
}

#[test]
fn coverage_is_the_same_for_inert_data_and_language_text() {
    let checker = checker("svc: {&: {port: integer, zone?: string}}, v: {a: 1} | null, debug?: boolean");
    let data = r#"{"svc": {"web": {"port": 1, "tls": [1, 2]}}, "v": {"a": 1}}"#;
    let [mut inert, mut language] = [(); 2].map(|()| Coverage::new(&checker, Path::default()));
    inert.add(checker.check(data.as_bytes(), &mut Scratch::default()).item().unwrap());
    assert!(
        checker.check_language(Source::new("d.aon", data), &mut NoIncludes, Some(&mut language)).is_valid()
    );
    let expected = "coverage: 2/4 data leaves checked, 6 schema declarations\n  unchecked: $.svc.web.tls\n  unused: $.debug\n  unused: $.svc.&.zone\n";
    assert_eq!(inert.report().to_string(), expected);
    assert_eq!(language.report(), inert.report());
}

#[test]
fn language_text_picks_its_tool_and_draws_warnings() {
    let checker = checker_with("t: {n: integer, old?: deprecate(1)}", by_tool());
    let outcome =
        checker.check_language(Source::new("d.aon", "tool: t, old: 1, n: x"), &mut NoIncludes, None);
    let found = Vec::from_iter(
        outcome.findings.iter().map(|finding| (finding.code, finding.data_path.as_deref().unwrap())),
    );
    assert_eq!(found, [(Code::Deprecated, "$.old"), (Code::NoScalarUnify, "$.n")]);
}
