//! Why a value is what it is. The conjuncts are the record, so nothing is noted during evaluation.

use rustc_hash::FxHashSet;

use super::{Conjunct, Engine, Flags, Scope, Source, VertexId};
use crate::builtins::Mode;
use crate::program::{ExprId, ExprKind, Uses};
use crate::value::without_mentions;
use crate::{Function, Path, Site};

/// How far the inputs of inputs are followed.
const MAX_INPUT_DEPTH: usize = 8;

#[derive(Clone, Debug)]
pub struct Provenance {
    pub path: Path,
    /// In canon.
    pub value: String,
    /// All that was written about the position, by file name and then in source order.
    pub contributions: Vec<Contribution>,
    /// What decided a computed value, each input followed by its own.
    pub inputs: Vec<Input>,
}

#[derive(Clone, Debug)]
pub struct Contribution {
    pub canon: String,
    pub role: ContributionRole,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContributionRole {
    Literal,
    /// From a template.
    Spread,
    Reference,
    /// A lone default.
    Preference,
}

#[derive(Clone, Debug)]
pub enum Input {
    /// A value that was read, and where it was written. `depth` is 0 for the position's own inputs.
    Value { depth: usize, path: Path, canon: String, site: Site },
    /// The arm that a `match` took; no pattern means its last resort.
    Arm { depth: usize, pattern: Option<String>, result: String, site: Site },
}

impl ContributionRole {
    pub fn name(self) -> &'static str {
        match self {
            ContributionRole::Literal => "literal",
            ContributionRole::Spread => "spread",
            ContributionRole::Reference => "ref",
            ContributionRole::Preference => "pref",
        }
    }
}

