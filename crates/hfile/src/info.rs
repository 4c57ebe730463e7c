//! The file info: named facts about a file (`HFileInfo`, `HStoreFile`).
//!
//! ```text
//! "PBUF", leb length, protobuf list of pairs of bytes
//! ```

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bytes::Bytes;
use prost::Message;
use skep_model::Key;
use skep_model::proto::{MAGIC, Pair};

use crate::cell::Layout;
use crate::input::Input;

pub(crate) mod name {
    pub const LAST_KEY: &str = "hfile.LASTKEY";
    pub const AVERAGE_KEY_LENGTH: &str = "hfile.AVG_KEY_LEN";
    pub const AVERAGE_VALUE_LENGTH: &str = "hfile.AVG_VALUE_LEN";
    pub const CREATED: &str = "hfile.CREATE_TIME_TS";
    pub const MAX_TAGS_LENGTH: &str = "hfile.MAX_TAGS_LEN";
    pub const TAGS_COMPRESSED: &str = "hfile.TAGS_COMPRESSED";
    pub const CELL_VERSION: &str = "KEY_VALUE_VERSION";
    pub const MAX_CELL_SEQUENCE_ID: &str = "MAX_MEMSTORE_TS_KEY";
    pub const ENCODING: &str = "DATA_BLOCK_ENCODING";
    pub const TIME_RANGE: &str = "TIMERANGE";
    pub const EARLIEST_PUT: &str = "EARLIEST_PUT_TS";
    pub const SEQUENCE_ID: &str = "MAX_SEQ_ID_KEY";
    pub const KEEP_CELL_SEQUENCE_IDS: &str = "SKIP_RESET_SEQ_ID";
    pub const BULK_LOAD_TIME: &str = "BULKLOAD_TIMESTAMP";
    pub const BULK_LOAD_TASK: &str = "BULKLOAD_SOURCE_TASK";
    pub const MAJOR_COMPACTION: &str = "MAJOR_COMPACTION_KEY";
    pub const NO_MINOR_COMPACTION: &str = "EXCLUDE_FROM_MINOR_COMPACTION";
    pub const BLOOM_KIND: &str = "BLOOM_FILTER_TYPE";
    pub const BLOOM_PREFIX_LENGTH: &str = "BLOOM_FILTER_PARAM";
    pub const LAST_BLOOM_KEY: &str = "LAST_BLOOM_KEY";
    pub const FAMILY_MARKERS: &str = "DELETE_FAMILY_COUNT";
    pub const REPLACED_FILES: &str = "COMPACTION_EVENT_KEY";
}

#[derive(Clone, Debug, Default)]
pub struct FileInfo(BTreeMap<Bytes, Bytes>);

#[derive(Message)]
struct Pairs {
    #[prost(message, repeated, tag = 1)]
    pairs: Vec<Pair>,
}

#[derive(Message)]
struct TimeRange {
    #[prost(uint64, optional, tag = 1)]
    oldest: Option<u64>,
    #[prost(uint64, optional, tag = 2)]
    newest: Option<u64>,
}

#[derive(Message)]
struct ReplacedFiles {
    #[prost(bytes = "bytes", repeated, tag = 1)]
    names: Vec<Bytes>,
}

impl FileInfo {
    pub(crate) fn parse(payload: &[u8]) -> Option<Self> {
        let pairs = Pairs::decode_length_delimited(payload.strip_prefix(MAGIC)?).ok()?.pairs;
        Some(Self(pairs.into_iter().map(|pair| (pair.key, pair.value)).collect()))
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let pairs = self.0.clone().into_iter().map(|(key, value)| Pair { key, value }).collect();
        [MAGIC, &Pairs { pairs }.encode_length_delimited_to_vec()].concat()
    }

    pub(crate) fn set(&mut self, name: &'static str, value: impl AsRef<[u8]>) {
        self.0.insert(name.into(), Bytes::copy_from_slice(value.as_ref()));
    }

    pub(crate) fn set_flag(&mut self, name: &'static str, value: bool) {
        self.set(name, [if value { 0xFF } else { 0 }]);
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Bytes, &Bytes)> {
        self.0.iter()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name.as_bytes()).map(|value| &value[..])
    }

    pub(crate) fn int(&self, name: &str) -> Option<i32> {
        self.get(name)?.try_into().ok().map(i32::from_be_bytes)
    }

    pub(crate) fn long(&self, name: &str) -> Option<i64> {
        self.get(name)?.try_into().ok().map(i64::from_be_bytes)
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        matches!(self.get(name), Some([1..=0xFF]))
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout { tags: self.has_tags(), sequence_ids: self.int(name::CELL_VERSION) == Some(1) }
    }

    /// Whether cells have room for tags, even if none uses it.
    pub fn has_tags(&self) -> bool {
        self.get(name::MAX_TAGS_LENGTH).is_some()
    }

    pub fn last_key(&self) -> Option<Key<'_>> {
        Key::parse(self.get(name::LAST_KEY)?)
    }

    /// The timestamps that the cells have or, as markers, cover.
    pub fn time_range(&self) -> Option<RangeInclusive<i64>> {
        let value = self.get(name::TIME_RANGE)?;
        if let Some(message) = value.strip_prefix(MAGIC) {
            let range = TimeRange::decode(message).ok()?;
            return Some(range.oldest? as i64..=range.newest? as i64);
        }
        let mut input = Input(value);
        Some(input.u64()? as i64..=input.u64()? as i64)
    }

    /// Orders the flushed and compacted files of a store. A file's name can override it.
    pub fn sequence_id(&self) -> Option<i64> {
        self.long(name::SEQUENCE_ID)
    }

    /// When the file was written for a bulk load.
    pub fn bulk_load_millis(&self) -> Option<i64> {
        self.long(name::BULK_LOAD_TIME)
    }

    /// What wrote the file for a bulk load.
    pub fn bulk_load_task(&self) -> Option<&[u8]> {
        self.get(name::BULK_LOAD_TASK)
    }

    /// Whether cells keep their own sequence ids even if the file is bulk-loaded.
    pub fn keeps_cell_sequence_ids(&self) -> bool {
        self.flag(name::KEEP_CELL_SEQUENCE_IDS)
    }

    /// The names of the files that were compacted into this one.
    pub fn replaced_files(&self) -> Vec<Bytes> {
        let message = self.get(name::REPLACED_FILES).and_then(|value| value.strip_prefix(MAGIC));
        message.and_then(|message| ReplacedFiles::decode(message).ok()).unwrap_or_default().names
    }
}
