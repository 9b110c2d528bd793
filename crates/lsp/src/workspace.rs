//! The open documents and their evaluations.
//!
//! A document that another open one includes is judged only as part of that one, where its references
//! have their targets.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use aontu_check::Report;
use aontu_eval::{Failure, LoadError, Loader, Model, Source, SourceFile, Sources};
use aontu_files::{FileLoader, Includes, Trust};
use serde_json::{Value as Json, json};

use crate::text::Lines;
use crate::uri;

#[derive(Default)]
pub struct Workspace {
    folders: Vec<PathBuf>,
    trust: Option<Trust>,
    documents: BTreeMap<String, Document>,
    changed: bool,
}

#[derive(Default)]
pub struct Document {
    pub uri: String,
    pub version: Option<i64>,
    pub text: String,
    path: Option<PathBuf>,
    /// Its real path, as a loader would name it.
    pub identity: String,
    /// The last evaluation that succeeded.
    pub model: Option<Model>,
    /// The latest evaluation, if it failed.
    pub failure: Option<Failure>,
    /// What `check` says of the latest evaluation, if that gave a registry.
    pub checked: Option<Report>,
    is_current: bool,
    /// The identities of the files that the latest evaluation read, its own included.
    reads: BTreeSet<String>,
    /// The URI of the open document that includes it.
    included_by: Option<String>,
}

impl Document {
    pub fn sources(&self) -> Option<&Sources> {
        self.failure.as_ref().map(|failure| &failure.sources).or(self.model.as_ref().map(Model::sources))
    }

    fn name(&self) -> String {
        self.path.as_ref().map_or_else(|| self.uri.clone(), |path| path.to_string_lossy().into())
    }
}

impl Workspace {
    pub fn new(folders: Vec<PathBuf>, trust: Option<Trust>) -> Self {
        Self { folders, trust, ..Self::default() }
    }

    pub fn document(&self, uri: &str) -> Option<&Document> {
        self.documents.get(uri)
    }

    /// The documents that no other open one includes.
    pub fn roots(&self) -> impl Iterator<Item = &Document> {
        self.documents.values().filter(|document| document.included_by.is_none())
    }

    pub fn root_of<'w>(&'w self, document: &'w Document) -> &'w Document {
        document.included_by.as_ref().and_then(|uri| self.document(uri)).unwrap_or(document)
    }

    fn open_as(&self, identity: &str) -> Option<&Document> {
        self.documents.values().find(|document| document.identity == identity)
    }

    /// The editor's own URI for a file that it has open.
    pub fn uri_of(&self, identity: &str) -> String {
        self.open_as(identity).map_or_else(|| uri::from_path(Path::new(identity)), |open| open.uri.clone())
    }

    pub fn location(&self, file: &SourceFile, range: Json) -> Json {
        json!({ "uri": self.uri_of(&file.identity), "range": range })
    }

    pub fn open(&mut self, uri: &str, version: Option<i64>, text: &str) {
        let path = uri::to_path(uri);
        let real = path.as_ref().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
        let identity = real.map_or_else(|| uri.into(), |real| real.to_string_lossy().into_owned());
        self.touch(&identity);
        let document = Document {
            uri: uri.into(),
            version,
            text: unmarked(text),
            path,
            identity,
            ..Document::default()
        };
        self.documents.insert(uri.into(), document);
    }

    pub fn edit(&mut self, uri: &str, version: Option<i64>, changes: &[Json]) {
        let Some(document) = self.documents.get_mut(uri) else { return };
        for change in changes {
            let (range, new) = (&change["range"], change["text"].as_str().unwrap_or_default());
            if range.is_null() {
                document.text = unmarked(new);
            } else {
                let lines = Lines::new(&document.text);
                let (start, end) = (lines.offset(&range["start"]), lines.offset(&range["end"]));
                document.text.replace_range(start..end.max(start), new);
            }
        }
        document.version = version;
        document.is_current = false;
        let identity = document.identity.clone();
        self.touch(&identity);
    }

    pub fn close(&mut self, uri: &str) {
        if let Some(document) = self.documents.remove(uri) {
            self.touch(&document.identity);
        }
    }

    /// Outdates whatever has read a file, or may have failed for want of one.
    pub fn disk_changed(&mut self) {
        for document in self.documents.values_mut() {
            document.is_current &= document.reads.len() == 1 && document.failure.is_none();
        }
        self.changed = true;
    }

