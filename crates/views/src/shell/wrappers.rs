//! Programs that run another command, and where in their arguments it is.

use super::builtins;
use super::words::Argument;
use crate::{Unknown, Word, unknown_if};

const UNREAD: Unknown = Unknown("a program in the command line runs a command that cannot be picked out");

/// Something that a wrapper runs.
pub enum Inner {
    Command { words: Vec<Argument>, env: Vec<(String, Word)>, is_elsewhere: bool },
    Script { text: String, is_posix: bool },
}

/// A wrapper's options, each with a space on both sides. With any other, its command is unknown.
struct Options {
    flags: &'static str,
    with_value: &'static str,
    /// How many arguments stand between the options and the command.
    operands: usize,
}

fn options(program: &str) -> Option<Options> {
    let (flags, with_value, operands) = match program {
        "builtin" | "busybox" | "toybox" | "nohup" | "noglob" | "nocorrect" | "unbuffer" | "chronic" => {
            ("", "", 0)
        }
        "caffeinate" => (" -d -i -m -s -u ", " -t -w ", 0),
        "chrt" => (" -b -f -i -o -r ", "", 1),
        "command" => (" -p -v -V ", "", 0),
        "doas" => (" -n ", " -u ", 0),
        "env" => (" -i -v --ignore-environment ", " -u --unset -C --chdir ", 0),
        "exec" => (" -c -l ", " -a ", 0),
        "flock" => (" -n -s -x -o --nonblock --shared --exclusive ", " -w --timeout -E ", 1),
        "ionice" => (" -t ", " -c --class -n --classdata ", 0),
        "nice" => (" -0 -1 -2 -3 -4 -5 -6 -7 -8 -9 ", " -n --adjustment ", 0),
        "setsid" => (" -c -f -w --fork --wait ", "", 0),
        "stdbuf" => ("", " -i -o -e --input --output --error ", 0),
        "sudo" => (
            " -A -b -E -H -k -n -P -S --non-interactive --preserve-env ",
            " -u --user -g --group -p -D --chdir ",
            0,
        ),
        "taskset" => (" -a -c --cpu-list ", "", 1),
        "time" => (" -p -v -l --portability --verbose ", " -f --format ", 0),
        "timeout" | "gtimeout" => {
            (" -v --verbose --foreground --preserve-status ", " -k --kill-after -s --signal ", 1)
        }
        "xargs" => (
            " -0 -r -t -x --null --no-run-if-empty --verbose ",
            " -a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars ",
            0,
        ),
        _ => return None,
    };
    Some(Options { flags, with_value, operands })
}

pub fn inner(program: &str, args: &[Argument]) -> Result<Vec<Inner>, Unknown> {
    // A file system may ignore letter case.
    let program = program.rsplit('/').next().unwrap_or(program).to_ascii_lowercase();
    if matches!(args, [only] if matches!(only.known(), Some("--version" | "--help"))) {
        return Ok(Vec::new());
    }
    match program.as_str() {
        "find" => find(args),
        "bash" | "rbash" => shell(args, false),
        "sh" | "dash" | "ash" | "ksh" | "mksh" | "zsh" => shell(args, true),
        "csh" | "tcsh" | "fish" | "pwsh" | "powershell" | "su" | "runuser" | "sg" | "pkexec" | "run0"
        | "watch" | "parallel" | "script" | "chroot" | "nsenter" | "unshare" | "setpriv" | "prlimit"
        | "setarch" | "numactl" | "fakeroot" | "systemd-run" | "strace" | "ltrace" | "entr" => Err(UNREAD),
        program => options(program).map_or(Ok(Vec::new()), |options| wrapped(program, &options, args)),
    }
}

/// The options that were given, with their values, and what follows them.
type Given<'a> = (Vec<(String, Option<&'a str>)>, &'a [Argument]);

impl Options {
    fn read<'a>(&self, mut args: &'a [Argument]) -> Result<Given<'a>, Unknown> {
        let has = |list: &str, option: &str| list.split(' ').any(|own| own == option);
        let mut given = Vec::new();
        while let [first, rest @ ..] = args
            && (first.start().starts_with('-') || first.may_be("-"))
        {
            let text = first.known().filter(|text| *text != "-").ok_or(UNREAD)?;
            args = rest;
            if text == "--" {
                break;
            }
            // Each option in the word, and the text that is attached to it.
            let spelled: Vec<(String, Option<&str>)> = match text.split_once('=') {
                Some((long, value)) if text.starts_with("--") => vec![(long.to_owned(), Some(value))],
                _ if text.starts_with("--") => vec![(text.to_owned(), None)],
                _ => {
                    let after = |at: usize| text.get(at + 1..).filter(|rest| !rest.is_empty());
                    text.char_indices()
                        .skip(1)
                        .map(|(at, letter)| (format!("-{letter}"), after(at)))
                        .collect()
                }
            };
            for (option, mut value) in spelled {
                if has(self.flags, &option) {
                    given.push((option, None));
                    continue;
                }
                unknown_if(!has(self.with_value, &option), UNREAD.0)?;
                if value.is_none() {
                    let (next, rest) =
                        args.split_first().filter(|(next, _)| next.word != Word::Several).ok_or(UNREAD)?;
                    (value, args) = (next.known(), rest);
                }
                given.push((option, value));
                break;
            }
        }
        let (operands, rest) = args.split_at(self.operands.min(args.len()));
        unknown_if(operands.iter().any(|operand| operand.word == Word::Several), UNREAD.0)?;
        Ok((given, rest))
    }
}

