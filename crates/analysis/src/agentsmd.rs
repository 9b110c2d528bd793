//! The stanza that tells a coding agent, in AGENTS.md, where the model is and how to ask it.

use aontu_eval::{Algorithm, Failure, Path};

use crate::query::{keys, shape, with_model};
use crate::report::Document;
use crate::{shorten, visible};

const BEGIN: &str = "<!-- aontu:begin -->";
const END: &str = "<!-- aontu:end -->";

/// An agent reads the stanza at every start, so a large model is only sampled.
const MOST_KEYS: usize = 100;
const LONGEST_SHAPE: usize = 8000;

/// The Markdown block for the document in the file called `name`, with its shape to `depth` levels. `rules` are a
/// registry's, each a tool and what a model is told of it.
pub fn stanza(
    document: &Document,
    name: &str,
    depth: usize,
    rules: &[(&str, String)],
) -> Result<String, Failure> {
    with_model(document, |model| {
        let pin = model.pin(Algorithm::Blake3)?;
        let keys = keys(model.root());
        let mut listed: Vec<String> = keys.iter().take(MOST_KEYS).map(|key| code(key)).collect();
        listed.extend((keys.len() > MOST_KEYS).then(|| format!("and {} more", keys.len() - MOST_KEYS)));
        let listed = if listed.is_empty() { "none".into() } else { listed.join(", ") };
        let shape = code(&shorten(&shape(model.root(), Some(depth)), LONGEST_SHAPE));

        let children = model.root().children();
        let example = children.iter().find(|(_, value)| !value.marks.any()).or(children.first());
        let path =
            shell_word(&example.map(|(step, _)| step.clone()).into_iter().collect::<Path>().to_string());
        let file = shell_word(&if name.starts_with('-') { format!("./{name}") } else { name.into() });
        let name = code(name);
        let rule = |(tool, text): &(&str, String)| format!("- {}: {}\n", code(tool), code(text));
        let mut rules: String = rules.iter().take(MOST_KEYS).map(rule).collect();
        if !rules.is_empty() {
            rules = format!("\nRules that a call of each tool must meet:\n\n{rules}");
        }
        Ok(format!(
            "{BEGIN}
## The model in {name}

{name} is the source of truth for what it describes. Ask it; do not guess, and do not copy its values elsewhere.

- Pin: `{pin}`
- Top-level keys: {listed}
- Shape: {shape}
{rules}
Commands:

    aontu model get {path} --canon {file}  # a value, with its constraints
    aontu model why {path} {file}  # what decided it, and where that is written
    aontu vet --at {path} {file} data.json  # whether data fits it
    aontu hash {file}  # another pin than the one above means that this block is stale
{END}
"
        ))
    })
}

/// The text with the stanza in place of the one that it has, or else after it. It keeps its line endings.
pub fn splice_stanza(text: &str, stanza: &str) -> Result<String, &'static str> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let stanza = stanza.replace('\n', newline);
    let (mut begins, mut ends) = (Vec::new(), Vec::new());
    let mut offset = text.len() - text.trim_start_matches('\u{feff}').len();
    for line in text[offset..].split_inclusive('\n') {
        match line.trim() {
            BEGIN => begins.push(offset),
            END => ends.push(offset + line.len()),
            _ => {}
        }
        offset += line.len();
    }
    match (&begins[..], &ends[..]) {
        (&[begin], &[end]) if begin < end => Ok([&text[..begin], &stanza, &text[end..]].concat()),
        ([], []) if text.is_empty() => Ok(stanza),
        ([], []) => {
            let present =
                text.chars().rev().filter(|&c| c != '\r').take(2).take_while(|&c| c == '\n').count();
            Ok([text, &newline.repeat(2 - present), &stanza].concat())
        }
        _ => Err("its aontu:begin and aontu:end lines are not one pair"),
    }
}

/// A code span that no text can close or leave.
fn code(text: &str) -> String {
    let text = visible(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn shell_word(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "._/-".contains(c)) {
        return text.into();
    }
    format!("'{}'", visible(text).replace('\'', r"'\''"))
}
