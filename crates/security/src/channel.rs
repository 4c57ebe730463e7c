//! A connection as two byte streams, whatever protects it.
//!
//! ```text
//! under a SASL layer: (u32 length, wrapped bytes)*
//! ```

use std::io;
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::Layer;

/// Java's servers wrap a whole reply at once, whatever size was agreed.
const MAX_WRAPPED_BYTES: usize = 1 << 30;

type SharedLayer = Arc<Mutex<Box<dyn Layer>>>;
type AnyRead = Box<dyn AsyncRead + Send + Unpin>;

pub struct Channel {
    pub reader: Reader,
    pub writer: Writer,
}

impl Channel {
    pub async fn dial(host: &str, port: u16) -> io::Result<TcpStream> {
        let stream = TcpStream::connect((host, port)).await?;
        stream.set_nodelay(true)?;
        Ok(stream)
    }

    pub fn plain(stream: TcpStream) -> Self {
        let (reader, writer) = stream.into_split();
        Self::over(BufReader::new(reader), writer)
    }

    pub fn over(
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Self {
        Self { reader: Reader::new(Box::new(reader)), writer: Writer { stream: Box::new(writer), layer: None } }
    }

    /// Wraps all that follows, in both directions.
    pub fn protect(&mut self, layer: Box<dyn Layer>) {
        let layer = Some(Arc::new(Mutex::new(layer)));
        (self.reader.layer, self.writer.layer) = (layer.clone(), layer);
    }
}

pub struct Reader<R = AnyRead> {
    stream: R,
    layer: Option<SharedLayer>,
    unwrapped: Bytes,
}

impl<R: AsyncRead + Unpin> Reader<R> {
    pub fn new(stream: R) -> Self {
        Self { stream, layer: None, unwrapped: Bytes::new() }
    }

    /// Exactly `length` bytes. They are copied only if they were wrapped in several pieces.
    pub async fn read(&mut self, length: usize) -> io::Result<Bytes> {
        let Some(layer) = &self.layer else { return read_exactly(&mut self.stream, length).await.map(Bytes::from) };
        let mut joined = BytesMut::new();
        while joined.len() + self.unwrapped.len() < length {
            joined.extend_from_slice(&std::mem::take(&mut self.unwrapped));
            let wrapped_length = checked(self.stream.read_u32().await?, MAX_WRAPPED_BYTES)?;
            let wrapped = read_exactly(&mut self.stream, wrapped_length).await?;
            self.unwrapped = layer.lock().unwrap(wrapped)?;
        }
        let last = self.unwrapped.split_to(length - joined.len());
        if joined.is_empty() {
            return Ok(last);
        }
        joined.extend_from_slice(&last);
        Ok(joined.freeze())
    }

    pub async fn read_u32(&mut self) -> io::Result<u32> {
        match self.layer {
            Some(_) => Ok(self.read(4).await?.get_u32()),
            None => self.stream.read_u32().await,
        }
    }

    /// A u32 length of at most `limit`, and that many bytes.
    pub async fn read_frame(&mut self, limit: usize) -> io::Result<Bytes> {
        let length = checked(self.read_u32().await?, limit)?;
        self.read(length).await
    }

    pub async fn skip(&mut self, mut length: usize) -> io::Result<()> {
        while length > 0 {
            length -= self.read(length.min(1 << 20)).await?.len();
        }
        Ok(())
    }
}

fn checked(length: u32, limit: usize) -> io::Result<usize> {
    let too_long = || io::Error::new(io::ErrorKind::InvalidData, format!("it announces a message of {length} bytes"));
    Some(length as usize).filter(|&length| length <= limit).ok_or_else(too_long)
}

async fn read_exactly(stream: &mut (impl AsyncRead + Unpin), length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length).limit(length);
    while bytes.has_remaining_mut() {
        if stream.read_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(bytes.into_inner())
}

pub struct Writer {
    stream: Box<dyn AsyncWrite + Send + Unpin>,
    layer: Option<SharedLayer>,
}

impl Writer {
    /// Sends all of `bytes` now.
    pub async fn write(&mut self, mut bytes: impl Buf) -> io::Result<()> {
        while let Some(layer) = self.layer.as_ref().filter(|_| bytes.has_remaining()) {
            let wrapped = {
                let mut layer = layer.lock();
                let piece = bytes.copy_to_bytes(bytes.remaining().min(layer.max_plain_bytes()));
                layer.wrap(&piece)?
            };
            self.stream.write_all_buf(&mut Buf::chain(&(wrapped.len() as u32).to_be_bytes()[..], &wrapped[..])).await?;
        }
        self.stream.write_all_buf(&mut bytes).await?;
        self.stream.flush().await
    }

    /// A u32 length, and the bytes.
    pub async fn write_frame(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write(Buf::chain(&(bytes.len() as u32).to_be_bytes()[..], bytes)).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Reversed;

    impl Layer for Reversed {
        fn max_plain_bytes(&self) -> usize {
            3
        }

        fn wrap(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
            Ok(plain.iter().rev().copied().collect())
        }

        fn unwrap(&mut self, wrapped: Vec<u8>) -> io::Result<Bytes> {
            self.wrap(&wrapped).map(Bytes::from)
        }
    }

    #[tokio::test]
    async fn frames_need_not_end_where_wrapped_pieces_do() {
        let (reader, writer) = tokio::io::duplex(1000);
        let mut channel = Channel::over(reader, writer);
        channel.protect(Box::new(Reversed));
        channel.writer.write(&b"\0\0\0\x01a\0\0\0\0\0\0\0\x07bcdefgh\0\0\0\x08"[..]).await.unwrap();
        for expected in ["a", "", "bcdefgh"] {
            assert_eq!(channel.reader.read_frame(7).await.unwrap(), expected);
        }
        assert_eq!(channel.reader.read_frame(7).await.unwrap_err().kind(), io::ErrorKind::InvalidData);
    }
}
