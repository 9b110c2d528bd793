//! From a word as it is written to the words that a program gets.

use brush_parser::word::{Parameter, ParameterExpr, SpecialParameter, WordPiece, WordPieceWithSource};

use super::syntax::{self, ARITHMETIC, DOUBTFUL};
use super::{Reader, Script, expand};
use crate::{Unknown, Word, unknown_if};

const ODD_EXPANSION: Unknown = Unknown("the command line has a `${...}` that may assign or run something");

/// A word, and the text that it surely starts with.
#[derive(Clone, Debug)]
pub struct Argument {
    pub word: Word,
    pub start: String,
}

/// A word while its quotes are being removed.
#[derive(Default)]
struct Text {
    /// Up to the first part that is unknown.
    known: String,
    /// The same, as a pattern for files.
    pattern: String,
    /// The unquoted characters, with a stand-in for each other part.
    bare: String,
    is_quoted: bool,
    is_unknown: bool,
    is_split: bool,
}

impl Argument {
    pub fn new(word: Word) -> Argument {
        Argument { word, start: String::new() }
    }

    pub fn known(&self) -> Option<&str> {
        self.word.known()
    }

    pub fn start(&self) -> &str {
        self.known().unwrap_or(&self.start)
    }

    pub fn may_be(&self, text: &str) -> bool {
        self.known().map_or(text.starts_with(&self.start), |known| known == text)
    }

    /// The name and value of `NAME=VALUE`.
    pub fn assignment(&self) -> Option<(String, Word)> {
        let (name, value) = self.start().split_once('=')?;
        Some(match name.strip_suffix('+') {
            Some(name) => (name.to_owned(), Word::Unknown),
            None => (name.to_owned(), self.known().map_or(Word::Unknown, |_| Word::Known(value.to_owned()))),
        })
    }
}

impl Text {
    fn push(&mut self, text: &str, is_quoted: bool) {
        if !self.is_unknown {
            self.known += text;
        }
        if is_quoted {
            self.is_quoted = true;
            self.pattern += &glob::Pattern::escape(text);
            self.bare.push('"');
        } else {
            self.pattern += text;
            self.bare += text;
        }
    }

    fn push_unknown(&mut self, is_split: bool) {
        (self.is_unknown, self.is_split) = (true, self.is_split || is_split);
        self.bare.push('"');
    }

    fn is_pattern(&self) -> bool {
        self.bare.contains(['*', '?'])
            || self.bare.split_once('[').is_some_and(|(_, rest)| rest.contains(']'))
    }

    /// Bash expands `~` at the start, and in whatever looks like an assignment.
    fn into_argument(mut self) -> Argument {
        let value = self.bare.split_once('=').filter(|(name, _)| super::is_name(name.trim_end_matches('+')));
        if self.bare.starts_with('~')
            || value.is_some_and(|(_, value)| value.starts_with('~') || value.contains(":~"))
        {
            self.known.truncate(self.known.find('~').unwrap_or(self.known.len()));
            self.is_unknown = true;
        }
        match self.is_unknown {
            true => Argument { word: Word::Unknown, start: self.known },
            false => Argument::new(Word::Known(self.known)),
        }
    }
}

pub fn is_plain(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./=:,+@%^".contains(&byte))
}

