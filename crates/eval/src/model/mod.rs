//! A document, evaluated once and frozen.

mod hash_form;
mod lengths;
mod messages;
mod pin;
mod schema;
mod unify;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use pin::Algorithm;
use rustc_hash::{FxHashMap, FxHashSet};
pub use schema::Schema;
pub use unify::Unified;

use crate::engine::{Conjunct, Engine, Flags, Forms, Outlook, Scope, Source as Origin, Store, Write};
use crate::error::{did_you_mean, one_per_mistake};
use crate::links::Links;
use crate::program::{ExprId, Lowerer, Program};
use crate::value::{Printer, print_document};
use crate::{
    Code, Edge, Error, Failure, Layout, Loader, MAX_ERRORS, Path, Provenance, Relation, RelationFault,
    Source, Sources, Text, Value,
};

/// How often links may add to a document that then holds more links.
const MAX_LINK_ROUNDS: usize = 32;

#[derive(Debug)]
pub struct Model {
    program: Arc<Program>,
    entry: ExprId,
    document: Document,
    /// The finished evaluation, which `why` and the form read.
    store: Mutex<Store>,
    forms: Mutex<FxHashMap<Outlook, Form>>,
    /// The anchors under which some reference from the root reads data.
    watched: OnceLock<FxHashSet<Path>>,
    /// Evaluations that have gone no further than an anchor, by the path of its parent.
    spare_stores: Mutex<FxHashMap<Path, Store>>,
    schemas: Mutex<FxHashMap<Path, Result<Schema, Error>>>,
    /// By what is written there, so that a rule which many tools share is evaluated once.
    clauses: Mutex<FxHashMap<Vec<(ExprId, Flags)>, Schema>>,
}

/// One evaluation's values.
#[derive(Debug)]
struct Document {
    root: Arc<Value>,
    aliases: Vec<Arc<Value>>,
    /// Recursive uses point at these weakly.
    _targets: Vec<Arc<Value>>,
    links: Links,
    errors: Vec<Arc<Error>>,
}

#[derive(Debug)]
struct Form {
    value: Arc<Value>,
    aliases: Vec<Arc<Value>>,
    _targets: Vec<Arc<Value>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Document,
    Schema,
}

/// What these locks guard is whole between any two steps, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Model {
    /// Evaluates a document. A conflict fails it; a value that is only incomplete does not.
    pub fn load(entry: Source, loader: &mut dyn Loader) -> Result<Model, Failure> {
        Model::load_for(Purpose::Document, entry, loader)
    }

    /// Evaluates a document that data will be vetted against. A mistake in a template, or in a branch that is
    /// not taken, fails it too. An error that data may still mend does not: it stays as a `Shape::Conflict`.
    pub fn load_schema(entry: Source, loader: &mut dyn Loader) -> Result<Model, Failure> {
        Model::load_for(Purpose::Schema, entry, loader)
    }

    fn load_for(purpose: Purpose, entry: Source, loader: &mut dyn Loader) -> Result<Model, Failure> {
        let mut program = Program::default();
        let entry = match Lowerer::new(&mut program, loader, Path::default()).document(entry) {
            Ok(entry) => entry,
            Err(errors) => {
                return Err(Failure {
                    errors: errors.into_iter().take(MAX_ERRORS).collect(),
                    sources: program.sources,
                });
            }
        };
        let (program, mut store) = (Arc::new(program), Store::default());
        let document = Document::evaluate(&program, &mut store, &[root_conjunct(entry)], purpose);
        if !document.errors.is_empty() {
            return Err(Failure {
                errors: document.errors.iter().map(|error| error.as_ref().clone()).collect(),
                sources: program.sources.clone(),
            });
        }
        let (forms, watched, spare_stores, schemas, clauses) = Default::default();
        Ok(Model {
            program,
            entry,
            document,
            store: Mutex::new(store),
            forms,
            watched,
            spare_stores,
            schemas,
            clauses,
        })
    }

    pub fn root(&self) -> &Arc<Value> {
        &self.document.root
    }

    pub fn sources(&self) -> &Sources {
        &self.program.sources
    }

    /// The units of work that the evaluation has taken. They count steps, and never time.
    pub fn work(&self) -> u64 {
        lock(&self.store).work
    }

    pub fn at(&self, path: &Path) -> Result<&Arc<Value>, Error> {
        let mut value = self.root();
        for (index, step) in path.steps().iter().enumerate() {
            let Some(child) = value.child(step) else {
                let parent: Path = path.steps().iter().take(index).cloned().collect();
                let keys: Vec<Text> = value.settled().children().iter().map(|(step, _)| step.key()).collect();
                let note = did_you_mean(&step.text(), keys.iter().map(Text::as_str));
                return Err(Error::new(
                    Code::NoPath,
                    path.clone(),
                    format!("{parent} has no {:?}", step.text()),
                )
                .with_note(note));
            };
            value = child;
        }
        Ok(value)
    }

    /// The whole document as JSON, once its relations hold.
    pub fn generate(&self, layout: Layout) -> Result<String, Vec<Error>> {
        let json = self.root().generate(&Path::default(), layout)?;
        let faults: Vec<Error> =
            self.relation_faults().iter().take(MAX_ERRORS).map(RelationFault::error).collect();
        if faults.is_empty() { Ok(json) } else { Err(faults) }
    }

    /// The whole document's canon, with its recursive aliases declared in front.
    pub fn canon(&self) -> String {
        print_document(self.root(), &self.document.aliases, Printer::default())
    }

    /// Like `root`, except that whatever data could still change, at any anchor, is `Shape::Waiting`.
    pub fn form(&self) -> Result<Arc<Value>, Error> {
        self.with_form(Outlook::AnyAnchor, |form| form.value.clone())
    }

    /// The form of one anchor, for data that is vetted there: a reference to what lies outside it is settled.
    pub fn form_at(&self, anchor: &Path) -> Result<Arc<Value>, Error> {
        self.at(anchor)?;
        self.with_form(Outlook::Anchor(anchor.clone()), |form| form.value.clone())
    }

    fn with_form<T>(&self, outlook: Outlook, read: impl FnOnce(&Form) -> T) -> Result<T, Error> {
        let mut known = lock(&self.forms);
        if let Some(form) = known.get(&outlook) {
            return Ok(read(form));
        }
        let mut store = lock(&self.store);
        let mut engine = Engine::new(&self.program, &mut store);
        let path = if let Outlook::Anchor(anchor) = &outlook { anchor.clone() } else { Path::default() };
        let vertex = engine.vertex_at(&path).ok_or_else(|| nothing_at(&path))?;
        // Recursions that are still to be tied belong to this form alone.
        engine.tie_recursions(Engine::freeze);
        let mut forms = Forms::new(outlook.clone());
        let value = engine.form(&mut forms, vertex);
        let aliases =
            (0..self.program.aliases.len() as u32).filter(|_| !matches!(outlook, Outlook::Anchor(_)));
        let aliases = aliases.map(|alias| engine.form(&mut forms, engine.store.alias(alias))).collect();
        let _targets = engine.tie_recursions(|engine, target| engine.form(&mut forms, target));
        match engine.exhausted {
            Some(error) => Err(error.as_ref().clone()),
            None => Ok(read(known.entry(outlook).or_insert(Form { value, aliases, _targets }))),
        }
    }

    pub fn why(&self, path: &Path) -> Result<Provenance, Error> {
        self.at(path)?;
        let mut store = lock(&self.store);
        let mut engine = Engine::new(&self.program, &mut store);
        let vertex = engine.vertex_at(path).ok_or_else(|| nothing_at(path))?;
        Ok(engine.provenance(vertex, path))
    }

    /// What the position would hold without the statements at these sites, which are in order. `None` when
    /// nothing else would make it exist.
    pub fn without(&self, path: &Path, statements: &[crate::Site]) -> Option<Arc<Value>> {
        let mut store = lock(&self.store);
        let mut engine = Engine::new(&self.program, &mut store);
        let vertex = engine.vertex_at(path)?;
        engine.without(vertex, statements)
    }

    /// Every address under `refer` or `rel`, in the order of their positions.
    pub fn edges(&self) -> &[Edge] {
        &self.document.links.edges
    }

    /// The keys that have `rel()`, `acyclic()` or `inverse()` somewhere, whether or not they hold an address.
    pub fn relations(&self) -> &std::collections::BTreeMap<Text, Relation> {
        &self.document.links.relations
    }

    pub fn relation_faults(&self) -> Vec<RelationFault> {
        self.document.links.faults()
    }

    /// A store for evaluating the program again, with what the links were found to add.
    fn fresh_store(&self, program: &Program) -> Store {
        let first = lock(&self.store);
        let mut store = if self.program.has_links { first.clone() } else { first.with_same_texts() };
        store.restart(program, &[root_conjunct(self.entry)]);
        store.recall_aliases(program, &self.document.aliases);
        store
    }
}

