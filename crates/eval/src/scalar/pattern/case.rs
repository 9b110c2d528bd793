//! Ignoring case as ECMAScript does: two characters are alike if their capitals are.
//!
//! The regex library's own table is full of pointers, which every start of the program would have to relocate.

use std::sync::LazyLock;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

/// Each small letter beyond ASCII and its capital. None is like one in ASCII.
static CAPITALS: LazyLock<Vec<(char, char)>> = LazyLock::new(|| {
    let capital = |small: char| match small.to_uppercase().collect::<smallvec::SmallVec<[char; 3]>>()[..] {
        [capital] if capital != small && !capital.is_ascii() => Some((small, capital)),
        _ => None,
    };
    ('\u{80}'..'\u{20000}').filter_map(capital).collect()
});

/// The class, with every character that is like one of its own.
pub fn in_any_case(mut class: ClassUnicode) -> ClassUnicode {
    let beyond_ascii = if class.is_ascii() { &[][..] } else { &CAPITALS };
    let pairs = || ('a'..='z').zip('A'..='Z').chain(beyond_ascii.iter().copied());
    add_partners(&mut class, pairs());
    add_partners(&mut class, pairs().map(|(small, capital)| (capital, small)));
    class
}

fn add_partners(class: &mut ClassUnicode, pairs: impl Iterator<Item = (char, char)>) {
    let ranges = class.ranges();
    let holds = |c: char| {
        ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|range| range.start() <= c)
    };
    let partners =
        pairs.filter(|(own, _)| holds(*own)).map(|(_, partner)| ClassUnicodeRange::new(partner, partner));
    let partners = ClassUnicode::new(partners);
    class.union(&partners);
}
