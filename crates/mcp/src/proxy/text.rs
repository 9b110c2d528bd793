//! Changing one part of a message while the rest keeps its bytes.

use aontu_data::Item;
use aontu_guard::json_string;

/// The object with these members set to JSON, or removed.
pub fn edited(object: Item<'_>, changes: &[(&str, Option<&str>)]) -> String {
    let mut text = String::from("{");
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

/// The object with JSON at the end of a path. `None` if an object on the way is missing.
pub fn with(object: Item<'_>, path: &[&str], json: &str) -> Option<String> {
    match path {
        [] => Some(json.into()),
        [key] => Some(edited(object, &[(key, Some(json))])),
        [key, rest @ ..] => Some(edited(object, &[(key, Some(&with(object.get(key)?, rest, json)?))])),
    }
}

pub fn at<'m>(object: Item<'m>, path: &[&str]) -> Option<Item<'m>> {
    path.iter().try_fold(object, |object, key| object.get(key))
}

/// `id` is JSON.
pub fn cancellation(id: &str, reason: &str) -> String {
    let reason = json_string(reason);
    format!(
        r#"{{"jsonrpc":"2.0","method":"notifications/cancelled","params":{{"requestId":{id},"reason":{reason}}}}}"#
    )
}
