use std::path::{Path, PathBuf};

use aontu_data::{Format, MAX_BYTES, Tape};
use aontu_guard::Registry;
use aontu_jsonschema::{Json, Provider, Target};

use crate::cli::Verb;
use crate::cli::documents::{IncludeFlags, keep};
use crate::cli::reply::{Outcome, Reply, exit};

#[derive(clap::Args)]
pub struct Export {
    /// The registry
    registry: PathBuf,
    /// Whose shape to print
    #[arg(long = "for", value_name = "TARGET", value_parser = Provider::NAMED.map(|(name, _)| name))]
    audience: String,
    /// Keep to the subset that the provider's strict mode takes
    #[arg(long)]
    strict: bool,
    /// Leave out the tools that this role may not call
    #[arg(long)]
    role: Option<String>,
    /// Print nothing, and exit 1 unless this file holds the list
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Export {
    const NAME: &str = "tools export";
    const ABOUT: &str = "Print the tool list that a model is given";
    const EXAMPLES: &str = "aontu tools export --for anthropic --role agent registry.aon\n\
                            aontu tools export --for openai --strict --check tools.json registry.aon";

    fn run(self) -> Outcome {
        let target = Target::named(&self.audience, self.strict).map_err(Reply::usage)?;
        let (source, mut loader) = self.includes.includes().open(&self.registry)?;
        let registry =
            Registry::load(source, &mut loader).map_err(|failure| Reply::failure(exit::ERROR, &failure))?;
        let list = keep(registry).export_tools(target, self.role.as_deref());
        let (list, warnings) = keep(list.map_err(|errors| remarking(Reply::exit(exit::ERROR), "", &errors))?);
        match &self.check {
            None => Ok(remarking(Reply::line(format!("{list:#}")), "warning: ", warnings)),
            Some(file) if holds(file, list)? => Ok(Reply::default()),
            Some(file) => {
                let message = format!("{} is not the registry's tool list; export it again", file.display());
                Err(Reply::complain(exit::REFUSED, message))
            }
        }
    }
}

fn remarking(reply: Reply, label: &str, remarks: &[String]) -> Reply {
    remarks.iter().fold(reply, |reply, remark| {
        reply.with_stderr(&Reply::complain(0, format!("{label}{remark}")).stderr)
    })
}

/// Layout and escapes do not count. The order of keys does, as a model follows it.
fn holds(file: &Path, list: &Json) -> Result<bool, Reply> {
    let bytes = match aontu_files::read(file, MAX_BYTES as u64) {
        Err(error) if error.is_not_found() => return Ok(false),
        read => read?,
    };
    Ok(Tape::default()
        .read(&bytes, Format::Json)
        .is_ok_and(|saved| Json::from(saved).to_string() == list.to_string()))
}
