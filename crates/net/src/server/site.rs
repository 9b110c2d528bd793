//! The names that a server goes by, and the web pages that may call it.

use std::io;

use hyper::header::{HOST, HeaderMap, ORIGIN};
use hyper::http::uri::Authority;
use hyper::{StatusCode, Uri};

use crate::connect::{ip_address, is_loopback};
use crate::{Denied, one_header};

#[derive(Default)]
pub struct Site {
    /// The endpoint's path, such as `/mcp`, or nothing.
    pub path: &'static str,
    /// The endpoint as its clients know it.
    pub public_url: Option<String>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

impl Site {
    /// With hosts and origins as a browser writes them, and the public URL's among them.
    pub(super) fn checked(mut self) -> io::Result<Site> {
        let not_a = |text: &str, kind| io::Error::other(format!("{text:?} is not {kind}"));
        for host in &mut self.hosts {
            let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('*'));
            *host = authority.ok_or_else(|| not_a(host, "a host's name"))?.host().into();
        }
        for text in &mut self.origins {
            let uri = web_url(text).filter(|uri| uri.path() == "/" && !text.contains('*'));
            *text = origin(&uri.ok_or_else(|| not_a(text, "an origin such as https://app.example"))?);
        }
        if let Some(text) = &self.public_url {
            let uri = web_url(text).ok_or_else(|| not_a(text, "a URL such as https://tools.example/mcp"))?;
            self.hosts.extend(uri.host().map(String::from));
            self.origins.push(origin(&uri));
        }
        Ok(self)
    }

    /// A page can have its own name resolve to this machine, and so reach a server that only this machine should.
    pub(super) fn admit(&self, headers: &HeaderMap, is_local: bool) -> Result<(), Denied> {
        let host = one_header(headers, HOST);
        let is_ours = host.is_some_and(|host| self.goes_by(without_port(host)));
        // A server that others reach, and that has been told no name, cannot know its own.
        if !is_ours && headers.contains_key(HOST) && (is_local || !self.hosts.is_empty()) {
            let message =
                "The server does not go by the name in Host. Its operator can add it with --allow-host.";
            return Err(Denied::new(StatusCode::FORBIDDEN, "HOST_NOT_ALLOWED", message));
        }
        let is_welcome = |origin: &str| {
            let page = origin.strip_prefix("https://").or_else(|| origin.strip_prefix("http://"));
            self.lists(origin)
                || (is_ours && page == host)
                || (is_local && page.is_some_and(|page| is_loopback(without_port(page))))
        };
        if headers.contains_key(ORIGIN) && !one_header(headers, ORIGIN).is_some_and(is_welcome) {
            let message =
                "Pages of this Origin may not call. The server's operator can add it with --allow-origin.";
            return Err(Denied::new(StatusCode::FORBIDDEN, "ORIGIN_NOT_ALLOWED", message));
        }
        Ok(())
    }

    pub(super) fn lists(&self, origin: &str) -> bool {
        self.origins.iter().any(|listed| listed.eq_ignore_ascii_case(origin))
    }

    /// Nobody can point an address elsewhere.
    fn goes_by(&self, host: &str) -> bool {
        is_loopback(host)
            || ip_address(host).is_some()
            || self.hosts.iter().any(|name| name.eq_ignore_ascii_case(host))
    }
}

fn without_port(authority: &str) -> &str {
    match authority.rsplit_once(':') {
        Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => host,
        _ => authority,
    }
}

pub(super) fn web_url(text: &str) -> Option<Uri> {
    let uri: Uri = text.parse().ok().filter(|_| !text.contains(['?', '#', '"', '\\']))?;
    let is_web = matches!(uri.scheme_str(), Some("http" | "https"));
    (is_web && !uri.authority()?.as_str().contains('@')).then_some(uri)
}

pub(super) fn origin(uri: &Uri) -> String {
    let (scheme, host) = (uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or_default());
    match (scheme, uri.port_u16()) {
        ("http", Some(80)) | ("https", Some(443)) | (_, None) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    }
}
