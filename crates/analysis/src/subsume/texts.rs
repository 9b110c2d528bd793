//! Sets of strings: proofs by automata, and examples.

use std::sync::Arc;

use aontu_eval::{Bound, Limits, Pattern, Scalar, Shape, TextQuery, TextSearch, Value};

use super::numbers::Numbers;
use super::place::admits;

/// No example is made longer than this.
const LONGEST_EXAMPLE: usize = 1 << 20;

/// Whether every string of the `specific` kind is sure to be admitted by one of the `general` arms.
pub fn lie_within(specific: &Value, general: &[&Arc<Value>]) -> bool {
    let usable: Vec<&Arc<Value>> =
        general.iter().copied().filter(|arm| rest_is_implied(arm, specific)).collect();
    let own = patterns(specific);
    let is_own = |pattern: &Pattern| own.iter().any(|own| own.source() == pattern.source());
    let is_kind = |arm: &&Arc<Value>| matches!(arm.shape, Shape::Kind(_));
    if usable.iter().copied().filter(is_kind).any(|arm| patterns(arm).iter().all(is_own)) {
        return true;
    }
    !usable.is_empty() && query(specific, &usable, &[]).search() == TextSearch::Impossible
}

/// Whether the arm's atoms other than its patterns hold for every string of `specific`.
fn rest_is_implied(arm: &Value, specific: &Value) -> bool {
    let Some(limits) = &arm.limits else { return true };
    let none = Limits::default();
    let own = specific.limits.as_deref().unwrap_or(&none);
    let within = |outer: &Option<Bound>, inner: &Option<Bound>, inward| match (outer, inner) {
        (None, _) => true,
        (Some(_), None) => false,
        (Some(outer), Some(inner)) => {
            let side = inner.value.compare(&outer.value);
            side == inward || (side.is_eq() && (inner.strict || !outer.strict))
        }
    };
    within(&limits.lower, &own.lower, std::cmp::Ordering::Greater)
        && within(&limits.upper, &own.upper, std::cmp::Ordering::Less)
        && limits.excluded.iter().all(|(text, _)| !admits(specific, text))
        && limits.formats.iter().all(|(format, _)| own.formats.iter().any(|(own, _)| own == format))
        && lengths_are_implied(arm, specific)
}

fn lengths_are_implied(arm: &Value, specific: &Value) -> bool {
    let allowed = Numbers::lengths(arm);
    if Numbers::lengths(specific).lie_within(std::slice::from_ref(&allowed)) {
        return true;
    }
    // The patterns may bound the length where no atom does.
    let (least, most) = allowed.span();
    let none_between = |shortest: usize, longest: Option<usize>| {
        let own = query(specific, &[], &[]);
        let longest = longest.into_iter().chain(own.longest).min();
        TextQuery { shortest: shortest.max(own.shortest), longest, ..own }.search() == TextSearch::Impossible
    };
    !patterns(specific).is_empty()
        && Numbers::counts(least, most).lie_within(&[allowed])
        && least.checked_sub(1).is_none_or(|shorter| none_between(0, Some(shorter)))
        && most.is_none_or(|most| none_between(most.saturating_add(1), None))
}

/// Some strings of the `specific` kind that none of the `general` arms admits.
pub fn outside(specific: &Value, general: &[&Arc<Value>]) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    let mut search = |query: TextQuery| {
        if let TextSearch::Found(text) = query.search() {
            texts.push(text);
        }
    };
    let by_pattern: Vec<&Arc<Value>> =
        general.iter().copied().filter(|arm| arm.limits.is_none() || !patterns(arm).is_empty()).collect();
    let missing = query(specific, &by_pattern, &[]);
    search(TextQuery { shortest: missing.shortest.max(1), ..missing.clone() });
    search(missing);
    let lengths: Vec<Numbers> =
        general.iter().filter(|arm| arm.limits.is_some()).map(|arm| Numbers::lengths(arm)).collect();
    let wrong_lengths =
        lengths.iter().flat_map(|length| Numbers::lengths(specific).outside(std::slice::from_ref(length)));
    for shortest in wrong_lengths.filter_map(|length| usize::try_from(length.to_i64()?).ok()).take(6) {
        texts.extend(at_least(specific, shortest));
    }
    texts.extend(general.iter().map(|arm| arm.as_ref()).chain([specific]).flat_map(landmarks));
    texts.retain(|text| {
        let text = Scalar::Text(text.into());
        admits(specific, &text) && !general.iter().any(|arm| admits(arm, &text))
    });
    texts
}

