//! Completing a call's arguments with identity and defaults, and vetting the result.

use aontu_data::{Format, Item, Kind, Tape, write_json_string};
use aontu_eval::{Map, Path, Scalar, Shape, Step, Value};
use aontu_vet::{Checker, Filling, Options, Origin, Outcome, Verdict};

use crate::explain::Problems;
use crate::memory::Recollection;
use crate::nulls::Absent;
use crate::twins::Names;
use crate::{Call, Inputs, Refusal, RefusalCode, Registry, Session, Tool, Vetted, quoted, same_but_for_case};

const MAX_FINDINGS: usize = 100;

/// The buffers that one thread reuses from call to call.
#[derive(Debug, Default)]
pub struct Scratch {
    /// `{"tool":...,"arguments":...}`, the form that `guard.<tool>` describes, and its tokens.
    text: String,
    pub(crate) tape: Tape,
    spare: String,
    /// The arguments of a usual call, with identity.
    pub(crate) copy: Vec<u8>,
    pub(crate) vet: aontu_vet::Scratch,
}

/// A tool's anchors: `argschemas.<tool>`, and then `guard.<tool>` if it exists.
#[derive(Debug)]
pub struct Checkers {
    stages: Vec<Stage>,
    names: Names,
    /// `"key":` for each of `from_identity`.
    identity_keys: Vec<String>,
}

/// What judges a tool that has one schema and nothing else.
#[derive(Clone, Copy)]
pub struct Sole<'t> {
    pub checker: &'t Checker,
    pub names: &'t Names,
    pub identity_keys: &'t [String],
}

#[derive(Debug)]
struct Stage {
    /// It judges the whole call, and not the arguments alone.
    takes_call: bool,
    filling: Checker,
    exact: Checker,
}

pub fn require_an_object(arguments: Option<Item<'_>>) -> Result<(), Refusal> {
    let message = match arguments.map(|arguments| arguments.kind()) {
        None | Some(Kind::Map) => return Ok(()),
        Some(Kind::Text) => "The arguments must be an object: send the object itself, not a string of it.",
        Some(_) => "The arguments must be an object, with a key for each argument.",
    };
    Err(Refusal::new(RefusalCode::InvalidRequest, message))
}

/// The arguments as they are to be dispatched, or all that is wrong with them.
pub fn vet<'d>(
    registry: &Registry,
    tool: &'d Tool,
    inputs: &Inputs<'_>,
    memory: &Recollection<'_>,
    call: Call<'_>,
    scratch: &'d mut Scratch,
) -> Result<Vetted<'d>, Refusal> {
    let (Checkers { stages, names, .. }, session) =
        (checkers(registry, tool).ok_or_else(unjudged)?, inputs.session);
    let (mut problems, inputs) = (Problems::new(registry, tool, call, session), &inputs.with(memory));
    let mut is_changed =
        scratch.compose(registry, tool, call, Some(session))? || !tool.from_identity.is_empty();
    let mut is_filled = false;
    for stage in stages {
        is_filled |= scratch.check(tool, stage, &stage.filling, inputs, &mut problems)?;
    }
    if let Some(repair) = call.arguments.and_then(|sent| names.twin_in(tool, sent)) {
        problems.add_twin(repair);
    }
    if is_filled && problems.is_empty() {
        // A filled value may break a rule that the other anchor states, or one that reads it.
        for stage in stages {
            scratch.check(tool, stage, &stage.exact, inputs, &mut problems)?;
        }
        is_changed = true;
    }
    if problems.is_empty() {
        let arguments = arguments_of(scratch.tape.root(&scratch.text))?;
        return Ok(Vetted { tool, arguments, is_changed, audit_id: 0 });
    }
    if !tool.rules.private_arguments.is_empty() {
        // What is found with the session's arguments left out cannot hold one of its values, even a derived one.
        let mut public = Problems::new(registry, tool, call, session);
        scratch.compose(registry, tool, call, None)?;
        for stage in stages {
            let is_filled = scratch.check(tool, stage, &stage.filling, inputs, &mut public)?;
            if is_filled && tool.rules.private_arguments.len() > tool.from_identity.len() {
                scratch.compose(registry, tool, call, None)?;
            }
        }
        problems.keep_private(public);
    }
    Err(problems.into_refusal())
}

