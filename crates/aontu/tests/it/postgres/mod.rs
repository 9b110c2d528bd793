//! A real PostgreSQL, and the guard's state in it.

mod connecting;
mod store;

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use aontu_postgres::driver::{self, Client, NoTls, SimpleQueryMessage};
use tokio::runtime::{self, Runtime};

pub const PASSWORD: &str = "hunter2";
/// PostgreSQL does not run as root.
const NOBODY: u32 = 65534;

/// For the tests that do it no harm, each in a database of its own.
pub static SHARED: LazyLock<Postgres> =
    LazyLock::new(|| Postgres::start("fsync = off\nmax_connections = 300"));

pub struct Postgres {
    folder: PathBuf,
    pub port: u16,
    server: Option<Child>,
    /// It stops the server and deletes the folder when its input ends, as it does even if the tests are killed.
    cleaner: Child,
}

/// A connection that shares no code with the product's but the driver.
pub struct Sql(Runtime, Client);

impl Postgres {
    pub fn start(settings: &str) -> Postgres {
        let mut postgres = Postgres::new(settings);
        postgres.run();
        postgres
    }

    pub fn new(settings: &str) -> Postgres {
        let folder = tempfile::tempdir().unwrap().keep();
        if fs::metadata(&folder).unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let script = r#"read _; "$0" stop -D data -m immediate; rm -rf "$PWD""#;
        let mut cleaner = as_owner(&folder, "sh".as_ref());
        cleaner.args(["-c", script]).arg(program("pg_ctl")).stdin(Stdio::piped()).process_group(0);
        let cleaner = cleaner.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        fs::write(folder.join("password"), PASSWORD).unwrap();
        let flags = "-D data -U aontu --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync";
        let made = as_owner(&folder, &program("initdb")).args(flags.split(' ')).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let place = format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = '{}'",
            folder.display()
        );
        fs::write(folder.join("data/postgresql.auto.conf"), format!("{place}\n{settings}\n")).unwrap();
        Postgres { folder, port, server: None, cleaner }
    }

    /// Starts it, and waits until it answers. After a kill it may first find that its old processes are still there.
    pub fn run(&mut self) {
        eventually(|| {
            if self.server.as_mut().is_none_or(|server| server.try_wait().unwrap().is_some()) {
                let log = File::create(self.folder.join("log")).unwrap();
                let mut server = as_owner(&self.folder, &program("postgres"));
                self.server =
                    Some(server.args(["-D", "data"]).stdout(Stdio::null()).stderr(log).spawn().unwrap());
            }
            Sql::try_open(&self.url("postgres")).is_ok()
        });
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://aontu:{PASSWORD}@127.0.0.1:{}/{database}", self.port)
    }

    /// The URL of a new, empty database.
    pub fn database(&self) -> String {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("d{}", MADE.fetch_add(1, Ordering::Relaxed));
        Sql::open(&self.url("postgres")).run(&format!("CREATE DATABASE {name} TEMPLATE template0"));
        self.url(&name)
    }

    pub fn processes(&self) -> Vec<String> {
        let others = "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()";
        [vec![self.server.as_ref().unwrap().id().to_string()], Sql::open(&self.url("postgres")).run(others)]
            .concat()
    }

    pub fn kill(&mut self) {
        signal("KILL", &self.processes());
        self.server.take().unwrap().wait().unwrap();
        // Any that began since the list was made end when they see that the server has gone.
        std::thread::sleep(Duration::from_millis(200));
    }

    /// Runs `meanwhile` with the server's sockets open and nobody reading them.
    pub fn frozen<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let processes = self.processes();
        signal("STOP", &processes);
        let done = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
        signal("CONT", &processes);
        done.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.cleaner.wait();
        let _ = self.server.as_mut().map(Child::wait);
    }
}

impl Sql {
    pub fn open(url: &str) -> Sql {
        Sql::try_open(url).unwrap()
    }

    fn try_open(url: &str) -> Result<Sql, driver::Error> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let (client, socket) = runtime.block_on(driver::connect(url, NoTls))?;
        runtime.spawn(socket);
        Ok(Sql(runtime, client))
    }

    /// The first column of every row.
    pub fn run(&self, sql: &str) -> Vec<String> {
        let first = |message| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        self.0.block_on(self.1.simple_query(sql)).unwrap().into_iter().filter_map(first).collect()
    }
}

pub fn signal(name: &str, processes: &[String]) {
    let script = format!("kill -{name} {}", processes.join(" "));
    // One may have ended by itself.
    Command::new("sh").args(["-c", &script]).output().unwrap();
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        pause(start);
    }
}

/// Between two tries of something that must come about.
#[track_caller]
pub fn pause(start: Instant) {
    assert!(start.elapsed() < Duration::from_secs(120), "it never came about");
    std::thread::sleep(Duration::from_millis(20));
}

fn as_owner(folder: &Path, program: &Path) -> Command {
    let (mut command, owner) = (Command::new(program), fs::metadata(folder).unwrap());
    command.current_dir(folder).env("HOME", folder).stdin(Stdio::null());
    if owner.uid() == NOBODY {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn program(name: &str) -> PathBuf {
    let debian = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .map(|version| version.unwrap().path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&path).chain(debian).map(|folder| folder.join(name)).find(|file| file.exists());
    found
        .ok_or("these tests need PostgreSQL's server: install `postgresql` from Debian or conda-forge")
        .unwrap()
}
