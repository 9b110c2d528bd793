//! One WebSocket. Its task reads no frame while it cannot send, so a peer that stops reading holds up
//! nobody else and piles up nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use aontu_data::Item;
use aontu_guard::{Conversation, RefusalCode};
use aontu_net::hyper::upgrade::{OnUpgrade, Upgraded};
use aontu_net::{Bytes, Caller, Connection, Denied, EXPIRED, Gone, LARGE, PATIENCE};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{SinkExt, StreamExt};
use hyper_util::rt::TokioIo;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::live::Subscriptions;
use super::{Worker, http};
use crate::db::{Call, Kind, Sequence};
use crate::refusal::{Answer, Code, Refusal};
use crate::service::{self, Request, Service};

/// Calls that one socket may have open. A read's answer can be large, and a write's cannot.
const OPEN_READS: usize = 8;
const OPEN_WRITES: usize = 128;
const LONGEST_ID: usize = 1024;
const UNAUTHORIZED: CloseCode = CloseCode::Library(4401);
/// The socket copies what it is given and keeps the room, so a long message goes in fragments of this size.
const FRAGMENT: usize = 64 << 10;

type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

struct Exchange<'c> {
    worker: &'c Worker,
    connection: &'c Arc<Connection>,
    caller: Arc<Caller>,
    conversation: Conversation,
    socket: &'c mut WebSocket,
    /// Each is a task, so that its answer counts against the backlog even while this one cannot send.
    reads: JoinSet<Bytes>,
    writes: FuturesOrdered<BoxFuture<'static, String>>,
    sequence: Sequence,
    subscriptions: Subscriptions,
}

enum Order {
    Run(Arc<Call>),
    Subscribe(Arc<Call>),
    Unsubscribe,
}

/// What a frame calls itself and its operation.
struct Label {
    /// As JSON.
    id: String,
    name: String,
}

/// A caller that is refused gets its handshake and then a close code, because a browser shows no status.
pub async fn converse(
    worker: Worker,
    connection: Arc<Connection>,
    upgrade: OnUpgrade,
    caller: Result<(Arc<Caller>, Conversation), Denied>,
) {
    let Ok(upgraded) = upgrade.await else { return };
    let limit = Some(if caller.is_ok() { connection.max_body() } else { 128 });
    let config = WebSocketConfig::default().read_buffer_size(4 << 10).write_buffer_size(0);
    let config = config.max_message_size(limit).max_frame_size(limit);
    let mut socket = WebSocket::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
    let (code, reason) = match caller {
        // A close frame has room for 123 bytes.
        Err(denied) => (UNAUTHORIZED, denied.message[..denied.message.floor_char_boundary(123)].into()),
        Ok((caller, conversation)) => {
            let (reads, writes, sequence, subscriptions) = Default::default();
            let (worker, connection, socket) = (&worker, &connection, &mut socket);
            let exchange = Exchange {
                worker,
                connection,
                caller,
                conversation,
                socket,
                reads,
                writes,
                sequence,
                subscriptions,
            };
            tokio::select! {
                biased;
                ended = exchange.run() => match ended {
                    Ok((code, reason)) => (code, reason.into()),
                    Err(Gone) => return,
                },
                () = connection.evicted() => return,
            }
        }
    };
    // Closing with frames unread would reset the connection, and could lose answers on their way out.
    let farewell = async {
        let _ = socket.send(Message::Close(Some(CloseFrame { code, reason }))).await;
        while let Some(Ok(_)) = socket.next().await {}
    };
    let _ = timeout(Duration::from_secs(2), farewell).await;
}

