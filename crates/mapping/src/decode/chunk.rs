//! A run of rows that may span several batches.

use std::ops::Range;

use skep_model::{CellBatch, Row};

#[derive(Default)]
pub struct Chunk<'a> {
    spans: Vec<Span<'a>>,
    len: usize,
}

struct Span<'a> {
    batch: &'a CellBatch,
    rows: Range<usize>,
    /// The chunk's index of the first row.
    start: usize,
}

impl<'a> Chunk<'a> {
    /// Chunks of `rows` rows, but for the last.
    pub fn cut(batches: &'a [CellBatch], rows: usize) -> Vec<Self> {
        let (mut chunks, mut open) = (Vec::new(), Self::default());
        for batch in batches {
            let mut taken = 0;
            while taken < batch.row_count() {
                let count = (batch.row_count() - taken).min(rows - open.len);
                open.spans.push(Span { batch, rows: taken..taken + count, start: open.len });
                open.len += count;
                taken += count;
                if open.len == rows {
                    chunks.push(std::mem::take(&mut open));
                }
            }
        }
        chunks.extend((open.len > 0).then_some(open));
        chunks
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn key(&self, row: usize) -> &'a [u8] {
        let span = &self.spans[self.spans.partition_point(|span| span.start <= row) - 1];
        span.batch.row(span.rows.start + row - span.start).key()
    }

    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize, Row<'a>)) {
        for span in &self.spans {
            for (index, row) in (span.start..).zip(span.rows.clone()) {
                visit(index, span.batch.row(row));
            }
        }
    }

    #[inline(always)]
    pub fn map<T>(&self, mut read: impl FnMut(Row<'a>) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.len);
        for span in &self.spans {
            values.extend(span.rows.clone().map(|row| read(span.batch.row(row))));
        }
        values
    }
}
