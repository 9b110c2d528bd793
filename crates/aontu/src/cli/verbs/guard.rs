use std::path::PathBuf;

use aontu_data::{Item, Tape};
use aontu_guard::{Approval, Call, Caller, Decision, Envelope, Refusal, Scratch, Unpacked, json_string};

use crate::cli::Verb;
use crate::cli::documents::keep;
use crate::cli::door::{ConversationFlag, Door, SessionFlag, StateFlag, parse_call, read_call};
use crate::cli::reply::{Outcome, Reply};

#[derive(clap::Args)]
pub struct Guard {
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    conversation: ConversationFlag,
    /// The shape of the call, and of the reply to a refused one
    #[arg(long, value_enum, default_value_t)]
    envelope: Shape,
    /// A person has approved this call
    #[arg(long)]
    approved: bool,
    #[command(flatten)]
    state: StateFlag,
    #[command(flatten)]
    door: Door,
    /// The call as JSON, or - for standard input
    #[arg(default_value = "-", help_heading = None)]
    call: PathBuf,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Shape {
    #[default]
    Plain,
    Mcp,
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Bedrock,
}

impl Verb for Guard {
    const NAME: &str = "guard";
    const ABOUT: &str = "Decide one tool call: allow it, ask for approval or refuse it";
    const EXAMPLES: &str = "aontu guard registry.aon call.json --session session.json\n\
                            aontu guard registry.aon --envelope anthropic < tool_use.json";

    fn run(self) -> Outcome {
        let envelope = match self.envelope {
            Shape::Plain => Envelope::Plain,
            Shape::Mcp => Envelope::Mcp,
            Shape::Openai => Envelope::OpenAi,
            Shape::OpenaiResponses => Envelope::OpenAiResponses,
            Shape::Anthropic => Envelope::Anthropic,
            Shape::Gemini => Envelope::Gemini,
            Shape::Bedrock => Envelope::Bedrock,
        };
        let approval = if self.approved { Approval::Given } else { Approval::NotGiven };
        let (watched, gate) = keep(self.door.open(Some(&self.state))?);
        let (registry, session, text) = (watched.registry(), self.session.read()?, read_call(&self.call)?);
        let (mut outer, mut inner, mut scratch) = (Tape::default(), Unpacked::default(), Scratch::default());
        let parsed = parse_call(&text, &mut outer);
        let message = parsed.as_ref().ok().copied();
        let conversation = self.conversation.conversation.as_deref();
        let caller = Caller { conversation, ..Caller::from(&session) }.sending(message);
        let decision = match parsed.and_then(|message| envelope.open(message, &mut inner)) {
            Ok(call) => gate.decide_for(registry, caller, Call { approval, ..call }, &mut scratch),
            Err(refusal) => Decision::Refuse(gate.refuse_for(
                registry,
                Some(caller),
                message.and_then(|message| envelope.tool(message)).as_deref(),
                refusal,
            )),
        };
        Ok(match decision {
            Decision::Allow(call) => {
                let (tool, arguments) = (json_string(&call.tool().name), call.arguments().raw());
                Reply::line(format!(r#"{{"decision":"allow","tool":{tool},"arguments":{arguments}}}"#))
            }
            Decision::Ask(_, refusal) => held_back("ask", envelope, message, &refusal),
            Decision::Refuse(refusal) => held_back("refuse", envelope, message, &refusal),
        })
    }
}

fn held_back(decision: &str, envelope: Envelope, message: Option<Item<'_>>, refusal: &Refusal) -> Reply {
    let tool =
        message.and_then(|message| envelope.tool(message)).as_deref().map_or("null".into(), json_string);
    let (code, text) = (refusal.code.name(), json_string(&refusal.message));
    let findings = serde_json::Value::from_iter(refusal.findings.iter().map(|finding| finding.to_json()));
    let mut line = format!(
        r#"{{"decision":"{decision}","tool":{tool},"code":"{code}","message":{text},"findings":{findings}"#
    );
    line.extend(envelope.reply(message, refusal).map(|reply| format!(r#","reply":{reply}"#)));
    Reply::line(line + "}").with_exit(refusal.code.exit_code())
}
