//! Speaks the Language Server Protocol to the executable.

use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

struct Editor {
    folder: TempDir,
    server: Child,
    input: ChildStdin,
    output: Receiver<Message>,
    version: i32,
}

impl Editor {
    /// The files are written below a folder whose `work space` is open in the editor.
    fn start(files: &[(&str, &str)], options: Json) -> Editor {
        let capabilities = json!({ "textDocument": {
            "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
            "publishDiagnostics": { "relatedInformation": true, "tagSupport": { "valueSet": [1, 2] } },
            "signatureHelp": { "signatureInformation": { "parameterInformation": { "labelOffsetSupport": true } } },
        } });
        Editor::declaring(capabilities, files, options)
    }

    fn declaring(capabilities: Json, files: &[(&str, &str)], options: Json) -> Editor {
        let folder = TempDir::new().unwrap();
        std::fs::create_dir(folder.path().join("work space")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_aontu"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut stdout) =
            (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, output) = channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut stdout) {
                let _ = sender.send(message);
            }
        });
        let mut editor = Editor { folder, server, input, output, version: 0 };
        files.iter().for_each(|(name, text)| editor.save(name, text));
        let params = json!({ "rootUri": editor.uri(""), "capabilities": capabilities, "initializationOptions": options });
        assert_eq!(editor.request("initialize", params).unwrap()["capabilities"]["hoverProvider"], true);
        editor.notify("initialized", json!({}));
        editor
    }

    /// Opens `main.aon`, and waits until it has been judged.
    fn with(text: &str, files: &[(&str, &str)]) -> Editor {
        let mut editor = Editor::start(files, Json::Null);
        editor.open("main.aon", text);
        editor.diagnostics("main.aon");
        editor
    }

    fn save(&self, name: &str, text: &str) {
        std::fs::write(self.folder.path().join("work space").join(name), text).unwrap();
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/work%20space/{name}", self.folder.path().canonicalize().unwrap().display())
    }

    fn notify(&mut self, method: &str, params: Json) {
        Message::from(Notification::new(method.into(), params)).write(&mut self.input).unwrap();
    }

    fn receive(&self) -> Message {
        self.output.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    fn request(&mut self, method: &str, params: Json) -> Result<Json, i32> {
        Message::from(Request::new(1.into(), method.into(), params)).write(&mut self.input).unwrap();
        loop {
            if let Message::Response(response) = self.receive() {
                return response.response_result.map_err(|error| error.code);
            }
        }
    }

    fn ask(&mut self, feature: &str, line: usize, character: usize) -> Json {
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": self.uri("main.aon") }, "position": position });
        self.request(&format!("textDocument/{feature}"), params).unwrap()
    }

    fn open(&mut self, name: &str, text: &str) {
        let document = json!({ "uri": self.uri(name), "languageId": "aontu", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn edit(&mut self, name: &str, replaced: Json, text: &str) {
        self.version += 1;
        let document = json!({ "uri": self.uri(name), "version": self.version });
        let changes = json!([{ "range": replaced, "text": text }]);
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    }

    /// The next diagnostics for a file, each as its code and range.
    fn diagnostics(&self, name: &str) -> Vec<(String, Json)> {
        loop {
            if let Message::Notification(note) = self.receive()
                && note.params["uri"] == self.uri(name)
            {
                let all = note.params["diagnostics"].as_array().unwrap().iter();
                let mut all: Vec<_> =
                    all.map(|one| (one["code"].as_str().unwrap().into(), one["range"].clone())).collect();
                all.sort_by_key(|(_, range): &(String, Json)| range["start"]["line"].as_u64());
                return all;
            }
        }
    }

    fn hover(&mut self, line: usize, character: usize) -> String {
        self.ask("hover", line, character)["contents"]["value"].as_str().unwrap_or_default().into()
    }

    fn labels(&mut self, line: usize, character: usize) -> Vec<String> {
        let items = self.ask("completion", line, character);
        items.as_array().into_iter().flatten().map(|item| item["label"].as_str().unwrap().into()).collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn range(line: usize, from: usize, to: usize) -> Json {
    json!({ "start": { "line": line, "character": from }, "end": { "line": line, "character": to } })
}

fn mark(code: &str, line: usize, from: usize, to: usize) -> (String, Json) {
    (code.into(), range(line, from, to))
}

#[test]
fn diagnostics_follow_edits_and_count_utf16() {
    let mut editor = Editor::start(&[], Json::Null);
    editor.open("main.aon", "\u{feff}\"😀é\": 1\r\n\"😀é\": 2\r\n");
    assert_eq!(
        editor.diagnostics("main.aon"),
        [mark("scalar_value", 0, 8, 9), mark("scalar_value", 1, 7, 8)]
    );
    editor.edit("main.aon", range(1, 7, 8), "1");
    assert_eq!(editor.diagnostics("main.aon"), []);
    editor.edit("main.aon", range(1, 8, 99), " &");
    assert_eq!(editor.diagnostics("main.aon"), [mark("syntax", 1, 9, 10)]);
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("main.aon") } }));
    assert_eq!(editor.diagnostics("main.aon"), []);
}

#[test]
fn diagnostics_cross_includes() {
    let mut editor = Editor::start(&[("part.aon", "b: $.nope\n")], Json::Null);
    editor.open("main.aon", "a: 1\n@\"./part.aon\"\n");
    assert_eq!(editor.diagnostics("main.aon"), [mark("no_path", 1, 0, 13)]);
    assert_eq!(editor.diagnostics("part.aon"), [mark("no_path", 0, 3, 9)]);

    // Unsaved text counts, and the part is judged within its includer, where `$.a` exists.
    editor.open("part.aon", "b: $.a\n");
    assert_eq!(editor.diagnostics("main.aon"), []);
    assert_eq!(editor.diagnostics("part.aon"), []);

    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("part.aon") } }));
    assert_eq!(editor.diagnostics("main.aon").len(), 1);
    editor.save("part.aon", "b: 2\n");
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    assert_eq!(editor.diagnostics("main.aon"), []);
}

