//! Writes a layout tree in the standard form.

use super::layout::{BROKEN, Block, Head, Line, Node, Shape, columns};

const PAGE_WIDTH: usize = 80;

pub fn page(page: &Block, capacity: usize) -> String {
    let mut printer = Printer { out: String::with_capacity(capacity), line_start: 0, breaks: 0 };
    // A statement of several lines has a blank line on each side.
    let mut last_was_tall = false;
    for (index, line) in page.lines.iter().enumerate() {
        let (start, breaks) = (printer.out.len(), printer.breaks);
        printer.notes(&line.before, 0);
        printer.member(line, page.lines.get(index + 1), 0, Lines::Statements);
        let tall = printer.breaks > breaks + 1;
        let set_apart = match last_was_tall {
            true => line.before.first() == Some(&""),
            false => !tall || line.before.contains(&""),
        };
        if index > 0 && !set_apart {
            printer.out.insert(start, '\n');
            printer.line_start += 1;
        }
        last_was_tall = tall;
    }
    if last_was_tall && page.closing.first().is_some_and(|note| !note.is_empty()) {
        printer.notes(&[""], 0);
    }
    printer.notes(&page.closing, 0);
    if !printer.out.is_empty() {
        printer.out.push('\n');
    }
    printer.out
}

struct Printer {
    out: String,
    line_start: usize,
    /// How many lines of code have been started.
    breaks: usize,
}

impl Printer {
    fn push(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn start_line(&mut self, indent: usize) {
        if !self.out.is_empty() {
            self.out.push('\n');
        }
        self.line_start = self.out.len();
        self.out.extend(std::iter::repeat_n(' ', indent));
    }

    fn code_line(&mut self, indent: usize) {
        self.breaks += 1;
        self.start_line(indent);
    }

    fn fits(&self, width: usize) -> bool {
        // No character takes more than four bytes, so a long line need not be counted.
        let line = &self.out[self.line_start..];
        line.len() + width <= PAGE_WIDTH
            || (line.len() <= 4 * PAGE_WIDTH && columns(line) + width <= PAGE_WIDTH)
    }

    fn notes(&mut self, notes: &[&str], indent: usize) {
        for note in notes {
            self.start_line(if note.is_empty() { 0 } else { indent });
            self.push(note);
        }
    }

    fn trailing(&mut self, comment: Option<&str>) {
        if let Some(comment) = comment {
            self.push(" ");
            self.push(comment);
        }
    }

    /// Comments in the middle of a value: the first ends this line, and the value goes on below them.
    fn interrupt(&mut self, comments: &[&str], indent: usize) {
        self.trailing(comments.first().copied());
        self.notes(comments.get(1..).unwrap_or_default(), indent);
        self.code_line(indent);
    }

    fn head(&mut self, head: &Head, spaced: bool) {
        let (name, sign) = head.parts();
        self.push(name);
        self.push(if spaced { sign } else { sign.trim_end() });
    }

    fn try_repeat(&mut self, line: &Line, indent: usize) -> bool {
        let (Head::Key { .. }, Shape::Map(_)) = (&line.head, &line.value.shape) else { return false };
        let (length, line_start, breaks) = (self.out.len(), self.line_start, self.breaks);
        let repeated = self.repeat(line, line.after, &mut String::new(), indent, false).is_some();
        if !repeated {
            self.out.truncate(length);
            (self.line_start, self.breaks) = (line_start, breaks);
        }
        repeated
    }

    /// Writes a map as one statement for each entry, all starting with `prefix`. Gives up if a line
    /// would be too wide, or a comment would have no place.
    fn repeat(
        &mut self,
        line: &Line,
        after: Option<&str>,
        prefix: &mut String,
        indent: usize,
        nested: bool,
    ) -> Option<()> {
        let outer = prefix.len();
        match line.head {
            _ if !line.inside.is_empty() => return None,
            Head::Key { .. } => prefix.extend(<[&str; 2]>::from(line.head.parts())),
            Head::Template => {
                self.code_line(indent);
                self.push(prefix);
                self.fits(line.width() + 4)
                    .then(|| self.flat_lines(std::slice::from_ref(line), "{ ", " }"))?;
                self.trailing(after);
                return Some(());
            }
            Head::None | Head::Alias(_) | Head::Declare(_) => return None,
        }
        let room = PAGE_WIDTH.checked_sub(indent + columns(prefix))?;
        let value = &line.value;
        match &value.shape {
            _ if value.width <= room && value.only_pair().is_none() => {
                self.code_line(indent);
                self.push(prefix);
                self.flat(value);
                self.trailing(after);
            }
            Shape::Map(block) if nested && is_record(block) => {
                let fits = |line: &Line| indent + 2 + statement_width(line) <= PAGE_WIDTH;
                block.lines.iter().all(fits).then(|| self.code_line(indent))?;
                self.push(prefix);
                self.block(block, ["{", "}"], indent, Lines::Entries);
                self.trailing(after);
            }
            Shape::Map(block @ Block { opening: None, lines, closing, stays_whole })
                if closing.is_empty() =>
            {
                let (last, _) = lines.split_last()?;
                // Formatting again would join these lines under the comment, as if it were about them all.
                let rejoins = value.only_pair().is_none() && width_below_comments(value) <= room;
                let indivisible = lines.len() > 1 && (*stays_whole || block.templates() > 1);
                if rejoins || indivisible || (after.is_some() && last.after.is_some()) {
                    return None;
                }
                for inner in lines {
                    self.notes(&inner.before, indent);
                    let after = inner.after.or(after.filter(|_| std::ptr::eq(inner, last)));
                    self.repeat(inner, after, prefix, indent, nested || lines.len() > 1)?;
                }
            }
            _ => return None,
        }
        prefix.truncate(outer);
        Some(())
    }

    /// One line of a block, with the comma that `next` may need and its comment.
    fn member(&mut self, line: &Line, next: Option<&Line>, indent: usize, lines: Lines) {
        let comma = next.is_some_and(|next| lines == Lines::Arguments || next.needs_comma());
        if lines == Lines::Statements && !comma && self.try_repeat(line, indent) {
            return;
        }
        self.code_line(indent);
        match (&line.head, line.link()) {
            (Head::None, Some(pair)) if lines == Lines::Entries => self.pair(pair, indent, false),
            (Head::None, _) => _ = self.value(&line.value, indent, indent),
            _ => self.pair(line, indent, lines == Lines::Statements),
        }
        if comma {
            self.push(",");
        }
        self.trailing(line.after);
    }

    fn pair<'l>(&mut self, mut line: &'l Line<'l>, mut indent: usize, mut in_statement: bool) {
        loop {
            in_statement &= matches!(line.head, Head::Key { .. });
            self.head(&line.head, line.inside.is_empty());
            if !line.inside.is_empty() {
                indent += 2;
                in_statement = false;
                self.interrupt(&line.inside, indent);
            }
            match line.link() {
                Some(next) => line = next,
                None => break,
            }
        }
        match &line.value.shape {
            Shape::Map(block) if in_statement && !block.is_empty() && !self.fits(line.value.width) => {
                self.block(block, ["{", "}"], indent, Lines::Statements);
            }
            _ => _ = self.value(&line.value, indent, indent + 2),
        }
    }

