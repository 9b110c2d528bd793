//! A syntax tree to expressions. Every mistake that needs no evaluation is found here.

use std::sync::Arc;

use aontu_syntax::ast::{self, Mistake, Name, Span};
use aontu_syntax::punctuation_advice;
use rustc_hash::FxHashMap;

use super::include::Included;
use super::{Alias, Entry, Expr, ExprId, ExprKind, Literal, Origin, Program, Run, Uses, write_reference};
use crate::builtins::{Mode, is_unsupported};
use crate::error::did_you_mean;
use crate::source::SourceFile;
use crate::{
    BUILTINS, Code, Error, Function, Kind, Loader, Number, Path, Pattern, Scalar, Site, Step, Text, deeper,
};

pub(crate) struct Lowerer<'l> {
    pub(super) program: &'l mut Program,
    pub(super) loader: &'l mut dyn Loader,
    pub(super) errors: Vec<Error>,
    /// The keys written around the current expression.
    pub(super) path: Path,
    /// What `$` stands for: language text that is vetted at an anchor has its root there.
    root: Path,
    /// Each file read so far, by identity; `None` while it is still being read.
    pub(super) files: FxHashMap<String, Option<Included>>,
    pub(super) depth: usize,
    /// Operands and entries of the expressions that are under way, innermost last.
    pending_operands: Vec<ExprId>,
    pub(super) pending_entries: Vec<Entry>,
    generators: usize,
}

/// The names of the file that is being lowered.
pub(super) struct FileScope {
    pub file: Arc<SourceFile>,
    pub aliases: FxHashMap<Text, u32>,
    pub exports: Vec<(Text, Site)>,
    pub declares: bool,
}

impl FileScope {
    pub fn site(&self, span: Span) -> Site {
        self.file.site(span.start as usize, span.end as usize)
    }
}

impl<'l> Lowerer<'l> {
    pub fn new(program: &'l mut Program, loader: &'l mut dyn Loader, root: Path) -> Self {
        Lowerer {
            program,
            loader,
            errors: Vec::new(),
            path: root.clone(),
            root,
            files: FxHashMap::default(),
            depth: 0,
            pending_operands: Vec::new(),
            pending_entries: Vec::new(),
            generators: 0,
        }
    }

    pub(super) fn add(&mut self, kind: ExprKind, site: Site, uses: Uses) -> ExprId {
        self.program.exprs.push(Expr { kind, site, uses });
        ExprId(self.program.exprs.len() as u32 - 1)
    }

    pub(super) fn fault(&mut self, code: Code, site: Site, detail: impl Into<String>) -> ExprId {
        self.fault_with_note(code, site, detail, None)
    }

    pub(super) fn fault_with_note(
        &mut self,
        code: Code,
        site: Site,
        detail: impl Into<String>,
        note: Option<String>,
    ) -> ExprId {
        self.errors.push(Error::new(code, self.path.clone(), detail).at(site, "").with_note(note));
        self.add(ExprKind::Nil, site, Uses::NOTHING)
    }

    pub(super) fn top_level(&mut self, tree: &ast::Expr<'_>, scope: &mut FileScope) -> ExprId {
        match &tree.kind {
            ast::ExprKind::Map(entries) => self.map(entries, scope.site(tree.span), true, scope),
            _ => self.expr(tree, scope),
        }
    }

    fn expr(&mut self, tree: &ast::Expr<'_>, scope: &mut FileScope) -> ExprId {
        self.depth += 1;
        let id = deeper(self.depth, || self.expr_here(tree, scope));
        self.depth -= 1;
        id
    }