/// `None` unless the gate would only vet the tool's arguments once, and add identity and defaults to them.
#[inline(always)]
pub fn sole<'t>(registry: &Registry, tool: &'t Tool) -> Option<Sole<'t>> {
    tool.is_judged_by_schema_alone().then_some(())?;
    let Checkers { stages, names, identity_keys } = checkers(registry, tool)?;
    let [stage] = &stages[..] else { return None };
    Some(Sole { checker: &stage.filling, names, identity_keys })
}

/// The arguments with identity, and with defaults if they are valid, for a call that runs whatever is wrong with it.
pub fn complete<'d>(
    registry: &Registry,
    tool: &'d Tool,
    inputs: &Inputs<'_>,
    memory: &Recollection<'_>,
    call: Call<'_>,
    scratch: &'d mut Scratch,
) -> Result<Vetted<'d>, Refusal> {
    let mut ignored = Problems::new(registry, tool, call, inputs.session);
    let mut is_changed =
        scratch.compose(registry, tool, call, Some(inputs.session))? || !tool.from_identity.is_empty();
    for stage in &checkers(registry, tool).ok_or_else(unjudged)?.stages {
        is_changed |= scratch.check(tool, stage, &stage.filling, &inputs.with(memory), &mut ignored)?;
    }
    Ok(Vetted { tool, arguments: arguments_of(scratch.tape.root(&scratch.text))?, is_changed, audit_id: 0 })
}

#[inline(always)]
fn checkers<'t>(registry: &Registry, tool: &'t Tool) -> Option<&'t Checkers> {
    tool.checkers.get_or_init(|| Checkers::new(registry, tool).map(Box::new)).as_deref()
}

/// Whether the key names an argument that the session fills, or would to a server that ignores letter case.
pub fn is_identity_key(tool: &Tool, key: &str) -> bool {
    let is_alike = tool.from_identity.iter().any(|filled| same_but_for_case(&filled.argument, key));
    is_alike && (tool.fills_from_identity(key) || tool.arguments.child(&Step::from(key)).is_none())
}

