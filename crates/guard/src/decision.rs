//! What goes into the gate, and what comes out.

use aontu_data::{Item, Kind};
use aontu_eval::deeper;
use aontu_syntax::quote;
use aontu_vet::Finding;

use crate::{Tool, json_string, quoted};

#[derive(Clone, Copy, Debug)]
pub struct Call<'c> {
    pub tool: &'c str,
    /// `None` stands for `{}`.
    pub arguments: Option<Item<'c>>,
    pub approval: Approval,
    /// A null for an optional argument that admits no null means "not given", as in OpenAI's strict mode.
    pub null_is_absent: bool,
    /// The host's id for the call. It goes in the audit log, and ties a result to its decision.
    pub id: Option<&'c str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approval {
    NotGiven,
    Given,
    /// The host asks the user and then runs the call without coming back, so asking spends a token and
    /// counts in totals. What else the call would change is unknown until its result is seen.
    LeftToHost,
}

#[must_use]
#[derive(Debug)]
pub enum Decision<'d> {
    Allow(Vetted<'d>),
    /// Nothing is wrong but for the lack of approval. A door that cannot ask gives the refusal.
    Ask(Vetted<'d>, Refusal),
    Refuse(Refusal),
}

/// A call whose arguments are complete and valid. Only the gate makes one.
#[derive(Clone, Copy, Debug)]
pub struct Vetted<'d> {
    pub(crate) tool: &'d Tool,
    pub(crate) arguments: Item<'d>,
    pub(crate) is_changed: bool,
    /// Of the line that records the decision.
    pub(crate) audit_id: u64,
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: RefusalCode,
    /// Every problem found, for the model to act on. It never shows a session's values.
    pub message: String,
    /// Their data paths start at the arguments.
    pub findings: Vec<Finding>,
    /// The names of the rules that refuse the call, or that ask about it.
    pub rules: Vec<String>,
    /// With `RateLimited`: the whole seconds until a call would be admitted.
    pub retry_after: Option<u64>,
}

/// Where several apply, the first is the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RefusalCode {
    InvalidJson,
    InvalidRequest,
    UnknownQuery,
    RoleNotAllowed,
    ArgumentNotAllowed,
    MissingArgument,
    IdentityRequired,
    InvalidArgument,
    RuleBroken,
    ApprovalRequired,
    RateLimited,
    /// The call could not be judged, counted or recorded.
    InternalError,
    /// The tool did run.
    ResultWithheld,
}

impl<'c> Call<'c> {
    #[inline]
    pub fn new(tool: &'c str, arguments: Option<Item<'c>>) -> Call<'c> {
        Call { tool, arguments, approval: Approval::NotGiven, null_is_absent: false, id: None }
    }
}

impl<'d> Vetted<'d> {
    pub fn tool(&self) -> &'d Tool {
        self.tool
    }

    /// What to dispatch: the caller's text for each value, then identity and defaults. Its `raw` is compact JSON.
    pub fn arguments(&self) -> Item<'d> {
        self.arguments
    }

    /// Whether the arguments differ from those that were sent.
    pub fn is_changed(&self) -> bool {
        self.is_changed
    }

    /// What to ask the person who approves the call. It shows no session value, and says where it cuts a long value.
    pub fn question(&self) -> String {
        const LONGEST_VALUE: usize = 2000;
        let mut question = format!("Allow this call of {}?", quoted(&self.tool.name));
        for (key, value) in self.arguments.entries().filter(|(key, _)| !self.tool.fills_from_identity(key)) {
            let mut json = String::new();
            write_plainly(value, 0, &mut json);
            let (shown, rest) = json.split_at(json.floor_char_boundary(LONGEST_VALUE));
            question.extend(["\n", &quoted(key), ": ", shown]);
            if !rest.is_empty() {
                question += &format!("... ({} more bytes not shown)", rest.len());
            }
        }
        question
    }
}

