//! The canon of an expression that is not evaluated: a template, or a call that waits.

use std::fmt::Write;

use super::{ExprId, ExprKind, Literal, Lowerer, Origin, Program};
use crate::{Kind, NoIncludes, Path, Source, Step, deeper};

pub(crate) const LONGEST_GROUPED: usize = 64;

/// A value's canon as it prints once it is read back as a template. The two differ in their parentheses.
pub(crate) fn reprint(canon: String) -> String {
    let mut program = Program::default();
    match Lowerer::new(&mut program, &mut NoIncludes, Path::default())
        .document(Source::new("", canon.as_str()))
    {
        Ok(expr) => program.print(expr, usize::MAX, &mut |atom| {
            Some(program.sources.locate(program.site(atom))?.text().to_owned())
        }),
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

/// Gives the normal form of an atom whose arguments are all written out.
pub(crate) type NormalForm<'f> = &'f mut dyn FnMut(ExprId) -> Option<String>;

struct Printer<'p, 'f> {
    program: &'p Program,
    normal_form: NormalForm<'f>,
    out: String,
    limit: usize,
    depth: usize,
}

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Junction,
    Sum,
    Prefix,
}

impl Program {
    /// The text stops growing once it is longer than `limit`.
    pub fn print(&self, id: ExprId, limit: usize, normal_form: NormalForm<'_>) -> String {
        let mut printer = Printer { program: self, normal_form, out: String::new(), limit, depth: 0 };
        printer.expr(id, Binding::Junction);
        printer.out
    }
}

impl Printer<'_, '_> {
    fn expr(&mut self, id: ExprId, context: Binding) {
        if self.out.len() <= self.limit {
            self.depth += 1;
            deeper(self.depth, || self.expr_here(id, context));
            self.depth -= 1;
        }
    }

    fn expr_here(&mut self, id: ExprId, context: Binding) {
        let program = self.program;
        match &program.expr(id).kind {
            ExprKind::Scalar(scalar) => scalar.write_canon(&mut self.out),
            ExprKind::Kind(kind) => self.out.push_str(kind.name()),
            ExprKind::Nil => self.out.push_str("nil"),
            ExprKind::Hole => self.out.push('_'),
            ExprKind::Literal(literal) => self.literal(*literal),
            ExprKind::Reference(origin, steps) => write_reference(&mut self.out, *origin, steps),
            ExprKind::Alias(index) => {
                let alias = &program.aliases[*index as usize];
                if program.is_recursive_alias(*index) {
                    self.out.push_str(&alias_mention(*index, &alias.name));
                } else {
                    self.junction(&alias.declarations, '&', context);
                }
            }
            ExprKind::Call(function, arguments) => {
                match function.is_limit().then(|| (self.normal_form)(id)).flatten() {
                    Some(text) => self.out.push_str(&text),
                    None => {
                        let _ = write!(self.out, "{}(", function.builtin().name);
                        self.separated(program.operands(*arguments), ',', Binding::Junction);
                        self.out.push(')');
                    }
                }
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
                    printer.out.push_str(if index > 0 { "+" } else { "" });
                    printer.expr(*operand, if index > 0 { Binding::Prefix } else { Binding::Sum });
                }
            }),
            ExprKind::Meet(operands) => self.junction(program.operands(*operands), '&', context),
            ExprKind::Choice(operands) => self.junction(program.operands(*operands), '|', context),
        }
    }

    fn grouped(&mut self, parentheses: bool, inner: impl FnOnce(&mut Self)) {
        self.out.push_str(if parentheses { "(" } else { "" });
        inner(self);
        self.out.push_str(if parentheses { ")" } else { "" });
    }

    fn separated(&mut self, operands: &[ExprId], separator: char, context: Binding) {
        for (index, operand) in operands.iter().enumerate() {
            if index > 0 {
                self.out.push(separator);
            }
            self.expr(*operand, context);
        }
    }

    /// `(a&b)&c`: pins depend on these parentheses. A long chain goes without, or it would not parse back.
    fn junction(&mut self, operands: &[ExprId], operator: char, context: Binding) {
        if let [only] = operands {
            return self.expr(*only, context);
        }
        let groups = if operands.len() <= LONGEST_GROUPED { operands.len().saturating_sub(2) } else { 0 };
        self.grouped(context > Binding::Junction, |printer| {
            printer.out.extend((0..groups).map(|_| '('));
            for (index, operand) in operands.iter().enumerate() {
                if index > 0 {
                    printer.out.push(operator);
                }
                printer.expr(*operand, Binding::Sum);
                printer.out.push_str(if (1..=groups).contains(&index) { ")" } else { "" });
            }
        });
    }

    fn literal(&mut self, literal: Literal) {
        let (templates, entries) = (self.program.operands(literal.templates), self.program.entries(literal));
        self.out.push(if literal.kind == Kind::Map { '{' } else { '[' });
        if !templates.is_empty() {
            self.out.push_str("&:");
            self.junction(templates, '&', Binding::Junction);
        }
        for (index, same_key) in entries.chunk_by(|a, b| a.step == b.step).enumerate() {
            self.out.push_str(if index > 0 || !templates.is_empty() { "," } else { "" });
            if let Some(Step::Key(key)) = same_key.first().map(|entry| &entry.step) {
                aontu_data::write_json_string(&mut self.out, key);
                self.out.push_str(if same_key.iter().all(|entry| entry.optional) { "?:" } else { ":" });
            }
            let values: Vec<ExprId> = same_key.iter().map(|entry| entry.value).collect();
            self.junction(&values, '&', Binding::Junction);
        }
        self.out.push(if literal.kind == Kind::Map { '}' } else { ']' });
    }
}
