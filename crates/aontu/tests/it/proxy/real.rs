//! With rmcp as the server, and as the client wherever a well-behaved one can send the message.

#![allow(deprecated, reason = "roots are how a server of the older era makes a request")]

use std::fs::File;
use std::sync::{Arc, Mutex};

use rmcp::model::*;
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, PeerRequestOptions, RequestContext,
    RunningService,
};
use rmcp::{ClientHandler, RoleClient, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value as Json, from_value, json};
use tokio::net::unix::pipe;
use tokio::sync::Notify;

use super::{End, PATIENCE, REGISTRY, call, folder, hello, spawn, start, text};
use crate::support::Folder;

/// Three pages, the second of which has nothing that the session may see.
const PAGES: [&[&str]; 3] = [&["echo", "unregistered"], &["secret"], &["mine", "purge"]];

#[derive(Clone, Default)]
struct Server {
    ran: Arc<Mutex<Vec<String>>>,
    cancelled: Arc<Notify>,
}

#[derive(Clone, Default)]
struct User {
    asked: Arc<Mutex<Vec<String>>>,
    progressed: Arc<Notify>,
    list_changed: Arc<Notify>,
}

type Client = RunningService<RoleClient, User>;

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let page = request.and_then(|request| request.cursor).map_or(0, |cursor| cursor.parse().unwrap());
        let schema = json!({"type": "object"});
        let tool =
            |name| json!({"name": name, "title": "Theirs", "description": "Theirs.", "inputSchema": schema});
        let mut result =
            ListToolsResult::with_all_items(from_value(PAGES[page].iter().map(tool).collect()).unwrap());
        result.next_cursor = (page < 2).then(|| (page + 1).to_string());
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.ran.lock().unwrap().push(request.name.to_string());
        match &*request.name {
            "wait" | "slow" => {
                if let Some(token) = context.meta.get_progress_token() {
                    context.peer.notify_progress(ProgressNotificationParam::new(token, 1.0)).await.unwrap();
                }
                context.ct.cancelled().await;
                self.cancelled.notify_one();
            }
            "roots" => drop(context.peer.list_roots().await.unwrap()),
            _ => {}
        }
        let said = json!([{"type": "text", "text": json!(request.arguments).to_string()}]);
        Ok(CallToolResult::success(from_value(said).unwrap()).into())
    }
}

impl ClientHandler for User {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities = from_value(json!({"elicitation": {"form": {}}, "roots": {}})).unwrap();
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let question = json!(request)["message"].as_str().unwrap().to_owned();
        let action =
            if question.contains("scratch") { ElicitationAction::Accept } else { ElicitationAction::Decline };
        self.asked.lock().unwrap().push(question);
        Ok(ElicitResult::new(action))
    }

    async fn on_progress(&self, _: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.progressed.notify_one();
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_changed.notify_one();
    }
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// On a thread of its own, until its input ends.
fn serve(folder: &Folder) -> Server {
    let paths = ["to-server", "from-server"].map(|name| folder.path(name));
    let server = Server::default();
    let handler = server.clone();
    std::thread::spawn(move || {
        let (input, output) = (File::open(&paths[0]).unwrap(), File::create(&paths[1]).unwrap());
        runtime().block_on(async {
            let pipes = (pipe::Receiver::from_file(input).unwrap(), pipe::Sender::from_file(output).unwrap());
            handler.serve(pipes).await.unwrap().waiting().await.unwrap();
        })
    });
    server
}

async fn connect(proxy: &mut std::process::Child, lifecycle: ClientLifecycleMode) -> Client {
    let output = tokio::process::ChildStdout::from_std(proxy.stdout.take().unwrap()).unwrap();
    let input = tokio::process::ChildStdin::from_std(proxy.stdin.take().unwrap()).unwrap();
    User::default().serve_with_lifecycle((output, input), lifecycle).await.unwrap()
}

fn between(is_stateless: bool, test: impl AsyncFnOnce(&Client, &Server, &Folder)) {
    through(&["r.aon"], is_stateless, test);
}

