//! GSSAPI (RFC 4752). After Kerberos's own exchange, each side wraps one message:
//!
//! ```text
//! offer, choice = u8 with a bit for each level, u24 most bytes in a wrapped message
//! ```

use std::io;

use bytes::Bytes;
use skep_model::{Error, Result};

use super::aes_unwrap::AesUnwrap;
use super::{Layer, Level, Mechanism, OVERHEAD, Protection, tampered};
use crate::gss::{Context, Status};

pub(crate) struct Gssapi {
    context: Context,
    first_token: Option<Vec<u8>>,
    server: String,
    protection: Protection,
    agreed: Option<Level>,
    max_wrapped_bytes: usize,
    fast: Option<AesUnwrap>,
}

impl Gssapi {
    pub fn new(context: Context, first_token: Vec<u8>, server: String, protection: Protection) -> Self {
        Self {
            context,
            first_token: Some(first_token),
            server,
            protection,
            agreed: None,
            max_wrapped_bytes: 0,
            fast: None,
        }
    }
}

impl Mechanism for Gssapi {
    fn step(&mut self, challenge: &[u8]) -> Result<Vec<u8>> {
        let unproven =
            |status: Status| Error::Denied(format!("it did not prove to be {}: {}", self.server, status.text));
        if let Some(token) = self.first_token.take() {
            return Ok(token);
        }
        if !self.context.is_established {
            return self.context.step(challenge).map_err(unproven);
        }
        let [offered, high, middle, low] = self.context.unwrap(challenge.into(), false).map_err(unproven)?[..] else {
            return Err(Error::Remote("its offer of protection is not four bytes".into()));
        };
        let bit = |level| 1 << level as u8;
        let level = self.protection.choose(|level| offered & bit(level) != 0)?;
        let size = if level == Level::Authentication { 0 } else { 0xFF };
        let choice = self.context.wrap(&[bit(level), size, size, size], false).map_err(unproven)?;
        (self.agreed, self.max_wrapped_bytes) = (Some(level), u32::from_be_bytes([0, high, middle, low]) as usize);
        let key = self.context.session_key();
        self.fast = key.and_then(|(cipher, key)| AesUnwrap::new(cipher, &key, challenge, level == Level::Privacy));
        Ok(choice)
    }

    fn agreed(&self) -> Option<Level> {
        self.agreed
    }

    fn into_layer(self: Box<Self>) -> Option<Box<dyn Layer>> {
        (self.agreed > Some(Level::Authentication)).then_some(self)
    }

    fn advice(&self) -> String {
        format!("Check that the server runs as {}, and that the clocks agree", self.server)
    }
}

impl Layer for Gssapi {
    fn max_plain_bytes(&self) -> usize {
        self.max_wrapped_bytes.max(2 * OVERHEAD) - OVERHEAD
    }

    fn wrap(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        self.context.wrap(plain, self.agreed == Some(Level::Privacy)).map_err(|status| io::Error::other(status.text))
    }

    fn unwrap(&mut self, wrapped: Vec<u8>) -> io::Result<Bytes> {
        if let Some(fast) = &mut self.fast {
            return fast.unwrap(wrapped);
        }
        self.context.unwrap(wrapped, self.agreed == Some(Level::Privacy)).map_err(|status| tampered(&status.text))
    }
}
