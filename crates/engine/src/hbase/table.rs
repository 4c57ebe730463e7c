//! An HBase table as DataFusion plans it: filters become key ranges, and the source cuts those into splits.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::union::UnionExec;
use skep_hiveql::ast::AsOf;
use skep_mapping::{Change, Decoder, Mapping, Operand, Predicate, Pushdown};
use skep_model::{Config, KeyRanges, LiveTuning, Result, Scan, Source};
use skep_planner::{from_datafusion, to_datafusion};
use skep_types::arrow_schema;

use super::as_of::{self, Past};
use super::ends::Ends;
use super::first_rows::Search;
use super::lookup::Lookup;
use super::scan::{HBaseScan, Origin, visits_every_row};
use super::sources::SourceSpec;
use super::{key_expressions, narrow, place, pushdown, snapshots};
use crate::catalog::{HBase, Table};
use crate::context::StatementContext;
use crate::exec::{ReadAheadExec, ScanExec, ScanSpec};
use crate::settings::flag;
use crate::settings::known::{AS_OF_GAPS, BAD_VALUES, SCAN_RATE};

/// Small enough that the cores finish together, and large enough that seeking to a split costs nothing.
pub(super) const SPLIT_BYTES: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) struct HBaseTable {
    table: Arc<Table>,
    hbase: HBase,
    as_of: Option<AsOf>,
    past: Option<Past>,
    mapping: Arc<Mapping>,
    config: Config,
    pushes_down: bool,
    pub(super) shortcuts: Shortcuts,
}

/// What the rest of the plan tells a scan about the rows that can reach the answer.
#[derive(Clone, Default)]
pub(super) struct Shortcuts {
    pub not_all_null: Option<Expr>,
    pub lookups: Vec<Lookup>,
    pub ends: Option<Arc<Ends>>,
}

impl Shortcuts {
    /// Whether the scan will be narrowed by rows that have not been read, since the plan is only shown.
    pub fn is_pending(&self) -> bool {
        self.lookups.iter().any(|lookup| matches!(lookup, Lookup::Pending))
            || self.ends.as_ref().is_some_and(|ends| !ends.found.initialized())
    }
}

impl HBaseTable {
    pub fn new(context: &StatementContext, table: Table, hbase: HBase, as_of: Option<&AsOf>) -> Result<Self> {
        let config = place::config(context, &table, &hbase);
        let pushes_down = pushes_down(&config)?;
        let millis = if let Some(AsOf::Time(time)) = as_of { Some(as_of::millis(context, time)?) } else { None };
        let past = millis.map(|millis| Past { millis, accepts_gaps: AS_OF_GAPS.is(&config, "null") });
        let mapping = Arc::new(super::mapping(context, &table)?);
        let (table, as_of, shortcuts) = (Arc::new(table), as_of.cloned(), Shortcuts::default());
        Ok(Self { table, hbase, as_of, past, mapping, config, pushes_down, shortcuts })
    }

    /// As the table of an UPDATE or a DELETE.
    pub fn with_witness(self, change: Change) -> Self {
        Self { mapping: Arc::new(Mapping::clone(&self.mapping).with_witness(change)), ..self }
    }

