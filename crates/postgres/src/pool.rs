//! Connections that are made when needed and replaced when they fail. One thread does their input and output, so
//! they may be used from any runtime, or from none. Every wait has an end.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use deadpool::managed::{self, Metrics, Object, PoolError, RecycleError, RecycleResult};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::runtime::{self, Handle};
use tokio::sync::{Mutex, oneshot};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, Statement};

use crate::{Error, Url};

/// How long a call waits for its turn, and how long for an answer that takes no work.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// The same, while another call is finding out whether a silent server is back.
const MOMENT: Duration = Duration::from_millis(250);
/// For each host. It is less than `PATIENCE`, so that a silent server is not taken for a busy pool.
const CONNECTING: Duration = Duration::from_secs(4);

/// A commit is answered only once it is on disk, and a replica that freezes holds no lock for long.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '5s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

/// What is done to each new connection before it is used.
pub type SetUp = for<'c> fn(&'c Client) -> BoxFuture<'c, Result<(), Error>>;

pub struct Pool {
    connections: managed::Pool<Manager>,
    probe: Mutex<()>,
    /// Dropping it ends the thread.
    _running: oneshot::Sender<()>,
}

struct Manager(Arc<Server>);

struct Server {
    url: Url,
    set_up: SetUp,
    runtime: Handle,
    /// The host to try first.
    host: AtomicUsize,
    is_silent: AtomicBool,
}

struct Connection {
    client: Client,
    /// One text may be prepared with several lists of types.
    statements: HashMap<String, Vec<(Vec<Type>, Statement)>>,
    task: AbortHandle,
    is_spent: AtomicBool,
}

/// A connection of the pool's. Dropping it rolls back what has not been committed.
pub struct Lease<'p> {
    pool: &'p Pool,
    connection: Object<Manager>,
    is_in_transaction: AtomicBool,
}

impl Pool {
    /// It makes no connection yet.
    pub fn new(url: Url, set_up: SetUp) -> Result<Pool, Error> {
        let unusable = |cause: &dyn std::fmt::Display| Error::Unusable(cause.to_string());
        let runtime =
            runtime::Builder::new_current_thread().enable_all().build().map_err(|error| unusable(&error))?;
        let (most, (_running, stopped)) = (url.most_connections, oneshot::channel());
        let (host, is_silent) = Default::default();
        let server = Server { url, set_up, runtime: runtime.handle().clone(), host, is_silent };
        let thread = std::thread::Builder::new().name("postgres".into());
        thread.spawn(move || runtime.block_on(stopped)).map_err(|error| unusable(&error))?;
        let connections = managed::Pool::builder(Manager(Arc::new(server))).max_size(most).build();
        Ok(Pool {
            connections: connections.map_err(|error| unusable(&error))?,
            probe: Mutex::new(()),
            _running,
        })
    }

    pub fn url(&self) -> &Url {
        &self.server().url
    }

    pub fn size(&self) -> usize {
        self.url().most_connections
    }

    pub fn runtime(&self) -> &Handle {
        &self.server().runtime
    }

    /// Runs work that uses the pool on this thread, whether or not a runtime has it.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let _timers = self.runtime().enter();
        // A task that has used up its budget would wait for a scheduler that it is blocking.
        futures_executor::block_on(tokio::task::unconstrained(work))
    }

    /// A connection, once `turn` has come. While the server is silent, one call at a time waits to see if it is back.
    pub async fn lease<T>(&self, turn: impl Future<Output = T>) -> Result<(Lease<'_>, T), Error> {
        let probe = self.server().is_silent.load(Relaxed).then(|| self.probe.try_lock());
        let (patience, late) = if probe.as_ref().is_some_and(Result::is_err) {
            (MOMENT, Error::Silent)
        } else {
            (PATIENCE, Error::Busy)
        };
        match timeout(patience, async { (turn.await, self.connections.get().await) }).await {
            Ok((turn, Ok(connection))) => {
                Ok((Lease { pool: self, connection, is_in_transaction: false.into() }, turn))
            }
            Ok((_, Err(PoolError::Backend(error)))) => Err(error),
            Ok((_, Err(_))) | Err(_) => Err(late),
        }
    }

    fn server(&self) -> &Server {
        &self.connections.manager().0
    }
}

