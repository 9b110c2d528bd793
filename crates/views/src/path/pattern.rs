//! A pattern's steps, and whether a path's steps match them.

use glob::MatchOptions;

#[derive(Clone, Debug)]
pub enum Step {
    Name(String),
    /// ASCII text on both sides of one `*`, as in most patterns.
    Ends(String, String),
    Wild(glob::Pattern),
    /// `**`: any number of steps.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Exact,
    /// `Ignored`, where both sides are known to be ASCII.
    IgnoredInAscii,
    Ignored,
}

impl Step {
    pub fn new(text: &str) -> Result<Step, &'static str> {
        match text {
            "**" => Ok(Step::Any),
            ".." => Err("has `..` after a wildcard"),
            _ if !is_wild(text) => Ok(Step::Name(text.to_owned())),
            _ if text.contains("**") => {
                Err("has `**` inside a step; write it as a step of its own, as in `**/*.md`")
            }
            _ if let Some((start, end)) = text.split_once('*')
                && text.is_ascii()
                && !is_wild(start)
                && !is_wild(end) =>
            {
                Ok(Step::Ends(start.to_owned(), end.to_owned()))
            }
            _ => glob::Pattern::new(&text.replace("[^", "[!"))
                .map(Step::Wild)
                .map_err(|_| "has a `[` that is not closed"),
        }
    }

    fn matches(&self, name: &str, case: Case) -> bool {
        match self {
            Step::Name(own) => is_same(own, name, case),
            Step::Ends(start, end) => {
                let is_folded = case == Case::Ignored && !name.is_ascii();
                let name = if is_folded { &folded(name) } else { name };
                let is_at = |own: &str, at: usize| {
                    name.get(at..at + own.len()).is_some_and(|part| is_same(own, part, case))
                };
                name.len() >= start.len() + end.len() && is_at(start, 0) && is_at(end, name.len() - end.len())
            }
            Step::Wild(pattern) if pattern.matches(name) => true,
            Step::Wild(_) if case == Case::Exact => false,
            Step::Wild(pattern) if name.is_ascii() && pattern.as_str().is_ascii() => {
                pattern.matches_with(name, MatchOptions { case_sensitive: false, ..MatchOptions::new() })
            }
            Step::Wild(pattern) => glob::Pattern::new(&folded(pattern.as_str()))
                .is_ok_and(|pattern| pattern.matches(&folded(name))),
            Step::Any => true,
        }
    }
}

pub fn is_wild(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

#[inline]
pub fn is_same(one: &str, other: &str, case: Case) -> bool {
    match case {
        Case::Exact => one == other,
        Case::IgnoredInAscii => one.eq_ignore_ascii_case(other),
        Case::Ignored if one.is_ascii() && other.is_ascii() => one.eq_ignore_ascii_case(other),
        Case::Ignored => folded(one) == folded(other),
    }
}

fn folded(text: &str) -> String {
    text.to_uppercase().to_lowercase()
}

/// It works from the end, where most patterns say most. Only the nearest `**` is ever tried again, so the
/// work is at most the product of the two lengths.
pub fn matches(mut steps: &[Step], mut names: &[&str], case: Case) -> bool {
    let mut retry = None;
    loop {
        match (steps, names) {
            ([], []) | ([Step::Any], _) => return true,
            ([before @ .., Step::Any], _) => (steps, retry) = (before, Some((before, names))),
            ([before @ .., step], [above @ .., name]) if step.matches(name, case) => {
                (steps, names) = (before, above)
            }
            _ => match retry {
                Some((before, [above @ .., _])) => {
                    (steps, names, retry) = (before, above, Some((before, above)))
                }
                _ => return false,
            },
        }
    }
}