    fn expr_here(&mut self, tree: &ast::Expr<'_>, scope: &mut FileScope) -> ExprId {
        let site = scope.site(tree.span);
        match &tree.kind {
            ast::ExprKind::Word(word) => self.word(word, site),
            ast::ExprKind::Text(text) => self.scalar(Scalar::Text(Text::new(text)), site),
            ast::ExprKind::Number(literal) => match Number::parse(literal) {
                Ok(number) => self.scalar(Scalar::Number(number), site),
                Err(Code::LossyIntegerLiteral) => self.fault(
                    Code::LossyIntegerLiteral,
                    site,
                    "binary64 would round this number; put 0d before it to keep it exact",
                ),
                Err(code) => self.fault(code, site, "this number is out of range"),
            },
            ast::ExprKind::Map(entries) => self.map(entries, site, false, scope),
            ast::ExprKind::List(items) => self.list(items, site, scope),
            ast::ExprKind::Reference(origin, names) => self.reference(*origin, names, site),
            ast::ExprKind::Variable(name) => self.fault(
                Code::UnknownVar,
                site,
                format!("no variable ${name} is bound; a path is written $.{name}"),
            ),
            ast::ExprKind::Alias(name) => self.alias_use(name, site, scope),
            ast::ExprKind::Declare(name, value) => self.declare(name, value, scope),
            ast::ExprKind::AliasSet(names) => {
                let first = self.pending_entries.len();
                for name in names {
                    let value = self.alias_use(&name.text, scope.site(name.span), scope);
                    self.push_field(name, value, scope);
                }
                self.literal(Kind::Map, first, &[], site)
            }
            ast::ExprKind::Include(include) => self.include(include, site, scope),
            ast::ExprKind::Call(name, arguments) => self.call(name, arguments, site, scope),
            ast::ExprKind::Default(inner) => {
                let inner = self.expr(inner, scope);
                self.add(ExprKind::Default(inner), site, self.program.expr(inner).uses.changed())
            }
            ast::ExprKind::Negate(inner) => {
                let inner = self.expr(inner, scope);
                match &self.program.expr(inner).kind {
                    ExprKind::Scalar(Scalar::Number(number)) => {
                        self.scalar(Scalar::Number(number.negated()), site)
                    }
                    _ => self.add(ExprKind::Negate(inner), site, self.program.expr(inner).uses),
                }
            }
            ast::ExprKind::Positive(inner) | ast::ExprKind::Group(inner) => self.expr(inner, scope),
            ast::ExprKind::Sum(operands) => self.operator(ExprKind::Sum, operands, site, scope),
            ast::ExprKind::Meet(operands) => self.operator(ExprKind::Meet, operands, site, scope),
            ast::ExprKind::Choice(operands) => self.operator(ExprKind::Choice, operands, site, scope),
            ast::ExprKind::Invalid(mistake) => {
                let (code, detail) = match mistake {
                    Mistake::ElidedValue => (Code::ElidedValue, "a value is missing here"),
                    Mistake::BarePunct => {
                        let advice = punctuation_advice(&scope.file.text[tree.span.start as usize..]);
                        return self.fault(Code::BarePunct, site, advice);
                    }
                    Mistake::IncompleteExpression => {
                        (Code::IncompleteExpression, "$ needs a path after it, as in $.name")
                    }
                    Mistake::AliasInPath => {
                        (Code::AliasInPath, "an alias is no step of a path, and has no members")
                    }
                    Mistake::DefaultBeforePair => {
                        (Code::PrefImplicitBag, "a star cannot stand before a pair; write *{key: value}")
                    }
                };
                self.fault(code, site, detail)
            }
        }
    }

    pub(super) fn scalar(&mut self, scalar: Scalar, site: Site) -> ExprId {
        self.add(ExprKind::Scalar(scalar), site, Uses::NOTHING)
    }

    fn word(&mut self, word: &str, site: Site) -> ExprId {
        let kind = match word {
            "true" => ExprKind::Scalar(Scalar::Bool(true)),
            "false" => ExprKind::Scalar(Scalar::Bool(false)),
            "null" => ExprKind::Scalar(Scalar::Null),
            "top" => ExprKind::Kind(Kind::Top),
            "nil" => ExprKind::Nil,
            "string" => ExprKind::Kind(Kind::String),
            "number" => ExprKind::Kind(Kind::Number),
            "integer" => ExprKind::Kind(Kind::Integer),
            "float" => ExprKind::Kind(Kind::Float),
            "biginteger" => ExprKind::Kind(Kind::BigInteger),
            "bigdecimal" => ExprKind::Kind(Kind::BigDecimal),
            "boolean" => ExprKind::Kind(Kind::Boolean),
            "_" => {
                self.program.has_free_holes |= self.generators == 0;
                return self.add(ExprKind::Hole, site, Uses::HOLE);
            }
            _ => ExprKind::Scalar(Scalar::Text(word.into())),
        };
        self.add(kind, site, Uses::NOTHING)
    }

