//! Enough of ZooKeeper's protocol to log in and read. Numbers are big-endian, and a buffer follows its i32 length.
//!
//! ```text
//! connect = u32 length, i32 0, i64 0, i32 timeout, i64 0, buffer of 16 zeros, u8 0
//! request = u32 length, i32 id, i32 operation, buffer, …
//! reply   = u32 length, i32 id, i64 transaction, i32 error, buffer, …
//! ```

use std::io;
use std::time::Duration;

use bytes::{Buf, Bytes};
use skep_model::Error;
use skep_security::{Channel, Mechanism};

const GET_DATA: i32 = 4;
const SASL: i32 = 102;
const CLOSE: i32 = -11;

const NO_NODE: i32 = -101;
/// No right to the node, a failed login, and a server that admits nobody without one.
const REFUSALS: [i32; 3] = [-102, -115, -124];
const MAX_REPLY_BYTES: usize = 16 << 20;

pub enum Trouble {
    /// The server wants a login, or another one.
    Refused,
    Login(Error),
    Io(io::Error),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub struct Session {
    channel: Channel,
    sent: i32,
}

impl Session {
    pub async fn open(mut channel: Channel, timeout: Duration) -> io::Result<Self> {
        let millis = (timeout.as_millis() as u32).to_be_bytes();
        channel.writer.write_frame(&[&[0; 12][..], &millis, &[0; 8], &buffer(&[0; 16]), &[0]].concat()).await?;
        channel.reader.read_frame(MAX_REPLY_BYTES).await?;
        Ok(Self { channel, sent: 0 })
    }

    pub async fn log_in(&mut self, mechanism: &mut dyn Mechanism) -> Result<(), Trouble> {
        let mut challenge = Bytes::new();
        while mechanism.agreed().is_none() {
            let response = mechanism.step(&challenge).map_err(Trouble::Login)?;
            if mechanism.agreed().is_none() || !response.is_empty() {
                self.send(SASL, &buffer(&response)).await?;
                challenge = self.receive().await?.unwrap_or_default();
            }
        }
        Ok(())
    }

    /// The data of each node that exists. Ends the session.
    pub async fn read(mut self, paths: &[String]) -> Result<Vec<Option<Bytes>>, Trouble> {
        let mut requests = Vec::new();
        for path in paths {
            requests.extend(self.request(GET_DATA, &[buffer(path.as_bytes()), vec![0]].concat()));
        }
        self.channel.writer.write(&requests[..]).await?;
        let mut nodes = Vec::new();
        for _ in paths {
            nodes.push(self.receive().await?);
        }
        // Otherwise the server keeps it until its timeout.
        let _ = self.send(CLOSE, &[]).await;
        Ok(nodes)
    }

    fn request(&mut self, operation: i32, body: &[u8]) -> Vec<u8> {
        self.sent += 1;
        buffer(&[&self.sent.to_be_bytes(), &operation.to_be_bytes(), body].concat())
    }

    async fn send(&mut self, operation: i32, body: &[u8]) -> io::Result<()> {
        let request = self.request(operation, body);
        self.channel.writer.write(&request[..]).await
    }

    async fn receive(&mut self) -> Result<Option<Bytes>, Trouble> {
        let mut reply = self.channel.reader.read_frame(MAX_REPLY_BYTES).await?;
        reply.advance(reply.len().min(12));
        match reply.try_get_i32().map_err(io::Error::from)? {
            0 => {
                let length = reply.try_get_i32().map_err(io::Error::from)?.max(0) as usize;
                Ok(Some(reply.split_to(length.min(reply.len()))))
            }
            NO_NODE => Ok(None),
            code if REFUSALS.contains(&code) => Err(Trouble::Refused),
            code => Err(io::Error::other(format!("it answered with error {code}")).into()),
        }
    }
}

fn buffer(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}
