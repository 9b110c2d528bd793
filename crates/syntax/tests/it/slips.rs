//! What people type out of habit from other languages.

use aontu_syntax::ast::{Expr, ExprKind};
use aontu_syntax::{ErrorKind, FormatError, Visible, format, parse, parse_with_slips, quote, unquote};

fn pattern(token: &str) -> String {
    let text = format!("re({token})");
    let ExprKind::Call(_, arguments) = parse(&text).unwrap().kind else { panic!("{text}") };
    let [Expr { kind: ExprKind::Text(pattern), .. }] = &arguments[..] else { panic!("{text}") };
    pattern.to_string()
}

#[test]
fn a_pattern_keeps_its_backslashes_and_is_formatted_with_two() {
    for (token, expected, formatted) in [
        (r#""\brm\s+-rf""#, r"\brm\s+-rf", r#""\\brm\\s+-rf""#),
        (r"'^\d+\.\\d$'", r"^\d+\.\d$", r#""^\\d+\\.\\d$""#),
        (r"`\p{L}\é`", r"\p{L}\é", r"`\\p{L}\\é`"),
        (r#""a\x2eb\u005c\x41""#, r"a\x2eb\u005cA", r#""a\\x2eb\\u005c\x41""#),
        (r#""\\\x2e""#, r"\.", r#""\\\x2e""#),
        (r#""\\\\b\"\/\n""#, "\\\\b\"/\n", r#""\\\\b\"\/\n""#),
    ] {
        assert_eq!(pattern(token), expected);
        assert_eq!(format(&format!("a: re({token})")).unwrap(), format!("a: re({formatted})\n"));
        assert_eq!(pattern(formatted), expected);
    }
    assert_eq!(
        format(r#"a: re("\." + "x"), b: f("\.")"#).unwrap(),
        "a: re(\"\\.\" + \"x\")\nb: f(\"\\.\")\n"
    );
}

#[test]
fn slips_are_noted_where_they_stand() {
    for (text, place, advice) in [
        (r#"%p = "a\.env""#, r"\.env", r"write `\\.`"),
        (r#"a: re("^" + "\d")"#, r"\d", r"write `\\d`"),
        (r#"a: re(("\bx"))"#, r"\bx", "word boundary"),
        (r#""C:\dir": 1"#, r"\dir", "dropped"),
        (r#"a: $."x\y""#, r"\y", "dropped"),
        (r#"a: re("\\\.")"#, r"\.", "two ways"),
        ("a: {\n  path?: #Path\n  force?: false\n}", "path", "no value on its line"),
        ("note:\ntools: {}", "note", "no value on its line"),
    ] {
        let (_, slips) = parse_with_slips(text).unwrap();
        let [slip] = &slips[..] else { panic!("{text}: {slips:?}") };
        assert!(text[slip.span.start as usize..].starts_with(place), "{text}: {slip:?}");
        assert!(slip.message.contains(advice), "{text}: {slip:?}");
    }
    for text in [r#"a: re("\d\\.") # \d"#, r#"a: "\\d\n\"\/\x2e\u00e9""#, "a: # why\n  b: 1", "a: 1 |\nb: 1"]
    {
        assert_eq!(parse_with_slips(text).unwrap().1, [], "{text}");
    }
}

#[test]
fn a_key_indented_under_a_chain_is_an_error() {
    for text in [
        "a:\n  b: 1\n  stray: 2",
        "a:\r\n\tb: 1\r\n\r\n\t# why\r\n\tstray: 2\r\n",
        "a:\n  b:\n    c: 1\n  stray: 2",
        "a:\n  b: {\n    c: 1\n  }\n  stray?: {}",
        "a: b: 1\n   stray: 2",
        "a: b: 1, c: 2\n  'stray': 2",
        "a:\n  b: 1, stray: 2",
        "m: {\n  a:\n    b: 1\n    stray: 2\n}",
        "m: { a:\n  b: 1\n  stray: 2 }",
        "m: { a: b: 1\n        stray: 2 }",
        "l: [&:\n  b: 1\n  stray: 2\n]",
        "%n =\n  b: 1\n  stray: 2",
        "a: $.base &\n  b: 1\n  stray: 2",
    ] {
        let errors = parse(text).expect_err(text);
        let [error] = &errors[..] else { panic!("{text}: {errors:?}") };
        assert_eq!(error.kind, ErrorKind::Indentation, "{text}");
        assert!(text[error.span.range()].contains("stray"), "{text}: {error:?}");
    }
    for text in [
        "a:\n  b:\n    c: 1\nd: 2",
        "  a: b: 1\n  c: 2",
        "a: { b: 1 }\n  c: 2",
        "a: b: {\n  c: 1\n  d: 2\n}, e: 3",
        "m: { a: b: 1\n     c: 2 }",
        "{a: b: 1,\n  c: 2}",
        "m: {\n\ta: b: 1\n    c: 2\n}",
        "a: b: 1 |\n  c: 2",
        "a: b: [1,\n  2], c: 3",
    ] {
        assert!(parse(text).is_ok(), "{text}");
    }
}

#[test]
fn another_languages_spelling_gets_its_own_advice() {
    for (text, advice) in [
        ("n: <=500", "`max(500)`"),
        ("n: integer & >= 0.5", "`min(0.5)`"),
        ("m: { n: >0 & <10 }", "`above(0)`"),
        ("n: !=0", "`neq(0)`"),
        ("n: !admin", "`nof(0, admin)`"),
        ("p: /abc/", r#"`re("abc")`"#),
        (r"m: { p: /^a.*\/b$/i, q: /c/ }", r#"`re("(?i:^a.*\\/b$)")`"#),
        ("p: =~\"^a\"", "`re("),
        ("p: /srv/data", "quotes"),
        ("// comment\na: 1", "starts with `#`"),
        ("//note: this\na: 1", "starts with `#`"),
        ("a: [b // the first\n]", "starts with `#`"),
        ("a: // later\n  1", "starts with `#`"),
        ("a: string[]", "`[&: string]`"),
        ("a: Array<string>", "`[&: string]`"),
        ("a: string;", "a comma"),
        ("a!: string", "leave out the `!`"),
        ("a:\n  - b\n  - c", "in brackets"),
    ] {
        let Err(FormatError::Syntax(errors)) = format(text) else { panic!("{text}") };
        assert!(errors[0].message.contains(advice), "{text}: {errors:?}");
    }
}

#[test]
fn hidden_characters_are_escaped_and_read_back() {
    let text = "é\u{8}\u{85}\u{ad}\u{200b}\u{2028}\u{202e}\u{feff}\u{e0041}😀";
    let shown = r"é\u0008\u0085\u00ad\u200b\u2028\u202e\ufeff\udb40\udc41😀";
    assert_eq!(Visible(text).to_string(), shown);
    assert_eq!(quote(text), format!("\"{shown}\""));
    assert_eq!(unquote(&quote(text)), text);
    assert!(!aontu_syntax::is_bare_key("a\u{3164}") && !aontu_syntax::is_bare_value("a\u{e0100}"));
}

#[test]
fn all_that_unicode_says_to_ignore_is_hidden() {
    use regex_syntax::hir::{Class, HirKind};
    let class = regex_syntax::parse(r"[\p{Default_Ignorable_Code_Point}\p{Bidi_Control}\p{Cc}\p{Zl}\p{Zp}]");
    let HirKind::Class(Class::Unicode(class)) = class.unwrap().into_kind() else { panic!() };
    for c in class.iter().flat_map(|range| range.start()..=range.end()) {
        assert!(aontu_syntax::is_hidden(c), "{c:?}");
    }
}
