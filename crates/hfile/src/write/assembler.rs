//! The cheap part of writing: segments into one file, with its index, file info and trailer.

use bytes::Bytes;
use skep_model::{Key, Result};

use super::index_builder::IndexBuilder;
use super::output::Output;
use super::segment::{Totals, index_key, out_of_order};
use crate::bloom::Bloom;
use crate::frame::{Kind, NO_BLOCK};
use crate::index::Entries;
use crate::info::name;
use crate::trailer::{CELL_COMPARATOR, Trailer};
use crate::{BloomKind, Encoding, FileInfo, Segment, WriteOptions};

/// Where a file comes from, which decides how it ranks among the others of its store.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    pub created_millis: i64,
    /// For a flushed or compacted file. HBase gives a bulk-loaded one its own.
    pub sequence_id: Option<i64>,
    /// Makes it a file for a bulk load, and says which.
    pub bulk_load_task: Option<String>,
    /// Whether it is the output of a major compaction. HBase's own tools also say so of a bulk load.
    pub major_compaction: bool,
}

impl Provenance {
    /// What `HFileOutputFormat2` would record.
    pub fn bulk_load(task: impl Into<String>, created_millis: i64) -> Self {
        Self { created_millis, sequence_id: None, bulk_load_task: Some(task.into()), major_compaction: true }
    }
}

/// A finished file. The rows are empty if it has no cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    pub first_row: Bytes,
    pub last_row: Bytes,
    pub bytes: u64,
    pub cells: u64,
}

/// The file is all the bytes that its methods return, in order.
pub struct Assembler {
    options: WriteOptions,
    out: Output,
    index: IndexBuilder,
    bloom_chunks: Entries,
    totals: Totals,
    first_row: Bytes,
    last_key: Vec<u8>,
    first_data_offset: u64,
    last_data_offset: u64,
}

impl Assembler {
    pub fn new(options: &WriteOptions) -> Result<Self> {
        Ok(Self {
            options: options.clone(),
            out: Output::new(options.compressor()?),
            index: IndexBuilder::new(options.index_block_bytes),
            bloom_chunks: Entries::default(),
            totals: Totals::default(),
            first_row: Bytes::new(),
            last_key: Vec::new(),
            first_data_offset: NO_BLOCK,
            last_data_offset: NO_BLOCK,
        })
    }

    /// The bytes returned so far.
    pub fn byte_count(&self) -> u64 {
        self.out.len()
    }

    pub fn cell_count(&self) -> u64 {
        self.totals.cells
    }

    /// Takes a segment that was built with the same options and whose keys are above all before it. It may be empty.
    pub fn append(&mut self, segment: Segment) -> Result<Bytes> {
        let Segment { bytes, mut blocks, last_key, totals } = segment;
        let Some((_, first_key)) = blocks.first_mut() else { return Ok(Bytes::new()) };
        let first = Key::parse(first_key).expect("a segment starts with a data block and its first key");
        match Key::parse(&self.last_key) {
            None => self.first_row = Bytes::copy_from_slice(first.row),
            Some(last) if last < first => *first_key = index_key(Some(last), first),
            Some(_) => return Err(out_of_order(first.row)),
        }

        self.out.pending = bytes;
        for (block, key) in blocks {
            let handle = self.out.place(block);
            if block.kind == Kind::BLOOM_CHUNK {
                self.bloom_chunks.push(handle, key);
            } else {
                self.first_data_offset = self.first_data_offset.min(handle.offset);
                self.last_data_offset = handle.offset;
                self.index.push(handle, key, &mut self.out)?;
            }
        }
        self.last_key = last_key;
        self.totals.add(totals);
        Ok(self.out.take())
    }

