//! The regions of a table, and the few of its files that are open.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_hfile::{Block, BlockCache, HFile};
use skep_model::{CellBatch, Error, KeyRange, KeyRanges, ReadMeter, Result, TableSchema};
use tokio::sync::OnceCell;

use crate::{ReadOptions, RegionFiles, StoreFile};

/// Files that stay open for the next split, beyond those that scans are reading.
const CACHED_FILES: usize = 32;
const MEMORY_BLOCK_BYTES: usize = 64 << 10;

pub(crate) struct Table {
    pub schema: TableSchema,
    pub options: ReadOptions,
    pub regions: Vec<Region>,
    pub meter: Arc<ReadMeter>,
    /// The most recently used first.
    open_files: Mutex<VecDeque<(FileId, SharedOpening)>>,
}

type SharedOpening = Arc<OnceCell<Arc<HFile>>>;

pub(crate) struct Region {
    pub range: KeyRange,
    /// One for each family of the schema, in its order.
    pub stores: Vec<Store>,
}

#[derive(Default)]
pub(crate) struct Store {
    pub files: Vec<StoreFile>,
    pub memory: Vec<Arc<Block>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileId {
    pub region: usize,
    pub family: usize,
    pub file: usize,
}

impl Table {
    pub fn new(schema: TableSchema, regions: Vec<RegionFiles>, options: ReadOptions) -> Result<Self> {
        if let Some([first, second]) = regions.array_windows().find(|[a, b]| !a.range.ends_by(&b.range.start)) {
            let (table, first, second) = (&schema.name, &first.range, &second.range);
            return Err(Error::Invalid(format!("the regions {first} and {second} of {table} overlap")));
        }
        let regions = regions.into_iter().map(|region| Region::new(&schema, region)).collect::<Result<_>>()?;
        Ok(Self { schema, options, regions, meter: Arc::default(), open_files: Mutex::default() })
    }

    /// The regions that hold any of `ranges`, in order.
    pub fn regions_in(&self, ranges: &KeyRanges) -> Vec<usize> {
        let mut touched: Vec<usize> = Vec::new();
        for range in ranges.iter() {
            let first = self.regions.partition_point(|region| region.range.ends_by(&range.start));
            let end = self.regions.partition_point(|region| !range.ends_by(&region.range.start));
            touched.extend(first.max(touched.last().map_or(0, |last| last + 1))..end);
        }
        touched
    }

    /// A long list of keys would only push out the blocks that are used again.
    pub fn cache_for(&self, family: usize, ranges: &[KeyRange]) -> Option<Arc<BlockCache>> {
        const MAX_KEYS: usize = 64;
        let is_lookup = ranges.len() <= MAX_KEYS && ranges.iter().all(|range| range.as_point().is_some());
        let is_off = self.schema.families[family].attributes.get("BLOCKCACHE").is_some_and(|flag| flag == "false");
        self.options.cache.clone().filter(|_| is_lookup && !is_off)
    }

    pub fn files_of(&self, region: usize, family: usize) -> impl Iterator<Item = FileId> + use<> {
        (0..self.regions[region].stores[family].files.len()).map(move |file| FileId { region, family, file })
    }

    pub fn file(&self, id: FileId) -> &StoreFile {
        &self.regions[id.region].stores[id.family].files[id.file]
    }

    pub async fn open(&self, id: FileId) -> Result<Arc<HFile>> {
        let opening = {
            let mut open = self.open_files.lock();
            let known = open.iter().position(|(open, _)| *open == id).and_then(|position| open.remove(position));
            open.truncate(CACHED_FILES - 1);
            open.push_front(known.unwrap_or_else(|| (id, Arc::default())));
            open[0].1.clone()
        };
        let open = || async {
            let file = HFile::open((self.file(id).open)().await?).await?;
            file.require_cell_order().map(|()| file)
        };
        opening.get_or_try_init(open).await.cloned()
    }
}

/// The index of a family in the schema.
pub(crate) fn family_index(schema: &TableSchema, name: &str) -> Result<usize> {
    let family = schema.family(name)?;
    Ok(schema.families.iter().take_while(|before| before.name != family.name).count())
}

impl Region {
    fn new(schema: &TableSchema, region: RegionFiles) -> Result<Self> {
        let mut stores: Vec<Store> = std::iter::repeat_with(Store::default).take(schema.families.len()).collect();
        for file in region.files {
            stores[family_index(schema, &file.family)?].files.push(file);
        }
        if !region.memory.cells().map(|cell| cell.key).is_sorted() {
            return Err(Error::internal("the cells in memory are out of order"));
        }
        for (store, family) in stores.iter_mut().zip(&schema.families) {
            store.memory = memory_blocks(&region.memory, family.name.as_bytes());
        }
        Ok(Self { range: region.range, stores })
    }
}

fn memory_blocks(memory: &CellBatch, family: &[u8]) -> Vec<Arc<Block>> {
    let mut cells = memory.cells().filter(|cell| cell.key.family == family);
    let next_block = || {
        let mut bytes = Vec::new();
        while bytes.len() < MEMORY_BLOCK_BYTES
            && let Some(cell) = cells.next()
        {
            cell.encode(&mut bytes);
        }
        Block::from_encoded(bytes.into()).map(Arc::new)
    };
    std::iter::from_fn(next_block).collect()
}
