//! What each finding says: one sentence that the sender can act on, which never repeats the value at fault.

use aontu_data::{Decimal, Item};
use aontu_eval::{
    Alternative, Breach, Broken, Check, Code, Deprecation, Error, Field, Function, Question, Residual, Rule,
    Scalar, Shape, Site, Subject, Value, nearest,
};

use super::describe;
use super::log::{Cause, Remark};
use crate::report::excerpt::{self, quoted};
use crate::shared::{Clash, Crumb, Entry, Place, Tag, members};

fn say(repair: String) -> Remark {
    Remark { repair, ..Remark::default() }
}

pub fn mismatch(code: Code, value: &Value, item: Item<'_>) -> Remark {
    let wanted = describe::value(value);
    let takes_numbers = matches!(value.shape, Shape::Kind(kind) if aontu_eval::Kind::Number.covers(kind));
    let repair = match item.as_str() {
        _ if code == Code::ScalarValue => format!("Send exactly {wanted}."),
        Some(text) if takes_numbers && text.len() < 40 && Decimal::parse(text).is_some() => {
            format!("Send {wanted}, without quotes.")
        }
        None if takes_numbers && item.as_number().is_some() => format!("Send {wanted}, with no fraction."),
        _ => format!("Send {wanted}, not {}.", describe::item_kind(item)),
    };
    if code == Code::Constraint { constraint(value, repair, value.site) } else { say(repair) }
}

/// A broken atom. A container shows its atoms alone, as its members have findings of their own.
fn constraint(value: &Value, repair: String, atom: Site) -> Remark {
    let (site, canon) = match (&value.shape, &value.limits) {
        (Shape::Map(_) | Shape::List(_) | Shape::Recursion(_), Some(limits)) => (atom, limits.canon()),
        _ => (if atom == Site::NONE { value.site } else { atom }, describe::canon(value)),
    };
    Remark { expected: Some(canon.clone()), site: Some((site, canon)), ..say(repair) }
}

pub fn breach(value: &Value, breach: Breach<'_>, item: Item<'_>) -> Remark {
    let noun = describe::item_kind(item);
    let (repair, site) = match breach {
        Breach::Domain => (format!("Send {}, not {noun}.", describe::value(value)), value.site),
        Breach::Lower(bound) => (format!("Send {noun} that is {}.", describe::lower(bound)), bound.site),
        Breach::Upper(bound) => (format!("Send {noun} that is {}.", describe::upper(bound)), bound.site),
        Breach::Excluded(_, site) => ("Send another value: this one is not allowed.".into(), site),
        Breach::Multiple(factor, site) => (format!("Send a multiple of {}.", factor.value()), site),
        Breach::Pattern(pattern, site) => {
            (format!("Send a string that matches the pattern `{}`.", pattern.source()), site)
        }
        Breach::Format(format, site) => {
            (format!("Send a string in the format {}, such as {:?}.", format.name(), format.example()), site)
        }
        Breach::Length { allowed, actual, site } => {
            let unit = match item.kind() {
                aontu_data::Kind::List => "items",
                aontu_data::Kind::Map => "keys",
                _ => "characters",
            };
            (
                format!(
                    "Send {noun} whose number of {unit} is {}; this one has {actual}.",
                    describe::count(allowed)
                ),
                site,
            )
        }
    };
    // A bound of another kind that the data gave is most likely wrong itself.
    let is_secondary = matches!((breach, &value.shape), (Breach::Domain, Shape::Waiting(_)));
    let repair = if is_secondary {
        format!("Send values of the same kind here and where this rule reads: {}.", describe::canon(value))
    } else {
        repair
    };
    Remark { is_secondary, ..constraint(value, repair, site) }
}

pub fn clash(value: &Value, clash: Clash, key: Option<&str>, container: Item<'_>, site: Site) -> Remark {
    let name = |place: usize| match members(container).nth(place) {
        Some((Crumb::Key(key), _)) => format!("member {}", quoted(key)),
        _ => format!("item {place}"),
    };
    let repair = match (clash, key.map(quoted)) {
        (Clash::Repeats { first, second }, None) => {
            format!("Remove {}, which repeats {}.", name(second), name(first))
        }
        (Clash::Repeats { first, second }, Some(key)) => {
            format!("Give {} a {key} that differs from that of {}.", name(second), name(first))
        }
        (Clash::Lacks(place), key) => {
            format!("Give {} a {} of its own.", name(place), key.unwrap_or_default())
        }
    };
    constraint(value, repair, site)
}