    fn operator(
        &mut self,
        make: fn(Run) -> ExprKind,
        trees: &[ast::Expr<'_>],
        site: Site,
        scope: &mut FileScope,
    ) -> ExprId {
        let first = self.pending_operands.len();
        let mut uses = Uses::NOTHING;
        for tree in trees {
            let operand = self.expr(tree, scope);
            uses = uses.and(self.program.expr(operand).uses);
            self.pending_operands.push(operand);
        }
        let run = Run::append(&mut self.program.operands, self.pending_operands.drain(first..));
        let kind = make(run);
        let uses = if matches!(kind, ExprKind::Choice(_)) { uses.and(Uses::UNION) } else { uses };
        self.add(kind, site, uses)
    }

    fn reference(&mut self, origin: Origin, names: &[Name<'_>], site: Site) -> ExprId {
        let prefix = if origin == Origin::Root { self.root.steps() } else { &[] };
        let steps = prefix.iter().cloned().chain(names.iter().map(|name| Step::from(&*name.text))).collect();
        let id = self.add(ExprKind::Reference(origin, steps), site, Uses::CONTEXT);
        if origin == Origin::Root {
            self.program.absolute_references.push((id, false));
        }
        id
    }

    fn call(
        &mut self,
        name: &Name<'_>,
        trees: &[ast::Expr<'_>],
        site: Site,
        scope: &mut FileScope,
    ) -> ExprId {
        let Some(function) = Function::named(&name.text) else { return self.unknown_function(name, scope) };
        let builtin = function.builtin();
        if trees.len() < builtin.least_arguments
            || builtin.most_arguments.is_some_and(|most| trees.len() > most)
        {
            let detail =
                format!("this call has {} arguments, and the function is {}", trees.len(), builtin.signature);
            return self.fault(Code::FuncArity, site, detail);
        }
        match (function, trees) {
            (Function::Map, _) => return self.add(ExprKind::Kind(Kind::Map), site, Uses::NOTHING),
            (Function::List, _) => return self.add(ExprKind::Kind(Kind::List), site, Uses::NOTHING),
            (Function::Path, []) => return self.add(ExprKind::Kind(Kind::Address), site, Uses::NOTHING),
            (Function::Path, [ast::Expr { kind: ast::ExprKind::Reference(origin, names), .. }]) => {
                let steps: Vec<Step> = names.iter().map(|name| Step::from(&*name.text)).collect();
                let mut address = String::new();
                write_reference(&mut address, *origin, &steps);
                return self.scalar(Scalar::Address(address.into()), site);
            }
            _ => {}
        }
        let first = self.pending_operands.len();
        let mut uses = Uses::NOTHING;
        for (index, tree) in trees.iter().enumerate() {
            let binds = function.mode(index) == Mode::Template;
            self.generators += usize::from(binds);
            let argument = self.expr(tree, scope);
            self.generators -= usize::from(binds);
            let inner = self.program.expr(argument).uses;
            uses = uses.and(if binds { Uses(inner.0 & !Uses::HOLE.0).and(Uses::SCOPE) } else { inner });
            self.pending_operands.push(argument);
        }
        let run = Run::append(&mut self.program.operands, self.pending_operands.drain(first..));
        self.check_arguments(function, run, site);
        if function == Function::Key {
            uses = uses.and(Uses::CONTEXT);
        } else if function.is_input() || function.is_test() {
            uses = uses.and(Uses::CONTEXT).and(Uses::SCOPE).and(Uses::INPUT);
        } else if matches!(function, Function::Type | Function::Hide) {
            uses = uses.and(Uses::MARK);
        } else if matches!(function, Function::Close | Function::Open | Function::Pref | Function::Super) {
            // A seal does not reach the unions inside a map.
            let is_shallow = matches!(
                (function, trees),
                (Function::Close | Function::Open, [ast::Expr { kind: ast::ExprKind::Map(_), .. }])
            );
            uses = if is_shallow { uses } else { uses.changed() };
        } else if function.is_check()
            || function.is_link()
            || function.computes()
            || function == Function::Meta
        {
            uses = uses.and(Uses::SCOPE);
        }
        self.program.has_links |= function.is_link() || function == Function::Move;
        self.add(ExprKind::Call(function, run), site, uses)
    }

    fn check_arguments(&mut self, function: Function, run: Run, site: Site) {
        let Some(&first) = self.program.operands(run).first() else { return };
        match (function, &self.program.expr(first).kind) {
            (Function::Maybe, _) => {
                if let Some((_, forgiven)) =
                    self.program.absolute_references.last_mut().filter(|(id, _)| *id == first)
                {
                    *forgiven = true;
                }
            }
            // These two are judged here as well, so that a branch that is never evaluated hides no fault.
            (Function::Re, ExprKind::Scalar(Scalar::Text(source)))
                if !self.program.patterns.contains_key(source) =>
            {
                match Pattern::new(source) {
                    Ok(pattern) => drop(self.program.patterns.insert(source.clone(), pattern)),
                    Err(detail) => drop(self.fault(Code::ConstraintPattern, site, detail)),
                }
            }
            (Function::Format, ExprKind::Scalar(Scalar::Text(name))) => {
                if let Err((detail, note)) = crate::functions::format_named(name) {
                    self.fault_with_note(Code::UnknownFormat, site, detail, note);
                }
            }
            (Function::Must, _) if self.program.has_links && self.holds_move(first) => {
                self.fault(
                    Code::InvalidArg,
                    site,
                    "a condition cannot hold move(), which changes the document",
                );
            }
            _ => {}
        }
    }

    fn holds_move(&self, id: ExprId) -> bool {
        let (mut pending, mut seen) = (vec![id], rustc_hash::FxHashSet::default());
        while let Some(id) = pending.pop() {
            if matches!(self.program.call(id), Some((Function::Move, _))) {
                return true;
            }
            pending.extend(self.program.inner(id).filter(|inner| seen.insert(*inner)));
        }
        false
    }

    fn unknown_function(&mut self, name: &Name<'_>, scope: &FileScope) -> ExprId {
        let (text, site) = (&*name.text, scope.site(name.span));
        if is_unsupported(text) {
            self.fault(Code::NotSupported, site, format!("{text}() is not supported by this implementation"))
        } else if text == "export" {
            self.fault(Code::ExportArg, site, "export() is a statement of its own, as in export({ %name })")
        } else {
            let note = did_you_mean(text, BUILTINS.iter().map(|builtin| builtin.name));
            self.fault_with_note(Code::UnknownFunction, site, format!("there is no function {text}()"), note)
        }
    }

    pub(super) fn alias(&mut self, name: &str, site: Site, scope: &mut FileScope) -> u32 {
        *scope.aliases.entry(name.into()).or_insert_with(|| {
            self.program.aliases.push(Alias {
                name: name.into(),
                declarations: Vec::new(),
                site,
                path: self.path.clone(),
            });
            self.program.aliases.len() as u32 - 1
        })
    }

    fn alias_use(&mut self, name: &str, site: Site, scope: &mut FileScope) -> ExprId {
        let alias = self.alias(name, site, scope);
        self.add(ExprKind::Alias(alias), site, Uses::CONTEXT)
    }

    fn declare(&mut self, name: &Name<'_>, tree: &ast::Expr<'_>, scope: &mut FileScope) -> ExprId {
        let alias = self.alias(&name.text, scope.site(name.span), scope);
        let value = self.expr(tree, scope);
        self.program.aliases[alias as usize].declarations.push(value);
        value
    }

    fn push_field(&mut self, key: &Name<'_>, value: ExprId, scope: &FileScope) {
        self.pending_entries.push(Entry {
            step: Step::from(&*key.text),
            optional: false,
            site: scope.site(key.span),
            value,
        });
    }

    fn map(
        &mut self,
        entries: &[ast::Entry<'_>],
        site: Site,
        top_level: bool,
        scope: &mut FileScope,
    ) -> ExprId {
        let first = self.pending_entries.len();
        let (mut templates, mut embedded) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry {
                ast::Entry::Field { key, optional, value } => {
                    self.path.push(Step::from(&*key.text));
                    if key.text.starts_with("\0aontu_") {
                        self.fault(
                            Code::ReservedKey,
                            scope.site(key.span),
                            "keys that start with U+0000 and aontu_ are reserved",
                        );
                    }
                    let value = self.expr(value, scope);
                    let (optional, site) = (*optional, scope.site(key.span));
                    self.pending_entries.extend(self.path.pop().map(|step| Entry {
                        step,
                        optional,
                        site,
                        value,
                    }));
                }
                ast::Entry::AliasField { name, value } => {
                    self.path.push(Step::from(&*name.text));
                    let value = self.declare(name, value, scope);
                    self.path.pop();
                    self.push_field(name, value, scope);
                }
                ast::Entry::Template(value) => templates.push(self.expr(value, scope)),
                ast::Entry::Declare { name, value } if top_level => {
                    scope.declares = true;
                    self.declare(name, value, scope);
                }
                ast::Entry::Declare { name, value } => {
                    self.fault(
                        Code::AliasNotToplevel,
                        scope.site(name.span),
                        "only a file's top level may declare a name as a statement",
                    );
                    self.declare(name, value, scope);
                }
                ast::Entry::Export { names: Some(names), .. } => {
                    let names: Vec<_> =
                        names.iter().map(|name| (Text::new(&name.text), scope.site(name.span))).collect();
                    scope.exports.extend(names);
                }
                ast::Entry::Export { names: None, span } => {
                    self.fault(
                        Code::ExportArg,
                        scope.site(*span),
                        "export() takes a set of names, as in export({ %a, %b })",
                    );
                }
                ast::Entry::Embed(ast::Expr { kind: ast::ExprKind::Include(include), span }) if top_level => {
                    embedded.push(self.include_at_top(include, scope.site(*span), scope));
                }
                ast::Entry::Embed(value) => embedded.push(self.expr(value, scope)),
            }
        }
        // A file that is one value, besides any names that it declares, is that value whatever its kind.
        let declarations =
            || entries.iter().filter(|entry| matches!(entry, ast::Entry::Declare { .. })).count();
        if let [only] = embedded.as_slice()
            && top_level
            && declarations() + 1 == entries.len()
        {
            return *only;
        }
        let literal = self.literal(Kind::Map, first, &templates, site);
        if embedded.is_empty() {
            return literal;
        }
        embedded.push(literal);
        let uses = embedded.iter().fold(Uses::NOTHING, |uses, id| uses.and(self.program.expr(*id).uses));
        let run = Run::append(&mut self.program.operands, embedded);
        self.add(ExprKind::Meet(run), site, uses)
    }

    fn list(&mut self, items: &[ast::Item<'_>], site: Site, scope: &mut FileScope) -> ExprId {
        let first = self.pending_entries.len();
        let mut templates = Vec::new();
        for item in items {
            match item {
                ast::Item::Template(value) => templates.push(self.expr(value, scope)),
                ast::Item::Value(tree) => {
                    let step = Step::Index((self.pending_entries.len() - first) as u32);
                    self.path.push(step.clone());
                    let value = self.expr(tree, scope);
                    self.path.pop();
                    self.pending_entries.push(Entry {
                        step,
                        optional: false,
                        site: scope.site(tree.span),
                        value,
                    });
                }
            }
        }
        self.literal(Kind::List, first, &templates, site)
    }

    /// A container of the pending entries from `first` on.
    pub(super) fn literal(&mut self, kind: Kind, first: usize, templates: &[ExprId], site: Site) -> ExprId {
        let pending = &mut self.pending_entries[first..];
        pending.sort_by(|a, b| a.step.cmp(&b.step));
        let values = pending.iter().map(|entry| &entry.value).chain(templates);
        let uses = values.fold(Uses::SCOPE, |uses, id| uses.and(self.program.expr(*id).uses));
        let entries = Run::append(&mut self.program.entries, self.pending_entries.drain(first..));
        let templates = Run::append(&mut self.program.operands, templates.iter().copied());
        self.add(ExprKind::Literal(Literal { kind, entries, templates }), site, uses)
    }
}
