//! The keys that check JWTs, and those that are unfit to. A fault is a clause that follows "the key".

use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, DecodingKeyKind};
use serde_json::Value;
use simple_asn1::ASN1Block;

use super::crypto::significant;

const PRIVATE: &str = "is a private key; give its public half";

pub struct Key {
    pub id: Option<String>,
    pub key: DecodingKey,
    /// The key alone decides it; a token's header has no say.
    pub algorithm: Algorithm,
}

/// A public key in PEM, a JWK or a set of them, or else a shared secret. A public key must never be
/// taken for a secret, or whoever has seen it could sign with it.
pub fn read(file: &[u8]) -> Result<Vec<Key>, String> {
    let text = aontu_data::decode(file).map_err(|_| "is not text; give PEM, a JWK or a secret")?.trim();
    let armoured = format!("-----BEGIN PUBLIC KEY-----\n{text}\n-----END PUBLIC KEY-----");
    let (key, algorithm) = if text.contains("PRIVATE KEY-----") {
        return Err(PRIVATE.into());
    } else if text.contains("----") {
        from_pem(text).ok_or("is not an RSA, P-256, P-384 or Ed25519 public key")?
    } else if text.starts_with(['{', '[']) {
        let keys = from_json(text).unwrap_or_default().into_iter().collect::<Result<Vec<_>, _>>()?;
        if keys.is_empty() {
            return Err("is JSON, but holds no JWK that can check a signature".into());
        }
        return Ok(keys);
    } else if let Some(key) = from_pem(&armoured) {
        key
    } else if text.starts_with("https://") || text.starts_with("http://") {
        return Err("holds a URL, which is no secret; give the URL itself to --jwt-key".into());
    } else if text.contains(['\n', '\r']) || ["ssh-", "ecdsa-", "MII"].iter().any(|it| text.starts_with(it)) {
        return Err("is neither PEM, a JWK nor a secret on one line".into());
    } else {
        (DecodingKey::from_secret(text.as_bytes()).map_err(|_| "is empty")?, Algorithm::HS256)
    };
    Ok(vec![Key { id: None, key, algorithm }.if_strong()?])
}

/// The signing keys of a JWK or a set. Those for other purposes and of unknown kinds are left out (RFC 7517, 5).
pub fn from_json(text: &str) -> Option<Vec<Result<Key, String>>> {
    let json: Value = serde_json::from_str(text).ok()?;
    let listed = match json.get("keys") {
        Some(keys) => keys.as_array()?.as_slice(),
        None => std::slice::from_ref(json.get("kty").and(Some(&json))?),
    };
    let read = |jwk: &Value| match jwk.get("d") {
        Some(_) => Some(Err(PRIVATE.into())),
        None => from_jwk(jwk).map(Key::if_strong),
    };
    Some(listed.iter().filter_map(read).collect())
}

impl Key {
    pub fn is_secret(&self) -> bool {
        self.algorithm.family() == AlgorithmFamily::Hmac
    }

    /// RFC 7518, sections 3.2 and 3.3.
    fn if_strong(self) -> Result<Key, String> {
        let shortest = match self.algorithm {
            Algorithm::HS384 => 48,
            Algorithm::HS512 => 64,
            _ => 32,
        };
        if self.is_secret() && self.key.try_get_as_bytes().map_or(0, <[u8]>::len) < shortest {
            return Err(format!(
                "is a secret of fewer than {shortest} bytes, too short for {:?}",
                self.algorithm
            ));
        }
        if self.algorithm.family() == AlgorithmFamily::Rsa {
            let bits = modulus_bits(&self.key).unwrap_or(0);
            if !(2048..=8192).contains(&bits) {
                return Err(format!("is RSA of {bits} bits; it must have from 2048 to 8192"));
            }
        }
        Ok(self)
    }
}

fn modulus_bits(key: &DecodingKey) -> Option<u64> {
    match key.kind() {
        DecodingKeyKind::RsaModulusExponent { n, .. } => {
            let modulus = significant(n);
            Some(modulus.len() as u64 * 8 - u64::from(modulus.first()?.leading_zeros()))
        }
        DecodingKeyKind::SecretOrDer(der) => match simple_asn1::from_der(der).ok()?.first()? {
            ASN1Block::Sequence(_, parts) if let [ASN1Block::Integer(_, modulus), _] = parts.as_slice() => {
                Some(modulus.bits())
            }
            _ => None,
        },
    }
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

fn from_jwk(json: &Value) -> Option<Key> {
    let verifies =
        |operations: &Value| operations.as_array().is_some_and(|all| all.contains(&"verify".into()));
    if !(json.get("use").is_none_or(|purpose| purpose == "sig") && json.get("key_ops").is_none_or(verifies)) {
        return None;
    }
    let jwk: Jwk = serde_json::from_value(json.clone()).ok()?;
    let usual = match &jwk.algorithm {
        AlgorithmParameters::RSA(_) => Algorithm::RS256,
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P256 => Algorithm::ES256,
        AlgorithmParameters::EllipticCurve(key) if key.curve == EllipticCurve::P384 => Algorithm::ES384,
        AlgorithmParameters::OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => Algorithm::EdDSA,
        AlgorithmParameters::OctetKey(_) => Algorithm::HS256,
        _ => return None,
    };
    let algorithm = jwk.common.key_algorithm.map_or(Some(usual), |named| named.to_string().parse().ok())?;
    let key = DecodingKey::from_jwk(&jwk).ok().filter(|_| algorithm.family() == usual.family())?;
    Some(Key { id: jwk.common.key_id, key, algorithm })
}
