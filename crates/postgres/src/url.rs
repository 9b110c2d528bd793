//! A connection URL, as libpq reads it. No error quotes any of it, since a misplaced character can make part of the
//! password into any other part.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::Config;

use crate::Error;
use crate::tls::Tls;

/// What stands in for a parameter that the URL lacks.
const VARIABLES: [(&str, &str); 10] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("options", "PGOPTIONS"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];
const CONNECTIONS: usize = 16;

pub struct Url {
    /// All but the hosts and TLS, of which the driver knows less than libpq.
    pub(crate) config: Config,
    /// Each is a name, an address, or the folder of a socket.
    pub(crate) hosts: Vec<(String, u16)>,
    pub(crate) tls: Tls,
    pub(crate) most_connections: usize,
}

impl Url {
    /// `None` if the text is a file's name.
    pub fn read(text: &OsStr) -> Result<Option<Url>, Error> {
        let text = text.to_string_lossy();
        let is_scheme =
            |scheme: &str| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+:".contains(&byte));
        match text.trim().split_once("://").filter(|(scheme, _)| is_scheme(scheme)) {
            Some((scheme, rest)) if ["postgres", "postgresql"].contains(&&*scheme.to_ascii_lowercase()) => {
                let mut parameters = parameters(rest)?;
                for (key, variable) in VARIABLES {
                    if let Some(value) = std::env::var(variable).ok().filter(|value| !value.is_empty()) {
                        parameters.entry(key.into()).or_insert(value);
                    }
                }
                Url::of(parameters).map(Some)
            }
            Some(_) => Err(fault("must start with postgres:// or postgresql://")),
            None => Ok(None),
        }
    }

    fn of(mut parameters: BTreeMap<String, String>) -> Result<Url, Error> {
        let mut take = |key: &str| parameters.remove(key);
        let hosts = hosts(&take("host").unwrap_or_default(), &take("port").unwrap_or_default())?;
        let tls = Tls::new(take("sslmode"), take("sslrootcert"), take("sslcert").zip(take("sslkey")))?;
        let most_connections = take("pool_max_conns").map_or(Some(CONNECTIONS), |most| most.parse().ok());
        let most_connections = most_connections
            .filter(|most| (1..=1000).contains(most))
            .ok_or_else(|| fault("needs a pool_max_conns from 1 to 1000"))?;
        if take("hostaddr").is_some() {
            return Err(fault("has hostaddr; give the address as its host"));
        }
        parameters.entry("application_name".into()).or_insert("aontu".into());
        let encoded = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let query: Vec<_> =
            parameters.iter().map(|(key, value)| format!("{}={}", encoded(key), encoded(value))).collect();
        let mut config: Config = format!("postgres://?{}", query.join("&"))
            .parse()
            .map_err(|_| fault("has a parameter that is unknown, or whose value is wrong"))?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(2));
        }
        if !parameters.contains_key("keepalives_idle") {
            // A load balancer forgets a quiet connection long before the usual two hours.
            config.keepalives_idle(Duration::from_secs(30));
        }
        Ok(Url { config, hosts, tls, most_connections })
    }
}

/// Of `user:password@host:port,host:port/dbname?key=value&key=value`, each part of which may be absent.
fn parameters(url: &str) -> Result<BTreeMap<String, String>, Error> {
    let (account, rest) = url.split_once('@').unwrap_or(("", url));
    if account.contains('/') || rest.contains('@') {
        return Err(fault("has a stray @ or /. In a password or a parameter, write them as %40 and %2F"));
    }
    let (user, password) = account.split_once(':').unwrap_or((account, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = (servers.split(','))
        .map(|server| server.rsplit_once(':').filter(|_| !server.ends_with(']')).unwrap_or((server, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut pairs =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", dbname)];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        pairs.push(match pair.split_once('=') {
            Some(("ssl", "true")) => ("sslmode", "require"),
            pair => pair.ok_or_else(|| fault("has a parameter with no value"))?,
        });
    }
    let decoded =
        |text| percent_decode_str(text).decode_utf8().map_err(|_| fault("is not percent-encoded UTF-8"));
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(key, value)| Ok((decoded(key)?.into(), decoded(value)?.into()))).collect()
}

/// One port serves for every host.
fn hosts(hosts: &str, ports: &str) -> Result<Vec<(String, u16)>, Error> {
    if ports.contains(',') && ports.split(',').count() != hosts.split(',').count() {
        return Err(fault("needs one port, or one for each host"));
    }
    let server = |(host, port): (&str, &str)| {
        let port = if port.is_empty() { Ok(5432) } else { port.parse() };
        let local = if cfg!(target_os = "linux") { "/var/run/postgresql" } else { "localhost" };
        let host = if host.is_empty() { local } else { host };
        Ok((host.into(), port.map_err(|_| fault("has a port that is no number up to 65535"))?))
    };
    hosts.split(',').zip(ports.split(',').cycle()).map(server).collect()
}

pub(crate) fn fault(what: impl fmt::Display) -> Error {
    Error::Unusable(format!("the database's URL {what}"))
}

/// The servers, and nothing of the account.
impl fmt::Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let servers: Vec<_> = self.hosts.iter().map(|(host, port)| format!("{host}:{port}")).collect();
        write!(out, "PostgreSQL at {}", servers.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(rest: &str) -> Result<Url, Error> {
        Url::of(parameters(rest)?)
    }

    #[test]
    fn each_part_is_read_as_libpq_reads_it() {
        let url = read("ann:p%40s:s?@[::1]:7,db.example/a%20b?options=-c%20x%3D1&pool_max_conns=3").unwrap();
        assert_eq!(url.hosts, [("::1".into(), 7), ("db.example".into(), 5432)]);
        assert_eq!(url.config.get_password(), Some(&b"p@s:s?"[..]));
        let Url { config, most_connections, .. } = &url;
        assert_eq!(
            [config.get_user(), config.get_dbname(), config.get_options()],
            ["ann", "a b", "-c x=1"].map(Some)
        );
        assert_eq!(*most_connections, 3);
        for socket in ["%2Frun%2Fpg:9/a", "/a?host=/run/pg&port=9"] {
            assert_eq!(read(socket).unwrap().hosts, [("/run/pg".into(), 9)]);
        }
        assert!(Url::read("./postgres://x".as_ref()).unwrap().is_none());
    }

    #[test]
    fn no_fault_shows_the_password() {
        for rest in [
            "u:a@secret@h/d",
            "u:1/secret@h/d",
            "u:secret/d",
            "h?password=a&secret",
            "h?password=a&secret=1",
            "u:secret@h?sslmode=secret",
        ] {
            assert!(!read(rest).err().unwrap().to_string().contains("secret"), "{rest}");
        }
    }
}
