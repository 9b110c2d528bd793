//! The published grammar and the parser accept the same texts.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use ::abnf::types::{Node, Repeat, TerminalValues};

use crate::programs::Writer;
use crate::properties::rounds;

type Grammar = HashMap<String, Node>;
type Ends = BTreeSet<usize>;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn grammar() -> Grammar {
    let text = std::fs::read_to_string(repository().join("grammar/aontu.abnf")).unwrap();
    ::abnf::rulelist(&text).unwrap().iter().map(|rule| (rule.name().into(), rule.node().clone())).collect()
}

/// Follows every reading of a text at once, as ABNF's alternatives have no order.
struct Recogniser<'g> {
    grammar: &'g Grammar,
    text: Vec<char>,
    known: HashMap<(&'g str, usize), Ends>,
}

impl<'g> Recogniser<'g> {
    fn rule(&mut self, name: &'g str, at: usize) -> Ends {
        if let Some(ends) = self.known.get(&(name, at)) {
            return ends.clone();
        }
        let ends = self.node(&self.grammar[name], at);
        self.known.insert((name, at), ends.clone());
        ends
    }

    fn after(&mut self, node: &'g Node, starts: &Ends) -> Ends {
        starts.iter().flat_map(|at| self.node(node, *at)).collect()
    }

    fn node(&mut self, node: &'g Node, at: usize) -> Ends {
        let rest = &self.text[at..];
        let take = |length: usize, fits: &dyn Fn(usize, char) -> bool| -> Ends {
            let all_fit = (0..length).all(|index| rest.get(index).is_some_and(|c| fits(index, *c)));
            all_fit.then_some(at + length).into_iter().collect()
        };
        match node {
            Node::Rulename(name) => self.rule(name, at),
            Node::Group(node) => self.node(node, at),
            Node::Optional(node) => self.node(node, at).into_iter().chain([at]).collect(),
            Node::Alternatives(nodes) => nodes.iter().flat_map(|node| self.node(node, at)).collect(),
            Node::Concatenation(nodes) => {
                nodes.iter().fold([at].into(), |ends, node| self.after(node, &ends))
            }
            Node::Repetition { repeat, node } => {
                let (min, max) = match *repeat {
                    Repeat::Specific(count) => (count, count),
                    Repeat::Variable { min, max } => (min.unwrap_or(0), max.unwrap_or(usize::MAX)),
                };
                let mut fresh = (0..min).fold([at].into(), |ends, _| self.after(node, &ends));
                let mut ends = fresh.clone();
                for _ in min..max {
                    fresh = self.after(node, &fresh).into_iter().filter(|end| ends.insert(*end)).collect();
                    if fresh.is_empty() {
                        break;
                    }
                }
                ends
            }
            Node::String(literal) => {
                let bytes = literal.value().as_bytes();
                take(bytes.len(), &|index, c| c.eq_ignore_ascii_case(&bytes[index].into()))
            }
            Node::TerminalValues(TerminalValues::Range(low, high)) => {
                take(1, &|_, c| (*low..=*high).contains(&c.into()))
            }
            Node::TerminalValues(TerminalValues::Concatenation(codes)) => {
                take(codes.len(), &|index, c| codes[index] == u32::from(c))
            }
            Node::Prose(prose) => match prose.strip_prefix("not ") {
                Some(name) => self.rule(name, at).is_empty().then_some(at).into_iter().collect(),
                None => take(1, &|_, c| !c.is_ascii() && (c.is_alphanumeric() || c == '\u{301}')),
            },
        }
    }
}

/// Gives the verdict that they share. The formatter refuses the mistakes that the parser leaves in the tree.
fn agree(grammar: &Grammar, text: &str) -> bool {
    let mut recogniser = Recogniser { grammar, text: text.chars().collect(), known: HashMap::new() };
    let by_grammar = recogniser.rule("document", 0).contains(&text.chars().count());
    // The grammar says nothing of columns.
    let is_misplaced = |error: &aontu_syntax::SyntaxError| error.kind == aontu_syntax::ErrorKind::Indentation;
    if aontu_syntax::parse(text).is_err_and(|errors| errors.iter().all(is_misplaced)) {
        return false;
    }
    assert_eq!(
        by_grammar,
        aontu_syntax::format(text).is_ok(),
        "the grammar's verdict is on the left: {text:?}"
    );
    by_grammar
}

fn language_files(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_string_lossy();
        if name.ends_with(".aon") || name.ends_with(".aontu") {
            found.push(path);
        } else if path.is_dir() && !name.starts_with('.') && name != "target" && name != "node_modules" {
            language_files(&path, found);
        }
    }
}

#[test]
fn on_every_file_in_the_repository() {
    let (grammar, mut files) = (grammar(), Vec::new());
    language_files(&repository(), &mut files);
    let texts = files.iter().map(|file| std::fs::read_to_string(file).unwrap());
    assert!(texts.filter(|text| agree(&grammar, text.trim_start_matches('\u{feff}'))).count() > 0);
}

#[test]
fn on_malformed_texts() {
    let grammar = grammar();
    let texts = "a: ; a:b c ; a:{b:1 ; a:1} ; a:1& ; a:|1 ; a:[1,,2] ; a:f(1,) ; a:() ; a:6/2 ; a:x\"y\" ; a:$ ; \
                 a:$.b. ; [$.a..b] ; a:%b.c ; a:$.%b ; *a:1 ; a.b:1 ; a?1 ; a:[[1] (2)] ; a:1 // c ; a:1 2 ; \
                 a:'x ; a:'\t' ; a:'\\xZ' ; a:'\\ud800' ; a:'\\u{110000}' ; ======= ; a:`\n>>>>>>> x\n` ; \
                 %a?:1 ; %1=1 ; {%a b:1} ; {%a}=1 ; export(%a) ; export({%}) ; a:@ ; a:😀 ; {1}";
    for text in texts.split(" ; ") {
        assert!(!agree(&grammar, text), "{text}");
    }
}

#[test]
fn on_seeded_programs_and_their_mutants() {
    let grammar = grammar();
    for seed in 0..rounds() / 10 {
        agree(&grammar, &Writer::new(seed).program());
        agree(&grammar, &Writer::new(seed).mutant());
    }
}
