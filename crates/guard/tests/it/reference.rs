//! Decisions under rules and memory, against those of the naive interpreter.

use std::sync::Arc;

use aontu_guard::{Replay, Session};
use aontu_reference::generate::Generator;
use aontu_reference::policy::{Call, History};

use crate::support::load;

fn lines(call: &Call) -> Vec<String> {
    let Call { conversation, session, time, said, tool, arguments, is_approved, result } = call;
    let time = format!(r#""time":"2030-01-01T00:{:02}:{:02}Z""#, time / 60, time % 60);
    let result = result.as_ref().map(|result| format!(r#","result":{result}"#)).unwrap_or_default();
    let mut lines = vec![format!(r#"{{"conversation":"c{conversation}","session":{session},{time}}}"#)];
    lines.extend(said.iter().map(|word| format!(r#"{{"said":"Do it with {word} please"}}"#)));
    lines.push(format!(r#"{{"tool":"t{tool}","arguments":{arguments},"approved":{is_approved}{result}}}"#));
    lines
}

#[test]
fn the_reference_interpreter_makes_the_same_decisions() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let seeds = number("AONTU_SEED", 0)..number("AONTU_SEED", 0) + number("AONTU_ROUNDS", 300);
    let (mut counts, mut differences) = (std::collections::BTreeMap::<_, u64>::new(), Vec::new());
    for seed in seeds.clone() {
        let mut generator = Generator::new(seed);
        let policy = generator.policy();
        let Ok(registry) = load(&policy.to_string()) else { continue };
        let (mut replay, mut history) =
            (Replay::new(Arc::new(registry), Session::default()), History::default());
        let mut trace = Vec::new();
        for call in generator.calls(40) {
            let lines = lines(&call);
            let found = lines.iter().filter_map(|line| replay.take(line.as_bytes()).unwrap()).next().unwrap();
            let wanted = history.decide(&policy, &call);
            *counts.entry(wanted).or_default() += 1;
            trace.extend(lines);
            if found.answer.name() != wanted {
                differences
                    .push(format!("seed {seed}: wanted {wanted}, {found:?}\n{policy}{}", trace.join("\n")));
                break;
            }
        }
    }
    println!("{counts:?}, {} policies differ", differences.len());
    differences.sort_by_key(String::len);
    assert!(differences.is_empty(), "{}", differences[..differences.len().min(3)].join("\n\n"));
    assert!(
        counts.len() == 3 && counts.values().all(|count| *count > 3 * (seeds.end - seeds.start)),
        "{counts:?}"
    );
}
