use std::io::Write;

use serde_json::{Value as Json, json};

use crate::support::{Folder, Run};

const REGISTRY: &str = r#"
principal: [user]
memory: { opened: keep: flag, payees: keep: set }
argschemas: {
  ping: {}, wipe: {}, unlock: {}, enter: {}, payees: {}, "notes.read": {}, "a.b": {}, "a/b": {}
  note: { by: string }
  pay: { to: string }
  Bash: { command: shell([&: { args: [&: under(session(project))] }]), &: top }
}
tools: wipe: requires_approval: true
tools: note: from_identity: by: user
tools: unlock: { requires_approval: true, on_call: opened: true }
tools: enter: rules: opened: { of: recall(opened), require: true }
tools: payees: on_result: payees: pick(result(), iban)
tools: pay: rules: known: require: to: among(recall(payees)) | said()
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Host {
    Claude,
    Codex,
    Gemini,
    Cursor,
    CursorMcp,
    Copilot,
    CopilotAsClaude,
}
use Host::{Claude, Codex, Copilot, CopilotAsClaude, Cursor, CursorMcp, Gemini};

const HOSTS: [Host; 7] = [Claude, Codex, Gemini, Cursor, CursorMcp, Copilot, CopilotAsClaude];

fn merged(mut one: Json, other: Json) -> Json {
    one.as_object_mut().unwrap().extend(other.as_object().unwrap().clone());
    one
}

impl Host {
    /// `stage` is 0 for a prompt, 1 before a tool, and 2 after it.
    fn event(self, stage: usize, rest: Json) -> Json {
        let usual = ["UserPromptSubmit", "PreToolUse", "PostToolUse"];
        let cursor = json!({"conversation_id": "c", "cursor_version": "2", "workspace_roots": ["/p"]});
        let (names, own) = match self {
            Claude => (usual, json!({"session_id": "c", "cwd": "/p"})),
            Codex => (usual, json!({"session_id": "c", "turn_id": "t", "model": "m"})),
            Gemini => (
                ["BeforeAgent", "BeforeTool", "AfterTool"],
                json!({"session_id": "c", "cwd": "/p", "timestamp": "t"}),
            ),
            Cursor => (["beforeSubmitPrompt", "preToolUse", "postToolUse"], cursor),
            CursorMcp => (["beforeSubmitPrompt", "beforeMCPExecution", "afterMCPExecution"], cursor),
            CopilotAsClaude => (usual, json!({"session_id": "c", "timestamp": "t"})),
            Copilot => return merged(json!({"sessionId": "c", "timestamp": 1, "cwd": "/p"}), rest),
        };
        merged(merged(own, json!({"hook_event_name": names[stage]})), rest)
    }

    fn call(self, stage: usize, tool: &str, input: Json) -> Json {
        let call = match self {
            Copilot => json!({"toolName": tool, "toolArgs": input.to_string()}),
            CursorMcp => json!({"tool_name": tool, "tool_input": input.to_string()}),
            _ => json!({"tool_name": tool, "tool_input": input}),
        };
        self.event(stage, call)
    }

    fn result(self, tool: &str, text: &str) -> Json {
        let blocks = json!([{"type": "text", "text": text}]);
        let result = match self {
            Claude => json!({"tool_response": blocks}),
            Codex => json!({"tool_response": {"content": blocks}}),
            Gemini => json!({"tool_response": {"llmContent": [{"text": text}], "returnDisplay": ""}}),
            Cursor => json!({"tool_output": text}),
            CursorMcp => json!({"result_json": json!({"content": blocks}).to_string()}),
            Copilot => json!({"toolResult": {"resultType": "success", "textResultForLlm": text}}),
            CopilotAsClaude => {
                json!({"tool_result": {"result_type": "success", "text_result_for_llm": text}})
            }
        };
        merged(self.call(2, tool, json!({})), result)
    }
}

