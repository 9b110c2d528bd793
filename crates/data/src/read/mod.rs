//! One reader a format, each of which fills a tape.

mod escape;
mod json;
mod json5;
mod number;
mod plain;
mod toml;
mod yaml;

pub use self::plain::{Plain, SAFE_DIGITS, Spelling};
pub use self::yaml::yaml_documents;
use crate::error::{self, DataError, Outcome};
use crate::text::{bom_length, utf8};
use crate::{Item, MAX_BYTES, Tape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    /// One JSON value a line, read as a list.
    Jsonl,
    /// JSON with comments and trailing commas.
    Jsonc,
    Json5,
    /// YAML 1.2 with its core schema and `<<`. Several documents are read as a list.
    Yaml,
    Toml,
}

impl Format {
    /// The format that a file extension names, in any letter case and without its dot.
    pub fn from_extension(extension: &str) -> Option<Format> {
        match extension.to_ascii_lowercase().as_str() {
            "json" | "jsonld" => Some(Format::Json),
            "jsonl" | "ndjson" => Some(Format::Jsonl),
            "jsonc" => Some(Format::Jsonc),
            "json5" => Some(Format::Json5),
            "yaml" | "yml" => Some(Format::Yaml),
            "toml" => Some(Format::Toml),
            _ => None,
        }
    }
}

impl Tape {
    /// Reads one document, in place of the last, and returns its root.
    #[inline(always)]
    pub fn read<'a>(&'a mut self, bytes: &'a [u8], format: Format) -> Result<Item<'a>, DataError> {
        self.read_str(utf8(bytes).map_err(|error| *error)?, format)
    }

    /// Like [`read`](Self::read), for text that is already known to be UTF-8.
    #[inline(always)]
    pub fn read_str<'a>(&'a mut self, source: &'a str, format: Format) -> Result<Item<'a>, DataError> {
        match self.fill(source, format) {
            Ok(()) => Ok(Item::root(self, source)),
            Err(error) => Err(error.with_paste_hint(source)),
        }
    }

    /// Reads the JSON value at the very start of the text, which stands inside `depth` lists and maps.
    #[inline]
    pub fn read_part<'a>(&'a mut self, source: &'a str, depth: usize) -> Option<Item<'a>> {
        self.clear();
        if source.len() > MAX_BYTES || json::read_part(self, source, depth).is_err() {
            self.clear();
        }
        self.root(source)
    }

    fn fill(&mut self, source: &str, format: Format) -> Outcome<()> {
        self.clear();
        let start = bom_length(source.as_bytes());
        let outcome = match format {
            _ if source.len() > MAX_BYTES => Err(error::too_large()),
            Format::Json => json::read::<false>(self, source, start, format),
            Format::Jsonc | Format::Json5 => json::read::<true>(self, source, start, format),
            Format::Jsonl => json::read_lines(self, source, start),
            Format::Yaml => yaml::read(self, source, start),
            Format::Toml => toml::read(self, source, start),
        };
        outcome.inspect_err(|_| self.clear())
    }

    /// The root of the document last read, for an owner that keeps a tape beside its text.
    /// `source` is that same text, byte order mark included. `None` unless the read succeeded.
    pub fn root<'a>(&'a self, source: &'a str) -> Option<Item<'a>> {
        (!self.tokens.is_empty()).then(|| Item::root(self, source))
    }
}
