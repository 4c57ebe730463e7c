//! Checksums, digests and AES.

use aes::cipher::{Block, BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256};
use md5::{Digest, Md5};
use sha1::Sha1;
use sha2::{Sha224, Sha256, Sha384, Sha512};
use skep_model::Result;

use crate::Bound;
use crate::call::{BIGINT, BINARY, Call, Functions, INT, STRING};
use crate::text::codec::{LOWER_DIGITS, write_hex};

pub(crate) const FUNCTIONS: Functions = &[
    ("md5", hex_digest::<Md5>),
    ("sha", hex_digest::<Sha1>),
    ("sha1", hex_digest::<Sha1>),
    ("sha2", sha2),
    ("crc32", crc32),
    ("aes_encrypt", |call| aes(call, true)),
    ("aes_decrypt", |call| aes(call, false)),
];

const AES_BLOCK: usize = 16;

fn write_digest<D: Digest>(bytes: &[u8], out: &mut Vec<u8>) {
    write_hex(&D::digest(bytes), LOWER_DIGITS, out);
}

pub(crate) fn hex_digest<D: Digest + 'static>(call: &Call) -> Result<Bound> {
    call.describes_bytes(write_digest::<D>)
}

fn sha2(call: &Call) -> Result<Bound> {
    call.takes(&[BINARY, INT])?.gives(STRING, |batch| {
        let (bytes, bits) = (batch.bytes(0), batch.numbers::<i32>(1));
        batch.write_some(|row, out| {
            match bits.at(row) {
                224 => write_digest::<Sha224>(bytes.at(row), out),
                0 | 256 => write_digest::<Sha256>(bytes.at(row), out),
                384 => write_digest::<Sha384>(bytes.at(row), out),
                512 => write_digest::<Sha512>(bytes.at(row), out),
                _ => return None,
            }
            Some(())
        })
    })
}

fn crc32(call: &Call) -> Result<Bound> {
    call.takes(&[BINARY])?.gives(BIGINT, |batch| {
        let (bytes, fresh) = (batch.bytes(0), crc32fast::Hasher::new());
        batch.fill(|row| {
            let mut hasher = fresh.clone();
            hasher.update(bytes.at(row));
            Some(i64::from(hasher.finalize()))
        })
    })
}

/// Changes whole blocks in place.
type Cipher = Box<dyn Fn(&mut [u8])>;

fn cipher<C>(key: &[u8], encrypts: bool) -> Option<Cipher>
where
    C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt + 'static,
{
    let cipher = C::new_from_slice(key).ok()?;
    Some(Box::new(move |bytes| {
        let blocks = Block::<C>::slice_as_chunks_mut(bytes).0;
        if encrypts { cipher.encrypt_blocks(blocks) } else { cipher.decrypt_blocks(blocks) }
    }))
}

/// ECB with PKCS #5 padding. A key that is not of 128, 192 or 256 bits gives NULL, and so does bad padding.
fn aes(call: &Call, encrypts: bool) -> Result<Bound> {
    call.takes(&[BINARY, BINARY])?.gives(BINARY, move |batch| {
        let (bytes, keys) = (batch.bytes(0), batch.bytes(1));
        let mut current: (&[u8], Option<Cipher>) = (&[], None);
        batch.write_some(|row, out| {
            if current.0 != keys.at(row) {
                let sizes = [cipher::<Aes128>, cipher::<Aes192>, cipher::<Aes256>];
                current = (keys.at(row), sizes.iter().find_map(|cipher| cipher(keys.at(row), encrypts)));
            }
            let (input, start) = (bytes.at(row), out.len());
            out.extend_from_slice(input);
            if encrypts {
                let padding = AES_BLOCK - input.len() % AES_BLOCK;
                out.resize(out.len() + padding, padding as u8);
            }
            current.1.as_ref()?(&mut out[start..]);
            if !encrypts && !input.is_empty() {
                let padding = usize::from(*out.last()?);
                let is_padded = input.len() % AES_BLOCK == 0 && (1..=AES_BLOCK).contains(&padding);
                let end = is_padded.then(|| out.len() - padding)?;
                return out.drain(end..).all(|byte| usize::from(byte) == padding).then_some(());
            }
            Some(())
        })
    })
}
