use std::path::Path;

use aontu_data::Tape;
use aontu_guard::{Answer, Approval, Call, Envelope, Ruling, Stay, Unpacked, call_id, json_string};
use aontu_syntax::Visible;

use crate::cli::Verb;
use crate::cli::documents::keep;
use crate::cli::door::{Door, SessionFlag, parse_call, read_call};
use crate::cli::reply::{Outcome, Reply};

/// The one exit code with which a hook blocks a call.
const BLOCK: u8 = 2;

#[derive(clap::Args)]
pub struct Hook {
    #[command(flatten)]
    session: SessionFlag,
    /// Cut this from the start of the tool's name, such as mcp__files__
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    #[command(flatten)]
    door: Door,
}

impl Verb for Hook {
    const NAME: &str = "hook";
    const ABOUT: &str = "Be a coding agent's pre-tool-use hook: exit 2 blocks the call";
    const EXAMPLES: &str = "aontu hook registry.aon --session session.json --prefix mcp__support__";
    const BLOCKS_ON_FAILURE: bool = true;

    fn run(self) -> Outcome {
        self.decide().map_err(|reply| reply.with_exit(BLOCK))
    }
}

impl Hook {
    fn decide(self) -> Outcome {
        // Read first, so that the host never meets a closed pipe where it should meet exit 2.
        let text = read_call(Path::new("-"))?;
        let guard = keep(self.door.open(Stay::OneCall)?);
        let (mut outer, mut inner) = (Tape::default(), Unpacked::default());
        let parsed = parse_call(&text, &mut outer);
        let event = parsed.as_ref().ok().copied();
        let field = |key| event?.get(key)?.as_str();
        let chat = guard.resume(self.session.read()?, field("session_id"));
        let chat = field("cwd").into_iter().fold(chat, |chat, cwd| chat.in_folder(cwd));
        let named = event.and_then(|event| Envelope::Hook.tool(event));
        let unprefixed = |tool| str::strip_prefix(tool, &self.prefix).unwrap_or(tool);
        let ruling = match parsed.and_then(|event| Call::of_event(event, &mut inner)) {
            Ok(call) => {
                chat.decide(Call { tool: unprefixed(call.tool), approval: Approval::LeftToHost, ..call })
            }
            Err(refusal) => chat.refuse(named.as_deref().map(unprefixed), event.and_then(call_id), refusal),
        };
        match (ruling.answer(), ruling.refusal()) {
            // To print `allow` would also skip the user's own permission rules.
            (_, None) if !ruling.is_changed() => Ok(Reply::default()),
            (_, None) => Ok(answer("", &ruling)),
            (Answer::Ask, _) => {
                let reason = json_string(&ruling.question());
                Ok(answer(
                    &format!(r#","permissionDecision":"ask","permissionDecisionReason":{reason}"#),
                    &ruling,
                ))
            }
            (_, Some(refusal)) => Err(Reply::default().with_stderr(
                &refusal.to_string().lines().map(|line| format!("{}\n", Visible(line))).collect::<String>(),
            )),
        }
    }
}

fn answer(permission: &str, call: &Ruling) -> Reply {
    let input = if call.is_changed() {
        [r#","updatedInput":"#, call.arguments().unwrap_or("{}")].concat()
    } else {
        String::new()
    };
    Reply::line(format!(r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse"{permission}{input}}}}}"#))
}
