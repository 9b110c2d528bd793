//! Decides tool calls in the same process: `cargo run --example guard`.

use aontu::guard::{Answer, Approval, Guard, Session, Settings, ToolResult};

const REGISTRY: &str = r#"
principal: [id]
memory: orders: { keep: table }
argschemas: type(close({
  get_order: close({ order: integer })
  refund: close({ order: integer & min(1), customer: string, reason: *other | other | damaged })
}))
tools: get_order: on_result: orders: { key: argument(order), value: result() }
tools: refund: {
  allowed_roles: [support]
  from_identity: customer: id
  rules: delivered: {
    of: recall(orders, argument(order))
    require: { status: delivered }
    message: "Look the order up first."
  }
}
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Open the guard once, and share it between threads.
    let guard = Guard::from_text(REGISTRY, Settings::default())?;
    let chat = guard.conversation(Session::from_json(br#"{"role": "support", "id": "c_17"}"#)?);

    for tool in ["refund", "get_order", "refund"] {
        let ruling = chat.decide_json(tool, br#"{"order": 7}"#, Approval::NotGiven);
        match (ruling.answer(), ruling.refusal()) {
            (Answer::Ask, _) => println!("ask a person: {}", ruling.question()),
            (_, Some(refusal)) => println!("tell the model: {refusal}"),
            (_, None) => {
                println!("dispatch {tool} {}", ruling.arguments().unwrap_or_default());
                // The model gets the result only if this succeeds.
                chat.observe(&ruling, ToolResult::Text(r#"{"status": "delivered"}"#))?;
            }
        }
    }
    Ok(())
}
