//! Which servers a TLS client trusts.

pub mod pem;

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{
    WantsClientCert, verify_server_cert_signed_by_trust_anchor, verify_server_name,
};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme,
};
use x509_cert::TbsCertificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};

/// Whether a server's certificate must be for the host that was dialled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name {
    /// It must.
    Checked,
    /// Any name will do, as with libpq's `verify-ca`.
    Ignored,
}

/// The certificates that a client trusts. Each vouches for those that it signed, and for itself:
/// a server that presents one of them needs no authority. The default trusts nobody.
#[derive(Clone, Debug)]
pub struct Trust {
    authorities: RootCertStore,
    pinned: Vec<CertificateDer<'static>>,
}

impl Trust {
    /// Leaves out what does not parse, since a system's store often has some.
    pub fn new(certificates: impl IntoIterator<Item = CertificateDer<'static>>) -> Self {
        let mut authorities = RootCertStore::empty();
        let usable =
            |certificate: &CertificateDer<'_>| authorities.add(certificate.clone()).is_ok();
        let pinned = certificates.into_iter().filter(usable).collect();
        Self { authorities, pinned }
    }

    /// Whether it trusts nobody.
    pub fn is_empty(&self) -> bool {
        self.pinned.is_empty()
    }

    /// A configuration that offers the hybrid X25519MLKEM768 key exchange first. It lacks only the
    /// client's own certificate, or `with_no_client_auth`.
    pub fn client_config(self, name: Name) -> ConfigBuilder<ClientConfig, WantsClientCert> {
        ClientConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()
            .expect("the provider has every default version")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(CertificateVerifier::new(self, name)))
    }
}

impl Default for Trust {
    fn default() -> Self {
        Self::new([])
    }
}

/// rustls's own verifier refuses what `openssl req -x509` makes, because that calls itself an
/// authority and names its host only as its common name.
#[derive(Debug)]
struct CertificateVerifier {
    trust: Trust,
    name: Name,
    algorithms: WebPkiSupportedAlgorithms,
}

impl CertificateVerifier {
    fn new(trust: Trust, name: Name) -> Self {
        Self { trust, name, algorithms: default_provider().signature_verification_algorithms }
    }
}

impl ServerCertVerifier for CertificateVerifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(presented)?;
        let mut has_common_name = false;
        if self.trust.pinned.contains(presented) {
            let pinned = x509_cert::Certificate::from_der(presented)
                .map_err(|_| CertificateError::BadEncoding)?
                .tbs_certificate;
            check_dates(&pinned, now)?;
            has_common_name = is_named_by_common_name(&pinned, host);
        } else {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.trust.authorities,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.name == Name::Checked && !has_common_name {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates(certificate: &TbsCertificate, time: UnixTime) -> Result<(), CertificateError> {
    let [not_before, not_after] = [certificate.validity.not_before, certificate.validity.not_after]
        .map(|date| UnixTime::since_unix_epoch(date.to_unix_duration()));
    if time < not_before {
        Err(CertificateError::NotValidYetContext { time, not_before })
    } else if time > not_after {
        Err(CertificateError::ExpiredContext { time, not_after })
    } else {
        Ok(())
    }
}

/// The common name counts only in a certificate with no alternative names.
fn is_named_by_common_name(certificate: &TbsCertificate, host: &ServerName<'_>) -> bool {
    let mut extensions = certificate.extensions.iter().flatten();
    let mut attributes = certificate.subject.0.iter().flat_map(|names| names.0.iter());
    !extensions.any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME)
        && attributes.any(|attribute| {
            attribute.oid == COMMON_NAME
                && attribute.value.value().eq_ignore_ascii_case(host.to_str().as_bytes())
        })
}

#[cfg(test)]
mod tests;
