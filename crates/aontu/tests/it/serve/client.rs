//! Just enough of a client for each transport.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::{Value as Json, json};
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

use super::Server;

pub struct Http {
    pub stream: BufReader<TcpStream>,
    token: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

pub struct Socket(pub WebSocket<TcpStream>);

fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

impl Server {
    pub fn http(&self, token: &str) -> Http {
        Http { stream: BufReader::new(connect(self.address)), token: token.into() }
    }

    pub fn socket(&self, token: &str) -> Socket {
        self.socket_with(|request| request.with_header("authorization", format!("Bearer {token}")))
    }

    pub fn socket_with(&self, dress: impl FnOnce(ClientRequestBuilder) -> ClientRequestBuilder) -> Socket {
        let request =
            ClientRequestBuilder::new(format!("ws://{}/db/the%20shop", self.address).parse().unwrap());
        Socket(tungstenite::client(dress(request), connect(self.address)).unwrap().0)
    }
}

impl Http {
    /// `route` is `query/NAME` or `execute/NAME`.
    pub fn call(&mut self, route: &str, arguments: &str) -> Response {
        self.try_call(route, arguments).unwrap()
    }

    pub fn try_call(&mut self, route: &str, arguments: &str) -> io::Result<Response> {
        self.send("POST", &format!("/db/the%20shop/{route}"), &format!(r#"{{"args":{arguments}}}"#))?;
        self.receive()
    }

    pub fn request(&mut self, method: &str, path: &str, body: &str) -> Response {
        self.send(method, path, body).unwrap();
        self.receive().unwrap()
    }

    pub fn send(&mut self, method: &str, path: &str, body: &str) -> io::Result<()> {
        let token = if self.token.is_empty() {
            String::new()
        } else {
            format!("authorization: Bearer {}\r\n", self.token)
        };
        let request = format!(
            "{method} {path} HTTP/1.1\r\nhost: localhost\r\n{token}content-length: {}\r\n\r\n{body}",
            body.len()
        );
        self.stream.get_mut().write_all(request.as_bytes())
    }

    pub fn receive(&mut self) -> io::Result<Response> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.stream.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        assert!(head.contains("content-type: application/json\r\n"), "{head}");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        self.stream.read_exact(&mut body)?;
        Ok(Response { status: head[9..12].parse().unwrap(), head, body: String::from_utf8(body).unwrap() })
    }
}

impl Response {
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.body).unwrap()
    }

    /// Such as `404 UNKNOWN_QUERY`, or `200`.
    pub fn outcome(&self) -> String {
        format!("{} {}", self.status, self.json()["error"]["code"].as_str().unwrap_or_default()).trim().into()
    }
}

impl Socket {
    pub fn send(&mut self, frame: &Json) {
        self.0.send(Message::text(frame.to_string())).unwrap();
    }

    pub fn receive(&mut self) -> Json {
        match self.0.read().unwrap() {
            Message::Text(text) => serde_json::from_str(&text).unwrap(),
            Message::Close(Some(close)) => json!({"closed": u16::from(close.code)}),
            other => json!({"unexpected": format!("{other:?}")}),
        }
    }

    pub fn ask(&mut self, frame: &Json) -> Json {
        self.send(frame);
        self.receive()
    }
}
