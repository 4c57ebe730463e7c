//! Reads backwards: small pieces from the last to the first, each read forwards and turned round.

use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use skep_model::{CellBatch, Error, KeyRange, Result, Scan, Split};

use crate::scan::RowScan;
use crate::splits;
use crate::table::Table;

/// Of stored bytes. A piece is held in memory, and the blocks at its edges are read twice.
const PIECE_BYTES: u64 = 512 << 10;

pub(crate) fn read(table: Arc<Table>, scan: Scan) -> BoxStream<'static, Result<CellBatch>> {
    let start = async move {
        let pieces = splits::plan(&table, &scan, PIECE_BYTES).await?;
        let is_mob = |name: &str| table.schema.family(name).is_ok_and(|family| family.flag("IS_MOB"));
        let has_mob = scan.decoded.iter().any(|column| is_mob(&column.family));
        let read_piece = move |piece: Split| {
            let (table, piece) = (table.clone(), Scan { limit: None, ..scan.over(piece.ranges) });
            if !has_mob {
                return turned(table, piece);
            }
            // A piece of references can stand for gigabytes, so its rows are read one by one.
            let keys = turned(table.clone(), Scan { decoded: Vec::new(), ..piece.clone() });
            let read_rows = move |keys: CellBatch| {
                let row = |key| RowScan::read(table.clone(), piece.over(KeyRange::point(key).into()));
                stream::iter(Vec::from_iter(keys.rows().map(|found| row(found.key())))).flatten()
            };
            keys.map_ok(read_rows).try_flatten().boxed()
        };
        Ok::<_, Error>(stream::iter(pieces).flat_map(read_piece))
    };
    stream::once(start).try_flatten().boxed()
}

fn turned(table: Arc<Table>, piece: Scan) -> BoxStream<'static, Result<CellBatch>> {
    let turn = |batches: Vec<CellBatch>| stream::iter(batches.into_iter().rev().map(|batch| Ok(batch.reversed())));
    stream::once(RowScan::read(table, piece).try_collect()).map_ok(turn).try_flatten().boxed()
}
