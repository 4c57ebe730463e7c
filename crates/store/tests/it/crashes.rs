//! A writer is stopped again and again. What it acknowledged is kept here, outside the store.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use skep_fs::{FaultyDisk, FileSystems, Operation};
use skep_model::*;
use skep_store::{CompactionPolicy, Options, Store};
use skep_testkit::VolatileDisk;
use tempfile::TempDir;

use crate::processes::{start, task};
use crate::support::*;

const SEED: u64 = 2;
const KEYS: u32 = 10_000;

/// A fault that the checks must notice.
#[derive(Clone, Copy, PartialEq)]
pub enum Planted {
    Nothing,
    /// A statement is acknowledged and not written.
    LostWrite,
    /// A statement is two commits.
    TwoCommits,
    IgnoredSync(Operation),
}

/// Touches both regions and both families, so that half of it would show.
fn statement(number: u64) -> Vec<Edit> {
    let mut random = StdRng::seed_from_u64(SEED + number);
    let mut edits = vec![put("last", "f", number)];
    for (region, family) in [("a", "f"), ("a", "g"), ("x", "f"), ("x", "g")] {
        let row = format!("{region}{}", random.random_range(0..KEYS / 2));
        edits.push(put(row, family, number));
    }
    if let Some(old) = number.checked_sub(5).filter(|old| old % 4 > 0) {
        let victims = StdRng::seed_from_u64(SEED + old).random_range(0..KEYS / 2);
        edits.extend(Some(delete(format!("a{victims}"), "f")).filter(|marker| marker.0 != edits[1].0));
    }
    edits
}

fn random_store(dir: &Path, disk: Arc<FaultyDisk>, random: &mut StdRng) -> Store {
    let compaction = CompactionPolicy { max_files: random.random_range(2..12), ..CompactionPolicy::default() };
    let options = Options { flush_bytes: random.random_range(0..4000), compaction, ..options() };
    Store::with_options(FileSystems::default().with_faults(disk), dir, options).unwrap()
}

async fn write_on(store: &Store, first: u64, planted: Planted, mut acknowledge: impl FnMut(u64)) -> Result<()> {
    for number in first.. {
        let (edits, table) = (statement(number), name("t"));
        match planted {
            Planted::LostWrite if number % 5 == 4 => {}
            Planted::TwoCommits => {
                bulk_load(store, "t", &edits[..1]).await?;
                bulk_load(store, "t", &edits[1..]).await?;
            }
            _ if number % 3 == 0 => bulk_load(store, "t", &edits).await?,
            _ => mutate(store, "t", &edits).await?,
        }
        acknowledge(number);
        if number % 7 == 0 {
            store.snapshot(&table, &format!("s{number}"), None).await?;
            store.delete_snapshot(&format!("s{number}")).await?;
        } else if number % 31 == 0 {
            store.compact(&table, number % 2 == 0).await?;
        }
    }
    Ok(())
}

/// The state that the acknowledged statements make.
#[derive(Default)]
struct Ledger {
    expected: Contents,
    next: u64,
}

impl Ledger {
    /// The statement after the last acknowledged one may be there too, whole.
    async fn check(&mut self, dir: &Path, acknowledged: Option<u64>) -> Result<(), String> {
        let end = acknowledged.map_or(self.next, |last| last + 1);
        (self.next..end).for_each(|number| apply(&mut self.expected, &statement(number)));
        self.next = end;
        let source = open(dir).open(&name("t")).await.map_err(|error| error.to_string())?;
        let found = try_contents_of(&*source).await.map_err(|error| error.to_string())?;
        if found != self.expected {
            apply(&mut self.expected, &statement(self.next));
            self.next += 1;
        }
        if found == self.expected { Ok(()) } else { Err(format!("seed {SEED}: wrong cells after statement {end}")) }
    }
}

async fn leaves_only_its_files(dir: &Path) {
    let store = open(dir);
    for snapshot in store.snapshots().await.unwrap() {
        store.delete_snapshot(&snapshot.name).await.unwrap();
    }
    store.compact(&name("t"), true).await.unwrap();
    assert_eq!(data_files(dir), 4);
}

