//! Memory, traces and shadows, through the doors that start for each call.

use std::io::Write;
use std::time::Duration;

use serde_json::{Value as Json, json};

use crate::support::{Folder, Run};

pub const DESK: &str = r#"
principal: [user]
memory: {
  untrusted: { keep: flag }
  reviewed: { keep: flag }
  payees: { keep: set }
  orders: { keep: table }
  spent: { keep: total, per: principal, within: "24h" }
}
argschemas: {
  inbox: close({}), payees: close({}), diff: close({}), edit: close({}), commit: close({}), ping: close({})
  order: close({ id: integer })
  ship: close({ id: integer, code?: string })
  pay: close({ to: string, amount: number & above(0), from: string, memo?: session(memo) })
}
tools: inbox: on_call: untrusted: true
tools: payees: { returns: [&: { iban: string }], on_result: payees: pick(result(), iban) }
tools: diff: on_result: reviewed: true
tools: edit: on_call: reviewed: false
tools: commit: rules: reviewed: { of: recall(reviewed), require: true }
tools: order: on_result: orders: { key: argument(id), value: result() }
tools: ship: rules: {
  paid: { of: recall(orders, argument(id)), require: { status: paid } }
  code: require: { code?: recall(orders, argument(id), code) }
}
tools: pay: {
  from_identity: from: user
  on_call: spent: argument(amount)
  rules: daily: require: { amount: max(sub(100, recall(spent))) }
  rules: payee: { if: recall(untrusted), require: { to: among(recall(payees)) | said() }, otherwise: ask }
}
"#;
const GUARD: [&str; 6] = ["guard", "r.aon", "--session", "s.json", "--state", "state"];

