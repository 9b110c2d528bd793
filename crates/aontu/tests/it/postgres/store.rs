//! Each `replica` has a pool of its own, and shares nothing with another but the database.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use aontu::guard::{Approval, Conversation, Guard, RefusalCode, Ruling, Session, Settings, ToolResult};
use aontu_guard::store::{Changes, Claim, Region, Scope, Store as _};
use aontu_postgres::{Store, Url};
use serde_json::{Value as Json, json};

use super::{Postgres, SHARED, Sql, eventually, pause};

const REGISTRY: &str = r#"
namespace: desk
principal: [id]
memory: {
  tainted: { keep: flag }
  payees: { keep: set, within: "1h" }
  orders: { keep: table, per: principal }
  spent: { keep: total, per: principal, within: "1h" }
  pot: { keep: total, per: everyone }
  halted: { keep: flag, per: everyone }
}
argschemas: { read: {}, list: {}, order: {}, pay: {}, draw: {}, halt: {}, probe: {}, size: {}, rare: {}, plain: {} }
tools: read: on_call: tainted: argument(is)
tools: list: on_result: payees: result()
tools: order: on_result: orders: { key: argument(key), value: result() }
tools: pay: { on_call: spent: 1, rules: budget: { of: recall(spent), require: max(39) } }
tools: draw: { on_call: pot: 1, rules: budget: { of: recall(pot), require: max(39) } }
tools: halt: on_call: halted: argument(is)
tools: probe: rules: {
  clean: { of: recall(tainted), require: false }
  open: { of: recall(halted), require: false }
  payee: require: { key: among(recall(payees)) }
  order: { of: recall(orders, argument(key)), require: length(max(1000)) }
}
tools: size: rules: same: { of: count(recall(payees)), require: argument(n) }
tools: rare: rate_limit: { per_minute: 0.001, burst: 40 }
"#;

fn store(url: &str, is_shadow: bool) -> Store {
    Store::open(Url::read(url.as_ref()).unwrap().unwrap(), is_shadow).unwrap()
}

fn replica(url: &str) -> Guard {
    Guard::from_text(REGISTRY, Settings { store: Some(Box::new(store(url, false))), ..Settings::default() })
        .unwrap()
}

fn chat(guard: &Guard, principal: usize, id: usize) -> Conversation {
    let session = Session::from_json(json!({"id": principal}).to_string().as_bytes()).unwrap();
    guard.resume(session, Some(&id.to_string()))
}

fn decide(chat: &Conversation, tool: &str, arguments: &Json) -> Ruling {
    chat.decide_json(tool, arguments.to_string().as_bytes(), Approval::NotGiven)
}

fn code(chat: &Conversation, tool: &str) -> Option<RefusalCode> {
    decide(chat, tool, &json!({})).refusal().map(|refusal| refusal.code)
}

#[test]
fn two_replicas_decide_as_one_process_does() {
    let url = SHARED.database();
    let (replicas, alone) =
        ([replica(&url), replica(&url)], Guard::from_text(REGISTRY, Settings::default()).unwrap());
    let (mut rng, mut open, mut answers) =
        (fastrand::Rng::with_seed(7), Vec::new(), std::collections::BTreeSet::new());
    // Some are too long for an index, and some values too long to be read ahead.
    let key = |rng: &mut fastrand::Rng| rng.u8(..30).to_string().repeat([1, 16, 3000][rng.usize(..3)]);
    for step in 0..1200 {
        let (principal, id) = (rng.usize(..2), rng.usize(..2));
        let chats = [chat(&alone, principal, id), chat(&replicas[rng.usize(..2)], principal, id)];
        if rng.u8(..100) == 0 {
            assert_eq!(chats[0].forget().unwrap(), chats[1].forget().unwrap());
        }
        let tool = ["read", "list", "order", "pay", "draw", "halt", "probe", "probe", "size", "rare"]
            [rng.usize(..10)];
        let arguments = json!({"is": rng.u8(..4) == 0, "key": key(&mut rng), "n": rng.u8(..3)});
        let rulings = chats.each_ref().map(|chat| decide(chat, tool, &arguments));
        assert_eq!(rulings[0].to_json(), rulings[1].to_json(), "step {step}");
        answers.insert((tool, rulings[0].rules().to_vec()));
        open.extend(rulings[0].is_allowed().then_some((chats, rulings)));
        if open.len() > 3 {
            let (chats, rulings) = open.swap_remove(rng.usize(..open.len()));
            let result = match rulings[0].tool() {
                Some("list") => Json::from_iter((0..rng.u8(..12)).map(|_| key(&mut rng))),
                _ => key(&mut rng).into(),
            };
            let is_undone = rng.u8(..5) == 0;
            for (chat, ruling) in chats.iter().zip(&rulings) {
                if is_undone {
                    chat.undo(ruling)
                } else {
                    chat.observe(ruling, ToolResult::Text(&result.to_string()))
                }
                .unwrap();
            }
        }
    }
    assert!(answers.len() > 20, "{answers:?}");
}

