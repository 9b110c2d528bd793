//! The call as a tool sees it that reads every number as a binary64, as most do.

use aontu_data::{Decimal, Item, SAFE_DIGITS};

use crate::memory::Update;
use crate::rules::{Fired, Judged};

/// The value with each number as the shortest decimal of its nearest binary64, if that changes any.
pub fn rounded(value: Item<'_>) -> Option<String> {
    let (source, mut text, mut copied) = (value.source(), String::new(), value.span().start);
    for number in value.numbers() {
        let written = number.raw();
        if written.len() <= SAFE_DIGITS && !written.contains(['e', 'E']) {
            continue;
        }
        let nearest = written.parse::<f64>().ok().filter(|nearest| nearest.is_finite());
        if nearest.and_then(Decimal::from_f64) != number.as_number() {
            text.push_str(&source[copied..number.span().start]);
            // JavaScript writes a number that is too large as null.
            text += &nearest.map_or("null".into(), |nearest| format!("{nearest:e}"));
            copied = number.span().end;
        }
    }
    (!text.is_empty()).then(|| text + &source[copied..value.span().end])
}

/// What holds for a call that the tool may read in either of two ways.
pub fn either(exact: Judged, rounded: Judged) -> Judged {
    let both = |mut fired: Vec<Fired>, more: Vec<Fired>| {
        let others: Vec<_> =
            more.into_iter().filter(|rule| fired.iter().all(|own| own.name != rule.name)).collect();
        fired.extend(others);
        fired
    };
    let mut updates = exact.updates;
    for (memory, other) in rounded.updates {
        match updates.iter_mut().find(|(own, _)| *own == memory) {
            Some((_, update)) if *update == other => {}
            Some((_, update)) => *update = merged(std::mem::replace(update, Update::Missed), other),
            None => updates.push((memory, other)),
        }
    }
    Judged { broken: both(exact.broken, rounded.broken), asking: both(exact.asking, rounded.asking), updates }
}

fn merged(exact: Update, rounded: Update) -> Update {
    match (exact, rounded) {
        (Update::Members(exact), Update::Members(rounded)) => Update::Members([exact, rounded].concat()),
        // The last one wins.
        (Update::Entries(exact), Update::Entries(rounded)) => Update::Entries([rounded, exact].concat()),
        (Update::Add(exact), Update::Add(rounded)) if !exact.is_negative() => Update::Add(exact.max(rounded)),
        _ => Update::Missed,
    }
}
