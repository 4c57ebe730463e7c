//! Compression of blocks (`Compression.Algorithm`).
//!
//! ```text
//! Hadoop's framing = group*
//! group            = i32 uncompressed length, then (i32 compressed length, chunk)* until that length is reached
//! ```

use std::cell::RefCell;
use std::fmt;
use std::io::{self, Read, Write};
use std::str::FromStr;

use skep_model::{Error, Result};

use crate::input::Input;

/// Java's readers have a fixed buffer for each chunk, which is 256 KiB, or 64 KiB in some builds of LZO.
const CHUNK_BYTES: usize = 200 << 10;
const LZO_CHUNK_BYTES: usize = 56 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const GZIP_LEVEL: i32 = 3;

/// The numbers are those in a file's trailer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Lzo = 0,
    Gzip = 1,
    None = 2,
    Snappy = 3,
    Lz4 = 4,
    Bzip2 = 5,
    Zstd = 6,
}

/// Hadoop's ZSTD codec and HBase's own cannot read each other's blocks, and a file does not say which it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZstdForm {
    /// Bare frames.
    Hadoop,
    /// Frames inside Hadoop's framing.
    HBase,
}

impl Codec {
    pub const ALL: [Self; 7] = [Self::Lzo, Self::Gzip, Self::None, Self::Snappy, Self::Lz4, Self::Bzip2, Self::Zstd];
    /// HBase's names by number, with those that skep lacks at the end.
    const NAMES: [&str; 9] = ["LZO", "GZ", "NONE", "SNAPPY", "LZ4", "BZIP2", "ZSTD", "LZMA", "BROTLI"];

    /// The error is the name of a codec that skep lacks.
    pub(crate) fn from_number(number: u32) -> Result<Self, String> {
        let name = || Self::NAMES.get(number as usize).map_or_else(|| format!("number {number}"), |&name| name.into());
        Self::ALL.get(number as usize).copied().ok_or_else(name)
    }

    /// Fills `out`, which has the size of the uncompressed bytes.
    pub(crate) fn decompress(self, input: &[u8], out: &mut [u8]) -> io::Result<()> {
        thread_local! {
            static GZIP: RefCell<libdeflater::Decompressor> = RefCell::new(libdeflater::Decompressor::new());
            static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
        }
        let zstd = |input: &[u8], out: &mut [u8]| ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(input, out));
        let filled = match self {
            _ if out.is_empty() => 0,
            Self::None => { input }.read(out)?,
            Self::Gzip => GZIP.with_borrow_mut(|gzip| gzip.gzip_decompress(input, out)).map_err(io::Error::other)?,
            Self::Bzip2 => bzip2::bufread::MultiBzDecoder::new(input).read_exact(out).map(|()| out.len())?,
            Self::Zstd if input.starts_with(&ZSTD_MAGIC) => zstd(input, out)?,
            Self::Zstd => unframe(input, out, zstd)?,
            Self::Snappy => unframe(input, out, |chunk, out| Ok(snap::raw::Decoder::new().decompress(chunk, out)?))?,
            Self::Lz4 => {
                unframe(input, out, |chunk, out| lz4_flex::decompress_into(chunk, out).map_err(io::Error::other))?
            }
            Self::Lzo => unframe(input, out, |chunk, out| {
                lzo::decompress_into(chunk, out).map_err(|error| io::Error::other(error.to_string()))
            })?,
        };
        if filled < out.len() {
            return Err(io::Error::other(format!("it gives {filled} bytes, not {}", out.len())));
        }
        Ok(())
    }
}

fn unframe(
    input: &[u8],
    out: &mut [u8],
    decompress: impl Fn(&[u8], &mut [u8]) -> io::Result<usize>,
) -> io::Result<usize> {
    let misfit = || io::Error::other("the lengths of its chunks do not fit");
    let (mut input, mut filled) = (Input(input), 0);
    while filled < out.len() {
        let group_end = filled + input.u32().ok_or_else(misfit)? as usize;
        while filled < group_end {
            let chunk = input.u32().and_then(|length| input.take(length as usize)).ok_or_else(misfit)?;
            filled += decompress(chunk, out.get_mut(filled..group_end).ok_or_else(misfit)?)?;
        }
    }
    Ok(filled)
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|&codec| Self::NAMES[codec as usize].eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::Unsupported(format!("the compression '{name}'")))
    }
}

/// A codec with the tables that it keeps between blocks.
pub(crate) struct Compressor {
    state: State,
    scratch: Vec<u8>,
}

