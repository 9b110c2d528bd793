//! One peer, from its handshake to its close.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use bytes::Bytes;
use futures_util::future::{poll_fn, poll_immediate};
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use hyper::header::HeaderMap;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::task::coop::unconstrained;
use tokio::time::timeout;

use super::{Account, Handler, Shared, Stopping, front};
use crate::connect::{CONNECT_LIMIT, Wire};
use crate::{Body, Caller, Denied, LARGE, Metrics, PATIENCE, Sender, aside, bearer};

/// A peer that is still sending when its connection closes never sees the answer, so this much of an
/// unwanted body is read and thrown away.
const MOST_DISCARDED: usize = 16 << 20;

/// A peer's hold on the server, which waits for every one to be dropped before it stops.
pub struct Connection {
    pub(super) server: Arc<Shared>,
    pub(super) account: Arc<Account>,
    _place: OwnedSemaphorePermit,
}

impl Connection {
    pub(super) fn new(server: Arc<Shared>, place: OwnedSemaphorePermit) -> Arc<Connection> {
        Arc::new(Connection { account: server.backlog.open(), server, _place: place })
    }

    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Arc<Caller>, Denied> {
        self.authenticate_token(bearer(headers)).await
    }

    pub async fn authenticate_token(&self, token: Option<&str>) -> Result<Arc<Caller>, Denied> {
        let caller = self.server.authentication.caller(token).await;
        let caller = caller.inspect_err(|denied| self.metrics().decided(None, denied.code))?;
        let short = caller.identity.first_chunk().copied().unwrap_or_default();
        self.account.caller.store(u64::from_le_bytes(short), Relaxed);
        Ok(caller)
    }

    pub async fn read_body(&self, body: Incoming) -> Result<Bytes, Denied> {
        self.receive(body, true).await
    }

    /// The error says that the body could not have been read either.
    pub async fn discard(&self, body: Incoming) -> Option<Denied> {
        self.receive(body, false).await.err()
    }

    async fn receive(&self, mut body: Incoming, is_wanted: bool) -> Result<Bytes, Denied> {
        let limit = self.max_body();
        let most = limit.saturating_add(MOST_DISCARDED);
        let too_large = || {
            let message = format!("The body is over the limit of {limit} bytes.");
            Denied::new(StatusCode::PAYLOAD_TOO_LARGE, "PAYLOAD_TOO_LARGE", message)
        };
        if body.size_hint().lower() > most as u64 {
            return Err(too_large());
        }
        let (mut kept, mut length) = (Vec::new(), 0usize);
        let (mut charges, mut charged) = (Vec::new(), 0);
        let read = async {
            while length <= most && !body.is_end_stream() {
                let Some(frame) = body.frame().await else { break };
                let chunk = frame?.into_data().unwrap_or_default();
                length = length.saturating_add(chunk.len());
                if is_wanted && length <= limit {
                    kept.extend_from_slice(&chunk);
                }
                if kept.len() >= charged + LARGE {
                    charges.push(self.account.charge(kept.len() - charged));
                    charged = kept.len();
                }
            }
            Ok::<_, hyper::Error>(())
        };
        let read = {
            let mut read = pin!(read);
            // The body has usually come with the head, and then needs no timer.
            match poll_immediate(&mut read).await {
                Some(read) => Ok(read),
                None => timeout(PATIENCE, read).await,
            }
        };
        match read {
            _ if length > limit => Err(too_large()),
            Ok(Ok(())) => Ok(kept.into()),
            _ => {
                Err(Denied::new(StatusCode::BAD_REQUEST, "INVALID_REQUEST", "The body did not arrive whole."))
            }
        }
    }

    /// [`aside`], within the share of the threads that this connection's caller may have.
    pub async fn aside<T: Send + 'static>(
        &self,
        is_slow: bool,
        step: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        if !is_slow {
            return Ok(step());
        }
        let turn = self.server.turns.take(self.account.caller.load(Relaxed), 1).await;
        aside(true, move || (step(), turn).0).await
    }

    /// A body that is written as it comes.
    pub fn channel(&self) -> (Sender, Body) {
        Body::channel(self.account.clone())
    }

    /// The same bytes, which count against the backlog until they are dropped. A response's body does by itself.
    pub fn hold(&self, bytes: Bytes) -> Bytes {
        if bytes.len() < LARGE { bytes } else { self.account.hold(bytes) }
    }

    /// Ends when the connection is to go for holding too much. Whoever has upgraded it must then drop it.
    pub async fn evicted(&self) {
        self.account.eviction.wait().await;
    }

    pub fn stopping(&self) -> Stopping {
        self.server.stopping.clone()
    }

    pub fn metrics(&self) -> &Arc<Metrics> {
        &self.server.metrics
    }

    pub fn max_body(&self) -> usize {
        self.server.max_body
    }
}

pub(super) async fn converse<H: Handler>(
    stream: std::net::TcpStream,
    connection: Arc<Connection>,
    handler: Arc<H>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let stream = TcpStream::from_std(stream)?;
    let wire: Box<dyn Wire> = match &connection.server.tls {
        Some(tls) => Box::new(Box::pin(timeout(CONNECT_LIMIT, tls.accept(stream))).await??),
        None => Box::new(stream),
    };
    let respond =
        |request| async { Ok::<_, Infallible>(front::respond(&*handler, &connection, request).await) };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    // Without vectored writes, a body would be copied to where the backlog does not see it.
    builder.half_close(H::HALF_CLOSE).max_buf_size(64 << 10).writev(true);
    let mut exchange =
        pin!(builder.serve_connection(TokioIo::new(wire), service_fn(respond)).with_upgrades());
    let (stopping, mut is_stopping) = (&connection.server.stopping, false);
    // Polling these takes a lock. Once is enough to be woken, and after that a flag tells.
    let mut alarms = pin!(unconstrained(async { tokio::join!(stopping.wait(), connection.evicted()) }));
    poll_immediate(&mut alarms).await;
    poll_fn(|context| {
        if connection.account.is_evicted() {
            return Poll::Ready(Ok(()));
        }
        if !is_stopping && stopping.has_begun() {
            is_stopping = true;
            exchange.as_mut().graceful_shutdown();
        }
        exchange.as_mut().poll(context).map_err(io::Error::other)
    })
    .await
}
