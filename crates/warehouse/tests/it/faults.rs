//! Fails each call of a commit in turn.

use std::sync::Arc;

use skep_fs::{FaultyDisk, Operation, UrlExt};
use skep_model::Result;
use skep_testkit::VolatileDisk;
use skep_warehouse::{Committed, LoadData, Warehouse};

use crate::fixture::{Fixture, assert_fails};

#[derive(Clone, Copy, Debug)]
pub enum Statement {
    OverwritePartitions,
    /// Moves files in, one of them in the place of an old one.
    LoadOverwrite,
}

const SOURCES: [&str; 2] = ["a:new a", "b:new b"];

impl Statement {
    async fn prepare(self, at: &Fixture) {
        for (path, text) in [("t/d=1/a", "old a"), ("t/d=1/sub/c", "old c"), ("t/d=2/x", "kept")] {
            at.put(path, text).await;
        }
        at.put("in/a", "new a").await;
        at.put("in/b", "new b").await;
    }

    async fn run(self, at: &Fixture, warehouse: &Warehouse) -> Result<Committed> {
        match self {
            Self::OverwritePartitions => {
                at.write(warehouse, &[("d=1", &["p", "q"], true), ("d=3", &["r"], true)]).await
            }
            Self::LoadOverwrite => {
                let load = LoadData { source: at.url("in"), dir: at.url("t/d=1"), keep_source: false, overwrite: true };
                warehouse.load_data(&at.table, &load).await
            }
        }
    }

