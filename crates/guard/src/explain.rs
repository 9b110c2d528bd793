//! From what is wrong with a call's arguments to one refusal that a model can act on.

use aontu_eval::{Code, Path, Shape, Step, nearest};
use aontu_vet::{Finding, Outcome, Role, Verdict};

use crate::arguments::is_identity_key;
use crate::{Call, Refusal, RefusalCode, Registry, Session, Tool, own_words, quoted};

/// The most problems that a message spells out.
const MOST_TOLD: usize = 20;

pub struct Problems<'p> {
    registry: &'p Registry,
    tool: &'p Tool,
    call: Call<'p>,
    /// What the schema cannot know of: arguments that are the session's to fill, and keys in another case.
    identity: Vec<(RefusalCode, String)>,
    findings: Vec<Finding>,
    /// The author's own messages, each once.
    own_words: Vec<String>,
    /// The worst so far. This alone says whether the schema admits the call.
    verdict: Verdict,
    is_cut_short: bool,
}

impl<'p> Problems<'p> {
    pub fn new(registry: &'p Registry, tool: &'p Tool, call: Call<'p>, session: &Session) -> Problems<'p> {
        let mut identity = Vec::new();
        let sent = call.arguments.filter(|_| !tool.from_identity.is_empty());
        for (key, _) in
            sent.iter().flat_map(|sent| sent.entries()).filter(|(key, _)| is_identity_key(tool, key))
        {
            let repair = format!("Leave out {}: it is filled from the session.", quoted(key));
            identity.push((RefusalCode::ArgumentNotAllowed, repair));
        }
        let needed = tool.from_identity.iter().map(|filled| &filled.session_field);
        let mut lacking: Vec<_> = needed.filter(|field| session.field(field).is_none()).collect();
        lacking
            .extend(registry.policy().principal.of(session).err().filter(|field| !lacking.contains(field)));
        for field in lacking {
            let cause = format!(
                "The session has no {}, which this tool needs; no argument can replace it.",
                quoted(field)
            );
            identity.push((RefusalCode::IdentityRequired, cause));
        }
        let (findings, own_words) = Default::default();
        Problems {
            registry,
            tool,
            call,
            identity,
            findings,
            own_words,
            verdict: Verdict::Valid,
            is_cut_short: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.verdict == Verdict::Valid && self.identity.is_empty()
    }

    /// A closed map may have refused the key already.
    #[cold]
    pub fn add_twin(&mut self, repair: String) {
        if self.findings.iter().all(|finding| finding.code != Code::Closed) {
            self.identity.push((RefusalCode::ArgumentNotAllowed, repair));
        }
    }

    /// `of_call` says that the data was the whole call. Both anchors mostly find the same, which is told once.
    #[cold]
    pub fn add(&mut self, outcome: &Outcome<'_>, of_call: bool) {
        self.verdict = self.verdict.max(outcome.verdict);
        self.is_cut_short |= outcome.truncated;
        let earlier = self.findings.len();
        for mut finding in outcome.findings.iter().filter(|finding| finding.is_error()).cloned() {
            let inner = finding.data_path.as_deref().and_then(|path| path.strip_prefix("$.arguments"));
            if let Some(inner) = inner.filter(|inner| of_call && (inner.is_empty() || inner.starts_with('.')))
            {
                finding.data_path = Some(format!("${inner}"));
            }
            let words = own_words::behind(&finding, self.registry, self.tool, self.call);
            self.own_words.extend(words.filter(|words| !self.own_words.contains(words)));
            let is_same = |other: &Finding| {
                other.data_path == finding.data_path
                    && (other.repair == finding.repair || other.is_missing() || other.code == Code::Closed)
            };
            if !self.findings.iter().take(earlier).any(is_same) {
                self.findings.push(finding);
            }
        }
    }

    /// Leaves nothing that tells of the session. `public` holds what the caller's own arguments draw.
    #[cold]
    pub fn keep_private(&mut self, mut public: Problems<'_>) {
        let lacks_identity = self.identity.iter().any(|(code, _)| *code == RefusalCode::IdentityRequired);
        for mut finding in std::mem::take(&mut self.findings) {
            let steps = steps_of(&finding);
            let filled = steps.first().filter(|step| self.tool.fills_from_identity(&step.text()));
            if lacks_identity
                && ((filled.is_some() && finding.is_missing()) || finding.code == Code::Conjunct)
            {
                continue;
            }
            let is_twin =
                |other: &Finding| other.code == finding.code && other.data_path == finding.data_path;
            let note = own_words::behind(&finding, self.registry, self.tool, self.call);
            finding = match (filled, public.findings.iter().position(is_twin)) {
                (Some(argument), _) => {
                    let (data_path, path) = (Path::from_iter([argument.clone()]), self.path_of(argument));
                    let repair = "The session's value for this is not one that the tool admits; no argument can change that.";
                    Finding {
                        data_path: Some(data_path.to_string()),
                        repair: Some(repair.into()),
                        note,
                        ..Finding::new(Code::Constraint, path)
                    }
                }
                (None, Some(twin)) => public.findings.remove(twin),
                (None, None) => {
                    let repair = if finding.is_missing() {
                        "Add this."
                    } else {
                        "This is not allowed for this session."
                    };
                    let plain = Finding::new(finding.code, &finding.path);
                    Finding { data_path: finding.data_path, repair: Some(repair.into()), note, ..plain }
                }
            };
            if let (Code::Closed, [key]) = (finding.code, steps.as_slice())
                && filled.is_none()
            {
                (finding.repair, finding.note) = (Some(self.undeclared(&key.text())), None);
            }
            if self.findings.last() != Some(&finding) {
                self.findings.push(finding);
            }
        }
    }

    fn path_of(&self, argument: &Step) -> Path {
        Path::from_iter([Step::from("argschemas"), Step::Key(self.tool.name.clone()), argument.clone()])
    }

    /// The schema's own repair would offer the arguments that the session fills.
    fn undeclared(&self, key: &str) -> String {
        let fields = if let Shape::Map(map) = &self.tool.arguments.shape { &*map.fields } else { &[] };
        let offered =
            fields.iter().map(|field| field.key.as_str()).filter(|name| !self.tool.fills_from_identity(name));
        let names: Vec<String> = offered.clone().take(MOST_TOLD).map(quoted).collect();
        match nearest(key, offered) {
            Some(meant) => format!("Rename the key {} to {}, or remove it.", quoted(key), quoted(meant)),
            None if names.is_empty() => format!("Remove the key {}.", quoted(key)),
            None => format!("Remove the key {}: the arguments are {}.", quoted(key), names.join(", ")),
        }
    }

    #[cold]
    pub fn into_refusal(self) -> Refusal {
        let mut told = self.identity;
        let unsaid = |text: String| {
            self.own_words.iter().fold(text, |text, words| text.replacen(&own_words::aside(words), "", 1))
        };
        told.extend(self.findings.iter().map(|finding| (code_of(finding), unsaid(sentence(finding)))));
        told.sort_by_key(|(code, _)| *code);
        let code = match (self.verdict, told.first()) {
            (Verdict::Error, _) => RefusalCode::InternalError,
            (_, Some((code, _))) => *code,
            (_, None) => RefusalCode::InvalidArgument,
        };
        let mut lines: Vec<&str> = self.own_words.iter().map(String::as_str).collect();
        lines.extend(told.iter().take(MOST_TOLD).map(|(_, sentence)| sentence.as_str()));
        if told.len() > MOST_TOLD || self.is_cut_short {
            lines.push("There are more problems than these.");
        }
        if lines.is_empty() {
            lines.push("The arguments do not meet the tool's schema.");
        }
        Refusal { findings: self.findings, ..Refusal::new(code, lines.join("\n")) }
    }
}

fn steps_of(finding: &Finding) -> Vec<Step> {
    let path = finding.data_path.as_deref().and_then(|path| Path::parse(path).ok());
    path.map(|path| path.steps().to_vec()).unwrap_or_default()
}

fn code_of(finding: &Finding) -> RefusalCode {
    match finding.code {
        Code::Closed => RefusalCode::ArgumentNotAllowed,
        _ if finding.is_missing() => RefusalCode::MissingArgument,
        _ => RefusalCode::InvalidArgument,
    }
}

fn sentence(finding: &Finding) -> String {
    let place = finding.data_path.as_deref().and_then(|path| path.strip_prefix("$.")).unwrap_or("arguments");
    let mut sentence = format!("{place}: {}", finding.repair.as_deref().unwrap_or(&finding.message));
    let sent = finding.sites.iter().find(|site| site.role == Role::Data).map_or("", |site| &site.value);
    match finding.code {
        Code::Map if sent.starts_with("\"{") => {
            sentence.push_str(" Send the object itself, not a string of it.")
        }
        Code::List if sent.starts_with("\"[") => {
            sentence.push_str(" Send the list itself, not a string of it.")
        }
        _ => {}
    }
    sentence
}
