use serde_json::{Value as Json, json};

use crate::support::{Folder, Run};

fn page(id: u32, name: &str, more: &str) -> String {
    let tool =
        format!(r#"{{"name":"{name}","inputSchema":{{"properties":{{"n":{{"const":9007199254740993}}}}}}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"tools":[{tool}]{more}}}}}"#)
}

/// Imports from a server that reads a line for each `None` and writes each `Some`. Also gives what it read.
fn import_from(script: &[Option<&str>]) -> (Run, String) {
    let step = |step: &Option<&str>| match step {
        Some(line) => format!("printf '%s\\n' '{line}'\n"),
        None => "read -r line && printf '%s\\n' \"$line\" >> heard\n".to_owned(),
    };
    let folder = Folder::with(&[("server.sh", &script.iter().map(step).collect::<String>()), ("heard", "")]);
    (folder.run(&["tools", "import", "--", "sh", "server.sh"]), folder.read("heard"))
}

const WELCOME: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

#[test]
fn every_page_of_a_server_is_imported() {
    let (first, last) = (page(2, "first", r#","nextCursor":"2""#), page(3, "last", r#","nextCursor":"""#));
    let request = r#"{"jsonrpc":"2.0","id":2,"method":"roots/list"}"#;
    let script = [
        Some("Listening."),
        None,
        Some(WELCOME),
        None,
        None,
        Some(request),
        None,
        Some(&first),
        None,
        Some(&last),
    ];
    let (run, heard) = import_from(&script);
    assert!(["first", "last", "0d9007199254740993"].iter().all(|text| run.stdout.contains(text)), "{run:?}");
    assert!(
        ["notifications/initialized", "-32601", r#""cursor":"2""#].iter().all(|text| heard.contains(text)),
        "{heard}"
    );
}

#[test]
fn a_server_with_no_handshake_is_asked_in_its_own_way() {
    let refusal = r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}"#;
    let found = r#"{"jsonrpc":"2.0","id":2,"result":{"supportedVersions":["2026-07-28"]}}"#;
    let (run, heard) =
        import_from(&[None, Some(refusal), None, Some(found), None, Some(&page(3, "only", ""))]);
    assert!(run.exit == 0 && heard.contains("2026-07-28"), "{run:?} {heard}");
}

#[test]
fn a_list_that_repeats_or_breaks_off_gives_no_registry() {
    let more = r#","nextCursor":"c""#;
    for (second, cause) in
        [(page(3, "b", more), "twice"), (page(3, "a", ""), "two tools"), (String::new(), "ended")]
    {
        let (run, _) =
            import_from(&[None, Some(WELCOME), None, None, Some(&page(2, "a", more)), None, Some(&second)]);
        assert!(run.exit == 4 && run.stdout.is_empty() && run.stderr.contains(cause), "{run:?}");
    }
    let run = Folder::with(&[]).run(&[
        "tools",
        "import",
        "--timeout",
        "0",
        "--",
        "sh",
        "-c",
        "read -r a; read -r b",
    ]);
    assert!(run.exit == 4 && run.stderr.contains("did not answer"), "{run:?}");
}

#[test]
fn a_fault_is_named_with_its_file_line_and_pointer() {
    let folder = Folder::with(&[("s.yaml", "properties:\n  a:\n    pattern: (?<=x)\n")]);
    let run = folder.run(&["jsonschema", "import", "s.yaml"]);
    assert!(
        run.exit == 4 && run.stderr.contains("s.yaml:3:14: #/properties/a/pattern: `pattern`"),
        "{run:?}"
    );
}

#[test]
fn a_servers_own_failure_is_shown() {
    let refusal = r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"set API_KEY"}}"#;
    let (run, _) = import_from(&[Some("No config."), None, Some(refusal)]);
    assert!(
        run.exit == 4 && run.stderr.contains("set API_KEY") && run.stderr.contains("No config."),
        "{run:?}"
    );
    let run = Folder::with(&[]).run(&["tools", "import", "--", "sh", "-c", "echo broken >&2; exit 7"]);
    assert!(run.stderr.contains("broken") && run.stderr.contains("exit status: 7"), "{run:?}");
}

fn tool(name: &str, property: Json) -> Json {
    json!({"name": name, "description": "Does.", "inputSchema": {"type": "object", "properties": {"a": property}}})
}

fn imported(tools: Json, policy: &str) -> Folder {
    let folder = Folder::with(&[
        ("tools.json", &tools.to_string()),
        ("r.aon", &format!("@\"./imported.aon\"\n{policy}")),
    ]);
    folder.write("imported.aon", &folder.run(&["tools", "import", "tools.json"]).stdout);
    folder
}

fn verdict(folder: &Folder, tool: &str, value: Json) -> i32 {
    folder.run_on(&["guard", "r.aon"], &json!({"tool": tool, "arguments": {"a": value}}).to_string()).exit
}

#[test]
fn a_tool_that_cannot_be_expressed_is_named_and_refused() {
    let name = "odd\n}))\u{202e}";
    let odd = tool(name, json!({"$ref": "#/$defs/gone"}));
    let folder = imported(
        json!([tool("twin", json!({})), odd, 7, tool("fine", json!({})), tool("twin", json!({}))]),
        "",
    );
    let run = folder.run(&["tools", "import", "tools.json"]);
    assert!(
        run.exit == 0 && run.stderr.lines().count() == 4 && run.stderr.contains("names nothing"),
        "{run:?}"
    );
    assert!(run.stdout.contains(r#"# The tool "odd\n}))\u202e" is left out: `$ref`"#), "{run:?}");
    assert_eq!(["fine", name, "twin"].map(|name| verdict(&folder, name, json!(1))), [0, 4, 4]);
}

#[test]
fn known_formats_are_asserted_unless_the_import_is_open() {
    let text = |format, pattern| json!({"type": "string", "format": format, "pattern": pattern});
    let tools =
        [("id", text("uuid4", "")), ("day", text("date", "^2")), ("local", text("time", "^[0-9:]+$"))];
    let folder = imported(tools.into_iter().map(|(name, property)| tool(name, property)).collect(), "");
    let calls = [("id", "nope"), ("day", "2030-02-30"), ("day", "2030-02-28"), ("local", "10:00:00")];
    assert_eq!(calls.map(|(name, text)| verdict(&folder, name, json!(text))), [1, 1, 0, 0]);
    folder.write("imported.aon", &folder.run(&["tools", "import", "--open", "tools.json"]).stdout);
    assert_eq!(calls.map(|(name, text)| verdict(&folder, name, json!(text))), [0; 4]);
}

#[test]
fn what_a_server_says_goes_out_again_unless_the_policy_corrects_it() {
    let region =
        json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    let mut listed = tool("t", region);
    listed["title"] = json!("The tool");
    listed["execution"] = json!({"taskSupport": "optional"});
    listed["outputSchema"] = json!({"type": "object", "properties": {"&": {"enum": ["top", null, 1.5]}, "b": {}}, "required": [], "$defs": {}});
    let policy = r#"tools: t: { description: "Mine.", side_effect: readonly }, argschemas: t: a?: region?: re("^a") | re("^b")"#;
    let folder = imported(json!([listed]), policy);
    let entry = &folder.run(&["tools", "export", "--for", "mcp", "r.aon"]).json()[0];
    ["title", "execution", "outputSchema"].iter().for_each(|key| assert_eq!(entry[key], listed[key]));
    let region = &entry["inputSchema"]["properties"]["a"]["properties"]["region"];
    assert_eq!((&region["x-mcp-header"], &region["type"]), (&json!("Region"), &json!("string")));
    assert_eq!(
        (&entry["description"], &entry["annotations"]["readOnlyHint"]),
        (&json!("Mine."), &json!(true))
    );
    assert!(!folder.run(&["tools", "export", "--for", "openai", "r.aon"]).stdout.contains("Region"));
}

#[test]
fn an_update_says_what_changed_and_keeps_a_new_tool_shut() {
    let limited = |most: u32| tool("kept", json!({"type": "integer", "maximum": most}));
    let folder = imported(json!([limited(5), tool("gone", json!({}))]), "tools: &: rate_limit?: map()");
    let import = |flag| folder.run(&["tools", "import", flag, "imported.aon", "tools.json"]);
    assert_eq!(import("--check").exit, 0);
    folder.write("tools.json", &json!([tool("run_shell", json!({})), limited(9)]).to_string());
    let (before, checked) = (folder.read("imported.aon"), import("--check"));
    assert!(checked.exit == 1 && folder.read("imported.aon") == before, "{checked:?}");
    let changes = "removed gone\nchanged kept.inputSchema.properties.a.maximum: 5 -> 9\n\
                   new run_shell: shut until your policy has `tools: run_shell: shut: false`\n";
    assert_eq!((&*checked.stdout, &*import("--update").stdout), (changes, changes));
    assert_eq!(import("--update").stdout, "no change\n");
    assert_eq!(["kept", "run_shell", "gone"].map(|name| verdict(&folder, name, json!(9))), [0, 1, 4]);
    assert!(!folder.run(&["tools", "export", "--for", "mcp", "r.aon"]).stdout.contains("run_shell"));
    folder.write("r.aon", "@\"./imported.aon\"\ntools: run_shell: shut: false");
    assert_eq!(verdict(&folder, "run_shell", json!(9)), 0);

    let edited = folder.read("imported.aon") + "tools: kept: requires_approval: true\n";
    folder.write("imported.aon", &edited);
    assert!(import("--update").stderr.contains("would lose") && folder.read("imported.aon") == edited);
    assert_eq!(folder.run(&["tools", "import", "--update", "r.aon", "tools.json"]).exit, 4);
}