    pub(super) fn pushes_down(&self) -> bool {
        self.pushes_down
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    /// The part of the key that `value` is, if it is one.
    pub(super) fn key_operand(&self, value: &Expr) -> Option<Operand> {
        pushdown::operand(value, self.mapping.columns()).filter(|operand| self.mapping.is_key(operand.column))
    }

    /// A scan of every row.
    fn plain_scan(&self, context: &StatementContext, projection: &[usize], needed: &[usize]) -> Result<Scan> {
        let scan = self.mapping.scan(projection, needed)?;
        Ok(Scan { max_row_bytes: context.budget.max_row_bytes(), tuning: tuning(&self.config)?, ..scan })
    }

    /// A scan of at least the rows that pass the filters and have keys that the lookups ask for.
    pub(super) fn scan_for(
        &self,
        context: &StatementContext,
        projection: &[usize],
        filters: &[Expr],
        lookups: &[Lookup],
    ) -> Result<Scan> {
        let keys = lookups.iter().filter_map(|lookup| match lookup {
            Lookup::Keys { predicate, .. } => Some(Predicate::clone(predicate)),
            Lookup::TooMany | Lookup::Pending => None,
        });
        let terms = filters.iter().map(|filter| pushdown::predicate(filter, self.mapping.columns()));
        let predicate = Predicate::And(terms.chain(keys).collect());
        let (bad_values, expressions) =
            (context.bad_values_of(&self.table)?, key_expressions::bind(context, &self.mapping)?);
        let needed = narrow::needed_columns(filters.iter().chain(&self.shortcuts.not_all_null), &self.mapping);
        let scan = self.plain_scan(context, projection, &needed)?;
        let Pushdown { ranges, hints } = self.mapping.push_down(&predicate, &bad_values, &expressions)?;
        Ok(Scan { ranges, hints, ..scan })
    }

    /// The keys that are wanted besides those at the ends. `None` if the ends are no quicker to find than by a scan.
    fn keys_beside(&self, context: &StatementContext, ends: &Ends) -> Result<Option<KeyRanges>> {
        let nulls = self.mapping.null_keys_of_lead(ends.operand, &context.bad_values_of(&self.table)?);
        let wanted = nulls.map(|nulls| if ends.wanted.nulls_first { nulls } else { KeyRanges::default() });
        Ok(wanted.filter(|keys| !keys.is_all()))
    }

    fn search<'a>(
        &self,
        state: &dyn Session,
        ends: &'a Ends,
        source: &'a dyn Source,
        projection: &[usize],
    ) -> Result<Search<'a>> {
        let context = StatementContext::of(state.config());
        let (bad_values, expressions) =
            (context.bad_values_of(&self.table)?, key_expressions::bind(&context, &self.mapping)?);
        let decoder = Decoder::new(self.mapping.clone(), projection, bad_values.clone(), expressions.clone())?;
        let schema = DFSchema::try_from(decoder.schema().clone()).map_err(from_datafusion)?;
        let physical = |expr: &Expr| state.create_physical_expr(expr.clone(), &schema).map_err(from_datafusion);
        let mapping = self.mapping.clone();
        Ok(Search {
            ends,
            source,
            scan: self.plain_scan(&context, projection, &[])?,
            decoder,
            value: physical(&ends.value)?,
            filter: ends.filter.as_ref().map(physical).transpose()?,
            ranges_of: Box::new(move |predicate| mapping.key_ranges(&predicate, &bad_values, &expressions)),
            max_bytes: context.budget.memory as usize / 16,
        })
    }

    async fn plan(
        mut self,
        state: &dyn Session,
        projection: Vec<usize>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let context = StatementContext::of(state.config());
        let mut scan = self.scan_for(&context, &projection, filters, &self.shortcuts.lookups)?;
        scan.limit = limit.map(|rows| rows as u64);
        let mut source_spec = snapshots::choose_source(&context, &self.table, &self.hbase, self.as_of.as_ref()).await?;
        if let Some(past) = self.past {
            source_spec = SourceSpec::Past(Box::new(source_spec), past);
        }
        let source = context.sources.open(&context, &source_spec).await?;
        scan.hints = source.usable_hints(&scan);

        let mut first_rows = None;
        if let Some(ends) = self.shortcuts.ends.take()
            && let Some(beside) = self.keys_beside(&context, &ends)?
        {
            if !context.sources.is_plan_only() {
                let search = self.search(state, &ends, &*source, &projection)?;
                let found = ends.found.get_or_try_init(|| search.run(scan.ranges, beside)).await?;
                (scan.ranges, first_rows) = (found.rest.clone(), Some(found.batches.clone()));
            }
            self.shortcuts.ends = Some(ends);
        }

        let scan = HBaseScan {
            table: self.table.name.to_string(),
            source: source_spec,
            mapping: self.mapping.clone(),
            bad_values: self.table.all_properties().remove(BAD_VALUES.name),
            projection,
            splits: source.splits(&scan, SPLIT_BYTES).await?,
            scan,
            origin: Some(Origin { table: self, filters: filters.to_vec() }),
        };
        let (schema, width) = (scan.schema(), context.budget.scan_width(scan.is_live()));
        let rest = Arc::new(ScanExec::new(Arc::new(ScanSpec::HBase(Box::new(scan))), schema.clone(), width));
        match first_rows {
            Some(batches) => UnionExec::try_new(vec![Arc::new(ReadAheadExec::holding(schema, batches)), rest])
                .map_err(from_datafusion),
            None => Ok(rest),
        }
    }
}

pub(super) fn pushes_down(config: &Config) -> Result<bool> {
    Ok(flag(config, "hive.optimize.ppd.storage", true)? && flag(config, "hive.optimize.ppd", true)?)
}

/// Never exact: DataFusion checks each row again, so pushdown cannot change an answer.
pub(super) fn filter_support(pushes_down: bool, filters: &[&Expr]) -> Vec<TableProviderFilterPushDown> {
    let support =
        if pushes_down { TableProviderFilterPushDown::Inexact } else { TableProviderFilterPushDown::Unsupported };
    vec![support; filters.len()]
}

pub(super) fn tuning(config: &Config) -> Result<LiveTuning> {
    let positive =
        |name| config.parse::<i32>(name).map(|count| count.filter(|&count| count > 0).map(i32::unsigned_abs));
    Ok(LiveTuning {
        rows_per_call: positive("hbase.scan.cache")?,
        cells_per_result: positive("hbase.scan.batch")?,
        cache_blocks: flag(config, "hbase.scan.cacheblock", false)?,
        bytes_per_second: SCAN_RATE.number(config).filter(|&rate| rate > 0),
    })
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
        Ok(visits_every_row(&self.scan_for(context, &[], filters, &[])?))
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

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        Ok(filter_support(self.pushes_down, filters))
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let projection = projection.cloned().unwrap_or_else(|| (0..self.mapping.columns().len()).collect());
        self.clone().plan(state, projection, filters, limit).await.map_err(to_datafusion)
    }
}
