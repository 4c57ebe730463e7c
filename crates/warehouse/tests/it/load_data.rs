use skep_model::Result;
use skep_warehouse::{Committed, LoadData};

use crate::fixture::{Fixture, assert_fails};

async fn load(at: &Fixture, source: &str, keep_source: bool, overwrite: bool) -> Result<Committed> {
    let load = LoadData { source: at.url(source), dir: at.table.url.clone(), keep_source, overwrite };
    let (warehouse, table) = (at.warehouse(), at.table.clone());
    tokio::spawn(async move { warehouse.load_data(&table, &load).await }).await.unwrap()
}

pub async fn check_copies_and_moves(at: &Fixture) {
    for (path, text) in [("in/1/kv.txt", "1"), ("in/2/kv.txt", "2"), ("in/2/_SUCCESS", ""), ("in/2/more", "3")] {
        at.put(path, text).await;
    }
    load(at, "in/1/kv.txt", true, false).await.unwrap();
    load(at, "in/*/k?.{txt,csv}", true, false).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["kv.txt:1", "kv_copy_1.txt:1", "kv_copy_2.txt:2"]);
    load(at, "in/2", false, true).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["kv.txt:2", "more:3"]);
    assert_eq!(at.on_disk("in").await, ["1/kv.txt:1", "2/_SUCCESS:"]);
}

#[tokio::test]
async fn no_file_replaces_its_namesake_unless_it_overwrites() {
    check_copies_and_moves(&Fixture::local()).await;
}

#[tokio::test]
async fn a_table_loads_its_own_files() {
    let at = Fixture::local();
    at.put("t/a", "a").await;
    at.put("t/b", "b").await;
    load(&at, "t/a", false, false).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["a:a", "b:b"]);
    load(&at, "t/b", true, false).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["a:a", "b:b", "b_copy_1:b"]);
    load(&at, "t/[ab]", false, true).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["a:a", "b:b"]);
}

#[tokio::test]
async fn a_bad_source_changes_nothing() {
    let at = Fixture::local();
    at.put("t/old", "old").await;
    at.put("in/a", "a").await;
    at.put("in/nested/b", "b").await;
    assert_fails(load(&at, "in/*.csv", false, true).await, "no files match");
    assert_fails(load(&at, "absent/a", false, true).await, "no files match");
    assert_fails(load(&at, "in", false, true).await, "holds the directory");
    assert_eq!(at.on_disk("").await, ["in/a:a", "in/nested/b:b", "t/old:old"]);
}
