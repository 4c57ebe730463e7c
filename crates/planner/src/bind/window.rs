use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment, WindowFunction};
use datafusion::logical_expr::{
    Expr, LogicalPlan, SortExpr, Window, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
    WindowUDF, cast, lit,
};
use skep_hiveql::ast::{self, FrameBound};
use skep_hiveql::{At, SqlResult};
use skep_model::{Error, Result};
use skep_types::{HiveType, decimal};

use super::scope::Clause;
use super::{Binder, Scope, check_depth};
use crate::aggregates::{self, AggregateCall};
use crate::error::Planning;
use crate::plans::{self, NewColumns};
use crate::typed::{Typed, case};

pub(crate) const WINDOW_FUNCTIONS: [&str; 10] = [
    "cume_dist",
    "dense_rank",
    "first_value",
    "lag",
    "last_value",
    "lead",
    "ntile",
    "percent_rank",
    "rank",
    "row_number",
];

/// A bound OVER clause.
struct Over {
    partition_by: Vec<Expr>,
    order_by: Vec<SortExpr>,
    frame: WindowFrame,
}

impl Over {
    fn apply(&self, function: impl Into<WindowFunctionDefinition>, arguments: Vec<Expr>) -> WindowFunction {
        let mut call = WindowFunction::new(function, arguments);
        call.params.partition_by.clone_from(&self.partition_by);
        call.params.order_by.clone_from(&self.order_by);
        call.params.window_frame = self.frame.clone();
        call
    }

    fn aggregate(&self, aggregate: AggregateFunction) -> Expr {
        let mut call = self.apply(aggregate.func, aggregate.params.args);
        call.params.distinct = aggregate.params.distinct;
        call.params.null_treatment = aggregate.params.null_treatment;
        call.into()
    }
}

