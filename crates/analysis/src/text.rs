//! Users' text as a report shows it.

use aontu_syntax::Visible;

/// At most `longest` characters, the last three of them dots if there was more.
pub fn shorten(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some(_) => text.chars().take(longest.saturating_sub(3)).chain("...".chars()).collect(),
        None => text.into(),
    }
}

/// The text on one line, with an escape for each hidden character.
pub fn visible(text: &str) -> String {
    Visible(text).to_string()
}
