use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use aontu_data::{Format, Item, MAX_BYTES, Tape};
use aontu_guard::{
    Approval, Call, Conversation, Envelope, Refusal, Stay, ToolResult, Unpacked, call_id, json_string,
};

use crate::cli::Verb;
use crate::cli::documents::keep;
use crate::cli::door::{ConversationFlag, Door, SessionFlag, parse_call, read_call};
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
    /// What the user has just written. If no call comes with it, nothing is decided
    #[arg(long, value_name = "FILE")]
    said: Option<PathBuf>,
    /// The call was allowed and has run, and this is its result: learn from it, and say whether the model may have it
    #[arg(long, value_name = "FILE")]
    result: Option<PathBuf>,
    /// The call was allowed, and has run and failed
    #[arg(long, conflicts_with = "result")]
    failed: bool,
    #[command(flatten)]
    door: Door,
    /// The call as JSON [default: standard input]
    #[arg(help_heading = None)]
    call: Option<PathBuf>,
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
                            aontu guard registry.aon --envelope anthropic < tool_use.json\n\
                            aontu guard registry.aon call.json --conversation k7 --result result.json";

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
        let guard = keep(self.door.open(Stay::OneCall)?);
        let chat = guard.resume(self.session.read()?, self.conversation.conversation.as_deref());
        let has_run = self.result.is_some() || self.failed;
        let may_lack_call = self.said.is_some() && self.call.is_none() && !has_run;
        let is_stdin_taken =
            self.said.as_ref().is_some_and(|said| said == "-") || std::io::stdin().is_terminal();
        let text = if may_lack_call && is_stdin_taken {
            Ok(Vec::new())
        } else {
            read_call(self.call.as_deref().unwrap_or(Path::new("-")))?
        };
        if let Some(path) = &self.said {
            let bytes = aontu_files::read(path, MAX_BYTES as u64)?;
            let words = aontu_data::decode(&bytes)
                .map_err(|error| Reply::usage(format!("{}: {error}", path.display())));
            let heard = chat.said(words?);
            heard.map_err(|refusal| Reply::complain(refusal.code.exit_code(), refusal.message))?;
            if may_lack_call && text.as_ref().is_ok_and(|text| text.trim_ascii().is_empty()) {
                return Ok(Reply::line(r#"{"heard":true}"#.into()));
            }
        }
        let (mut outer, mut inner) = (Tape::default(), Unpacked::default());
        let parsed = parse_call(&text, &mut outer);
        let message = parsed.as_ref().ok().copied();
        let ruling = match parsed.and_then(|message| envelope.open(message, &mut inner)) {
            Ok(call) if has_run => {
                let tool = json_string(call.tool);
                return Ok(match self.observe(&chat, envelope, call)? {
                    Ok(()) => Reply::line(format!(r#"{{"decision":"allow","tool":{tool}}}"#)),
                    Err(refusal) => {
                        let json =
                            format!(r#"{{"decision":"refuse","tool":{tool},{}}}"#, refusal.json_members());
                        held_back(json, envelope, message, &refusal)
                    }
                });
            }
            Ok(call) => chat.decide(Call { approval, ..call }),
            Err(refusal) => {
                let tool = message.and_then(|message| envelope.tool(message));
                chat.refuse(tool.as_deref(), message.and_then(call_id), refusal)
            }
        };
        Ok(match ruling.refusal() {
            None => Reply::line(ruling.to_json()),
            Some(refusal) => held_back(ruling.to_json(), envelope, message, refusal),
        })
    }
}

impl Guard {
    fn observe(
        &self,
        chat: &Conversation,
        envelope: Envelope,
        call: Call<'_>,
    ) -> Result<Result<(), Refusal>, Reply> {
        let Some(path) = &self.result else { return Ok(chat.observe_call(call, ToolResult::Failed)) };
        let (bytes, mut tape) = (aontu_files::read_cut(path, MAX_BYTES as u64)?, Tape::default());
        let Some(text) = aontu_data::decode(&bytes).ok().filter(|_| bytes.len() <= MAX_BYTES) else {
            return Ok(chat.observe_call(call, ToolResult::Unreadable));
        };
        let of_mcp = (envelope == Envelope::Mcp).then(|| tape.read_str(text, Format::Json).ok()).flatten();
        let result = match of_mcp {
            Some(response) if response.get("jsonrpc").is_some() => {
                response.get("result").map_or(ToolResult::Failed, ToolResult::Mcp)
            }
            Some(result) if result.get("content").or(result.get("structuredContent")).is_some() => {
                ToolResult::Mcp(result)
            }
            // A file's last line has an ending that the tool's text did not.
            _ => ToolResult::Text(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text)),
        };
        Ok(chat.observe_call(call, result))
    }
}

fn held_back(mut json: String, envelope: Envelope, message: Option<Item<'_>>, refusal: &Refusal) -> Reply {
    if let Some(reply) = envelope.reply(message, refusal) {
        json.insert_str(json.len() - 1, &format!(r#","reply":{reply}"#));
    }
    Reply::line(json).with_exit(refusal.code.exit_code())
}
