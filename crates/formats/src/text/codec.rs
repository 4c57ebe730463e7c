//! Hadoop's codecs for whole files. A file is any number of members, each compressed alone.
//!
//! Snappy and LZ4 have Hadoop's own members (`BlockCompressorStream`), with big-endian lengths:
//!
//! ```text
//! text length: u32 | (chunk length: u32 | chunk)…     until the chunks have given that much text
//! ```

use std::io::{self, Write};

use flate2::{FlushDecompress, Status};
use skep_fs::{Url, UrlExt};
use skep_model::{Error, Result};
use zstd::stream::raw::{InBuffer, Operation, OutBuffer};

/// Hadoop's readers have a buffer of 256 KiB for a chunk, before and after decompression.
const WRITTEN_CHUNK_BYTES: usize = 128 << 10;
const MAX_CHUNK_BYTES: usize = 256 << 20;
const DEFLATE_WINDOW_BITS: u8 = 15;
const LZ4_MAX_RATIO: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    Gzip,
    Deflate,
    Bzip2,
    Zstd,
    Snappy,
    Lz4,
}

/// With the extension and Hadoop's class name, less `Codec`. In the order of the enum.
const CODECS: [(Codec, &str, &str); 6] = [
    (Codec::Gzip, ".gz", "gzip"),
    (Codec::Deflate, ".deflate", "default"),
    (Codec::Bzip2, ".bz2", "bzip2"),
    (Codec::Zstd, ".zst", "zstandard"),
    (Codec::Snappy, ".snappy", "snappy"),
    (Codec::Lz4, ".lz4", "lz4"),
];

impl Codec {
    pub fn of_file(url: &Url) -> Option<Self> {
        let name = url.file_name().to_ascii_lowercase();
        CODECS.iter().find(|(_, extension, _)| name.ends_with(extension)).map(|&(codec, ..)| codec)
    }

    /// From a class such as `org.apache.hadoop.io.compress.GzipCodec`, or a short name.
    pub fn named(class: &str) -> Result<Self> {
        let name = class.rsplit('.').next().unwrap_or(class).to_ascii_lowercase();
        let name = name.trim_end_matches("codec");
        let found =
            CODECS.iter().find(|(codec, _, own)| name == *own || name.eq_ignore_ascii_case(&format!("{codec:?}")));
        found.map(|&(codec, ..)| codec).ok_or_else(|| Error::Unsupported(format!("the codec {class}")))
    }

    pub fn extension(self) -> &'static str {
        CODECS[self as usize].1
    }

    /// `text` as whole members.
    pub fn compress(self, text: &[u8]) -> io::Result<Vec<u8>> {
        let (mut out, level) = (Vec::new(), flate2::Compression::new(3));
        match self {
            Self::Gzip => write_all(flate2::write::GzEncoder::new(out, level), text)?.finish(),
            Self::Deflate => write_all(flate2::write::ZlibEncoder::new(out, level), text)?.finish(),
            Self::Bzip2 => write_all(bzip2::write::BzEncoder::new(out, bzip2::Compression::best()), text)?.finish(),
            Self::Zstd => {
                let mut zstd = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                zstd.include_checksum(true)?;
                write_all(zstd, text)?.finish()
            }
            Self::Snappy | Self::Lz4 => {
                for text in text.chunks(WRITTEN_CHUNK_BYTES) {
                    let chunk = match self {
                        Self::Snappy => snap::raw::Encoder::new().compress_vec(text)?,
                        _ => lz4_flex::block::compress(text),
                    };
                    out.extend([text.len(), chunk.len()].into_iter().flat_map(|length| (length as u32).to_be_bytes()));
                    out.extend(chunk);
                }
                Ok(out)
            }
        }
    }

    /// A decoder for one member.
    pub fn member(self) -> io::Result<Member> {
        Ok(match self {
            Self::Gzip => Member::Deflate(flate2::Decompress::new_gzip(DEFLATE_WINDOW_BITS)),
            Self::Deflate => Member::Deflate(flate2::Decompress::new(true)),
            Self::Bzip2 => Member::Bzip2(bzip2::Decompress::new(false)),
            Self::Zstd => Member::Zstd(zstd::stream::raw::Decoder::new()?),
            Self::Snappy | Self::Lz4 => Member::Chunks(Chunks { codec: self, text_left: None, pending: Vec::new() }),
        })
    }
}

