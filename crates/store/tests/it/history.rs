//! Random statements, against a map.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use skep_fs::FileSystems;
use skep_model::*;
use skep_snapshot::{ReadOptions, Root};
use skep_store::Options;
use tempfile::TempDir;

use crate::support::*;

#[tokio::test]
async fn the_last_statement_wins_by_either_path_while_the_clock_runs_backwards() {
    const SEED: u64 = 1;
    let mut random = StdRng::seed_from_u64(SEED);
    let dir = TempDir::new().unwrap();
    let time = AtomicI64::new(1_000_000);
    let options = Options { clock: Arc::new(move || time.fetch_sub(1, Ordering::Relaxed)), ..options() };
    create(&open_with(dir.path(), options.clone())).await;
    let (mut expected, mut table) = (Contents::new(), "t".to_owned());
    for step in 0..150 {
        let store = open_with(dir.path(), options.clone());
        let mut edits = Vec::new();
        for row in ["a", "b", "c", "m", "z"] {
            for family in ["f", "g"] {
                match random.random_range(0..8) {
                    0 => edits.push(delete(row, family)),
                    1 | 2 => edits.push(put(row, family, step)),
                    _ => {}
                }
            }
        }
        match random.random_range(0..4) {
            0 => bulk_load(&store, &table, &edits).await.unwrap(),
            _ => mutate(&store, &table, &edits).await.unwrap(),
        }
        apply(&mut expected, &edits);
        match random.random_range(0..60) {
            0 => store.compact(&name(&table), true).await.unwrap(),
            1 => store.compact(&name(&table), false).await.unwrap(),
            2 | 3 => {
                let next = format!("t{step}");
                store.snapshot(&name(&table), "s", None).await.unwrap();
                let root = Root::new(FileSystems::default(), store.root().await.unwrap());
                assert_eq!(contents_of(&*root.open("s", &ReadOptions::default()).await.unwrap()).await, expected);
                store.clone_snapshot("s", &name(&next)).await.unwrap();
                store.delete_snapshot("s").await.unwrap();
                store.set_enabled(&name(&table), false).await.unwrap();
                store.delete_table(&name(&table)).await.unwrap();
                table = next;
            }
            _ => {}
        }
        assert_eq!(contents(&store, &table).await, expected, "seed {SEED}, step {step}");
        assert!(data_files(dir.path()) <= 4 * 8, "seed {SEED}, step {step}");
    }
}

#[tokio::test]
async fn of_two_cells_with_one_key_the_later_wins() {
    let dir = TempDir::new().unwrap();
    let store = open(dir.path());
    create(&store).await;
    for step in 0..40 {
        let edits = [("a".into(), "f", "q", 7, CellKind::PUT, "x".repeat(step * 7 % 13) + &step.to_string())];
        match step % 5 {
            0 => bulk_load(&store, "t", &edits).await.unwrap(),
            _ => mutate(&store, "t", &edits).await.unwrap(),
        }
        assert_eq!(contents(&store, "t").await["a/f:q"], edits[0].5);
    }
}

#[tokio::test]
async fn a_marker_outlives_every_compaction_that_leaves_its_victim() {
    let dir = TempDir::new().unwrap();
    let store = open(dir.path());
    create(&store).await;
    let large: Vec<_> = (0..3000_u64).map(|row| put(row, "f", row.wrapping_mul(0x9E37_79B9_7F4A_7C15))).collect();
    bulk_load(&store, "t", &large).await.unwrap();
    for row in 0..3 {
        bulk_load(&store, "t", &[delete(row, "f")]).await.unwrap();
    }
    for (major, files) in [(false, 2), (true, 1)] {
        store.compact(&name("t"), major).await.unwrap();
        assert_eq!((contents(&store, "t").await.len(), data_files(dir.path())), (2997, files));
    }
}
