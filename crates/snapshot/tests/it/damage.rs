use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use skep_model::Error;

use crate::sample::*;

const DESCRIPTORS: [&str; 2] = [".hbase-snapshot/s/data.manifest", ".hbase-snapshot/s/.snapshotinfo"];

#[tokio::test]
async fn a_missing_or_resized_file_is_named() {
    let sample = Sample::with_snapshot();
    let file = "archive/data/ns/old/0a/f/01";
    sample.write(file, "short");
    assert!(matches!(sample.rows().await, Err(Error::Corrupt { file: name, .. }) if name.ends_with(file)));
    std::fs::remove_file(sample.path(file)).unwrap();
    assert!(matches!(sample.rows().await, Err(Error::NotFound(name)) if name.contains("ns/old/0a/f/01")));
}

#[tokio::test]
async fn a_manifest_that_does_not_add_up_is_refused() {
    type Damage = fn(&mut Sample);
    let cases: [(Damage, &str); 6] = [
        (|sample| drop(sample.regions.pop()), "no region holds the keys ['', 'm')"),
        (|sample| sample.regions[1].info.split = None, "overlaps"),
        (|sample| sample.regions[0].files[0].1 = None, "no split key"),
        (|sample| sample.regions[0].files[0].0 = "../../../x".into(), "a name that no store file has"),
        (|sample| sample.regions[0].info.table.namespace = "..".into(), "not a valid HBase namespace"),
        (|sample| sample.schema.families[0].name = "/etc".into(), "not a valid HBase family"),
    ];
    for (damage, problem) in cases {
        let mut sample = Sample::new();
        damage(&mut sample);
        sample.write_snapshot();
        let message = sample.rows().await.unwrap_err().to_string();
        assert!(message.contains("data.manifest") && message.contains(problem), "{message}");
    }
    assert!(matches!(Sample::new().root().manifest("../s").await, Err(Error::Invalid(_))));
}

#[tokio::test]
async fn a_cut_manifest_is_an_error_or_all_rows() {
    let sample = Sample::with_snapshot();
    for path in DESCRIPTORS {
        let whole = std::fs::read(sample.path(path)).unwrap();
        for length in 0..=whole.len() {
            sample.write(path, &whole[..length]);
            assert!(sample.rows().await.map_or(length < whole.len(), |rows| rows == ROWS), "{path} cut to {length}");
        }
    }
}

/// A manifest has no checksum, so a changed one may be valid and list other files.
#[tokio::test]
async fn a_mutated_manifest_never_panics_or_invents_a_row() {
    const SEED: u64 = 3;
    let mut random = StdRng::seed_from_u64(SEED);
    let sample = Sample::with_snapshot();
    for path in DESCRIPTORS {
        let whole = std::fs::read(sample.path(path)).unwrap();
        for round in 0..4 * whole.len() {
            let mut bytes = whole.clone();
            for _ in 0..random.random_range(1..3) {
                bytes[random.random_range(0..whole.len())] ^= 1 << random.random_range(0..8);
            }
            sample.write(path, bytes);
            let _ = sample.root().schema("s").await;
            if let Ok(rows) = sample.rows().await {
                let sound = rows.is_sorted_by(|a, b| a < b) && rows.iter().all(|row| ROWS.contains(&row.as_str()));
                assert!(sound, "seed {SEED}, round {round}: {rows:?}");
            }
        }
        sample.write(path, whole);
    }
}
