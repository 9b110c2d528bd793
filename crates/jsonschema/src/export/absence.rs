//! Which members a caller may leave out.

use aontu_eval::{Field, Function, Mode, Shape, Value, deeper};
use aontu_syntax::KEYWORDS;
use aontu_syntax::ast::{Entry, Expr, ExprKind};

/// It is optional, or the schema supplies it: by defaults, or by computing it from the rest of the call.
pub fn may_be_left_out(field: &Field) -> bool {
    field.optional || field.value.marks.any() || fills_itself(&field.value)
}

fn fills_itself(value: &Value) -> bool {
    match &value.shape {
        Shape::Absent => true,
        Shape::Choice(choice) => choice.default().is_some(),
        Shape::Map(map) => {
            let is_asked = |field: &Field| !field.optional && !field.value.marks.any();
            map.fields.iter().any(is_asked)
                && value.checks.is_empty()
                && map.fields.iter().all(may_be_left_out)
        }
        Shape::Waiting(waiting) => {
            let computes =
                |text: &String| aontu_syntax::parse(text).is_ok_and(|tree| gives_a_value(&tree, false, 0));
            fills_itself(&waiting.known) || waiting.expressions().iter().any(computes)
        }
        Shape::Conflict(_) | Shape::Scalar(_) | Shape::Kind(_) | Shape::List(_) | Shape::Recursion(_) => {
            false
        }
    }
}

/// A literal or a bare reference fills nothing by itself, but does as the result of a `match`.
fn gives_a_value(expression: &Expr<'_>, is_result: bool, depth: usize) -> bool {
    let gives = |part: &Expr<'_>, is_result| deeper(depth, || gives_a_value(part, is_result, depth + 1));
    match &expression.kind {
        ExprKind::Call(name, arguments) => match Function::named(&name.text) {
            Some(Function::Match) => {
                let otherwise = arguments.last().filter(|_| arguments.len().is_multiple_of(2));
                arguments.iter().skip(2).step_by(2).chain(otherwise).any(|result| gives(result, true))
            }
            Some(function) if function.builtin().modes.first() == Some(&Mode::Wrapped) => {
                arguments.first().is_some_and(|wrapped| gives(wrapped, is_result))
            }
            Some(function) => function.is_input() || !(arguments.is_empty() || function.is_atom()),
            None => false,
        },
        ExprKind::Sum(_) | ExprKind::Negate(_) | ExprKind::Positive(_) | ExprKind::Default(_) => true,
        ExprKind::Group(part) => gives(part, is_result),
        ExprKind::Meet(parts) => parts.iter().any(|part| gives(part, is_result)),
        ExprKind::Choice(parts) => parts.iter().any(|part| gives(part, false)),
        ExprKind::Word(word) => {
            is_result && (!KEYWORDS.contains(word) || ["true", "false", "null"].contains(word))
        }
        ExprKind::Map(entries) => {
            entries.iter().all(|entry| matches!(entry, Entry::Field { value, .. } if gives(value, is_result)))
        }
        ExprKind::List(items) => items
            .iter()
            .all(|item| matches!(item, aontu_syntax::ast::Item::Value(item) if gives(item, is_result))),
        _ => is_result,
    }
}
