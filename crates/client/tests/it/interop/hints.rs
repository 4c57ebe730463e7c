//! Hints and reverse scans give the rows of plain scans, and make the server read less.

use std::time::Instant;

use rand::prelude::*;
use skep_model::*;
use skep_testkit::Bed;

use super::fixture::{Fixture, batch, put, scaled};

const DAYS: usize = 100;

fn of_column() -> Scan {
    Scan::new(vec![Column::one("f", "q")])
}

fn tail_scan(lead: Vec<Stride>, ranges: KeyRanges) -> Scan {
    Scan { hints: Hints { key_tails: vec![KeyTail { lead, ranges }], ..Hints::default() }, ..of_column() }
}

fn through(separator: &'static str) -> Stride {
    Stride::Through(separator.into())
}

async fn read(fixture: &Fixture, scan: &Scan) -> (Vec<Vec<u8>>, u64) {
    let before = fixture.table.reads().rows;
    let batches = fixture.batches(scan).await.unwrap();
    let keys = batches.iter().flat_map(CellBatch::rows).map(|row| row.key().into()).collect();
    (keys, fixture.table.reads().rows - before)
}

/// Checks that no wanted row is lost. Gives how many rows are wanted, and how many the server read.
async fn check_tails(fixture: &Fixture, keys: &[Vec<u8>], scan: &Scan) -> (usize, u64) {
    let passes = |key: &Vec<u8>| scan.ranges.contains(key) && scan.hints.key_tails.iter().all(|tail| tail.passes(key));
    let (mut found, scanned) = read(fixture, scan).await;
    found.retain(passes);
    if scan.reverse {
        found.reverse();
    }
    assert!(found.iter().eq(keys.iter().filter(|key| passes(key))), "{scan:?}");
    (found.len(), scanned)
}

/// All the parts share one table, since making one takes long.
pub async fn all(bed: &Bed) {
    let fixture = Fixture::new(bed, &["e1|u2", "r|"]).await;
    skip_scans(&fixture).await;
    random_keys(&fixture).await;
    values(&fixture).await;
    changed_rows(&fixture).await;
    assert_eq!(fixture.cluster.server_groups().await.unwrap(), None);
    fixture.remove().await;
}

async fn skip_scans(fixture: &Fixture) {
    let users = [1, 10, 100, 1000, 11, 12, 123, 2, 20, 21, 3, 345, 4, 5, 56, 567, 6, 7, 8, 9];
    let events = |user| (0..DAYS).flat_map(move |day| ["03", "17"].map(|hour| (user, format!("{day:03}{hour}"))));
    let events = users.into_iter().flat_map(events);
    let both = |(user, hour): (usize, String)| [format!("e{}|u{user}|{hour}", user % 2), format!("f{user:04}{hour}")];
    let mut keys: Vec<_> = events.flat_map(both).map(String::into_bytes).collect();
    keys.sort();
    fixture.write(batch(keys.iter().map(|key| (key, "v")))).await;
    fixture.cluster.flush(&fixture.name).await.unwrap();

    let day = |day| KeyRanges::from_iter((0..24).map(|hour| KeyRange::point(format!("{day:03}{hour:02}").as_bytes())));
    for (prefix, lead) in [(b"e", vec![through("|"), through("|")]), (b"f", vec![Stride::Bytes(5)])] {
        let scan = Scan { ranges: KeyRange::prefix(prefix).into(), ..tail_scan(lead, day(42)) };
        for scan in [scan.clone(), Scan { decoded: Vec::new(), ..scan.clone() }] {
            let (wanted, scanned) = check_tails(fixture, &keys, &scan).await;
            println!("{}: the server read {scanned} of 4000 rows for {wanted}", scan.hints);
            assert!(wanted == 40 && scanned < 1000, "{scanned} rows read");
        }
        assert_eq!(read(fixture, &Scan { reverse: true, ..scan.clone() }).await.0.len(), 40);
        for (start, end, days) in [("08900", "", 11), ("03900", "04100", 2), ("\0", "00200", 2)] {
            let mut wide = scan.clone();
            wide.hints.key_tails[0].ranges = KeyRange::from_hbase(start, end).into();
            let (wanted, scanned) = check_tails(fixture, &keys, &wide).await;
            println!("{}: the server read {scanned} of 4000 rows for {wanted}", wide.hints);
            // Learning a length of lead or a prefix may cost one user's 200 rows.
            assert!(wanted == 40 * days && scanned < 1500, "{scanned} rows read");
        }
    }

    let ranges = KeyRanges::from(KeyRange::from_hbase("e", "g"));
    let (backwards, scanned) = read(fixture, &Scan { reverse: true, ranges: ranges.clone(), ..of_column() }).await;
    assert!(backwards.iter().eq(keys.iter().rev()) && scanned == 8000);
    let last = Scan { reverse: true, limit: Some(3), ranges: KeyRange::prefix(b"f").into(), ..of_column() };
    assert_eq!(read(fixture, &last).await, (backwards[..3].to_vec(), 3));
}

/// Each user has ten events a day.
pub async fn one_day_of_many(bed: &Bed) {
    let (fixture, users) = (Fixture::new(bed, &[]).await, scaled(3000));
    for user in 0..users {
        let keys = (0..DAYS * 10).map(|event| format!("{}|u{user}|{event:04}", user % 4));
        fixture.write(batch(keys.map(|key| (key, "some value")))).await;
    }
    fixture.cluster.flush(&fixture.name).await.unwrap();
    let day = tail_scan(vec![Stride::Bytes(2), through("|")], KeyRange::prefix(b"042").into());
    for scan in [&of_column(), &day, &day, &day] {
        let began = Instant::now();
        let (found, scanned) = read(&fixture, scan).await;
        println!("{} rows from {scanned} read in {:?}", found.len(), began.elapsed());
        assert!(scan.hints.is_empty() || found.len() == users * 10 && scanned < 10_000 + users as u64 * 20);
    }
    fixture.remove().await;
}

