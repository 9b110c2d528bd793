//! The command line: finding the verb, parsing its arguments and ending the process.

mod documents;
mod door;
mod drift;
mod hosts;
mod importing;
#[cfg(any(feature = "mcp", feature = "serve"))]
mod listen;
mod reply;
#[cfg(feature = "mcp")]
mod servers;
mod starter;
mod tally;
mod verbs;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use aontu_analysis::frames;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgMatches, Command};

use reply::{Outcome, Reply, exit};
use verbs::{BARE, GROUPS, OPTIONAL, VERBS};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A verb is its arguments and what it does with them. List it in `verbs::VERBS`.
trait Verb: clap::Args + clap::FromArgMatches {
    /// One word, or two with a space between them.
    const NAME: &'static str;
    const ABOUT: &'static str;
    /// Command lines, one a line.
    const EXAMPLES: &'static str;
    /// Whether a panic or lost output must end in exit 2, the one code that blocks a call in a hook.
    const BLOCKS_ON_FAILURE: bool = false;

    fn run(self) -> Outcome;
}

/// A row of the verb table.
struct Entry {
    name: &'static str,
    about: &'static str,
    examples: &'static str,
    blocks_on_failure: bool,
    define: fn(Command) -> Command,
    run: fn(&mut ArgMatches) -> Outcome,
}

impl Entry {
    const fn of<V: Verb>() -> Entry {
        Entry {
            name: V::NAME,
            about: V::ABOUT,
            examples: V::EXAMPLES,
            blocks_on_failure: V::BLOCKS_ON_FAILURE,
            define: V::augment_args,
            run: |matches| V::from_arg_matches_mut(matches)?.run(),
        }
    }

    fn command(&self, name: &'static str) -> Command {
        let examples: String = self.examples.lines().flat_map(|line| ["\n  ", line]).collect();
        let command = (self.define)(Command::new(name));
        command.about(self.about).long_about(None).after_help(format!("Examples:{examples}"))
    }

    /// The arguments that follow this verb's name, if they start with it.
    fn operands<'a>(&self, arguments: &'a [OsString]) -> Option<&'a [OsString]> {
        self.name.split(' ').try_fold(arguments, |rest, word| match rest.split_first() {
            Some((first, rest)) if first == word => Some(rest),
            _ => None,
        })
    }

    fn invoke(&self, command: Command, operands: &[OsString]) -> Outcome {
        (self.run)(&mut command.no_binary_name(true).try_get_matches_from(operands)?)
    }
}

/// Runs `aontu` with these arguments. It installs a panic hook that ends the process, unless the panic is
/// in the judging of one call.
pub fn run(arguments: Vec<OsString>) -> ExitCode {
    let named = VERBS.iter().filter_map(|verb| Some((verb, verb.operands(&arguments)?)));
    let chosen = named.min_by_key(|(_, operands)| operands.len());
    let blocks = chosen.is_some_and(|(verb, _)| verb.blocks_on_failure);
    conclude(blocks, || match chosen {
        // Defining every verb would cost more than a small `vet` does.
        Some((verb, operands)) => {
            verb.invoke(verb.command(verb.name).bin_name(format!("aontu {}", verb.name)), operands)
        }
        None if let Some((verb, feature)) =
            OPTIONAL.iter().find(|(verb, _)| arguments.first().is_some_and(|first| first == verb)) =>
        {
            Err(Reply::usage(format!(
                "`aontu {verb}` is not in this build: install again with the default features, or with `{feature}`"
            )))
        }
        None if wants_every_verb(&arguments) => BARE.invoke(command(), &arguments),
        None => BARE.invoke(BARE.command("aontu").version(VERSION), &arguments),
    })
}

/// Runs `aontu mcp` as the executable `aontu-mcp`, which then holds no other verb.
#[cfg(feature = "mcp")]
pub fn run_mcp(arguments: Vec<OsString>) -> ExitCode {
    conclude(false, || verbs::MCP.invoke(verbs::MCP.command("aontu-mcp").version(VERSION), &arguments))
}

fn conclude(blocks: bool, verb: impl FnOnce() -> Outcome) -> ExitCode {
    std::panic::set_hook(Box::new(move |panic| {
        let _ = writeln!(std::io::stderr(), "aontu: internal error: {panic}");
        if !aontu_guard::Guard::catches_panic() {
            std::process::exit(if blocks { exit::USAGE } else { exit::ERROR }.into());
        }
    }));
    let (Ok(reply) | Err(reply)) = verb();
    ExitCode::from(reply.deliver(blocks))
}

/// A request for help, or a group's name that none of its verbs follows.
fn wants_every_verb(arguments: &[OsString]) -> bool {
    arguments.iter().any(|argument| argument == "-h" || argument == "--help")
        || arguments.first().is_some_and(|first| GROUPS.iter().any(|(group, _)| first == group))
}

/// The definition of the whole command line, for help, completions and the manual page.
pub fn command() -> Command {
    let root = BARE.command("aontu").version(VERSION).bin_name("aontu").disable_help_subcommand(true);
    let root = root.args_conflicts_with_subcommands(true).subcommand_value_name("VERB");
    VERBS.iter().fold(root.subcommand_help_heading("Verbs"), |root, verb| {
        let Some((group, name)) = verb.name.split_once(' ') else {
            return root.subcommand(verb.command(verb.name));
        };
        let root = match GROUPS.iter().find(|(name, _)| *name == group) {
            Some((_, about)) if root.find_subcommand(group).is_none() => {
                root.subcommand(Command::new(group).about(about).subcommand_required(true))
            }
            _ => root,
        };
        root.mut_subcommand(group, |group| {
            group
                .subcommand(verb.command(name))
                .args_conflicts_with_subcommands(true)
                .disable_help_subcommand(true)
        })
    })
}

/// A parser for a flag whose values are the names in this table.
fn one_of<T: Copy + Default + Send + Sync>(
    table: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let chosen = |word: String| {
        table.iter().find(|(name, _)| *name == word).map(|(_, value)| *value).unwrap_or_default()
    };
    PossibleValuesParser::new(table.iter().map(|(name, _)| name)).map(chosen)
}

impl From<clap::Error> for Reply {
    fn from(error: clap::Error) -> Reply {
        let text = format!("{}\n", error.render().to_string().trim_end());
        if error.use_stderr() { Reply::exit(exit::USAGE).with_stderr(&text) } else { Reply::print(text) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_definition_is_sound() {
        command().debug_assert();
    }

    #[test]
    fn every_verb_has_an_example_of_itself() {
        for verb in VERBS {
            assert!(verb.examples.contains(&format!("aontu {}", verb.name)), "{}", verb.name);
        }
    }
}
