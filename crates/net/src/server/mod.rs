//! The listener and its threads. Each thread has a runtime of its own and keeps the connections that it is dealt,
//! so a call never moves between cores.

mod backlog;
mod connection;
mod front;
mod oauth;
mod site;
mod stop;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

pub(crate) use backlog::Account;
use backlog::Backlog;
pub use connection::Connection;
use hyper::body::Incoming;
use hyper::{Request, Response, StatusCode};
use oauth::Discovery;
pub use site::Site;
use stop::Signals;
pub use stop::Stopping;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::{Authentication, Body, Denied, Metrics, PATIENCE, Turns, connect, log};

const MOST_THREADS: usize = 8;
/// How many of one caller's slow steps may run at once.
const THREADS_EACH: usize = 16;
/// The descriptors that are left for databases, logs and child processes.
#[cfg(unix)]
const SPARE_DESCRIPTORS: u64 = 124;

pub struct Settings {
    pub address: SocketAddr,
    pub authentication: Authentication,
    pub site: Site,
    pub tls: Option<rustls::ServerConfig>,
    /// The most bytes in a request's body.
    pub max_body: usize,
    /// The most bytes that wait on slow peers, all together.
    pub max_backlog: usize,
    pub max_connections: u32,
    /// `/metrics` needs no token.
    pub has_public_metrics: bool,
}

pub trait Handler: Send + Sync + 'static {
    /// Whether a peer that has closed its sending half is still answered. If not, its request is dropped.
    const HALF_CLOSE: bool = false;

    fn respond(
        &self,
        connection: &Arc<Connection>,
        request: Request<Incoming>,
    ) -> impl Future<Output = Response<Body>> + Send;
}

pub struct Server {
    listener: TcpListener,
    signals: Signals,
    runtime: Runtime,
    url: String,
    shared: Arc<Shared>,
}

struct Shared {
    authentication: Authentication,
    discovery: Discovery,
    site: Site,
    is_local: bool,
    tls: Option<TlsAcceptor>,
    max_body: usize,
    max_connections: u32,
    places: Arc<Semaphore>,
    backlog: Arc<Backlog>,
    /// By caller.
    turns: Turns<u64>,
    metrics: Arc<Metrics>,
    has_public_metrics: bool,
    stopping: Stopping,
}

impl Server {
    pub fn bind(settings: Settings) -> io::Result<Server> {
        let Settings { address, authentication, .. } = settings;
        let (site, is_local) = (settings.site.checked()?, address.ip().is_loopback());
        if authentication.admits_anyone() && !is_local {
            return Err(io::Error::other(format!(
                "--session lets anyone in, so it cannot listen on {address}: give --tokens or --jwt-key"
            )));
        }
        let runtime = new_runtime()?;
        runtime.block_on(authentication.start())?;
        let (signals, listener) = runtime.block_on(async { (Signals::install(), listen(address)) });
        let listener =
            listener.map_err(|error| io::Error::other(format!("cannot listen on {address}: {error}")))?;
        let scheme = if settings.tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr()?);
        let max_connections = allow_connections(settings.max_connections);
        let shared = Arc::new(Shared {
            discovery: Discovery::new(authentication.expected(), &site, &url)?,
            authentication,
            site,
            is_local,
            tls: settings.tls.map(|config| Arc::new(config).into()),
            max_body: settings.max_body,
            max_connections,
            places: Arc::new(Semaphore::new(max_connections as usize)),
            backlog: Backlog::new(settings.max_backlog),
            turns: Turns::new(THREADS_EACH),
            metrics: Arc::default(),
            has_public_metrics: settings.has_public_metrics,
            stopping: Stopping::new(),
        });
        shared.add_gauges();
        Ok(Server { listener, signals: signals?, runtime, url, shared })
    }

    /// The scheme, the address and the port.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn metrics(&self) -> Arc<Metrics> {
        self.shared.metrics.clone()
    }

    pub fn stopping(&self) -> Stopping {
        self.shared.stopping.clone()
    }

    /// Serves until SIGTERM, SIGINT or the end of `background`, and then answers the calls that it has taken. Each
    /// thread's handler is made within that thread's runtime.
    pub fn run<H: Handler>(
        self,
        mut handler: impl FnMut() -> io::Result<H>,
        background: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let Server { listener, mut signals, runtime, shared, .. } = self;
        if !shared.is_local && shared.tls.is_none() {
            log(format_args!(
                "tokens and data cross the network unencrypted: give --tls-cert, or put a TLS proxy in front"
            ));
        }
        let ended = Stopping::new();
        thread::scope(|scope| {
            let start = |_| {
                let (worker, ended) = (new_runtime()?, ended.clone());
                let handle = worker.handle().clone();
                let handler = handle.block_on(async { handler() })?;
                thread::Builder::new().name("network".into()).spawn_scoped(scope, move || {
                    // A timer that is due before all others costs a system call. With this one, few are.
                    let tick = Duration::from_secs(1);
                    worker.block_on(async { while timeout(tick, ended.wait()).await.is_err() {} });
                    worker.shutdown_timeout(tick);
                })?;
                Ok((handle, Arc::new(handler)))
            };
            let count = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
            let served = (0..count).map(start).collect::<io::Result<Vec<_>>>().map(|workers| {
                runtime.block_on(async {
                    let mut background = std::pin::pin!(futures_util::FutureExt::fuse(background));
                    tokio::select! {
                        () = accept(listener, &shared, &workers) => {}
                        () = &mut background => {}
                        () = signals.next() => {}
                    }
                    shared.stopping.begin();
                    tokio::select! {
                        _ = timeout(PATIENCE, shared.places.acquire_many(shared.max_connections)) => {}
                        () = async { background.await; std::future::pending().await } => {}
                        () = signals.next() => {}
                    }
                });
            });
            ended.begin();
            served
        })
    }
}

