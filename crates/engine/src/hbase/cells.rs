//! `hbase_cells('t')`: a row for every version of every cell, with no mapping.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryBuilder, Int64Array};
use arrow::datatypes::SchemaRef;
use arrow::record_batch::{RecordBatch, RecordBatchOptions};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use skep_hiveql::ast::AsOf;
use skep_mapping::{Mapping, Predicate};
use skep_model::{
    Cell, CellBatch, Column, Error, Hints, KeyRange, KeyRanges, Qualifiers, Result, Scan, Source, Split, TableName,
    TableSchema, TimeRange,
};
use skep_planner::to_datafusion;
use skep_types::{BadValues, Field, HiveType, arrow_schema, string};

use super::scan::HBaseScan;
use super::table::{SPLIT_BYTES, pushes_down, tuning};
use super::{as_of, pushdown, unmapped};
use crate::context::StatementContext;
use crate::exec::{Meter, ScanExec, ScanSpec};

const NAMES: [&str; 5] = ["rowkey", "family", "qualifier", "ts", "value"];
const ROW_KEY: usize = 0;
const FAMILY: usize = 1;
const QUALIFIER: usize = 2;
const TIMESTAMP: usize = 3;
const VALUE: usize = 4;

#[derive(Debug)]
pub(crate) struct CellsTable {
    pub name: TableName,
    as_of: Option<AsOf>,
    /// The last millisecond that SYSTEM_TIME lets count.
    until: Option<i64>,
    pushes_down: bool,
}

impl CellsTable {
    pub const FUNCTION: &str = "hbase_cells";

    pub fn new(context: &StatementContext, arguments: &[String], as_of: Option<&AsOf>) -> Result<Self> {
        let [name] = arguments else {
            return Err(Error::Invalid(format!("{} takes one argument, the name of an HBase table", Self::FUNCTION)));
        };
        let until = if let Some(AsOf::Time(time)) = as_of { Some(as_of::millis(context, time)?) } else { None };
        Ok(Self {
            name: name.trim().parse()?,
            as_of: as_of.cloned(),
            until,
            pushes_down: pushes_down(&context.config)?,
        })
    }

    /// A STRING is any bytes, so nothing is lost.
    pub fn columns() -> Vec<Field> {
        let ty = |column| if column == TIMESTAMP { HiveType::BigInt } else { HiveType::String };
        NAMES.iter().enumerate().map(|(column, name)| Field::new(*name, ty(column))).collect()
    }

    pub fn row_keys(filters: &[Expr]) -> Result<KeyRanges> {
        admitted(ROW_KEY, &predicate(filters))
    }

    async fn plan(
        &self,
        context: &StatementContext,
        projection: Vec<usize>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let spec = unmapped::choose_source(context, &self.name, self.as_of.as_ref()).await?;
        let source = context.sources.open(context, &spec).await?;
        let (predicate, schema) = (predicate(filters), source.schema());
        let mut scan = Scan {
            ranges: admitted(ROW_KEY, &predicate)?,
            max_versions: u32::MAX,
            cuts_rows: true,
            ignores_values: !projection.contains(&VALUE),
            max_row_bytes: context.budget.max_row_bytes(),
            tuning: tuning(&context.config)?,
            ..Scan::new(wanted_columns(schema, &predicate)?)
        };
        let keeps_deleted = |column: &Column| schema.family(&column.family).is_ok_and(|it| it.keeps_deleted_cells());
        // Only a time range that ends shows what has been deleted since.
        let sees_deleted = self.until.is_some() && scan.columns.iter().any(keeps_deleted);
        let until = self.until.map_or(i64::MAX, |millis| millis + 1);
        let TimeRange { start, end } = window(&predicate)?;
        scan.time_range = TimeRange { start, end: if sees_deleted { until } else { i64::MAX } };
        // Otherwise it would also uncover versions beyond VERSIONS, so the end serves only to find the rows.
        scan.hints.changed = Some(TimeRange { start, end: end.min(until) }).filter(|it| it.end < scan.time_range.end);
        scan.limit = limit.filter(|_| scan.hints.is_empty()).map(|cells| cells as u64);

        let is_void = scan.columns.is_empty() || start >= end.min(until);
        let scan = HBaseScan {
            table: format!("{}('{}')", Self::FUNCTION, self.name),
            source: spec,
            mapping: Arc::new(keyed_by(ROW_KEY)?),
            bad_values: None,
            projection,
            splits: if is_void { Vec::new() } else { source.splits(&scan, SPLIT_BYTES).await? },
            scan,
            origin: None,
        };
        let (schema, width) = (scan.schema(), context.budget.scan_width(scan.is_live()));
        Ok(Arc::new(ScanExec::new(Arc::new(ScanSpec::HBase(Box::new(scan))), schema, width)))
    }
}

fn predicate(filters: &[Expr]) -> Predicate {
    let columns = CellsTable::columns();
    Predicate::And(filters.iter().map(|filter| pushdown::predicate(filter, &columns)).collect())
}