#[test]
fn a_large_result_is_learnt_whole() {
    let url = SHARED.database();
    // The one that learns has only the rights that the manual lists.
    let other = chat(&replica(&url), 0, 0);
    Sql::open(&url).run(
        "CREATE ROLE door; GRANT SELECT ON aontu_format TO door; GRANT UPDATE ON aontu_order TO door;
         GRANT SELECT, INSERT, UPDATE, DELETE ON aontu_state TO door",
    );
    let one = chat(&replica(&format!("{url}?options=-c%20role%3Ddoor")), 0, 0);
    for members in [0..3000, 1500..4500] {
        let result = Json::from_iter(members.rev()).to_string();
        one.observe(&decide(&one, "list", &json!({})), ToolResult::Text(&result)).unwrap();
    }
    assert!(decide(&other, "size", &json!({"n": 4500})).is_allowed());
}

#[test]
fn replicas_that_start_at_once_admit_exactly_one_budget() {
    let url = SHARED.database();
    let replicas: Vec<_> = thread::scope(|scope| {
        let starting: Vec<_> = (0..4).map(|_| scope.spawn(|| replica(&url))).collect();
        starting.into_iter().map(|replica| replica.join().unwrap()).collect()
    });
    for tool in ["pay", "rare", "draw"] {
        let admitted = AtomicUsize::new(0);
        thread::scope(|scope| {
            for (caller, replica) in replicas.iter().cycle().take(12).enumerate() {
                let (chat, admitted) =
                    (chat(replica, if tool == "draw" { caller } else { 0 }, caller), &admitted);
                scope.spawn(move || {
                    for _ in 0..10 {
                        match code(&chat, tool) {
                            None => _ = admitted.fetch_add(1, Relaxed),
                            refused => assert_ne!(refused, Some(RefusalCode::InternalError)),
                        }
                    }
                });
            }
        });
        assert_eq!(admitted.into_inner(), 40, "{tool}");
    }
}

#[test]
fn an_approval_from_one_replica_serves_once_among_all() {
    let url = SHARED.database();
    let chats = [0, 1, 2].map(|_| chat(&replica(&url), 0, 0));
    for _ in 0..20 {
        let token = chats[0].issue_approval("pay", None, "note", Duration::from_secs(600)).unwrap();
        let redeemed = thread::scope(|scope| {
            let racing = chats
                .each_ref()
                .map(|chat| scope.spawn(|| chat.redeem_approval(&token, "pay", None).unwrap()));
            racing.map(|racer| racer.join().unwrap())
        });
        assert_eq!(Vec::from_iter(redeemed.into_iter().flatten()), ["note"]);
    }
    let lapsed = chats[0].issue_approval("pay", None, "", Duration::ZERO).unwrap();
    assert_eq!(chats[1].redeem_approval(&lapsed, "pay", None).unwrap(), None);
}

#[test]
fn a_held_claim_stops_only_those_who_need_it_and_not_for_long() {
    let url = SHARED.database();
    let (stuck, other) = (store(&url, false), store(&format!("{url}?pool_max_conns=2"), false));
    let claim =
        |owner, is_shared| move || Scope { claims: vec![Claim { owner, is_shared }], ..Scope::default() };
    let address = Region { owner: 1, name: 9 }.at(b"k");
    let change = || Changes {
        records: [(address.clone(), Some(vec![1]))].into_iter().collect(),
        ..Changes::default()
    };
    let (held, _read) = (stuck.begin(&claim(1, false)).unwrap(), stuck.begin(&claim(3, true)).unwrap());
    let sql = Sql::open(&url);
    let waiters = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()";
    thread::scope(|scope| {
        (0..6).for_each(|_| drop(scope.spawn(|| drop(other.begin(&claim(1, false))))));
        eventually(|| sql.run(waiters) == ["1"]);
        assert!(other.begin(&claim(2, false)).is_ok() && other.begin(&claim(3, true)).is_ok());
        assert_eq!(sql.run(waiters), ["1"]);
    });
    // The server ends the transaction of a replica that has frozen, which then cannot commit.
    eventually(|| other.begin(&claim(1, false)).is_ok());
    assert!(held.commit(change()).is_err());
    for (owner, is_shared) in [(2, false), (1, true)] {
        assert!(other.begin(&claim(owner, is_shared)).unwrap().commit(change()).is_err());
    }
    other.begin(&claim(1, false)).unwrap().commit(change()).unwrap();
    for (is_shadow, expected) in [(false, Some(vec![1])), (true, None)] {
        assert_eq!(store(&url, is_shadow).begin(&claim(1, true)).unwrap().get(&address).unwrap(), expected);
    }
}

