use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;

const KEYS: [&str; 3] = ["1", "\"a\"", "true"];
const WINDOW: u64 = 10;

fn declared(keep: Keep, per: Per, window: Option<u64>) -> Declared {
    let name = format!("{per:?} {window:?}").into();
    Declared::new(name, keep, per, window.map(Duration::from_secs), Site::default())
}

/// Conversations 0 and 1 are one principal's.
fn owners(conversation: u64) -> Owners {
    let owner = |purpose, number: u64| crate::fingerprint(purpose, &[&number.to_string()]);
    Owners { conversation: owner("c", conversation), principal: owner("p", conversation / 2), everyone: 7 }
}

fn with<T>(
    memory: &Memory,
    all: &[Declared],
    (conversation, seconds): (u64, u64),
    step: impl FnOnce(&mut Recollection<'_>) -> T,
) -> T {
    let owners = || owners(conversation);
    let mut recollection = memory.recollect(
        all,
        &owners,
        &Scope::default,
        SystemTime::UNIX_EPOCH + Duration::from_secs(seconds),
    );
    let answer = step(&mut recollection);
    recollection.commit().unwrap();
    answer
}

/// The model keeps every update, and reads them all for each question.
struct Event {
    conversation: u64,
    memory: usize,
    /// The call's number, and whether this came of its result.
    order: (usize, bool),
    at: u64,
    is_asked: bool,
    update: Update,
}

/// What every way that the open questions could have gone agrees on.
fn agreed<T: PartialEq>(events: &[&Event], read: impl Fn(&[&Update]) -> Option<T>) -> Option<T> {
    let asked: Vec<_> = events.iter().filter(|event| event.is_asked).map(|event| event.order).collect();
    let mut answers = (0..1u32 << asked.len()).map(|ran| {
        let did_run = |event: &&&Event| {
            asked.iter().position(|one| *one == event.order).is_none_or(|n| ran >> n & 1 == 1)
        };
        read(&events.iter().filter(did_run).map(|event| &event.update).collect::<Vec<_>>())
    });
    let first = answers.next().unwrap();
    if answers.all(|other| other == first) { first } else { None }
}

fn has(updates: &[&Update], key: &str) -> Option<bool> {
    let is_added = updates
        .iter()
        .any(|update| matches!(update, Update::Members(all) if all.iter().any(|one| one == key)));
    (is_added || !updates.contains(&&Update::Missed)).then_some(is_added)
}

fn entry(updates: &[&Update], key: &str) -> Option<Option<String>> {
    for update in updates.iter().rev() {
        let Update::Entries(entries) = update else { return None };
        if let Some((_, json)) = entries.iter().rfind(|(own, _)| own == key) {
            return json.clone().map(Some);
        }
    }
    Some(None)
}

fn compare(recollection: &Recollection<'_>, memory: usize, keep: Keep, events: &[&Event]) {
    match keep {
        Keep::Flag => {
            let last = |updates: &[&Update]| match updates.last() {
                Some(Update::Flag(flag)) => Some(*flag),
                last => last.is_none().then_some(false),
            };
            assert_eq!(recollection.flag(memory), agreed(events, last));
        }
        Keep::Set => {
            let each = KEYS.map(|key| agreed(events, |updates| has(updates, key)));
            assert_eq!(KEYS.map(|key| recollection.has(memory, key)), each);
            let is_whole = !each.contains(&None) && events.iter().all(|event| event.update != Update::Missed);
            let members: BTreeSet<_> = KEYS.iter().zip(each).filter(|(_, has)| *has == Some(true)).collect();
            let members = members.into_iter().map(|(key, _)| key.to_string()).collect();
            assert_eq!(recollection.members(memory), is_whole.then_some(members));
        }
        Keep::Table => {
            for key in KEYS {
                let expected = agreed(events, |updates| entry(updates, key));
                let expected =
                    expected.map_or(Entry::Unknown, |json| json.map_or(Entry::Absent, Entry::Json));
                assert_eq!(recollection.entry(memory, key), expected);
            }
        }
        Keep::Total => {
            let tenths = |event: &&Event| match &event.update {
                Update::Add(amount) => amount.checked_mul(&10.into())?.to_i64(),
                _ => None,
            };
            let sum = events.iter().map(tenths).sum::<Option<i64>>();
            assert_eq!(recollection.total(memory), sum.and_then(|sum| Decimal::parse(&format!("{sum}e-1"))));
        }
    }
}

fn random_update(rng: &mut Rng, keep: Keep, may_miss: bool) -> Update {
    let keys: Vec<String> = (0..rng.usize(..3)).map(|_| KEYS[rng.usize(..3)].into()).collect();
    match keep {
        _ if may_miss && rng.u8(..6) == 0 => Update::Missed,
        Keep::Flag => Update::Flag(rng.bool()),
        Keep::Set => Update::Members(keys),
        Keep::Table => {
            let value = |key| (key, (!may_miss || rng.u8(..6) > 0).then(|| rng.u8(..2).to_string()));
            Update::Entries(keys.into_iter().map(value).collect())
        }
        Keep::Total => Update::Add(Decimal::parse(&format!("{}e-1", rng.u8(..30))).unwrap()),
    }
}

#[test]
fn memory_agrees_with_a_model_that_keeps_every_update() {
    for seed in 0..1200 {
        let (mut rng, folder) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let memory =
            if seed % 10 == 0 { Memory::in_folder(Some(folder.path().into())) } else { Memory::default() };
        let (keep, per) = (Keep::ALL[rng.usize(..4)], Per::ALL[rng.usize(..3)]);
        let all = [declared(keep, per, None), declared(keep, per, Some(WINDOW))];
        let (mut events, mut open, mut now) = (Vec::<Event>::new(), Vec::new(), 100);
        for call in 0..24 {
            now += rng.u64(..4);
            if open.is_empty() || rng.bool() {
                let (conversation, is_asked) = (rng.u64(..3), rng.u8(..4) == 0);
                let updates = [0, 1].map(|memory| (memory, random_update(&mut rng, keep, false)));
                let updates = &updates[..rng.usize(..3)];
                let decided =
                    with(&memory, &all, (conversation, now), |it| it.update_on_call(updates, is_asked));
                let event = |(memory, update)| Event {
                    conversation,
                    memory,
                    order: (call, false),
                    at: now,
                    is_asked,
                    update,
                };
                events.extend(updates.iter().cloned().map(event));
                open.push((call, conversation, decided.unwrap().0));
            } else {
                let (call, conversation, made) = open.swap_remove(rng.usize(..open.len()));
                if rng.u8(..3) == 0 {
                    with(&memory, &all, (conversation, now), |it| it.undo(&made)).unwrap();
                    events.retain(|event| event.order.0 != call);
                } else {
                    let updates = [0, 1].map(|memory| (memory, random_update(&mut rng, keep, true)));
                    let updates = &updates[..rng.usize(..3)];
                    with(&memory, &all, (conversation, now), |it| {
                        it.confirm(&made).and(it.update_on_result(updates, made.origin())).unwrap();
                    });
                    events
                        .iter_mut()
                        .filter(|event| event.order.0 == call)
                        .for_each(|event| event.is_asked = false);
                    let event = |(memory, update)| Event {
                        conversation,
                        memory,
                        order: (call, true),
                        at: now,
                        is_asked: false,
                        update,
                    };
                    events.extend(updates.iter().cloned().map(event));
                }
            }
            events.sort_by_key(|event| event.order);
            for (reader, index) in [(0, 0), (0, 1), (1, 1), (2, 0)] {
                let counts = |event: &&Event| {
                    let is_shared = match per {
                        Per::Conversation => event.conversation == reader,
                        Per::Principal => event.conversation / 2 == reader / 2,
                        Per::Everyone => true,
                    };
                    is_shared && event.memory == index && (index == 0 || now - event.at <= WINDOW)
                };
                let counted: Vec<_> = events.iter().filter(counts).collect();
                println!("seed {seed}, step {call}");
                with(&memory, &all, (reader, now), |it| compare(it, index, keep, &counted));
            }
        }
    }
}

#[test]
fn a_full_set_keeps_its_members_and_a_window_makes_room() {
    let (memory, all) = (Memory::default(), [declared(Keep::Set, Per::Conversation, Some(WINDOW))]);
    let add = |at, members| {
        with(&memory, &all, (0, at), |it| it.update_on_result(&[(0, Update::Members(members))], None))
    };
    let has = |at, key| with(&memory, &all, (0, at), |it| it.has(0, key));
    add(100, (0..250_001).map(|n| n.to_string()).collect()).unwrap();
    assert_eq!([has(100, "249999"), has(100, "250000"), has(100, "-1")], [Some(true), None, None]);
    add(111, vec!["-1".into()]).unwrap();
    assert_eq!([has(111, "249999"), has(111, "-1")], [Some(false), Some(true)]);
}

#[test]
fn a_dropped_conversation_resumes_unknown_and_a_forgotten_one_empty() {
    let folder = tempfile::tempdir().unwrap();
    for memory in [Memory::default(), Memory::in_folder(Some(folder.path().into()))] {
        let all = Keep::ALL.map(|keep| declared(keep, Per::Conversation, None));
        let set = |occasion| {
            with(&memory, &all, occasion, |it| it.update_on_result(&[(0, Update::Flag(true))], None))
        };
        let read = |occasion| {
            with(&memory, &all, occasion, |it| {
                (it.flag(0), it.has(1, "1"), it.entry(2, "1"), it.total(3), it.was_said("a"))
            })
        };
        let empty = |flag| (Some(flag), Some(false), Entry::Absent, Some(Decimal::ZERO), Some(false));
        const DAY: u64 = 86_400;
        [0, 1].into_iter().for_each(|conversation| set((conversation, DAY)).unwrap());
        assert_eq!(read((1, 20 * DAY)), empty(true));
        (2..200).for_each(|conversation| set((conversation, 40 * DAY)).unwrap());
        assert_eq!(read((1, 40 * DAY)), empty(true));
        assert_eq!(read((0, 40 * DAY)), (None, None, Entry::Unknown, None, None));
        set((0, 40 * DAY)).unwrap();
        assert_eq!(read((0, 40 * DAY)), (Some(true), None, Entry::Unknown, None, None));
        assert!(with(&memory, &all, (0, 40 * DAY), |it| it.forget()).unwrap());
        assert_eq!(read((0, 40 * DAY)), empty(false));
    }
}

#[test]
fn a_result_that_may_be_either_of_two_calls_settles_nothing_between_them() {
    let (memory, all) = (Memory::default(), [declared(Keep::Flag, Per::Conversation, None)]);
    let diff = |id| CallKey { content: 1, id };
    let decide = |id| {
        with(&memory, &all, (0, 1), |it| {
            it.update_on_call(&[], false).and_then(|(made, _)| it.await_result(diff(id), &made))
        })
    };
    let edit =
        || with(&memory, &all, (0, 1), |it| it.update_on_call(&[(0, Update::Flag(false))], false).map(drop));
    let result = |id| {
        with(&memory, &all, (0, 1), |it| {
            let origin = it.take_awaited(diff(id)).unwrap();
            it.update_on_result(&[(0, Update::Flag(true))], origin).map(|()| it.flag(0)).unwrap()
        })
    };
    decide(Some(1)).and(edit()).and(decide(Some(2))).unwrap();
    assert_eq!([result(Some(1)), result(Some(2))], [Some(false), Some(true)]);
    decide(None).and(edit()).and(decide(None)).unwrap();
    assert_eq!([result(None), result(None)], [None, Some(true)]);
}

#[test]
fn only_whole_words_were_said() {
    let cases: [(&str, &[&str], &[&str]); 12] = [
        (
            "Pay Bob@corp.example, then GB77.",
            &["bob@CORP.example", "then gb77", "GB77."],
            &["bob", "corp.example", "GB7", "", " ", ",", "pay "],
        ),
        (
            "see https://a.example/x,y?q=(1)z.",
            &["https://a.example/x,y?q=(1)z"],
            &["a.example", "https://a.example/x", "y", "1"],
        ),
        (
            "[docs](https://a.example/d) <b@c.example>",
            &["https://a.example/d", "docs", "b@c.example"],
            &["d"],
        ),
        (
            "$1,200.50 or 10.00€, -5, 007 and 3,4",
            &["1,200.50", "1200.5", "10", "-5", "007"],
            &["1", "200", "50", "5", "7", "34", "4"],
        ),
        ("a@x.example,b@y.example;c", &["a@x.example", "b@y.example", "c"], &["x.example"]),
        (
            "Bob's file 'notes.txt' in #general!",
            &["bob", "Bob's", "notes.txt", "general", "#general"],
            &["s", "notes", "txt"],
        ),
        ("on 2027-01-05 at 10:30", &["2027-01-05", "10:30"], &["2027", "05", "10", "30"]),
        ("rm *.txt in /tmp/.. and **.env**", &["*.txt", "/tmp/..", ".env"], &[".txt", "/tmp/", "env"]),
        ("one\r\ntwo  three", &["one\ntwo", "two  three"], &["one two", "two three"]),
        ("ÉCOLE ΟΔΟΣ bank github", &["école", "οδος"], &["ecole", "ban\u{212a}", "g\u{131}thub"]),
        ("发给：bob@x.example，谢谢", &["bob@x.example"], &["谢"]),
        ("a\0b", &["a", "b"], &["a\0b", "a\0"]),
    ];
    for (text, said, unsaid) in cases {
        let memory = Memory::default();
        with(&memory, &[], (0, 1), |it| it.hear(text)).unwrap();
        for phrase in said.iter().chain(unsaid) {
            let heard =
                [0, 1].map(|conversation| with(&memory, &[], (conversation, 1), |it| it.was_said(phrase)));
            assert_eq!(heard, [Some(said.contains(phrase)), Some(false)], "{phrase:?} in {text:?}");
        }
    }
}

#[test]
fn the_index_of_phrases_agrees_with_a_search_of_the_text() {
    for seed in 0..30 {
        let (mut rng, memory) = (Rng::with_seed(seed), Memory::default());
        let long = "w".repeat(90 + 60 * (seed as usize % 4));
        let vocabulary = &["a", "ab", "b", "é", &long][..rng.usize(1..6)];
        let mut words = |most: usize| {
            (0..rng.usize(1..most)).map(|_| vocabulary[rng.usize(..vocabulary.len())]).collect::<Vec<_>>()
        };
        let texts = [words(400), words(5), words(30)];
        let mut phrases: Vec<_> = (0..100).map(|_| words(9).join(" ")).collect();
        for text in &texts {
            with(&memory, &[], (0, 1), |it| it.hear(&text.join(" "))).unwrap();
            let windows =
                [2, 60, 100, 128, 129].into_iter().flat_map(|length| text.windows(length).step_by(7));
            phrases.extend(windows.map(|window| window.join(" ")));
        }
        for phrase in phrases {
            let is_there =
                texts.iter().any(|text| format!(" {} ", text.join(" ")).contains(&format!(" {phrase} ")));
            let expected = is_there && phrase.chars().count() <= 256;
            assert_eq!(
                with(&memory, &[], (0, 1), |it| it.was_said(&phrase)),
                Some(expected),
                "{seed} {phrase}"
            );
        }
    }
}

#[test]
fn what_is_said_beyond_the_limit_leaves_absence_unknown() {
    let memory = Memory::default();
    with(&memory, &[], (0, 1), |it| it.hear("first").and(it.hear(&"x".repeat(4 << 20)))).unwrap();
    assert_eq!(
        with(&memory, &[], (0, 1), |it| [it.was_said("first"), it.was_said("other")]),
        [Some(true), None]
    );
}
