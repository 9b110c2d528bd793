#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "test helpers")]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use aontu_eval::{LoadError, Loader};
use aontu_files::{FileError, FileLoader, Includes, RevisionLoader, Trust, read, write_atomically};
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn an_include_is_named_relative_to_the_file_that_names_it() {
    let root = folder(&[("app/lib/a.aon", "a"), ("app/b.aon", "b")]);
    let mut loader = FileLoader::rooted(root.path());
    assert_eq!(loader.load("app/main.aon", "./lib/a.aon").unwrap().name, "app/lib/a.aon");
    assert_eq!(loader.load("app/lib/a.aon", "../b.aon").unwrap().name, "app/b.aon");
}

#[test]
fn climbing_out_of_a_linked_folder_reaches_its_real_parent() {
    let root = folder(&[("real/app/main.aon", ""), ("real/base.aon", "real"), ("base.aon", "decoy")]);
    symlink("real/app", root.path().join("app")).unwrap();
    let source = FileLoader::rooted(root.path()).load("app/main.aon", "../base.aon").unwrap();
    assert_eq!((source.name.as_str(), source.bytes.as_slice()), ("app/../base.aon", b"real".as_slice()));
}

#[test]
fn nothing_outside_the_root_is_read_or_revealed() {
    let root = folder(&[("app/main.aon", ""), ("app2/other.aon", "")]);
    symlink("../app2", root.path().join("app/link")).unwrap();
    let mut loader = FileLoader::rooted(&root.path().join("app"));
    for path in ["../app2/other.aon", "../app2/absent.aon", "./link/other.aon", "./link/absent.aon"] {
        assert!(matches!(loader.load("main.aon", path), Err(LoadError::Denied(_))), "{path}");
    }
    assert!(matches!(loader.load("main.aon", "./absent.aon"), Err(LoadError::NotFound)));
}

#[test]
fn a_pipe_is_refused_without_being_opened() {
    let root = folder(&[]);
    assert!(Command::new("mkfifo").arg(root.path().join("pipe.aon")).status().unwrap().success());
    let mut loader = FileLoader::rooted(root.path());
    assert!(matches!(loader.load("main.aon", "./pipe.aon"), Err(LoadError::Unreadable(_))));
    assert!(!loader.snapshot().is_stale());
}

#[test]
fn a_snapshot_sees_an_edit_of_the_same_size_and_a_file_that_appears() {
    let root = folder(&[("main.aon", "a: 1")]);
    let entry = root.path().join("main.aon");
    let (_, loader) = Includes::default().open(&entry).unwrap();
    assert!(!loader.snapshot().is_stale());
    fs::write(&entry, "a: 2").unwrap();
    assert!(loader.snapshot().is_stale());

    let (source, mut loader) = Includes::default().open(&entry).unwrap();
    assert!(loader.load(&source.name, "./later.aon").is_err());
    assert!(!loader.snapshot().is_stale());
    fs::write(root.path().join("later.aon"), "").unwrap();
    assert!(loader.snapshot().is_stale());
}

#[test]
fn a_read_stops_at_its_limit() {
    let root = folder(&[("five", "12345")]);
    assert_eq!(read(&root.path().join("five"), 5).unwrap(), b"12345");
    assert!(matches!(read(&root.path().join("five"), 4), Err(FileError::TooLarge { limit: 4, .. })));
}

#[test]
fn a_write_keeps_the_mode_and_the_link() {
    let root = folder(&[("real.aon", "old")]);
    let (real, link) = (root.path().join("real.aon"), root.path().join("link.aon"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real.aon", &link).unwrap();
    write_atomically(&link, b"new").unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&real).unwrap(), b"new");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
}

fn git(folder: &Path, arguments: &[&str]) {
    let identity =
        ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    let output = Command::new("git").current_dir(folder).args(identity).args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_revision_supplies_the_entry_and_its_includes() {
    let root = folder(&[("app/main.aon", "old main"), ("lib/base.aon", "old base")]);
    for step in [&["init"][..], &["add", "."], &["commit", "-m", "First"]] {
        git(root.path(), step);
    }
    let entry = root.path().join("app/main.aon");
    fs::write(&entry, "new main").unwrap();
    fs::remove_dir_all(root.path().join("lib")).unwrap();

    let (source, mut loader) = RevisionLoader::open(&Includes::default(), "HEAD", &entry).unwrap();
    assert_eq!(source.bytes, b"old main");
    assert_eq!(loader.load(&source.name, "../lib/base.aon").unwrap().bytes, b"old base");
    assert!(matches!(loader.load(&source.name, "./absent.aon"), Err(LoadError::NotFound)));

    let confined = Includes { trust: Trust::EntryFolder, ..Includes::default() };
    let (source, mut loader) = RevisionLoader::open(&confined, "HEAD", &entry).unwrap();
    assert!(matches!(loader.load(&source.name, "../lib/base.aon"), Err(LoadError::Denied(_))));
    assert!(RevisionLoader::open(&confined, "--no-such-revision", &entry).is_err());
}

#[test]
fn a_revision_reads_a_submodule_at_its_recorded_commit() {
    let root = folder(&[("app/main.aon", "main"), ("lib/in/base.aon", "old base")]);
    let commit_all = |folder: &Path| {
        [&["init"][..], &["add", "."], &["commit", "-m", "Save"]].iter().for_each(|step| git(folder, step))
    };
    let library = root.path().join("lib");
    commit_all(&library);
    commit_all(root.path());
    fs::write(library.join("in/base.aon"), "new base").unwrap();
    commit_all(&library);

    let entry = root.path().join("app/main.aon");
    let (source, mut loader) = RevisionLoader::open(&Includes::default(), "HEAD", &entry).unwrap();
    assert_eq!(loader.load(&source.name, "../lib/in/base.aon").unwrap().bytes, b"old base");
    assert!(matches!(loader.load(&source.name, "../lib/absent.aon"), Err(LoadError::NotFound)));
    fs::remove_dir_all(library.join(".git")).unwrap();
    let unread = loader.load(&source.name, "../lib/in/base.aon");
    assert!(matches!(unread, Err(LoadError::Unreadable(cause)) if cause.contains("submodule")));
}