fn arguments_of(call: Option<Item<'_>>) -> Result<Item<'_>, Refusal> {
    call.and_then(|call| call.get("arguments")).ok_or_else(unjudged)
}

#[cold]
fn unjudged() -> Refusal {
    Refusal::new(RefusalCode::InternalError, "The call could not be judged.")
}

impl Checkers {
    fn new(registry: &Registry, tool: &Tool) -> Option<Checkers> {
        let stage = |section: &str| {
            let checker = |filling| {
                let anchor = Path::from_iter([Step::from(section), Step::Key(tool.name.clone())]);
                let options = Options { filling, max_findings: MAX_FINDINGS, ..Options::default() };
                Checker::new(registry.model().clone(), anchor, options).ok()
            };
            Some(Stage {
                takes_call: section == "guard",
                filling: checker(Filling::Stated)?,
                exact: checker(Filling::Nothing)?,
            })
        };
        let says_more = tool.is_guarded && !only_wraps(registry, tool);
        let sections = std::iter::once("argschemas").chain(says_more.then_some("guard"));
        Some(Checkers {
            stages: sections.map(stage).collect::<Option<_>>()?,
            names: Names::of(registry, tool),
            identity_keys: tool
                .from_identity
                .iter()
                .map(|one| crate::json_string(&one.argument) + ":")
                .collect(),
        })
    }
}

/// Whether `guard.<tool>` is just the tool's name beside a copy of its schema, as `pack` makes it.
fn only_wraps(registry: &Registry, tool: &Tool) -> bool {
    let path = Path::from_iter([Step::from("guard"), Step::Key(tool.name.clone())]);
    let is_bare = |value: &Value| value.limits.is_none() && value.checks.is_empty() && value.link.is_none();
    let Ok(call) = registry.model().at(&path) else { return false };
    let Shape::Map(Map { fields, template: None, .. }) = &call.shape else { return false };
    let [arguments, name] = &fields[..] else { return false };
    let is_fixed = !registry.model().reads_data(&path) && !call.summary().is_recursive();
    (arguments.key.as_str(), name.key.as_str()) == ("arguments", "tool")
        && is_fixed
        && is_bare(call)
        && is_bare(&name.value)
        && matches!(&name.value.shape, Shape::Scalar(Scalar::Text(own)) if *own == tool.name)
        && arguments.value.canon_with_wrappers() == tool.arguments.canon_with_wrappers()
}

impl Tool {
    /// Whether a call that its role and its schema admit is allowed, with nothing to count or to remember.
    #[inline]
    fn is_judged_by_schema_alone(&self) -> bool {
        // Every field is named, so that a new one has to be thought about.
        let Tool {
            requires_approval,
            rate_limit,
            rules,
            name: _,
            description: _,
            side_effect: _,
            allowed_roles: _,
            timeout: _,
            from_identity: _,
            sql: _,
            min_changes: _,
            arguments: _,
            site: _,
            is_guarded: _,
            checkers: _,
            offered: _,
            has_headers: _,
            listed: _,
            bucket_key: _,
        } = self;
        !requires_approval && rate_limit.is_none() && rules.is_empty() && !rules.hears_user()
    }
}

impl Scratch {
    /// Writes the caller's arguments and then the session's. The answer says whether a null was dropped.
    fn compose(
        &mut self,
        registry: &Registry,
        tool: &Tool,
        call: Call<'_>,
        session: Option<&Session>,
    ) -> Result<bool, Refusal> {
        let text = &mut self.text;
        open_call(text, tool);
        text.push('{');
        let mut identity = String::new();
        for filled in &tool.from_identity {
            if let Some(json) = session.and_then(|session| session.field(&filled.session_field)) {
                identity.push_str(if identity.is_empty() { "" } else { "," });
                write_json_string(&mut identity, &filled.argument);
                identity.extend([":", json]);
            }
        }
        let absent = match call.arguments {
            Some(arguments) if call.null_is_absent => {
                Absent::find(registry.offered(tool).map_err(|_| unjudged())?, arguments, &identity)
            }
            _ => Absent::default(),
        };
        for (key, value) in call.arguments.iter().flat_map(Item::entries) {
            if !is_identity_key(tool, key) && !absent.contains(value) {
                value.key().write_json(text);
                text.push(':');
                absent.write(value, text);
                text.push(',');
            }
        }
        if identity.is_empty() && text.ends_with(',') {
            text.pop();
        }
        text.extend([&identity, "}}"]);
        self.read().map(|()| !absent.is_empty())
    }

    fn read(&mut self) -> Result<(), Refusal> {
        self.tape.read_str(&self.text, Format::Json).map(drop).map_err(|error| {
            Refusal::new(RefusalCode::InvalidRequest, format!("The completed call is past a limit: {error}."))
        })
    }

    /// Vets the call at one anchor, and takes up what that fills. The answer says whether it filled anything.
    fn check(
        &mut self,
        tool: &Tool,
        stage: &Stage,
        checker: &Checker,
        inputs: &aontu_vet::Inputs<'_>,
        problems: &mut Problems<'_>,
    ) -> Result<bool, Refusal> {
        let call = self.tape.root(&self.text).ok_or_else(unjudged)?;
        let subject = if stage.takes_call { call } else { arguments_of(Some(call))? };
        let outcome: Outcome<'_> = checker.check_with(subject, inputs, Origin::named("call"), &mut self.vet);
        if outcome.verdict != Verdict::Valid {
            problems.add(&outcome, stage.takes_call);
            return Ok(false);
        }
        if !outcome.has_filled() {
            return Ok(false);
        }
        self.spare.clear();
        if !stage.takes_call {
            open_call(&mut self.spare, tool);
        }
        if !outcome.write_dispatched(&mut self.spare) {
            return Err(Refusal::new(
                RefusalCode::InternalError,
                format!("The call of {} could not be completed.", quoted(&tool.name)),
            ));
        }
        self.spare.push_str(if stage.takes_call { "" } else { "}" });
        std::mem::swap(&mut self.text, &mut self.spare);
        self.read().map(|()| true)
    }
}

fn open_call(text: &mut String, tool: &Tool) {
    text.clear();
    text.push_str(r#"{"tool":"#);
    write_json_string(text, &tool.name);
    text.push_str(r#","arguments":"#);
}
