//! Lookup joins. One side of an equi-join is read during planning. If it turns out small, its keys become a
//! predicate on the HBase scans of the other side. The join itself stays as it is, so no answer changes.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::compute::concat;
use arrow::datatypes::SchemaRef;
use arrow::record_batch::RecordBatch;
use arrow::row::{RowConverter, SortField};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, NullEquality};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, Join, LogicalPlan, TableScan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use itertools::Itertools;
use skep_mapping::{Operand, Predicate};
use skep_model::{Error, Result};
use skep_planner::from_datafusion;

use super::{HBaseTable, reach};
use crate::exec::{Grain, Planner, ReadAheadExec};

/// A side that is stored in no more than this is always worth a try.
const SMALL_BYTES: u64 = 16 << 20;
/// A filter, an aggregate or a limit is guessed to keep one row in so many.
const SELECTIVITY: u64 = 8;
const MAX_ROWS: usize = 250_000;
/// So many keys are looked up however small the table is. Beyond them, a get is taken to cost what scanning
/// [`GET_BYTES`] stored bytes does.
const FEW_KEYS: usize = 2_000;
const GET_BYTES: u64 = 256;
/// With more keys of several columns than this, each column's values are listed apart.
const MAX_TUPLES: usize = 16_384;

/// What a join tells a scan.
#[derive(Clone, Debug)]
pub(super) enum Lookup {
    Keys {
        count: usize,
        predicate: Arc<Predicate>,
    },
    TooMany,
    /// The plan is only shown, so the other side was not read.
    Pending,
}

pub(crate) async fn look_up_joins(planner: &Planner, mut plan: LogicalPlan) -> Result<LogicalPlan> {
    let has_scan = contains(&plan, |node| matches!(node, LogicalPlan::TableScan(it) if reach::amendable(it).is_some()));
    if !has_scan || !contains(&plan, is_join) {
        return Ok(plan);
    }
    // A small side goes first, since it may narrow the joins below. A larger one waits, since they may narrow it.
    let is_nested = plan.inputs().into_iter().any(|input| contains(input, is_join));
    let first = match &mut plan {
        LogicalPlan::Join(join) => Box::pin(look_up(planner, join, is_nested)).await?,
        _ => false,
    };
    if !is_nested {
        return Ok(plan);
    }
    let mut inputs = Vec::new();
    for input in plan.inputs() {
        inputs.push(Box::pin(look_up_joins(planner, input.clone())).await?);
    }
    plan = with_inputs(plan, inputs)?;
    if !first && let LogicalPlan::Join(join) = &mut plan {
        Box::pin(look_up(planner, join, false)).await?;
    }
    Ok(plan)
}

/// Whether one side was read ahead. `is_early` says that the joins below have yet to have their turn.
async fn look_up(planner: &Planner, join: &mut Join, is_early: bool) -> Result<bool> {
    let Some(mut choice) = Choice::best(planner, join, is_early).await? else { return Ok(false) };
    let (probe, other) = match choice.probe {
        0 => (&mut join.left, &mut join.right),
        _ => (&mut join.right, &mut join.left),
    };
    if is_early {
        *other = Arc::new(Box::pin(look_up_joins(planner, (**other).clone())).await?);
    }
    let runnable = planner.runnable(other, Grain::Fine).await?;
    let is_plan_only = planner.context.sources.is_plan_only();
    let ahead = match is_plan_only {
        true => ReadAheadExec::unread(runnable),
        false => ReadAheadExec::read(runnable, MAX_ROWS, planner.memory as usize / 8).await?,
    };
    let values = ahead.all_rows().map(|batches| {
        choice.theirs.iter().map(|value| evaluate(planner, value, other, batches)).collect::<Result<Vec<_>>>()
    });
    let values = values.transpose()?;
    let mut lookups = Vec::new();
    for target in std::mem::take(&mut choice.targets) {
        lookups.push(match &values {
            _ if is_plan_only => Lookup::Pending,
            Some(values) => target.lookup(planner, values, join.null_equality).await?,
            None => Lookup::TooMany,
        });
    }
    let mut lookups = lookups.into_iter();
    *probe = Arc::new(visit_targets(probe, &choice.ours, &mut |scan, mut table, _| {
        table.shortcuts.lookups.extend(lookups.next());
        reach::amend(scan, table);
    })?);
    *other = Arc::new(LogicalPlan::TableScan(TableScan {
        table_name: "read ahead".into(),
        source: provider_as_source(Arc::new(ReadAheadTable(Arc::new(ahead)))),
        projection: None,
        projected_schema: other.schema().clone(),
        filters: Vec::new(),
        fetch: None,
        statistics_requests: Default::default(),
    }));
    Ok(true)
}

