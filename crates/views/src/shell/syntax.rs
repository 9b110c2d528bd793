//! The parser, fenced in. It backtracks, and it is not Bash: what could make it slow, and what the two are
//! known to split in different ways, is unknown.

use brush_parser::word::WordPieceWithSource;
use brush_parser::{ParserImpl, ParserOptions, SourceSpan, Token, ast};

use crate::{Unknown, sheltered, unknown_if};

pub const OPTIONS: ParserOptions = ParserOptions {
    enable_extended_globbing: false,
    posix_mode: false,
    sh_mode: false,
    tilde_expansion_at_word_start: false,
    tilde_expansion_after_colon: false,
    parser_impl: ParserImpl::Peg,
};
pub const UNREADABLE: Unknown = Unknown("it is not a command line that the shell parser can read");
pub const ARITHMETIC: Unknown =
    Unknown("the command line has arithmetic, in which a variable can run a command");
pub const TOO_DEEP: Unknown = Unknown("the command line is too long or too deeply nested");
pub const DOUBTFUL: Unknown = Unknown("shells split the command line in different ways");

const MOST_GROUPS: usize = 200;
const MOST_CASES: usize = 6;
const STACK_PER_GROUP: usize = 32 << 10;

/// What is left for one command line, with all the scripts in it. A unit is about a byte read once.
pub struct Fuel(usize);

impl Fuel {
    pub const FULL: Fuel = Fuel(2 << 20);

    pub fn spend(&mut self, amount: usize) -> Result<(), Unknown> {
        self.0 = self.0.checked_sub(amount).ok_or(TOO_DEEP)?;
        Ok(())
    }

    /// Pays for a word's parse, which may be tried three ways at each level of brackets. A bracket around a
    /// quote may not end where it seems to, so it counts as open from there on.
    pub fn spend_on_word(&mut self, word: &str) -> Result<(), Unknown> {
        let (mut open, mut pinned, mut deepest) = (Vec::new(), 0, 0);
        for byte in word.bytes() {
            match byte {
                b'(' => open.push(b')'),
                b'[' => open.push(b']'),
                b'{' => open.push(b'}'),
                b'\'' | b'"' | b'`' | b'\\' => pinned = open.len(),
                _ if open.len() > pinned && open.last() == Some(&byte) => _ = open.pop(),
                _ => {}
            }
            deepest = deepest.max(open.len());
        }
        self.spend(3_usize.saturating_pow(deepest.min(40) as u32).saturating_mul(word.len()))
    }
}

/// With `is_enclosed`, the text stood in `$( )`, and must not run on past that bracket.
pub fn program(text: &str, is_enclosed: bool, fuel: &mut Fuel) -> Result<ast::Program, Unknown> {
    fuel.spend(text.len() + 64)?;
    unknown_if(text.contains('\0'), "the command line holds a NUL")?;
    // The tokenizer joins lines as it goes, even in the middle of an operator.
    let mut splits = text.match_indices("\\\n").map(|(at, _)| &text[..at]);
    unknown_if(splits.any(|before| before.ends_with(['<', '>', '$', '(', ')'])), DOUBTFUL.0)?;
    let expansions = text.split('$').skip(1).filter(|rest| rest.starts_with(['(', '{', '['])).count();
    unknown_if(expansions > MOST_GROUPS || text.matches("<<").count() > MOST_GROUPS, TOO_DEEP.0)?;
    unknown_if(text.contains(")#") || may_lack_tag(text, expansions > 0), DOUBTFUL.0)?;

    let text = [text, if is_enclosed { ")" } else { "" }].concat();
    let mut tokens = sheltered(expansions * STACK_PER_GROUP, || {
        brush_parser::uncached_tokenize_str(&text, &OPTIONS.tokenizer_options()).map_err(|_| UNREADABLE)
    })?;
    unknown_if(is_enclosed && !tokens.pop().is_some_and(|last| is_operator(&last, ")")), DOUBTFUL.0)?;
    let groups = check(&tokens, &text, fuel)?;
    // The parser takes `( (` for the start of arithmetic, unless a line ends between them.
    for at in (1..tokens.len()).rev() {
        if is_operator(&tokens[at - 1], "(") && is_operator(&tokens[at], "(") {
            tokens.insert(at, Token::Operator("\n".to_owned(), SourceSpan::default()));
        }
    }
    sheltered(groups * STACK_PER_GROUP, || {
        brush_parser::parse_tokens(&tokens, &OPTIONS).map_err(|_| UNREADABLE)
    })
}