    fn touch(&mut self, identity: &str) {
        for document in self.documents.values_mut() {
            document.is_current &= !document.reads.contains(identity);
        }
        self.changed = true;
    }

    /// Whether anything has changed since the last call.
    pub fn take_changes(&mut self) -> bool {
        std::mem::take(&mut self.changed)
    }

    /// Brings every root up to date, and gives back the models that this replaced.
    pub fn evaluate(&mut self) -> Vec<Model> {
        let mut outdated = Vec::new();
        // An includer has read more files than what it includes, so it comes first. An evaluation may show
        // new includes, and so each is followed by a fresh pass.
        'pass: loop {
            let mut order: Vec<&Document> = self.documents.values().collect();
            order.sort_by_key(|document| Reverse(document.reads.len()));
            let mut roots: Vec<&Document> = Vec::new();
            let mut includers = BTreeMap::new();
            for document in order {
                if let Some(root) = roots.iter().find(|root| root.reads.contains(&document.identity)) {
                    includers.insert(document.uri.clone(), root.uri.clone());
                } else if document.is_current {
                    roots.push(document);
                } else {
                    let (uri, result) = (document.uri.clone(), self.load(document, &document.text));
                    outdated
                        .extend(self.documents.get_mut(&uri).and_then(|document| document.record(result)));
                    continue 'pass;
                }
            }
            for (uri, document) in &mut self.documents {
                document.included_by = includers.remove(uri);
            }
            return outdated;
        }
    }

    /// Evaluates `text` in the document's place.
    pub fn load(&self, document: &Document, text: &str) -> Result<Model, Failure> {
        let source =
            Source { name: document.name(), identity: document.identity.clone(), bytes: text.into() };
        Model::load_schema(source, &mut self.loader(document))
    }

    /// The file that an include in the document names.
    pub fn included(&self, document: &Document, path: &str) -> Option<Source> {
        let mut loader = self.loader(document);
        let suffixes = ["", ".aon", ".aontu", "/index.aon"];
        suffixes.iter().find_map(|suffix| loader.load(&document.name(), &format!("{path}{suffix}")).ok())
    }

    /// Merely opening a file must not read outside the workspace, so that is where trust ends by default.
    fn loader(&self, document: &Document) -> Overlay<'_> {
        let path = document.path.as_deref();
        let beside = path.and_then(Path::parent).map(PathBuf::from);
        let confined = || Trust::Under(self.folders.iter().cloned().chain(beside).collect());
        let trust = if path.is_some() { self.trust.clone().unwrap_or_else(confined) } else { Trust::None };
        let includes = Includes { trust, ..Includes::default() };
        Overlay { workspace: self, files: FileLoader::new(&includes, path.unwrap_or(Path::new(""))) }
    }
}

impl Document {
    /// Gives back the model that a success replaces.
    fn record(&mut self, result: Result<Model, Failure>) -> Option<Model> {
        let registry = result.as_ref().ok().filter(|model| aontu_check::is_registry(model));
        self.checked = registry.map(|model| aontu_check::check(Ok(model)));
        let (outdated, failure) = match result {
            Ok(model) => (self.model.replace(model), None),
            Err(failure) => (None, Some(failure)),
        };
        self.failure = failure;
        let read = self.sources().into_iter().flat_map(Sources::files).map(|file| file.identity.clone());
        let mut reads: BTreeSet<String> = read.chain([self.identity.clone()]).collect();
        // Text that does not parse names no include. Its parts are not to be judged alone meanwhile.
        if self.failure.is_some()
            && reads.len() < self.reads.len()
            && aontu_syntax::parse(&self.text).is_err()
        {
            reads.append(&mut self.reads);
        }
        (self.reads, self.is_current) = (reads, true);
        outdated
    }
}

/// A space stands in for a byte order mark, and keeps the editor's columns true.
fn unmarked(text: &str) -> String {
    text.strip_prefix('\u{feff}').map_or_else(|| text.into(), |rest| format!(" {rest}"))
}

/// Reads the editor's text for an open file, and the disk for any other.
struct Overlay<'w> {
    workspace: &'w Workspace,
    files: FileLoader,
}

impl Loader for Overlay<'_> {
    fn load(&mut self, from: &str, path: &str) -> Result<Source, LoadError> {
        let file = self.files.locate(from, path)?;
        match self.workspace.open_as(&file.real.to_string_lossy()) {
            Some(open) => Ok(Source {
                name: file.name,
                identity: open.identity.clone(),
                bytes: open.text.clone().into(),
            }),
            None => self.files.load(from, path),
        }
    }
}
