//! Hover: a key's value and where it came from, an alias's declaration, or a built-in's help.

use aontu_eval::{Function, Model, Scalar, Value};
use serde_json::{Value as Json, json};

use crate::cursor::{Cursor, Target, path_of, value_at};
use crate::definition;
use crate::outline::Hop;
use crate::text::shorten;

const LONGEST_VALUE: usize = 2000;
const MOST_CONTRIBUTIONS: usize = 12;

pub fn hover(cursor: &Cursor) -> Option<Json> {
    let (token, target) = cursor.target()?;
    let markdown = match target {
        Target::Key(route) => key(cursor, &route, token.kind.starts_pair())?,
        Target::Alias(name) => {
            let declarations: Vec<_> =
                definition::alias(cursor, name).into_iter().map(|found| found.text).collect();
            (!declarations.is_empty()).then(|| fenced("aontu", &declarations.join("\n")))?
        }
        Target::Function(name) => {
            let builtin = Function::named(name)?.builtin();
            fenced("aontu", builtin.signature) + builtin.help
        }
        Target::Include(path) => fenced("text", &cursor.workspace.included(cursor.document, &path)?.name),
    };
    Some(
        json!({ "contents": { "kind": "markdown", "value": markdown }, "range": cursor.lines.range(token.span.range()) }),
    )
}

fn key(cursor: &Cursor, route: &[Hop], written_here: bool) -> Option<String> {
    let root = cursor.workspace.root_of(cursor.document);
    let speaks_of_it = |model: &&Model| {
        let why = path_of(route).and_then(|path| model.why(&path).ok());
        let mut sites = why
            .iter()
            .flat_map(|why| &why.contributions)
            .filter_map(|part| model.sources().locate(part.site));
        sites.any(|at| at.file.identity == cursor.document.identity)
    };
    // A file that is included under a key has other paths in its includer than its own text shows.
    if written_here && root.uri != cursor.document.uri && root.model.as_ref().filter(speaks_of_it).is_none() {
        return describe(&cursor.workspace.load(cursor.document, cursor.text()).ok()?, route);
    }
    let outdated = root.failure.as_ref().map_or("", |_| "As of the last time that the document evaluated.");
    Some(describe(root.model.as_ref()?, route)? + outdated)
}

fn describe(model: &Model, route: &[Hop]) -> Option<String> {
    let (value, path) = (value_at(model, route)?, path_of(route));
    let canon = value.canon();
    let pretty = (canon.len() <= 10 * LONGEST_VALUE)
        .then(|| aontu_syntax::format(&format!("v: {canon}")).ok())
        .flatten();
    // The formatter may say the key again and again, which would only confuse here.
    let pretty = pretty
        .as_deref()
        .filter(|pretty| !pretty.contains("\nv: "))
        .and_then(|pretty| pretty.strip_prefix("v: "));
    let shown = pretty.map_or(&*canon, str::trim_end);
    let mut markdown =
        fenced("aontu", &path.as_ref().map_or_else(|| shown.into(), |path| format!("{path} = {shown}")));
    for note in description(value).into_iter().chain(deprecation(value)) {
        markdown += &fenced("text", &note);
    }
    let why = path.and_then(|path| model.why(&path).ok());
    let places = why.iter().flat_map(|why| &why.contributions).filter_map(|part| {
        let at = model.sources().locate(part.site)?;
        let name = at.file.name.rsplit(['/', '\\']).next()?;
        Some(format!("{name}:{}:{}  {}", at.row, at.col, shorten(&part.canon, 80)))
    });
    let mut places: Vec<String> = places.take(MOST_CONTRIBUTIONS + 1).collect();
    if let Some(one_too_many) = places.get_mut(MOST_CONTRIBUTIONS) {
        *one_too_many = "…".into();
    }
    if !places.is_empty() {
        markdown += &format!("From:\n{}", fenced("text", &places.join("\n")));
    }
    Some(markdown)
}

pub fn description(value: &Value) -> Option<String> {
    match value.meta("description")?.scalar()? {
        Scalar::Text(text) => Some(text.as_str().into()),
        _ => None,
    }
}

pub fn deprecation(value: &Value) -> Option<String> {
    let deprecation = value.deprecation()?;
    let parts =
        [(" since ", &deprecation.since), (": ", &deprecation.message), ("; use ", &deprecation.replacement)];
    let said = parts.into_iter().filter_map(|(lead, text)| Some(format!("{lead}{}", text.as_ref()?)));
    Some(shorten(&format!("deprecated{}", said.collect::<String>()), 1000))
}

/// A code block that no text in it can close, so that a document's text is never read as Markdown.
fn fenced(language: &str, text: &str) -> String {
    let text = shorten(text, LONGEST_VALUE);
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n")
}
