//! Whether two syntax trees say the same. It shares no code with the layout that it checks.

use crate::ast::{Entry, Expr, ExprKind, Item, Name, Origin, Take};

pub fn same(before: &Expr, after: &Expr) -> bool {
    steps(before) == steps(after)
}

/// A step of a walk over a tree.
#[derive(PartialEq)]
enum Step<'t> {
    Mark(&'static str),
    Text(&'t str),
    Count(u32),
    /// Into and out of a plain map under a key that may be optional.
    Enter(&'t str, bool),
    Leave(&'t str, bool),
}

fn steps<'t>(tree: &'t Expr) -> Vec<Step<'t>> {
    let mut walk = Walk(Vec::with_capacity(tree.span.range().len() / 4));
    match &tree.kind {
        // A document that only includes another is that other, in braces or not.
        ExprKind::Map(entries) if let [Entry::Embed(value)] = &entries[..] => walk.value(value),
        _ => walk.value(tree),
    }
    walk.0
}

struct Walk<'t>(Vec<Step<'t>>);

impl<'t> Walk<'t> {
    fn leaf(&mut self, mark: &'static str, text: &'t str) {
        self.0.extend([Step::Mark(mark), Step::Text(text)]);
    }

    fn names(&mut self, mark: &'static str, names: &'t [Name]) {
        self.0.push(Step::Mark(mark));
        self.0.extend(names.iter().map(|name| Step::Text(&name.text)));
    }

    fn marked(&mut self, mark: &'static str, value: &'t Expr) {
        self.0.push(Step::Mark(mark));
        self.value(value);
    }

    fn values(&mut self, mark: &'static str, values: &'t [Expr]) {
        self.0.push(Step::Mark(mark));
        values.iter().for_each(|value| self.value(value));
        self.0.push(Step::Mark("end"));
    }

    fn value(&mut self, value: &'t Expr) {
        match &value.kind {
            ExprKind::Word(text) => self.leaf("word", text),
            ExprKind::Text(text) => self.leaf("text", text),
            ExprKind::Number(text) => self.leaf("number", text),
            ExprKind::Variable(name) => self.leaf("variable", name),
            ExprKind::Alias(name) => self.leaf("alias", name),
            ExprKind::AliasSet(names) => self.names("set", names),
            ExprKind::Reference(Origin::Root, steps) => self.names("$", steps),
            ExprKind::Reference(Origin::Up(levels), steps) => {
                self.0.push(Step::Count(*levels));
                self.names(".", steps);
            }
            ExprKind::Include(include) => {
                self.leaf(if include.take == Take::All { "take all" } else { "@" }, &include.path.text);
                if let Take::Names(names) = &include.take {
                    self.0.extend(names.iter().flat_map(|(a, b)| [Step::Text(&a.text), Step::Text(&b.text)]));
                }
            }
            ExprKind::Map(entries) => {
                self.0.push(Step::Mark("{"));
                self.entries(entries);
                self.0.push(Step::Mark("end"));
            }
            ExprKind::List(items) => {
                self.0.push(Step::Mark("["));
                for item in items {
                    match item {
                        Item::Value(value) => self.value(value),
                        Item::Template(value) => self.marked("&:", value),
                    }
                }
                self.0.push(Step::Mark("end"));
            }
            ExprKind::Call(name, arguments) => {
                self.leaf("call", &name.text);
                self.values("(", arguments);
            }
            ExprKind::Declare(name, value) => {
                self.leaf("=", &name.text);
                self.value(value);
            }
            ExprKind::Default(value) => self.marked("default", value),
            ExprKind::Negate(value) => self.marked("negate", value),
            ExprKind::Positive(value) => self.marked("positive", value),
            ExprKind::Group(value) => self.marked("group", value),
            ExprKind::Sum(operands) => self.values("+", operands),
            ExprKind::Meet(operands) => self.values("&", operands),
            ExprKind::Choice(operands) => self.values("|", operands),
            ExprKind::Invalid(_) => self.0.push(Step::Mark("mistake")),
        }
    }

    fn entries(&mut self, entries: &'t [Entry]) {
        let mut templates = 0;
        for entry in entries {
            // Which templates share a map counts in the hash.
            if let Entry::Template(_) = entry {
                templates += 1;
                self.0.push(Step::Count(templates));
            }
            self.entry(entry);
        }
    }

    fn entry(&mut self, entry: &'t Entry) {
        match entry {
            // Leaving a key and entering it again is the same as staying: `a: b: 1  a: c: 2`.
            Entry::Field { key, optional, value: Expr { kind: ExprKind::Map(entries), .. } } => {
                let leave = Step::Leave(&key.text, *optional);
                if self.0.pop_if(|last| *last == leave).is_none() {
                    self.0.push(Step::Enter(&key.text, *optional));
                }
                self.entries(entries);
                self.0.push(leave);
            }
            Entry::Field { key, optional, value } => {
                self.leaf(if *optional { "?:" } else { ":" }, &key.text);
                self.value(value);
            }
            Entry::AliasField { name, value } => {
                self.leaf("%:", &name.text);
                self.value(value);
            }
            Entry::Declare { name, value } => {
                self.leaf("%=", &name.text);
                self.value(value);
            }
            Entry::Template(value) => self.marked("&:", value),
            Entry::Embed(value) => self.marked("embed", value),
            Entry::Export { names, .. } => self.names("export", names.as_deref().unwrap_or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::parse;

    fn same(before: &str, after: &str) -> bool {
        super::same(&parse(before).unwrap(), &parse(after).unwrap())
    }

    #[test]
    fn only_layout_may_differ() {
        assert!(same("{'a': {b: {c: 1, d: 2}}}", "a: b: c: 1  a: b: d: 2"));
        for (before, after) in [
            ("a: {b: 1}  c: 2", "a: {b: 1, c: 2}"),
            ("a: b: 1  a?: c: 2", "a: {b: 1, c: 2}"),
            ("[a: b: 1, a: c: 2]", "[a: {b: 1, c: 2}]"),
            ("a: {b: 1} | 2", "a: b: 1 | 2"),
            ("a: {&: x}  a: {&: y}", "a: {&: x, &: y}"),
            ("[1, +2]", "[1 +2]"),
            ("[x, .y]", "[x .y]"),
            ("a: 'true'", "a: true"),
            ("a: ..b", "a: .b"),
            ("{%a} = @'f'", "{%a: %b} = @'f'"),
        ] {
            assert!(!same(before, after), "{before}");
        }
    }
}
