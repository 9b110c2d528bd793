//! Figures of a model: its keys as a tree, and its links as a tree, a matrix or a graph.

mod doc;
mod graph;
mod links;
mod matrix;
mod outline;
mod svg;
mod tree;

use std::fmt::Write;

use aontu_eval::{Code, Error, Failure, Model, Path};
use serde_json::{Value as Json, json};

use crate::report::{Document, Report, exit, failure, findings_json};
use crate::visible;

const DEFAULT_DEPTH: usize = 3;
const DEFAULT_MAX_ROWS: usize = 60;
/// A loss names no more places than this.
const MOST_DETAILS: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct ViewRequest {
    /// `doc`, `tree`, `matrix` or `graph`.
    pub kind: String,
    /// `text`, `svg`, `mermaid`, `dot` or `er`. Each kind has its default.
    pub profile: Option<String>,
    pub at: Path,
    pub depth: Option<usize>,
    pub relations: Vec<String>,
    pub roots: Vec<Path>,
    pub order: Order,
    pub closure: bool,
    pub group_by: Option<String>,
    pub label: Option<String>,
    pub max_rows: Option<usize>,
    pub ink: Ink,
    /// A figure that leaves something out is a no.
    pub strict: bool,
}

/// The order of a matrix's rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    #[default]
    Canon,
    /// Each node after its targets, as far as cycles allow.
    Partition,
}

/// How a figure is coloured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ink {
    /// A style sheet in an SVG, and otherwise none.
    #[default]
    Auto,
    /// As `Auto`, but text goes to a terminal that shows colour.
    AutoOnTerminal,
    None,
    Ansi,
    Css,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Doc,
    Tree,
    Matrix,
    Graph,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Profile {
    Text,
    Svg,
    Mermaid,
    Dot,
    Er,
}

/// One figure in the making.
struct Drawing<'d> {
    model: &'d Model,
    request: &'d ViewRequest,
    profile: Profile,
    /// ANSI colour in text, or a style sheet in an SVG.
    styled: bool,
    losses: Vec<Loss>,
}

/// Something that the figure leaves out.
struct Loss {
    code: &'static str,
    count: usize,
    detail: Vec<String>,
}

impl Order {
    pub const NAMES: [(&str, Order); 2] = [("canon", Order::Canon), ("partition", Order::Partition)];
}

impl Ink {
    pub const NAMES: [(&str, Ink); 4] =
        [("auto", Ink::Auto), ("none", Ink::None), ("ansi", Ink::Ansi), ("css", Ink::Css)];
}

/// The `view` verb.
pub fn view(document: &Document, request: &ViewRequest) -> Report {
    let drawn = choose(request).map_err(|error| Failure { errors: vec![error], sources: Default::default() });
    let drawn = drawn.and_then(|(kind, profile, styled)| {
        let model = document.as_ref().map_err(Failure::clone)?;
        let mut drawing = Drawing { model, request, profile, styled, losses: Vec::new() };
        let text = match kind {
            Kind::Doc => drawing.doc(),
            Kind::Tree => drawing.tree(),
            Kind::Matrix => drawing.matrix(),
            Kind::Graph => drawing.graph(),
        };
        Ok((text.map_err(|error| failure(model, error))?, drawing.losses))
    });
    match drawn {
        Ok((text, losses)) => rendered(request, text, losses),
        Err(failure) => {
            let is_usage = |error: &Error| {
                matches!(
                    error.code,
                    Code::ViewKindUnknown
                        | Code::ViewProfileUnknown
                        | Code::ViewRowsExceeded
                        | Code::ViewStyleProfile
                )
            };
            let exit = if failure.errors.iter().any(is_usage) { exit::USAGE } else { exit::ERROR };
            let errors = findings_json(&failure);
            let json = json!({ "kind": request.kind, "verdict": "error", "loss": [], "errors": errors });
            Report { exit, json, failure: Some(failure), ..Report::default() }
        }
    }
}