impl Lease<'_> {
    /// Gives up on the connection if the work takes longer, and on the idle ones, which lead the same way.
    pub async fn within<T, E: From<Error>>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let done = timeout(patience, work).await;
        self.pool.server().is_silent.store(done.is_err(), Relaxed);
        done.unwrap_or_else(|_| {
            self.pool.connections.retain(|_, _| false);
            self.close();
            Err(Error::Silent.into())
        })
    }

    /// The statement, which this connection prepares once.
    pub async fn prepared(&mut self, sql: &str, types: &[Type]) -> Result<Statement, Error> {
        let mut known = self.connection.statements.get(sql).into_iter().flatten();
        if let Some((_, statement)) = known.find(|(own, _)| own == types) {
            return Ok(statement.clone());
        }
        let statement =
            self.within(PATIENCE, async { Ok::<_, Error>(self.prepare_typed(sql, types).await?) }).await?;
        self.connection.statements.entry(sql.into()).or_default().push((types.into(), statement.clone()));
        Ok(statement)
    }

    /// `sql` starts with BEGIN. Statements that are joined after this share its round trip.
    pub async fn begin(&self, sql: &str) -> Result<(), tokio_postgres::Error> {
        self.is_in_transaction.store(true, Relaxed);
        self.batch_execute(sql).await
    }

    /// After a statement that failed, this rolls back and still succeeds.
    pub async fn commit(&self) -> Result<(), tokio_postgres::Error> {
        self.batch_execute("COMMIT").await.inspect(|()| self.is_in_transaction.store(false, Relaxed))
    }

    /// It waits for no answer: whatever is sent next runs after it.
    pub fn roll_back(&self) {
        if self.is_in_transaction.swap(false, Relaxed) {
            let _ = self.batch_execute("ROLLBACK").now_or_never();
        }
    }

    /// It is not used again.
    pub fn close(&self) {
        self.connection.is_spent.store(true, Relaxed);
        self.connection.task.abort();
    }
}

impl Deref for Lease<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.connection.client
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.roll_back();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl managed::Manager for Manager {
    type Type = Connection;
    type Error = Error;

    async fn create(&self) -> Result<Connection, Error> {
        // A socket belongs to the runtime that opens it.
        let server = self.0.clone();
        self.0.runtime.spawn(async move { server.connect().await }).await.unwrap_or(Err(Error::Silent))
    }

    async fn recycle(&self, connection: &mut Connection, _: &Metrics) -> RecycleResult<Error> {
        let is_closed = connection.is_spent.load(Relaxed) || connection.client.is_closed();
        if is_closed { Err(RecycleError::message("closed")) } else { Ok(()) }
    }
}

impl Server {
    /// To the first host that will do.
    async fn connect(&self) -> Result<Connection, Error> {
        let (mut failure, hosts) = (Error::Silent, &self.url.hosts);
        for (index, (host, port)) in
            hosts.iter().enumerate().cycle().skip(self.host.load(Relaxed)).take(hosts.len())
        {
            let connected = timeout(CONNECTING, self.connect_to(host, *port)).await;
            self.is_silent.store(connected.is_err(), Relaxed);
            match connected.unwrap_or(Err(Error::Silent)) {
                Ok(connection) => return Ok(connection),
                Err(error) => failure = error,
            }
            self.host.store((index + 1) % hosts.len(), Relaxed);
        }
        Err(failure)
    }

    async fn connect_to(&self, host: &str, port: u16) -> Result<Connection, Error> {
        let (mut config, mut modes) = (self.url.config.clone(), self.url.tls.modes);
        config.port(port);
        if host.starts_with('/') {
            config.host(host);
            modes = &[SslMode::Disable];
        } else {
            // The driver would ask the C library, which cannot resolve names in a static executable.
            for address in
                aontu_net::resolve(host, port).await.map_err(|error| Error::Unreachable(error.to_string()))?
            {
                config.host(host).hostaddr(address.ip());
            }
        }
        let mut refusal = None;
        for mode in modes {
            match self.open(config.ssl_mode(*mode)).await {
                Err(error) if error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
                    refusal.get_or_insert(error);
                }
                opened => return opened.map_err(|error| refusal.unwrap_or(error)),
            }
        }
        Err(refusal.unwrap_or(Error::Silent))
    }

    async fn open(&self, config: &Config) -> Result<Connection, Error> {
        let (client, socket) = config.connect(self.url.tls.connector.clone()).await?;
        let task = tokio::spawn(socket).abort_handle();
        let connection = Connection { client, statements: HashMap::new(), task, is_spent: false.into() };
        connection.client.batch_execute(SETTINGS).await?;
        (self.set_up)(&connection.client).await?;
        Ok(connection)
    }
}
