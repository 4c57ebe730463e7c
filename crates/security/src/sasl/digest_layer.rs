//! The messages of DIGEST-MD5 (RFC 2831).
//!
//! ```text
//! integrity = bytes, signature, u16 1, u32 sequence number
//! privacy   = 3DES-CBC(bytes, padding, signature), u16 1, u32 sequence number
//! ```

use std::io;

use bytes::Bytes;
use cbc::cipher::{Array, BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use des::TdesEde2;
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;

use super::digest::md5;
use super::{Layer, OVERHEAD, tampered};

pub(super) const SIGNATURE_BYTES: usize = 10;
const BLOCK_BYTES: usize = 8;
const MESSAGE_TYPE: [u8; 2] = [0, 1];

/// Signs or checks the messages of one direction: the first ten bytes of HMAC-MD5(sequence number, bytes).
pub(super) struct Signer {
    keyed: Hmac<Md5>,
    sequence: u32,
}

impl Signer {
    pub fn new(key: &[u8]) -> Self {
        Self { keyed: KeyInit::new_from_slice(key).expect("HMAC takes any key"), sequence: 0 }
    }

    fn next(&mut self, plain: &[u8]) -> (Hmac<Md5>, [u8; 4]) {
        let sequence = self.sequence.to_be_bytes();
        self.sequence = self.sequence.wrapping_add(1);
        (self.keyed.clone().chain_update(sequence).chain_update(plain), sequence)
    }

    /// The signature and the sequence number.
    pub fn sign(&mut self, plain: &[u8]) -> (Vec<u8>, [u8; 4]) {
        let (hash, sequence) = self.next(plain);
        (hash.finalize().into_bytes()[..SIGNATURE_BYTES].to_vec(), sequence)
    }

    pub fn verify(&mut self, plain: &[u8], signature: &[u8]) -> io::Result<()> {
        self.next(plain).0.verify_truncated_left(signature).map_err(|_| tampered("its signature is wrong"))
    }
}

pub(super) struct DigestLayer {
    outgoing: Signer,
    incoming: Signer,
    ciphers: Option<(cbc::Encryptor<TdesEde2>, cbc::Decryptor<TdesEde2>)>,
    max_wrapped_bytes: usize,
}

impl DigestLayer {
    pub fn new(session_key: &[u8], encrypt: bool, max_wrapped_bytes: usize) -> Self {
        let key = |label: String| md5(&[session_key, label.as_bytes()]);
        let signer = |way| Signer::new(&key(format!("Digest session key to {way} signing key magic constant")));
        let sealing = |way| key(format!("Digest H(A1) to {way} sealing key magic constant"));
        let (out, back) = ("client-to-server", "server-to-client");
        let ciphers = encrypt.then(|| (cipher(sealing(out)), cipher(sealing(back))));
        Self { outgoing: signer(out), incoming: signer(back), ciphers, max_wrapped_bytes }
    }
}

/// The first 14 bytes are spread over 16, seven bits to each, and the last 8 are the vector.
fn cipher<C: KeyIvInit>(material: [u8; 16]) -> C {
    let bits = u128::from_be_bytes(material);
    let key: [u8; 16] = std::array::from_fn(|index| (bits << (7 * index) >> 120) as u8);
    C::new_from_slices(&key, &material[8..]).expect("the lengths are those of two-key 3DES")
}

impl Layer for DigestLayer {
    fn max_plain_bytes(&self) -> usize {
        self.max_wrapped_bytes.max(2 * OVERHEAD) - OVERHEAD
    }

    fn wrap(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let (signature, sequence) = self.outgoing.sign(plain);
        let padding = self.ciphers.as_ref().map_or(0, |_| BLOCK_BYTES - (plain.len() + SIGNATURE_BYTES) % BLOCK_BYTES);
        let mut wrapped = [plain, &vec![padding as u8; padding], &signature, &MESSAGE_TYPE, &sequence].concat();
        if let Some((encryptor, _)) = &mut self.ciphers {
            let sealed = &mut wrapped[..plain.len() + padding + SIGNATURE_BYTES];
            encryptor.encrypt_blocks(Array::slice_as_chunks_mut(sealed).0);
        }
        Ok(wrapped)
    }

    fn unwrap(&mut self, mut wrapped: Vec<u8>) -> io::Result<Bytes> {
        let short = || tampered("it is too short");
        let signed = wrapped.len().checked_sub(MESSAGE_TYPE.len() + 4).ok_or_else(short)?;
        let padded = signed.checked_sub(SIGNATURE_BYTES).ok_or_else(short)?;
        let mut length = padded;
        if let Some((_, decryptor)) = &mut self.ciphers {
            decryptor.decrypt_blocks(Array::slice_as_chunks_mut(&mut wrapped[..signed]).0);
            length -= wrapped[..padded].last().map_or(0, |&padding| padded.min(padding.into()));
        }
        self.incoming.verify(&wrapped[..length], &wrapped[padded..signed])?;
        wrapped.truncate(length);
        Ok(wrapped.into())
    }
}
