//! The bare command: `aontu FILE`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use aontu_analysis::findings_json;
use aontu_eval::{Failure, Layout, Model, nearest};
use aontu_files::FileError;
use serde_json::json;

use super::{GROUPS, VERBS};
use crate::cli::documents::{IncludeFlags, keep};
use crate::cli::frames::harmless;
use crate::cli::reply::{Format, Outcome, Output, Reply, exit};
use crate::cli::{VERSION, Verb};

#[derive(clap::Args)]
#[command(disable_version_flag = true)]
pub struct Eval {
    /// The document to evaluate; standard input when none is named
    file: Option<PathBuf>,
    /// Print the canonical form, which keeps constraints and choices, instead of JSON
    #[arg(short, long)]
    canon: bool,
    #[command(flatten)]
    output: Output,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long)]
    version: bool,
    /// Operands after the first, taken only to say what is wrong with them
    #[arg(hide = true)]
    surplus: Vec<PathBuf>,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Eval {
    const NAME: &str = "eval";
    const ABOUT: &str = "Evaluate an aontu document and print its JSON, or use a verb to check data, \
                         guard tool calls and question a model";
    const EXAMPLES: &str = "aontu registry.aon\n\
                            aontu --canon registry.aon\n\
                            aontu vet --at '$.guard' --by tool guard.aon call.json";

    fn run(self) -> Outcome {
        if self.version {
            return Ok(Reply::line(VERSION.into()));
        }
        if self.file.is_none() && std::io::stdin().is_terminal() {
            return Err(
                Reply::exit(exit::USAGE).with_stderr(&crate::cli::command().render_help().to_string())
            );
        }
        let file = self.file.as_deref().unwrap_or(Path::new("-"));
        if !self.surplus.is_empty() {
            return Err(not_a_verb(file).unwrap_or_else(|| {
                Reply::usage("one document is evaluated at a time, and a verb comes before its flags")
            }));
        }
        let unreadable = |error: FileError| not_a_verb(file).unwrap_or_else(|| error.into());
        let (source, mut loader) = self.includes.includes().open(file).map_err(unreadable)?;
        let mut reply = match keep(Model::load(source, &mut loader)) {
            Ok(model) if self.canon => self.succeed(model.canon()),
            Ok(model) => match model.generate(Layout::Pretty) {
                Ok(text) => self.succeed(text),
                Err(errors) => self.fail(&Failure { errors, sources: model.sources().clone() }),
            },
            Err(failure) => self.fail(failure),
        };
        if self.includes.trust().is_none() {
            for name in loader.outside_entry_folder() {
                reply.stderr += &format!(
                    "aontu: warning: {} is included from outside the document's folder; \
                     --trust system allows that and --trust root refuses it\n",
                    harmless(name)
                );
            }
        }
        Ok(reply)
    }
}

impl Eval {
    fn succeed(&self, out: String) -> Reply {
        match self.output.format {
            Format::Text => Reply::line(out),
            Format::Json => Reply::json(0, Self::NAME, json!({ "ok": true, "out": out, "findings": [] })),
        }
    }

    fn fail(&self, failure: &Failure) -> Reply {
        match self.output.format {
            Format::Text => Reply::failure(exit::REFUSED, failure),
            Format::Json => {
                let findings = findings_json(failure);
                Reply::json(
                    exit::REFUSED,
                    Self::NAME,
                    json!({ "ok": false, "out": "", "findings": findings }),
                )
            }
        }
    }
}

/// A bare word that names no file was probably meant as a verb.
fn not_a_verb(operand: &Path) -> Option<Reply> {
    let word = operand
        .to_str()
        .filter(|word| *word != "-" && !word.contains(['.', '/', '\\']) && !operand.exists())?;
    let verbs = || VERBS.iter().map(|verb| verb.name).chain(GROUPS.iter().map(|(group, _)| *group));
    let in_a_group = verbs().find(|verb| verb.split(' ').nth(1) == Some(word));
    Some(Reply::usage(match in_a_group.or_else(|| nearest(word, verbs())) {
        Some(verb) if verb == word => format!("the verb {verb} must come before its flags"),
        Some(verb) => format!("{word} is no file and no verb; did you mean `aontu {verb}`?"),
        None => format!("{word} is no file and no verb; `aontu --help` lists the verbs"),
    }))
}
