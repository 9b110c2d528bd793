//! Generated command lines, run by Bash in a temporary folder where the only programs are stubs that log
//! their arguments, and a few wrappers. No generated path leaves that folder.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use aontu_views::shell::{self, File};
use aontu_views::{Disk, Ground, Start, Word};
use fastrand::Rng;

use crate::{pick, rounds};

const STUB: &str = "#!/bin/sh\nprintf '%s\\0' \"${0##*/}\" \"$PWD\" \"$@\" > \"$LOG/$$\"\necho 'out put'\n";
const FILES: [&str; 5] = ["a.txt", "b.txt", ".hidden.txt", "d/c.txt", "d/e f.txt"];

fn word(random: &mut Rng, depth: u32) -> String {
    const PLAIN: [&str; 36] = [
        "x",
        "-f",
        "'a b'",
        "\"a;b\"",
        "a\\ b",
        "''",
        "\"\"",
        "$V",
        "\"$V\"",
        "${V:-y}",
        "\"${V#a}\"",
        "*.txt",
        "d/*",
        "?.txt",
        "[ab].txt",
        "'*'",
        "none*",
        "{p,q}",
        "k{1..3}",
        "{,z}",
        "{}",
        "a#b",
        "$'t\\tu'",
        "\\$V",
        "\"\\$V\\q\"",
        "$((1+2))",
        "k=v",
        "k=~",
        "~",
        "é",
        "\"$@\"",
        "x\\\ny",
        "'(c)'",
        "\"it's\"",
        "[",
        "$",
    ];
    match random.u32(..if depth == 0 { 10 } else { 14 }) {
        0..8 => pick(random, &PLAIN).to_owned(),
        8 | 9 => [pick(random, &PLAIN), pick(random, &PLAIN)].concat(),
        10 => format!("$({} )", list(random, depth - 1)),
        11 => format!("\"$( {})\"", list(random, depth - 1)),
        12 => format!("`{}`", simple(random, 0)),
        _ => format!("<({})", simple(random, depth - 1)),
    }
}

fn simple(random: &mut Rng, depth: u32) -> String {
    const WRAPPERS: [&str; 13] = [
        "env ",
        "env -u V K=1 ",
        "nice -n 1 ",
        "nice -2 ",
        "timeout -k5 9 ",
        "command ",
        "time ",
        "K=$V ",
        "env -C d ",
        "one | xargs ",
        "one | xargs -I x ",
        "one | xargs -rn1 ",
        "! ",
    ];
    let mut text = String::from(if random.u8(..3) == 0 { pick(random, &WRAPPERS) } else { "" });
    text += pick(random, &["one", "two", "t''wo", "\\one", "\"three\""]);
    for _ in 0..random.u8(..3) {
        text = text + " " + &word(random, depth);
    }
    text + if random.u8(..3) == 0 { redirection(random) } else { "" }
}

fn redirection(random: &mut Rng) -> &'static str {
    pick(
        random,
        &[
            " >o1",
            " >> 'o 2'",
            " 2>o3",
            " &>o4",
            " >&o5",
            " 2>&1",
            " <a.txt",
            " <>o6",
            " >|o7",
            " >\"$V\"",
            " <<<$V",
        ],
    )
}

fn list(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return simple(random, 0);
    }
    let (kind, end) = (random.u8(..16), redirection(random));
    let mut part = || list(random, depth - 1);
    match kind {
        0 => format!("{} && {}", part(), part()),
        1 => format!("{} || {}", part(), part()),
        2 => format!("{}; {}", part(), part()),
        3 => format!("{} | {}", part(), part()),
        4 => format!("( {} ){end}", part()),
        5 => format!("{{ {}; }}{end}", part()),
        6 => format!("if {}; then {}; else {}; fi", part(), part(), part()),
        7 => format!("for V in 1 2; do {}; done", part()),
        8 => format!("cd d && {}", part()),
        9 => format!("bash -ec '{}'", part().replace('\'', "'\\''")),
        10 => format!("sh -c '{}'", part().replace('\'', "'\\''")),
        11 => format!("find . -name a.txt -exec two {{}} + -exec one x{{}} \\; # three\n{}", part()),
        12 => format!("one <<E\n$( {} ) 'E'\nE\ntwo \"$(one <<'E'\n$(three)\nE\n)\"", part()),
        13 => format!("case $V in a*|b) {};; *) {};; esac", part(), part()),
        _ => simple(random, depth),
    }
}

/// Half the lines get stray syntax, which is where two parsers part ways.
fn line(seed: u64) -> String {
    const STRAY: [&str; 34] = [
        "'", "\"", "\\", "#", " #", "\n", "\\\n", "(", ")", "$(", "${", "}", "{", "`", ";", "&", "|", "<<E",
        "\nE\n", "$", "$'", " ", "[", "]", ",", "=", "!", "<", ">", "\t", "\r", "-", "; three ", "$(three)",
    ];
    let random = &mut Rng::with_seed(seed);
    let depth = random.u32(..3);
    let mut text = list(random, depth);
    for _ in 0..seed % 2 * random.u64(1..4) {
        let at = text.floor_char_boundary(random.usize(..=text.len()));
        text.insert_str(at, pick(random, &STRAY));
    }
    // Nothing may come between `d` and its slash, or a path would start at the root.
    if text.matches('/').count() == text.matches(" d/").count() { text } else { text.replace('/', "") }
}

