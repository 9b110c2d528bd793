//! The text that a pin is the hash of. It is a document that means the same, and has the same pin.
//!
//! That is the evaluated document, where it reads back to the same values. The language cannot spell every value
//! that evaluation leaves, and a template meets its members once more when it is read back. So the text is
//! tried, and a document whose text fails is pinned as it is written.

use super::{Algorithm, Form, Model, lock};
use crate::engine::{Engine, Outlook};
use crate::value::{Printer, Summary, print_document};
use crate::{Code, Error, Layout, MAX_NESTING, MAX_SCHEMA_BYTES, NoIncludes, Path, Source, Value};

impl Model {
    /// The text that the default pin is the hash of.
    pub fn hash_form(&self) -> Result<String, Error> {
        self.hash_form_for(Algorithm::default())
    }

    pub fn hash_form_for(&self, algorithm: Algorithm) -> Result<String, Error> {
        let outlook = match algorithm {
            Algorithm::Blake3 => Outlook::AnyAnchor,
            // The reference engine writes an unmarked definition out wherever it is named.
            Algorithm::Sha256 => Outlook::Definitions,
        };
        if let Some(text) = self.evaluated_text(&outlook) {
            return Ok(text);
        }
        let written = self.written_text()?;
        // This text has lost repeats and unused aliases, so its own evaluated text may hold, and be its pin.
        let evaluated = read_back(&written).and_then(|model| model.evaluated_text(&outlook));
        Ok(evaluated.unwrap_or(written))
    }

    /// `None` if it would read back as something else.
    fn evaluated_text(&self, outlook: &Outlook) -> Option<String> {
        let text = self.print_form(outlook, Printer::hash_form())?;
        if text.len() <= MAX_SCHEMA_BYTES
            && self.with_form(outlook.clone(), |form| is_plain(&form.value)).ok()?
        {
            return Some(text);
        }
        let other = read_back(&text)?;
        let holds = other.print_form(outlook, Printer::hash_form())? == text
            && other.print_form(outlook, Printer::exhaustive())?
                == self.print_form(outlook, Printer::exhaustive())?
            && other.without_data() == self.without_data()
            && other.relation_faults().len() == self.relation_faults().len();
        holds.then_some(text)
    }

    /// What the document comes to as it stands. How far a recursion is unfolded shows only in what it generates.
    fn without_data(&self) -> Option<String> {
        match self.root() {
            root if root.summary.has(Summary::RECURSIVE) => {
                root.generate(&Path::default(), Layout::Compact).ok()
            }
            root => Some(Printer::exhaustive().text(root)),
        }
    }

    fn print_form(&self, outlook: &Outlook, printer: Printer) -> Option<String> {
        let print = |form: &Form| {
            let mut values = std::iter::once(&form.value).chain(&form.aliases);
            let is_misspelt = values.any(|value| value.summary.has(Summary::MISSPELT));
            (!is_misspelt).then(|| print_document(&form.value, &form.aliases, printer))
        };
        self.with_form(outlook.clone(), print).ok()?
    }

    fn written_text(&self) -> Result<String, Error> {
        let limit = Engine::new(&self.program, &mut lock(&self.store)).text_left();
        let text = self.program.print_sorted(self.entry, limit).filter(|text| text.len() <= MAX_SCHEMA_BYTES);
        text.ok_or_else(|| {
            let detail = "with its includes written out, the document is too large to pin";
            Error::new(Code::WorkBudget, Path::default(), detail)
        })
    }
}

/// Whether its text is sure to read back, as that of most registries is.
fn is_plain(form: &Value) -> bool {
    // A level may take four wrappers and its brackets to write.
    !form.summary.has(Summary::INTRICATE | Summary::LINKED)
        && usize::from(form.summary.height) < MAX_NESTING / 10
}

fn read_back(text: &str) -> Option<Model> {
    Model::load(Source::new("", text), &mut NoIncludes).ok()
}
