//! Locates regions through `hbase:meta`.
//!
//! A row's key is a region's name, `table,start key,id.encoded name.`, and the three parts sort separately.

use std::sync::Arc;

use bytes::Bytes;
use skep_model::proto::RegionInfo;
use skep_model::{CellBatch, Excerpt, KeyRange, MAX_ROW_KEY_BYTES, Result, Row, TableName};

use crate::failure::{Attempt, Failure, Remedy, Task};
use crate::proto::RegionSpecifier;
use crate::proto::data::{Column, READ_BY_POSITION, SCAN, Scan};
use crate::region_cache::Location;
use crate::scan::rows::{single_call, whole_rows};
use crate::zookeeper::decode_stored;
use crate::{Cluster, Endpoint};

const META_REGION: Bytes = Bytes::from_static(b"hbase:meta,,1");
/// Above the id of every region, which is the time of its creation.
const HIGHEST_ID: &[u8] = b",99999999999999";
/// A lookup may have to pass over parents that have split.
const LOOKUP_ROWS: u32 = 4;
const FIRST_PAGE_ROWS: u32 = 32;
const PAGE_ROWS: u32 = 1024;

pub fn is_meta(table: &TableName) -> bool {
    (table.namespace(), table.name()) == ("hbase", "meta")
}

impl Cluster {
    /// The region that holds `key`, from the cache if it is there.
    pub(crate) async fn locate(&self, table: &TableName, key: &[u8]) -> Attempt<Arc<Location>> {
        if let Some(cached) = self.region_cache().get(table, key) {
            return Ok(cached);
        }
        self.look_up(table, key).await
    }

    pub(crate) async fn all_regions(&self, task: &Task, table: &TableName) -> Result<Vec<Arc<Location>>> {
        self.retrying(task, || async { self.list_regions(table, &KeyRange::ALL).await }).await
    }

    /// The regions that cover `span` now, in key order.
    pub(crate) async fn list_regions(&self, table: &TableName, span: &KeyRange) -> Attempt<Vec<Arc<Location>>> {
        let mut regions = Vec::new();
        let mut scan = regions_scan(table);
        if !span.start.is_empty() || is_meta(table) {
            let first = self.look_up(table, &span.start).await?;
            scan.start_row = first.name.clone();
            regions.push(first);
        }
        let mut page_rows = FIRST_PAGE_ROWS;
        // The key at which the next region must start.
        let uncovered = |regions: &[Arc<Location>]| match regions.last() {
            Some(last) => last.range.end.clone().filter(|end| !span.ends_by(end)),
            None => Some(Bytes::new()),
        };
        while let Some(key) = uncovered(&regions) {
            let page = self.next_page(table, &mut scan, page_rows).await?.ok_or_else(|| hole(&key))?;
            for region in page {
                let Some(key) = uncovered(&regions) else { break };
                if region.range.start != key {
                    return Err(hole(&key));
                }
                self.region_cache().insert(region.clone());
                regions.push(region);
            }
            page_rows = PAGE_ROWS;
        }
        Ok(regions)
    }

    /// Caches the table's first regions, which for most tables are all. Tells whether it has any.
    pub(crate) async fn prefetch_regions(&self, table: &TableName) -> Attempt<bool> {
        let page = self.next_page(table, &mut regions_scan(table), FIRST_PAGE_ROWS).await?;
        page.iter().flatten().for_each(|region| self.region_cache().insert(region.clone()));
        Ok(page.is_some())
    }

    /// Up to `rows` whole rows of meta, in one call that leaves no scanner open.
    pub(crate) async fn read_meta(&self, scan: Scan, rows: u32) -> Attempt<CellBatch> {
        let request = single_call(RegionSpecifier::by_name(META_REGION), scan, rows);
        let (server, reply) = self.call_holder("hbase:meta", |marks| &marks.meta, &SCAN, &request).await?;
        whole_rows(&server, reply)
    }

    /// The region that holds `key` now.
    pub(crate) async fn look_up(&self, table: &TableName, key: &[u8]) -> Attempt<Arc<Location>> {
        if is_meta(table) {
            return self.locate_meta(table).await;
        }
        let mut scan = regions_scan(table);
        let prefix = format!("{table},");
        // No region starts at a key that would make its name too long.
        let room = MAX_ROW_KEY_BYTES.saturating_sub(prefix.len() + HIGHEST_ID.len());
        let above = [prefix.as_bytes(), &key[..key.len().min(room)], HIGHEST_ID].concat().into();
        (scan.stop_row, scan.start_row, scan.reversed) = (scan.start_row, above, true);
        while let Some(page) = self.next_page(table, &mut scan, LOOKUP_ROWS).await? {
            match page.into_iter().next() {
                Some(region) if region.range.contains(key) => {
                    self.region_cache().insert(region.clone());
                    return Ok(region);
                }
                Some(_) => break,
                None => {}
            }
        }
        Err(hole(key))
    }

    async fn locate_meta(&self, table: &TableName) -> Attempt<Arc<Location>> {
        let landmarks = self.landmarks().await?;
        // The location is not cached, and the registry is not told of its failures.
        landmarks.mark_stale();
        let info = RegionInfo { id: 1, table: table.into(), ..RegionInfo::default() };
        let server = landmarks.meta.clone();
        Ok(Arc::new(Location { table: table.clone(), name: META_REGION, info, range: KeyRange::ALL, server }))
    }

    /// The live regions among the next rows of `scan`, which moves past them. `None` at its end.
    async fn next_page(&self, table: &TableName, scan: &mut Scan, rows: u32) -> Attempt<Option<Vec<Arc<Location>>>> {
        let batch = self.read_meta(scan.clone(), rows).await?;
        let Some(last) = batch.rows().next_back() else { return Ok(None) };
        scan.start_row = Bytes::copy_from_slice(last.key());
        scan.include_start_row = false;
        Ok(Some(batch.rows().filter_map(|row| live_region(table, row)).map(Arc::new).collect()))
    }
}

/// All rows of one table. Neither bound is itself a row.
fn regions_scan(table: &TableName) -> Scan {
    Scan {
        columns: vec![Column { family: "info".into(), qualifiers: vec!["regioninfo".into(), "server".into()] }],
        start_row: format!("{table},,").into(),
        stop_row: format!("{table} ,,").into(),
        cache_blocks: true,
        read_type: READ_BY_POSITION,
        ..Scan::default()
    }
}

fn live_region(table: &TableName, row: Row<'_>) -> Option<Location> {
    let value = |qualifier: &[u8]| row.cells().find(|cell| cell.key.qualifier == qualifier).map(|cell| cell.value);
    let info: RegionInfo = decode_stored(value(b"regioninfo")?)?;
    let server = value(b"server").and_then(|text| {
        let (host, port) = str::from_utf8(text).ok()?.rsplit_once(':')?;
        Endpoint::advertised(host, port.parse().ok()?)
    });
    let is_live = !info.split() && info.replica() == 0 && info.table == table.into() && !info.range().is_empty();
    let name = Bytes::copy_from_slice(row.key());
    is_live.then(|| Location { table: table.clone(), name, range: info.range(), info, server })
}

/// Usually a split or a merge that is under way.
fn hole(key: &[u8]) -> Failure {
    Failure::new(Remedy::FindRegion, format!("hbase:meta has no single region for key {}", Excerpt(key)))
}
