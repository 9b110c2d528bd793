//! Decides three tool calls in the same process: `cargo run --example guard`.

use aontu::guard::{Call, Decision, Gate, Registry, Scratch, Session};
use aontu::{Format, NoIncludes, Source, Tape};

const REGISTRY: &str = "
argschemas: type(close({
  refund: close({ order: integer & min(1), customer: string, reason: *other | other | damaged })
}))
tools: refund: { allowed_roles: [support], from_identity: customer: id }
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Load the registry and make the gate once, and share them between threads.
    let registry = Registry::load(Source::new("shop.aon", REGISTRY), &mut NoIncludes)?;
    let gate = Gate::default();
    // Keep a scratch and a tape for each thread.
    let (mut scratch, mut tape) = (Scratch::default(), Tape::default());
    let session = Session::from_json(br#"{"role": "support", "id": "c_17"}"#)?;

    for arguments in [r#"{"order": 7}"#, r#"{"order": 0}"#, r#"{"order": 7, "customer": "c_99"}"#] {
        let call = Call::new("refund", Some(tape.read(arguments.as_bytes(), Format::Json)?));
        match gate.decide(&registry, &session, call, &mut scratch) {
            Decision::Allow(call) => println!("dispatch {}", call.arguments().raw()),
            Decision::Ask(call, _) => println!("ask a person about {}", call.arguments().raw()),
            Decision::Refuse(refusal) => println!("tell the model: {}", refusal.message),
        }
    }
    Ok(())
}
