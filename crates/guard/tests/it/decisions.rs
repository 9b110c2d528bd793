use aontu_eval::{NoIncludes, Source};
use aontu_guard::{Approval, Call, Registry};

use crate::support::Desk;

const SHOP: &str = r#"
argschemas: type(close({
  refund: close({ order: integer & min(1), reason: string, customer: string & re("^c_"), note?: string, tags?: [&: string] })
  purge: close({ dry: *true | boolean })
  "files.read": { path: string, owner: string }
}))
tools: refund: { allowed_roles: [agent], from_identity: { customer: id } }
tools: purge: { allowed_roles: [admin], requires_approval: true, rate_limit: { per_minute: 0.001, burst: 2 } }
tools: "files.read": from_identity: { owner: id }
guard: pack($.argschemas, close({ tool: key(), arguments: _ }))
guard: refund: arguments: order: max(100)
"#;
const AGENT: &str = r#"{"role": "agent", "id": "c_sofia"}"#;
const ADMIN: &str = r#"{"role": "admin"}"#;

#[test]
fn the_first_code_that_applies_is_the_answer() {
    let cases = [
        (AGENT, "nothing", "[]", "INVALID_REQUEST"),
        (AGENT, "nothing", "{}", "UNKNOWN_QUERY"),
        (AGENT, "refund.order", "{}", "UNKNOWN_QUERY"),
        (ADMIN, "refund", r#"{"x": 1}"#, "ROLE_NOT_ALLOWED"),
        ("{}", "refund", "{}", "ROLE_NOT_ALLOWED"),
        (r#"{"role": ["agent"]}"#, "refund", "{}", "ROLE_NOT_ALLOWED"),
        (AGENT, "refund", r#"{"order": 0, "x": 1}"#, "ARGUMENT_NOT_ALLOWED"),
        (AGENT, "refund", r#"{"order": 1, "reason": "", "customer": "c_sofia"}"#, "ARGUMENT_NOT_ALLOWED"),
        (AGENT, "files.read", r#"{"path": "a", "Owner": "c_lukas"}"#, "ARGUMENT_NOT_ALLOWED"),
        (r#"{"role": "agent"}"#, "refund", r#"{"order": 0}"#, "MISSING_ARGUMENT"),
        (r#"{"role": "agent"}"#, "refund", r#"{"order": 0, "reason": ""}"#, "IDENTITY_REQUIRED"),
        (r#"{"role": "agent", "id": null}"#, "refund", r#"{"order": 1, "reason": ""}"#, "IDENTITY_REQUIRED"),
        (AGENT, "refund", r#"{"order": 0, "reason": ""}"#, "INVALID_ARGUMENT"),
        (AGENT, "refund", r#"{"order": 101, "reason": ""}"#, "INVALID_ARGUMENT"),
        (ADMIN, "purge", r#"{"dry": 1}"#, "INVALID_ARGUMENT"),
        (ADMIN, "purge", "{}", "APPROVAL_REQUIRED"),
        (AGENT, "files.read", r#"{"path": "a", "extra": 1}"#, "allow"),
    ];
    let desk = Desk::new(SHOP);
    for (session, tool, arguments, expected) in cases {
        assert_eq!(desk.code(session, tool, arguments), expected, "{session} {tool} {arguments}");
    }
}

#[test]
fn what_is_dispatched_keeps_the_callers_text() {
    let sent = r#"{ "order": 1.0e1, "reason": "a\/b" }"#;
    let dispatched = Desk::new(SHOP).call(AGENT, "refund", sent).unwrap();
    assert_eq!(dispatched, r#"{"order":1.0e1,"reason":"a\/b","customer":"c_sofia"}"#);
}

#[test]
fn one_message_names_every_problem_once() {
    let sent = r#"{"order": 101, "raeson": "x", "customer": "c_lukas", "note": null, "tags": "[\"a\"]"}"#;
    let message = Desk::new(SHOP).call(AGENT, "refund", sent).unwrap_err().message;
    let told =
        [r#"Leave out "customer""#, r#"to "reason""#, "at most 100", "leave it out", "the list itself"];
    assert!(told.iter().all(|part| message.contains(part)), "{message}");
    assert_eq!(message.lines().count(), 5, "{message}");

    let message = |tool, sent| Desk::new(SHOP).call(AGENT, tool, sent).unwrap_err().message;
    assert!(message("refund", r#""{}""#).contains("send the object itself, not a string of it"));
    assert!(!message("refund", r#"{"custome": 1}"#).contains(r#""customer""#));
    assert!(message("refunds", "{}").contains(r#"Did you mean "refund""#));
    assert!(!message("purges", "{}").contains("Did you mean"));
}

#[test]
fn no_refusal_shows_a_session_value() {
    let schemas = [
        r#"{ me: re("^c_"), to: string }"#,
        "{ me: string & length(max(3)), to: string }",
        "{ me: string, to: .me }",
        "{ me: string, to: upper(.me) }",
        r#"{ me: string, to: must(.me + "/x", "own folder") }"#,
        "{ me: string, to: string } & length(max(1))",
        "close({ me: integer, to: integer }) | close({ me: string, to: boolean })",
        "{ me: string, to: string, more: integer }",
    ];
    for schema in schemas {
        let desk = Desk::new(&format!("argschemas: t: {schema}\ntools: t: from_identity: me: id"));
        let refusal = desk.call(r#"{"id": "secret"}"#, "t", r#"{"to": "x"}"#).expect_err(schema);
        assert!(!format!("{refusal:?}").to_lowercase().contains("secret"), "{schema}: {refusal:?}");
    }
}

#[test]
fn a_default_does_not_stand_in_for_identity_or_slip_past_the_other_anchor() {
    let desk = Desk::new("argschemas: t: { me: *guest | string }\ntools: t: from_identity: me: id");
    assert_eq!(desk.code("{}", "t", "{}"), "IDENTITY_REQUIRED");
    let desk = Desk::new("argschemas: t: { n: *50 | integer }\nguard: t: arguments: n: max(10)");
    assert_eq!(desk.code("{}", "t", "{}"), "INVALID_ARGUMENT");
    let desk = Desk::new("argschemas: t: close({ n?: max(10) })\nguard: t: arguments: n: *50 | integer");
    assert_eq!(desk.code("{}", "t", "{}"), "INVALID_ARGUMENT");
    let desk = Desk::new("argschemas: t: close({ n?: max(10) })\nguard: t: arguments: n: *5 | integer");
    assert_eq!(desk.call("{}", "t", "{}").unwrap(), r#"{"n":5}"#);
}

#[test]
fn only_admitted_calls_spend_and_buckets_follow_the_caller() {
    let mut desk = Desk::new(SHOP);
    let approved = |desk: &Desk, session, approval| {
        let call = Call { approval, ..Call::new("purge", None) };
        desk.send(session, call, "{}").map_or_else(|refusal| refusal.code.name(), |_| "allow")
    };
    for _ in 0..3 {
        assert_eq!(approved(&desk, ADMIN, Approval::NotGiven), "APPROVAL_REQUIRED");
        assert_eq!(desk.code(ADMIN, "purge", r#"{"dry": 1}"#), "INVALID_ARGUMENT");
    }
    assert_eq!(approved(&desk, ADMIN, Approval::LeftToHost), "APPROVAL_REQUIRED");
    assert_eq!(approved(&desk, ADMIN, Approval::Given), "allow");
    assert_eq!(approved(&desk, ADMIN, Approval::LeftToHost), "RATE_LIMITED");
    assert_eq!(
        approved(&desk, r#"{"exp": 9, "role": "admin", "jti": "b"}"#, Approval::Given),
        "RATE_LIMITED"
    );
    assert_eq!(approved(&desk, r#"{"role": "admin", "sub": "other"}"#, Approval::Given), "allow");

    let reload =
        |name| Registry::load(Source::new(name, format!("{SHOP}\nedited: true")), &mut NoIncludes).unwrap();
    desk.registry = reload("registry.aon");
    assert_eq!(approved(&desk, ADMIN, Approval::Given), "RATE_LIMITED");
    desk.registry = reload("another.aon");
    assert_eq!(approved(&desk, ADMIN, Approval::Given), "allow");
}

#[test]
fn a_null_means_absent_only_where_it_could_mean_nothing_else() {
    let desk = Desk::new(
        "argschemas: t: close({ need: string, a?: string, b?: string | null, c: *1 | integer
           rows?: [&: close({ k: x, v?: integer }) | close({ k: y, v?: integer | null })] })",
    );
    let strict = |sent| desk.send("{}", Call { null_is_absent: true, ..Call::new("t", None) }, sent).ok();
    let sent = r#"{"a":null,"need":"","b":null,"c":null,"rows":[{"k":"x","v":null},{"k":"y","v":null}]}"#;
    assert_eq!(strict(sent).unwrap(), r#"{"need":"","b":null,"rows":[{"k":"x"},{"k":"y","v":null}],"c":1}"#);
    assert_eq!(strict(r#"{"need":null}"#), None);
    assert_eq!(strict(r#"{"need":"","other":null}"#), None);
    assert_eq!(desk.code("{}", "t", r#"{"need":"","a":null}"#), "INVALID_ARGUMENT");
}

#[test]
fn a_malformed_session_is_explained_without_being_quoted() {
    for (json, cause) in
        [("", "empty"), (r#"{"id": secret}"#, "strict JSON"), (r#"{"id": 1, "id": 2}"#, "repeats a key")]
    {
        let message = aontu_guard::Session::from_json(json.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains("secret"), "{message}");
    }
}

#[test]
fn the_authors_message_comes_first_unless_it_tells_of_the_session() {
    let private = r#"re("^/" + .me)"#;
    for (rule, first) in [
        (r#"must(re("^/"), "Own words.")"#.to_owned(), Some("Own words.")),
        (r#"null | must(re("^/"), "Own words.")"#.into(), Some("Own words.")),
        (format!(r#"must({private}, "Own words.")"#), Some("Own words.")),
        (format!(r#"null | must({private}, "Own words.")"#), Some("Own words.")),
        (format!(r#"must({private}, %words + $.stop)"#), Some("Own words.")),
        (format!(r#"must({private}, "Not " + .a)"#), Some("Not 1")),
        (format!(r#"must({private}, "Only " + .me)"#), None),
        (format!(r#"must({private}, "Only " + .loud)"#), None),
        (format!(r#"must({private}, "Only " + $.argschemas.t.me)"#), None),
    ] {
        let desk = Desk::new(&format!(
            "%words = \"Own words\", stop: \".\"
argschemas: t: {{ a: above(1), me: string, loud: upper(.me), to: {rule} }}
tools: t: from_identity: me: id"
        ));
        let refusal = desk.call(r#"{"id": "secret"}"#, "t", r#"{"a": 1, "to": "x"}"#).unwrap_err();
        assert!(!format!("{refusal:?}").to_lowercase().contains("secret"), "{rule}: {refusal:?}");
        if let Some(first) = first {
            assert_eq!(refusal.message.lines().next(), Some(first), "{rule}");
            assert_eq!(refusal.message.matches(first).count(), 1, "{rule}");
        }
    }
}
