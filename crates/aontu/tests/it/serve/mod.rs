//! The real server, on loopback.

mod authentication;
mod client;
mod codegen;
mod http;
mod keys;
mod listener;
mod live;
mod memory;
#[cfg(unix)]
mod postgres;
mod socket;
mod sqlite;
mod start_up;
mod stdio;
mod writes;

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::process::{Child, ChildStderr, Command};

use rusqlite::Connection;

use crate::support::Folder;

const TOKENS: &str = r#"{
    "sofia": {"customerId": "c_sofia"}, "lukas": {"customerId": "c_lukas"},
    "admin": {"role": "admin"}, "nobody": {"customerId": null}
}"#;

enum Database {
    Sqlite(Connection),
    #[cfg(unix)]
    Postgres(crate::postgres::Sql),
}

/// A folder with `registry.aon`, `tokens.json` and `shop.db`.
fn shop() -> Folder {
    let registry = concat!(include_str!("registry.aon"), include_str!("sqlite.aon"));
    let folder = Folder::with(&[("registry.aon", registry), ("tokens.json", TOKENS)]);
    Connection::open(folder.path("shop.db")).unwrap().execute_batch(include_str!("schema.sql")).unwrap();
    folder
}

fn is_postgres(folder: &Folder) -> bool {
    folder.path("url").exists()
}

/// What `--db` is given.
fn place(folder: &Folder) -> String {
    if is_postgres(folder) { folder.read("url") } else { "shop.db".into() }
}

fn database(folder: &Folder) -> Database {
    #[cfg(unix)]
    if is_postgres(folder) {
        return Database::Postgres(crate::postgres::Sql::open(&place(folder)));
    }
    Database::Sqlite(Connection::open(folder.path("shop.db")).unwrap())
}

fn numbers(folder: &Folder, sql: &str) -> Vec<i64> {
    database(folder).run(sql).iter().map(|number| number.parse().unwrap()).collect()
}

impl Database {
    /// The first column of every row.
    fn run(&self, sql: &str) -> Vec<String> {
        match self {
            Database::Sqlite(connection) => {
                let text = |row: &rusqlite::Row| {
                    row.get(0).or_else(|_| row.get(0).map(|number: i64| number.to_string()))
                };
                connection.prepare(sql).unwrap().query_map([], text).unwrap().map(Result::unwrap).collect()
            }
            #[cfg(unix)]
            Database::Postgres(connection) => connection.run(sql),
        }
    }

    /// Keeps `transfer` waiting until a COMMIT.
    fn lock(&self) {
        let is_sqlite = matches!(self, Database::Sqlite(_));
        self.run(if is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN; LOCK debits IN EXCLUSIVE MODE" });
    }
}

struct Server {
    child: Child,
    log: BufReader<ChildStderr>,
    address: SocketAddr,
}

impl Server {
    fn start(folder: &Folder, flags: &[&str]) -> Server {
        Server::start_bare(folder, &[&["--tokens", "tokens.json"], flags].concat())
    }

    fn start_bare(folder: &Folder, flags: &[&str]) -> Server {
        Server::spawn(Server::command(folder, flags))
    }

    fn command(folder: &Folder, flags: &[&str]) -> Command {
        let place = place(folder);
        // Beside PostgreSQL, the state is in it too.
        let state = if is_postgres(folder) { vec!["--state", &place] } else { vec![] };
        folder.command(
            &[&["serve", "registry.aon", "--db", &place, "--listen", "127.0.0.1:0"], flags, &state].concat(),
        )
    }

    fn spawn(mut command: Command) -> Server {
        let mut child = command.spawn().unwrap();
        let (mut log, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        while !said.contains("://") {
            assert_ne!(log.read_line(&mut said).unwrap(), 0, "it did not start: {said}");
        }
        Server { child, log, address: said.split_once("://").unwrap().1.trim().parse().unwrap() }
    }

    fn terminate(&self) {
        let script = ["-c", "kill -TERM $0", &self.child.id().to_string()];
        assert!(Command::new("sh").args(script).status().unwrap().success());
    }

    /// Waits for a clean exit, and gives the rest of the log.
    fn finish(mut self) -> String {
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
