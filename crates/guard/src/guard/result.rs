//! What a tool gave back.

use aontu_data::{Format, Item, Kind, Tape, write_json_string};

use crate::gate::Seen;
use crate::same_but_for_case;

#[derive(Clone, Copy, Debug)]
pub enum ToolResult<'r> {
    /// Structured content.
    Value(Item<'r>),
    /// It is read as JSON if it is JSON.
    Text(&'r str),
    /// The `result` of MCP's `tools/call`.
    Mcp(Item<'r>),
    /// The tool ran, and reported an error.
    Failed,
    /// The tool answered, but not in a form that can be read.
    Unreadable,
}

/// What a result borrows, where it does not hold its value as it is.
#[derive(Default)]
pub(crate) struct Unwrapped {
    tape: Tape,
    quoted: String,
    quoted_tape: Tape,
}

impl<'r> ToolResult<'r> {
    pub(crate) fn read(self, room: &'r mut Unwrapped) -> Seen<'r> {
        match self {
            ToolResult::Value(value) => Seen::Value(value),
            ToolResult::Text(text) => match room.tape.read_str(text, Format::Json) {
                Ok(value) => Seen::Value(value),
                Err(_) => as_text(text, &mut room.quoted, &mut room.quoted_tape),
            },
            ToolResult::Mcp(result) => of_mcp(result, room),
            ToolResult::Failed => Seen::Failed,
            ToolResult::Unreadable => Seen::Unreadable,
        }
    }
}

fn of_mcp<'r>(result: Item<'r>, room: &'r mut Unwrapped) -> Seen<'r> {
    const KEYS: [&str; 3] = ["content", "isError", "structuredContent"];
    let is_ambiguous = |key: &str| KEYS.iter().any(|known| key != *known && same_but_for_case(key, known));
    let [content, is_error, structured] =
        KEYS.map(|key| result.get(key).filter(|value| value.kind() != Kind::Null));
    let blocks = content.filter(|content| content.kind() == Kind::List);
    match (is_error.map_or(Some(false), |flag| flag.as_bool()), structured, blocks) {
        _ if result.entries().any(|(key, _)| is_ambiguous(key)) => Seen::Unreadable,
        (Some(true), ..) => Seen::Failed,
        (Some(false), Some(structured), _) => Seen::Value(structured),
        (Some(false), None, Some(blocks)) => {
            let is_text = |block: &Item<'_>| block.get("type").and_then(|kind| kind.as_str()) == Some("text");
            let texts = blocks.items().filter(is_text).map(|block| block.get("text")?.as_str());
            match texts.collect::<Option<Vec<_>>>().as_deref() {
                Some([only]) => ToolResult::Text(only).read(room),
                Some(several) => as_text(&several.join("\n"), &mut room.quoted, &mut room.quoted_tape),
                None => Seen::Unreadable,
            }
        }
        (None, ..) | (Some(false), None, None) => Seen::Unreadable,
    }
}

fn as_text<'r>(text: &str, quoted: &'r mut String, tape: &'r mut Tape) -> Seen<'r> {
    quoted.clear();
    write_json_string(quoted, text);
    tape.read_str(quoted, Format::Json).map_or(Seen::Unreadable, Seen::Value)
}
