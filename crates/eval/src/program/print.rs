//! The canon of an expression that is not evaluated: a template, or a call that waits.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::sorted::sort_key;
use super::{Entry, ExprId, ExprKind, Literal, Lowerer, Origin, Program};
use crate::{Kind, NoIncludes, Path, Scalar, Source, Step, deeper};

pub(crate) const LONGEST_GROUPED: usize = 64;

/// A value's canon as it prints once it is read back as a template. The two differ in their parentheses.
pub(crate) fn reprint(canon: String) -> String {
    let mut program = Program::default();
    match Lowerer::new(&mut program, &mut NoIncludes, Path::default())
        .document(Source::new("", canon.as_str()))
    {
        Ok(expr) => {
            program
                .print(expr, usize::MAX, &mut |part| match part {
                    Known::Atom(atom) => Some(program.sources.locate(program.site(atom))?.text().into()),
                    Known::Repeated(_) | Known::Part(_) => None,
                })
                .0
        }
        Err(_) => canon,
    }
}

/// Marks a recursive alias in canon. Strings escape control characters, so no user's text holds these.
pub(crate) fn alias_mention(alias: u32, name: &str) -> String {
    format!("\u{1}{name}\u{2}{alias}\u{3}")
}

pub(crate) fn write_reference(out: &mut String, origin: Origin, steps: &[Step]) {
    match origin {
        Origin::Root => out.push('$'),
        Origin::Up(levels) => out.extend((0..levels).map(|_| '.')),
    }
    for step in steps {
        let text = step.text();
        out.push('.');
        if aontu_syntax::is_bare_step(&text) {
            out.push_str(&text)
        } else {
            aontu_data::write_json_string(out, &text)
        }
    }
}

/// A part whose text may come from elsewhere.
#[derive(Clone, Copy)]
pub(crate) enum Known {
    /// An atom has a normal form if its arguments are all written out.
    Atom(ExprId),
    /// What an alias stands for is printed at every use, and a template by itself too.
    Repeated(ExprId),
    /// Any other call, map or list may have been printed by itself.
    Part(ExprId),
}

pub(crate) type Texts<'f> = &'f mut dyn FnMut(Known) -> Option<Arc<str>>;

pub(super) struct Printer<'p, 'f> {
    program: &'p Program,
    known: Texts<'f>,
    /// Set for a whole document, in which every meet is sorted and every alias stays a name.
    pub alias_keys: Option<&'p [String]>,
    pub out: String,
    /// The bytes that were printed apart from `out`, and are not in it now.
    set_aside: usize,
    limit: usize,
    depth: usize,
}

pub(super) enum Operand {
    Expr(ExprId),
    /// Written maps that are printed as one.
    Maps(Vec<Literal>),
}

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Junction,
    Sum,
    Prefix,
}

impl Program {
    /// The text stops growing once it is longer than `limit`. With it comes the number of bytes that it took.
    pub fn print(&self, id: ExprId, limit: usize, known: Texts<'_>) -> (String, usize) {
        let mut printer = Printer::new(self, limit, known);
        let site = self.site(id);
        printer.out.reserve(2 * site.end.saturating_sub(site.start) as usize);
        printer.expr(id, Binding::Junction);
        let printed = printer.printed();
        (printer.out, printed)
    }

    /// Roughly the bytes of an expression's text. It is the greatest if an alias in it is declared after its use.
    pub fn printed_size(&self, id: ExprId) -> u32 {
        let sizes = self.printed_sizes.get_or_init(|| {
            let mut sizes = Vec::<u32>::with_capacity(self.exprs.len());
            for expr in &self.exprs {
                let of = |part: &ExprId| u64::from(*sizes.get(part.0 as usize).unwrap_or(&u32::MAX));
                let all = |parts: &[ExprId]| parts.iter().map(of).sum::<u64>();
                let length = |step: &Step| if let Step::Key(key) = step { key.len() as u64 } else { 1 };
                let size = match &expr.kind {
                    ExprKind::Scalar(Scalar::Text(text) | Scalar::Address(text)) => text.len() as u64,
                    ExprKind::Scalar(_) | ExprKind::Kind(_) | ExprKind::Nil | ExprKind::Hole => 0,
                    ExprKind::Reference(_, steps) => steps.iter().map(length).sum(),
                    ExprKind::Alias(alias) => all(&self.aliases[*alias as usize].declarations),
                    ExprKind::Literal(literal) => {
                        let entries =
                            self.entries(*literal).iter().map(|one| length(&one.step) + of(&one.value));
                        entries.sum::<u64>() + all(self.operands(literal.templates))
                    }
                    ExprKind::Call(_, run)
                    | ExprKind::Sum(run)
                    | ExprKind::Meet(run)
                    | ExprKind::Choice(run) => all(self.operands(*run)),
                    ExprKind::Default(inner) | ExprKind::Negate(inner) => of(inner),
                };
                sizes.push(u32::try_from(size + 1).unwrap_or(u32::MAX));
            }
            sizes
        });
        sizes[id.0 as usize]
    }

