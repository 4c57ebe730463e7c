//! An open file.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use skep_fs::RandomRead;
use skep_model::{Error, Escaped, Excerpt, Key, Result};

use crate::bloom::Bloom;
use crate::frame::{self, Frame, Handle, Kind};
use crate::index::{IndexBlock, MAX_LEVELS, MIDDLE_KEY_BYTES};
use crate::info::name;
use crate::trailer::{Trailer, Version};
use crate::{Block, BloomKind, Codec, Encoding, FileInfo, MAX_BLOCK_BYTES, encoding};

/// The first read, which for most files holds all that opening needs.
const TAIL_BYTES: u64 = 48 << 10;
/// Enough for the path to a key, so that planning and scanning share it.
const CACHED_INDEX_BLOCKS: usize = 3;
/// Compression can make a block a little larger.
const MAX_STORED_BYTES: u64 = (MAX_BLOCK_BYTES + MAX_BLOCK_BYTES / 4) as u64;

/// Holds the trailer, the file info and the roots of the index and the bloom filters. The rest is read on demand,
/// and every checksum is verified.
pub struct HFile {
    pub(super) source: Arc<dyn RandomRead>,
    pub(super) trailer: Trailer,
    pub(super) version: Version,
    pub(super) codec: Codec,
    pub(super) encoding: Encoding,
    pub(super) root: Arc<IndexBlock>,
    pub(super) meta_blocks: IndexBlock,
    pub(super) bloom: Option<Bloom>,
    pub(super) family_marker_bloom: Option<Bloom>,
    pub(super) has_checksums: bool,
    info: FileInfo,
    index_cache: Mutex<VecDeque<(u64, Arc<IndexBlock>)>>,
}

impl HFile {
    pub async fn open(source: Arc<dyn RandomRead>) -> Result<Arc<Self>> {
        let (name, length) = (source.name(), source.len());
        let tail_offset = length.saturating_sub(TAIL_BYTES);
        let tail = source.read_range(tail_offset..length).await?;
        let (trailer, version) = Trailer::parse(&tail, name, length)?;
        if trailer.encryption_key.is_some() {
            return Err(Error::Unsupported(format!("reading the encrypted file {name}")));
        }
        let codec = Codec::from_number(trailer.codec)
            .map_err(|codec| Error::Unsupported(format!("the compression {codec}, which {name} has,")))?;

        let (start, end) = (trailer.load_on_open_offset, length - version.trailer_bytes() as u64);
        if start >= end || end - start > MAX_STORED_BYTES || !(1..=MAX_LEVELS).contains(&trailer.index_levels) {
            return Err(Error::corrupt(name, end, "the trailer does not describe an index"));
        }
        let bytes = match start.checked_sub(tail_offset) {
            Some(skipped) => tail.slice(skipped as usize..(end - tail_offset) as usize),
            None => source.read_range(start..end).await?,
        };
        let mut section = Section { name, offset: start, bytes, codec };

        let spare = if trailer.index_levels > 1 { MIDDLE_KEY_BYTES } else { 0 };
        let (root, has_checksums) = section.expect(Kind::ROOT_INDEX, "root index", |frame| {
            let root = IndexBlock::parse_root(frame.payload, trailer.root_entries, spare)?;
            Some((Arc::new(root.with_cell_keys()?), frame.has_checksums))
        })?;
        let meta_blocks = section.expect(Kind::ROOT_INDEX, "meta index", |frame| {
            IndexBlock::parse_root(frame.payload, trailer.meta_entries, 0)
        })?;
        let info = section.expect(Kind::FILE_INFO, "file info", |frame| FileInfo::parse(&frame.payload))?;
        let encoding = Escaped(info.get(name::ENCODING).unwrap_or(b"NONE")).to_string();
        let encoding = (encoding.parse())
            .map_err(|_| Error::Unsupported(format!("the data block encoding {encoding}, which {name} has,")))?;

        let (mut bloom, mut family_marker_bloom) = (None, None);
        while !section.bytes.is_empty() {
            let (offset, frame) = (section.offset, section.next()?);
            let parse = |kind| {
                let damaged = || Error::corrupt(name, offset, "the metadata of a bloom filter does not parse");
                Bloom::parse(&frame.payload, kind).ok_or_else(damaged)
            };
            match frame.kind {
                Kind::BLOOM_META => {
                    let kind = info.get(name::BLOOM_KIND).unwrap_or_default();
                    bloom = BloomKind::from_name(kind, info.int(name::BLOOM_PREFIX_LENGTH)).map(parse).transpose()?;
                }
                Kind::DELETE_FAMILY_BLOOM_META => family_marker_bloom = Some(parse(BloomKind::Row)?),
                _ => {}
            }
        }
        Ok(Arc::new(Self {
            source,
            trailer,
            version,
            codec,
            encoding,
            root,
            meta_blocks,
            bloom,
            family_marker_bloom,
            has_checksums,
            info,
            index_cache: Mutex::default(),
        }))
    }

    /// The path, for messages.
    pub fn name(&self) -> &str {
        self.source.name()
    }

    pub fn byte_count(&self) -> u64 {
        self.source.len()
    }

    pub fn info(&self) -> &FileInfo {
        &self.info
    }

