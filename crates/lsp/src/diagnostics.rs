//! Errors, warnings and hints, sent to the files that they stand in.

use std::collections::{BTreeMap, HashMap};

use aontu_eval::{Error, Location, Model, Shape, Sources, Value};
use serde_json::{Value as Json, json};

use crate::outline::Outline;
use crate::text::{Lines, shorten};
use crate::workspace::{Document, Workspace};

const MOST_SITES: usize = 4;
const MOST_HINTS: usize = 1000;
const ERROR: u8 = 1;
const WARNING: u8 = 2;

/// What the editor was last told, by URI, with the version that it was told of.
#[derive(Default)]
pub struct Published(BTreeMap<String, (Option<i64>, Vec<Json>)>);

impl Published {
    /// The parameters of the notifications that bring the editor up to date.
    pub fn update(&mut self, workspace: &Workspace) -> Vec<Json> {
        let mut found = Found { workspace, by_uri: BTreeMap::new(), lines: HashMap::new() };
        for root in workspace.roots() {
            found.document(root);
        }
        let version = |uri: &str| workspace.document(uri).and_then(|document| document.version);
        let now = found
            .by_uri
            .into_iter()
            .filter(|(uri, list)| !list.is_empty() || workspace.document(uri).is_some());
        let before = std::mem::replace(
            &mut self.0,
            now.map(|(uri, list)| (uri.clone(), (version(&uri), list))).collect(),
        );
        let cleared = before.keys().filter(|uri| !self.0.contains_key(*uri));
        let changed = self.0.iter().filter(|(uri, told)| before.get(*uri) != Some(told)).map(
            |(uri, (version, list))| {
                let mut params = json!({ "uri": uri, "diagnostics": list });
                if let Some(version) = version {
                    params["version"] = json!(version);
                }
                params
            },
        );
        cleared.map(|uri| json!({ "uri": uri, "diagnostics": [] })).chain(changed).collect()
    }
}

struct Found<'w> {
    workspace: &'w Workspace,
    by_uri: BTreeMap<String, Vec<Json>>,
    lines: HashMap<&'w str, Lines<'w>>,
}

impl<'w> Found<'w> {
    fn document(&mut self, root: &'w Document) {
        self.by_uri.entry(root.uri.clone()).or_default();
        for file in root.sources().into_iter().flat_map(|sources| sources.files()) {
            self.by_uri.entry(self.workspace.uri_of(&file.identity)).or_default();
        }
        match (&root.failure, &root.model) {
            (Some(failure), _) => self.errors(root, &failure.errors, &failure.sources, ERROR),
            (None, Some(model)) => self.deprecations(model),
            (None, None) => {}
        }
        if let Some(report) = &root.checked {
            self.errors(root, &report.faults, &report.sources, ERROR);
            self.errors(root, &report.warnings, &report.sources, WARNING);
        }
    }

    fn errors(&mut self, root: &Document, errors: &[Error], sources: &'w Sources, severity: u8) {
        for error in errors {
            let sites = error.sites.iter().filter_map(|(site, value)| Some((sources.locate(*site)?, value)));
            let sites: Vec<_> =
                sites.take(MOST_SITES).map(|(at, value)| (self.locate(&at), at, value)).collect();
            self.error(root, error, &sites, severity);
        }
    }

    fn locate(&mut self, at: &Location<'w>) -> Json {
        let lines = self.lines.entry(&at.file.identity).or_insert_with(|| Lines::new(&at.file.text));
        self.workspace.location(at.file, lines.range(at.range.clone()))
    }

    fn add(&mut self, location: &Json, mut diagnostic: Json) {
        diagnostic["range"] = location["range"].clone();
        diagnostic["source"] = json!("aontu");
        let list = self.by_uri.entry(location["uri"].as_str().unwrap_or_default().into()).or_default();
        // Two open documents may include the same faulty one.
        if !list.contains(&diagnostic) {
            list.push(diagnostic);
        }
    }

    /// Marks each side of a conflict. A fault that lies wholly in included files marks the include too.
    fn error(&mut self, root: &Document, error: &Error, sites: &[(Json, Location, &String)], severity: u8) {
        let mut message = shorten(&error.detail, 1000);
        if !error.path.steps().is_empty() {
            message = format!("{}: {message}", shorten(&error.path.to_string(), 200));
        }
        for (label, line) in [("expected: ", &error.expected), ("actual: ", &error.actual), ("", &error.note)]
        {
            message.extend(line.iter().map(|line| format!("\n{label}{}", shorten(line, 1000))));
        }
        let mut places: Vec<Json> = sites.iter().map(|(place, ..)| place.clone()).collect();
        if severity == ERROR && !sites.iter().any(|(_, at, _)| at.file.identity == root.identity) {
            places.push(self.include_of(root, sites.first().map(|(_, at, _)| &*at.file.identity)));
        }
        for place in &places {
            let others = sites.iter().filter(|(other, ..)| other != place).map(|(other, _, value)| {
                json!({ "location": other, "message": if value.is_empty() { "here".into() } else { shorten(value, 100) } })
            });
            let related: Json = others.collect();
            self.add(place, json!({ "severity": severity, "code": error.code.name(), "message": message, "relatedInformation": related }));
        }
    }

    /// Where the document includes a file; or else its first include, which may lead there; or its start.
    fn include_of(&self, root: &Document, identity: Option<&str>) -> Json {
        let outline = Outline::new(&root.text);
        let leads_there = |path: &str| {
            self.workspace.included(root, path).is_some_and(|file| Some(&*file.identity) == identity)
        };
        let include =
            outline.includes().find(|(_, path)| leads_there(path)).or_else(|| outline.includes().next());
        let range = include.filter(|_| identity.is_some()).map_or(0..0, |(span, _)| span.range());
        json!({ "uri": root.uri, "range": Lines::new(&root.text).range(range) })
    }

    /// A hint on each deprecated key that has been given a value.
    fn deprecations(&mut self, model: &'w Model) {
        if !model.sources().files().any(|file| file.text.contains("deprecate")) {
            return;
        }
        let mut pending: Vec<&Value> = vec![model.root()];
        let mut room = MOST_HINTS;
        while let Some(value) = pending.pop().filter(|_| room > 0) {
            match &value.shape {
                Shape::Map(map) => pending.extend(map.fields.iter().map(|field| &*field.value)),
                Shape::List(list) => pending.extend(list.items.iter().map(|item| &**item)),
                _ => {}
            }
            if let Some(message) = crate::hover::deprecation(value).filter(|_| value.generates())
                && let Some(at) = model.sources().locate(value.site)
            {
                let place = self.locate(&at);
                self.add(
                    &place,
                    json!({ "severity": 4, "code": "deprecated", "tags": [2], "message": message }),
                );
                room -= 1;
            }
        }
    }
}
