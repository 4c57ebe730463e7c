use std::sync::Arc;
use std::time::Duration;

use skep_fs::{UrlExt, local_url};
use skep_warehouse::Change;

use crate::fixture::{Fixture, assert_fails};

pub async fn check_appends_and_overwrites(at: &Fixture) {
    let warehouse = at.warehouse();
    assert!(warehouse.create_directory(&at.table.url).await.unwrap());
    assert!(!warehouse.create_directory(&at.table.url).await.unwrap());
    assert!(at.read(&warehouse).await.unwrap().is_empty());

    let days = [("d=1", &["a", "b"][..], false), ("d=2", &["c"], false), ("d=3%2F x", &["d"], false)];
    at.write(&warehouse, &days).await.unwrap();
    at.put("t/d=2/_SUCCESS", "").await;
    at.put("t/d=2/.000000_0.crc", "sum").await;
    at.write(&warehouse, &[("d=1", &["e"], false), ("d=2", &["f"], true)]).await.unwrap();
    let expected = ["d=1/000000_0:a", "d=1/000001_0:b", "d=1/000002_0:e", "d=2/000001_0:f", "d=3%2F x/000000_0:d"];
    assert_eq!(at.read(&warehouse).await.unwrap(), expected);
    assert_eq!(at.on_disk("t").await, expected);
    let found = warehouse.discover_partitions(&at.table.url, &["d"]).await.unwrap();
    let values: Vec<_> = found.partitions.iter().map(|partition| partition.values[0].as_deref().unwrap()).collect();
    assert_eq!(values, ["1", "2", "3/ x"]);

    at.write(&warehouse, &[("d=1", &[], true)]).await.unwrap();
    assert_eq!(warehouse.list(&at.table.url, &[at.url("t/d=1")]).await.unwrap(), [[]]);
    assert!(warehouse.remove(&at.table, &at.url("t/d=1"), false).await.unwrap());
    assert_eq!(warehouse.discover_partitions(&at.table.url, &["d"]).await.unwrap().partitions.len(), 2);
    at.write(&warehouse, &[("", &["g"], true)]).await.unwrap();
    assert_eq!(at.read(&warehouse).await.unwrap(), ["000000_0:g"]);
    assert_eq!(at.on_disk("t").await, ["000000_0:g"]);
    assert!(warehouse.remove(&at.table, &at.table.url, false).await.unwrap());
    assert_fails(at.read(&warehouse).await, "/t does not exist");
}

#[tokio::test]
async fn only_the_named_directories_change() {
    check_appends_and_overwrites(&Fixture::local()).await;
}

#[tokio::test]
async fn a_table_overwrites_itself_and_unnamed_attempts_are_dropped() {
    let at = Fixture::local();
    let warehouse = at.warehouse();
    at.write(&warehouse, &[("", &["old"], false)]).await.unwrap();
    let transaction = warehouse.begin(&at.table).await.unwrap();
    at.stage(&transaction, &[("", &["a lost attempt"], true)]).await.unwrap();
    assert_eq!(at.read(&warehouse).await.unwrap(), ["000000_0:old"]);
    let file = transaction.staging().new_file(".snappy.parquet").unwrap();
    at.files.write(&file, "new").await.unwrap();
    let change = Change { dir: at.table.url.clone(), files: vec![file], overwrite: true };
    assert_eq!(transaction.commit(vec![change]).await.unwrap().files, [at.url("t/000001_0.snappy.parquet")]);
    assert_eq!(at.on_disk("t").await, ["000001_0.snappy.parquet:new"]);
}

#[tokio::test]
async fn dropped_aborted_and_killed_transactions_leave_nothing() {
    let at = Fixture::local();
    let warehouse = at.warehouse();
    warehouse.begin(&at.table).await.unwrap().abort().await.unwrap();
    assert!(!at.files.exists(&at.table.url).await.unwrap());

    let transaction = warehouse.begin(&at.table).await.unwrap();
    let staged = at.stage(&transaction, &[("", &["x"], false)]).await.unwrap();
    drop(transaction);
    assert!(at.on_disk("t").await.is_empty());

    let killed = staged[0].files[0].parent().unwrap().file_name();
    at.put(&format!("t/{killed}/half"), "x").await;
    at.put("t/.skep-of-another-machine/half", "y").await;
    at.write(&warehouse, &[]).await.unwrap();
    assert_eq!(at.on_disk("t").await, [".skep-of-another-machine/half:y"]);
}

#[tokio::test]
async fn a_second_writer_waits_and_then_names_the_holder() {
    let at = Fixture::local();
    let _first = at.warehouse().begin(&at.table).await.unwrap();
    assert_fails(at.warehouse().begin(&at.table).await, &format!("by process {};", std::process::id()));
    assert!(at.read(&at.warehouse()).await.unwrap().is_empty());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 3)]
async fn a_reader_beside_two_overwriters_lists_one_commit() {
    let at = Arc::new(Fixture::local());
    let warehouse = at.warehouse().with_lock_wait(Duration::from_secs(60));
    let overwrite = |rounds| {
        let (at, warehouse) = (at.clone(), warehouse.clone());
        tokio::spawn(async move {
            for _ in 0..rounds {
                at.write(&warehouse, &[("d=1", &["x"], true), ("d=2", &["x"], true)]).await.unwrap();
            }
        })
    };
    overwrite(1).await.unwrap();
    let writers = [overwrite(15), overwrite(15)];
    while !writers.iter().all(|writer| writer.is_finished()) {
        let files = warehouse.list(&at.table.url, &[at.url("t/d=1"), at.url("t/d=2")]).await.unwrap().concat();
        assert!(files.len() == 2 && files[0].name() == files[1].name(), "{files:?}");
        tokio::time::sleep(Duration::from_micros(100)).await;
    }
    assert_eq!(at.on_disk("t").await, ["d=1/000030_0:x", "d=2/000030_0:x"]);
}

pub async fn check_partition_on_local_disk(at: &Fixture) {
    let elsewhere = local_url(at.home.path().join("elsewhere")).unwrap();
    for text in ["old", "new"] {
        let transaction = at.warehouse().begin(&at.table).await.unwrap();
        let change = at.stage(&transaction, &[("", &[text], true)]).await.unwrap().remove(0);
        transaction.commit(vec![Change { dir: elsewhere.clone(), ..change }]).await.unwrap();
    }
    let [file] = &at.files.list(&elsewhere).await.unwrap()[..] else { panic!("one file is left") };
    assert_eq!(at.files.read(&file.url).await.unwrap(), "new");
}

#[tokio::test]
async fn a_partition_may_lie_outside_its_table() {
    check_partition_on_local_disk(&Fixture::local()).await;
}
