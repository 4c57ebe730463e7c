//! Java's own stores (`JavaKeyStore`, `JceKeyStore`). Numbers are big-endian.
//!
//! ```text
//! file        = 0xFEEDFEED for JKS or 0xCECECECE for JCEKS, u32 version 2, u32 count, entry*, SHA-1
//! entry       = u32 kind, u16 length, alias, u64 date, (key | certificate | secret)
//! key         = u32 length, EncryptedPrivateKeyInfo, u32 count, certificate*
//! certificate = u16 length, "X.509", u32 length, DER
//! secret      = a serialized SealedObject: two arrays, of parameters and of sealed bytes, and two strings
//! ```

use cbc::Decryptor;
use des::TdesEde3;
use md5::{Digest, Md5};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rustls::pki_types::PrivateKeyDer;

use super::Problem::{self, Malformed, WrongPassword};
use super::input::{Input, OCTETS, SEQUENCE};
use super::{Contents, pbe};

const HASH_BYTES: usize = 20;

#[derive(Default)]
struct Entries<'a> {
    certificates: Vec<&'a [u8]>,
    keys: Vec<&'a [u8]>,
    /// Alias, parameters and sealed bytes.
    secrets: Vec<[&'a [u8]; 3]>,
}

/// Without a password the certificates can still be read, as in Java.
pub(super) fn read(bytes: &[u8], password: Option<&str>, with_keys: bool) -> Result<Contents, Problem> {
    let Entries { certificates, keys, .. } = open(bytes, password)?;
    let keys = keys.into_iter().filter(|_| with_keys).map(|key| private_key(Input(key), password.unwrap_or_default()));
    let certificates = certificates.into_iter().map(|certificate| certificate.to_vec().into()).collect();
    Ok(Contents { certificates, keys: keys.collect::<Result<_, _>>()? })
}

/// A password, as Hadoop's credential provider stores it.
pub(super) fn secret(bytes: &[u8], password: &str, alias: &str) -> Result<Option<String>, Problem> {
    let secrets = open(bytes, Some(password))?.secrets;
    let Some([_, parameters, sealed]) = secrets.iter().find(|it| it[0].eq_ignore_ascii_case(alias.as_bytes())) else {
        return Ok(None);
    };
    let key = unseal(Input(parameters), sealed, password)?;
    first_array(&mut Input(&key)).and_then(|text| String::from_utf8(text.into()).ok()).map(Some).ok_or(Malformed)
}

fn sha1(parts: &[&[u8]]) -> Vec<u8> {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, &parts.concat()).as_ref().into()
}

fn open<'a>(bytes: &'a [u8], password: Option<&str>) -> Result<Entries<'a>, Problem> {
    let (body, hash) = bytes.split_last_chunk::<HASH_BYTES>().ok_or(Malformed)?;
    let entries = entries(Input(body)).ok_or(Malformed)?;
    match password {
        Some(password) if sha1(&[&pbe::utf16(password), b"Mighty Aphrodite", body]) != hash => Err(WrongPassword),
        _ => Ok(entries),
    }
}

fn entries(mut input: Input<'_>) -> Option<Entries<'_>> {
    let mut entries = Entries::default();
    input.take(8).filter(|start| matches!(start, [0xFE, 0xED, 0xFE, 0xED, .., 2] | [0xCE, 0xCE, 0xCE, 0xCE, .., 2]))?;
    for _ in 0..input.number(4)? {
        let (kind, alias, _date) = (input.number(4)?, input.counted(2)?, input.take(8)?);
        let certificates = match kind {
            1 => {
                entries.keys.push(input.counted(4)?);
                input.number(4)?
            }
            2 => 1,
            3 => {
                // The second array refers back to the class of the first.
                let (parameters, _class, sealed) = (first_array(&mut input)?, input.take(6)?, input.counted(4)?);
                skip_string(&mut input).and_then(|()| skip_string(&mut input))?;
                entries.secrets.push([alias, parameters, sealed]);
                0
            }
            _ => return None,
        };
        for _ in 0..certificates {
            entries.certificates.push(input.counted(2).and_then(|_| input.counted(4))?);
        }
    }
    Some(entries)
}

/// The first `byte[]` in Java's serialization.
fn first_array<'a>(input: &mut Input<'a>) -> Option<&'a [u8]> {
    const CLASS: &[u8] = b"ur\0\x02[B";
    const REST_OF_CLASS: usize = 13;
    input.take(input.0.windows(CLASS.len()).position(|bytes| bytes == CLASS)? + CLASS.len() + REST_OF_CLASS)?;
    input.counted(4)
}

/// A string, or a reference to one.
fn skip_string(input: &mut Input) -> Option<()> {
    if input.take(1)? == b"t" { input.counted(2) } else { input.take(4) }.map(drop)
}

fn private_key(mut input: Input, password: &str) -> Result<PrivateKeyDer<'static>, Problem> {
    let mut info = input.element(SEQUENCE).ok_or(Malformed)?;
    let ((scheme, parameters), sealed) = info.identified().zip(info.element(OCTETS)).ok_or(Malformed)?;
    let key = match scheme {
        [.., 17, 1, 1] => unmask(sealed.0, &pbe::utf16(password)).ok_or(WrongPassword)?,
        _ => unseal(parameters, sealed.0, password)?,
    };
    Ok(PrivateKeyDer::Pkcs8(key.into()))
}

/// JKS: a salt, the key XORed with a chain of hashes, and a hash of the key.
fn unmask(sealed: &[u8], password: &[u8]) -> Option<Vec<u8>> {
    let (salt, rest) = sealed.split_first_chunk::<HASH_BYTES>()?;
    let (masked, check) = rest.split_last_chunk::<HASH_BYTES>()?;
    let mask = std::iter::successors(Some(salt.to_vec()), |last| Some(sha1(&[password, last]))).skip(1).flatten();
    let key: Vec<_> = masked.iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect();
    (sha1(&[password, &key]) == check).then_some(key)
}

/// JCEKS: `PBEWithMD5AndTripleDES`. Each half of the salt gives half of the key and vector.
fn unseal(mut parameters: Input, sealed: &[u8], password: &str) -> Result<Vec<u8>, Problem> {
    let (salt, rounds) = pbe::salt_and_rounds(&mut parameters.element(SEQUENCE).ok_or(Malformed)?)?;
    let hash = |last: Vec<u8>, _| Md5::new().chain_update(last).chain_update(password).finalize().to_vec();
    let material: Vec<_> = salt.chunks(4).flat_map(|half| (0..rounds).fold(half.to_vec(), hash)).collect();
    let (key, vector) = material.split_at_checked(24).ok_or(Malformed)?;
    pbe::open::<Decryptor<TdesEde3>>(key, vector, sealed)
}
