//! What the contract says of command lines, case by case.

use aontu_views::{Disk, Ground, Start, Word, shell};

/// Commands are joined by ` ; `. An unknown word is `?`, and an unknown number of them `*`.
fn listed_on(text: &str, ground: Ground<'_>) -> String {
    let word = |word: &Word| match word {
        Word::Known(text) => text.clone(),
        Word::Unknown => "?".to_owned(),
        Word::Several => "*".to_owned(),
    };
    let at = |start: &Start| match start {
        Start::Cwd => String::new(),
        Start::Folder(folder) => format!("@{folder}"),
        Start::Unknown => "@?".to_owned(),
    };
    let command = |command: shell::Command| {
        let mut parts =
            Vec::from_iter(command.env.iter().map(|(name, value)| format!("{name}:{}", word(value))));
        parts.push(command.program + &at(&command.start));
        parts.extend(command.args.iter().map(word));
        for (sign, files) in [("<", command.reads), (">", command.writes)] {
            parts.extend(files.iter().map(|file| format!("{sign}{}{}", word(&file.name), at(&file.start))));
        }
        parts.join(" ").trim().to_owned()
    };
    let commands = shell::read(text, &Start::Cwd, ground);
    commands.map_or("unknown".to_owned(), |commands| {
        Vec::from_iter(commands.into_iter().map(command)).join(" ; ")
    })
}

fn listed(text: &str) -> String {
    listed_on(text, Ground::default())
}

#[test]
fn a_line_is_listed_as_the_contract_says() {
    for (text, expected) in [
        ("", ""),
        ("a 'b c' | /bin/d \\e && (f; g) # h", "a b c ; /bin/d e ; f ; g"),
        ("( (a) )", "a"),
        ("A=1 B=\"$C\" a; D=2; >f", "A:1 B:? a ; D:2 ; >f"),
        ("export A=$B C=1", "A:? C:1 export ? C=1"),
        ("{ a; b <r; } >w 2>&1", "a >w ; b <r >w"),
        ("for f in x; do a \"$f\"; done", "f:? ; a ?"),
        ("a $b \"$c\" ~/d *.e {f,g}h $(i) `j`", "a * ? ? * fh gh * * ; i ; j"),
        (
            "sudo -u me env A=\"$B\" timeout 5 a >w",
            "sudo -u me env ? timeout 5 a >w ; env ? timeout 5 a >w ; A:? timeout 5 a >w ; A:? a >w",
        ),
        ("xargs -0 a -b", "xargs -0 a -b ; a -b *"),
        ("xargs -I{} a {} b", "xargs -I{} a {} b ; a ? b"),
        ("find . -exec a {} + -execdir b {} \\;", "find . -exec a {} + -execdir b {} ; ; a * ; b@? ?"),
        ("bash -lc 'a; b' >w", "bash -lc a; b >w ; a >w ; b >w"),
        ("bash build.sh", "bash build.sh"),
        ("command -v a", "command -v a"),
        ("time a b", "time a b ; a b"),
        ("[[ -f a ]] && [ \"$b\" = c ]", "[[ a ; [ ? = c ]"),
        ("set -euo pipefail; a <(b)", "set -euo pipefail ; a ? ; b"),
        ("a \"$(cat <<'E'\nIt's done (mostly).\nE\n)\"", "a ? ; cat"),
        ("cat >f <<E\n$(a)\nE", "cat <* >f ; a"),
        ("a <<<b; c <<<$d", "a ; c <*"),
        ("cd a && b && cd c && d; e", "cd a ; b@a ; cd@a c ; d@a/c ; e@?"),
        ("cd a && b || c", "cd a ; b@a ; c@?"),
        ("a || cd b && c", "a ; cd b ; c@?"),
        ("! cd a && b", "cd a ; b@?"),
        ("cd \"$a\" && b", "cd ? ; b@?"),
        ("command cd a && b", "command cd a ; cd a ; b@?"),
        ("(cd a && b); c", "cd a ; b@a ; c"),
        ("{ cd a && b >x; } >y", "cd a >y ; b@a >y >x@a"),
        ("while a; do cd b; done", "a@? ; cd@? b"),
    ] {
        assert_eq!(listed(text), expected, "{text}");
    }
}

#[test]
fn what_may_run_more_than_it_shows_is_unknown() {
    for text in [
        "a 'b",
        "eval a",
        "source a",
        ". a",
        "f() { a; }",
        "a | sh",
        "bash <a",
        "bash -s b",
        "bash /dev/stdin",
        "sh -c \"$a\"",
        "$a b",
        "\"$a\"",
        "command eval a",
        "env -S 'a b'",
        "sudo -s",
        "timeout $t a",
        "xargs sh -c",
        "xargs env",
        "find . $a",
        "watch a",
        "trap a EXIT",
        "alias a=b",
        "echo $((a))",
        "((a))",
        "echo ${a@P}",
        "echo ${!a}",
        "echo ${a[b]}",
        "echo ${a:-$(b)}",
        "echo ${a:=b}",
        "[[ $a -eq 1 ]]",
        "printf -v 'a[$(b)]' c",
        "read 'a[$(b)]'",
        "[ -v 'a[$(b)]' ]",
        "PS4='$(a)'",
        "BASH_ENV=a bash -c b",
        "CDPATH=/ cd a",
        "shopt -s dotglob",
        "a <(b)#; c",
        "a >&'$(b)'",
        "a \"$(b  #)\nc\n)\"",
        "a <<E \"$(b)\"\nE",
        "a <<E\nE\\\n\nb\nE",
        "a {Z..a}",
        "a &>f b",
        "a\0",
    ] {
        assert_eq!(listed(text), "unknown", "{text}");
    }
}

#[test]
fn a_glob_gives_its_present_matches_up_to_a_thousand() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("many")).unwrap();
    let names =
        ["b.rs", "a.rs", ".c.rs"].map(String::from).into_iter().chain((0..1001).map(|n| format!("many/{n}")));
    names.for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
    let disk = Disk::default();
    let listed = |text| listed_on(text, Ground { cwd: folder.path().to_str(), disk: Some(&disk) });
    assert_eq!(listed("a *.rs .c* '*'.rs x* */"), "a a.rs b.rs .c.rs *.rs x* many/");
    assert_eq!(listed("cd many && a 100?; b *.rs"), "cd many ; a@many 1000 ; b@? *");
    assert_eq!(listed("a many/*"), "a *");
}

#[test]
fn nesting_and_length_are_limited() {
    let openers = [
        "( ",
        "{ ",
        "$(",
        "\"$(",
        "${a:-",
        "$((",
        "a[",
        "{a,",
        "env ",
        "if ",
        "! ",
        "case a in a) ",
        "a <(",
        "[[ ( ",
        "$(')'",
    ];
    for (opener, count) in openers.into_iter().flat_map(|opener| [30, 190, 9000].map(|count| (opener, count)))
    {
        for text in [
            opener.repeat(count),
            format!("a <<E\n{}\nE", opener.repeat(count)),
            opener.repeat(count) + &") }".repeat(count),
        ] {
            assert!(
                shell::read(&text, &Start::Cwd, Ground::default())
                    .map_or(true, |commands| commands.len() <= 2),
                "{opener}"
            );
        }
    }
    assert_eq!(listed(&"a ".repeat(70_000)), "unknown");
    assert_eq!(shell::read(&"a b; ".repeat(10_000), &Start::Cwd, Ground::default()).unwrap().len(), 10_000);
}
