//! Has `jsonwebtoken` check signatures with ring, which TLS needs anyway.

use jsonwebtoken::crypto::{CryptoProvider, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::signature::{Error, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind};
use ring::hmac;
use ring::signature::{self as scheme, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm};

static PROVIDER: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    verifier_factory: |algorithm, key| Ok(Box::new(Check(*algorithm, key.clone()))),
    key_utils: KeyUtils::new_unimplemented(),
};

struct Check(Algorithm, DecodingKey);

pub fn install() {
    // Any other that the program has chosen serves as well.
    let _ = PROVIDER.install_default();
}

impl JwtVerifier for Check {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}

impl Verifier<Vec<u8>> for Check {
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> Result<(), Error> {
        let Check(algorithm, key) = self;
        let bytes = || key.try_get_as_bytes().map_err(|_| ring::error::Unspecified);
        let secret = |hash| hmac::verify(&hmac::Key::new(hash, bytes()?), message, signature);
        let public = |scheme: &'static dyn VerificationAlgorithm| {
            UnparsedPublicKey::new(scheme, bytes()?).verify(message, signature)
        };
        let rsa = |scheme: &'static scheme::RsaParameters| match key.kind() {
            DecodingKeyKind::SecretOrDer(_) => public(scheme),
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                RsaPublicKeyComponents { n: significant(n), e: significant(e) }
                    .verify(scheme, message, signature)
            }
        };
        let verified = match algorithm {
            Algorithm::HS256 => secret(hmac::HMAC_SHA256),
            Algorithm::HS384 => secret(hmac::HMAC_SHA384),
            Algorithm::HS512 => secret(hmac::HMAC_SHA512),
            Algorithm::ES256 => public(&scheme::ECDSA_P256_SHA256_FIXED),
            Algorithm::ES384 => public(&scheme::ECDSA_P384_SHA384_FIXED),
            Algorithm::EdDSA => public(&scheme::ED25519),
            Algorithm::RS256 => rsa(&scheme::RSA_PKCS1_2048_8192_SHA256),
            Algorithm::RS384 => rsa(&scheme::RSA_PKCS1_2048_8192_SHA384),
            Algorithm::RS512 => rsa(&scheme::RSA_PKCS1_2048_8192_SHA512),
            Algorithm::PS256 => rsa(&scheme::RSA_PSS_2048_8192_SHA256),
            Algorithm::PS384 => rsa(&scheme::RSA_PSS_2048_8192_SHA384),
            Algorithm::PS512 => rsa(&scheme::RSA_PSS_2048_8192_SHA512),
            _ => Err(ring::error::Unspecified),
        };
        verified.map_err(|_| Error::new())
    }
}

/// Some issuers write a number with a zero byte before it.
pub fn significant(number: &[u8]) -> &[u8] {
    &number[number.iter().take_while(|byte| **byte == 0).count()..]
}
