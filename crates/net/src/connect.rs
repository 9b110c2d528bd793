//! From a host's name to a connection.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use futures_util::future::select_ok;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

pub(crate) const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// The start that each address has on the next (RFC 8305, section 5).
const HEAD_START: Duration = Duration::from_millis(250);

/// A connection, with TLS or without.
pub(crate) trait Wire: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Wire for T {}

/// At least one address.
pub async fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    let cannot = |why: &dyn std::fmt::Display| io::Error::other(format!("cannot resolve {host}: {why}"));
    let addresses = match ip_address(host) {
        Some(address) => vec![address],
        None if is_loopback(host) => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
        None => look_up(host).await.map_err(|error| cannot(&error))?,
    };
    if addresses.is_empty() {
        return Err(cannot(&"it has no address"));
    }
    Ok(addresses.into_iter().map(|address| SocketAddr::new(address, port)).collect())
}

/// To whichever of the host's addresses answers first.
pub async fn connect(host: &str, port: u16) -> io::Result<TcpStream> {
    let cannot =
        |error: io::Error| io::Error::new(error.kind(), format!("cannot connect to {host}:{port}: {error}"));
    let attempt = |(address, turn): (SocketAddr, u32)| {
        Box::pin(async move {
            if turn > 0 && !address.ip().is_loopback() {
                sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(address).await
        })
    };
    let first = async {
        select_ok(resolve(host, port).await?.into_iter().zip(0..).map(attempt)).await.map_err(cannot)
    };
    let (stream, _) = timeout(CONNECT_LIMIT, first).await.map_err(|late| cannot(late.into()))??;
    stream.set_nodelay(true)?;
    keep_alive(SockRef::from(&stream))?;
    Ok(stream)
}

/// A peer that vanishes from a quiet connection is otherwise noticed after two hours.
pub(crate) fn keep_alive(socket: SockRef<'_>) -> io::Result<()> {
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(Duration::from_secs(60)))
}

/// A URL writes an IPv6 address in brackets.
pub(crate) fn ip_address(host: &str) -> Option<IpAddr> {
    host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host).parse().ok()
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || ip_address(host).is_some_and(|address| address.is_loopback())
}

/// The executable is linked statically. glibc's `getaddrinfo` would load the modules that `nsswitch.conf` names, and
/// with them a second C library, which works only if it is the very version that was linked.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
async fn look_up(host: &str) -> io::Result<Vec<IpAddr>> {
    use hickory_resolver::config::LookupIpStrategy;
    use hickory_resolver::proto::op::Query;
    use hickory_resolver::proto::rr::{Name, RecordType};
    use hickory_resolver::{Hosts, Resolver};

    // Containers are often named with an underscore.
    let name = Name::from_str_relaxed(host).map_err(io::Error::other)?;
    // The resolver would still ask DNS for the kind of address that the file lacks, and wait for it.
    let hosts = Hosts::from_system().unwrap_or_default();
    let listed = [RecordType::A, RecordType::AAAA]
        .map(|kind| hosts.lookup_static_host(&Query::query(name.clone(), kind)));
    if listed.iter().any(Option::is_some) {
        let records = listed.iter().flatten().flat_map(|lookup| lookup.answers());
        return Ok(records.filter_map(|record| record.data.ip_addr()).collect());
    }
    // A resolver for each look-up sees edits of the system's files, and belongs to no runtime.
    let mut builder = Resolver::builder_tokio().map_err(io::Error::other)?;
    builder.options_mut().ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
    let resolver = builder.build().map_err(io::Error::other)?;
    match resolver.lookup_ip(name).await {
        Ok(found) => Ok(found.iter().collect()),
        Err(error) if error.is_no_records_found() => Ok(Vec::new()),
        Err(error) => Err(io::Error::other(error)),
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
async fn look_up(host: &str) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((host, 0)).await?.map(|address| address.ip()).collect())
}
