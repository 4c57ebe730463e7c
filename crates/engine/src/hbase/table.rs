//! An HBase table as DataFusion plans it: filters become key ranges, and the source cuts those into splits.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use skep_hiveql::ast::AsOf;
use skep_mapping::{Mapping, Predicate};
use skep_model::{Config, LiveTuning, Result};
use skep_planner::to_datafusion;
use skep_types::arrow_schema;

use super::scan::HBaseScan;
use super::{key_expressions, narrow, place, pushdown, snapshots};
use crate::catalog::{HBase, Table};
use crate::context::StatementContext;
use crate::exec::{ScanExec, ScanSpec};
use crate::settings::flag;
use crate::settings::known::BAD_VALUES;

/// Small enough that the cores finish together, and large enough that seeking to a split costs nothing.
const SPLIT_BYTES: u64 = 4 << 20;

pub(crate) struct HBaseTable {
    table: Table,
    hbase: HBase,
    as_of: Option<AsOf>,
    mapping: Arc<Mapping>,
    config: Config,
    pushes_down: bool,
}

impl HBaseTable {
    pub fn new(context: &StatementContext, table: Table, hbase: HBase, as_of: Option<&AsOf>) -> Result<Self> {
        let config = place::config(context, &table, &hbase);
        let pushes_down =
            flag(&config, "hive.optimize.ppd.storage", true)? && flag(&config, "hive.optimize.ppd", true)?;
        let mapping = Arc::new(super::mapping(context, &table)?);
        Ok(Self { table, hbase, as_of: as_of.cloned(), mapping, config, pushes_down })
    }

    pub(super) fn pushes_down(&self) -> bool {
        self.pushes_down
    }

    fn tuning(&self) -> Result<LiveTuning> {
        let positive =
            |name| self.config.parse::<i32>(name).map(|count| count.filter(|&count| count > 0).map(i32::unsigned_abs));
        Ok(LiveTuning {
            rows_per_call: positive("hbase.scan.cache")?,
            cells_per_result: positive("hbase.scan.batch")?,
            cache_blocks: flag(&self.config, "hbase.scan.cacheblock", false)?,
            bytes_per_second: None,
        })
    }

    async fn plan(
        &self,
        state: &dyn Session,
        projection: Vec<usize>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<ScanExec> {
        let context = StatementContext::of(state.config());
        let (mapping, columns) = (&self.mapping, self.mapping.columns());
        let predicate = Predicate::And(filters.iter().map(|filter| pushdown::predicate(filter, columns)).collect());
        let scan = skep_model::Scan {
            ranges: mapping.key_ranges(
                &predicate,
                &context.bad_values_of(&self.table)?,
                &key_expressions::bind(&context, mapping)?,
            )?,
            limit: limit.map(|rows| rows as u64),
            max_row_bytes: context.budget.max_row_bytes(),
            tuning: self.tuning()?,
            ..mapping.scan(&projection, &narrow::needed_columns(filters, mapping))?
        };
        let source_spec = snapshots::choose_source(&context, &self.table, &self.hbase, self.as_of.as_ref()).await?;
        let source = context.sources.open(&context, &source_spec).await?;
        let splits = source.splits(&scan, SPLIT_BYTES).await?;
        let scan = HBaseScan {
            table: self.table.name.to_string(),
            source: source_spec,
            mapping: mapping.clone(),
            bad_values: self.table.all_properties().remove(BAD_VALUES.name),
            projection,
            scan,
            splits,
        };
        let (schema, width) = (scan.schema(), context.budget.scan_width(scan.is_live()));
        Ok(ScanExec::new(Arc::new(ScanSpec::HBase(Box::new(scan))), schema, width))
    }
}

impl fmt::Debug for HBaseTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HBaseTable({})", self.table.name)
    }
}

/// What a dry run asks, with no source open.
impl HBaseTable {
    pub fn definition(&self) -> &Table {
        &self.table
    }

    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }

    pub fn reads_every_key(&self, context: &StatementContext, filters: &[Expr]) -> Result<bool> {
        let terms = filters.iter().map(|filter| pushdown::predicate(filter, self.mapping.columns()));
        let (bad_values, salts) = (context.bad_values_of(&self.table)?, key_expressions::bind(context, &self.mapping)?);
        let ranges = self.mapping.key_ranges(&Predicate::And(terms.collect()), &bad_values, &salts)?;
        // Leaving out single keys, as `<>` does, saves nothing.
        Ok(ranges.complement().iter().all(|gap| gap.as_point().is_some()))
    }
}

#[async_trait]
impl TableProvider for HBaseTable {
    fn schema(&self) -> SchemaRef {
        arrow_schema(self.mapping.columns())
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// Never exact: DataFusion checks each row again, so pushdown cannot change an answer.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        let support = if self.pushes_down {
            TableProviderFilterPushDown::Inexact
        } else {
            TableProviderFilterPushDown::Unsupported
        };
        Ok(vec![support; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let projection = projection.cloned().unwrap_or_else(|| (0..self.mapping.columns().len()).collect());
        Ok(Arc::new(self.plan(state, projection, filters, limit).await.map_err(to_datafusion)?))
    }
}
