//! Schemas that admit more than they seem to.

use aontu_eval::{Choice, Code, Error, Kind, List, Path, Rule, Shape, Value, deeper};

use super::Spot;

const LONGEST_SHOWN: usize = 80;

pub fn fault(spot: Spot<'_>) -> Option<Error> {
    let (site, detail) = match &spot.value.shape {
        Shape::List(list) if has_one_open_item(spot.value, list) => {
            let item = brief(list.items.first()?);
            let detail = format!(
                "lists meet by position, so this speaks of the first item alone: write `[&: {item}]` for a list \
                 of these, or `close([{item}])` for exactly one"
            );
            (spot.value.site, detail)
        }
        Shape::Choice(choice) => {
            let default = loosened_default(choice)?;
            let detail = format!(
                "as a default, this alternative also admits other values in place of those that it holds: write \
                 the default beside the choice, as in `*{0} & ({0} | ...)`",
                brief(default)
            );
            let is_empty = default.children().is_empty();
            let empty = "`{}` admits any map, whatever the other alternatives say: write `*close({})`";
            (default.site, if is_empty { empty.into() } else { detail })
        }
        _ => return None,
    };
    Some(Error::new(Code::Registry, Path::clone(spot.path), detail).at(site, ""))
}

/// A value's canon, if it is short enough to stand in advice.
pub fn brief(value: &Value) -> String {
    Some(value.canon_with_wrappers())
        .filter(|canon| canon.len() <= LONGEST_SHOWN)
        .unwrap_or_else(|| "...".into())
}

/// `[string]`, unless something else says what may follow.
fn has_one_open_item(value: &Value, list: &List) -> bool {
    let [item] = &*list.items else { return false };
    let length = value.limits.as_ref().and_then(|limits| limits.length.as_ref());
    let is_bounded =
        length.is_some_and(|(length, _)| length.whole_range().1.is_some_and(|most| most <= 1.into()));
    list.template.is_none()
        && list.closed.is_none()
        && !is_bounded
        && !value.checks.iter().any(|check| matches!(check.rule, Rule::Rest { .. }))
        && is_open(item, 0)
}

/// Whether it says what a value is like, and is not just one value.
fn is_open(value: &Value, depth: usize) -> bool {
    let holds_open = || value.children().iter().any(|(_, inner)| deeper(depth, || is_open(inner, depth + 1)));
    match &value.shape {
        Shape::Scalar(_) | Shape::Absent | Shape::Conflict(_) => false,
        Shape::Kind(_) | Shape::Choice(_) | Shape::Recursion(_) | Shape::Waiting(_) => true,
        Shape::Map(map) => map.fields.is_empty() || map.template.is_some() || holds_open(),
        Shape::List(list) => list.template.is_some() || holds_open(),
    }
}

/// A map or list among alternatives that, as a default, admits what no alternative says.
///
/// `*{kind: none} | {kind: key, id: string}` has the implied alternative `{kind: string}`. So has
/// `*{kind: none} | {kind: string}`, but there the author wrote it too.
fn loosened_default(choice: &Choice) -> Option<&Value> {
    let is_container = |value: &Value| matches!(value.shape, Shape::Map(_) | Shape::List(_));
    for (index, arm) in choice.alternatives.iter().enumerate() {
        if arm.rank == 0 || arm.implied || !is_container(&arm.value) || choice.written().count() < 2 {
            continue;
        }
        let others =
            || choice.written().filter(|other| !std::ptr::eq(*other, arm)).map(|other| &*other.value);
        let implied = choice.alternatives.get(index + 1).filter(|next| next.implied).map(|next| &*next.value);
        let is_loose = match implied {
            _ if is_any_map(&arm.value) => {
                others().any(|other| matches!(other.shape, Shape::Map(_)))
                    && !others().any(|other| covers(other, &arm.value, 0))
            }
            Some(implied) => !choice.written().any(|written| covers(&written.value, implied, 0)),
            None => false,
        };
        if is_loose {
            return Some(&arm.value);
        }
    }
    None
}

fn is_free(value: &Value) -> bool {
    value.limits.is_none() && value.checks.is_empty()
}

fn is_any_map(value: &Value) -> bool {
    let is_top = |value: &Value| is_free(value) && matches!(value.shape, Shape::Kind(Kind::Top));
    let Shape::Map(map) = &value.shape else { return false };
    is_free(value)
        && map.fields.is_empty()
        && map.closed.is_none()
        && map.template.as_ref().is_none_or(|template| is_top(&template.value))
}

/// Whether `wide` plainly admits, at each place where `narrow` speaks, all that it does.
fn covers(wide: &Value, narrow: &Value, depth: usize) -> bool {
    let inner = |wide: &Value, narrow: &Value| deeper(depth, || covers(wide, narrow, depth + 1));
    match (&wide.shape, &narrow.shape) {
        (Shape::Kind(kind), Shape::Kind(other)) if is_free(wide) => kind.covers(*other),
        (Shape::Kind(kind), Shape::Scalar(scalar)) if is_free(wide) => kind.admits(scalar),
        (Shape::Kind(kind), Shape::Map(_)) if is_free(wide) => kind.covers(Kind::Map),
        (Shape::Kind(kind), Shape::List(_)) if is_free(wide) => kind.covers(Kind::List),
        (Shape::Map(_), Shape::Map(_)) if is_any_map(narrow) => is_any_map(wide),
        (Shape::Map(wide), Shape::Map(narrow)) => narrow.fields.iter().all(|field| {
            let template = wide.template.as_ref().map(|template| &template.value);
            let theirs = wide.field(&field.key).map(|theirs| &theirs.value).or(template);
            theirs.is_some_and(|theirs| inner(theirs, &field.value))
        }),
        (Shape::List(wide), Shape::List(narrow)) => narrow.items.iter().enumerate().all(|(index, item)| {
            let template = wide.template.as_ref().map(|template| &template.value);
            wide.items.get(index).or(template).is_some_and(|theirs| inner(theirs, item))
        }),
        (_, Shape::Choice(narrow)) => narrow.alternatives.iter().all(|arm| inner(wide, &arm.value)),
        (Shape::Choice(wide), _) => wide.alternatives.iter().any(|arm| inner(&arm.value, narrow)),
        _ => wide.canon() == narrow.canon(),
    }
}
