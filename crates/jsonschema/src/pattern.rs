//! Patterns between JSON Schema and the language. Both have ECMAScript's syntax, but the language's `\s`
//! is ASCII and its `.` excludes only the line feed.

/// A piece of a pattern, and a piece with the same meaning in the other dialect.
struct Spelling {
    in_class: bool,
    ecmascript: &'static str,
    language: &'static str,
}

macro_rules! wide_space {
    ($before:literal, $after:literal) => {
        concat!($before, r"\s\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff", $after)
    };
}

const WIDE_NON_SPACE: &str = concat!(
    r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e",
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\u{10ffff}"
);

/// The first that matches is taken, so a spelling comes before any that it begins with.
const SPELLINGS: [Spelling; 11] = [
    Spelling { in_class: false, ecmascript: r"[\s\S]", language: r"[\s\S]" },
    Spelling { in_class: false, ecmascript: ".", language: r"[^\n\r\u2028\u2029]" },
    Spelling { in_class: false, ecmascript: r"\s", language: wide_space!("[", "]") },
    Spelling { in_class: false, ecmascript: r"\S", language: wide_space!("[^", "]") },
    Spelling { in_class: true, ecmascript: r"\s", language: wide_space!("", "") },
    Spelling { in_class: true, ecmascript: r"\S", language: WIDE_NON_SPACE },
    Spelling { in_class: false, ecmascript: r"[^\n]", language: "." },
    Spelling { in_class: false, ecmascript: r"[ \t\n\r\f\v]", language: r"\s" },
    Spelling { in_class: false, ecmascript: r"[^ \t\n\r\f\v]", language: r"\S" },
    Spelling { in_class: true, ecmascript: r" \t\n\r\f\v", language: r"\s" },
    Spelling { in_class: true, ecmascript: r"\x00-\x08\x0e-\x1f!-\u{10ffff}", language: r"\S" },
];

/// What Python, Go and Rust write, and ECMAScript would refuse or misread.
const BORROWED: [(bool, &str, &str); 16] = [
    (false, "(?P<", "(?<"),
    (false, r"\Z", "$"),
    (true, "[:alnum:]", "0-9A-Za-z"),
    (true, "[:alpha:]", "A-Za-z"),
    (true, "[:ascii:]", r"\x00-\x7f"),
    (true, "[:blank:]", r"\t\x20"),
    (true, "[:cntrl:]", r"\x00-\x1f\x7f"),
    (true, "[:digit:]", "0-9"),
    (true, "[:graph:]", "!-~"),
    (true, "[:lower:]", "a-z"),
    (true, "[:print:]", " -~"),
    (true, "[:punct:]", r"!-/:-@\[-`{-~"),
    (true, "[:space:]", r"\t-\r\x20"),
    (true, "[:upper:]", "A-Z"),
    (true, "[:word:]", r"\w"),
    (true, "[:xdigit:]", "0-9A-Fa-f"),
];

pub fn from_ecmascript(source: &str) -> String {
    let (flags, source) = leading_flags(source);
    let dot = flags.contains('s').then_some((false, ".", r"[\s\S]"));
    // Only what differs is rewritten: an author's own `[^\n]` means the same in both.
    let differing = SPELLINGS[..6].iter().map(|s| (s.in_class, s.ecmascript, s.language));
    let source = respell(&source, dot.into_iter().chain(differing).chain(BORROWED));
    if flags.contains('i') { format!("(?i:{source})") } else { source }
}

/// The letters of a `(?i)` that stands first or directly after `^`, and the pattern without it.
fn leading_flags(source: &str) -> (&str, String) {
    let (anchor, rest) = source.split_at(usize::from(source.starts_with('^')));
    match rest.strip_prefix("(?").and_then(|rest| rest.split_once(')')) {
        Some((flags, rest)) if !flags.is_empty() && flags.chars().all(|flag| "isu".contains(flag)) => {
            (flags, format!("{anchor}{rest}"))
        }
        _ => ("", source.to_owned()),
    }
}

