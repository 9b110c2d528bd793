//! Connections that are kept alive. Each thread has its own, so a call never moves between cores.

use std::cell::RefCell;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;

use crate::connect::{CONNECT_LIMIT, Wire, ip_address};
use crate::{connect, tls};

/// Node.js and uvicorn close a connection that has been idle for 5 s, and a POST that crosses the close is lost.
const IDLE_LIMIT: Duration = Duration::from_secs(4);

pub struct Origin {
    pub host: String,
    pub port: u16,
    pub is_secure: bool,
}

pub struct Connection {
    origin: Arc<Origin>,
    pub wire: Box<dyn Wire>,
    /// What has been read, and not yet taken.
    pub buffer: BytesMut,
}

#[derive(Default)]
struct Pool {
    /// The longest idle first.
    idle: Vec<(Instant, Connection)>,
    is_swept: bool,
}

thread_local! {
    static POOL: RefCell<Pool> = RefCell::default();
}

pub fn take(origin: &Arc<Origin>) -> Option<Connection> {
    POOL.with_borrow_mut(|pool| {
        loop {
            let newest = pool.idle.iter().rposition(|(_, idle)| Arc::ptr_eq(&idle.origin, origin))?;
            let (since, mut connection) = pool.idle.remove(newest);
            // One that has anything to say, its end included, is of no use.
            let (wire, context) = (Pin::new(&mut connection.wire), &mut Context::from_waker(Waker::noop()));
            if since.elapsed() < IDLE_LIMIT
                && wire.poll_read(context, &mut ReadBuf::new(&mut [0])).is_pending()
            {
                return Some(connection);
            }
        }
    })
}

pub fn keep(connection: Connection) {
    let is_swept = POOL.with_borrow_mut(|pool| {
        pool.idle.push((Instant::now(), connection));
        std::mem::replace(&mut pool.is_swept, true)
    });
    if !is_swept {
        tokio::spawn(async {
            while POOL.with_borrow_mut(Pool::sweep) {
                sleep(IDLE_LIMIT / 4).await;
            }
        });
    }
}

impl Pool {
    /// Whether any is left.
    fn sweep(&mut self) -> bool {
        self.idle.retain(|(since, _)| since.elapsed() < IDLE_LIMIT);
        self.is_swept = !self.idle.is_empty();
        self.is_swept
    }
}

pub async fn dial(origin: &Arc<Origin>) -> io::Result<Connection> {
    static TLS: OnceLock<Result<TlsConnector, String>> = OnceLock::new();
    let Origin { host, port, is_secure } = &**origin;
    let wire: Box<dyn Wire> = if *is_secure {
        let configure = || Ok(Arc::new(tls::client(None).map_err(|error| error.to_string())?).into());
        let tls = TLS.get_or_init(configure).clone().map_err(io::Error::other)?;
        let name = match ip_address(host) {
            Some(address) => ServerName::from(address),
            None => ServerName::try_from(host.clone()).map_err(io::Error::other)?,
        };
        Box::new(timeout(CONNECT_LIMIT, tls.connect(name, connect(host, *port).await?)).await??)
    } else {
        Box::new(connect(host, *port).await?)
    };
    Ok(Connection { origin: origin.clone(), wire, buffer: BytesMut::new() })
}
