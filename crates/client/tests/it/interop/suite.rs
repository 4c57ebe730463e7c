//! What must hold on every version of HBase.

use std::time::Duration;

use futures::TryStreamExt;
use skep_client::Cluster;
use skep_model::{
    Adopted, Backend, Cell, CellKind, Column, Durability, Error, FamilySchema, Key, KeyRange, MAX_ROW_KEY_BYTES,
    Qualifiers, Scan, TableName, TableSchema, TimeRange, Writer,
};
use skep_testkit::{Bed, unique};

use super::fixture::{Fixture, batch, key, keys, keys_of, put};

macro_rules! assert_fails {
    ($call:expr, $error:pat) => {
        let outcome = $call.await.map(drop);
        assert!(matches!(outcome, Err($error)), "{outcome:?}");
    };
}

pub async fn single_rows(bed: &Bed) {
    let fixture = Fixture::new(bed, &["a,b", "m"]).await;
    let table = &fixture.table;
    let longest = vec![b'z'; MAX_ROW_KEY_BYTES - 100];
    for row in [&b"\0"[..], b"a,", b"a,b", b"m", b"\xFF\xFE", &longest] {
        table.put(row, &[("g", b"", b""), ("f", b"q", row)]).await.unwrap();
        // A client with no cache, so that it looks the key up.
        let found =
            Cluster::new(&fixture.config).unwrap().table(&fixture.name).await.unwrap().get(row).await.unwrap().unwrap();
        assert_eq!((found.key(), found.value("f", b"q"), found.value("g", b"")), (row, Some(row), Some(&b""[..])));
    }
    table.delete(b"m").await.unwrap();
    for absent in [&b"m"[..], b"", &[b'z'; MAX_ROW_KEY_BYTES + 1]] {
        assert!(table.get(absent).await.unwrap().is_none());
    }
    let overlong = KeyRange::from_hbase(vec![b'a'; 40_000], vec![b'z'; 40_000]);
    let rows: Vec<_> = table.scan(overlong).try_collect().await.unwrap();
    assert!(rows.len() == 1 && rows[0].key() == longest);

    let marker = Cell { key: Key { kind: CellKind::DELETE_COLUMN, ..put("a,", "g:", "").key }, value: b"" };
    fixture.write([put("a,", "f:new", "v"), marker].into_iter().collect()).await;
    let scan = Scan { ranges: KeyRange::point(b"a,").into(), ..fixture.whole(None) };
    assert_eq!(fixture.rows(&scan).await, ["a, f:new=v f:q=a,"]);

    assert_fails!(table.put(b"k", &[("nope", b"q", b"v")]), Error::NotFound(_));
    assert_fails!(table.put(b"", &[("f", b"q", b"v")]), Error::Invalid(_));
    assert_fails!(fixture.batches(&Scan::new(vec![Column::family("nope")])), Error::NotFound(_));
    let huge = table.put(b"k", &[("f", b"big", &vec![0; 10 << 20])]).await.unwrap_err().to_string();
    assert!(huge.contains("f:'big' of row 'k'"), "{huge}");
    fixture.remove().await;
}