fn fits(listed: &[Word], real: &[&str]) -> bool {
    match (listed, real) {
        ([], _) => real.is_empty(),
        ([Word::Several, rest @ ..], _) => (0..=real.len()).any(|taken| fits(rest, &real[taken..])),
        ([first, rest @ ..], [word, others @ ..]) => {
            first.known().is_none_or(|known| known == *word) && fits(rest, others)
        }
        (_, []) => false,
    }
}

fn folder(start: &Start, work: &Path) -> Option<PathBuf> {
    match start {
        Start::Cwd => Some(work.to_owned()),
        Start::Folder(folder) => Some(work.join(&**folder)),
        Start::Unknown => None,
    }
}

fn files(folder: &Path) -> BTreeSet<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { [path].into() }).collect()
}

#[test]
fn all_that_bash_runs_or_writes_was_listed() {
    let root = tempfile::tempdir().unwrap();
    let bin = root.path().join("bin");
    fs::create_dir(&bin).unwrap();
    for stub in ["one", "two", "three"] {
        fs::write(bin.join(stub), STUB).unwrap();
        fs::set_permissions(bin.join(stub), fs::Permissions::from_mode(0o755)).unwrap();
    }
    for real in ["bash", "sh", "env", "nice", "timeout", "xargs", "find"] {
        let path = std::env::var_os("PATH").unwrap();
        let found = std::env::split_paths(&path).map(|folder| folder.join(real)).find(|path| path.exists());
        symlink(found.unwrap(), bin.join(real)).unwrap();
    }

    let (mut read, mut runs, mut written, mut faults) = (0, 0, 0, Vec::new());
    for seed in rounds(600) {
        let text = line(seed);
        // A line may leave a stub running, so each has folders of its own.
        let own = tempfile::tempdir_in(&root).unwrap();
        let [log, work] = ["log", "work"].map(|name| own.path().canonicalize().unwrap().join(name));
        for folder in [&log, &work] {
            fs::create_dir_all(folder.join("d")).unwrap();
        }
        FILES.iter().for_each(|file| fs::write(work.join(file), "").unwrap());
        let (before, disk) = (files(&work), Disk::default());
        let Ok(listed) = shell::read(&text, &Start::Cwd, Ground { cwd: work.to_str(), disk: Some(&disk) })
        else {
            continue;
        };
        read += 1;
        Command::new(bin.join("bash"))
            .args(["--norc", "-c", "--", &text])
            .current_dir(&work)
            .env_clear()
            .envs([("PATH", &bin), ("LOG", &log), ("HOME", &work), ("V", &"a b".into())])
            .stdin(Stdio::null())
            .output()
            .unwrap();

        let made: Vec<_> = files(&work).difference(&before).cloned().collect();
        // A glob gives its present matches, and the line itself may add to them.
        let may_match_more = !made.is_empty() && text.contains(['*', '?']);
        for run in files(&log) {
            let run = String::from_utf8_lossy(&fs::read(run).unwrap()).into_owned();
            let [program, cwd, args @ ..] = &Vec::from_iter(run.split_terminator('\0'))[..] else { continue };
            runs += 1;
            let is_it = |command: &shell::Command| {
                command.program == *program
                    && (may_match_more || fits(&command.args, args))
                    && folder(&command.start, &work).is_none_or(|folder| folder == Path::new(cwd))
            };
            if !listed.iter().any(is_it) {
                faults.push(format!("{text:?} ran {program} {args:?} in {cwd}"));
            }
        }
        for path in made {
            written += 1;
            let is_it = |file: &File| match (file.name.known(), folder(&file.start, &work)) {
                (Some(name), Some(folder)) => folder.join(name) == path,
                (Some(name), None) => path.ends_with(name),
                (None, _) => true,
            };
            if !listed.iter().flat_map(|command| &command.writes).any(is_it) {
                faults.push(format!("{text:?} wrote {path:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    println!("{read} of {} lines were read; they made {runs} runs and {written} files", rounds(600).end);
    assert!(read * 2 > rounds(600).end && runs > read && written * 10 > read);
}

#[test]
fn any_text_gets_an_answer() {
    const PIECES: [&str; 30] = [
        "a",
        " ",
        "  ",
        "\n",
        "\t",
        "'",
        "\"",
        "\\",
        "`",
        "$",
        "$(",
        "${",
        "$((",
        "$[",
        "(",
        ")",
        "{",
        "}",
        "[",
        "]",
        "<<",
        "<<-",
        "<",
        "#",
        ";",
        ",",
        "..",
        "=",
        "99999999999999999999",
        "-",
    ];
    for seed in rounds(20_000) {
        let random = &mut Rng::with_seed(seed);
        let text: String = (0..random.u8(1..12)).map(|_| pick(random, &PIECES)).collect();
        let answer = shell::read(&text, &Start::Cwd, Ground::default());
        assert!(answer.err().is_none_or(|why| why.0 != "the parser failed on it"), "{text:?}");
    }
}