impl Exchange<'_> {
    /// Ends with the close code and its reason, once every call that was taken has been answered.
    async fn run(mut self) -> Result<(CloseCode, &'static str), Gone> {
        let stopping = self.connection.stopping();
        let mut stopped = std::pin::pin!(stopping.wait());
        let mut expiry = std::pin::pin!(sleep(self.caller.time_left().unwrap_or(Duration::MAX)));
        let close = loop {
            let has_room = self.reads.len() < OPEN_READS && self.writes.len() < OPEN_WRITES;
            tokio::select! {
                () = &mut stopped => break (CloseCode::Away, "The server is stopping."),
                () = &mut expiry => break (UNAUTHORIZED, EXPIRED),
                Some(frame) = self.writes.next() => self.send(frame).await?,
                Some(frame) = self.reads.join_next() => self.send_held(frame.map_err(|_| Gone)?).await?,
                () = self.subscriptions.stale() => match self.subscriptions.refresh(self.worker).await {
                    _ if self.caller.has_expired() => break (UNAUTHORIZED, EXPIRED),
                    Some((id, rows)) => self.send(rows_frame("live", &id, rows)).await?,
                    None => {}
                },
                message = self.socket.next(), if has_room => match message.ok_or(Gone)? {
                    _ if self.caller.has_expired() => break (UNAUTHORIZED, EXPIRED),
                    Ok(message @ (Message::Text(_) | Message::Binary(_))) => self.take(message.into_data()).await?,
                    Ok(Message::Ping(_) | Message::Pong(_) | Message::Close(_) | Message::Frame(_)) => {}
                    Err(Error::Capacity(_)) => break (CloseCode::Size, "The message is over the limit."),
                    Err(_) => break (CloseCode::Protocol, "The frame is malformed."),
                },
            }
        };
        self.finish_writes().await?;
        while let Some(frame) = self.reads.join_next().await {
            self.send_held(frame.map_err(|_| Gone)?).await?;
        }
        Ok(close)
    }

    async fn take(&mut self, frame: Bytes) -> Result<(), Gone> {
        let (server, conversation, came) =
            (self.worker.server.clone(), self.conversation.clone(), Instant::now());
        let is_slow = frame.len() >= LARGE || server.service.guard.has_remote_state();
        let judged = self.connection.aside(is_slow, move || {
            let mut label = Label { id: r#""""#.into(), name: String::new() };
            let sender = service::Caller { conversation: &conversation, call_id: None };
            let read = |frame: Item<'_>| order(&server.service, &conversation, frame, &mut label);
            (server.service.with_object(sender, &frame, None, read), label)
        });
        let (order, Label { id, name }) = judged.await.map_err(|_| Gone)?;
        let server = self.worker.server.clone();
        let frame = match order {
            Err(ref refusal) => {
                server.count(&name, &order, came);
                error_frame(&id, refusal)
            }
            Ok(Order::Unsubscribe) => {
                self.subscriptions.remove(&id);
                format!(r#"{{"type":"unsubscribed","id":{id}}}"#)
            }
            Ok(Order::Subscribe(call)) => {
                self.finish_writes().await?;
                let rows = self.subscriptions.add(self.worker, &id, call).await;
                server.count(&name, &rows, came);
                rows_frame("subscribed", &id, rows)
            }
            Ok(Order::Run(call)) => {
                let kind = call.operation.declared.kind;
                if kind == Kind::Read {
                    self.finish_writes().await?;
                }
                let pending = self.worker.lane.submit_in(&mut self.sequence, call);
                let frame = async move {
                    let answer = pending.answer().await;
                    server.count(&name, &answer, came);
                    result_frame(&id, answer)
                };
                let connection = self.connection.clone();
                match kind {
                    Kind::Read => drop(self.reads.spawn(async move { connection.hold(frame.await.into()) })),
                    Kind::Write => self.writes.push_back(Box::pin(frame)),
                }
                return Ok(());
            }
        };
        self.send(frame).await
    }

    /// A read sees every write that this socket sent before it.
    async fn finish_writes(&mut self) -> Result<(), Gone> {
        while let Some(frame) = self.writes.next().await {
            self.send(frame).await?;
        }
        Ok(())
    }

    async fn send(&mut self, text: String) -> Result<(), Gone> {
        self.send_held(self.connection.hold(text.into())).await
    }

    async fn send_held(&mut self, mut text: Bytes) -> Result<(), Gone> {
        let mut kind = Data::Text;
        while !text.is_empty() {
            let fragment = text.split_to(text.len().min(FRAGMENT));
            let frame = Message::Frame(Frame::message(fragment, OpCode::Data(kind), text.is_empty()));
            timeout(PATIENCE, self.socket.send(frame)).await.ok().and_then(Result::ok).ok_or(Gone)?;
            kind = Data::Continue;
        }
        Ok(())
    }
}

fn order(
    service: &Service,
    conversation: &Conversation,
    frame: Item<'_>,
    label: &mut Label,
) -> Result<Order, Refusal> {
    let text = |key| frame.get(key).and_then(|value| value.as_str());
    let sender = service::Caller { conversation, call_id: text("id") };
    let invalid = |message| service.refuse_for(sender, text("name"), RefusalCode::InvalidRequest, message);
    let given = text("id").filter(|id| id.len() <= LONGEST_ID);
    let given = given.ok_or_else(|| invalid("A frame needs an id, which is a short string."))?;
    *label = Label { id: String::new(), name: text("name").unwrap_or_default().into() };
    aontu_data::write_json_string(&mut label.id, given);
    let admit = |kind| {
        let name = frame.get("name").ok_or_else(Refusal::sql_not_accepted)?;
        let name = name.as_str().ok_or_else(|| invalid("An operation's name is a string."))?;
        http::check_concern(frame, kind).map_err(invalid)?;
        service.admit(sender, Request { name, kind: Some(kind), arguments: frame.get("args") })
    };
    match text("type") {
        Some("query") => admit(Kind::Read).map(Order::Run),
        Some("execute") => admit(Kind::Write).map(Order::Run),
        Some("subscribe") => match frame.get("registryDigest") {
            Some(digest) if digest.as_str() != Some(&service.digest) => {
                let message =
                    format!("The server's registry is {}. Generate the client again.", service.digest);
                Err(Refusal::new(Code::RegistryMismatch, message))
            }
            _ => admit(Kind::Read).map(Order::Subscribe),
        },
        Some("unsubscribe") => Ok(Order::Unsubscribe),
        Some("transaction" | "batch" | "load") => Err(Refusal::sql_not_accepted()),
        _ => Err(invalid("A frame's type is query, execute, subscribe or unsubscribe.")),
    }
}

fn result_frame(id: &str, answer: Answer) -> String {
    match answer {
        Ok(data) => format!(r#"{{"type":"result","id":{id},"data":{data}}}"#),
        Err(refusal) => error_frame(id, &refusal),
    }
}

/// The frame takes the members of the answer, `{"rows":[...]}`, as its own.
fn rows_frame(kind: &str, id: &str, answer: Answer) -> String {
    match answer {
        Ok(rows) => format!(r#"{{"type":"{kind}","id":{id},{}"#, rows.trim_start_matches('{')),
        Err(refusal) => error_frame(id, &refusal),
    }
}

fn error_frame(id: &str, refusal: &Refusal) -> String {
    format!(r#"{{"type":"error","id":{id},"error":{}}}"#, refusal.to_json())
}
