//! How a client learns where to get a token: the protected resource's metadata (RFC 9728) and challenges (RFC 6750).

use std::io;

use hyper::header::HeaderValue;

use super::site::{Site, origin, web_url};
use crate::Expected;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

pub struct Discovery {
    /// The path of the resource, and its metadata.
    metadata: Option<(String, String)>,
    pub no_token: HeaderValue,
    pub bad_token: HeaderValue,
    pub narrow_token: HeaderValue,
}

impl Discovery {
    /// Without an issuer there is nowhere to send a client, and so no metadata.
    pub fn new(expected: Option<&Expected>, site: &Site, own_url: &str) -> io::Result<Discovery> {
        let (mut parameters, mut metadata) = (Vec::new(), None);
        if let Some(Expected { audience, issuer, scopes }) = expected {
            let own = format!("{own_url}{}", site.path);
            let mut names = site.public_url.iter().chain(audience).chain([&own]);
            let resource = names.find_map(|name| Some((name, web_url(name)?)));
            if let (Some(issuer), Some((resource, uri))) = (issuer, resource) {
                let path = uri.path().trim_end_matches('/');
                parameters.push(format!(r#"resource_metadata="{}{WELL_KNOWN}{path}""#, origin(&uri)));
                let mut json = serde_json::json!({
                    "resource": resource,
                    "authorization_servers": [issuer],
                    "bearer_methods_supported": ["header"],
                });
                if !scopes.is_empty() {
                    json["scopes_supported"] = scopes.as_slice().into();
                }
                metadata = Some((path.to_owned(), json.to_string()));
            }
            if !scopes.is_empty() {
                parameters.push(format!(r#"scope="{}""#, scopes.join(" ")));
            }
        }
        let challenge = |error: Option<&str>| {
            let error = error.map(|error| format!(r#"error="{error}""#));
            let parameters: Vec<&str> = error.iter().chain(&parameters).map(String::as_str).collect();
            HeaderValue::from_str(format!("Bearer {}", parameters.join(", ")).trim_end())
                .map_err(io::Error::other)
        };
        Ok(Discovery {
            no_token: challenge(None)?,
            bad_token: challenge(Some("invalid_token"))?,
            narrow_token: challenge(Some("insufficient_scope"))?,
            metadata,
        })
    }

    pub fn metadata_at(&self, path: &str) -> Option<&str> {
        let (tail, (resource, json)) = (path.strip_prefix(WELL_KNOWN)?, self.metadata.as_ref()?);
        (tail.is_empty() || tail == resource).then_some(json)
    }
}