#[test]
fn includes_stay_in_the_workspace_unless_trusted() {
    let trusting = json!({ "aontu": { "trust": { "include": "system" } } });
    for (options, expected) in [(Json::Null, vec![mark("include_denied", 0, 0, 13)]), (trusting, vec![])] {
        let mut editor = Editor::start(&[("../out.aon", "a: 1")], options);
        editor.open("main.aon", "@\"../out.aon\"");
        assert_eq!(editor.diagnostics("main.aon"), expected);
    }
}

#[test]
fn a_deprecated_value_gets_a_hint() {
    let mut editor = Editor::start(&[], Json::Null);
    editor.open("main.aon", "a: deprecate(integer, { msg:old })\nb: deprecate(integer)\na: 1\n");
    assert_eq!(editor.diagnostics("main.aon"), [mark("deprecated", 2, 3, 4)]);
}

#[test]
fn hover_gives_the_value_and_its_sources() {
    let text = "@\"./part.aon\"\né: { port:80 }\nb: $.é.port\n%n = min(1)\nc: %n & 2\nd: \"```\"\n";
    let mut editor =
        Editor::with(text, &[("part.aon", "é: port: meta(integer, { description:\"The port.\" })")]);
    for hover in [editor.hover(1, 6), editor.hover(2, 9)] {
        for part in ["$.é.port = ", "80", "The port.", "main.aon:2:11", "part.aon:1:10"] {
            assert!(hover.contains(part), "{part} in {hover}");
        }
    }
    assert!(editor.hover(4, 4).contains("%n = min(1)"));
    assert!(editor.hover(3, 6).contains("min(bound)"));
    assert!(editor.hover(5, 0).starts_with("````aontu\n"));
    assert_eq!(editor.ask("hover", 4, 8), Json::Null);
}