pub async fn projections(bed: &Bed) {
    let fixture = Fixture::new(bed, &[]).await;
    let cells = [
        put("r1", "f:a", "1"),
        put("r1", "f:z", "2"),
        put("r2", "f:b", "3"),
        put("r3", "f:other", "4"),
        put("r4", "f:o", "5"),
        put("r4", "f:tag1", "6"),
        put("r5", "g:tag1", "7"),
        put("r6", "f:tb", "8"),
    ];
    fixture.write(cells.into_iter().collect()).await;
    let prefix = |prefix: &'static str| Column { family: "f".into(), qualifiers: Qualifiers::Prefix(prefix.into()) };
    for (columns, expected) in [
        (vec![Column::one("f", "a"), Column::one("f", "b")], &["r1", "r2"][..]),
        (vec![Column::one("f", "z"), Column::family("g")], &["r1", "r5"]),
        (vec![prefix("tag")], &["r4"]),
        (vec![prefix("tag"), prefix("t"), Column::one("f", "o")], &["r4", "r6"]),
        (vec![prefix("tag"), Column::one("g", "x")], &["r4"]),
        (vec![prefix("tag"), Column::family("g")], &["r4", "r5"]),
        (vec![], &[]),
    ] {
        let points = (1..=6).map(|row| KeyRange::point(format!("r{row}").as_bytes())).collect();
        let pairs = ["r1", "r2", "r3", "r4", "r5", "r6"].map(|row| KeyRange::from_hbase(row, format!("{row}x")));
        for ranges in [KeyRange::ALL.into(), points, pairs.into_iter().collect()] {
            let scan = Scan { ranges, ..Scan::new(columns.clone()) };
            assert_eq!(fixture.keys(&scan).await, expected, "{scan:?}");
            let counted = fixture.batches(&Scan { decoded: Vec::new(), ..scan.clone() }).await.unwrap();
            assert_eq!(keys_of(&counted), expected, "{scan:?}");
            assert!(counted.iter().flat_map(|batch| batch.cells()).all(|cell| cell.value.is_empty()));
            let limited = fixture.keys(&Scan { limit: Some(1), ..scan }).await;
            assert_eq!(limited.first().map(String::as_str), expected.first().copied());
        }
    }

    for (timestamp, value) in [(100, "x"), (200, "y"), (300, "z")] {
        let cell = put("v", "f:a", value);
        fixture.write([Cell { key: Key { timestamp, ..cell.key }, ..cell }].into_iter().collect()).await;
    }
    let versions = Scan { ranges: KeyRange::prefix(b"v").into(), max_versions: u32::MAX, ..fixture.whole(None) };
    assert_eq!(fixture.rows(&versions).await, ["v f:a=z f:a=y f:a=x"]);
    let window = |start, end| Scan { time_range: TimeRange { start, end }, ..versions.clone() };
    assert_eq!(fixture.rows(&window(200, 300)).await, ["v f:a=y"]);
    assert_eq!(fixture.rows(&window(-5, 101)).await, ["v f:a=x"]);
    assert!(fixture.rows(&window(300, 200)).await.is_empty());
    let mut in_parts = versions.clone();
    (in_parts.tuning.cells_per_result, in_parts.tuning.rows_per_call, in_parts.limit) = (Some(1), Some(1), Some(1));
    assert_eq!(fixture.rows(&in_parts).await, ["v f:a=z f:a=y f:a=x"]);
    let too_large = fixture.batches(&Scan { max_row_bytes: 60, ..versions }).await.unwrap_err();
    assert!(matches!(&too_large, Error::Limit(message) if message.contains("row 'v'")), "{too_large}");
    fixture.remove().await;
}

pub async fn key_ranges(bed: &Bed) {
    let fixture = Fixture::new(bed, &[&key(1000), &key(2000), &key(3000)]).await;
    fixture.fill(0..4000).await;
    let scanned = async |scan: Scan, expected: Vec<String>| {
        let before = fixture.cluster.counters();
        assert_eq!(keys_of(&fixture.stream(&scan).try_collect::<Vec<_>>().await.unwrap()), expected);
        let after = fixture.cluster.counters();
        (after.rows_scanned - before.rows_scanned, after.calls - before.calls)
    };
    let whole = fixture.whole(None);
    assert_eq!(scanned(whole.clone(), keys(0..4000)).await, (4000, 4));
    assert_eq!(scanned(Scan { limit: Some(1003), ..whole.clone() }, keys(0..1003)).await, (1003, 2));
    assert_eq!(
        scanned(Scan { ranges: KeyRange::point(key(7).as_bytes()).into(), ..whole.clone() }, keys([7])).await,
        (1, 1)
    );

    let points = (0..5000).step_by(5).map(|row| KeyRange::point(key(row).as_bytes())).collect();
    assert_eq!(scanned(Scan { ranges: points, ..whole.clone() }, keys((0..4000).step_by(5))).await, (800, 5));

    let starts = || (49..3990).step_by(50);
    let small = starts().map(|row| KeyRange::from_hbase(key(row), key(row + 2))).collect();
    let small = Scan { ranges: small, ..whole.clone() };
    let expected = keys(starts().flat_map(|row| [row, row + 1]));
    assert_eq!(fixture.keys(&small).await, expected);
    let (rows, calls) = scanned(small, expected).await;
    assert!(rows < 300 && calls == 4, "{rows} rows in {calls} calls");
    fixture.remove().await;
}

