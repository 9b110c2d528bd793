//! One WebSocket. Its task reads no frame while it cannot send, so a peer that stops reading holds up
//! nobody else and piles up nothing.

use std::sync::Arc;
use std::time::Duration;

use aontu_data::Item;
use aontu_guard::{Conversation, RefusalCode};
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesOrdered, FuturesUnordered};
use tokio::time::{sleep, timeout};

use super::live::Subscriptions;
use super::{PATIENCE, Peer, http};
use crate::auth::{Caller, EXPIRED};
use crate::db::{Call, Kind};
use crate::refusal::{Answer, Code, Refusal};
use crate::service::{self, Request};

/// Calls that one socket may have open. A read's answer can be large, and a write's cannot.
const OPEN_READS: usize = 8;
const OPEN_WRITES: usize = 128;
const LONGEST_ID: usize = 1024;
const UNAUTHORIZED: u16 = 4401;

struct Exchange<'c> {
    peer: &'c Peer,
    caller: Arc<Caller>,
    conversation: Conversation,
    socket: &'c mut WebSocket,
    reads: FuturesUnordered<BoxFuture<'static, String>>,
    writes: FuturesOrdered<BoxFuture<'static, String>>,
    subscriptions: Subscriptions,
}

enum Order {
    Run(Arc<Call>),
    Subscribe(Arc<Call>),
    Unsubscribe,
}

/// The peer has gone, or takes nothing.
struct Gone;

/// A caller that is refused gets its handshake and then a close code, because a browser shows no status.
pub async fn converse(
    peer: Arc<Peer>,
    mut socket: WebSocket,
    caller: Result<(Arc<Caller>, Conversation), Refusal>,
) {
    let (code, reason) = match caller {
        Err(refusal) => (UNAUTHORIZED, refusal.message),
        Ok((caller, conversation)) => {
            let (reads, writes, subscriptions) = Default::default();
            let (peer, socket) = (&*peer, &mut socket);
            match (Exchange { peer, caller, conversation, socket, reads, writes, subscriptions }).run().await
            {
                Ok((code, reason)) => (code, reason.into()),
                Err(Gone) => return,
            }
        }
    };
    // Closing with frames unread would reset the connection, and could lose answers on their way out.
    let farewell = async {
        let _ = socket.send(Message::Close(Some(CloseFrame { code, reason: reason.into() }))).await;
        while let Some(Ok(_)) = socket.recv().await {}
    };
    let _ = timeout(Duration::from_secs(2), farewell).await;
}

impl Exchange<'_> {
    /// Ends with the close code and its reason, once every call that was taken has been answered.
    async fn run(mut self) -> Result<(u16, &'static str), Gone> {
        let mut stopping = self.peer.server.stopping.subscribe();
        let mut stopped = std::pin::pin!(async { drop(stopping.wait_for(|stopping| *stopping).await) });
        let mut expiry = std::pin::pin!(sleep(self.caller.time_left().unwrap_or(Duration::MAX)));
        let close = loop {
            let has_room = self.reads.len() < OPEN_READS && self.writes.len() < OPEN_WRITES;
            tokio::select! {
                () = &mut stopped => break (close_code::AWAY, "The server is stopping."),
                () = &mut expiry => break (UNAUTHORIZED, EXPIRED),
                Some(frame) = self.writes.next() => self.send(frame).await?,
                Some(frame) = self.reads.next() => self.send(frame).await?,
                () = self.subscriptions.stale() => match self.subscriptions.refresh(self.peer).await {
                    _ if self.caller.has_expired() => break (UNAUTHORIZED, EXPIRED),
                    Some((id, rows)) => self.send(rows_frame("live", &id, rows)).await?,
                    None => {}
                },
                message = self.socket.recv(), if has_room => match message.ok_or(Gone)? {
                    _ if self.caller.has_expired() => break (UNAUTHORIZED, EXPIRED),
                    Ok(message @ (Message::Text(_) | Message::Binary(_))) => self.take(&message.into_data()).await?,
                    Ok(Message::Ping(_) | Message::Pong(_) | Message::Close(_)) => {}
                    Err(error) if is_too_large(&error) => break (close_code::SIZE, "The message is over the limit."),
                    Err(_) => break (close_code::PROTOCOL, "The frame is malformed."),
                },
            }
        };
        self.finish_writes().await?;
        while let Some(frame) = self.reads.next().await {
            self.send(frame).await?;
        }
        Ok(close)
    }

    async fn take(&mut self, frame: &[u8]) -> Result<(), Gone> {
        // As JSON.
        let mut id = String::from(r#""""#);
        let order = self
            .peer
            .server
            .service
            .with_object(self.sender(None), frame, None, |frame| self.order(frame, &mut id));
        let frame = match order {
            Err(refusal) => error_frame(&id, &refusal),
            Ok(Order::Unsubscribe) => {
                self.subscriptions.remove(&id);
                format!(r#"{{"type":"unsubscribed","id":{id}}}"#)
            }
            Ok(Order::Subscribe(call)) => {
                self.finish_writes().await?;
                let rows = self.subscriptions.add(self.peer, &id, call).await;
                rows_frame("subscribed", &id, rows)
            }
            Ok(Order::Run(call)) => {
                let kind = call.operation.declared.kind;
                if kind == Kind::Read {
                    self.finish_writes().await?;
                }
                let pending = self.peer.lane.submit(call);
                let frame = Box::pin(async move { result_frame(&id, pending.answer().await) });
                match kind {
                    Kind::Read => self.reads.push(frame),
                    Kind::Write => self.writes.push_back(frame),
                }
                return Ok(());
            }
        };
        self.send(frame).await
    }

    fn sender<'s>(&'s self, call_id: Option<&'s str>) -> service::Caller<'s> {
        service::Caller { conversation: &self.conversation, call_id }
    }

    fn order(&self, frame: Item<'_>, id: &mut String) -> Result<Order, Refusal> {
        let service = &self.peer.server.service;
        let text = |key| frame.get(key).and_then(|value| value.as_str());
        let sender = self.sender(text("id"));
        let invalid =
            |message| service.refuse_for(sender, text("name"), RefusalCode::InvalidRequest, message);
        let given = text("id").filter(|id| id.len() <= LONGEST_ID);
        let given = given.ok_or_else(|| invalid("A frame needs an id, which is a short string."))?;
        id.clear();
        aontu_data::write_json_string(id, given);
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

    /// A read sees every write that this socket sent before it.
    async fn finish_writes(&mut self) -> Result<(), Gone> {
        while let Some(frame) = self.writes.next().await {
            self.send(frame).await?;
        }
        Ok(())
    }

    async fn send(&mut self, frame: String) -> Result<(), Gone> {
        timeout(PATIENCE, self.socket.send(Message::text(frame))).await.ok().and_then(Result::ok).ok_or(Gone)
    }
}

fn is_too_large(error: &axum::Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(tungstenite::Error::Capacity(_)))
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
