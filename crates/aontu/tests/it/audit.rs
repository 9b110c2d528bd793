//! The audit log says who called and why not, and a full disk spoils neither it nor the rate limits.

use serde_json::{Value as Json, json};

use crate::support::Folder;

const REGISTRY: &str = "argschemas: {
  find: close({ n?: max(5), to?: { &: close({ cc: boolean }) }, me: string })
  purge: close({})
  send: close({})
}
tools: find: from_identity: me: sub
tools: purge: requires_approval: true
tools: send: rate_limit: { per_minute: 0.001, burst: 1 }";

fn folder() -> Folder {
    let (ana, again, bo) = (r#"{"sub": "ana", "jti": 1}"#, r#"{"sub": "ana", "jti": 2}"#, r#"{"sub": "bo"}"#);
    Folder::with(&[("r.aon", REGISTRY), ("ana.json", ana), ("again.json", again), ("bo.json", bo)])
}

/// The line that one run adds.
fn line(folder: &Folder, command: &str, input: Json) -> Json {
    let command = format!("{command} r.aon --audit log");
    folder.run_on(&Vec::from_iter(command.split(' ')), &input.to_string());
    folder.read("log").lines().last().unwrap().parse().unwrap()
}

#[test]
fn a_principal_has_one_hash_under_one_key() {
    let folder = folder();
    folder.write("secret", "sixteen bytes or more\n");
    let who =
        |flags: &str| line(&folder, &format!("guard {flags}"), json!({"tool": "purge"}))["principal"].clone();
    let ana = who("--session ana.json --state a");
    assert_eq!(ana, who("--session again.json --state a"));
    assert_ne!(ana, who("--session bo.json --state a"));
    assert_ne!(ana, who("--session ana.json --state b"));
    assert_eq!(
        who("--session ana.json --state a --audit-key secret"),
        who("--session ana.json --audit-key secret")
    );
    assert!(!folder.read("log").contains("ana"));
    let shown =
        line(&folder, "guard --session ana.json --state a --audit-principal", json!({"tool": "purge"}));
    assert_eq!((&shown["principal"], &shown["principal_values"]), (&ana, &json!({"sub": "ana"})));

    folder.write("secret", "short");
    assert_eq!(folder.run_on(&["guard", "r.aon", "--audit", "log", "--audit-key", "secret"], "{}").exit, 2);
}

#[test]
fn a_line_says_where_the_call_came_from_and_what_is_at_fault() {
    let folder = folder();
    let pick = |line: Json, keys: &[&str]| Json::from_iter(keys.iter().map(|key| line[key].clone()));
    let guard =
        |flags: &str, call| line(&folder, &format!("guard --session ana.json --state s{flags}"), call);
    let sent = json!({"n": 9, "to": {"private@example.com": {"cc": 1}}, "me": "x", "typo": 1});
    assert_eq!(
        pick(guard("", json!({"tool": "find", "arguments": sent})), &["paths", "rules"]),
        json!([
            ["$.me", "$.n", "$.to.*.cc", "$.typo"],
            [
                "from_identity",
                "constraint at r.aon:2:21",
                "no_scalar_unify at r.aon:2:51",
                "closed at r.aon:2:9"
            ]
        ])
    );
    let keys = ["decision", "approved", "rules", "conversation", "call_id"];
    let call = json!({"type": "function_call", "id": "item", "call_id": "c\u{202e}1", "name": "purge", "arguments": "{}"});
    let flags = " --envelope openai-responses --conversation k";
    assert_eq!(
        pick(guard(flags, call.clone()), &keys),
        json!(["ask", false, ["requires_approval"], "k", "c\u{202e}1"])
    );
    assert_eq!(
        pick(guard(&format!("{flags} --approved"), call), &keys),
        json!(["allow", true, [], "k", "c\u{202e}1"])
    );
    let event = json!({"session_id": "s1", "tool_use_id": "u1", "tool_name": "send"});
    assert_eq!(
        pick(line(&folder, "hook --state s", event), &["tool", "code", "conversation", "call_id"]),
        json!(["send", "INVALID_REQUEST", "s1", "u1"])
    );
    assert!(folder.read("log").is_ascii() && !folder.read("log").contains("private"));
}

#[test]
fn a_torn_line_does_not_swallow_the_next() {
    let folder = folder();
    folder.write("log", r#"{"time":"20"#);
    for _ in 0..2 {
        assert_eq!(line(&folder, "guard --state s", json!({"tool": "purge"}))["decision"], "ask");
    }
    assert_eq!(folder.read("log").lines().count(), 3);
}

/// A limit on the size of files stands in for the full disk.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_costs_no_caller_its_bucket() {
    let folder = folder();
    folder.write("call.json", r#"{"tool": "send"}"#);
    let send = |caller: usize, setting: &str, flags: &str| {
        folder.write("s.json", &format!(r#"{{"sub": {caller}}}"#));
        let script = format!(
            r#"trap "" XFSZ; {setting} exec "$0" guard r.aon call.json --session s.json --state s {flags}"#
        );
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_aontu")]).current_dir(folder.path(""));
        shell.output().unwrap().status.code().unwrap()
    };
    let refused = (0..40).find(|caller| send(*caller, "ulimit -f 1;", "") == 4).unwrap();
    assert_eq!([send(refused, "", ""), send(refused + 1, "", ""), send(0, "", "")], [0, 0, 1]);
    assert_eq!([send(99, "", "--audit /dev/full"), send(99, "", ""), send(99, "", "")], [4, 0, 1]);
}