    /// The table and the source directory.
    fn state(self, committed: bool) -> (Vec<&'static str>, &'static [&'static str]) {
        match (self, committed) {
            (_, false) => (vec!["d=1/a:old a", "d=1/sub/c:old c", "d=2/x:kept"], &SOURCES),
            (Self::OverwritePartitions, true) => {
                (vec!["d=1/000000_0:p", "d=1/000001_0:q", "d=2/x:kept", "d=3/000000_0:r"], &SOURCES)
            }
            (Self::LoadOverwrite, true) => (vec!["d=1/a:new a", "d=1/b:new b", "d=2/x:kept"], &[]),
        }
    }
}

/// Fails every `step`th call, and then a call of the recovery too.
pub async fn check_each_call(new: impl Fn() -> Fixture, fault: fn(u64) -> Arc<FaultyDisk>, step: usize) {
    check_with(new, |_, call| (fault(call), None), step).await;
}

/// With a volatile disk, the power is cut after each attempt.
async fn check_with(
    new: impl Fn() -> Fixture,
    fault: impl Fn(&mut Fixture, u64) -> (Arc<FaultyDisk>, Option<Arc<VolatileDisk>>),
    step: usize,
) {
    for statement in [Statement::OverwritePartitions, Statement::LoadOverwrite] {
        let mut outcomes = [0, 0];
        for call in (1..).step_by(step) {
            let mut at = new();
            statement.prepare(&at).await;
            let (disk, volatile) = fault(&mut at, call);
            let result = statement.run(&at, &at.warehouse_on(at.files.with_faults(disk.clone()))).await;
            volatile.iter().for_each(|disk| disk.cut_power());
            let context = format!("{statement:?}, call {call}: {result:?}");

            let _ = at.read(&at.warehouse_on(at.files.with_faults(FaultyDisk::fail_from(call % 23 + 3)))).await;
            let listed = at.read(&at.warehouse()).await.unwrap();
            let in_doubt = result.as_ref().is_err_and(|error| error.to_string().contains("settles which"));
            let committed = if in_doubt { listed == statement.state(true).0 } else { result.is_ok() };
            let (table, sources) = statement.state(committed);
            assert_eq!(listed, table, "{context}");
            let visible: Vec<_> = at.on_disk("t").await.into_iter().filter(|file| !file.starts_with('.')).collect();
            assert_eq!(visible, table, "as other engines see it; {context}");
            assert_eq!(at.on_disk("in").await, sources, "{context}");

            at.warehouse().begin(&at.table).await.unwrap().abort().await.unwrap();
            assert_eq!(at.on_disk("t").await, table, "after the next writer; {context}");
            outcomes[usize::from(committed)] += 1;
            if disk.failures() == 0 {
                break;
            }
        }
        assert!(outcomes[0] > 1 && outcomes[1] > 1, "{outcomes:?}");
    }
}

#[tokio::test]
async fn one_failed_call_leaves_all_old_or_all_new() {
    check_each_call(Fixture::local, FaultyDisk::fail_nth, 1).await;
}

#[tokio::test]
async fn a_crash_leaves_all_old_or_all_new() {
    check_each_call(Fixture::local, FaultyDisk::fail_from, 1).await;
}

async fn check_power_cuts(ignored: Option<Operation>) {
    let fault = |at: &mut Fixture, first| {
        let volatile = VolatileDisk::watch(&at.root.local_path().unwrap());
        // The new files are written, and synced, through these.
        at.files = at.files.with_faults(volatile.faults(None, |_| false));
        (volatile.faults(ignored, move |call| call >= first), Some(volatile))
    };
    check_with(Fixture::local, fault, 1).await;
}

#[tokio::test]
async fn a_power_cut_leaves_all_old_or_all_new() {
    check_power_cuts(None).await;
}

#[tokio::test]
#[should_panic = "OverwritePartitions, call"]
async fn the_check_notices_a_missing_sync() {
    check_power_cuts(Some(Operation::SyncDir)).await;
}

/// Stops an overwrite for good at the first `operation` on a path that ends in `name`.
async fn crash_at(operation: Operation, name: &'static str) -> Fixture {
    let at = Fixture::local();
    Statement::OverwritePartitions.prepare(&at).await;
    let crashed = std::sync::OnceLock::new();
    let disk = FaultyDisk::new(move |_, called, url| {
        if called == operation && url.file_name() == name {
            crashed.get_or_init(|| ());
        }
        crashed.get().is_some()
    });
    let _ = Statement::OverwritePartitions.run(&at, &at.warehouse_on(at.files.with_faults(disk))).await;
    assert!(at.files.exists(&at.url("t/.skep-journal")).await.unwrap());
    at
}

#[tokio::test]
async fn a_reader_without_write_access_sees_one_side_of_a_cut_commit() {
    for (operation, name, committed) in [(Operation::Create, "committed", false), (Operation::Delete, "c", true)] {
        let at = crash_at(operation, name).await;
        let read_only = FaultyDisk::new(|_, operation, _| matches!(operation, Operation::Delete | Operation::Rename));
        let listed = at.read(&at.warehouse_on(at.files.with_faults(read_only))).await.unwrap();
        assert_eq!(listed, Statement::OverwritePartitions.state(committed).0);
        assert!(at.on_disk("t").await.len() > listed.len() + 1);
    }
}

#[tokio::test]
async fn another_home_recovers_only_once_the_writer_is_gone() {
    let at = crash_at(Operation::Create, "committed").await;
    let other = Warehouse::new(at.files.clone(), at.home.path().join("other"), Vec::new());
    let other = other.with_lock_wait(std::time::Duration::ZERO);
    let locks = std::fs::read_dir(at.home.path().join("locks")).unwrap().map(|entry| entry.unwrap().path());
    let lock = locks.into_iter().find(|path| path.extension().unwrap() == "lock").unwrap();
    let alive = std::fs::File::open(lock).unwrap();
    alive.lock().unwrap();

    let old = Statement::OverwritePartitions.state(false).0;
    assert_eq!(at.read(&other).await.unwrap(), old);
    assert_fails(other.begin(&at.table).await, "under way or unfinished");
    drop(alive);
    assert_eq!(at.read(&other).await.unwrap(), old);
    assert_eq!(at.on_disk("t").await, old);
}

#[tokio::test]
async fn recovery_spares_a_file_that_was_replaced_since() {
    let at = crash_at(Operation::Delete, "a").await;
    at.files.delete(&at.url("t/d=1/a")).await.unwrap();
    at.put("t/d=1/a", "written by another engine").await;
    assert!(at.read(&at.warehouse()).await.unwrap().contains(&"d=1/a:written by another engine".into()));
}

#[tokio::test]
async fn a_copied_journal_does_not_reach_the_original() {
    let at = crash_at(Operation::Create, "committed").await;
    let before = at.on_disk("t").await;
    at.put("copy/x", "x").await;
    at.files.copy(&at.url("t/.skep-journal"), &at.url("copy/.skep-journal")).await.unwrap();
    assert_fails(at.warehouse().list(&at.url("copy"), &[at.url("copy")]).await, "copy/.skep-journal");
    assert_eq!(at.on_disk("t").await, before);
}
