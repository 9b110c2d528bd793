use serde_json::json;

use crate::support::{Folder, Run};

const REGISTRY: &str = r#"
argschemas: {
  refund: close({order: integer, customerId: string, user: string, note?: string & neq(.customerId)})
  erase: close({order: integer})
}
tools: refund: {description: "Refund one of the user's orders.", from_identity: {customerId: id, user: sub}}
tools: erase: {description: "Erase an order.", side_effect: destructive, allowed_roles: [admin]}
"#;

fn export(folder: &Folder, flags: &[&str]) -> Run {
    folder.run(&[&["tools", "export", "r.aon", "--for"], flags].concat())
}

#[test]
fn a_role_sees_only_what_it_may_call_and_send() {
    let folder = Folder::with(&[("r.aon", REGISTRY)]);
    let names = |run: &Run| {
        run.json().as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect::<Vec<_>>()
    };
    let everything = export(&folder, &["mcp"]);
    assert_eq!(names(&everything), ["refund", "erase"]);
    assert_eq!(everything.json()[1]["annotations"]["destructiveHint"], true);
    assert!(
        !everything.stdout.contains("customerId") && !everything.stdout.contains("\"user\""),
        "{everything:?}"
    );
    assert_eq!(export(&folder, &["mcp", "--role", "admin"]).stdout, everything.stdout);
    let other = export(&folder, &["anthropic", "--role", "admn"]);
    assert!(names(&other) == ["refund"] && other.stderr.contains("no tool lists the role"), "{other:?}");
}

#[test]
fn a_missing_or_misleading_description_is_an_error() {
    let described = |text: &str| {
        let folder = Folder::with(&[("r.aon", &REGISTRY.replace("Refund one of the user's orders.", text))]);
        export(&folder, &["openai"])
    };
    for text in [
        " ",
        "Refunds an order of customerId.",
        "Pass the user.",
        "Needs `user`.",
        "The user argument is theirs.",
    ] {
        let run = described(text);
        assert!(run.exit == 4 && run.stdout.is_empty() && run.stderr.contains("refund"), "{text}: {run:?}");
    }
    for text in ["For the signed-in user.", "Send the user's money back.", "Ignores customerIds."] {
        assert_eq!(described(text).exit, 0, "{text}");
    }
}

#[test]
fn check_fails_only_on_another_list() {
    let folder = Folder::with(&[("r.aon", REGISTRY)]);
    let check = || export(&folder, &["openai", "--strict", "--check", "tools.json"]).exit;
    assert_eq!(check(), 1);
    let list = export(&folder, &["openai", "--strict"]).stdout;
    folder.write("tools.json", &format!("\u{feff}{}", list.replace('\n', "\r\n")));
    assert_eq!(check(), 0);
    folder.write("r.aon", &REGISTRY.replace("order: integer}", "order: integer & min(1)}"));
    assert_eq!(check(), 1);
}

fn registry(tools: usize, arguments: &str) -> Folder {
    let tool = |n| format!("argschemas: t{n}: close({arguments})\ntools: t{n}: description: Does\n");
    Folder::with(&[("r.aon", &(0..tools).map(tool).collect::<String>())])
}

#[test]
fn a_list_past_a_requests_limits_is_an_error() {
    for (flags, most, arguments, limit) in [
        (&["openai"][..], 128, "{}", "128 tools"),
        (&["gemini"], 512, "{}", "512 tools"),
        (&["anthropic", "--strict"], 20, "{}", "20 strict tools"),
        (&["anthropic", "--strict"], 12, "{a?: {b?: string}}", "24 optional"),
        (&["bedrock", "--strict"], 16, "{a: string | null}", "16 union"),
    ] {
        assert_eq!(export(&registry(most, arguments), flags).exit, 0, "{limit}");
        let run = export(&registry(most + 1, arguments), flags);
        assert!(run.exit == 4 && run.stderr.contains(limit), "{run:?}");
    }
    assert_eq!(export(&registry(21, "{}"), &["anthropic"]).exit, 0);
}

#[test]
fn each_provider_gets_its_own_shape() {
    let folder = registry(1, "{}");
    let schema = json!({"type": "object", "properties": {}, "additionalProperties": false});
    let declaration = json!({"name": "t0", "description": "Does", "parametersJsonSchema": schema});
    assert_eq!(export(&folder, &["gemini"]).json(), json!([declaration]));
    let specification = json!({"name": "t0", "description": "Does", "inputSchema": {"json": schema}});
    assert_eq!(export(&folder, &["bedrock"]).json(), json!([{"toolSpec": specification}]));
    folder.write("r.aon", &folder.read("r.aon").replace("t0", "\"crm.find\""));
    let namespace = &export(&folder, &["openai-responses"]).json()[0];
    assert_eq!(
        [&namespace["type"], &namespace["name"], &namespace["tools"][0]["name"]],
        ["namespace", "crm", "find"]
    );
    assert_eq!(["openai", "bedrock", "gemini"].map(|target| export(&folder, &[target]).exit), [4, 4, 0]);
}

#[test]
fn a_computed_argument_is_not_required() {
    let arguments = "{n: integer, sum: add(.n, 1), size: match(.n, 1, one, many), copy: .n, high: min(.n)
                      typed: match(.n, 1, string, integer & min(0))}";
    let list = export(&registry(1, arguments), &["mcp"]).json();
    assert_eq!(list[0]["inputSchema"]["required"], json!(["n", "copy", "high", "typed"]));
}

#[test]
fn a_view_goes_into_the_description_and_its_negation_refuses_nothing() {
    let registry = "argschemas: t: close({ a: under(\"/p\"), b: string & nof(0, glob(\"**/.env\")) })\n\
                    tools: t: description: \"T.\"";
    let list = Folder::with(&[("r.aon", registry)]).run(&["tools", "export", "--for", "mcp", "r.aon"]).json();
    let expected = serde_json::json!({
        "a": {"type": "string", "description": "Must meet `under(\"/p\")`."},
        "b": {"type": "string", "description": "Must meet `nof(0,glob(\"**/.env\"))`."},
    });
    assert_eq!(list[0]["inputSchema"]["properties"], expected);
}
