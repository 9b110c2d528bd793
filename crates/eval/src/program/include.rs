//! Files: the entry, its includes, and the names that pass between them.

use aontu_data::{Datum, Format, Item, Tape};
use aontu_syntax::ErrorKind;
use aontu_syntax::ast::{Include, Take};
use rustc_hash::FxHashMap;

use super::lower::FileScope;
use super::{Entry, ExprId, ExprKind, Lowerer, Uses};
use crate::error::did_you_mean;
use crate::source::SourceFile;
use crate::{
    Code, Error, Kind, LoadError, MAX_NESTING, MAX_SCHEMA_BYTES, Number, Scalar, Site, Source, Step, Text,
    deeper,
};

#[derive(Clone)]
pub(super) struct Included {
    value: ExprId,
    exports: Vec<(Text, u32)>,
    /// It has a top-level `%name = value`.
    declares: bool,
}

#[derive(Clone, Copy)]
enum Reading {
    Language,
    Data(Format),
    Text,
}

impl Lowerer<'_> {
    /// Lowers a language file and all that it includes.
    pub fn document(mut self, source: Source) -> Result<ExprId, Vec<Error>> {
        let included = self.file(source, Reading::Language, Site::NONE);
        match included {
            Some(included) if self.errors.is_empty() => Ok(included.value),
            _ => Err(self.errors),
        }
    }

    pub(super) fn include(&mut self, include: &Include<'_>, site: Site, scope: &mut FileScope) -> ExprId {
        self.include_where(include, site, false, scope)
    }

    pub(super) fn include_at_top(
        &mut self,
        include: &Include<'_>,
        site: Site,
        scope: &mut FileScope,
    ) -> ExprId {
        self.include_where(include, site, true, scope)
    }

    fn include_where(
        &mut self,
        include: &Include<'_>,
        site: Site,
        at_top: bool,
        scope: &mut FileScope,
    ) -> ExprId {
        let found = match self.find(&include.path.text, &scope.file.name) {
            Ok((source, reading)) => self.file(source, reading, site),
            Err((code, detail)) => return self.fault(code, site, detail),
        };
        let wanted: Vec<(Text, Text, Site)> = match (&include.take, &found) {
            (Take::Nothing, _) | (Take::All, None) => Vec::new(),
            (Take::All, Some(found)) => {
                found.exports.iter().map(|(name, _)| (name.clone(), name.clone(), site)).collect()
            }
            (Take::Names(names), _) => names
                .iter()
                .map(|(mine, theirs)| {
                    (Text::new(&mine.text), Text::new(&theirs.text), scope.site(theirs.span))
                })
                .collect(),
        };
        for (mine, theirs, site) in wanted {
            let exports = found.as_ref().map(|found| &found.exports);
            let declaration = match exports.map(|exports| exports.iter().find(|(name, _)| *name == theirs)) {
                Some(Some((_, alias))) => self.add(ExprKind::Alias(*alias), site, Uses::CONTEXT),
                Some(None) => {
                    let note =
                        did_you_mean(&theirs, exports.into_iter().flatten().map(|(name, _)| name.as_str()));
                    let detail = format!("{:?} does not export %{theirs}", include.path.text);
                    self.fault_with_note(Code::ImportNotExported, site, detail, note)
                }
                None => self.add(ExprKind::Nil, site, Uses::NOTHING),
            };
            let alias = self.alias(&mine, site, scope);
            self.program.aliases[alias as usize].declarations.push(declaration);
        }
        match found {
            Some(found) if found.declares && !at_top && include.take == Take::Nothing => {
                let detail = "this file declares names at its top level; include it as a statement, or write `{%} = ` before the include";
                self.fault(Code::AliasNotToplevel, site, detail)
            }
            Some(found) => found.value,
            None => self.add(ExprKind::Nil, site, Uses::NOTHING),
        }
    }

    fn find(&mut self, path: &str, from: &str) -> Result<(Source, Reading), (Code, String)> {
        if path.starts_with("aontu:") {
            return Err((
                Code::NotSupported,
                format!("built-in models such as {path:?} are not supported by this implementation"),
            ));
        }
        let extension = std::path::Path::new(path)
            .extension()
            .map(|extension| extension.to_string_lossy().to_lowercase());
        let reading = match extension.as_deref() {
            Some("aon" | "aontu") => Some(Reading::Language),
            Some("txt") => Some(Reading::Text),
            Some(extension @ ("ini" | "jsonic" | "jsc")) => {
                return Err((
                    Code::NotSupported,
                    format!(".{extension} includes are not supported by this implementation"),
                ));
            }
            Some(extension) => Format::from_extension(extension)
                .map(Reading::Data)
                .or(self.loader.is_text(extension).then_some(Reading::Text)),
            None => None,
        };
        if reading.is_some() && !path.contains(['/', '\\']) {
            return Err((Code::ModuleLocal, format!("a file beside this one is written \"./{path}\"")));
        }
        let suffixes: &[&str] = if reading.is_some() { &[""] } else { &[".aon", ".aontu", "/index.aon"] };
        for suffix in suffixes {
            match self.loader.load(from, &format!("{path}{suffix}")) {
                Ok(source) => return Ok((source, reading.unwrap_or(Reading::Language))),
                Err(LoadError::NotFound) => {}
                Err(LoadError::Denied(reason)) => {
                    return Err((
                        Code::IncludeDenied,
                        format!("the include of {path:?} is refused: {reason}"),
                    ));
                }
                Err(LoadError::Unreadable(reason)) => {
                    return Err((Code::MultisourceNotFound, format!("cannot read {path:?}: {reason}")));
                }
            }
        }
        let first_step = path.split('/').next().unwrap_or_default();
        Err(match extension {
            _ if path.contains('/') && first_step.trim_matches('.').contains('.') => (
                Code::NotSupported,
                format!("{path:?} names no file, and modules are not supported by this implementation"),
            ),
            Some(extension) if reading.is_none() => (
                Code::IncludeExtension,
                format!(
                    "files that end in .{extension} cannot be included; --text-ext {extension} reads them as text"
                ),
            ),
            _ => (Code::MultisourceNotFound, format!("there is no file {path:?}")),
        })
    }

    /// `None` after a fault.
    fn file(&mut self, source: Source, reading: Reading, site: Site) -> Option<Included> {
        match self.files.get(&source.identity) {
            Some(Some(included)) => return Some(included.clone()),
            Some(None) => {
                return self.refuse(
                    Code::Syntax,
                    site,
                    format!("{} includes itself, directly or through other files", source.name),
                );
            }
            None => {}
        }
        if self.program.sources.size() + source.bytes.len() > MAX_SCHEMA_BYTES {
            return self.refuse(
                Code::SizeLimit,
                site,
                format!("with {}, the schema's text is over the limit of 64 MiB", source.name),
            );
        }
        if self.depth > MAX_NESTING {
            return self.refuse(
                Code::RecursionBudget,
                site,
                "includes are nested deeper than the limit of 1,000 levels".into(),
            );
        }
        let text = match aontu_data::decode(&source.bytes) {
            Ok(text) => text.to_owned(),
            Err(error) => {
                return self.refuse(Code::Syntax, site, format!("{}: {}", source.name, error.message));
            }
        };
        let file = self.program.sources.add(source.name, source.identity.clone(), text);
        self.files.insert(source.identity.clone(), None);
        self.depth += 1;
        let plain = |value| Included { value, exports: Vec::new(), declares: false };
        let included = deeper(self.depth, || match reading {
            Reading::Language => self.language(file),
            Reading::Text => {
                plain(self.scalar(Scalar::Text(file.text.as_str().into()), file.site(0, file.text.len())))
            }
            Reading::Data(format) => plain(match Tape::default().read(file.text.as_bytes(), format) {
                Ok(item) => self.data(item, &file),
                Err(error) => self.fault(Code::Syntax, file.site(error.offset, error.offset), error.message),
            }),
        });
        self.depth -= 1;
        self.files.insert(source.identity, Some(included.clone()));
        Some(included)
    }

    fn refuse(&mut self, code: Code, site: Site, detail: String) -> Option<Included> {
        self.fault(code, site, detail);
        None
    }

    fn language(&mut self, file: std::sync::Arc<SourceFile>) -> Included {
        let mut scope = FileScope {
            file: file.clone(),
            aliases: FxHashMap::default(),
            exports: Vec::new(),
            declares: false,
        };
        // Schemas have about one expression in five bytes, and growing the table would copy it each time.
        self.program.exprs.reserve((file.text.len() / 4).min(1 << 20));
        let value = match aontu_syntax::parse_with_slips(&file.text) {
            Ok((tree, slips)) => {
                let slips = slips.into_iter().map(|slip| (scope.site(slip.span), slip.message));
                self.program.sources.slips.extend(slips);
                self.top_level(&tree, &mut scope)
            }
            Err(errors) => {
                for error in errors {
                    let code = match error.kind {
                        ErrorKind::MergeConflict => Code::MergeConflict,
                        ErrorKind::TooDeep => Code::RecursionBudget,
                        ErrorKind::Unexpected
                        | ErrorKind::Indentation
                        | ErrorKind::UnterminatedString
                        | ErrorKind::Unprintable
                        | ErrorKind::InvalidUnicode => Code::Syntax,
                    };
                    self.fault(code, scope.site(error.span), error.message);
                }
                self.add(ExprKind::Nil, Site::NONE, Uses::NOTHING)
            }
        };
        let exports = std::mem::take(&mut scope.exports);
        let exports = exports
            .into_iter()
            .map(|(name, site)| (name.clone(), self.alias(&name, site, &mut scope)))
            .collect();
        self.report_undeclared(&scope);
        Included { value, exports, declares: scope.declares }
    }

    fn report_undeclared(&mut self, scope: &FileScope) {
        let aliases = scope.aliases.values().map(|&alias| &self.program.aliases[alias as usize]);
        let (mut undeclared, declared): (Vec<_>, Vec<_>) =
            aliases.partition(|alias| alias.declarations.is_empty());
        undeclared.sort_by_key(|alias| alias.site);
        for alias in undeclared.into_iter().take(crate::MAX_ERRORS) {
            let note = crate::nearest(&alias.name, declared.iter().map(|alias| alias.name.as_str()));
            let error = Error::new(
                Code::NoPath,
                alias.path.clone(),
                format!("this file declares no %{}", alias.name),
            );
            self.errors
                .push(error.at(alias.site, "").with_note(note.map(|name| format!("did you mean %{name}?"))));
        }
    }

    fn data(&mut self, item: Item<'_>, file: &SourceFile) -> ExprId {
        let site = file.site(item.span().start, item.span().end);
        let (kind, members): (_, Vec<_>) = match item.datum() {
            Datum::Null => return self.scalar(Scalar::Null, site),
            Datum::Bool(value) => return self.scalar(Scalar::Bool(value), site),
            Datum::Number(value) => return self.scalar(Scalar::Number(Number::included(value)), site),
            Datum::Text(text) => return self.scalar(Scalar::Text(text.into()), site),
            Datum::List => (
                Kind::List,
                item.items().zip(0..).map(|(member, index)| (Step::Index(index), member)).collect(),
            ),
            Datum::Map => {
                (Kind::Map, item.entries().map(|(key, member)| (Step::from(key), member)).collect())
            }
        };
        let first = self.pending_entries.len();
        self.depth += 1;
        for (step, member) in members {
            let value = deeper(self.depth, || self.data(member, file));
            self.pending_entries.push(Entry { step, optional: false, site: self.program.site(value), value });
        }
        self.depth -= 1;
        self.literal(kind, first, &[], site)
    }
}