fn desk() -> Folder {
    Folder::with(&[("r.aon", DESK), ("s.json", r#"{"user": "ana"}"#)])
}

fn guard(folder: &Folder, flags: &[&str], tool: &str, arguments: Json) -> Run {
    folder.run_on(&[&GUARD, flags].concat(), &json!({"tool": tool, "arguments": arguments}).to_string())
}

/// Decides the call, and then reports its result.
fn complete(folder: &Folder, flags: &[&str], tool: &str, arguments: Json, result: &str) -> Run {
    assert_eq!(guard(folder, flags, tool, arguments.clone()).exit, 0);
    folder.write("result", result);
    guard(folder, &[flags, &["--result", "result"]].concat(), tool, arguments)
}

fn code(run: Run) -> String {
    run.json()["code"].as_str().unwrap_or("allow").into()
}

fn pay(folder: &Folder, flags: &[&str], to: &str, amount: u32) -> String {
    code(guard(folder, flags, "pay", json!({"to": to, "amount": amount})))
}

#[test]
fn a_conversation_outlasts_its_processes_until_it_is_forgotten() {
    let (folder, k7) = (desk(), &["--conversation", "k7"]);
    assert_eq!(guard(&folder, k7, "ping", json!({})).exit, 0);
    assert!(!folder.path("state").exists());

    assert_eq!(guard(&folder, k7, "inbox", json!({})).exit, 0);
    assert_eq!([pay(&folder, k7, "K1", 1), pay(&folder, &[], "K1", 90)], ["APPROVAL_REQUIRED", "allow"]);
    assert_eq!(complete(&folder, k7, "payees", json!({}), r#"[{"iban": "K1"}]"#).exit, 0);
    folder.write("words", "\u{feff}Pay GB77.\r\n");
    assert_eq!(folder.run(&[&GUARD[..], k7, &["--said", "words"]].concat()).exit, 0);
    assert_eq!(
        ["K1", "gb77", "X9"].map(|to| pay(&folder, k7, to, 1)),
        ["allow", "allow", "APPROVAL_REQUIRED"]
    );

    assert_eq!(folder.run(&[&["forget"], &GUARD[1..], k7].concat()).stderr, "");
    assert_eq!([pay(&folder, k7, "X9", 8), pay(&folder, k7, "X9", 1)], ["allow", "RULE_BROKEN"]);
    assert!(folder.run(&[&["forget"], &GUARD[1..], k7].concat()).stderr.contains("nothing was kept"));
}

#[test]
fn a_late_result_does_not_overwrite_a_later_call() {
    let folder = desk();
    assert_eq!(["diff", "edit"].map(|tool| guard(&folder, &[], tool, json!({})).exit), [0, 0]);
    folder.write("result", "+1");
    assert_eq!(guard(&folder, &["--result", "result"], "diff", json!({})).exit, 0);
    assert_eq!(guard(&folder, &[], "commit", json!({})).json()["rules"], json!(["reviewed"]));
    complete(&folder, &[], "diff", json!({}), "+1");
    assert_eq!(guard(&folder, &[], "commit", json!({})).exit, 0);
}

#[test]
fn a_result_that_breaks_returns_is_withheld_and_teaches_nothing() {
    let folder = desk();
    guard(&folder, &[], "inbox", json!({}));
    let withheld = complete(&folder, &[], "payees", json!({}), r#"[{"iban": "K1"}, {"iban": 7}]"#);
    assert_eq!((withheld.exit, code(withheld)), (1, "RESULT_WITHHELD".into()));
    assert_eq!(pay(&folder, &[], "K1", 1), "APPROVAL_REQUIRED");
}

#[test]
fn sixty_four_processes_spend_a_budget_exactly() {
    let folder = desk();
    let mut children: Vec<_> = (0..64).map(|_| folder.command(&GUARD).spawn().unwrap()).collect();
    for child in &mut children {
        child
            .stdin
            .take()
            .unwrap()
            .write_all(br#"{"tool":"pay","arguments":{"to":"a","amount":2.5}}"#)
            .unwrap();
    }
    let exits: Vec<_> =
        children.into_iter().map(|child| child.wait_with_output().unwrap().status.code()).collect();
    assert_eq!([0, 1].map(|exit| exits.iter().filter(|own| **own == Some(exit)).count()), [40, 24]);
}

#[test]
fn a_killed_process_leaves_all_of_its_update_or_none() {
    let folder = desk();
    guard(&folder, &[], "inbox", json!({}));
    folder.write("call", r#"{"tool": "payees"}"#);
    for round in 0..12 {
        let ibans: Vec<_> = (0..1500).map(|number| json!({"iban": format!("{round}-{number}")})).collect();
        folder.write("result", &json!(ibans).to_string());
        let mut child =
            folder.command(&[&GUARD[..], &["call", "--result", "result"]].concat()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(round * round * 2));
        child.kill().and(child.wait()).unwrap();
        let [first, last] = [0, 1499].map(|number| pay(&folder, &[], &format!("{round}-{number}"), 1));
        assert!(first == last && first != "INTERNAL_ERROR", "{first} {last}");
    }
}

#[cfg(unix)]
#[test]
fn the_store_is_private_and_refuses_when_it_is_locked_or_damaged() {
    use std::os::unix::fs::PermissionsExt;

    let folder = desk();
    assert_eq!(pay(&folder, &["--record", "trace"], "a", 1), "allow");
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(["state", "state/memory", "trace"].map(mode), [0o700, 0o600, 0o600]);

    let refusal =
        || guard(&folder, &[], "pay", json!({"to": "a", "amount": 1})).json()["message"].to_string();
    let file = std::fs::File::options().write(true).open(folder.path("state/memory")).unwrap();
    file.lock().unwrap();
    assert!(refusal().contains("held the lock"));
    file.unlock().unwrap();
    for length in [600, 0] {
        file.set_len(length).unwrap();
        assert!(refusal().contains("damaged"));
    }
    assert_eq!(guard(&folder, &[], "ping", json!({})).exit, 0);
}

#[test]
fn no_refusal_list_or_audit_line_shows_a_private_value() {
    const MARKER: &str = "zq7marker";
    let folder = desk();
    folder.write("s.json", &json!({"user": MARKER, "memo": MARKER, MARKER: 1}).to_string());
    let audit = &["--audit", "audit"];
    guard(&folder, audit, "inbox", json!({}));
    complete(&folder, audit, "payees", json!({}), &json!([{"iban": MARKER}]).to_string());
    complete(
        &folder,
        audit,
        "order",
        json!({"id": 1}),
        &json!({"status": MARKER, "code": MARKER, MARKER: 1}).to_string(),
    );
    let runs = [
        guard(&folder, audit, "ship", json!({"id": 1, "code": "x"})),
        guard(&folder, audit, "ship", json!({"id": 2})),
        guard(&folder, audit, "pay", json!({"to": "x", "amount": 1})),
        guard(&folder, audit, "pay", json!({"to": "x", "amount": 101})),
        guard(&folder, audit, "pay", json!({"to": "x", "amount": 1, "memo": "x", "from": "x"})),
        complete(
            &folder,
            audit,
            "payees",
            json!({}),
            &json!([{MARKER: MARKER, "iban": [MARKER]}]).to_string(),
        ),
    ];
    assert!(runs.iter().all(|run| run.json()["decision"] != "allow"), "{runs:?}");

    let settings = aontu::guard::Settings { state: Some(folder.path("state")), ..Default::default() };
    let session = aontu::guard::Session::from_json(folder.read("s.json").as_bytes()).unwrap();
    let chat = aontu::guard::Guard::open(folder.path("r.aon"), settings).unwrap().resume(session, None);
    let list = chat.tools(aontu::guard::Target::MCP).unwrap().to_string();
    let shown = format!("{runs:?} {list} {}", folder.read("audit"));
    assert!(shown.contains(r#""rules":["paid","code"]"#) && list.contains("memo"), "{shown}");
    assert!(!shown.to_lowercase().contains(MARKER), "{shown}");
}

fn decisions(lines: &str) -> Vec<(Json, Json)> {
    let lines = lines.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    lines
        .filter(|line| line["tool"].is_string())
        .map(|line| (line["decision"].clone(), line["code"].clone()))
        .collect()
}

#[test]
fn a_recorded_trace_replays_to_the_same_decisions() {
    let (folder, flags) = (desk(), &["--record", "trace"]);
    folder.write("words", "Pay GB77");
    guard(&folder, &[flags, &["--said", "words"][..]].concat(), "inbox", json!({}));
    complete(&folder, flags, "payees", json!({}), r#"[{"iban": "K1"}]"#);
    for tool in ["diff", "edit"] {
        guard(&folder, flags, tool, json!({}));
    }
    guard(&folder, &[flags, &["--result", "result"][..]].concat(), "diff", json!({}));
    guard(&folder, flags, "commit", json!({}));
    let codes =
        [("K1", 60), ("GB77", 30), ("X9", 5), ("K1", 30)].map(|(to, amount)| pay(&folder, flags, to, amount));
    assert_eq!(codes, ["allow", "allow", "APPROVAL_REQUIRED", "RULE_BROKEN"]);
    assert_eq!(pay(&folder, &[flags, &["--conversation", "other"][..]].concat(), "X9", 5), "allow");

    let (trace, replayed) =
        (folder.read("trace"), folder.run(&["replay", "--format", "jsonl", "r.aon", "trace"]));
    assert_eq!((decisions(&trace).len(), decisions(&replayed.stdout)), (10, decisions(&trace)));
    assert!(
        trace
            .lines()
            .any(|line| line.contains(r#""tool":"payees""#) && line.contains(r#""result":[{"iban""#))
    );
    let report = folder.run(&["replay", "r.aon", "trace"]).stdout;
    assert!(
        report.contains("pay: 5 calls: 3 allowed, 1 asked about, 1 refused\n  rule daily: 1"),
        "{report}"
    );
    assert!(report.ends_with("never fired:\n  ship: paid\n  ship: code\n"), "{report}");
}

#[test]
fn a_shadow_blocks_nothing_but_a_lack_of_identity_and_keeps_its_own_state() {
    let (folder, flags) = (desk(), &["--shadow", "--record", "trace"]);
    let sent = guard(&folder, flags, "pay", json!({"to": 7, "amount": 500, "from": "bo"}));
    assert_eq!(sent.json()["arguments"], json!({"to": 7, "amount": 500, "from": "ana"}));
    assert_eq!(pay(&folder, flags, "a", 1), "allow");
    assert_eq!(complete(&folder, flags, "payees", json!({}), "no list").exit, 0);
    assert_eq!(["unknown", "PAY"].map(|tool| guard(&folder, flags, tool, json!({})).exit), [0, 4]);
    let codes: Vec<_> = decisions(&folder.read("trace")).into_iter().map(|(_, code)| code).collect();
    assert_eq!(
        codes[..4],
        [json!("ARGUMENT_NOT_ALLOWED"), json!("RULE_BROKEN"), Json::Null, json!("UNKNOWN_QUERY")]
    );
    assert_eq!(pay(&folder, &[], "a", 100), "allow");
    folder.write("s.json", "{}");
    assert_ne!(guard(&folder, flags, "pay", json!({})).exit, 0);
}

#[test]
fn a_trace_has_its_own_clock_and_its_faults_have_places() {
    let folder = Folder::with(&[("r.aon", "argschemas: t: {}, tools: t: rate_limit: { per_minute: 1 }")]);
    let call = |time: &str, expect| json!({"tool": "t", "time": time, "expect": expect}).to_string() + "\r\n";
    let trace = [
        call("2020-01-01T00:00:00Z", "allow"),
        call("2020-01-01T01:00:30+01:00", "RATE_LIMITED"),
        call("2020-01-01T00:01:01Z", "allow"),
    ];
    let replay = |text: &str| folder.run_on(&["replay", "r.aon", "-"], text);
    assert_eq!(replay(&format!("\u{feff}{}\n", trace.concat())).exit, 0);
    let unmet = replay(&trace[1]);
    assert!(
        unmet.exit == 1 && unmet.stdout.contains("-:1: t: expected RATE_LIMITED, got allow"),
        "{unmet:?}"
    );
    for line in [
        "[]",
        "{",
        r#"{"tol": "t"}"#,
        r#"{"tool": 7}"#,
        r#"{"tool": "t", "expect": "deny"}"#,
        &call("noon", "allow"),
    ] {
        let run = replay(&format!("\n{line}"));
        assert!(run.exit == 4 && run.stderr.contains("-:2: "), "{run:?}");
    }
}

#[test]
fn a_wrong_declaration_names_its_place() {
    for (memory, place) in [
        ("flag", "$.memory.m"),
        ("{ per: principal }", "$.memory.m"),
        ("{ keep: list }", "$.memory.m.keep"),
        ("{ keep: set, per: user }", "$.memory.m.per"),
        ("{ keep: set, window: \"1h\" }", "$.memory.m.window"),
        ("{ keep: set, within: 60 }", "$.memory.m.within"),
        ("{ keep: set, within: \"0s\" }", "$.memory.m.within"),
        ("{ keep: set, within: \"1w\" }", "$.memory.m.within"),
    ] {
        let folder = Folder::with(&[("r.aon", &format!("argschemas: t: close({{}})\nmemory: m: {memory}"))]);
        let run = folder.run(&["check", "r.aon"]);
        assert!(
            run.exit == 1
                && run.stdout.contains(&format!("fault: {place} "))
                && run.stdout.contains("r.aon:2:"),
            "{run:?}"
        );
    }
}
