//! One SQL statement: its kind, and the tables and functions that it names.

mod names;

use sqlparser::dialect::{MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer, Whitespace};

use crate::{Unknown, Word, sheltered, unknown_if};

const LONGEST: usize = 256 << 10;
const MOST_TOKENS: usize = 20_000;
const DEEPEST: usize = 50;
/// A chain of operators is a tree as deep as it is long.
const STACK_PER_TOKEN: usize = 512;
const UNREADABLE: Unknown = Unknown("it is not a statement that the SQL parser can read");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    MySql,
    Sqlite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Select,
    Insert,
    Update,
    Delete,
    Explain,
    Other,
}

/// Each list has a name once, in the order that they were met, and ends in `Word::Several` if there may be more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub kind: Kind,
    pub reads: Vec<Word>,
    pub writes: Vec<Word>,
    pub functions: Vec<Word>,
}

impl Dialect {
    pub const ALL: [Dialect; 3] = [Dialect::Postgres, Dialect::MySql, Dialect::Sqlite];

    pub fn name(self) -> &'static str {
        match self {
            Dialect::Postgres => "postgres",
            Dialect::MySql => "mysql",
            Dialect::Sqlite => "sqlite",
        }
    }
}

impl Kind {
    pub const ALL: [Kind; 6] =
        [Kind::Select, Kind::Insert, Kind::Update, Kind::Delete, Kind::Explain, Kind::Other];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Select => "select",
            Kind::Insert => "insert",
            Kind::Update => "update",
            Kind::Delete => "delete",
            Kind::Explain => "explain",
            Kind::Other => "other",
        }
    }
}

/// With no dialect, all three must read it alike.
pub fn read(text: &str, dialect: Option<Dialect>) -> Result<Statement, Unknown> {
    unknown_if(text.len() > LONGEST, "the statement is longer than 256 KiB")?;
    let has_lone_return = text.split('\r').skip(1).any(|rest| !rest.starts_with('\n'));
    unknown_if(
        text.contains('\0') || has_lone_return,
        "the statement holds a NUL or a lone carriage return",
    )?;
    let first = read_as(text, dialect.unwrap_or(Dialect::Postgres))?;
    for other in [Dialect::MySql, Dialect::Sqlite].into_iter().filter(|_| dialect.is_none()) {
        let is_alike = read_as(text, other).is_ok_and(|other| other == first);
        unknown_if(!is_alike, "PostgreSQL, MySQL and SQLite do not read the statement alike")?;
    }
    Ok(first)
}

fn read_as(text: &str, dialect: Dialect) -> Result<Statement, Unknown> {
    let grammar: &dyn sqlparser::dialect::Dialect = match dialect {
        Dialect::Postgres => &PostgreSqlDialect {},
        Dialect::MySql => &MySqlDialect {},
        Dialect::Sqlite => &SQLiteDialect {},
    };
    // The tokenizer opens these comments, so they have to be looked for first.
    unknown_if(dialect == Dialect::MySql && text.contains("/*!"), RUNNING_COMMENT)?;
    let tokens =
        sheltered(0, || Tokenizer::new(grammar, text).tokenize_with_location().map_err(|_| UNREADABLE))?;
    let count = check(&tokens, text, dialect)?;
    let has_table = tokens
        .iter()
        .any(|token| matches!(&token.token, Token::Word(word) if word.keyword == Keyword::TABLE));
    sheltered(count * STACK_PER_TOKEN, || {
        let mut parser =
            Parser::new(grammar).with_recursion_limit(DEEPEST).with_tokens_with_locations(tokens);
        let statement = parser.parse_statement().map_err(|_| UNREADABLE)?;
        while parser.consume_token(&Token::SemiColon) {}
        unknown_if(parser.peek_token_ref().token != Token::EOF, UNREADABLE.0)?;
        let statement = names::of(&statement, dialect)?;
        // The parser takes `TABLE t`, a query, for a table with an alias in some places.
        unknown_if(has_table && statement.kind != Kind::Other, "the statement uses TABLE as a query")?;
        Ok(statement)
    })
}

const RUNNING_COMMENT: &str = "the statement holds a `/*! */` comment, which MySQL runs";

/// Refuses the tokens that the database may end elsewhere than the tokenizer did, and counts the rest.
fn check(tokens: &[TokenWithSpan], text: &str, dialect: Dialect) -> Result<usize, Unknown> {
    let (mut count, mut has_ended, has_backslash) = (0, false, text.contains('\\'));
    for TokenWithSpan { token, .. } in tokens {
        let is_doubtful = match token {
            Token::Whitespace(Whitespace::MultiLineComment(comment)) => {
                unknown_if(comment.starts_with('!') || comment.starts_with("M!"), RUNNING_COMMENT)?;
                continue;
            }
            Token::Whitespace(_) => continue,
            Token::SemiColon => {
                has_ended = true;
                continue;
            }
            Token::EscapedStringLiteral(_)
            | Token::UnicodeStringLiteral(_)
            | Token::DollarQuotedString(_) => dialect != Dialect::Postgres,
            Token::NationalStringLiteral(_)
            | Token::HexStringLiteral(_)
            | Token::SingleQuotedByteStringLiteral(_)
            | Token::DoubleQuotedByteStringLiteral(_) => has_backslash,
            Token::QuoteDelimitedStringLiteral(_) | Token::NationalQuoteDelimitedStringLiteral(_) => true,
            Token::CustomBinaryOperator(operator) => operator.contains("--") || operator.contains("/*"),
            _ => false,
        };
        unknown_if(has_ended, "it is more than one statement")?;
        unknown_if(
            is_doubtful,
            "databases end one of the statement's strings or operators in different places",
        )?;
        count += 1;
    }
    unknown_if(count > MOST_TOKENS, "the statement has more than 20,000 tokens")?;
    Ok(count)
}
