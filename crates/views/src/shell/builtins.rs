//! The shell's own commands that run text, or that change what later words mean.

use super::words::Argument;
use crate::{Unknown, Word, unknown_if};

const RUNS_TEXT: Unknown = Unknown("the command line runs text as commands, as `eval` and `source` do");
const CHANGES_SHELL: Unknown = Unknown("the command line changes how the shell reads what follows");
const ODD_VARIABLE: Unknown = Unknown("the command line names a variable in a way that can run a command");

/// Variables whose value the shell runs, works out, or expands words by.
const POWERFUL: [&str; 11] = [
    "CDPATH",
    "GLOBIGNORE",
    "HISTCMD",
    "OPTIND",
    "PROMPT_COMMAND",
    "PS4",
    "RANDOM",
    "SECONDS",
    "SHELLOPTS",
    "SRANDOM",
    "ZDOTDIR",
];

pub fn check_variable(name: &str) -> Result<(), Unknown> {
    unknown_if(!super::is_name(name), ODD_VARIABLE.0)?;
    unknown_if(name.starts_with("BASH") || POWERFUL.contains(&name), CHANGES_SHELL.0)
}

/// Whether its arguments are assignments.
pub fn declares(program: &str) -> bool {
    matches!(program, "export" | "declare" | "typeset" | "local" | "readonly")
}

/// Whether these letters of `set`, or of a shell's command line, leave words as they are.
pub fn are_harmless_flags(letters: &str) -> bool {
    letters.chars().all(|letter| "euvxoE".contains(letter))
}

pub fn is_harmless_option(name: &str) -> bool {
    matches!(name, "errexit" | "nounset" | "pipefail" | "verbose" | "xtrace")
}

pub fn check(program: &str, args: &[Argument]) -> Result<(), Unknown> {
    let variable = |name: Option<&str>| check_variable(name.ok_or(ODD_VARIABLE)?);
    let is_flag = |arg: &Argument, letters: &str| {
        let flags = arg.known().and_then(|arg| arg.strip_prefix('-'));
        flags.is_some_and(|flags| flags.chars().all(|flag| letters.contains(flag)))
    };
    match program {
        "eval" | "source" | "." | "trap" | "fc" | "mapfile" | "readarray" | "bind" | "compgen"
        | "complete" => Err(RUNS_TEXT),
        "jobs" if !args.iter().all(|arg| is_flag(arg, "lnprs")) => Err(RUNS_TEXT),
        "let" => Err(super::syntax::ARITHMETIC),
        "alias" | "enable" | "hash" | "shopt" | "setopt" | "unsetopt" | "emulate" if !args.is_empty() => {
            Err(CHANGES_SHELL)
        }
        "set" => {
            let is_harmless = |arg: &str| match arg.strip_prefix(['-', '+']) {
                Some(letters) => are_harmless_flags(letters),
                None => is_harmless_option(arg),
            };
            let mut options = args.iter().take_while(|arg| arg.known() != Some("--"));
            unknown_if(!options.all(|arg| arg.known().is_some_and(is_harmless)), CHANGES_SHELL.0)
        }
        // Each of these works out a subscript in a variable's name.
        _ if declares(program) => args.iter().filter(|arg| !is_flag(arg, "prx")).try_for_each(|arg| {
            let assignment = arg.assignment();
            // Only `export` never takes a value for an array's members.
            let may_be_array =
                |(_, value): &(String, Word)| value.known().is_none_or(|value| value.starts_with('('));
            unknown_if(program != "export" && assignment.as_ref().is_some_and(may_be_array), ODD_VARIABLE.0)?;
            variable(assignment.as_ref().map(|(name, _)| name.as_str()).or(arg.known()))
        }),
        "read" | "unset" | "getopts" => {
            args.iter().filter(|arg| !is_flag(arg, "frsv")).try_for_each(|arg| variable(arg.known()))
        }
        "wait" => unknown_if(
            args.iter().any(|arg| arg.known().is_none() || arg.start().contains('p')),
            ODD_VARIABLE.0,
        ),
        "printf" => unknown_if(
            args.first().is_some_and(|arg| arg.may_be("-v") || arg.start().starts_with("-v")),
            ODD_VARIABLE.0,
        ),
        "test" | "[" => {
            let tests_odd_name = |pair: &[Argument]| {
                pair[0].may_be("-v") && pair[1].known().is_none_or(|name| name.contains('['))
            };
            let is_split = args.iter().any(|arg| arg.word == Word::Several);
            unknown_if(is_split || args.windows(2).any(tests_odd_name), ODD_VARIABLE.0)
        }
        _ => Ok(()),
    }
}
