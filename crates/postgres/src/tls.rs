//! What each `sslmode` means to libpq: <https://www.postgresql.org/docs/current/libpq-ssl.html>.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use aontu_net::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use aontu_net::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use aontu_net::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use aontu_net::rustls::pki_types::pem::PemObject;
use aontu_net::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use aontu_net::rustls::server::ParsedCertificate;
use aontu_net::rustls::sign::{CertifiedKey, SingleCertAndKey};
use aontu_net::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::{Decode, Encode};

use crate::Error;
use crate::url::fault;

pub struct Tls {
    /// The second is tried if the server's `pg_hba.conf` refuses the first.
    pub modes: &'static [SslMode],
    pub connector: MakeRustlsConnect,
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    trusted: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    /// `own` names the files of the client's certificate and its key.
    pub fn new(
        mode: Option<String>,
        roots: Option<String>,
        own: Option<(String, String)>,
    ) -> Result<Tls, Error> {
        let is_system = roots.as_deref() == Some("system");
        let mode = mode.as_deref().unwrap_or(if is_system { "verify-full" } else { "prefer" });
        let modes: &[SslMode] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => {
                return Err(fault(
                    "needs an sslmode of disable, allow, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        let usual = || Some(std::env::home_dir()?.join(".postgresql/root.crt")).filter(|file| file.exists());
        let mut config = match (mode, roots.map(PathBuf::from).or_else(usual)) {
            ("verify-full", file) if is_system || file.is_none() => {
                aontu_net::tls::client(None).map_err(unusable)?
            }
            // Anyone can get a public certificate for a name of their own.
            _ if is_system => return Err(fault("needs sslmode=verify-full with sslrootcert=system")),
            ("verify-ca", None) => return Err(fault("needs sslrootcert=FILE with sslmode=verify-ca")),
            ("disable", _) | (_, None) => trusting(Vec::new(), false)?,
            (_, Some(file)) => trusting(certificates(&file)?, mode == "verify-full")?,
        };
        if let Some((certificate, key)) = own {
            let key =
                PrivateKeyDer::from_pem_file(&key).map_err(|error| unusable(format!("{key}: {error}")))?;
            let own =
                CertifiedKey::from_der(certificates(certificate.as_ref())?, key, config.crypto_provider());
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(own.map_err(unusable)?));
        }
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(Tls { modes, connector: MakeRustlsConnect::new(config) })
    }
}

fn trusting(trusted: Vec<CertificateDer<'static>>, checks_name: bool) -> Result<ClientConfig, Error> {
    let provider = aontu_net::tls::provider();
    let verifier = Verifier { trusted, checks_name, algorithms: provider.signature_verification_algorithms };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    Ok(builder
        .map_err(unusable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// One or more.
fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => Err(unusable(format!("{} holds no certificate in PEM", file.display()))),
        read => read.map_err(|error| unusable(format!("{}: {error}", file.display()))),
    }
}

fn unusable(cause: impl ToString) -> Error {
    Error::Unusable(cause.to_string())
}

fn decode(certificate: &CertificateDer<'_>) -> Result<x509_cert::TbsCertificate, CertificateError> {
    let decoded = x509_cert::Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(decoded.tbs_certificate)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.trusted.iter().any(|trusted| trusted == own) {
            // A self-signed certificate is its own authority, which OpenSSL allows and rustls does not.
            if decode(own)?.validity.not_after.to_unix_duration().as_secs() < now.as_secs() {
                return Err(CertificateError::Expired.into());
            }
        } else if !self.trusted.is_empty() {
            let (own, mut roots) = (ParsedCertificate::try_from(own)?, RootCertStore::empty());
            roots.add_parsable_certificates(self.trusted.iter().cloned());
            verify_server_cert_signed_by_trust_anchor(&own, &roots, intermediates, now, self.algorithms.all)?;
        }
        if self.checks_name {
            verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, own, signature, &self.algorithms)
    }

    /// By the key alone, as rustls reads no certificate of X.509's first version, and home-made ones often are.
    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = decode(own)?.subject_public_key_info.to_der().map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
