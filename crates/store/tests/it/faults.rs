//! Each kind of change, with the disk failing at each of its calls in turn.

use std::path::Path;

use skep_fs::{FaultyDisk, FileSystems, Operation};
use skep_model::*;
use skep_snapshot::{ReadOptions, Root};
use skep_store::Store;
use skep_testkit::copy_tree;
use tempfile::TempDir;

use crate::support::*;

/// Every table and snapshot with its cells, and the number of HFiles once a writer has swept.
async fn state(dir: &Path) -> (Vec<(String, Contents)>, usize) {
    let store = open(dir);
    let mut all = Vec::new();
    for table in store.tables().await.unwrap() {
        store.set_enabled(&table, true).await.unwrap();
        all.push((table.to_string(), contents(&store, table.name()).await));
    }
    let root = Root::new(FileSystems::default(), store.root().await.unwrap());
    for snapshot in root.names().await.unwrap() {
        let source = root.open(&snapshot, &ReadOptions::default()).await.unwrap();
        all.push((snapshot, contents_of(&*source).await));
    }
    (all, data_files(dir))
}

/// A change takes place whole if it succeeds, and whole or not at all if it fails. Nothing is left behind.
async fn survives(change: impl AsyncFn(&Store) -> Result<()>) {
    let start = TempDir::new().unwrap();
    let store = open(start.path());
    create(&store).await;
    store.create_table(&schema("doomed"), &[]).await.unwrap();
    bulk_load(&store, "doomed", &[put("a", "f", 0)]).await.unwrap();
    store.set_enabled(&name("doomed"), false).await.unwrap();
    for value in [0, 1] {
        bulk_load(&store, "t", &[put("a", "f", value)]).await.unwrap();
    }
    mutate(&store, "t", &[put("b", "f", 2)]).await.unwrap();
    store.snapshot(&name("t"), "old", None).await.unwrap();

    let attempt = async |disk| {
        let dir = TempDir::new().unwrap();
        copy_tree(start.path(), dir.path());
        let result =
            change(&Store::with_options(FileSystems::default().with_faults(disk), dir.path(), options()).unwrap())
                .await;
        (result.is_ok(), state(dir.path()).await)
    };
    let (_, old) = attempt(FaultyDisk::fail_from(1)).await;
    let sound = FaultyDisk::new(|_, _, _| false);
    let (succeeded, new) = attempt(sound.clone()).await;
    assert!(succeeded && old != new);
    for call in 1..=sound.calls() {
        for disk in [FaultyDisk::fail_nth(call), FaultyDisk::fail_from(call)] {
            let (succeeded, found) = attempt(disk).await;
            assert!(found == new || (!succeeded && found == old), "call {call}, success {succeeded}: {found:?}");
        }
    }
}

#[tokio::test]
async fn a_flushing_insert() {
    let edits = [put("a", "f", "x".repeat(2000)), put("z", "g", 3)];
    survives(async |store| mutate(store, "t", &edits).await).await;
}

#[tokio::test]
async fn a_bulk_load() {
    survives(async |store| bulk_load(store, "t", &[delete("a", "f"), put("z", "g", 3)]).await).await;
}

#[tokio::test]
async fn a_compaction() {
    survives(async |store| store.compact(&name("t"), true).await).await;
}

#[tokio::test]
async fn a_snapshot() {
    survives(async |store| store.snapshot(&name("t"), "new", None).await).await;
}

#[tokio::test]
async fn a_clone() {
    survives(async |store| store.clone_snapshot("old", &name("clone")).await).await;
}

#[tokio::test]
async fn the_deletion_of_a_snapshot() {
    survives(async |store| store.delete_snapshot("old").await).await;
}

#[tokio::test]
async fn the_deletion_of_a_table() {
    survives(async |store| store.delete_table(&name("doomed")).await).await;
}

#[tokio::test]
async fn nothing_is_committed_before_its_files_and_their_directory_are_synced() {
    let dir = TempDir::new().unwrap();
    create(&open(dir.path())).await;
    bulk_load(&open(dir.path()), "t", &[put("a", "f", "old")]).await.unwrap();
    for (sync, of) in [(Operation::Finish, "_SeqId_"), (Operation::SyncDir, "/tables/")] {
        let disk = FaultyDisk::new(move |_, operation, url| operation == sync && url.path().contains(of));
        let store = Store::with_options(FileSystems::default().with_faults(disk), dir.path(), options()).unwrap();
        assert!(mutate(&store, "t", &[put("a", "f", "new".repeat(1000))]).await.is_err());
        assert_eq!((contents(&store, "t").await["a/f:q"].as_str(), data_files(dir.path())), ("old", 1));
    }
}

#[tokio::test]
async fn the_creation_of_the_store() {
    for call in 1.. {
        let (dir, disk) = (TempDir::new().unwrap(), FaultyDisk::fail_from(call));
        let faulty = Store::new(FileSystems::default().with_faults(disk), dir.path()).unwrap();
        let first = faulty.id().await;
        let id = open(dir.path()).id().await.unwrap();
        if let Ok(first) = first {
            return assert_eq!(first, id);
        }
    }
}
