use aontu_eval::{BUILTINS, nearest};

use crate::cli::reply::{Format, Outcome, Reply};
use crate::cli::{Verb, command};

const LANGUAGE: &str = include_str!("../../../assets/language.txt");
const TOPICS: [&str; 3] = ["language", "functions", "codes"];
const PAGE_WIDTH: usize = 80;

#[derive(clap::Args)]
pub struct Help {
    /// A verb, or one of: language, functions, codes
    topic: Vec<String>,
}

impl Verb for Help {
    const NAME: &str = "help";
    const ABOUT: &str = "Describe a verb, the language, its functions or the error codes";
    const EXAMPLES: &str = "aontu help language\naontu help model get";

    fn run(self) -> Outcome {
        match self.topic.join(" ").as_str() {
            "language" => return Ok(Reply::print(format!("{LANGUAGE}\n{}", functions()))),
            "functions" => return Ok(Reply::print(functions())),
            "codes" => return Ok(super::explain::list(Format::Text)),
            _ => {}
        }
        let mut root = command();
        root.build();
        let verb = self.topic.iter().try_fold(&root, |parent, word| {
            parent.find_subcommand(word).ok_or_else(|| {
                let near = nearest(word, parent.get_subcommands().map(|verb| verb.get_name()).chain(TOPICS));
                let hint = near
                    .map_or("`aontu help` lists the verbs".into(), |near| format!("did you mean {near}?"));
                Reply::usage(format!("there is no help on {word:?}; {hint}"))
            })
        })?;
        Ok(Reply::print(verb.clone().render_help().to_string()))
    }
}

fn functions() -> String {
    const INDENT: usize = 26;
    let rows = BUILTINS.iter().map(|builtin| {
        let (signature, help) = (format!("  {}  ", builtin.signature), wrap(builtin.help, INDENT));
        match signature.len() > INDENT {
            true => format!("{}\n{:INDENT$}{help}\n", signature.trim_end(), ""),
            false => format!("{signature:INDENT$}{help}\n"),
        }
    });
    format!("FUNCTIONS\n\n{}", rows.collect::<String>())
}

/// Breaks a paragraph that starts at column `indent` into lines that all do.
pub fn wrap(text: &str, indent: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if indent + line.len() + 1 + word.len() <= PAGE_WIDTH => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines.join(&format!("\n{:indent$}", ""))
}
