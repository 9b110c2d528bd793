//! Reading a message, and changing one part of it while the rest keeps its bytes.

use std::cell::Cell;

use aontu_data::{DataError, Format, Item, Tape};
use aontu_guard::json_string;

/// The object with these members set to JSON, or removed.
pub fn edited(object: Item<'_>, changes: &[(&str, Option<&str>)]) -> String {
    let mut text = String::with_capacity(object.raw().len() + 64);
    text.push('{');
    let mut write =
        |key: &str, json: &str| text.extend([if text.len() > 1 { "," } else { "" }, key, ":", json]);
    for (key, value) in object.entries() {
        let change = changes.iter().find(|(changed, _)| *changed == key);
        if let Some(json) = change.map_or(Some(value.raw()), |(_, json)| *json) {
            write(value.key().raw(), json);
        }
    }
    for (key, json) in changes.iter().filter(|(key, _)| object.get(key).is_none()) {
        json.iter().for_each(|json| write(&json_string(key), json));
    }
    text + "}"
}

pub fn at<'m>(object: Item<'m>, path: &[&str]) -> Option<Item<'m>> {
    path.iter().try_fold(object, |object, key| object.get(key))
}

/// An object of the members that have JSON.
pub fn object<'m>(members: impl IntoIterator<Item = (&'m str, Option<&'m str>)>) -> String {
    let members =
        members.into_iter().filter_map(|(key, json)| Some([&json_string(key), ":", json?].concat()));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

pub fn list<S: std::borrow::Borrow<str>>(items: &[S]) -> String {
    format!("[{}]", items.join(","))
}

/// Reads JSON with this thread's buffer, which does not keep what a long message made it take.
pub fn read<T>(json: &[u8], step: impl FnOnce(Result<Item<'_>, DataError>) -> T) -> T {
    const LONG: usize = 1 << 20;
    thread_local!(static SPARE: Cell<Option<Box<Tape>>> = const { Cell::new(None) });
    let mut tape = SPARE.take().unwrap_or_default();
    let answer = step(tape.read(json, Format::Json));
    SPARE.set((json.len() < LONG).then_some(tape));
    answer
}

/// `read`, for text that was written here or has been read before.
pub fn reread<T>(json: &str, step: impl FnOnce(Item<'_>) -> T) -> Option<T> {
    read(json.as_bytes(), |item| item.ok().map(step))
}

/// Appends JSON with a space for each line end. JSON takes a carriage return for space too, but some peers take it
/// for the end of a line, and would find a message there that was never judged.
pub fn push_one_line(out: &mut Vec<u8>, json: &str) {
    let start = out.len();
    out.extend_from_slice(json.as_bytes());
    memchr::memchr2_iter(b'\n', b'\r', json.as_bytes()).for_each(|at| out[start + at] = b' ');
}
