//! URLs, by the WHATWG rules, without the spellings that other readers take another way.

use std::net::IpAddr;

use url::{Host, Url};

use crate::{Unknown, unknown_if};

const LONGEST: usize = 64 << 10;
const LONGEST_AUTHORITY: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    pub scheme: String,
    /// Empty if the URL has none.
    pub host: String,
    /// `None` if none is written and the scheme has no default.
    pub port: Option<u16>,
    pub path: String,
    pub query: String,
}

pub fn read(text: &str) -> Result<Parts, Unknown> {
    unknown_if(text.len() > LONGEST, "the URL is longer than 64 KiB")?;
    unknown_if(
        text.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control()),
        "the URL holds a backslash, white space or a control character",
    )?;
    // The parser mends what it can, so these are looked for in the text as it was written.
    let after_scheme =
        text.split(['?', '#']).next().and_then(|text| text.split_once(':')).unwrap_or_default().1;
    let (authority, path) = match after_scheme.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => ("", after_scheme),
    };
    unknown_if(authority.contains('@'), "the URL holds user information")?;
    unknown_if(authority.len() > LONGEST_AUTHORITY, "the URL's host is too long")?;
    let path = with_unreserved_decoded(path);
    unknown_if(path.contains("%2F") || path.contains("%5C"), "the URL's path holds an encoded slash")?;
    let climbs_from_nothing =
        path.split_once("//").is_some_and(|(_, rest)| rest.split('/').any(|s| s == ".."));
    unknown_if(
        climbs_from_nothing || path.contains("/..;"),
        "servers resolve the URL's path in different ways",
    )?;

    let url = Url::parse(text).map_err(|_| Unknown("it is not an absolute URL"))?;
    unknown_if(url.has_host() && authority.is_empty(), "the URL's host does not follow exactly two slashes")?;
    // The rules leave the host of an unfamiliar scheme as it is written, but its client will not.
    let host = match url.host_str().map(Host::parse) {
        None => String::new(),
        Some(Ok(Host::Domain(name))) if !name.ends_with("..") => name.trim_end_matches('.').to_owned(),
        Some(Ok(Host::Ipv4(address))) => address.to_string(),
        Some(Ok(Host::Ipv6(address))) => IpAddr::V6(address).to_canonical().to_string(),
        Some(_) => return Err(Unknown("the URL's host is no name or address")),
    };
    Ok(Parts {
        scheme: url.scheme().to_owned(),
        host,
        port: url.port_or_known_default(),
        path: with_unreserved_decoded(url.path()),
        query: url.query().unwrap_or_default().to_owned(),
    })
}

/// Other escapes are put in upper case, so that each path has one spelling.
fn with_unreserved_decoded(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut decoded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let escape = piece.split_at_checked(2).filter(|(hex, _)| hex.bytes().all(|b| b.is_ascii_hexdigit()));
        match escape.and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest))) {
            Some((byte, rest)) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                decoded.push(byte.into());
                decoded += rest;
            }
            Some((byte, rest)) => decoded += &format!("%{byte:02X}{rest}"),
            // A stray sign must not make an escape with what is decoded after it.
            None => decoded.extend(["%25", piece]),
        }
    }
    decoded
}
