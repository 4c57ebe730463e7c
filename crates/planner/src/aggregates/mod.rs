//! Hive's aggregates. Each is an expression over a few primitive ones, mostly DataFusion's, so that it works alike
//! in a GROUP BY and over a window.

mod distribution;
mod double_sum;
mod finish;
mod tally;

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::functions_aggregate::{array_agg, correlation, count, covariance, min_max, regr, sum};
use datafusion::logical_expr::expr::{AggregateFunction, NullTreatment};
use datafusion::logical_expr::{AggregateUDF, Expr, SortExpr, cast, lit};
use skep_functions::Context;
use skep_hiveql::ast;
use skep_model::{Error, Result};
use skep_types::HiveType;
use skep_types::decimal::MAX_PRECISION;

use crate::typed::{Typed, case};

pub(crate) const NAMES: [&str; 29] = [
    "avg",
    "collect_list",
    "collect_set",
    "corr",
    "count",
    "covar_pop",
    "covar_samp",
    "histogram_numeric",
    "max",
    "min",
    "percentile",
    "percentile_approx",
    "regr_avgx",
    "regr_avgy",
    "regr_count",
    "regr_intercept",
    "regr_r2",
    "regr_slope",
    "regr_sxx",
    "regr_sxy",
    "regr_syy",
    "std",
    "stddev",
    "stddev_pop",
    "stddev_samp",
    "sum",
    "var_pop",
    "var_samp",
    "variance",
];

/// Hive's other aggregates.
pub(crate) const REFUSED: [&str; 4] = ["bloom_filter", "compute_stats", "context_ngrams", "ngrams"];

const BIGINT_DIGITS: u8 = 19;

pub(crate) fn primitive(function: Arc<AggregateUDF>, arguments: Vec<Expr>) -> AggregateFunction {
    AggregateFunction::new_udf(function, arguments, false, None, Vec::new(), None)
}

pub(crate) fn count_rows() -> AggregateFunction {
    primitive(count::count_udaf(), vec![lit(1_i64)])
}

pub(crate) fn or_zero(count: Expr) -> Expr {
    case([(count.clone().is_null(), lit(0_i64))], Some(count))
}

pub(crate) struct AggregateCall<'a> {
    pub call: &'a ast::Call,
    /// The order in which rows are to be collected.
    pub order: &'a [SortExpr],
    /// Whether the same SELECT has summed the same argument before.
    pub follows_sum: bool,
    /// Makes a primitive aggregate one of a group, or one of a window.
    pub place: &'a dyn Fn(AggregateFunction) -> Expr,
    pub context: &'a Context,
}

