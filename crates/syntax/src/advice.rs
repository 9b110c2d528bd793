//! What to write in place of another language's spelling.

/// Advice on a bare word that holds punctuation. `rest` is the text from that word on.
pub fn punctuation_advice(rest: &str) -> String {
    foreign(rest).unwrap_or_else(|| "a bare word cannot hold this punctuation; put the text in quotes".into())
}

/// `None` unless the text starts as something that is common elsewhere.
pub(crate) fn foreign(rest: &str) -> Option<String> {
    let line = rest[..rest.floor_char_boundary(400)].lines().next()?;
    let word = |text: &str| {
        let is_part = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        text.trim_start()
            .split(|c| !is_part(c))
            .next()
            .filter(|word| !word.is_empty())
            .unwrap_or("x")
            .to_owned()
    };
    if line.starts_with("//") || line.starts_with("/*") {
        return Some("a comment starts with `#`".into());
    }
    if line.starts_with("=~") {
        return Some("write a pattern as `re(\"^a+$\")`".into());
    }
    if line.starts_with("!~") {
        return Some("write \"does not match\" as `nof(0, re(\"^a+$\"))`".into());
    }
    for (operator, function) in [("<=", "max"), (">=", "min"), ("!=", "neq"), ("<", "below"), (">", "above")]
    {
        if let Some(bound) = line.strip_prefix(operator) {
            return Some(format!("there is no operator `{operator}`: write `{function}({})`", word(bound)));
        }
    }
    if let Some(operand) = line.strip_prefix('!').filter(|operand| !operand.starts_with(':')) {
        return Some(format!("there is no operator `!`: write \"not\" as `nof(0, {})`", word(operand)));
    }
    if let Some(pattern) = line.strip_prefix('/').and_then(slashed) {
        let pattern = crate::quote(&pattern);
        return Some(format!("slashes make no pattern: write `re({pattern})`, or put a path in quotes"));
    }
    let name = line.split(|c: char| !c.is_ascii_alphabetic()).next()?;
    match &line[name.len()..] {
        after if after.starts_with('<') && ["array", "list"].contains(&&*name.to_ascii_lowercase()) => {
            Some(format!("write a list of any length as `[&: {}]`", word(&after[1..])))
        }
        after if after.starts_with(';') => Some("statements are parted by a new line or a comma".into()),
        after if after.starts_with("!:") => {
            Some("a key is required unless it has `?`: leave out the `!`".into())
        }
        _ => None,
    }
}

/// The pattern in `/pattern/flags`, from the text after the first slash.
fn slashed(text: &str) -> Option<String> {
    text.match_indices('/').find_map(|(at, _)| {
        let (pattern, after) = (&text[..at], &text[at + 1..]);
        let rest = after.trim_start_matches(['g', 'i', 'm', 's', 'u']);
        if pattern.ends_with('\\') || rest.starts_with(|c| !" \t,;)]}&|#".contains(c)) {
            return None;
        }
        let ignores_case = after[..after.len() - rest.len()].contains('i');
        Some(if ignores_case { format!("(?i:{pattern})") } else { pattern.into() })
    })
}
