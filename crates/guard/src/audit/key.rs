//! The secret that keeps a reader of the log from testing guesses at who called.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use crate::{Principal, state};

const NAME: &str = "audit-key";
const FEWEST_BYTES: usize = 16;
const MOST_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct AuditKey([u8; 32]);

impl AuditKey {
    /// From a secret of at least 16 bytes. Space at its ends does not count.
    pub fn from_secret(secret: impl Read) -> io::Result<AuditKey> {
        let mut bytes = Vec::with_capacity(128);
        secret.take(MOST_BYTES).read_to_end(&mut bytes)?;
        if bytes.trim_ascii().len() < FEWEST_BYTES {
            let message = format!("an audit key must have at least {FEWEST_BYTES} bytes");
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        }
        Ok(AuditKey(blake3::derive_key("aontu audit principal 1", bytes.trim_ascii())))
    }

    /// The key in a state folder, which is made on first use.
    pub fn in_folder(folder: &Path) -> io::Result<AuditKey> {
        let fill = |file: &mut File| {
            writeln!(file, "{}", blake3::Hash::from(AuditKey::random()?.0))?;
            file.sync_all()
        };
        AuditKey::from_secret(state::open(folder, NAME, File::options().read(true), fill)?)
    }

    pub(super) fn random() -> io::Result<AuditKey> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(io::Error::other)?;
        Ok(AuditKey(key))
    }

    pub(super) fn disguise(&self, principal: Principal<'_>) -> String {
        blake3::keyed_hash(&self.0, &principal.key().to_le_bytes()).to_hex()[..32].into()
    }
}

impl std::fmt::Debug for AuditKey {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("AuditKey")
    }
}