fn wrapped(program: &str, options: &Options, args: &[Argument]) -> Result<Vec<Inner>, Unknown> {
    let (given, mut rest) = options.read(args)?;
    let last = |names: &[&str]| given.iter().rfind(|(option, _)| names.contains(&option.as_str()));
    let mut env = Vec::new();
    while let [first, after @ ..] = rest
        && let Some(assignment) = first.assignment()
    {
        // After the keyword `time` it is an assignment, and after the program it is a program.
        unknown_if(!matches!(program, "env" | "sudo"), UNREAD.0)?;
        env.push(assignment);
        rest = after;
    }
    let mut words = rest.to_vec();
    match (program, last(&["-I"])) {
        ("command", _) if last(&["-v", "-V"]).is_some() => words.clear(),
        ("xargs", replaced) => {
            if words.is_empty() {
                words.push(Argument::new(Word::Known("echo".to_owned())));
            }
            if let Some((_, mark)) = replaced {
                words = filled(&words, mark.ok_or(UNREAD)?);
            }
            // A later count cancels the replacing.
            if replaced.is_none() || last(&["-L", "-n", "--max-args"]).is_some() {
                words.push(Argument::new(Word::Several));
            }
        }
        _ => {}
    }
    let is_elsewhere = last(&["-C", "-D", "--chdir"]).is_some();
    Ok(Vec::from_iter((!words.is_empty()).then_some(Inner::Command { words, env, is_elsewhere })))
}

/// The words, once the wrapper has put something in the place of each mark.
fn filled(words: &[Argument], mark: &str) -> Vec<Argument> {
    let fill = |argument: &Argument| match &argument.word {
        Word::Known(text) if !text.contains(mark) => argument.clone(),
        Word::Known(_) | Word::Unknown => Argument::new(Word::Unknown),
        Word::Several => argument.clone(),
    };
    words.iter().map(fill).collect()
}

/// Every `-exec` counts, even one that may be another's argument: the one before it may be a mere value.
fn find(args: &[Argument]) -> Result<Vec<Inner>, Unknown> {
    const ACTIONS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];
    const MOST_ACTIONS: usize = 16;
    unknown_if(args.iter().any(|arg| arg.word == Word::Several), UNREAD.0)?;
    let last_end = args.iter().rposition(|arg| arg.may_be(";") || arg.may_be("+")).unwrap_or(0);
    let mut inner = Vec::new();
    for (at, arg) in
        args[..last_end].iter().enumerate().filter(|(_, arg)| ACTIONS.iter().any(|action| arg.may_be(action)))
    {
        let (action, rest) = (arg.known().ok_or(UNREAD)?, &args[at + 1..]);
        let is_batch =
            |end: usize| end > 0 && rest[end].known() == Some("+") && rest[end - 1].known() == Some("{}");
        let end = (0..rest.len()).find(|&end| rest[end].may_be(";") || is_batch(end)).ok_or(UNREAD)?;
        unknown_if(end == 0 || rest[end].known().is_none() || inner.len() == MOST_ACTIONS, UNREAD.0)?;
        let mut words = filled(&rest[..end], "{}");
        if is_batch(end) {
            words[end - 1].word = Word::Several;
        }
        inner.push(Inner::Command { words, env: Vec::new(), is_elsewhere: action.ends_with("dir") });
    }
    Ok(inner)
}

fn shell(args: &[Argument], is_posix: bool) -> Result<Vec<Inner>, Unknown> {
    const READS_INPUT: Unknown = Unknown("a shell in the command line reads its script from its input");
    let (mut args, mut has_script) = (args.iter().map(|arg| arg.known().ok_or(UNREAD)), false);
    let operand = loop {
        let arg = args.next().ok_or(READS_INPUT)??;
        match arg.strip_prefix(['-', '+']) {
            None => break arg,
            Some("" | "-") => break args.next().ok_or(READS_INPUT)??,
            Some("-login" | "-noprofile" | "-norc") => {}
            Some(letters) => {
                unknown_if(!builtins::are_harmless_flags(&letters.replace(['c', 'l', 'n'], "")), UNREAD.0)?;
                has_script |= letters.contains('c');
                for _ in letters.matches('o') {
                    unknown_if(!builtins::is_harmless_option(args.next().ok_or(UNREAD)??), UNREAD.0)?;
                }
            }
        }
    };
    if has_script {
        return Ok(vec![Inner::Script { text: operand.to_owned(), is_posix }]);
    }
    let is_stream =
        |step: &str| matches!(step, "dev" | "proc" | "fd" | "stdin") || step.parse::<u32>().is_ok();
    unknown_if(operand.split('/').any(is_stream), READS_INPUT.0)?;
    // A script in a file is a program like any other.
    Ok(Vec::new())
}
