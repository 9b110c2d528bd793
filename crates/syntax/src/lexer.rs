//! Text to tokens. [`Scanner`] cuts the text, and [`lex`] gives each token its role.

use logos::{Lexer, Logos};

use crate::ast::Span;
use crate::diagnose::{ErrorKind, SyntaxError};
use crate::spelling::{escape, is_word_char};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(utf8 = false)]
#[logos(subpattern digits = br"[0-9]+(_[0-9]+)*")]
#[logos(subpattern exponent = br"[eE][+-]?(?&digits)")]
// Any byte that does not end a bare word.
#[logos(subpattern bare = br"[^ \t\r\n#,:?{}\[\]()&|*+.$@]")]
pub enum Kind {
    #[regex(br"[A-Za-z0-9_][A-Za-z0-9_-]*", priority = 2)]
    Word,
    #[regex(br"(?&digits)(\.(?&digits)?)?(?&exponent)?", priority = 3)]
    #[regex(br"0[dD](?&digits)(\.(?&digits))?(?&exponent)?", priority = 3)]
    #[regex(br"0[xX][0-9A-Fa-f]+(_[0-9A-Fa-f]+)*", priority = 3)]
    #[regex(br"0[oO][0-7]+(_[0-7]+)*|0[bB][01]+(_[01]+)*", priority = 3)]
    Number,
    /// A bare word with a character that no word may hold.
    #[regex(br#"[^ \t\r\n#,:?{}\[\]()&|*+.$@"'`%=-](?&bare)*"#, priority = 1)]
    Punctuated,
    /// A quoted string that is exactly what stands between its quotes.
    #[regex(br#""[^"\\\x00-\x1f]*""#)]
    PlainText,
    /// Any other quoted string. The pattern takes its first quote, and the scanner the rest.
    #[regex(br#"["'`]"#)]
    Text,
    /// A dot and the word, number or string after it.
    #[regex(br"\.[A-Za-z0-9_][A-Za-z0-9_-]*")]
    Step,
    #[regex(br"%[A-Za-z_][A-Za-z0-9_]*(-[A-Za-z0-9_]+)*")]
    Alias,
    #[regex(br"#[^\r\n]*", allow_greedy = true)]
    Comment,
    #[token(b"{")]
    OpenMap,
    #[token(b"}")]
    CloseMap,
    #[token(b"[")]
    OpenList,
    #[token(b"]")]
    CloseList,
    #[token(b"(")]
    OpenGroup,
    #[token(b")")]
    CloseGroup,
    #[token(b",")]
    Comma,
    #[token(b":")]
    Colon,
    #[token(b"?")]
    Question,
    #[token(b"=")]
    Equals,
    #[token(b"&")]
    Meet,
    #[token(b"|")]
    Choice,
    #[token(b"+")]
    Plus,
    #[token(b"-")]
    Minus,
    #[token(b"*")]
    Star,
    #[token(b".")]
    Dot,
    #[token(b"$")]
    Dollar,
    #[token(b"@")]
    At,
    #[token(b"%")]
    Percent,

    // The roles that `lex` gives. A role swallows its `:`, `?:` or `=`, but not into its span.
    Key,
    OptionalKey,
    PunctuatedKey,
    AliasKey,
    Template,
    Declare,
    /// The name before an `OpenCall`.
    Function,
    /// A `(` straight after a value.
    OpenCall,
    /// The brace of `{ %a %b }`.
    OpenSet,
    /// The brace of `{ %a } = @"file"`.
    OpenTake,
    /// A `+` that follows no value.
    Positive,
    End,
}

impl Kind {
    pub fn is_name(self) -> bool {
        matches!(self, Self::Word | Self::Number | Self::PlainText | Self::Text)
    }

    pub fn ends_value(self) -> bool {
        use Kind::*;
        self.is_name() || matches!(self, Punctuated | Step | Alias | Dollar) || self.closes()
    }

    pub fn starts_pair(self) -> bool {
        use Kind::*;
        matches!(self, Key | OptionalKey | PunctuatedKey | AliasKey | Template)
    }

    pub fn closes(self) -> bool {
        matches!(self, Self::CloseMap | Self::CloseList | Self::CloseGroup)
    }

