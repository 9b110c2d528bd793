use super::{Server, database, is_postgres, place, shop};
use crate::support::{Folder, Run};

/// Were the server to start, this would never return; so its address is one that is taken.
pub fn refused(folder: &Folder, flags: &[&str]) -> Run {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    folder.run(&[&["serve", "registry.aon", "--listen", &address], flags].concat())
}

#[test]
fn an_unsound_statement_stops_it_and_leaves_the_file_alone() {
    let folder = shop();
    for (policy, fault) in [
        (r#"sql: "SELECT * FROM missing""#, r#"no such table: missing|"missing" does not exist"#),
        (
            r#"sql: `DELETE FROM orders WHERE "custmer_id" <> :who`"#,
            r#"no such column|"custmer_id" does not exist"#,
        ),
        (r#"sql: "DELETE FROM orders WHERE id = :orderID""#, "did you mean :orderId?"),
        (r#"sql: "DELETE FROM orders WHERE id = :secret""#, ":secret is not one of its arguments"),
        (r#"sql: "DELETE FROM orders WHERE id = ?""#, "has no name|syntax error"),
        (r#"sql: "DELETE FROM orders WHERE id = $1""#, "has no name"),
        (r#"from_identity: {who: id}, sql: "DELETE FROM orders -- :who""#, "no statement uses :who"),
        (r#"side_effect: readonly, sql: "DELETE FROM orders RETURNING id""#, "its statement writes"),
        (r#"side_effect: readonly, sql: "WITH x AS (SELECT 1) DELETE FROM orders""#, "its statement writes"),
        (r#"side_effect: readonly, sql: ["SELECT 1", "SELECT 2"]"#, "a read is one statement"),
        (r#"side_effect: readonly, sql: "SELECT id, id FROM orders""#, "two columns"),
        (r#"side_effect: readonly, min_changes: 1, sql: "SELECT 1""#, "min_changes"),
        (r#"sql: "DELETE FROM notes; DELETE FROM orders""#, "one string holds one statement"),
        (r#"sql: ["DELETE FROM notes", "COMMIT"]"#, "statement 2: a statement starts with"),
        (r#"sql: "/* SELECT */ PRAGMA synchronous = OFF""#, "a statement starts with"),
        (r#"sql: "DROP TABLE orders""#, "a statement starts with"),
        (r#"description: "none""#, "no tool has `sql`"),
    ] {
        let schema = "argschemas: t: close({orderId: integer, who: string, secret: hide(1)})";
        folder.write("registry.aon", &format!("{schema}\ntools: t: {{{policy}}}"));
        let run = refused(&folder, &["--db", &place(&folder), "--tokens", "tokens.json"]);
        assert!(
            run.exit == 4 && fault.split('|').any(|words| run.stderr.contains(words)),
            "{policy}: {run:?}"
        );
    }
    assert!(is_postgres(&folder) || database(&folder).run("PRAGMA journal_mode") == ["delete"]);
}

#[test]
fn it_needs_a_database_and_sound_authentication() {
    let folder = crate::serve::shop();
    for (flags, file, fault) in [
        ("--db shop.db", "", "--tokens"),
        ("--db shop.db --tokens tokens.json", "", "cannot listen on"),
        ("--db typo.db --tokens tokens.json", "", "cannot open typo.db"),
        ("--db tokens.json --tokens tokens.json", "", "not a database"),
        ("--db shop.db --tokens tokens.json --session file", "{}", "--session"),
        ("--db shop.db --tokens file", "{}", "at least one token"),
        ("--db shop.db --tokens file", r#"{"": {}}"#, "entry 1"),
        ("--db shop.db --tokens file", r#"{"hunter2": null}"#, "a session is an object"),
        ("--db shop.db --tokens file", r#"{"hunter2": {}, "hunter2": {}}"#, "repeats a key"),
        ("--db shop.db --jwt-key file", "hunter2", "fewer than 32 bytes"),
        ("--db shop.db --jwt-key file", "\n", "is empty"),
        ("--db shop.db --jwt-key file", "-----BEGIN PUBLIC KEY-----\nhunter2hunter2", "public key"),
        ("--db shop.db --jwt-key file", r#"{"hunter2": "which is not a key of any kind"}"#, "no JWK"),
    ] {
        folder.write("file", file);
        let run = refused(&folder, &flags.split(' ').collect::<Vec<_>>());
        assert!(
            run.exit == 2 && run.stderr.contains(fault) && !run.stderr.contains("hunter2"),
            "{flags}: {run:?}"
        );
    }
    assert!(!folder.path("typo.db").exists());
}

#[test]
fn it_starts_only_on_the_expected_digest() {
    let folder = shop();
    let digest = folder.run(&["hash", "registry.aon"]).stdout;
    drop(Server::start(&folder, &["--expect-digest", digest.trim()]));
    folder.write("registry.aon", &folder.read("registry.aon").replace("ORDER BY id", "ORDER BY item"));
    let run = refused(
        &folder,
        &["--db", &place(&folder), "--tokens", "tokens.json", "--expect-digest", digest.trim()],
    );
    assert!(run.exit == 4 && run.stderr.contains("REGISTRY_MISMATCH"), "{run:?}");
}