impl Shared {
    fn add_gauges(&self) {
        let (places, most) = (self.places.clone(), u64::from(self.max_connections));
        let open = move || most - places.available_permits() as u64;
        self.metrics.gauge("aontu_connections", "Open connections.", open);
        let backlog = self.backlog.clone();
        let held = move || backlog.bytes() as u64;
        self.metrics.gauge("aontu_backlog_bytes", "Memory that waits on slow clients.", held);
        let backlog = self.backlog.clone();
        let evicted = move || backlog.evictions.load(Relaxed);
        self.metrics.gauge(
            "aontu_evictions_total",
            "Connections closed to keep the backlog in bounds.",
            evicted,
        );
    }
}

fn new_runtime() -> io::Result<Runtime> {
    runtime::Builder::new_current_thread().enable_all().build()
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    // Connections inherit these. The second drops a peer that takes no bytes, which would keep its place for ever.
    connect::keep_alive((&socket).into())?;
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(PATIENCE))?;
    socket.bind(address)?;
    socket.listen(1024)
}

/// Raises the limit on descriptors, which is often 1,024, and says how many connections it allows.
#[cfg(unix)]
fn allow_connections(wanted: u32) -> u32 {
    use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};
    let Rlimit { current, maximum } = getrlimit(Nofile);
    // Each may have another to a server behind it.
    let needed = (2 * u64::from(wanted) + SPARE_DESCRIPTORS).min(maximum.unwrap_or(u64::MAX));
    if current.is_some_and(|current| current < needed) {
        let _ = setrlimit(Nofile, Rlimit { current: Some(needed), maximum });
    }
    let allowed = getrlimit(Nofile).current.unwrap_or(u64::MAX).saturating_sub(SPARE_DESCRIPTORS).max(1);
    wanted.min(allowed.try_into().unwrap_or(u32::MAX))
}

#[cfg(not(unix))]
fn allow_connections(wanted: u32) -> u32 {
    wanted
}

async fn accept<H: Handler>(listener: TcpListener, shared: &Arc<Shared>, workers: &[(Handle, Arc<H>)]) {
    for (worker, handler) in workers.iter().cycle() {
        let mut stream = match listener.accept().await.and_then(|(stream, _)| stream.into_std()) {
            Ok(stream) => stream,
            Err(error) => {
                // Most likely out of descriptors, which only time mends.
                log(format_args!("cannot accept a connection: {error}"));
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if let Ok(place) = shared.places.clone().try_acquire_owned() {
            worker.spawn(connection::converse(
                stream,
                Connection::new(shared.clone(), place),
                handler.clone(),
            ));
        } else if shared.tls.is_none() {
            let message = "The server is too busy, and the call did not run. Try again in a second.";
            let body = Denied::new(StatusCode::SERVICE_UNAVAILABLE, "OVERLOADED", message).to_json();
            let head = "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\nretry-after: 1";
            let response =
                format!("{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            let _ = stream.write_all(response.as_bytes());
        }
    }
}