pub async fn lifecycle(bed: &Bed) {
    let cluster = Cluster::new(&bed.config()).unwrap();
    let (namespace, snapshot) = (unique("client"), unique("client"));
    let [name, copy] = ["t", "copy"].map(|name| TableName::new(&namespace, name).unwrap());
    let mut schema = TableSchema::new(name.clone(), vec![FamilySchema::new("f").unwrap().with("COMPRESSION", "GZ")]);
    schema.attributes.insert("owner.token".into(), "42".into());
    assert_fails!(cluster.create_table(&schema, &[]), Error::NotFound(_));
    assert_fails!(cluster.open(&name), Error::NotFound(_));
    cluster.create_namespace(&namespace).await.unwrap();
    assert_fails!(cluster.create_namespace(&namespace), Error::AlreadyExists(_));
    assert!(cluster.namespaces().await.unwrap().contains(&namespace));

    cluster.create_table(&schema, &["m".into()]).await.unwrap();
    assert_fails!(cluster.create_table(&schema, &[]), Error::AlreadyExists(_));
    assert!(cluster.tables().await.unwrap().contains(&name));
    let ranges: Vec<_> = cluster.regions(&name).await.unwrap().into_iter().map(|region| region.range).collect();
    assert_eq!(ranges, KeyRange::between_splits(&["m".into()]));
    schema.families.push(FamilySchema::new("g").unwrap());
    cluster.alter_table(&schema).await.unwrap();
    let table = cluster.table(&name).await.unwrap();
    assert_eq!(
        [&table.schema().attributes["owner.token"], &table.schema().families[0].attributes["COMPRESSION"]],
        ["42", "GZ"]
    );
    table.put(b"k", &[("g", b"q", b"v")]).await.unwrap();

    let ttl = Some(Duration::from_secs(3600));
    cluster.snapshot(&name, &snapshot, ttl).await.unwrap();
    assert_fails!(cluster.snapshot(&name, &snapshot, None), Error::AlreadyExists(_));
    let listed = cluster.snapshots().await.unwrap().into_iter().find(|found| found.name == snapshot).unwrap();
    assert_eq!((&listed.table, listed.ttl), (&name, ttl));
    assert_fails!(cluster.clone_snapshot("absent", &copy), Error::NotFound(_));
    cluster.clone_snapshot(&snapshot, &copy).await.unwrap();
    assert!(cluster.table(&copy).await.unwrap().get(b"k").await.unwrap().is_some());

    assert_fails!(cluster.delete_table(&name), Error::Invalid(_));
    for enabled in [false, false, true, true, false] {
        cluster.set_enabled(&name, enabled).await.unwrap();
        assert_eq!(cluster.is_enabled(&name).await.unwrap(), enabled);
    }
    assert_fails!(cluster.clone_snapshot(&snapshot, &name), Error::AlreadyExists(_));
    let disabled = format!("HBase table {name} is disabled");
    assert_eq!(table.get(b"k").await.err().unwrap().to_string(), disabled);
    let unwritten = table.mutate(batch([("a", "1"), ("z", "2")]), Durability::SkipWal).await.unwrap_err().to_string();
    assert_eq!(unwritten, format!("{disabled}; of a batch of 2 rows, 0 were written and 0 are in doubt"));
    cluster.delete_snapshot(&snapshot).await.unwrap();
    assert_fails!(cluster.delete_snapshot(&snapshot), Error::NotFound(_));
    cluster.snapshot(&name, &snapshot, ttl).await.unwrap();
    cluster.delete_snapshot(&snapshot).await.unwrap();

    cluster.delete_table(&name).await.unwrap();
    assert_fails!(table.get(b"k"), Error::NotFound(_));
    assert_fails!(cluster.regions(&name), Error::NotFound(_));
    assert_fails!(cluster.is_enabled(&name), Error::NotFound(_));
    assert_fails!(cluster.delete_table(&name), Error::NotFound(_));
    assert_fails!(cluster.snapshot(&name, &snapshot, None), Error::NotFound(_));
    cluster.set_enabled(&copy, false).await.unwrap();
    cluster.delete_table(&copy).await.unwrap();
    cluster.delete_namespace(&namespace).await.unwrap();
    assert_fails!(cluster.delete_namespace(&namespace), Error::NotFound(_));
}

