//! Canon, the one-line text of a value, and the hash form, which also shows seals and marks.

use std::borrow::Cow;
use std::fmt::Write;
use std::hash::BuildHasher;
use std::rc::Rc;

use aontu_data::write_json_string;
use rustc_hash::FxBuildHasher;

use super::document::{Numbers, rewrite_mentions, without_mentions};
use super::{
    Alternative, Check, Choice, Limits, Notes, Rule, Shape, Summary, Template, Value, Waiting, Written,
};
use crate::{Kind, Scalar, deeper};

/// The most members of one value that its sketch takes in.
const MOST_SKETCHED: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// The hash form: `close`, `type` and `hide` are written, and an order that means nothing is sorted.
    pub wrappers: bool,
    /// Each scalar is written as its kind.
    pub types: bool,
    /// Values below this many levels are written as `top`.
    pub depth: Option<usize>,
    /// `meta` and `deprecate` are left out.
    pub without_notes: bool,
}

#[derive(Default)]
pub(crate) struct Printer {
    out: String,
    style: Style,
    /// Each kind is written as the one above it, as `super()` has it.
    lifted: bool,
    /// A list without a template that is written here has exactly its length.
    in_alternative: bool,
    level: usize,
    /// All that a value holds is written, for comparison: the text is no longer the language's.
    is_exhaustive: bool,
    /// Outside the hash form, a template that stands alone is written as what it comes to. Pins keep its text.
    keeps_templates: bool,
    /// The recursive aliases' numbers, once they are known.
    pub(super) numbers: Rc<Numbers>,
}

impl Scalar {
    pub fn canon(&self) -> String {
        let mut out = String::new();
        self.write_canon(&mut out);
        out
    }

    pub(crate) fn write_canon(&self, out: &mut String) {
        match self {
            Scalar::Null | Scalar::Bool(_) => self.write_json(out),
            Scalar::Number(number) => number.write_canon(out),
            Scalar::Text(text) => write_json_string(out, text),
            Scalar::Address(address) => out.extend(["path(", address, ")"]),
        }
    }
}

impl Limits {
    pub fn canon(&self) -> String {
        let mut out = String::with_capacity(32);
        let mut atom = |name: &str, write: &dyn Fn(&mut String)| {
            out.extend([if out.is_empty() { "" } else { "&" }, name, "("]);
            write(&mut out);
            out.push(')');
        };
        for (bound, names) in [(&self.lower, ["min", "above"]), (&self.upper, ["max", "below"])] {
            if let Some(bound) = bound {
                atom(names[usize::from(bound.strict)], &|out| bound.value.write_canon(out));
            }
        }
        if !self.excluded.is_empty() {
            atom("neq", &|out| {
                for (index, (scalar, _)) in self.excluded.iter().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    scalar.write_canon(out);
                }
            });
        }
        self.multiples.iter().for_each(|(factor, _)| atom("multiple", &|out| factor.write_canon(out)));
        self.patterns
            .iter()
            .for_each(|(pattern, _)| atom("re", &|out| write_json_string(out, pattern.source())));
        self.formats
            .iter()
            .for_each(|(format, _)| atom("format", &|out| write_json_string(out, format.name())));
        self.length
            .iter()
            .for_each(|(count, _)| atom("length", &|out| out.extend(["integer&", &count.canon()])));
        for (key, _) in &self.unique {
            atom("unique", &|out| key.iter().for_each(|key| write_json_string(out, key)));
        }
        out
    }

    /// The count of `nof` or `contains`: one number, or its atoms.
    fn count_canon(&self) -> String {
        match self.whole_range() {
            (Some(least), Some(greatest)) if least == greatest => least.to_string(),
            _ => self.canon(),
        }
    }
}

/// A kind and its atoms. `number` and `string` go unsaid where an atom implies them.
pub(crate) fn describe_kind(kind: Kind, limits: Option<&Limits>) -> String {
    match limits {
        None => kind.name().to_owned(),
        Some(limits) if kind == Kind::Top || Some(kind) == limits.domain() => limits.canon(),
        Some(limits) => format!("{}&{}", kind.name(), limits.canon()),
    }
}

impl Value {
    pub fn canon(&self) -> String {
        self.print(Style::default())
    }

    pub fn print(&self, style: Style) -> String {
        let text = Printer { style, ..Printer::default() }.text(self);
        if text.contains('\u{1}') { without_mentions(&text) } else { text }
    }