    /// The token that closes this one, if it is an opening bracket.
    pub fn closer(self) -> Option<Self> {
        match self {
            Self::OpenMap | Self::OpenSet | Self::OpenTake => Some(Self::CloseMap),
            Self::OpenList => Some(Self::CloseList),
            Self::OpenGroup | Self::OpenCall => Some(Self::CloseGroup),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

pub(crate) fn is_number(text: &str) -> bool {
    let mut lexer = Kind::lexer(text.as_bytes());
    lexer.next() == Some(Ok(Kind::Number)) && lexer.span() == (0..text.len())
}

/// Every token of a text as it is written, comments included.
pub(crate) struct Scanner<'s> {
    text: &'s str,
    lexer: Lexer<'s, Kind>,
    errors: Vec<SyntaxError>,
}

impl Iterator for Scanner<'_> {
    type Item = Token;

    #[inline(always)]
    fn next(&mut self) -> Option<Token> {
        // Skipping space here costs less than a round of the automaton.
        let space =
            self.lexer.remainder().iter().position(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b'\n'))?;
        self.lexer.bump(space);
        let kind = self.lexer.next()?.unwrap_or(Kind::Punctuated);
        let token = Token { kind, span: Span::new(self.lexer.span()) };
        let next = || self.lexer.remainder().first().copied().unwrap_or(b' ');
        let unsettled = match kind {
            Kind::Text | Kind::Punctuated | Kind::Percent => true,
            Kind::Equals => next() == b'=',
            Kind::Step | Kind::Dot => !next().is_ascii(),
            Kind::Number => !next().is_ascii() || next().is_ascii_alphanumeric() || next() == b'_',
            _ => false,
        };
        Some(if unsettled { self.settle(token) } else { token })
    }
}

impl<'s> Scanner<'s> {
    pub(crate) fn new(text: &'s str) -> Self {
        Self { text, lexer: Kind::lexer(text.as_bytes()), errors: Vec::new() }
    }

    /// Finishes a token that the patterns cannot. Unicode classes would make their automaton huge.
    #[inline(never)]
    fn settle(&mut self, token: Token) -> Token {
        let start = token.span.start as usize;
        let rest = &self.text[start..];
        let word = |text: &str| text.find(|c| !is_word_char(c)).unwrap_or(text.len());
        let (kind, length) = match token.kind {
            Kind::Text => (Kind::Text, self.string(start)),
            Kind::Step | Kind::Dot => match word(&rest[1..]) {
                0 => (Kind::Dot, 1),
                length => (Kind::Step, 1 + length),
            },
            // `1.5x` is the word `1` and a step.
            Kind::Number => (Kind::Word, word(rest)),
            _ => {
                let length = rest.find(|c| " \t\r\n#,:?{}[]()&|*+.$@".contains(c)).unwrap_or(rest.len());
                self.merge_marker(start);
                match &rest[..length] {
                    "%" => (Kind::Percent, 1),
                    bare if word(bare) == length => (Kind::Word, length),
                    _ => (Kind::Punctuated, length),
                }
            }
        };
        self.lexer = Kind::lexer(self.text.as_bytes());
        self.lexer.bump(start + length);
        Token { kind, span: Span::new(start..start + length) }
    }

    /// Checks the string that starts at `start`, and gives its length.
    fn string(&mut self, start: usize) -> usize {
        let bytes = self.text.as_bytes();
        let quote = bytes[start];
        let mut at = start + 1;
        while let Some(&byte) = bytes.get(at) {
            at += 1;
            match byte {
                _ if byte == quote => return at - start,
                b'\\' => match escape(&self.text[at..]) {
                    Some((_, length)) => at += length,
                    None if at == bytes.len() => {}
                    None => self.refuse(
                        ErrorKind::InvalidUnicode,
                        at - 1..at + 1,
                        "this escape names no character: write `\\xHH`, `\\uHHHH` or `\\u{H...}`, \
                         or `\\\\` for a backslash",
                    ),
                },
                b'\r' | b'\n' if quote == b'`' => self.merge_marker(at),
                b'\r' | b'\n' => {
                    let message = "this string is not closed on its line: add the quote, \
                                   or use backticks for several lines";
                    self.refuse(ErrorKind::Unprintable, start..at - 1, message);
                    return at - 1 - start;
                }
                b'\t' => self.refuse(ErrorKind::Unprintable, at - 1..at, "a string holds a tab: write `\\t`"),
                ..b' ' => {
                    let message = format!("a string holds a control character: write `\\x{byte:02x}`");
                    self.refuse(ErrorKind::Unprintable, at - 1..at, &message);
                }
                _ => {}
            }
        }
        self.refuse(ErrorKind::UnterminatedString, start..start + 1, "this string is never closed");
        at - start
    }

