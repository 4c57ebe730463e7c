//! Hints and reverse scans, against plain scans.

use rand::prelude::*;
use skep_model::*;
use skep_region::*;

use crate::history::History;
use crate::tables::*;

fn decoded(scan: &Scan, row: &[Entry]) -> (Vec<u8>, Vec<Entry>) {
    let is_decoded =
        |entry: &&Entry| scan.decoded.iter().any(|column| column.matches(entry.family.as_bytes(), &entry.qualifier));
    (row[0].row.clone(), row.iter().filter(is_decoded).cloned().collect())
}

#[tokio::test]
async fn no_wanted_row_is_lost_or_changed() {
    for seed in 0..100 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let history = History::random(rng);
        let (source, scan) = (history.source(vec![history.region()]), history.random_scan(rng));
        let scan = Scan { decoded: scan.columns.clone(), reverse: rng.random(), ..scan };
        let plain = rows(&source, &Scan { reverse: false, ..scan.clone() }, u64::MAX).await.unwrap();
        let mut plain: Vec<_> = plain.iter().map(|row| decoded(&scan, row)).collect();
        if scan.reverse {
            plain.reverse();
        }

        let tail = |rng: &mut StdRng| {
            let (a, b) = (history.random_row(rng), history.random_row(rng));
            let at = rng.random_range(0..=a.len().min(b.len()));
            let ranges = KeyRange { start: a.slice(at..), end: Some(b.slice(at..)) };
            let stride = match rng.random_range(0..3) {
                0 if at > 0 => Stride::Through(a.slice(at - 1..at)),
                1 => Stride::AllBut(a.len() - at),
                _ => Stride::Bytes(at),
            };
            KeyTail { lead: vec![stride], ranges: [ranges, KeyRange::point(&a[at..])].into_iter().collect() }
        };
        let key_tails: Vec<_> = (0..seed % 3).map(|_| tail(rng)).collect();
        let start = history.entries().choose(rng).map_or(0, |entry| entry.timestamp);
        let changed = rng.random::<bool>().then(|| TimeRange { start, end: start + rng.random_range(1..NOW) });
        let hinted = Scan { hints: Hints { key_tails, changed, ..Hints::default() }, ..scan.clone() };
        let found = rows(&source, &hinted, *[1, 2000, u64::MAX].choose(rng).unwrap()).await.unwrap();
        let mut found: Vec<_> = found.iter().map(|row| decoded(&scan, row)).collect();

        plain.retain(|(key, _)| hinted.hints.key_tails.iter().all(|tail| tail.passes(key)));
        let has_changed = |(_, cells): &(Vec<u8>, Vec<Entry>)| {
            changed.is_none_or(|window| cells.iter().any(|cell| (window.start..window.end).contains(&cell.timestamp)))
        };
        plain.retain(has_changed);
        found.retain(has_changed);
        assert_eq!(found, plain, "seed {seed}: {hinted:?}");
    }
}

/// Twelve users, with names of two widths, on 1,000 days. A later file changes one row.
fn events() -> FileSource {
    let keys = (0..12).flat_map(|user| (0..1000).map(move |day| format!("u{user}|{day:03}")));
    let mut entries: Vec<_> = keys.map(|key| put(key, "a", [b'v'; 100])).collect();
    entries.sort_by(|a, b| a.row.cmp(&b.row));
    let mut regions = region_of(&entries);
    regions[0].files.push(store_file("f", "b", file_bytes(&[Entry { timestamp: 200, ..put("u3|500", "b", "new") }])));
    source(vec![family()], regions, ReadOptions::at(NOW))
}

#[tokio::test]
async fn only_what_is_wanted_is_read() {
    let source = events();
    let read = async |scan: Scan| {
        let before = source.reads().bytes;
        (rows(&source, &scan, u64::MAX).await.unwrap(), source.reads().bytes - before)
    };
    let (_, all_bytes) = read(whole()).await;
    assert_eq!(source.reads().rows, 12_000);

    let day = KeyTail { lead: vec![Stride::Through("|".into())], ranges: KeyRange::point(b"123").into() };
    let (found, bytes) = read(Scan { hints: Hints { key_tails: vec![day], ..Hints::default() }, ..whole() }).await;
    assert!(found.len() == 12 && bytes < all_bytes / 5, "{} rows, {bytes} of {all_bytes} bytes", found.len());

    let since =
        |start| Scan { hints: Hints { changed: Some(TimeRange { start, end: 300 }), ..Hints::default() }, ..whole() };
    let (found, bytes) = read(since(150)).await;
    assert!(found.len() == 1 && found[0].len() == 2 && bytes < all_bytes / 100, "{found:?}, {bytes} bytes");
    assert_eq!(read(since(1)).await.0.len(), 12_000);

    let (before, backwards) = (source.reads().bytes, Scan { reverse: true, ..whole() });
    let mut batches = source.scan(&backwards, Split { ranges: KeyRanges::all(), bytes: 0 });
    assert_eq!(futures::StreamExt::next(&mut batches).await.unwrap().unwrap().row(0).key(), b"u9|999");
    assert!(source.reads().bytes - before < all_bytes / 2);
}
