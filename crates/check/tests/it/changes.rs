use aontu_check::{Direction, Report, Verdict};
use aontu_data::{Format, Tape};
use aontu_eval::{NoIncludes, Source};
use aontu_guard::{Call, Decision, Gate, Registry, Scratch, Session};
use fastrand::Rng;

use crate::version;

const PACK: &str = "guard: pack($.argschemas, close({ tool: key(), arguments: _ }))";

fn compared(old: &str, new: &str) -> Report {
    version(new).check_against(&mut version(old)).unwrap()
}

fn has(report: &Report, direction: Direction) -> bool {
    report.changes.as_ref().unwrap().iter().any(|change| change.direction == direction)
}

#[test]
fn each_change_is_tighter_one_way_and_looser_the_other() {
    let limited = "tools: t: rate_limit: { per_minute: 9, burst: 2 }";
    for (lax, strict) in [
        ("", "tools: t: allowed_roles: []"),
        ("", "tools: t: allowed_roles: [a]"),
        ("tools: t: allowed_roles: [a b]", "tools: t: allowed_roles: [b]"),
        ("", "tools: t: requires_approval: true"),
        ("", limited),
        (limited, "tools: t: rate_limit: { per_minute: 9, burst: 1 }"),
        (limited, "tools: t: rate_limit: { per_minute: 8, burst: 2 }"),
        ("", "tools: t: from_identity: me: user"),
        ("", "principal: [user]"),
        ("tools: t: sql: x", "tools: t: { sql: x, min_changes: 1 }"),
        ("argschemas: u: {}", ""),
        ("", "argschemas: t: n: max(5)"),
        (PACK, &format!("{PACK}, guard: t: arguments: n: max(5)")),
        ("", "guard: t: arguments: n: max(5)"),
        ("guard: t: arguments: n: max(6)", &format!("{PACK}, argschemas: t: n: max(5)")),
    ] {
        let [lax, strict] =
            [lax, strict].map(|more| format!("argschemas: t: close({{ n: integer, me?: string }})\n{more}"));
        let (narrowed, widened) = (compared(&lax, &strict), compared(&strict, &lax));
        assert_eq!(
            (narrowed.verdict(), has(&narrowed, Direction::Looser)),
            (Verdict::Breaking, false),
            "{strict}"
        );
        assert_eq!((widened.verdict(), has(&widened, Direction::Looser)), (Verdict::Ok, true), "{strict}");
    }
}

#[test]
fn what_no_session_could_tell_is_no_change() {
    for (old, new) in [
        ("", PACK),
        (PACK, "guard: pack($.argschemas, { arguments?: _ })"),
        ("tools: t: allowed_roles: [a b]", "tools: t: { allowed_roles: [b a], description: new }"),
        (
            "tools: t: allowed_roles: []",
            "tools: t: { allowed_roles: [], requires_approval: true }, argschemas: t: n: 1",
        ),
        ("argschemas: u: {}, tools: u: allowed_roles: []", ""),
        ("guard: t: arguments: n: max(5)", "argschemas: t: n: max(5)"),
        // The old version has what is now a fault.
        ("tools: t: owner: me", "tools: t: x_owner: me"),
    ] {
        let [old, new] = [old, new].map(|more| format!("argschemas: t: close({{ n: integer }})\n{more}"));
        let report = compared(&old, &new);
        assert!(report.changes.as_ref().unwrap().is_empty(), "{new}: {:?}", report.changes);
    }
}

#[test]
fn a_rule_on_the_whole_call_does_not_pass_unseen() {
    let old = "argschemas: t: close({ n: integer })";
    assert_ne!(
        compared(old, &format!("{old}, guard: t: must({{ arguments: n: max(5) }}, m)")).verdict(),
        Verdict::Ok
    );
}

#[test]
fn only_what_was_deprecated_may_be_let_go() {
    let old = "argschemas: t: close({ a?: deprecate(close({ b: integer })), c?: string })";
    for (new, verdict) in [
        ("argschemas: t: close({ c?: string })", Verdict::Ok),
        ("argschemas: t: close({ a?: close({ b: 1 }), c?: string })", Verdict::Ok),
        ("argschemas: t: close({})", Verdict::Breaking),
    ] {
        let mut report = compared(old, new);
        assert_eq!(report.verdict(), Verdict::Breaking);
        report.allow_deprecated_removal();
        assert_eq!(report.verdict(), verdict, "{new}");
    }
}

#[test]
fn a_version_that_cannot_be_read_is_never_compatible() {
    assert_eq!(
        compared("argschemas: t: {}", "argschemas: t: {}, tools: t: deny: true").verdict(),
        Verdict::Faulty
    );
    for old in ["a: 1, a: 2", "a: 1"] {
        assert!(version("argschemas: t: {}").check_against(&mut version(old)).is_err());
    }
}

