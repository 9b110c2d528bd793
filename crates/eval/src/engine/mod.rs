//! The evaluator. A position is a vertex that holds conjuncts, and it is worked out on demand in three steps:
//!
//! 1. Its **term** is the meet of its conjuncts, one level deep. Maps and lists in it are still closures,
//!    so a reference can take the term to a new place, where relative references follow it.
//! 2. Its **view** binds those closures to child vertices, or tries each alternative in a vertex of its own.
//! 3. Its **value** is the view, frozen to every depth.
//!
//! Nothing is computed from a half-built state, so no answer depends on the order of statements.

mod anchor;
mod bind;
mod calls;
mod checks;
mod choice;
mod evaluate;
mod faithful_text;
mod fit;
mod form;
mod freeze;
mod leave_out;
mod lengths;
mod meet;
mod openness;
mod provenance;
mod reference;
mod residual;
mod self_reference;
mod store;
mod term;
mod wrappers;
mod written_map;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

pub(crate) use form::{Forms, Outlook};
pub use provenance::{Contribution, ContributionRole, Input, Provenance};
pub(crate) use store::{Conjunct, Flags, Role, Scope, Source, Store, VertexId, Write};
use term::Taint;

use crate::functions::{BYTES_PER_WORK, Flow, Halt};
use crate::program::{Expr, ExprId, Known, Program};
use crate::value::Written;
use crate::{Code, Error, Site, deeper};

/// The work that any document may do, and what each expression adds to it.
const WORK_FLOOR: u64 = 3_000_000;
const WORK_PER_NODE: u64 = 200;
/// How many evaluations may wait on each other, as in a chain of references.
const MAX_CHAIN: usize = 200_000;
/// How many names are compared with misspelt ones in one evaluation.
const MOST_COMPARED: usize = 200_000;
/// The sizes between which a text is printed on first use. Those are far from the limit on work.
const SHORTEST_PUT_OFF: u32 = 48;
const LONGEST_PUT_OFF: u32 = 32 << 10;

pub(crate) struct Engine<'p> {
    program: &'p Arc<Program>,
    pub store: &'p mut Store,
    /// What the term under evaluation has read so far.
    taint: Taint,
    depth: usize,
    work_limit: u64,
    /// How many values one may hold when it is written out.
    size_limit: u64,
    /// The first limit that was reached. It ends the evaluation, and no alternative can hide it.
    pub exhausted: Option<Arc<Error>>,
    /// How many names have been compared with a misspelt one.
    compared: usize,
}

impl<'p> Engine<'p> {
    pub fn new(program: &'p Arc<Program>, store: &'p mut Store) -> Self {
        let nodes = program.size() + program.sources.size() / BYTES_PER_WORK;
        let size_limit = WORK_FLOOR + WORK_PER_NODE * nodes as u64;
        let work_limit = store.work + size_limit;
        Engine {
            program,
            store,
            taint: Taint::NONE,
            depth: 0,
            work_limit,
            size_limit,
            exhausted: None,
            compared: 0,
        }
    }

    /// Counts work. An error here means that the evaluation is over.
    fn spend(&mut self, work: usize, at: VertexId) -> Result<(), Arc<Error>> {
        self.store.work += work as u64;
        match &self.exhausted {
            Some(error) => Err(error.clone()),
            None if self.store.work > self.work_limit => Err(self.exhaust(
                Code::WorkBudget,
                at,
                "evaluation takes more work than the limit for a document of this size",
            )),
            None => Ok(()),
        }
    }

    fn spend_on_text(&mut self, bytes: usize, at: VertexId) -> Result<(), Arc<Error>> {
        self.spend(bytes / BYTES_PER_WORK, at)
    }

    /// Whether to look among this many names for the one that was meant. Thousands of mistakes among
    /// thousands of names would take minutes, so only the first ones get a suggestion.
    fn may_suggest(&mut self, names: usize) -> bool {
        let may = self.compared < MOST_COMPARED;
        self.compared = self.compared.saturating_add(names);
        may
    }

    fn work_left(&self) -> usize {
        usize::try_from(self.work_limit.saturating_sub(self.store.work)).unwrap_or(usize::MAX)
    }