impl Binder<'_> {
    pub(super) fn window_call(
        &mut self,
        call: &ast::Call,
        window: &ast::Window,
        scope: &mut Scope,
    ) -> SqlResult<Typed> {
        let name = call.name.to_string();
        if !scope.clause.windows {
            return Err(call.name.span.invalid(format!("a window function cannot be in {}", scope.clause.name)));
        }
        let clause = Clause { name: "another window function", windows: false, aliases: false, ..scope.clause };
        let arguments = scope.within(clause, |scope| self.exprs(&call.args, scope))?;
        let over = scope.within(clause, |scope| self.over(window, scope))?;
        if aggregates::NAMES.contains(&name.as_str()) {
            let place = &|aggregate| over.aggregate(aggregate);
            return Ok(
                AggregateCall { call, order: &[], follows_sum: false, place, context: self.context }.bind(arguments)?
            );
        }
        if !WINDOW_FUNCTIONS.contains(&name.as_str()) || call.distinct {
            return Err(call.name.span.invalid(format!("{name} cannot be used with OVER in this way")));
        }
        Ok(self.window_function(&name, &arguments, &over)?)
    }

    fn window_function(&self, name: &str, arguments: &[Typed], over: &Over) -> Result<Typed> {
        let count = |function, arguments| {
            Typed::new(cast(over.apply(function, arguments).into(), DataType::Int32), HiveType::Int)
        };
        let share = |function: Arc<WindowUDF>| Typed::new(over.apply(function, Vec::new()).into(), HiveType::Double);
        Ok(match (name, arguments) {
            ("row_number", _) => count(row_number::row_number_udwf(), Vec::new()),
            ("rank", _) => count(rank::rank_udwf(), Vec::new()),
            ("dense_rank", _) => count(rank::dense_rank_udwf(), Vec::new()),
            ("percent_rank", _) => share(rank::percent_rank_udwf()),
            ("cume_dist", _) => share(cume_dist::cume_dist_udwf()),
            ("ntile", [tiles]) => count(ntile::ntile_udwf(), vec![lit(self.whole_constant(name, tiles, 1)?)]),
            ("lead" | "lag", [value, rest @ ..]) if rest.len() <= 2 => {
                let function = if name == "lead" { lead_lag::lead_udwf() } else { lead_lag::lag_udwf() };
                let rows = rest.first().map_or(Ok(1), |rows| self.whole_constant(name, rows, 0))?;
                let shift = |value| Expr::from(over.apply(function.clone(), vec![value, lit(rows)]));
                let shifted = shift(value.expr.clone());
                let expr = match rest.get(1) {
                    // DataFusion takes only a constant default.
                    Some(default) => {
                        let default = default.clone().cast(&value.ty, self.context)?.expr;
                        case([(shift(lit(true)).is_null(), default)], Some(shifted))
                    }
                    None => shifted,
                };
                Typed::new(expr, value.ty.clone())
            }
            ("first_value" | "last_value", [value, rest @ ..]) if rest.len() <= 1 => {
                let function =
                    if name == "first_value" { nth_value::first_value_udwf() } else { nth_value::last_value_udwf() };
                let mut call = over.apply(function, vec![value.expr.clone()]);
                call.params.null_treatment = match rest.first().map(Typed::constant) {
                    None | Some(Some(ScalarValue::Boolean(Some(false)))) => None,
                    Some(Some(ScalarValue::Boolean(Some(true)))) => Some(NullTreatment::IgnoreNulls),
                    _ => return Err(Error::Invalid(format!("the second argument of {name} must be TRUE or FALSE"))),
                };
                Typed::new(call.into(), value.ty.clone())
            }
            _ => return Err(Error::Invalid(format!("{name} cannot take {} arguments", arguments.len()))),
        })
    }

    fn whole_constant(&self, function: &str, value: &Typed, least: i64) -> Result<i64> {
        let widened = value.ty.is_integer().then(|| value.clone().cast(&HiveType::BigInt, self.context)).transpose()?;
        match widened.as_ref().and_then(Typed::constant) {
            Some(&ScalarValue::Int64(Some(number))) if (least..=i32::MAX.into()).contains(&number) => Ok(number),
            _ => Err(Error::Invalid(format!("the count in {function} must be a constant INT of at least {least}"))),
        }
    }

    fn over(&mut self, window: &ast::Window, scope: &mut Scope) -> SqlResult<Over> {
        let mut lineage = vec![window];
        while let Some(base) = lineage.last().and_then(|window| window.base.as_ref()) {
            let named = scope.windows.iter().find(|(name, _)| name.name == base.name);
            lineage.push(&named.ok_or_else(|| base.span.error(Error::NotFound(format!("window {}", base.name))))?.1);
            check_depth(lineage.len(), "levels of named windows: does one use itself?", base.span)?;
        }
        let partition_by = lineage.iter().map(|window| &window.partition_by).find(|keys| !keys.is_empty());
        let order_by = lineage.iter().map(|window| &window.order_by).find(|items| !items.is_empty());
        let order_by = order_by.map_or(&[][..], Vec::as_slice);

        let partition_by = self.exprs(partition_by.into_iter().flatten(), scope)?;
        let mut keys = self.exprs(order_by.iter().map(|item| &item.expr), scope)?;
        let frame = match lineage.iter().find_map(|window| window.frame) {
            Some(frame) => window_frame(frame, &mut keys).at(frame.span)?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        Ok(Over {
            partition_by: partition_by.into_iter().filter(|key| key.constant().is_none()).map(|key| key.expr).collect(),
            order_by: keys
                .into_iter()
                .zip(order_by)
                .map(|(key, item)| key.expr.sort(!item.descending, item.nulls_first))
                .collect(),
            frame,
        })
    }

    /// Computes the window functions within `exprs`, and puts their columns in their place.
    pub(super) fn compute_windows<'e>(
        &mut self,
        plan: LogicalPlan,
        exprs: impl Iterator<Item = &'e mut Expr>,
    ) -> Result<LogicalPlan> {
        let mut calls = NewColumns::default();
        for expr in exprs {
            let mut hold = |call: &Expr| calls.holding(call.clone(), &mut self.names).into();
            plans::replace(expr, |part| matches!(part, Expr::WindowFunction(_)).then(|| hold(part)))?;
        }
        let mut operands = NewColumns::default();
        // One node computes the calls that need the same sort.
        let mut nodes: Vec<(_, Vec<Expr>)> = Vec::new();
        for (call, column) in calls.into_definitions() {
            let call = operands.hold_operands(call, &mut self.names)?;
            let Expr::WindowFunction(function) = &call else { continue };
            let sort = (function.params.partition_by.clone(), function.params.order_by.clone());
            match nodes.iter_mut().find(|(other, _)| *other == sort) {
                Some((_, calls)) => calls.push(call.alias(column.name)),
                None => nodes.push((sort, vec![call.alias(column.name)])),
            }
        }
        let window = |plan, (_, calls)| Window::try_new(calls, Arc::new(plan)).map(LogicalPlan::Window);
        nodes.into_iter().try_fold(operands.add_to(plan)?, window).planned()
    }
}

