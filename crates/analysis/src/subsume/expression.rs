//! What can be read off the text of an expression that waits for data.

use aontu_eval::{Function, Shape, Step, Value, deeper};
use aontu_syntax::ast::{Entry, Expr, ExprKind, Item, Origin};

use crate::assignment::WRAPPERS;

/// These evaluate an argument for each member, and so at a level that the text does not show.
const PER_MEMBER: [&str; 7] = ["pack", "each", "filter", "emit", "contains", "members", "rest"];

/// A value that an expression reads: the steps to it from the root, or from a container around the expression.
pub enum Input {
    Path(Origin, Vec<Step>),
    /// A member of the value at the expression's own position.
    Own,
}

/// Whether a waiting value is its known part, narrowed by atoms.
pub fn only_restricts(value: &Value) -> bool {
    let Shape::Waiting(waiting) = &value.shape else { return false };
    waiting.expressions().iter().all(|text| aontu_syntax::parse(text).is_ok_and(|tree| is_atom(&tree)))
}

/// Whether a waiting value may be the result of a function or an operator, which `vet` would fill in.
pub fn computes(value: &Value) -> bool {
    let Shape::Waiting(waiting) = &value.shape else { return false };
    !waiting
        .expressions()
        .iter()
        .all(|text| aontu_syntax::parse(text).is_ok_and(|tree| only_copies(&tree, 0)))
}

fn only_copies(expression: &Expr<'_>, depth: usize) -> bool {
    let all = |parts: Vec<&Expr<'_>>| deeper(depth, || parts.iter().all(|part| only_copies(part, depth + 1)));
    match &expression.kind {
        ExprKind::Word(_) | ExprKind::Text(_) | ExprKind::Number(_) | ExprKind::Reference(..) => true,
        ExprKind::Call(name, arguments) if WRAPPERS.contains(&name.text.as_ref()) => {
            all(arguments.iter().collect())
        }
        ExprKind::Meet(parts) | ExprKind::Choice(parts) => all(parts.iter().collect()),
        ExprKind::Group(part) => all(vec![part]),
        ExprKind::Map(entries) => entries.iter().map(entry_value).collect::<Option<_>>().is_some_and(all),
        ExprKind::List(_) => true,
        _ => is_atom(expression),
    }
}

fn is_atom(expression: &Expr<'_>) -> bool {
    match &expression.kind {
        ExprKind::Call(name, _) => Function::named(&name.text).is_some_and(Function::is_atom),
        _ => false,
    }
}

/// Everything that the expression may read, or `None` when its text does not tell.
pub fn inputs(text: &str) -> Option<Vec<Input>> {
    let tree = aontu_syntax::parse(text).ok()?;
    let mut inputs = Vec::new();
    collect(&tree, Scope { containers: 0, per_member: false, depth: 0 }, &mut inputs)?;
    Some(inputs)
}

#[derive(Clone, Copy)]
struct Scope {
    /// The maps and lists of the expression's own that lie around this point.
    containers: u32,
    per_member: bool,
    depth: usize,
}

fn collect(expression: &Expr<'_>, scope: Scope, inputs: &mut Vec<Input>) -> Option<()> {
    let scope = Scope { depth: scope.depth + 1, ..scope };
    let inside = Scope { containers: scope.containers + 1, ..scope };
    let (parts, scope): (Vec<&Expr<'_>>, Scope) = match &expression.kind {
        ExprKind::Word(_) | ExprKind::Text(_) | ExprKind::Number(_) => return Some(()),
        ExprKind::Reference(origin, names) => {
            let steps = names.iter().map(|name| Step::from(name.text.as_ref())).collect();
            inputs.push(match *origin {
                Origin::Root => Input::Path(Origin::Root, steps),
                Origin::Up(levels) => levels.checked_sub(scope.containers).map_or(Input::Own, |levels| {
                    Input::Path(Origin::Up(levels), if scope.per_member { Vec::new() } else { steps })
                }),
            });
            return Some(());
        }
        ExprKind::Map(entries) => (entries.iter().map(entry_value).collect::<Option<_>>()?, inside),
        ExprKind::List(items) => {
            (items.iter().map(|(Item::Value(item) | Item::Template(item))| item).collect(), inside)
        }
        ExprKind::Call(name, arguments) => {
            let per_member = scope.per_member || PER_MEMBER.contains(&name.text.as_ref());
            (arguments.iter().collect(), Scope { per_member, ..scope })
        }
        ExprKind::Sum(parts) | ExprKind::Meet(parts) | ExprKind::Choice(parts) => {
            (parts.iter().collect(), scope)
        }
        ExprKind::Default(part)
        | ExprKind::Negate(part)
        | ExprKind::Positive(part)
        | ExprKind::Group(part) => (vec![part], scope),
        ExprKind::Variable(_)
        | ExprKind::Alias(_)
        | ExprKind::Declare(..)
        | ExprKind::AliasSet(_)
        | ExprKind::Include(_)
        | ExprKind::Invalid(_) => return None,
    };
    deeper(scope.depth, || parts.into_iter().try_for_each(|part| collect(part, scope, inputs)))
}

fn entry_value<'e, 's>(entry: &'e Entry<'s>) -> Option<&'e Expr<'s>> {
    match entry {
        Entry::Field { value, .. } | Entry::Template(value) => Some(value),
        Entry::AliasField { .. } | Entry::Declare { .. } | Entry::Export { .. } | Entry::Embed(_) => None,
    }
}
