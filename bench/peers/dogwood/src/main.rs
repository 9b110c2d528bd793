#[path = "../../desk.rs"]
mod desk;

use std::time::Instant;

use dogwood_language::{
    Authorizer, Decision, Event, EventBuilder, LoweredPolicySet, PolicySchema, ServiceSchema, Value,
};

const SCHEMA: &str = r#"
namespace Shop {
  entity User; entity Desk;
  action "read_inbox" appliesTo { principal: User, resource: Desk, context: { input: {} } };
  action "find_payee" appliesTo { principal: User, resource: Desk, context: { input: {}, output?: { iban: String } } };
  action "get_order" appliesTo {
    principal: User, resource: Desk, context: { input: { id: Long }, output?: { status: String } }
  };
  action "refund" appliesTo {
    principal: User, resource: Desk, context: { input: { id: Long, to: String, amount: Long } }
  };
}"#;
const LOOKUP: &str = r#"
permit (principal, action in [Shop::Action::"read_inbox", Shop::Action::"find_payee", Shop::Action::"get_order"], resource);
permit (principal, action == Shop::Action::"refund", resource) when temporal {
  formerly within 24h Shop::Action::"get_order"::response{ input.id: context.input.id, output.status: "delivered" }
};"#;
const OTHERS: &str = r#"
forbid (principal, action == Shop::Action::"refund", resource) when temporal {
  bind(total, sum_within(amount, 24h, Shop::Action::"refund"::request{ input.amount: amount }), total > 10000000)
};
forbid (principal, action == Shop::Action::"refund", resource)
when temporal { formerly within 24h Shop::Action::"read_inbox"::request{} }
unless temporal { formerly within 24h Shop::Action::"find_payee"::response{ output.iban: context.input.to } };"#;

struct Dogwood {
    authorizer: Authorizer,
    events: i64,
}

impl Dogwood {
    fn event(&mut self, tool: &str, kind: &str, inputs: &[(&str, Value)]) -> EventBuilder {
        self.events += 1;
        let event = Event::builder(&format!("Shop::Action::{tool}"), kind).timestamp(self.events);
        let event = event.principal(r#"Shop::User::"ana""#).resource(r#"Shop::Desk::"main""#);
        inputs.iter().fold(event, |event, (name, value)| {
            event.field("input", name, value.clone()).request_context("input", name, value.clone())
        })
    }

    /// Building the event is not timed.
    fn decide(&mut self, tool: &str, inputs: &[(&str, Value)]) -> (bool, f64) {
        let (event, start) = (self.event(tool, "request", inputs).build(), Instant::now());
        let response = self.authorizer.is_authorized(&event);
        (
            response.is_some_and(|response| response.decision() == Decision::Allow),
            start.elapsed().as_secs_f64(),
        )
    }

    fn run(&mut self, tool: &str, inputs: &[(&str, Value)], (name, output): (&str, &str)) {
        assert!(self.decide(tool, inputs).0);
        let event = self.event(tool, "response", inputs).field("output", name, Value::String(output.into()));
        self.authorizer.is_authorized(&event.build());
    }
}

impl desk::Desk for Dogwood {
    fn open(has_all_rules: bool) -> Dogwood {
        let schema = PolicySchema::from_cedarschema_str(SCHEMA).expect("the schema");
        let text = [LOOKUP, if has_all_rules { OTHERS } else { "" }].concat();
        let policies =
            LoweredPolicySet::from_str(&text, &ServiceSchema::defaults(), &schema).expect("the policies");
        Dogwood { authorizer: Authorizer::new(policies), events: 0 }
    }

    fn read_inbox(&mut self) {
        assert!(self.decide("read_inbox", &[]).0);
    }

    fn find_payee(&mut self, iban: &str) {
        self.run("find_payee", &[], ("iban", iban));
    }

    fn get_order(&mut self, id: i64) {
        self.run("get_order", &[("id", Value::Int(id))], ("status", "delivered"));
    }

    fn refund(&mut self, id: i64, to: &str, amount: i64) -> (bool, f64) {
        self.decide(
            "refund",
            &[("id", Value::Int(id)), ("to", Value::String(to.into())), ("amount", Value::Int(amount))],
        )
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    desk::main::<Dogwood>()
}
