//! Stages and commits what an INSERT writes to tables of files and to directories.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Arc;

use indicatif::HumanBytes;
use skep_formats::Format;
use skep_fs::{Url, UrlExt};
use skep_model::{Error, Result};
use skep_types::Field;
use skep_warehouse::{Change, Transaction};

use crate::catalog::{self, Files, FullName, Partition};
use crate::context::StatementContext;
use crate::exec::Runnable;
use crate::files::{self, FileWrite, WrittenFile};

const MAX_OPEN_FILES: usize = 32;
const DEFAULT_MAX_PARTITIONS: usize = 1000;

pub(super) struct FileTarget {
    /// `None` for a bare directory.
    pub table: Option<FullName>,
    pub files: Files,
    pub format: Format,
    pub columns: Vec<Field>,
    /// The values of the first partition columns. The rows give the others.
    pub fixed: Vec<Option<String>>,
    pub overwrite: bool,
}

impl fmt::Display for FileTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.table {
            Some(name) => write!(f, "table {name}"),
            None => write!(f, "directory {}", self.files.location.to_hadoop()),
        }
    }
}

pub(super) type WrittenPartitions = Vec<(FullName, Vec<Partition>)>;

/// One for each directory that the statement writes to.
#[derive(Default)]
pub(super) struct Transactions(Vec<Open>);

struct Open {
    location: Url,
    transaction: Transaction,
    changes: Vec<Change>,
    partitions: WrittenPartitions,
    summary: Vec<String>,
}

impl Transactions {
    /// Locks the target's directory, and returns the number of its transaction.
    pub async fn open(&mut self, context: &StatementContext, target: &FileTarget) -> Result<usize> {
        let location = target.files.location.clone();
        if target.overwrite && target.table.is_some() && target.files.partition_columns.is_empty() {
            context.warehouse()?.check_overwrite(&files::table_dir(&target.files), &location).await?;
        }
        if let Some(number) = self.0.iter().position(|open| open.location == location) {
            return Ok(number);
        }
        let transaction = match target.table {
            Some(_) => context.warehouse()?.begin(&files::table_dir(&target.files)).await?,
            None => context.warehouse()?.begin_export(&location).await?,
        };
        self.0.push(Open { location, transaction, changes: Vec::new(), partitions: Vec::new(), summary: Vec::new() });
        Ok(self.0.len() - 1)
    }

    pub async fn stage(
        &mut self,
        context: &StatementContext,
        number: usize,
        target: &FileTarget,
        plan: Runnable,
    ) -> Result<()> {
        let open = &mut self.0[number];
        let streams = plan.partition_count().min(plan.lookahead.partitions);
        let spec = Arc::new(FileWrite {
            format: target.format.clone(),
            columns: target.columns.clone(),
            dynamic_columns: catalog::fields(&target.files.partition_columns[target.fixed.len()..]),
            staging: open.transaction.staging(),
            memory_bytes: context.budget.export_bytes() as usize / streams,
            max_open_files: (MAX_OPEN_FILES / streams).max(1),
            max_partitions: context.config.parse("hive.exec.max.dynamic.partitions")?.unwrap_or(DEFAULT_MAX_PARTITIONS),
        });
        let write = |stream: usize, batches| {
            let (spec, files) = (spec.clone(), context.files.clone());
            async move { Ok((stream, spec.run(batches, &files).await?)) }
        };
        let written: BTreeMap<_, _> = plan.started(context).for_each_partition(write).await?.into_iter().collect();
        let written: Vec<WrittenFile> = written.into_values().flatten().collect();
        let (rows, bytes) = written.iter().fold((0, 0), |(rows, bytes), file| (rows + file.rows, bytes + file.bytes));
        open.summary.push(format!(
            "Wrote {rows} row(s) to {target}, in {} file(s) of {}",
            written.len(),
            HumanBytes(bytes)
        ));

        let mut by_partition: BTreeMap<_, Vec<Url>> = BTreeMap::new();
        if spec.dynamic_columns.is_empty() {
            by_partition.insert(target.fixed.clone(), Vec::new());
        }
        for file in written {
            by_partition.entry([target.fixed.clone(), file.partition].concat()).or_default().push(file.url);
        }
        if by_partition.len() > spec.max_partitions {
            return Err(spec.too_many_partitions());
        }
        let partitioned = target.table.as_ref().filter(|_| !target.files.partition_columns.is_empty());
        let known = partitioned.map(|name| context.catalog().partitions(name)).transpose()?.unwrap_or_default();
        let mut known: HashMap<_, _> = known.into_iter().map(|it| (it.values.clone(), it)).collect();
        let appended = target
            .table
            .as_ref()
            .filter(|_| !target.overwrite)
            .map(|name| context.catalog().table(name))
            .transpose()?;
        let is_immutable = appended.is_some_and(|table| table.has_flag("immutable"));
        let mut partitions = Vec::new();
        for (values, files) in by_partition {
            let mut partition = known.remove(&values).unwrap_or(Partition { values, ..Partition::default() });
            if !target.overwrite {
                files::check_appendable(&target.files, &partition)?;
            }
            partition.storage = None;
            let dir = files::partition_dir(&target.files, &partition)?;
            if is_immutable
                && !context.warehouse()?.list(&target.files.location, std::slice::from_ref(&dir)).await?[0].is_empty()
            {
                return Err(Error::Invalid(format!("{target} is immutable, and {} already has rows", dir.to_hadoop())));
            }
            match open.changes.iter_mut().find(|change| change.dir == dir) {
                None => open.changes.push(Change { dir, files, overwrite: target.overwrite }),
                Some(earlier) if !earlier.overwrite && !target.overwrite => earlier.files.extend(files),
                Some(_) => {
                    return Err(Error::Invalid(format!(
                        "the statement overwrites {} and writes to it again",
                        dir.to_hadoop()
                    )));
                }
            }
            partitions.push(partition);
        }
        open.partitions.extend(partitioned.map(|name| (name.clone(), partitions)));
        Ok(())
    }

    pub async fn commit(self, context: &StatementContext) -> Result<WrittenPartitions> {
        let mut partitions = Vec::new();
        for open in self.0 {
            files::report(context, open.transaction.commit(open.changes).await?);
            open.summary.into_iter().for_each(|line| context.summarize(line));
            partitions.extend(open.partitions);
        }
        Ok(partitions)
    }
}
