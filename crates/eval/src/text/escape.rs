//! `esc` and `usc`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Refusal;
use crate::Code;

const URI_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const METACHARACTERS: &str = r".\+*?()[]{}^$/|";
const CONTROLS: [(char, char); 5] = [('\n', 'n'), ('\r', 'r'), ('\t', 't'), ('\x08', 'b'), ('\x0c', 'f')];

#[derive(Clone, Copy)]
enum Variant {
    /// Backslash escapes, for a string between these quotes.
    Quoted(char),
    /// A single quote is spelled like this.
    Apostrophe(&'static str),
    Xml,
    Uri,
    Regex,
}

impl Variant {
    fn named(name: Option<&str>) -> Result<Variant, Refusal> {
        match name {
            None => Ok(Variant::Quoted('"')),
            Some("sq") => Ok(Variant::Quoted('\'')),
            Some("sql") => Ok(Variant::Apostrophe("''")),
            Some("shell") => Ok(Variant::Apostrophe(r"'\''")),
            Some("xml") => Ok(Variant::Xml),
            Some("uri") => Ok(Variant::Uri),
            Some("regex") => Ok(Variant::Regex),
            Some(other) => {
                Err((Code::EscVariant, format!("{other:?} is not one of sq, sql, shell, xml, uri and regex")))
            }
        }
    }
}

fn entities() -> [(char, &'static str); 5] {
    [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")]
}

pub fn escape(text: &str, variant: Option<&str>) -> Result<String, Refusal> {
    let each = |spell: &dyn Fn(char) -> Option<String>| {
        text.chars().fold(String::new(), |mut out, c| {
            match spell(c) {
                Some(spelling) => out.push_str(&spelling),
                None => out.push(c),
            }
            out
        })
    };
    Ok(match Variant::named(variant)? {
        Variant::Quoted(quote) => each(&|c| match CONTROLS.iter().find(|(control, _)| *control == c) {
            Some((_, letter)) => Some(format!("\\{letter}")),
            None if c < ' ' => Some(format!("\\u{:04x}", u32::from(c))),
            None => (c == quote || c == '\\').then(|| format!("\\{c}")),
        }),
        Variant::Apostrophe(spelling) => text.replace('\'', spelling),
        Variant::Xml => entities().into_iter().fold(text.into(), |text, (c, entity)| text.replace(c, entity)),
        Variant::Uri => utf8_percent_encode(text, URI_ESCAPED).to_string(),
        Variant::Regex => each(&|c| METACHARACTERS.contains(c).then(|| format!("\\{c}"))),
    })
}

pub fn unescape(text: &str, variant: Option<&str>) -> Result<String, Refusal> {
    let plain = match Variant::named(variant)? {
        Variant::Quoted(quote) => decode(text, '\\', |escape| backslash_escape(escape, quote)),
        Variant::Apostrophe(spelling) => {
            decode(text, '\'', |escape| Some(('\'', escape.strip_prefix(spelling)?)))
        }
        Variant::Xml => decode(text, '&', |escape| {
            entities().into_iter().find_map(|(c, entity)| Some((c, escape.strip_prefix(entity)?)))
        }),
        Variant::Uri => {
            let is_whole = text.split('%').skip(1).all(|after| hex(after, 2).is_some());
            percent_decode_str(text).decode_utf8().ok().filter(|_| is_whole).map(String::from)
        }
        Variant::Regex => decode(text, '\\', |escape| {
            let c = escape.chars().nth(1).filter(|c| METACHARACTERS.contains(*c))?;
            Some((c, &escape[2..]))
        }),
    };
    plain.ok_or_else(|| (Code::UscMalformed, "the text holds an escape that esc() does not make".into()))
}

/// `read` gets the text from each `lead` on, and gives the character meant and what follows the escape.
fn decode<'t>(
    mut text: &'t str,
    lead: char,
    read: impl Fn(&'t str) -> Option<(char, &'t str)>,
) -> Option<String> {
    let mut out = String::new();
    while let Some(at) = text.find(lead) {
        let (c, rest) = read(&text[at..])?;
        out.push_str(&text[..at]);
        out.push(c);
        text = rest;
    }
    Some(out + text)
}

fn backslash_escape(escape: &str, quote: char) -> Option<(char, &str)> {
    let unit = |at: usize| hex(escape.get(at..)?.strip_prefix("\\u")?, 4);
    let (c, length) = match escape.chars().nth(1)? {
        'u' => {
            let c = char::decode_utf16([unit(0)?].into_iter().chain(unit(6))).next()?.ok()?;
            (c, 6 * c.len_utf16())
        }
        c if c == quote || c == '\\' => (c, 2),
        c => (CONTROLS.iter().find(|(_, letter)| *letter == c)?.0, 2),
    };
    Some((c, &escape[length..]))
}

fn hex(text: &str, digits: usize) -> Option<u16> {
    u16::from_str_radix(text.get(..digits)?, 16).ok().filter(|_| !text.starts_with('+'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_variant_escapes_and_unescapes() {
        let text = "é'\"<&.\\\n\x1f";
        for (variant, escaped) in [
            (None, r#"é'\"<&.\\\n\u001f"#),
            (Some("sq"), r#"é\'"<&.\\\n\u001f"#),
            (Some("sql"), "é''\"<&.\\\n\x1f"),
            (Some("shell"), "é'\\''\"<&.\\\n\x1f"),
            (Some("xml"), "é&apos;&quot;&lt;&amp;.\\\n\x1f"),
            (Some("uri"), "%C3%A9%27%22%3C%26.%5C%0A%1F"),
            (Some("regex"), "é'\"<&\\.\\\\\n\x1f"),
        ] {
            assert_eq!(escape(text, variant).unwrap(), escaped);
            assert_eq!(unescape(escaped, variant).unwrap(), text);
        }
        assert_eq!(unescape(r"\ud83d\ude00\u0041\u0042", None).unwrap(), "😀AB");
        assert_eq!(escape("", Some("html")).unwrap_err().0, Code::EscVariant);
    }

    #[test]
    fn a_foreign_escape_is_refused() {
        let plain = [r"\q", "\\", r"\u00e", r"\ud83d", r"\'", r"\é"].map(|text| (text, None));
        let named = [("'", "sql"), ("&nbsp;", "xml"), ("50%", "uri"), ("%C3%28", "uri"), (r"\q", "regex")];
        for (text, variant) in plain.into_iter().chain(named.map(|(text, name)| (text, Some(name)))) {
            assert_eq!(unescape(text, variant).unwrap_err().0, Code::UscMalformed, "{text}");
        }
    }
}