    /// Canon as a pin holds it, inside a note or an expression.
    pub(crate) fn pinned_canon(&self) -> String {
        without_mentions(&Printer { keeps_templates: true, ..Printer::default() }.text(self))
    }

    /// Canon, with the marks and seals that it leaves out.
    pub fn canon_with_wrappers(&self) -> String {
        self.print(Printer::hash_form().style)
    }

    /// The same for two values with one `identity`, and quick to work out: it looks this many levels down.
    pub(crate) fn sketch(&self, levels: u8) -> u64 {
        let inner = |value: &Value| levels.checked_sub(1).map_or(0, |levels| value.sketch(levels));
        let held: u64 = match &self.shape {
            Shape::Scalar(Scalar::Text(text)) => FxBuildHasher.hash_one(text),
            Shape::Kind(_) => {
                let pattern = self.limits.as_ref().and_then(|limits| limits.patterns.first());
                FxBuildHasher.hash_one(pattern.map(|(pattern, _)| pattern.source()))
            }
            Shape::Map(map) => {
                let fields = map.fields.iter().take(MOST_SKETCHED);
                fields.fold(0, |all, field| FxBuildHasher.hash_one((all, &field.key, inner(&field.value))))
            }
            Shape::List(list) => list
                .items
                .iter()
                .take(MOST_SKETCHED)
                .fold(0, |all, item| FxBuildHasher.hash_one((all, inner(item)))),
            // The order of alternatives may mean nothing.
            Shape::Choice(choice) if choice.alternatives.len() <= MOST_SKETCHED => {
                choice.alternatives.iter().map(|one| inner(&one.value)).max().unwrap_or(0)
            }
            _ => 0,
        };
        FxBuildHasher.hash_one((std::mem::discriminant(&self.shape), held))
    }

    /// The same for two values only if they hold the same, and their templates are written alike.
    pub(crate) fn identity(&self) -> String {
        let text = Printer::hash_form().text(self);
        if self.summary.height == 0 && !matches!(self.shape, Shape::Choice(_)) {
            text
        } else {
            text + &Printer::exhaustive().text(self)
        }
    }
}

impl super::Template {
    /// As it was written, with references and calls kept.
    pub fn canon(&self) -> String {
        without_mentions(self.text.text())
    }
}

impl Check {
    pub fn canon(&self) -> String {
        self.print(Style::default())
    }

    pub fn print(&self, style: Style) -> String {
        let mut printer = Printer { style, ..Printer::default() };
        printer.check(self);
        without_mentions(&printer.out)
    }

    /// The same for two checks only if they mean the same.
    pub(crate) fn identity(&self) -> String {
        let mut printer = Printer::hash_form();
        printer.check(self);
        printer.out
    }
}

impl Waiting {
    /// In canon.
    pub fn expressions(&self) -> Vec<String> {
        self.residuals.iter().map(super::Residual::canon).collect()
    }
}

impl Printer {
    pub fn hash_form() -> Printer {
        Printer { style: Style { wrappers: true, ..Style::default() }, ..Printer::default() }
    }

    pub fn exhaustive() -> Printer {
        Printer { is_exhaustive: true, ..Printer::hash_form() }
    }

    pub fn text(&mut self, value: &Value) -> String {
        self.aside(|printer| printer.value(value))
    }

    /// Prints apart from the rest, for text that is sorted or compared.
    fn aside(&mut self, print: impl FnOnce(&mut Printer)) -> String {
        let outer = std::mem::take(&mut self.out);
        print(self);
        std::mem::replace(&mut self.out, outer)
    }

    fn sort(&self, texts: &mut [impl AsRef<str>]) {
        let number = |alias, name: &str| {
            self.numbers.get(&alias).map_or_else(|| name.to_owned(), |number| format!("{number:09}"))
        };
        texts.sort_by_cached_key(|text| rewrite_mentions(text.as_ref(), number));
    }

