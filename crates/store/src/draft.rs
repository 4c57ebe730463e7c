//! A table's next set of files. Nothing here counts until the record is committed.

use std::num::NonZero;
use std::sync::Arc;

use bytes::Bytes;
use skep_fs::Url;
use skep_model::{CellBatch, Result, TableSchema};
use skep_region::Compaction;
use tokio::task::JoinSet;

use crate::compaction::{Effort, Scope};
use crate::rewrite::Rewrite;
use crate::table::{DataFile, RegionFiles, Table};
use crate::view::FileDir;
use crate::{Store, pending};

pub(crate) struct Draft {
    pub table: Table,
    pub schema: TableSchema,
    dir: Arc<FileDir>,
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
                    let (range, inputs) = (self.table.range(region), Vec::new());
                    rewrites.push(Rewrite { region, range, inputs, memory, kind: Compaction::Minor, output });
                }
            }
        }
        self.run(rewrites).await
    }

    /// Gives each half files of its own, so no file ever belongs to two regions.
    pub async fn split(&mut self, key: Bytes) -> Result<()> {
        let lower = self.table.region_of(&key);
        if self.table.regions[lower].start == key {
            return Ok(());
        }
        self.table.regions.insert(lower + 1, RegionFiles { start: key, files: Vec::new() });
        let mut rewrites = Vec::new();
        for family in &self.schema.families {
            let files = self.files(lower, &family.name);
            if !files.is_empty() {
                rewrites.extend([lower, lower + 1].map(|region| self.merge(region, &files, Compaction::Minor)));
            }
        }
        self.run(rewrites).await
    }

    /// Makes the `effort` within the `scope`, and goes on until no region and family is crowded.
    pub async fn compact(&mut self, mut effort: Effort, scope: &Scope) -> Result<()> {
        loop {
            let rewrites = self.plan_compactions(effort, scope)?;
            if rewrites.is_empty() {
                return Ok(());
            }
            self.run(rewrites).await?;
            effort = Effort::IfCrowded;
        }
    }

    fn plan_compactions(&self, effort: Effort, scope: &Scope) -> Result<Vec<Rewrite>> {
        let mut rewrites = Vec::new();
        for family in &self.schema.families {
            let policy = self.dir.store.options().compaction.of_family(&self.schema, family)?;
            for region in 0..self.table.regions.len() {
                let effort = if scope.holds(&self.table.range(region), family) { effort } else { Effort::IfCrowded };
                let files = self.files(region, &family.name);
                let sizes: Vec<_> = files.iter().map(|file| file.size).collect();
                if let Some(run) = policy.select(&sizes, effort) {
                    let kind = if run.len() == files.len() { Compaction::Major } else { Compaction::Minor };
                    rewrites.push(self.merge(region, &files[run], kind));
                }
            }
        }
        Ok(rewrites)
    }

    /// Oldest first.
    fn files(&self, region: usize, family: &str) -> Vec<&DataFile> {
        self.table.regions[region].files.iter().filter(|file| file.family == family).collect()
    }

    fn merge(&self, region: usize, files: &[&DataFile], kind: Compaction) -> Rewrite {
        let newest = files[files.len() - 1];
        Rewrite {
            region,
            range: self.table.range(region),
            inputs: files.iter().copied().cloned().collect(),
            memory: CellBatch::default(),
            kind,
            output: DataFile::new(&newest.family, newest.sequence),
        }
    }

    /// Runs the rewrites on every core, and lists their outputs in place of their inputs.
    async fn run(&mut self, rewrites: Vec<Rewrite>) -> Result<()> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        // Stores differ in size, so each may use more than its share.
        let cores_each = (2 * cores).div_ceil(rewrites.len().max(1)).clamp(2, cores + 1);
        let (mut waiting, mut running) = (rewrites.into_iter(), JoinSet::new());
        loop {
            for rewrite in waiting.by_ref().take(cores - running.len()) {
                let (schema, dir) = (self.schema.clone(), self.dir.clone());
                running.spawn(async move { rewrite.write(schema, dir, cores_each).await.map(|file| (rewrite, file)) });
            }
            let (rewrite, output) = match running.join_next().await.transpose()? {
                None => return Ok(()),
                Some(Ok(done)) => done,
                Some(Err(error)) => {
                    running.shutdown().await;
                    return Err(error);
                }
            };
            let files = &mut self.table.regions[rewrite.region].files;
            files.retain(|file| !rewrite.inputs.contains(file));
            files.extend(output);
            files.sort_by_key(|file| file.sequence);
        }
    }
}
