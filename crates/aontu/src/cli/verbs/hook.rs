use std::path::PathBuf;

use aontu_data::Tape;
use aontu_guard::{Answer, Approval, Call, Conversation, Refusal, RefusalCode, Session, Stay, json_string};
use aontu_syntax::{Visible, quote};

use crate::cli::Verb;
use crate::cli::documents::keep;
use crate::cli::door::{Door, SessionFlag, parse_call};
use crate::cli::hosts::{Event, Found, Host, Room, Stage, not_a_call, read_event};
use crate::cli::reply::{Outcome, Reply};

#[derive(clap::Args)]
pub struct Hook {
    #[command(flatten)]
    session: SessionFlag,
    /// Cut this from the start of an MCP tool's name, such as mcp__files__
    #[arg(long, default_value = "", hide_default_value = true)]
    prefix: String,
    /// The folder that session(project) gives
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// What becomes of a tool that the registry does not list
    #[arg(long, value_enum, default_value_t)]
    unlisted: Unlisted,
    /// Answer as this host needs [default: the one that sent the event]
    #[arg(long, value_enum)]
    host: Option<Host>,
    #[command(flatten)]
    door: Door,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Unlisted {
    #[default]
    Refuse,
    Ask,
    Pass,
}

impl Verb for Hook {
    const NAME: &str = "hook";
    const ABOUT: &str = "Be a coding agent's hook: decide each call, and take note of prompts and results";
    const EXAMPLES: &str = "aontu hook registry.aon --project . --unlisted ask\n\
                            aontu hook registry.aon --session session.json --prefix mcp__support__";
    const BLOCKS_ON_FAILURE: bool = true;

    fn run(self) -> Outcome {
        // Read first, so that the host never meets a closed pipe where it should meet a refusal.
        let (text, mut tape) = (read_event(), Tape::default());
        let parsed = parse_call(&text, &mut tape);
        let event = Event::new(parsed.as_ref().ok().copied(), self.host);
        self.answer(event, parsed.err()).map_err(|failure| event.block(failure))
    }
}

fn refused(refusal: &Refusal) -> Reply {
    let lines: String = refusal.to_string().lines().map(|line| format!("{}\n", Visible(line))).collect();
    Reply::default().with_stderr(&lines)
}

impl Hook {
    fn answer(&self, event: Event<'_>, unread: Option<Refusal>) -> Outcome {
        let guard = keep(self.door.open(Stay::OneCall)?);
        let (registry, chat) = (guard.registry(), guard.resume(self.session()?, event.conversation()));
        let mut checked = registry.tools().iter().filter(|tool| tool.rules.has_returns());
        if let Some(tool) = checked.next().filter(|_| !event.can_replace_results() && !self.door.shadow) {
            let (tool, host) = (quote(&tool.name), event.host.name());
            return Err(Reply::usage(format!(
                "{tool} has `returns`, and {host} cannot withhold a result; use `aontu proxy`"
            )));
        }
        let refuse = |tool, refusal: Refusal| {
            let ruling = chat.refuse(tool, event.call_id(), refusal.clone());
            refused(ruling.refusal().unwrap_or(&refusal))
        };
        let sent = match (unread, event.stage, event.tool()) {
            (Some(refusal), ..) => return Err(refuse(None, refusal)),
            (None, Stage::Prompt, _) => {
                event
                    .prompt()
                    .map_or(Ok(()), |words| chat.said(words))
                    .map_err(|refusal| refused(&refusal))?;
                return Ok(event.silence());
            }
            (None, Stage::Other, tool) => {
                return Err(refuse(tool, not_a_call("it is an event of another kind")));
            }
            (None, _, None) => return Err(refuse(None, not_a_call("the event has no string \"tool_name\""))),
            (None, _, Some(sent)) => sent,
        };

        let (found, mut room) = (event.find(&registry, sent, &self.prefix), Room::default());
        let tool = match (&found, self.unlisted) {
            (Found::Tool(tool), _) => *tool,
            _ if event.stage != Stage::Before => return Ok(event.silence()),
            (Found::Several, _) => {
                let message = format!("The registry does not settle which tool {} is.", quote(sent));
                return Err(refuse(Some(sent), Refusal::new(RefusalCode::UnknownQuery, message)));
            }
            (Found::Unlisted(_), Unlisted::Pass) => return Ok(event.silence()),
            (Found::Unlisted(_), Unlisted::Ask) if event.can_ask() && !self.door.shadow => {
                let question =
                    format!("Allow this call of {}, which the registry does not list?", quote(sent));
                return Ok(event.permit(Some(&question), None));
            }
            (Found::Unlisted(name), _) => name,
        };
        let arguments = event.arguments(&mut room).map_err(|refusal| refuse(Some(tool), refusal))?;
        let chat = event.folder(arguments).iter().fold(chat.clone(), |chat, folder| chat.in_folder(folder));
        let call = Call { id: event.call_id(), ..Call::new(tool, arguments) };
        if event.stage == Stage::Before {
            return decide(event, &chat, call);
        }
        if let Some(result) = event.result(&mut Room::default()) {
            chat.observe_call(call, result).map_err(|refusal| refused(&refusal))?;
        }
        Ok(event.silence())
    }

    fn session(&self) -> Result<Session, Reply> {
        let session = self.session.read()?;
        let Some(project) = &self.project else { return Ok(session) };
        let absolute = std::path::absolute(project).ok().and_then(|path| path.to_str().map(json_string));
        let absolute = absolute.ok_or_else(|| Reply::usage("--project must name a folder, in UTF-8"))?;
        session.with("project", &absolute).map_err(Reply::usage)
    }
}

fn decide(event: Event<'_>, chat: &Conversation, call: Call<'_>) -> Outcome {
    let approval = if event.can_ask() { Approval::LeftToHost } else { Approval::NotGiven };
    let ruling = chat.decide(Call { approval, ..call });
    let question = match (ruling.answer(), ruling.refusal()) {
        (Answer::Ask, _) if event.can_ask() => Some(ruling.question()),
        (Answer::Ask, Some(refusal)) => {
            return Err(
                refused(refusal).with_stderr("This host cannot ask, so leave this step to the user.\n")
            );
        }
        (_, Some(refusal)) => return Err(refused(refusal)),
        (_, None) => None,
    };
    let arguments = ruling.arguments().filter(|_| ruling.is_changed());
    if arguments.is_some() && !event.can_rewrite() {
        chat.undo(&ruling).map_err(|refusal| refused(&refusal))?;
        let message = "This host cannot fill in arguments here. Send each one that has a default.";
        let refusal = Refusal::new(RefusalCode::MissingArgument, message);
        return Err(refused(
            chat.refuse(Some(call.tool), call.id, refusal.clone()).refusal().unwrap_or(&refusal),
        ));
    }
    Ok(event.permit(question.as_deref(), arguments))
}