fn write_all<W: Write>(mut writer: W, text: &[u8]) -> io::Result<W> {
    writer.write_all(text).map(|()| writer)
}

pub enum Member {
    Deflate(flate2::Decompress),
    Bzip2(bzip2::Decompress),
    Zstd(zstd::stream::raw::Decoder<'static>),
    Chunks(Chunks),
}

impl Member {
    /// Appends text to `out`, as a rule within its capacity. Returns the bytes of `input` used and whether the member ended.
    pub fn decode(&mut self, input: &[u8], out: &mut Vec<u8>) -> io::Result<(usize, bool)> {
        match self {
            Self::Deflate(inflater) => {
                let before = inflater.total_in();
                let status = inflater.decompress_vec(input, out, FlushDecompress::None)?;
                Ok(((inflater.total_in() - before) as usize, status == Status::StreamEnd))
            }
            Self::Bzip2(bzip2) => {
                let before = bzip2.total_in();
                let status = bzip2.decompress_vec(input, out).map_err(io::Error::other)?;
                Ok(((bzip2.total_in() - before) as usize, status == bzip2::Status::StreamEnd))
            }
            Self::Zstd(zstd) => {
                let (mut input, filled) = (InBuffer::around(input), out.len());
                let wanted = zstd.run(&mut input, &mut OutBuffer::around_pos(out, filled))?;
                Ok((input.pos(), wanted == 0))
            }
            Self::Chunks(chunks) => chunks.decode(input, out),
        }
    }
}

pub struct Chunks {
    codec: Codec,
    /// None until the member's header is in.
    text_left: Option<usize>,
    /// The header, or a chunk with its length, as far as it has come.
    pending: Vec<u8>,
}

impl Chunks {
    fn decode(&mut self, input: &[u8], out: &mut Vec<u8>) -> io::Result<(usize, bool)> {
        const LENGTH_BYTES: usize = 4;
        let length = |pending: &[u8]| pending.first_chunk().map(|&bytes| u32::from_be_bytes(bytes) as usize);
        let needed = LENGTH_BYTES + self.text_left.and(length(&self.pending)).unwrap_or(0);
        if needed > MAX_CHUNK_BYTES {
            return Err(io::Error::other("it lacks Hadoop's block framing"));
        }
        let used = input.len().min(needed - self.pending.len());
        self.pending.extend_from_slice(&input[..used]);
        self.text_left = match (self.text_left, length(&self.pending)) {
            (None, Some(text)) => Some(text),
            (Some(left), Some(length)) if self.pending.len() == LENGTH_BYTES + length => {
                Some(left - self.decompress(&self.pending[LENGTH_BYTES..], left.min(MAX_CHUNK_BYTES), out)?)
            }
            _ => return Ok((used, false)),
        };
        self.pending.clear();
        Ok((used, self.text_left == Some(0)))
    }

    fn decompress(&self, chunk: &[u8], most: usize, out: &mut Vec<u8>) -> io::Result<usize> {
        let start = out.len();
        let length = if self.codec == Codec::Snappy {
            out.resize(start + most.min(snap::raw::decompress_len(chunk)?), 0);
            snap::raw::Decoder::new().decompress(chunk, &mut out[start..])?
        } else {
            out.resize(start + most.min(chunk.len() * LZ4_MAX_RATIO), 0);
            lz4_flex::block::decompress_into(chunk, &mut out[start..]).map_err(io::Error::other)?
        };
        out.truncate(start + length);
        Ok(length)
    }
}
