//! Entries that can go without changing the document, such as a value that a template already gives.
//!
//! Each written entry is first tried alone, by working out its own position without it. The entries that
//! pass are then really removed, all together, and the document is evaluated once more to confirm it.

use std::collections::BTreeMap;
use std::ops::Range;

use aontu_eval::{Loader, Model, Path, Shape, Source, SourceFile, Step, deeper};
use aontu_syntax::ast::{Entry, Expr, ExprKind, Item};
use serde_json::json;

use crate::report::{Document, Report, exit};
use crate::visible;

/// All the statements of the entry file that speak of one path.
struct Written<'t> {
    path: Path,
    values: Vec<&'t Expr<'t>>,
    statements: Vec<Statement>,
}

struct Statement {
    /// From the key to the end of the value.
    range: Range<usize>,
    /// It is the only entry of a map without braces, which must then be written as `{}`.
    is_chained: bool,
}

struct Trimmer<'t> {
    model: &'t Model,
    file: &'t SourceFile,
    loader: &'t mut dyn Loader,
    meaning: String,
}

/// The `trim` verb. `loader` serves the document's includes again.
pub fn trim(document: &Document, loader: &mut dyn Loader) -> Report {
    let redundant = match document {
        Ok(model) => redundant(model, loader),
        Err(failure) => return Report::error_verdict(failure, json!({ "redundant": [] })),
    };
    let paths: Vec<String> = redundant.iter().map(Path::to_string).collect();
    if paths.is_empty() {
        return Report::new(0, json!({ "verdict": "clean", "redundant": [] }), "verdict: clean\n".into());
    }
    let lines: String = paths.iter().map(|path| visible(path) + "\n").collect();
    Report::new(
        exit::NO,
        json!({ "verdict": "redundant", "redundant": paths }),
        format!("verdict: redundant\n\n{lines}"),
    )
}

/// In source order. All of them can be removed at once.
fn redundant(model: &Model, loader: &mut dyn Loader) -> Vec<Path> {
    let Some(file) = model.sources().files().next() else { return Vec::new() };
    let Ok(tree) = aontu_syntax::parse(&file.text) else { return Vec::new() };
    let mut trimmer = Trimmer { model, file, loader, meaning: String::new() };
    let mut candidates = Vec::new();
    trimmer.search(&[&tree], &mut Path::default(), &mut candidates);
    if candidates.is_empty() {
        return Vec::new();
    }
    trimmer.meaning = model.root().canon_with_wrappers();
    let mut removable = Vec::new();
    while !candidates.is_empty() {
        for Written { mut path, values, .. } in
            trimmer.confirm(std::mem::take(&mut candidates), &mut removable)
        {
            trimmer.search(&values, &mut path, &mut candidates);
        }
    }
    removable.sort_by_key(|written| written.statements.first().map(|statement| statement.range.start));
    removable.into_iter().map(|written| written.path).collect()
}

impl Trimmer<'_> {
    /// Looks below a path whose statements are all plain maps, or one plain list.
    fn search<'t>(&self, values: &[&'t Expr<'t>], path: &mut Path, candidates: &mut Vec<Written<'t>>) {
        let mut members: BTreeMap<Step, (Vec<&Expr<'_>>, Vec<Statement>)> = BTreeMap::new();
        for value in values {
            match &value.kind {
                ExprKind::Map(entries) => {
                    for entry in entries {
                        let Entry::Field { key, value: inner, .. } = entry else { continue };
                        let is_chained = key.span.start == value.span.start && !path.steps().is_empty();
                        let (values, statements) = members.entry(Step::from(key.text.as_ref())).or_default();
                        values.push(inner);
                        statements.push(Statement {
                            range: key.span.start as usize..inner.span.end as usize,
                            is_chained,
                        });
                    }
                }
                ExprKind::List(items) if values.len() == 1 => {
                    let items = items
                        .iter()
                        .filter_map(|item| if let Item::Value(value) = item { Some(value) } else { None });
                    members.extend(
                        items.zip(0..).map(|(item, index)| (Step::Index(index), (vec![item], Vec::new()))),
                    );
                }
                _ => return,
            }
        }
        for (step, (values, statements)) in members {
            path.push(step);
            if self.stands_without(path, &statements) {
                candidates.push(Written { path: path.clone(), values, statements });
            } else {
                deeper(path.steps().len(), || self.search(&values, path, candidates));
            }
            path.pop();
        }
    }

    fn stands_without(&self, path: &Path, statements: &[Statement]) -> bool {
        let sites: Vec<_> = statements
            .iter()
            .map(|statement| self.file.site(statement.range.start, statement.range.end))
            .collect();
        let rest = self
            .model
            .without(path, &sites)
            .filter(|rest| !sites.is_empty() && rest.first_conflict().is_none());
        rest.zip(self.model.root().descendant(path))
            .is_some_and(|(rest, whole)| rest.canon_with_wrappers() == whole.canon_with_wrappers())
    }

    /// Adds to `removable` those candidates that can go along with what is already there, and returns the rest.
    fn confirm<'t>(
        &mut self,
        candidates: Vec<Written<'t>>,
        removable: &mut Vec<Written<'t>>,
    ) -> Vec<Written<'t>> {
        if candidates.is_empty() {
            return candidates;
        }
        let text = self.text_without(removable.iter().chain(&candidates));
        let source = Source {
            name: self.file.name.clone(),
            identity: self.file.identity.clone(),
            bytes: text.into_bytes(),
        };
        let trimmed = Model::load(source, self.loader).ok();
        if trimmed.as_ref().is_some_and(|trimmed| trimmed.root().canon_with_wrappers() == self.meaning) {
            removable.extend(candidates);
            return Vec::new();
        }
        // The usual cause shows at the entry itself: the key would become optional.
        let (mut kept, mut needed): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|written| {
            trimmed.as_ref().is_none_or(|trimmed| {
                is_optional(trimmed, &written.path) == is_optional(self.model, &written.path)
            })
        });
        drop(trimmed);
        if needed.is_empty() {
            if kept.len() == 1 {
                return kept;
            }
            let later = kept.split_off(kept.len() / 2);
            needed = self.confirm(std::mem::replace(&mut kept, later), removable);
        }
        needed.extend(self.confirm(kept, removable));
        needed
    }

    fn text_without<'w>(&self, entries: impl Iterator<Item = &'w Written<'w>>) -> String {
        let mut statements: Vec<&Statement> = entries.flat_map(|written| &written.statements).collect();
        statements.sort_by_key(|statement| statement.range.start);
        let (text, mut kept, mut from) = (self.file.text.as_str(), String::new(), 0);
        for Statement { range, is_chained } in statements {
            kept.extend([
                text.get(from..range.start).unwrap_or_default(),
                if *is_chained { "{}" } else { " " },
            ]);
            from = range.end + if *is_chained { 0 } else { separator_length(&text[range.end..]) };
        }
        kept + text.get(from..).unwrap_or_default()
    }
}

/// The length of the comma that follows an entry, with the space and comments before it, or else 0.
fn separator_length(after: &str) -> usize {
    let mut rest = after.trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n').map_or("", |(_, next)| next).trim_start();
    }
    rest.strip_prefix(',').map_or(0, |rest| after.len() - rest.len())
}

/// `None` where the path names nothing.
fn is_optional(model: &Model, path: &Path) -> Option<bool> {
    let (last, above) = path.steps().split_last()?;
    match &above.iter().try_fold(model.root(), |value, step| value.child(step))?.settled().shape {
        Shape::Map(map) => Some(map.field(&last.text())?.optional),
        _ => None,
    }
}
