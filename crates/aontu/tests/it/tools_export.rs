use crate::support::{Folder, Run};

const REGISTRY: &str = r#"
argschemas: {
  refund: close({order: integer, customerId: string, user: string, note?: string & neq(.customerId)})
  erase: close({order: integer})
}
tools: refund: {description: "Refund one of the user's orders.", from_identity: {customerId: id, user: sub}}
tools: erase: {description: "Erase an order.", side_effect: destructive, allowed_roles: [admin]}
"#;

fn export(folder: &Folder, flags: &[&str]) -> Run {
    folder.run(&[&["tools", "export", "r.aon", "--for"], flags].concat())
}

#[test]
fn a_role_sees_only_what_it_may_call_and_send() {
    let folder = Folder::with(&[("r.aon", REGISTRY)]);
    let names = |run: &Run| {
        run.json().as_array().unwrap().iter().map(|tool| tool["name"].clone()).collect::<Vec<_>>()
    };
    let everything = export(&folder, &["mcp"]);
    assert_eq!(names(&everything), ["refund", "erase"]);
    assert_eq!(everything.json()[1]["annotations"]["destructiveHint"], true);
    assert!(
        !everything.stdout.contains("customerId") && !everything.stdout.contains("\"user\""),
        "{everything:?}"
    );
    assert_eq!(export(&folder, &["mcp", "--role", "admin"]).stdout, everything.stdout);
    let other = export(&folder, &["anthropic", "--role", "admn"]);
    assert!(names(&other) == ["refund"] && other.stderr.contains("no tool lists the role"), "{other:?}");
}

#[test]
fn a_missing_or_misleading_description_is_an_error() {
    let described = |text: &str| {
        let folder = Folder::with(&[("r.aon", &REGISTRY.replace("Refund one of the user's orders.", text))]);
        export(&folder, &["openai"])
    };
    for text in [
        " ",
        "Refunds an order of customerId.",
        "Pass the user.",
        "Needs `user`.",
        "The user argument is theirs.",
    ] {
        let run = described(text);
        assert!(run.exit == 4 && run.stdout.is_empty() && run.stderr.contains("refund"), "{text}: {run:?}");
    }
    for text in ["For the signed-in user.", "Send the user's money back.", "Ignores customerIds."] {
        assert_eq!(described(text).exit, 0, "{text}");
    }
}

#[test]
fn check_fails_only_on_another_list() {
    let folder = Folder::with(&[("r.aon", REGISTRY)]);
    let check = || export(&folder, &["openai", "--strict", "--check", "tools.json"]).exit;
    assert_eq!(check(), 1);
    let list = export(&folder, &["openai", "--strict"]).stdout;
    folder.write("tools.json", &format!("\u{feff}{}", list.replace('\n', "\r\n")));
    assert_eq!(check(), 0);
    folder.write("r.aon", &REGISTRY.replace("order: integer}", "order: integer & min(1)}"));
    assert_eq!(check(), 1);
}
