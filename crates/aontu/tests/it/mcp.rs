//! The MCP server, driven by a real client and by raw lines.

use aontu_data::write_json_string;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService};
use serde_json::{Value as Json, json};

use crate::support::Folder;

const LINKED: &str =
    "s: { &: { uses?: rel() & acyclic(), tier: 1 } web: { tier: 1, uses: [path($.s.db)] } db: {} }";

type Client = RunningService<RoleClient, ()>;

fn with_client(
    folder: &Folder,
    options: &[&str],
    lifecycle: ClientLifecycleMode,
    test: impl AsyncFnOnce(&Client),
) {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_aontu-mcp"));
        command.args(options).current_dir(folder.path(""));
        let mut server =
            command.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
        let transport = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        let client = ().serve_with_lifecycle(transport, lifecycle).await.unwrap();
        test(&client).await;
        client.cancel().await.unwrap();
        assert!(server.wait().await.unwrap().success());
    });
}

/// The report, or the sentence of a result with `isError`.
async fn call(client: &Client, tool: &'static str, arguments: Json) -> Result<Json, String> {
    let request = CallToolRequestParams::new(tool).with_arguments(arguments.as_object().unwrap().clone());
    let result = client.call_tool(request).await.unwrap();
    let text = &result.content[0].as_text().unwrap().text;
    if result.is_error.unwrap() { Err(text.clone()) } else { Ok(serde_json::from_str(text).unwrap()) }
}

