//! TLS 1.2 and 1.3, by rustls.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but aws-lc needs CMake and minutes to build"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// It trusts the certificates in this PEM file or, with none, the system's.
pub fn client(roots: Option<&Path>) -> io::Result<ClientConfig> {
    let mut trusted = RootCertStore::empty();
    trusted.add_parsable_certificates(match roots {
        Some(file) => certificates(file)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    if trusted.is_empty() {
        return Err(io::Error::other(
            "no certificate is trusted: install the system's CA certificates, or set SSL_CERT_FILE",
        ));
    }
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    Ok(builder.map_err(io::Error::other)?.with_root_certificates(trusted).with_no_client_auth())
}

/// From a chain of certificates, the server's own first, and its private key. Both are PEM.
pub fn server(chain: &Path, key: &Path) -> io::Result<ServerConfig> {
    let chain = certificates(chain)?;
    let private = PrivateKeyDer::from_pem_slice(&read(key)?).map_err(|_| {
        io::Error::other(format!("{} holds no private key in PEM without a passphrase", key.display()))
    })?;
    let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let config = builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private));
    let mut config = config.map_err(|error| {
        io::Error::other(format!("cannot use {} as the certificate's key: {error}", key.display()))
    })?;
    config.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into()];
    Ok(config)
}

fn certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(file)?).collect();
    let found = found.ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| io::Error::other(format!("{} holds no certificate in PEM", file.display())))
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    let cannot = |error| io::Error::other(format!("cannot read {}: {error}", file.display()));
    let bytes = std::fs::read(file).map_err(cannot)?;
    Ok(aontu_data::decode(&bytes).unwrap_or_default().into())
}
