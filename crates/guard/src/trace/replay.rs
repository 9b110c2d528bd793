//! Deciding a trace's calls as a door would.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use aontu_data::{Format, Item, Plain, Tape};
use aontu_eval::Text;

use super::line::{self, Line, Outcome};
use crate::{
    Answer, Call, Conversation, Guard, Refusal, RefusalCode, Registry, Ruling, Scratch, Session, Tool,
    ToolResult,
};

/// It has state of its own, in memory.
pub struct Replay {
    guard: Guard,
    /// For a conversation that has been given none.
    session: Arc<Session>,
    sessions: HashMap<String, Arc<Session>>,
    conversation: Conversation,
    clock: Option<SystemTime>,
    /// The calls whose results may come on later lines, by their `ref`.
    open: HashMap<String, VecDeque<Open>>,
    tape: Tape,
    registry: Arc<Registry>,
    scratch: Scratch,
}

struct Open {
    conversation: Conversation,
    ruling: Ruling,
    /// Its line, if it is not counted yet.
    uncounted: Option<String>,
}

/// The decision on one call.
#[derive(Debug)]
pub struct Replayed {
    pub tool: Text,
    pub answer: Answer,
    /// Why it was not allowed, or else why the result on its line was withheld.
    pub refusal: Option<Refusal>,
    /// The rules that were not met, also those that asked in vain or had their answer.
    pub fired: Vec<String>,
    /// What the line expected, if that is not what came.
    pub unmet: Option<Expectation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    Answer(Answer),
    Code(RefusalCode),
}

/// What is wrong with a line.
#[derive(Debug)]
pub struct TraceError(String);

impl Replay {
    pub fn new(registry: Arc<Registry>, session: Session) -> Replay {
        let (guard, session) = (Guard::for_replay(registry.clone()), Arc::new(session));
        let (sessions, open, tape, scratch) = Default::default();
        Replay {
            conversation: guard.resume(session.clone(), None),
            guard,
            session,
            sessions,
            clock: None,
            open,
            tape,
            registry,
            scratch,
        }
    }

    /// The lines that follow are another file's, and so not yet of any named conversation.
    pub fn start_file(&mut self) {
        self.conversation = self.guard.resume(self.session.clone(), None);
    }

    /// Takes the first of these lines if it is no more than a call that only a schema judges, and that is allowed.
    /// The answer is its tool, and its length with its end.
    // The command line is built for size, and so would a copy of this be.
    #[inline(never)]
    pub fn take_usual(&mut self, lines: &str) -> Option<(&Tool, usize)> {
        let past = |text, start: &str| {
            str::strip_prefix(text, start).map(|rest| rest.strip_prefix(' ').unwrap_or(rest))
        };
        let rest = past(lines, r#"{"tool":"#)?;
        let name = Plain(rest).string(0)?;
        let (tool, rest) = (self.registry.tool(rest.get(name.clone())?)?, rest.get(name.end + 1..)?);
        self.conversation.time = self.clock;
        let arguments = past(past(rest, ",")?, r#""arguments":"#)?;
        let end = self.conversation.admit_last_member(&self.registry, tool, arguments, &mut self.scratch)?;
        let rest = arguments.get(end..)?;
        let rest = rest.strip_prefix("}\n").or_else(|| rest.strip_prefix("}\r\n"))?;
        Some((tool, lines.len() - rest.len()))
    }

    /// Takes the next line. Only a call has an answer.
    pub fn take(&mut self, text: &[u8]) -> Result<Option<Replayed>, TraceError> {
        if text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii().is_empty() {
            return Ok(None);
        }
        let mut tape = std::mem::take(&mut self.tape);
        let taken =
            tape.read(text, Format::Json).map_err(|error| error.to_string()).and_then(|line| self.line(line));
        self.tape = tape;
        taken.map_err(TraceError)
    }

    fn line(&mut self, line: Item<'_>) -> Result<Option<Replayed>, String> {
        self.clock = line::time(line)?.or(self.clock);
        let now = self.clock.unwrap_or_else(SystemTime::now);
        match line::read(line)? {
            Line::Conversation { id, session } => {
                let known = self.sessions.entry(id.clone()).or_insert_with(|| self.session.clone());
                session.into_iter().for_each(|session| *known = Arc::new(session));
                self.conversation = self.guard.resume(known.clone(), Some(&id));
            }
            // A session with no principal is heard no more than at a door, and its calls are refused.
            Line::Said(text) => drop(self.conversation.clone().at(now).said(text)),
            Line::ResultOf(reference) => {
                let outcome = line::outcome(line)?;
                // The trace may have been cut after the call.
                if let Some(Open { conversation, mut ruling, uncounted }) = self.take_open(reference) {
                    let mut tape = Tape::default();
                    let first = uncounted.as_ref().and_then(|text| tape.read_str(text, Format::Json).ok());
                    let call = match first.map(line::read) {
                        Some(Ok(Line::Call { call, .. })) => Some(call),
                        _ => None,
                    };
                    conclude(&conversation.at(now), &mut ruling, call, outcome);
                }
            }
            Line::Call { call, expect, cwd, reference } => {
                let (outcome, conversation) = (line::outcome(line)?, self.conversation.clone().at(now));
                let conversation = cwd.into_iter().fold(conversation, Conversation::in_folder);
                let mut ruling = conversation.decide(call);
                let withheld = conclude(&conversation, &mut ruling, Some(call), outcome);
                let (answer, refusal) = (ruling.answer, ruling.refusal.take().or(withheld));
                let mut fired = refusal.as_ref().map(|refusal| refusal.rules.clone()).unwrap_or_default();
                let asking = std::mem::take(&mut ruling.sequel.asking).into_iter().map(|rule| rule.name);
                fired.extend(asking.filter(|_| answer != Answer::Ask));
                let unmet = expect.filter(|expect| match expect {
                    Expectation::Answer(expected) => answer != *expected,
                    Expectation::Code(code) => refusal.as_ref().is_none_or(|refusal| refusal.code != *code),
                });
                if let (Some(reference), Outcome::Untold) = (reference, outcome)
                    && ruling.policy().is_some_and(|tool| !tool.rules.is_empty())
                {
                    let uncounted = (!ruling.may_run).then(|| line.raw().into());
                    self.open.entry(reference.into()).or_default().push_back(Open {
                        conversation,
                        ruling,
                        uncounted,
                    });
                }
                return Ok(Some(Replayed { tool: call.tool.into(), answer, refusal, fired, unmet }));
            }
        }
        Ok(None)
    }

    fn take_open(&mut self, reference: &str) -> Option<Open> {
        let (reference, mut alike) = self.open.remove_entry(reference)?;
        let earliest = alike.pop_front();
        self.open.extend((!alike.is_empty()).then_some((reference, alike)));
        earliest
    }
}

/// The answer is why the result is withheld.
fn conclude(
    conversation: &Conversation,
    ruling: &mut Ruling,
    call: Option<Call<'_>>,
    outcome: Outcome<'_>,
) -> Option<Refusal> {
    match outcome {
        Outcome::Ran(result) => {
            if !ruling.may_run {
                conversation.overrule(ruling, call?).ok()?;
            }
            conversation.observe(ruling, result).err()
        }
        Outcome::Failed if ruling.may_run => conversation.observe(ruling, ToolResult::Failed).err(),
        Outcome::Undone => conversation.undo(ruling).err(),
        Outcome::Untold | Outcome::Failed => None,
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Expectation::Answer(answer) => answer.name(),
            Expectation::Code(code) => code.name(),
        })
    }
}

impl fmt::Display for TraceError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for TraceError {}
