//! Encryption under a password: PBES2 (RFC 8018), and the older schemes of PKCS12 (RFC 7292) that Java 8 writes.

use std::num::NonZeroU32;

use aes::{Aes128, Aes192, Aes256};
use cbc::Decryptor;
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, InnerIvInit, KeyIvInit};
use des::TdesEde3;
use rc2::Rc2;
use ring::{digest, pbkdf2};
use rustls::pki_types::PrivateKeyDer;

use super::Problem::{self, Malformed, UnknownCipher, WrongPassword};
use super::input::{Input, OCTETS, SEQUENCE};

/// Above what any tool writes, and few enough to end soon.
const MAX_ROUNDS: usize = 5_000_000;
const RSA_ARC: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d";
const AES_ARC: &[u8] = b"\x60\x86\x48\x01\x65\x03\x04\x01";

/// An `EncryptedPrivateKeyInfo`.
pub(super) fn private_key(mut input: Input, password: &str) -> Result<PrivateKeyDer<'static>, Problem> {
    let mut info = input.element(SEQUENCE).ok_or(Malformed)?;
    let scheme = info.identified().ok_or(Malformed)?;
    let key = decrypt(scheme, info.element(OCTETS).ok_or(Malformed)?.0, password)?;
    PrivateKeyDer::try_from(key).map_err(|_| WrongPassword)
}

pub(super) fn decrypt((oid, mut rest): (&[u8], Input), sealed: &[u8], password: &str) -> Result<Vec<u8>, Problem> {
    let mut parameters = rest.element(SEQUENCE).ok_or(Malformed)?;
    let scheme = match oid.strip_prefix(RSA_ARC) {
        Some([1, 5, 13]) => return decrypt_pbes2(parameters, sealed, password),
        Some([1, 12, 1, scheme @ (3 | 5 | 6)]) => *scheme,
        _ => return Err(UnknownCipher),
    };
    let (salt, rounds) = salt_and_rounds(&mut parameters)?;
    let derive = |purpose, length| derive(&digest::SHA1_FOR_LEGACY_USE_ONLY, password, salt, rounds, purpose, length);
    if scheme == 3 {
        return open::<Decryptor<TdesEde3>>(&derive(1, 24), &derive(2, 8), sealed);
    }
    let key = derive(1, if scheme == 5 { 16 } else { 5 });
    let cipher = Decryptor::inner_iv_slice_init(Rc2::new_with_eff_key_len(&key, key.len() * 8), &derive(2, 8));
    unpad(cipher.map_err(|_| Malformed)?, sealed)
}

fn decrypt_pbes2(mut parameters: Input, sealed: &[u8], password: &str) -> Result<Vec<u8>, Problem> {
    let (_, mut derivation) = parameters.identified().ok_or(Malformed)?;
    let mut derivation = derivation.element(SEQUENCE).ok_or(Malformed)?;
    let (salt, rounds) = salt_and_rounds(&mut derivation)?;
    let _key_length = derivation.integer();
    let hash = match derivation.identified().map(|(oid, _)| oid.strip_prefix(RSA_ARC)) {
        None | Some(Some([2, 7])) => pbkdf2::PBKDF2_HMAC_SHA1,
        Some(Some([2, 9])) => pbkdf2::PBKDF2_HMAC_SHA256,
        Some(Some([2, 10])) => pbkdf2::PBKDF2_HMAC_SHA384,
        Some(Some([2, 11])) => pbkdf2::PBKDF2_HMAC_SHA512,
        _ => return Err(UnknownCipher),
    };
    let mut key = [0; 32];
    pbkdf2::derive(hash, NonZeroU32::new(rounds as u32).ok_or(Malformed)?, salt, password.as_bytes(), &mut key);
    let (cipher, mut vector) = parameters.identified().ok_or(Malformed)?;
    let vector = vector.element(OCTETS).ok_or(UnknownCipher)?.0;
    match (cipher.strip_prefix(AES_ARC), cipher.strip_prefix(RSA_ARC)) {
        (Some([2]), _) => open::<Decryptor<Aes128>>(&key[..16], vector, sealed),
        (Some([22]), _) => open::<Decryptor<Aes192>>(&key[..24], vector, sealed),
        (Some([42]), _) => open::<Decryptor<Aes256>>(&key, vector, sealed),
        (_, Some([3, 7])) => open::<Decryptor<TdesEde3>>(&key[..24], vector, sealed),
        _ => Err(UnknownCipher),
    }
}

pub(super) fn salt_and_rounds<'a>(parameters: &mut Input<'a>) -> Result<(&'a [u8], usize), Problem> {
    let salt = parameters.element(OCTETS).ok_or(Malformed)?.0;
    Some((salt, parameters.integer().unwrap_or(1))).filter(|(_, rounds)| *rounds <= MAX_ROUNDS).ok_or(Malformed)
}

pub(super) fn open<C: KeyIvInit + BlockModeDecrypt>(
    key: &[u8],
    vector: &[u8],
    sealed: &[u8],
) -> Result<Vec<u8>, Problem> {
    unpad(C::new_from_slices(key, vector).map_err(|_| Malformed)?, sealed)
}

fn unpad(cipher: impl BlockModeDecrypt, sealed: &[u8]) -> Result<Vec<u8>, Problem> {
    cipher.decrypt_padded::<Pkcs7>(&mut sealed.to_vec()).map(Vec::from).map_err(|_| WrongPassword)
}

pub(super) fn utf16(password: &str) -> Vec<u8> {
    password.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

/// PKCS12's derivation. `purpose` is 1 for a key, 2 for a vector and 3 for a signature's key.
pub(super) fn derive(
    hash: &'static digest::Algorithm,
    password: &str,
    salt: &[u8],
    rounds: usize,
    purpose: u8,
    length: usize,
) -> Vec<u8> {
    let block = hash.block_len();
    let fill =
        |bytes: &[u8]| bytes.iter().copied().cycle().take(bytes.len().next_multiple_of(block)).collect::<Vec<_>>();
    let mut input = [vec![purpose; block], fill(salt), fill(&[utf16(password), vec![0, 0]].concat())].concat();
    let mut output = Vec::new();
    while output.len() < length {
        let part = (1..rounds).fold(digest::digest(hash, &input), |last, _| digest::digest(hash, last.as_ref()));
        output.extend(part.as_ref());
        let addend = fill(part.as_ref());
        for number in input[block..].chunks_mut(block) {
            number.iter_mut().zip(&addend).rfold(1, |carry, (digit, added)| {
                let [carry, sum] = (u16::from(*digit) + u16::from(*added) + carry).to_be_bytes();
                *digit = sum;
                carry.into()
            });
        }
    }
    output.truncate(length);
    output
}
