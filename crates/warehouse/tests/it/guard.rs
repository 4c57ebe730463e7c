use std::os::unix::fs::symlink;

use skep_fs::UrlExt;
use skep_warehouse::TableDir;

use crate::fixture::{Fixture, assert_fails};

#[tokio::test]
async fn an_export_replaces_only_output() {
    let at = Fixture::local();
    for path in ["t/000000_0", "t/000001_0.gz", "t/_SUCCESS", "t/.000000_0.crc", "t/d=1/part-00000-a.orc"] {
        at.put(path, "old").await;
    }
    for foreign in ["notes.txt", ".profile", "d=1/notes.txt", "photos/000000_0"] {
        at.put(&format!("t/{foreign}"), "mine").await;
        let culprit = foreign.trim_end_matches("/000000_0");
        assert_fails(at.warehouse().begin_export(&at.table.url).await, &format!("{culprit} was not written by skep"));
        at.files.delete(&at.url(&format!("t/{culprit}"))).await.unwrap();
    }
    let export = at.warehouse().begin_export(&at.table.url).await.unwrap();
    let changes = at.stage(&export, &[("", &["new"], true)]).await.unwrap();
    export.commit(changes).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["000000_0:new"]);
}

#[tokio::test]
async fn a_file_that_appears_during_an_export_stops_its_commit() {
    let at = Fixture::local();
    let export = at.warehouse().begin_export(&at.table.url).await.unwrap();
    let changes = at.stage(&export, &[("", &["new"], true)]).await.unwrap();
    at.put("t/notes.txt", "mine").await;
    assert_fails(export.commit(changes).await, "notes.txt");
    assert_eq!(at.on_disk("t").await, ["notes.txt:mine"]);
}

#[tokio::test]
async fn protected_paths_and_their_parents_are_refused_under_any_name() {
    let at = Fixture::local();
    at.put("safe/hbase/000000_0", "x").await;
    symlink(at.url("safe").local_path().unwrap(), at.url("link").local_path().unwrap()).unwrap();
    for path in ["safe/hbase", "safe", "", "link", "link/hbase"] {
        let table = TableDir { url: at.url(path), created_by_skep: true };
        assert_fails(at.warehouse().begin_export(&table.url).await, "hbase is protected");
        assert_fails(at.warehouse().remove(&table, &table.url, true).await, "hbase is protected");
    }
    assert_eq!(at.on_disk("safe").await, ["hbase/000000_0:x"]);
}

#[tokio::test]
async fn raw_input_outlives_drop_purge_and_overwrite() {
    let mut at = Fixture::local();
    at.table.created_by_skep = false;
    at.put("t/pagecounts.gz", "raw").await;
    assert!(!at.warehouse().remove(&at.table, &at.table.url, false).await.unwrap());
    assert_fails(at.warehouse().remove(&at.table, &at.table.url, true).await, "pagecounts.gz");
    assert_fails(at.write(&at.warehouse(), &[("", &[], true)]).await, "pagecounts.gz");
    at.write(&at.warehouse(), &[("", &["added"], false)]).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["000000_0:added", "pagecounts.gz:raw"]);

    at.files.delete(&at.url("t/pagecounts.gz")).await.unwrap();
    assert!(at.warehouse().remove(&at.table, &at.table.url, true).await.unwrap());
    assert!(at.on_disk("").await.is_empty());
}

#[tokio::test]
async fn deleting_follows_no_link() {
    let at = Fixture::local();
    at.put("raw/input", "raw").await;
    at.put("t/old", "old").await;
    let link = |path| symlink(at.url("raw").local_path().unwrap(), at.url(path).local_path().unwrap()).unwrap();
    link("t/d=1");
    assert_fails(at.write(&at.warehouse(), &[("d=1", &["new"], true)]).await, "input was not written by skep");
    at.write(&at.warehouse(), &[("", &["new"], true)]).await.unwrap();
    assert_eq!(at.on_disk("t").await, ["000000_0:new"]);
    link("t/d=2");
    assert!(at.warehouse().remove(&at.table, &at.table.url, false).await.unwrap());
    assert_eq!(at.on_disk("").await, ["raw/input:raw"]);
}
