//! The atoms that judge one value alone.

use aontu_data::Decimal;
use aontu_eval::{Bound, Limits, Rule, Value};

use super::{Exporter, Subject, conjoin, literal, may_be, not, push_all_of};
use crate::json::{Json, Object, object};
use crate::pattern;

impl Exporter {
    pub(super) fn limits(&mut self, schema: &mut Object, limits: &Limits, withheld: &[&str]) {
        if let Some(bound) = &limits.lower {
            self.bound(
                schema,
                bound,
                if bound.strict { ("above", "exclusiveMinimum") } else { ("min", "minimum") },
            );
        }
        if let Some(bound) = &limits.upper {
            self.bound(
                schema,
                bound,
                if bound.strict { ("below", "exclusiveMaximum") } else { ("max", "maximum") },
            );
        }
        if !limits.excluded.is_empty() {
            conjoin(
                schema,
                not(object([("enum", limits.excluded.iter().map(|(scalar, _)| literal(scalar)).collect())])),
            );
        }
        for (factor, _) in &limits.multiples {
            conjoin(schema, object([("multipleOf", Json::Number(factor.value().clone()))]));
        }
        // The session's arguments count as members too, and the caller cannot see them.
        if let Some((length, _)) = limits.length.as_ref().filter(|_| withheld.is_empty()) {
            self.length(schema, length);
        }
        for (source, _) in &limits.patterns {
            let keyword = object([("pattern", Json::Text(pattern::to_ecmascript(source.source())))]);
            if limits.patterns.len() > 1 { push_all_of(schema, keyword) } else { conjoin(schema, keyword) }
        }
        for (format, _) in &limits.formats {
            conjoin(schema, object([("format", format.name().into())]));
        }
        for (key, _) in &limits.unique {
            self.unique(schema, key.as_deref());
        }
    }

    fn bound(&mut self, schema: &mut Object, bound: &Bound, (atom, keyword): (&str, &str)) {
        let limit = literal(&bound.value);
        let Some(number) = bound.value.as_number() else {
            let remark = || format!("Must meet `{atom}({limit})`, in code-point order.");
            return self.lose(schema, atom, "JSON Schema has no bounds on strings", remark);
        };
        if Decimal::from_f64(number.value().to_f64()).as_ref() != Some(number.value()) {
            self.note_exact(&bound.value);
        }
        conjoin(schema, object([(keyword, limit)]));
    }

    fn length(&mut self, schema: &mut Object, length: &Limits) {
        let (least, most) = length.whole_range();
        let least = least
            .filter(|least| *least > Decimal::ZERO)
            .or((self.subject == Subject::Document).then_some(Decimal::ZERO));
        for (name, unit) in [("string", "Length"), ("array", "Items"), ("object", "Properties")] {
            if !may_be(schema, name) {
                continue;
            }
            let keywords = |least: &Option<Decimal>, most: &Option<Decimal>| -> Object {
                let sides = [("min", least), ("max", most)].into_iter();
                sides
                    .filter_map(|(side, count)| Some((format!("{side}{unit}"), Json::Number(count.clone()?))))
                    .collect()
            };
            conjoin(schema, keywords(&least, &most));
            for (excluded, _) in &length.excluded {
                let count = excluded.as_number().map(|count| count.value().clone());
                if count.as_ref().is_some_and(|count| count.is_whole() && !count.is_negative()) {
                    conjoin(
                        schema,
                        not(super::typed(name).into_iter().chain(keywords(&count, &count)).collect()),
                    );
                }
            }
        }
        for (factor, _) in &length.multiples {
            let remark = || format!("Its length must be a multiple of {}.", factor.value());
            self.lose(schema, "length", "JSON Schema has only bounds on a length", remark);
        }
    }

    fn unique(&mut self, schema: &mut Object, key: Option<&str>) {
        if may_be(schema, "array") {
            schema.insert("uniqueItems".into(), true.into());
        }
        match key {
            Some(key) => {
                let remark = || format!("No two members may have the same {}.", Json::from(key));
                self.lose(schema, &format!("unique({key})"), "JSON Schema compares only whole items", remark);
            }
            None if may_be(schema, "object") => {
                let remark = || "No two members may be equal.".to_owned();
                self.lose(schema, "unique", "JSON Schema cannot compare an object's values", remark);
            }
            None => {}
        }
    }
}

/// The types that the atoms of a value with no kind leave. None means any.
pub(super) fn implied_types(value: &Value) -> Vec<&'static str> {
    let has = |wanted: fn(&Rule) -> bool| value.checks.iter().any(|check| wanted(&check.rule));
    let limits = value.limits.as_deref();
    if has(|rule| matches!(rule, Rule::Contains { .. })) {
        vec!["array"]
    } else if has(|rule| matches!(rule, Rule::Keys(_))) {
        vec!["object"]
    } else if has(|rule| matches!(rule, Rule::Members { .. } | Rule::Rest { .. }))
        || limits.is_some_and(|limits| !limits.unique.is_empty())
    {
        vec!["array", "object"]
    } else if limits.is_some_and(|limits| limits.length.is_some()) {
        vec!["string", "array", "object"]
    } else {
        Vec::new()
    }
}