    fn value(&mut self, value: &Value) {
        let wrappers = self.style.wrappers;
        let notes = value.notes.as_deref().filter(|_| !self.style.without_notes);
        let name = value.name.as_deref().filter(|_| self.level > 0);
        let is_closed = match &value.shape {
            _ if name.is_some() => false,
            Shape::Map(map) => map.closed.is_some(),
            Shape::List(list) => list.closed.is_some(),
            _ => false,
        };
        let marks = [(value.marks.hidden, "hide("), (value.marks.typed, "type("), (is_closed, "close(")];
        let marks = marks.iter().filter(|(applies, _)| *applies && wrappers);
        self.out.push_str(if notes.is_some_and(|notes| !notes.meta.is_empty()) { "meta(" } else { "" });
        self.out.push_str(if notes.is_some_and(|notes| notes.deprecation.is_some()) {
            "deprecate("
        } else {
            ""
        });
        self.out.extend(marks.clone().map(|(_, opening)| *opening));
        match name {
            Some(name) => self.out.push_str(name),
            None => self.bare(value, is_closed && wrappers),
        }
        self.out.extend(marks.filter(|(_, opening)| *opening != "close(").map(|_| ')'));
        if let Some(notes) = notes {
            self.close_notes(notes);
        }
    }

    fn close_notes(&mut self, notes: &Notes) {
        if let Some(deprecation) = &notes.deprecation {
            let fields = [
                ("msg", &deprecation.message),
                ("since", &deprecation.since),
                ("use", &deprecation.replacement),
            ];
            let fields =
                fields.into_iter().filter_map(|(key, text)| Some((key, Scalar::Text(text.clone()?).canon())));
            self.close_with_record(fields.collect());
        }
        if !notes.meta.is_empty() {
            self.close_with_record(
                notes.meta.iter().map(|(key, value)| (key.as_str(), value.pinned_canon())).collect(),
            );
        }
    }

    fn close_with_record(&mut self, fields: Vec<(&str, String)>) {
        for (index, (key, text)) in fields.iter().enumerate() {
            let _ = write!(self.out, ",{}\"{key}\":{text}", if index == 0 { "{" } else { "" });
        }
        self.out.push_str(if fields.is_empty() { ")" } else { "})" });
    }

