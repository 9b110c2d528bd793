//! ECMAScript's pattern syntax, read by code point, with the harmless leniencies of its annex B.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};

use super::case::in_any_case;

/// The compiler recurses on groups.
const MAX_NESTING: usize = 100;
/// Each one is a table of up to 6 KiB.
const MAX_PROPERTIES: usize = 150;
/// Beyond ASCII, ignoring the case of a character or a class takes a pass over every letter.
const MAX_FOLDED: usize = 1000;

pub const WORD: [(char, char); 4] = [('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];

#[derive(Clone, PartialEq)]
pub enum Node {
    Char(char),
    Class(ClassUnicode),
    Look(Look),
    /// Only `parse_with_lookahead` gives one, and no engine runs it.
    Ahead {
        node: Box<Node>,
        is_negated: bool,
    },
    Repeat {
        node: Box<Node>,
        min: u32,
        max: Option<u32>,
        greedy: bool,
    },
    Capture(u32, Box<Node>),
    Sequence(Vec<Node>),
    Either(Vec<Node>),
}

impl Node {
    /// The text that this matches, if it is nothing but text.
    pub fn literal(&self) -> Option<String> {
        let Node::Sequence(nodes) = self else { return None };
        nodes.iter().map(|node| if let Node::Char(c) = node { Some(*c) } else { None }).collect()
    }
}

/// What an escape or a class member stands for. A code point may be a surrogate, which no text holds.
enum Atom {
    Point(u32),
    Set(ClassUnicode),
}

/// Classes, each with the text that spells it.
pub type Spellings<'s> = Vec<(ClassUnicode, &'s str)>;

#[derive(Default)]
struct Parser<'s> {
    rest: &'s str,
    groups: u32,
    properties: usize,
    ignores_case: bool,
    folded: usize,
    takes_lookahead: bool,
    /// Kept only where lookahead is taken.
    spellings: Spellings<'s>,
}

/// The pattern and its number of capturing groups.
pub fn parse(source: &str) -> Result<(Node, usize), String> {
    let mut parser = Parser { rest: source, ..Parser::default() };
    Ok((parser.whole()?, parser.groups as usize))
}

pub fn parse_with_lookahead(source: &str) -> Result<(Node, Spellings<'_>), String> {
    let mut parser = Parser { rest: source, takes_lookahead: true, ..Parser::default() };
    Ok((parser.whole()?, parser.spellings))
}

