//! Changing values through an overlay, only as far as the model bears it.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use aontu_data::{position, write_json_string};
use aontu_eval::{Code, LoadError, Loader, Model, Path, Source, Step, deeper};
use aontu_syntax::ast::{Entry, Expr, ExprKind, Item};
use aontu_vet::{Checker, Finding, FindingSite, Options, Position, Role, Severity, Verdict};
use serde_json::{Value as Json, json};

use crate::assignment::{Assignment, Spelling, WRAPPERS};
use crate::report::Report;
use crate::{shorten, visible};

pub struct SetRequest<'r> {
    pub entry: Source,
    /// With no bytes, if it does not exist yet.
    pub overlay: Source,
    /// Each is `PATH=VALUE`.
    pub assignments: &'r [String],
    /// Replace a value that the overlay holds, instead of appending to it.
    pub in_place: bool,
}

/// The overlay as it would be, and what `vet` makes of it.
#[derive(Clone, Debug)]
pub struct Change {
    pub overlay: String,
    name: String,
    verdict: Verdict,
    findings: Vec<Finding>,
    appended: Vec<String>,
    replaced: Vec<Replacement>,
}

#[derive(Clone, Debug)]
struct Replacement {
    path: Path,
    row: usize,
    col: usize,
    from: String,
    to: String,
}

/// Something that the overlay says at a path.
struct Said {
    range: Range<usize>,
    is_literal: bool,
    /// It stands among other operands or items, which a looser expression would run into.
    is_operand: bool,
}

/// Gives other text wherever the entry includes the overlay.
struct Overlaid<'l> {
    loader: &'l mut dyn Loader,
    overlay: &'l Source,
}

/// The `model set` verb, short of writing the file. Each loader serves the includes of its document.
pub fn set(
    request: SetRequest<'_>,
    entry_loader: &mut dyn Loader,
    overlay_loader: &mut dyn Loader,
) -> Change {
    let SetRequest { entry, mut overlay, assignments, in_place } = request;
    let mut change = Change {
        overlay: String::from_utf8_lossy(&overlay.bytes).into_owned(),
        name: overlay.name.clone(),
        verdict: Verdict::Valid,
        findings: Vec::new(),
        appended: Vec::new(),
        replaced: Vec::new(),
    };
    if change.overlay.as_bytes() != overlay.bytes {
        return change.refused(Verdict::Invalid, Code::Syntax, "the overlay is not UTF-8 text".into());
    }
    let mut parsed = Vec::new();
    for text in assignments {
        let assignment =
            Assignment::split(text).filter(|it| !it.path.steps().is_empty() && !it.value.is_empty());
        match assignment.map(|assignment| (assignment.spelling(), assignment)) {
            Some((Spelling::Several, _)) | None => {
                return change.refused(
                    Verdict::Error,
                    Code::PatchAssignment,
                    format!("this is not PATH=VALUE with one value: {}", shorten(text, 200)),
                );
            }
            Some((spelling, assignment)) => parsed.push((spelling, assignment)),
        }
    }
    for (spelling, assignment) in parsed {
        match spelling {
            Spelling::One { range, has_operator }
                if in_place && change.replace(&assignment, range.clone(), has_operator) => {}
            Spelling::One { .. } => change.append(&assignment),
            // A later assignment must not get the chance to close what this one leaves open.
            Spelling::Several | Spelling::Malformed => {
                change.append(&assignment);
                change.verdict = Verdict::Invalid;
                break;
            }
        }
    }
    overlay.bytes = change.overlay.clone().into_bytes();
    let (verdict, findings) = vet(entry, overlay, entry_loader, overlay_loader);
    change.verdict = change.verdict.max(verdict);
    change.findings.extend(findings);
    change
}