/// A RANGE with a distance needs one key that the distance can be added to, so the key may be widened.
fn window_frame(frame: ast::Frame, keys: &mut [Typed]) -> Result<WindowFrame> {
    let place = |bound| match bound {
        FrameBound::Preceding(rows) => rows.map_or(i64::MIN, |rows| -i64::from(rows)),
        FrameBound::CurrentRow => 0,
        FrameBound::Following(rows) => rows.map_or(i64::MAX, i64::from),
    };
    let (start, end) = (place(frame.start), place(frame.end));
    if start > end || start == i64::MAX || end == i64::MIN {
        return Err(Error::Invalid("this window frame ends before it starts".into()));
    }
    let has_distance = [start, end].iter().any(|place| ![i64::MIN, 0, i64::MAX].contains(place));
    let unit = match keys {
        _ if frame.rows => ScalarValue::UInt64(Some(1)),
        [] if !has_distance => return Ok(WindowFrame::new(None)),
        _ if !has_distance => ScalarValue::UInt64(Some(1)),
        [key] => {
            let unit = match key.ty.to_arrow() {
                DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 | DataType::Date32 => 1_i64.into(),
                DataType::Float32 | DataType::Float64 => 1_f64.into(),
                DataType::Decimal128(_, scale) => {
                    ScalarValue::Decimal128(Some(decimal::power_of_ten(scale as u8)), 38, scale)
                }
                _ => return Err(Error::Unsupported(format!("a RANGE with a distance over {}", key.ty))),
            };
            key.expr = cast(key.expr.clone(), unit.data_type());
            unit
        }
        _ => return Err(Error::Invalid("a RANGE with a distance needs exactly one ORDER BY key".into())),
    };
    let distance = |amount: Option<u32>| match (amount, &unit) {
        (None, _) => ScalarValue::try_from(unit.data_type()),
        (Some(amount), &ScalarValue::Decimal128(Some(one), precision, scale)) => {
            Ok(ScalarValue::Decimal128(Some(one.saturating_mul(amount.into())), precision, scale))
        }
        (Some(amount), _) => ScalarValue::from(amount).cast_to(&unit.data_type()),
    };
    let bound = |bound| match bound {
        _ if place(bound) == 0 => Ok(WindowFrameBound::CurrentRow),
        FrameBound::Preceding(amount) => distance(amount).map(WindowFrameBound::Preceding).planned(),
        FrameBound::Following(amount) => distance(amount).map(WindowFrameBound::Following).planned(),
        FrameBound::CurrentRow => Ok(WindowFrameBound::CurrentRow),
    };
    let units = if frame.rows { WindowFrameUnits::Rows } else { WindowFrameUnits::Range };
    Ok(WindowFrame::new_bounds(units, bound(frame.start)?, bound(frame.end)?))
}
