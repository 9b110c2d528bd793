//! The expansions that can be done before a command runs: braces, and the names of files.

use brush_parser::word::{BraceExpressionMember as Member, BraceExpressionOrText as Part};
use glob::{MatchOptions, Pattern};

use super::syntax::{Fuel, OPTIONS};
use crate::{Ground, Start, Unknown, sheltered, unknown_if};

const MOST_WORDS: usize = 1000;
pub const ODD_BRACES: Unknown = Unknown("the command line has braces whose expansion is not read");

/// Whether a shell may expand braces in this unquoted text.
pub fn has_braces(text: &str) -> bool {
    let inside = text.split_once('{').and_then(|(_, rest)| rest.rsplit_once('}'));
    inside.is_some_and(|(inside, _)| inside.contains(',') || inside.contains(".."))
}

/// The words that `a{b,c}` and `{1..3}` stand for, with their quotes still on.
pub fn braces(word: &str) -> Result<Vec<String>, Unknown> {
    if !has_braces(word) {
        return Ok(vec![word.to_owned()]);
    }
    // The parser drops the zeros that pad a sequence, and fails on a very long number.
    let is_odd_number = |digits: &str| digits.len() > 9 || (digits.len() > 1 && digits.starts_with('0'));
    let mut numbers = word.split(['{', '}']).filter(|part| part.contains("..") || part.len() > 18);
    let is_odd = numbers.any(|part| part.split(|c: char| !c.is_ascii_digit()).any(is_odd_number));
    unknown_if(is_odd || word.contains('$'), ODD_BRACES.0)?;
    let mut fuel = Fuel::FULL;
    fuel.spend_on_word(word)?;
    let parts =
        sheltered(0, || brush_parser::word::parse_brace_expansions(word, &OPTIONS).map_err(|_| ODD_BRACES))?;
    let words = product(&parts.ok_or(ODD_BRACES)?, &mut fuel)?;
    // Where a brace is left over, shells differ on which ones pair up.
    unknown_if(words.iter().any(|word| word.contains(['{', '}'])), ODD_BRACES.0)?;
    Ok(words)
}

fn product(parts: &[Part], fuel: &mut Fuel) -> Result<Vec<String>, Unknown> {
    let mut words = vec![String::new()];
    for part in parts {
        let mut endings = Vec::new();
        match part {
            Part::Text(text) => endings.push(text.clone()),
            Part::Expr(members) => {
                for member in members {
                    match member {
                        Member::Child(parts) => endings.extend(product(parts, fuel)?),
                        Member::NumberSequence { start, end, increment: 1 } if start <= end => {
                            endings.extend(
                                (*start..=*end).take(MOST_WORDS + 1).map(|number| number.to_string()),
                            );
                        }
                        Member::NumberSequence { .. } | Member::CharSequence { .. } => {
                            return Err(ODD_BRACES);
                        }
                    }
                }
            }
        }
        unknown_if(words.len() * endings.len() > MOST_WORDS, ODD_BRACES.0)?;
        let size = |texts: &[String]| texts.iter().map(String::len).sum::<usize>();
        fuel.spend(size(&words) * endings.len() + size(&endings) * words.len())?;
        words = words
            .iter()
            .flat_map(|word| endings.iter().map(move |ending| [word.as_str(), ending].concat()))
            .collect();
    }
    Ok(words)
}

/// The files that match now, in order, or `None` if that cannot be told. In `pattern`, a quoted wildcard is
/// in brackets.
pub fn files(pattern: &str, start: &Start, ground: Ground<'_>, fuel: &mut Fuel) -> Option<Vec<String>> {
    const FUEL_PER_ENTRY: usize = 16;
    // Bash takes `**` for `*` where zsh goes down, and classes depend on the locale.
    if ground.disk.is_none() || ["**", "[:", "[=", "[.", "//"].iter().any(|odd| pattern.contains(odd)) {
        return None;
    }
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let mut paths = vec![String::new()];
    for step in pattern.split_inclusive('/') {
        let (name, slash) = step.strip_suffix('/').map_or((step, ""), |name| (name, "/"));
        if !name.contains(['*', '?', '[']) {
            paths.iter_mut().for_each(|path| *path += step);
            continue;
        }
        let wild = Pattern::new(&name.replace("[^", "[!")).ok()?;
        // Only older shells give `.` and `..`.
        if wild.matches_with("..", options) || wild.matches_with(".", options) {
            return None;
        }
        for folder in std::mem::take(&mut paths) {
            for entry in std::fs::read_dir(ground.on_disk(&folder, start).ok()?).into_iter().flatten() {
                fuel.spend(FUEL_PER_ENTRY).ok()?;
                let found = entry.ok()?.file_name().into_string().ok()?;
                // Whether `?` is a byte or a character depends on the locale.
                if !found.is_ascii() && name.contains(['?', '[']) {
                    return None;
                }
                if wild.matches_with(&found, options) && (name.starts_with('.') || !found.starts_with('.')) {
                    paths.push([&folder, &found, slash].concat());
                }
            }
        }
    }
    paths
        .retain(|path| ground.on_disk(path, start).is_ok_and(|path| std::fs::symlink_metadata(path).is_ok()));
    paths.sort();
    (paths.len() <= MOST_WORDS).then_some(paths)
}
