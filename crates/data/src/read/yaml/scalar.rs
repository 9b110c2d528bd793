//! What a scalar means under YAML 1.2's core schema.

use std::borrow::Cow;
use std::ops::Range;

use saphyr_parser::{ScalarStyle, Tag as YamlTag};

use crate::error::{DataError, DataErrorKind, Outcome, excerpt};
use crate::read::number;
use crate::tape::{Tag, Tape};

pub(super) struct Scalar<'a> {
    pub text: Cow<'a, str>,
    meaning: Meaning,
}

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Null,
    Bool(bool),
    Number { radix: u32 },
    NotFinite,
    MergeKey,
    Text,
}

impl<'a> Scalar<'a> {
    pub fn new(
        text: Cow<'a, str>,
        style: ScalarStyle,
        tag: Option<&YamlTag>,
        offset: usize,
    ) -> Outcome<Self> {
        let meaning = match tag {
            None if style == ScalarStyle::Plain => resolve(&text),
            None => Meaning::Text,
            Some(tag) => match (core_name(tag), resolve(&text)) {
                (Some("str" | ""), _) => Meaning::Text,
                (Some("null"), meaning @ Meaning::Null)
                | (Some("bool"), meaning @ Meaning::Bool(_))
                | (Some("merge"), meaning @ Meaning::MergeKey)
                | (Some("float"), meaning @ (Meaning::Number { radix: 10 } | Meaning::NotFinite))
                | (Some("int"), meaning @ Meaning::Number { radix: 8 | 16 }) => meaning,
                (Some("int"), meaning) if number::is_digits(number::unsigned(&text), 10) => meaning,
                (Some(name @ ("null" | "bool" | "int" | "float")), _) => {
                    return Err(
                        DataErrorKind::Syntax.at(offset, format!("{} is not a !!{name}", excerpt(&text)))
                    );
                }
                _ => return Err(unknown_tag(tag, offset)),
            },
        };
        Ok(Scalar { text, meaning })
    }

    pub fn is_blank(&self) -> bool {
        self.meaning == Meaning::Null && self.text.is_empty()
    }

    pub fn is_merge_key(&self) -> bool {
        self.meaning == Meaning::MergeKey
    }

    pub fn write(&self, tape: &mut Tape, span: Range<usize>) -> Outcome<()> {
        match self.meaning {
            Meaning::Null => tape.push(Tag::Null, span),
            Meaning::Bool(value) => tape.push(if value { Tag::True } else { Tag::False }, span),
            Meaning::Number { radix } => {
                let digits = if radix == 10 { &self.text } else { &self.text[2..] };
                let value = number::checked(digits, radix, span.start)?;
                tape.push_foreign(Tag::ForeignNumber, span, &value.to_string());
            }
            Meaning::NotFinite => return Err(number::not_finite(&self.text, span.start)),
            Meaning::MergeKey | Meaning::Text => tape.push_foreign(Tag::ForeignText, span, &self.text),
        }
        Ok(())
    }
}

fn resolve(text: &str) -> Meaning {
    let in_radix =
        |prefix, radix| text.strip_prefix(prefix).is_some_and(|rest| number::is_digits(rest, radix));
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Meaning::Null,
        "true" | "True" | "TRUE" => Meaning::Bool(true),
        "false" | "False" | "FALSE" => Meaning::Bool(false),
        "<<" => Meaning::MergeKey,
        ".nan" | ".NaN" | ".NAN" => Meaning::NotFinite,
        _ if matches!(number::unsigned(text), ".inf" | ".Inf" | ".INF") => Meaning::NotFinite,
        _ if in_radix("0x", 16) => Meaning::Number { radix: 16 },
        _ if in_radix("0o", 8) => Meaning::Number { radix: 8 },
        _ if number::is_decimal(text) => Meaning::Number { radix: 10 },
        _ => Meaning::Text,
    }
}

pub(super) fn check_container_tag(tag: Option<&YamlTag>, name: &str, offset: usize) -> Outcome<()> {
    match tag {
        Some(tag) if ![Some(name), Some("")].contains(&core_name(tag)) => Err(unknown_tag(tag, offset)),
        _ => Ok(()),
    }
}

/// The name of one of YAML's own tags, however it is spelt. A lone `!` has the empty name.
fn core_name(tag: &YamlTag) -> Option<&str> {
    match (tag.handle.as_str(), tag.suffix.as_str()) {
        ("", "!") | ("!", "") => Some(""),
        ("", verbatim) => verbatim.strip_prefix("tag:yaml.org,2002:"),
        (_, name) => tag.is_yaml_core_schema().then_some(name),
    }
}

fn unknown_tag(tag: &YamlTag, offset: usize) -> Box<DataError> {
    let name =
        core_name(tag).map_or_else(|| format!("{}{}", tag.handle, tag.suffix), |name| format!("!!{name}"));
    DataErrorKind::Unsupported.at(offset, format!("the YAML tag {} is not supported here", excerpt(&name)))
}