    fn merge_marker(&mut self, at: usize) {
        let (before, after) = self.text.as_bytes().split_at(at);
        if let Some((b"<<<<<<<" | b"=======" | b">>>>>>>", rest)) = after.split_at_checked(7)
            && matches!(before.last(), None | Some(b'\n' | b'\r'))
            && rest.first().is_none_or(u8::is_ascii_whitespace)
        {
            let message = "a version-control conflict marker: finish the merge";
            self.refuse(ErrorKind::MergeConflict, at..at + 7, message);
        }
    }

    fn refuse(&mut self, kind: ErrorKind, range: std::ops::Range<usize>, message: &str) {
        if self.errors.len() < crate::diagnose::MAX_ERRORS {
            self.errors.push(SyntaxError { kind, span: Span::new(range), message: message.into() });
        }
    }
}

/// The tokens that the grammar reads, ending in [`Kind::End`].
pub(crate) fn lex(text: &str) -> (Vec<Token>, Vec<SyntaxError>) {
    use Kind::*;
    if u32::try_from(text.len()).is_err() {
        let message = "the text is longer than 4 GiB".into();
        return (
            Vec::new(),
            vec![SyntaxError { kind: ErrorKind::Unexpected, span: Span::default(), message }],
        );
    }
    let mut scanner = Scanner::new(text);
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 2 + 4);
    let mut nothing = Token { kind: End, span: Span::default() };
    for mut token in &mut scanner {
        let last = tokens.last_mut().unwrap_or(&mut nothing);
        match token.kind {
            Comment => continue,
            Colon if last.kind.is_name() => {
                last.kind = Key;
                continue;
            }
            Colon => {
                give_colon(&mut tokens, token);
                continue;
            }
            Equals if last.kind == Alias => {
                last.kind = Declare;
                continue;
            }
            Equals if last.kind == CloseMap => mark_brace(&mut tokens, 1, OpenTake),
            Equals => token.kind = Punctuated,
            CloseMap if matches!(last.kind, Alias | Comma | Percent) => mark_brace(&mut tokens, 0, OpenSet),
            Word | Number | PlainText | Text if last.kind == Dot => {
                *last = Token { kind: Step, span: last.span.to(token.span) };
                continue;
            }
            OpenGroup if last.kind.is_name() => (last.kind, token.kind) = (Function, OpenCall),
            OpenGroup if last.kind.ends_value() => token.kind = OpenCall,
            Plus if !last.kind.ends_value() => token.kind = Positive,
            _ => {}
        }
        tokens.push(token);
    }
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: End, span: Span { start: end, end } });
    (tokens, scanner.errors)
}

/// Gives a colon to what stands before it, where that is not a plain name.
fn give_colon(tokens: &mut Vec<Token>, colon: Token) {
    use Kind::*;
    match tokens.as_mut_slice() {
        [.., key, Token { kind: Question, .. }] if key.kind.is_name() || key.kind == Punctuated => {
            key.kind = if key.kind == Punctuated { PunctuatedKey } else { OptionalKey };
            tokens.pop();
        }
        [.., key] if key.kind == Punctuated => key.kind = PunctuatedKey,
        [.., key] if key.kind == Alias => key.kind = AliasKey,
        [.., key] if key.kind == Meet => key.kind = Template,
        _ => tokens.push(colon),
    }
}

/// Gives `role` to the brace that opens the run of alias names before the last `skip` tokens.
fn mark_brace(tokens: &mut [Token], skip: usize, role: Kind) {
    let mut named = false;
    for token in tokens.iter_mut().rev().skip(skip) {
        match token.kind {
            Kind::Alias | Kind::Percent => named = true,
            Kind::Comma => {}
            Kind::AliasKey if role == Kind::OpenTake => {}
            Kind::OpenMap | Kind::OpenSet if named => return token.kind = role,
            _ => return,
        }
    }
}
