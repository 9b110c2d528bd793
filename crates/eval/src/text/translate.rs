//! `translate`.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::Refusal;
use crate::Code;

/// Maps each character of `from` to the one at its place in `to`, or to the last one there. With none
/// there, it is deleted.
pub fn translate(text: &str, from: &str, to: Option<&str>) -> Result<String, Refusal> {
    let (from, to) = (ranges(from)?, ranges(to.unwrap_or_default())?);
    let last = to.last().map(|(_, range)| *range.end());
    let image = |c: char| {
        let Some((place, range)) = from.iter().rfind(|(_, range)| range.contains(&c)) else { return Some(c) };
        let place = place + count(*range.start()..=c) - 1;
        let (start, range) = to[..to.partition_point(|(start, _)| *start <= place)].last()?;
        range.clone().nth(place - start).or(last)
    };
    let mut known = HashMap::new();
    Ok(text.chars().filter_map(|c| *known.entry(c).or_insert_with(|| image(c))).collect())
}

/// Each range with the place of its first character. They are never expanded, as one may be huge.
fn ranges(set: &str) -> Result<Vec<(usize, RangeInclusive<char>)>, Refusal> {
    let characters: Vec<char> = set.chars().collect();
    let (mut rest, mut place, mut ranges) = (characters.as_slice(), 0, Vec::new());
    loop {
        let (range, after) = match *rest {
            [] => return Ok(ranges),
            [low, '-', high, ..] if low > high => {
                return Err((Code::InvalidArg, format!("the range from {low:?} to {high:?} runs backwards")));
            }
            [low, '-', high, ref after @ ..] => (low..=high, after),
            [only, ref after @ ..] => (only..=only, after),
        };
        ranges.push((place, range.clone()));
        place += count(range);
        rest = after;
    }
}

fn count(range: RangeInclusive<char>) -> usize {
    range.size_hint().0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_map_by_place() {
        for (text, from, to, expected) in [
            ("a-z 1", "a-z ", Some("A-Z_"), "A-Z_1"),
            ("banana", "a", None, "bnn"),
            ("4-19", "0-9", Some("ab*"), "*-b*"),
            ("a-b_", "_-", Some(".:"), "a:b."),
            ("a", "aa", Some("xy"), "y"),
        ] {
            assert_eq!(translate(text, from, to).unwrap(), expected);
        }
        assert_eq!(translate("a", "z-a", None).unwrap_err().0, Code::InvalidArg);
    }
}
