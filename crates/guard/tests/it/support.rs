use aontu_data::{Format, Tape};
use aontu_eval::{NoIncludes, Source};
use aontu_guard::{Call, Decision, Gate, Refusal, Registry, Scratch, Session};

pub fn load(text: &str) -> Result<Registry, String> {
    load_as("registry.aon", text)
}

pub fn load_as(name: &str, text: &str) -> Result<Registry, String> {
    Registry::load(Source::new(name, text), &mut NoIncludes).map_err(|failure| {
        let notes = failure.errors.iter().filter_map(|error| error.note.as_deref());
        failure.to_string() + &String::from_iter(notes)
    })
}

pub struct Desk {
    pub registry: Registry,
    pub gate: Gate,
}

impl Desk {
    pub fn new(text: &str) -> Desk {
        Desk { registry: load(text).unwrap(), gate: Gate::default() }
    }

    /// The arguments to dispatch, or the refusal. Asking counts as a refusal.
    pub fn send(&self, session: &str, call: Call<'_>, arguments: &str) -> Result<String, Refusal> {
        let (mut tape, session) = (Tape::default(), Session::from_json(session.as_bytes()).unwrap());
        let call = Call { arguments: Some(tape.read_str(arguments, Format::Json).unwrap()), ..call };
        match self.gate.decide(&self.registry, &session, call, &mut Scratch::default()) {
            Decision::Allow(call) => Ok(call.arguments().raw().into()),
            Decision::Ask(_, refusal) | Decision::Refuse(refusal) => Err(refusal),
        }
    }

    pub fn call(&self, session: &str, tool: &str, arguments: &str) -> Result<String, Refusal> {
        self.send(session, Call::new(tool, None), arguments)
    }

    pub fn code(&self, session: &str, tool: &str, arguments: &str) -> &'static str {
        self.call(session, tool, arguments).map_or_else(|refusal| refusal.code.name(), |_| "allow")
    }
}