pub fn broken(
    check: &Check,
    broken: Broken<'_, Entry<'_>>,
    place: &Place<'_>,
    cause: Option<Cause>,
) -> Remark {
    let brief = |value: &Value| excerpt::cut(describe::canon(value), excerpt::DATA);
    let because_of = cause.as_ref().filter(|cause| !cause.is_missing).map(|cause| cause.data_path.clone());
    let repair = match (&check.rule, broken, cause) {
        (Rule::Must { message, .. }, _, Some(cause)) => format!("{} ({message})", located(cause, place)),
        (
            Rule::When { condition, then, .. },
            Broken::Unmet(Question { condition: unmet, .. }),
            Some(cause),
        ) => {
            let verb = if std::ptr::eq(unmet, &**then) { "meets" } else { "does not meet" };
            format!("{} This is needed because the value {verb} {}.", located(cause, place), brief(condition))
        }
        (_, Broken::Unmet(Question { subject: Subject::Key(_), .. }), Some(cause)) => {
            format!("Rename the key at {}. {}", cause.data_path, cause.repair)
        }
        (_, _, Some(cause)) => located(cause, place),
        (Rule::Nof { count, conditions }, Broken::Count(met), _) => {
            let listed = describe::list(conditions.iter().map(|condition| brief(condition)), "and");
            if count.whole_range().1.is_some_and(|most| most.is_zero()) {
                format!("Send a value that meets none of these: {listed}.")
            } else {
                format!("Send a value that meets {} of these, not {met}: {listed}.", describe::count(count))
            }
        }
        (Rule::Contains { condition, count }, Broken::Count(met), _) => {
            format!(
                "Send a list in which {} of the items meet {}; here {met} do.",
                describe::count(count),
                brief(condition)
            )
        }
        _ => format!("Send a value that meets {}.", describe::check(check)),
    };
    let (expected, note) = match &check.rule {
        Rule::Must { condition, message } => (describe::canon(condition), Some(message.to_string())),
        _ => (describe::check(check), None),
    };
    Remark {
        expected: Some(expected),
        note,
        site: Some((check.site, describe::check(check))),
        because_of,
        ..say(repair)
    }
}

/// A cause's own repair, with its place if that lies deeper.
fn located(cause: Cause, place: &Place<'_>) -> String {
    if cause.data_path == place.path() {
        cause.repair
    } else {
        format!("At {}: {}", cause.data_path, cause.repair)
    }
}

pub fn no_alternative(value: &Value, place: &Place<'_>, cause: Option<Cause>) -> Remark {
    say(cause.map_or_else(|| format!("Send {}.", describe::value(value)), |cause| located(cause, place)))
}

/// Of the union's canon it shows only the tags, as the rest is beside the point.
pub fn tag(union: &Value, tag: &Tag) -> Remark {
    let (key, values) = (quoted(&tag.key), Vec::from_iter(tag.values.iter().take(100).map(describe::scalar)));
    let site = Some((union.site, format!("{{{key}:{}}}", values.join("|"))));
    Remark { site, ..say(format!("Set {key} to {}.", describe::list(values.into_iter(), "or"))) }
}

pub fn ambiguous(alternatives: &[&Alternative]) -> Remark {
    let options = describe::list(
        alternatives.iter().map(|alternative| describe::value(&crate::shared::resolved(&alternative.value))),
        "or",
    );
    say(format!("Add keys until the value is complete as {options}."))
}

pub fn missing(value: &Value, place: &Place<'_>, fillable: bool) -> Remark {
    let member = match place.crumb() {
        Some(Crumb::Key(key)) => format!("the key {}", quoted(key)),
        Some(Crumb::Index(index)) => format!("item {index}"),
        None => "the value".into(),
    };
    let detail =
        fillable.then(|| "the data must state this itself; --fill would let the schema supply it".into());
    Remark { detail, ..say(format!("Add {member}, with {} as its value.", describe::value(value))) }
}

pub fn unfit_default(value: &Value, place: &Place<'_>) -> Remark {
    let detail = Some("left out, it would have the tool's own default, which is not allowed".into());
    Remark { detail, ..missing(value, place, false) }
}

pub fn undeclared(key: &str, meant: Option<&str>, fields: &[Field], seal: Site) -> Remark {
    let declared = describe::keys(fields.iter());
    let repair = match meant {
        Some(meant) => format!("Rename the key {} to {}, or remove it.", quoted(key), quoted(meant)),
        None if declared.is_empty() => format!("Remove the key {}: no key is allowed here.", quoted(key)),
        None => format!("Remove the key {}: only {declared} may be sent.", quoted(key)),
    };
    let note = meant.map(|meant| format!("did you mean {}?", quoted(meant)));
    Remark { note, site: Some((seal, String::new())), ..say(repair) }
}