fn choose(request: &ViewRequest) -> Result<(Kind, Profile, bool), Error> {
    const PICTURES: &[(&str, Profile)] = &[("text", Profile::Text), ("svg", Profile::Svg)];
    const DIAGRAMS: &[(&str, Profile)] =
        &[("mermaid", Profile::Mermaid), ("dot", Profile::Dot), ("er", Profile::Er)];
    let (kind, profiles) = match request.kind.as_str() {
        "doc" => (Kind::Doc, PICTURES),
        "tree" => (Kind::Tree, PICTURES),
        "matrix" => (Kind::Matrix, PICTURES),
        "graph" => (Kind::Graph, DIAGRAMS),
        other => {
            return Err(refusal(
                Code::ViewKindUnknown,
                format!("there is no view {other:?}; the kinds are doc, tree, matrix and graph"),
            ));
        }
    };
    let Some(&(name, profile)) =
        profiles.iter().find(|(name, _)| request.profile.as_deref().is_none_or(|asked| asked == *name))
    else {
        let names: Vec<&str> = profiles.iter().map(|(name, _)| *name).collect();
        return Err(refusal(
            Code::ViewProfileUnknown,
            format!("a {} view is drawn as one of: {}", request.kind, names.join(", ")),
        ));
    };
    if request.relations.len() > 1 && matches!(kind, Kind::Tree | Kind::Matrix) {
        return Err(refusal(Code::ViewProfileUnknown, format!("a {} view takes one relation", request.kind)));
    }
    let styled = match (request.ink, profile) {
        (Ink::Auto | Ink::AutoOnTerminal | Ink::Css, Profile::Svg)
        | (Ink::AutoOnTerminal | Ink::Ansi, Profile::Text) => true,
        (Ink::Auto | Ink::AutoOnTerminal | Ink::None, _) => false,
        (Ink::Ansi | Ink::Css, _) => {
            return Err(refusal(
                Code::ViewStyleProfile,
                format!("{name} cannot carry this style: ansi is for text, and css for svg"),
            ));
        }
    };
    Ok((kind, profile, styled))
}

fn rendered(request: &ViewRequest, text: String, mut losses: Vec<Loss>) -> Report {
    losses.sort_by_key(|loss| loss.code);
    // These say how the figure was tidied. All that the model says can still be read from it.
    let is_lossy =
        losses.iter().any(|loss| !matches!(loss.code, "edges_deduped" | "inverse_suppressed" | "crossings"));
    let mut remarks = String::new();
    let mut entries: Vec<Json> = Vec::new();
    for Loss { code, count, detail } in losses {
        let _ = writeln!(remarks, "{}", visible(format!("{code}  {count}  {}", detail.join(" ")).trim_end()));
        let mut entry = json!({ "code": code, "count": count });
        if !detail.is_empty() {
            entry["detail"] = json!(detail);
        }
        entries.push(entry);
    }
    let verdict = if is_lossy { "lossy" } else { "rendered" };
    let json = json!({ "kind": request.kind, "verdict": verdict, "text": text, "loss": entries });
    Report {
        remarks,
        ..Report::new(if is_lossy && request.strict { exit::NO } else { 0 }, json, text + "\n")
    }
}

fn refusal(code: Code, detail: String) -> Error {
    Error::new(code, Path::default(), detail)
}

impl Drawing<'_> {
    fn lose(&mut self, code: &'static str, count: usize, mut detail: Vec<String>) {
        detail.truncate(MOST_DETAILS);
        self.losses.extend((count > 0).then_some(Loss { code, count, detail }));
    }

    fn fit(&self, rows: usize) -> Result<(), Error> {
        let most = self.request.max_rows.unwrap_or(DEFAULT_MAX_ROWS);
        if rows <= most {
            return Ok(());
        }
        Err(refusal(
            Code::ViewRowsExceeded,
            format!(
                "the figure has {rows} rows and the limit is {most}; draw less of it, or raise --max-rows"
            ),
        ))
    }

    /// Text in an ANSI style, if the figure is styled.
    fn paint(&self, style: &str, text: &str) -> String {
        if self.styled && !text.is_empty() { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() }
    }
}
