use aontu_eval::{Code, nearest};
use serde_json::{Value as Json, json};

use crate::cli::Verb;
use crate::cli::reply::{Format, Outcome, Output, Reply};

#[derive(clap::Args)]
pub struct Explain {
    /// A code from a finding, with or without `aontu/`
    #[arg(required_unless_present = "list")]
    code: Option<String>,
    /// List every code with its class
    #[arg(long, conflicts_with = "code")]
    list: bool,
    #[command(flatten)]
    output: Output,
}

impl Verb for Explain {
    const NAME: &str = "explain";
    const ABOUT: &str = "Say what an error code means and what to do about it";
    const EXAMPLES: &str = "aontu explain closed\naontu explain --list";

    fn run(self) -> Outcome {
        let Some(asked) = self.code else { return Ok(list(self.output.format)) };
        let name = asked.trim_matches(['[', ']', ':', ' ']).trim_start_matches("aontu/");
        let code = Code::from_name(name).ok_or_else(|| {
            let near = nearest(&name.to_lowercase(), Code::ALL.iter().map(|code| code.name()));
            let hint = near
                .map_or("`aontu explain --list` has them all".into(), |near| format!("did you mean {near}?"));
            Reply::usage(format!("there is no code {name:?}; {hint}"))
        })?;
        let (name, class, advice) = (code.name(), code.class().name(), code.advice());
        Ok(match self.output.format {
            Format::Json => {
                Reply::json(0, Self::NAME, json!({ "code": name, "class": class, "hint": advice }))
            }
            Format::Text => {
                Reply::line(format!("code:  {name}\nclass: {class}\n\n{}", super::help::wrap(advice, 0)))
            }
        })
    }
}

pub fn list(format: Format) -> Reply {
    let mut codes: Vec<_> = Code::ALL.iter().map(|code| (code.name(), code.class().name())).collect();
    codes.sort_unstable();
    let width = codes.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    match format {
        Format::Text => {
            Reply::print(codes.iter().map(|(name, class)| format!("{name:width$}  {class}\n")).collect())
        }
        Format::Json => {
            let codes =
                codes.iter().map(|(name, class)| json!({ "code": name, "class": class, "explained": true }));
            Reply::json(0, Explain::NAME, json!({ "codes": codes.collect::<Json>() }))
        }
    }
}
