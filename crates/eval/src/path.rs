//! Paths from the root of a document, as verbs take and print them.

use std::borrow::Cow;
use std::fmt;

use crate::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Index(u32),
    /// A key. As typed by a user it may also spell an index.
    Key(Text),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Step>);

impl Step {
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Step::Index(index) => index.to_string().into(),
            Step::Key(key) => key.as_str().into(),
        }
    }

    pub fn key(&self) -> Text {
        match self {
            Step::Index(index) => index.to_string().into(),
            Step::Key(key) => key.clone(),
        }
    }

    /// The index that this step spells: decimal, with no sign and no leading zero.
    pub fn index(&self) -> Option<usize> {
        match self {
            Step::Index(index) => Some(*index as usize),
            Step::Key(key) if key.starts_with(['+', '0']) && key != "0" => None,
            Step::Key(key) => key.parse().ok(),
        }
    }
}

impl From<&str> for Step {
    fn from(key: &str) -> Step {
        Step::Key(key.into())
    }
}

/// A key is quoted only where the path could not be read back, or would not stay on its line.
impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Index(index) => write!(out, "{index}"),
            Step::Key(key)
                if key.is_empty() || key.contains(|c: char| c == '.' || c == '"' || c.is_control()) =>
            {
                let mut quoted = String::new();
                aontu_data::write_json_string(&mut quoted, key);
                out.write_str(&quoted)
            }
            Step::Key(key) => out.write_str(key),
        }
    }
}

impl Path {
    /// Reads `$.a.b`, `a.b` or `$."a.b".0`. The error is a sentence.
    pub fn parse(text: &str) -> Result<Path, String> {
        if text == "$" {
            return Ok(Path::default());
        }
        let mut rest = text.strip_prefix("$.").unwrap_or(text);
        let mut steps = Vec::new();
        loop {
            let (step, after) = if rest.starts_with('"') {
                quoted_step(rest).ok_or_else(|| format!("the path {text:?} has a malformed quoted step"))?
            } else {
                let (word, after) = rest.split_at(rest.find('.').unwrap_or(rest.len()));
                if word.is_empty() {
                    return Err(format!("the path {text:?} has an empty step"));
                }
                (word.into(), after)
            };
            steps.push(step);
            match after.strip_prefix('.') {
                Some(more) => rest = more,
                None if after.is_empty() => return Ok(Path(steps)),
                None => return Err(format!("the path {text:?} has text after a quoted step")),
            }
        }
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn push(&mut self, step: Step) {
        self.0.push(step);
    }

    pub fn pop(&mut self) -> Option<Step> {
        self.0.pop()
    }

    pub fn join(&self, step: impl Into<Step>) -> Path {
        self.0.iter().cloned().chain([step.into()]).collect()
    }

    /// Whether `other` is this path or lies below it. An index equals the key that spells it.
    pub fn contains(&self, other: &Path) -> bool {
        self.0.len() <= other.0.len() && self.0.iter().zip(&other.0).all(|(a, b)| a.text() == b.text())
    }
}

fn quoted_step(text: &str) -> Option<(Step, &str)> {
    let mut escaped = false;
    let (end, _) = text.char_indices().skip(1).find(|&(_, c)| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    })?;
    let (quoted, after) = text.split_at(end + 1);
    let mut tape = aontu_data::Tape::default();
    let key = tape.read(quoted.as_bytes(), aontu_data::Format::Json).ok()?.as_str()?.into();
    Some((key, after))
}

impl FromIterator<Step> for Path {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Path {
        Path(steps.into_iter().collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("$")?;
        self.0.iter().try_for_each(|step| write!(out, ".{step}"))
    }
}
