use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use aontu_views::{Disk, Ground, Places, Start};

use crate::{pick, rounds};

#[test]
fn under_agrees_with_where_the_file_system_puts_a_file() {
    const STEPS: [&str; 12] =
        ["in", "in", "sub", "out", "..", ".", "", "away", "back", "near", "round", "dangling"];
    let temporary = tempfile::tempdir().unwrap();
    // Deep enough that no generated path climbs out.
    let root = temporary.path().canonicalize().unwrap().join("1/2/3/4/5/6/7");
    for folder in ["in/sub/in", "out/sub", "in/in"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    let links = [
        ("in/away", "../out/sub"),
        ("out/back", "../in/sub"),
        ("in/near", "sub"),
        ("in/round", "round"),
        ("in/dangling", "../out/new"),
    ];
    links.iter().for_each(|(link, target)| symlink(target, root.join(link)).unwrap());
    let (inside, mut counts) = (root.join("in"), [0; 3]);
    let places = Places::folders(inside.to_str()).unwrap();
    for seed in rounds(4000) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut steps = Vec::from_iter((0..random.u8(..5)).map(|_| pick(random, &STEPS)));
        steps.push(pick(random, &["new", "new", "dangling"]));
        let (path, disk) = (format!("./{}", steps.join("/")), Disk::default());
        let answer = places.admits(&path, &Start::Cwd, Ground { cwd: inside.to_str(), disk: Some(&disk) });
        if fs::write(inside.join(&path), "").is_err() {
            continue;
        }
        let real = inside.join(&path).canonicalize().unwrap();
        fs::remove_file(&real).unwrap();
        assert!(answer.is_err() || answer == Ok(real.starts_with(&inside)), "{path} is {real:?}");
        assert!(
            answer.is_ok()
                || links.iter().any(|(link, _)| steps.iter().any(|step| Path::new(link).ends_with(step)))
        );
        counts[answer.map_or(2, usize::from)] += 1;
    }
    assert!(counts.iter().all(|count| *count > 50), "{counts:?}");
}

#[test]
fn text_alone_is_resolved_as_the_contract_says() {
    for (folder, cwd, path, expected) in [
        ("/a/b/", None, "/a//b/./c/..", Some(true)),
        ("/a/b", None, "/a/bc", Some(false)),
        ("/a", None, "/../../a/b", Some(true)),
        ("/", None, "b", Some(true)),
        ("/a", None, "b", None),
        (".", None, "/a", None),
        (".", None, "../a", None),
        ("..", None, "a", Some(true)),
        ("a", None, "b", Some(false)),
        ("/a", Some("/a/b"), "../c", Some(true)),
        (".", Some("/a"), "/a/b", Some(true)),
        ("/a", None, "/A/b", None),
        (".", None, "~/a", None),
        (".", None, "a\\..\\..", None),
        (".", None, "C:/a", None),
        (".", None, "file:///a", None),
        (".", None, "", None),
    ] {
        let answer = Places::folders([folder]).unwrap().admits(path, &Start::Cwd, Ground { cwd, disk: None });
        assert_eq!(answer.ok(), expected, "{path} under {folder}");
    }
}

#[test]
fn a_pattern_matches_step_by_step() {
    for (patterns, path, expected) in [
        ("/a/*", "/a/.b", Some(true)),
        ("/a/*", "/a/b/c", Some(false)),
        ("/a/**/c", "/a/c", Some(true)),
        ("/a/**/b/**/c", "/a/b/x/b/.y/c", Some(true)),
        ("/a/**/b/**/c", "/a/x/c", Some(false)),
        ("**/.env", ".env", Some(true)),
        ("**/.env", "/a/.env/", Some(true)),
        ("**/.env", "src/a", Some(false)),
        ("**/.env", "/a/.Env", None),
        ("**/*.key", "/é.\u{212a}ey", None),
        ("/ab*ba", "/aba", Some(false)),
        ("**/é*", "/É", None),
        ("**/.ssh/**", "/h/.ssh", None),
        ("**/*.{pem,key}", "/a.key", Some(true)),
        ("**/[^a]?", "/ab", Some(false)),
        ("*.md", "a/../b.md", Some(true)),
        ("*.md", "/b.md", None),
        ("**/.env.* !**/*.example", "/.env.example", Some(false)),
    ] {
        let answer =
            Places::patterns(patterns.split(' ')).unwrap().admits(path, &Start::Cwd, Ground::default());
        assert_eq!(answer.ok(), expected, "{path} against {patterns}");
    }
    for faulty in ["", "~/a", "a[", "**.md", "*/../a", "!a"] {
        assert!(Places::patterns([faulty]).is_err(), "{faulty}");
    }
}

#[test]
fn links_and_folders_show_what_they_hold() {
    let root = tempfile::tempdir().unwrap();
    for file in ["deep/er/.env", "plain/a", "skipped/vendor/.env", "linked/a"] {
        fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
        fs::write(root.path().join(file), "").unwrap();
    }
    symlink("../deep/er/.env", root.path().join("linked/notes")).unwrap();
    symlink("plain", root.path().join("alias")).unwrap();
    let (secrets, disk) = (Places::patterns(["**/.env", "!**/vendor"]).unwrap(), Disk::default());
    let ground = Ground { cwd: root.path().to_str(), disk: Some(&disk) };
    assert!(secrets.admits("linked/notes", &Start::Cwd, ground).is_err());
    let held = ["deep", "plain", "skipped", "linked", "deep/er/.env", "absent"]
        .map(|path| secrets.is_held_by(path, &Start::Cwd, ground).ok());
    assert_eq!(held, [Some(true), Some(false), Some(false), None, Some(true), Some(false)]);
    assert!(secrets.is_held_by("plain", &Start::Cwd, Ground { disk: None, ..ground }).is_err());
    // A folder that is itself named through a link is the same folder.
    assert_eq!(Places::folders(["alias"]).unwrap().admits("plain/a", &Start::Cwd, ground), Ok(true));
}