    /// `None` if there are no cells.
    pub fn first_key(&self) -> Option<Key<'_>> {
        (self.root.len() > 0).then(|| self.root.key(0))
    }

    /// Refuses a file of `hbase:meta` or of another program, in which keys cannot be sought or merged.
    pub fn require_cell_order(&self) -> Result<()> {
        if self.trailer.has_cell_order() {
            return Ok(());
        }
        let (name, comparator) = (self.name(), Excerpt(self.trailer.comparator.as_bytes()));
        Err(Error::Unsupported(format!("seeking in {name}, which is sorted by {comparator},")))
    }

    /// The one block that can hold `key`.
    pub async fn block_at(&self, key: Key<'_>) -> Result<Option<Block>> {
        self.require_cell_order()?;
        let (mut index, mut levels_below) = (self.root.clone(), self.trailer.index_levels - 1);
        while let Some(handle) = index.seek(key).map(|entry| index.handle(entry)) {
            if levels_below == 0 {
                return self.decode(handle, &self.unpack(handle, &self.read(handle).await?)?).map(Some);
            }
            levels_below -= 1;
            index = self.read_index(handle, levels_below).await?;
        }
        Ok(None)
    }

    pub(super) fn damaged(&self, offset: u64, problem: impl Display) -> Error {
        Error::corrupt(self.name(), offset, problem)
    }

    /// Refuses an index entry that points outside the blocks, before any memory is spent on it.
    pub(super) fn check_handle(&self, handle: Handle) -> Result<()> {
        if handle.size == 0 || handle.range().end > self.trailer.load_on_open_offset {
            return Err(self.damaged(self.trailer.load_on_open_offset, "an index points outside the file's blocks"));
        }
        if u64::from(handle.size) > MAX_STORED_BYTES {
            return Err(self.damaged(handle.offset, frame::too_large()));
        }
        Ok(())
    }

    async fn read(&self, handle: Handle) -> Result<Bytes> {
        self.check_handle(handle)?;
        self.source.read_range(handle.range()).await
    }

    pub(super) fn unpack(&self, handle: Handle, bytes: &Bytes) -> Result<Frame> {
        let frame = Frame::unpack(bytes, self.codec).map_err(|problem| self.damaged(handle.offset, problem))?;
        // Otherwise one damaged byte could turn a block's checksums off.
        if frame.has_checksums != self.has_checksums {
            return Err(self.damaged(handle.offset, "only some blocks have checksums"));
        }
        if frame.size != handle.size as usize {
            return Err(self.damaged(handle.offset, "a block has another size than its index says"));
        }
        Ok(frame)
    }

    pub(super) async fn read_payload(&self, handle: Handle, kind: Kind) -> Result<Bytes> {
        let frame = self.unpack(handle, &self.read(handle).await?)?;
        if frame.kind == kind { Ok(frame.payload) } else { Err(self.damaged(handle.offset, wrong_kind(&frame, kind))) }
    }

    /// A leaf has no levels of the index below it.
    pub(super) async fn read_index(&self, handle: Handle, levels_below: u32) -> Result<Arc<IndexBlock>> {
        if let Some((_, index)) = self.index_cache.lock().iter().find(|(offset, _)| *offset == handle.offset) {
            return Ok(index.clone());
        }
        let kind = if levels_below == 0 { Kind::LEAF_INDEX } else { Kind::INTERMEDIATE_INDEX };
        let index = IndexBlock::parse(self.read_payload(handle, kind).await?).and_then(IndexBlock::with_cell_keys);
        let index = Arc::new(index.ok_or_else(|| self.damaged(handle.offset, "an index block does not parse"))?);
        let mut cache = self.index_cache.lock();
        cache.push_front((handle.offset, index.clone()));
        cache.truncate(CACHED_INDEX_BLOCKS);
        Ok(index)
    }

    pub(super) fn decode(&self, handle: Handle, frame: &Frame) -> Result<Block> {
        let layout = self.info.layout();
        let cells = match frame.kind {
            Kind::DATA => Some(frame.payload.clone()),
            Kind::ENCODED_DATA => encoding::decode(&frame.payload, layout, self.info.flag(name::TAGS_COMPRESSED)),
            _ => return Err(self.damaged(handle.offset, wrong_kind(frame, Kind::DATA))),
        };
        let block = cells.and_then(|cells| Block::parse(cells, layout));
        block.ok_or_else(|| self.damaged(handle.offset, "the lengths of the cells in a block do not fit"))
    }
}

fn wrong_kind(frame: &Frame, wanted: Kind) -> String {
    format!("a block is {}, not {}", Escaped(&frame.kind.0), Escaped(&wanted.0))
}

/// The blocks that are read on opening, which follow each other with no index.
struct Section<'a> {
    name: &'a str,
    offset: u64,
    bytes: Bytes,
    codec: Codec,
}

impl Section<'_> {
    fn next(&mut self) -> Result<Frame> {
        let frame = Frame::unpack(&self.bytes, self.codec)
            .map_err(|problem| Error::corrupt(self.name, self.offset, problem))?;
        self.bytes = self.bytes.slice(frame.size..);
        self.offset += frame.size as u64;
        // A copy, since a small block that lives long should not hold a large buffer.
        Ok(Frame { payload: Bytes::copy_from_slice(&frame.payload), ..frame })
    }

    fn expect<T>(&mut self, kind: Kind, what: &str, parse: impl FnOnce(Frame) -> Option<T>) -> Result<T> {
        let (offset, frame) = (self.offset, self.next()?);
        if frame.kind != kind {
            return Err(Error::corrupt(self.name, offset, wrong_kind(&frame, kind)));
        }
        parse(frame).ok_or_else(|| Error::corrupt(self.name, offset, format_args!("the {what} does not parse")))
    }
}
