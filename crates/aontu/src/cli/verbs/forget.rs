use std::path::PathBuf;

use aontu_guard::{Guard, Settings, Stay};

use crate::cli::Verb;
use crate::cli::documents::IncludeFlags;
use crate::cli::door::{ConversationFlag, SessionFlag, StateFlag};
use crate::cli::reply::{Outcome, Reply};

#[derive(clap::Args)]
pub struct Forget {
    /// The registry, by the path that the guard is given
    registry: PathBuf,
    #[command(flatten)]
    session: SessionFlag,
    #[command(flatten)]
    conversation: ConversationFlag,
    #[command(flatten)]
    state: StateFlag,
    /// End the conversation that the guard keeps under --shadow
    #[arg(long)]
    shadow: bool,
    #[command(flatten)]
    includes: IncludeFlags,
}

impl Verb for Forget {
    const NAME: &str = "forget";
    const ABOUT: &str = "End a conversation, so that one of its name starts with nothing remembered";
    const EXAMPLES: &str = "aontu forget registry.aon --session session.json --conversation k7";

    fn run(self) -> Outcome {
        let (includes, (state, store)) =
            (self.includes.includes(), self.state.open(self.shadow)?.into_settings());
        let settings = Settings {
            includes,
            state,
            store,
            stay: Stay::OneCall,
            shadow: self.shadow,
            ..Settings::default()
        };
        let guard = Guard::open(&self.registry, settings)?;
        let chat = guard.resume(self.session.read()?, self.conversation.conversation.as_deref());
        match chat.forget() {
            Ok(true) => Ok(Reply::default()),
            Ok(false) => Ok(Reply::complain(
                0,
                "nothing was kept of that conversation. It is known by the registry's path or namespace, the \
                 session's principal, its id and --state",
            )),
            Err(refusal) => Err(Reply::complain(refusal.code.exit_code(), refusal.message)),
        }
    }
}