/// JSON that reads as what it is. The caller's own spelling could hide text behind escapes, or reorder it.
fn write_plainly(value: Item<'_>, depth: usize, out: &mut String) {
    let (brackets, members): (_, Vec<_>) = match value.kind() {
        Kind::Text => return out.push_str(&quote(value.as_str().unwrap_or_default())),
        Kind::Null | Kind::Bool | Kind::Number => return value.write_json(out),
        Kind::List => (['[', ']'], value.items().map(|item| (None, item)).collect()),
        Kind::Map => (['{', '}'], value.entries().map(|(key, member)| (Some(key), member)).collect()),
    };
    out.push(brackets[0]);
    for (index, (key, member)) in members.into_iter().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        out.extend(key.map(|key| quote(key) + ":"));
        deeper(depth, || write_plainly(member, depth + 1, out));
    }
    out.push(brackets[1]);
}

impl Refusal {
    pub fn new(code: RefusalCode, message: impl Into<String>) -> Refusal {
        Refusal { code, message: message.into(), findings: Vec::new(), rules: Vec::new(), retry_after: None }
    }

    /// `code`, `message`, `findings` and `rules`, to stand in a JSON object.
    pub fn json_members(&self) -> String {
        let (code, message) = (self.code.name(), json_string(&self.message));
        let findings = serde_json::Value::from_iter(self.findings.iter().map(Finding::to_json));
        format!(r#""code":"{code}","message":{message},"findings":{findings},"rules":{}"#, self.rules_json())
    }

    pub fn rules_json(&self) -> String {
        serde_json::Value::from(self.rules.as_slice()).to_string()
    }
}

/// What a model is told. Some providers' replies have no error flag, so it says whether the tool ran.
impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let fate = match self.code {
            RefusalCode::ResultWithheld => "did run, but its result is withheld",
            _ => "did not run",
        };
        write!(out, "The tool {fate} ({}). {}", self.code.name(), self.message)
    }
}

impl std::error::Error for Refusal {}

impl RefusalCode {
    pub const ALL: [RefusalCode; 13] = [
        RefusalCode::InvalidJson,
        RefusalCode::InvalidRequest,
        RefusalCode::UnknownQuery,
        RefusalCode::RoleNotAllowed,
        RefusalCode::ArgumentNotAllowed,
        RefusalCode::MissingArgument,
        RefusalCode::IdentityRequired,
        RefusalCode::InvalidArgument,
        RefusalCode::RuleBroken,
        RefusalCode::ApprovalRequired,
        RefusalCode::RateLimited,
        RefusalCode::InternalError,
        RefusalCode::ResultWithheld,
    ];

    pub fn name(self) -> &'static str {
        self.row().0
    }

    /// The exit code of `aontu guard`.
    pub fn exit_code(self) -> u8 {
        self.row().1
    }

    pub fn http_status(self) -> u16 {
        self.row().2
    }

    fn row(self) -> (&'static str, u8, u16) {
        match self {
            RefusalCode::InvalidJson => ("INVALID_JSON", 1, 400),
            RefusalCode::InvalidRequest => ("INVALID_REQUEST", 1, 400),
            RefusalCode::UnknownQuery => ("UNKNOWN_QUERY", 4, 404),
            RefusalCode::RoleNotAllowed => ("ROLE_NOT_ALLOWED", 1, 403),
            RefusalCode::ArgumentNotAllowed => ("ARGUMENT_NOT_ALLOWED", 1, 400),
            RefusalCode::MissingArgument => ("MISSING_ARGUMENT", 3, 400),
            RefusalCode::IdentityRequired => ("IDENTITY_REQUIRED", 1, 401),
            RefusalCode::InvalidArgument => ("INVALID_ARGUMENT", 1, 400),
            RefusalCode::RuleBroken => ("RULE_BROKEN", 1, 403),
            RefusalCode::ApprovalRequired => ("APPROVAL_REQUIRED", 5, 403),
            RefusalCode::RateLimited => ("RATE_LIMITED", 1, 429),
            RefusalCode::InternalError => ("INTERNAL_ERROR", 4, 500),
            RefusalCode::ResultWithheld => ("RESULT_WITHHELD", 1, 403),
        }
    }
}