    /// `None` for an alias, which binds as what it stands for does.
    fn binding(&self, id: ExprId) -> Option<Binding> {
        match self.expr(id).kind {
            ExprKind::Alias(_) => None,
            ExprKind::Meet(_) | ExprKind::Choice(_) => Some(Binding::Junction),
            ExprKind::Sum(_) => Some(Binding::Sum),
            _ => Some(Binding::Prefix),
        }
    }
}

impl<'p, 'f> Printer<'p, 'f> {
    pub fn new(program: &'p Program, limit: usize, known: Texts<'f>) -> Self {
        Printer { program, known, alias_keys: None, out: String::new(), set_aside: 0, limit, depth: 0 }
    }

    pub fn printed(&self) -> usize {
        self.out.len() + self.set_aside
    }

    fn expr(&mut self, id: ExprId, context: Binding) {
        match &self.program.expr(id).kind {
            ExprKind::Scalar(scalar) if self.printed() <= self.limit => scalar.write_canon(&mut self.out),
            _ => self.nested(|printer| printer.expr_here(id, context)),
        }
    }

    #[inline(always)]
    fn mark(&mut self, is_due: bool, mark: char) {
        if is_due {
            self.out.push(mark);
        }
    }

    fn nested(&mut self, print: impl FnOnce(&mut Self)) {
        if self.printed() <= self.limit {
            self.depth += 1;
            deeper(self.depth, || print(self));
            self.depth -= 1;
        }
    }

    fn expr_here(&mut self, id: ExprId, context: Binding) {
        let (program, kind) = (self.program, &self.program.expr(id).kind);
        let known = match kind {
            ExprKind::Call(function, _) if function.is_limit() => (self.known)(Known::Atom(id)),
            ExprKind::Call(..) | ExprKind::Literal(_) => (self.known)(Known::Part(id)),
            _ => None,
        };
        if let Some(text) = known {
            return self.out.push_str(&text);
        }
        match kind {
            ExprKind::Scalar(scalar) => scalar.write_canon(&mut self.out),
            ExprKind::Kind(kind) => self.out.push_str(kind.name()),
            ExprKind::Nil => self.out.push_str("nil"),
            ExprKind::Hole => self.out.push('_'),
            ExprKind::Literal(literal) => self.container(literal.kind, &[*literal]),
            ExprKind::Reference(origin, steps) => write_reference(&mut self.out, *origin, steps),
            ExprKind::Alias(index) if self.alias_keys.is_some() => {
                self.out.push_str(&alias_mention(program.original_alias(*index), ""));
            }
            ExprKind::Alias(index) => {
                let alias = &program.aliases[*index as usize];
                if program.is_recursive_alias(*index) {
                    self.out.push_str(&alias_mention(*index, &alias.name));
                } else if let [only] = alias.declarations[..]
                    && let Some(binding) = program.binding(only)
                    && let Some(text) = (self.known)(Known::Repeated(only))
                {
                    self.grouped(context > binding, |printer| printer.out.push_str(&text));
                } else {
                    self.statements(&alias.declarations, context);
                }
            }
            ExprKind::Call(function, arguments) => {
                self.out.extend([function.builtin().name, "("]);
                for (index, argument) in program.operands(*arguments).iter().enumerate() {
                    self.mark(index > 0, ',');
                    self.expr(*argument, Binding::Junction);
                }
                self.out.push(')');
            }
            ExprKind::Default(inner) => {
                self.out.push('*');
                self.expr(*inner, Binding::Prefix);
            }
            ExprKind::Negate(inner) => {
                self.out.push_str("-(");
                self.expr(*inner, Binding::Junction);
                self.out.push(')');
            }
            ExprKind::Sum(operands) => self.grouped(context > Binding::Sum, |printer| {
                for (index, operand) in program.operands(*operands).iter().enumerate() {
                    printer.mark(index > 0, '+');
                    printer.expr(*operand, if index > 0 { Binding::Prefix } else { Binding::Sum });
                }
            }),
            // Repeats stay: `path($.a & $.a)` is not `path($.a)`.
            ExprKind::Meet(_) if self.alias_keys.is_some() => {
                self.sorted(program.merged(&[id]), false, context)
            }
            ExprKind::Meet(operands) => self.junction(program.operands(*operands), '&', context),
            ExprKind::Choice(operands) => self.junction(program.operands(*operands), '|', context),
        }
    }

