//! Whether an expression reads something that data could still change.

use super::{Engine, Forms, Outlook, Scope, VertexId};
use crate::builtins::Mode;
use crate::program::{ExprId, ExprKind, Origin, Uses};
use crate::value::Summary;
use crate::{Function, Step};

impl Engine<'_> {
    /// Maps and lists in it answer for themselves, once they are bound, unless a function takes them whole.
    pub(super) fn is_open(
        &mut self,
        forms: &mut Forms,
        id: ExprId,
        scope: Scope,
        at: VertexId,
        reader: VertexId,
    ) -> bool {
        let program = self.program;
        let expr = program.expr(id);
        if !expr.uses.has(Uses::CONTEXT) || self.spend(1, at).is_err() {
            return false;
        }
        self.nested(at, |engine| match expr.kind {
            ExprKind::Literal(_) => false,
            ExprKind::Reference(..) | ExprKind::Alias(_) => {
                engine.reads_open_value(forms, id, scope, at, reader)
            }
            ExprKind::Call(function, arguments) => {
                program.operands(arguments).iter().enumerate().any(|(index, argument)| {
                    match function.mode(index) {
                        // It lifts the final value of each member.
                        _ if function == Function::Super => {
                            engine.is_open_inside(forms, *argument, scope, at, reader)
                        }
                        Mode::Wrapped | Mode::Arm | Mode::Condition => {
                            engine.is_open(forms, *argument, scope, at, reader)
                        }
                        Mode::Template => false,
                        Mode::Value => engine.is_open_inside(forms, *argument, scope, at, reader),
                    }
                })
            }
            _ => program.inner(id).any(|inner| engine.is_open(forms, inner, scope, at, reader)),
        })
    }

    fn is_open_inside(
        &mut self,
        forms: &mut Forms,
        id: ExprId,
        scope: Scope,
        at: VertexId,
        reader: VertexId,
    ) -> bool {
        let mut pending = vec![(id, false)];
        while let Some((id, in_literal)) = pending.pop() {
            let expr = self.program.expr(id);
            match expr.kind {
                _ if !expr.uses.has(Uses::CONTEXT) || self.spend(1, at).is_err() => {}
                // Its frame exists only while the argument is evaluated, so assume the worst.
                ExprKind::Reference(Origin::Up(_), _) if in_literal => {
                    return self.freeze(at).summary.has(Summary::OPEN);
                }
                ExprKind::Reference(..) | ExprKind::Alias(_)
                    if self.reads_open_value(forms, id, scope, at, reader) =>
                {
                    return true;
                }
                ExprKind::Call(function, _)
                    if function.computes() && !in_literal && self.is_open(forms, id, scope, at, reader) =>
                {
                    return true;
                }
                ExprKind::Call(function, _) if function.computes() && !in_literal => {}
                _ => pending.extend(
                    self.program
                        .inner(id)
                        .map(|inner| (inner, in_literal || matches!(expr.kind, ExprKind::Literal(_)))),
                ),
            }
        }
        false
    }

    fn reads_open_value(
        &mut self,
        forms: &mut Forms,
        expr: ExprId,
        scope: Scope,
        at: VertexId,
        reader: VertexId,
    ) -> bool {
        let is_relative = matches!(self.program.expr(expr).kind, ExprKind::Reference(Origin::Up(_), _));
        // What names nothing yet may be sent.
        let Ok(target) = self.locate(expr, scope, at, false) else {
            return match (&forms.outlook, &self.program.expr(expr).kind) {
                (Outlook::Anchor(anchor), ExprKind::Reference(Origin::Root, steps)) => {
                    let named = steps.iter().map(Step::key);
                    anchor.steps().iter().map(Step::key).eq(named.take(anchor.steps().len()))
                }
                _ => true,
            };
        };
        let Some(term) = self.term(target) else { return false };
        if self.is_on_trail(target, &term, scope) {
            return false;
        }
        if self.is_reference(expr) && self.data_can_change(forms, target, reader, is_relative) {
            return true;
        }
        if let Some(open) = forms.open.get(&target) {
            return *open;
        }
        forms.open.insert(target, false);
        let operands = self.operands_at(target);
        let open = operands.iter().any(|operand| {
            operand.expr().is_some_and(|expr| self.is_open(forms, expr, operand.scope, target, reader))
        });
        forms.open.insert(target, open);
        open
    }

    /// Whether some anchor holds both the reader and the target, with no marked key above the target, and data
    /// has a say in what the target is or in whether it is there.
    fn data_can_change(
        &mut self,
        forms: &Forms,
        target: VertexId,
        reader: VertexId,
        is_relative: bool,
    ) -> bool {
        let (target_path, reader_path) = (self.store.path(target), self.store.path(reader));
        let shared = match &forms.outlook {
            Outlook::Definitions if !is_relative && self.freeze(target).summary.height > 0 => return false,
            Outlook::Anchor(anchor) if !is_relative => match anchor.steps().len() {
                depth if depth < target_path.steps().len() && anchor.contains(&target_path) => depth,
                _ => return false,
            },
            _ => target_path.steps().iter().zip(reader_path.steps()).take_while(|(a, b)| a == b).count(),
        };
        let below: Vec<VertexId> = self
            .store
            .lineage(target)
            .take(target_path.steps().len().saturating_sub(shared).max(1))
            .collect();
        let open = if forms.outlook == Outlook::Definitions {
            Summary::OPEN
        } else {
            Summary::OPEN | Summary::GROWS
        };
        let is_open = self.freeze(target).summary.has(open) || below.iter().any(|id| self.is_optional(*id));
        is_open && !below.into_iter().any(|id| self.is_marked(id))
    }
}