/// The columns as a table with one of them for its key, whose key ranges are then the bytes that a filter admits.
fn keyed_by(key: usize) -> Result<Mapping> {
    let entry = |column| match column {
        _ if column == key => ":key".into(),
        TIMESTAMP => ":timestamp".into(),
        _ => format!("f:{column}"),
    };
    let entries = Vec::from_iter((0..NAMES.len()).map(entry)).join(",");
    Mapping::new(CellsTable::FUNCTION, &CellsTable::columns(), &[("hbase.columns.mapping".into(), entries)].into())
}

fn admitted(column: usize, predicate: &Predicate) -> Result<KeyRanges> {
    keyed_by(column)?.key_ranges(predicate, &BadValues::default(), &Vec::new())
}

fn window(predicate: &Predicate) -> Result<TimeRange> {
    let window = keyed_by(ROW_KEY)?.time_window(predicate).unwrap_or(TimeRange::ALL);
    Ok(TimeRange { start: window.start.max(0), ..window })
}

fn wanted_columns(schema: &TableSchema, predicate: &Predicate) -> Result<Vec<Column>> {
    let covering = |range: &KeyRange| match range.as_point() {
        Some(qualifier) => Qualifiers::One(qualifier.clone()),
        None => {
            let prefixes = (0..=range.start.len()).rev().map(|length| range.start.slice(..length));
            let mut covering =
                prefixes.filter(|prefix| KeyRange::prefix(prefix).intersect(range).as_ref() == Some(range));
            Qualifiers::Prefix(covering.next().unwrap_or_default())
        }
    };
    if !schema.is_described() {
        return Ok(vec![Column::family(skep_model::ANY_FAMILY)]);
    }
    let (families, qualifiers) = (admitted(FAMILY, predicate)?, admitted(QUALIFIER, predicate)?);
    let mut columns = Vec::new();
    for family in schema.families.iter().filter(|family| families.contains(family.name.as_bytes())) {
        // With MIN_VERSIONS, naming a column lets one more expired version through.
        let is_named = family.attribute("MIN_VERSIONS")?.unwrap_or(0) == 0;
        let qualifiers = if is_named { &qualifiers[..] } else { &[KeyRange::ALL][..] };
        columns
            .extend(qualifiers.iter().map(|range| Column { family: family.name.clone(), qualifiers: covering(range) }));
    }
    Ok(columns)
}

#[async_trait]
impl TableProvider for CellsTable {
    fn schema(&self) -> SchemaRef {
        arrow_schema(&Self::columns())
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> datafusion::error::Result<Vec<TableProviderFilterPushDown>> {
        Ok(super::table::filter_support(self.pushes_down, filters))
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        let projection = projection.cloned().unwrap_or_else(|| (0..NAMES.len()).collect());
        self.plan(&StatementContext::of(state.config()), projection, filters, limit).await.map_err(to_datafusion)
    }
}

/// Each batch of cells becomes a batch of rows at once, so a row of any size passes in bounded memory.
pub(super) fn read(
    plan: &HBaseScan,
    source: &dyn Source,
    split: &Split,
    meter: Meter,
) -> BoxStream<'static, Result<RecordBatch>> {
    let (schema, projection, Hints { changed, .. }) = (plan.schema(), plan.projection.clone(), &plan.scan.hints);
    let (end, bytes, ending) = (changed.map(|window| window.end), split.bytes, meter.clone());
    let decode = move |batch: CellBatch| {
        meter.add_rows(batch.row_count());
        meter.add_cell_bytes(batch.buffer_bytes());
        let cells: Vec<_> = batch.cells().filter(|cell| end.is_none_or(|end| cell.key.timestamp < end)).collect();
        let chunks = cells.chunks(CellBatch::MAX_ROWS).map(|cells| to_arrow(cells, &projection, &schema));
        stream::iter(chunks.collect::<Vec<_>>())
    };
    let finish = stream::once(async move { ending.finish_split(bytes) }).filter_map(async |()| None);
    source.scan(&plan.scan, split.clone()).map_ok(decode).try_flatten().chain(finish).boxed()
}

fn to_arrow(cells: &[Cell<'_>], projection: &[usize], schema: &SchemaRef) -> Result<RecordBatch> {
    let array = |&column: &usize| match column {
        ROW_KEY => strings(cells, |cell| cell.key.row),
        FAMILY => strings(cells, |cell| cell.key.family),
        QUALIFIER => strings(cells, |cell| cell.key.qualifier),
        VALUE => strings(cells, |cell| cell.value),
        _ => Ok(Arc::new(Int64Array::from_iter_values(cells.iter().map(|cell| cell.key.timestamp))) as ArrayRef),
    };
    let (arrays, options) = (projection.iter().map(array), RecordBatchOptions::new().with_row_count(Some(cells.len())));
    RecordBatch::try_new_with_options(schema.clone(), arrays.collect::<Result<_>>()?, &options).map_err(Error::internal)
}

fn strings<'a>(cells: &[Cell<'a>], part: impl Fn(&Cell<'a>) -> &'a [u8]) -> Result<ArrayRef> {
    let mut bytes = BinaryBuilder::with_capacity(cells.len(), cells.iter().map(|cell| part(cell).len()).sum());
    cells.iter().for_each(|cell| bytes.append_value(part(cell)));
    Ok(Arc::new(string::array_from_bytes(&bytes.finish())?))
}
