//! A statement's text, taken apart as far as is needed to number its parameters.
//! See <https://www.postgresql.org/docs/current/sql-syntax-lexical.html>.

use std::fmt::Write;

use crate::db::operation::ONE_STATEMENT;

/// With no comments, and no final semicolon.
#[derive(Default)]
pub struct Text<'t> {
    /// What stands before each parameter, and the parameter as it was written.
    parameters: Vec<(String, &'t str)>,
    rest: String,
    /// Each word that is not quoted, and whether it is outside all brackets.
    words: Vec<(&'t str, bool)>,
}

impl<'t> Text<'t> {
    pub fn read(mut sql: &'t str) -> Result<Text<'t>, &'static str> {
        let (mut text, mut depth, mut has_ended) = (Text::default(), 0usize, false);
        while let Some(first) = sql.chars().next() {
            if let Some(rest) =
                after_comment(sql).or_else(|| sql.strip_prefix(first).filter(|_| first.is_ascii_whitespace()))
            {
                // Two strings are one only if a line ends between them.
                text.rest.push(if first == '\n' { '\n' } else { ' ' });
                sql = rest;
                continue;
            }
            let name = word(&sql[first.len_utf8()..]);
            let length = match first {
                ';' => {
                    (has_ended, sql) = (true, &sql[1..]);
                    continue;
                }
                _ if has_ended => return Err(ONE_STATEMENT),
                '\'' | '"' => quoted(sql, false),
                'e' | 'E' if sql[1..].starts_with('\'') => 1 + quoted(&sql[1..], true),
                '$' if let Some(length) = dollar_quoted(sql) => length,
                ':' | '@' | '<' if ["::", "@@", "<@"].iter().any(|pair| sql.starts_with(pair)) => 2,
                // SQLite's other spellings count too. PostgreSQL would read `id = @id` as `id = abs(id)`.
                ':' | '@' | '$' if name.starts_with(starts_word) || (first == '$' && !name.is_empty()) => {
                    let (parameter, rest) = sql.split_at(1 + name.len());
                    text.parameters.push((std::mem::take(&mut text.rest), parameter));
                    sql = rest;
                    continue;
                }
                _ if starts_word(first) => {
                    text.words.push((word(sql), depth == 0));
                    word(sql).len()
                }
                _ => {
                    depth = (depth + usize::from(first == '(')).saturating_sub(usize::from(first == ')'));
                    first.len_utf8()
                }
            };
            text.rest.push_str(&sql[..length]);
            sql = &sql[length..];
        }
        Ok(text)
    }

    pub fn first_word(&self) -> &str {
        self.words.first().map_or("", |(word, _)| word)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.words.iter().any(|(word, _)| word.eq_ignore_ascii_case(keyword))
    }

    pub fn has_outermost(&self, keyword: &str) -> bool {
        self.words.iter().any(|(word, is_outermost)| *is_outermost && word.eq_ignore_ascii_case(keyword))
    }

    /// The text with `$1` and so on, and the parameter that each stands for. If `shares`, a name has one number.
    pub fn numbered(&self, shares: bool) -> (String, Vec<&'t str>) {
        let (mut sql, mut numbered) = (String::new(), Vec::new());
        for (before, parameter) in &self.parameters {
            let index =
                numbered.iter().position(|other| shares && other == parameter).unwrap_or(numbered.len());
            if index == numbered.len() {
                numbered.push(*parameter);
            }
            // After a word, `$1` would be part of it.
            let _ = write!(sql, "{before} ${}", index + 1);
        }
        (sql + &self.rest, numbered)
    }
}

fn starts_word(letter: char) -> bool {
    letter.is_ascii_alphabetic() || letter == '_' || !letter.is_ascii()
}

fn word(sql: &str) -> &str {
    let is_part = |letter: char| starts_word(letter) || letter.is_ascii_digit() || letter == '$';
    sql.split(|letter| !is_part(letter)).next().unwrap_or_default()
}

/// `None` also if it is not closed, which PostgreSQL will report.
fn after_comment(sql: &str) -> Option<&str> {
    if sql.starts_with("--") {
        return Some(sql.find(['\n', '\r']).map_or("", |end| &sql[end..]));
    }
    let (mut rest, mut depth) = (sql.strip_prefix("/*")?, 1);
    while depth > 0 {
        (rest, depth) = match (rest.strip_prefix("/*"), rest.strip_prefix("*/")) {
            (Some(inside), _) => (inside, depth + 1),
            (_, Some(outside)) => (outside, depth - 1),
            _ => (&rest[rest.chars().next()?.len_utf8()..], depth),
        };
    }
    Some(rest)
}

/// The length of what starts with a quote.
fn quoted(sql: &str, has_escapes: bool) -> usize {
    let (bytes, mut at) = (sql.as_bytes(), 1);
    while let Some(byte) = bytes.get(at) {
        let is_quote = Some(byte) == bytes.first();
        if is_quote && bytes.get(at + 1) != Some(byte) {
            return at + 1;
        }
        at += if is_quote || (has_escapes && *byte == b'\\') { 2 } else { 1 };
    }
    sql.len()
}

fn dollar_quoted(sql: &str) -> Option<usize> {
    let tag = &sql[..word(sql)[1..].find('$')? + 2];
    Some(sql[tag.len()..].find(tag).map_or(sql.len(), |length| length + 2 * tag.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_only_where_postgresql_would_read_code() {
        let sql = r#"SELECT :a::text, ':b''', E'\':c', "d"":e", $$:f$$, $x$ $$:g $x$, h$i, j<@k, @l, m[1:2], $n /* /* :o */ :p */, :a -- :q
            ; -- :r"#;
        let text = Text::read(sql).unwrap();
        assert_eq!(text.numbered(false).1, [":a", "@l", "$n", ":a"]);
        let (numbered, shared) = text.numbered(true);
        assert!(
            shared.len() == 3 && numbered.starts_with("SELECT  $1::text") && numbered.trim().ends_with("$1")
        );
        assert!(Text::read("SELECT ';'; SELECT 2").is_err());
    }

    #[test]
    fn any_cut_of_a_text_is_read_without_a_panic() {
        let sql = "é:é E'\\é' $é$é /*é $1 \"é";
        sql.char_indices().for_each(|(at, _)| drop([&sql[..at], &sql[at..]].map(Text::read)));
    }
}