pub fn pieces(
    word: &str,
    is_here_document: bool,
    fuel: &mut Fuel,
) -> Result<Vec<WordPieceWithSource>, Unknown> {
    if word.split('$').skip(1).any(|rest| rest.starts_with(['(', '{', '['])) {
        fuel.spend_on_word(word)?;
    }
    let parse = if is_here_document { brush_parser::word::parse_heredoc } else { brush_parser::word::parse };
    sheltered(0, || parse(word, &OPTIONS).map_err(|_| UNREADABLE))
}

/// Whether a `<<` may get an empty tag, on which the tokenizer never returns. In or before an expansion, any
/// but a plain tag may come out so.
fn may_lack_tag(text: &str, has_expansions: bool) -> bool {
    text.match_indices("<<").any(|(at, _)| {
        let rest = &text[at + 2..];
        let is_here_string = rest.starts_with('<') && !rest.starts_with("<<") && !text[..at].ends_with('<');
        let rest = rest.trim_start_matches('<');
        let rest = rest.strip_prefix('-').unwrap_or(rest);
        let tag =
            rest.strip_prefix(' ').unwrap_or(rest).split([' ', '\t', '\n', ';', '|', '&', '>', '<']).next();
        let bare = rest.trim_start_matches([' ', '\t']);
        let is_all_quotes =
            bare.starts_with('\\') || bare.bytes().take_while(|b| b"'\"\\".contains(b)).count() > 1;
        !is_here_string && !tag.is_some_and(is_plain_tag) && (has_expansions || is_all_quotes)
    })
}

fn is_operator(token: &Token, operator: &str) -> bool {
    matches!(token, Token::Operator(own, _) if own == operator)
}

fn touch(one: &Token, next: &Token) -> bool {
    one.location().end.index == next.location().start.index
}

fn is_plain_tag(tag: &str) -> bool {
    let quoted = |quote| tag.strip_prefix(quote)?.strip_suffix(quote);
    let name = quoted('\'').or(quoted('"')).or(tag.strip_prefix('\\')).unwrap_or(tag);
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

/// Gives how many groups the tokens may open.
fn check(mut tokens: &[Token], text: &str, fuel: &mut Fuel) -> Result<usize, Unknown> {
    let source: Vec<char> = if text.contains('$') { text.chars().collect() } else { Vec::new() };
    let (mut groups, mut cases, mut has_regex) = (0, 0, false);
    while let [token, rest @ ..] = tokens {
        tokens = rest;
        let next = rest.first().filter(|next| touch(token, next)).map_or("", Token::to_str);
        let (word, span) = match token {
            Token::Word(word, span) => (word.as_str(), span),
            Token::Operator(operator, _) => {
                match (operator.as_str(), rest) {
                    ("<<" | "<<-", [tag, _body, _end, after @ ..]) if is_plain_tag(tag.to_str()) => {
                        tokens = after
                    }
                    ("<<" | "<<-", _) => return Err(DOUBTFUL),
                    ("(", _) if next == "(" => return Err(ARITHMETIC),
                    ("(", _) if has_regex => return Err(DOUBTFUL),
                    ("(", _) => groups += 1,
                    // A word that touches a process substitution is one with it.
                    (")", [after @ Token::Word(..), ..]) if touch(token, after) && cases == 0 => {
                        return Err(DOUBTFUL);
                    }
                    _ => {}
                }
                continue;
            }
        };
        match word {
            "case" => (groups, cases) = (groups + 1, cases + 1),
            "{" | "if" | "for" | "while" | "until" | "[[" | "!" | "coproc" | "function" => groups += 1,
            "=~" => has_regex = true,
            "]]" => has_regex = false,
            _ => {}
        }
        if next.starts_with(['<', '>']) {
            let is_huge_descriptor = word.len() > 9 && word.bytes().all(|byte| byte.is_ascii_digit());
            let names_descriptor = word.starts_with('{') && word.ends_with('}');
            let is_joined = rest.get(1).is_some_and(|after| is_operator(after, "("));
            unknown_if(is_huge_descriptor || names_descriptor || is_joined, DOUBTFUL.0)?;
        }
        // Any word is tried as an assignment to an array.
        if word.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').starts_with('[') {
            fuel.spend_on_word(word)?;
        }
        // The tokenizer takes an expansion apart and writes it again, not always whole.
        if word.contains('$') {
            let written = String::from_iter(source.get(span.start.index..span.end.index).unwrap_or_default());
            let joined = |text: &str| text.replace("\\\n", "").trim_matches([' ', '\t']).to_owned();
            unknown_if(joined(&written) != joined(word), DOUBTFUL.0)?;
        }
    }
    unknown_if(groups > MOST_GROUPS || cases > MOST_CASES, TOO_DEEP.0)?;
    fuel.spend((text.len() << cases) - text.len())?;
    Ok(groups)
}
