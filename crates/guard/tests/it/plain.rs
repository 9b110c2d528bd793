//! The short way for a call that stands as it was sent must answer as the gate does.

use aontu_data::{Format, Tape};
use aontu_guard::{Approval, Call, Guard, Overlay, Session, Settings};

const SCHEMA: &str = "argschemas: t: { n: integer & max(9007199254740992), to?: string }\n";

const POLICIES: [&str; 15] = [
    "",
    "guard: pack($.argschemas, close({ tool: key(), arguments: _ }))",
    "guard: pack($.argschemas, close({ tool: key(), arguments: _ & { n: max(1) } }))",
    "guard: pack($.argschemas, close({ tool: key(), arguments: close(_) }))",
    "guard: t: { tool: t, arguments: $.argschemas.t } & must({ arguments: n: max(1) }, m)",
    "guard: t: { tool: t, arguments: $.argschemas.t, reason: string }",
    "argschemas: t: step: *1 | integer",
    "argschemas: t: n: max(session(most))",
    "argschemas: t: to?: said()",
    "tools: t: requires_approval: true",
    "tools: t: allowed_roles: [admin]",
    "tools: t: from_identity: to: user",
    "tools: t: rules: small: require: n: max(1)",
    "tools: t: shut: true",
    "principal: [tenant]\nmemory: seen: keep: flag\ntools: t: on_call: seen: true",
];

const CALLS: [&str; 8] = [
    r#"{"n":1}"#,
    r#" { "n" : 2 , "to" : "a" } "#,
    r#"{"n":1,"other":[1, 2]}"#,
    r#"{"n":1,"TO":"a"}"#,
    r#"{"n":9007199254740991.0000001}"#,
    r#"{"n":"1"}"#,
    "{}",
    "[]",
];

#[test]
fn text_is_decided_as_a_parsed_call_is() {
    let (mut tape, mut plain) = (Tape::default(), 0);
    for policy in POLICIES {
        let guard = Guard::from_text(&format!("{SCHEMA}{policy}"), Settings::default()).unwrap();
        let session = Session::from_json(br#"{"role":"agent","user":"u","most":1}"#).unwrap();
        let chat = guard.conversation(session);
        for json in CALLS {
            let parsed = chat.decide(Call::new("t", Some(tape.read_str(json, Format::Json).unwrap())));
            let text = chat.decide_json("t", json.as_bytes(), Approval::NotGiven);
            assert_eq!(text.to_json(), parsed.to_json(), "{policy}\n{json}");
            plain += usize::from(text.is_plain());
        }
    }
    assert!(plain > 6, "{plain}");
}

#[test]
fn a_policy_on_a_tool_that_is_not_listed_stops_the_guard() {
    let list = br#"[{"name":"pay","inputSchema":{"type":"object"}}]"#;
    let open = |policy| Guard::from_tools(list, Overlay::Text(policy), Settings::default()).is_ok();
    assert!(open("tools: pay: requires_approval: true"));
    assert!(!open("tools: pya: requires_approval: true"));
    assert!(!open("argschemas: pya: amount: max(5)"));
}