    fn grouped(&mut self, parentheses: bool, inner: impl FnOnce(&mut Self)) {
        self.mark(parentheses, '(');
        inner(self);
        self.mark(parentheses, ')');
    }

    fn junction(&mut self, operands: &[ExprId], operator: char, context: Binding) {
        self.chain(operands, operator, context, |printer, operand| printer.expr(*operand, Binding::Sum));
    }

    /// `(a&b)&c`: pins depend on these parentheses. A long chain goes without, or it would not parse back.
    fn chain<T>(&mut self, operands: &[T], operator: char, context: Binding, print: impl Fn(&mut Self, &T)) {
        let groups = if operands.len() <= LONGEST_GROUPED { operands.len().saturating_sub(2) } else { 0 };
        self.grouped(context > Binding::Junction, |printer| {
            printer.out.extend((0..groups).map(|_| '('));
            for (index, operand) in operands.iter().enumerate() {
                printer.mark(index > 0, operator);
                print(printer, operand);
                printer.mark((1..=groups).contains(&index), ')');
            }
        });
    }

    /// The meet of what several statements say of one thing.
    pub fn statements(&mut self, exprs: &[ExprId], context: Binding) {
        if let ([only], None) = (exprs, self.alias_keys) {
            return self.expr(*only, context);
        }
        let operands = match self.alias_keys {
            Some(_) => self.program.merged(exprs),
            None => exprs.iter().copied().map(Operand::Expr).collect(),
        };
        self.sorted(operands, self.alias_keys.is_some(), context);
    }

    fn sorted(&mut self, operands: Vec<Operand>, without_repeats: bool, context: Binding) {
        if let [only] = operands.as_slice() {
            return self.operand(only, context);
        }
        let (mut texts, mut seen) = (Vec::with_capacity(operands.len()), FxHashSet::default());
        for operand in &operands {
            let start = self.out.len();
            self.operand(operand, Binding::Sum);
            self.set_aside += self.out.len() - start;
            let text = self.out.split_off(start);
            texts.extend((!without_repeats || seen.insert(text.clone())).then_some(text));
        }
        match (texts.len(), operands.first(), self.alias_keys) {
            (1, Some(only), _) => return self.operand(only, context),
            (.., Some(keys)) => texts.sort_by_cached_key(|text| sort_key(text, keys)),
            (.., None) => texts.sort(),
        }
        self.set_aside -= texts.iter().map(String::len).sum::<usize>();
        self.chain(&texts, '&', context, |printer, text| printer.out.push_str(text));
    }

    fn operand(&mut self, operand: &Operand, context: Binding) {
        match operand {
            Operand::Expr(id) => self.expr(*id, context),
            Operand::Maps(maps) => self.nested(|printer| printer.container(Kind::Map, maps)),
        }
    }

    fn container(&mut self, kind: Kind, literals: &[Literal]) {
        let program = self.program;
        let (mut templates, mut entries) = (SmallVec::<[ExprId; 2]>::new(), SmallVec::<[&Entry; 8]>::new());
        for literal in literals {
            templates.extend_from_slice(program.operands(literal.templates));
            entries.extend(program.entries(*literal));
        }
        if literals.len() > 1 {
            entries.sort_by_key(|entry| &entry.step);
        }
        self.out.push(if kind == Kind::Map { '{' } else { '[' });
        if !templates.is_empty() {
            self.out.push_str("&:");
            match templates[..] {
                [only] if let Some(text) = (self.known)(Known::Repeated(only)) => self.out.push_str(&text),
                _ => self.statements(&templates, Binding::Junction),
            }
        }
        for (index, same_key) in entries.chunk_by(|a, b| a.step == b.step).enumerate() {
            self.mark(index > 0 || !templates.is_empty(), ',');
            if let Some(Step::Key(key)) = same_key.first().map(|entry| &entry.step) {
                aontu_data::write_json_string(&mut self.out, key);
                self.mark(same_key.iter().all(|entry| entry.optional), '?');
                self.out.push(':');
            }
            match same_key {
                [only] => self.statements(&[only.value], Binding::Junction),
                _ => self
                    .statements(&Vec::from_iter(same_key.iter().map(|entry| entry.value)), Binding::Junction),
            }
        }
        self.out.push(if kind == Kind::Map { '}' } else { ']' });
    }
}