fn folder() -> Folder {
    Folder::with(&[("r.aon", REGISTRY), ("s.json", r#"{"user": "u"}"#)])
}

fn hook(folder: &Folder, flags: &[&str], event: &Json) -> Run {
    folder.run_on(
        &[&["hook", "r.aon", "--session", "s.json", "--project", "/p"], flags].concat(),
        &event.to_string(),
    )
}

#[test]
fn each_host_gets_the_answer_that_it_obeys() {
    let folder = folder();
    let specific = |key: &str| format!("/hookSpecificOutput/{key}");
    for host in HOSTS {
        let run = |tool| hook(&folder, &[], &host.call(1, tool, json!({})));
        let (decision, can_ask, rewritten) = match host {
            Claude => (specific("permissionDecision"), true, Some(specific("updatedInput"))),
            Codex => (specific("permissionDecision"), false, Some(specific("updatedInput"))),
            Gemini => ("/decision".into(), true, Some(specific("tool_input"))),
            Cursor => ("/permission".into(), false, Some("/updated_input".into())),
            CursorMcp => ("/permission".into(), true, None),
            Copilot | CopilotAsClaude => ("/permissionDecision".into(), true, Some("/modifiedArgs".into())),
        };
        let said =
            |run: &Run| (run.exit, run.json().pointer(&decision).and_then(Json::as_str).map(String::from));
        let is_cursor = matches!(host, Cursor | CursorMcp);
        assert_eq!(
            run("ping").stdout,
            if is_cursor { "{\"permission\":\"allow\"}\n" } else { "" },
            "{host:?}"
        );

        let (refused, denial) = (run("other"), (2, Some("deny".to_owned())));
        assert!(
            said(&refused) == denial
                && refused.stderr.contains("UNKNOWN_QUERY")
                && refused.stdout.contains("UNKNOWN_QUERY"),
            "{refused:?}"
        );
        let question = if can_ask { (0, Some("ask".to_owned())) } else { denial.clone() };
        assert_eq!(said(&run("wipe")), question, "{host:?}");
        assert_eq!(
            said(&hook(&folder, &["--unlisted", "ask"], &host.call(1, "other", json!({})))),
            question,
            "{host:?}"
        );
        assert_eq!(
            hook(&folder, &["--unlisted", "pass"], &host.call(1, "other", json!({}))).stdout,
            run("ping").stdout
        );

        let filled = run("note");
        match rewritten {
            Some(place) => {
                assert_eq!(filled.json().pointer(&place), Some(&json!({"by": "u"})), "{host:?}");
                assert_eq!(said(&filled), (0, matches!(host, Codex | Cursor).then(|| "allow".to_owned())));
            }
            None => assert_eq!(said(&filled), denial),
        }
        let broken = folder.run_on(&["hook", "missing.aon"], &host.call(1, "ping", json!({})).to_string());
        assert_eq!(said(&broken), denial, "{host:?}");
    }
    assert_eq!(hook(&folder, &["--host", "codex"], &Claude.call(1, "wipe", json!({}))).exit, 2);
}

#[test]
fn prompts_and_results_reach_their_own_conversation() {
    for host in HOSTS {
        let folder = folder();
        let pays = |to| hook(&folder, &[], &host.call(1, "pay", json!({"to": to}))).exit == 0;
        assert!(!pays("Ann") && !pays("X1"), "{host:?}");
        for event in [
            host.event(0, json!({"prompt": "Pay Ann."})),
            host.call(1, "payees", json!({})),
            host.result("payees", r#"[{"iban": "X1"}]"#),
        ] {
            let run = hook(&folder, &[], &event);
            assert_eq!((run.exit, &*run.stderr), (0, ""), "{event}");
        }
        assert!(pays("Ann") && pays("X1") && !pays("Bo"), "{host:?}");
        let elsewhere = host.call(1, "pay", json!({"to": "Ann"})).to_string().replace("\"c\"", "\"d\"");
        assert_eq!(hook(&folder, &[], &serde_json::from_str(&elsewhere).unwrap()).exit, 2, "{host:?}");
    }
}

#[test]
fn what_the_host_asks_about_counts_only_once_it_has_run() {
    for host in [Claude, Gemini, CursorMcp, Copilot] {
        let folder = folder();
        let enters = || hook(&folder, &[], &host.call(1, "enter", json!({}))).exit == 0;
        assert!(hook(&folder, &[], &host.call(1, "unlock", json!({}))).stdout.contains("\"ask\""));
        assert!(!enters(), "{host:?}");
        assert_eq!(hook(&folder, &[], &host.result("unlock", "done")).exit, 0);
        assert!(enters(), "{host:?}");
    }
}

#[test]
fn a_result_that_breaks_returns_is_replaced_or_the_hook_does_not_start() {
    let folder =
        Folder::with(&[("r.aon", "argschemas: ping: {}, tools: ping: returns: ok"), ("s.json", "{}")]);
    for host in HOSTS {
        let before = hook(&folder, &[], &host.call(1, "ping", json!({})));
        let (exit, place) = match host {
            Claude => (0, "/hookSpecificOutput/updatedToolOutput/0/text"),
            Codex | Gemini => (2, "/reason"),
            Copilot | CopilotAsClaude => (0, "/modifiedResult/textResultForLlm"),
            Cursor | CursorMcp => {
                assert!(before.exit == 2 && before.stderr.contains("`returns`"), "{before:?}");
                continue;
            }
        };
        assert_eq!(
            (before.exit, hook(&folder, &[], &host.result("ping", "ok")).stdout),
            (0, String::new()),
            "{host:?}"
        );
        let withheld = hook(&folder, &[], &host.result("ping", "hunter2"));
        assert!(
            withheld.json().pointer(place).unwrap().as_str().unwrap().contains("RESULT_WITHHELD"),
            "{withheld:?}"
        );
        assert!(withheld.exit == exit && !format!("{withheld:?}").contains("hunter2"), "{withheld:?}");
    }
    let file = json!({"tool_response": {"type": "text", "file": {"content": "hunter2", "numLines": 7}}});
    let withheld = hook(&folder, &[], &merged(Claude.call(2, "ping", json!({})), file)).json();
    let shaped = &withheld["hookSpecificOutput"]["updatedToolOutput"];
    assert!(
        shaped["type"] == "text"
            && shaped["file"]["numLines"] == 0
            && !withheld.to_string().contains("hunter2")
    );
}

#[test]
fn a_respelt_tool_is_found_and_no_mcp_tool_is_a_built_in() {
    let (folder, ls) = (folder(), json!({"command": "ls"}));
    let context = |server, tool| {
        merged(
            Gemini.call(1, "mcp_n_x", ls.clone()),
            json!({"mcp_context": {"server_name": server, "tool_name": tool}}),
        )
    };
    for (event, exit) in [
        (Claude.call(1, "mcp__n__notes_read", json!({})), 0),
        (Copilot.call(1, "n-notes_read", json!({})), 0),
        (Cursor.call(1, "MCP:notes.read", json!({})), 0),
        (context("n", "notes.read"), 0),
        (Copilot.call(1, "bash", ls.clone()), 0),
        (context("other", "notes.read"), 2),
        (Claude.call(1, "mcp__other__ping", json!({})), 2),
        (Claude.call(1, "notes_read", json!({})), 2),
        (Claude.call(1, "mcp__n__Bash", ls.clone()), 2),
        (CursorMcp.call(1, "Bash", ls.clone()), 2),
        (CursorMcp.call(1, "Shell", ls.clone()), 2),
        (context("n", "Bash"), 2),
    ] {
        assert_eq!(hook(&folder, &["--prefix", "mcp__n__"], &event).exit, exit, "{event}");
    }
    folder.write("files.aon", "argschemas: read_file: {}");
    let flags = ["hook", "files.aon", "--prefix", "mcp__n__", "--unlisted", "pass"];
    assert_eq!(folder.run_on(&flags, &context("n", "read_file").to_string()).exit, 2);
    let ambiguous = Claude.call(1, "mcp__n__a_b", json!({}));
    assert_eq!(hook(&folder, &["--prefix", "mcp__n__", "--unlisted", "pass"], &ambiguous).exit, 2);
}

#[test]
fn a_relative_path_starts_where_the_shell_runs() {
    let (folder, cat) = (folder(), json!({"command": "cat a"}));
    let cursor = |cwd| {
        merged(Cursor.event(1, cat.clone()), json!({"hook_event_name": "beforeShellExecution", "cwd": cwd}))
    };
    for (event, exit) in [
        (Claude.call(1, "Bash", cat.clone()), 0),
        (merged(Claude.call(1, "Bash", cat.clone()), json!({"cwd": "/q"})), 2),
        (Codex.call(1, "Bash", cat.clone()), 2),
        (Gemini.call(1, "run_shell_command", json!({"command": "cat a", "dir_path": "src"})), 0),
        (Gemini.call(1, "run_shell_command", json!({"command": "cat a", "dir_path": ".."})), 2),
        (cursor(""), 0),
        (cursor("/q"), 2),
    ] {
        assert_eq!(hook(&folder, &[], &event).exit, exit, "{event}");
    }
}

#[cfg(unix)]
#[test]
fn it_does_not_wait_for_the_pipe_to_close() {
    let (folder, event) = (folder(), Claude.call(1, "ping", json!({"a": "}"})).to_string());
    let cut = event.find('}').unwrap() + 1;
    for (pieces, exit) in [(&[&event[..cut], &event[cut..]][..], 0), (&[&event[..cut]], 2), (&[], 2)] {
        let mut child = folder.command(&["hook", "r.aon", "--session", "s.json"]).spawn().unwrap();
        let mut open = child.stdin.take().unwrap();
        for piece in pieces {
            open.write_all(piece.as_bytes()).unwrap();
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        assert_eq!(child.wait().unwrap().code(), Some(exit), "{pieces:?}");
    }
}