impl Engine<'_> {
    pub fn provenance(&mut self, id: VertexId, path: &Path) -> Provenance {
        let (mut contributions, mut inputs) = (Vec::new(), Vec::new());
        let mut seen = FxHashSet::from_iter([id]);
        for (operand, at) in self.all_operands(id) {
            let Some(expr) = operand.expr() else { continue };
            let role = match self.program.expr(expr).kind {
                _ if operand.flags.has(Flags::TEMPLATED) => ContributionRole::Spread,
                ExprKind::Reference(..) | ExprKind::Alias(_) => ContributionRole::Reference,
                ExprKind::Default(_) => ContributionRole::Preference,
                _ => ContributionRole::Literal,
            };
            contributions.push(Contribution {
                canon: without_mentions(&self.written_name(expr, at)),
                role,
                site: self.program.site(expr),
            });
            if self.brought_by(expr, operand.scope, at).is_none() {
                self.inputs(expr, operand.scope, at, 0, &mut seen, &mut inputs);
            }
        }
        let sources = &self.program.sources;
        contributions.sort_by_cached_key(|one| {
            (sources.locate(one.site).map(|location| &location.file.name), one.site)
        });
        contributions.dedup_by_key(|one| one.site);
        Provenance { path: path.clone(), value: self.freeze(id).canon(), contributions, inputs }
    }

    /// The vertex's operands, and those of every vertex that a reference or a generator brought to it.
    fn all_operands(&mut self, id: VertexId) -> Vec<(Conjunct, VertexId)> {
        let (mut pending, mut seen, mut all) = (vec![id], FxHashSet::from_iter([id]), Vec::new());
        while let Some(at) = pending.pop() {
            for operand in self.operands_at(at) {
                let operand = match operand.source {
                    Source::Write(write, steps) => {
                        let write = &self.store.writes[write as usize];
                        write
                            .conjunct
                            .clone()
                            .filter(|_| write.path.steps().len() == usize::from(steps))
                            .unwrap_or(operand)
                    }
                    _ => operand,
                };
                let brought = match operand.source {
                    Source::Copy(source) | Source::Member(source) => Some(source),
                    Source::Expr(expr) => self.brought_by(expr, operand.scope, at),
                    Source::Term(_) | Source::All(_) | Source::Write(..) => None,
                };
                pending.extend(brought.filter(|source| seen.insert(*source)));
                all.push((operand, at));
            }
        }
        all
    }

    /// The vertex that an expression names, under any wrappers.
    fn brought_by(&mut self, mut expr: ExprId, scope: Scope, at: VertexId) -> Option<VertexId> {
        while let Some((_, [inner, ..])) =
            self.program.call(expr).filter(|(function, _)| function.mode(0) == Mode::Wrapped)
        {
            expr = *inner;
        }
        match self.program.expr(expr).kind {
            ExprKind::Hole => self.store.frame(scope.frame).hole,
            ExprKind::Reference(..) | ExprKind::Alias(_) => self.locate(expr, scope, at, false).ok(),
            _ => None,
        }
    }

    fn inputs(
        &mut self,
        id: ExprId,
        scope: Scope,
        at: VertexId,
        depth: usize,
        seen: &mut FxHashSet<VertexId>,
        inputs: &mut Vec<Input>,
    ) {
        let program = self.program;
        let mut pending = vec![(id, false)];
        while let Some((id, in_literal)) = pending.pop() {
            let expr = program.expr(id);
            match (&expr.kind, program.call(id)) {
                _ if !expr.uses.has(Uses::CONTEXT.and(Uses::HOLE))
                    && !matches!(program.call(id), Some((Function::Match, _))) => {}
                (ExprKind::Reference(crate::program::Origin::Up(_), _), _) if in_literal => {}
                (ExprKind::Reference(..) | ExprKind::Alias(_) | ExprKind::Hole, _) => {
                    if let Some(input) = self.brought_by(id, scope, at).filter(|input| seen.insert(*input)) {
                        self.describe_input(input, depth, seen, inputs);
                    }
                }
                (_, Some((Function::Match, arguments))) if !in_literal => {
                    if let Ok((pattern, result)) = self.arm(arguments, expr.site, scope, at) {
                        let mut text = |expr| without_mentions(self.written(expr, at).text());
                        let site = program.site(pattern.unwrap_or(result));
                        inputs.push(Input::Arm {
                            depth,
                            pattern: pattern.map(&mut text),
                            result: text(result),
                            site,
                        });
                        pending.extend(
                            [Some(result), pattern].into_iter().flatten().map(|inner| (inner, false)),
                        );
                    }
                    pending.extend(arguments.first().map(|subject| (*subject, false)));
                }
                (_, Some((function, arguments))) => {
                    let read = arguments
                        .iter()
                        .enumerate()
                        .rev()
                        .filter(|(index, _)| function.mode(*index) != Mode::Template);
                    for (index, argument) in read {
                        let is_data = function.mode(index) == Mode::Value
                            && matches!(program.expr(*argument).kind, ExprKind::Literal(_));
                        pending.extend(
                            if is_data { program.inner(*argument).collect() } else { vec![*argument] }
                                .into_iter()
                                .rev()
                                .map(|inner| (inner, in_literal || is_data)),
                        );
                    }
                }
                (ExprKind::Literal(_), _) if !in_literal => {}
                _ => pending.extend(program.inner(id).rev().map(|inner| (inner, in_literal))),
            }
        }
    }

    fn describe_input(
        &mut self,
        input: VertexId,
        depth: usize,
        seen: &mut FxHashSet<VertexId>,
        inputs: &mut Vec<Input>,
    ) {
        let value = self.freeze(input);
        inputs.push(Input::Value {
            depth,
            path: self.store.path(input),
            canon: value.canon(),
            site: value.settled().site,
        });
        if depth + 1 < MAX_INPUT_DEPTH {
            for (operand, at) in self.all_operands(input) {
                if let Some(expr) =
                    operand.expr().filter(|expr| self.brought_by(*expr, operand.scope, at).is_none())
                {
                    self.inputs(expr, operand.scope, at, depth + 1, seen, inputs);
                }
            }
        }
    }
}