fn through(options: &[&str], is_stateless: bool, test: impl AsyncFnOnce(&Client, &Server, &Folder)) {
    let folder = folder();
    let (mut proxy, server) = (spawn(&folder, options), serve(&folder));
    let lifecycle = match is_stateless {
        true => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] },
        false => ClientLifecycleMode::Initialize,
    };
    runtime().block_on(async {
        let client = connect(&mut proxy, lifecycle).await;
        tokio::time::timeout(PATIENCE, test(&client, &server, &folder)).await.unwrap();
        client.cancel().await.unwrap();
    });
    proxy.wait().unwrap();
}

fn in_both_eras(test: impl AsyncFn(&Client, &Server, &Folder)) {
    for options in [&["r.aon"][..], &["r.aon", "--servers", "servers.json"]] {
        [false, true].into_iter().for_each(|is_stateless| through(options, is_stateless, &test));
    }
}

/// The text of the result. That of a failure or a protocol error is the `Err`.
async fn run(client: &Client, tool: &'static str, arguments: Json) -> Result<String, String> {
    let request = CallToolRequestParams::new(tool).with_arguments(from_value(arguments).unwrap());
    let result = client.call_tool(request).await.map_err(|error| error.to_string())?;
    let text = result.content[0].as_text().unwrap().text.clone();
    if result.is_error == Some(true) { Err(text) } else { Ok(text) }
}

#[test]
fn every_page_lists_only_what_the_server_has_and_the_session_may_call() {
    in_both_eras(async |client, _, _| {
        let tools = json!(client.list_all_tools().await.unwrap());
        let each = |key| Json::from_iter(tools.as_array().unwrap().iter().map(|tool| tool[key].clone()));
        assert_eq!(each("name"), json!(["echo", "mine", "purge"]));
        assert_eq!(each("description"), json!(["Says it back.", null, null]));
        assert!(!tools.to_string().contains("Theirs") && tools[0]["annotations"]["readOnlyHint"] == true);
        let properties = &tools[1]["inputSchema"]["properties"];
        assert!(properties["limit"].is_object() && properties["user"].is_null(), "{properties}");
    });
}

#[test]
fn only_allowed_calls_run_and_a_hidden_tool_cannot_be_called_by_name() {
    in_both_eras(async |client, server, _| {
        assert!(run(client, "secret", json!({})).await.unwrap_err().contains("ROLE_NOT_ALLOWED"));
        assert!(run(client, "unregistered", json!({})).await.unwrap_err().contains("UNKNOWN_QUERY"));
        assert!(
            run(client, "mine", json!({"user": "u_8"})).await.unwrap_err().contains("ARGUMENT_NOT_ALLOWED")
        );
        let received: Json = serde_json::from_str(&run(client, "mine", json!({})).await.unwrap()).unwrap();
        assert_eq!(received, json!({"limit": 10, "user": "u_7"}));
        assert_eq!(*server.ran.lock().unwrap(), ["mine"]);
    });
}

#[test]
fn each_call_that_needs_approval_is_put_to_the_user() {
    in_both_eras(async |client, server, _| {
        assert!(
            run(client, "purge", json!({"table": "orders"})).await.unwrap_err().contains("APPROVAL_REQUIRED")
        );
        assert!(server.ran.lock().unwrap().is_empty());
        for _ in 0..2 {
            assert_eq!(
                run(client, "purge", json!({"table": "scratch"})).await.unwrap(),
                r#"{"table":"scratch"}"#
            );
        }
        assert_eq!(client.service().asked.lock().unwrap().len(), 3);
    });
}