impl Reader<'_> {
    /// Appends what a word expands to. The commands that it substitutes are listed.
    pub(super) fn words(&mut self, written: &str, words: &mut Vec<Argument>) -> Result<(), Unknown> {
        if is_plain(written) {
            words.push(Argument::new(Word::Known(written.to_owned())));
            return Ok(());
        }
        let text = self.text(written)?;
        if !expand::has_braces(&text.bare) {
            self.fields(text, words);
            return Ok(());
        }
        unknown_if(text.is_unknown || self.is_posix, expand::ODD_BRACES.0)?;
        for written in expand::braces(written)? {
            self.fuel.spend(written.len() + 16)?;
            let text = self.text(&written)?;
            if text.is_quoted || !text.known.is_empty() {
                self.fields(text, words);
            }
        }
        Ok(())
    }

    /// A word that is neither split nor matched with files, as an assignment's is not.
    pub(super) fn word(&mut self, written: &str) -> Result<Argument, Unknown> {
        Ok(self.text(written)?.into_argument())
    }

    /// Gives whether the text is known.
    pub(super) fn here_document(&mut self, body: &str) -> Result<bool, Unknown> {
        // Joined lines may spell the closing tag.
        unknown_if(body.contains("\\\n"), DOUBTFUL.0)?;
        let pieces = syntax::pieces(body, true, &mut self.fuel)?;
        let mut text = Text::default();
        self.pieces(&pieces, body, true, &mut text)?;
        Ok(!text.is_unknown)
    }

    fn text(&mut self, written: &str) -> Result<Text, Unknown> {
        let (pieces, mut text) = (syntax::pieces(written, false, &mut self.fuel)?, Text::default());
        self.pieces(&pieces, written, false, &mut text)?;
        // The tokenizer took this for one word. If the word parser finds an operator in it, one is wrong.
        unknown_if(text.bare.contains([' ', '\t', '\n', ';', '&', '|', '<', '>', '(', ')']), DOUBTFUL.0)?;
        Ok(text)
    }

    fn fields(&mut self, text: Text, words: &mut Vec<Argument>) {
        if !text.is_split && !text.is_pattern() {
            return words.push(text.into_argument());
        }
        let has_odd_brackets = text.is_quoted && text.bare.contains('[');
        let is_plain_pattern = !(text.is_unknown || text.bare.contains('~') || has_odd_brackets);
        match is_plain_pattern.then(|| expand::files(&text.pattern, &self.start, self.ground, &mut self.fuel))
        {
            Some(Some(files)) if files.is_empty() => words.push(text.into_argument()),
            Some(Some(files)) => words.extend(files.into_iter().map(|file| Argument::new(Word::Known(file)))),
            _ => words.push(Argument::new(Word::Several)),
        }
    }

    fn pieces(
        &mut self,
        pieces: &[WordPieceWithSource],
        source: &str,
        is_quoted: bool,
        text: &mut Text,
    ) -> Result<(), Unknown> {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index).ok_or(DOUBTFUL)?;
            match piece {
                WordPiece::Text(plain) => {
                    // What the parser cannot read as an expansion, it leaves as text.
                    let is_unread = plain.ends_with('$') && source[*end_index..].starts_with(['(', '{', '[']);
                    unknown_if(is_unread || plain.contains('`'), DOUBTFUL.0)?;
                    text.push(plain, is_quoted);
                }
                WordPiece::SingleQuotedText(plain) => text.push(plain, true),
                WordPiece::EscapeSequence(escape) => text.push(escape.get(1..).unwrap_or_default(), true),
                WordPiece::AnsiCQuotedText(escaped) => {
                    // A POSIX shell may have no such quotes, and end them at `\'`.
                    unknown_if(self.is_posix || escaped.contains("\\'"), DOUBTFUL.0)?;
                    let plain = escaped.replace("\\n", "\n").replace("\\t", "\t");
                    if plain.contains('\\') { text.push_unknown(false) } else { text.push(&plain, true) }
                }
                WordPiece::DoubleQuotedSequence(inner) => {
                    text.push("", true);
                    self.pieces(inner, source, true, text)?;
                }
                WordPiece::GettextDoubleQuotedSequence(inner) => {
                    text.push_unknown(false);
                    self.pieces(inner, source, true, text)?;
                }
                WordPiece::TildeExpansion(_) => text.push_unknown(false),
                WordPiece::ParameterExpansion(expansion) => {
                    text.push_unknown(is_list(expansion, written)? || !is_quoted)
                }
                WordPiece::CommandSubstitution(script) => {
                    self.script(script, Script::Enclosed)?;
                    text.push_unknown(!is_quoted);
                }
                WordPiece::BackquotedCommandSubstitution(script) => {
                    unknown_if(written.contains('\\'), DOUBTFUL.0)?;
                    self.script(script, Script::Alone)?;
                    text.push_unknown(!is_quoted);
                }
                WordPiece::ArithmeticExpression(expression) => {
                    let is_numeric = |c: char| c.is_ascii_digit() || " +-*/%()".contains(c);
                    unknown_if(!expression.value.chars().all(is_numeric), ARITHMETIC.0)?;
                    text.push_unknown(!is_quoted);
                }
            }
        }
        Ok(())
    }
}

/// Whether it gives several words even in quotes. Unknown if it can do more than give a value.
fn is_list(expansion: &ParameterExpr, written: &str) -> Result<bool, Unknown> {
    use ParameterExpr as E;
    let (E::Parameter { parameter, indirect: false }
    | E::UseDefaultValues { parameter, indirect: false, .. }
    | E::IndicateErrorIfNullOrUnset { parameter, indirect: false, .. }
    | E::UseAlternativeValue { parameter, indirect: false, .. }
    | E::ParameterLength { parameter, indirect: false }
    | E::RemoveSmallestSuffixPattern { parameter, indirect: false, .. }
    | E::RemoveLargestSuffixPattern { parameter, indirect: false, .. }
    | E::RemoveSmallestPrefixPattern { parameter, indirect: false, .. }
    | E::RemoveLargestPrefixPattern { parameter, indirect: false, .. }
    | E::ReplaceSubstring { parameter, indirect: false, .. }) = expansion
    else {
        return Err(ODD_EXPANSION);
    };
    let inner = written.strip_prefix("${").unwrap_or_default();
    unknown_if(
        inner.contains(['(', '{', '<', '\'', '"', '`', '\\', '\n']) || inner.contains("$["),
        ODD_EXPANSION.0,
    )?;
    match parameter {
        Parameter::NamedWithIndex { index, .. } if !index.bytes().all(|byte| byte.is_ascii_digit()) => {
            Err(ARITHMETIC)
        }
        Parameter::Special(SpecialParameter::AllPositionalParameters { concatenate })
        | Parameter::NamedWithAllIndices { concatenate, .. } => Ok(!concatenate),
        _ => Ok(inner.contains("$@")),
    }
}
