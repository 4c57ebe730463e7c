//! The delete markers of one row, which only a raw scan returns.

use skep_model::{CellBatch, CellKind, Column, KeyRange, Result, Scan, TableName};

use super::query::{Projection, Query};
use super::rows::{single_call, whole_rows};
use super::skip::KeyFilters;
use crate::Cluster;
use crate::failure::Task;
use crate::proto::data::SCAN;
use crate::proto::{Object, filter};

impl Cluster {
    pub(crate) async fn markers(&self, table: &TableName, row: &[u8], family: &str) -> Result<CellBatch> {
        let query = Query::new(Scan { max_versions: u32::MAX, ..Scan::new(vec![Column::family(family)]) });
        let mut scan = query.over(&[KeyRange::point(row)], Projection::Families, KeyFilters::default());
        scan.attributes.push(Object { class: "_raw_".into(), state: Some(vec![0xFF].into()) });
        scan.filter = Some(filter::key_only());
        let attempt = || async {
            let region = self.locate(table, row).await?;
            let reply = self.call_region(&region, &SCAN, &single_call(region.specifier(), scan.clone(), 1)).await?;
            whole_rows(region.server()?, reply)
        };
        let stored = self.retrying(&Task::on_table("read", table), attempt).await?;
        Ok(stored.cells().filter(|cell| cell.key.kind != CellKind::PUT).collect())
    }
}
