//! HTTP/1.1 to other servers. Each thread pools its own connections, so a call never moves between cores.

use std::error::Error;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::pki_types::ServerName;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::connect::{CONNECT_LIMIT, Wire, ip_address};
use crate::{connect, tls};

/// Node.js and uvicorn close a connection that has been idle for 5 s, and a POST that crosses the close is lost.
const IDLE_LIMIT: Duration = Duration::from_secs(4);

thread_local! {
    static POOL: Client<Dialer, Full<Bytes>> = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_LIMIT)
        .build(Dialer);
}

/// The URI is absolute. No redirect is followed, and only connecting has a time limit. An error of the kind
/// `NotConnected` means that nothing was sent.
pub async fn send(request: Request<Bytes>) -> io::Result<Response<Incoming>> {
    POOL.with(|pool| pool.request(request.map(Full::new))).await.map_err(|error| {
        let kind = if error.is_connect() { io::ErrorKind::NotConnected } else { io::ErrorKind::Other };
        io::Error::new(kind, first_cause(&error))
    })
}

pub async fn read(body: Incoming, limit: usize) -> io::Result<Bytes> {
    Ok(Limited::new(body, limit).collect().await.map_err(|error| first_cause(&*error))?.to_bytes())
}

/// The errors around it say only "client error".
fn first_cause(error: &(dyn Error + 'static)) -> io::Error {
    match (error.downcast_ref::<io::Error>(), error.source()) {
        (Some(error), _) => io::Error::new(error.kind(), error.to_string()),
        (None, Some(cause)) => first_cause(cause),
        (None, None) => io::Error::other(error.to_string()),
    }
}

async fn dial(uri: Uri) -> io::Result<Box<dyn Wire>> {
    static TLS: OnceLock<Result<TlsConnector, String>> = OnceLock::new();
    match (uri.scheme_str(), uri.host()) {
        (Some("http"), Some(host)) => Ok(Box::new(connect(host, uri.port_u16().unwrap_or(80)).await?)),
        (Some("https"), Some(host)) => {
            let configure = || Ok(Arc::new(tls::client(None).map_err(|error| error.to_string())?).into());
            let tls = TLS.get_or_init(configure).clone().map_err(io::Error::other)?;
            let name = match ip_address(host) {
                Some(address) => ServerName::from(address),
                None => ServerName::try_from(host.to_owned()).map_err(io::Error::other)?,
            };
            let stream = connect(host, uri.port_u16().unwrap_or(443)).await?;
            Ok(Box::new(timeout(CONNECT_LIMIT, tls.connect(name, stream)).await??))
        }
        _ => Err(io::Error::other("a URL must start with http:// or https://")),
    }
}

#[derive(Clone)]
struct Dialer;

/// The pool wants a type of ours.
struct Dialled(TokioIo<Box<dyn Wire>>);

impl tower_service::Service<Uri> for Dialer {
    type Response = Dialled;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Dialled>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(async { Ok(Dialled(TokioIo::new(dial(uri).await?))) })
    }
}

impl Connection for Dialled {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

type Polled<T> = Poll<io::Result<T>>;

impl Read for Dialled {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: ReadBufCursor<'_>) -> Polled<()> {
        Pin::new(&mut self.0).poll_read(context, into)
    }
}

impl Write for Dialled {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Polled<usize> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Polled<()> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Polled<()> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
