//! Unwraps a server's messages under Kerberos's usual ciphers, AES with HMAC-SHA1 (RFC 4121, RFC 3962).
//!
//! MIT's library does the same several times slower, as it uses neither parallel AES nor the processor's SHA-1.
//!
//! ```text
//! header    = 05 04, flags, FF, u16 extra count, u16 rotation, u64 sequence number
//! privacy   = header, AES-CTS(16 random bytes, bytes, filler, header), 12 bytes of HMAC of what was encrypted
//! integrity = header, bytes, 12 bytes of HMAC(bytes, header)
//! ```

use std::io;

use aes::cipher::consts::U16;
use aes::cipher::{Array, BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, InnerIvInit};
use aes::{Aes128, Aes256};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

use super::tampered;

const BLOCK: usize = 16;
const SIGNATURE: usize = 12;
const FROM_SERVER: u8 = 1;
const SEALED: u8 = 2;

type Decrypt = Box<dyn Fn(&mut [u8]) + Send>;

pub(super) struct AesUnwrap {
    /// `None` if messages are only signed.
    decrypt: Option<Decrypt>,
    keyed: Hmac<Sha1>,
    sequence: u64,
}

impl AesUnwrap {
    /// `last` is the server's latest message, which the library has verified. `None` for another cipher.
    pub fn new(cipher: u8, key: &[u8], last: &[u8], is_encrypted: bool) -> Option<Self> {
        let sequence = u64::from_be_bytes(*last.get(8..)?.first_chunk()?);
        match cipher {
            17 => Self::with::<Aes128>(key, sequence, is_encrypted),
            18 => Self::with::<Aes256>(key, sequence, is_encrypted),
            _ => None,
        }
    }

    fn with<C>(key: &[u8], sequence: u64, is_encrypted: bool) -> Option<Self>
    where
        C: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + Clone + Send + 'static,
    {
        let base = C::new_from_slice(key).ok()?;
        let derive = |purpose| derive(&base, purpose, key.len());
        let cipher = C::new_from_slice(&derive(0xAA)).ok()?;
        Some(Self {
            decrypt: is_encrypted.then(|| Box::new(move |bytes: &mut [u8]| decrypt(&cipher, bytes)) as Decrypt),
            keyed: KeyInit::new_from_slice(&derive(if is_encrypted { 0x55 } else { 0x99 })).ok()?,
            sequence,
        })
    }

    /// Works in place.
    pub fn unwrap(&mut self, mut token: Vec<u8>) -> io::Result<Bytes> {
        let short = || tampered("it is too short");
        let (mut header, body) =
            token.split_first_chunk_mut::<BLOCK>().map(|(header, body)| (*header, body)).ok_or_else(short)?;
        let [extra, rotation] = [4, 6].map(|at| usize::from(u16::from_be_bytes([header[at], header[at + 1]])));
        let flags = FROM_SERVER | if self.decrypt.is_some() { SEALED } else { 0 };
        self.sequence = self.sequence.wrapping_add(1);
        if header[..2] != [5, 4] || header[2] & (FROM_SERVER | SEALED) != flags {
            return Err(tampered("it is not protected as was agreed"));
        }
        if header[8..] != self.sequence.to_be_bytes() {
            return Err(tampered("it is out of order"));
        }
        let signed = body.len().checked_sub(SIGNATURE).ok_or_else(short)?;
        body.rotate_left(rotation % body.len());
        let (body, signature) = body.split_at_mut(signed);
        header[6..8].fill(0);
        let (hash, plain, has_own_header) = match &self.decrypt {
            Some(decrypt) => {
                let length = signed.checked_sub(2 * BLOCK + extra).ok_or_else(short)?;
                decrypt(body);
                (self.keyed.clone().chain_update(&body), 2 * BLOCK..2 * BLOCK + length, body.ends_with(&header))
            }
            None => {
                header[4..6].fill(0);
                (self.keyed.clone().chain_update(&body).chain_update(header), BLOCK..BLOCK + signed, extra == SIGNATURE)
            }
        };
        if hash.verify_truncated_left(signature).is_err() || !has_own_header {
            return Err(tampered("its signature is wrong"));
        }
        Ok(Bytes::from(token).slice(plain))
    }
}

/// RFC 3961's key for one purpose in a server's wrapped messages.
fn derive(base: &impl BlockCipherEncrypt<BlockSize = U16>, purpose: u8, length: usize) -> Vec<u8> {
    const SERVER_SEALS: u64 = 22;
    // Five bytes are folded to a block: copies, each turned by 13 more bits, are summed with end-around carry.
    let constant = SERVER_SEALS << 8 | u64::from(purpose);
    let turned = |bits: u32| ((constant >> bits | constant << (40 - bits)) << 24).to_be_bytes();
    let copies: Vec<_> = (0..16).flat_map(|copy| turned(13 * copy % 40).into_iter().take(5)).collect();
    let folded = copies.as_chunks().0.iter().fold(0, |sum: u128, block| {
        let (sum, carry) = sum.overflowing_add(u128::from_be_bytes(*block));
        sum + u128::from(carry)
    });
    let mut block = Array(folded.to_be_bytes());
    let next = |_| {
        base.encrypt_block(&mut block);
        block.0
    };
    (0..length / BLOCK).flat_map(next).collect()
}

/// CBC whose last two blocks are swapped, and the then last one cut short. Takes at least two blocks.
fn decrypt<C: BlockCipherDecrypt<BlockSize = U16> + Clone>(cipher: &C, bytes: &mut [u8]) {
    let (whole, tail) = bytes.split_at_mut((bytes.len() - 1) / BLOCK * BLOCK);
    let blocks = Array::slice_as_chunks_mut(whole).0;
    if let Some(last) = blocks.last_mut() {
        cipher.decrypt_block(last);
        for (decrypted, stolen) in last.iter_mut().zip(tail) {
            (*decrypted, *stolen) = (*stolen, *decrypted ^ *stolen);
        }
    }
    cbc::Decryptor::inner_iv_init(cipher.clone(), &Array::default()).decrypt_blocks(blocks);
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: [u8; 32] = [b'k'; 32];
    const HEADER: &str = "0504__ff00__00000000000000000001";
    /// What MIT's `krb5_c_encrypt` and `krb5_c_make_checksum` made of "cells" and the header, under `KEY`.
    const ENCRYPTED: &str =
        "dff8248b44ae4363959ce378b9686cd05e316cdb1ac439b9ad5012c936ac01dd270af70043304d0970d6776fc4eeb8a6bd";
    const SIGNED: &str = "63656c6c734e73e4750a4aeb6c6962a419";

    #[test]
    fn a_changed_cut_or_repeated_message_is_refused() {
        for (is_encrypted, flags, extra, body) in [(true, "03", "00", ENCRYPTED), (false, "01", "0c", SIGNED)] {
            let token = hex::decode(HEADER.replacen("__", flags, 1).replacen("__", extra, 1) + body).unwrap();
            let reader = |is_encrypted| AesUnwrap::new(18, &KEY, &[0; 16], is_encrypted).unwrap();
            let mut once = reader(is_encrypted);
            assert_eq!(once.unwrap(token.clone()).unwrap(), "cells");
            assert!(once.unwrap(token.clone()).is_err() && reader(!is_encrypted).unwrap(token.clone()).is_err());
            for at in 0..token.len() {
                let mut changed = token.clone();
                changed[at] ^= 1;
                assert!(reader(is_encrypted).unwrap(changed).is_err(), "{at}");
                assert!(reader(is_encrypted).unwrap(token[..at].into()).is_err(), "{at}");
            }
        }
    }
}
