//! The door for HTTP and WebSocket.

mod http;
mod live;
mod socket;

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use aontu_net::hyper::body::Incoming;
use aontu_net::hyper::{Request, Response};
use aontu_net::{ALLOWED, Body, Connection, Denied, Handler, Metrics, Settings};
use tokio::time::sleep;

use crate::db::{Lane, Room};
use crate::refusal::{Code, Refusal};
use crate::service::Service;
use crate::{Backing, Fault, declare, log};

const MOST_SUBSCRIPTIONS: u32 = 4096;
/// How often other processes' commits are looked for, while anything is subscribed.
const LOOKOUT: Duration = Duration::from_millis(50);

struct Server {
    service: Service,
    subscriptions: Room,
    metrics: Arc<Metrics>,
}

/// One network thread's way to the server.
#[derive(Clone)]
struct Worker {
    server: Arc<Server>,
    lane: Lane,
}

/// Serves until SIGTERM or SIGINT, and then answers the calls that it has taken.
pub fn serve_network(backing: Backing<'_>, settings: Settings) -> Result<(), Fault> {
    let (service, database_threads) = Service::open(backing)?;
    let served = listen(service, settings);
    database_threads.join();
    Ok(served?)
}

fn listen(service: Service, settings: Settings) -> io::Result<()> {
    let listener = aontu_net::Server::bind(settings)?;
    log(format_args!("serving {:?} at {}", declare::database(&service.registry), listener.url()));
    let (subscriptions, metrics) = (Room::new(MOST_SUBSCRIPTIONS), listener.metrics());
    let server = Arc::new(Server { service, subscriptions, metrics });
    let worker = || {
        let (lane, task) = server.service.database.lane().map_err(io::Error::other)?;
        tokio::spawn(task);
        Ok(Worker { server: server.clone(), lane })
    };
    listener.run(worker, async {
        loop {
            sleep(LOOKOUT).await;
            server.service.database.look_for_commits();
        }
    })
}

impl Handler for Worker {
    /// A write that has been taken is run whoever waits for it.
    const HALF_CLOSE: bool = true;

    async fn respond(&self, connection: &Arc<Connection>, request: Request<Incoming>) -> Response<Body> {
        http::respond(self, connection, request).await
    }
}

impl Server {
    fn count<T>(&self, name: &str, answer: &Result<T, Refusal>, came: Instant) {
        let code = answer.as_ref().map_or_else(|refusal| refusal.code.name(), |_| ALLOWED);
        self.metrics.decided(self.service.registry.tool(name).map(|_| name), code);
        self.metrics.answered(came.elapsed());
    }
}

/// A step that was put aside never ran.
impl From<io::Error> for Refusal {
    fn from(_: io::Error) -> Refusal {
        Refusal::internal("The server is stopping.")
    }
}

impl From<Denied> for Refusal {
    fn from(denied: Denied) -> Refusal {
        Refusal::new(Code::Denied(denied.code, denied.status.as_u16()), denied.message)
    }
}
