//! A decision that owns all that it holds.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use aontu_data::{Format, Tape};
use aontu_eval::Text;
use aontu_syntax::Visible;

use crate::gate::Sequel;
use crate::{Decision, Refusal, Registry, Tool, Vetted, json_string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Allow,
    /// Nothing is wrong but for the lack of approval. A door that cannot ask gives the refusal.
    Ask,
    Refuse,
}

#[must_use]
pub struct Ruling {
    pub(crate) answer: Answer,
    /// The one that decided, which also judges the result.
    pub(crate) registry: Arc<Registry>,
    pub(crate) tool: Option<Text>,
    pub(crate) call_id: Option<String>,
    pub(crate) arguments: Option<String>,
    /// For one whose `arguments` are spaced as they were sent.
    compact: Option<OnceLock<String>>,
    /// Only a schema has judged it.
    is_usual: bool,
    pub(crate) is_changed: bool,
    pub(crate) refusal: Option<Refusal>,
    /// It may run, and has been counted: it is allowed or overruled, or the host is asking.
    pub(crate) may_run: bool,
    pub(crate) audit_id: u64,
    pub(crate) sequel: Sequel,
    /// Its result has been seen, or it has been undone.
    pub(crate) is_settled: AtomicBool,
}

impl Answer {
    pub fn name(self) -> &'static str {
        match self {
            Answer::Allow => "allow",
            Answer::Ask => "ask",
            Answer::Refuse => "refuse",
        }
    }
}

impl Ruling {
    pub(crate) fn new(
        registry: Arc<Registry>,
        tool: Option<&str>,
        call_id: Option<&str>,
        decision: Decision<'_>,
    ) -> Ruling {
        let (answer, vetted, refusal) = match decision {
            Decision::Allow(vetted) => (Answer::Allow, Some(vetted), None),
            Decision::Ask(vetted, refusal) => (Answer::Ask, Some(vetted), Some(refusal)),
            Decision::Refuse(refusal) => (Answer::Refuse, None, Some(refusal)),
        };
        Ruling {
            answer,
            registry,
            tool: tool.map(Text::from),
            compact: None,
            is_usual: false,
            call_id: call_id.map(String::from),
            arguments: vetted.map(|vetted| vetted.arguments.raw().into()),
            is_changed: vetted.is_some_and(|vetted| vetted.is_changed),
            refusal,
            may_run: answer == Answer::Allow,
            audit_id: vetted.map_or(0, |vetted| vetted.audit_id),
            sequel: Sequel::default(),
            is_settled: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    pub(super) fn usual(
        tool: Text,
        registry: Arc<Registry>,
        call_id: Option<&str>,
        arguments: String,
        is_changed: bool,
        is_spaced: bool,
    ) -> Ruling {
        Ruling {
            answer: Answer::Allow,
            registry,
            tool: Some(tool),
            call_id: call_id.map(String::from),
            arguments: Some(arguments),
            compact: is_spaced.then(OnceLock::new),
            is_usual: true,
            is_changed,
            refusal: None,
            may_run: true,
            audit_id: 0,
            sequel: Sequel::default(),
            is_settled: AtomicBool::new(false),
        }
    }

    /// The call is allowed as it was sent, and there is nothing to observe or to undo.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.is_usual && !self.is_changed
    }

    pub fn answer(&self) -> Answer {
        self.answer
    }

    pub fn is_allowed(&self) -> bool {
        self.answer == Answer::Allow
    }

    /// The name that was called, if the message had one.
    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref()
    }

    /// What the registry says of the tool.
    pub fn policy(&self) -> Option<&Tool> {
        self.registry.tool(self.tool()?)
    }

    /// What to dispatch, as compact JSON: the caller's text for each value, then identity and defaults. A refused
    /// call has none.
    #[inline]
    pub fn arguments(&self) -> Option<&str> {
        let json = self.arguments_as_sent()?;
        let compacted =
            || Tape::default().read_str(json, Format::Json).map_or_else(|_| json.into(), |it| it.to_json());
        Some(self.compact.as_ref().map_or(json, |compact| compact.get_or_init(compacted)))
    }

    /// `arguments`, but it may have the sender's white space.
    pub fn arguments_as_sent(&self) -> Option<&str> {
        self.arguments.as_deref()
    }

    /// Whether the arguments differ from those that were sent.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// Why the call is not allowed.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref().filter(|_| !self.is_allowed())
    }

    /// Why a guard in the shadows would not have allowed it.
    pub fn overruled(&self) -> Option<&Refusal> {
        self.refusal.as_ref().filter(|_| self.is_allowed())
    }

    /// The rules that refuse the call, or that ask about it.
    pub fn rules(&self) -> &[String] {
        self.refusal().map_or(&[], |refusal| &refusal.rules)
    }

    /// What to ask the person who approves the call: the messages of the rules that ask, and the call. It shows no
    /// session value, and says where it cuts a long value.
    pub fn question(&self) -> String {
        let reasons = self.sequel.asking.iter().map(|rule| format!("{}\n", Visible(&rule.message)));
        reasons.chain(self.vetted(&mut Tape::default()).map(|vetted| vetted.question())).collect()
    }

    /// The line that `aontu guard` prints.
    pub fn to_json(&self) -> String {
        let (decision, tool) = (self.answer.name(), self.tool().map_or("null".into(), json_string));
        let rest = match self.refusal() {
            Some(refusal) => refusal.json_members(),
            None => [r#""arguments":"#, self.arguments().unwrap_or("{}")].concat(),
        };
        format!(r#"{{"decision":"{decision}","tool":{tool},{rest}}}"#)
    }

    pub(crate) fn vetted<'r>(&'r self, tape: &'r mut Tape) -> Option<Vetted<'r>> {
        let (tool, arguments) = (self.policy()?, tape.read_str(self.arguments()?, Format::Json).ok()?);
        Some(Vetted { tool, arguments, is_changed: self.is_changed, audit_id: self.audit_id })
    }
}

/// Without the arguments, which may hold the session's values.
impl std::fmt::Debug for Ruling {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = out.debug_struct("Ruling");
        fields.field("answer", &self.answer).field("tool", &self.tool).field("refusal", &self.refusal);
        fields.finish_non_exhaustive()
    }
}
