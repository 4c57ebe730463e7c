//! HBase's own replacement for a mechanism's cipher (`CryptoAES`). The server sends the keys under the first layer.
//!
//! ```text
//! message = AES-CTR(bytes, signature), u32 sequence number
//! ```

use std::io;

use aes::{Aes128, Aes192, Aes256};
use bytes::Bytes;
use ctr::Ctr128BE;
use ctr::cipher::{KeyIvInit, StreamCipher};

use super::digest_layer::{SIGNATURE_BYTES, Signer};
use super::{Layer, tampered};

struct Direction {
    cipher: Box<dyn StreamCipher + Send>,
    signer: Signer,
}

impl Direction {
    fn new([key, vector]: [&[u8]; 2]) -> Option<Self> {
        let cipher: Box<dyn StreamCipher + Send> = match key.len() {
            16 => Box::new(Ctr128BE::<Aes128>::new_from_slices(key, vector).ok()?),
            24 => Box::new(Ctr128BE::<Aes192>::new_from_slices(key, vector).ok()?),
            _ => Box::new(Ctr128BE::<Aes256>::new_from_slices(key, vector).ok()?),
        };
        Some(Self { cipher, signer: Signer::new(key) })
    }
}

pub struct CounterMode {
    outgoing: Direction,
    incoming: Direction,
}

impl CounterMode {
    /// Each is a key and a vector. `None` if their lengths are not AES's.
    pub fn new(outgoing: [&[u8]; 2], incoming: [&[u8]; 2]) -> Option<Self> {
        Some(Self { outgoing: Direction::new(outgoing)?, incoming: Direction::new(incoming)? })
    }
}

impl Layer for CounterMode {
    fn max_plain_bytes(&self) -> usize {
        1 << 20
    }

    fn wrap(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let (signature, sequence) = self.outgoing.signer.sign(plain);
        let mut wrapped = [plain, &signature, &sequence].concat();
        self.outgoing.cipher.apply_keystream(&mut wrapped[..plain.len() + SIGNATURE_BYTES]);
        Ok(wrapped)
    }

    fn unwrap(&mut self, mut wrapped: Vec<u8>) -> io::Result<Bytes> {
        let length = wrapped.len().checked_sub(SIGNATURE_BYTES + 4).ok_or_else(|| tampered("it is too short"))?;
        wrapped.truncate(length + SIGNATURE_BYTES);
        self.incoming.cipher.apply_keystream(&mut wrapped);
        self.incoming.signer.verify(&wrapped[..length], &wrapped[length..])?;
        wrapped.truncate(length);
        Ok(wrapped.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_cut_or_repeated_message_is_refused() {
        let end = || CounterMode::new([&[1; 16], &[2; 16]], [&[1; 16], &[2; 16]]).unwrap();
        let wrapped = end().wrap(b"cells").unwrap();
        let mut reader = end();
        assert_eq!(reader.unwrap(wrapped.clone()).unwrap(), "cells");
        assert!(reader.unwrap(wrapped.clone()).is_err());
        for at in 0..wrapped.len() - 4 {
            let mut changed = wrapped.clone();
            changed[at] ^= 1;
            assert!(end().unwrap(changed).is_err() && end().unwrap(wrapped[..at].into()).is_err());
        }
    }
}
