//! On beds of their own: other versions, short leases, moves and dead servers.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use futures::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use skep_client::Cluster;
use skep_model::{Backend, CellBatch, Error, KeyRange, Result, Scan};
use skep_testkit::{Bed, Fault};
use tokio::time::sleep;

use super::fixture::{Fixture, batch, key, keys, keys_of, put, scaled};
use super::suite;

const SEED: u64 = 4;
const PAST_THE_LEASE: Duration = Duration::from_secs(4);

async fn whole_suite(bed: &Bed) {
    tokio::join!(suite::single_rows(bed), suite::projections(bed), suite::key_ranges(bed), suite::lifecycle(bed));
    tokio::join!(suite::split_and_merge_under_a_scan(bed), suite::bulk_load(bed), super::hints::all(bed));
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn hbase_2_4() {
    let bed = Bed::start(&["--hbase", "2.4"]);
    whole_suite(&bed).await;

    let address = bed.variable("TESTBED_ZOOKEEPER");
    bed.run("down", &["master"]);
    let message = Cluster::new(&bed.config()).unwrap().tables().await.unwrap_err().to_string();
    assert!(message.contains(&address), "{message}");
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn hbase_1_7() {
    let bed = Bed::start(&["--hbase", "1.7"]);
    whole_suite(&bed).await;

    // ZooKeeper is still up, and names servers that are dead.
    bed.run("down", &["master", "regionserver1"]);
    let mut config = bed.config();
    config.set("skep.client.contact.timeout", "2s");
    let message = Cluster::new(&config).unwrap().tables().await.unwrap_err().to_string();
    assert!(message.contains(&format!("localhost:{}", config.get("hbase.master.port").unwrap())), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the testbed"]
async fn two_servers_on_hdfs() {
    let settings = ["hbase.client.scanner.timeout.period=2000", "hbase.server.thread.wakefrequency=250"];
    let bed = Bed::start(&["--hdfs", "--regionservers", "2", "--set", settings[0], "--set", settings[1]]);
    suite::bulk_load(&bed).await;
    tokio::join!(slow_consumers_hold_no_scanner(&bed), a_lapsed_lease_loses_no_overwritten_row(&bed));
    a_wide_row_survives_a_move(&bed).await;
    the_last_value_wins(&bed).await;
    rows_are_never_mixed(&bed).await;
    a_linked_list_survives_chaos(&bed).await;
}

async fn move_away(fixture: &Fixture, key: &[u8]) -> Result<()> {
    let Fixture { cluster, name, .. } = fixture;
    let now = cluster.regions(name).await?.into_iter().find(|region| region.range.contains(key)).unwrap().server;
    match cluster.servers().await?.into_iter().find(|server| Some(server.to_string()) != now) {
        Some(other) => cluster.move_region(name, key, &other).await,
        None => Err(Error::NotFound("a second server".into())),
    }
}

async fn slow_consumers_hold_no_scanner(bed: &Bed) {
    let fixture = Fixture::new(bed, &[]).await;
    fixture.fill(0..100).await;
    let (reader, relay) = fixture.relayed(&[], |_, _| Fault::None).await;
    let read = async |ranges: &[(usize, usize)]| {
        let ranges = ranges.iter().map(|&(start, end)| KeyRange::from_hbase(key(start), key(end))).collect();
        let mut stream = reader.stream(&Scan { ranges, ..reader.whole(Some(10)) });
        let first = stream.try_next().await.unwrap().unwrap();
        sleep(PAST_THE_LEASE).await;
        let open_scanners = relay.seen.lock().open_scanners.len();
        sleep(Duration::from_secs(1)).await;
        (keys_of(&[vec![first], stream.try_collect().await.unwrap()].concat()), open_scanners)
    };
    let (whole, two_ranges) = tokio::join!(read(&[(0, 100)]), read(&[(0, 45), (50, 100)]));
    assert_eq!((whole, two_ranges), ((keys(0..100), 0), (keys((0..45).chain(50..100)), 0)));
}

async fn a_lapsed_lease_loses_no_overwritten_row(bed: &Bed) {
    let fixture = Fixture::new(bed, &[]).await;
    let rows = keys(0..100);
    fixture.write(rows.iter().map(|row| put(row, "g:q", "old")).collect()).await;
    let late = |method: &str, count| {
        if (method, count) == ("Scan", 2) { Fault::Delay(2 * PAST_THE_LEASE) } else { Fault::None }
    };
    let (reader, _relay) = fixture.relayed(&[], late).await;
    let overwrite = async {
        sleep(PAST_THE_LEASE).await;
        fixture.write([put(&rows[90], "g:q", "new")].into_iter().collect()).await;
        fixture.cluster.flush(&fixture.name).await.unwrap();
    };
    let scan = reader.whole(Some(10));
    let (read, ()) = tokio::join!(reader.rows(&scan), overwrite);
    assert_eq!((read.len(), &*read[90]), (100, "r000090 g:q=new"));
    assert!(reader.cluster.counters().retries > 0);
}

async fn a_wide_row_survives_a_move(bed: &Bed) {
    let fixture = Fixture::new(bed, &[]).await;
    let columns: Vec<_> = (0..50_000).map(|column| format!("f:{column:05}")).collect();
    fixture.write(columns.iter().map(|column| put("wide", column, &[7; 100])).collect()).await;
    let late = |method: &str, count| {
        if (method, count) == ("Scan", 1) { Fault::Delay(2 * PAST_THE_LEASE) } else { Fault::None }
    };
    let (reader, relay) = fixture.relayed(&[], late).await;
    let move_in_mid_row = async {
        while relay.seen.lock().open_scanners.is_empty() {
            sleep(Duration::from_millis(20)).await;
        }
        move_away(&fixture, b"wide").await.unwrap();
    };
    let (row, ()) = tokio::join!(reader.table.get(b"wide"), move_in_mid_row);
    let row = row.unwrap().unwrap();
    assert!(row.cells().map(|cell| cell.key.qualifier).eq(columns.iter().map(|column| &column.as_bytes()[2..])));
    assert!(reader.cluster.counters().retries > 0);
}

async fn the_last_value_wins(bed: &Bed) {
    let fixture = Fixture::new(bed, &[&key(50)]).await;
    let lossy = |method: &str, count: usize| {
        if method == "Multi" && count.is_multiple_of(9) { Fault::Cut } else { Fault::None }
    };
    let (writer, _relay) = fixture.relayed(&[], lossy).await;
    let (rounds, is_done) = (scaled(1000), AtomicBool::new(false));
    let write = async {
        for round in 1..=rounds {
            writer.write(batch((0..100).map(|row| (key(row), round.to_string())))).await;
        }
        is_done.store(true, Relaxed);
    };
    let keep_moving = async {
        for row in [0, 99].into_iter().cycle().take_while(|_| !is_done.load(Relaxed)) {
            move_away(&fixture, key(row).as_bytes()).await.unwrap();
        }
    };
    tokio::join!(write, keep_moving);
    let expected: Vec<_> = (0..100).map(|row| format!("{} f:q={rounds}", key(row))).collect();
    assert_eq!(fixture.rows(&fixture.whole(None)).await, expected);
}

fn mixed_rows(batches: &[CellBatch], columns: usize) -> usize {
    let rows = batches.iter().flat_map(CellBatch::rows);
    rows.filter(|row| {
        row.cells().len() != columns || row.cells().map(|cell| cell.value).collect::<HashSet<_>>().len() > 1
    })
    .count()
}

async fn rows_are_never_mixed(bed: &Bed) {
    assert_eq!(mixed_rows(&[[put("r", "f:a", "1"), put("r", "g:a", "2")].into_iter().collect()], 2), 1);
    let fixture = Fixture::new(bed, &[]).await;
    let columns: Vec<_> =
        ["f", "g", "h"].iter().flat_map(|family| (0..5).map(move |n| format!("{family}:{n}"))).collect();
    let cut =
        |method: &str, count: usize| if method == "Scan" && count.is_multiple_of(7) { Fault::Cut } else { Fault::None };
    let (reader, _relay) = fixture.relayed(&[], cut).await;
    let mut in_parts = reader.whole(Some(2));
    in_parts.tuning.cells_per_result = Some(4);

    let end = Instant::now() + Duration::from_secs(scaled(60) as u64);
    let write = async |seed| {
        let mut random = StdRng::seed_from_u64(SEED + seed);
        while Instant::now() < end {
            let (row, value) = (key(random.random_range(0..5)), random.random::<[u8; 8]>());
            fixture.write(columns.iter().map(|column| put(&row, column, &value)).collect()).await;
        }
    };
    let read = async |_| {
        let mut rows = 0;
        while Instant::now() < end {
            let batches = reader.batches(&in_parts).await.unwrap();
            assert_eq!(mixed_rows(&batches, columns.len()), 0);
            rows += keys_of(&batches).len();
        }
        assert!(rows > 0);
    };
    let flush = async {
        while Instant::now() < end {
            sleep(Duration::from_secs(1)).await;
            fixture.cluster.flush(&fixture.name).await.unwrap();
        }
    };
    tokio::join!(join_all([0, 1].map(write)), join_all([0, 1].map(read)), flush);
}

/// How many rows there are, and how many of them some row's value names. Keys must strictly ascend.
fn count_links(batches: &[CellBatch]) -> (usize, usize) {
    let cells = || batches.iter().flat_map(CellBatch::cells);
    assert!(cells().map(|cell| cell.key.row).is_sorted_by(|a, b| a < b));
    let links: HashSet<_> = cells().map(|cell| cell.value).collect();
    (cells().count(), cells().filter(|cell| links.contains(cell.key.row)).count())
}

/// Each layer of random keys points at the layer before, and in the end the first points at the last. An action of
/// chaos runs beside every layer and every scan.
async fn a_linked_list_survives_chaos(bed: &Bed) {
    const LAYERS: usize = 25;
    assert_eq!(count_links(&[batch([("a", "b"), ("b", "lost")])]), (2, 1));
    println!("seed {SEED}");
    let fixture = Fixture::new(bed, &["@", "`"]).await;
    let (mut random, width) = (StdRng::seed_from_u64(SEED), scaled(40_000));
    let layers: Vec<Vec<[u8; 16]>> = (0..LAYERS).map(|_| (0..width).map(|_| random.random()).collect()).collect();
    let mut done = [0; 5];
    let mut disturb = async |step: usize| {
        let (Fixture { cluster, name, .. }, key) = (&fixture, random.random::<[u8; 2]>());
        let outcome = match step % 5 {
            0 => cluster.merge(name, &key).await,
            1 => cluster.flush(name).await,
            2 => cluster.split(name, &key).await,
            3 => cluster.compact(name, &key, true).await,
            _ => move_away(&fixture, &key).await,
        };
        // HBase refuses some, such as a split of a region that has just split.
        done[step % 5] += usize::from(outcome.inspect_err(|error| println!("refused: {error}")).is_ok());
    };

    for step in 0..=LAYERS {
        let before = &layers[(step + LAYERS - 1) % LAYERS];
        let link = |node: usize| if step == 0 { &[][..] } else { &before[node][..] };
        let mut rows: Vec<_> = layers[step % LAYERS].iter().enumerate().map(|(node, key)| (key, link(node))).collect();
        rows.sort();
        tokio::join!(fixture.write(batch(rows)), disturb(step));
        if step == LAYERS / 2 {
            bed.run("down", &["regionserver1"]);
            fixture.write(batch(layers[0].iter().map(|key| (key, "")))).await;
            bed.run("up", &[""; 0]);
        }
    }

    let nodes = LAYERS * width;
    let mut stream = fixture.stream(&fixture.whole(Some(100)));
    let mut batches = Vec::new();
    while let Some(batch) = stream.try_next().await.unwrap() {
        batches.push(batch);
        let interval = (nodes / 100 / 8).max(1);
        match (batches.len() % interval, batches.len() / interval) {
            (0, 6) => {
                let last = batches.last().unwrap().rows().next_back().unwrap().key();
                let regions = fixture.cluster.regions(&fixture.name).await.unwrap();
                let serving = regions.into_iter().find(|region| region.range.contains(last)).unwrap().server.unwrap();
                let servers = fixture.cluster.servers().await.unwrap();
                let index = servers.iter().position(|server| server.to_string() == serving).unwrap();
                bed.run("down", &[format!("regionserver{}", index + 1)]);
            }
            (0, step @ 1..6) => disturb(step).await,
            _ => {}
        }
    }
    assert_eq!(count_links(&batches), (nodes, nodes));
    assert_eq!(bed.judge("LinkedList", &[fixture.name.to_string()]).trim(), format!("{nodes} {nodes}"));
    assert!(done.iter().all(|&times| times > 0) && fixture.cluster.counters().retries > 0, "{done:?}");
}

#[tokio::test]
#[ignore = "needs the testbed"]
async fn a_skip_scan_of_many_events() {
    super::hints::one_day_of_many(&Bed::shared()).await;
}
