//! Files or logged cells of one region and family become one file.

use std::sync::Arc;

use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use skep_fs::UrlExt;
use skep_hfile::{Assembler, Provenance, Segment, SegmentBuilder, WriteOptions};
use skep_model::{CellBatch, Column, Error, KeyRange, Result, Scan, Source, TableSchema, in_order};
use skep_region::{Compaction, FileSource, ReadOptions, RegionFiles};

use crate::table::DataFile;
use crate::view::FileDir;

/// How much of a new file is handed on at a time.
const SEGMENT_BYTES: usize = 1 << 20;
/// Of the inputs, for one core at a time. Its output waits in memory for its turn.
const PART_BYTES: u64 = 2 << 20;
const SEGMENTS_AHEAD: usize = 8;

pub(crate) struct Rewrite {
    pub region: usize,
    /// Other rows of the inputs are left out.
    pub range: KeyRange,
    pub inputs: Vec<DataFile>,
    pub memory: CellBatch,
    pub kind: Compaction,
    pub output: DataFile,
}

impl Rewrite {
    /// Merges and compresses on so many `cores`. There is no file if no cell survives.
    pub async fn write(&self, schema: TableSchema, dir: Arc<FileDir>, cores: usize) -> Result<Option<DataFile>> {
        let (files, now, family) = (dir.store.files(), dir.store.now(), &self.output.family);
        let mut options = WriteOptions::new(schema.family(family)?, files.config())?;
        let sources = RegionFiles {
            range: self.range.clone(),
            files: self.inputs.iter().map(|file| dir.store_file(file)).collect(),
            memory: self.memory.clone(),
        };
        let source = FileSource::new(schema, vec![sources], ReadOptions::at(now))?;
        let no_rows = KeyRange { end: Some(self.range.start.clone()), ..self.range.clone() };
        options.tags = source.compact_within(0, &no_rows, family, self.kind).await?.has_tags();

        let shares = source.splits(&Scan::new(vec![Column::family(family)]), PART_BYTES).await?;
        let cuts: Vec<_> = shares.iter().skip(1).map(|share| share.ranges[0].start.clone()).collect();
        let parts = KeyRange::between_splits(&cuts).into_iter().map(|part| self.segments(&source, part, &options));
        let mut segments = in_order(parts.collect(), cores, SEGMENTS_AHEAD);

        let mut assembler = Assembler::new(&options)?;
        let mut file = files.create(&dir.url.child(&self.output.name)?).await?;
        while let Some(segment) = segments.try_next().await? {
            file.write(assembler.append(segment)?).await?;
        }
        if assembler.cell_count() == 0 {
            return Ok(None);
        }
        let (tail, _) = assembler.finish(&Provenance {
            created_millis: now,
            sequence_id: Some(self.output.sequence as i64),
            bulk_load_task: None,
            major_compaction: self.kind == Compaction::Major,
        })?;
        file.write(tail).await?;
        Ok(Some(DataFile { size: file.finish().await?, ..self.output.clone() }))
    }

    fn segments(
        &self,
        source: &FileSource,
        part: KeyRange,
        options: &WriteOptions,
    ) -> BoxStream<'static, Result<Segment>> {
        let (source, family, kind, options) = (source.clone(), self.output.family.clone(), self.kind, options.clone());
        let open = async move {
            let state = (source.compact_within(0, &part, &family, kind).await?, SegmentBuilder::new(&options)?);
            Ok::<_, Error>(stream::try_unfold(Some(state), |state| async {
                let Some((mut cells, mut builder)) = state else { return Ok(None) };
                let mut has_more = true;
                while has_more && builder.byte_count() < SEGMENT_BYTES {
                    has_more = cells.next(|cell| builder.push_cell(cell)).await?;
                }
                Ok(Some((builder.finish()?, has_more.then_some((cells, builder)))))
            }))
        };
        stream::once(open).try_flatten().boxed()
    }
}
