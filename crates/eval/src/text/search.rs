//! `rep` and `split`.

use super::Refusal;
use crate::{Code, Pattern};

enum Piece<'s> {
    Text(&'s str),
    /// 0 is the whole match.
    Group(usize),
}

/// Replaces every match. A result of more than `max_len` bytes is refused.
pub fn replace_matches(
    text: &str,
    pattern: &Pattern,
    substitution: &str,
    max_len: usize,
) -> Result<String, Refusal> {
    let pieces = pieces(substitution, pattern.group_count())?;
    let (mut out, mut copied) = (String::new(), 0);
    pattern.each_match(text, |groups| {
        let range = |group: usize| groups.get(group).cloned().flatten().unwrap_or_default();
        out.push_str(&text[copied..range(0).start]);
        copied = range(0).end;
        pieces.iter().all(|piece| {
            out.push_str(match piece {
                Piece::Text(literal) => literal,
                Piece::Group(group) => &text[range(*group)],
            });
            out.len() <= max_len
        })
    });
    out.push_str(&text[copied..]);
    if out.len() > max_len {
        return Err((Code::WorkBudget, "rep() would make more text than the work budget allows".into()));
    }
    Ok(out)
}

fn pieces(mut substitution: &str, groups: usize) -> Result<Vec<Piece<'_>>, Refusal> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = substitution.split_once('$') {
        let piece = match after.as_bytes().first() {
            Some(b'$') => Piece::Text("$"),
            Some(b'&') => Piece::Group(0),
            Some(digit @ b'1'..=b'9') if usize::from(digit - b'0') <= groups => {
                Piece::Group((digit - b'0').into())
            }
            _ => {
                return Err((
                    Code::RepSub,
                    format!("`$` must be followed by `$`, `&` or a group's number; the pattern has {groups}"),
                ));
            }
        };
        pieces.extend([Piece::Text(before), piece]);
        substitution = &after[1..];
    }
    pieces.push(Piece::Text(substitution));
    Ok(pieces)
}

/// An empty separator splits into code points.
pub fn split_literal(text: &str, separator: &str) -> Vec<String> {
    match separator {
        "" => text.chars().map(String::from).collect(),
        _ => text.split(separator).map(String::from).collect(),
    }
}

/// An empty match at either end separates nothing, and empty text has no fields.
pub fn split_pattern(text: &str, pattern: &Pattern) -> Vec<String> {
    if text.is_empty() {
        return Vec::new();
    }
    let (mut fields, mut start) = (Vec::new(), 0);
    pattern.each_match(text, |groups| {
        if let Some(Some(found)) = groups.first()
            && found.end > 0
            && found.start < text.len()
        {
            fields.push(text[start..found.start].into());
            start = found.end;
        }
        true
    });
    fields.push(text[start..].into());
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_match_is_replaced() {
        for (text, pattern, substitution, expected) in [
            ("a1b22", r"\d+", "<$&$$>", Ok("a<1$>b<22$>")),
            ("aé", "", "-", Ok("-a-é-")),
            ("aaa", "a*", "x", Ok("x")),
            ("b", "(a)?(b)", "[$1$20]", Ok("[b0]")),
            ("b", "(a){0}(b)", "$1$2", Ok("b")),
            ("abc", "a|ab", "x", Ok("xbc")),
            ("a", "(a)", "$2", Err(Code::RepSub)),
            ("a", "a", "$", Err(Code::RepSub)),
            ("aaaaaaa", "a", "xyz", Err(Code::WorkBudget)),
        ] {
            let result = replace_matches(text, &Pattern::new(pattern).unwrap(), substitution, 20);
            assert_eq!(result.as_deref().map_err(|(code, _)| *code), expected, "{pattern}");
        }
    }

    #[test]
    fn empty_fields_stay() {
        let split = |text, pattern| split_pattern(text, &Pattern::new(pattern).unwrap());
        assert_eq!(split_literal("/a//b", "/"), ["", "a", "", "b"]);
        assert_eq!(split_literal("aé", ""), ["a", "é"]);
        assert_eq!(split(" a  b ", r"(\s+)"), ["", "a", "b", ""]);
        assert_eq!(split("axbc", "x*"), ["a", "b", "c"]);
    }
}
