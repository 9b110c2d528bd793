//! `pattern` and `format`.

use aontu_data::Item;
use aontu_eval::{Pattern, StringFormat, TextQuery, TextSearch};

use super::document::Place;
use super::graph::{Id, Kinds, Plain};
use super::keyword::malformed;
use super::read::Reader;
use super::{ImportError, Outcome};
use crate::pattern;

impl<'a> Reader<'a> {
    pub fn strings(
        &mut self,
        plain: &mut Plain<'a>,
        parts: &mut Vec<Id>,
        notes: &mut Vec<(&'a str, Item<'a>)>,
        place: &Place<'a>,
    ) -> Outcome<()> {
        if let Some(value) = place.get("pattern") {
            let source = value.as_str().ok_or_else(|| malformed(value, "a string"))?;
            match <[Plain; 1]>::try_from(ways(source, "pattern", value, Kinds::ALL)?) {
                Ok([only]) => {
                    (plain.patterns, plain.refused_patterns) = (only.patterns, only.refused_patterns)
                }
                Err(several) => parts.push(self.any_of(several)),
            }
        }
        let format = place.get("format").and_then(|name| known_format(name.as_str()?));
        if let Some(format) = format.filter(|_| self.asserts_formats && plain.kinds.overlaps(Kinds::STRING)) {
            notes.retain(|(keyword, _)| *keyword != "format");
            if !rules_out(&plain.patterns, format) {
                plain.formats.push(format);
            }
        }
        Ok(())
    }

    /// The strings that match the key of this member of `patternProperties`.
    pub fn key_pattern(&mut self, member: Item<'a>) -> Outcome<Id> {
        let source = member.key().as_str().unwrap_or_default();
        Ok(self.any_of(ways(source, "patternProperties", member, Kinds::STRING)?))
    }

    fn any_of(&mut self, ways: Vec<Plain<'a>>) -> Id {
        let ways = ways.into_iter().map(|way| self.graph.plain(way)).collect();
        self.graph.choice(ways)
    }
}

fn ways<'a>(source: &str, keyword: &str, place: Item, kinds: Kinds) -> Outcome<Vec<Plain<'a>>> {
    let ways = Pattern::without_lookahead(&pattern::from_ecmascript(source))
        .map_err(|cause| ImportError::new(place, format!("`{keyword}` cannot be expressed: {cause}")))?;
    let plains = ways.into_iter().map(|way| Plain {
        patterns: way.matching,
        refused_patterns: way.missing,
        ..Plain::of(kinds)
    });
    Ok(plains.collect())
}

fn known_format(name: &str) -> Option<StringFormat> {
    match name.as_bytes() {
        // pydantic adds the version.
        [b'u', b'u', b'i', b'd', b'1'..=b'8'] => Some(StringFormat::Uuid),
        _ => StringFormat::from_name(name),
    }
}

/// A time in JSON Schema has an offset. Some versions of zod name that format beside a pattern that allows none,
/// and the two together would admit nothing.
fn rules_out(patterns: &[Pattern], format: StringFormat) -> bool {
    if !matches!(format, StringFormat::Time | StringFormat::DateTime)
        || patterns.iter().all(|pattern| pattern.is_match(format.example()))
    {
        return false;
    }
    let offset = Pattern::new(r"([Zz]|[+-]\d\d:\d\d)$");
    let matching = patterns.iter().cloned().chain(offset).collect();
    TextQuery { matching, ..TextQuery::default() }.search() == TextSearch::Impossible
}
