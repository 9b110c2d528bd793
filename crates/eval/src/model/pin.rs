//! Pins: one short text for the meaning of a document.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::Digest;

use crate::{Error, Model};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Algorithm {
    #[default]
    Blake3,
    /// The reference engine's.
    Sha256,
}

impl Algorithm {
    /// The algorithm that a pin's prefix names.
    pub fn of_pin(pin: &str) -> Option<Algorithm> {
        [Algorithm::Blake3, Algorithm::Sha256]
            .into_iter()
            .find(|algorithm| pin.starts_with(algorithm.prefix()))
    }

    fn prefix(self) -> &'static str {
        match self {
            Algorithm::Blake3 => "aonb3-",
            Algorithm::Sha256 => "aon1-",
        }
    }

    pub fn pin(self, hash_form: &str) -> String {
        let digest: [u8; 32] = match self {
            Algorithm::Blake3 => blake3::hash(hash_form.as_bytes()).into(),
            Algorithm::Sha256 => sha2::Sha256::digest(hash_form).into(),
        };
        self.prefix().to_owned() + &URL_SAFE_NO_PAD.encode(digest)
    }
}

impl Model {
    pub fn pin(&self, algorithm: Algorithm) -> Result<String, Error> {
        Ok(algorithm.pin(&self.hash_form_for(algorithm)?))
    }
}
