//! One commit that changes a table's files.

use bytes::Bytes;
use skep_fs::UrlExt;
use skep_model::{Result, Staged, TableName, TableSchema};

use crate::Store;
use crate::compaction::{Effort, Scope};
use crate::draft::Draft;
use crate::table::DataFile;

/// Every change flushes the log first, so that logged cells are always newer than all files.
#[derive(Default)]
pub(crate) struct Change {
    /// An entry that the log had no room for.
    pub cells: Option<Bytes>,
    pub adoptions: Vec<Adoption>,
    pub schema: Option<TableSchema>,
    /// The start of a new region.
    pub split: Option<Bytes>,
    pub effort: Effort,
    pub scope: Scope,
}

pub(crate) struct Adoption {
    pub region: usize,
    pub staged: Staged,
}

impl Change {
    /// The caller holds the table's lock, and sweeps afterwards.
    pub async fn commit(self, store: &Store, name: &TableName, stamp: i64) -> Result<()> {
        let (mut entries, mut table) = store.read_table(name, |db, mut table| Ok((db.pending(&mut table)?, table)))?;
        if self.cells.is_some() || !self.adoptions.is_empty() {
            table.stamp = stamp;
        }
        entries.extend(self.cells);
        if let Some(schema) = &self.schema {
            table.schema = schema.into();
            for region in &mut table.regions {
                region.files.retain(|file| schema.family(&file.family).is_ok());
            }
        }

        let dir = store.table_url(&table.dir)?;
        let mut draft = Draft::new(store, table, dir.clone())?;
        draft.flush(&entries).await?;
        for Adoption { region, staged } in self.adoptions {
            let file = DataFile { size: staged.bytes, ..DataFile::new(&staged.family, draft.table.next_sequence()) };
            store.files().link_or_copy(&staged.url, &dir.child(&file.name)?).await?;
            draft.table.regions[region].files.push(file);
        }
        if let Some(key) = self.split {
            draft.split(key).await?;
        }
        draft.compact(self.effort, &self.scope).await?;

        store.write_view(&mut draft.table).await?;
        store.manifest().await?.write(|db| {
            db.clear_pending(&draft.table)?;
            db.put_table(name, &draft.table)
        })
    }
}