#[test]
fn a_real_client_uses_every_tool_with_and_without_the_handshake() {
    let calls = [
        (
            "vet",
            json!({"schema": "n: max(3)", "data": r#"{"n": 4}"#}),
            "/findings/0/code",
            json!("constraint"),
        ),
        ("get", json!({"src": "a: b: *1|integer", "path": "$.a.b"}), "/out", json!("1")),
        ("why", json!({"src": "a: integer, a: 1", "path": "$.a"}), "/record/conjuncts/1/site/col", json!(16)),
        (
            "diff",
            json!({"left": "a: 1", "right": "a: 2"}),
            "/changes/0",
            json!({"kind": "changed", "path": "$.a", "left": "1", "right": "2"}),
        ),
        ("canon", json!({"src": "n: max(9) & integer"}), "/canon", json!(r#"{"n":integer&max(9)}"#)),
        ("summary", json!({"src": "b: 1, a: c: d: x"}), "/shape", json!(r#"{"a":{"c":top},"b":integer}"#)),
        (
            "subsume",
            json!({"general": "a: max(1)", "specific": "a: 2"}),
            "/findings/0/witness",
            json!(r#"{"a":2}"#),
        ),
        (
            "breaking",
            json!({"old": "a: 1", "new": "a: integer", "mode": "full"}),
            "/verdict",
            json!("breaking"),
        ),
        (
            "set",
            json!({"entry": "a: {}", "overlay": "", "assignments": [{"path": "$.a.k=v", "value": "1"}]}),
            "/overlay",
            json!("\"a\": \"k=v\": 1\n"),
        ),
        ("relations", json!({"source": LINKED}), "/verdict", json!("pass")),
        (
            "reaches",
            json!({"source": LINKED, "from": "$.s.web", "to": "$.s.db"}),
            "/path",
            json!(["$.s.web", "$.s.db"]),
        ),
        ("view", json!({"source": LINKED}), "/text", json!("web\n└── db")),
        ("hash", json!({"source": "a: close({})", "form": true}), "/form", json!(r#"{"a":close({})}"#)),
        ("trim", json!({"source": LINKED}), "/redundant", json!(["$.s.web.tier"])),
        ("jsonschema", json!({"source": "a: string", "at": "$.a"}), "/schema/type", json!("string")),
    ];
    let stateless = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
    for lifecycle in [ClientLifecycleMode::Initialize, stateless] {
        with_client(&Folder::with(&[]), &[], lifecycle, async |client| {
            let listed: Vec<_> =
                client.list_all_tools().await.unwrap().into_iter().map(|tool| tool.name).collect();
            assert_eq!(listed, calls.each_ref().map(|(name, ..)| *name));
            for (tool, arguments, pointer, wanted) in &calls {
                let report = call(client, tool, arguments.clone()).await.unwrap();
                assert_eq!(report.pointer(pointer), Some(wanted), "{tool}: {report}");
            }
        });
    }
}

#[test]
fn an_edited_file_is_never_answered_stale() {
    let folder = Folder::with(&[("s.aon", "@\"./limit\""), ("limit.aontu", "n: max(5)")]);
    with_client(&folder, &["--root", "."], ClientLifecycleMode::Initialize, async |client| {
        let verdict = async || {
            call(client, "vet", json!({"schemaPath": "s.aon", "data": r#"{"n": 4}"#})).await.unwrap()["verdict"].clone()
        };
        assert_eq!(verdict().await, "valid");
        folder.write("limit.aontu", "n: max(3)");
        assert_eq!(verdict().await, "invalid");
        // This one is looked for first.
        folder.write("limit.aon", "n: max(9)");
        assert_eq!(verdict().await, "valid");
        folder.write("s.aon", "m: string  ");
        assert_eq!(verdict().await, "incomplete");
    });
}

#[test]
#[cfg(unix)]
fn nothing_outside_the_root_is_read() {
    let folder = Folder::with(&[("root/in.aon", "a: 1"), ("out.aon", "a: 2")]);
    std::os::unix::fs::symlink("../out.aon", folder.path("root/link.aon")).unwrap();
    with_client(&folder, &["--root", "root"], ClientLifecycleMode::Initialize, async |client| {
        assert_eq!(call(client, "canon", json!({"srcPath": "in.aon"})).await.unwrap()["canon"], r#"{"a":1}"#);
        for path in ["../out.aon", "./link.aon", folder.path("out.aon").to_str().unwrap()] {
            assert!(call(client, "canon", json!({"srcPath": path})).await.unwrap_err().contains("outside"));
            let mut include = String::from("@");
            write_json_string(&mut include, path);
            assert_eq!(
                call(client, "canon", json!({"src": include})).await.unwrap()["findings"][0]["code"],
                "include_denied"
            );
        }
    });
    with_client(&folder, &[], ClientLifecycleMode::Initialize, async |client| {
        assert!(call(client, "canon", json!({"srcPath": "out.aon"})).await.unwrap_err().contains("--root"));
    });
}

#[test]
fn a_bad_argument_is_an_error_that_the_model_can_read() {
    with_client(&Folder::with(&[]), &[], ClientLifecycleMode::Initialize, async |client| {
        for (arguments, named) in [
            (json!({"schema": "a: 1"}), "needs the argument \"data\""),
            (json!({"schema": "a: 1", "data": {"a": 1}}), "\"data\" must be a string"),
            (json!({"schema": "a: 1", "data": "{}", "att": "$.a"}), "Did you mean \"at\"?"),
        ] {
            let sentence = call(client, "vet", arguments).await.unwrap_err();
            assert!(sentence.contains(named), "{sentence}");
        }
        let as_data = json!({"schema": "a: string", "data": "a: \"x\"", "at": null});
        assert_eq!(call(client, "vet", as_data).await.unwrap()["verdict"], "invalid");
    });
}

fn exchange(lines: &[&str]) -> Vec<Json> {
    let run = Folder::with(&[]).run_on(&["mcp"], &lines.join("\n"));
    assert_eq!((run.exit, run.stderr.as_str()), (0, ""));
    run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_server_goes_on_after_a_bad_line() {
    let oversized =
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{{"x":"{}"}}}}"#, "a".repeat(16 << 20));
    let answers = exchange(&[
        "{not json",
        &oversized,
        r#"{"jsonrpc":"2.0","id":2,"id":3,"method":"ping"}"#,
        r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#,
        "[]",
        "",
        r#"{"jsonrpc":"2.0","id":4,"method":"resources/list"}"#,
        r#"{"jsonrpc":"2.0","id":"last","method":"ping"}"#,
    ]);
    let codes: Vec<_> = answers.iter().map(|answer| answer["error"]["code"].as_i64()).collect();
    assert_eq!(
        codes,
        [Some(-32700), Some(-32600), Some(-32700), Some(-32600), Some(-32600), Some(-32601), None]
    );
    assert_eq!(answers[6], json!({"jsonrpc": "2.0", "id": "last", "result": {}}));
    let ids: Vec<_> = answers[..5].iter().map(|answer| answer.get("id")).collect();
    assert_eq!(ids, [None, Some(&json!(1)), Some(&json!(2)), None, None]);
    let half_a_pair = r#"{"method":"tools/call","params":{"a":"\ud83d"},"jsonrpc":"2.0","id":"x"}"#;
    assert_eq!(exchange(&[half_a_pair])[0]["id"], "x");
}

#[test]
fn each_protocol_version_gets_its_own_form() {
    for (asked, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ("1999-01-01", "2025-11-25"),
    ] {
        let request =
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": asked}});
        assert_eq!(exchange(&[&request.to_string()])[0]["result"]["protocolVersion"], agreed);
    }
    let list = |version: &str| {
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list", "params": {"_meta": {"io.modelcontextprotocol/protocolVersion": version}}}).to_string()
    };
    let batch = r#"[{"jsonrpc":"2.0","id":1,"method":"tools/list"},{"jsonrpc":"2.0","method":"notifications/initialized"}]"#;
    let answers = exchange(&[&list("2026-07-28"), &list("2099-01-01"), batch]);
    assert_eq!(
        (&answers[0]["result"]["resultType"], &answers[0]["result"]["cacheScope"]),
        (&json!("complete"), &json!("public"))
    );
    assert_eq!(
        (&answers[1]["error"]["code"], &answers[1]["error"]["data"]["requested"]),
        (&json!(-32022), &json!("2099-01-01"))
    );
    assert!(
        answers[2]
            .as_array()
            .is_some_and(|answers| answers.len() == 1 && answers[0]["result"].get("resultType").is_none())
    );
}
