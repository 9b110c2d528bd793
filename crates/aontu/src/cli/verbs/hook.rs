use std::path::Path;

use aontu_data::Tape;
use aontu_guard::{Approval, Call, Caller, Decision, Envelope, Scratch, Unpacked, Vetted, json_string};
use aontu_syntax::Visible;

use crate::cli::Verb;
use crate::cli::documents::keep;
use crate::cli::door::{Door, SessionFlag, StateFlag, parse_call, read_call};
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
    state: StateFlag,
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
        let (watched, gate) = keep(self.door.open(Some(&self.state))?);
        let (registry, session) = (watched.registry(), self.session.read()?);
        let (mut outer, mut inner, mut scratch) = (Tape::default(), Unpacked::default(), Scratch::default());
        let parsed = parse_call(&text, &mut outer);
        let event = parsed.as_ref().ok().copied();
        let caller = Caller::of_event(&session, event);
        let named = event.and_then(|event| Envelope::Hook.tool(event));
        let unprefixed = |tool| str::strip_prefix(tool, &self.prefix).unwrap_or(tool);
        let decision = match parsed.and_then(|event| Call::of_event(event, &mut inner)) {
            Ok(call) => {
                let call = Call { tool: unprefixed(call.tool), approval: Approval::LeftToHost, ..call };
                gate.decide_for(registry, caller, call, &mut scratch)
            }
            Err(refusal) => {
                let tool = named.as_deref().map(unprefixed);
                Decision::Refuse(gate.refuse_for(registry, Some(caller), tool, refusal))
            }
        };
        match decision {
            // To print `allow` would also skip the user's own permission rules.
            Decision::Allow(call) if !call.is_changed() => Ok(Reply::default()),
            Decision::Allow(call) => Ok(answer("", call)),
            Decision::Ask(call, _) => {
                let reason = json_string(&call.question());
                Ok(answer(
                    &format!(r#","permissionDecision":"ask","permissionDecisionReason":{reason}"#),
                    call,
                ))
            }
            Decision::Refuse(refusal) => Err(Reply::default().with_stderr(
                &refusal.to_string().lines().map(|line| format!("{}\n", Visible(line))).collect::<String>(),
            )),
        }
    }
}

fn answer(permission: &str, call: Vetted<'_>) -> Reply {
    let input = if call.is_changed() {
        [r#","updatedInput":"#, call.arguments().raw()].concat()
    } else {
        String::new()
    };
    Reply::line(format!(r#"{{"hookSpecificOutput":{{"hookEventName":"PreToolUse"{permission}{input}}}}}"#))
}
