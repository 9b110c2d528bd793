//! JSON Web Tokens. The key alone decides the algorithm; a token's header has no say.

use std::time::{Duration, UNIX_EPOCH};

use aontu_data::{Format, Tape};
use aontu_guard::Session;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, JwkSet, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::value::RawValue;

use super::Caller;
use crate::Fault;

pub const NOT_ACCEPTED: &str = "The bearer token is not accepted.";
pub const EXPIRED: &str = "The bearer token has expired.";

/// RFC 7518, section 3.2.
const SHORTEST_SECRET: usize = 32;

/// Claims that every token must carry.
#[derive(Default)]
pub struct Expected {
    /// Without one, a token that names any audience is meant for somebody else.
    pub audience: Option<String>,
    pub issuer: Option<String>,
}

pub struct Keys(Vec<(DecodingKey, Validation)>);

impl Keys {
    /// A public key in PEM, a JWK or a set of them, or else a shared secret. A public key must never be
    /// taken for a secret, or whoever has seen it could sign with it.
    pub fn read(file: &[u8], expected: &Expected) -> Result<Keys, Fault> {
        let fault = |fault: &str| Fault::new(format!("the JWT key {fault}"));
        let text =
            aontu_data::decode(file).map_err(|_| fault("is not text; give PEM, a JWK or a secret"))?.trim();
        let armoured = format!("-----BEGIN PUBLIC KEY-----\n{text}\n-----END PUBLIC KEY-----");
        let keys = if text.contains("PRIVATE KEY-----") {
            return Err(fault("is a private key; give its public half"));
        } else if text.contains("----") {
            vec![from_pem(text).ok_or_else(|| fault("is not an RSA, P-256, P-384 or Ed25519 public key"))?]
        } else if text.starts_with(['{', '[']) {
            from_json(text).ok_or_else(|| fault("is JSON, but holds no JWK that can check a signature"))?
        } else if let Some(key) = from_pem(&armoured) {
            vec![key]
        } else if text.contains(['\n', '\r'])
            || ["ssh-", "ecdsa-", "MII"].iter().any(|it| text.starts_with(it))
        {
            return Err(fault("is neither PEM, a JWK nor a secret on one line"));
        } else {
            vec![(
                DecodingKey::from_secret(text.as_bytes()).map_err(|_| fault("is empty"))?,
                Algorithm::HS256,
            )]
        };
        let is_short = |(key, algorithm): &(DecodingKey, Algorithm)| {
            matches!(algorithm, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512)
                && key.try_get_as_bytes().map_or(true, |secret| secret.len() < SHORTEST_SECRET)
        };
        if keys.iter().any(is_short) {
            return Err(fault(&format!("is a secret of fewer than {SHORTEST_SECRET} bytes")));
        }
        Ok(Keys(keys.into_iter().map(|(key, algorithm)| (key, validation(algorithm, expected))).collect()))
    }

    pub fn verify(&self, token: &str) -> Result<Caller, &'static str> {
        for (key, validation) in &self.0 {
            // The library looks at the claims only once the signature holds.
            return match jsonwebtoken::decode::<Box<RawValue>>(token, key, validation) {
                Ok(token) => caller(token.claims.get()).ok_or(NOT_ACCEPTED),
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
}

fn caller(claims: &str) -> Option<Caller> {
    let mut tape = Tape::default();
    let claims = tape.read_str(claims, Format::Json).ok()?;
    let seconds = claims.get("exp")?.as_number()?.to_f64();
    let expires = UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?)?;
    Some(Caller { session: Session::from_item(claims).ok()?.into(), expires: Some(expires) })
}

fn validation(algorithm: Algorithm, expected: &Expected) -> Validation {
    let mut validation = Validation::new(algorithm);
    validation.leeway = 0;
    validation.validate_nbf = true;
    if let Some(audience) = &expected.audience {
        validation.set_audience(&[audience]);
        validation.required_spec_claims.insert("aud".into());
    }
    if let Some(issuer) = &expected.issuer {
        validation.set_issuer(&[issuer]);
        validation.required_spec_claims.insert("iss".into());
    }
    validation
}

fn from_pem(text: &str) -> Option<(DecodingKey, Algorithm)> {
    if text.contains("CERTIFICATE-----") {
        return None;
    }
    let pem = text.as_bytes();
    if let Ok(key) = DecodingKey::from_ec_pem(pem) {
        // An uncompressed point: a marker and two coordinates.
        return match key.try_get_as_bytes().ok()?.len() {
            65 => Some((key, Algorithm::ES256)),
            97 => Some((key, Algorithm::ES384)),
            _ => None,
        };
    }
    let edwards = DecodingKey::from_ed_pem(pem).map(|key| (key, Algorithm::EdDSA));
    edwards.or_else(|_| DecodingKey::from_rsa_pem(pem).map(|key| (key, Algorithm::RS256))).ok()
}

fn from_json(text: &str) -> Option<Vec<(DecodingKey, Algorithm)>> {
    let set = serde_json::from_str::<JwkSet>(text).map(|set| set.keys);
    let listed = set.or_else(|_| serde_json::from_str(text).map(|key| vec![key])).ok()?;
    Some(listed.iter().filter_map(from_jwk).collect::<Vec<_>>()).filter(|keys| !keys.is_empty())
}

fn from_jwk(jwk: &Jwk) -> Option<(DecodingKey, Algorithm)> {
    if jwk.common.public_key_use.as_ref().is_some_and(|purpose| *purpose != PublicKeyUse::Signature) {
        return None;
    }
    let usual = match &jwk.algorithm {
        AlgorithmParameters::RSA(_) => Algorithm::RS256,
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => Algorithm::ES256,
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P384 => Algorithm::ES384,
        AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => Algorithm::EdDSA,
        AlgorithmParameters::OctetKey(_) => Algorithm::HS256,
        _ => return None,
    };
    let algorithm = jwk.common.key_algorithm.map_or(Some(usual), |named| named.to_string().parse().ok())?;
    (algorithm.family() == usual.family()).then_some((DecodingKey::from_jwk(jwk).ok()?, algorithm))
}
