//! What a view has read, as a document. In it `null` is a word that is known only when the tool runs, and
//! `false` is any number of those.

use aontu_data::{Item, Kind, write_json_string};
use aontu_eval::Function;
use aontu_views::shell::{Command, File};
use aontu_views::sql::Statement;
use aontu_views::{Start, Unknown, Word, url};

use crate::report::excerpt;
use crate::shared::Document;

pub struct Reading {
    document: Document,
    /// Where in the text the unsettled words are, in order.
    unsettled: Vec<usize>,
    /// From each offset on, where a relative path starts. Empty if that is always the working directory.
    starts: Vec<(usize, Start)>,
    /// A URL's path names no file.
    has_files: bool,
}

#[derive(Default)]
struct Writer {
    json: String,
    unsettled: Vec<usize>,
    starts: Vec<(usize, Start)>,
}

impl Writer {
    fn text(&mut self, before: &str, text: &str) {
        self.json += before;
        write_json_string(&mut self.json, text);
    }

    fn word(&mut self, word: &Word) {
        match word {
            Word::Known(text) => self.text("", text),
            Word::Unknown | Word::Several => {
                self.unsettled.push(self.json.len());
                self.json += if *word == Word::Unknown { "null" } else { "false" };
            }
        }
    }

    /// `before` ends with the opening bracket.
    fn each<T>(&mut self, before: &str, members: &[T], write: impl Fn(&mut Writer, &T)) {
        self.json += before;
        for (index, member) in members.iter().enumerate() {
            self.json += if index > 0 { "," } else { "" };
            write(self, member);
        }
        self.json.push(if before.ends_with('[') { ']' } else { '}' });
    }

    fn start_at(&mut self, start: &Start) {
        if start != self.starts.last().map_or(&Start::Cwd, |(_, last)| last) {
            self.starts.push((self.json.len(), start.clone()));
        }
    }

    fn file(&mut self, file: &File) {
        self.start_at(&file.start);
        self.word(&file.name);
    }

    fn finish(self, has_files: bool) -> Result<Reading, Unknown> {
        let document = Document::new(self.json).map_err(|_| Unknown("it has too many parts"))?;
        Ok(Reading { document, unsettled: self.unsettled, starts: self.starts, has_files })
    }
}

impl Reading {
    pub fn of_url(url: &url::Parts) -> Result<Reading, Unknown> {
        let mut out = Writer::default();
        out.text(r#"{"scheme":"#, &url.scheme);
        out.text(r#","host":"#, &url.host);
        out.json += &url.port.map_or(r#","port":null"#.to_owned(), |port| format!(r#","port":{port}"#));
        out.text(r#","path":"#, &url.path);
        out.text(r#","query":"#, &url.query);
        out.json.push('}');
        out.finish(false)
    }

    pub fn of_statement(statement: &Statement) -> Result<Reading, Unknown> {
        let mut out = Writer::default();
        out.text(r#"{"kind":"#, statement.kind.name());
        out.each(r#","reads":["#, &statement.reads, Writer::word);
        out.each(r#","writes":["#, &statement.writes, Writer::word);
        out.each(r#","functions":["#, &statement.functions, Writer::word);
        out.json.push('}');
        out.finish(false)
    }

    pub fn of_commands(commands: &[Command]) -> Result<Reading, Unknown> {
        let mut out = Writer { json: String::with_capacity(512), ..Writer::default() };
        out.each("[", commands, |out, command| {
            out.start_at(&command.start);
            out.text(r#"{"program":"#, &command.program);
            out.each(r#","args":["#, &command.args, Writer::word);
            out.each(r#","env":{"#, &command.env, |out, (name, value)| {
                out.text("", name);
                out.json.push(':');
                out.word(value);
            });
            out.each(r#","reads":["#, &command.reads, Writer::file);
            out.each(r#","writes":["#, &command.writes, Writer::file);
            out.json.push('}');
        });
        out.finish(true)
    }

    pub fn root(&self) -> Option<Item<'_>> {
        self.document.root()
    }

    pub fn has_files(&self) -> bool {
        self.has_files
    }

    pub fn is_settled(&self) -> bool {
        self.unsettled.is_empty()
    }

    fn owns(&self, item: Item<'_>) -> bool {
        std::ptr::eq(item.source().as_ptr(), self.document.json.as_ptr())
    }

    /// Whether the item is an unsettled word, or holds one.
    pub fn is_unsettled(&self, item: Item<'_>) -> bool {
        let next = self.unsettled.partition_point(|at| *at < item.span().start);
        self.unsettled.get(next).is_some_and(|at| *at < item.span().end) && self.owns(item)
    }

    /// Where the item starts, if it is a relative path. A copy has lost that.
    pub fn start_of(&self, item: Item<'_>) -> &Start {
        if !self.starts.is_empty() && !self.owns(item) {
            return &Start::Unknown;
        }
        let before = self.starts.partition_point(|(at, _)| *at <= item.span().start);
        self.starts[..before].last().map_or(&Start::Cwd, |(_, start)| start)
    }

    /// In words, what stands at a finding's path.
    pub fn part(&self, function: Function, path: &str) -> String {
        let steps = Vec::from_iter(path.split('.').skip(1));
        let ordinal = |index: &str| index.parse().map_or(0, |index: usize| index + 1);
        let (whole, steps) = match (function, &steps[..]) {
            (Function::Url, steps) => ("the URL".to_owned(), steps),
            (Function::Sql, steps) => ("the statement".to_owned(), steps),
            (_, []) => ("the command line".to_owned(), &[][..]),
            (_, [index, steps @ ..]) => {
                let command = self.root().and_then(|all| all.items().nth(index.parse().ok()?));
                let program = command.and_then(|command| command.get("program")?.as_str());
                (
                    format!("command {} ({})", ordinal(index), excerpt::quoted(program.unwrap_or_default())),
                    steps,
                )
            }
        };
        match steps {
            [] => format!("As it is read, {whole}"),
            [list, index] if ordinal(index) > 0 => format!("In {whole}, item {} of `{list}`", ordinal(index)),
            steps => format!("In {whole}, `{}`", steps.join(".")),
        }
    }
}

/// Of an unsettled item: whether it stands for any number of words.
pub fn is_several(item: Item<'_>) -> bool {
    item.kind() == Kind::Bool
}
