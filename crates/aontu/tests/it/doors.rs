//! `guard` and `hook`, as a dispatcher and a coding agent run them.

use std::io::Write;

use serde_json::{Value as Json, json};

use crate::support::{Folder, Run};

const REGISTRY: &str = r#"
argschemas: type(close({
  ping: close({})
  find: close({ query: string, limit: *10 | integer, page?: integer, user: string })
  purge: close({ table: string })
  send: close({})
}))
tools: find: from_identity: user: id
tools: purge: requires_approval: true
tools: send: rate_limit: { per_minute: 0.001, burst: 5 }
"#;
pub const AGENT_TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../use-cases/agent-tools/guard.aon");

fn folder() -> Folder {
    Folder::with(&[("r.aon", REGISTRY), ("s.json", r#"{"role": "admin", "id": "u_7"}"#)])
}

fn run(folder: &Folder, verb: &str, flags: &[&str], input: impl ToString) -> Run {
    folder.run_on(
        &[&[verb, "r.aon", "--session", "s.json", "--state", "state"], flags].concat(),
        &input.to_string(),
    )
}

fn event(tool: &str, input: Json) -> Json {
    json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input, "cwd": "/srv"})
}

#[test]
fn guard_prints_the_decision_and_exits_by_its_code() {
    let folder = folder();
    let cases = [
        (r#"{"tool": "ping"}"#, 0, "allow", None),
        (r#"{"tool": "ping", "arguments": null, "trace": 1}"#, 0, "allow", None),
        (r#"{"tool": "ping", "arguments": {"#, 1, "refuse", Some("INVALID_JSON")),
        (r#"{"tool": "ping", "tool": "purge"}"#, 1, "refuse", Some("INVALID_JSON")),
        ("", 1, "refuse", Some("INVALID_JSON")),
        (r#"[{"tool": "ping"}]"#, 1, "refuse", Some("INVALID_REQUEST")),
        (r#"{"tool": "ping", "arguments": "{}"}"#, 1, "refuse", Some("INVALID_REQUEST")),
        (r#"{"tool": "pong"}"#, 4, "refuse", Some("UNKNOWN_QUERY")),
        (r#"{"tool": "find"}"#, 3, "refuse", Some("MISSING_ARGUMENT")),
        (r#"{"tool": "purge", "arguments": {"table": "t"}}"#, 5, "ask", Some("APPROVAL_REQUIRED")),
    ];
    for (call, exit, decision, code) in cases {
        let answer = run(&folder, "guard", &[], call);
        assert_eq!(
            (answer.exit, &answer.json()["decision"], &answer.json()["code"]),
            (exit, &json!(decision), &json!(code)),
            "{call}"
        );
    }
    folder.write("call.json", "\u{feff}{\"tool\": \"purge\",\r\n \"arguments\": {\"table\": \"t\"}}\r\n");
    let approved = run(&folder, "guard", &["call.json", "--approved"], "");
    assert_eq!(
        approved.stdout,
        "{\"decision\":\"allow\",\"tool\":\"purge\",\"arguments\":{\"table\":\"t\"}}\n"
    );
}

#[test]
fn each_envelope_is_opened_and_gets_its_own_reply() {
    type Wrap = fn(Json) -> Json;
    let envelopes: [(&str, Wrap, &str, &str); 4] = [
        (
            "mcp",
            |sent| json!({"jsonrpc": "2.0", "id": "k", "method": "tools/call", "params": {"name": "find", "arguments": sent}}),
            "/id",
            "/result/content/0/text",
        ),
        (
            "openai",
            |sent| json!({"id": "k", "type": "function", "function": {"name": "find", "arguments": sent.to_string()}}),
            "/tool_call_id",
            "/content",
        ),
        (
            "openai-responses",
            |sent| json!({"type": "function_call", "id": "fc", "call_id": "k", "name": "find", "arguments": sent.to_string(), "status": "completed"}),
            "/call_id",
            "/output",
        ),
        (
            "anthropic",
            |sent| json!({"type": "tool_use", "id": "k", "name": "find", "input": sent}),
            "/tool_use_id",
            "/content",
        ),
    ];
    let folder = folder();
    for (name, wrap, id, text) in envelopes {
        let send = |sent| run(&folder, "guard", &["--envelope", name], wrap(sent));
        assert_eq!(
            send(json!({"query": "q"})).json()["arguments"],
            json!({"query": "q", "user": "u_7", "limit": 10})
        );
        assert_eq!(send(json!({"query": "q", "page": null})).exit == 0, name.starts_with("openai"), "{name}");
        let reply = &send(json!({"qeury": "q"})).json()["reply"];
        assert_eq!(reply.pointer(id).unwrap(), "k");
        let text = reply.pointer(text).unwrap().as_str().unwrap();
        assert!(text.contains("did not run") && text.contains("\"query\""), "{text}");
    }
    let openai = |arguments: &str| {
        let call = json!({"id": "k", "function": {"name": "ping", "arguments": arguments}});
        run(&folder, "guard", &["--envelope", "openai"], call).json()
    };
    assert_eq!(openai("")["arguments"], json!({}));
    assert_eq!(
        (&openai("{")["code"], &openai("{")["reply"]["tool_call_id"]),
        (&json!("INVALID_JSON"), &json!("k"))
    );
    let other = json!({"jsonrpc": "2.0", "id": 1, "method": "prompts/get", "params": {"name": "ping"}});
    assert_eq!(run(&folder, "guard", &["--envelope", "mcp"], other).json()["reply"]["error"]["code"], -32602);
}

#[test]
fn processes_that_run_at_once_share_one_bucket() {
    let folder = folder();
    let mut waiting: Vec<_> =
        (0..24).map(|_| folder.command(&["guard", "r.aon", "--state", "state"]).spawn().unwrap()).collect();
    waiting
        .iter_mut()
        .for_each(|child| child.stdin.take().unwrap().write_all(br#"{"tool": "send"}"#).unwrap());
    let exits: Vec<_> =
        waiting.into_iter().map(|child| child.wait_with_output().unwrap().status.code()).collect();
    let count = |exit| exits.iter().filter(|code| **code == Some(exit)).count();
    assert_eq!((count(0), count(1)), (5, 19));
}

#[test]
fn damaged_state_neither_opens_the_gate_nor_shuts_it_for_good() {
    for damage in ["", "rubbish that is long enough to pass for a checksum and a record of a bucket"] {
        let folder = folder();
        let code = || run(&folder, "guard", &[], r#"{"tool": "send"}"#).json()["code"].clone();
        folder.write("state/rate-buckets", damage);
        assert_eq!([code(), code()], ["RATE_LIMITED"; 2]);
        folder.write("r.aon", &REGISTRY.replace("0.001", "6000"));
        std::thread::sleep(std::time::Duration::from_millis(20));
        assert_eq!(code(), Json::Null);
    }
    let folder = folder();
    folder.write("state", "a file where the folder should be");
    assert_eq!(run(&folder, "guard", &[], r#"{"tool": "send"}"#).json()["code"], "INTERNAL_ERROR");
}

#[test]
fn the_audit_log_has_each_decision_and_no_value() {
    let folder = folder();
    let digest = folder.run(&["hash", "r.aon"]).stdout;
    let flags = ["--audit", "audit.jsonl", "--expect-digest", &digest];
    for call in [r#"{"tool": "find", "arguments": {"query": "private"}}"#, r#"{"tool": "find"}"#, "private"] {
        run(&folder, "guard", &flags, call);
    }
    let log = folder.read("audit.jsonl");
    let lines: Vec<Json> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        Json::from_iter(lines.iter().map(|line| json!([line["tool"], line["code"]]))),
        json!([["find", null], ["find", "MISSING_ARGUMENT"], [null, "INVALID_JSON"]])
    );
    assert!(
        lines
            .iter()
            .all(|line| line["digest"] == digest.trim() && line["time"].as_str().unwrap().ends_with('Z'))
    );
    assert!(!log.contains("private") && !log.contains("u_7"));

    folder.write("r.aon", &REGISTRY.replace("true", "false"));
    let stale = run(&folder, "guard", &flags, r#"{"tool": "ping"}"#);
    assert!(stale.exit == 4 && stale.stderr.contains("REGISTRY_MISMATCH"), "{stale:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_call_that_cannot_be_recorded_is_refused() {
    let full = run(&folder(), "guard", &["--audit", "/dev/full"], r#"{"tool": "ping"}"#);
    assert_eq!((full.exit, &full.json()["code"]), (4, &json!("INTERNAL_ERROR")));
}

#[test]
fn the_hook_is_silent_fills_or_asks_and_never_allows() {
    let folder = folder();
    let hook = |tool, input| run(&folder, "hook", &["--prefix", "mcp__db__"], event(tool, input));
    let passed = hook("mcp__db__ping", json!({}));
    assert_eq!((passed.exit, &*passed.stdout, &*passed.stderr), (0, "", ""));
    let filled =
        json!({"hookEventName": "PreToolUse", "updatedInput": {"query": "q", "user": "u_7", "limit": 10}});
    assert_eq!(hook("mcp__db__find", json!({"query": "q"})).json()["hookSpecificOutput"], filled);
    let asked = hook("mcp__db__purge", json!({"table": "orders"}));
    assert_eq!((asked.exit, &asked.json()["hookSpecificOutput"]["permissionDecision"]), (0, &json!("ask")));
    assert!(asked.stdout.contains("orders"));
}

#[test]
fn the_hook_blocks_on_every_refusal_and_every_failure() {
    let (folder, ping) = (folder(), event("ping", json!({})).to_string());
    folder.write("broken.aon", "argschemas: ping: 1 & 2");
    folder.write("list.json", "[]");
    let cases: [(&[&str], String); 12] = [
        (&["r.aon"], event("find", json!({})).to_string()),
        (&["r.aon", "--prefix", "mcp__db__"], event("mcp__other__ping", json!({})).to_string()),
        (&["r.aon"], ping.replace("PreToolUse", "PermissionRequest")),
        (&["r.aon"], "{".into()),
        (&["r.aon", "--no-such-flag"], ping.clone()),
        (&["r.aon", "--session", "list.json"], ping.clone()),
        (&["r.aon", "--audit", "no/such/folder"], ping.clone()),
        (&["r.aon", "--expect-digest", "aonb3-x"], ping.clone()),
        (&["broken.aon"], ping.clone()),
        (&["missing.aon"], ping.clone()),
        (&["-"], ping.clone()),
        (&[], ping),
    ];
    for (arguments, input) in cases {
        let blocked = folder.run_on(&[&["hook"], arguments].concat(), &input);
        assert!(blocked.exit == 2 && !blocked.stderr.is_empty(), "{arguments:?}: {blocked:?}");
    }
    assert_eq!(folder.run_on(&["guard", "broken.aon"], "{}").exit, 4);
}

#[test]
fn the_agent_tools_registry_works_as_it_is() {
    let folder = folder();
    folder.write("analyst.json", r#"{"role": "analyst"}"#);
    let delete = json!({"dataset": "crm.contacts", "record_ids": ["rec_0123abcd"], "dry_run": true});
    let cases = [
        ("analyst.json", "search_docs", json!({"query": "tides"}), 0, 0),
        ("analyst.json", "search_docs", json!({"query": "tides", "limit": 51}), 1, 2),
        ("analyst.json", "delete_records", delete.clone(), 1, 2),
        ("s.json", "delete_records", delete.clone(), 5, 0),
        ("s.json", "delete_records", delete, 5, 2),
    ];
    for (session, tool, arguments, guard, hook) in cases {
        let door = |verb, input: Json| {
            folder.run_on(&[verb, AGENT_TOOLS, "--session", session, "--state", "."], &input.to_string()).exit
        };
        let exits = (
            door("guard", json!({"tool": tool, "arguments": arguments})),
            door("hook", event(tool, arguments)),
        );
        assert_eq!(exits, (guard, hook), "{session} {tool}");
    }
}

#[test]
fn a_person_is_shown_what_the_tool_will_get() {
    let folder = Folder::with(&[("r.aon", "argschemas: t: {}, tools: t: requires_approval: true")]);
    let event = "{\"tool_name\": \"t\", \"tool_input\": {\"a\u{202e}\": [{\"\\u006b\": \"\\u0072m\u{e0041}\u{85}\"}]}}";
    let asked = folder.run_on(&["hook", "r.aon"], event).json();
    assert_eq!(
        asked["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().lines().nth(1),
        Some(r#""a\u202e": [{"k":"rm\udb40\udc41\u0085"}]"#)
    );
}

#[cfg(unix)]
#[test]
fn swapping_the_registrys_link_gives_no_fresh_bucket() {
    let limited = REGISTRY.replace("burst: 5", "burst: 1");
    let folder = Folder::with(&[("1.aon", &limited), ("2.aon", &limited), ("s.json", "{}")]);
    let exits = ["1.aon", "2.aon"].map(|release| {
        let _ = std::fs::remove_file(folder.path("r.aon"));
        std::os::unix::fs::symlink(release, folder.path("r.aon")).unwrap();
        run(&folder, "guard", &[], r#"{"tool": "send"}"#).exit
    });
    assert_eq!(exits, [0, 1]);
}
