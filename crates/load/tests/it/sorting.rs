use bytes::Bytes;
use rand::prelude::*;
use skep_fs::{FileSystems, local_url};
use skep_load::{FileSpec, PutOptions, SortOptions, Sorted, Sorter, StagedFiles, put, write_files};
use skep_model::{Config, KeyRange, Progress};
use tempfile::TempDir;

use crate::model::{Input, assert_fails, cells_in, schema};
use crate::puts::Recorder;

/// One that random rows also have.
const TIMESTAMP: i64 = 2;

fn spec(dir: &TempDir) -> FileSpec {
    let schema = schema("t", |family| family.with("BLOCKSIZE", 1024));
    FileSpec::new(&schema, &[], local_url(dir.path()).unwrap(), TIMESTAMP, &Config::default()).unwrap()
}

async fn write(spec: &FileSpec, sorted: &Sorted) -> StagedFiles {
    write_files(&FileSystems::default(), spec, sorted, &Progress::default()).await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn puts_and_files_match_a_model_under_any_budget() {
    let mut spills = 0;
    for seed in 0..32 {
        let (mut random, dir) = (StdRng::seed_from_u64(seed), TempDir::new().unwrap());
        let input = Input::random(&mut random);
        let (cells, counts) = input.expected(TIMESTAMP);
        let sorted = input.sort([1, 20_000, 400_000, 1 << 30][seed as usize % 4], dir.path()).await;
        spills += usize::from(sorted.spilled_bytes() > 0);
        assert_eq!(std::fs::read_dir(dir.path()).unwrap().count(), 0, "spill files have no names");

        let (writer, options) = (Recorder::new(None), PutOptions { timestamp: Some(TIMESTAMP), ..Default::default() });
        assert_eq!(put(&sorted, &writer, options, &Progress::default()).await.unwrap(), counts, "seed {seed}");
        assert!(writer.cells() == cells, "seed {seed}");

        let mut spec = spec(&dir);
        spec.splits = sorted.split_keys(random.random_range(1..5)).unwrap();
        let staged = write(&spec, &sorted).await;
        assert_eq!(staged.counts, counts, "seed {seed}");
        assert!(cells_in(&staged.files).await == cells, "seed {seed}");
        for region in KeyRange::between_splits(&spec.splits) {
            let inside: Vec<_> = staged.files.iter().filter(|file| region.contains(&file.first_row)).collect();
            assert!(inside.len() <= 2 && inside.iter().all(|file| region.contains(&file.last_row)), "seed {seed}");
        }
    }
    assert!((14..=24).contains(&spills), "{spills}");
}

#[tokio::test]
async fn many_small_inputs_with_little_memory_make_one_file_a_family() {
    let (dir, input) = (TempDir::new().unwrap(), Input::numbered(10_000, 100));
    let sorted = input.sort(16 << 10, dir.path()).await;
    let staged = write(&spec(&dir), &sorted).await;
    assert!(sorted.spilled_bytes() > 0);
    assert_eq!(staged.files.iter().map(|file| &*file.family).collect::<Vec<_>>(), ["f", "g"]);
    assert!(cells_in(&staged.files).await == input.expected(TIMESTAMP).0);
}

#[tokio::test]
async fn the_later_of_two_lines_wins_unless_their_timestamps_differ() {
    for (times, values) in [([None, None], &["b"][..]), ([Some(9), Some(5)], &["a", "b"])] {
        let dir = TempDir::new().unwrap();
        let input = Input::of([[("k1".into(), times[0], "a".into()), ("k1".into(), times[1], "b".into())]]);
        let staged = write(&spec(&dir), &input.sort(1 << 30, dir.path()).await).await;
        let found: Vec<_> = cells_in(&staged.files[..1]).await.into_iter().map(|(_, value)| value).collect();
        assert_eq!(found, values.iter().map(|value| value.as_bytes()).collect::<Vec<_>>());
        assert_eq!((staged.counts.rows, staged.counts.repeated_rows), (1, 1));
    }
}

#[tokio::test]
async fn a_key_that_repeats_without_end_spills_only_its_winners() {
    let dir = TempDir::new().unwrap();
    let input = Input::of([(0..20_000).map(|number| ("hot".into(), None, number.to_string()))]);
    let sorted = input.sort(200_000, dir.path()).await;
    assert!((1..1000).contains(&sorted.spilled_bytes()), "{}", sorted.spilled_bytes());
    assert_eq!(cells_in(&write(&spec(&dir), &sorted).await.files).await, input.expected(TIMESTAMP).0);
}

#[tokio::test]
async fn split_keys_cut_even_parts() {
    let (dir, input) = (TempDir::new().unwrap(), Input::numbered(8000, 3));
    for memory in [60_000, 1 << 30] {
        let number = |key: &Bytes| std::str::from_utf8(key).unwrap().parse::<usize>().unwrap();
        let keys = input.sort(memory, dir.path()).await.presplit(4).unwrap();
        assert!(
            keys.len() == 3 && keys.iter().zip(1..).all(|(key, at)| number(key).abs_diff(at * 2000) < 400),
            "{keys:?}"
        );
    }
}

#[tokio::test]
async fn files_roll_between_rows_at_the_region_size() {
    let (dir, input) = (TempDir::new().unwrap(), Input::numbered(5000, 1));
    let mut schema = schema("t", |family| family);
    schema.attributes.insert("MAX_FILESIZE".into(), "50000".into());
    let spec = FileSpec::new(&schema, &[], local_url(dir.path()).unwrap(), TIMESTAMP, &Config::default()).unwrap();
    let staged = write(&spec, &input.sort(1 << 30, dir.path()).await).await;
    let family: Vec<_> = staged.files.iter().filter(|file| file.family == "f").collect();
    assert!((4..=6).contains(&family.len()) && family.iter().all(|file| file.bytes < 56_000), "{family:?}");
    assert!(family.is_sorted_by(|a, b| a.last_row < b.first_row));
    assert!(cells_in(&staged.files).await == input.expected(TIMESTAMP).0);
}

#[tokio::test]
async fn a_failed_spill_fails_every_input_and_the_result() {
    let (file, input) = (tempfile::NamedTempFile::new().unwrap(), Input::numbered(10, 1));
    let sorter = Sorter::new(input.columns.clone(), SortOptions { memory_bytes: 1, spill_dir: file.path().into() });
    for number in 0..2 {
        assert_fails(sorter.input(number).push(input.pack(&input.streams[0])).await, "cannot create a spill file in");
    }
    assert_fails(sorter.finish().await, "cannot create a spill file in");
}