/// The repair and the note for a name that picks no child of the anchor.
pub fn unknown_name(key: &str, name: &str, fields: &[Field]) -> (String, Option<String>) {
    let names = || fields.iter().map(|field| field.key.as_str());
    match nearest(name, names()).filter(|_| !name.is_empty()).map(quoted) {
        Some(meant) => (
            format!("Set {} to a known name; the nearest is {meant}.", quoted(key)),
            Some(format!("did you mean {meant}?")),
        ),
        None => (format!("Set {} to {}.", quoted(key), describe::list(names().map(quoted), "or")), None),
    }
}

pub fn extra_items(allowed: usize, seal: Site) -> Remark {
    Remark {
        site: Some((seal, String::new())),
        ..say(format!("Remove this item and all after it: the list has room for {allowed}."))
    }
}

pub fn exact_length(length: usize) -> Remark {
    say(format!("Send a list whose number of items is exactly {length}."))
}

pub fn link() -> Remark {
    say("Send this document as language text: only path() makes an address, and inert data has none.".into())
}

pub fn waiting(rule: &str) -> Remark {
    Remark { is_secondary: true, ..say(format!("Send the values that this rule reads: {rule}.")) }
}

pub fn public(repair: String) -> Remark {
    Remark { is_public: true, ..say(repair) }
}

/// All that may be said of a rule that reads a private value.
pub fn private(rule: &str, message: Option<String>) -> Remark {
    let aside = message.as_ref().map(|message| format!(" ({message})")).unwrap_or_default();
    Remark { note: message, ..say(format!("Send a value that meets {rule}.{aside}")) }
}

pub fn unsupplied(rule: &str) -> Remark {
    let repair = format!("This rule reads a value that neither the call nor the host has given: {rule}.");
    Remark { is_secondary: true, ..say(repair) }
}

pub fn untested(function: Function, residual: &Residual) -> Remark {
    public(match function {
        Function::Said => "Send only what the user wrote, word for word.".into(),
        _ => format!("Send a value that is {}.", residual.canon()),
    })
}

fn from_error(error: &Error, repair: String) -> Remark {
    let site = error.sites.iter().find(|(site, _)| *site != Site::NONE).cloned();
    Remark { detail: Some(excerpt::cut(error.detail.clone(), excerpt::SCHEMA)), site, ..say(repair) }
}

pub fn failure(error: &Error, rule: &str) -> Remark {
    if error.code == Code::Unreadable {
        return public(format!("Send something plainer. This cannot be judged, as {}.", error.detail));
    }
    let colon = if rule.is_empty() { "" } else { ": " };
    let repair =
        format!("Change the values that this rule reads, so that it can be worked out{colon}{rule}.");
    Remark { is_secondary: true, ..from_error(error, repair) }
}

/// A value that the schema works out breaks what else is said of it.
pub fn worked_out(error: &Error, note: Option<String>, expected: Option<String>) -> Remark {
    let (note, expected) = (note.or_else(|| error.note.clone()), expected.or_else(|| error.expected.clone()));
    let goal = match (&note, &expected) {
        (Some(note), _) => format!(" ({note})"),
        (None, Some(expected)) => format!(", so that it meets {expected}"),
        (None, None) => String::new(),
    };
    let repair = format!("Change the values that this one is worked out from{goal}.");
    Remark { expected, note, ..from_error(error, repair) }
}

/// `wanted` is what the residual comes to, if that is a scalar.
pub fn unlike(residual: &Residual, wanted: Option<&Scalar>) -> Remark {
    let repair = match wanted {
        Some(wanted) => format!("Send exactly {}.", describe::scalar(wanted)),
        None => format!("Send the value that this gives: {}.", residual.canon()),
    };
    Remark { site: Some((residual.site, residual.canon())), ..say(repair) }
}

pub fn beyond(residual: &Residual) -> Remark {
    let repair = format!("Remove this member: only those may be sent that this gives: {}.", residual.canon());
    Remark { site: Some((residual.site, residual.canon())), ..say(repair) }
}

pub fn deprecated(deprecation: &Deprecation) -> Remark {
    let (message, repair) = deprecation_message(deprecation);
    Remark { warning: Some(message), ..say(repair) }
}

/// The message and the repair.
pub fn deprecation_message(deprecation: &Deprecation) -> (String, String) {
    let mut message = String::from("deprecated");
    message.extend(deprecation.message.iter().map(|text| format!(": {text}")));
    message.extend(deprecation.replacement.iter().map(|text| format!(" (use {text})")));
    message.extend(deprecation.since.iter().map(|text| format!(" (since {text})")));
    let repair = match &deprecation.replacement {
        Some(replacement) => format!("Use {replacement} instead."),
        None => "Stop sending this when you can.".into(),
    };
    (message, repair)
}