/// One way round for a join.
struct Choice {
    /// The input in which keys are looked up.
    probe: usize,
    /// The values that the join compares, on that side and on the other.
    ours: Vec<Option<Expr>>,
    theirs: Vec<Expr>,
    targets: Vec<Target>,
}

/// For each of a join's equalities that reaches a scan's key: its position, and the part of the key.
type KeyParts = Vec<(usize, Operand)>;

struct Target {
    scan: LogicalPlan,
    operands: KeyParts,
}

impl Choice {
    async fn best(planner: &Planner, join: &Join, only_small: bool) -> Result<Option<Self>> {
        let mut worthwhile = Vec::new();
        for (probe, side, other) in [(0, &join.left, &join.right), (1, &join.right, &join.left)] {
            if !drops_unmatched(join, probe) {
                continue;
            }
            let pairs =
                join.on.iter().cloned().map(|(left, right)| if probe == 0 { (left, right) } else { (right, left) });
            let (ours, theirs): (Vec<_>, Vec<_>) =
                pairs.filter(|(_, theirs)| !theirs.is_volatile()).map(|(ours, theirs)| (Some(ours), theirs)).unzip();
            let mut targets = Vec::new();
            visit_targets(side, &ours, &mut |scan, _, operands| {
                targets.push(Target { scan: LogicalPlan::TableScan(scan.clone()), operands });
            })?;
            let Some(target) = targets.first() else { continue };
            let (bytes, is_selective) = (planner.stored_bytes(other).await?, contains(other, drops_rows));
            let weight = if is_selective { bytes / SELECTIVITY } else { bytes };
            if bytes <= SMALL_BYTES
                || !only_small && is_selective && weight <= planner.stored_bytes(&target.scan).await?
            {
                worthwhile.push(((weight, !is_selective), Self { probe, ours, theirs, targets }));
            }
        }
        Ok(worthwhile.into_iter().min_by_key(|(weight, _)| *weight).map(|(_, choice)| choice))
    }
}

impl Target {
    /// `values` has the other side's column for each equality.
    async fn lookup(&self, planner: &Planner, values: &[Option<ArrayRef>], nulls: NullEquality) -> Result<Lookup> {
        let columns = self.operands.iter().map(|&(position, operand)| Some((operand, values[position].clone()?)));
        let Some(mut columns) = columns.collect::<Option<Vec<_>>>() else {
            return Ok(Lookup::Keys { count: 0, predicate: Arc::new(Predicate::Or(Vec::new())) });
        };
        // No predicate asks for NULL.
        columns.retain(|(_, array)| nulls == NullEquality::NullEqualsNothing || array.logical_null_count() == 0);
        let rows = distinct_rows(&columns.iter().map(|(_, array)| array.clone()).collect_vec())?;
        let count = rows.len();
        if columns.is_empty() || count > FEW_KEYS && count as u64 * GET_BYTES > planner.stored_bytes(&self.scan).await?
        {
            return Ok(Lookup::TooMany);
        }
        let all_in = |offset, length| {
            let one_of = |(operand, array): &(_, ArrayRef)| Predicate::In(*operand, vec![array.slice(offset, length)]);
            Predicate::And(columns.iter().map(one_of).collect())
        };
        let predicate = match columns.len() > 1 && count <= MAX_TUPLES {
            true => Predicate::Or(rows.into_iter().map(|row| all_in(row, 1)).collect()),
            false => all_in(0, columns[0].1.len()),
        };
        Ok(Lookup::Keys { count, predicate: Arc::new(predicate) })
    }
}

