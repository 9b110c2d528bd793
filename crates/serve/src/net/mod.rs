//! The listener, its threads, and stopping. Each thread has a runtime of its own and keeps the connections
//! that it is dealt, so a call never moves between cores.

mod http;
mod live;
mod socket;

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::{self, Handle};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::time::{sleep, timeout};

use crate::db::{Kind, Lane, Room};
use crate::refusal::Refusal;
use crate::service::Service;
use crate::{Authentication, Backing, Fault, declare, log};

const MOST_THREADS: usize = 8;
/// It leaves room for SQLite's files under the usual limit of 1,024 descriptors.
const MOST_CONNECTIONS: u32 = 900;
const MOST_SUBSCRIPTIONS: u32 = 4096;
/// How long a peer may take to send a request, to take an answer, or to finish once the server is stopping.
const PATIENCE: Duration = Duration::from_secs(30);
/// How often other processes' commits are looked for, while anything is subscribed.
const LOOKOUT: Duration = Duration::from_millis(50);

pub struct Network {
    pub address: SocketAddr,
    pub authentication: Authentication,
    /// The most bytes in a request's body or a WebSocket message.
    pub max_body: usize,
}

struct Server {
    service: Service,
    authentication: Authentication,
    max_body: usize,
    subscriptions: Room,
    stopping: watch::Sender<bool>,
}

/// A connection's hold on the server, which does not stop until every one has been dropped.
struct Peer {
    server: Arc<Server>,
    lane: Lane,
    _place: OwnedSemaphorePermit,
}

struct Worker {
    runtime: Handle,
    lane: Lane,
}

/// Serves until SIGTERM or SIGINT, and then answers the calls that it has taken.
pub fn serve_network(backing: Backing<'_>, network: Network) -> Result<(), Fault> {
    let count = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let (service, database_threads) = Service::open(backing)?;
    let Network { address, authentication, max_body } = network;
    let (subscriptions, stopping) = (Room::new(MOST_SUBSCRIPTIONS), watch::Sender::new(false));
    let server = Arc::new(Server { service, authentication, max_body, subscriptions, stopping });
    let new_runtime = || runtime::Builder::new_current_thread().enable_all().build();
    let served = thread::scope(|scope| {
        // Dropping it ends the threads.
        let running = watch::Sender::new(());
        let mut workers = Vec::new();
        for _ in 0..count {
            let (worker, mut running) = (new_runtime()?, running.subscribe());
            let (lane, task) = server.service.database.lane()?;
            worker.spawn(task);
            workers.push(Worker { runtime: worker.handle().clone(), lane });
            let work = move || _ = worker.block_on(running.changed());
            thread::Builder::new().name("network".into()).spawn_scoped(scope, work)?;
        }
        new_runtime()?.block_on(listen(server, address, &workers))
    });
    database_threads.join();
    served
}

async fn listen(server: Arc<Server>, address: SocketAddr, workers: &[Worker]) -> Result<(), Fault> {
    let mut signals = Signals::install()?;
    let listener =
        bind(address).map_err(|error| Fault::new(format!("cannot listen on {address}: {error}")))?;
    let database = declare::database(&server.service.registry);
    log(format_args!("serving {database:?} at http://{}", listener.local_addr()?));
    if !address.ip().is_loopback() {
        log(format_args!("tokens and rows cross the network unencrypted: put a TLS proxy in front"));
    }
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS as usize));
    let lookout = async {
        loop {
            sleep(LOOKOUT).await;
            server.service.database.look_for_commits();
        }
    };
    tokio::select! {
        () = accept(listener, &server, &places, workers) => {}
        () = lookout => {}
        () = signals.next() => {}
    }
    server.stopping.send_replace(true);
    tokio::select! {
        _ = timeout(PATIENCE, places.acquire_many(MOST_CONNECTIONS)) => {}
        () = signals.next() => {}
    }
    Ok(())
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    #[cfg(unix)]
    socket.set_reuseaddr(true)?;
    socket.set_keepalive(true)?;
    // Connections inherit it. It drops a peer that takes no bytes, which would keep its place for ever.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(PATIENCE))?;
    socket.bind(address)?;
    socket.listen(1024)
}

async fn accept(listener: TcpListener, server: &Arc<Server>, places: &Arc<Semaphore>, workers: &[Worker]) {
    for worker in workers.iter().cycle() {
        let mut stream = match listener.accept().await.and_then(|(stream, _)| stream.into_std()) {
            Ok(stream) => stream,
            Err(error) => {
                // Most likely out of descriptors, which only time mends.
                log(format_args!("cannot accept a connection: {error}"));
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        match places.clone().try_acquire_owned() {
            Ok(place) => drop(worker.runtime.spawn(converse(
                stream,
                Peer { server: server.clone(), lane: worker.lane.clone(), _place: place },
            ))),
            Err(_) => {
                let body = http::envelope(&Refusal::overloaded(Kind::Read));
                let head =
                    "HTTP/1.1 503 Service Unavailable\r\ncontent-type: application/json\r\nretry-after: 1";
                let response =
                    format!("{head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
                let _ = stream.write_all(response.as_bytes());
            }
        }
    }
}

async fn converse(stream: std::net::TcpStream, peer: Peer) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (stream, peer) = (TokioIo::new(TcpStream::from_std(stream)?), Arc::new(peer));
    let mut stopping = peer.server.stopping.subscribe();
    let respond = |request| async { Ok::<_, Infallible>(http::respond(&peer, request).await) };
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).half_close(true).max_buf_size(64 << 10);
    let mut connection =
        std::pin::pin!(builder.serve_connection(stream, service_fn(respond)).with_upgrades());
    tokio::select! {
        biased;
        _ = &mut connection => return Ok(()),
        _ = stopping.wait_for(|stopping| *stopping) => connection.as_mut().graceful_shutdown(),
    }
    connection.await.map_err(io::Error::other)
}

#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn install() -> io::Result<Signals> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Signals([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn install() -> io::Result<Signals> {
        tokio::signal::windows::ctrl_c().map(Signals)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
