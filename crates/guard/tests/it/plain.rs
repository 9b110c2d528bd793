//! The short way for a call that only a schema judges must answer as the gate does.

use aontu_data::{Format, Tape};
use aontu_guard::{Approval, Call, Decision, Gate, Guard, Overlay, Replay, Scratch, Session, Settings};

const SCHEMA: &str = "argschemas: t: { n: integer & max(9007199254740992), to?: string }\n";

const POLICIES: [&str; 24] = [
    "",
    "guard: pack($.argschemas, close({ tool: key(), arguments: _ }))",
    "guard: pack($.argschemas, close({ tool: key(), arguments: _ & { n: max(1) } }))",
    "guard: pack($.argschemas, close({ tool: key(), arguments: close(_) }))",
    "guard: t: { tool: t, arguments: $.argschemas.t } & must({ arguments: n: max(1) }, m)",
    "guard: t: { tool: t, arguments: $.argschemas.t, reason: string }",
    "argschemas: t: step: *1 | integer",
    "argschemas: t: n: max(session(most))",
    "argschemas: t: must({ n: max(maybe(session(most))) }, m)",
    "argschemas: t: to?: said()",
    "tools: t: requires_approval: true",
    "tools: t: allowed_roles: [admin]",
    "tools: t: from_identity: to: user",
    "tools: t: from_identity: to: most",
    "tools: t: from_identity: to: absent",
    "tools: t: from_identity: to: user\nargschemas: t: step: *1 | integer",
    "tools: t: from_identity: { to: user, by: user }\nargschemas: t: by: string",
    "tools: t: from_identity: to: user\nargschemas: t: when({ to: u }, { n: max(1) })",
    "tools: t: from_identity: cap: most\nargschemas: t: { cap: integer, n: max(.cap) }",
    "argschemas: t: { step: *1 | integer, n: max(.step) }",
    "argschemas: t: { step: *0.1 | number, n: below(add(.step, 0.9)) }",
    "tools: t: rules: small: require: n: max(1)",
    "tools: t: shut: true",
    "principal: [tenant]\nmemory: seen: keep: flag\ntools: t: on_call: seen: true",
];

const CALLS: [&str; 17] = [
    r#"{"n":1}"#,
    r#" { "n" : 2 , "to" : "a" } "#,
    r#"{"n":1,"other":[1, 2]}"#,
    r#"{"n":1,"TO":"a"}"#,
    r#"{"n":9007199254740991.0000001}"#,
    r#"{"n":"1"}"#,
    r#"{"n": 1, "to": "a"}"#,
    r#"{"n":1,"step":2 }"#,
    r#"{"n":2}"#,
    r#"{"n":1,"to":"u"}"#,
    r#"{"n":1,"\u0074o":"u"}"#,
    r#"{"n":1,"By":"a"}"#,
    r#"{"n":1,"other":{}}"#,
    r#"{"n":1,"other":{"to":1}}"#,
    "{ }",
    "{}",
    "[]",
];

#[test]
fn text_is_decided_as_a_parsed_call_is() {
    let (mut tape, mut plain, mut identified) = (Tape::default(), 0, 0);
    for policy in POLICIES {
        let guard = Guard::from_text(&format!("{SCHEMA}{policy}"), Settings::default()).unwrap();
        let session = Session::from_json(br#"{"role":"agent","user":"u","most":1}"#).unwrap();
        let (chat, registry) = (guard.conversation(session.clone()), guard.registry());
        // The ruling on an absent key is made the first time.
        for json in CALLS.into_iter().chain(CALLS) {
            let (call, mut scratch) =
                (Call::new("t", tape.read_str(json, Format::Json).ok()), Scratch::default());
            let wanted = match Gate::default().decide(&registry, &session, call, &mut scratch) {
                Decision::Allow(vetted) => Some((vetted.arguments().raw(), vetted.is_changed())),
                Decision::Ask(..) | Decision::Refuse(_) => None,
            };
            let text = chat.decide_json("t", json.as_bytes(), Approval::NotGiven);
            let found = text.arguments().filter(|_| text.is_allowed()).zip(Some(text.is_changed()));
            assert_eq!(found, wanted, "{policy}\n{json}");
            assert_eq!(text.to_json(), chat.decide(call).to_json(), "{policy}\n{json}");
            plain += usize::from(text.is_plain());
            let (mut replay, line) = (
                Replay::new(registry.clone(), session.clone()),
                format!("{{\"tool\":\"t\",\"arguments\":{json}}}\n"),
            );
            if let Some((tool, length)) = replay.take_usual(&line.repeat(2)) {
                assert!(text.is_allowed() && length == line.len(), "{policy}\n{json}");
                identified += tool.from_identity.len();
            }
        }
    }
    assert!(plain > 6 && identified > 6, "{plain} {identified}");
}

#[test]
fn identity_mends_no_broken_text() {
    let policy = "argschemas: t: { n?: top, to: string }, tools: t: from_identity: to: user";
    let guard = Guard::from_text(policy, Settings::default()).unwrap();
    let chat = guard.conversation(Session::from_json(br#"{"user":"u"}"#).unwrap());
    let broken = [
        r#"{"n":{"m":1}"#,
        r#"{"n":"}"#,
        r#"{"n":"\}"#,
        r#"{"n":1,}"#,
        r#"{"n":}"#,
        "{,}",
        "{{}",
        "}",
        "{}}",
    ];
    for json in broken.map(str::as_bytes).into_iter().chain([&b"{}\x0c"[..], b"{\"n\":\"\xff\"}"]) {
        assert!(!chat.decide_json("t", json, Approval::NotGiven).is_allowed(), "{}", json.escape_ascii());
    }
}

#[test]
fn a_policy_on_a_tool_that_is_not_listed_stops_the_guard() {
    let list = br#"[{"name":"pay","inputSchema":{"type":"object"}}]"#;
    let open = |policy| Guard::from_tools(list, Overlay::Text(policy), Settings::default()).is_ok();
    assert!(open("tools: pay: requires_approval: true"));
    assert!(!open("tools: pya: requires_approval: true"));
    assert!(!open("argschemas: pya: amount: max(5)"));
}
