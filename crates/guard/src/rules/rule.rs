//! One entry of a tool's `rules`, and what it says when it is not met.

use aontu_data::Item;
use aontu_eval::{Model, Path, Site, Text, Truth};
use aontu_syntax::Visible;
use aontu_vet::{Clause, Finding, Given, Inputs, Scratch};

use super::Fired;
use crate::registry::brief;
use crate::{own_words, quoted};

/// The most characters of a message that is worked out from the call.
const LONGEST_MESSAGE: usize = 1000;

#[derive(Debug)]
pub struct Rule {
    pub name: Text,
    pub site: Site,
    pub require: Clause,
    /// `None` for the arguments.
    pub of: Option<Clause>,
    /// Its `if`.
    pub switch: Option<Clause>,
    pub otherwise: Otherwise,
    pub if_unknown: Otherwise,
    pub message: Option<Message>,
    /// Whether `require` has a `must`, whose message is always shown.
    pub(crate) has_must: bool,
}

/// The stricter last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Otherwise {
    Ask,
    Refuse,
}

#[derive(Debug)]
pub enum Message {
    Written(Text),
    Computed(Box<Clause>),
}

impl Otherwise {
    pub fn name(self) -> &'static str {
        match self {
            Otherwise::Ask => "ask",
            Otherwise::Refuse => "refuse",
        }
    }
}

impl Rule {
    /// What decides whether it is met.
    pub fn clauses(&self) -> impl Iterator<Item = &Clause> {
        [&self.require].into_iter().chain(&self.of).chain(&self.switch)
    }

    /// `None` if it is met, or switched off. `private` are the arguments that may come from the session.
    pub(super) fn judge(
        &self,
        model: &Model,
        private: &[Text],
        inputs: &Inputs<'_>,
        scratch: &mut Scratch,
    ) -> Option<(Otherwise, Fired)> {
        let applies = self.switch.as_ref().map_or(Some(true), |switch| switch.flag(inputs, scratch));
        if applies == Some(false) {
            return None;
        }
        let of = self.of.as_ref().map(|of| of.value(inputs, false, scratch));
        let subject = match &of {
            None => inputs.arguments,
            Some(Given::Value(value)) => value.item(),
            Some(Given::Absent | Given::Unknown) => None,
        };
        let is_unmet = match subject.map(|subject| self.require.holds(subject, inputs, scratch)) {
            Some(Truth::Met) => return None,
            Some(Truth::NotMet) => true,
            Some(Truth::Unknown(_)) | None => false,
        };
        let outcome = if is_unmet && applies.is_some() { self.otherwise } else { self.if_unknown };
        let mut lines = Vec::from_iter(self.own_message(inputs, scratch));
        let is_silent = lines.is_empty();
        let mut repairs = Vec::new();
        if let Some(subject) = subject.filter(|_| is_unmet && (self.has_must || outcome == Otherwise::Refuse))
        {
            repairs = self.explain(model, subject, private, inputs, scratch, &mut lines);
        }
        if is_silent {
            let verdict = if is_unmet {
                "is not met"
            } else {
                "cannot be judged: what it reads is missing or unusable"
            };
            lines.push(format!("The rule {} {verdict}.", quoted(&self.name)));
        }
        // A person who is asked has no use for advice to the model.
        if outcome == Otherwise::Refuse {
            lines.extend(repairs);
        }
        Some((outcome, Fired { name: self.name.to_string(), message: lines.join("\n") }))
    }

    fn own_message(&self, inputs: &Inputs<'_>, scratch: &mut Scratch) -> Option<String> {
        match self.message.as_ref()? {
            Message::Written(text) => Some(text.to_string()),
            Message::Computed(clause) => {
                let Given::Value(value) = clause.value(inputs, false, scratch) else { return None };
                let text: String = value.item()?.as_str()?.chars().take(LONGEST_MESSAGE).collect();
                Some(Visible(&text).to_string())
            }
        }
    }

    /// Adds the `must` messages to `lines`, and gives the repairs that tell of no private value.
    #[cold]
    fn explain(
        &self,
        model: &Model,
        subject: Item<'_>,
        private: &[Text],
        inputs: &Inputs<'_>,
        scratch: &mut Scratch,
        lines: &mut Vec<String>,
    ) -> Vec<String> {
        let (words, findings) = self.require.explain(model, subject, inputs, scratch);
        for message in words.iter().map(|message| Visible(message).to_string()) {
            if !lines.contains(&message) {
                lines.push(message);
            }
        }
        let sentence = |finding: &Finding| {
            let path = finding.data_path.as_deref()?;
            let first = Path::parse(path).ok()?.steps().first().map(|step| step.key());
            let is_public = match &self.of {
                Some(of) => private.is_empty() && !of.schema().summary().is_private(),
                None => private.is_empty() || first.is_some_and(|key| !private.contains(&key)),
            };
            let repair = finding.repair.clone().filter(|_| is_public)?;
            let repair =
                words.iter().fold(repair, |text, words| text.replacen(&own_words::aside(words), "", 1));
            Some(match (&self.of, path.strip_prefix("$.")) {
                (None, place) => format!("{}: {repair}", place.unwrap_or("arguments")),
                (Some(of), _) => {
                    format!("{}{}: {repair}", brief(&of.schema().root), path.trim_start_matches('$'))
                }
            })
        };
        findings.iter().filter_map(sentence).collect()
    }

    /// What it does, in the words of the registry. No value of a call, a session or a memory is in it.
    pub fn describe(&self) -> String {
        let text = |clause: &Clause| clause.schema().root.canon_with_wrappers();
        let outcome = |otherwise| match otherwise {
            Otherwise::Ask => "a person is asked",
            Otherwise::Refuse => "the call is refused",
        };
        let subject =
            self.of.as_ref().map_or("the arguments meet".into(), |of| format!("{} meets", text(of)));
        let switch = self.switch.as_ref().map(|switch| format!("If {}: ", text(switch))).unwrap_or_default();
        let unless = if switch.is_empty() { "Unless" } else { "unless" };
        let mut sentence =
            format!("{switch}{unless} {subject} {}, {}.", text(&self.require), outcome(self.otherwise));
        if self.if_unknown != self.otherwise {
            sentence += &format!(" Where that cannot be told, {}.", outcome(self.if_unknown));
        }
        sentence
    }

    /// What a model is told beforehand: the author's message, or a short rule on arguments that it may send.
    pub(crate) fn notice(&self, private: &[Text]) -> Option<String> {
        const LONGEST: usize = 200;
        if let Some(Message::Written(text)) = &self.message {
            return Some(text.to_string());
        }
        let sentence = self.describe();
        let is_its_own = self.of.is_none()
            && !private.iter().any(|key| !key.is_empty() && sentence.contains(key.as_str()));
        (is_its_own && self.otherwise == Otherwise::Refuse && sentence.len() <= LONGEST).then_some(sentence)
    }
}
