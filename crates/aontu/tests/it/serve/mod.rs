//! The real server, on loopback.

mod authentication;
mod client;
mod codegen;
mod http;
mod keys;
mod listener;
mod live;
mod memory;
mod socket;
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

/// A folder with `registry.aon`, `tokens.json` and `shop.db`.
fn shop() -> Folder {
    let folder = Folder::with(&[("registry.aon", include_str!("registry.aon")), ("tokens.json", TOKENS)]);
    database(&folder).execute_batch(include_str!("schema.sql")).unwrap();
    folder
}

fn database(folder: &Folder) -> Connection {
    Connection::open(folder.path("shop.db")).unwrap()
}

fn numbers(folder: &Folder, sql: &str) -> Vec<i64> {
    let database = database(folder);
    database.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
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
        folder.command(
            &[&["serve", "registry.aon", "--db", "shop.db", "--listen", "127.0.0.1:0"], flags].concat(),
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
