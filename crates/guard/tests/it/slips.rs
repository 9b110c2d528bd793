//! Everyday typing that would make a registry looser than it looks.

use crate::support::{Desk, load};

fn assert_refused(text: &str, advice: &str) {
    let error = load(text).err().unwrap_or_default();
    assert!(error.contains(advice) && error.matches("[aontu/").count() == 1, "{text}: {error}");
}

#[test]
fn a_key_that_nothing_would_read_stops_start_up() {
    for (policy, advice) in [
        ("tools: t: deny: true", "`allowed_roles: []`"),
        ("tools: t: path: re(\"^/proj/\")", "`argschemas: t: path: ...`"),
        ("tools: t: path?: re(\"^/proj/\")", "`argschemas: t: path: ...`"),
        ("tools: &: { owner?: string }", "`x_`"),
        ("tools: t: confirm: hide(true)", "no policy field"),
        ("tools: close({ t: { owner: me } })", "no policy field"),
        ("tools: t: close({ alowed_roles: [a] })", "like allowed_roles"),
        ("requires_approval: true", "`tools: NAME: requires_approval: ...`"),
        ("rate_limit: hide({ per_minute: 1 })", "at the root"),
        ("allowedRoles: [a]", "at the root"),
        ("require_approval: true", "at the root"),
        ("t: requires_approval: true", "`tools: t: requires_approval: ...`"),
        ("policies: t: allowed_roles: [a]", "`tools: t: allowed_roles: ...`"),
        ("prod: tools: t: rate_limit: per_minute: 1", "`tools: t: rate_limit: ...`"),
        ("argschemas: u: { requires_approval: true }", "`tools: u: requires_approval: ...`"),
        ("argschemas: u: { allowed_roles: [a] }", "`tools: u: allowed_roles: ...`"),
        ("guard: t: path?: re(\"^/proj/\")", "`guard: t: arguments: path?: ...`"),
        ("guard: t: arguments: pth?: re(\"^/proj/\")", "does not declare"),
        ("principle: [user]", "like principal"),
        ("principal: user", "a list of strings"),
        ("principal: [a b], principal: [a]", "meet by position"),
        ("namespace: 7", "a string"),
        ("note:\ntools: t: {}", "no value on its line"),
    ] {
        assert_refused(&format!("argschemas: t: close({{ path: string }})\n{policy}"), advice);
    }
}

#[test]
fn keys_of_the_authors_own_are_let_be() {
    for policy in [
        "tools: t: { x_team: billing, x_description: other, x_sql: 1 }",
        "tools: &: close({ owner: string }), tools: t: owner: billing",
        "%spec = close({ owner?: string }), tools: pack($.argschemas, %spec)",
        "platform: orion, roles: [a], descriptions: { t: text }, x_timeout_ms: 5",
        "RateLimit: type({ per_minute: integer }), SideEffect: readonly | write",
        "strict: { requires_approval: true }, tools: t: $.strict",
        "policies: t: allowed_roles: [a], tools: $.policies",
        "unused: hide({ t: requires_approval: true })",
        "argschemas: u: { requires_approval: boolean, rate_limit: *10 | integer, description: fixed }",
        "guard: t: { cap?: *10 | integer, size: hide(3) }",
    ] {
        load(&format!("argschemas: t: close({{ path: string }})\n{policy}"))
            .unwrap_or_else(|error| panic!("{policy}: {error}"));
    }
}