async fn random_keys(fixture: &Fixture) {
    let rng = &mut StdRng::seed_from_u64(6);
    let text = |rng: &mut StdRng, most: usize| -> Vec<u8> {
        (0..rng.random_range(0..=most)).map(|_| *b"\0\nab||}\xFF".choose(rng).unwrap()).collect()
    };
    let mut keys: Vec<_> = (0..1500).map(|_| [&b"r"[..], &text(rng, 3), b"|", &text(rng, 3)].concat()).collect();
    keys.extend((0..5).map(|_| [&b"r"[..], &text(rng, 14)].concat()));
    keys.sort();
    keys.dedup();
    fixture.write(batch(keys.iter().map(|key| (key, "v")))).await;
    for round in 0..60 {
        let lead = match round % 5 {
            0 => vec![Stride::Bytes(2)],
            1 => vec![through("|"), Stride::Bytes(1)],
            2 if round % 2 == 0 => vec![through("a|")],
            2 => vec![Stride::AllBut(2)],
            _ => vec![through("|")],
        };
        let mut some_range = |start: &[u8]| {
            let [a, b] = [(); 2].map(|()| [start, &text(rng, 1), &[*b"\0a|".choose(rng).unwrap()]].concat());
            let between = KeyRange::from_hbase(a.clone(), b.clone().min([&a[..a.len() - 1], b"c"].concat()));
            let open = KeyRange::from_hbase(a.clone(), [start, b"\xFF\xFF\xFF\xFF"].concat());
            [KeyRange::point(&a), KeyRange::prefix(&b), between, open].choose(rng).unwrap().clone()
        };
        let scan = tail_scan(lead, [some_range(b""), some_range(b"")].into_iter().collect());
        let ranges =
            if round % 3 == 0 { (0..8).map(|_| some_range(b"r")).collect() } else { KeyRange::prefix(b"r").into() };
        let mut scan = Scan { ranges, reverse: round % 4 == 3, ..scan };
        scan.tuning.rows_per_call = Some(50);
        check_tails(fixture, &keys, &scan).await;
        check_tails(fixture, &keys, &Scan { hints: Hints::default(), reverse: true, ..scan }).await;
    }
}

fn at<'a>(timestamp: i64, cell: Cell<'a>) -> Cell<'a> {
    Cell { key: Key { timestamp, ..cell.key }, ..cell }
}

async fn values(fixture: &Fixture) {
    let values: [&[u8]; 9] = [b"", b"7", b"07", b"-7", b"8", b"70", b"x\n", b"\xFF\x00", b"1234"];
    let keys: Vec<_> = (0..values.len()).map(|row| format!("v{row}")).collect();
    // Every row has an old version that matches.
    let cells =
        keys.iter().zip(values).flat_map(|(key, value)| [at(2, put(key, "f:q", value)), at(1, put(key, "f:q", "7"))]);
    fixture.write(cells.chain([put("vz", "g:other", "7")]).collect()).await;
    let sets = [KeyRange::point(b"7"), KeyRange::from_hbase("7", "8"), KeyRange::from_hbase(&b"\x80"[..], "")];
    for (set, usual) in
        sets.iter().flat_map(|set| [ValueForm::Any, ValueForm::Width(2), ValueForm::Digits(3)].map(|form| (set, form)))
    {
        let test = ValueTest { family: "f".into(), qualifier: "q".into(), values: set.clone().into(), usual };
        let expected = keys.iter().zip(values).filter(|(_, value)| test.passes(value));
        let expected: Vec<_> = expected.map(|(key, value)| format!("{key} f:q={}", Escaped(value))).collect();
        let mut scan = Scan::new(vec![Column::one("f", "q"), Column::one("g", "other")]);
        (scan.hints.values, scan.tuning.cells_per_result) = (vec![test], Some(1));
        for ranges in [vec![KeyRange::prefix(b"v")], vec![KeyRange::from_hbase("u", "ua"), KeyRange::prefix(b"v")]] {
            scan.ranges = ranges.into_iter().collect();
            assert_eq!(fixture.rows(&scan).await, expected, "{}, {usual:?}", scan.hints);
        }
    }
}

async fn changed_rows(fixture: &Fixture) {
    let keys: Vec<_> = (0..1000).map(|row| format!("w{row:03}")).collect();
    // A file is passed over only if all its cells are old.
    fixture.cluster.flush(&fixture.name).await.unwrap();
    fixture.write(keys.iter().map(|key| at(100, put(key, "f:a", "old"))).collect()).await;
    fixture.cluster.flush(&fixture.name).await.unwrap();
    fixture
        .write([at(200, put("w007", "f:b", "new")), at(300, put("w008", "f:b", "newer"))].into_iter().collect())
        .await;
    let window = |start, end| Scan {
        ranges: KeyRange::prefix(b"w").into(),
        hints: Hints { changed: Some(TimeRange { start, end }), ..Hints::default() },
        ..fixture.whole(None)
    };
    assert_eq!(fixture.rows(&window(200, 300)).await, ["w007 f:a=old f:b=new"]);
    let (found, scanned) = read(fixture, &Scan { reverse: true, ..window(150, i64::MAX) }).await;
    assert!(found == [b"w008", b"w007"] && scanned <= 5, "{scanned} rows read");
    assert_eq!(fixture.keys(&window(1, 150)).await, keys);
}
