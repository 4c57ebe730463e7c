//! Unless the file is uncompressed, each stream and footer is a row of chunks:
//!
//! ```text
//! length << 1 | is_stored_as_it_is: u24 little-endian | bytes
//! ```

use std::io::Cursor;

use bytes::Bytes;
use libdeflater::CompressionLvl;
use skep_model::{Error, Result};

use crate::Damage;

const HEADER_BYTES: usize = 3;

/// The numbers are the postscript's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None = 0,
    Zlib = 1,
    Snappy = 2,
    Lzo = 3,
    Lz4 = 4,
    Zstd = 5,
}

impl Compression {
    pub(crate) fn from_number(number: i32) -> Option<Self> {
        [Self::None, Self::Zlib, Self::Snappy, Self::Lzo, Self::Lz4, Self::Zstd]
            .into_iter()
            .find(|&c| c as i32 == number)
    }

    /// Takes one chunk off `input` and appends its bytes, which are at most `block_size`, to `out`.
    pub(crate) fn read_chunk(self, input: &mut Bytes, block_size: usize, out: &mut Vec<u8>) -> Result<(), Damage> {
        if self == Self::None {
            out.extend_from_slice(&input.split_to(input.len().min(block_size)));
            return Ok(());
        }
        let header = input.first_chunk().map(|&[low, middle, high]| u32::from_le_bytes([low, middle, high, 0]));
        let header = header.filter(|header| (header >> 1) as usize <= input.len() - HEADER_BYTES);
        let header = header.ok_or("a compressed chunk is cut short")?;
        let chunk = input.split_to(HEADER_BYTES + (header >> 1) as usize).slice(HEADER_BYTES..);
        if header & 1 == 1 {
            out.extend_from_slice(&chunk);
            return Ok(());
        }
        let start = out.len();
        out.resize(start + block_size, 0);
        let length = self.decompress(&chunk, &mut out[start..]).ok_or("a chunk does not decompress")?;
        out.truncate(start + length);
        Ok(())
    }

    fn decompress(self, chunk: &[u8], out: &mut [u8]) -> Option<usize> {
        match self {
            Self::None => None,
            Self::Zlib => libdeflater::Decompressor::new().deflate_decompress(chunk, out).ok(),
            Self::Snappy => snap::raw::Decoder::new().decompress(chunk, out).ok(),
            Self::Lz4 => lz4_flex::block::decompress_into(chunk, out).ok(),
            Self::Zstd => zstd::bulk::decompress_to_buffer(chunk, out).ok(),
            Self::Lzo => {
                let bytes = lzokay_native::decompress(&mut Cursor::new(chunk), None).ok()?;
                out.get_mut(..bytes.len())?.copy_from_slice(&bytes);
                Some(bytes.len())
            }
        }
    }
}

/// Turns blocks into chunks.
pub struct Compressor {
    codec: Codec,
    scratch: Vec<u8>,
}

enum Codec {
    None,
    Zlib(libdeflater::Compressor),
    Snappy(Box<snap::raw::Encoder>),
    Lz4,
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Compressor {
    /// The bytes of a stream that go into one chunk. Small enough for hundreds of open streams.
    pub const BLOCK_SIZE: usize = 64 << 10;

    pub fn new(compression: Compression) -> Result<Self> {
        let codec = match compression {
            Compression::None => Codec::None,
            // The fastest level, as with Hive's default `orc.compression.strategy`.
            Compression::Zlib => {
                let level = CompressionLvl::new(1).map_err(|_| Error::internal("deflate has no level 1"))?;
                Codec::Zlib(libdeflater::Compressor::new(level))
            }
            Compression::Snappy => Codec::Snappy(Box::new(snap::raw::Encoder::new())),
            Compression::Lz4 => Codec::Lz4,
            Compression::Zstd => Codec::Zstd(zstd::bulk::Compressor::new(1).map_err(Error::internal)?),
            Compression::Lzo => return Err(Error::Unsupported("writing ORC with LZO".into())),
        };
        Ok(Self { codec, scratch: vec![0; 2 * Self::BLOCK_SIZE] })
    }

    pub fn is_active(&self) -> bool {
        !matches!(self.codec, Codec::None)
    }

    /// `block` holds at most [`Self::BLOCK_SIZE`] bytes.
    pub fn chunk(&mut self, block: &[u8]) -> Bytes {
        let out = &mut self.scratch[..];
        let length = match &mut self.codec {
            Codec::None => return Bytes::copy_from_slice(block),
            Codec::Zlib(zlib) => zlib.deflate_compress(block, out).ok(),
            Codec::Snappy(snappy) => snappy.compress(block, out).ok(),
            Codec::Lz4 => lz4_flex::block::compress_into(block, out).ok(),
            Codec::Zstd(zstd) => zstd.compress_to_buffer(block, out).ok(),
        };
        let (body, is_stored) = match length {
            Some(length) if length < block.len() => (&out[..length], 0),
            _ => (block, 1),
        };
        let header = (body.len() << 1 | is_stored).to_le_bytes();
        [&header[..HEADER_BYTES], body].concat().into()
    }

    pub fn message(&mut self, message: &impl prost::Message) -> Vec<Bytes> {
        message.encode_to_vec().chunks(Self::BLOCK_SIZE).map(|block| self.chunk(block)).collect()
    }
}
