//! Values that a family keeps in MOB files (`HMobStore`). The cell in the store holds only a reference.
//!
//! ```text
//! reference = i32 length of the value, name of the file
//! ```

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use skep_fs::RandomRead;
use skep_hfile::{Block, HFile, StoredCell};
use skep_model::{Error, Excerpt, Key, Result, TableName, check_name};

use crate::search::bisect;
use crate::table::Table;

const OPEN_FILES: usize = 16;
/// A block is kept for the next reference only if it is small enough to hold several values.
const KEPT_BLOCK_BYTES: usize = 1 << 20;

/// Finds MOB files.
#[async_trait]
pub trait MobFiles: Send + Sync {
    /// `table` is the one that wrote the file, which in a clone is the original. `name` is safe as a part of a path.
    async fn open(&self, table: &TableName, family: &str, name: &str) -> Result<Arc<dyn RandomRead>>;
}

pub(crate) fn parse_reference(value: &[u8]) -> Option<(usize, &str)> {
    let (length, name) = value.split_first_chunk()?;
    Some((u32::from_be_bytes(*length) as usize, str::from_utf8(name).ok()?))
}

pub(crate) struct MobReader {
    table: Arc<Table>,
    /// The most recently used first.
    open: VecDeque<OpenFile>,
}

struct OpenFile {
    family: usize,
    name: String,
    file: Arc<HFile>,
    last_block: Option<Block>,
}

impl MobReader {
    pub fn new(table: Arc<Table>) -> Self {
        Self { table, open: VecDeque::new() }
    }

    pub async fn value(&mut self, family: usize, reference: StoredCell<'_>) -> Result<Bytes> {
        let key = reference.cell.key;
        let (length, name) = parse_reference(reference.cell.value).ok_or_else(|| bad_reference(key))?;
        let known = self.open.iter().position(|open| open.family == family && open.name == name);
        let mut open = match known.and_then(|position| self.open.remove(position)) {
            Some(open) => open,
            None => OpenFile {
                family,
                name: name.into(),
                file: self.open_file(family, name, reference).await?,
                last_block: None,
            },
        };

        let mut value = open.last_block.as_ref().and_then(|block| find(block, key, length));
        if value.is_none() {
            let block = open.file.block_at(key).await?;
            value = block.as_ref().and_then(|block| find(block, key, length));
            open.last_block = block.filter(|block| block.bytes().len() <= KEPT_BLOCK_BYTES);
        }
        let value = value.ok_or_else(|| {
            let (row, qualifier) = (Excerpt(key.row), Excerpt(key.qualifier));
            let problem = format!("it lacks the MOB value of {length} bytes for row {row}, column {qualifier}");
            Error::corrupt(open.file.name(), 0, problem)
        });
        self.open.truncate(OPEN_FILES - 1);
        self.open.push_front(open);
        value
    }

    async fn open_file(&self, family: usize, name: &str, reference: StoredCell<'_>) -> Result<Arc<HFile>> {
        let Table { schema, options, .. } = &*self.table;
        check_name("MOB file", name)?;
        let table = match reference.tags.mob_table() {
            Some(table) => str::from_utf8(table).map_err(|_| bad_reference(reference.cell.key))?.parse()?,
            None => schema.name.clone(),
        };
        let files = options.mob_files.as_ref().ok_or_else(|| Error::Unsupported("reading MOB values here".into()))?;
        HFile::open(files.open(&table, &schema.families[family].name, name).await?).await
    }
}

/// A file can hold a key twice, so the length chooses too.
fn find(block: &Block, key: Key, length: usize) -> Option<Bytes> {
    let first = bisect(0..block.cell_count(), |cell| block.cell(cell).cell.key < key);
    let cells = (first..block.cell_count()).map(|cell| block.cell(cell).cell);
    let cell = cells.take_while(|cell| cell.key == key).find(|cell| cell.value.len() == length)?;
    Some(block.bytes().slice_ref(cell.value))
}

fn bad_reference(key: Key) -> Error {
    Error::BadValue(format!(
        "row {}, column {} has a damaged reference to a MOB file",
        Excerpt(key.row),
        Excerpt(key.qualifier)
    ))
}