/// Whether the rows of this input that match nothing have no part in the output.
fn drops_unmatched(join: &Join, input: usize) -> bool {
    use JoinType::{Inner, Left, LeftAnti, LeftSemi, Right, RightAnti, RightSemi};
    !join.null_aware
        && matches!(
            (join.join_type, input),
            (Inner | LeftSemi | RightSemi, _) | (Right | RightAnti, 0) | (Left | LeftAnti, 1)
        )
}

/// Lets `visit` change each scan whose key some of `values` are parts of.
fn visit_targets(
    plan: &LogicalPlan,
    values: &[Option<Expr>],
    visit: &mut dyn FnMut(&mut TableScan, HBaseTable, KeyParts),
) -> Result<LogicalPlan> {
    let mut plan = plan.clone();
    if values.iter().all(Option::is_none) {
        return Ok(plan);
    }
    if let LogicalPlan::TableScan(scan) = &mut plan
        && let Some(table) = reach::amendable(scan)
    {
        let operand = |(position, value): (_, &Option<Expr>)| Some((position, table.key_operand(value.as_ref()?)?));
        let operands = values.iter().enumerate().filter_map(operand).collect_vec();
        if !operands.is_empty() {
            visit(scan, table, operands);
        }
    }
    let inputs = plan.inputs().into_iter().enumerate().map(|(number, input)| {
        let values = values.iter().map(|value| reach::below(&plan, number, value.as_ref()?)).collect_vec();
        skep_hiveql::with_stack(|| visit_targets(input, &values, visit))
    });
    let inputs = inputs.collect::<Result<_>>()?;
    with_inputs(plan, inputs)
}

/// `None` if there are no rows.
fn evaluate(planner: &Planner, value: &Expr, plan: &LogicalPlan, batches: &[RecordBatch]) -> Result<Option<ArrayRef>> {
    let value = planner.state.create_physical_expr(value.clone(), plan.schema()).map_err(from_datafusion)?;
    let arrays = batches.iter().map(|batch| value.evaluate(batch)?.into_array(batch.num_rows()));
    let arrays: Vec<_> = arrays.try_collect().map_err(from_datafusion)?;
    let arrays = arrays.iter().map(AsRef::as_ref).collect_vec();
    (!arrays.is_empty()).then(|| concat(&arrays).map_err(Error::internal)).transpose()
}

/// Where each distinct row first occurs.
fn distinct_rows(columns: &[ArrayRef]) -> Result<Vec<usize>> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
    let rows = RowConverter::new(fields).and_then(|converter| converter.convert_columns(columns));
    let (rows, mut seen) = (rows.map_err(Error::internal)?, HashSet::new());
    Ok(rows.iter().positions(|row| seen.insert(row)).collect())
}

fn contains(plan: &LogicalPlan, test: fn(&LogicalPlan) -> bool) -> bool {
    plan.exists(|node| Ok(test(node))).unwrap_or_default()
}

fn is_join(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Join(_))
}

fn drops_rows(node: &LogicalPlan) -> bool {
    matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Limit(_) | LogicalPlan::Join(_))
}

fn with_inputs(plan: LogicalPlan, inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    let replaced = plan.map_children(|old| Ok(Transformed::yes(inputs.next().unwrap_or(old))));
    Ok(replaced.map_err(from_datafusion)?.data)
}

/// Takes the place of the side that was read.
#[derive(Debug)]
struct ReadAheadTable(Arc<ReadAheadExec>);

#[async_trait]
impl TableProvider for ReadAheadTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> datafusion::error::Result<Arc<dyn ExecutionPlan>> {
        Ok(self.0.clone())
    }
}
