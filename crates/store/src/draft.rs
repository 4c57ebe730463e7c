//! A table's next set of files. Nothing here counts until the record is committed.

use std::num::NonZero;
use std::sync::Arc;

use bytes::Bytes;
use skep_fs::{Url, UrlExt};
use skep_hfile::{Assembler, Provenance, SegmentBuilder, WriteOptions};
use skep_model::{CellBatch, Result, TableSchema};
use skep_region::{Compaction, FileSource, ReadOptions, RegionFiles};
use tokio::task::JoinSet;

use crate::compaction::Effort;
use crate::table::{DataFile, Table};
use crate::view::FileDir;
use crate::{Store, pending};

/// How much of a new file is held in memory.
const SEGMENT_BYTES: usize = 1 << 20;

pub(crate) struct Draft {
    pub table: Table,
    pub schema: TableSchema,
    dir: Arc<FileDir>,
}

/// Files or logged cells of one region and family, to become one file.
struct Rewrite {
    region: usize,
    inputs: Vec<DataFile>,
    memory: CellBatch,
    kind: Compaction,
    output: DataFile,
}

impl Draft {
    /// New files go into `dir`, which also holds any that are compacted.
    pub fn new(store: &Store, table: Table, dir: Url) -> Result<Self> {
        Ok(Self {
            schema: table.schema()?,
            table,
            dir: Arc::new(FileDir { store: store.clone(), url: dir, _pin: None }),
        })
    }

    pub async fn flush(&mut self, entries: &[Bytes]) -> Result<()> {
        let sequence = self.table.next_sequence();
        let mut rewrites = Vec::new();
        for (region, memory) in pending::by_region(entries, &self.table)?.into_iter().enumerate() {
            for family in &self.schema.families {
                if memory.cells().any(|cell| cell.key.family == family.name.as_bytes()) {
                    let (memory, output) = (memory.clone(), DataFile::new(&family.name, sequence));
                    rewrites.push(Rewrite { region, inputs: Vec::new(), memory, kind: Compaction::Minor, output });
                }
            }
        }
        self.run(rewrites).await
    }

    /// Goes on until no region and family is crowded.
    pub async fn compact(&mut self, mut effort: Effort) -> Result<()> {
        loop {
            let rewrites = self.plan_compactions(effort);
            if rewrites.is_empty() {
                return Ok(());
            }
            self.run(rewrites).await?;
            effort = Effort::IfCrowded;
        }
    }

    fn plan_compactions(&self, effort: Effort) -> Vec<Rewrite> {
        let mut rewrites = Vec::new();
        for (index, region) in self.table.regions.iter().enumerate() {
            for family in &self.schema.families {
                let files: Vec<_> = region.files.iter().filter(|file| file.family == family.name).collect();
                let sizes: Vec<_> = files.iter().map(|file| file.size).collect();
                if let Some(run) = self.dir.store.options().compaction.select(&sizes, effort) {
                    rewrites.push(Rewrite {
                        region: index,
                        memory: CellBatch::default(),
                        kind: if run.len() == files.len() { Compaction::Major } else { Compaction::Minor },
                        output: DataFile::new(&family.name, files[run.end - 1].sequence),
                        inputs: files[run].iter().copied().cloned().collect(),
                    });
                }
            }
        }
        rewrites
    }

    /// Runs the rewrites on every core, and lists their outputs in place of their inputs.
    async fn run(&mut self, rewrites: Vec<Rewrite>) -> Result<()> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let (mut waiting, mut running) = (rewrites.into_iter(), JoinSet::new());
        loop {
            for rewrite in waiting.by_ref().take(cores - running.len()) {
                running.spawn(rewrite.write(self.schema.clone(), self.dir.clone()));
            }
            let (region, inputs, output) = match running.join_next().await.transpose()? {
                None => return Ok(()),
                Some(Ok(done)) => done,
                Some(Err(error)) => {
                    running.shutdown().await;
                    return Err(error);
                }
            };
            let files = &mut self.table.regions[region].files;
            files.retain(|file| !inputs.contains(file));
            files.extend(output);
            files.sort_by_key(|file| file.sequence);
        }
    }
}

impl Rewrite {
    /// The region, the inputs, and the output unless no cell survived.
    async fn write(self, schema: TableSchema, dir: Arc<FileDir>) -> Result<(usize, Vec<DataFile>, Option<DataFile>)> {
        let Self { region, inputs, memory, kind, output } = self;
        let (files, now) = (dir.store.files(), dir.store.now());
        let mut options = WriteOptions::new(schema.family(&output.family)?, files.config())?;
        let sources = RegionFiles {
            files: inputs.iter().map(|file| dir.store_file(file)).collect(),
            memory,
            ..Default::default()
        };
        let source = FileSource::new(schema, vec![sources], ReadOptions::at(now))?;
        let mut cells = source.compact(0, &output.family, kind).await?;
        options.tags = cells.has_tags();

        let (mut builder, mut assembler) = (SegmentBuilder::new(&options)?, Assembler::new(&options)?);
        let mut file = files.create(&dir.url.child(&output.name)?).await?;
        while cells.next(|cell| builder.push_cell(cell)).await? {
            if builder.byte_count() >= SEGMENT_BYTES {
                file.write(assembler.append(builder.finish()?)?).await?;
                tokio::task::yield_now().await;
            }
        }
        file.write(assembler.append(builder.finish()?)?).await?;
        if assembler.cell_count() == 0 {
            return Ok((region, inputs, None));
        }
        let (tail, _) = assembler.finish(&Provenance {
            created_millis: now,
            sequence_id: Some(output.sequence as i64),
            bulk_load_task: None,
            major_compaction: kind == Compaction::Major,
        })?;
        file.write(tail).await?;
        Ok((region, inputs, Some(DataFile { size: file.finish().await?, ..output })))
    }
}
