//! A table of files as DataFusion plans it: partitions are pruned, then files are listed and cut into splits.

use std::fmt;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use skep_formats::Format;
use skep_hiveql::ast::Sample;
use skep_model::{Error, Result};
use skep_planner::{from_datafusion, to_datafusion};
use skep_types::{Field, arrow_schema};

use super::scan::{FileScan, PartitionSplit};
use super::{file_name_column, partition_dir, partition_values};
use crate::catalog::{self, Files, Partition, Table};
use crate::context::StatementContext;
use crate::exec::{ScanExec, ScanSpec};
use crate::settings::known::BAD_VALUES;

const SPLIT_BYTES: u64 = 8 << 20;

#[derive(Clone)]
pub(crate) struct FileTable {
    table: Table,
    files: Files,
    format: Format,
    /// The files' columns, then the partition columns, then the file's name.
    fields: Vec<Field>,
    sample: Option<Sample>,
}

impl FileTable {
    pub fn new(context: &StatementContext, table: Table, files: Files) -> Result<Self> {
        let format = super::format(context, &table, &files)?;
        let fields = table.all_columns().map(|column| column.field.clone()).chain([file_name_column()]).collect();
        Ok(Self { table, files, format, fields, sample: None })
    }

    pub fn sampled(&self, sample: &Sample) -> Self {
        Self { sample: Some(sample.clone()), ..self.clone() }
    }

    /// As in Hive, a sample is the rows that start in the first bytes of the files.
    fn take_sample(&self, splits: Vec<PartitionSplit>) -> Vec<PartitionSplit> {
        let length = |it: &PartitionSplit| it.split.range.end - it.split.range.start;
        let mut left = match self.sample {
            Some(Sample::Bytes(bytes)) => bytes,
            Some(Sample::Percent(percent)) => {
                (splits.iter().map(length).sum::<u64>() as f64 * percent / 100.0).ceil() as u64
            }
            _ => return splits,
        };
        let take = |mut it: PartitionSplit| {
            let taken = length(&it).min(left);
            left -= taken;
            it.split.range.end = it.split.range.start + taken;
            (taken > 0).then_some(it)
        };
        splits.into_iter().map_while(take).collect()
    }

    pub fn definition(&self) -> &Table {
        &self.table
    }

    fn reads_only_partition_columns(&self, filter: &Expr) -> bool {
        let is_partition_column = |name: &str| self.files.partition_columns.iter().any(|it| it.field.name == name);
        !filter.is_volatile() && filter.column_refs().iter().all(|column| is_partition_column(&column.name))
    }

    fn prune(&self, mut partitions: Vec<Partition>, filters: &[Expr], state: &dyn Session) -> Result<Vec<Partition>> {
        // As in Hive, IS NOT NULL leaves out the default partition even where that reads as its name.
        for filter in filters {
            if let Expr::IsNotNull(tested) = filter
                && let Expr::Column(column) = &**tested
                && let Some(index) = self.files.partition_columns.iter().position(|it| it.field.name == column.name)
            {
                partitions.retain(|partition| partition.values[index].is_some());
            }
        }
        let Some(filter) = conjunction(filters.iter().cloned().map(unnormalize_col)) else { return Ok(partitions) };
        let fields = catalog::fields(&self.files.partition_columns);
        let column = |(index, field): (usize, _)| {
            partition_values(field, partitions.iter().map(|it| it.values[index].as_deref()))
        };
        let columns = fields.iter().enumerate().map(column).collect::<Result<_>>()?;
        let values = RecordBatch::try_new(arrow_schema(&fields), columns).map_err(Error::internal)?;
        let evaluate = || {
            let filter = state.create_physical_expr(filter, &DFSchema::try_from(values.schema())?)?;
            filter.evaluate(&values)?.into_array(values.num_rows())
        };
        let passes = evaluate().map_err(from_datafusion)?;
        let kept = partitions.into_iter().zip(passes.as_boolean()).filter(|(_, passes)| *passes == Some(true));
        Ok(kept.map(|(partition, _)| partition).collect())
    }

    async fn plan(&self, state: &dyn Session, projection: Vec<usize>, filters: &[Expr]) -> Result<ScanExec> {
        let context = StatementContext::of(state.config());
        let (partitions, all_partitions) = if self.files.partition_columns.is_empty() {
            (vec![Partition::default()], None)
        } else {
            let all = context.catalog().partitions(&self.table.name)?;
            let count = all.len();
            (self.prune(all, filters, state)?, Some(count))
        };
        let dirs =
            partitions.iter().map(|partition| partition_dir(&self.files, partition)).collect::<Result<Vec<_>>>()?;
        let listed = context.warehouse()?.list(&self.files.location, &dirs).await?;
        let properties = self.table.all_properties();
        let own_format =
            |it: &Partition| it.storage.map(|storage| Format::new(storage, &properties, &context.config)).transpose();
        let formats = partitions.iter().map(own_format).collect::<Result<Vec<_>>>()?;
        let splits = listed.iter().enumerate().flat_map(|(partition, files)| {
            let format = formats[partition].as_ref().unwrap_or(&self.format);
            let splits = files.iter().flat_map(move |file| format.split(&file.url, file.size, SPLIT_BYTES));
            splits.map(move |split| PartitionSplit { partition, split })
        });
        let splits = self.take_sample(splits.collect());
        let stored = projection.iter().copied().filter(|&index| index < self.table.columns.len()).collect();
        let scan = FileScan {
            table: self.table.name.to_string(),
            files: skep_formats::FileScan {
                format: self.format.clone(),
                columns: self.table.fields(),
                projection: stored,
            },
            bad_values: self.table.all_properties().remove(BAD_VALUES.name),
            output: projection.iter().map(|&index| (index, self.fields[index].clone())).collect(),
            splits,
            formats,
            partitions: partitions.into_iter().map(|partition| partition.values).collect(),
            all_partitions,
        };
        let schema = scan.schema();
        Ok(ScanExec::new(Arc::new(ScanSpec::Files(Box::new(scan))), schema, context.budget.cores))
    }
}

impl fmt::Debug for FileTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FileTable({})", self.table.name)
    }
}

#[async_trait]
impl TableProvider for FileTable {
    fn schema(&self) -> SchemaRef {
        arrow_schema(&self.fields)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match !self.files.partition_columns.is_empty()
            && self.reads_only_partition_columns(filter)
        {
            true => TableProviderFilterPushDown::Exact,
            false => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let projection = projection.cloned().unwrap_or_else(|| (0..self.fields.len()).collect());
        Ok(Arc::new(self.plan(state, projection, filters).await.map_err(to_datafusion)?))
    }
}
