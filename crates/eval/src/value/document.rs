//! The text of a whole document, whose recursive aliases are declared in front and numbered by first use.

use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Value;
use super::canon::{Printer, has_outer};

/// Each alias's number in the text.
pub(crate) type Numbers = FxHashMap<u32, usize>;

/// Rewrites each mention of an alias, given its place in the program and its name.
pub(crate) fn rewrite_mentions(text: &str, mut name: impl FnMut(u32, &str) -> String) -> String {
    let mut parts = text.split('\u{1}');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (mention, rest) = part.split_once('\u{3}').unwrap_or((part, ""));
        let (written, alias) = mention.split_once('\u{2}').unwrap_or_default();
        out.extend(["%", &name(alias.parse().unwrap_or_default(), written), rest]);
    }
    out
}

pub(crate) fn without_mentions(text: &str) -> String {
    rewrite_mentions(text, |_, name| name.to_owned())
}

/// The document, after a declaration of each alias that it mentions at any remove.
pub(crate) fn declare_aliases(document: &str, mut text_of: impl FnMut(u32) -> String) -> (String, Numbers) {
    let (mut order, mut numbers) = (Vec::new(), Numbers::default());
    let mut numbered = |text: &str, order: &mut Vec<u32>| {
        rewrite_mentions(text, |alias, _| {
            let number = numbers.entry(alias).or_insert_with(|| {
                order.push(alias);
                order.len()
            });
            format!("r{number}")
        })
    };
    let document = numbered(document, &mut order);
    let (mut out, mut declared) = (String::new(), 0);
    while let Some(&alias) = order.get(declared) {
        declared += 1;
        let _ = write!(out, "%r{declared}={},", numbered(&text_of(alias), &mut order));
    }
    // Declarations are statements, so the root's own follow without their braces.
    let text = match document.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        _ if declared == 0 => document,
        Some(statements) if !has_outer(&document, b"&|+") => out + statements,
        _ => out + &document,
    };
    (text, numbers)
}

pub(crate) fn print_document(root: &Value, aliases: &[Arc<Value>], mut printer: Printer) -> String {
    let print = |printer: &mut Printer| {
        let (text, numbers) = declare_aliases(&printer.text(root), |alias| {
            aliases.get(alias as usize).map(|value| printer.text(value)).unwrap_or_default()
        });
        printer.numbers = Rc::new(numbers);
        text
    };
    let text = print(&mut printer);
    // What was sorted by the aliases' names is sorted again by their numbers, which are the names that it
    // has when it is read back.
    if printer.numbers.len() > 1 { print(&mut printer) } else { text }
}
