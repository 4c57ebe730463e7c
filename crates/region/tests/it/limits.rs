//! The sizes of batches and rows.

use skep_hfile::{Provenance, write_file};
use skep_model::*;
use skep_region::*;

use crate::tables::*;

#[tokio::test]
async fn a_batch_has_no_more_rows_than_its_limit_or_the_scan_s() {
    let entries: Vec<_> = (0..20_000u32).map(|row| put(row.to_be_bytes(), "", "")).collect();
    let bytes =
        write_file(&write_options("f", 1 << 20), entries.iter().map(Entry::stored), &Provenance::default()).unwrap().0;
    let region = RegionFiles { files: vec![store_file("f", "a", bytes)], ..RegionFiles::default() };
    let source = source(vec![family()], vec![region], ReadOptions::at(NOW));
    for (limit, rows) in [(None, 20_000), (Some(10), 10), (Some(0), 0)] {
        let batches = batches(&source, &Scan { limit, ..whole() }, u64::MAX).await.unwrap();
        assert_eq!(batches.iter().map(CellBatch::row_count).sum::<usize>(), rows);
        assert!(batches.iter().all(|batch| batch.row_count() <= CellBatch::MAX_ROWS));
    }
}

#[tokio::test]
async fn rows_stay_whole_across_batches() {
    let entries: Vec<_> =
        (0..6000u32).map(|cell| put((cell / 70).to_be_bytes(), cell.to_be_bytes(), [1; 100])).collect();
    let source = source(vec![family()], region_of(&entries), ReadOptions::at(NOW));
    assert!(batches(&source, &whole(), u64::MAX).await.unwrap().len() > 3);
    assert!(rows(&source, &whole(), u64::MAX).await.unwrap() == entries.chunks(70).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_row_above_the_limit_is_named_and_can_still_be_projected() {
    let entries: Vec<_> = (0..100).map(|column| put("wide", [column], [0; 100])).collect();
    let source = source(vec![family()], region_of(&entries), ReadOptions::at(NOW));
    let error = rows(&source, &Scan { max_row_bytes: 5000, ..whole() }, u64::MAX).await.unwrap_err();
    assert!(matches!(error, Error::Limit(message) if message.contains("'wide'")));
    let narrow = Scan { max_row_bytes: 5000, ..Scan::new(vec![Column::one("f", vec![90])]) };
    assert_eq!(rows(&source, &narrow, u64::MAX).await.unwrap(), [[entries[90].clone()]]);
}

#[tokio::test]
async fn a_few_cells_of_a_long_row_do_not_hold_all_its_blocks() {
    let versions = |column| [put("a", [column], "new"), Entry { timestamp: 1, ..put("a", [column], vec![0; 1 << 20]) }];
    let source =
        source(vec![family()], region_of(&(0..40).flat_map(versions).collect::<Vec<_>>()), ReadOptions::at(NOW));
    let [batch] = &batches(&source, &whole(), u64::MAX).await.unwrap()[..] else { panic!("one row is one batch") };
    assert!(
        batch.cells().map(|cell| (cell.key.qualifier[0], cell.value)).eq((0..40).map(|column| (column, &b"new"[..])))
    );
    assert!(batch.buffer_bytes() < 20 << 20);
}
