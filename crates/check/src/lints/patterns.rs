//! Patterns that match more, or less, than they seem to.

use aontu_eval::Code;
use aontu_guard::{Spot, Stance};

use super::Lints;

impl Lints<'_> {
    pub(super) fn patterns(&mut self, spot: Spot<'_>) {
        let Some(limits) = &spot.value.limits else { return };
        // Beside one that covers the whole text, a pattern is meant to find something in it.
        let is_covered = limits.patterns.iter().any(|(pattern, _)| ends(pattern.source(), 0) == (true, true));
        for (pattern, site) in &limits.patterns {
            let source = pattern.source();
            if let Some(detail) = foreign(source) {
                self.warn(Code::LiteralPattern, spot.path, *site, detail);
            } else if let Some(detail) = gap(source).filter(|_| spot.stance != Stance::Tests && !is_covered) {
                self.warn(Code::UnanchoredPattern, spot.path, *site, detail);
            }
        }
    }
}

fn foreign(source: &str) -> Option<&'static str> {
    let slashed = source.strip_prefix('/').and_then(|rest| rest.rsplit_once('/'));
    let is_flags = |flags: &str| matches!(flags, "i" | "g" | "gi" | "ig" | "u" | "iu");
    if slashed
        .is_some_and(|(inside, flags)| is_flags(flags) || inside.starts_with('^') || inside.ends_with('$'))
    {
        Some("these slashes are part of the pattern: leave them out, and write `(?i:...)` to ignore case")
    } else if outside_classes(source).any(|(at, _)| source[at..].starts_with("/*")) {
        Some("in a pattern, `/*` is any number of slashes, or none: write `/.*`")
    } else {
        None
    }
}

/// Why an allow-pattern admits more than it seems to. `^https://` and `[.]md$` are plainly a prefix and a suffix.
fn gap(source: &str) -> Option<&'static str> {
    let arms = alternatives(source);
    let anchors: Vec<_> = arms.iter().map(|arm| ends(arm, 0)).collect();
    let repeats =
        |text: &str| text.ends_with(['+', '*', '}']) && !text.ends_with("\\+") && !text.ends_with("\\*");
    let ends_in_a_host =
        |arm: &str| arm.split_once("://").is_some_and(|(_, host)| !host.is_empty() && !host.contains('/'));
    if anchors.contains(&(true, false)) && anchors.contains(&(false, true)) {
        return Some("an anchor binds only its own alternative: write `^(a|b)$`");
    }
    arms.iter().zip(anchors).find_map(|(arm, anchors)| match anchors {
        (false, false) => Some("this matches anywhere in the text: anchor it with `^` and `$`"),
        (true, false) if ends_in_a_host(arm) => {
            Some("a longer host name matches too: end the host with `(/|$)`")
        }
        (true, false) if repeats(arm) => Some("anything may follow the repetition: end the pattern with `$`"),
        (false, true) if starts_with_a_repeated_class(arm) => {
            Some("anything may come before the repetition: start the pattern with `^`")
        }
        _ => None,
    })
}

fn starts_with_a_repeated_class(arm: &str) -> bool {
    (arm.starts_with('[') || arm.starts_with('\\'))
        && outside_classes(arm).next().is_some_and(|(at, c)| at > 0 && matches!(c, '+' | '*' | '{'))
}

/// Whether every match starts at the start, and ends at the end. `.*` there says that anything is meant.
fn ends(source: &str, depth: usize) -> (bool, bool) {
    let of_arm = |arm: &str| {
        let groups = groups(arm);
        let inner = |group: Option<&(usize, usize)>| {
            let inside = group.filter(|_| depth < 8).map(|(open, close)| &arm[open + 1..*close])?;
            let inside =
                ["?:", "?i:", "?-i:"].iter().find_map(|flags| inside.strip_prefix(flags)).unwrap_or(inside);
            Some(ends(inside, depth + 1))
        };
        let starts = ["^", "\\A", ".*", ".+"].iter().any(|anchor| arm.starts_with(anchor))
            || inner(groups.first().filter(|(open, _)| *open == 0)).is_some_and(|(start, _)| start);
        let is_last = |text: &str| outside_classes(arm).any(|(at, _)| &arm[at..] == text);
        let finishes = ["$", ".*", ".+"].into_iter().any(is_last)
            || arm.ends_with("\\z")
            || inner(groups.last().filter(|(_, close)| close + 1 == arm.len())).is_some_and(|(_, end)| end);
        (starts, finishes)
    };
    alternatives(source)
        .into_iter()
        .map(of_arm)
        .fold((true, true), |all, one| (all.0 && one.0, all.1 && one.1))
}

/// The offsets of the brackets of each outermost group.
fn groups(source: &str) -> Vec<(usize, usize)> {
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for (at, c) in outside_classes(source) {
        match c {
            '(' => open.push(at),
            ')' => found.extend(open.pop().filter(|_| open.is_empty()).map(|start| (start, at))),
            _ => {}
        }
    }
    found
}

fn alternatives(source: &str) -> Vec<&str> {
    let (mut arms, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, c) in outside_classes(source) {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '|' if depth == 0 => arms.push(&source[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    arms.push(&source[start..]);
    arms
}

/// The characters that are neither escaped nor part of a class.
fn outside_classes(source: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_escaped, mut in_class) = (false, false);
    source.char_indices().filter(move |(_, c)| {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '[' => in_class = true,
            ']' if in_class => in_class = false,
            _ => return !in_class,
        }
        false
    })
}
