//! `nom`.

use super::Refusal;
use crate::Code;

/// In code-point order.
pub const NAME_STYLES: [&str; 9] =
    ["camel", "dot", "kebab", "pascal", "path", "snake", "text", "title", "upper"];

#[derive(Clone, Copy)]
enum Casing {
    Lower,
    Upper,
    /// Capitalised, or an acronym as it is listed.
    Capital,
    /// Lower case, or an acronym as it is listed.
    Prose,
}

/// Spells a name in one of `NAME_STYLES`. Only ASCII letters change.
pub fn rename(name: &str, style: &str, acronyms: &[&str]) -> Result<String, Refusal> {
    let (separator, first, later) = match style {
        "camel" => ("", Casing::Lower, Casing::Capital),
        "dot" => (".", Casing::Lower, Casing::Lower),
        "kebab" => ("-", Casing::Lower, Casing::Lower),
        "pascal" => ("", Casing::Capital, Casing::Capital),
        "path" => ("/", Casing::Lower, Casing::Lower),
        "snake" => ("_", Casing::Lower, Casing::Lower),
        "text" => (" ", Casing::Capital, Casing::Prose),
        "title" => (" ", Casing::Capital, Casing::Capital),
        "upper" => ("_", Casing::Upper, Casing::Upper),
        _ => {
            return Err((
                Code::InvalidArg,
                format!("{style:?} is not one of the styles {}", NAME_STYLES.join(", ")),
            ));
        }
    };
    let words = words(name);
    if words.is_empty() {
        return Err((Code::InvalidArg, "the name holds no word".into()));
    }
    let spell = |(at, word): (usize, &&str)| {
        let acronym = acronyms.iter().find(|acronym| acronym.eq_ignore_ascii_case(word));
        match (if at == 0 { first } else { later }, acronym) {
            (Casing::Capital | Casing::Prose, Some(acronym)) => acronym.to_string(),
            (Casing::Lower | Casing::Prose, _) => word.to_ascii_lowercase(),
            (Casing::Upper, _) => word.to_ascii_uppercase(),
            (Casing::Capital, None) => {
                let mut word = word.to_ascii_lowercase();
                if let Some(initial) = word.get_mut(..1) {
                    initial.make_ascii_uppercase();
                }
                word
            }
        }
    };
    Ok(words.iter().enumerate().map(spell).collect::<Vec<_>>().join(separator))
}

fn words(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for part in name.split(['_', '-', '.', '/', ' ']).filter(|part| !part.is_empty()) {
        let mut start = 0;
        for at in 1..part.len() {
            let starts_word = matches!(
                part.as_bytes()[at - 1..],
                [b'a'..=b'z', b'A'..=b'Z', ..]
                    | [b'A'..=b'Z', b'A'..=b'Z', b'a'..=b'z', ..]
                    | [b'a'..=b'z' | b'A'..=b'Z', b'0'..=b'9', ..]
                    | [b'0'..=b'9', b'a'..=b'z' | b'A'..=b'Z', ..]
            );
            if starts_word {
                words.push(&part[start..at]);
                start = at;
            }
        }
        words.push(&part[start..]);
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_spelled_in_each_style() {
        let spelled = NAME_STYLES.map(|style| rename("getHTTPUser_id2", style, &["ID"]).unwrap());
        assert_eq!(
            spelled.join(","),
            "getHttpUserID2,get.http.user.id.2,get-http-user-id-2,GetHttpUserID2,get/http/user/id/2,\
             get_http_user_id_2,Get http user ID 2,Get Http User ID 2,GET_HTTP_USER_ID_2"
        );
        assert_eq!(rename("état_civil", "title", &[]).unwrap(), "état Civil");
        assert_eq!(rename("__", "snake", &[]).unwrap_err().0, Code::InvalidArg);
        assert_eq!(rename("a", "shout", &[]).unwrap_err().0, Code::InvalidArg);
    }
}