    /// Writes a value from the current column. An operator that starts a line is indented by `hang`.
    /// Gives the indent of the line where it ends.
    fn value(&mut self, node: &Node, mut indent: usize, hang: usize) -> usize {
        if self.fits(node.width) || (node.width < BROKEN && !holds_container(node)) {
            self.flat(node);
            return indent;
        }
        match &node.shape {
            Shape::Atom(text) => {
                self.push(text);
                self.line_start = self.out.len() - text.rsplit('\n').next().map_or(0, str::len);
            }
            Shape::Map(block) => self.block(block, ["{", "}"], indent, Lines::Entries),
            Shape::List(block) => self.block(block, ["[", "]"], indent, Lines::Entries),
            Shape::Call(name, block) => {
                self.push(name);
                self.arguments(block, indent);
            }
            Shape::Prefix(sign, value) => {
                self.push(sign);
                self.value(value, indent, hang);
            }
            Shape::Declare(line) => self.pair(line, indent, false),
            Shape::Chain(operator, operands) => {
                for (index, operand) in operands.iter().enumerate() {
                    if operand.on_new_line {
                        indent = hang;
                        self.interrupt(&operand.comments, hang);
                        self.push(operator.trim());
                        self.push(" ");
                    } else if index > 0 {
                        self.push(operator);
                    }
                    indent = self.value(&operand.value, indent, hang);
                }
            }
        }
        indent
    }

    /// A last argument that ends in brackets shares its lines with the call, as in `close({`.
    fn arguments(&mut self, block: &Block, indent: usize) {
        if let Some((last, first)) = block.lines.split_last()
            && !block.has_notes()
            && hugs(&last.value)
            && (first.is_empty()
                || self.fits(first.iter().map(|line| line.value.width + 2).sum::<usize>() + 2))
        {
            self.push("(");
            for line in first {
                self.flat(&line.value);
                self.push(", ");
            }
            self.value(&last.value, indent, indent + 2);
            self.push(")");
        } else {
            self.block(block, ["(", ")"], indent, Lines::Arguments);
        }
    }

