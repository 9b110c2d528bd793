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
    let (first, last) = (page(2, "first", r#","nextCursor":"""#), page(3, "last", ""));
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
        ["notifications/initialized", "-32601", r#""cursor":"""#].iter().all(|text| heard.contains(text)),
        "{heard}"
    );
}

#[test]
fn a_server_with_no_handshake_is_asked_in_its_own_way() {
    let refusal = r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}"#;
    let (run, heard) = import_from(&[None, Some(refusal), None, Some(&page(2, "only", ""))]);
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
    let folder = Folder::with(&[("s.yaml", "properties:\n  a:\n    pattern: (?=x)\n")]);
    let run = folder.run(&["jsonschema", "import", "s.yaml"]);
    assert!(
        run.exit == 4 && run.stderr.contains("s.yaml:3:14: #/properties/a/pattern: `pattern`"),
        "{run:?}"
    );
}