    pub fn text_left(&self) -> usize {
        self.work_left().saturating_add(1).saturating_mul(BYTES_PER_WORK)
    }

    fn exhaust(&mut self, code: Code, at: VertexId, detail: &str) -> Arc<Error> {
        let path = self.store.path(at);
        self.exhausted.get_or_insert_with(|| Arc::new(Error::new(code, path, detail))).clone()
    }

    /// Runs one level deeper on the native stack.
    fn nested<T>(&mut self, at: VertexId, run: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth > MAX_CHAIN {
            self.exhaust(
                Code::RecursionBudget,
                at,
                "values depend on each other in a chain that is longer than the limit",
            );
        }
        self.depth += 1;
        let result = deeper(self.depth, || run(self));
        self.depth -= 1;
        result
    }

    fn error(&self, code: Code, at: VertexId, site: Site, detail: impl Into<String>) -> Error {
        let mut error = Error::new(code, self.store.path(at), detail).at(site, "");
        error.in_copy = self.store.is_copy(at);
        error.provisional = self.taint.has(Taint::UNSURE) && !code.is_fault();
        error
    }

    fn refuse<T>(&self, code: Code, at: VertexId, site: Site, detail: impl Into<String>) -> Flow<T> {
        Err(Halt::Error(Arc::new(self.error(code, at, site, detail))))
    }

    /// An expression's canon.
    fn written(&mut self, expr: ExprId, at: VertexId) -> Written {
        self.written_within(expr, at, 0)
    }

    /// The same, for a text that evaluation itself will hardly read.
    fn written_later(&mut self, expr: ExprId, at: VertexId) -> Written {
        let Expr { site, uses, .. } = self.program.expr(expr);
        let is_short = uses.is_plain() && site.end.saturating_sub(site.start) < SHORTEST_PUT_OFF;
        if is_short
            || self.store.texts.contains_key(&expr)
            || self.program.printed_size(expr) > LONGEST_PUT_OFF
        {
            return self.written(expr, at);
        }
        let _ = self.spend_on_text(self.program.printed_size(expr) as usize, at);
        // Printing changes nothing in the program.
        let program = AssertUnwindSafe(self.program.clone());
        let written = Written::later(move || {
            let mut store = Store::with_bare_root();
            let root = store.root;
            Engine::new(&program, &mut store).written(expr, root)
        });
        self.store.texts.insert(expr, written.clone());
        written
    }

    /// `levels` is the number of aliases and templates that led here. Keeping the text of each in a long chain would be quadratic.
    fn written_within(&mut self, expr: ExprId, at: VertexId, levels: u8) -> Written {
        if let Some(written) = self.store.texts.get(&expr) {
            return written.clone();
        }
        let program = self.program;
        let (text, printed) = program.print(expr, self.text_left(), &mut |part| match part {
            Known::Atom(atom) => {
                self.store.texts.get(&atom).map(|known| known.text().clone()).or_else(|| {
                    let term =
                        program.expr(atom).uses.is_plain().then(|| self.evaluate(atom, Scope::ROOT, at))?;
                    let text = Arc::<str>::from(term.limits?.canon());
                    self.store.texts.insert(atom, Written::new(text.clone()));
                    Some(text)
                })
            }
            Known::Repeated(expr) => {
                (levels < 4).then(|| self.written_within(expr, at, levels + 1).text().clone())
            }
            Known::Part(part) => self.store.texts.get(&part).map(|known| known.text().clone()),
        });
        let _ = self.spend_on_text(printed, at);
        let written = Written::new(text);
        self.store.texts.insert(expr, written.clone());
        written
    }
}

impl Code {
    /// A mistake of the author's, which is never just a failed alternative.
    pub fn is_fault(self) -> bool {
        use crate::Class::{Budget, Compat, Conflict, Incomplete, Internal, Parse, Reference};
        match self.class() {
            Parse | Reference | Budget | Internal => true,
            Conflict => matches!(self, Code::ConstraintPattern | Code::KeyLevel),
            Incomplete | Compat => false,
        }
    }

    /// A computation that gave no result, where any other conflict says that two values differ. In a condition
    /// it is unknown, and never "not met".
    pub fn is_failure(self) -> bool {
        !self.is_mismatch() && self != Code::Closed
    }
}