fn vet(
    entry: Source,
    overlay: Source,
    entry_loader: &mut dyn Loader,
    overlay_loader: &mut dyn Loader,
) -> (Verdict, Vec<Finding>) {
    // The entry is judged without the overlay, so that a bad value is never blamed on it.
    let blank = Source { bytes: Vec::new(), ..overlay.clone() };
    let mut load =
        |overlay| Model::load_schema(entry.clone(), &mut Overlaid { loader: entry_loader, overlay });
    // An entry that includes the overlay may also refer to what only the overlay declares.
    let model = match load(&blank).or_else(|_| load(&overlay)) {
        Ok(model) => Arc::new(model),
        Err(failure) => return (Verdict::Error, aontu_vet::Report::broken_schema(&failure).findings),
    };
    match Checker::new(model, Path::default(), Options::default()) {
        Ok(checker) => {
            let outcome = checker.check_language(overlay, overlay_loader, None);
            (outcome.verdict, outcome.findings.into_owned())
        }
        Err(finding) => (Verdict::Error, vec![*finding]),
    }
}

impl Change {
    /// Whether the overlay may be written: nothing in it conflicts, though something may still be missing.
    pub fn holds(&self) -> bool {
        self.verdict <= Verdict::Incomplete
    }

    pub fn report(&self, written: bool) -> Report {
        let name = visible(&self.name);
        let mut text = format!("verdict: {}\n", self.verdict.name());
        let mut remarks: String = self.findings.iter().map(Finding::to_string).collect();
        if self.holds() {
            for Replacement { row, col, from, to, .. } in &self.replaced {
                let done = if written { "replaced" } else { "would replace" };
                let _ = writeln!(text, "{done}: {name}:{row}:{col} {} -> {}", visible(from), visible(to));
            }
            let _ = if written { writeln!(text, "wrote: {name}") } else { writeln!(text, "(dry run)") };
        } else {
            remarks = format!("{}\n{remarks}", std::mem::take(&mut text));
        }
        let replaced = self.replaced.iter().map(|Replacement { path, row, col, from, to }| {
            json!({ "path": path.to_string(), "file": self.name, "row": row, "col": col, "from": from, "to": to })
        });
        let json = json!({
            "verdict": self.verdict.name(),
            "findings": self.findings.iter().map(Finding::to_json).collect::<Json>(),
            "written": written,
            "overlay": self.overlay,
            "appended": self.appended,
            "replaced": replaced.collect::<Json>(),
        });
        Report { remarks, ..Report::new(self.verdict.exit_code(), json, text) }
    }

    fn refused(mut self, verdict: Verdict, code: Code, message: String) -> Change {
        self.findings.push(Finding { message, ..Finding::new(code, "$") });
        Change { verdict, ..self }
    }

    fn append(&mut self, assignment: &Assignment) {
        let mut line = String::new();
        for step in assignment.path.steps() {
            write_json_string(&mut line, &step.text());
            line.push_str(": ");
        }
        line.push_str(&assignment.value);
        let newline = if self.overlay.contains("\r\n") { "\r\n" } else { "\n" };
        let is_ended = self.overlay.trim_start_matches('\u{feff}').is_empty() || self.overlay.ends_with('\n');
        self.overlay.extend([if is_ended { "" } else { newline }, &line, newline]);
        self.appended.push(line);
    }

