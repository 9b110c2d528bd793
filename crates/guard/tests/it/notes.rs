use std::time::Duration;

use aontu_data::{Format, Tape};
use aontu_guard::{Conversation, Guard, RefusalCode, Session, Settings};

const HOUR: Duration = Duration::from_secs(3600);
const REGISTRY: &str = "namespace: desk, principal: [id], argschemas: pay: {}";

fn chat(guard: &Guard, principal: &str, id: &str) -> Conversation {
    guard.resume(Session::from_json(format!(r#"{{"id": "{principal}"}}"#).as_bytes()).unwrap(), Some(id))
}

#[test]
fn an_approval_serves_once_for_its_own_call_wherever_the_state_is_shared() {
    let folder = tempfile::tempdir().unwrap();
    let open = |text: &str| {
        Guard::from_text(text, Settings { state: Some(folder.path().into()), ..Settings::default() }).unwrap()
    };
    let (one, other, edited) =
        (open(REGISTRY), open(REGISTRY), open(&format!("{REGISTRY}, argschemas: b: {{}}")));
    let mut tape = Tape::default();
    let asked = tape.read_str(r#"{"to": "a", "n": 1}"#, Format::Json).ok();
    let issue = |lifetime| chat(&one, "ann", "k").issue_approval("pay", asked, "kept", lifetime).unwrap();
    let redeem = |chat: Conversation, token: &str, tool, json| {
        chat.redeem_approval(token, tool, Tape::default().read_str(json, Format::Json).ok()).unwrap()
    };
    let (token, same) = (issue(HOUR), r#"{"n":1,"to":"a"}"#);
    assert_eq!(redeem(chat(&other, "bob", "k"), &token, "pay", same), None);
    assert_eq!(redeem(chat(&other, "ann", "l"), &token, "pay", same), None);
    assert_eq!(redeem(chat(&edited, "ann", "k"), &token, "pay", same), None);
    assert_eq!(redeem(chat(&other, "ann", "k"), &token, "b", same), None);
    assert_eq!(redeem(chat(&other, "ann", "k"), &token, "pay", r#"{"n":2,"to":"a"}"#), None);
    assert_eq!(redeem(chat(&other, "ann", "k"), &issue(Duration::ZERO), "pay", same), None);
    assert_eq!(redeem(chat(&other, "ann", "k"), &token, "pay", same).as_deref(), Some("kept"));
    assert_eq!(redeem(chat(&one, "ann", "k"), &token, "pay", same), None);
}

#[test]
fn lapsed_notes_give_their_room_back_and_live_ones_are_bounded() {
    let guard = Guard::from_text(REGISTRY, Settings::default()).unwrap();
    let (ann, large) = (chat(&guard, "ann", "k"), "x".repeat(4 << 20));
    ann.put_note("lasting", "here", HOUR).unwrap();
    (0..40).for_each(|key| ann.put_note(&key.to_string(), &large, Duration::ZERO).unwrap());
    let full = (40..60).find_map(|key| ann.put_note(&key.to_string(), &large, HOUR).err());
    assert_eq!(full.unwrap().code, RefusalCode::RateLimited);
    chat(&guard, "bob", "k").put_note("own", &large, HOUR).unwrap();
    assert!(ann.take_note("40").unwrap().is_some());
    ann.put_note("again", &large, HOUR).unwrap();
    assert_eq!(chat(&guard, "ann", "l").note("lasting").unwrap().as_deref(), Some("here"));
}