#[test]
fn definitions_of_references_aliases_and_includes() {
    let text = "{ %p: %port } = @\"./net\"\nT: type({ x:1 y:.x })\na: $.T.x\nb: $.mtu\n%q = 1\nc: [%p %q]\n";
    let mut editor = Editor::with(text, &[("net.aon", "mtu: 1500\n%port = 443\nexport({ %port })")]);
    for (line, character, file, target) in [
        (1, 17, "main.aon", range(1, 10, 11)),
        (2, 5, "main.aon", range(1, 0, 1)),
        (2, 8, "main.aon", range(1, 10, 11)),
        (3, 6, "net.aon", range(0, 0, 3)),
        (5, 5, "net.aon", range(1, 0, 5)),
        (5, 8, "main.aon", range(4, 0, 2)),
        (0, 19, "net.aon", range(0, 0, 0)),
    ] {
        let expected = json!([{ "uri": editor.uri(file), "range": target }]);
        assert_eq!(editor.ask("definition", line, character), expected, "{line}:{character}");
    }
}

#[test]
fn completion_of_keys_while_the_text_is_broken() {
    let files = [("part.aon", "m: { \"a b\":1 n:2 }")];
    let mut editor = Editor::with("@\"./part.aon\"\nb: $.m.\nc: 1\n", &files);
    assert_eq!(editor.labels(1, 7), ["\"a b\"", "n"]);
    editor.edit("main.aon", range(1, 3, 7), "{ x:1 y:1 }");
    assert_eq!(editor.diagnostics("main.aon"), []);
    editor.edit("main.aon", range(1, 11, 12), ".");
    assert_eq!(editor.labels(1, 12), ["x", "y"]);
    editor.edit("main.aon", range(1, 3, 99), "$.");
    assert_eq!(editor.labels(1, 5), ["b", "c", "m"]);
    assert_eq!(
        editor.ask("completion", 1, 5)[2]["textEdit"],
        json!({ "range": range(1, 5, 5), "newText": "m" })
    );
}

#[test]
fn completion_of_built_ins_and_aliases() {
    let mut editor = Editor::with("%id = 1\na: le # no\nb: \"x\" & %", &[]);
    let items = editor.ask("completion", 1, 5);
    assert!(
        items
            .as_array()
            .unwrap()
            .iter()
            .any(|item| item["label"] == "length" && item["detail"] == "length(n)")
    );
    assert_eq!(editor.labels(2, 10), ["%id"]);
    assert!(editor.labels(1, 9).is_empty() && editor.labels(2, 5).is_empty());
}

#[test]
fn signature_of_the_enclosing_call() {
    let mut editor = Editor::with("a: when(min(1), [1, 2], ", &[]);
    for (character, label, parameter) in
        [(8, "when(", 0), (12, "min(", 0), (20, "when(", 1), (24, "when(", 2)]
    {
        let help = editor.ask("signatureHelp", 0, character);
        assert!(help["signatures"][0]["label"].as_str().unwrap().starts_with(label), "{character}: {help}");
        assert_eq!(help["activeParameter"], parameter, "{character}");
    }
    assert_eq!(editor.ask("signatureHelp", 0, 8)["signatures"][0]["parameters"][1]["label"], json!([16, 20]));
    assert_eq!(editor.ask("signatureHelp", 0, 1), Json::Null);
}

#[test]
fn formatting() {
    let mut editor = Editor::with("a:{b:'😀'}", &[]);
    assert_eq!(
        editor.ask("formatting", 0, 0),
        json!([{ "range": range(0, 0, 10), "newText": "a: b: \"😀\"\n" }])
    );
    editor.edit("main.aon", range(0, 9, 10), "");
    assert_eq!(editor.ask("formatting", 0, 0), Json::Null);
}

#[test]
fn symbols_nest_as_the_keys_do() {
    fn names(symbols: &Json) -> String {
        let name =
            |symbol: &Json| format!("{}({})", symbol["name"].as_str().unwrap(), names(&symbol["children"]));
        symbols.as_array().unwrap().iter().map(name).collect()
    }
    let mut editor = Editor::with("%n = 1\na: close({ b:c:1 &: top d?: [&: top 1 { e:2 }] })\nf: {", &[]);
    let symbols = editor.ask("documentSymbol", 0, 0);
    assert_eq!(names(&symbols), "%n()a(b(c())&()d(&()1(e())))f()");
    assert_eq!((&symbols[1]["range"], &symbols[1]["selectionRange"]), (&range(1, 0, 49), &range(1, 0, 1)));
}

