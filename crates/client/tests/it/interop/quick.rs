//! On the shared bed, whose servers stay up.

use std::time::Duration;

use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};
use skep_client::Cluster;
use skep_model::{Adopted, Backend, CellBatch, Column, Config, Durability, Error, KeyRange, Scan, Writer};
use skep_testkit::{Bed, Fault};

use super::fixture::{Fixture, batch, key, keys, keys_of, put};
use super::suite;

const SHORT_CALLS: [(&str, &str); 1] = [("hbase.rpc.timeout", "1500")];

macro_rules! on_the_shared_bed {
    ($($test:ident),*) => {$(
        #[tokio::test]
        #[ignore = "needs the testbed"]
        async fn $test() {
            suite::$test(&Bed::shared()).await;
        }
    )*};
}

on_the_shared_bed!(single_rows, projections, key_ranges, lifecycle, split_and_merge_under_a_scan, bulk_load);

#[tokio::test]
#[ignore = "needs the testbed"]
async fn hints() {
    super::hints::all(&Bed::shared()).await;
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn every_registry_finds_the_same_cluster() {
    let mut config = Bed::shared().config();
    let cluster = Cluster::new(&config).unwrap();
    let (id, server) = (cluster.id().await.unwrap(), cluster.servers().await.unwrap()[0].to_string());
    let master = format!("localhost:{}", config.get("hbase.master.port").unwrap());
    for setting in [("hbase.client.bootstrap.servers", server), ("hbase.masters", master)] {
        let cluster = Cluster::new(&Config::from_iter([setting])).unwrap();
        assert_eq!(cluster.id().await.unwrap(), id);
        let meta = cluster.table(&"hbase:meta".parse().unwrap()).await.unwrap();
        assert!(meta.get(b"hbase:namespace").await.unwrap().is_some());
    }
    config.set("zookeeper.znode.parent", "/elsewhere");
    let message = Cluster::new(&config).unwrap().id().await.unwrap_err().to_string();
    assert!(message.contains("/elsewhere (zookeeper.znode.parent)"), "{message}");
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn lost_replies_neither_repeat_nor_skip_rows() {
    let fixture = Fixture::new(&Bed::shared(), &[&key(500)]).await;
    let rule = |method: &str, count| match (method, count % 7) {
        ("Scan" | "Multi", _) if count == 2 => Fault::Drop,
        ("Scan", 3) | ("Multi", 1 | 3) => Fault::Cut,
        _ => Fault::None,
    };
    let (faulty, relay) = fixture.relayed(&SHORT_CALLS, rule).await;
    faulty.fill(0..1000).await;
    assert_eq!(faulty.keys(&faulty.whole(Some(10))).await, keys(0..1000));
    let points = (0..1000).map(|row| KeyRange::point(key(row).as_bytes())).collect();
    assert_eq!(faulty.keys(&Scan { ranges: points, ..faulty.whole(Some(100)) }).await, keys(0..1000));
    assert!(relay.seen.lock().faults > 15 && faulty.cluster.counters().retries > 15);
    fixture.remove().await;
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn calls_stay_within_their_caps() {
    let fixture = Fixture::new(&Bed::shared(), &[]).await;
    let slow = |_: &str, _| Fault::Delay(Duration::from_millis(20));
    let (writer, relay) = fixture.relayed(&[], slow).await;
    let wide = |part: usize| batch((part * 80..(part + 1) * 80).map(|row| (key(row), [0; 40_000])));
    try_join_all((0..4).map(|part| writer.table.mutate(wide(part), Durability::SkipWal))).await.unwrap();
    assert_eq!(relay.seen.lock().most_in_flight, 2);
    assert!(relay.seen.lock().largest_request < (2 << 20) + 50_000);

    let (reader, relay) = fixture.relayed(&[], slow).await;
    let count = Scan { decoded: Vec::new(), ..reader.whole(Some(2)) };
    let part =
        |part: usize| Scan { ranges: KeyRange::from_hbase(key(part * 5), key(part * 5 + 5)).into(), ..count.clone() };
    let parts = try_join_all((0..64).map(|index| reader.stream(&part(index)).try_collect::<Vec<_>>())).await.unwrap();
    assert_eq!(keys_of(&parts.concat()), keys(0..320));
    assert_eq!(relay.seen.lock().most_in_flight, 4);
    assert!(reader.cluster.counters().bytes_received < 200_000);

    // Columns that are not asked for cost one reply, and not the table.
    let narrow: Vec<_> = (0..320).map(key).collect();
    fixture.write(narrow.iter().map(|row| put(row, "f:small", "v")).collect()).await;
    assert_eq!(reader.keys(&Scan::new(vec![Column::one("f", "small")])).await, narrow);
    assert!(reader.cluster.counters().bytes_received < 3 << 20);
    fixture.remove().await;
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn no_scanner_is_left_open() {
    let fixture = Fixture::new(&Bed::shared(), &[]).await;
    fixture.fill(0..100).await;
    let (reader, relay) = fixture.relayed(&[], |_, _| Fault::Delay(Duration::from_millis(10))).await;
    let open_scanners = || relay.seen.lock().open_scanners.len();
    let scan = reader.whole(Some(5));

    let calls = reader.cluster.counters().calls;
    let [mut dropped, mut kept] = [reader.stream(&scan), reader.stream(&scan)];
    tokio::time::sleep(Duration::from_millis(50)).await;
    assert_eq!(reader.cluster.counters().calls, calls);
    assert_eq!(reader.keys(&Scan { limit: Some(7), ..scan.clone() }).await, keys(0..7));
    assert_eq!(open_scanners(), 0);

    dropped.try_next().await.unwrap();
    kept.try_next().await.unwrap();
    assert_eq!(open_scanners(), 2);
    drop(dropped);
    reader.cluster.close().await;
    assert_eq!(open_scanners(), 0);
    assert!(matches!(kept.collect::<Vec<_>>().await.last(), Some(Err(Error::Cancelled))));
    assert_eq!(reader.keys(&scan).await, keys(0..100));
    fixture.remove().await;
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn what_a_lost_reply_hides_is_told_as_doubt() {
    let bed = Bed::shared();
    let fixture = Fixture::new(&bed, &[]).await;
    let rule = |method: &str, count| match method {
        "Multi" if count > 1 => Fault::Cut,
        "BulkLoadHFile" => Fault::Cut,
        _ => Fault::None,
    };
    let settings = [("hbase.client.retries.number", "1"), ("skep.client.writes.per.server", "1")];
    let (faulty, _relay) = fixture.relayed(&settings, rule).await;
    let rows: CellBatch = batch((0..1500).map(|row| (key(row), "v")));
    let message = faulty.table.mutate(rows, Durability::SyncWal).await.unwrap_err().to_string();
    let server = fixture.cluster.servers().await.unwrap()[0].to_string();
    assert!(message.contains(&server) && message.ends_with("1000 were written and 500 are in doubt"), "{message}");

    let adopted = faulty.table.adopt(&fixture.stage(&bed, &[("g", "a")]).await).await.unwrap();
    assert!(matches!(adopted[..], [Adopted::Unknown(_)]), "{adopted:?}");
    assert_eq!(fixture.cluster.store_files(&fixture.name, b"a", "g").await.unwrap().len(), 1);
    fixture.remove().await;
}