enum State {
    None,
    Gzip(libdeflater::Compressor),
    Bzip2,
    Zstd(zstd::bulk::Compressor<'static>, ZstdForm),
    Snappy(Box<snap::raw::Encoder>),
    Lz4,
    Lzo(Box<lzokay_native::Dict>),
}

impl Compressor {
    pub fn new(codec: Codec, zstd_form: ZstdForm) -> Result<Self> {
        let state = match codec {
            Codec::None => State::None,
            Codec::Gzip => State::Gzip(libdeflater::Compressor::new(
                libdeflater::CompressionLvl::new(GZIP_LEVEL).unwrap_or_default(),
            )),
            Codec::Bzip2 => State::Bzip2,
            Codec::Zstd => {
                let zstd = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL).map_err(Error::internal)?;
                State::Zstd(zstd, zstd_form)
            }
            Codec::Snappy => State::Snappy(Box::new(snap::raw::Encoder::new())),
            Codec::Lz4 => State::Lz4,
            Codec::Lzo => State::Lzo(Box::default()),
        };
        Ok(Self { state, scratch: Vec::new() })
    }

    /// Adds to `out`.
    pub fn compress(&mut self, input: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let chunk_bytes = match self.state {
            State::None => return out.write_all(input),
            State::Gzip(_) | State::Bzip2 | State::Zstd(_, ZstdForm::Hadoop) => {
                return out.write_all(self.compress_chunk(input)?);
            }
            State::Lzo(_) => LZO_CHUNK_BYTES,
            State::Zstd(_, ZstdForm::HBase) | State::Snappy(_) | State::Lz4 => CHUNK_BYTES,
        };
        if input.is_empty() {
            out.extend_from_slice(&0u32.to_be_bytes());
        }
        for chunk in input.chunks(chunk_bytes) {
            let compressed = self.compress_chunk(chunk)?;
            out.extend_from_slice(&(chunk.len() as u32).to_be_bytes());
            out.extend_from_slice(&(compressed.len() as u32).to_be_bytes());
            out.extend_from_slice(compressed);
        }
        Ok(())
    }

    fn compress_chunk<'a>(&'a mut self, input: &'a [u8]) -> io::Result<&'a [u8]> {
        // No codec grows its input by more.
        let room = input.len() + input.len() / 5 + 1024;
        let out = &mut self.scratch;
        out.resize(room.max(out.len()), 0);
        let length = match &mut self.state {
            State::None => return Ok(input),
            State::Gzip(gzip) => gzip.gzip_compress(input, out).map_err(io::Error::other)?,
            State::Zstd(zstd, _) => zstd.compress_to_buffer(input, &mut out[..])?,
            State::Snappy(snappy) => snappy.compress(input, out)?,
            State::Lz4 => lz4_flex::compress_into(input, out).map_err(io::Error::other)?,
            State::Bzip2 => {
                out.clear();
                bzip2::bufread::BzEncoder::new(input, bzip2::Compression::fast()).read_to_end(out)?
            }
            State::Lzo(dictionary) => {
                *out = lzokay_native::compress_with_dict(input, dictionary).map_err(io::Error::other)?;
                out.len()
            }
        };
        Ok(&out[..length])
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn every_codec_restores_empty_noisy_and_many_chunked_blocks() {
        let mut noise = vec![0; 70_000];
        StdRng::seed_from_u64(1).fill_bytes(&mut noise);
        for (codec, form) in
            Codec::ALL.map(|codec| (codec, ZstdForm::Hadoop)).into_iter().chain([(Codec::Zstd, ZstdForm::HBase)])
        {
            let mut compressor = Compressor::new(codec, form).unwrap();
            for input in [&[][..], b"x", &noise, &noise[..1000].repeat(210)] {
                let (mut compressed, mut restored) = (Vec::new(), vec![0; input.len() + 1]);
                compressor.compress(input, &mut compressed).unwrap();
                assert!(codec.decompress(&compressed, &mut restored).is_err(), "{codec}");
                codec.decompress(&compressed, &mut restored[..input.len()]).unwrap();
                assert!(restored.starts_with(input), "{codec}");
            }
        }
    }

    #[test]
    fn a_group_may_hold_several_chunks() {
        let framed = [&[0, 0, 0, 3][..], &[0, 0, 0, 4, 2, 4, b'a', b'b'], &[0, 0, 0, 3, 1, 0, b'c']].concat();
        let mut out = [0; 3];
        Codec::Snappy.decompress(&framed, &mut out).unwrap();
        assert_eq!(&out, b"abc");
    }
}