impl AggregateCall<'_> {
    pub fn bind(&self, arguments: Vec<Typed>) -> Result<Typed> {
        let name = self.call.name.name.as_str();
        let typed = |value: Typed| {
            if value.ty == HiveType::Void { value.cast(&HiveType::String, self.context) } else { Ok(value) }
        };
        let arguments = arguments.into_iter().map(typed).collect::<Result<Vec<_>>>()?;
        if self.call.distinct && !["count", "sum", "avg", "min", "max", "collect_set", "collect_list"].contains(&name) {
            return Err(Error::Unsupported(format!("DISTINCT in {name}")));
        }
        match (name, &arguments[..]) {
            ("count", []) => Ok(Typed::new((self.place)(count_rows()), HiveType::BigInt)),
            ("count", [value]) if value.ty.is_primitive() || !self.call.distinct => Ok(self.count(value.expr.clone())),
            ("count", _) if self.call.distinct => Ok(self.count(finish::row_key(arguments).expr)),
            ("sum", [value]) => self.sum(value),
            ("avg", [value]) => self.average(value),
            ("min", [value]) => self.extreme(min_max::min_udaf(), value),
            ("max", [value]) => self.extreme(min_max::max_udaf(), value),
            ("collect_list", [value]) if !self.call.distinct => Ok(finish::list(self.collect(value))),
            ("collect_set" | "collect_list", [value]) if self.order.is_empty() => {
                Ok(finish::tallied_values(self.tally(value), &value.ty))
            }
            ("collect_set" | "collect_list", [value]) => Ok(finish::distinct_elements(self.collect(value))),
            ("variance" | "var_pop", [value]) => self.variance(value, false),
            ("var_samp", [value]) => self.variance(value, true),
            ("std" | "stddev" | "stddev_pop", [value]) => {
                Typed::call("sqrt", vec![self.variance(value, false)?], self.context)
            }
            ("stddev_samp", [value]) => Typed::call("sqrt", vec![self.variance(value, true)?], self.context),
            ("percentile", [value, _]) if !value.ty.is_integer() => {
                Err(Error::Invalid(format!("percentile takes integers, not {}: use percentile_approx", value.ty)))
            }
            ("percentile", [value, shares]) => {
                distribution::percentile(self.tally(&self.double(value)?), shares.clone(), true, self.context)
            }
            ("percentile_approx", [value, shares] | [value, shares, _]) => {
                distribution::percentile(self.tally(&self.double(value)?), shares.clone(), false, self.context)
            }
            ("histogram_numeric", [value, bins]) => {
                distribution::histogram(self.tally(&self.double(value)?), bins.clone())
            }
            (_, [y, x]) if let Some(function) = of_pairs(name) => {
                let result = (self.place)(primitive(function, vec![self.double(y)?.expr, self.double(x)?.expr]));
                Ok(match name {
                    "regr_count" => Typed::new(or_zero(cast(result, DataType::Int64)), HiveType::BigInt),
                    _ => Typed::new(result, HiveType::Double),
                })
            }
            _ => Err(Error::Invalid(format!("{name} cannot take {} arguments", arguments.len()))),
        }
    }

    /// Honours the call's DISTINCT.
    fn apply(&self, function: Arc<AggregateUDF>, value: Expr) -> Expr {
        let mut call = primitive(function, vec![value]);
        call.params.distinct = self.call.distinct;
        (self.place)(call)
    }

    fn count(&self, value: Expr) -> Typed {
        Typed::new(self.apply(count::count_udaf(), value), HiveType::BigInt)
    }

    fn double(&self, value: &Typed) -> Result<Typed> {
        if !(value.ty.is_numeric() || value.ty.is_text() || value.ty == HiveType::Timestamp) {
            return Err(Error::Invalid(format!("{} takes numbers, not {}", self.call.name, value.ty)));
        }
        value.clone().cast(&HiveType::Double, self.context)
    }

    fn sum(&self, value: &Typed) -> Result<Typed> {
        Ok(match value.ty {
            HiveType::Decimal { precision, scale } => {
                let result = (MAX_PRECISION.min(precision + 10), scale);
                finish::decimal_quotient(self.decimal_sum(value, precision, scale), lit(1_i64), scale, result)
            }
            _ if value.ty.is_integer() => {
                let value = value.clone().cast(&HiveType::BigInt, self.context)?;
                Typed::new(self.apply(sum::sum_udaf(), value.expr), value.ty)
            }
            _ => Typed::new(self.double_sum(self.summand(value)?), HiveType::Double),
        })
    }

    fn double_sum(&self, value: Expr) -> Expr {
        self.apply(if self.call.distinct { sum::sum_udaf() } else { double_sum::function() }, value)
    }

    /// Exact, as a 256-bit decimal. DataFusion's sums wrap silently, so large values are summed in that width too.
    fn decimal_sum(&self, value: &Typed, precision: u8, scale: u8) -> Expr {
        let wide = DataType::Decimal256(76, scale as i8);
        let value =
            if precision + 10 > MAX_PRECISION { cast(value.expr.clone(), wide.clone()) } else { value.expr.clone() };
        cast(self.apply(sum::sum_udaf(), value), wide)
    }

    fn average(&self, value: &Typed) -> Result<Typed> {
        if let HiveType::Decimal { precision, scale } = value.ty {
            let (sum, count) = (self.decimal_sum(value, precision, scale), self.count(value.expr.clone()).expr);
            return Ok(finish::decimal_quotient(sum, count, scale, self.average_digits(precision, scale)));
        }
        let value = self.summand(value)?;
        let count = cast(self.count(value.clone()).expr, DataType::Float64);
        Ok(Typed::new(self.double_sum(value) / count, HiveType::Double))
    }

    /// The precision and scale of the average of a DECIMAL. It is declared with four more places. But outside a window
    /// Hive's optimizer turns it into `sum / count`, and converts that back only if under six places are declared.
    fn average_digits(&self, precision: u8, scale: u8) -> (u8, u8) {
        let whole = precision - scale;
        let places = (scale + 4).min(MAX_PRECISION - whole);
        if self.call.over.is_some() || places < 6 && whole + places < MAX_PRECISION {
            return (whole + places, places);
        }
        // A sum that the query already has is converted to the declared type, and then divided.
        let (whole, places) =
            if self.follows_sum { (whole, places) } else { (MAX_PRECISION.min(precision + 10) - scale, scale) };
        let places = (places + BIGINT_DIGITS + 1).min(MAX_PRECISION - whole).max(6);
        (MAX_PRECISION.min(whole + places), places)
    }

    /// In a sum or an average, text that is not a number counts as zero.
    fn summand(&self, value: &Typed) -> Result<Expr> {
        let number = self.double(value)?;
        Ok(if value.ty.is_text() { finish::zero_if_unreadable(value.clone(), number).expr } else { number.expr })
    }

    /// By the formula that Hive's optimizer substitutes, so that the last digits agree.
    fn variance(&self, value: &Typed, of_sample: bool) -> Result<Typed> {
        let count = cast(self.count(value.expr.clone()).expr, DataType::Float64);
        let value = self.double(value)?.expr;
        let (sum, squares) = (self.double_sum(value.clone()), self.double_sum(value.clone() * value));
        let spread = squares - sum.clone() * sum / count.clone();
        let divisor = if of_sample { count - lit(1.0) } else { count };
        let arguments = [spread, divisor].map(|expr| Typed::new(expr, HiveType::Double));
        Ok(finish::variance(arguments.into()))
    }

    fn extreme(&self, function: Arc<AggregateUDF>, value: &Typed) -> Result<Typed> {
        let extreme = |value: Typed| Typed::new((self.place)(primitive(function, vec![value.expr])), value.ty);
        if !matches!(value.ty, HiveType::Float | HiveType::Double) {
            return Ok(extreme(value.clone()));
        }
        // Within groups, DataFusion's own misses the infinities and lets any number displace a NaN.
        finish::from_ordered_bits(extreme(finish::ordered_bits(self.double(value)?))).cast(&value.ty, self.context)
    }

    fn collect(&self, value: &Typed) -> Typed {
        let mut call = primitive(array_agg::array_agg_udaf(), vec![value.expr.clone()]);
        call.params.order_by = self.order.to_vec();
        call.params.null_treatment = Some(NullTreatment::IgnoreNulls);
        Typed::new((self.place)(call), HiveType::array(value.ty.clone()))
    }

    fn tally(&self, value: &Typed) -> Typed {
        Typed::new((self.place)(primitive(tally::function(), vec![value.expr.clone()])), tally::result_type(&value.ty))
    }
}

fn of_pairs(name: &str) -> Option<Arc<AggregateUDF>> {
    Some(match name {
        "corr" => correlation::corr_udaf(),
        "covar_pop" => covariance::covar_pop_udaf(),
        "covar_samp" => covariance::covar_samp_udaf(),
        "regr_avgx" => regr::regr_avgx_udaf(),
        "regr_avgy" => regr::regr_avgy_udaf(),
        "regr_count" => regr::regr_count_udaf(),
        "regr_intercept" => regr::regr_intercept_udaf(),
        "regr_r2" => regr::regr_r2_udaf(),
        "regr_slope" => regr::regr_slope_udaf(),
        "regr_sxx" => regr::regr_sxx_udaf(),
        "regr_sxy" => regr::regr_sxy_udaf(),
        "regr_syy" => regr::regr_syy_udaf(),
        _ => return None,
    })
}
