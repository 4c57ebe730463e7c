//! Checks a server's certificate. Beyond the web's rules it accepts two things that Java does and clusters rely on:
//! a certificate that is itself in the trust store, and a host in the common name where no other name is given.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::store::{EXPLICIT, Input, SEQUENCE};

#[derive(Debug)]
pub(super) struct Verifier {
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    checks_host: bool,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    /// `None` if nothing would be trusted.
    pub fn new(
        trusted: Vec<CertificateDer<'static>>,
        checks_host: bool,
        provider: Arc<CryptoProvider>,
    ) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        (!roots.is_empty()).then_some(Self { trusted, roots, checks_host, provider })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let (parsed, algorithms) =
            (ParsedCertificate::try_from(leaf)?, self.provider.signature_verification_algorithms);
        match verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, issuers, now, algorithms.all) {
            // Dates are checked first, so one that has expired is not let through here.
            Err(Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::Other(_)))
                if self.trusted.contains(leaf) => {}
            checked => checked?,
        }
        let is_common_name = |name: &[u8]| name.eq_ignore_ascii_case(host.to_str().as_bytes());
        if self.checks_host && !Fields::of(leaf).and_then(Fields::only_name).is_some_and(is_common_name) {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, leaf, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, leaf, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// `leaf`, its issuer among `all`, and so on. Java refuses a chain in any other order.
pub(super) fn chain(leaf: &CertificateDer<'static>, all: &[CertificateDer<'static>]) -> Vec<CertificateDer<'static>> {
    let mut chain = vec![leaf.clone()];
    while let Some(issuer) = chain.last().and_then(|last| Fields::of(last)).map(|last| last.issuer.0)
        && let Some(next) = all.iter().find(|it| Fields::of(it).is_some_and(|it| it.subject.0 == issuer))
        && !chain.contains(next)
    {
        chain.push(next.clone());
    }
    chain
}

/// Parts of an X.509 certificate.
struct Fields<'a> {
    issuer: Input<'a>,
    subject: Input<'a>,
    after_subject: Input<'a>,
}

impl<'a> Fields<'a> {
    fn of(certificate: &'a [u8]) -> Option<Self> {
        let mut signed = Input(certificate).element(SEQUENCE)?.element(SEQUENCE)?;
        let _version = signed.element(EXPLICIT);
        let mut next = || signed.any().map(|(_, content)| content);
        let (_serial, _algorithm, issuer, _dates, subject) = (next()?, next()?, next()?, next()?, next()?);
        Some(Self { issuer, subject, after_subject: signed })
    }

    /// The last common name, if there are no alternative names.
    fn only_name(mut self) -> Option<&'a [u8]> {
        const EXTENSIONS: u8 = 0xA3;
        const ALTERNATIVE_NAMES: &[u8] = b"\x55\x1d\x11";
        const COMMON_NAME: &[u8] = b"\x55\x04\x03";
        let extensions = std::iter::from_fn(|| self.after_subject.any()).find(|(tag, _)| *tag == EXTENSIONS);
        if let Some((_, mut extensions)) = extensions {
            let mut extensions = extensions.element(SEQUENCE)?;
            while !extensions.0.is_empty() {
                extensions.identified().filter(|(oid, _)| *oid != ALTERNATIVE_NAMES)?;
            }
        }
        let attributes = std::iter::from_fn(|| self.subject.any()?.1.identified());
        Some(attributes.filter(|(oid, _)| *oid == COMMON_NAME).last()?.1.any()?.1.0)
    }
}