impl<'s> Parser<'s> {
    fn whole(&mut self) -> Result<Node, String> {
        let node = self.alternatives(0)?;
        if self.rest.is_empty() { Ok(node) } else { Err("a `)` closes no group".into()) }
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn until(&mut self, end: char) -> Option<&'s str> {
        let (inside, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(inside)
    }

    fn alternatives(&mut self, depth: usize) -> Result<Node, String> {
        let first = self.sequence(depth)?;
        if !self.rest.starts_with('|') {
            return Ok(first);
        }
        let mut alternatives = vec![first];
        while self.eat("|") {
            alternatives.push(self.sequence(depth)?);
        }
        Ok(Node::Either(alternatives))
    }

    fn sequence(&mut self, depth: usize) -> Result<Node, String> {
        let letters =
            self.rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'-').count();
        let mut nodes = Vec::with_capacity(letters);
        // Long patterns are mostly lists of words. A quantifier may follow the last letter.
        if letters > 1 && !self.ignores_case {
            let (word, rest) = self.rest.split_at(letters - 1);
            nodes.extend(word.bytes().map(|byte| Node::Char(byte.into())));
            self.rest = rest;
        }
        while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
            if self.counts()?.is_some() {
                return Err("a quantifier has nothing before it to repeat".into());
            }
            let start = self.rest;
            let node = self.term(depth)?;
            if let Node::Class(class) = &node
                && self.takes_lookahead
                && !self.ignores_case
            {
                self.spellings.push((class.clone(), &start[..start.len() - self.rest.len()]));
            }
            let counts = if matches!(node, Node::Look(_)) { None } else { self.counts()? };
            nodes.push(match counts {
                Some((min, max)) => Node::Repeat { node: Box::new(node), min, max, greedy: !self.eat("?") },
                None => node,
            });
        }
        Ok(Node::Sequence(nodes))
    }

    /// A quantifier. A `{` that starts none is an ordinary character.
    fn counts(&mut self) -> Result<Option<(u32, Option<u32>)>, String> {
        let counts = match self.rest.as_bytes().first() {
            Some(b'*') => (0, None),
            Some(b'+') => (1, None),
            Some(b'?') => (0, Some(1)),
            Some(b'{') => return self.braced_counts(),
            _ => return Ok(None),
        };
        self.next();
        Ok(Some(counts))
    }

    fn braced_counts(&mut self) -> Result<Option<(u32, Option<u32>)>, String> {
        let after = self.rest[1..].trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let inside = &self.rest[1..self.rest.len() - after.len()];
        let Some(rest) = after.strip_prefix('}').filter(|_| !inside.is_empty()) else { return Ok(None) };
        self.rest = rest;
        let malformed =
            || format!("`{{{inside}}}` is no count; write {{n}}, {{n,}} or {{n,m}} with n at most m");
        let (min, max) = inside.split_once(',').unwrap_or((inside, inside));
        let min = min.parse().map_err(|_| malformed())?;
        match max.parse() {
            Ok(max) if min <= max => Ok(Some((min, Some(max)))),
            _ if max.is_empty() => Ok(Some((min, None))),
            _ => Err(malformed()),
        }
    }

    fn term(&mut self, depth: usize) -> Result<Node, String> {
        Ok(match self.next().unwrap_or_default() {
            '^' => Node::Look(Look::Start),
            '$' => Node::Look(Look::End),
            '.' => Node::Class(negated(set(&[('\n', '\n')]))),
            '[' => Node::Class(self.class()?),
            '(' => self.group(depth + 1)?,
            '\\' if self.eat("A") => Node::Look(Look::Start),
            '\\' if self.eat("z") => Node::Look(Look::End),
            '\\' if self.eat("b") => Node::Look(Look::WordAscii),
            '\\' if self.eat("B") => Node::Look(Look::WordAsciiNegate),
            '\\' => match self.escape()? {
                Atom::Point(point) => match char::from_u32(point) {
                    Some(c) => self.character(c)?,
                    None => Node::Class(ClassUnicode::empty()),
                },
                Atom::Set(class) => Node::Class(self.cased(class)?),
            },
            other => self.character(other)?,
        })
    }

    fn character(&mut self, c: char) -> Result<Node, String> {
        Ok(if self.ignores_case { Node::Class(self.cased(set(&[(c, c)]))?) } else { Node::Char(c) })
    }

    fn cased(&mut self, class: ClassUnicode) -> Result<ClassUnicode, String> {
        self.folded += usize::from(self.ignores_case && !class.is_ascii());
        if self.folded > MAX_FOLDED {
            return Err(format!("the pattern ignores the case of more than {MAX_FOLDED} parts beyond ASCII"));
        }
        Ok(if self.ignores_case { in_any_case(class) } else { class })
    }

    fn group(&mut self, depth: usize) -> Result<Node, String> {
        if depth > MAX_NESTING {
            return Err(format!("groups nest more than {MAX_NESTING} deep"));
        }
        if self.takes_lookahead && (self.rest.starts_with("?=") || self.rest.starts_with("?!")) {
            let is_negated = self.rest.starts_with("?!");
            self.rest = &self.rest[2..];
            return Ok(Node::Ahead { node: Box::new(self.group_body(depth)?), is_negated });
        }
        if ["?=", "?!", "?<=", "?<!"].iter().any(|opening| self.rest.starts_with(opening)) {
            return Err(
                "lookaround cannot run in linear time; meet several re() atoms, or use nof(0, re(...))"
                    .into(),
            );
        }
        let outer = self.ignores_case;
        let openings = [("?:", outer), ("?i:", true), ("?-i:", false)];
        let opening = openings.into_iter().find(|(opening, _)| self.eat(opening));
        let captures = opening.is_none();
        self.ignores_case = opening.map_or(outer, |(_, ignores_case)| ignores_case);
        if captures && self.eat("?<") {
            let is_part = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
            let is_name =
                |name: &&str| name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(is_part);
            self.until('>')
                .filter(is_name)
                .ok_or("a group's name must be an identifier between `<` and `>`")?;
        } else if captures && self.eat("?") {
            return Err(
                "a group opens with `(`, `(?:` or `(?<name>`; of the flags there is only `(?i:` and `(?-i:`"
                    .into(),
            );
        }
        self.groups += u32::from(captures);
        let index = self.groups;
        let inner = self.group_body(depth)?;
        self.ignores_case = outer;
        Ok(if captures { Node::Capture(index, Box::new(inner)) } else { inner })
    }

    fn group_body(&mut self, depth: usize) -> Result<Node, String> {
        let inner = self.alternatives(depth)?;
        if self.eat(")") { Ok(inner) } else { Err("a `(` is never closed".into()) }
    }

    fn class(&mut self) -> Result<ClassUnicode, String> {
        let is_negated = self.eat("^");
        let mut ranges = Vec::new();
        while !self.eat("]") {
            let first = self.member()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                first.add_to(&mut ranges);
                continue;
            }
            match (first, self.member()?) {
                (Atom::Point(low), Atom::Point(high)) if low > high => {
                    return Err("a range in a class runs backwards".into());
                }
                (Atom::Point(low), Atom::Point(high)) => ranges.extend(range(low, high)),
                // Beside a set, as in `[\w-.]`, the hyphen is itself.
                (first, last) => [first, Atom::Point('-'.into()), last]
                    .into_iter()
                    .for_each(|atom| atom.add_to(&mut ranges)),
            }
        }
        let class = self.cased(ClassUnicode::new(ranges))?;
        Ok(if is_negated { negated(class) } else { class })
    }

    fn member(&mut self) -> Result<Atom, String> {
        match self.next().ok_or("a `[` is never closed")? {
            '\\' if self.eat("b") => Ok(Atom::Point(8)),
            '\\' => self.escape(),
            '[' if self.rest.strip_prefix(':').is_some_and(is_posix_name) => {
                Err("POSIX classes such as [:alpha:] are not supported; list the characters".into())
            }
            other => Ok(Atom::Point(other.into())),
        }
    }

    fn escape(&mut self) -> Result<Atom, String> {
        let letter = self.next().ok_or("the pattern ends in a backslash")?;
        let signed = |class| Ok(Atom::Set(if letter.is_ascii_uppercase() { negated(class) } else { class }));
        let point = match letter {
            'd' | 'D' => return signed(set(&[('0', '9')])),
            'w' | 'W' => return signed(set(&WORD)),
            's' | 'S' => return signed(set(&[('\t', '\r'), (' ', ' ')])),
            'p' | 'P' => return signed(self.property()?),
            't' => Some(0x09),
            'n' => Some(0x0a),
            'v' => Some(0x0b),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            '0' => (!self.rest.starts_with(|c: char| c.is_ascii_digit())).then_some(0),
            'c' => self.next().filter(char::is_ascii_alphabetic).map(|letter| u32::from(letter) % 32),
            'x' => self.hex(2),
            'u' => self.unicode_escape(),
            '1'..='9' | 'k' => return Err("a backreference cannot run in linear time".into()),
            other => (!other.is_ascii_alphanumeric()).then_some(other.into()),
        };
        point.map(Atom::Point).ok_or_else(|| format!("the escape `\\{letter}` is unknown or malformed"))
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(digits)?;
        self.rest = rest;
        hex_value(digits)
    }

    fn unicode_escape(&mut self) -> Option<u32> {
        if self.eat("{") {
            return hex_value(self.until('}')?).filter(|point| *point <= char::MAX.into());
        }
        let high = self.hex(4)?;
        let low = self.rest.strip_prefix("\\u").and_then(|rest| hex_value(rest.get(..4)?));
        let (0xd800..0xdc00, Some(low @ 0xdc00..0xe000)) = (high, low) else { return Some(high) };
        self.rest = &self.rest[6..];
        Some(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00))
    }

    fn property(&mut self) -> Result<ClassUnicode, String> {
        self.properties += 1;
        if self.properties > MAX_PROPERTIES {
            return Err(format!("the pattern names more than {MAX_PROPERTIES} Unicode properties"));
        }
        let name = if self.eat("{") { self.until('}') } else { None };
        let is_name = |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '=');
        let name = name.filter(is_name).ok_or("`\\p` takes a Unicode property in braces, as in `\\p{L}`")?;
        match regex_syntax::parse(&format!("\\p{{{name}}}")).map(Hir::into_kind) {
            Ok(HirKind::Class(Class::Unicode(class))) => Ok(class),
            Ok(HirKind::Literal(only)) => Ok(ClassUnicode::new(
                String::from_utf8_lossy(&only.0).chars().map(|c| ClassUnicodeRange::new(c, c)),
            )),
            _ => Err(format!("`{name}` is no Unicode property")),
        }
    }
}

impl Atom {
    fn add_to(self, ranges: &mut Vec<ClassUnicodeRange>) {
        match self {
            Atom::Point(point) => ranges.extend(range(point, point)),
            Atom::Set(class) => ranges.extend(class.iter()),
        }
    }
}

/// The characters between two code points, which leaves out surrogates.
fn range(low: u32, high: u32) -> Option<ClassUnicodeRange> {
    let (low, high) = (char::from_u32(low).unwrap_or('\u{e000}'), char::from_u32(high).unwrap_or('\u{d7ff}'));
    (low <= high).then(|| ClassUnicodeRange::new(low, high))
}

pub fn set(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(low, high)| ClassUnicodeRange::new(low, high)))
}

/// By difference, because `negate` mistakes the gap where surrogates would be for a range.
pub fn negated(class: ClassUnicode) -> ClassUnicode {
    let mut rest = set(&[('\0', char::MAX)]);
    rest.difference(&class);
    rest
}

fn hex_value(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn is_posix_name(text: &str) -> bool {
    let text = text.strip_prefix('^').unwrap_or(text);
    let rest = text.trim_start_matches(|c: char| c.is_ascii_lowercase());
    rest.len() < text.len() && rest.starts_with(":]")
}
