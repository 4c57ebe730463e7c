//! HFiles, HBase's store files: versions 2 and 3 are read, and version 3 is written.
//!
//! ```text
//! data blocks, with leaf index blocks and bloom chunks between them
//! meta blocks, intermediate index blocks
//! read on opening: root index, meta index, file info, bloom metadata, trailer
//! ```
//!
//! An [`HFile`] gives the [`Block`]s that hold some key ranges. Writing does no I/O: any number of threads fill
//! [`Segment`]s, and one [`Assembler`] turns them, in key order, into the bytes of a file.
//!
//! ```
//! use skep_hfile::{Assembler, HFile, Provenance, SegmentBuilder, WriteOptions, check};
//! use skep_model::{CellKind, Config, FamilySchema};
//!
//! # tokio::runtime::Runtime::new().unwrap().block_on(async {
//! let options = WriteOptions::new(&FamilySchema::new("f")?.with("COMPRESSION", "SNAPPY"), &Config::default())?;
//! let mut builder = SegmentBuilder::new(&options)?;
//! builder.begin_row(b"row")?;
//! builder.push(b"qualifier", 1, CellKind::PUT, b"value")?;
//!
//! let mut assembler = Assembler::new(&options)?;
//! let body = assembler.append(builder.finish()?)?;
//! let (tail, _) = assembler.finish(&Provenance::default())?;
//!
//! let file = HFile::open(skep_fs::MemoryFile::open("example", [body, tail].concat())).await?;
//! assert_eq!(check(&file).await?.cells, 1);
//! # Ok::<_, skep_model::Error>(()) }).unwrap();
//! ```

mod block;
mod bloom;
mod buffer;
mod cache;
mod cell;
mod codec;
mod encoding;
mod frame;
mod hash;
mod index;
mod info;
mod input;
mod read;
mod trailer;
mod write;

pub use block::Block;
pub use bloom::BloomKind;
pub use cache::{BlockCache, CacheUsage};
pub use cell::{StoredCell, Tags};
pub use codec::{Codec, ZstdForm};
pub use encoding::Encoding;
pub use info::FileInfo;
pub use read::{BlockReader, Checked, Extent, HFile, check, check_with_bloom_sample, print_cells, print_summary};
pub use write::{Assembler, Provenance, Segment, SegmentBuilder, WriteOptions, Written, write_file};

/// No block is larger, once decompressed and decoded.
const MAX_BLOCK_BYTES: usize = 256 << 20;
