//! Strings that were meant as types or as patterns, and defaults that were meant as fixed values.

use aontu_eval::{Choice, Code, Kind, Scalar, Shape, Site, Value, nearest};
use aontu_guard::{Spot, brief};
use aontu_syntax::quote;

use super::Lints;

/// Other languages' names for each kind, in lower case and without a width.
const TYPES: [(&str, &[&str]); 7] = [
    ("string", &["string", "str"]),
    ("integer", &["integer", "int", "uint", "long", "bigint", "i", "u"]),
    ("number", &["number", "num", "float", "double", "decimal", "f"]),
    ("boolean", &["boolean", "bool"]),
    ("map()", &["map", "object", "dict", "record"]),
    ("list()", &["list", "array"]),
    ("top", &["any", "unknown"]),
];

fn kind_meant(word: &str) -> Option<&'static str> {
    let lower = word.to_ascii_lowercase();
    let name = ["8", "16", "32", "64"].iter().find_map(|width| lower.strip_suffix(width));
    let name = name.or(Some(&*lower).filter(|name| name.len() > 1))?;
    let known = TYPES.iter().find(|(_, names)| names.contains(&name)).map(|(kind, _)| *kind);
    let is_typo = |kind: &&str| {
        word.len() >= 5 && word.len().abs_diff(kind.len()) <= 1 && word.get(..2) == kind.get(..2)
    };
    known.or_else(|| nearest(word, ["string", "integer", "number", "boolean"]).filter(is_typo))
}

fn text_of(value: &Value) -> Option<&str> {
    if let Shape::Scalar(Scalar::Text(text)) = &value.shape { Some(text) } else { None }
}

impl Lints<'_> {
    pub(super) fn words(&mut self, spot: Spot<'_>) {
        let arms = match spot.choice.map(|choice| &choice.shape) {
            Some(Shape::Choice(choice)) => &*choice.alternatives,
            _ => &[],
        };
        if let Some(text) = text_of(spot.value) {
            // `list | get` is a choice of words, and `int | null` of types.
            let is_among_words =
                || arms.iter().filter_map(|arm| text_of(&arm.value)).any(|it| kind_meant(it).is_none());
            let is_default = || arms.iter().any(|arm| arm.rank > 0 && std::ptr::eq(&*arm.value, spot.value));
            if let Some(kind) = kind_meant(text)
                && self.text_at(spot.value.site) == Some(text)
                && !is_among_words()
                && !is_default()
            {
                let detail = format!("this is the string {}, and no type: write `{kind}`", quote(text));
                self.warn(Code::BareType, spot.path, spot.value.site, detail);
            }
            if is_pattern_like(text) && !is_default() {
                self.literal_pattern(spot, text, spot.value.site);
            }
        }
        for (excluded, site) in spot.value.limits.iter().flat_map(|limits| &limits.excluded) {
            if let Some(text) = excluded.as_text().filter(|text| is_pattern_like(text)) {
                self.literal_pattern(spot, text, *site);
            }
        }
        if let Shape::Choice(choice) = &spot.value.shape {
            self.lone_default(spot, choice);
        }
    }

    fn literal_pattern(&mut self, spot: Spot<'_>, text: &str, site: Site) {
        let pattern = if text.starts_with('^') || text.contains(".*") {
            text.to_owned()
        } else {
            let part = |c: char| match c {
                '*' => ".*".into(),
                _ if "\\.+?()[]{}^$|".contains(c) => format!("\\{c}"),
                _ => c.to_string(),
            };
            format!("^{}$", text.replace("**", "*").chars().map(part).collect::<String>())
        };
        let detail = format!(
            "this matches only the very text {}: a pattern is `re({})`",
            quote(text),
            quote(&pattern)
        );
        self.warn(Code::LiteralPattern, spot.path, site, detail);
    }

    fn lone_default(&mut self, spot: Spot<'_>, choice: &Choice) {
        let [default, implied] = &*choice.alternatives else { return };
        let is_free = implied.value.limits.is_none() && implied.value.checks.is_empty();
        // `*5 & integer` has said what else it admits.
        let is_implied = || implied.value.site == default.value.site;
        if implied.implied
            && is_free
            && is_implied()
            && !matches!(implied.value.shape, Shape::Kind(Kind::Null))
        {
            let (default, admitted) = (brief(&default.value), brief(&implied.value));
            let detail = format!(
                "a default alone admits any {admitted}: list what is allowed, as in `*{default} | ...`"
            );
            self.warn(Code::LoneDefault, spot.path, spot.value.site, detail);
        }
    }
}

fn is_pattern_like(text: &str) -> bool {
    text.contains('*') || (text.starts_with('^') && text.len() > 1)
}