/// One choice from each line makes a registry.
const PARTS: [&[&str]; 8] = [
    &[
        "argschemas: t: close({ n: integer, me?: string })",
        "argschemas: t: { n?: integer, me: string }",
        "argschemas: t: close({ n: *1 | integer, me: string })",
    ],
    &["", "", "argschemas: t: n?: max(5)", "argschemas: t: me?: a | b"],
    &["", PACK],
    &["", "", "guard: t: arguments: n?: max(3)", "guard: t: arguments: me?: a"],
    &[
        "",
        "",
        "tools: t: allowed_roles: [x]",
        "tools: t: allowed_roles: [x y]",
        "tools: t: allowed_roles: []",
    ],
    &["", "", "tools: t: requires_approval: true"],
    &["", "", "tools: t: from_identity: me: user", "tools: t: from_identity: me: team"],
    &["", "", "", "principal: [team]"],
];

/// For each of many calls by many sessions: 2 if the gate allows it, 1 if it asks and 0 if it refuses.
fn decisions(text: &str) -> Vec<u8> {
    let registry = Registry::load(Source::new("r.aon", text), &mut NoIncludes).unwrap();
    let (mut tape, mut scratch, mut found) = (Tape::default(), Scratch::default(), Vec::new());
    let product = |parts: &[&[&str]]| {
        let join = |all: Vec<Vec<String>>, part: &&[&str]| {
            all.iter()
                .flat_map(|start| part.iter().map(|next| [start.clone(), vec![next.to_string()]].concat()))
                .collect()
        };
        let objects = parts.iter().fold(vec![Vec::new()], join).into_iter();
        objects.map(|mut members| {
            members.retain(|member| !member.is_empty());
            format!("{{{}}}", members.join(","))
        })
    };
    let calls: Vec<_> = product(&[
        &["", r#""n":2"#, r#""n":4"#, r#""n":9"#],
        &["", r#""me":"a""#, r#""me":"b""#, r#""me":"c""#],
        &["", r#""z":1"#],
    ])
    .collect();
    for session in product(&[
        &["", r#""role":"x""#, r#""role":"y""#],
        &["", r#""user":"a""#, r#""user":"c""#],
        &["", r#""team":"a""#],
    ]) {
        let session = Session::from_json(session.as_bytes()).unwrap();
        for arguments in &calls {
            let call = Call::new("t", Some(tape.read_str(arguments, Format::Json).unwrap()));
            found.push(match Gate::default().decide(&registry, &session, call, &mut scratch) {
                Decision::Allow(_) => 2,
                Decision::Ask(..) => 1,
                Decision::Refuse(_) => 0,
            });
        }
    }
    found
}

#[test]
fn whatever_the_gate_now_holds_back_is_reported() {
    let (mut passed, mut broken) = (0, 0);
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let mut parts = PARTS.map(|choices| *rng.choice(choices).unwrap());
        let old = parts.join("\n");
        for _ in 0..2 {
            let line = rng.usize(..PARTS.len());
            parts[line] = rng.choice(PARTS[line]).unwrap();
        }
        let new = parts.join("\n");
        let verdict = compared(&old, &new).verdict();
        if decisions(&old).iter().zip(decisions(&new)).any(|(before, after)| after < *before) {
            assert_eq!(verdict, Verdict::Breaking, "{old}\n-- to\n{new}");
            broken += 1;
        } else {
            passed += usize::from(verdict == Verdict::Ok);
        }
    }
    assert!(broken > 30 && passed > 50, "{broken} {passed}");
}

#[test]
fn a_change_to_a_rule_or_a_memory_never_passes_unseen() {
    let registry = |cap: u8, memory: &str, more: &str| {
        format!(
            "%cap = {cap}\nargschemas: t: {{}}, memory: m: {{ keep: total {memory} }}
tools: t: {{ on_call: m: 1, rules: r: {{ require: n: max(sub(%cap, recall(m))) {more} }} }}"
        )
    };
    let old = registry(5, "", "otherwise: ask");
    for (new, verdict) in [
        (registry(5, "", "otherwise: ask, message: No"), Verdict::Ok),
        (registry(5, "", ""), Verdict::Breaking),
        (registry(4, "", "otherwise: ask"), Verdict::Undecided),
        (registry(5, "per: everyone", "otherwise: ask"), Verdict::Undecided),
        (old.replace("m: 1", "m: 2"), Verdict::Undecided),
        (format!("{old}\ntools: t: returns: string"), Verdict::Breaking),
        (format!("{old}\ntools: t: rules: s: require: n: 1"), Verdict::Breaking),
    ] {
        assert_eq!(compared(&old, &new).verdict(), verdict, "{new}");
    }
}

#[test]
fn a_change_to_what_may_be_read_never_passes_unseen() {
    let registry = |more: &str| format!("argschemas: t: {{}}, memory: m: keep: flag\n{more}");
    for (old, new, is_tighter, is_looser) in [
        ("", "resources: string", false, true),
        ("prompts: string", "", true, false),
        ("resources: re('^a')", "resources: re('^ab')", true, true),
        ("resources: string", "resources: string, on_read: m: true", true, true),
        ("resources: string, on_read: m: true", "on_read: m: true, resources: string", false, false),
    ] {
        let report = compared(&registry(old), &registry(new));
        let found = (has(&report, Direction::Tighter), has(&report, Direction::Looser));
        assert_eq!(found, (is_tighter, is_looser), "{old} to {new}");
    }
}
