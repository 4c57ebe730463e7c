//! PKCS12 (RFC 7292), in DER.
//!
//! ```text
//! file    = { version, { data, [0] octets { content* } }, signature? }
//! content = { data, [0] octets { bag* } } | { encrypted, [0] { version, { data, scheme, [0] sealed { bag* } } } }
//! bag     = { kind, [0] key or certificate, attributes }
//! ```

use ring::hmac;
use rustls::pki_types::PrivateKeyDer;

use super::Problem::{self, Malformed, UnknownCipher, WrongPassword};
use super::input::{EXPLICIT, Input, OCTETS, SEQUENCE};
use super::{Contents, pbe};

pub(super) fn read(bytes: &[u8], password: &str) -> Result<Contents, Problem> {
    let mut file = Input(bytes).element(SEQUENCE).ok_or(Malformed)?;
    let mut signed = file.integer().and_then(|_| octets(file.identified()?.1)).ok_or(Malformed)?;
    // As in Java, what is not encrypted can be read without a password.
    if let Some(signature) = file.element(SEQUENCE).filter(|_| !password.is_empty()) {
        verify(signed.0, signature, password)?;
    }
    let (mut all, mut contents) = (signed.element(SEQUENCE).ok_or(Malformed)?, Contents::default());
    while let Some((_, content)) = all.identified() {
        let bags = match octets(content) {
            Some(plain) => plain.0.to_vec(),
            None => {
                let (scheme, sealed) = encrypted(content).ok_or(Malformed)?;
                pbe::decrypt(scheme, sealed.0, password)?
            }
        };
        read_bags(Input(&bags).element(SEQUENCE).ok_or(WrongPassword)?, password, &mut contents)?;
    }
    Ok(contents)
}

fn octets(mut content: Input<'_>) -> Option<Input<'_>> {
    content.element(EXPLICIT)?.element(OCTETS)
}

fn encrypted(mut content: Input<'_>) -> Option<((&[u8], Input<'_>), Input<'_>)> {
    let mut data = content.element(EXPLICIT)?.element(SEQUENCE)?;
    data.integer()?;
    let (_, mut info) = data.identified()?;
    Some((info.identified()?, info.any()?.1))
}

fn read_bags(mut bags: Input, password: &str, contents: &mut Contents) -> Result<(), Problem> {
    while let Some((kind, mut rest)) = bags.identified() {
        let mut value = rest.element(EXPLICIT).ok_or(Malformed)?;
        match kind.last() {
            Some(1) => contents.keys.push(PrivateKeyDer::Pkcs8(value.0.to_vec().into())),
            Some(2) => contents.keys.push(pbe::private_key(value, password)?),
            Some(3) => {
                let certificate = value.identified().and_then(|(_, rest)| octets(rest)).ok_or(Malformed)?;
                contents.certificates.push(certificate.0.to_vec().into());
            }
            _ => {}
        }
    }
    Ok(())
}

fn verify(signed: &[u8], mut signature: Input, password: &str) -> Result<(), Problem> {
    let mut info = signature.element(SEQUENCE).ok_or(Malformed)?;
    let algorithm = match info.identified().ok_or(Malformed)?.0 {
        b"\x2b\x0e\x03\x02\x1a" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        b"\x60\x86\x48\x01\x65\x03\x04\x02\x01" => hmac::HMAC_SHA256,
        b"\x60\x86\x48\x01\x65\x03\x04\x02\x02" => hmac::HMAC_SHA384,
        b"\x60\x86\x48\x01\x65\x03\x04\x02\x03" => hmac::HMAC_SHA512,
        _ => return Err(UnknownCipher),
    };
    let (hash, (salt, rounds)) = (algorithm.digest_algorithm(), pbe::salt_and_rounds(&mut signature)?);
    let key = hmac::Key::new(algorithm, &pbe::derive(hash, password, salt, rounds, 3, hash.output_len()));
    hmac::verify(&key, signed, info.element(OCTETS).ok_or(Malformed)?.0).map_err(|_| WrongPassword)
}
