//! The sum of doubles, added in the order of the rows.
//!
//! DataFusion's own adds in SIMD lanes when there is no GROUP BY, which gives other last digits than Hive's.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, GroupsAccumulator, Signature, Volatility};

/// Takes no DISTINCT.
pub(super) fn function() -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(DoubleSum(Signature::exact(vec![DataType::Float64], Volatility::Immutable))))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct DoubleSum(Signature);

impl AggregateUDFImpl for DoubleSum {
    /// By this name the optimizer knows that sums of sums will do.
    fn name(&self) -> &str {
        "sum"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Total(None)))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        sum_udaf().create_groups_accumulator(call)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        sum_udaf().create_sliding_accumulator(call)
    }
}

#[derive(Debug)]
struct Total(Option<f64>);

impl Accumulator for Total {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        if values[0].null_count() < values[0].len() {
            let numbers = values[0].as_primitive::<Float64Type>().iter().flatten();
            self.0 = Some(numbers.fold(self.0.unwrap_or(0.0), |total, number| total + number));
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.update_batch(states)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(self.0.into())
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.0.into()])
    }

    fn size(&self) -> usize {
        size_of::<Self>()
    }
}
