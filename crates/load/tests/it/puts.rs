use std::sync::Mutex;

use async_trait::async_trait;
use skep_fs::Url;
use skep_load::{PutOptions, put};
use skep_model::{
    Adopted, CellBatch, Durability, Error, KeyRange, Progress, Region, Result, SERVER_TIME, Staged, TableSchema, Writer,
};
use tempfile::TempDir;

use crate::model::{Cells, Input, assert_fails, owned, schema};

/// Keeps the batches that it is given.
pub struct Recorder {
    schema: TableSchema,
    stamp: Option<i64>,
    /// The call after this many fails.
    capacity: usize,
    batches: Mutex<Vec<CellBatch>>,
}

impl Recorder {
    pub fn new(stamp: Option<i64>) -> Self {
        Self { schema: schema("t", |family| family), stamp, capacity: usize::MAX, batches: Mutex::default() }
    }

    /// The batches in key order, and the cells of each as they came.
    pub fn cells(&self) -> Cells {
        let mut batches = self.batches.lock().unwrap();
        batches.sort_by(|a, b| a.row(0).key().cmp(b.row(0).key()));
        let rows: Vec<_> = batches.iter().flat_map(CellBatch::rows).collect();
        assert!(rows.is_sorted_by(|a, b| a.key() < b.key()));
        rows.iter().flat_map(|row| row.cells().map(owned)).collect()
    }
}

#[async_trait]
impl Writer for Recorder {
    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn stamp(&self) -> Option<i64> {
        self.stamp
    }

    async fn regions(&self) -> Result<Vec<Region>> {
        Ok(vec![Region { name: "r".into(), range: KeyRange::ALL, server: None }])
    }

    async fn mutate(&self, cells: CellBatch, _: Durability) -> Result<()> {
        let mut batches = self.batches.lock().unwrap();
        if batches.len() == self.capacity {
            return Err(Error::Unavailable("the server is gone".into()));
        }
        batches.push(cells);
        Ok(())
    }

    async fn staging(&self) -> Result<Url> {
        Err(Error::Unsupported("staging".into()))
    }

    async fn adopt(&self, _: &[Staged]) -> Result<Vec<Adopted>> {
        Err(Error::Unsupported("adopting".into()))
    }
}

#[tokio::test]
async fn the_embedded_store_gets_one_call_and_a_cluster_several() {
    let (dir, input) = (TempDir::new().unwrap(), Input::numbered(20_000, 1));
    let sorted = input.sort(1 << 30, dir.path()).await;
    for (stamp, calls) in [(Some(7), 1), (None, 3)] {
        let (writer, progress) = (Recorder::new(stamp), Progress::default());
        put(&sorted, &writer, PutOptions::default(), &progress).await.unwrap();
        assert_eq!(writer.batches.lock().unwrap().len(), calls);
        assert!(writer.cells() == input.expected(SERVER_TIME).0);
        assert_eq!(progress.rows(), 20_000);
        assert!(progress.bytes().abs_diff(sorted.cell_bytes()) < progress.bytes() / 50);
    }
}

#[tokio::test]
async fn a_failure_counts_the_rows_written_and_in_doubt() {
    let dir = TempDir::new().unwrap();
    let sorted = Input::numbered(5000, 1).sort(100_000, dir.path()).await;
    let writer = Recorder { capacity: 3, ..Recorder::new(None) };
    let error = put(&sorted, &writer, PutOptions::default(), &Progress::default()).await.unwrap_err();
    let expected = format!("the server is gone; in all, {} rows of t were acknowledged and ", writer.cells().len() / 2);
    assert!(
        matches!(&error, Error::Unavailable(text) if text.starts_with(&expected) && !text.contains(" 0 ")),
        "{error}"
    );
}

#[tokio::test]
async fn what_a_server_would_refuse_is_refused_before_any_row_is_sent() {
    let (dir, writer, progress) = (TempDir::new().unwrap(), Recorder::new(None), Progress::default());
    let rows = [("a".into(), None, "small".into()), ("z".into(), None, "x".repeat(10 << 20))];
    let sorted = Input::of([rows]).sort(1 << 30, dir.path()).await;
    assert_fails(put(&sorted, &writer, PutOptions::default(), &progress).await, "row 'z', column 'f:a'");

    let mut input = Input::numbered(1, 1);
    for timestamp in [-2, i64::MAX] {
        let options = PutOptions { timestamp: Some(timestamp), ..PutOptions::default() };
        assert_fails(put(&input.sort(1 << 30, dir.path()).await, &writer, options, &progress).await, "not between 0");
    }
    input.columns[1].family = "h".into();
    let sorted = input.sort(1 << 30, dir.path()).await;
    assert_fails(put(&sorted, &writer, PutOptions::default(), &progress).await, "family 'h'");
    assert!(writer.cells().is_empty());
}

#[tokio::test]
async fn a_write_can_move_between_threads() {
    let writing = tokio::spawn(async {
        let (dir, writer) = (TempDir::new().unwrap(), Recorder::new(None));
        let sorted = Input::numbered(3, 1).sort(1, dir.path()).await;
        put(&sorted, &writer, PutOptions::default(), &Progress::default()).await
    });
    assert_eq!(writing.await.unwrap().unwrap().rows, 3);
}