/// Whether a valid pattern keeps to the syntax that ECMAScript with its `u` flag, Python and Rust all take.
/// `more_escapes` are letters that may follow a backslash too.
pub fn is_portable(source: &str, more_escapes: &str) -> bool {
    let (mut rest, mut in_class) = (source, false);
    let is_set =
        |text: &str| text.strip_prefix('\\').is_some_and(|text| text.starts_with(|c| "dDsSwWpP".contains(c)));
    while let Some(first) = rest.chars().next() {
        let before = rest;
        rest = &rest[first.len_utf8()..];
        let is_taken = match first {
            '\\' => {
                let escaped = rest.chars().next().unwrap_or_default();
                rest = &rest[rest.ceil_char_boundary(1)..];
                if matches!(escaped, 'p' | 'P') {
                    rest = rest.split_once('}').map_or(rest, |(_, rest)| rest);
                }
                let starts_range = in_class && rest.starts_with('-') && !rest.starts_with("-]");
                let is_half_a_pair =
                    rest.get(..2).is_some_and(|high| ("d8".."e0").contains(&&*high.to_lowercase()));
                match escaped {
                    _ if is_set(before) && starts_range => false,
                    'u' => !rest.starts_with('{') && !is_half_a_pair,
                    '-' => in_class,
                    'b' | 'B' => !in_class,
                    _ => r"dDsSwWtnrfvx^$\.*+?()[]{}|/".contains(escaped) || more_escapes.contains(escaped),
                }
            }
            '[' => {
                !std::mem::replace(&mut in_class, true) && !rest.starts_with(']') && !rest.starts_with("^]")
            }
            ']' => std::mem::take(&mut in_class),
            // Rust reads a doubled one as an operator on sets.
            '-' | '&' | '~' | '|' if in_class => !(rest.starts_with(first) || (first == '-' && is_set(rest))),
            _ if in_class => true,
            '(' => !rest.starts_with('?') || rest.starts_with("?:"),
            '{' => {
                let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
                let is_count = after.len() < rest.len() && after.starts_with('}');
                rest = after.strip_prefix('}').unwrap_or(after);
                is_count
            }
            other => other != '}',
        };
        if !is_taken {
            return false;
        }
    }
    true
}

pub fn to_ecmascript(source: &str) -> String {
    let anchors = [(false, r"\A", "^"), (false, r"\z", "$"), (false, r"\-", "-")];
    respell(source, SPELLINGS.iter().map(|s| (s.in_class, s.language, s.ecmascript)).chain(anchors))
}

fn respell<'t>(source: &str, table: impl Iterator<Item = (bool, &'t str, &'t str)> + Clone) -> String {
    let (mut out, mut rest) = (String::new(), source);
    let (mut in_class, mut after_set) = (false, false);
    while let Some(first) = rest.chars().next() {
        let found = table.clone().find(|(inside, from, _)| *inside == in_class && rest.starts_with(from));
        if let Some((_, from, to)) = found {
            out.push_str(to);
            rest = &rest[from.len()..];
        } else {
            let (token, tail) = rest.split_at(rest.ceil_char_boundary(if first == '\\' { 2 } else { 1 }));
            // A hyphen beside a set is itself, but beside the set's members it would make a range.
            let beside_set = after_set || [r"\s", r"\S", "[:"].iter().any(|set| tail.starts_with(set));
            out.push_str(if in_class && first == '-' && beside_set { r"\-" } else { token });
            in_class = if in_class { first != ']' } else { first == '[' };
            rest = tail;
        }
        after_set = found.is_some();
    }
    out
}

#[cfg(test)]
mod tests {
    use aontu_eval::Pattern;

    use super::*;

    #[test]
    fn imported_sets_are_those_of_ecmascript() {
        let patterns = [r"\s", r"[\s]", r"[^\S]", r"\S", r"[\S]", r"[^\s]", "."];
        let patterns = patterns.map(|source| Pattern::new(&from_ecmascript(source)).unwrap());
        for c in ('\0'..'\u{3100}').chain(['\u{feff}', '\u{ff00}', '😀']) {
            let space = (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}';
            let dot = !matches!(c, '\n' | '\r' | '\u{2028}' | '\u{2029}');
            let found = patterns.each_ref().map(|pattern| pattern.is_match(&c.to_string()));
            assert_eq!(found, [space, space, space, !space, !space, !space, dot], "{c:?}");
        }
    }

    #[test]
    fn a_round_trip_gives_the_pattern_back() {
        for source in [r"^a.\.[.]\\s\s+\S$", r"[^\s,][\S][\s\S]", r"[\]\s]é\é\"] {
            assert_eq!(to_ecmascript(&from_ecmascript(source)), source);
        }
        assert_eq!(to_ecmascript(r"\A.[\s-x]\z"), r"^[^\n][ \t\n\r\f\v\-x]$");
    }
}
