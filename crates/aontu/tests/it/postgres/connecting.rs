//! What the command line makes of a URL. `forget` is the shortest way to a connection.

use std::fs;

use super::{PASSWORD, Postgres, SHARED, Sql, as_owner};
use crate::support::{Folder, Run};

fn desk() -> Folder {
    Folder::with(&[("registry.aon", "namespace: desk, argschemas: t: {}")])
}

fn forget(folder: &Folder, url: &str) -> Run {
    let run = folder.run(&["forget", "registry.aon", "--state", url]);
    assert!(!run.stderr.contains(PASSWORD), "{run:?}");
    run
}

#[test]
fn a_wrong_setting_stops_it_and_the_password_is_never_shown() {
    let (folder, url) = (desk(), SHARED.database());
    let socket =
        format!("postgresql:///postgres?host={}&port={}&user=aontu", SHARED.folder.display(), SHARED.port);
    let mut by_variable = folder.command(&["forget", "registry.aon", "--state", &socket]);
    assert!(by_variable.env("PGPASSWORD", PASSWORD).output().unwrap().status.success());
    assert_eq!(forget(&folder, &url.replace("127.0.0.1", "localhost")).exit, 0);
    for (wrong, cause) in [
        (url.replace("2@", "22@"), "password authentication failed"),
        (url.replace("2@", "2@@"), "%40"),
        (url.replace(":hunter2", ""), "password missing"),
        (url.replace("postgres:", "mysql:"), "postgres://"),
        (format!("{url}x"), "does not exist"),
        (format!("{url}?sslmode=require"), "does not support TLS"),
    ] {
        let run = forget(&folder, &wrong);
        assert!(run.exit == 2 && run.stderr.contains(cause), "{run:?}");
    }
    let run = folder.run_on(&["guard", "registry.aon", "--state", &url], r#"{"tool": "t"}"#);
    assert!(
        run.exit == 2 && run.stderr.contains("proxy, gateway or serve") && !run.stderr.contains(PASSWORD),
        "{run:?}"
    );
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 1);
    Sql::open(&url).run("UPDATE aontu_format SET version = 2");
    assert!(forget(&folder, &url).stderr.contains("format that this version"));
}

#[test]
fn the_first_host_that_answers_is_used() {
    let (folder, url) = (desk(), SHARED.database());
    // It hangs up on every connection.
    let broken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let hosts = format!("@{},", broken.local_addr().unwrap());
    std::thread::spawn(move || broken.incoming().for_each(drop));
    assert_eq!(forget(&folder, &url.replace('@', &hosts)).exit, 0);
}

#[test]
fn each_sslmode_connects_exactly_where_psql_does() {
    let mut postgres = Postgres::new(
        "ssl = on\nssl_cert_file = '../server.crt'\nssl_key_file = '../server.key'\nssl_ca_file = '../ca.crt'",
    );
    let script = "set -e
        new() { openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout $1.key -out $1.crt -subj /CN=$1 $2; }
        leaf='-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost'
        new ca; new stranger; new server \"$leaf\"; new aontu \"$leaf\"";
    let made = as_owner(&postgres.folder, "sh".as_ref()).args(["-c", script]).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let rules = "host postgres all all trust\nhostssl sealed all all scram-sha-256\nhostnossl bare all all trust\nhostssl mutual all all cert";
    fs::write(postgres.folder.join("data/pg_hba.conf"), rules).unwrap();
    postgres.run();
    for database in ["sealed", "bare", "mutual"] {
        Sql::open(&postgres.url("postgres")).run(&format!("CREATE DATABASE {database}"));
    }
    let (folder, file) = (desk(), |name: &str| postgres.folder.join(name).display().to_string());
    let [ca, stranger] = ["ca.crt", "stranger.crt"].map(|name| format!("&sslrootcert={}", file(name)));
    let own = format!("&sslcert={}&sslkey={}", file("aontu.crt"), file("aontu.key"));
    for (host, rest, connects) in [
        ("127.0.0.1", "sealed?".to_owned(), true),
        ("127.0.0.1", "sealed?sslmode=disable".into(), false),
        ("127.0.0.1", "sealed?sslmode=allow".into(), true),
        ("127.0.0.1", "sealed?sslmode=require&channel_binding=require".into(), true),
        ("127.0.0.1", "bare?sslmode=prefer".into(), true),
        ("127.0.0.1", "bare?sslmode=require".into(), false),
        ("127.0.0.1", format!("sealed?sslmode=require{stranger}"), false),
        ("127.0.0.1", "sealed?sslmode=verify-ca".into(), false),
        ("127.0.0.1", format!("sealed?sslmode=verify-ca{ca}"), true),
        ("127.0.0.1", format!("sealed?sslmode=verify-full{ca}"), false),
        ("localhost", format!("sealed?sslmode=verify-full{ca}"), true),
        ("localhost", format!("sealed?sslmode=verify-full{stranger}"), false),
        ("localhost", "sealed?sslmode=verify-full".into(), false),
        ("localhost", "mutual?sslmode=require".into(), false),
        ("localhost", format!("mutual?sslmode=require{own}"), true),
    ] {
        let url = postgres.url(&rest).replace("127.0.0.1", host);
        let psql =
            as_owner(&postgres.folder, &super::program("psql")).args(["-Xwc", "", &url]).output().unwrap();
        let run = forget(&folder, &url);
        assert_eq!([run.exit == 0, psql.status.success()], [connects; 2], "{url} {run:?} {psql:?}");
    }
}
