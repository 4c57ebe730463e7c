use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rand::prelude::*;
use skep_fs::{MemoryFile, RandomRead};
use skep_hfile::*;
use skep_model::{KeyRange, KeyRanges, Result};

use crate::samples::*;

/// Records the size of each read.
struct Watched {
    file: Arc<dyn RandomRead>,
    is_remote: bool,
    reads: Mutex<Vec<u64>>,
}

impl RandomRead for Watched {
    fn name(&self) -> &str {
        self.file.name()
    }

    fn len(&self) -> u64 {
        self.file.len()
    }

    fn is_remote(&self) -> bool {
        self.is_remote
    }

    fn read_range(&self, range: Range<u64>) -> BoxFuture<'static, Result<Bytes>> {
        self.reads.lock().push(range.end - range.start);
        self.file.read_range(range)
    }
}

/// 3 MB in 3,000 blocks, under an index of three levels.
async fn watched(is_remote: bool) -> (Arc<HFile>, Arc<Watched>) {
    let cells: Vec<_> = (0..3000).map(|row| Sample::put(format!("row{:05}", 2 * row), [0; 1000])).collect();
    let file =
        MemoryFile::open("watched", file_bytes(&WriteOptions { index_block_bytes: 1000, ..small_blocks() }, &cells));
    let watched = Arc::new(Watched { file, is_remote, reads: Mutex::default() });
    let file = HFile::open(watched.clone()).await.unwrap();
    assert!(summary(&file).contains("index levels:       3"));
    (file, watched)
}

#[tokio::test]
async fn a_lookup_reads_the_tail_a_bloom_chunk_its_index_path_and_one_block() {
    let (file, watched) = watched(false).await;
    let ranges = file.filter_ranges(vec![KeyRange::point(b"row03000")], None).await.unwrap();
    let cells = read_all(file.blocks_in(ranges.into(), 0).unwrap()).await.unwrap();
    assert_eq!((cells.len(), &cells[0].row[..]), (1, &b"row03000"[..]));
    let reads = watched.reads.lock();
    assert!(reads.len() == 5 && reads[1..].iter().all(|&size| size < 2000), "{reads:?}");
}

#[tokio::test]
async fn a_remote_scan_asks_ahead_in_growing_reads() {
    let (file, watched) = watched(true).await;
    let large_reads = || watched.reads.lock()[1..].iter().filter(|&&size| size > 10_000).count();
    let mut blocks = file.blocks_in([KeyRange::ALL].into(), 1 << 20).unwrap();
    blocks.next().await.unwrap();
    assert_eq!(large_reads(), 1);
    for _ in 0..100 {
        blocks.next().await.unwrap();
    }
    assert!(large_reads() > 3);
    assert_eq!(read_all(blocks).await.unwrap().len(), 2899);
    assert!(large_reads() < 20);
}

#[tokio::test]
async fn the_bloom_filter_rules_out_nearly_all_absent_rows() {
    let points = (0..3000).map(|row| KeyRange::point(format!("row{:05}", 2 * row + 1).as_bytes())).collect();
    assert!(watched(false).await.0.filter_ranges(points, None).await.unwrap().len() < 60);
}

#[tokio::test]
async fn extents_weigh_a_range_at_any_grain() {
    let (file, _) = watched(false).await;
    for (grain, count) in [(0, 1500..1503), (100_000, 40..120)] {
        let extents = file.extents([KeyRange::from_hbase("row01000", "row04000")].into(), grain).await.unwrap();
        let bytes: u64 = extents.iter().map(|extent| extent.bytes).sum();
        assert!(count.contains(&extents.len()) && (1_400_000..1_900_000).contains(&bytes), "{} {bytes}", extents.len());
    }
}

#[tokio::test]
async fn the_index_and_the_bloom_filter_lose_no_cell_of_any_ranges() {
    for (seed, bloom) in (0..).zip(BLOOMS) {
        let (rng, options) = (&mut StdRng::seed_from_u64(seed), WriteOptions { bloom, ..small_blocks() });
        let cells = samples(seed, 400, &options);
        let file = open(file_bytes(&options, &cells)).await.unwrap();
        for _ in 0..100 {
            let range = |_| {
                let first = rng.random_range(0..cells.len());
                let (start, end) = (&cells[first].row, &cells[(first + 20).min(cells.len() - 1)].row);
                match rng.random_range(0..3) {
                    0 => KeyRange::point(start),
                    1 => KeyRange::prefix(&start[..start.len().min(4)]),
                    _ => KeyRange::from_hbase(start.clone(), end.clone()),
                }
            };
            let ranges: KeyRanges = (0..4).map(range).collect();
            let is_wanted = |cell: &Sample| ranges.contains(&cell.row) && matches!(&cell.qualifier[..], b"" | b"a");
            let kept = file.filter_ranges(ranges.to_vec(), Some(&["a".into()])).await.unwrap();
            let found = read_all(file.blocks_in(kept.into(), 0).unwrap()).await.unwrap();
            assert!(
                found.iter().filter(|cell| is_wanted(cell)).eq(cells.iter().filter(|cell| is_wanted(cell))),
                "{ranges:?}"
            );
        }
        for cell in cells.iter().step_by(7) {
            let block = file.block_at(cell.key()).await.unwrap().unwrap();
            assert!(block.cells().any(|stored| stored == cell.stored()));
        }
    }
}

#[tokio::test]
async fn cells_print_one_a_line_and_labels_only_when_allowed() {
    let cells = [Sample::put("a\t", b"\xFF\n"), Sample { tags: vec![0, 2, 2, 1], ..Sample::put("b", "secret") }];
    let file = open(file_bytes(&WriteOptions { tags: true, ..small_blocks() }, &cells)).await.unwrap();
    let mut text = Vec::new();
    let error = print_cells(&file, false, &mut text).await.unwrap_err();
    assert!(error.to_string().contains("visibility label") && !String::from_utf8_lossy(&text).contains("secret"));
    text.clear();
    print_cells(&file, true, &mut text).await.unwrap();
    assert_eq!(text, b"a\\x09\tfam:q\t7\tPut\t\\xFF\\x0A\nb\tfam:q\t7\tPut\tsecret\n");
}
