//! Turns a stretch of rows into compressed blocks, apart for each region and family. It runs on any thread.

use bytes::Bytes;
use skep_hfile::{Segment, SegmentBuilder, WriteOptions};
use skep_model::{Cell, Result};

use super::spec::{FileSpec, region_of};

/// Files roll between segments, so a segment is at most this share of a file.
const MIN_SEGMENTS_PER_FILE: u64 = 8;

/// Whole rows of one region and family.
pub struct StoreSegment {
    pub region: usize,
    pub family: usize,
    pub segment: Segment,
}

pub struct Segments<'a> {
    splits: &'a [Bytes],
    max_segment_bytes: usize,
    region: usize,
    /// By family.
    builders: Vec<SegmentBuilder>,
    /// The family that has the open row. A row's cells come family by family.
    open_family: Option<usize>,
    finished: Vec<StoreSegment>,
}

impl<'a> Segments<'a> {
    pub fn new(spec: &'a FileSpec, families: &[WriteOptions]) -> Result<Self> {
        Ok(Self {
            splits: &spec.splits,
            max_segment_bytes: (spec.max_file_bytes / MIN_SEGMENTS_PER_FILE).try_into().unwrap_or(usize::MAX),
            region: 0,
            builders: families.iter().map(SegmentBuilder::new).collect::<Result<_>>()?,
            open_family: None,
            finished: Vec::new(),
        })
    }

    /// Rows ascend.
    #[inline]
    pub fn begin_row(&mut self, row: &[u8]) -> Result<()> {
        self.open_family = None;
        if self.splits.get(self.region).is_some_and(|end| **end <= *row) {
            self.end_segments()?;
            self.region = region_of(self.splits, row);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, family: usize, Cell { key, value }: Cell<'_>) -> Result<()> {
        if self.open_family != Some(family) {
            self.open_family = Some(family);
            if self.builders[family].byte_count() >= self.max_segment_bytes {
                self.end_segment(family)?;
            }
            self.builders[family].begin_row(key.row)?;
        }
        self.builders[family].push(key.qualifier, key.timestamp, key.kind, value)
    }

    /// By region, and within a family by key.
    pub fn finish(mut self) -> Result<Vec<StoreSegment>> {
        self.end_segments()?;
        Ok(self.finished)
    }

    fn end_segments(&mut self) -> Result<()> {
        (0..self.builders.len()).try_for_each(|family| self.end_segment(family))
    }

    #[cold]
    fn end_segment(&mut self, family: usize) -> Result<()> {
        if !self.builders[family].is_empty() {
            self.finished.push(StoreSegment { region: self.region, family, segment: self.builders[family].finish()? });
        }
        Ok(())
    }
}
