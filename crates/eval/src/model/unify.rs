//! Language text as data: it meets the schema by plain unification.

use std::sync::Arc;

use super::{Document, Model, Purpose, nothing_at, root_conjunct};
use crate::engine::{Engine, Flags};
use crate::program::{ExprId, ExprKind, Lowerer, Program};
use crate::{Class, Error, Layout, Loader, Path, RelationFault, Site, Source, Sources, Value};

#[derive(Debug)]
pub struct Unified {
    /// The anchor met with the data; `None` when the data does not parse.
    pub value: Option<Arc<Value>>,
    /// Conflicts, and then what is incomplete. Their paths include the anchor.
    pub errors: Vec<Error>,
    pub sources: Sources,
    /// Each position that the data writes, from the anchor, parents first.
    pub given: Vec<(Path, Site)>,
    data_start: Site,
    /// Recursive uses point into these weakly.
    _targets: Vec<Arc<Value>>,
}

impl Unified {
    /// Whether a site lies in the data's text, and not in the schema's.
    pub fn is_data(&self, site: Site) -> bool {
        site >= self.data_start
    }
}

impl Model {
    /// With `closed`, the data may add no key to the anchor itself. In the data, `$` is the anchor.
    pub fn unify(&self, anchor: &Path, data: Source, loader: &mut dyn Loader, closed: bool) -> Unified {
        let mut program = self.program.for_more();
        let data_start = program.sources.end();
        let lowered = Lowerer::new(&mut program, loader, anchor.clone()).document(data);
        let (sources, program) = (program.sources.clone(), Arc::new(program));
        let mut unified = Unified {
            value: None,
            errors: Vec::new(),
            sources,
            given: Vec::new(),
            data_start,
            _targets: Vec::new(),
        };
        let data = match lowered {
            Ok(data) => data,
            Err(errors) => return Unified { errors, ..unified },
        };
        unified.given = positions(&program, data);
        let seal = if closed { Flags::CLOSE } else { Flags::NONE };
        let mut store = self.fresh_store(&program);
        let (value, conflicts, mut faults) = if anchor.steps().is_empty() {
            let conjuncts = [root_conjunct(self.entry).with(seal), root_conjunct(data)];
            let document = Document::evaluate(&program, &mut store, &conjuncts, Purpose::Document);
            unified._targets = document._targets;
            (document.root, document.errors, document.links.faults())
        } else {
            store.given_from = Some(data_start);
            let mut engine = Engine::new(&program, &mut store);
            let Some(vertex) = engine.vertex_at(anchor) else {
                return Unified { errors: vec![nothing_at(anchor)], ..unified };
            };
            let copy = engine.meet_given(vertex, seal, root_conjunct(data));
            let value = engine.freeze(copy);
            unified._targets = engine.tie_recursions(Engine::freeze);
            let errors = engine.exhausted.map_or_else(|| value.errors(false), |error| vec![error]);
            (value, errors, Vec::new())
        };
        let mut errors: Vec<Error> = conflicts.iter().map(|error| error.as_ref().clone()).collect();
        if !errors.iter().any(|error| error.code.class() == Class::Budget) {
            let lacks = value.generate(anchor, Layout::Compact).err().unwrap_or_default();
            let known: rustc_hash::FxHashSet<_> = errors.iter().map(Error::identity).collect();
            errors.extend(lacks.into_iter().filter(|lack| !known.contains(&lack.identity())));
            errors.extend(faults.drain(..).map(|fault| RelationFault::error(&fault)));
        }
        Unified { value: Some(value), errors, ..unified }
    }
}

fn positions(program: &Program, root: ExprId) -> Vec<(Path, Site)> {
    let (mut pending, mut given) = (vec![(Path::default(), root)], Vec::new());
    let mut seen = rustc_hash::FxHashSet::default();
    // A file that is included many times over could otherwise name more positions than memory holds.
    let most = program.size().saturating_mul(16);
    while let Some((path, expr)) = pending.pop().filter(|_| given.len() < most) {
        if seen.insert(path.clone()) {
            given.push((path.clone(), program.site(expr)));
        }
        for operand in program.meet_operands(expr) {
            match (&program.expr(operand).kind, program.call(operand)) {
                (ExprKind::Literal(literal), _) => {
                    pending.extend(
                        program
                            .entries(*literal)
                            .iter()
                            .rev()
                            .map(|entry| (path.join(entry.step.clone()), entry.value)),
                    );
                }
                (_, Some((function, [inner, ..]))) if function.mode(0) == crate::Mode::Wrapped => {
                    pending.push((path.clone(), *inner))
                }
                _ => {}
            }
        }
    }
    given
}
