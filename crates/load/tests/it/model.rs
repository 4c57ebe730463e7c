//! Random input, and the cells that it must become.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rand::prelude::*;
use skep_fs::FileSystems;
use skep_hfile::HFile;
use skep_load::{Counts, SortOptions, Sorted, Sorter};
use skep_model::{Cell, FamilySchema, RowBatch, Staged, TableSchema, WriteColumn};

/// Row, family, qualifier and timestamp, which order as in HBase.
pub type Place = (Vec<u8>, Vec<u8>, Vec<u8>, Reverse<i64>);
pub type Cells = Vec<(Place, Vec<u8>)>;

#[derive(Clone)]
pub struct InputRow {
    pub key: Vec<u8>,
    pub timestamp: Option<i64>,
    /// Column, the rest of an open column's qualifier, and value.
    pub cells: Vec<(usize, Vec<u8>, Vec<u8>)>,
}

pub struct Input {
    pub columns: Vec<WriteColumn>,
    pub streams: Vec<Vec<InputRow>>,
}

pub fn column(family: &str, qualifier: &'static str, open: bool) -> WriteColumn {
    WriteColumn { family: family.into(), qualifier: qualifier.into(), open }
}

pub fn schema(name: &str, shape: impl Fn(FamilySchema) -> FamilySchema) -> TableSchema {
    TableSchema::new(name.parse().unwrap(), ["f", "g"].map(|name| shape(FamilySchema::new(name).unwrap())).into())
}

impl Input {
    /// Rows of `f:a` and `g:a`, both with the value given.
    pub fn of(streams: impl IntoIterator<Item: IntoIterator<Item = (String, Option<i64>, String)>>) -> Self {
        let row = |(key, timestamp, value): (String, _, String)| InputRow {
            key: key.into(),
            timestamp,
            cells: vec![(0, Vec::new(), value.clone().into()), (1, Vec::new(), value.into())],
        };
        let streams = streams.into_iter().map(|rows| rows.into_iter().map(row).collect()).collect();
        Self { columns: vec![column("f", "a", false), column("g", "a", false)], streams }
    }

    /// The keys `00000` and up, dealt out to the streams.
    pub fn numbered(rows: usize, streams: usize) -> Self {
        let row = |number| (format!("{number:05}"), None, format!("value {number}"));
        Self::of((0..streams).map(|stream| (stream..rows).step_by(streams).map(row)))
    }

    pub fn random(random: &mut StdRng) -> Self {
        let mut columns =
            vec![column("g", "b", false), column("f", "ab", false), column("f", "", false), column("g", "b", false)];
        if random.random() {
            columns.extend([column("f", "a", true), column("f", "", true), column("g", "c", true)]);
        }
        let text = |random: &mut StdRng, lengths| -> Vec<u8> {
            (0..random.random_range::<usize, std::ops::Range<_>>(lengths))
                .map(|_| *b"ab\0\xFF".choose(random).unwrap())
                .collect()
        };
        let stems: Vec<_> = (0..random.random_range(1..4)).map(|_| text(random, 1..30)).collect();
        let (variety, has_times) = (random.random_range(1..9), random.random_bool(0.3));
        let row = |random: &mut StdRng| InputRow {
            key: [stems.choose(random).unwrap().clone(), text(random, 0..variety)].concat(),
            timestamp: (has_times && random.random()).then(|| random.random_range(0..4)),
            cells: (0..random.random_range(0..5))
                .map(|_| {
                    let column = random.random_range(0..columns.len());
                    let longest = if random.random_bool(0.01) { 3000 } else { 12 };
                    (
                        column,
                        if columns[column].open { text(random, 0..3) } else { Vec::new() },
                        text(random, 0..longest),
                    )
                })
                .collect(),
        };
        let stream = |random: &mut StdRng| (0..random.random_range(0..500)).map(|_| row(random)).collect();
        let streams = (0..random.random_range(1..6)).map(|_| stream(random)).collect();
        Self { columns, streams }
    }

    /// Pushes the streams at once, the last one first.
    pub async fn sort(&self, memory_bytes: usize, spill_dir: &Path) -> Sorted {
        let sorter = Sorter::new(self.columns.clone(), SortOptions { memory_bytes, spill_dir: spill_dir.into() });
        let mut pushes = tokio::task::JoinSet::new();
        for (number, rows) in self.streams.iter().enumerate().rev() {
            let batches: Vec<_> = rows.chunks(17 + 20 * (number % 5)).map(|rows| self.pack(rows)).collect();
            let mut input = sorter.input(number as u32);
            pushes.spawn(async move {
                for batch in batches {
                    input.push(batch).await.unwrap();
                    tokio::task::yield_now().await;
                }
            });
        }
        pushes.join_all().await;
        sorter.finish().await.unwrap()
    }

    pub fn pack(&self, rows: &[InputRow]) -> RowBatch {
        let mut batch = RowBatch::default();
        for row in rows {
            batch.begin_row(&row.key, row.timestamp);
            for (column, rest, value) in &row.cells {
                match self.columns[*column].open {
                    true => batch.push_open_cell(*column, rest, value),
                    false => batch.push_cell(*column, value),
                }
            }
            batch.end_row();
        }
        batch
    }

    /// What applying the cells one after another would leave.
    pub fn expected(&self, timestamp: i64) -> (Cells, Counts) {
        let mut cells = BTreeMap::new();
        for row in self.streams.iter().flatten() {
            for (column, rest, value) in &row.cells {
                let WriteColumn { family, qualifier, .. } = &self.columns[*column];
                let time = Reverse(row.timestamp.unwrap_or(timestamp));
                cells.insert(
                    (row.key.clone(), family.clone().into(), [qualifier, &rest[..]].concat(), time),
                    value.clone(),
                );
            }
        }
        let keys: BTreeSet<_> = self.streams.iter().flatten().map(|row| &row.key).collect();
        let rows = cells.keys().map(|place| &place.0).collect::<BTreeSet<_>>().len();
        let counts = Counts {
            rows: rows as u64,
            cells: cells.len() as u64,
            repeated_rows: (self.streams.iter().flatten().count() - keys.len()) as u64,
            empty_rows: (keys.len() - rows) as u64,
        };
        (cells.into_iter().collect(), counts)
    }
}

pub fn owned(Cell { key, value }: Cell<'_>) -> (Place, Vec<u8>) {
    ((key.row.into(), key.family.into(), key.qualifier.into(), Reverse(key.timestamp)), value.into())
}

pub async fn cells_in(files: &[Staged]) -> Cells {
    let mut cells = Vec::new();
    for staged in files {
        let file = HFile::open(FileSystems::default().open(&staged.url).await.unwrap()).await.unwrap();
        skep_hfile::check(&file).await.unwrap();
        let mut blocks = file.blocks();
        while let Some(block) = blocks.next().await.unwrap() {
            cells.extend(block.cells().map(|stored| owned(stored.cell)));
        }
    }
    cells.sort();
    cells
}

#[track_caller]
pub fn assert_fails<T>(result: skep_model::Result<T>, expected: &str) {
    let message = result.err().expect("it fails").to_string();
    assert!(message.contains(expected), "{message}");
}