#[test]
fn no_position_in_half_typed_text_stops_the_server() {
    let text = "{%a:%b}=@'./x' é:[&:f(.a,..\"😀\" ) ] } $.x.%y `q\n\r%z=(1|,&:@ {%}= .";
    let mut editor = Editor::with("", &[]);
    for (end, c) in text.char_indices() {
        editor.edit("main.aon", Json::Null, &text[..end + c.len_utf8()]);
        for feature in ["hover", "definition", "completion", "signatureHelp", "documentSymbol", "formatting"]
        {
            for (line, character) in [(0, end / 2), (0, end), (2, end / 4), (9, 9)] {
                editor.ask(feature, line, character);
            }
        }
    }
    assert_eq!(editor.request("textDocument/rename", json!({})), Err(-32601));
    assert_eq!(editor.request("textDocument/hover", json!({})), Err(-32602));
}

#[test]
fn a_plain_editor_gets_only_what_it_declares() {
    let capabilities = json!({ "textDocument": { "hover": { "contentFormat": ["plaintext"] } } });
    let mut editor = Editor::declaring(capabilities, &[], Json::Null);
    editor.open("main.aon", "a: b: meta(min(1), {description: \"```\"})");
    let hover = editor.hover(0, 3);
    assert!(hover.starts_with("$.a.b = meta(") && hover.contains(")\n```\nFrom:\nmain.aon"), "{hover}");
    assert_eq!(editor.ask("signatureHelp", 0, 15)["signatures"][0]["parameters"][0]["label"], "bound");
    let symbols = editor.ask("documentSymbol", 0, 0);
    assert_eq!((&symbols[1]["name"], &symbols[1]["containerName"]), (&json!("b"), &json!("a")));
    assert_eq!(symbols[1]["location"]["uri"], editor.uri("main.aon"));
    editor.edit("main.aon", Json::Null, "a: 1\na: 2");
    loop {
        if let Message::Notification(note) = editor.receive()
            && let Some(diagnostic) = note.params["diagnostics"].get(0)
        {
            break assert_eq!(diagnostic.get("relatedInformation"), None);
        }
    }
}

#[test]
fn the_server_outlives_malformed_messages() {
    let framed = |body: &str| format!("Content-Length: {}\r\n\r\n{body}", body.len());
    let input = [
        framed("{nonsense"),
        framed(r#"{"jsonrpc":"2.0","id":1.5}"#),
        "Content-Length: many\r\n\r\n{}".into(),
        "Content-Length: 2\r\n\r\n[1, 2]".into(),
        framed(r#"{"jsonrpc":"2.0","id":2,"method":"initialize","params":{}}"#),
    ];
    let mut command = Command::new(env!("CARGO_BIN_EXE_aontu"));
    let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    server.stdin.take().unwrap().write_all(input.concat().as_bytes()).unwrap();
    let output = String::from_utf8(server.wait_with_output().unwrap().stdout).unwrap();
    let answers: Vec<Json> = output
        .split("Content-Length")
        .filter_map(|frame| frame.split_once("\r\n\r\n")?.1.parse().ok())
        .collect();
    let codes: Vec<_> = answers.iter().map(|answer| answer["error"]["code"].as_i64()).collect();
    assert_eq!(codes, [Some(-32700), Some(-32600), Some(-32700), None], "{output}");
    assert_eq!((&answers[1]["id"], &answers[3]["id"]), (&json!(1.5), &json!(2)));
}

#[test]
fn the_exit_code_says_whether_shutdown_came_first() {
    for (shuts_down, code) in [(true, 0), (false, 1)] {
        let mut editor = Editor::start(&[], Json::Null);
        if shuts_down {
            assert_eq!(editor.request("shutdown", Json::Null), Ok(Json::Null));
        }
        editor.notify("exit", Json::Null);
        assert_eq!(editor.server.wait().unwrap().code(), Some(code));
    }
}

#[test]
fn a_registry_gets_the_faults_and_warnings_of_check() {
    let mut editor = Editor::start(&[], Json::Null);
    editor.open("main.aon", "argschemas: t: close({ n: int })\ntools: t: deny: true");
    let codes: Vec<_> = editor.diagnostics("main.aon").into_iter().map(|(code, _)| code).collect();
    assert_eq!(codes, ["bare_type", "registry"]);
}
