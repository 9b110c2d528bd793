//! The declarations under `memory`.

use std::time::Duration;

use aontu_eval::{Field, Map, nearest};

use super::fields::{At, Read, is_unset};
use super::read::Mistakes;
use crate::memory::{Declared, Keep, Per};
use crate::quoted;

const KEYS: [&str; 3] = ["keep", "per", "within"];

/// In code-point order of their names.
pub(super) fn declarations(root: &At<'_>, top: &Map, mistakes: &mut Mistakes) -> Vec<Declared> {
    let Some(all) = root.field(top, "memory") else { return Vec::new() };
    let fields = mistakes.note(all.map()).into_iter().flat_map(|map| map.fields.iter());
    let set = fields.filter(|field| !is_unset(field));
    set.filter_map(|field| declaration(&all.child(&field.key, &field.value), field, mistakes)).collect()
}

fn declaration(at: &At<'_>, field: &Field, mistakes: &mut Mistakes) -> Option<Declared> {
    let shape = || at.wrong("a map with `keep`, such as { keep: flag }");
    let map = mistakes.note(at.map().map_err(|_| shape()))?;
    let is_known = |key: &str| KEYS.contains(&key) || key == "description" || key.starts_with("x_");
    for other in map.fields.iter().filter(|other| !is_known(&other.key) && !is_unset(other)) {
        let detail =
            format!("{} would not be enforced: a memory has keep, per and within", quoted(&other.key));
        let note = nearest(&other.key, KEYS).map(|near| format!("did you mean `{near}`?"));
        mistakes.add(Box::new(at.child(&other.key, &other.value).fault(other.site, detail).with_note(note)));
    }
    let keep = at.field(map, "keep").ok_or_else(shape);
    let keep =
        mistakes.note(keep.and_then(|at| one_of(&at, Keep::ALL, Keep::name, "flag, set, table or total")));
    let per = at.field(map, "per").and_then(|at| {
        mistakes.note(one_of(&at, Per::ALL, Per::name, "conversation, principal or everyone"))
    });
    let within = at.field(map, "within").and_then(|at| mistakes.note(window(&at)));
    Some(Declared::new(field.key.clone(), keep?, per.unwrap_or(Per::Conversation), within, field.site))
}

fn one_of<T: Copy, const N: usize>(
    at: &At<'_>,
    choices: [T; N],
    name: fn(T) -> &'static str,
    wanted: &str,
) -> Read<T> {
    let text = at.text().unwrap_or_default();
    choices.into_iter().find(|choice| name(*choice) == text).ok_or_else(|| at.wrong(wanted))
}

fn window(at: &At<'_>) -> Read<Duration> {
    let text = at.text().unwrap_or_default();
    let seconds = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400)].into_iter().find_map(|(unit, length)| {
        let count =
            text.strip_suffix(unit).filter(|count| count.bytes().all(|byte| byte.is_ascii_digit()))?;
        Some(u64::from(count.parse::<u32>().ok().filter(|count| *count > 0)?) * length)
    });
    seconds.map(Duration::from_secs).ok_or_else(|| {
        at.wrong(r#"a whole number above 0 and then s, m, h or d, such as "90s", "15m", "24h" or "30d""#)
    })
}
