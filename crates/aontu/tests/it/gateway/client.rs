//! A client that shares no code with the gateway. It speaks HTTP/1.0, so that a body ends with its connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::{Value as Json, json};

use super::PATIENCE;

#[derive(Clone)]
pub struct Client {
    pub address: String,
    pub token: String,
    /// With none, it is modern.
    pub session: Option<(String, &'static str)>,
    /// These replace its own headers, and an empty one removes it.
    pub more: Vec<(&'static str, String)>,
}

pub struct Response {
    pub status: u16,
    headers: Vec<(String, String)>,
    body: BufReader<TcpStream>,
}

pub fn request(method: &str, params: Json) -> Json {
    json!({"jsonrpc": "2.0", "id": "mine", "method": method, "params": params})
}

pub fn call(tool: &str, arguments: Json) -> Json {
    request("tools/call", json!({"name": tool, "arguments": arguments}))
}

/// The text of a result, as JSON if it is that.
pub fn said(answer: &Json) -> Json {
    let text = answer["result"]["content"][0]["text"].as_str().ok_or(answer).unwrap();
    serde_json::from_str(text).unwrap_or_else(|_| text.into())
}

impl Client {
    pub fn with(&self, header: &'static str, value: &str) -> Client {
        Client { more: [self.more.clone(), vec![(header, value.into())]].concat(), ..self.clone() }
    }

    pub fn with_handshake(self, version: &'static str) -> Client {
        let hello =
            request("initialize", json!({"protocolVersion": version, "capabilities": {"elicitation": {}}}));
        let mut welcome = self.http("POST", Vec::new(), &hello.to_string());
        assert_eq!(welcome.next().unwrap()["result"]["protocolVersion"], version);
        let client =
            Client { session: Some((welcome.header("mcp-session-id").unwrap().into(), version)), ..self };
        assert_eq!(client.post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).status, 202);
        client
    }

    pub fn send(&self, method: &str, mut headers: Vec<(&str, String)>, body: &str) -> TcpStream {
        headers.push(("Authorization", format!("Bearer {}", self.token)));
        headers.push(("Accept", "application/json, text/event-stream".into()));
        headers.push(("Content-Type", "application/json".into()));
        if let Some((id, version)) = &self.session {
            headers.extend([("Mcp-Session-Id", id.clone()), ("MCP-Protocol-Version", version.to_string())]);
        }
        headers.retain(|(name, _)| self.more.iter().all(|(other, _)| other != name));
        headers.extend(self.more.iter().filter(|(_, value)| !value.is_empty()).cloned());
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let head = format!(
            "{method} /mcp HTTP/1.0\r\nHost: {}\r\n{headers}Content-Length: {}",
            self.address,
            body.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        stream
    }

    pub fn http(&self, method: &str, headers: Vec<(&str, String)>, body: &str) -> Response {
        Response::of(self.send(method, headers, body))
    }

    /// Sends a message as its era asks, and reads nothing.
    pub fn begin(&self, mut message: Json) -> TcpStream {
        let mut headers = Vec::new();
        if self.session.is_none() {
            let meta = &mut message["params"]["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
            headers.push(("MCP-Protocol-Version", "2026-07-28".into()));
            headers.push(("Mcp-Method", message["method"].as_str().unwrap().into()));
            let name = message["params"]["name"].as_str().or(message["params"]["uri"].as_str());
            headers.extend(name.map(|name| ("Mcp-Name", name.into())));
        }
        self.send("POST", headers, &format!("{message:#}"))
    }

    pub fn post(&self, message: Json) -> Response {
        Response::of(self.begin(message))
    }

    pub fn ask(&self, message: Json) -> Json {
        let answer = self.post(message).last().unwrap();
        assert_eq!(answer["id"], "mine", "{answer}");
        assert!(
            self.session.is_some()
                || answer["error"].is_object()
                || answer["result"]["resultType"].is_string()
        );
        answer
    }

    pub fn run(&self, tool: &str) -> Json {
        said(&self.ask(call(tool, json!({}))))
    }

    /// Makes a call, and gives this answer to the one question that it brings.
    pub fn answering(&self, mut call: Json, answer: Json) -> Json {
        let mut response = self.post(call.clone());
        let asked = response.next().unwrap();
        if self.session.is_some() {
            assert_eq!(asked["method"], "elicitation/create", "{asked}");
            assert_eq!(self.post(json!({"jsonrpc": "2.0", "id": asked["id"], "result": answer})).status, 202);
            return said(&response.last().unwrap());
        }
        call["params"]["requestState"] = asked["result"]["requestState"].clone();
        let key = asked["result"]["inputRequests"].as_object().ok_or(&asked).unwrap().keys().next().unwrap();
        call["params"]["inputResponses"] = json!({key: answer});
        said(&self.ask(call))
    }

    /// The stream on which it is told of changes to the tools, and to this resource.
    pub fn listen(&self, uri: &str) -> Response {
        if self.session.is_some() {
            assert_eq!(self.ask(request("resources/subscribe", json!({"uri": uri})))["result"], json!({}));
            return self.http("GET", Vec::new(), "");
        }
        let wanted = json!({"toolsListChanged": true, "resourceSubscriptions": [uri]});
        let mut stream = self.post(request("subscriptions/listen", json!({"notifications": wanted})));
        assert_eq!(stream.next().unwrap()["params"]["notifications"], wanted);
        stream
    }
}

impl Response {
    pub fn of(stream: TcpStream) -> Response {
        let mut body = BufReader::new(stream);
        let head: Vec<_> =
            body.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers = headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
        Response { status: head[0][9..12].parse().unwrap(), headers, body }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    /// The status, and the code of the error.
    pub fn fault(mut self) -> (u16, i64) {
        (self.status, self.next().unwrap()["error"]["code"].as_i64().unwrap_or(0))
    }
}

impl Iterator for Response {
    type Item = Json;

    fn next(&mut self) -> Option<Json> {
        if self.header("content-type") == Some("text/event-stream") {
            let mut lines = self.body.by_ref().lines().map(Result::unwrap);
            return lines.find_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()));
        }
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        (!text.is_empty()).then(|| serde_json::from_str(&text).unwrap())
    }
}
