//! Lists meet by position, so one that is written as a condition says nothing of what follows its items.

use std::sync::Arc;

use aontu_eval::{Generator, Mode, Op, Residual, Shape, Site, Value};
use foldhash::HashSet;

use super::brief;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// Of the arguments, where a list may be written by position. A view in it holds a condition.
    Schema,
    Condition,
    Value,
}

/// The lists that stand as conditions with no template and no `close`, each with advice.
pub(super) fn positional_lists(root: &Arc<Value>, role: Role) -> Vec<(Site, String)> {
    let (mut pending, mut seen, mut found) = (vec![(root.clone(), role)], HashSet::default(), Vec::new());
    while let Some((value, role)) = pending.pop() {
        if value.summary().is_large() && !seen.insert((Arc::as_ptr(&value), role)) {
            continue;
        }
        let tried = if role == Role::Schema { role } else { Role::Condition };
        let mut add = |inner: &Arc<Value>, role| {
            if !inner.summary().is_simple() {
                pending.push((inner.clone(), role));
            }
        };
        value.checks.iter().flat_map(|check| check.rule.conditions()).for_each(|inner| add(inner, tried));
        match &value.shape {
            Shape::List(list) => {
                if role == Role::Condition && list.template.is_none() && list.closed.is_none() {
                    let items: Vec<_> = list.items.iter().take(3).map(|item| brief(item)).collect();
                    found.push((value.site, advice(&items)));
                }
                list.items
                    .iter()
                    .chain(list.template.iter().map(|it| &it.value))
                    .for_each(|inner| add(inner, role));
            }
            Shape::Map(map) => {
                let fields = map.fields.iter().map(|field| &field.value);
                for inner in fields.chain(map.template.iter().map(|it| &it.value)) {
                    add(inner, if inner.marks.any() && role == Role::Condition { Role::Value } else { role });
                }
            }
            // A default's implied alternative is no list that the author wrote.
            Shape::Choice(choice) => choice.written().for_each(|one| add(&one.value, role)),
            Shape::Recursion(recursion) => recursion.target().iter().for_each(|target| add(target, role)),
            Shape::Waiting(waiting) => {
                add(&waiting.known, role);
                waiting.residuals.iter().for_each(|residual| inside(residual, role, tried, &mut add));
            }
            Shape::Conflict(_) | Shape::Absent | Shape::Scalar(_) | Shape::Kind(_) => {}
        }
    }
    found.sort();
    found.dedup();
    found
}

fn inside(residual: &Residual, role: Role, tried: Role, add: &mut impl FnMut(&Arc<Value>, Role)) {
    let read = if role == Role::Schema { role } else { Role::Value };
    match &residual.op {
        Op::Open | Op::Read(_) | Op::Hole { .. } | Op::Key { .. } => {}
        Op::Member { of: value, .. } | Op::Super(value) => add(value, read),
        Op::Meet { value, .. } | Op::Itself(value) => add(value, role),
        Op::Call { operands, .. } => {
            for (index, operand) in operands.iter().enumerate() {
                let is_condition =
                    residual.call().is_some_and(|(function, _)| function.mode(index) == Mode::Condition);
                add(operand, if is_condition { Role::Condition } else { read });
            }
        }
        Op::Check { check, argument } => {
            check.rule.conditions().into_iter().for_each(|condition| add(condition, tried));
            add(argument, read);
        }
        Op::Match { subject, arms } => {
            add(subject, read);
            for arm in arms {
                arm.pattern.iter().for_each(|pattern| add(pattern, tried));
                add(&arm.result, role);
            }
        }
        Op::Generator { generator, data, template } => {
            add(data, read);
            add(template, if *generator == Generator::Filter { tried } else { role });
        }
    }
}

fn advice(items: &[String]) -> String {
    let (all, any) = (items.join(", "), items.join(" | "));
    if items.is_empty() {
        return "as a condition, `[]` admits any list: write `close([])` for an empty one, or `list()`"
            .into();
    }
    format!(
        "lists meet by position, so this says nothing of further items: write `[&: {any}]` for every item, \
         `[{all}, &: top]` for a list that starts so, or `close([{all}])` for exactly these"
    )
}