fn root_conjunct(expr: ExprId) -> Conjunct {
    Conjunct::new(Origin::Expr(expr), Scope::ROOT)
}

fn nothing_at(path: &Path) -> Error {
    Error::new(Code::NoPath, path.clone(), format!("{path} names nothing"))
}

impl Document {
    /// Links write to other positions, so a document that has them is evaluated again until they add nothing.
    fn evaluate(
        program: &Arc<Program>,
        store: &mut Store,
        conjuncts: &[Conjunct],
        purpose: Purpose,
    ) -> Document {
        let mut engine = Engine::new(program, store);
        let identity = |write: &Write| (write.path.clone(), write.conjunct.as_ref().and_then(Conjunct::expr));
        let mut round = 0;
        loop {
            engine.store.restart(program, conjuncts);
            let mut aliases = engine.freeze_aliases();
            let root = engine.freeze(engine.store.root);
            let _targets = engine.tie_recursions(Engine::freeze);
            let mut links = Links::of(&root);

            let written: FxHashSet<_> = engine.store.writes.iter().map(identity).collect();
            let moved = std::mem::take(&mut engine.store.moved)
                .into_iter()
                .map(|path| Write { path, conjunct: None });
            let fresh: Vec<Write> = links
                .writes
                .drain(..)
                .chain(moved)
                .filter(|write| !written.contains(&identity(write)))
                .collect();
            round += 1;
            if !fresh.is_empty() && round < MAX_LINK_ROUNDS && engine.exhausted.is_none() {
                engine.store.writes.extend(fresh);
                continue;
            }

            let is_schema = purpose == Purpose::Schema;
            let mut errors: Vec<_> =
                std::iter::once(&root).chain(&aliases).flat_map(|value| value.errors(is_schema)).collect();
            errors.retain(|error| !(is_schema && error.provisional));
            errors.extend(links.unresolved.drain(..).map(Arc::new));
            if is_schema && errors.is_empty() {
                errors = engine.dangling_references();
            }
            if !fresh.is_empty() {
                errors = vec![Arc::new(Error::new(
                    Code::WorkBudget,
                    Path::default(),
                    "links keep adding more links, past the limit of 32 rounds",
                ))];
            }
            if let Some(error) = engine.exhausted.take() {
                (errors, aliases) = (vec![error], Vec::new());
            }
            one_per_mistake(&mut errors);
            return Document { root, aliases, _targets, links, errors };
        }
    }
}
