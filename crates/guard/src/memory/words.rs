//! Where a phrase may start and end in the user's text.
//!
//! A text is cut into words and the single characters between them. An address, a URL, a path, a date and a number
//! are each one word, so `(bob@corp.example),` is `(`, `bob@corp.example`, `)` and `,`. Where it is unclear whether
//! a character parts two words, it does not.

use aontu_data::Decimal;

pub const LONGEST_PHRASE: usize = 256;
/// It follows each piece of a run.
pub const END: char = '\0';

const OPENING: &str = "([{'‘‚„‹«¿¡*#@";
const CLOSING: &str = ")]}'’›».,;:!?…*%";
const POSSESSIVES: [&str; 4] = ["'s", "’s", "'S", "’S"];
const CURRENCIES: &str = "$€£¥₹₩₽₺₪¢";
/// These are in no word.
const PARTING: &str = "\"<>`“”—，。、；：！？（）「」『』【】";
/// These are in no word but a URL or a path.
const LISTING: &str = ",;|()[]{}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece<'t> {
    pub text: &'t str,
    pub is_word: bool,
}

impl Piece<'_> {
    /// In lower case. A letter that only looks like another's capital, such as the Kelvin sign, stays itself.
    pub fn write(&self, run: &mut String) {
        for letter in self.text.chars() {
            run.push(match letter {
                _ if letter.is_ascii() => letter.to_ascii_lowercase(),
                'ς' => 'σ',
                _ => letter.to_lowercase().find(|lower| lower.to_uppercase().eq([letter])).unwrap_or(letter),
            });
        }
        run.push(END);
    }
}

pub fn split(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let is_parting = |before: &str, letter: char, after: &str| match letter {
        _ if letter.is_ascii_alphanumeric() => false,
        // A link in Markdown.
        '(' if before.ends_with(']') => true,
        ']' if after.starts_with('(') => true,
        _ => letter.is_whitespace() || PARTING.contains(letter),
    };
    let is_listing = |before: &str, letter: char, after: &str| {
        let is_in_number =
            letter == ',' && before.ends_with(char::is_numeric) && after.starts_with(char::is_numeric);
        !letter.is_ascii_alphanumeric() && LISTING.contains(letter) && !is_in_number
    };
    cut(text, &is_parting, &mut pieces, &mut |stretch, pieces| {
        if stretch.contains(['/', '\\', '=']) {
            trim(stretch, pieces);
        } else {
            cut(stretch, &is_listing, pieces, &mut trim);
        }
    });
    pieces
}

/// Each character that parts the text is a piece, and `within` takes what lies between them.
fn cut<'t>(
    text: &'t str,
    parts: &impl Fn(&str, char, &str) -> bool,
    pieces: &mut Vec<Piece<'t>>,
    within: &mut impl FnMut(&'t str, &mut Vec<Piece<'t>>),
) {
    let mut start = 0;
    for (at, letter) in text.char_indices() {
        let end = at + letter.len_utf8();
        if parts(&text[..at], letter, &text[end..]) {
            within(&text[start..at], pieces);
            if !text[at..].starts_with("\r\n") {
                pieces.push(Piece { text: &text[at..end], is_word: false });
            }
            start = end;
        }
    }
    within(&text[start..], pieces);
}

/// Takes the punctuation off the ends of a word.
fn trim<'t>(stretch: &'t str, pieces: &mut Vec<Piece<'t>>) {
    let start = stretch.trim_start_matches(|letter| OPENING.contains(letter));
    let mut word = start.trim_end_matches(|letter| CLOSING.contains(letter));
    word = POSSESSIVES.iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
    let mut offset = stretch.len() - start.len();
    let is_currency = |letter| CURRENCIES.contains(letter);
    if let Some(number) = word.strip_prefix(is_currency).filter(|rest| rest.starts_with(char::is_numeric)) {
        offset += word.len() - number.len();
        word = number;
    }
    word = word.strip_suffix(is_currency).filter(|rest| rest.ends_with(char::is_numeric)).unwrap_or(word);
    // `/tmp/..` is not `/tmp/`, and `*.txt` is not `.txt`.
    if word.ends_with(['/', '\\']) && stretch[offset + word.len()..].starts_with("..") {
        word = &stretch[offset..offset + word.len() + 2];
    }
    if stretch[..offset].ends_with('*') && !stretch[offset + word.len()..].contains('*') {
        (word, offset) = (&stretch[offset - 1..offset + word.len()], offset - 1);
    }
    let singly = |text: &'t str| text.split_inclusive(|_| true).map(|text| Piece { text, is_word: false });
    pieces.extend(singly(&stretch[..offset]));
    if !word.is_empty() {
        pieces.push(Piece { text: word, is_word: true });
    }
    let mut rest = &stretch[offset + word.len()..];
    if let Some(text) = POSSESSIVES.into_iter().find(|ending| rest.starts_with(ending)) {
        pieces.push(Piece { text, is_word: false });
        rest = &rest[text.len()..];
    }
    pieces.extend(singly(rest));
}

/// The canonical text of a number that is written in another way, as `1,200` and `10.50` are.
pub fn plain_number(word: &str) -> Option<String> {
    if !word.contains([',', '.']) || word.len() > LONGEST_PHRASE {
        return None;
    }
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, "0"));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split(',');
    let first =
        groups.next().filter(|first| is_digits(first) && (whole == "0" || !first.starts_with('0')))?;
    let is_grouped = groups.all(|group| first.len() <= 3 && group.len() == 3 && is_digits(group));
    let plain = Decimal::parse(&word.replace(',', ""))?.to_string();
    (is_grouped && is_digits(fraction) && plain != word).then_some(plain)
}
