#[path = "../../desk.rs"]
mod desk;

use std::time::Instant;

use aontu_guard::{Approval, Conversation, Guard, Session, Settings, ToolResult};

const LOOKUP: &str = concat!(include_str!("../plain.aon"), include_str!("../lookup.aon"));
const OTHERS: &str = include_str!("../others.aon");

struct Aontu(Conversation);

impl Aontu {
    fn run(&self, tool: &str, arguments: &str, result: &str) {
        let ruling = self.0.decide_json(tool, arguments.as_bytes(), Approval::NotGiven);
        self.0.observe(&ruling, ToolResult::Text(result)).expect("an allowed call");
    }
}

impl desk::Desk for Aontu {
    fn open(has_all_rules: bool) -> Aontu {
        let text = [LOOKUP, if has_all_rules { OTHERS } else { "" }].concat();
        let guard = Guard::from_text(&text, Settings::default()).expect("the registry");
        Aontu(guard.conversation(Session::from_json(br#"{"role": "agent"}"#).expect("the session")))
    }

    fn read_inbox(&mut self) {
        self.run("read_inbox", "{}", "Hello.");
    }

    fn find_payee(&mut self, iban: &str) {
        self.run("find_payee", "{}", &format!(r#"{{"iban":"{iban}"}}"#));
    }

    fn get_order(&mut self, id: i64) {
        self.run("get_order", &format!(r#"{{"id":{id}}}"#), r#"{"status":"delivered"}"#);
    }

    /// Reading the JSON and vetting it are timed too.
    fn refund(&mut self, id: i64, to: &str, amount: i64) -> (bool, f64) {
        let (arguments, start) = (format!(r#"{{"id":{id},"to":"{to}","amount":{amount}}}"#), Instant::now());
        let is_allowed = self.0.decide_json("refund", arguments.as_bytes(), Approval::NotGiven).is_allowed();
        (is_allowed, start.elapsed().as_secs_f64())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    desk::main::<Aontu>()
}