#[test]
fn the_only_clock_is_that_of_the_database() {
    let url = format!("{}?options=-c%20search_path%3Dpublic,pg_catalog", SHARED.database());
    let set_clock = |time: &str| {
        let body = format!("$$SELECT timestamptz '{time}'$$ LANGUAGE sql");
        Sql::open(&url)
            .run(&format!("CREATE OR REPLACE FUNCTION clock_timestamp() RETURNS timestamptz AS {body}"));
    };
    set_clock("2001-01-01 00:00");
    let chat = chat(&replica(&url), 0, 0);
    (0..40).for_each(|_| assert_eq!(["pay", "rare"].map(|tool| code(&chat, tool)), [None, None]));
    chat.put_note("k", "", Duration::from_secs(3600)).unwrap();
    for (time, has_passed) in [("2001-01-01 00:59", false), ("1990-01-01", false), ("2001-01-03", true)] {
        set_clock(time);
        assert_eq!(["pay", "rare"].map(|tool| code(&chat, tool).is_none()), [has_passed; 2], "{time}");
        assert_eq!(chat.note("k").unwrap().is_none(), has_passed);
    }
}

#[test]
fn an_idle_conversation_is_dropped_and_resumes_as_unknown() {
    let url = SHARED.database();
    let (guard, sql) = (replica(&url), Sql::open(&url));
    let is_clean = || !decide(&chat(&guard, 0, 0), "probe", &json!({})).rules().contains(&"clean".into());
    assert!(decide(&chat(&guard, 0, 0), "read", &json!({"is": false})).is_allowed() && is_clean());
    // Last used in 1970. It is the record with no key in region 0.
    sql.run(r"UPDATE aontu_state SET record = '\x0100' WHERE substr(address, 18) = '\x0000000000000000'");
    (1..60).for_each(|id| assert!(decide(&chat(&guard, 0, id), "read", &json!({"is": true})).is_allowed()));
    assert!(!is_clean());
    assert!(chat(&guard, 0, 0).forget().unwrap() && is_clean());
}

#[test]
fn a_server_that_is_killed_or_hangs_admits_nothing_more_and_calls_resume() {
    let mut postgres =
        Postgres::start("synchronous_commit = off\ndefault_transaction_isolation = 'repeatable read'");
    let url = postgres.database();
    let replicas = [replica(&url), replica(&url)];
    let (admitted, is_over) = ([0; 64].map(AtomicUsize::new), AtomicBool::new(false));
    let start = Instant::now();
    let pay_until_refused = |replica: &Guard, principal: usize| loop {
        match code(&chat(replica, principal, 0), "pay") {
            None => _ = admitted[principal].fetch_add(1, Relaxed),
            Some(RefusalCode::RuleBroken) => break,
            Some(_) => pause(start),
        }
    };
    thread::scope(|scope| {
        for replica in replicas.iter().cycle().take(4) {
            scope.spawn(|| {
                (0..64).take_while(|_| !is_over.load(Relaxed)).for_each(|one| pay_until_refused(replica, one))
            });
        }
        eventually(|| admitted[1].load(Relaxed) > 5);
        postgres.kill();
        let late = chat(&replica(&url), 99, 0);
        assert_eq!(["pay", "rare", "plain"].map(|tool| code(&late, tool).is_none()), [false, false, true]);
        postgres.run();
        eventually(|| code(&late, "pay").is_none());
        is_over.store(true, Relaxed);
    });
    // A commit whose answer was lost counts, though its call was refused.
    let admitted: Vec<_> =
        admitted.map(AtomicUsize::into_inner).into_iter().filter(|count| *count > 0).collect();
    assert!(admitted.len() > 1 && admitted.iter().all(|count| (36..=40).contains(count)), "{admitted:?}");

    let fresh = chat(&replicas[0], 100, 0);
    postgres
        .frozen(|| (0..2).for_each(|_| assert_eq!(code(&fresh, "rare"), Some(RefusalCode::InternalError))));
    eventually(|| code(&fresh, "rare").is_none());
}
