//! Scans and compactions against the rules, written as plainly as they can be.

use rand::prelude::*;
use skep_hfile::{Provenance, StoredCell, write_file};
use skep_model::*;
use skep_region::*;

use crate::history::History;
use crate::tables::*;

fn visible(history: &History, scan: &Scan) -> Vec<Entry> {
    let mut visible = Vec::new();
    for store in history.entries().chunk_by(|a, b| (&a.row, &a.family) == (&b.row, &b.family)) {
        let family = history.families.iter().find(|family| family.name == store[0].family).unwrap();
        let number = |name| family.attribute::<i64>(name).unwrap().unwrap();
        let in_range = |entry: &Entry| (scan.time_range.start..scan.time_range.end).contains(&entry.timestamp);
        let is_alive = |entry: &&Entry| entry.stored().tags.ttl().is_none_or(|ttl| entry.timestamp + ttl >= NOW);
        let (mut puts, mut markers): (Vec<_>, Vec<_>) =
            store.iter().copied().filter(is_alive).partition(|entry| entry.kind == CellKind::PUT);
        markers.retain(|marker| family.attributes["KEEP_DELETED_CELLS"] == "FALSE" || in_range(marker));
        puts.retain(|put| in_range(put) && !markers.iter().any(|marker| hides(marker, put)));
        puts.dedup_by(|a, b| a.key() == b.key());
        for versions in puts.chunk_by(|a, b| a.qualifier == b.qualifier) {
            let kept = (0..number("VERSIONS").min(scan.max_versions.into())).zip(versions).filter(|(version, put)| {
                *version < number("MIN_VERSIONS") || put.timestamp >= NOW - 1000 * number("TTL")
            });
            visible.extend(kept.map(|(_, put)| Entry::from(StoredCell::from(put.stored().cell))));
        }
    }
    visible
}

fn hides(marker: &Entry, put: &Entry) -> bool {
    match marker.kind {
        CellKind::DELETE => marker.qualifier == put.qualifier && marker.timestamp == put.timestamp,
        CellKind::DELETE_COLUMN => marker.qualifier == put.qualifier && marker.timestamp >= put.timestamp,
        CellKind::DELETE_FAMILY_VERSION => marker.timestamp == put.timestamp,
        _ => marker.timestamp >= put.timestamp,
    }
}

/// The contract of [`Scan`].
fn assert_answers(scan: &Scan, found: &[Vec<Entry>], visible: &[Entry], seed: u64) {
    let is_in = |columns: &[Column], entry: &Entry| {
        columns.iter().any(|column| column.matches(entry.family.as_bytes(), &entry.qualifier))
    };
    let expected: Vec<_> = (visible.chunk_by(|a, b| a.row == b.row))
        .filter(|row| scan.ranges.contains(&row[0].row) && row.iter().any(|entry| is_in(&scan.columns, entry)))
        .collect();
    assert_eq!(found.len(), expected.len(), "seed {seed}: {scan:?}");
    for (found, expected) in found.iter().zip(expected) {
        let allowed = expected.iter().filter(|entry| is_in(&scan.decoded, entry) || found.contains(entry));
        assert!(found.iter().eq(allowed), "seed {seed}: {scan:?}\n{found:?}\n{expected:?}");
    }
}

/// As after a split, with each file referred to from both sides.
fn split_at(region: RegionFiles, row: bytes::Bytes) -> Vec<RegionFiles> {
    let sides = KeyRange::between_splits(std::slice::from_ref(&row)).into_iter();
    let daughter = |(range, half): (KeyRange, Half)| {
        let files = region.files.iter().map(|file| StoreFile { half: Some(half.clone()), ..file.clone() }).collect();
        let memory = region.memory.cells().filter(|cell| range.contains(cell.key.row)).collect();
        RegionFiles { range, files, memory }
    };
    sides.zip([Half::Bottom(row.clone()), Half::Top(row)]).map(daughter).collect()
}

#[tokio::test]
async fn scans_follow_the_rules_however_they_are_cut() {
    for seed in 0..std::env::var("SKEP_HISTORIES").map_or(200, |count| count.parse().unwrap()) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let history = History::random(rng);
        let mut regions = vec![history.region()];
        regions[0].files.shuffle(rng);
        if rng.random() {
            regions = split_at(regions.remove(0), history.random_row(rng));
        }
        let source = history.source(regions);
        for scan in [history.random_scan(rng), history.random_narrow_scan(rng), history.random_narrow_scan(rng)] {
            let found = rows(&source, &scan, *[1, 2000, u64::MAX].choose(rng).unwrap()).await.unwrap();
            assert_answers(&scan, &found, &visible(&history, &scan), seed);
        }
    }
}

async fn compact(history: &History, region: RegionFiles, compaction: Compaction) -> (Vec<Entry>, StoreFile) {
    let mut scan = history.source(vec![region]).compact(0, "f", compaction).await.unwrap();
    let mut kept = Vec::new();
    let mut keep = |cell: StoredCell| {
        kept.push(Entry::from(cell));
        Ok(())
    };
    while scan.next(&mut keep).await.unwrap() {}
    assert!(kept.is_sorted_by(|a, b| a.key() < b.key()));
    let provenance = Provenance { sequence_id: Some(1000), ..Provenance::default() };
    let bytes = write_file(&write_options("f", 300), kept.iter().map(Entry::stored), &provenance).unwrap().0;
    (kept, store_file("f", "c", bytes))
}

#[tokio::test]
async fn compactions_change_no_answer_and_only_a_major_one_drops_markers() {
    for seed in 0..100 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut history = History::random(rng);
        // Versions beyond the limit are lost for good, so none may be, where a marker could uncover them.
        history.families[0] = history.families[0].clone().with("VERSIONS", 100).with("MIN_VERSIONS", 0);
        history.files.retain(|file| file.family == "f");
        history.memory.retain(|entry| entry.family == "f");
        let keeps_deleted = history.families[0].attributes["KEEP_DELETED_CELLS"] != "FALSE";
        let scan = history.random_scan(rng);
        let expected = visible(&history, &scan);

        let (kept, file) = compact(&history, history.region(), Compaction::Major).await;
        assert!(keeps_deleted || kept.iter().all(|entry| entry.kind == CellKind::PUT), "seed {seed}");
        let source = history.source(vec![RegionFiles { files: vec![file], ..RegionFiles::default() }]);
        assert_answers(&scan, &rows(&source, &scan, u64::MAX).await.unwrap(), &expected, seed);

        let mut newer = history.region();
        let mut files: Vec<_> = newer.files.drain(..history.files.len() / 2).collect();
        files.push(compact(&history, newer, Compaction::Minor).await.1);
        let source = history.source(vec![RegionFiles { files, ..RegionFiles::default() }]);
        let keys = |entries: &[Entry]| entries.iter().map(|entry| format!("{:?}", entry.key())).collect::<Vec<_>>();
        assert_eq!(keys(&rows(&source, &scan, u64::MAX).await.unwrap().concat()), keys(&expected), "seed {seed}");
    }
}