/// Up to `count` different strings of the kind.
pub fn samples(kind: &Value, count: usize) -> Vec<String> {
    let fits = |text: &String| admits(kind, &Scalar::Text(text.into()));
    let mut texts: Vec<String> = Vec::new();
    let mut tried = Vec::new();
    while tried.len() < count + 2 && texts.len() < count {
        let query = query(kind, &[], &tried);
        let found = [query.shortest.max(1), query.shortest].into_iter().find_map(|shortest| {
            match (TextQuery { shortest, ..query.clone() }).search() {
                TextSearch::Found(text) => Some(text),
                TextSearch::Impossible | TextSearch::Unknown => None,
            }
        });
        let Some(text) = found else { break };
        texts.extend(Some(text.clone()).filter(fits));
        tried.push(text);
    }
    texts.extend(landmarks(kind).into_iter().filter(|text| fits(text) && !tried.contains(text)));
    texts.truncate(count);
    texts
}

/// A shortest string that matches the kind's patterns and has this many characters or more.
fn at_least(kind: &Value, shortest: usize) -> Option<String> {
    match (TextQuery { shortest, ..query(kind, &[], &[]) }) {
        _ if shortest > LONGEST_EXAMPLE => None,
        query if query.matching.is_empty() => Some("a".repeat(shortest)),
        query => match query.search() {
            TextSearch::Found(text) => Some(text),
            TextSearch::Impossible | TextSearch::Unknown => None,
        },
    }
}

/// Strings at and around those that the atoms name.
fn landmarks(value: &Value) -> Vec<String> {
    let Some(limits) = &value.limits else { return Vec::new() };
    let bounds = limits.lower.iter().chain(&limits.upper).map(|bound| &bound.value);
    let named = bounds.chain(limits.excluded.iter().map(|(scalar, _)| scalar)).filter_map(Scalar::as_text);
    let around = named.flat_map(|text| [text.to_owned(), format!("{text}a"), String::new()]);
    around.chain(limits.formats.iter().map(|(format, _)| format.example().to_owned())).collect()
}

/// Asks for a string that the patterns and length of `specific` admit, that is none of `avoided`, and
/// that each of the arms misses by its patterns or its literal.
fn query(specific: &Value, arms: &[&Arc<Value>], avoided: &[String]) -> TextQuery {
    let excluded =
        specific.limits.iter().flat_map(|limits| &limits.excluded).filter_map(|(scalar, _)| scalar.as_text());
    let mut literals: Vec<&str> = avoided.iter().map(String::as_str).chain(excluded).collect();
    let mut missing = Vec::new();
    for arm in arms {
        match &arm.shape {
            Shape::Scalar(scalar) => literals.extend(scalar.as_text()),
            _ => missing.push(patterns(arm)),
        }
    }
    // Too many literals for one pattern go unasked: the search then finds more, and proves less.
    missing.extend(exactly(&literals).map(|pattern| vec![pattern]));
    let (shortest, longest) = Numbers::lengths(specific).span();
    TextQuery { matching: patterns(specific), missing, shortest, longest }
}

fn exactly(literals: &[&str]) -> Option<Pattern> {
    let escaped: Vec<String> =
        literals.iter().map(|text| text.chars().flat_map(char::escape_unicode).collect()).collect();
    Pattern::new(&format!("^(?:{})$", escaped.join("|"))).ok().filter(|_| !literals.is_empty())
}

fn patterns(value: &Value) -> Vec<Pattern> {
    value.limits.iter().flat_map(|limits| &limits.patterns).map(|(pattern, _)| pattern.clone()).collect()
}