    /// The shape and the atoms. A `close(` that is open ends between them.
    fn bare(&mut self, value: &Value, ends_close: bool) {
        let start = self.out.len();
        let calls = value.link.iter().flat_map(|link| &link.calls);
        let mut limits = value.limits.as_deref();
        match &value.shape {
            Shape::Conflict(_) => self.out.push_str("nil"),
            // The hash form must parse back, so it names a reserved key, which no document has.
            Shape::Absent if self.style.wrappers => self.out.push_str(r#"maybe($."\u0000aontu_")"#),
            Shape::Absent => self.out.push_str("maybe()"),
            Shape::Scalar(scalar) if self.style.types => self.out.push_str(scalar.kind().name()),
            Shape::Scalar(scalar) => scalar.write_canon(&mut self.out),
            Shape::Kind(kind) if self.lifted && limits.is_none() => self.out.push_str(kind.parent().name()),
            Shape::Kind(kind) => {
                calls.clone().for_each(|call| self.operand(start, call.text()));
                if *kind != Kind::Top || limits.is_some() || (value.checks.is_empty() && value.link.is_none())
                {
                    self.operand(start, &describe_kind(*kind, limits.take()));
                }
            }
            Shape::Map(map) => {
                let members = map
                    .fields
                    .iter()
                    .map(|field| (Some((field.key.as_str(), field.optional)), &*field.value));
                self.container(['{', '}'], &map.template, members);
            }
            Shape::List(list) if self.is_exhaustive => {
                self.container(['[', ']'], &list.template, list.items.iter().map(|item| (None, &**item)));
                self.out.push_str(if list.exact { "!" } else { "" });
            }
            Shape::List(list) => {
                // Only an alternative without a template has an exact length, so the hash form writes one.
                let is_held =
                    self.style.wrappers && list.exact && (list.template.is_some() || !self.in_alternative);
                let outer = self.in_alternative;
                self.in_alternative |= is_held && list.template.is_none();
                self.out.push_str(if is_held { "(" } else { "" });
                self.container(['[', ']'], &list.template, list.items.iter().map(|item| (None, &**item)));
                self.in_alternative = outer;
                match list.template {
                    _ if !is_held => {}
                    Some(_) => self.out.extend(["&([", &vec!["top"; list.items.len()].join(","), "]|nil))"]),
                    None => self.out.push_str("|nil)"),
                }
            }
            Shape::Choice(choice) if self.is_exhaustive => self.every_alternative(choice),
            Shape::Choice(choice) => {
                let outer = std::mem::replace(&mut self.in_alternative, true);
                self.choice(choice);
                self.in_alternative = outer;
            }
            Shape::Recursion(recursion) => self.out.push_str(recursion.text.text()),
            Shape::Waiting(waiting) => {
                let mut texts: Vec<Cow<'_, str>> =
                    waiting.residuals.iter().map(|residual| (&**residual.text.text()).into()).collect();
                self.sort(&mut texts);
                let rest = self.text(&waiting.rest);
                if rest != "top" {
                    // A kind reads best before the atoms that wait.
                    let place = if matches!(waiting.rest.shape, Shape::Kind(_)) { 0 } else { texts.len() };
                    texts.insert(place, rest.into());
                }
                match texts.as_slice() {
                    [only] => self.out.push_str(only),
                    several => several.iter().for_each(|text| self.operand(start, &as_operand(text))),
                }
                self.out.push_str(if self.is_exhaustive && waiting.is_exact { "!" } else { "" });
            }
        }
        self.out.push_str(if ends_close { ")" } else { "" });
        if let Some(text) = limits.map(|limits| open_limits(value, limits)).filter(|text| !text.is_empty()) {
            self.operand(start, &text);
        }
        let mut checks: Vec<String> =
            value.checks.iter().map(|check| self.aside(|printer| printer.check(check))).collect();
        if self.style.wrappers {
            self.sort(&mut checks);
        }
        checks.iter().for_each(|check| self.operand(start, check));
        if !matches!(value.shape, Shape::Kind(_)) {
            calls.for_each(|call| self.operand(start, call.text()));
        }
    }

    /// One more operand of the meet that began at `start`.
    fn operand(&mut self, start: usize, text: &str) {
        self.out.push_str(if self.out.len() > start { "&" } else { "" });
        self.out.push_str(text);
    }

    fn container<'v>(
        &mut self,
        brackets: [char; 2],
        template: &Option<Template>,
        members: impl Iterator<Item = (Option<(&'v str, bool)>, &'v Value)>,
    ) {
        self.out.push(brackets[0]);
        let opened = self.out.len();
        self.level += 1;
        let is_cut = self.style.depth.is_some_and(|depth| self.level >= depth);
        if let Some(template) = template {
            self.out.push_str("&:");
            let is_reshaped = self.style.types || self.style.depth.is_some();
            let may_reduce = !self.style.wrappers && !self.keeps_templates;
            let is_reduced = |value: &Value| {
                may_reduce && value.summary.has(Summary::LIMITED) && !value.summary.has(Summary::PLACED)
            };
            match template.value.summary.has(Summary::REFERS | Summary::DYNAMIC | Summary::CONFLICT) {
                _ if is_cut => self.out.push_str("top"),
                _ if self.is_exhaustive || self.style.without_notes => {
                    deeper(self.level, || self.value(&template.value))
                }
                false if is_reshaped || is_reduced(&template.value) => self.value(&template.value),
                _ => self.out.push_str(template.text.text()),
            }
        }
        for (key, member) in members {
            self.out.push_str(if self.out.len() > opened { "," } else { "" });
            if let Some((key, optional)) = key {
                write_json_string(&mut self.out, key);
                self.out.push_str(if optional { "?:" } else { ":" });
            }
            if is_cut { self.out.push_str("top") } else { deeper(self.level, || self.value(member)) }
        }
        self.level -= 1;
        self.out.push(brackets[1]);
    }

    fn alternative(&mut self, alternative: &Alternative) -> String {
        let text = self.text(&alternative.value);
        match alternative.rank {
            0 => text,
            rank => "*".repeat(rank.into()) + &as_default(&text),
        }
    }

    fn every_alternative(&mut self, choice: &Choice) {
        let text = |one: &Alternative| self.alternative(one) + if one.implied { "?" } else { "" };
        let mut texts: Vec<String> = choice.alternatives.iter().map(text).collect();
        self.sort(&mut texts);
        self.out.extend(["(", &texts.join("|"), ")"]);
    }

    /// Canon leaves out what a default admits as an override. The hash form writes it where it is not
    /// just the default's own kind.
    fn choice(&mut self, choice: &Choice) {
        let is_lone = choice.written().count() == 1;
        let (mut texts, mut overrides, mut natural) = (Vec::new(), Vec::new(), String::new());
        for alternative in choice.alternatives.iter() {
            if !alternative.implied {
                let is_container = matches!(alternative.value.shape, Shape::Map(_) | Shape::List(_));
                if self.style.wrappers && alternative.rank > 0 && (is_lone || is_container) {
                    natural = self.admitted(&alternative.value, true);
                }
                texts.push(self.alternative(alternative));
            } else if self.style.wrappers {
                let text = self.admitted(&alternative.value, false);
                if is_lone {
                    overrides.push(text)
                } else {
                    texts.extend(Some(text).filter(|text| *text != natural))
                }
            }
        }
        if self.style.wrappers && choice.multiplied {
            self.sort(&mut texts);
        }
        self.out.push_str(&texts.join("|"));
        if self.style.wrappers && is_lone {
            self.sort(&mut overrides);
            // A lone default that admits nothing else differs from one that admits its kind.
            let itself = choice
                .written()
                .filter(|_| overrides.is_empty())
                .map(|only| self.admitted(&only.value, false))
                .next();
            let admitted = itself.unwrap_or_else(|| overrides.join("|"));
            if admitted != natural {
                self.out.extend(["&", &as_operand(&admitted)]);
            }
        }
    }

    /// What a value admits, or its `super()` does: its text without the notes.
    fn admitted(&self, value: &Value, lifted: bool) -> String {
        let style = Style { types: lifted, ..self.style };
        let mut printer = Printer {
            style,
            lifted,
            in_alternative: true,
            level: self.level,
            is_exhaustive: false,
            keeps_templates: self.keeps_templates,
            numbers: self.numbers.clone(),
            out: String::new(),
        };
        printer.value(&Value { notes: None, ..value.clone() });
        printer.out
    }

    fn check(&mut self, check: &Check) {
        let (name, first, last) = match &check.rule {
            Rule::Must { message, .. } => ("must", None, Some(Scalar::Text(message.clone()).canon())),
            Rule::Nof { count, .. } => ("nof", Some(count.count_canon()), None),
            Rule::When { .. } => ("when", None, None),
            Rule::Contains { count, .. } => {
                ("contains", None, Some(count.count_canon()).filter(|count| count != "min(1)"))
            }
            Rule::Keys(_) => ("keys", None, None),
            Rule::Members { .. } => ("members", None, None),
            Rule::Rest { .. } => ("rest", None, None),
        };
        let mut inner = Printer {
            style: Style { types: false, depth: None, ..self.style },
            level: self.level + 1,
            is_exhaustive: self.is_exhaustive,
            keeps_templates: self.keeps_templates,
            numbers: self.numbers.clone(),
            ..Printer::default()
        };
        let conditions = check
            .rule
            .conditions()
            .into_iter()
            .map(|condition| inner.aside(|inner| deeper(inner.level, || inner.value(condition))));
        let arguments: Vec<String> = first.into_iter().chain(conditions).chain(last).collect();
        self.out.extend([name, "(", &arguments.join(","), ")"]);
    }
}

/// A container's atoms. A lower bound that it meets, and cannot come to break, goes unsaid.
fn open_limits(container: &Value, limits: &Limits) -> String {
    let is_met = |count: &Limits| {
        count.upper.is_none()
            && count.excluded.is_empty()
            && count.multiples.is_empty()
            && count.admits_count(container.certain_members().len())
    };
    match &limits.length {
        Some((count, _)) if is_met(count) => Limits { length: None, ..limits.clone() }.canon(),
        _ => limits.canon(),
    }
}

/// Whether one of these operators stands outside every bracket and string.
pub(super) fn has_outer(text: &str, operators: &[u8]) -> bool {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    text.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ => return depth == 0 && operators.contains(&byte),
        }
        false
    })
}

pub(crate) fn as_operand(text: &str) -> Cow<'_, str> {
    if has_outer(text, b"|") { format!("({text})").into() } else { text.into() }
}

fn as_default(text: &str) -> Cow<'_, str> {
    let is_number = text.parse::<f64>().is_ok();
    if !is_number && has_outer(text, b"|&+") { format!("({text})").into() } else { text.into() }
}

/// `(a&b)&c`, grouped as the canon of that expression would be.
pub(crate) fn meet_of(operands: &[Written]) -> String {
    let grouped = |text: String| if has_outer(&text, b"&|") { format!("({text})") } else { text };
    let texts = operands.iter().map(|text| text.text().to_string());
    match operands.len() {
        ..=crate::program::LONGEST_GROUPED => {
            texts.reduce(|met, next| grouped(met) + "&" + &grouped(next)).unwrap_or_default()
        }
        _ => texts.map(grouped).collect::<Vec<_>>().join("&"),
    }
}

/// Cuts a text that would not fit in a message.
pub(crate) fn shorten(mut text: String) -> String {
    const LONGEST: usize = 200;
    if let Some((cut, _)) = text.char_indices().nth(LONGEST) {
        text.replace_range(cut.., "...");
    }
    text
}
