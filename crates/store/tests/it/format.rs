//! What is on the disk. `tests/version-1` is what [`fill`] left under format version 1, and never changes.

use std::path::Path;

use skep_model::*;
use skep_testkit::{copy_tree, files_under};
use tempfile::TempDir;

use crate::support::*;

async fn fill(dir: &Path) {
    let store = open(dir);
    create(&store).await;
    bulk_load(&store, "t", &[put("a", "f", "loaded"), put("b", "f", "deleted")]).await.unwrap();
    store.snapshot(&name("t"), "s", None).await.unwrap();
    mutate(&store, "t", &[delete("b", "f"), put("z", "g", "logged")]).await.unwrap();
}

#[tokio::test]
async fn a_store_of_version_1_works_as_a_new_one_does() {
    let (old, new) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    copy_tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/version-1"), old.path());
    fill(new.path()).await;
    for dir in [old, new] {
        let store = open(dir.path());
        mutate(&store, "t", &[put("c", "f", "new")]).await.unwrap();
        store.compact(&name("t"), true).await.unwrap();
        store.clone_snapshot("s", &name("u")).await.unwrap();
        assert!(contents(&store, "t").await.values().eq(["loaded", "new", "logged"]));
        assert!(contents(&store, "u").await.values().eq(["loaded", "deleted"]));
    }
}

#[tokio::test]
async fn a_newer_version_is_refused() {
    let dir = TempDir::new().unwrap();
    fill(dir.path()).await;
    rusqlite::Connection::open(dir.path().join("store.db")).unwrap().pragma_update(None, "user_version", 2).unwrap();
    assert!(open(dir.path()).tables().await.unwrap_err().to_string().contains("format version 2"));
}

#[tokio::test]
async fn a_damaged_log_is_an_error() {
    let dir = TempDir::new().unwrap();
    fill(dir.path()).await;
    let path = dir.path().join("store.db");
    let mut bytes = std::fs::read(&path).unwrap();
    let value = bytes.windows(6).position(|window| window == b"logged").unwrap();
    bytes[value] ^= 1;
    std::fs::write(&path, bytes).unwrap();
    assert!(matches!(open(dir.path()).open(&name("t")).await, Err(Error::Corrupt { .. })));
}

#[tokio::test]
async fn a_directory_of_other_things_is_left_alone() {
    let (foreign, orphaned) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    std::fs::write(foreign.path().join("hbase.id"), "PBUF").unwrap();
    fill(orphaned.path()).await;
    std::fs::remove_file(orphaned.path().join("store.db")).unwrap();
    for dir in [foreign, orphaned] {
        let before = files_under(dir.path());
        let error = open(dir.path()).create_table(&schema("t"), &[]).await.unwrap_err();
        assert!(error.to_string().contains("is not an embedded store"), "{error}");
        assert_eq!(files_under(dir.path()), before);
    }
}
