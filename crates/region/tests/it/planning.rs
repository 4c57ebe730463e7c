//! Splits, and which files a scan touches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use skep_fs::{MemoryFile, RandomRead};
use skep_model::*;
use skep_region::*;

use crate::tables::*;

fn key(row: usize) -> String {
    format!("row{row:05}")
}

#[tokio::test]
async fn one_region_is_cut_into_even_splits() {
    let entries: Vec<_> = (0..4000).map(|row| put(key(row), "q", [0; 200])).collect();
    let regions = region_of(&entries);
    let size = regions[0].files[0].size;
    let source = source(vec![family()], regions, ReadOptions::at(NOW));
    for (ranges, rows, count) in [(KeyRange::ALL, 4000, 8), (KeyRange::from_hbase(key(1000), key(2000)), 1000, 2)] {
        let scan = Scan { ranges: ranges.into(), ..whole() };
        let splits = source.splits(&scan, size / 7).await.unwrap();
        assert!((count - 1..=count).contains(&splits.len()), "{splits:?}");
        for split in &splits {
            let held = entries.iter().filter(|entry| split.ranges.contains(&entry.row)).count();
            assert!(held.abs_diff(rows / splits.len()) < 300, "{splits:?}");
            assert!(split.bytes.abs_diff(size * held as u64 / 4000) < split.bytes / 4, "{splits:?}");
        }
    }
}

#[tokio::test]
async fn a_row_of_many_blocks_keeps_its_markers_in_any_split() {
    let mut entries = vec![put("a", "q", ""), Entry { kind: CellKind::DELETE_FAMILY, ..put("b", "", "") }];
    entries.extend(
        (0..200).map(|column| Entry { timestamp: column % 2 * 9, ..put("b", key(column as usize), [0; 1000]) }),
    );
    entries.push(put("c", "q", ""));
    let source = source(vec![family()], region_of(&entries), ReadOptions::at(NOW));
    for target_bytes in [1, u64::MAX] {
        assert!(rows(&source, &whole(), target_bytes).await.unwrap().iter().map(Vec::len).eq([1, 100, 1]));
    }
}

#[tokio::test]
async fn many_regions_open_few_files_and_only_when_read() {
    let (opened, open_now) = (Arc::new(AtomicUsize::new(0)), Arc::new(parking_lot::Mutex::new(Vec::new())));
    let bytes = file_bytes(&(0..1000).map(|row| put(key(row), "q", "")).collect::<Vec<_>>());
    let (count, files) = (opened.clone(), open_now.clone());
    let open: Opener = Arc::new(move || {
        let (file, mut files): (Arc<dyn RandomRead>, _) = (MemoryFile::open("a", bytes.clone()), files.lock());
        count.fetch_add(1, Ordering::Relaxed);
        files.push(Arc::downgrade(&file));
        files.retain(|file| file.strong_count() > 0);
        assert!(files.len() < 40);
        Box::pin(async { Ok(file) })
    });
    let file =
        |family: &str| StoreFile { family: family.into(), name: "a".into(), size: 100, half: None, open: open.clone() };
    let bounds: Vec<_> = (1..10_000).map(|row| key(row).into()).collect();
    let region = |range| RegionFiles { range, files: vec![file("f"), file("g")], ..RegionFiles::default() };
    let regions = KeyRange::between_splits(&bounds).into_iter().map(region).collect();
    let source = source(vec![family(), FamilySchema::new("g").unwrap()], regions, ReadOptions::at(NOW));

    assert_eq!(source.splits(&whole(), 100_000).await.unwrap().len(), 10);
    let point = Scan { ranges: KeyRange::point(key(77).as_bytes()).into(), ..whole() };
    assert_eq!((rows(&source, &point, 1000).await.unwrap().len(), opened.load(Ordering::Relaxed)), (1, 1));
    let some = Scan { ranges: KeyRange::from_hbase(key(900), key(1200)).into(), ..whole() };
    assert_eq!((rows(&source, &some, 1000).await.unwrap().len(), opened.load(Ordering::Relaxed)), (100, 301));
}

#[tokio::test]
async fn a_file_outside_the_keys_or_times_is_not_read_and_damage_elsewhere_is_an_error() {
    let mut damaged = file_bytes(&[put("m", "q", ""), put("o", "q", "")]).to_vec();
    damaged[40] ^= 1;
    let mut regions = region_of(&[Entry { timestamp: 9, ..put("n", "q", "") }]);
    regions[0].files.push(store_file("f", "damaged", damaged.into()));
    let source = source(vec![family()], regions, ReadOptions::at(NOW));
    for scan in [
        Scan { time_range: TimeRange { start: 8, end: 10 }, ..whole() },
        Scan { ranges: [KeyRange::point(b"n"), KeyRange::prefix(b"z")].into_iter().collect(), ..whole() },
    ] {
        assert_eq!(rows(&source, &scan, u64::MAX).await.unwrap().len(), 1);
    }
    assert!(matches!(rows(&source, &whole(), u64::MAX).await, Err(Error::Corrupt { file, .. }) if file == "damaged"));
}

#[tokio::test]
async fn of_files_with_one_sequence_id_the_smaller_wins() {
    let file = |name, value| store_file("f", name, file_bytes(&[put("a", "q", value)]));
    let region =
        RegionFiles { files: vec![file("a_SeqId_4_", "v"), file("b_SeqId_4_", "longer")], ..RegionFiles::default() };
    let source = source(vec![family()], vec![region], ReadOptions::at(NOW));
    assert_eq!(rows(&source, &whole(), u64::MAX).await.unwrap(), [[put("a", "q", "v")]]);
}