/// Kills real processes: half of them after a time, and half at a chosen file call.
pub async fn kill_writers(test: &str, kills: u64, planted: Planted) -> Result<(), String> {
    if let Some((dir, number)) = task() {
        let (first, kill) = (number >> 16, number & 0xFFFF);
        let mut random = StdRng::seed_from_u64(SEED + kill);
        let mark = if kill % 2 == 0 { u64::MAX } else { random.random_range(1..150) };
        let disk = FaultyDisk::new(move |call, _, _| if call == mark { std::process::exit(0) } else { false });
        println!("\nstarted");
        let store = random_store(&dir, disk, &mut random);
        write_on(&store, first, planted, |number| println!("acknowledged {number}")).await.unwrap();
    }
    let (dir, mut random, mut ledger) = (TempDir::new().unwrap(), StdRng::seed_from_u64(SEED), Ledger::default());
    create(&open(dir.path())).await;
    for kill in 0..kills {
        let mut child = start(test, dir.path(), ledger.next << 16 | kill, "ulimit -n 64");
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(|line| line.ok());
        lines.find(|line| line == "started").unwrap();
        if kill % 2 == 0 {
            std::thread::sleep(Duration::from_micros(random.random_range(0..30_000)));
            child.kill().unwrap();
        }
        let acknowledged = lines.filter_map(|line| line.strip_prefix("acknowledged ")?.parse().ok()).last();
        assert!(child.wait().unwrap().code().is_none_or(|status| status == 0), "the writer failed by itself");
        ledger.check(dir.path(), acknowledged).await?;
    }
    leaves_only_its_files(dir.path()).await;
    Ok(())
}

/// As [`kill_writers`], but the disk stops answering and then forgets what was not synced.
pub async fn cut_power(cuts: u64, planted: Planted) -> Result<(), String> {
    let (dir, mut random, mut ledger) = (TempDir::new().unwrap(), StdRng::seed_from_u64(SEED), Ledger::default());
    create(&open(dir.path())).await;
    let ignored = if let Planted::IgnoredSync(operation) = planted { Some(operation) } else { None };
    for cut in 0..cuts {
        let volatile = VolatileDisk::watch(dir.path());
        let (mark, deadline) =
            (random.random_range(1..150), Instant::now() + Duration::from_micros(random.random_range(0..30_000)));
        let is_off = move |call| if cut % 2 == 0 { Instant::now() > deadline } else { call >= mark };
        let (store, mut acknowledged) = (random_store(dir.path(), volatile.faults(ignored, is_off), &mut random), None);
        let error = write_on(&store, ledger.next, planted, |number| acknowledged = Some(number)).await.unwrap_err();
        assert!(error.to_string().contains("injected fault"), "{error}");
        drop(store);
        volatile.cut_power();
        ledger.check(dir.path(), acknowledged).await?;
    }
    leaves_only_its_files(dir.path()).await;
    Ok(())
}

#[tokio::test]
async fn a_kill_loses_no_acknowledged_statement_and_shows_no_half() {
    kill_writers("crashes::a_kill_loses_no_acknowledged_statement_and_shows_no_half", 40, Planted::Nothing)
        .await
        .unwrap();
}

#[tokio::test]
async fn nor_does_a_power_cut() {
    cut_power(40, Planted::Nothing).await.unwrap();
}

#[tokio::test]
async fn the_check_notices_a_lost_write() {
    kill_writers("crashes::the_check_notices_a_lost_write", 200, Planted::LostWrite).await.unwrap_err();
}

#[tokio::test]
async fn the_check_notices_half_a_statement() {
    kill_writers("crashes::the_check_notices_half_a_statement", 200, Planted::TwoCommits).await.unwrap_err();
}

#[tokio::test]
async fn the_check_notices_a_missing_sync() {
    for sync in [Operation::Finish, Operation::SyncDir] {
        cut_power(200, Planted::IgnoredSync(sync)).await.unwrap_err();
    }
}
