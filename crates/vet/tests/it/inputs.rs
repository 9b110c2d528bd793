//! Rules that read the session and the clock, and the functions that policies use.

use std::sync::Arc;

use aontu_eval::{Code, Layout, Model, NoIncludes, Path, Source};
use aontu_vet::Verdict::{self, Incomplete, Invalid, Valid};
use aontu_vet::{Checker, Document, Options, Scratch};

fn checker(schema: &str, session: &str) -> Checker {
    let model =
        Model::load_schema(Source::new("s.aon", format!("T: {{{schema}}}")), &mut NoIncludes).unwrap();
    let checker = Checker::new(Arc::new(model), Path::parse("T").unwrap(), Options::default()).unwrap();
    checker.with_session(Document::new(session.into()).unwrap())
}

fn generated(text: &str) -> String {
    let model = Model::load(Source::new("s.aon", format!("a: {text}")), &mut NoIncludes).unwrap();
    model.at(&Path::parse("a").unwrap()).unwrap().generate(&Path::default(), Layout::Compact).unwrap()
}

#[test]
fn an_input_is_read_and_an_absent_one_never_admits() {
    let session = r#"{"limit":9,"none":null,"team":{"ids":[1,{"a":2}]},"cwd":"/srv","key":"limit"}"#;
    let cases: &[(&str, &str, Verdict)] = &[
        ("n: max(session(limit))", "9", Valid),
        ("n: max(session(limit))", "9.5", Invalid),
        ("n: max(session(session(key)))", "10", Invalid),
        ("n: max(session(gone))", "1", Incomplete),
        ("n: max(maybe(session(gone)))", "1", Incomplete),
        ("n: nof(0, maybe(session(none)))", "1", Incomplete),
        ("n: match(maybe(session(gone)), 1, top, top)", "1", Incomplete),
        ("n: session(team, ids, 0)", "1.0", Valid),
        ("n: among(session(team, ids))", r#"{"a":2}"#, Valid),
        ("n: among(session(team, ids))", r#"{"a":2,"b":3}"#, Invalid),
        ("n: among(session(gone), [1])", "1", Valid),
        ("n: nof(0, among(session(gone), [1]))", "2", Incomplete),
        ("n: among(maybe(session(gone)))", "1", Invalid),
        ("n: nof(0, among(maybe(pick(session(gone), id))))", "1", Valid),
        ("n: among(filter([1 2], max(maybe(session(gone)))))", "1", Incomplete),
        ("n: nof(0, among(session(limit)))", "1", Invalid),
        ("n: among([])", "1", Invalid),
        ("n: among([1 2], [x])", r#""x""#, Valid),
        ("n: said()", r#""x""#, Invalid),
        ("n: cwd()", r#""/srv""#, Valid),
        ("n: below(now())", "1700000000", Valid),
        ("n: below(now())", "17000000000", Invalid),
        ("n: max(recall(spent))", "1", Incomplete),
        ("n: max(count(session(team, ids)))", "3", Invalid),
        ("n: among(names(session(team)))", r#""ids""#, Valid),
    ];
    for (schema, value, verdict) in cases {
        let (checker, data) = (checker(schema, session), format!(r#"{{"n":{value}}}"#));
        assert_eq!(
            checker.check(data.as_bytes(), &mut Scratch::default()).verdict,
            *verdict,
            "{schema} on {value}"
        );
    }
}

#[test]
fn no_finding_shows_what_the_session_has() {
    let session = r#"{"n":7310,"word":"w7310","map":{"k7310":7310},"list":["k7310"],"tier":"gold"}"#;
    for (schema, data) in [
        ("a: max(add(session(n), 1))", r#"{"a":9999}"#),
        ("a: session(word)", r#"{"a":"x"}"#),
        ("a: re(session(word))", r#"{"a":"x"}"#),
        ("a: max(sub(session(word), 1))", r#"{"a":1}"#),
        ("a: length(session(n))", r#"{"a":"x"}"#),
        ("a: nof(session(n), top)", r#"{"a":1}"#),
        ("a: null | {b: max(session(n))}", r#"{"a":{"b":9999}}"#),
        ("a: pack(session(list), integer)", r#"{"a":{}}"#),
        ("a: pack(session(list), integer)", "{}"),
        ("a: match(session(tier), gold, max(add(7000, 310)), top)", r#"{"a":9999}"#),
        ("cap: session(n), a: max(.cap)", r#"{"a":9999}"#),
        ("cap: hide(session(n)), a: max(.cap)", r#"{"a":9999}"#),
        ("cap: *session(n) | integer, a: .cap", r#"{"a":1}"#),
        ("a: session(n) & max(5)", "{}"),
        ("a: {b: session(map)} & must({b: keys(x)}, no)", r#"{"a":{}}"#),
        ("a: {b: session(word)} & when(top, {b: x})", "{}"),
    ] {
        let (checker, mut scratch) = (checker(schema, session), Scratch::default());
        let outcome = checker.check(data.as_bytes(), &mut scratch);
        let shown = format!("{:?}", outcome.findings);
        assert!(
            matches!(outcome.verdict, Invalid | Incomplete) && !outcome.findings.is_empty(),
            "{schema}: {shown}"
        );
        // An arm's own bound stands in the rule as it is written, beside the others.
        let shown = shown.replace("max(7310),top", "");
        assert!(!shown.contains("7310") && !shown.contains("7311"), "{schema}: {shown}");
    }
}

#[test]
fn a_message_is_shown_and_so_may_not_read_the_session() {
    let (shown, mut scratch) =
        (checker(r#"a: must(max(session(n)), "too much")"#, r#"{"n":1}"#), Scratch::default());
    assert_eq!(shown.check(br#"{"a":2}"#, &mut scratch).findings[0].note.as_deref(), Some("too much"));
    for schema in [
        r#"a: must(max(1), "over " + session(n))"#,
        r#"b: session(n), c: .b + 1, a: must(max(1), "over " + .c)"#,
    ] {
        assert_eq!(checker(schema, "{}").fault().map(|fault| fault.code), Some(Code::InvalidArg), "{schema}");
    }
    assert!(checker(r#"b: session(n), c: integer, a: must(max(1), "over " + .c)"#, "{}").fault().is_none());
}

#[test]
fn urls_finds_what_a_reader_might_follow() {
    for (text, links) in [
        ("See www.ok.example.", "www.ok.example"),
        ("[a](https://x.example/a_(b)), then (y.example/p?q=1).", "https://x.example/a_(b) y.example/p?q=1"),
        ("_a.example_ *b.example* see:c.example,d.example", "a.example b.example c.example d.example"),
        ("<a href='http://e.example:80/'>", "http://e.example:80/"),
        (
            "http://localhost 192.0.2.1/x bücher.example f。example",
            "http://localhost 192.0.2.1/x bücher.example f。example",
        ),
        ("user@g.example/path //h.example", "g.example/path h.example"),
        ("Mail first.last@corp.example, e.g. at 3.30 or v1.2.", ""),
    ] {
        assert_eq!(generated(&format!("join(urls(`{text}`), ' ')")), format!("{links:?}"), "{text}");
    }
}

#[test]
fn seconds_agrees_with_a_count_of_the_days() {
    let mut days = 0;
    for year in 1970..2110 {
        let is_leap = year % 4 == 0 && year != 2100;
        for (month, length) in
            (1..).zip([31, 28 + i64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
        {
            let time = aontu_eval::unix_time(&format!("{year}-{month:02}-01"));
            assert_eq!(time, Some((days * 86_400).into()), "{year}-{month}");
            days += length;
        }
    }
    assert_eq!(
        generated(r#"[seconds("1970-01-02T01:00:00+01:00") seconds("1970-01-01 00:01")]"#),
        "[86400,60]"
    );
    for text in ["2027-02-30", "10:00:00", "soon", ""] {
        assert_eq!(aontu_eval::unix_time(text), None, "{text}");
    }
}
