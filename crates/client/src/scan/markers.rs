//! The delete markers of one row, which only a raw scan returns.

use std::sync::Arc;

use futures::TryStreamExt;
use skep_model::{CellBatch, CellKind, Column, KeyRange, Result, Scan, TableName};

use crate::Cluster;

impl Cluster {
    pub(crate) async fn markers(&self, table: &TableName, row: &[u8], family: &str) -> Result<CellBatch> {
        let (ranges, family) = (KeyRange::point(row).into(), Scan::new(vec![Column::family(family)]));
        let scan = Scan { ranges, max_versions: u32::MAX, raw: true, ignores_values: true, ..family };
        let stored: Vec<_> = self.read(table.clone(), scan, Arc::default()).try_collect().await?;
        Ok(stored.iter().flat_map(CellBatch::cells).filter(|cell| cell.key.kind != CellKind::PUT).collect())
    }
}
