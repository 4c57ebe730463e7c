//! What surrounds every block (`HFileBlock`).
//!
//! ```text
//!  0  8  magic                           24  1  checksum type: 0 none, 1 CRC32, 2 CRC32C
//!  8  4  stored size after the header    25  4  bytes per checksum
//! 12  4  size of the payload             29  4  size of the header and the compressed payload
//! 16  8  offset of the previous block of this kind, or -1
//! 33     compressed payload, then a u32 for each chunk of the header and the compressed payload
//! ```

use std::ops::Range;

use bytes::Bytes;
use skep_model::{Error, Result};

use crate::buffer::Buffer;
use crate::codec::Compressor;
use crate::input::Input;
use crate::{Codec, MAX_BLOCK_BYTES};

const HEADER_BYTES: usize = 33;
const PREVIOUS: Range<usize> = 16..24;
const BYTES_PER_CHECKSUM: usize = 16 << 10;
const NO_CHECKSUM: u8 = 0;
const CRC32: u8 = 1;
const CRC32C: u8 = 2;

/// The offset of a block that does not exist.
pub(crate) const NO_BLOCK: u64 = u64::MAX;

/// The magic that a block starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kind(pub [u8; 8]);

impl Kind {
    pub const DATA: Self = Self(*b"DATABLK*");
    pub const ENCODED_DATA: Self = Self(*b"DATABLKE");
    pub const LEAF_INDEX: Self = Self(*b"IDXLEAF2");
    pub const INTERMEDIATE_INDEX: Self = Self(*b"IDXINTE2");
    pub const ROOT_INDEX: Self = Self(*b"IDXROOT2");
    pub const META: Self = Self(*b"METABLKc");
    pub const FILE_INFO: Self = Self(*b"FILEINF2");
    pub const BLOOM_CHUNK: Self = Self(*b"BLMFBLK2");
    pub const BLOOM_META: Self = Self(*b"BLMFMET2");
    pub const DELETE_FAMILY_BLOOM_META: Self = Self(*b"DFBLMET2");
}

/// Where a block is, with its header and checksums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle {
    pub offset: u64,
    pub size: u32,
}

impl Handle {
    pub fn range(self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.size.into())
    }
}

/// A block whose checksums hold.
pub(crate) struct Frame {
    pub kind: Kind,
    pub previous: u64,
    pub has_checksums: bool,
    /// The bytes that it takes in the file.
    pub size: usize,
    pub payload: Bytes,
}

impl Frame {
    /// Verifies and decompresses the block that `bytes` start with. The error says what is wrong with it.
    pub fn unpack(bytes: &Bytes, codec: Codec) -> Result<Self, String> {
        let header = Header::parse(&mut Input(bytes)).ok_or("a block is cut short")?;
        let size = HEADER_BYTES + header.size_after_header;
        let (covered, checksums) = (bytes.get(..size))
            .and_then(|block| block.split_at_checked(header.covered_size))
            .filter(|(covered, checksums)| {
                covered.len() >= HEADER_BYTES
                    && header.bytes_per_checksum > 0
                    && checksums.len() == 4 * covered.len().div_ceil(header.bytes_per_checksum)
            })
            .ok_or("the sizes in a block's header do not fit")?;

        let mut chunks = covered.chunks(header.bytes_per_checksum).zip(checksums.as_chunks().0);
        let mut holds = |crc: fn(&[u8]) -> u32| chunks.all(|(chunk, &sum)| crc(chunk) == u32::from_be_bytes(sum));
        match header.checksum_type {
            NO_CHECKSUM => {}
            CRC32 if holds(crc_fast::crc32_iso_hdlc) => {}
            CRC32C if holds(crc_fast::crc32_iscsi) => {}
            _ => return Err("a block fails its checksum".into()),
        }

        let stored = &covered[HEADER_BYTES..];
        let payload = if codec == Codec::None && stored.len() == header.payload_size {
            bytes.slice_ref(stored)
        } else if codec == Codec::None {
            return Err("a block is compressed, and the trailer names no codec".into());
        } else {
            let mut payload = Buffer::new();
            let room = payload.extend(header.payload_size).ok_or_else(too_large)?;
            codec.decompress(stored, room).map_err(|cause| format!("a block is not valid {codec}: {cause}"))?;
            payload.freeze()
        };
        let has_checksums = header.checksum_type != NO_CHECKSUM;
        Ok(Self { kind: header.kind, previous: header.previous, has_checksums, size, payload })
    }
}

pub(crate) fn too_large() -> String {
    format!("a block is larger than {} MiB", MAX_BLOCK_BYTES >> 20)
}

struct Header {
    kind: Kind,
    size_after_header: usize,
    payload_size: usize,
    previous: u64,
    checksum_type: u8,
    bytes_per_checksum: usize,
    covered_size: usize,
}

impl Header {
    fn parse(input: &mut Input) -> Option<Self> {
        Some(Self {
            kind: Kind(input.array()?),
            size_after_header: input.u32()? as usize,
            payload_size: input.u32()? as usize,
            previous: input.u64()?,
            checksum_type: input.u8()?,
            bytes_per_checksum: input.u32()? as usize,
            covered_size: input.u32()? as usize,
        })
    }
}

/// A block that [`pack`] has written, and that [`seal`] has yet to complete.
#[derive(Clone, Copy)]
pub(crate) struct Packed {
    pub kind: Kind,
    pub start: usize,
    pub size: usize,
    covered_size: usize,
    /// With the header.
    pub uncompressed_size: usize,
}

/// Adds a block to `out`, but for the parts that depend on its place in the file.
pub(crate) fn pack(out: &mut Vec<u8>, kind: Kind, payload: &[u8], compressor: &mut Compressor) -> Result<Packed> {
    if payload.len() > MAX_BLOCK_BYTES {
        return Err(Error::Limit(format!("cannot write an HFile: {}", too_large())));
    }
    let start = out.len();
    out.extend_from_slice(&[0; HEADER_BYTES]);
    compressor.compress(payload, out).map_err(Error::internal)?;
    let covered_size = out.len() - start;
    let size = covered_size + 4 * covered_size.div_ceil(BYTES_PER_CHECKSUM);
    out.resize(start + size, 0);

    let int = |value: usize| (value as u32).to_be_bytes();
    let header = &mut out[start..];
    header[..8].copy_from_slice(&kind.0);
    header[8..12].copy_from_slice(&int(size - HEADER_BYTES));
    header[12..16].copy_from_slice(&int(payload.len()));
    header[24] = CRC32C;
    header[25..29].copy_from_slice(&int(BYTES_PER_CHECKSUM));
    header[29..33].copy_from_slice(&int(covered_size));
    Ok(Packed { kind, start, size, covered_size, uncompressed_size: HEADER_BYTES + payload.len() })
}

/// Links a block to the previous one of its kind, and fills in its checksums.
pub(crate) fn seal(out: &mut [u8], block: Packed, previous: u64) {
    let (covered, checksums) = out[block.start..][..block.size].split_at_mut(block.covered_size);
    covered[PREVIOUS].copy_from_slice(&previous.to_be_bytes());
    for (chunk, checksum) in covered.chunks(BYTES_PER_CHECKSUM).zip(checksums.as_chunks_mut().0) {
        *checksum = crc_fast::crc32_iscsi(chunk).to_be_bytes();
    }
}
