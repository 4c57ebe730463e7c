//! Each kind of change, with the disk failing at each of its calls in turn.

use std::path::Path;

use skep_fs::{FaultyDisk, FileSystems, Operation, local_url};
use skep_hfile::{HFile, check};
use skep_model::*;
use skep_snapshot::{ReadOptions, Root};
use skep_store::Store;
use skep_testkit::{VolatileDisk, copy_tree, files_under};
use tempfile::TempDir;

use crate::support::*;

/// Each table's regions and cells, each snapshot's cells, and the number of HFiles.
type State = (Vec<(String, usize, Contents)>, usize);

fn store_on(disk: std::sync::Arc<FaultyDisk>, dir: &Path) -> Store {
    Store::with_options(FileSystems::default().with_faults(disk), dir, options()).unwrap()
}

/// The next writer of each table sweeps.
async fn recover(store: &Store) -> Result<()> {
    for table in store.tables().await? {
        store.set_enabled(&table, true).await?;
    }
    Ok(())
}

/// After a recovery. Every HFile must pass its check.
async fn state(dir: &Path) -> Result<State> {
    let (store, files, mut all) = (open(dir), FileSystems::default(), Vec::new());
    recover(&store).await?;
    for table in store.tables().await? {
        let regions = store.regions(&table).await?.len();
        all.push((table.to_string(), regions, try_contents_of(&*store.open(&table).await?).await?));
    }
    let root = Root::new(files.clone(), store.root().await?);
    for snapshot in root.names().await? {
        let source = root.open(&snapshot, &ReadOptions::default()).await?;
        all.push((snapshot, 0, try_contents_of(&*source).await?));
    }
    for path in files_under(dir).iter().filter(|path| path.to_string_lossy().contains("_SeqId_")) {
        check(&HFile::open(files.open(&local_url(path)?).await?).await?).await?;
    }
    Ok((all, data_files(dir)))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Once,
    FromThenOn,
    PowerCut,
}

async fn survives(change: impl AsyncFn(&Store) -> Result<()>) {
    try_each_call(change, None).await.unwrap();
}

/// A change takes place whole if it succeeds, and whole or not at all if it fails. Nothing is left behind, even if
/// the first recovery fails too. The `ignored` kind of sync does nothing.
async fn try_each_call(change: impl AsyncFn(&Store) -> Result<()>, ignored: Option<Operation>) -> Result<(), String> {
    let start = TempDir::new().unwrap();
    let store = open(start.path());
    create(&store).await;
    store.create_table(&schema("doomed"), &[]).await.unwrap();
    bulk_load(&store, "doomed", &[put("a", "f", 0)]).await.unwrap();
    store.snapshot(&name("doomed"), "early", None).await.unwrap();
    mutate(&store, "doomed", &[put("b", "f", 0)]).await.unwrap();
    store.set_enabled(&name("doomed"), false).await.unwrap();
    for value in [0, 1] {
        bulk_load(&store, "t", &[put("a", "f", value)]).await.unwrap();
    }
    mutate(&store, "t", &[put("b", "f", 2)]).await.unwrap();
    store.snapshot(&name("t"), "old", None).await.unwrap();

    let attempt = async |fault, first: u64| {
        let dir = TempDir::new().unwrap();
        copy_tree(start.path(), dir.path());
        let volatile = VolatileDisk::watch(dir.path());
        let disk = volatile.faults(ignored, move |call| call == first || (call > first && fault != Fault::Once));
        let succeeded = change(&store_on(disk.clone(), dir.path())).await.is_ok();
        if fault == Fault::PowerCut {
            volatile.cut_power();
        }
        let _ = recover(&store_on(FaultyDisk::fail_from(1 + first % 17), dir.path())).await;
        let found = state(dir.path()).await.map_err(|error| format!("{fault:?} at call {first}: {error}"))?;
        Ok::<_, String>((succeeded, found, disk.calls()))
    };
    let (_, old, _) = attempt(Fault::FromThenOn, 1).await?;
    let (succeeded, new, calls) = attempt(Fault::Once, u64::MAX).await?;
    assert!(succeeded && old != new);
    // Backwards, since a missing sync shows at the end.
    for call in (1..=calls + 1).rev() {
        for fault in [Fault::Once, Fault::FromThenOn, Fault::PowerCut] {
            let (succeeded, found, _) = attempt(fault, call).await?;
            if found != new && (succeeded || found != old) {
                return Err(format!("{fault:?} at call {call}, success {succeeded}: {found:?}"));
            }
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_check_notices_a_missing_sync_and_half_a_change() {
    for sync in [Operation::Finish, Operation::SyncDir] {
        try_each_call(async |store| store.flush(&name("t")).await, Some(sync)).await.unwrap_err();
    }
    let in_halves = async |store: &Store| {
        bulk_load(store, "t", &[put("y", "f", 1)]).await?;
        bulk_load(store, "t", &[put("z", "f", 1)]).await
    };
    try_each_call(in_halves, None).await.unwrap_err();
}

#[tokio::test]
async fn a_flush() {
    survives(async |store| store.flush(&name("t")).await).await;
}

#[tokio::test]
async fn a_split() {
    survives(async |store| store.split_at(&name("t"), b"b").await).await;
}

#[tokio::test]
async fn a_truncation() {
    survives(async |store| store.truncate(&name("doomed"), true).await).await;
}

#[tokio::test]
async fn a_restore() {
    survives(async |store| store.restore_snapshot("early", &name("doomed")).await).await;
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
