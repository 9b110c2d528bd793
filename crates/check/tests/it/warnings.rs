use crate::version;

fn warnings(registry: &str) -> Vec<&'static str> {
    let report = version(registry).check();
    assert!(report.faults.is_empty(), "{registry}: {:?}", report.faults);
    report.warnings.iter().map(|warning| warning.code.name()).collect()
}

fn of_argument(schema: &str) -> Vec<&'static str> {
    warnings(&format!(
        "argschemas: type(close({{ t: close({{ a: {schema} }}) }}))\nguard: pack($.argschemas, close({{ tool: key(), arguments: _ }}))"
    ))
}

#[test]
fn what_is_probably_unmeant_draws_one_warning() {
    let kinds: [(&str, &[&str]); 10] = [
        (
            "bare_type",
            &["int", "str | null", "[&: bool]", "String", "int64", "strng", "any", "nof(0, object)"],
        ),
        (
            "literal_pattern",
            &[
                r#""*.md""#,
                r#"nof(0, "**/.env")"#,
                r#"neq("rm *")"#,
                r#""^a+$""#,
                r#"nof(0, re("/rm/i"))"#,
                r#"re("^/proj/*")"#,
            ],
        ),
        (
            "literal_schema",
            &["{ type: string }", r#"{ type: "string", maxLength: 3 }"#, "close({ enum: close([a]) })"],
        ),
        ("open_list", &["[GET HEAD]", "[GET HEAD] | null", "[]", "[number number]", "[&: string] & [a | b]"]),
        ("open_map", &["{ b: string }", "[&: { b: string }]", "{}"]),
        ("open_copy", &["close({ b: [&: string], c: .b })"]),
        ("lone_default", &["*safe", "*true", "*5"]),
        (
            "unanchored_pattern",
            &[
                r#"re("[.]md")"#,
                r#"re("^a|b$")"#,
                r#"re("^[a-z]+")"#,
                r#"re("\d+$")"#,
                r#"re("^https://a\.example")"#,
                r#"re("a\$")"#,
                r#"must(re("x"), m)"#,
            ],
        ),
        (
            "unsatisfiable",
            &[
                "nof(0, top)",
                r#"re("^a$") & re("^b$")"#,
                r#"re("^abc") & length(max(2))"#,
                r#"re("^/a/") & nof(0, re("^/"))"#,
            ],
        ),
        (
            "dead_rule",
            &[
                "close({ m: r | w }) & nof(0, { m: write })",
                "close({ n: number }) & nof(0, { n: above(10k) })",
                "close({ n: number }) & nof(0, { other: 1 })",
                r#"close({ n: number }) & nof(0, { n: "0" })"#,
            ],
        ),
    ];
    for (code, schemas) in kinds {
        for schema in schemas {
            assert_eq!(of_argument(schema), [code], "{schema}");
        }
    }
    for (registry, code) in [
        ("argschemas: t: string", "unsatisfiable"),
        ("argschemas: t: close({ n: min(5) }), guard: t: arguments: n: max(2)", "unsatisfiable"),
        ("argschemas: t: close({}), guard: t: tool: u", "unsatisfiable"),
        ("argschemas: t: close({ n: number }), guard: t: n: max(2)", "unsatisfiable"),
        (r#"argschemas: t: close({}), tools: t: allowed_roles: ["*"]"#, "literal_pattern"),
    ] {
        assert_eq!(warnings(registry), [code], "{registry}");
    }
}

#[test]
fn what_is_asked_for_by_name_draws_none() {
    for schema in [
        r#""int""#,
        "list | get",
        "strict | numeric | i",
        r#"*"*.md" | string"#,
        "*safe | fast",
        "*5 | integer",
        "*5 & integer & max(9)",
        "{ b: string, &: top }",
        "map()",
        "close({ type: text, description: string })",
        "close([GET HEAD])",
        "[git, &: top]",
        "[&: string] & [ls | cat, &: top]",
        "*[a b] | [&: string]",
        "close({ b: [&: string], c: [&: string] })",
        r#"re("^https://")"#,
        r#"re("[.]md$")"#,
        r#"re("^(a|b)$")"#,
        r#"re("(^a$|^b$)")"#,
        r#"re("(?i:^a[|(]+$)")"#,
        r#"re("^https://a\.example(/|$)")"#,
        r#"re(".*a.*")"#,
        r#"re("^[a-z]+$") & re("x")"#,
        r#"string & nof(0, re("rm"))"#,
        r#"when(re("x"), length(3))"#,
        "close({ b?: nof(0, top) })",
        "close({ n: integer | null }) & nof(0, { n: 1.0 })",
    ] {
        assert_eq!(of_argument(schema), [""; 0], "{schema}");
    }
    assert_eq!(warnings("argschemas: t: close({ n: number }), guard: t: arguments: n: max(2)"), [""; 0]);
}

#[test]
fn a_slip_is_listed_beside_a_conflict() {
    let report = version(r#"a: 1, a: 2, b: "\d""#).check();
    assert_eq!(
        Vec::from_iter(report.faults.iter().map(|fault| fault.code.name())),
        ["scalar_value", "registry"]
    );
}

#[test]
fn memory_that_does_less_than_it_seems_to_draws_a_warning() {
    let rule = "memory: m: keep: flag\nargschemas: t: close({ amount: number })\ntools: t: rules: r: { if: recall(m), require: amount: 0 }";
    for (more, wanted) in [
        ("principal: [], tools: t: on_call: m: true", &[][..]),
        ("tools: t: on_call: m: true", &["memory_slip"]),
        ("principal: []", &["memory_slip"]),
        ("principal: [], tools: t: on_result: m: true", &["memory_slip"]),
        ("principal: [], tools: t: on_call: m: maybe(argument(amout))", &["dead_rule"]),
    ] {
        assert_eq!(warnings(&format!("{rule}\n{more}")), wanted, "{more}");
    }
}
