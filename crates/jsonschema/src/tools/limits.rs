//! The names and sizes for which a provider fails the whole request.

use super::{Provider, Target, subschemas};
use crate::json::{Json, Object};

#[derive(Default)]
struct Census {
    property_names: Vec<String>,
    levels: usize,
    enum_values: usize,
    /// Of names and enum values.
    characters: usize,
    /// The most in one enum of more than 250 values.
    long_enum_characters: usize,
}

pub fn check(name: &str, schema: &mut Object, target: Target) -> Result<(), String> {
    let (provider, longest) = match target.provider {
        Provider::Mcp => return Ok(()),
        Provider::OpenAi | Provider::OpenAiResponses => ("OpenAI", 64),
        Provider::Anthropic => ("Anthropic", 128),
    };
    if !is_name(name, longest, "_-") {
        return Err(format!("{provider} takes only a name of 1 to {longest} letters, digits, `_` and `-`"));
    }
    let mut census = Census::default();
    census.count(schema, 0);
    if target.provider == Provider::Anthropic {
        return census.property_names.iter().find(|name| !is_name(name, 64, "_-.")).map_or(Ok(()), |name| {
            let name = Json::from(name.as_str());
            Err(format!("Anthropic refuses the argument name {name}: it takes 1 to 64 letters, digits, `_`, `-` and `.`"))
        });
    }
    let limits = [
        (census.property_names.len(), 5000, "properties"),
        (census.levels, 10, "levels of nesting"),
        (census.enum_values, 1000, "enum values"),
        (census.characters, 120_000, "characters of names and enum values"),
        (census.long_enum_characters, 15_000, "characters in one enum of more than 250 values"),
    ];
    match limits.into_iter().find(|(count, limit, _)| target.strict && count > limit) {
        Some((count, limit, what)) => {
            Err(format!("OpenAI's strict mode takes at most {limit} {what}, and it has {count}"))
        }
        None => Ok(()),
    }
}

fn is_name(name: &str, longest: usize, punctuation: &str) -> bool {
    (1..=longest).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

impl Census {
    fn count(&mut self, schema: &mut Object, level: usize) {
        for (keyword, value) in schema {
            if keyword == "enum" {
                let values = value.items();
                let characters =
                    values.iter().filter_map(Json::as_str).map(|text| text.chars().count()).sum();
                self.enum_values += values.len();
                self.characters += characters;
                self.long_enum_characters =
                    self.long_enum_characters.max(if values.len() > 250 { characters } else { 0 });
            }
            let level = level + usize::from(keyword == "properties");
            self.levels = self.levels.max(level);
            for (name, part) in subschemas(keyword, value) {
                self.characters += name.map_or(0, |name| name.chars().count());
                self.property_names.extend(name.filter(|_| keyword == "properties").map(str::to_owned));
                self.count(part, level);
            }
        }
    }
}