pub async fn split_and_merge_under_a_scan(bed: &Bed) {
    let fixture = Fixture::new(bed, &["f"]).await;
    let Fixture { cluster, name, .. } = &fixture;
    let letters: Vec<_> = ('a'..='z').map(String::from).collect();
    fixture.write(batch(letters.iter().map(|letter| (letter, letter)))).await;

    let up_to_c = Scan { ranges: KeyRange::from_hbase("", "ee").into(), ..fixture.whole(Some(1)) };
    let mut stream = fixture.stream(&up_to_c);
    let mut batches = vec![stream.try_next().await.unwrap().unwrap()];
    cluster.merge(name, b"a").await.unwrap();
    batches.extend(stream.try_collect::<Vec<_>>().await.unwrap());
    assert_eq!(keys_of(&batches), letters[..5]);
    assert_eq!(cluster.regions(name).await.unwrap().len(), 1);
    fixture.remove().await;

    let fixture = Fixture::new(bed, &[]).await;
    let Fixture { cluster, name, .. } = &fixture;
    fixture.write(batch(letters.iter().map(|letter| (letter, letter)))).await;
    cluster.flush(name).await.unwrap();
    assert_eq!(cluster.store_files(name, b"a", "f").await.unwrap().len(), 1);
    let mut stream = fixture.stream(&fixture.whole(Some(2)));
    let mut batches = vec![stream.try_next().await.unwrap().unwrap()];
    cluster.split(name, b"m").await.unwrap();
    batches.extend(stream.try_collect::<Vec<_>>().await.unwrap());
    assert_eq!(keys_of(&batches), letters);
    cluster.compact(name, b"m", true).await.unwrap();
    let ranges: Vec<_> = cluster.region_loads(name).await.unwrap().into_iter().map(|load| load.region.range).collect();
    assert_eq!(ranges, KeyRange::between_splits(&["m".into()]));
    fixture.remove().await;
}

pub async fn bulk_load(bed: &Bed) {
    let fixture = Fixture::new(bed, &["m", "t", "x"]).await;
    let files = [("f", "a,b"), ("g", "a"), ("f", "p,u"), ("g", "q"), ("f", "y"), ("h", "n")];
    let mut staged = fixture.stage(bed, &files).await;
    staged[4].url = format!("{}-absent", staged[4].url).parse().unwrap();
    let adopted = fixture.table.adopt(&staged).await.unwrap();
    let expected = [Adopted::Loaded, Adopted::Loaded, Adopted::Misfit, Adopted::Misfit];
    assert_eq!((&adopted[..4], &adopted[5]), (&expected[..], &Adopted::Loaded));
    assert!(matches!(adopted[4], Adopted::Refused(_)), "{adopted:?}");
    assert_eq!(fixture.table.adopt(&staged[3..4]).await.unwrap(), [Adopted::Loaded]);
    let rows = ["a f:q=loaded g:q=loaded", "b f:q=loaded", "n h:q=loaded", "q g:q=loaded"];
    assert_eq!(fixture.rows(&fixture.whole(None)).await, rows);

    let root = fixture.cluster.root().await.unwrap();
    if let Some(left) = root.to_file_path().ok().and_then(|root| root.join("staging").read_dir().ok()) {
        let mut names = left.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        assert!(!names.any(|name| name.contains(fixture.name.name())));
    }
    fixture.remove().await;
}