    fn block(&mut self, block: &Block, [open, close]: [&str; 2], indent: usize, lines: Lines) {
        self.push(open);
        self.trailing(block.opening);
        for (index, line) in block.lines.iter().enumerate() {
            self.notes(&line.before, indent + 2);
            self.member(line, block.lines.get(index + 1), indent + 2, lines);
        }
        self.notes(&block.closing, indent + 2);
        if !block.is_empty() {
            self.code_line(indent);
        }
        self.push(close);
    }

    fn flat(&mut self, node: &Node) {
        match &node.shape {
            Shape::Atom(text) => self.push(text),
            Shape::Map(block) if block.lines.is_empty() => self.push("{}"),
            Shape::Map(block) => self.flat_lines(&block.lines, "{ ", " }"),
            Shape::List(block) => self.flat_lines(&block.lines, "[", "]"),
            Shape::Call(name, block) => {
                self.push(name);
                self.push("(");
                self.flat_values(block.lines.iter().map(|line| &line.value), ", ");
                self.push(")");
            }
            Shape::Prefix(sign, value) => {
                self.push(sign);
                self.flat(value);
            }
            Shape::Declare(line) => self.flat_line(line),
            Shape::Chain(operator, operands) => {
                self.flat_values(operands.iter().map(|operand| &operand.value), operator);
            }
        }
    }

    fn flat_values<'l>(&mut self, values: impl Iterator<Item = &'l Node<'l>>, between: &str) {
        for (index, value) in values.enumerate() {
            if index > 0 {
                self.push(between);
            }
            self.flat(value);
        }
    }

    fn flat_lines(&mut self, lines: &[Line], open: &str, close: &str) {
        self.push(open);
        for (index, line) in lines.iter().enumerate() {
            if index > 0 {
                self.push(if line.needs_comma() { ", " } else { " " });
            }
            self.flat_line(line);
        }
        self.push(close);
    }

    fn flat_line(&mut self, line: &Line) {
        self.head(&line.head, line.is_spaced());
        match line.link() {
            Some(next) => self.flat_line(next),
            None => self.flat(&line.value),
        }
    }
}

/// What the lines of a block are.
#[derive(Clone, Copy, PartialEq)]
enum Lines {
    /// The pairs of the document or of its plain maps. Only there may a key be said again.
    Statements,
    Entries,
    Arguments,
}

/// Whether a map is several plain values, which read better together than under a repeated prefix.
fn is_record(block: &Block) -> bool {
    block.lines.len() > 1 && !block.lines.iter().any(|line| matches!(line.value.shape, Shape::Map(_)))
}

fn statement_width(line: &Line) -> usize {
    line.width() + usize::from(!line.is_spaced())
}

/// The width of a map once the comments above its first statement have moved out of it.
fn width_below_comments(node: &Node) -> usize {
    let Shape::Map(Block { opening: None, lines, closing, .. }) = &node.shape else { return node.width };
    let Some((first, rest)) = lines.split_first().filter(|_| closing.is_empty()) else { return node.width };
    if lines.iter().any(|line| line.after.is_some()) || rest.iter().any(|line| !line.before.is_empty()) {
        return node.width;
    }
    let first = match first.head {
        Head::Key { .. } if first.inside.is_empty() && matches!(first.value.shape, Shape::Map(_)) => {
            let (name, sign) = first.head.parts();
            // A chain has neither braces nor the space before them.
            let saved = if first.value.only_pair().is_some() { 5 } else { 0 };
            columns(name) + sign.len() + width_below_comments(&first.value) - saved
        }
        _ => first.width(),
    };
    first + rest.iter().map(|line| line.width() + 1).sum::<usize>() + 4
}

fn holds_container(node: &Node) -> bool {
    match &node.shape {
        Shape::Atom(_) => false,
        Shape::Map(block) | Shape::List(block) => !block.lines.is_empty(),
        Shape::Call(_, block) => block.lines.iter().any(|line| holds_container(&line.value)),
        Shape::Prefix(_, value) => holds_container(value),
        Shape::Declare(line) => holds_container(&line.value),
        Shape::Chain(_, operands) => operands.iter().any(|operand| holds_container(&operand.value)),
    }
}

fn hugs(node: &Node) -> bool {
    match &node.shape {
        Shape::Atom(_) => node.width == BROKEN,
        Shape::Declare(_) => false,
        Shape::Map(block) | Shape::List(block) => !block.is_empty(),
        Shape::Call(_, block) => block.lines.last().is_some_and(|last| hugs(&last.value)),
        Shape::Prefix(_, value) => hugs(value),
        Shape::Chain(_, operands) => {
            operands.iter().all(|operand| !operand.on_new_line)
                && operands.last().is_some_and(|last| hugs(&last.value))
        }
    }
}