    /// Gives the end of the file.
    pub fn finish(mut self, provenance: &Provenance) -> Result<(Bytes, Written)> {
        let info = self.file_info(provenance);
        let root = self.index.finish(&mut self.out)?;
        // The index of meta blocks is there even when it is empty.
        self.out.write(Kind::ROOT_INDEX, &[])?;
        let file_info_offset = self.out.write(Kind::FILE_INFO, &info.encode())?.offset;
        if let Some(kind) = self.options.bloom.filter(|_| self.totals.cells > 0) {
            let metadata = Bloom::encode(kind, self.totals.bloom_bytes, self.totals.bloom_keys, &self.bloom_chunks);
            self.out.write(Kind::BLOOM_META, &metadata)?;
        }
        let trailer = Trailer {
            file_info_offset,
            load_on_open_offset: root.offset,
            index_bytes: root.payload_bytes,
            uncompressed_bytes: self.out.uncompressed_bytes,
            root_entries: root.entries,
            meta_entries: 0,
            cells: self.totals.cells,
            index_levels: root.levels,
            first_data_offset: self.first_data_offset,
            last_data_offset: self.last_data_offset,
            comparator: CELL_COMPARATOR.into(),
            codec: self.options.codec as u32,
            encryption_key: None,
        };
        trailer.put(&mut self.out.pending);

        let last_row = Bytes::copy_from_slice(Key::parse(&self.last_key).map_or(&[], |key| key.row));
        let written = Written { first_row: self.first_row, last_row, bytes: self.out.len(), cells: self.totals.cells };
        Ok((self.out.take(), written))
    }

    fn file_info(&self, provenance: &Provenance) -> FileInfo {
        let (mut info, totals, options) = (FileInfo::default(), &self.totals, &self.options);
        let average = |bytes: u64| ((bytes / totals.cells.max(1)) as u32).to_be_bytes();
        info.set(name::AVERAGE_KEY_LENGTH, average(totals.key_bytes));
        info.set(name::AVERAGE_VALUE_LENGTH, average(totals.value_bytes));
        info.set(name::EARLIEST_PUT, totals.oldest_put.to_be_bytes());
        info.set(name::FAMILY_MARKERS, totals.family_markers.to_be_bytes());
        if options.encoding != Encoding::None {
            info.set(name::ENCODING, options.encoding.to_string());
        }
        if options.tags {
            info.set(name::MAX_TAGS_LENGTH, (totals.max_tags_length as u32).to_be_bytes());
            info.set_flag(name::TAGS_COMPRESSED, false);
        }
        if options.sequence_ids {
            info.set(name::CELL_VERSION, 1u32.to_be_bytes());
            info.set(name::MAX_CELL_SEQUENCE_ID, totals.max_sequence_id.to_be_bytes());
        }

        if let Some(last) = Key::parse(&self.last_key) {
            info.set(name::LAST_KEY, &self.last_key);
            let oldest = totals.oldest_put.min(totals.oldest_hidden);
            info.set(name::TIME_RANGE, [oldest, totals.newest].map(i64::to_be_bytes).as_flattened());
            if let Some(kind) = options.bloom {
                info.set(name::BLOOM_KIND, kind.to_string());
                info.set(name::LAST_BLOOM_KEY, kind.key(last.row, last.qualifier, &mut Vec::new()));
                if let BloomKind::RowPrefix(length) = kind {
                    info.set(name::BLOOM_PREFIX_LENGTH, (length as u32).to_be_bytes());
                }
            }
        }

        info.set(name::CREATED, provenance.created_millis.to_be_bytes());
        info.set_flag(name::MAJOR_COMPACTION, provenance.major_compaction);
        if let Some(id) = provenance.sequence_id {
            info.set(name::SEQUENCE_ID, id.to_be_bytes());
        }
        if let Some(task) = &provenance.bulk_load_task {
            info.set(name::BULK_LOAD_TIME, provenance.created_millis.to_be_bytes());
            info.set(name::BULK_LOAD_TASK, task);
            info.set_flag(name::NO_MINOR_COMPACTION, false);
        }
        info
    }
}
