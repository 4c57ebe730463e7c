//! The end of a file (`FixedFileTrailer`). No checksum covers it.
//!
//! ```text
//! magic, leb length, protobuf message, zeros, u8 minor version, u24 major version
//! ```

use bytes::Bytes;
use prost::Message;
use skep_model::{Error, Result};

const MAGIC: &[u8] = b"TRABLK\"$";
const V2_BYTES: usize = 212;
const V3_BYTES: usize = 4096;
/// Before this minor version of version 2, the trailer was not a protobuf message.
const FIRST_PROTOBUF_MINOR: u8 = 2;
const HBASE_PACKAGE: &str = "org.apache.hadoop.hbase.";

/// The name of the ordinary order of cells that HBase 1, 2 and 3 all accept.
pub(crate) const CELL_COMPARATOR: &str = "org.apache.hadoop.hbase.KeyValue$KVComparator";

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Trailer {
    #[prost(uint64, required, tag = 1)]
    pub file_info_offset: u64,
    /// Where the root index is.
    #[prost(uint64, required, tag = 2)]
    pub load_on_open_offset: u64,
    #[prost(uint64, required, tag = 3)]
    pub index_bytes: u64,
    #[prost(uint64, required, tag = 4)]
    pub uncompressed_bytes: u64,
    #[prost(uint32, required, tag = 5)]
    pub root_entries: u32,
    #[prost(uint32, required, tag = 6)]
    pub meta_entries: u32,
    #[prost(uint64, required, tag = 7)]
    pub cells: u64,
    #[prost(uint32, required, tag = 8)]
    pub index_levels: u32,
    #[prost(uint64, required, tag = 9)]
    pub first_data_offset: u64,
    #[prost(uint64, required, tag = 10)]
    pub last_data_offset: u64,
    #[prost(string, required, tag = 11)]
    pub comparator: String,
    #[prost(uint32, required, tag = 12)]
    pub codec: u32,
    #[prost(bytes = "bytes", optional, tag = 13)]
    pub encryption_key: Option<Bytes>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u8,
}

impl Version {
    pub fn trailer_bytes(self) -> usize {
        if self.major == 2 { V2_BYTES } else { V3_BYTES }
    }
}

impl Trailer {
    /// `tail` is the end of the file `name`, which has `length` bytes.
    pub fn parse(tail: &[u8], name: &str, length: u64) -> Result<(Self, Version)> {
        let damaged = |from_end: usize, problem| Error::corrupt(name, length.saturating_sub(from_end as u64), problem);
        let no_trailer = |from_end| damaged(from_end, "it has no trailer, so it is cut short or is not an HFile");
        let &[minor, major @ ..] = tail.last_chunk::<4>().ok_or_else(|| no_trailer(4))?;
        let version = Version { major: u32::from_be_bytes([0, major[0], major[1], major[2]]), minor };
        let message = |size: usize| tail.get(tail.len().checked_sub(size)?..)?.strip_prefix(MAGIC);

        const V1_BYTES: usize = 60;
        let size = if version.major == 1 { V1_BYTES } else { version.trailer_bytes() };
        let message = message(size).ok_or_else(|| no_trailer(size))?;
        if !matches!((version.major, minor), (2, FIRST_PROTOBUF_MINOR..) | (3, _)) {
            return Err(Error::Unsupported(format!("HFile version {}.{minor}, which {name} has,", version.major)));
        }
        let trailer =
            Self::decode_length_delimited(message).map_err(|_| damaged(size, "the trailer does not parse"))?;
        Ok((trailer, version))
    }

    /// Adds a trailer of version 3.3.
    pub fn put(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(MAGIC);
        out.extend_from_slice(&self.encode_length_delimited_to_vec());
        out.resize(start + V3_BYTES - 4, 0);
        out.extend_from_slice(&[3, 0, 0, 3]);
    }

    /// Whether the cells are in the order of `Key`, unlike those of `hbase:meta` and of other programs.
    pub fn has_cell_order(&self) -> bool {
        matches!(
            self.comparator.strip_prefix(HBASE_PACKAGE),
            Some(
                "KeyValue$KVComparator"
                    | "KeyValue$KeyComparator"
                    | "CellComparator"
                    | "CellComparatorImpl"
                    | "InnerStoreCellComparator"
            )
        )
    }
}