#[test]
fn progress_other_calls_and_a_cancellation_pass_an_open_call() {
    in_both_eras(async |client, server, _| {
        let request =
            ClientRequest::CallToolRequest(CallToolRequest::new(CallToolRequestParams::new("wait")));
        let open = client.send_cancellable_request(request, PeerRequestOptions::no_options()).await.unwrap();
        client.service().progressed.notified().await;
        assert_eq!(run(client, "echo", json!({"n": 1})).await.unwrap(), r#"{"n":1}"#);
        open.cancel(None).await.unwrap();
        server.cancelled.notified().await;
    });
}

#[test]
fn a_call_past_its_timeout_fails_and_is_cancelled() {
    in_both_eras(async |client, server, _| {
        assert!(run(client, "slow", json!({})).await.unwrap_err().contains("within 50 ms"));
        server.cancelled.notified().await;
    });
}

#[test]
fn the_server_can_ask_the_client_during_a_call() {
    let test = async |client: &Client, _: &Server, _: &Folder| {
        assert_eq!(run(client, "roots", json!({})).await.unwrap(), "{}");
    };
    between(false, test);
    for is_stateless in [false, true] {
        through(&["r.aon", "--servers", "servers.json"], is_stateless, test);
    }
}

#[test]
fn ten_megabytes_pass_each_way_and_a_longer_line_gets_an_error() {
    between(false, async |client, server, _| {
        let long = json!({"text": "x".repeat(10_000_000)});
        let sent = long.to_string();
        assert!(run(client, "echo", long).await.unwrap() == sent);
        assert!(
            run(client, "echo", json!({"text": "x".repeat(17 << 20)})).await.unwrap_err().contains("16 MiB")
        );
        assert_eq!(run(client, "echo", json!({})).await.unwrap(), "{}");
        assert_eq!(server.ran.lock().unwrap().len(), 2);
    });
}

#[test]
fn an_edit_is_announced_and_a_broken_one_changes_nothing() {
    let edit = |folder: &Folder| folder.write("r.aon", &REGISTRY.replace("[admin]", "[admin support]"));
    between(false, async |client, _, folder| {
        edit(folder);
        client.service().list_changed.notified().await;
        assert_eq!(client.list_all_tools().await.unwrap().len(), 4);
        folder.write("r.aon", "argschemas: {");
        assert_eq!(run(client, "secret", json!({})).await.unwrap(), "{}");
        assert_eq!(folder.read("stderr").matches("the last good one stays").count(), 1);
        folder.write("r.aon", REGISTRY);
        assert!(run(client, "secret", json!({})).await.is_err());
    });
    between(true, async |client, _, folder| {
        let mut changes =
            client.listen(from_value(json!({"toolsListChanged": true})).unwrap()).await.unwrap();
        edit(folder);
        assert_eq!(
            json!(changes.next().await.unwrap().unwrap())["method"],
            "notifications/tools/list_changed"
        );
    });
}

#[test]
fn a_batch_is_judged_call_by_call_and_a_repeated_key_goes_no_further() {
    let folder = folder();
    let mut proxy = spawn(&folder, &["r.aon"]);
    let (server, mut client) = (serve(&folder), End::client_of(&mut proxy));
    client.ask(hello(json!({})));
    let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let answers =
        client.ask(json!([ready, call(1, "secret", json!({})), 7, call(2, "echo", json!({"n": 2}))]));
    assert!(text(&answers[0]).contains("ROLE_NOT_ALLOWED") && answers[1]["error"]["code"] == -32600);
    assert_eq!((&answers[2]["id"], text(&answers[2])), (&json!(2), r#"{"n":2}"#));

    let repeated = client
        .ask(r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo","name":"secret"},"id":3}"#);
    assert_eq!((&repeated["id"], &repeated["error"]["code"]), (&json!(3), &json!(-32700)));
    assert!(text(&client.ask(call(4, "purge", json!({"table": "t"})))).contains("cannot ask for approval"));
    drop(client);
    proxy.wait().unwrap();
    assert_eq!(*server.ran.lock().unwrap(), ["echo"]);
}

#[test]
fn a_real_client_gets_an_error_when_the_server_dies_during_its_call() {
    let folder = folder();
    let (mut proxy, input, output) = start(&folder, &["r.aon"]);
    let mut dying = End::new(input, output);
    std::thread::spawn(move || {
        let (id, name) = (dying.next()["id"].clone(), json!({"name": "s", "version": "1"}));
        let info =
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": name});
        dying.send(json!({"jsonrpc": "2.0", "id": id, "result": info}));
        while dying.next()["method"] != "tools/call" {}
    });
    runtime().block_on(async {
        let client = connect(&mut proxy, ClientLifecycleMode::Initialize).await;
        assert!(run(&client, "echo", json!({})).await.unwrap_err().contains("the server ended"));
    });
    assert_eq!(proxy.wait().unwrap().code(), Some(7));
}
