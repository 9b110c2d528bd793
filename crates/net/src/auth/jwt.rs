//! JSON Web Tokens, checked against a fixed list of keys.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};
use std::time::{Duration, UNIX_EPOCH};

use aontu_data::{Format, Item, Tape};
use aontu_guard::Session;
use hyper::StatusCode;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, Header, Validation};
use serde_json::value::RawValue;

use super::keys::Key;
use super::{Caller, crypto};
use crate::{Denied, aside};

pub const NOT_ACCEPTED: &str = "The bearer token is not accepted.";
pub const EXPIRED: &str = "The bearer token has expired.";
pub const INSUFFICIENT_SCOPE: &str = "INSUFFICIENT_SCOPE";

/// How many verified tokens are remembered, so that a signature is not checked on every call.
const REMEMBERED: usize = 16_384;

/// Claims that every token must carry.
#[derive(Clone, Default)]
pub struct Expected {
    /// Without one, a token that names any audience is meant for somebody else.
    pub audience: Option<String>,
    pub issuer: Option<String>,
    pub scopes: Vec<String>,
}

pub struct Verifier {
    pub expected: Expected,
    keys: Vec<Key>,
    /// By the token's hash.
    verified: RwLock<HashMap<blake3::Hash, Arc<Caller>>>,
}

impl Verifier {
    pub fn new(keys: Vec<Key>, expected: Expected) -> Arc<Verifier> {
        crypto::install();
        Arc::new(Verifier { expected, keys, verified: RwLock::default() })
    }

    /// The caller may have expired since the token was first seen.
    pub async fn caller(self: &Arc<Self>, token: &str) -> Result<Arc<Caller>, Denied> {
        let hash = blake3::hash(token.as_bytes());
        if let Some(caller) = self.verified.read().ok().and_then(|verified| verified.get(&hash).cloned()) {
            return Ok(caller);
        }
        let (verifier, token) = (self.clone(), token.to_owned());
        let caller = aside(true, move || verifier.verify(&token)).await;
        let caller = Arc::new(caller.map_err(|_| Denied::unauthorized(NOT_ACCEPTED))??);
        if let Ok(mut verified) = self.verified.write() {
            if verified.len() >= REMEMBERED {
                verified.clear();
            }
            verified.insert(hash, caller.clone());
        }
        Ok(caller)
    }

    pub fn has_key(&self, id: Option<&str>) -> bool {
        id.is_some() && self.keys.iter().any(|key| key.id.as_deref() == id)
    }

    fn verify(&self, token: &str) -> Result<Caller, Denied> {
        let claims = self.claims(token).map_err(Denied::unauthorized)?;
        let mut tape = Tape::default();
        let claims =
            tape.read_str(claims.get(), Format::Json).map_err(|_| Denied::unauthorized(NOT_ACCEPTED))?;
        if !self.expected.scopes.iter().all(|scope| has_scope(claims, scope)) {
            let message = format!("The bearer token needs the scope {:?}.", self.expected.scopes.join(" "));
            return Err(Denied::new(StatusCode::FORBIDDEN, INSUFFICIENT_SCOPE, message));
        }
        caller(claims).ok_or_else(|| Denied::unauthorized(NOT_ACCEPTED))
    }

    fn claims(&self, token: &str) -> Result<Box<RawValue>, &'static str> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| NOT_ACCEPTED)?;
        let is_named = self.has_key(header.kid.as_deref());
        for Key { key, algorithm, .. } in self.keys.iter().filter(|key| !is_named || key.id == header.kid) {
            // The library looks at the claims only once the signature holds.
            return match jsonwebtoken::decode(token, key, &self.validation(*algorithm)) {
                Ok(token) if is_access_token(&header) => Ok(token.claims),
                Ok(_) => Err("The bearer token is of another type than an access token."),
                Err(error) => Err(match error.kind() {
                    ErrorKind::ExpiredSignature => EXPIRED,
                    ErrorKind::ImmatureSignature => "The bearer token is not valid yet.",
                    ErrorKind::MissingRequiredClaim(claim) if claim == "exp" => {
                        "The bearer token has no expiry."
                    }
                    ErrorKind::InvalidAudience => "The bearer token is for another audience.",
                    ErrorKind::InvalidIssuer => "The bearer token is from another issuer.",
                    ErrorKind::MissingRequiredClaim(_) => "The bearer token lacks its audience or issuer.",
                    _ => continue,
                }),
            };
        }
        Err(NOT_ACCEPTED)
    }

    fn validation(&self, algorithm: Algorithm) -> Validation {
        let mut validation = Validation::new(algorithm);
        validation.leeway = 0;
        validation.validate_nbf = true;
        if let Some(audience) = &self.expected.audience {
            validation.set_audience(&[audience]);
            validation.required_spec_claims.insert("aud".into());
        }
        if let Some(issuer) = &self.expected.issuer {
            validation.set_issuer(&[issuer]);
            validation.required_spec_claims.insert("iss".into());
        }
        validation
    }
}

/// An issuer signs other things with the same key, such as logout tokens (RFC 8725, section 3.11).
fn is_access_token(header: &Header) -> bool {
    let kind = header.typ.as_deref().unwrap_or("jwt").to_ascii_lowercase();
    matches!(kind.strip_prefix("application/").unwrap_or(&kind), "jwt" | "at+jwt") && header.crit.is_none()
}

/// RFC 9068 has `scope`, with spaces between. Entra and Okta write `scp`, the second as a list.
fn has_scope(claims: Item<'_>, wanted: &str) -> bool {
    let names =
        |text: Item<'_>| text.as_str().is_some_and(|text| text.split(' ').any(|scope| scope == wanted));
    let granted = claims.get("scope").or_else(|| claims.get("scp"));
    granted.is_some_and(|granted| names(granted) || granted.items().any(names))
}

fn caller(claims: Item<'_>) -> Option<Caller> {
    let seconds = claims.get("exp")?.as_number()?.to_f64();
    let expires = UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)?;
    let has_subject = claims.get("sub").and_then(|sub| sub.as_str()).is_some_and(|sub| !sub.is_empty());
    let identifies = |name: &str| {
        if has_subject {
            ["iss", "sub"].contains(&name)
        } else {
            !["exp", "iat", "jti", "nbf"].contains(&name)
        }
    };
    let lasting = claims.entries().filter(|(name, _)| identifies(name));
    let mut lasting: Vec<_> = lasting.map(|(name, value)| (name, value.to_json())).collect();
    lasting.sort_unstable();
    let identity = blake3::hash(&serde_json::to_vec(&lasting).ok()?).into();
    Some(Caller { session: Session::from_item(claims).ok()?.into(), identity, expires: Some(expires) })
}
