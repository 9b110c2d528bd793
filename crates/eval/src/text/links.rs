//! `urls()`. A rule uses it to find what must not be sent, so whatever some reader might follow counts.

use std::net::Ipv4Addr;

/// Each link as it is written, without closing punctuation.
pub fn links(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for mut word in text.split(|c: char| c.is_whitespace() || matches!(c, '<' | '>' | '"' | '`')) {
        while let Some(start) = word.find(char::is_alphanumeric) {
            let (is_after_at, rest) = (word[..start].ends_with('@'), &word[start..]);
            let run = &rest[..rest.find(|c| !is_in_name(c)).unwrap_or(rest.len())];
            let (name, after) = (run.trim_end_matches(|c: char| !c.is_alphanumeric()), &rest[run.len()..]);
            let has_more = after.starts_with(['/', '\\', '?', '#', ':']);
            let is_link = after.starts_with("://") || is_host(name);
            let end = if is_link && has_more { end_of_link(rest) } else { run.len() };
            let link = rest[..end].trim_end_matches(is_closing);
            // Neither half of an e-mail address is one.
            let is_address = after.starts_with('@') || (is_after_at && link == name);
            if is_link && !is_address {
                found.push(link);
            }
            word = &rest[end..];
        }
    }
    found
}

/// Browsers take the ideographic full stops for dots.
fn is_dot(c: char) -> bool {
    matches!(c, '.' | '。' | '．' | '｡')
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || is_dot(c) || matches!(c, '-' | '_' | '+' | '%') || is_dropped(c)
}

/// A browser drops these from a name, or joins them to a letter.
fn is_dropped(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}

fn is_closing(c: char) -> bool {
    is_dot(c) || matches!(c, ',' | ';' | ':' | '!' | '?' | '\'' | '*' | '_' | '-' | '’' | '”' | '…' | '，')
}

/// A name with a dot before two letters or more, or an IP address.
fn is_host(name: &str) -> bool {
    let is_domain =
        |label: &str| label.chars().take_while(|c| c.is_alphabetic() || is_dropped(*c)).count() >= 2;
    name.split(is_dot).skip(1).any(is_domain) || name.parse::<Ipv4Addr>().is_ok()
}

/// A link ends at a bracket that it did not open, as in `[text](link)`.
fn end_of_link(text: &str) -> usize {
    let mut open = 0_usize;
    for (at, c) in text.char_indices() {
        match c {
            '(' | '[' | '{' => open += 1,
            ')' | ']' | '}' if open == 0 => return at,
            ')' | ']' | '}' => open -= 1,
            _ => {}
        }
    }
    text.len()
}