    /// False, with a warning if the overlay says something there, unless it holds exactly one literal.
    fn replace(&mut self, assignment: &Assignment, value: Range<usize>, has_operator: bool) -> bool {
        let text = self.overlay.trim_start_matches('\u{feff}');
        let mut said = Vec::new();
        if let Ok(tree) = aontu_syntax::parse(text) {
            find(&tree, assignment.path.steps(), Way::default(), &mut said);
        }
        let literals: Vec<&Said> = said.iter().filter(|said| said.is_literal).collect();
        let (code, message, sites) = match literals[..] {
            [only] => {
                let to = assignment.value.get(value).unwrap_or(&assignment.value);
                let to = if has_operator && only.is_operand { format!("({to})") } else { to.into() };
                let (row, col) = position(text.as_bytes(), only.range.start);
                let from = text[only.range.clone()].into();
                let start = self.overlay.len() - text.len() + only.range.start;
                self.overlay.replace_range(start..start + only.range.len(), &to);
                self.replaced.push(Replacement { path: assignment.path.clone(), row, col, from, to });
                return true;
            }
            [] if said.is_empty() => return false,
            [] => (
                Code::PatchNotEditable,
                "the overlay holds no plain value here to replace, so the new one is appended",
                said.iter().collect(),
            ),
            _ => (
                Code::PatchAmbiguous,
                "the overlay sets this path in several places, so the new value is appended",
                literals,
            ),
        };
        let site = |said: &&Said| {
            let ((row, col), src) =
                (position(text.as_bytes(), said.range.start), shorten(&text[said.range.clone()], 200));
            FindingSite {
                role: Role::Data,
                file: self.name.clone(),
                position: Some(Position { row, col }),
                value: src.clone(),
                src,
            }
        };
        let sites = sites.iter().map(site).collect();
        self.findings.push(Finding {
            severity: Severity::Warning,
            message: message.into(),
            sites,
            ..Finding::new(code, &assignment.path)
        });
        false
    }
}

#[derive(Clone, Copy, Default)]
struct Way {
    depth: usize,
    /// A template speaks of every member, so it is never edited for one.
    in_template: bool,
    is_operand: bool,
}

/// Collects what an expression says at the path below it.
fn find(expression: &Expr<'_>, path: &[Step], way: Way, said: &mut Vec<Said>) {
    let way = Way { depth: way.depth + 1, ..way };
    let mut enter = |part, path, way: Way| deeper(way.depth, || find(part, path, way, said));
    match (&expression.kind, path.split_first()) {
        (ExprKind::Meet(parts), _) => {
            parts.iter().for_each(|part| enter(part, path, Way { is_operand: true, ..way }))
        }
        (ExprKind::Group(part), _) => enter(part, path, way),
        (ExprKind::Call(name, arguments), _) if WRAPPERS.contains(&name.text.as_ref()) => {
            arguments.iter().take(1).for_each(|part| enter(part, path, Way { is_operand: true, ..way }));
        }
        (ExprKind::Map(entries), Some((step, rest))) => {
            for entry in entries {
                match entry {
                    Entry::Field { key, value, .. } if key.text == step.text() => {
                        enter(value, rest, Way { is_operand: false, ..way })
                    }
                    Entry::Template(template) => enter(template, rest, Way { in_template: true, ..way }),
                    _ => {}
                }
            }
        }
        (ExprKind::List(items), Some((step, rest))) => {
            let mut values = items
                .iter()
                .filter_map(|item| if let Item::Value(value) = item { Some(value) } else { None });
            step.index()
                .and_then(|index| values.nth(index))
                .into_iter()
                .for_each(|value| enter(value, rest, Way { is_operand: true, ..way }));
        }
        // A default is there to be overridden.
        (_, Some(_)) | (ExprKind::Default(_), None) => {}
        (_, None) => said.push(Said {
            range: expression.span.start as usize..expression.span.end as usize,
            is_literal: !way.in_template && is_literal(expression),
            is_operand: way.is_operand,
        }),
    }
}

fn is_literal(expression: &Expr<'_>) -> bool {
    match &expression.kind {
        ExprKind::Text(_) | ExprKind::Number(_) => true,
        ExprKind::Word(word) => {
            matches!(*word, "true" | "false" | "null") || !aontu_syntax::KEYWORDS.contains(word)
        }
        ExprKind::Negate(number) | ExprKind::Positive(number) => matches!(number.kind, ExprKind::Number(_)),
        _ => false,
    }
}

impl Loader for Overlaid<'_> {
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError> {
        let source = self.loader.load(from, path)?;
        Ok(if source.identity == self.overlay.identity {
            Source { bytes: self.overlay.bytes.clone(), ..source }
        } else {
            source
        })
    }

    fn is_text(&self, extension: &str) -> bool {
        self.loader.is_text(extension)
    }
}