/// Each slip, the advice on it, the spelling that it was meant as, and a value that tells them apart.
#[test]
fn a_schema_that_admits_more_than_it_seems_to_stops_start_up() {
    for (slip, advice, meant, intruder) in [
        ("[string]", "`[&: string]`", "[&: string]", r#"["a", 1]"#),
        ("[string]", "`close([string])`", "close([string])", r#"["a", "b"]"#),
        ("[a | b]", "first item", "[a | b] & length(1)", r#"["a", "c"]"#),
        ("[{ id: integer }]", "first item", "[&: { id: integer }]", r#"[{"id": 1}, 2]"#),
        ("{ &: [integer] }", "first item", "{ &: [&: integer] }", r#"{"k": [1, "x"]}"#),
        ("[&: [integer]]", "first item", "[&: [&: integer]]", r#"[[1, "x"]]"#),
        ("must([string], m)", "first item", "must([&: string], m)", r#"["a", 1]"#),
        ("%tree", "first item", "[string, &: string]", r#"["a", 1]"#),
        (
            "*{ k: none } | { k: key }",
            "beside",
            "*{ k: none } & ({ k: none } | { k: key })",
            r#"{"k": "root"}"#,
        ),
        (
            "*close({ k: none }) | null",
            "beside",
            "*{ k: none } & close({ k: none }) | null",
            r#"{"k": "root"}"#,
        ),
        ("*{ n: 3 } | { n: max(5) }", "beside", "*{ n: 3 } & { n: max(5) }", r#"{"n": 9}"#),
        ("*{ n: integer & max(5) } | null", "beside", "{ n: integer & max(5) } | null", r#"{"n": 9}"#),
        ("*[x] | [&: x | y]", "beside", "*[x] & ([x] | [&: x | y])", r#"["z"]"#),
        ("*{} | close({ f?: false })", "`*close({})`", "*close({}) | close({ f?: false })", r#"{"f": true}"#),
        (r#"nof(0, re("x" + "\d"))"#, r"`\\d`", r#"nof(0, re("x" + "\\d"))"#, r#""x1""#),
        (r#"nof(0, re("" + "\brm"))"#, r"`\\b`", r#"nof(0, re("\brm"))"#, r#""rm""#),
        (
            "{ f: boolean } & nof(0, { f: yes })",
            "`true`",
            "{ f: boolean } & nof(0, { f: true })",
            r#"{"f": true}"#,
        ),
        (
            "close({ amount: number }) & nof(0, { amout: above(9) })",
            "does not declare",
            "close({ amount: number }) & nof(0, { amount: above(9) })",
            r#"{"amount": 10}"#,
        ),
    ] {
        let registry = |schema| {
            format!(
                "%tree = {{ kids?: [%tree] }}\nargschemas: t: close({{ a: {schema} }})\nguard: pack($.argschemas, {{ arguments: _ }})"
            )
        };
        assert_refused(&registry(slip), advice);
        let code = Desk::new(&registry(meant)).code("{}", "t", &format!(r#"{{"a": {intruder}}}"#));
        assert!(code.contains("ARGUMENT"), "{meant}: {code}");
    }
}

#[test]
fn a_schema_that_says_what_it_admits_starts() {
    for schema in [
        "[string, &: top]",
        "[string] & rest(integer, 0)",
        "[number number]",
        "[ls]",
        "*[] | [&: string]",
        "*[a] | [&: string]",
        "*{} | { &: top }",
        "*{} | null",
        "*{ n: 3 } | { n: integer }",
        "*{ k: none } | map()",
        "*{ n: 3 }",
        "*{ k: null } | { k: string }",
        "(*[x] | [&: string]) & [&: x | y]",
        "(close({ file: string }) | close({ files: list() })) & nof(0, { file: x })",
        "{ mode: yes | no } & nof(0, { mode: yes })",
    ] {
        load(&format!("argschemas: t: close({{ a: {schema} }})"))
            .unwrap_or_else(|error| panic!("{schema}: {error}"));
    }
    let shared =
        "argschemas: { &: nof(0, { path: x }), t: close({ path: string }), u: close({ paths: list() }) }";
    load(shared).unwrap();
}

#[test]
fn a_slip_is_found_in_a_result_of_match_and_policy_that_nothing_reads_is_told_of() {
    let reading = |rest: &str| {
        let text = format!("argschemas: t: {{ k: string }}\n{rest}");
        let model = aontu_eval::Model::load_schema(
            aontu_eval::Source::new("r.aon", text),
            &mut aontu_eval::NoIncludes,
        );
        let aontu_guard::Reading { faults, warnings, .. } = aontu_guard::Reading::of(&model.unwrap());
        (faults.len(), warnings.len())
    };
    for (rest, expected) in [
        ("argschemas: t: a: match(.k, x, [string], string)", (1, 0)),
        ("argschemas: t: a: match(.k, x, [&: string], y, [$.argschemas.t.k], [one])", (0, 0)),
        ("tools: t: &: { requires_approval: true }", (1, 0)),
        ("\"tools.t.requires_approval\": true", (1, 0)),
        ("defaults: requires_approval: true", (0, 1)),
        ("defaults: requires_approval: true\ntools: &: $.defaults", (0, 0)),
        ("denied_tools: [t]", (0, 1)),
        ("denied_hosts: [a], popular: [t]", (0, 0)),
    ] {
        assert_eq!(reading(rest), expected, "{rest}");
    }
}
